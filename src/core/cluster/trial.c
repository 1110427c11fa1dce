#include "core/cluster/internal.h"

#include <stdlib.h>

/* If more units than this are removed in one window, the oldest of their trials go early. */
enum { MAX_PAST_TRIALS = 1 << 17 };

uint32_t tt_trial_second(int64_t time) {
    return (uint32_t)TT_MIN(TT_MAX(time / TT_SECOND, 1), UINT32_MAX);
}

/*
 * A task's first event follows its placement at once. Where that event has been dropped, the last
 * one is set against the last update.
 */
int64_t tt_node_clock_lag(const struct tt_observation *seen) {
    int64_t last_event = 0, lag = 0;
    bool exact = false;
    for (size_t i = 0; i < seen->task_count && !exact; i++) {
        const struct tt_task_report *report = &seen->tasks[i];
        if (report->event_count == 0)
            continue;
        last_event = TT_MAX(last_event, report->events[report->event_count - 1].time);
        exact = !report->history_cut && report->events->kind == TT_EVENT_OTHER && seen->created_at;
        lag = exact ? seen->created_at - report->events->time : seen->updated_at - last_event;
    }
    return seen->updated_at && llabs(lag) > TT_MINUTE ? lag : 0;
}

/* A failed attempt has no reason of its own; the restart or the end that it led to has. */
static uint8_t reason_among(const struct tt_changes *changes, const struct tt_task *task) {
    for (size_t i = changes->list.count; i--;)
        if (changes->list.items[i].task == task && tt_reason_fails(changes->list.items[i].reason))
            return (uint8_t)changes->list.items[i].reason;
    return TT_REASON_UNKNOWN;
}

bool tt_trial_is_marked_by(const struct tt_change *change) {
    return change->task && (change->metric == TT_NODE_FAILURES || change->metric == TT_TASK_START ||
                            (change->metric == TT_TASK_COMPLETE && change->started));
}

void tt_trial_mark(struct tt_task *task, const struct tt_change *change,
                   const struct tt_changes *all, uint32_t at, uint32_t window) {
    bool failed = change->metric == TT_NODE_FAILURES;
    /* The start that follows a failure does not undo it, until the window has passed. */
    if (!failed && task->trial_failure && at <= (uint64_t)task->trial_at + window)
        return;
    task->trial_at = at;
    task->trial_failure = failed ? reason_among(all, task) : TT_REASON_NONE;
}

static void describe_failure(const struct tt_unit *unit, const struct tt_task *task,
                             struct tt_trial *trial) {
    int64_t life = task->troubled_at - unit->created_at, mean_run = life / (task->restarts + 1LL);
    int64_t last_run = TT_MIN(TT_MAX(mean_run, 0), TT_SECOND << task->last_run_log);
    trial->was_old = life > TT_STREAK_GAP;
    trial->ran_for = mean_run < 2 * TT_STREAK_GAP ? (uint16_t)(last_run / TT_SECOND) : 0;
    bool ran_again = (task->flags & TT_TASK_ATTEMPT_STARTED) &&
                     !(task->flags & (TT_TASK_IS_FAILED | TT_TASK_IS_LOST)) &&
                     task->started_at >= task->troubled_at;
    int64_t rerun = TT_MAX(unit->since - task->started_at, 0) / TT_SECOND / TT_RERUN_STEP;
    bool is_stopped = unit->stop_reason || !tt_unit_is_live(unit);
    trial->reran_for = ran_again && is_stopped ? (uint8_t)TT_MIN(1 + rerun, UINT8_MAX) : 0;
    trial->is_repeat = task->failure_streak > 1;
    trial->cannot_start = !(task->flags & TT_TASK_HAS_STARTED);
}

bool tt_trial_of(const struct tt_unit *unit, uint32_t since, struct tt_trial *trial) {
    bool live = tt_unit_is_live(unit) && unit->status == TT_STATUS_RUNNING;
    *trial = (struct tt_trial){.node = unit->node, .job = unit->group->job, .running = live};
    bool was_slow = false;
    for (const struct tt_task *task = unit->tasks; task < unit->tasks + unit->task_count; task++) {
        uint8_t failure = task->trial_at >= since ? task->trial_failure : TT_REASON_NONE;
        /* A failure outranks any start, and otherwise the later one stands. */
        if (!failure == !trial->failure ? task->trial_at > trial->at : failure != 0) {
            trial->at = task->trial_at;
            trial->failure = failure;
            if (failure)
                describe_failure(unit, task, trial);
        }
        was_slow |= !task->restarts && task->started_at - unit->created_at > TT_SLOW_START;
        trial->running &= task->phase == TT_PHASE_RUNNING ||
                          (task->flags & (TT_TASK_HAS_ENDED | TT_TASK_RUNS_LAST));
    }
    trial->tried_at = was_slow && !trial->cannot_start ? 0 : tt_trial_second(unit->created_at);
    /* One that has only just begun to fail its checks has neither failed nor gone well. */
    if (live && unit->checks == TT_CHECKS_FAIL && !trial->failure)
        return false;
    return trial->at >= since ? trial->at != 0 : trial->running;
}

uint32_t tt_trial_window_start(const struct tt_tracker *tracker) {
    uint32_t now = tt_trial_second(tt_tracker_trial_time(tracker));
    return now - TT_MIN(now, tt_trial_second(tracker->settings.outlier_window));
}

static void hold(const struct tt_trial *trial, int change) {
    tt_subject_hold(&(struct tt_subject){.job = trial->job, .node = trial->node}, change);
}

void tt_trials_expire(struct tt_tracker *tracker, size_t at_least) {
    uint32_t since = tt_trial_window_start(tracker);
    size_t count = 0;
    for (size_t i = 0; i < tracker->past_trials.count; i++) {
        const struct tt_trial *trial = &tracker->past_trials.items[i];
        if (i < at_least || trial->at < since)
            hold(trial, -1);
        else
            tracker->past_trials.items[count++] = *trial;
    }
    tracker->past_trials.count = count;
}

void tt_trials_keep(struct tt_tracker *tracker, const struct tt_unit *unit) {
    struct tt_trial trial;
    if (!tt_trial_of(unit, tt_trial_window_start(tracker), &trial))
        return;
    trial.running = false;
    if (tracker->past_trials.count == MAX_PAST_TRIALS)
        tt_trials_expire(tracker, MAX_PAST_TRIALS / 4);
    *TT_PUSH(tracker->past_trials) = trial;
    hold(&trial, 1);
}

const struct tt_trial *tt_tracker_past_trials(const struct tt_tracker *tracker, size_t *count) {
    *count = tracker->past_trials.count;
    return tracker->past_trials.items;
}
