/* How a live task or unit is doing. The gauges and the problems both go by these. */
#ifndef TASKTALLY_CORE_JUDGEMENT_CONDITION_H
#define TASKTALLY_CORE_JUDGEMENT_CONDITION_H

#include "tasktally/core/judgement/census.h"

enum { TT_CRASH_LOOP_STREAK = 3 };

/* The reasons that task.blocked can give. */
extern const enum tt_reason tt_block_causes[TT_BLOCK_CAUSES];

/* A canary runs beside the copies that are wanted, but that of a system job takes one's place. */
static inline bool tt_unit_is_extra(const struct tt_unit *unit) {
    return (unit->flags & TT_UNIT_CANARY) && unit->group->job->kind != TT_JOB_SYSTEM;
}

/* It should be running, and is not. */
static inline bool tt_task_is_waiting(const struct tt_unit *unit, const struct tt_task *task) {
    return task->phase != TT_PHASE_RUNNING && !unit->stop_reason &&
           !(task->flags & (TT_TASK_HAS_ENDED | TT_TASK_RUNS_LAST)) &&
           task->waits_for != TT_REASON_PAUSED;
}

/* Why a waiting task waits, or TT_REASON_NONE if that is not known. */
enum tt_reason tt_task_blocker(const struct tt_unit *unit, const struct tt_task *task);

/* Why its latest failed attempt failed, or that of the task that it replaces. */
enum tt_reason tt_task_last_failure(const struct tt_task *task);

/* Of the tasks that have failed, or whose predecessors have, the one that did so last. Or NULL. */
const struct tt_task *tt_unit_last_to_fail(const struct tt_unit *unit);

/* `settling` is how long it must have run, for its streak to be over. */
static inline bool tt_task_is_looping(const struct tt_unit *unit, const struct tt_task *task,
                                      int64_t now, int64_t settling) {
    return task->failure_streak >= TT_CRASH_LOOP_STREAK && !(task->flags & TT_TASK_HAS_ENDED) &&
           (task->phase == TT_PHASE_RUNNING ? now - task->started_at < settling
                                            : tt_task_is_waiting(unit, task));
}

struct tt_condition {
    bool running;                 /* its main tasks are */
    int64_t pending_since;        /* if they should be and are not; else 0 */
    const struct tt_task *holdup; /* of a pending unit: the task that is most to blame, or NULL */
};

struct tt_condition tt_unit_condition(const struct tt_unit *unit);

#endif
