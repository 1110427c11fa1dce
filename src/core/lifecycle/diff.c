#include "core/lifecycle/diff.h"

/* One task's diff in progress. */
struct diff {
    struct tt_unit *unit;
    struct tt_task *task;
    struct tt_changes *changes;
    int64_t time;
    const struct tt_event *evidence;
};

static void count(struct diff *d, enum tt_metric_id metric, double amount, enum tt_reason reason) {
    if (amount > 0 || tt_metrics[metric].kind == TT_TIMING)
        *TT_PUSH(d->changes->list) = (struct tt_change){
            metric,  d->task,    amount, reason, d->task && (d->task->flags & TT_TASK_HAS_STARTED),
            d->time, d->evidence};
}

static void time_span(struct diff *d, enum tt_metric_id metric, int64_t from) {
    if (from && d->time)
        count(d, metric, 1000 * tt_seconds(TT_MAX(d->time - from, 0)), TT_REASON_NONE);
}

static void count_starts(struct diff *d, uint32_t starts) {
    if (starts == 0)
        return;
    d->task->flags |= TT_TASK_HAS_STARTED;
    count(d, TT_TASK_START, starts, TT_REASON_NONE);
    count(d, TT_NODE_ATTEMPTS, starts, TT_REASON_NONE);
}

static void count_failures(struct diff *d, uint32_t failures, uint32_t never_started) {
    struct tt_task *task = d->task;
    count(d, TT_NODE_ATTEMPTS, never_started, TT_REASON_NONE);
    count(d, TT_NODE_FAILURES, failures, TT_REASON_NONE);
    /* A long restart delay does not break the streak; a long healthy run does. */
    bool ran_well =
        (task->flags & TT_TASK_ATTEMPT_STARTED) && d->time - task->started_at > TT_STREAK_GAP;
    uint64_t streak = (uint64_t)failures + (ran_well ? 0 : task->failure_streak);
    task->failure_streak = (uint8_t)TT_MIN(streak, UINT8_MAX);
    task->troubled_at = d->time;
}

static void fail_attempt(struct diff *d) {
    count_failures(d, 1, !(d->task->flags & TT_TASK_ATTEMPT_STARTED));
}

static void set_cause(struct tt_task *task, enum tt_reason cause, enum tt_evidence evidence) {
    task->cause = (uint8_t)cause;
    task->evidence = (uint8_t)evidence;
}

static enum tt_reason as_failure(enum tt_reason cause) {
    if (cause == TT_REASON_FINISHED)
        return TT_REASON_EXIT; /* a service is not meant to exit at all */
    return tt_reason_fails(cause) ? cause : TT_REASON_UNKNOWN;
}

static void end(struct diff *d, bool failed, enum tt_reason reason) {
    struct tt_task *task = d->task;
    count(d, failed ? TT_TASK_FAILED : TT_TASK_COMPLETE, 1, reason);
    if (failed)
        fail_attempt(d);
    if (task->flags & TT_TASK_HAS_STARTED)
        time_span(d, TT_TASK_DURATION, task->started_at);
    task->flags |= TT_TASK_HAS_ENDED | TT_TASK_ENDED_ONCE | (failed ? TT_TASK_IS_FAILED : 0);
    task->end_reason = (uint8_t)reason;
    set_cause(task, TT_REASON_NONE, TT_BY_NOTHING);
}

static void begin_attempt(struct tt_task *task) {
    task->flags &= (uint8_t) ~(TT_TASK_ATTEMPT_STARTED | TT_TASK_HAS_ENDED | TT_TASK_IS_FAILED |
                               TT_TASK_OUTLIVED_OOM);
    set_cause(task, TT_REASON_NONE, TT_BY_NOTHING);
}

/*
 * A kill hides whatever else happens to an attempt. If the scheduler still restarts or fails the
 * task at `event`, this finds what it reacted to: a cancelled image pull, say.
 */
static void look_behind_kill(struct diff *d, const struct tt_task_report *report,
                             const struct tt_event *event) {
    set_cause(d->task, TT_REASON_NONE, TT_BY_NOTHING);
    d->evidence = NULL;
    while (event > report->events && (--event)->kind != TT_EVENT_RESTARTING &&
           event->kind != TT_EVENT_STARTED) {
        if (!event->reason || event->kind == TT_EVENT_KILLING)
            continue;
        set_cause(d->task, event->reason,
                  event->kind == TT_EVENT_RESTART_ASKED ? TT_BY_REQUEST : TT_BY_FAULT);
        d->evidence = event;
    }
}

static void restart(struct diff *d, const struct tt_task_report *report,
                    const struct tt_event *event) {
    struct tt_task *task = d->task;
    enum tt_reason kill = task->evidence == TT_BY_KILL ? task->cause : TT_REASON_NONE;
    if (kill)
        look_behind_kill(d, report, event);
    bool wanted = task->evidence == TT_BY_REQUEST && task->cause != TT_REASON_HEALTH;
    count(d, TT_TASK_RESTART, 1, wanted ? task->cause : as_failure(task->cause));
    if (!wanted && !kill && !(task->flags & TT_TASK_HAS_ENDED))
        fail_attempt(d);
    begin_attempt(task);
    /* A killed task dies in its restart delay, with no further event to say why. */
    set_cause(task, kill, TT_BY_NOTHING);
}

static bool finished_by_itself(const struct tt_task *task) {
    return task->evidence == TT_BY_EXIT &&
           (task->cause == TT_REASON_FINISHED || (task->flags & TT_TASK_OUTLIVED_OOM));
}

/* The first cause wins: a task that is told to restart also dies of a signal. */
static bool outranks_cause(const struct tt_task *task, const struct tt_event *event,
                           enum tt_evidence evidence) {
    if (task->evidence == TT_BY_FATAL_EVENT)
        return false;
    if (event->fails_task && (tt_reason_fails(event->reason) || !task->cause))
        return true;
    if (evidence == TT_BY_KILL && finished_by_itself(task))
        return false;
    return !event->fails_task && evidence > task->evidence;
}

static void weigh(struct diff *d, const struct tt_event *event, enum tt_evidence evidence) {
    if (event->reason && outranks_cause(d->task, event, evidence)) {
        set_cause(d->task, event->reason, evidence);
        d->evidence = event;
    }
    if (event->fails_task)
        d->task->evidence = TT_BY_FATAL_EVENT;
}

static void follow_start(struct diff *d) {
    struct tt_task *task = d->task;
    d->evidence = NULL;
    if (!(task->flags & TT_TASK_HAS_STARTED))
        time_span(d, TT_TASK_START_LATENCY, d->unit->created_at);
    count_starts(d, 1);
    task->flags |= TT_TASK_ATTEMPT_STARTED;
    task->started_at = d->time;
    /* A kill that arrives during an image pull cannot keep the container from starting. */
    if (task->evidence < TT_BY_KILL)
        set_cause(task, TT_REASON_NONE, TT_BY_NOTHING);
}

static bool raises_restarts(const struct tt_event *event) {
    return event->kind == TT_EVENT_RESTARTING || event->inflates_restarts;
}

static void follow(struct diff *d, const struct tt_task_report *report,
                   const struct tt_event *event) {
    struct tt_task *task = d->task;
    d->time = event->time;
    /* An event that the scheduler's own total does not cover yet is no restart. */
    bool in_total = raises_restarts(event) && task->restarts < report->restarts;
    task->restarts += in_total;
    if (event->fails_task && !event->reason && task->evidence == TT_BY_KILL)
        look_behind_kill(d, report, event);
    switch (event->kind) {
    case TT_EVENT_STARTED:
        follow_start(d);
        break;
    case TT_EVENT_EXITED:
        if (event->reason == TT_REASON_OOM && event->has_exit_code && event->exit_code == 0)
            task->flags |= TT_TASK_OUTLIVED_OOM;
        weigh(d, event, TT_BY_EXIT);
        count(d, TT_TASK_OOM, event->reason == TT_REASON_OOM, TT_REASON_NONE);
        break;
    case TT_EVENT_RESTART_ASKED:
        /* It had ended, and was revived between two observations. */
        if (finished_by_itself(task) && report->finished_at && !(task->flags & TT_TASK_HAS_ENDED))
            end(d, false, TT_REASON_FINISHED);
        /* A task that is paused before it starts only waits. */
        if (event->reason != TT_REASON_PAUSED || (task->flags & TT_TASK_ATTEMPT_STARTED))
            weigh(d, event, TT_BY_REQUEST);
        break;
    case TT_EVENT_RESTARTING:
        if (in_total)
            restart(d, report, event);
        d->evidence = NULL;
        break;
    case TT_EVENT_KILLING:
        weigh(d, event, TT_BY_KILL);
        break;
    default:
        weigh(d, event, TT_BY_FAULT);
    }
}

/* jq and JavaScript hold times as doubles, and write them back with 17 digits. */
static bool same_but_for_rounding(int64_t a, int64_t b) {
    return (double)a == (double)b && (a % 100 == 0 || b % 100 == 0);
}

/* Where the unseen events begin. `*continuous` tells whether the last seen one is still there. */
static size_t first_fresh(const struct tt_task *task, const struct tt_task_report *report,
                          bool *continuous) {
    size_t after_rounded = 0, first_later = report->event_count;
    for (size_t i = report->event_count; i--;) {
        const struct tt_event *event = &report->events[i];
        bool same_kind = task->last_event_at && event->kind == task->last_event_kind;
        *continuous = same_kind && event->time == task->last_event_at;
        if (*continuous)
            return i + 1;
        if (same_kind && same_but_for_rounding(event->time, task->last_event_at))
            after_rounded = i + 1;
        if (event->time > task->last_event_at || !task->last_event_at)
            first_later = i;
    }
    *continuous = after_rounded > 0;
    return after_rounded ? after_rounded : first_later;
}

/* The first event that tells whether an attempt started, before the next restart or at all. */
static const struct tt_event *first_telling(const struct tt_event *event,
                                            const struct tt_event *end_of_events,
                                            bool past_restarts) {
    for (; event < end_of_events && (past_restarts || event->kind != TT_EVENT_RESTARTING); event++)
        if (event->kind == TT_EVENT_STARTED || event->kind == TT_EVENT_EXITED ||
            event->kind == TT_EVENT_FAULT)
            return event;
    return NULL;
}

static void count_hidden_restarts(struct diff *d, uint32_t restarts, uint32_t starts) {
    bool attempt_started = d->task->flags & TT_TASK_ATTEMPT_STARTED;
    count(d, TT_TASK_RESTART, restarts, TT_REASON_UNKNOWN);
    count_failures(d, restarts, restarts - TT_MIN(restarts, starts + attempt_started));
    d->task->restarts += restarts;
    begin_attempt(d->task);
}

/*
 * Accounts for events that left the scheduler's short history unseen. Restarts are known exactly;
 * each hidden attempt is taken to have gone as the oldest visible one did.
 */
static void bridge_gap(struct diff *d, const struct tt_task_report *report, size_t fresh,
                       uint32_t hidden_restarts) {
    struct tt_task *task = d->task;
    const struct tt_event *first = report->events + fresh,
                          *last = report->events + report->event_count;
    const struct tt_event *oldest = first_telling(first, last, true),
                          *in_cut_attempt = first_telling(first, last, false);
    bool start_visible = false;
    for (const struct tt_event *event = first; event < last; event++)
        start_visible |= event->kind == TT_EVENT_STARTED;

    bool was_started = task->flags & TT_TASK_ATTEMPT_STARTED;
    bool start_moved = report->started_at > task->started_at;
    bool attempts_start = start_moved && (!oldest || oldest->kind != TT_EVENT_FAULT);
    bool cut_attempt_started =
        attempts_start && (!in_cut_attempt || in_cut_attempt->kind == TT_EVENT_EXITED) &&
        (oldest || report->phase != TT_PHASE_PENDING) && (hidden_restarts || !was_started);
    uint32_t earlier_starts = attempts_start && hidden_restarts ? hidden_restarts - was_started : 0;
    if (start_moved && !start_visible && !cut_attempt_started && !earlier_starts &&
        (hidden_restarts || !was_started))
        earlier_starts = 1;

    d->time = first < last ? first->time : TT_MAX(report->started_at, report->last_restart);
    count_starts(d, earlier_starts + cut_attempt_started);
    if (earlier_starts || cut_attempt_started)
        task->started_at = TT_MIN(report->started_at, d->time);
    /* Until the unit fails, only a real end sets the finishing time. */
    if (hidden_restarts && !(task->flags & TT_TASK_ENDED_ONCE) && report->finished_at &&
        report->finished_at < TT_MIN(report->last_restart, d->time) &&
        d->unit->status != TT_STATUS_FAILED && !(task->flags & TT_TASK_RUNS_LAST))
        end(d, false, TT_REASON_UNKNOWN);
    if (hidden_restarts)
        count_hidden_restarts(d, hidden_restarts, earlier_starts);
    if (cut_attempt_started || (earlier_starts && !hidden_restarts))
        task->flags |= TT_TASK_ATTEMPT_STARTED;
}

static void follow_history(struct diff *d, const struct tt_task_report *report) {
    struct tt_task *task = d->task;
    bool continuous;
    size_t fresh = first_fresh(task, report, &continuous);
    uint32_t hidden_restarts =
        report->restarts > task->restarts ? report->restarts - task->restarts : 0;
    for (size_t i = fresh; i < report->event_count && hidden_restarts; i++)
        hidden_restarts -= raises_restarts(&report->events[i]);
    if (hidden_restarts || (!continuous && report->history_cut))
        bridge_gap(d, report, fresh, hidden_restarts);
    for (size_t i = fresh; i < report->event_count; i++) {
        follow(d, report, &report->events[i]);
        task->last_event_at = report->events[i].time;
        task->last_event_kind = (uint8_t)report->events[i].kind;
    }
    if (task->flags & TT_TASK_HAS_STARTED)
        task->started_at = TT_MAX(task->started_at, report->started_at);
    task->phase = (uint8_t)report->phase;
}

static bool any_task(const struct tt_unit *unit, enum tt_reason reason) {
    for (size_t i = 0; i < unit->task_count; i++)
        if (unit->tasks[i].cause == reason || unit->tasks[i].end_reason == reason)
            return true;
    return false;
}

static enum tt_reason unblamed_cause(const struct tt_unit *unit, const struct tt_task *task) {
    if (finished_by_itself(task))
        return TT_REASON_FINISHED;
    bool explains = tt_reason_completes(task->cause) || task->cause == TT_REASON_TIMEOUT;
    enum tt_reason cause = explains ? task->cause : TT_REASON_NONE;
    /* A sidecar that follows a stopped main task was stopped too. */
    bool follows_stop = cause == TT_REASON_SIBLING && unit->status != TT_STATUS_FAILED &&
                        tt_reason_completes(unit->stop_reason) && any_task(unit, unit->stop_reason);
    if (unit->stop_reason && (!cause || cause == TT_REASON_STOPPED || follows_stop))
        return unit->stop_reason;
    return cause ? cause : TT_REASON_UNKNOWN;
}

/*
 * Ends a task that the scheduler does not call failed. Being killed at a time limit is a failure
 * all the same, though not of the tasks that were only there to serve the one that overran.
 */
static void end_unblamed(struct diff *d, const struct tt_task_report *report) {
    enum tt_reason cause = unblamed_cause(d->unit, d->task);
    bool never_due =
        (d->task->flags & TT_TASK_RUNS_LAST) && !(d->task->flags & TT_TASK_HAS_STARTED);
    if (tt_reason_fails(cause) && (never_due || (report && report->is_sidecar)))
        cause = TT_REASON_SIBLING;
    end(d, tt_reason_fails(cause), cause);
}

static const struct tt_event *latest_evidence(const struct tt_task *task,
                                              const struct tt_task_report *report) {
    for (size_t i = report->event_count; i && task->cause; i--)
        if (report->events[i - 1].reason == task->cause)
            return &report->events[i - 1];
    return NULL;
}

static void settle(struct diff *d, const struct tt_observation *seen,
                   const struct tt_task_report *report, bool failure_unowned) {
    struct tt_task *task = d->task;
    enum tt_phase phase = report ? report->phase : TT_PHASE_UNREPORTED;
    if (seen->status <= TT_STATUS_RUNNING)
        task->flags &= (uint8_t)~TT_TASK_IS_LOST;
    if (task->flags & TT_TASK_HAS_ENDED)
        return;
    d->time = seen->updated_at;
    d->evidence = NULL;
    if (phase == TT_PHASE_DEAD) {
        d->evidence = latest_evidence(task, report);
        d->time =
            TT_MAX(report->finished_at, d->evidence ? d->evidence->time : task->last_event_at);
        if (report->failed)
            end(d, true, as_failure(task->cause));
        else
            end_unblamed(d, report);
    } else if (failure_unowned) {
        end(d, true, seen->failure_reason ? seen->failure_reason : TT_REASON_UNKNOWN);
    } else if (seen->status == TT_STATUS_COMPLETE && task->phase == TT_PHASE_UNREPORTED) {
        end_unblamed(d, report);
    } else if (seen->status == TT_STATUS_LOST && !(task->flags & TT_TASK_IS_LOST)) {
        task->flags |= TT_TASK_IS_LOST;
        task->troubled_at = d->time;
        count(d, TT_TASK_LOST, 1, TT_REASON_NONE);
    }
}

static void count_once(struct diff *d, enum tt_unit_flag flag, enum tt_metric_id metric) {
    if (!(d->unit->flags & flag) && (d->unit->flags & TT_UNIT_WHOLE_ALLOCATION))
        count(d, metric, 1, TT_REASON_NONE);
    d->unit->flags |= flag;
}

void tt_lifecycle_advance(struct tt_unit *unit, const struct tt_observation *seen,
                          const struct tt_task_report *const *reports, struct tt_changes *changes) {
    if (unit->status != seen->status)
        unit->since = seen->updated_at;
    unit->status = (uint8_t)seen->status;
    unit->stop_reason = (uint8_t)seen->stop_reason;
    bool failure_unowned = seen->status == TT_STATUS_FAILED, any_started = false;
    for (size_t i = 0; i < unit->task_count; i++) {
        struct diff d = {unit, &unit->tasks[i], changes, seen->updated_at, NULL};
        if (seen->restarts_after) {
            count(&d, TT_TASK_RESTART, 1, seen->restarts_after);
            d.task->failure_streak = seen->failure_streak;
            d.task->troubled_at = seen->updated_at;
        }
        if (reports[i] && reports[i]->phase != TT_PHASE_UNREPORTED)
            follow_history(&d, reports[i]);
        if ((reports[i] && reports[i]->failed) || (d.task->flags & TT_TASK_IS_FAILED))
            failure_unowned = false;
        any_started |= d.task->flags & TT_TASK_HAS_STARTED;
    }
    for (size_t i = 0; i < unit->task_count; i++)
        settle(&(struct diff){.unit = unit, .task = &unit->tasks[i], .changes = changes}, seen,
               reports[i], failure_unowned);

    struct diff whole = {.unit = unit, .changes = changes, .time = seen->updated_at};
    if (seen->rescheduled)
        count_once(&whole, TT_UNIT_RESCHEDULED, TT_ALLOC_RESCHEDULE);
    if (any_started)
        count_once(&whole, TT_UNIT_HAS_STARTED, TT_ALLOC_START);
}

void tt_lifecycle_remove(struct tt_unit *unit, int64_t now, struct tt_changes *changes) {
    struct diff d = {.unit = unit, .changes = changes, .time = now};
    count(&d, TT_ALLOC_DESTROY, 1, TT_REASON_NONE);
    for (size_t i = 0; i < unit->task_count; i++) {
        d.task = &unit->tasks[i];
        enum tt_reason reason = unit->stop_reason ? unit->stop_reason : TT_REASON_PURGED;
        if (!(d.task->flags & (TT_TASK_HAS_ENDED | TT_TASK_IS_LOST)))
            count(&d, tt_reason_fails(reason) ? TT_TASK_FAILED : TT_TASK_COMPLETE, 1, reason);
        count(&d, TT_TASK_DESTROY, 1, TT_REASON_NONE);
    }
}
