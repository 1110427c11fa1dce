/* The failures that a filter lets through. */
#include "tasktally/view/json.h"

#include "sink/transition_json.h"

void tt_view_name_unit(const struct tt_scene *scene, json_t *object) {
    const char *id = json_string_value(json_object_get(object, "alloc_id"));
    const struct tt_viewed *cluster =
        tt_view_cluster_named(scene, json_string_value(json_object_get(object, "scheduler")));
    if (!id || !cluster || !cluster->scheduler->words->name_unit)
        return;
    struct tt_text name = cluster->scheduler->words->name_unit(id);
    json_object_set_new(object, "alloc_name", json_stringn(name.data, name.len));
}

struct listing {
    const struct tt_scene *scene;
    bool (*take)(void *context, json_t *failure);
    void *context;
    size_t room;
    struct tt_view_cursor last;
    bool has_more;
};

static bool list_failure(void *context, const struct tt_logged_failure *failure) {
    struct listing *listing = context;
    listing->has_more = listing->room == 0;
    if (listing->has_more)
        return false;
    struct tt_transition transition;
    struct tt_point point;
    tt_logged_failure_describe(failure, &transition, &point);
    json_t *line = tt_transition_json(listing->scene->schema, &transition, &point);
    tt_view_name_unit(listing->scene, line);
    if (!listing->scene->shows_messages)
        json_object_del(line, "message");
    listing->room = listing->take(listing->context, line) ? listing->room - 1 : 0;
    listing->last = (struct tt_view_cursor){failure->time, failure->serial};
    json_decref(line);
    return true;
}

struct tt_view_cursor tt_view_each_failure(const struct tt_view_scope *scope, size_t limit,
                                           bool (*take)(void *context, json_t *failure),
                                           void *context) {
    struct listing listing = {
        .scene = scope->scene, .take = take, .context = context, .room = limit};
    struct tt_history_filter filter = scope->history;
    struct tt_view_cursor cursor = scope->asked.cursor;
    if (cursor.time && (!filter.until || cursor.time < filter.until)) {
        filter.until = cursor.time;
        filter.before = cursor.serial;
    }
    /* One beyond the limit shows whether there is another page. */
    tt_history_each_failure(scope->scene->history, &filter, limit + 1, list_failure, &listing);
    return listing.has_more ? listing.last : (struct tt_view_cursor){0};
}
