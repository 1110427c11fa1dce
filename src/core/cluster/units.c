/* Units come, change and go. */
#include "core/cluster/internal.h"

#include <assert.h>
#include <stdlib.h>

/* Settling walks all units, so the more there are, the more must have departed to earn that. */
enum { DEPARTURES_BETWEEN_SETTLING = 4096 };

/* A scheduler that has said nothing of a unit for this long is not going to place it. */
#define USUAL_QUEUE (30 * TT_SECOND)

/* What a unit's silence comes to mean. Few have one at a time, so it takes no room in the unit. */
struct deadline {
    struct tt_entry entry;                /* keyed like its unit */
    int64_t stop_by, serve_by, queued_at; /* as in an observation */
};

const struct tt_unit *tt_tracker_find(const struct tt_tracker *tracker, struct tt_text id) {
    return tt_table_find(&tracker->units, id);
}

/* The tasks that a unit is first seen with share its allocation. Later ones are rare. */
static bool has_own_task_array(const struct tt_unit *unit) {
    return (const void *)unit->tasks != unit + 1;
}

static struct tt_unit *allocate_unit(struct tt_table *table, struct tt_text id, size_t tasks) {
    /* With room for none, a later array could begin just where the unit ends. */
    struct tt_unit *unit =
        tt_table_add(table, id, sizeof *unit + TT_MAX(tasks, 1) * sizeof *unit->tasks);
    unit->tasks = (struct tt_task *)(void *)(unit + 1);
    return unit;
}

static void hold_names(const struct tt_unit *unit, int change) {
    for (size_t i = 0; i < unit->task_count; i++)
        tt_subject_hold(&(struct tt_subject){.workload = unit->tasks[i].workload}, change);
    tt_subject_hold(&(struct tt_subject){.group = unit->group, .node = unit->node}, change);
}

static struct tt_unit *copy_unit(struct tt_tracker *tracker, struct tt_table *table,
                                 struct tt_text id, const struct tt_unit *unit) {
    struct tt_unit *copy = allocate_unit(table, id, unit->task_count), fresh = *copy;
    *copy = *unit;
    copy->entry = fresh.entry;
    copy->row = fresh.row;
    copy->tasks = memcpy(fresh.tasks, unit->tasks, unit->task_count * sizeof *unit->tasks);
    hold_names(copy, 1);
    for (size_t i = 0; i < unit->task_count; i++) {
        copy->tasks[i].reserved = tt_nothing_reserved;
        tt_tracker_reserve(tracker, &copy->tasks[i], unit->tasks[i].reserved);
    }
    return copy;
}

static void free_unit(struct tt_tracker *tracker, struct tt_table *table, struct tt_unit *unit) {
    hold_names(unit, -1);
    for (size_t i = 0; i < unit->task_count; i++)
        tt_tracker_reserve(tracker, &unit->tasks[i], tt_nothing_reserved);
    tt_journal_remove(&tracker->journal, &unit->row);
    if (has_own_task_array(unit))
        free(unit->tasks);
    tt_table_remove(table, unit);
}

void tt_units_free_departed(struct tt_tracker *tracker) {
    TT_EACH (struct tt_unit, unit, &tracker->departed)
        free_unit(tracker, &tracker->departed, unit);
}

void tt_units_free(struct tt_tracker *tracker) {
    TT_EACH (struct tt_unit, unit, &tracker->units)
        if (has_own_task_array(unit))
            free(unit->tasks);
    tt_table_clear(&tracker->units);
    tt_table_clear(&tracker->departed);
    tt_table_clear(&tracker->deadlines);
    tt_table_clear(&tracker->reservations);
}

static void append_task(struct tt_tracker *tracker, struct tt_unit *unit,
                        const struct tt_workload *workload) {
    ((struct tt_workload *)tt_own(workload))->holds++;
    unit->tasks[unit->task_count++] =
        (struct tt_task){.workload = workload, .reserved = tt_nothing_reserved};
    tracker->task_count++;
}

static const struct tt_workload *workload_of(struct tt_tracker *tracker, const struct tt_unit *unit,
                                             const struct tt_task_report *report) {
    return tt_tracker_workload(tracker, unit->group, report->name, report->labels);
}

/* One search instead of two, for most units. NULL if it is not known. */
static const struct tt_workload *first_workload(struct tt_tracker *tracker,
                                                const struct tt_observation *seen) {
    if (seen->task_count == 0)
        return NULL;
    const struct tt_text parts[] = {seen->namespace, seen->job, seen->group, seen->tasks->name,
                                    seen->tasks->labels};
    return tt_table_find(&tracker->directory.workloads,
                         tt_buf_join(&tracker->key, parts, TT_COUNT_OF(parts)));
}

static void place(struct tt_tracker *tracker, struct tt_unit *unit,
                  const struct tt_observation *seen) {
    struct tt_node *node = tt_own(tt_tracker_node(tracker, seen->node_id));
    tt_subject_hold(&(struct tt_subject){.node = unit->node}, -1);
    node->holds++;
    unit->node = node;
    if (!node->name)
        tt_text_store(&node->name, seen->node_name);
}

struct tt_unit *tt_tracker_restore(struct tt_tracker *tracker, const struct tt_observation *names) {
    assert(names->task_count <= TT_MAX_TASKS);
    const struct tt_workload *first = first_workload(tracker, names);
    struct tt_unit *unit = allocate_unit(&tracker->units, names->id, names->task_count);
    unit->group = first ? first->group
                        : tt_tracker_group(tracker, names->namespace, names->job, names->group);
    tt_subject_hold(&(struct tt_subject){.group = unit->group}, 1);
    place(tracker, unit, names);
    for (size_t i = 0; i < names->task_count; i++)
        append_task(tracker, unit,
                    i == 0 && first ? first : workload_of(tracker, unit, &names->tasks[i]));
    return unit;
}

static void introduce(struct tt_tracker *tracker, struct tt_unit *unit,
                      const struct tt_observation *seen) {
    tt_tracker_infer_kind(unit->group->job, seen->job_kind);
    unit->run = unit->run ? unit->run : seen->run;
    tracker->has_runs |= unit->run != 0;
}

const struct tt_unit *tt_tracker_add(struct tt_tracker *tracker,
                                     const struct tt_observation *seen) {
    struct tt_unit *unit = tt_tracker_restore(tracker, seen);
    introduce(tracker, unit, seen);
    unit->created_at = unit->since = seen->created_at;
    tt_unit_set_flag(unit, TT_UNIT_WHOLE_ALLOCATION, seen->whole_allocation);
    tt_unit_set_flag(unit, TT_UNIT_RECURS, seen->recurs);
    return unit;
}

static size_t find_or_add_task(struct tt_tracker *tracker, struct tt_unit *unit,
                               const struct tt_task_report *report) {
    size_t count = unit->task_count;
    for (size_t i = 0; i < count; i++)
        if (tt_text_is(report->name, unit->tasks[i].workload->name))
            return i;
    if (count == TT_MAX_TASKS)
        return count;
    struct tt_task *tasks = tt_alloc((count + 1) * sizeof *tasks);
    memcpy(tasks, unit->tasks, count * sizeof *tasks);
    if (has_own_task_array(unit))
        free(unit->tasks);
    unit->tasks = tasks;
    append_task(tracker, unit, workload_of(tracker, unit, report));
    return count;
}

void tt_tracker_relabel(struct tt_tracker *tracker, const struct tt_task *task,
                        struct tt_text labels) {
    struct tt_workload *old = tt_own(task->workload);
    if (tt_text_equal(labels, old->labels))
        return;
    struct tt_workload *workload =
        tt_own(tt_tracker_workload(tracker, old->group, tt_text_of(old->name), labels));
    ((struct tt_task *)tt_own(task))->workload = workload;
    workload->holds++;
    old->holds--;
}

static void match_reports(struct tt_tracker *tracker, struct tt_unit *unit,
                          const struct tt_observation *seen) {
    for (size_t i = 0; i < unit->task_count; i++)
        tracker->reports[i] = NULL;
    for (size_t i = 0; i < seen->task_count; i++) {
        const struct tt_task_report *report = &seen->tasks[i];
        size_t slot = find_or_add_task(tracker, unit, report);
        if (slot == TT_MAX_TASKS)
            continue;
        tracker->reports[slot] = report;
        if (report->labels.len) /* other keys may have been chosen since the task was saved */
            tt_tracker_relabel(tracker, &unit->tasks[slot], report->labels);
        if (report->reserved[TT_CPU] > 0 || report->reserved[TT_MEMORY] > 0)
            tt_tracker_reserve(tracker, &unit->tasks[slot], report->reserved);
        if (report->stage)
            unit->tasks[slot].stage = report->stage;
        if (report->runs_last)
            unit->tasks[slot].flags |= TT_TASK_RUNS_LAST;
    }
}

static struct deadline *deadline_of(const struct tt_tracker *tracker, const struct tt_unit *unit) {
    return tracker->deadlines.head ? tt_table_find(&tracker->deadlines, tt_table_key(unit)) : NULL;
}

/* The scheduler tries again and again, perhaps with another answer. Only the first counts. */
static void follow_placement(struct tt_tracker *tracker, struct tt_unit *unit,
                             const struct tt_observation *seen, struct tt_sighting how) {
    const struct deadline *deadline = seen->shortage ? deadline_of(tracker, unit) : NULL;
    if (seen->shortage && (!unit->shortage || (deadline && deadline->queued_at))) {
        unit->since = TT_MAX(unit->since, seen->unplaced_since);
        struct tt_notice notice = {unit->since, tt_table_key(unit), seen->shortage_message};
        tt_tracker_count_unplaced(tracker, unit->group, seen->shortage, notice, how);
    }
    unit->shortage = (uint8_t)seen->shortage;
    if (seen->node_id.len && !tt_unit_is_placed(unit))
        place(tracker, unit, seen);
}

static void note_deadline(struct tt_tracker *tracker, const struct tt_unit *unit,
                          const struct tt_observation *seen) {
    struct deadline *deadline =
        seen->stop_by || seen->serve_by || seen->queued_at
            ? tt_table_ensure(&tracker->deadlines, tt_table_key(unit), sizeof *deadline)
            : deadline_of(tracker, unit);
    if (!deadline)
        return;
    deadline->stop_by = seen->stop_by ? seen->stop_by : deadline->stop_by;
    deadline->serve_by = seen->serve_by;
    deadline->queued_at = seen->queued_at;
}

void tt_units_expire(struct tt_tracker *tracker, int64_t now) {
    TT_EACH (struct deadline, deadline, &tracker->deadlines) {
        struct tt_unit *unit = tt_table_find(&tracker->units, tt_table_key(deadline));
        if (unit && deadline->stop_by && now > deadline->stop_by) {
            unit->flags |= TT_UNIT_OVERDUE;
            deadline->stop_by = 0;
        }
        if (unit && deadline->serve_by && now > deadline->serve_by) {
            tt_tracker_see_checks(tracker, unit, TT_CHECKS_FAIL, deadline->serve_by);
            deadline->serve_by = 0;
        }
        /* This one stays, so that the scheduler's first answer still counts if it ever comes. */
        if (unit && deadline->queued_at && now > deadline->queued_at + USUAL_QUEUE) {
            unit->shortage = TT_REASON_UNKNOWN;
            unit->since = TT_MAX(unit->since, deadline->queued_at);
        }
        if (!unit || !(deadline->stop_by || deadline->serve_by || deadline->queued_at))
            tt_table_remove(&tracker->deadlines, deadline);
    }
}

/* A scheduler may call it a reschedule when it replaces a unit that someone has stopped. */
static bool follows_a_stop(const struct tt_tracker *tracker, const struct tt_observation *seen) {
    const struct tt_unit *old = tt_tracker_find(tracker, seen->replaces);
    if (!old || !old->stop_reason || old->status >= TT_STATUS_FAILED)
        return false;
    for (size_t i = 0; i < old->task_count; i++)
        if (old->tasks[i].flags & (TT_TASK_IS_FAILED | TT_TASK_IS_LOST))
            return false;
    return true;
}

void tt_tracker_observe(struct tt_tracker *tracker, const struct tt_unit *unit,
                        const struct tt_observation *seen, struct tt_sighting how) {
    assert(tracker->changes.list.count == 0); /* the backlog's callback must not come back here */
    struct tt_unit *own = tt_own(unit);
    /* A predecessor is named again and again, so only a new unit or a restart is linked to it. */
    if (seen->replaces.len && (!own->version || seen->restarts_after))
        tt_replacements_note(tracker, own, seen->replaces);
    if (!own->seen_in)
        introduce(tracker, own, seen);
    /* With the flag set, the diff does not count it, not even once the old unit has gone. */
    if (seen->rescheduled && seen->replaces.len && follows_a_stop(tracker, seen))
        own->flags |= TT_UNIT_RESCHEDULED;
    follow_placement(tracker, own, seen, how);
    note_deadline(tracker, own, seen);
    match_reports(tracker, own, seen);
    tt_lifecycle_advance(own, seen, tracker->reports, &tracker->changes);
    own->version = seen->version;
    own->seen_in = TT_MAX(own->seen_in, how.listing);
    tt_unit_set_flag(own, TT_UNIT_ORPHAN | TT_UNIT_UNREADABLE, false);
    tt_changes_record(tracker, own, seen, how.silent);
    tt_fetches_note(tracker, own, seen);
    tt_unit_save(tracker, own);
    tt_changes_publish(tracker, own, how);
}

void tt_tracker_confirm(struct tt_tracker *tracker, const struct tt_unit *unit, uint32_t listing,
                        const struct tt_observation *seen) {
    struct tt_unit *own = tt_own(unit);
    own->seen_in = TT_MAX(own->seen_in, listing);
    if (!seen)
        return;
    introduce(tracker, own, seen);
    note_deadline(tracker, own, seen);
    own->shortage = (uint8_t)seen->shortage;
    tt_tracker_see_checks(tracker, unit, seen->checks, seen->failing_since);
    tt_fetches_note(tracker, own, seen);
}

void tt_tracker_discard(struct tt_tracker *tracker, const struct tt_unit *unit) {
    assert(tracker->task_count >= unit->task_count);
    tracker->task_count -= unit->task_count;
    tt_releases_let_go(unit);
    struct deadline *deadline = deadline_of(tracker, unit);
    if (deadline)
        tt_table_remove(&tracker->deadlines, deadline);
    free_unit(tracker, &tracker->units, tt_own(unit));
}

/* Its run may not have been recorded yet, or its successor may not have been linked to it. */
static bool has_more_to_tell(const struct tt_tracker *tracker, const struct tt_unit *unit) {
    const struct tt_runs *runs = unit->group->job->runs;
    if (unit->flags & TT_UNIT_RECURS)
        return !runs || unit->since > runs->succeeded_at;
    return unit->run && tracker->settings.traits.successors_are_unnamed &&
           unit->status >= TT_STATUS_FAILED && !(unit->flags & TT_UNIT_REPLACED);
}

size_t tt_tracker_remove(struct tt_tracker *tracker, const struct tt_unit *unit,
                         struct tt_sighting how) {
    struct tt_unit *own = tt_own(unit);
    tt_replacements_link_named(tracker);
    if (!how.silent)
        tt_trials_keep(tracker, own);
    if (has_more_to_tell(tracker, own) && !tt_table_find(&tracker->departed, tt_table_key(own))) {
        copy_unit(tracker, &tracker->departed, tt_table_key(own), own);
        tracker->is_unsettled = true;
    }
    size_t unseen_ends =
        tt_lifecycle_remove(own, tt_tracker_present(tracker), how.after_gap, &tracker->changes);
    tt_changes_publish(tracker, own, how);
    tt_tracker_discard(tracker, own);
    if (tracker->departed.count > DEPARTURES_BETWEEN_SETTLING + tracker->units.count / 8)
        tt_tracker_settle(tracker);
    return how.silent ? 0 : unseen_ends;
}

void tt_tracker_forget(struct tt_tracker *tracker, const struct tt_unit *unit) {
    tt_trials_keep(tracker, unit);
    tt_tracker_remove(tracker, unit, (struct tt_sighting){.silent = true});
}

const struct tt_unit *tt_tracker_rename(struct tt_tracker *tracker, const struct tt_unit *unit,
                                        struct tt_text id) {
    assert(!tt_tracker_find(tracker, id));
    tt_replacements_link_named(tracker);
    struct tt_unit *moved = copy_unit(tracker, &tracker->units, id, unit);
    free_unit(tracker, &tracker->units, tt_own(unit));
    tt_unit_save(tracker, moved);
    return moved;
}

void tt_tracker_see_successor(struct tt_tracker *tracker, const struct tt_unit *unit,
                              enum tt_successor successor) {
    struct tt_unit *own = tt_own(unit);
    uint16_t before = own->flags;
    tt_unit_set_flag(own, TT_UNIT_AWAITS_REPLACEMENT, successor == TT_SUCCESSOR_AWAITED);
    tt_unit_set_flag(own, TT_UNIT_REPLACED, successor == TT_HAS_SUCCESSOR);
    if (own->flags != before)
        tt_unit_save(tracker, own);
}

void tt_tracker_see_wait(struct tt_tracker *tracker, const struct tt_unit *unit, size_t task,
                         enum tt_reason reason) {
    unit->tasks[task].waits_for = (uint8_t)reason;
    tt_unit_save(tracker, tt_own(unit));
}

void tt_tracker_orphan(struct tt_tracker *tracker, const struct tt_unit *unit) {
    tt_unit_set_flag(tt_own(unit), TT_UNIT_ORPHAN, true);
    tt_unit_save(tracker, tt_own(unit));
}

void tt_tracker_doubt(const struct tt_unit *unit) {
    tt_unit_set_flag(tt_own(unit), TT_UNIT_UNREADABLE, true);
}

void tt_tracker_redate(struct tt_tracker *tracker, const struct tt_unit *unit, uint64_t version,
                       int64_t since) {
    struct tt_unit *own = tt_own(unit);
    own->version = version;
    own->since = since;
    tt_unit_save(tracker, own);
}
