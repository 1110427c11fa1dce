/* In what way a copy is in trouble, and since when. */
#include "core/judgement/internal.h"

/* Default policies give a batch job eight attempts, after which it has failed. */
enum { BATCH_LOOP_STREAK = 10 };

#define LEAST_SETTLING (30 * TT_SECOND)
#define USUAL_STEP (15 * TT_SECOND) /* of a download or a prestart task */
/* This is for a wait with no known cause, such as a restart delay, and for checks that fail. */
#define USUAL_SILENCE (60 * TT_SECOND)

static bool is_trouble(struct tt_trouble trouble) {
    return trouble.kind != TT_PROBLEM_KINDS;
}

static struct tt_trouble no_trouble(const struct tt_unit *unit) {
    return (struct tt_trouble){.unit = unit, .kind = TT_PROBLEM_KINDS};
}

static struct tt_trouble failure(const struct tt_unit *unit, const struct tt_task *task,
                                 enum tt_problem_kind kind) {
    return (struct tt_trouble){.unit = unit,
                               .task = task,
                               .kind = kind,
                               .reason = tt_task_last_failure(task),
                               .since = task->troubled_at};
}

/* A first look sees how often a task has failed, but not when. An old one may have run well. */
static bool has_always_failed(const struct tt_unit *unit, const struct tt_task *task) {
    return !task->ran_well &&
           (task->troubled_at - unit->created_at) / TT_STREAK_GAP <= task->restarts;
}

/*
 * The gauge gives every task ten minutes to prove itself, which would page for a loop that has long
 * ended. One that died within a second has proved enough after thirty.
 */
static int64_t settling_time(const struct tt_task *task) {
    return TT_MIN(TT_MAX(2 * (TT_SECOND << task->last_run_log), LEAST_SETTLING), TT_STREAK_GAP);
}

/* It has failed several times in a row, or else again and again between long runs. */
static struct tt_trouble find_loop(const struct tt_tracker *tracker, const struct tt_unit *unit,
                                   bool is_vacancy, int64_t now) {
    unsigned least = tt_job_is_batch(unit->group->job) ? BATCH_LOOP_STREAK : TT_CRASH_LOOP_STREAK;
    struct tt_trouble loop = no_trouble(unit);
    for (const struct tt_task *task = unit->tasks; task < unit->tasks + unit->task_count; task++) {
        if (task->failure_streak < least ||
            !(is_vacancy ? task->flags & TT_TASK_IS_FAILED
                         : tt_task_is_looping(unit, task, now, settling_time(task))))
            continue;
        least = task->failure_streak + 1U;
        loop = failure(unit, task, TT_PROBLEM_CRASH_LOOP);
        loop.since = has_always_failed(unit, task) ? unit->created_at : loop.since;
    }
    const struct tt_task *last = tt_unit_last_to_fail(unit);
    if (!last || unit->stop_reason)
        return loop;
    const struct tt_record_of_copy *record = tt_tracker_record(tracker, unit);
    const struct tt_recurrence *failures = &record->failures;
    int64_t latest_end = INT64_MAX;
    /* The slow ones alone overstate the pauses, so they hold a loop only as long as a streak. */
    if (!tt_recurrence_since(failures, TT_LOOP_SPAN, now)) {
        latest_end = TT_MAX(failures->at[0], record->slow_failures.at[0]) + TT_STREAK_GAP;
        failures = &record->slow_failures;
    }
    int64_t since = tt_recurrence_since(failures, TT_LOOP_SPAN, now);
    if (!since || now >= latest_end)
        return loop;
    if (!is_trouble(loop)) {
        loop = failure(unit, last, TT_PROBLEM_CRASH_LOOP);
        loop.since = since;
        loop.recurs = true;
    }
    /* A copy that is moved leaves its record behind, and its successor needs time to make one. */
    loop.patience = 2 * (TT_MIN(tt_recurrence_end(failures, TT_LOOP_SPAN), latest_end) - now);
    return loop;
}

static struct tt_trouble find_wait(const struct tt_tracker *tracker, const struct tt_unit *unit,
                                   int64_t now) {
    /* Where a unit exists before it has a node, it is the one to look at for an unplaced group. */
    if (unit->shortage)
        return (struct tt_trouble){.unit = unit,
                                   .kind = TT_PROBLEM_UNPLACED,
                                   .reason = unit->shortage,
                                   .since = unit->created_at};
    struct tt_condition condition = tt_unit_condition(unit);
    const struct tt_task *task = condition.holdup;
    enum tt_reason cause = task ? tt_task_blocker(unit, task) : TT_REASON_NONE;
    bool is_download = cause == TT_REASON_DRIVER || cause == TT_REASON_ARTIFACT;
    bool is_usual = !cause || cause == TT_REASON_PRESTART ||
                    (is_download && (!task->failure_streak || tt_task_last_failure(task) != cause));
    if (!condition.pending_since || !tt_unit_is_placed(unit) ||
        (is_usual && now - condition.pending_since < (cause ? USUAL_STEP : USUAL_SILENCE)))
        return no_trouble(unit);
    /* A scheduler that has a word for the wait has seen a pull fail, so it is not merely slow. */
    if (cause == TT_REASON_DRIVER && tt_tracker_wait(tracker, unit, task->workload->name))
        is_usual = false;
    return (struct tt_trouble){.unit = unit,
                               .task = task,
                               .kind = TT_PROBLEM_BLOCKED,
                               .reason = cause ? cause : TT_REASON_UNKNOWN,
                               .since = condition.pending_since,
                               .is_starting = is_usual};
}

/* A main task has failed for good while others run on, or some task was killed for memory. */
static struct tt_trouble find_failure(const struct tt_unit *unit, int64_t now) {
    for (const struct tt_task *task = unit->tasks;
         task < unit->tasks + unit->task_count && !unit->stop_reason; task++) {
        bool is_over = (task->flags & TT_TASK_IS_FAILED) && task->stage == TT_STAGE_MAIN &&
                       unit->status == TT_STATUS_RUNNING && now - task->troubled_at >= USUAL_STEP;
        if (!is_over &&
            (task->trial_failure != TT_REASON_OOM || now - task->troubled_at >= TT_STREAK_GAP))
            continue;
        struct tt_trouble trouble = failure(unit, task, TT_PROBLEM_FAILED);
        /* Memory that took long to run out may do so again, as slowly as a loop can go. */
        if (!is_over && !tt_job_is_batch(unit->group->job) && settling_time(task) == TT_STREAK_GAP)
            trouble.patience = task->troubled_at + TT_LOOP_SPAN / 2 - now;
        return trouble;
    }
    return no_trouble(unit);
}

static struct tt_trouble find_ill_health(const struct tt_tracker *tracker,
                                         const struct tt_unit *unit, int64_t now) {
    if (unit->checks != TT_CHECKS_FAIL || unit->stop_reason || tt_job_is_batch(unit->group->job) ||
        !tt_unit_condition(unit).running)
        return no_trouble(unit);
    int64_t started_at = unit->created_at, since = tt_tracker_record(tracker, unit)->failing_since;
    for (const struct tt_task *task = unit->tasks; task < unit->tasks + unit->task_count; task++)
        started_at = TT_MAX(started_at, task->started_at);
    if (now - TT_MAX(since, started_at) < USUAL_SILENCE)
        return no_trouble(unit);
    return (struct tt_trouble){.unit = unit,
                               .kind = TT_PROBLEM_UNHEALTHY,
                               .reason = TT_REASON_HEALTH,
                               .since = TT_MAX(since, started_at),
                               .is_starting = since < started_at + USUAL_SILENCE};
}

struct tt_trouble tt_trouble_of_live_unit(const struct tt_tracker *tracker,
                                          const struct tt_unit *unit, int64_t now) {
    struct tt_trouble trouble = find_loop(tracker, unit, false, now);
    /* A failed system job is tried again at any node's event, which is no new incident. */
    if (is_trouble(trouble) && unit->group->job->kind == TT_JOB_SYSTEM &&
        tt_reason_fails(trouble.task->end_reason))
        trouble.kind = TT_PROBLEM_FAILED;
    if (!is_trouble(trouble))
        trouble = find_wait(tracker, unit, now);
    if (!is_trouble(trouble))
        trouble = find_failure(unit, now);
    return is_trouble(trouble) ? trouble : find_ill_health(tracker, unit, now);
}

struct tt_trouble tt_trouble_of_vacancy(const struct tt_tracker *tracker,
                                        const struct tt_unit *unit, int64_t now) {
    bool will_be_filled = tt_vacancy_will_be_filled(unit, now);
    struct tt_trouble trouble = will_be_filled && unit->status == TT_STATUS_FAILED
                                    ? find_loop(tracker, unit, true, now)
                                    : no_trouble(unit);
    /* Where a successor comes with no delay, its lack is the trouble, and the failure is not. */
    bool is_refused = unit->group->always_replaces && unit->group->has_desired &&
                      tt_tracker_settings(tracker)->traits.successors_are_unnamed;
    for (const struct tt_task *task = unit->tasks; task < unit->tasks + unit->task_count; task++)
        if (!is_trouble(trouble) && !is_refused && (task->flags & TT_TASK_IS_FAILED) &&
            (!will_be_filled || unit->group->has_desired))
            trouble = failure(unit, task, TT_PROBLEM_FAILED);
    if (!is_trouble(trouble) && (is_refused || unit->status != TT_STATUS_FAILED))
        trouble = (struct tt_trouble){
            .unit = unit, .kind = TT_PROBLEM_BELOW_STRENGTH, .since = unit->since};
    trouble.is_vacancy = true;
    return trouble;
}

bool tt_failures_are_inherited(const struct tt_unit *unit) {
    bool has_streak = false;
    for (size_t i = 0; i < unit->task_count; i++) {
        if (unit->tasks[i].troubled_at)
            return false;
        has_streak |= unit->tasks[i].failure_streak > 0;
    }
    return has_streak;
}

bool tt_trouble_is_long_wait(const struct tt_trouble *trouble, int64_t now) {
    if (!tt_unit_can_be_running(trouble->unit) || trouble->unit->stop_reason)
        return false;
    if (trouble->kind != TT_PROBLEM_BLOCKED && trouble->kind != TT_PROBLEM_UNHEALTHY)
        return false;
    return now - trouble->since >= (trouble->is_starting ? TT_SLOW_START : TT_MINUTE);
}
