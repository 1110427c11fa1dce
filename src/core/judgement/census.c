#include "core/judgement/internal.h"

#include <stdlib.h>

/* Gives the vector so many elements, all zero. */
#define CLEAR(vector, size)                                                                        \
    (free((vector).items), (vector).count = (size),                                                \
     (vector).items = tt_alloc((size) * sizeof *(vector).items))

const struct tt_workload_count *tt_census_workload(const struct tt_census *census,
                                                   const struct tt_workload *workload) {
    static const struct tt_workload_count none;
    return workload->number < census->workloads.count ? &census->workloads.items[workload->number]
                                                      : &none;
}

const struct tt_group_count *tt_census_group(const struct tt_census *census,
                                             const struct tt_group *group) {
    static const struct tt_group_count none;
    return group->number < census->groups.count ? &census->groups.items[group->number] : &none;
}

const struct tt_node_count *tt_census_node(const struct tt_census *census,
                                           const struct tt_node *node) {
    static const struct tt_node_count none;
    return node->number < census->nodes.count ? &census->nodes.items[node->number] : &none;
}

bool tt_census_is_sound_elsewhere(const struct tt_census *census, const struct tt_job *job,
                                  const bool *nodes) {
    for (const struct tt_group *group = job->groups; group; group = group->next_of_job) {
        const struct tt_group_count *count = tt_census_group(census, group);
        for (size_t i = 0; i < count->copies.count; i++)
            if (count->copies.items[i].is_sound && !nodes[count->copies.items[i].node])
                return true;
    }
    return false;
}

bool tt_census_unit_runs(const struct tt_unit *unit) {
    return tt_unit_condition(unit).running && tt_unit_can_be_running(unit);
}

bool tt_census_desired(const struct tt_census *census, const struct tt_group *group,
                       uint32_t *desired) {
    const struct tt_group_count *count = tt_census_group(census, group);
    *desired = group->desired;
    if (group->has_desired || group->job->kind != TT_JOB_SYSTEM || group->job->stopped)
        return group->has_desired;
    /* Only the scheduler can say which nodes a system job fits, so its own placements do. */
    *desired = count->wanted + count->vacant + count->unplaced - count->unplaced_units;
    return true;
}

static void count_task(struct tt_census *census, const struct tt_unit *unit,
                       const struct tt_task *task) {
    struct tt_workload_count *count = &census->workloads.items[task->workload->number];
    count->live++;
    count->running += task->phase == TT_PHASE_RUNNING && tt_unit_can_be_running(unit);
    count->crash_looping += tt_task_is_looping(unit, task, census->now, TT_STREAK_GAP);
    if (!tt_task_is_waiting(unit, task))
        return;
    count->pending++;
    enum tt_reason blocker = tt_task_blocker(unit, task);
    for (size_t i = 0; i < TT_BLOCK_CAUSES; i++)
        count->blocked[i] += blocker == tt_block_causes[i];
}

static void note_wait(struct tt_census *census, const struct tt_trouble *trouble) {
    struct tt_node_count *node = &census->nodes.items[trouble->unit->node->number];
    node->has_wait = true;
    if (trouble->since > node->last_hit_at) {
        node->last_hit = trouble->unit;
        node->last_hit_at = trouble->since;
    }
    tt_time_keep_earlier(&node->troubled_since, TT_MAX(trouble->since, census->now - TT_HOUR / 2));
}

static void count_live_unit(struct tt_census *census, const struct tt_tracker *tracker,
                            const struct tt_unit *unit) {
    struct tt_group_count *count = &census->groups.items[unit->group->number];
    struct tt_condition condition = tt_unit_condition(unit);
    bool is_canary = tt_unit_is_extra(unit);
    bool runs = condition.running && !is_canary && tt_unit_can_be_running(unit);
    bool serves = unit->checks != TT_CHECKS_FAIL && unit->checks != TT_CHECKS_STARTING;
    bool troubled = condition.pending_since || unit->shortage || unit->checks == TT_CHECKS_FAIL;
    census->nodes.items[unit->node->number].busy = tt_unit_is_placed(unit);
    count->live++;
    count->running += runs;
    count->healthy += runs && serves;
    count->sound_canaries += (unit->flags & TT_UNIT_CANARY) && condition.running && serves &&
                             !unit->stop_reason && tt_unit_can_be_running(unit);
    count->wanted += !is_canary && !unit->stop_reason && unit->status != TT_STATUS_FAILED;
    count->leaving += unit->stop_reason && !(unit->flags & TT_UNIT_OVERDUE);
    tt_time_keep_earlier(&count->pending_since, condition.pending_since);
    /* By now, one that was merely overlooked would have a shortage. */
    count->is_held |= !unit->shortage && !tt_unit_is_placed(unit) && !unit->stop_reason &&
                      census->now - unit->since > TT_MINUTE;
    if (unit->shortage) {
        count->unplaced++;
        count->unplaced_units++;
        count->shortage = unit->shortage;
        tt_time_keep_earlier(&count->unplaced_since, unit->since);
    }
    for (const struct tt_task *task = unit->tasks; task < unit->tasks + unit->task_count; task++) {
        if (!(task->flags & TT_TASK_HAS_ENDED))
            count_task(census, unit, task);
        troubled |= task->failure_streak && (task->phase != TT_PHASE_RUNNING ||
                                             census->now - task->started_at < TT_LOOP_SPAN);
    }
    if (troubled)
        *TT_PUSH(census->troubles) = tt_trouble_of_live_unit(tracker, unit, census->now);
    if (unit->group->job->kind == TT_JOB_SYSTEM && !unit->stop_reason &&
        unit->status != TT_STATUS_FAILED)
        *TT_PUSH(census->system_units.list) = unit;
}

/* Should the node turn out to have a problem, the unit that it hit last is the one to look at. */
static void note_hit(struct tt_census *census, const struct tt_unit *unit) {
    int64_t time = unit->status >= TT_STATUS_LOST ? unit->since : 0;
    for (size_t i = 0; i < unit->task_count; i++)
        if (unit->tasks[i].trial_failure)
            time = TT_MAX(time, unit->tasks[i].troubled_at);
    if (time == 0)
        return;
    struct tt_node_count *node = &census->nodes.items[unit->node->number];
    if (time > node->last_hit_at) {
        node->last_hit = unit;
        node->last_hit_at = time;
    }
    if (census->now - time < TT_HOUR / 2)
        tt_time_keep_earlier(&node->troubled_since, time);
}

static void note_copy(struct tt_census *census, const struct tt_unit *unit, bool is_troubled) {
    bool is_recent = census->now - unit->since < TT_HOUR;
    bool is_sound =
        !is_troubled && !unit->stop_reason && !(unit->flags & TT_UNIT_ORPHAN) &&
        (unit->status == TT_STATUS_RUNNING || (unit->status == TT_STATUS_COMPLETE && is_recent));
    struct tt_census_copy copy = tt_census_copy_of(unit, is_sound);
    /* Bit-fields that are set in place are first read, and that waits for the memory. */
    if (is_sound || (unit->status == TT_STATUS_FAILED && is_recent))
        memcpy(TT_PUSH(census->groups.items[unit->group->number].copies), &copy, sizeof copy);
}

static void count_unit(struct tt_census *census, const struct tt_tracker *tracker,
                       const struct tt_unit *unit) {
    int64_t now = census->now;
    size_t trouble = census->troubles.count; /* where its trouble will be, if it has one */
    if (tt_unit_is_live(unit))
        count_live_unit(census, tracker, unit);
    bool is_troubled = trouble < census->troubles.count;
    if ((unit->status >= TT_STATUS_FAILED || (unit->flags & TT_UNIT_DISPLACED)) &&
        tt_unit_may_leave_vacancy(unit, now))
        *TT_PUSH(census->vacancies.list) = unit;
    if (unit->stop_reason == TT_REASON_PREEMPTED &&
        (tt_unit_is_live(unit) || now - unit->since < TT_HOUR))
        census->groups.items[unit->group->number].preempted++;
    note_hit(census, unit);
    note_copy(census, unit, is_troubled);
    if (is_troubled && tt_trouble_is_long_wait(&census->troubles.items[trouble], now))
        note_wait(census, &census->troubles.items[trouble]);
}

static void free_copies(struct tt_census *census) {
    for (size_t i = 0; i < census->groups.count; i++)
        free(census->groups.items[i].copies.items);
}

static void count_vacancy(struct tt_census *census, const struct tt_tracker *tracker,
                          const struct tt_unit *unit) {
    *TT_PUSH(census->troubles) = tt_trouble_of_vacancy(tracker, unit, census->now);
    if (!tt_vacancy_will_be_filled(unit, census->now))
        return;
    /* A crash loop holds while the replacement of its unit is awaited. */
    for (const struct tt_task *task = unit->tasks; task < unit->tasks + unit->task_count; task++)
        census->workloads.items[task->workload->number].crash_looping +=
            (task->flags & TT_TASK_IS_FAILED) && task->failure_streak >= TT_CRASH_LOOP_STREAK;
}

void tt_census_take(struct tt_census *census, const struct tt_tracker *tracker, int64_t now) {
    const struct tt_directory *directory = tt_tracker_directory(tracker);
    census->now = now;
    census->troubles.count = census->system_units.list.count = census->vacancies.list.count = 0;
    free_copies(census);
    CLEAR(census->workloads, directory->numbered.workloads);
    CLEAR(census->groups, directory->numbered.groups);
    CLEAR(census->nodes, directory->numbered.nodes);
    TT_EACH (const struct tt_group, group, &directory->groups)
        if (group->unplaced)
            census->groups.items[group->number] =
                (struct tt_group_count){.unplaced = group->unplaced,
                                        .shortage = group->shortage,
                                        .unplaced_since = group->unplaced_since};
    TT_EACH (const struct tt_unit, unit, tt_tracker_units(tracker)) {
        tt_prefetch_units_after(unit);
        count_unit(census, tracker, unit);
    }
    tt_vacancies_confirm(census);
    for (size_t i = 0; i < census->vacancies.list.count; i++)
        count_vacancy(census, tracker, census->vacancies.list.items[i]);
}

void tt_census_free(struct tt_census *census) {
    free_copies(census);
    free(census->workloads.items);
    free(census->groups.items);
    free(census->nodes.items);
    free(census->troubles.items);
    free(census->system_units.list.items);
    free(census->vacancies.list.items);
}
