/*
 * One task's diff in progress, and the steps that change the task and count at once. It is shared
 * by the parts of the diff (history.c, gap.c and diff.c), and is not for other callers.
 */
#ifndef TASKTALLY_CORE_LIFECYCLE_TASK_DIFF_H
#define TASKTALLY_CORE_LIFECYCLE_TASK_DIFF_H

#include "tasktally/core/lifecycle/diff.h"

#include <assert.h>

struct tt_task_diff {
    struct tt_unit *unit;
    struct tt_task *task; /* NULL for the unit as a whole */
    struct tt_changes *changes;
    /* Whatever is counted next gets this time, and this event as its evidence. */
    int64_t time;
    const struct tt_event *evidence;
};

/* A count of 0 is left out, but a timing of 0 is a sample like any other. */
static inline void tt_diff_count(struct tt_task_diff *d, enum tt_metric_id metric, double amount,
                                 enum tt_reason reason) {
    assert(amount >= 0);
    if (amount == 0 && tt_metrics[metric].kind != TT_TIMING)
        return;
    *TT_PUSH(d->changes->list) = (struct tt_change){
        .metric = metric,
        .task = d->task,
        .amount = amount,
        .reason = reason,
        .started = d->task && (d->task->flags & TT_TASK_HAS_STARTED),
        .restarts = d->task ? d->task->restarts : 0,
        .time = d->time,
        .evidence = d->evidence,
    };
}

/* Adds a timing from `from` to the diff's time, if both are known. */
void tt_diff_time_since(struct tt_task_diff *d, enum tt_metric_id metric, int64_t from);
void tt_diff_count_starts(struct tt_task_diff *d, uint32_t starts);

/* Counts failed attempts against the node, and lengthens the task's streak of failures. */
void tt_diff_count_failures(struct tt_task_diff *d, uint32_t failures, uint32_t never_started);
void tt_diff_fail_attempt(struct tt_task_diff *d);

/* Counts the task as failed or complete. */
void tt_diff_end(struct tt_task_diff *d, bool failed, enum tt_reason reason);

/* Forgets all that was known of the attempt before a restart. */
void tt_task_begin_attempt(struct tt_task *task);

/* The cause is what will explain the task's next restart or its end. */
static inline void tt_task_set_cause(struct tt_task *task, enum tt_reason cause,
                                     enum tt_evidence evidence) {
    task->cause = (uint8_t)cause;
    task->evidence = (uint8_t)evidence;
}

/* The latest event before the one at `end` that gave the task's cause, or NULL. */
const struct tt_event *tt_task_evidence(const struct tt_task *task,
                                        const struct tt_task_report *report, size_t end);

/* The task's cause, put as the reason for an attempt that the scheduler calls failed. */
enum tt_reason tt_task_failure_reason(const struct tt_task *task);

/* True if the attempt exited with 0, and nobody had asked it to. */
bool tt_task_finished_by_itself(const struct tt_task *task);

#endif
