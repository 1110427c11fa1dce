/*
 * Failures, failing restarts and losses, on their way to and from the history. Each keeps copies of
 * its names, so that it outlives its job and its node without keeping those in the gauges.
 */
#ifndef TASKTALLY_CORE_CLUSTER_FAILURE_LOG_H
#define TASKTALLY_CORE_CLUSTER_FAILURE_LOG_H

#include "tasktally/core/cluster/transition.h"

struct tt_logged_failure {
    int64_t time;
    uint64_t serial;
    struct tt_detail *detail;
    uint64_t has_tag; /* a bit for each of a point's tags */
    uint32_t size, count;
    uint32_t restarts; /* of its task, once it had happened */
    enum tt_metric_id metric;
    enum tt_reason reason; /* none for a loss */
    bool started;
    bool undated; /* it happened at some time before `time` */
    char tags[];  /* their values, each with a NUL after it */
};

/* Copies the point's tags, and takes over the detail. The caller fills in the rest. */
struct tt_logged_failure *tt_logged_failure_new(const struct tt_point *point,
                                                struct tt_detail *detail);

struct tt_logged_failure *tt_logged_failure_copy(const struct tt_logged_failure *failure);

/* Takes NULL. */
void tt_logged_failure_free(struct tt_logged_failure *failure);

/* Where a tracker hands its failures. While `take` is NULL, it makes none. */
struct tt_failure_log {
    void (*take)(void *context, struct tt_logged_failure *failure); /* takes it over */
    void *context;
};

/* Gives the failure as it was counted, but for its subject. Both borrow from it. */
void tt_logged_failure_describe(const struct tt_logged_failure *failure,
                                struct tt_transition *transition, struct tt_point *point);

#endif
