/* One job and its nodes, and the problems that a round sends for them. */
#ifndef TASKTALLY_TESTS_PROBLEMS_H
#define TASKTALLY_TESTS_PROBLEMS_H

#include "cluster.h"

#include "core/judgement/internal.h"

#include <stdio.h>
#include <stdlib.h>

static char problems_sent[512];

static inline void keep(void *context, const struct tt_point *point) {
    (void)context;
    if (!tt_tag_is_in(point->metric->tags, TT_TAG_KIND))
        return;
    const char *detail = point->tags[TT_TAG_REASON] ? point->tags[TT_TAG_REASON]
                         : point->tags[TT_TAG_NODE] ? point->tags[TT_TAG_NODE]
                                                    : point->tags[TT_TAG_DATACENTER];
    size_t len = strlen(problems_sent);
    snprintf(problems_sent + len, sizeof problems_sent - len, "%s%s%s%s", len ? " " : "",
             point->tags[TT_TAG_KIND], detail ? ":" : "", detail ? detail : "");
}

static inline const char *problems(void) {
    *problems_sent = '\0';
    judge(&(struct tt_outlet){keep, NULL});
    return problems_sent;
}

#define expect_problems(expected) assert_string_equal(problems(), expected)

static inline const struct tt_group *describe_group(enum tt_job_kind kind,
                                                    struct tt_group_report group) {
    group.name = web.seen.group;
    tt_tracker_see_job(cluster.tracker, job(), &(struct tt_job_report){.kind = kind});
    tt_tracker_see_groups(cluster.tracker, job(), &group, group.desired > 0);
    return tt_tracker_group(cluster.tracker, web.seen.namespace, web.seen.job, group.name);
}

static inline const struct tt_group *describe_job(enum tt_job_kind kind, uint32_t count) {
    return describe_group(kind,
                          (struct tt_group_report){.desired = count, .always_replaces = true});
}

static inline void roll_out(enum tt_rollout_state state, bool is_update) {
    tt_tracker_see_rollout(cluster.tracker, job(),
                           (struct tt_rollout){.state = state, .is_update = is_update, .id = 1},
                           (struct tt_notice){0}, (struct tt_sighting){.silent = true});
}

static inline const struct tt_node *describe_node(const char *name, const char *datacenter,
                                                  enum tt_node_state state) {
    return tt_tracker_see_node(cluster.tracker,
                               &(struct tt_node_report){.id = tt_text_of(name),
                                                        .name = tt_text_of(name),
                                                        .datacenter = tt_text_of(datacenter),
                                                        .state = state});
}

static inline struct unit allocation(const char *id, const char *replaces) {
    cluster.now += TT_SECOND;
    struct unit unit = place(&cluster, id);
    unit.seen.whole_allocation = true;
    unit.seen.replaces = tt_text_of(replaces);
    unit.task.stage = TT_STAGE_MAIN;
    return unit;
}

static inline struct unit running(const char *id, const char *replaces) {
    struct unit unit = allocation(id, replaces);
    start(&unit);
    return unit;
}

static inline struct unit failed(const char *id, const char *replaces, int failures) {
    struct unit unit = running(id, replaces);
    crash(&unit, failures - 1);
    end(&unit, TT_STATUS_FAILED, TT_REASON_EXIT);
    return unit;
}

static inline struct unit waiting(const char *id, enum tt_reason cause) {
    struct unit unit = allocation(id, NULL);
    happen(&unit, TT_EVENT_OTHER, TT_REASON_NONE);
    unit.events[0].waits_for = cause;
    return unit;
}

static inline void see(struct unit unit) {
    observe(&unit);
}

/* Judges every ten seconds, and expects the same each time. */
#define expect_for(span, expected)                                                                 \
    for (int64_t end_ = cluster.now + (span); cluster.now < end_; cluster.now += 10 * TT_SECOND)   \
    expect_problems(expected)

static inline void crash_after(struct unit *unit, int minutes) {
    cluster.now += minutes * TT_MINUTE;
    crash(unit, 1);
    observe(unit);
}

static inline void set_checks(struct unit *unit, enum tt_checks checks) {
    unit->seen.checks = checks;
    unit->seen.failing_since = cluster.now;
    observe(unit);
}

static inline struct unit serving(const char *id) {
    struct unit unit = running(id, NULL);
    set_checks(&unit, TT_CHECKS_PASS);
    cluster.now += TT_HOUR;
    expect_problems("");
    return unit;
}

static inline struct unit unhealthy_until_it_pages(void) {
    struct unit unit = serving("a");
    set_checks(&unit, TT_CHECKS_FAIL);
    expect_for(TT_MINUTE, "");
    expect_for(5 * TT_MINUTE, "unhealthy:health");
    return unit;
}

#endif
