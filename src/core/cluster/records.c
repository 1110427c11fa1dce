/* The recent trouble of copies and nodes. Few have any, so it is kept beside them. */
#include "core/cluster/internal.h"
#include "core/cluster/runs.h"

/* Two hours show whether three failures fell within one. */
#define MEMORY (2 * TT_HOUR)

/* A task that dies sooner than this, again and again, is in one burst of trouble. */
enum { QUICK_RUN_LOG = 6, BURST = 3 };

struct downs {
    struct tt_saved saved; /* keyed like its node */
    struct tt_recurrence times;
};

static const struct tt_row_type copy_type = TT_ROW_TYPE("copy", struct tt_record_of_copy,
                                                        was_found_failing),
                                downs_type = TT_ROW_TYPE("node downs", struct downs,
                                                         times.at[TT_RECURRENCES - 1]);

void tt_records_open(struct tt_tracker *tracker) {
    tracker->copies = tt_shelf_open(&tracker->shelf, &copy_type);
    tracker->downs = tt_shelf_open(&tracker->shelf, &downs_type);
}

static struct tt_record_of_copy *find(const struct tt_tracker *tracker,
                                      const struct tt_unit *unit) {
    return tracker->copies->table.head ? tt_table_find(&tracker->copies->table, tt_table_key(unit))
                                       : NULL;
}

const struct tt_record_of_copy *tt_tracker_record(const struct tt_tracker *tracker,
                                                  const struct tt_unit *unit) {
    static const struct tt_record_of_copy none;
    const struct tt_record_of_copy *record = find(tracker, unit);
    return record ? record : &none;
}

const struct tt_recurrence *tt_tracker_downs(const struct tt_tracker *tracker,
                                             const struct tt_node *node) {
    static const struct tt_recurrence none;
    const struct downs *downs = tt_table_find(&tracker->downs->table, tt_table_key(node));
    return downs ? &downs->times : &none;
}

void tt_tracker_see_checks(struct tt_tracker *tracker, const struct tt_unit *unit,
                           enum tt_checks checks, int64_t failing_since) {
    if (checks > TT_CHECKS_NONE)
        ((struct tt_group *)tt_own(unit->group))->has_checks = true;
    if (checks == TT_CHECKS_UNTOLD || checks == unit->checks)
        return;
    struct tt_unit *own = tt_own(unit);
    own->checks = (uint8_t)checks;
    tt_unit_save(tracker, own);
    failing_since = checks == TT_CHECKS_FAIL ? failing_since : 0;
    struct tt_record_of_copy *record =
        failing_since ? tt_rows_ensure(tracker->copies, tt_table_key(unit)) : find(tracker, unit);
    if (!record)
        return;
    record->was_found_failing = false;
    TT_SAVE(record, failing_since, failing_since);
}

void tt_tracker_find_failing(struct tt_tracker *tracker, const struct tt_unit *unit,
                             int64_t failing_by) {
    tt_tracker_see_checks(tracker, unit, TT_CHECKS_FAIL, failing_by);
    struct tt_record_of_copy *record = tt_rows_ensure(tracker->copies, tt_table_key(unit));
    TT_SAVE(record, was_found_failing, true);
}

void tt_tracker_hide_checks(const struct tt_group *group) {
    ((struct tt_group *)tt_own(group))->has_checks = false;
}

static bool is_in_burst(const struct tt_task *task) {
    return task->troubled_at && task->failure_streak >= BURST &&
           task->last_run_log <= QUICK_RUN_LOG;
}

/*
 * The streak speaks for a burst while it lasts. Once mended, it must not make a loop of the next
 * mishap, so only its latest failure stays. However long the scheduler waited, the one before was
 * of it.
 */
static void merge_burst(int64_t at[TT_RECURRENCES]) {
    do {
        memmove(at + 1, at + 2, (TT_RECURRENCES - 2) * sizeof *at);
        at[TT_RECURRENCES - 1] = 0;
    } while (at[1] && at[0] - at[1] < TT_STREAK_GAP);
}

/* A burst keeps only its latest failure, but its first says what can have caused it. */
static void note_first_failure(struct tt_record_of_copy *record, const struct tt_unit *unit,
                               const struct tt_task *task, int64_t time, int64_t count) {
    if (record->first_failed_at && time - record->failures.at[0] < TT_LOOP_SPAN / 2)
        return;
    /* Failures that come to light together are taken to have had the usual delays between them. */
    int64_t delay = TT_MIN(count * 20 * TT_SECOND, 5 * TT_MINUTE),
            span = (count - 1) * ((TT_SECOND << task->last_run_log) + delay);
    record->first_failed_at = TT_MAX(time - span, unit->created_at);
    record->first_run_log = task->last_run_log;
    record->born_at = unit->created_at;
}

void tt_records_note_failures(struct tt_tracker *tracker, const struct tt_unit *unit,
                              const struct tt_change *change, int64_t lag) {
    if (tt_job_is_batch(unit->group->job))
        return;
    struct tt_record_of_copy *record = tt_rows_ensure(tracker->copies, tt_table_key(unit));
    int64_t *at = record->failures.at, time = change->time + lag, count = (int64_t)change->amount;
    note_first_failure(record, unit, change->task, time, count);
    count = is_in_burst(change->task) ? 1 : count;
    /* Failures that were not seen one by one are taken to have come evenly. */
    int64_t step = TT_MAX(0, time - TT_MAX(at[0], unit->created_at)) / TT_MAX(count, 1);
    for (int64_t i = 0; i < TT_MIN(count, TT_RECURRENCES); i++)
        tt_recurrence_add(&record->failures, time - i * step);
    if (is_in_burst(change->task))
        merge_burst(at);
    if (change->task->last_run_log > QUICK_RUN_LOG)
        tt_recurrence_add(&record->slow_failures, time);
    tt_saved_update(record);
}

bool tt_records_inherit_slow(struct tt_tracker *tracker, const struct tt_unit *successor,
                             const struct tt_unit *old) {
    struct tt_recurrence slow = tt_tracker_record(tracker, old)->slow_failures;
    if (!slow.at[0] || old->status < TT_STATUS_FAILED)
        return false;
    struct tt_record_of_copy *record = tt_rows_ensure(tracker->copies, tt_table_key(successor));
    for (size_t i = 0; i < TT_RECURRENCES; i++)
        tt_recurrence_add(&record->slow_failures, slow.at[i]);
    tt_saved_update(record);
    return tt_recurrence_since(&slow, TT_LOOP_SPAN, successor->created_at) != 0;
}

void tt_records_inherit(struct tt_tracker *tracker, const struct tt_unit *successor,
                        const struct tt_unit *old) {
    const struct tt_record_of_copy *before = tt_tracker_record(tracker, old);
    struct tt_recurrence failures = before->failures;
    if (!failures.at[0])
        return;
    struct tt_record_of_copy *record = tt_rows_ensure(tracker->copies, tt_table_key(successor));
    for (size_t i = 0; i < TT_RECURRENCES; i++)
        tt_recurrence_add(&record->failures, failures.at[i]);
    if (before->first_failed_at) {
        record->first_failed_at = before->first_failed_at;
        record->first_run_log = before->first_run_log;
        record->born_at = before->born_at;
    }
    /* A first look meets a successor's failures before it knows whose burst they go on with. */
    for (size_t i = 0; i < successor->task_count; i++) {
        if (is_in_burst(&successor->tasks[i])) {
            merge_burst(record->failures.at);
            break;
        }
    }
    tt_saved_update(record);
}

void tt_tracker_excuse(struct tt_tracker *tracker, const struct tt_unit *unit, bool by_node,
                       int64_t since) {
    const struct tt_runs *runs = unit->group->job->runs;
    if (by_node && !(unit->flags & TT_UNIT_FAILED_BY_NODE) && runs && runs->bad_id &&
        tt_text_is(tt_table_key(unit), runs->bad_id))
        tt_runs_excuse_failure(tt_own(runs));
    tt_unit_set_flag(tt_own(unit), TT_UNIT_FAILED_BY_NODE, by_node);
    struct tt_record_of_copy *record = by_node ? find(tracker, unit) : NULL;
    if (!record)
        return;
    record->failures = (struct tt_recurrence){0};
    struct tt_recurrence earlier = {0};
    for (size_t i = 0; i < TT_RECURRENCES; i++)
        if (record->slow_failures.at[i] < TT_MAX(since, unit->created_at))
            tt_recurrence_add(&earlier, record->slow_failures.at[i]);
    record->slow_failures = earlier;
    tt_saved_update(record);
}

void tt_records_note_downs(struct tt_tracker *tracker, const struct tt_node *node, int64_t time,
                           const struct tt_recurrence *all) {
    if (!time && !all->at[0])
        return;
    struct downs *downs = tt_rows_ensure(tracker->downs, tt_table_key(node));
    if (all->at[0])
        downs->times = *all;
    else
        tt_recurrence_add(&downs->times, time);
    tt_saved_update(downs);
}

void tt_records_resume(struct tt_tracker *tracker) {
    TT_EACH (struct tt_saved, saved, &tracker->copies->table)
        tt_saved_bound(saved);
    TT_EACH (struct tt_saved, saved, &tracker->downs->table)
        tt_saved_bound(saved);
    TT_EACH (const struct tt_unit, unit, &tracker->units)
        tt_tracker_see_checks(tracker, unit, unit->checks, 0);
}

void tt_records_expire(struct tt_tracker *tracker, int64_t now) {
    TT_EACH (struct tt_record_of_copy, record, &tracker->copies->table)
        if ((!record->failing_since &&
             now - TT_MAX(record->failures.at[0], record->slow_failures.at[0]) > MEMORY) ||
            !tt_tracker_find(tracker, tt_table_key(record)))
            tt_saved_remove(record);
    TT_EACH (struct downs, downs, &tracker->downs->table)
        if (now - downs->times.at[0] > MEMORY)
            tt_saved_remove(downs);
}
