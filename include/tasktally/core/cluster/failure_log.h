/*
 * The newest failures, failing restarts and losses. Each keeps copies of its names, so that it
 * outlives its job and its node without keeping those in the gauges.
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

/* Set `limit`, and zero the rest. It takes at most a kibibyte for each that it may keep. */
struct tt_failure_log {
    void (*take)(void *context, struct tt_logged_failure *failure); /* takes it over */
    void *context;
    size_t limit, bytes;
    TT_VECTOR(struct tt_logged_failure *) heap; /* the oldest is first */
    uint64_t last_serial;
    int64_t whole_since; /* earlier failures may be missing; or 0 */
};

/* False if a failure of that time would be the first to go. */
bool tt_failure_log_wants(struct tt_failure_log *log, int64_t time);

void tt_failure_log_add(struct tt_failure_log *log, struct tt_logged_failure *failure);

/* Sorts `heap` by time, the oldest first. It stays so until the next is added. */
void tt_failure_log_sort(struct tt_failure_log *log);
void tt_failure_log_free(struct tt_failure_log *log);

/* Gives the failure as it was counted, but for its subject. Both borrow from it. */
void tt_logged_failure_describe(const struct tt_logged_failure *failure,
                                struct tt_transition *transition, struct tt_point *point);

#endif
