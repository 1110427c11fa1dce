#include "view/report.h"

#include <ctype.h>

enum { MEMBERS_SHOWN = 20 };

struct tt_report tt_report_open(const json_t *status) {
    return (struct tt_report){.terminal = tt_terminal_open(),
                              .status = status,
                              .now = time_of(json_object_get(status, "health"), "now")};
}

void tt_report_close(struct tt_report *r) {
    tt_terminal_close(&r->terminal);
    tt_buf_free(&r->scratch);
}

const char *tt_report_word(const struct tt_report *r, const json_t *object, const char *ours) {
    const json_t *all = json_object_get(json_object_get(r->status, "health"), "schedulers"), *each;
    size_t i;
    json_array_foreach(all, i, each) {
        const char *theirs = text_of(json_object_get(each, "words"), ours);
        if (*theirs &&
            (json_array_size(all) == 1 || has(each, "scheduler", text_of(object, "scheduler"))))
            return theirs;
    }
    return ours;
}

struct tt_time_text tt_report_length(int64_t length) {
    struct tt_time_text days;
    if (length >= 72 * TT_HOUR) {
        snprintf(days.text, sizeof days.text, "%d days", (int)(length / (24 * TT_HOUR)));
        return days;
    }
    length = TT_MAX(length, TT_SECOND);
    int64_t unit = length >= 10 * TT_HOUR    ? TT_HOUR
                   : length >= 5 * TT_MINUTE ? TT_MINUTE
                                             : TT_SECOND;
    return tt_duration_format(length - length % unit);
}

static void say_name(struct tt_report *r, size_t indent, const json_t *object, const char *after) {
    const char *namespace = has(object, "namespace", "default") ? "" : text_of(object, "namespace");
    SAY(r, indent, TT_PLAIN, "%s%s%s%s", namespace, *namespace ? "/" : "",
        text_of(object, json_object_get(object, "job") ? "job" : "node"), after);
}

static void print_members(struct tt_report *r, size_t indent, const char *opening,
                          const json_t *members, long long count) {
    size_t shown = TT_MIN(json_array_size(members), MEMBERS_SHOWN);
    if (shown == 0)
        return;
    long long rest = count - (long long)shown;
    SAY(r, indent, TT_PLAIN, "%s", opening);
    for (size_t i = 0; i < shown; i++)
        say_name(r, indent, json_array_get(members, i), i + 1 < shown ? "," : rest > 0 ? "" : ".");
    if (rest > 0)
        SAY(r, indent, TT_PLAIN, "and %lld more.", rest);
    end_line(r);
}

void tt_report_problem(struct tt_report *r, size_t indent, const json_t *problem) {
    say_line(r, indent, TT_PLAIN, text_of(problem, "summary"));
    if (*text_of(problem, "message"))
        say_line(r, indent, TT_FAINT, text_of(problem, "message"));
    print_members(r, indent, "It answers for", json_object_get(problem, "jobs"),
                  number_of(problem, "job_count"));
    print_members(r, indent, "Its nodes:", json_object_get(problem, "nodes"),
                  number_of(problem, "node_count"));
}

void tt_report_failure(struct tt_report *r, size_t indent, const json_t *failure, bool names_job) {
    bool is_loss = has(failure, "metric", "task.lost");
    SAY(r, indent, TT_PLAIN, "%s", text_of(failure, "task"));
    if (names_job) {
        SAY(r, indent, TT_PLAIN, "of");
        say_name(r, indent, failure, "");
    }
    SAY(r, indent, TT_PLAIN, "%s on %s",
        is_loss                                 ? "was lost"
        : has(failure, "metric", "task.failed") ? "failed"
                                                : "restarted",
        text_of(failure, "node"));
    if (!is_loss)
        SAY(r, indent, TT_PLAIN, "(%s),", tt_report_word(r, failure, text_of(failure, "reason")));
    SAY(r, indent, TT_FAINT, "in %s", unit_of(failure));
    end_line(r);
    if (*text_of(failure, "message")) {
        say_line(r, indent, TT_FAINT, text_of(failure, "message"));
    } else if (json_object_get(failure, "exit_code")) {
        SAY(r, indent, TT_FAINT, "Exit code %lld", number_of(failure, "exit_code"));
        end_line(r);
    }
}

void tt_report_similar(struct tt_report *r, const json_t *answer) {
    const json_t *names = json_object_get(json_object_get(answer, "filter"), "similar"), *name;
    size_t i;
    json_array_foreach(names, i, name) {
        SAY(r, 0, TT_PLAIN, "%s %s%s", i ? "or" : "Did you mean",
            json_is_string(name) ? json_string_value(name) : "",
            i + 1 == json_array_size(names) ? "?" : "");
    }
    end_line(r);
}

void tt_report_heading(struct tt_grid *grid, const char *noun) {
    char capitals[32] = "";
    for (size_t i = 0; noun[i] && i + 1 < sizeof capitals; i++)
        capitals[i] = (char)toupper((unsigned char)noun[i]);
    tt_grid_add(grid, "%s", capitals);
}

static void add_job_cell(struct tt_grid *grid, const json_t *job) {
    bool is_default = has(job, "namespace", "default");
    tt_grid_add(grid, "%s%s%s", is_default ? "" : text_of(job, "namespace"), is_default ? "" : "/",
                text_of(job, "job"));
}

/* The rows come with those that have problems first, so they are searched for the most failures. */
void tt_report_most_failing(struct tt_report *r, const char *member, const char *heading) {
    json_t *rows = json_copy(json_object_get(r->status, member)), *row;
    struct tt_grid grid = {.column_count = 3};
    tt_report_heading(&grid, tt_report_word(r, NULL, heading));
    tt_grid_add(&grid, "FAILURES");
    tt_grid_add(&grid, "LATEST");
    for (size_t shown = 0, most = 0, i; shown < ROWS_SHOWN; shown++, most = 0) {
        json_array_foreach(rows, i, row) {
            if (number_of(row, "failures") > number_of(json_array_get(rows, most), "failures"))
                most = i;
        }
        row = json_array_get(rows, most);
        if (number_of(row, "failures") == 0)
            break;
        if (json_object_get(row, "job"))
            add_job_cell(&grid, row);
        else
            tt_grid_add(&grid, "%s", text_of(row, "node"));
        tt_grid_add(&grid, "%lld", number_of(row, "failures"));
        tt_grid_add(&grid, "%s", tt_report_word(r, row, text_of(row, "reason")));
        json_array_remove(rows, most);
    }
    end_line(r);
    tt_terminal_grid(&r->terminal, &grid);
    json_decref(rows);
}
