/* Carries a streak of failures from a unit to its successor, the one that takes its place. */
#include "core/cluster/internal.h"

#include <stdlib.h>

/* A task that was stopped passes nothing on, since an update may well have mended it. */
static bool ended_in_streak(const struct tt_task *task) {
    bool was_running_well = (task->flags & TT_TASK_ATTEMPT_STARTED) &&
                            task->troubled_at - task->started_at > TT_STREAK_GAP;
    return (task->flags & TT_TASK_IS_FAILED) ||
           ((task->flags & TT_TASK_IS_LOST) && !was_running_well);
}

static void inherit(struct tt_task *task, const struct tt_task *old) {
    if (task->ran_well || !ended_in_streak(old))
        return;
    if (task->failure_streak == 0)
        task->last_run_log = old->last_run_log;
    if (!task->end_reason)
        task->end_reason = old->end_reason;
    task->failure_streak = (uint8_t)TT_MIN(task->failure_streak + old->failure_streak, UINT8_MAX);
}

/* It may have departed, and must then not be saved again. */
static void mark(struct tt_tracker *tracker, struct tt_unit *unit, uint16_t flags) {
    unit->flags |= flags;
    if (tt_tracker_find(tracker, tt_table_key(unit)) == unit)
        tt_unit_save(tracker, unit);
}

static void link(struct tt_tracker *tracker, struct tt_unit *successor, struct tt_unit *old) {
    mark(tracker, old, TT_UNIT_REPLACED);
    mark(tracker, successor, 0);
    /* A version that was submitted after the old unit was made starts with a clean record. */
    int64_t submitted_at = successor->group->job->submitted_at;
    if (old->created_at < submitted_at && submitted_at <= successor->created_at)
        return;
    /* A copy that has left a bad node loses its streak, unless it had a loop of its own before. */
    bool was_looping = tt_records_inherit_slow(tracker, successor, old);
    if ((old->flags & TT_UNIT_FAILED_BY_NODE) && old->node != successor->node && !was_looping)
        return;

    for (size_t i = 0; i < successor->task_count; i++)
        for (size_t j = 0; j < old->task_count; j++)
            if (strcmp(successor->tasks[i].workload->name, old->tasks[j].workload->name) == 0)
                inherit(&successor->tasks[i], &old->tasks[j]);
    if (old->status >= TT_STATUS_FAILED)
        tt_records_inherit(tracker, successor, old);
}

void tt_replacements_note(struct tt_tracker *tracker, const struct tt_unit *successor,
                          struct tt_text predecessor) {
    *TT_PUSH(tracker->links) = (struct tt_link){tt_text_copy(tt_table_key(successor)),
                                                tt_text_copy(predecessor), successor->created_at};
}

static int oldest_link_first(const void *left, const void *right) {
    return TT_COMPARE(((const struct tt_link *)left)->time, ((const struct tt_link *)right)->time);
}

void tt_replacements_link_named(struct tt_tracker *tracker) {
    struct tt_link *links = tracker->links.items;
    if (!links)
        return;
    qsort(links, tracker->links.count, sizeof *links, oldest_link_first);
    for (struct tt_link *each = links; each < links + tracker->links.count; each++) {
        struct tt_unit *successor = tt_table_find(&tracker->units, tt_text_of(each->successor)),
                       *old = tt_table_find(&tracker->units, tt_text_of(each->predecessor));
        if (successor && old && successor != old)
            link(tracker, successor, old);
        free(each->successor);
        free(each->predecessor);
    }
    free(links);
    memset(&tracker->links, 0, sizeof tracker->links);
}

static bool left_a_place(const struct tt_unit *unit) {
    return unit->run && unit->status >= TT_STATUS_FAILED && !(unit->flags & TT_UNIT_REPLACED);
}

static struct tt_text run_key(const struct tt_unit *unit) {
    return (struct tt_text){(const char *)&unit->run, sizeof unit->run};
}

/* A unit that has left a place, or a new one that could fill it. */
struct turn {
    struct tt_unit *unit;
    int64_t time;
    bool is_arrival;
};

static int by_run_then_time(const void *left, const void *right) {
    const struct turn *a = left, *b = right;
    if (a->unit->run != b->unit->run)
        return TT_COMPARE(a->unit->run, b->unit->run);
    if (a->time != b->time)
        return TT_COMPARE(a->time, b->time);
    /* Times may be whole seconds, and a unit can come and fail within one. */
    if (a->unit->created_at != b->unit->created_at)
        return TT_COMPARE(a->unit->created_at, b->unit->created_at);
    return a->unit != b->unit ? TT_COMPARE(a->unit->version, b->unit->version)
                              : b->is_arrival - a->is_arrival;
}

/* A service's copy is replaced at once, so a much older place was filled by one that has gone. */
static bool is_stale(const struct turn *place, const struct turn *arrival) {
    return !tt_job_is_batch(place->unit->group->job) && arrival->time - place->time > TT_STREAK_GAP;
}

/* The successor of a unit that is told to stop does not wait for its end. */
static int64_t left_at(const struct tt_unit *unit) {
    int64_t lead = unit->stop_reason && !tt_job_is_batch(unit->group->job) ? TT_MINUTE : 0;
    return TT_MAX(unit->since - lead, unit->created_at + (lead ? TT_SECOND : 0));
}

/* Within a run, each new unit takes the place that has been open for the longest. */
static void link_in_turn(struct tt_tracker *tracker, struct turn *turns, size_t count) {
    qsort(turns, count, sizeof *turns, by_run_then_time);
    for (size_t open = 0, i = 0; i < count; i++) {
        struct tt_unit *unit = turns[i].unit;
        if (!turns[i].is_arrival)
            continue;
        for (; open < i; open++) {
            if (turns[open].is_arrival || turns[open].unit->run != unit->run)
                continue;
            if (!is_stale(&turns[open], &turns[i]))
                break;
            mark(tracker, turns[open].unit, TT_UNIT_REPLACED);
        }
        if (open == i)
            continue;
        unit->flags |= TT_UNIT_RESCHEDULED;
        link(tracker, unit, turns[open++].unit);
    }
}

void tt_replacements_link_unnamed(struct tt_tracker *tracker) {
    if (!tracker->settings.traits.successors_are_unnamed || !tracker->has_runs)
        return;
    const struct tt_table *tables[] = {&tracker->units, &tracker->departed};
    struct tt_table runs = {0};
    TT_VECTOR(struct turn) turns = {0};
    for (size_t i = 0; i < TT_COUNT_OF(tables); i++) {
        TT_EACH (struct tt_unit, unit, tables[i]) {
            if (!left_a_place(unit))
                continue;
            /* A service's new version is a run of its own, and takes all places of the old. */
            const struct tt_job *job = unit->group->job;
            if (!tt_job_is_batch(job) && unit->since < job->submitted_at) {
                mark(tracker, unit, TT_UNIT_REPLACED);
                continue;
            }
            tt_table_ensure(&runs, run_key(unit), sizeof(struct tt_entry));
            *TT_PUSH(turns) = (struct turn){unit, left_at(unit), false};
        }
    }
    for (size_t i = 0; runs.count && i < TT_COUNT_OF(tables); i++)
        TT_EACH (struct tt_unit, unit, tables[i])
            if (unit->run && !(unit->flags & TT_UNIT_RESCHEDULED) &&
                tt_table_find(&runs, run_key(unit)))
                *TT_PUSH(turns) = (struct turn){unit, unit->created_at, true};
    if (turns.count)
        link_in_turn(tracker, turns.items, turns.count);
    free(turns.items);
    tt_table_clear(&runs);
}
