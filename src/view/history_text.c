/* The history for a terminal: newest first, in local time, under a heading for each day. */
#include "view/text.h"

#include "view/report.h"

#include <time.h>

enum { AFTER_CLOCK = sizeof "03:00:00 " };

struct local_time {
    char day[24], clock[16], whole[32], zone[16];
};

static struct local_time local(int64_t time) {
    struct local_time out = {0};
    time_t seconds = (time_t)(time / TT_SECOND);
    struct tm parts;
    localtime_r(&seconds, &parts);
    strftime(out.day, sizeof out.day, "%a %F", &parts);
    strftime(out.clock, sizeof out.clock, "%T", &parts);
    strftime(out.whole, sizeof out.whole, "%F %T", &parts);
    strftime(out.zone, sizeof out.zone, "%Z", &parts);
    return out;
}

static bool is_same_day(int64_t one, int64_t other) {
    return strcmp(local(one).day, local(other).day) == 0;
}

/* `*above` is the time of the line above, or 0. */
static void begin_line(struct tt_report *r, int64_t time, int64_t *above) {
    if (!*above || !is_same_day(time, *above)) {
        end_line(r);
        say_line(r, 0, TT_BOLD, local(time).day);
    }
    *above = time;
    SAY(r, 0, TT_PLAIN, "%s", local(time).clock);
}

static void say_length(struct tt_report *r, const json_t *entry, const char *ending) {
    int64_t since = time_of(entry, "since"), until = time_of(entry, "until");
    if (!until) {
        SAY(r, AFTER_CLOCK, TT_PLAIN, "with no end yet");
        return;
    }
    SAY(r, AFTER_CLOCK, TT_PLAIN, "for %s, until %s%s", tt_report_length(until - since).text,
        is_same_day(since, until) ? local(until).clock : local(until).whole, ending);
}

static void print_problem(struct tt_report *r, const json_t *problem) {
    SAY(r, AFTER_CLOCK, TT_RED, "%s", text_of(problem, "kind"));
    say_length(r, problem,
               has(problem, "ended", "mended")      ? ", when it was mended"
               : has(problem, "ended", "removed")   ? ", when what had it was removed"
               : has(problem, "ended", "explained") ? ", when a wider cause explained it"
                                                    : "");
    if (json_is_true(json_object_get(problem, "paged")))
        SAY(r, AFTER_CLOCK, TT_FAINT, "(long enough to page)");
    end_line(r);
    tt_report_problem(r, AFTER_CLOCK, problem);
    if (!*unit_of(problem))
        return;
    SAY(r, AFTER_CLOCK, TT_FAINT, "See %s %s", tt_report_word(r, problem, "allocation"),
        unit_of(problem));
    if (*text_of(problem, "node"))
        SAY(r, AFTER_CLOCK, TT_FAINT, "on %s", text_of(problem, "node"));
    if (number_of(problem, "signal"))
        SAY(r, AFTER_CLOCK, TT_FAINT, "(signal %lld)", number_of(problem, "signal"));
    else if (json_object_get(problem, "exit_code"))
        SAY(r, AFTER_CLOCK, TT_FAINT, "(exit code %lld)", number_of(problem, "exit_code"));
    end_line(r);
}

static void print_entries(struct tt_report *r, const json_t *entries) {
    const json_t *entry;
    size_t i;
    int64_t above = 0;
    json_array_foreach(entries, i, entry) {
        bool is_change = has(entry, "type", "change");
        begin_line(r, time_of(entry, is_change ? "time" : "since"), &above);
        if (is_change) {
            SAY(r, AFTER_CLOCK, TT_GREEN, "change:");
            say_line(r, AFTER_CLOCK, TT_PLAIN, text_of(entry, "summary"));
        } else if (has(entry, "type", "gap")) {
            SAY(r, AFTER_CLOCK, TT_YELLOW, "gap");
            say_length(r, entry, ": tasktally was down or blind");
            end_line(r);
        } else {
            print_problem(r, entry);
        }
    }
}

static long long count_of(const json_t *entries, const char *type) {
    const json_t *entry;
    size_t i;
    long long count = 0;
    json_array_foreach(entries, i, entry) {
        count += has(entry, "type", type);
    }
    return count;
}

/* An empty answer must not pass for a quiet night, if the history does not reach back so far. */
static void print_heading(struct tt_report *r, const json_t *entries) {
    int64_t since = time_of(r->status, "since"), until = time_of(r->status, "until"),
            kept_since = time_of(r->status, "kept_since");
    long long problems = count_of(entries, "problem"), changes = count_of(entries, "change"),
              failures = number_of(json_object_get(r->status, "totals"), "failures");
    const char *bound = json_is_true(json_object_get(r->status, "more")) ? "at least " : "";
    struct local_time end = local(until ? until : r->now);
    if (since || kept_since)
        SAY(r, 0, TT_PLAIN, "From %s to", local(since ? since : kept_since).whole);
    else
        SAY(r, 0, TT_PLAIN, "Up to");
    SAY(r, 0, TT_PLAIN, "%s %s:", end.whole, end.zone);
    SAY(r, 0, TT_BOLD, "%s%lld problem%s, %s%lld change%s and %lld failure%s.", bound, problems,
        plural(problems), bound, changes, plural(changes), failures, plural(failures));
    end_line(r);
    if ((since && since < kept_since) || (until && until <= kept_since)) {
        SAY(r, 0, TT_YELLOW, "The history reaches back only to %s.", local(kept_since).whole);
        end_line(r);
    }
}

static void print_failures(struct tt_report *r, const char *job, const char *node) {
    if (number_of(json_object_get(r->status, "totals"), "failures") == 0)
        return;
    if (!job)
        tt_report_most_failing(r, "jobs", "job");
    if (!node)
        tt_report_most_failing(r, "nodes", "node");
    const json_t *latest = json_object_get(r->status, "failures");
    for (size_t i = 0; i < TT_MIN(json_array_size(latest), ROWS_SHOWN); i++) {
        const json_t *failure = json_array_get(latest, i);
        if (i == 0) {
            end_line(r);
            say_line(r, 0, TT_BOLD, "Latest failures");
        }
        SAY(r, 0, TT_PLAIN, "%s:", local(time_of(failure, "time")).whole);
        tt_report_failure(r, INDENT, failure, !job);
    }
}

void tt_view_print_history(const json_t *history, const char *job, const char *node) {
    struct tt_report r = tt_report_open(history);
    const json_t *entries = json_object_get(history, "entries"),
                 *filter = json_object_get(history, "filter");
    bool lacks_job = job && json_is_null(json_object_get(filter, "job")),
         lacks_node = node && json_is_null(json_object_get(filter, "node"));
    if (lacks_job || lacks_node) {
        SAY(&r, 0, TT_YELLOW, "The history has nothing under the name \"%s\".",
            lacks_job ? job : node);
        tt_report_similar(&r, history);
    } else {
        print_heading(&r, entries);
    }
    print_entries(&r, entries);
    if (json_is_true(json_object_get(history, "more"))) {
        end_line(&r);
        say_line(&r, 0, TT_PLAIN, "There is more before that; give --until, a JOB or --node.");
    }
    print_failures(&r, job, node);
    tt_report_close(&r);
}
