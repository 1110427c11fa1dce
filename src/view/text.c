#include "view/text.h"

#include "view/report.h"

enum { PROBLEMS_SHOWN = 20 };

static struct tt_time_text age_of(const struct tt_report *r, const json_t *object,
                                  const char *key) {
    return tt_report_length(r->now - time_of(object, key));
}

static void print_health(struct tt_report *r) {
    const json_t *health = json_object_get(r->status, "health");
    if (!has(health, "state", "ok") || json_array_size(json_object_get(health, "gaps")))
        say_line(r, 0, TT_YELLOW, text_of(health, "summary"));
    const json_t *failing = json_object_get(health, "failing_receivers"), *each;
    size_t i;
    json_array_foreach(failing, i, each) {
        SAY(r, 0, TT_YELLOW, "Sending to %s has failed for %s: %s.", text_of(each, "receiver"),
            age_of(r, each, "since").text, text_of(each, "error"));
        end_line(r);
    }
    if (json_is_true(json_object_get(health, "standby")))
        say_line(r, 0, TT_PLAIN,
                 "This copy is a standby: it sees the cluster, but sends no counts.");
}

static void print_problem(struct tt_report *r, const json_t *problem) {
    end_line(r);
    SAY(r, 0, TT_RED, "%s", text_of(problem, "kind"));
    if (time_of(problem, "since") < r->now)
        SAY(r, 0, TT_FAINT, "for %s", age_of(r, problem, "since").text);
    end_line(r);
    tt_report_problem(r, INDENT, problem);
    const char *id = unit_of(problem), *next = text_of(problem, "next");
    const char *slash = strrchr(id, '/'); /* a command gives the namespace apart */
    if (*id && !strstr(next, slash ? slash + 1 : id)) {
        SAY(r, INDENT, TT_FAINT, "See %s %s", tt_report_word(r, problem, "allocation"), id);
        end_line(r);
    }
    if (*next)
        tt_terminal_command(&r->terminal, INDENT, next);
    if (*text_of(problem, "remedy")) {
        say_line(r, INDENT, TT_YELLOW, "To move its work away, which changes the cluster:");
        tt_terminal_command(&r->terminal, INDENT, text_of(problem, "remedy"));
    }
}

static void print_problems(struct tt_report *r, const char *job, const char *node) {
    const json_t *problems = json_object_get(r->status, "problems"), *problem;
    const json_t *totals = json_object_get(r->status, "totals");
    /* The problems that a cause answers for come last, and it lists their jobs. */
    long long total = number_of(totals, "problems") - number_of(totals, "shared");
    bool is_whole = has(json_object_get(r->status, "health"), "state", "ok"), blames_node = false;
    size_t i;
    json_array_foreach(problems, i, problem) {
        blames_node |= !json_object_get(problem, "job") && !json_object_get(problem, "cause");
    }
    if (total == 0)
        SAY(r, 0, is_whole ? TT_GREEN : TT_PLAIN, "No problems%s.", is_whole ? "" : " are known");
    else
        SAY(r, 0, TT_BOLD, "%lld problem%s%s.%s", total, plural(total),
            job && !node && blames_node ? ", with those of the nodes" : "",
            blames_node ? ""
            : node      ? " The node is not to blame."
                        : " No node is to blame.");
    end_line(r);
    for (i = 0; i < TT_MIN(json_array_size(problems), PROBLEMS_SHOWN); i++)
        if ((long long)i < total)
            print_problem(r, json_array_get(problems, i));
    if (total > PROBLEMS_SHOWN) {
        end_line(r);
        SAY(r, 0, TT_PLAIN, "And %lld more; name a %s, or use --format json.",
            total - PROBLEMS_SHOWN, tt_report_word(r, NULL, "job"));
        end_line(r);
    }
}

static void print_notes(struct tt_report *r) {
    const json_t *notes = json_object_get(r->status, "notes"), *note;
    size_t i;
    if (json_array_size(notes) && number_of(json_object_get(r->status, "totals"), "problems"))
        end_line(r);
    json_array_foreach(notes, i, note) {
        say_line(r, 0, TT_PLAIN, text_of(note, "summary"));
    }
}

static void print_cluster(struct tt_report *r) {
    const json_t *totals = json_object_get(r->status, "totals"),
                 *health = json_object_get(r->status, "health");
    long long jobs = number_of(totals, "jobs"), units = number_of(totals, "allocations"),
              nodes = number_of(totals, "nodes"), failures = number_of(totals, "failures");
    if (number_of(totals, "problems"))
        end_line(r);
    SAY(r, 0, TT_PLAIN, "%lld %s%s and %lld %s%s on %lld node%s.", jobs,
        tt_report_word(r, NULL, "job"), plural(jobs), units, tt_report_word(r, NULL, "allocation"),
        plural(units), nodes, plural(nodes));
    SAY(r, 0, TT_PLAIN, "%lld failure%s in the last %s.", failures, plural(failures),
        time_of(health, "failures_since") ? age_of(r, health, "failures_since").text : "hour");
    end_line(r);
    if (failures == 0)
        return;
    tt_report_most_failing(r, "jobs", "job");
    tt_report_most_failing(r, "nodes", "node");
}

static void print_tasks(struct tt_report *r, const json_t *job) {
    static const char *const counts[] = {"running", "pending", "blocked", "crash_looping"};
    static const char *const headings[] = {"group",   "task",    "running",
                                           "pending", "blocked", "looping"};
    end_line(r);
    SAY(r, 0, TT_BOLD, "%s/%s:", text_of(job, "namespace"), text_of(job, "job"));
    SAY(r, 0, TT_PLAIN, "%lld", number_of(job, "running"));
    if (json_object_get(job, "desired"))
        SAY(r, 0, TT_PLAIN, "of %lld", number_of(job, "desired"));
    SAY(r, 0, TT_PLAIN, "running,");
    if (json_object_get(job, "healthy"))
        SAY(r, 0, TT_PLAIN, "%lld healthy,", number_of(job, "healthy"));
    SAY(r, 0, TT_PLAIN, "%lld failure%s in the last hour.", number_of(job, "failures"),
        plural(number_of(job, "failures")));
    end_line(r);
    const json_t *tasks = json_object_get(job, "tasks"), *task;
    if (json_array_size(tasks) == 0)
        return;
    struct tt_grid grid = {.column_count = TT_COUNT_OF(headings)};
    size_t i;
    for (i = 0; i < TT_COUNT_OF(headings); i++)
        tt_report_heading(&grid, tt_report_word(r, job, headings[i]));
    json_array_foreach(tasks, i, task) {
        tt_grid_add(&grid, "%s", text_of(task, "group"));
        tt_grid_add(&grid, "%s", text_of(task, "task"));
        for (size_t count = 0; count < TT_COUNT_OF(counts); count++)
            tt_grid_add(&grid, "%lld", number_of(task, counts[count]));
    }
    tt_terminal_grid(&r->terminal, &grid);
}

static void print_node(struct tt_report *r, const json_t *node) {
    long long failures = number_of(node, "failures");
    end_line(r);
    SAY(r, 0, TT_BOLD, "%s:", text_of(node, "node"));
    SAY(r, 0, TT_PLAIN, "%s, %lld failure%s in the last hour.",
        *text_of(node, "state") ? text_of(node, "state") : "gone", failures, plural(failures));
    const json_t *record = json_object_get(node, "record");
    if (record)
        SAY(r, 0, TT_PLAIN, "It has had %lld problem%s in the last %s.", number_of(record, "times"),
            plural(number_of(record, "times")), age_of(r, record, "since").text);
    end_line(r);
}

/* A node that has been bad before is the likeliest to be bad next. */
static void print_records(struct tt_report *r) {
    const json_t *node;
    size_t i, count = 0;
    json_array_foreach(json_object_get(r->status, "nodes"), i, node) {
        const json_t *record = json_object_get(node, "record");
        if (!record || json_object_get(node, "problem") || ++count > ROWS_SHOWN)
            continue;
        if (count == 1) {
            end_line(r);
            say_line(r, 0, TT_BOLD, "Nodes that are well now, but have had problems");
        }
        SAY(r, 0, TT_PLAIN, "%s: %lld in the last %s", text_of(node, "node"),
            number_of(record, "times"), age_of(r, record, "since").text);
        end_line(r);
    }
    if (count > ROWS_SHOWN) {
        SAY(r, 0, TT_PLAIN, "And %zu more.", count - ROWS_SHOWN);
        end_line(r);
    }
}

static void print_subject(struct tt_report *r, const char *job, const char *node) {
    const json_t *failures = json_object_get(r->status, "failures"), *each;
    size_t i;
    json_array_foreach(json_object_get(r->status, node ? "nodes" : "jobs"), i, each) {
        if (node)
            print_node(r, each);
        else
            print_tasks(r, each);
    }
    if (!job && number_of(json_object_get(r->status, "totals"), "failures"))
        tt_report_most_failing(r, "jobs", "job");
    if (json_array_size(failures) == 0)
        return;
    end_line(r);
    say_line(r, 0, TT_BOLD, "Latest failures");
    json_array_foreach(failures, i, each) {
        SAY(r, 0, TT_PLAIN, "%s ago:", age_of(r, each, "time").text);
        tt_report_failure(r, INDENT, each, !job);
    }
    if (!json_is_true(json_object_get(json_object_get(r->status, "health"), "serves_messages")))
        say_line(r, 0, TT_FAINT,
                 "Messages are left out, since that daemon has no --serve-messages.");
}

void tt_view_print(const json_t *status, const char *job, const char *node) {
    struct tt_report r = tt_report_open(status);
    print_health(&r);
    if (node && json_is_null(json_object_get(json_object_get(status, "filter"), "node"))) {
        SAY(&r, 0, TT_PLAIN, "No node \"%s\" is in view.", node);
        tt_report_similar(&r, status);
    } else if (job && !node && json_array_size(json_object_get(status, "jobs")) == 0) {
        const char *noun = tt_report_word(&r, NULL, "job");
        SAY(&r, 0, TT_PLAIN,
            "No %s \"%s\" is in view. A run goes by the name of the %s that launches it.", noun,
            job, noun);
        tt_report_similar(&r, status);
    } else {
        print_problems(&r, job, node);
        print_notes(&r);
        if (job || node) {
            print_subject(&r, job, node);
        } else {
            print_cluster(&r);
            print_records(&r);
        }
    }
    tt_report_close(&r);
}
