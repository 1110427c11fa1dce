/* What the texts of the status and of the history share. No other file includes this. */
#ifndef TASKTALLY_VIEW_REPORT_H
#define TASKTALLY_VIEW_REPORT_H

#include "tasktally/base/clock.h"
#include "view/terminal.h"

#include <jansson.h>

enum { INDENT = 4, ROWS_SHOWN = 5 };

struct tt_report {
    struct tt_terminal terminal;
    const json_t *status; /* its `health` has the time and the schedulers' words */
    int64_t now;
    struct tt_buf scratch;
};

struct tt_report tt_report_open(const json_t *status);

/* Prints all that was added. */
void tt_report_close(struct tt_report *r);

/* Whatever is missing, or of another type, reads as empty. */
static inline const char *text_of(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline long long number_of(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static inline bool has(const json_t *object, const char *key, const char *value) {
    return strcmp(text_of(object, key), value) == 0;
}

static inline int64_t time_of(const json_t *object, const char *key) {
    int64_t time = 0;
    return tt_time_parse(tt_text_of(text_of(object, key)), &time) ? time : 0;
}

static inline const char *unit_of(const json_t *object) {
    return text_of(object, json_object_get(object, "alloc_name") ? "alloc_name" : "alloc_id");
}

static inline const char *plural(long long count) {
    return count == 1 ? "" : "s";
}

/* Adds the formatted words to the line. */
#define SAY(r, indent, style, ...)                                                                 \
    do {                                                                                           \
        (r)->scratch.len = 0;                                                                      \
        tt_buf_printf(&(r)->scratch, __VA_ARGS__);                                                 \
        tt_terminal_words(&(r)->terminal, indent, style, tt_buf_string(&(r)->scratch));            \
    } while (0)

static inline void end_line(struct tt_report *r) {
    tt_terminal_end_line(&r->terminal);
}

static inline void say_line(struct tt_report *r, size_t indent, enum tt_style style,
                            const char *text) {
    tt_terminal_words(&r->terminal, indent, style, text);
    end_line(r);
}

/* As the users of the object's scheduler say it, or else those of the only scheduler. */
const char *tt_report_word(const struct tt_report *r, const json_t *object, const char *ours);

/* To the second at first, and more roughly as it grows. */
struct tt_time_text tt_report_length(int64_t length);

/* The lines of a problem's sentence and message, and of the jobs or nodes that it stands for. */
void tt_report_problem(struct tt_report *r, size_t indent, const json_t *problem);

/* Ends the line with what failed, where and why. */
void tt_report_failure(struct tt_report *r, size_t indent, const json_t *failure, bool names_job);

void tt_report_heading(struct tt_grid *grid, const char *noun);

/* A table of the few with most failures among the status's "jobs" or "nodes". */
void tt_report_most_failing(struct tt_report *r, const char *member, const char *heading);

/* Ends the line with the names that are like one that was not found, if the answer has any. */
void tt_report_similar(struct tt_report *r, const json_t *answer);

#endif
