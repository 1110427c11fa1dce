/*
 * A scheduler keeps only a task's last few events. After an outage or a fast crash loop there is
 * a gap between the last event that was seen and the oldest one that is left:
 *
 *     seen before |                    the gap                     | still visible
 *         started | exit, restart, started, exit, restart, started | exit, restart, ...
 *         '----- attempt 1 -----'  '----- attempt 2 ----'  '----- attempt 3 -----'
 *
 * The scheduler's total gives the number of restarts in the gap exactly. Each of them ended one
 * attempt, here 1 and 2: those are the hidden attempts. Attempt 3 is the cut attempt, which may
 * have begun in the gap and goes on in the visible events.
 *
 * Nothing gives the number of starts, since an attempt can fail before it starts. So that is
 * inferred: the hidden attempts are taken to have gone as the oldest visible one did.
 */
#include "core/lifecycle/gap.h"

/* What the events after the gap show. */
struct visible {
    /* The first start, exit or fault, each of which tells whether its attempt got to run. */
    const struct tt_event *first_outcome;
    bool outcome_is_of_cut_attempt; /* no restart comes before it */
    bool has_start;
};

struct hidden_starts {
    uint32_t earlier; /* before the cut attempt */
    bool of_cut_attempt;
};

static struct visible look_past_gap(const struct tt_task_report *report, size_t first_new) {
    struct visible visible = {0};
    bool restarted = false;
    for (size_t i = first_new; i < report->event_count; i++) {
        enum tt_event_kind kind = report->events[i].kind;
        restarted |= kind == TT_EVENT_RESTARTING;
        visible.has_start |= kind == TT_EVENT_STARTED;
        if (!visible.first_outcome &&
            (kind == TT_EVENT_STARTED || kind == TT_EVENT_EXITED || kind == TT_EVENT_FAULT)) {
            visible.first_outcome = &report->events[i];
            visible.outcome_is_of_cut_attempt = !restarted;
        }
    }
    return visible;
}

/* Given that this task's attempts do start, tells whether the cut one did so within the gap. */
static bool cut_attempt_started(const struct tt_task_report *report, struct visible visible) {
    /* With no event to go by, a pending task is still waiting to start. */
    if (!visible.first_outcome)
        return report->phase != TT_PHASE_PENDING;
    /* If its start is visible, that is counted in its turn. An exit needs a start before it. */
    return !visible.outcome_is_of_cut_attempt || visible.first_outcome->kind == TT_EVENT_EXITED;
}

static struct hidden_starts infer_starts(const struct tt_task *task,
                                         const struct tt_task_report *report,
                                         struct visible visible, uint32_t hidden_restarts) {
    struct hidden_starts starts = {0};
    bool was_running = task->flags & TT_TASK_ATTEMPT_STARTED;
    /* The report's start time moves at every start, and a running task must restart first. */
    if (report->started_at <= task->started_at || (was_running && !hidden_restarts))
        return starts;

    bool attempts_start = !visible.first_outcome || visible.first_outcome->kind != TT_EVENT_FAULT;
    if (attempts_start) {
        /* If the first hidden attempt was seen running, its start has been counted. */
        starts.earlier = hidden_restarts ? hidden_restarts - was_running : 0;
        starts.of_cut_attempt = cut_attempt_started(report, visible);
    }
    /* The start time has moved, so there was one start, even if nothing else points to it. */
    if (!visible.has_start && !starts.earlier && !starts.of_cut_attempt)
        starts.earlier = 1;
    return starts;
}

/*
 * A task that has ended can be revived by a restart. Until its unit fails, only a real end sets
 * its finishing time, so one from before the latest restart shows that the gap hides an end.
 */
static bool ended_in_gap(const struct tt_task_diff *d, const struct tt_task_report *report) {
    return report->finished_at && report->finished_at < TT_MIN(report->last_restart, d->time) &&
           d->unit->status != TT_STATUS_FAILED &&
           !(d->task->flags & (TT_TASK_ENDED_ONCE | TT_TASK_RUNS_LAST));
}

/* Their reasons are gone with their events, and each is taken to follow a failure. */
static void count_hidden_restarts(struct tt_task_diff *d, uint32_t restarts, uint32_t starts) {
    bool was_running = d->task->flags & TT_TASK_ATTEMPT_STARTED;
    d->task->restarts += restarts;
    tt_diff_count(d, TT_TASK_RESTART, restarts, TT_REASON_UNKNOWN);
    d->changes->list.items[d->changes->list.count - 1].undated =
        d->time - TT_MAX(d->task->last_event_at, d->unit->created_at) > TT_MINUTE;
    tt_diff_count_failures(d, restarts, restarts - TT_MIN(restarts, starts + was_running));
    tt_task_begin_attempt(d->task);
}

void tt_gap_bridge(struct tt_task_diff *d, const struct tt_task_report *report, size_t first_new,
                   uint32_t hidden_restarts) {
    assert(first_new <= report->event_count);
    struct tt_task *task = d->task;
    struct hidden_starts starts =
        infer_starts(task, report, look_past_gap(report, first_new), hidden_restarts);

    /* All that the gap hides is dated at its end. */
    d->time = first_new < report->event_count ? report->events[first_new].time
                                              : TT_MAX(report->started_at, report->last_restart);
    tt_diff_count_starts(d, starts.earlier + starts.of_cut_attempt);
    if (starts.earlier || starts.of_cut_attempt)
        task->started_at = TT_MIN(report->started_at, d->time);
    if (hidden_restarts) {
        if (ended_in_gap(d, report))
            tt_diff_end(d, false, TT_REASON_UNKNOWN);
        count_hidden_restarts(d, hidden_restarts, starts.earlier);
    }
    /* With no restart in the gap there is only one attempt, so any start was its own. */
    if (starts.of_cut_attempt || (starts.earlier && !hidden_restarts))
        task->flags |= TT_TASK_ATTEMPT_STARTED;
}
