#include "core/judgement/condition.h"

const enum tt_reason tt_block_causes[TT_BLOCK_CAUSES] = {
    TT_REASON_TEMPLATE, TT_REASON_SECRET, TT_REASON_ARTIFACT, TT_REASON_DRIVER,
    TT_REASON_CONFIG,   TT_REASON_SETUP,  TT_REASON_PRESTART, TT_REASON_OOM};

/* The task that the unit's main tasks wait for, or NULL. */
static const struct tt_task *unready_prestart(const struct tt_unit *unit) {
    for (const struct tt_task *task = unit->tasks; task < unit->tasks + unit->task_count; task++)
        if (task->phase != TT_PHASE_UNREPORTED && !(task->flags & TT_TASK_HAS_ENDED) &&
            (task->stage == TT_STAGE_BEFORE_MAIN ||
             (task->stage == TT_STAGE_BESIDE_MAIN && task->phase != TT_PHASE_RUNNING)))
            return task;
    return NULL;
}

enum tt_reason tt_task_blocker(const struct tt_unit *unit, const struct tt_task *task) {
    if (task->waits_for)
        return task->waits_for;
    return task->stage == TT_STAGE_MAIN && unready_prestart(unit) ? TT_REASON_PRESTART
                                                                  : TT_REASON_NONE;
}

enum tt_reason tt_task_last_failure(const struct tt_task *task) {
    if (task->trial_failure && !(task->flags & TT_TASK_IS_FAILED))
        return task->trial_failure;
    return tt_reason_fails(task->end_reason) ? task->end_reason : TT_REASON_UNKNOWN;
}

const struct tt_task *tt_unit_last_to_fail(const struct tt_unit *unit) {
    const struct tt_task *last = NULL;
    for (const struct tt_task *task = unit->tasks; task < unit->tasks + unit->task_count; task++)
        if (task->failure_streak && (!last || task->troubled_at > last->troubled_at))
            last = task;
    return last;
}

/* Where no stages are given, a task is taken for a main one if its events show it held up. */
static bool is_main(const struct tt_task *task) {
    return task->stage ? task->stage == TT_STAGE_MAIN : task->waits_for != TT_REASON_NONE;
}

/* A unit may have waited long for its node, and that is no part of a task's wait. */
static int64_t first_wait_since(const struct tt_unit *unit) {
    int64_t since = unit->since;
    for (const struct tt_task *task = unit->tasks; task < unit->tasks + unit->task_count; task++)
        if (task->flags & TT_TASK_HAS_STARTED)
            since = TT_MIN(since, task->restarts ? unit->created_at : task->started_at);
    return since;
}

static int64_t waiting_since(const struct tt_unit *unit, const struct tt_task *task) {
    if (!(task->flags & TT_TASK_HAS_STARTED))
        return first_wait_since(unit);
    /* A sidecar keeps the unit's status as it was while the main task restarts. */
    return unit->status == TT_STATUS_PENDING ? unit->since : task->last_event_at;
}

struct tt_condition tt_unit_condition(const struct tt_unit *unit) {
    struct tt_condition condition = {.running = unit->status == TT_STATUS_RUNNING};
    bool paused = false;
    for (const struct tt_task *task = unit->tasks; task < unit->tasks + unit->task_count; task++) {
        if (task->phase == TT_PHASE_RUNNING || (task->flags & TT_TASK_HAS_ENDED) || !is_main(task))
            continue;
        condition.running = false;
        paused |= task->waits_for == TT_REASON_PAUSED;
        if (tt_task_is_waiting(unit, task) && (!condition.holdup || task->waits_for))
            condition.holdup = task;
    }
    if (condition.holdup) {
        condition.pending_since = waiting_since(unit, condition.holdup);
        const struct tt_task *prestart = unready_prestart(unit);
        if (prestart && prestart->waits_for && !condition.holdup->waits_for)
            condition.holdup = prestart;
    } else if (unit->status == TT_STATUS_PENDING && !unit->stop_reason && !paused) {
        condition.pending_since = unit->since;
    }
    return condition;
}
