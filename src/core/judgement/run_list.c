#include "core/judgement/run_list.h"

#include <stdlib.h>

bool tt_unit_has_finished(const struct tt_unit *unit) {
    bool finished = false;
    for (size_t i = 0; i < unit->task_count; i++) {
        const struct tt_task *task = &unit->tasks[i];
        if (!(task->flags & TT_TASK_HAS_ENDED) ||
            (task->end_reason != TT_REASON_FINISHED && task->end_reason != TT_REASON_SIBLING))
            return false;
        finished |= task->end_reason == TT_REASON_FINISHED;
    }
    return finished;
}

enum tt_reason tt_unit_failure(const struct tt_unit *unit) {
    if (unit->status >= TT_STATUS_LOST)
        return TT_REASON_LOST;
    if (unit->status != TT_STATUS_FAILED)
        return TT_REASON_NONE;
    for (size_t i = 0; i < unit->task_count; i++)
        if (tt_reason_fails(unit->tasks[i].end_reason))
            return unit->tasks[i].end_reason;
    return TT_REASON_UNKNOWN;
}

/* Of a unit that has no successor. The scheduler replaces a lost unit whatever the job's policy. */
static enum tt_run_state state_of(const struct tt_unit *unit) {
    if (tt_unit_has_finished(unit))
        return TT_RUN_SUCCEEDED;
    if (unit->status >= TT_STATUS_LOST || (unit->flags & TT_UNIT_AWAITS_REPLACEMENT))
        return TT_RUN_WAITING;
    if (unit->status == TT_STATUS_FAILED)
        return TT_RUN_FAILED;
    return unit->status == TT_STATUS_COMPLETE ? TT_RUN_STOPPED : TT_RUN_ACTIVE;
}

/*
 * A record can say that its unit is a retry without naming the unit that it replaces, and so does
 * a state file from an earlier release. Each such retry stands for one of the earliest failures.
 */
static size_t count_unlinked_retries(const struct tt_unit *const *units, size_t count) {
    size_t retries = 0;
    for (size_t i = 0; i < count; i++) {
        if (units[i]->flags & TT_UNIT_REPLACED)
            return 0;
        retries += i > 0 && (units[i]->flags & TT_UNIT_RESCHEDULED);
    }
    return retries;
}

/* The units are those of one run, the oldest first. */
static struct tt_run judge_run(const struct tt_unit *const *units, size_t count) {
    /* A run is in the first of these states that any of its units is in. */
    static const enum tt_run_state precedence[] = {TT_RUN_FAILED, TT_RUN_ACTIVE, TT_RUN_WAITING,
                                                   TT_RUN_STOPPED, TT_RUN_SUCCEEDED};
    const struct tt_unit *latest[TT_COUNT_OF(precedence)] = {0};
    size_t retries = count_unlinked_retries(units, count);
    for (size_t i = 0; i < count; i++) {
        const struct tt_unit *unit = units[i];
        if (unit->flags & TT_UNIT_REPLACED)
            continue;
        if (retries && tt_unit_failure(unit)) {
            retries--;
            continue;
        }
        enum tt_run_state state = state_of(unit);
        if (!latest[state] || unit->since >= latest[state]->since)
            latest[state] = unit;
    }
    /* If every unit has a successor, the last successor is yet to be seen. */
    struct tt_run run = {.id = units[0]->run,
                         .state = TT_RUN_WAITING,
                         .launched_at = units[0]->created_at,
                         .last_placed_at = units[count - 1]->created_at,
                         .lingers = latest[TT_RUN_ACTIVE] || latest[TT_RUN_WAITING],
                         .unit = units[count - 1]};
    for (size_t i = 0; i < TT_COUNT_OF(precedence); i++) {
        if (!latest[precedence[i]])
            continue;
        run.state = precedence[i];
        run.unit = latest[run.state];
        if (run.state != TT_RUN_ACTIVE && run.state != TT_RUN_WAITING)
            run.ended_at = run.unit->since;
        break;
    }
    return run;
}

static int compare(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

static int by_run_then_age(const void *left, const void *right) {
    const struct tt_unit *a = *(const struct tt_unit *const *)left,
                         *b = *(const struct tt_unit *const *)right;
    return a->run != b->run ? compare(a->run, b->run) : compare(a->created_at, b->created_at);
}

static int by_launch(const void *left, const void *right) {
    const struct tt_run *a = left, *b = right;
    return compare(a->launched_at, b->launched_at);
}

static void sort_runs(struct tt_run_list *list) {
    if (list->runs.count)
        qsort(list->runs.items, list->runs.count, sizeof *list->runs.items, by_launch);
}

void tt_run_list_build(struct tt_run_list *list) {
    const struct tt_unit **units = list->units.items;
    if (list->units.count)
        qsort(units, list->units.count, sizeof(struct tt_unit *), by_run_then_age);
    for (size_t first = 0, end = 0; first < list->units.count; first = end) {
        while (end < list->units.count && units[end]->run == units[first]->run)
            end++;
        *TT_PUSH(list->runs) = judge_run(units + first, end - first);
    }
    sort_runs(list);
}

void tt_run_list_add_unplaced(struct tt_run_list *list, const int64_t *launches, size_t count) {
    for (size_t i = 0; i < count; i++)
        *TT_PUSH(list->runs) = (struct tt_run){.state = TT_RUN_ACTIVE, .launched_at = launches[i]};
    sort_runs(list);
}

void tt_run_list_clear(struct tt_run_list *list) {
    free(list->units.items);
    free(list->runs.items);
    *list = (struct tt_run_list){0};
}
