#include "pager.h"

#include "../checks/receiver.h"
#include "../trace.h"
#include "../world.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_MATCHERS = 4 };

#define EVALUATION_INTERVAL (15 * TT_SECOND)

/* A page is held while nobody watches, and for this long after. */
#define TIME_TO_FIND_AGAIN (2 * TT_MINUTE)

struct alert {
    char scope[16];
    struct {
        char tag[16], value[32];
        bool is_negated;
    } matchers[MAX_MATCHERS];
    int matcher_count;
    bool drops_kind;
    int64_t wait;
};

struct series {
    struct tt_entry entry;
    int64_t seen_at;
};

static TT_VECTOR(struct alert) alerts;
static bool leaves_out_shared; /* the rule that records the problems of jobs */
static struct tt_table pages, traced_series;
static void (*report_page)(struct page *page), (*report_resolve)(struct page *page);
static int64_t leading_at[MAX_COPIES], connected_at[MAX_COPIES], unwatched_at;

/* As in: expr: tasktally:job_problem_age{kind="failed", reason!="oom"} > 300 */
static void read_alert(const char *line) {
    const char *name = strstr(line, "tasktally:"), *at = strstr(line, "_problem_age{"),
               *limit = strrchr(line, '>');
    if (!strstr(line, "expr:") || !name || !at || !limit)
        return;
    struct alert *alert = TT_PUSH(alerts);
    *alert = (struct alert){.drops_kind = strstr(line, "without (kind)"),
                            .wait = strtol(limit + 1, NULL, 10) * TT_SECOND};
    EXPECT(sscanf(name, "tasktally:%15[a-z]", alert->scope) == 1);
    for (at = strchr(at, '{'); at; at = strchr(at + 1, ',')) {
        char operator[3];
        int next = alert->matcher_count++;
        EXPECT(next < MAX_MATCHERS &&
               sscanf(at + 1, " %15[a-z_]%2[!=]\"%31[^\"]", alert->matchers[next].tag, operator,
                      alert->matchers[next].value) == 3);
        alert->matchers[next].is_negated = operator[0] == '!';
    }
}

void pager_load(const char *path) {
    FILE *file = fopen(path, "r");
    if (!file)
        fail("cannot read %s, so run this at the top of the source tree", path);
    for (char line[512]; fgets(line, sizeof line, file);) {
        read_alert(line);
        leaves_out_shared |= strstr(line, "tasktally_job_problem_age{shared!=\"true\"}") != NULL;
    }
    fclose(file);
}

static struct tt_text tag_value(struct tt_text tags, const char *key) {
    for (struct tt_text tag, name; tt_text_split(&tags, ',', &tag);)
        if (tt_text_split(&tag, ':', &name) && tt_text_is(name, key))
            return tag;
    return tt_text_of("");
}

static bool matches(const struct alert *alert, struct tt_text scope, struct tt_text tags) {
    for (int i = 0; i < alert->matcher_count; i++)
        if (tt_text_is(tag_value(tags, alert->matchers[i].tag), alert->matchers[i].value) ==
            alert->matchers[i].is_negated)
            return false;
    return tt_text_is(scope, alert->scope);
}

int64_t pager_wait(const char *scope, struct tt_text tags) {
    for (size_t i = 0; i < alerts.count; i++)
        if (matches(&alerts.items[i], tt_text_of(scope), tags))
            return alerts.items[i].wait;
    fail("no alert is for a %s with %.*s", scope, TT_TEXT_ARGS(tags));
}

static struct tt_text subject_of(const char *scope, struct tt_text tags) {
    if (strcmp(scope, "cluster") != 0)
        return tag_value(tags, strcmp(scope, "domain") == 0 ? "domain_value" : scope);
    struct tt_text cause = tag_value(tags, "cause"), value = tag_value(tags, "cause_value");
    return tt_text_is(value, "none") || tt_text_is(cause, "onset") ? cause : value;
}

static void fire(const struct alert *alert, struct tt_text tags) {
    static struct tt_buf key;
    key.len = 0;
    tt_buf_printf(&key, "alert %td", alert - alerts.items);
    for (struct tt_text rest = tags, tag; tt_text_split(&rest, ',', &tag);)
        if (!tt_text_starts(tag, "shared:") &&
            (!alert->drops_kind || !tt_text_starts(tag, "kind:")))
            tt_buf_printf(&key, " %.*s", TT_TEXT_ARGS(tag));
    struct page *page = tt_table_ensure(&pages, tt_buf_text(&key), sizeof *page);
    bool is_new = !page->seen_at;
    page->seen_at = now();
    if (!is_new)
        return;
    struct tt_text subject = subject_of(alert->scope, tags), kind = tag_value(tags, "kind");
    snprintf(page->subject, sizeof page->subject, "%.*s", TT_TEXT_ARGS(subject));
    snprintf(page->kind, sizeof page->kind, "%.*s", TT_TEXT_ARGS(kind));
    trace(TRACE_STORY, "PAGE for %s: %s", page->subject, tt_table_key(page).data);
    report_page(page);
}

static void trace_series(struct tt_text tags, double age) {
    struct series *series = tt_table_ensure(&traced_series, tags, sizeof *series);
    if (!series->seen_at)
        trace(TRACE_STORY, "problem begins, %.0f s old: %.*s", age, TT_TEXT_ARGS(tags));
    series->seen_at = now();
}

static void take_line(const struct copy *sender, struct tt_text metric, struct tt_text tags,
                      double value) {
    struct tt_text name = metric, scope = {0};
    tt_text_split(&name, '.', &scope);
    if (tt_text_is(metric, "self.leader"))
        leading_at[sender - copies] = value ? now() : 0;
    else if (tt_text_is(metric, "self.connected"))
        connected_at[sender - copies] = value ? now() : 0;
    if (!tt_text_is(name, "problem_age"))
        return;
    trace_series(tags, value);
    if (leaves_out_shared && tt_text_is(tag_value(tags, "shared"), "true"))
        return;
    for (const struct alert *alert = alerts.items; alert < alerts.items + alerts.count; alert++)
        if (value > tt_seconds(alert->wait) && matches(alert, scope, tags))
            fire(alert, tags);
}

static bool is_fresh(int64_t sent_at) {
    return sent_at && now() - sent_at <= settings.gauge_interval + 2 * TT_SECOND;
}

static void evaluate(void *event) {
    schedule(event, EVALUATION_INTERVAL);
    bool is_watched = false;
    for (int i = 0; i < copy_count(); i++)
        is_watched |= is_fresh(leading_at[i]) && is_fresh(connected_at[i]);
    if (!is_watched)
        unwatched_at = now();
    TT_EACH (struct page, page, &pages) {
        if (now() - page->seen_at <= RESOLVE_TIME || now() - unwatched_at <= TIME_TO_FIND_AGAIN)
            continue;
        trace(TRACE_STORY, "RESOLVED for %s: %s", page->subject, page->kind);
        report_resolve(page);
        tt_table_remove(&pages, page);
    }
    TT_EACH (struct series, series, &traced_series) {
        if (is_fresh(series->seen_at))
            continue;
        trace(TRACE_STORY, "problem ends: %s", tt_table_key(series).data);
        tt_table_remove(&traced_series, series);
    }
}

void pager_start(void (*on_page)(struct page *page), void (*on_resolve)(struct page *page)) {
    static struct sim_event evaluation = {.fire = evaluate, .context = &evaluation};
    report_page = on_page;
    report_resolve = on_resolve;
    receiver_listener = take_line;
    schedule(&evaluation, EVALUATION_INTERVAL);
}
