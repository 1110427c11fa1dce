/* Adds members to JSON objects. Each function leaves out a member that has no value. */
#ifndef TASKTALLY_VIEW_MEMBERS_H
#define TASKTALLY_VIEW_MEMBERS_H

#include "sink/transition_json.h"
#include "tasktally/base/clock.h"

static inline void set_text(json_t *object, const char *key, const char *value) {
    if (value && *value)
        json_object_set_new(object, key, tt_json_string_of(value));
}

static inline void set_time(json_t *object, const char *key, int64_t time) {
    set_text(object, key, time ? tt_time_format(time).text : NULL);
}

static inline void set_number(json_t *object, const char *key, uint64_t value) {
    json_object_set_new(object, key, json_integer((json_int_t)value));
}

static inline json_t *add_array(json_t *object, const char *key) {
    json_t *array = tt_need(json_array());
    json_object_set_new(object, key, array);
    return array;
}

/* To an array if the key is NULL. */
static inline json_t *add_object(json_t *parent, const char *key) {
    json_t *object = tt_need(json_object());
    if (key)
        json_object_set_new(parent, key, object);
    else
        json_array_append_new(parent, object);
    return object;
}

static inline void set_record(json_t *object, uint32_t times, int64_t since) {
    if (times == 0)
        return;
    json_t *record = add_object(object, "record");
    set_number(record, "times", times);
    set_time(record, "since", since);
}

#endif
