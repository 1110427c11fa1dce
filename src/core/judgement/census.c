#include "core/judgement/census.h"

#include "core/blame/outliers.h"
#include "core/judgement/runs.h"

enum { CRASH_LOOP_STREAK = 3 };

static void reset(struct tt_directory *directory) {
    TT_EACH (struct tt_workload, workload, &directory->workloads)
        memset(&workload->census, 0, sizeof workload->census);
    TT_EACH (struct tt_group, group, &directory->groups)
        memset(&group->census, 0, sizeof group->census);
    TT_EACH (struct tt_node, node, &directory->nodes)
        node->busy = false;
}

static void count_task(const struct tt_unit *unit, const struct tt_task *task, int64_t now) {
    struct tt_workload *workload = task->workload;
    bool running = task->phase == TT_PHASE_RUNNING;
    bool waiting = !running && !unit->stop_reason && !(task->flags & TT_TASK_RUNS_LAST);
    workload->census.live++;
    workload->census.running += running;
    workload->census.pending += waiting;
    workload->census.crash_looping +=
        task->failure_streak >= CRASH_LOOP_STREAK &&
        (waiting || (running && now - task->started_at < TT_STREAK_GAP));
    for (size_t i = 0; i < TT_RESOURCE_COUNT; i++)
        workload->census.reserved[i] += task->reserved[i];
}

static void count_unit(const struct tt_unit *unit, int64_t now) {
    struct tt_group *group = unit->group;
    unit->node->busy = true;
    group->census.live++;
    group->census.running += unit->status == TT_STATUS_RUNNING;
    if (unit->status == TT_STATUS_PENDING && !unit->stop_reason && unit->since)
        group->census.pending_since = TT_MIN(
            unit->since, group->census.pending_since ? group->census.pending_since : INT64_MAX);
    for (size_t i = 0; i < unit->task_count; i++)
        if (!(unit->tasks[i].flags & TT_TASK_HAS_ENDED))
            count_task(unit, &unit->tasks[i], now);
}

static double age(int64_t since, int64_t now) {
    return since && since < now ? tt_rough_seconds(now - since) : 0;
}

static void emit_workloads(const struct tt_directory *directory, const struct tt_outlet *outlet) {
    struct tt_point point;
    TT_EACH (struct tt_workload, workload, &directory->workloads) {
        if (!workload->census.live)
            continue;
        tt_directory_describe(directory, (struct tt_subject){.workload = workload}, &point);
        tt_emit(outlet, &point, TT_TASK_RUNNING, workload->census.running);
        tt_emit(outlet, &point, TT_TASK_PENDING, workload->census.pending);
        tt_emit(outlet, &point, TT_TASK_CRASH_LOOPING, workload->census.crash_looping);
    }
}

static void emit_groups(const struct tt_directory *directory, int64_t now,
                        const struct tt_outlet *outlet) {
    struct tt_point point;
    TT_EACH (struct tt_group, group, &directory->groups) {
        if (!group->census.live && !group->has_desired && !group->unplaced)
            continue;
        tt_directory_describe(directory, (struct tt_subject){.group = group}, &point);
        tt_emit(outlet, &point, TT_GROUP_RUNNING, group->census.running);
        tt_emit(outlet, &point, TT_GROUP_PENDING_AGE, age(group->census.pending_since, now));
        if (group->has_desired)
            tt_emit(outlet, &point, TT_GROUP_DESIRED, group->desired);
        if (group->unplaced)
            tt_emit(outlet, &point, TT_GROUP_UNPLACED, group->unplaced);
    }
}

static void emit_jobs(struct tt_tracker *tracker, int64_t now, const struct tt_outlet *outlet) {
    struct tt_point point;
    TT_EACH (struct tt_job, job, &tt_tracker_directory(tracker)->jobs) {
        int64_t success = job->recurring && !job->stopped ? tt_runs_last_success(tracker, job) : 0;
        if (!success)
            continue;
        tt_directory_describe(tt_tracker_directory(tracker), (struct tt_subject){.job = job},
                              &point);
        tt_emit(outlet, &point, TT_JOB_LAST_SUCCESS_AGE, age(success, now));
    }
}

static void emit_domains(const struct tt_directory *directory, const struct tt_domains *domains,
                         const struct tt_outlet *outlet) {
    struct tt_point point;
    TT_EACH (struct tt_domain, domain, &domains->table) {
        tt_directory_describe(directory, (struct tt_subject){0}, &point);
        point.tags[TT_TAG_DOMAIN] = domains->keys[domain->kind];
        point.tags[tt_domain_tag(domain->kind)] = domain->value;
        tt_emit(outlet, &point, TT_DOMAIN_OUTLIER, domain->verdict.flagged);
        tt_emit(outlet, &point, TT_DOMAIN_OUTLIER_SCORE, domain->verdict.score);
    }
}

static void emit_nodes(const struct tt_directory *directory, const struct tt_outlet *outlet) {
    struct tt_point point;
    TT_EACH (struct tt_node, node, &directory->nodes) {
        if (!(node->described ? node->up : node->busy) && !node->verdict.flagged)
            continue;
        tt_directory_describe(directory, (struct tt_subject){.node = node}, &point);
        tt_emit(outlet, &point, TT_NODE_ATTEMPTS, 0);
        tt_emit(outlet, &point, TT_NODE_FAILURES, 0);
        tt_emit(outlet, &point, TT_NODE_OUTLIER, node->verdict.flagged);
        tt_emit(outlet, &point, TT_NODE_OUTLIER_SCORE, node->verdict.score);
    }
}

static void emit_node_states(const struct tt_directory *directory, const struct tt_outlet *outlet) {
    static const char *const names[] = {[TT_NODE_IS_READY] = "ready",
                                        [TT_NODE_IS_DRAINING] = "draining",
                                        [TT_NODE_IS_INELIGIBLE] = "ineligible",
                                        [TT_NODE_IS_DOWN] = "down"};
    struct tt_point point;
    TT_EACH (struct tt_node, node, &directory->nodes) {
        if (node->state == TT_NODE_IS_UNKNOWN || node->awaited)
            continue;
        tt_directory_describe(directory, (struct tt_subject){.node = node}, &point);
        point.tags[TT_TAG_STATE] = names[node->state];
        tt_emit(outlet, &point, TT_NODE_STATE, 1);
    }
}

/* A million units are far more than the cache holds. Those that follow are mostly near by. */
static void prefetch_after(const struct tt_unit *unit) {
    enum { AHEAD = 2048, LINE = 64, LINES = 4 };
    for (size_t line = 0; line < LINES; line++)
        __builtin_prefetch((const char *)unit + AHEAD + line * LINE);
}

void tt_census_take(struct tt_tracker *tracker, int64_t now, const struct tt_outlet *outlet) {
    struct tt_directory *directory = tt_tracker_directory(tracker);
    reset(directory);
    struct tt_outliers *outliers = tt_tracker_outliers(tracker);
    tt_outliers_begin(outliers, directory, tt_tracker_trial_time(tracker));
    bool any_success = false;
    TT_EACH (struct tt_unit, unit, tt_tracker_units(tracker)) {
        prefetch_after(unit);
        if (tt_unit_is_live(unit))
            count_unit(unit, now);
        tt_outliers_consider(outliers, unit);
        any_success |= unit->run && tt_runs_consider(tracker, unit);
    }
    if (any_success)
        tt_runs_conclude(tracker);
    tt_outliers_conclude(outliers);
    emit_workloads(directory, outlet);
    emit_groups(directory, now, outlet);
    emit_jobs(tracker, now, outlet);
    emit_domains(directory, tt_outliers_domains(outliers), outlet);
    emit_nodes(directory, outlet);
    emit_node_states(directory, outlet);
    tt_directory_prune(directory);
}
