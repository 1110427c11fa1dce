/* Made-up failures for the history. Link with --wrap=tt_clock_wall, and set `wall`. */
#ifndef TASKTALLY_TESTS_FAILURES_H
#define TASKTALLY_TESTS_FAILURES_H

#include "tasktally/base/clock.h"
#include "tasktally/store/history.h"

#include <stdio.h>

static int64_t wall;

int64_t __wrap_tt_clock_wall(void); /* NOLINT(bugprone-reserved-identifier,cert-dcl*) */
int64_t __wrap_tt_clock_wall(void) {
    return wall;
} /* NOLINT(bugprone-reserved-identifier,cert-dcl*) */

struct made_up {
    unsigned job, node, unit;
    uint32_t restarts; /* 0 for a task that fails for good */
    uint32_t hidden;   /* so many restarts at once, without their times */
    enum tt_reason reason;
    int64_t time; /* by default now */
    const char *message;
};

static inline void add_failure(struct tt_failure_log *log, struct made_up it) {
    char job[32], node[64], node_id[32], datacenter[32], unit[48];
    snprintf(job, sizeof job, "job-%u", it.job);
    snprintf(node, sizeof node, "ip-10-0-%u.eu-west-1.compute.internal", it.node);
    snprintf(node_id, sizeof node_id, "node-%u", it.node);
    snprintf(datacenter, sizeof datacenter, "dc%u", it.node % 3);
    snprintf(unit, sizeof unit, "%08x-7c1e-4a52-9d03-5be1c2a4f6d8", it.unit);
    struct tt_point point = {.tags = {[TT_TAG_SCHEDULER] = "nomad",
                                      [TT_TAG_NAMESPACE] = "default",
                                      [TT_TAG_JOB] = job,
                                      [TT_TAG_GROUP] = "web",
                                      [TT_TAG_TASK] = "server",
                                      [TT_TAG_NODE] = node,
                                      [TT_TAG_NODE_ID] = node_id,
                                      [TT_TAG_DATACENTER] = datacenter}};
    struct tt_detail *detail =
        tt_detail_new(tt_text_of(unit), tt_text_of(it.message ? it.message : ""));
    detail->has_exit_code = !it.hidden;
    detail->exit_code = !it.hidden;
    struct tt_logged_failure *failure = tt_logged_failure_new(&point, detail);
    failure->time = it.time ? it.time : wall;
    failure->count = TT_MAX(it.hidden, 1);
    failure->undated = it.hidden;
    failure->restarts = it.restarts;
    failure->metric = it.restarts ? TT_TASK_RESTART : TT_TASK_FAILED;
    failure->reason = it.reason ? it.reason : TT_REASON_EXIT;
    log->take(log->context, failure);
}

/* A problem of a job, or with `job` negative, of a node. */
static inline void put_problem(struct tt_history *history, int job, unsigned node, int64_t since,
                               int64_t until) {
    char key[64];
    snprintf(key, sizeof key, "%d/%u/%lld", job, node, (long long)since);
    json_t *entry =
        json_pack("{ss ss ss so so ss ss? ss si}", "type", "problem", "kind",
                  job < 0 ? "bad_node" : "crash_loop", "scheduler", "nomad", "node_id",
                  json_sprintf("node-%u", node), "id", json_string(key), "since",
                  tt_time_format(since).text, "until", until ? tt_time_format(until).text : NULL,
                  "summary", "exits with code 1, 5 times in a row", "exit_code", 1);
    if (!until)
        json_object_del(entry, "until");
    if (job >= 0) {
        json_object_set_new(entry, "namespace", json_string("default"));
        json_object_set_new(entry, "job", json_sprintf("job-%d", job));
    }
    tt_history_put(history, tt_text_of(key), entry);
}

static inline void put_change(struct tt_history *history, unsigned job, const char *key,
                              int64_t time) {
    tt_history_put(history, tt_text_of(key),
                   json_pack("{ss ss ss ss so ss ss}", "type", "change", "kind", "deployed",
                             "scheduler", "nomad", "namespace", "default", "job",
                             json_sprintf("job-%u", job), "time", tt_time_format(time).text,
                             "summary", "version 12 (web:1.4 to web:1.5)"));
}

#endif
