/* Where the diff's changes go: to the trials, the log of failures, and the pending transitions. */
#include "core/cluster/internal.h"
#include "tasktally/base/log.h"

#include <inttypes.h>

enum { BACKLOG = 8192 };

static struct tt_detail *make_detail(const struct tt_unit *unit, const struct tt_event *event) {
    struct tt_detail *detail =
        tt_detail_new(tt_table_key(unit), event ? event->message : tt_text_of(""));
    if (event) {
        detail->has_exit_code = event->has_exit_code;
        detail->exit_code = event->exit_code;
        detail->signal = event->signal;
    }
    return detail;
}

/*
 * No node's clock may decide whether its own failures are recent. The daemon dates news when it
 * arrives. What a baseline shows, and all that `replay` reads, is dated by the scheduler's clock.
 */
static void mark_trials(struct tt_tracker *tracker, struct tt_unit *unit,
                        const struct tt_observation *seen, bool silent) {
    const struct tt_tracker_settings *settings = &tracker->settings;
    for (size_t i = 0; i < tracker->changes.list.count; i++) {
        const struct tt_change *change = &tracker->changes.list.items[i];
        if (!tt_trial_is_marked_by(change))
            continue;
        int64_t time = tt_tracker_trial_time(tracker);
        if (!settings->steady_clock)
            time = change->time + tt_node_clock_lag(seen);
        else if (silent)
            time -= TT_MAX(0, settings->wall_clock() - change->time - tt_node_clock_lag(seen));
        tt_trial_mark(&unit->tasks[change->task - unit->tasks], change, &tracker->changes,
                      tt_trial_second(time), tt_trial_second(settings->outlier_window));
    }
}

static struct tt_transition transition_of(const struct tt_unit *unit,
                                          const struct tt_change *change) {
    struct tt_transition transition = {
        .metric = change->metric,
        .flag = change->started,
        .outcome = tt_reason_name(change->reason),
        .amount = change->amount,
        .time = change->time,
        .subject = {.node = unit->node},
    };
    if (tt_metrics[change->metric].family != TT_NODES) {
        transition.subject.group = unit->group;
        transition.subject.workload = change->task ? change->task->workload : NULL;
    }
    return transition;
}

static struct tt_logged_failure *make_failure(const struct tt_tracker *tracker,
                                              const struct tt_unit *unit,
                                              const struct tt_change *change, int64_t time) {
    struct tt_point point;
    tt_directory_describe(&tracker->directory, transition_of(unit, change).subject, &point);
    struct tt_logged_failure *failure =
        tt_logged_failure_new(&point, make_detail(unit, change->evidence));
    failure->time = tt_time_bounded(time);
    failure->count = (uint32_t)change->amount;
    failure->restarts = change->restarts;
    failure->metric = change->metric;
    failure->reason = change->reason;
    failure->started = change->started;
    failure->undated = change->undated;
    return failure;
}

/* By the scheduler's clock, or else a node whose own is fast would crowd out all the others. */
static void log_failures(struct tt_tracker *tracker, const struct tt_unit *unit,
                         const struct tt_observation *seen) {
    struct tt_failure_log *log = tracker->settings.failures;
    for (size_t i = 0; log && log->take && i < tracker->changes.list.count; i++) {
        const struct tt_change *change = &tracker->changes.list.items[i];
        if (!change->is_failure && change->metric != TT_TASK_LOST)
            continue;
        int64_t time = change->time;
        if (change->is_failure && change->time != seen->updated_at)
            time += tt_node_clock_lag(seen);
        log->take(log->context, make_failure(tracker, unit, change, time));
    }
}

void tt_changes_record(struct tt_tracker *tracker, struct tt_unit *unit,
                       const struct tt_observation *seen, bool silent) {
    tracker->newest_update =
        TT_MAX(tracker->newest_update, TT_MAX(seen->created_at, seen->updated_at));
    tt_tracker_see_time(tracker, tracker->newest_update);
    for (size_t i = 0; i < tracker->changes.list.count; i++) {
        const struct tt_change *change = &tracker->changes.list.items[i];
        tt_tracker_see_time(tracker, change->time);
        if (change->metric == TT_NODE_FAILURES && change->task)
            tt_records_note_failures(tracker, unit, change, tt_node_clock_lag(seen));
    }
    tt_tracker_see_checks(tracker, unit, seen->checks, seen->failing_since);
    mark_trials(tracker, unit, seen, silent || tracker->muted);
    log_failures(tracker, unit, seen);
}

static void queue(struct tt_tracker *tracker, const struct tt_unit *unit,
                  const struct tt_change *change, struct tt_position position) {
    enum tt_family family = tt_metrics[change->metric].family;
    if (family == TT_TIMINGS && !tracker->settings.timings)
        return;
    struct tt_transition transition = transition_of(unit, change);
    transition.position = position;
    if (family == TT_LIFECYCLE && tracker->settings.details)
        transition.detail = make_detail(unit, change->evidence);
    tt_tracker_count(tracker, transition);
}

void tt_changes_publish(struct tt_tracker *tracker, const struct tt_unit *unit,
                        struct tt_sighting how) {
    for (size_t i = 0; i < tracker->changes.list.count; i++) {
        const struct tt_change *change = &tracker->changes.list.items[i];
        if (!how.silent && !tracker->muted)
            queue(tracker, unit, change, how.position);
        else if (change->metric < TT_COUNT_OF(tracker->skipped))
            tracker->skipped[change->metric] += (uint64_t)change->amount;
    }
    tracker->changes.list.count = 0;
    size_t backlogs =
        TT_MAX(tracker->pending.list.count, tt_journal_size(&tracker->journal)) / BACKLOG;
    if (tracker->on_backlog && backlogs)
        tracker->on_backlog(tracker->backlog_context, backlogs > 1);
}

void tt_tracker_log_skipped(struct tt_tracker *tracker) {
    struct tt_buf list = {0};
    for (int metric = TT_TASK_START; metric <= TT_TASK_OOM; metric++)
        if (tracker->skipped[metric])
            tt_buf_printf(&list, "%s%" PRIu64 " %s", list.len ? ", " : "", tracker->skipped[metric],
                          tt_metrics[metric].name);
    tt_log(TT_INFO, "skipped from the %s outage: %s", tracker->directory.scheduler,
           list.len ? tt_buf_string(&list) : "nothing");
    tt_buf_free(&list);
    tt_tracker_forget_skipped(tracker);
}

void tt_tracker_forget_skipped(struct tt_tracker *tracker) {
    memset(tracker->skipped, 0, sizeof tracker->skipped);
}
