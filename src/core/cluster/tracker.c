#include "core/cluster/internal.h"

#include <stdlib.h>

enum { LONGEST_NAME = 200 };

static const struct tt_row_type name_type = {"cluster name", sizeof(struct tt_saved), 0},
                                outcome_type = TT_ROW_TYPE("outcome", struct tt_outcome, reason);

struct tt_tracker *tt_tracker_new(const char *scheduler, struct tt_tracker_settings settings) {
    static const struct tt_names no_keys;
    struct tt_tracker *tracker = tt_alloc(sizeof *tracker);
    tracker->settings = settings;
    tracker->settings.label_keys = settings.label_keys ? settings.label_keys : &no_keys;
    tracker->directory.scheduler = scheduler;
    tracker->shelf.journal = &tracker->journal;
    tracker->names = tt_shelf_open(&tracker->shelf, &name_type);
    tracker->outcomes = tt_shelf_open(&tracker->shelf, &outcome_type);
    tt_runs_open(tracker);
    tt_records_open(tracker);
    tt_change_log_open(tracker);
    /* A `seen_in` of 0 is left for what comes from the state file. */
    for (size_t i = 0; i < TT_KINDS; i++)
        tracker->listings[i] = 1;
    if (settings.steady_clock)
        tracker->trial_epoch = settings.wall_clock() - settings.steady_clock();
    return tracker;
}

void tt_tracker_free(struct tt_tracker *tracker) {
    if (!tracker)
        return;
    /* Rows that were never saved are about to be freed in bulk, behind the journal's back. */
    tracker->journal.enabled = false;
    while (tracker->journal.changed.count)
        tt_journal_pop(&tracker->journal);
    tt_replacements_link_named(tracker);
    tt_waits_prune(tracker, true);
    tt_units_free(tracker);
    tt_transitions_free(&tracker->pending);
    tt_directory_prune(&tracker->directory, true);
    free(tracker->directory.region);
    tt_change_log_free(&tracker->change_log);
    tt_shelf_free(&tracker->shelf);
    tt_journal_free(&tracker->journal);
    tt_buf_free(&tracker->key);
    free(tracker->past_trials.items);
    free(tracker->changes.list.items);
    free(tracker);
}

void tt_tracker_resume(struct tt_tracker *tracker) {
    if (tracker->names->table.head)
        tracker->directory.cluster = tt_table_key(tracker->names->table.head).data;
    TT_EACH (const struct tt_unit, unit, &tracker->units)
        tracker->has_runs |= unit->run != 0;
    tt_records_resume(tracker);
    tt_properties_resume(tracker);
    tt_change_log_resume(tracker);
    tt_outcomes_resume(tracker);
    tt_runs_resume(tracker);
}

static void release_departed(struct tt_tracker *tracker) {
    tt_units_free_departed(tracker);
    tt_outcomes_free_gone(tracker);
    tracker->is_unsettled = false;
}

void tt_tracker_settle(struct tt_tracker *tracker) {
    if (!tracker->is_unsettled)
        return;
    tt_replacements_link_named(tracker);
    tt_replacements_link_unnamed(tracker);
    tt_runs_record(tracker);
    release_departed(tracker);
}

void tt_tracker_tidy(struct tt_tracker *tracker, int64_t now, bool is_blind) {
    tt_trials_expire(tracker, 0);
    tt_waits_prune(tracker, false);
    tt_nodes_expire(tracker, now);
    tt_units_expire(tracker, now);
    tt_known_nodes_sweep(tracker, 0);
    if (!is_blind)
        tt_specs_expire(tracker, now);
    tt_change_log_expire(tracker, now);
    tt_directory_prune(&tracker->directory, false);
    tt_replacements_link_named(tracker);
    tt_replacements_link_unnamed(tracker);
    tt_records_expire(tracker, now);
    tt_properties_save(tracker);
    tt_runs_conclude(tracker, now, is_blind);
    release_departed(tracker);
}

void tt_tracker_prune(struct tt_tracker *tracker) {
    tt_tracker_settle(tracker);
    tt_known_nodes_sweep(tracker, 0);
    tt_directory_prune(&tracker->directory, false);
}

void tt_tracker_name_cluster(struct tt_tracker *tracker, struct tt_text name) {
    struct tt_entry *known = tracker->names->table.head;
    name = name.len ? tt_text_cut(name, LONGEST_NAME)
                    : tt_text_of(known ? tt_table_key(known).data : "unnamed");
    struct tt_entry *row = tt_rows_ensure(tracker->names, name);
    tracker->directory.cluster = tt_table_key(row).data;
    tt_saved_update(row);
    if (row != known)
        tt_saved_remove(known);
}

void tt_tracker_see_region(struct tt_tracker *tracker, struct tt_text region) {
    if (tracker->directory.region || region.len == 0)
        return;
    tt_text_store(&tracker->directory.region, region);
    if (tracker->settings.wall_clock)
        tt_tracker_name_cluster(tracker, region);
}

void tt_tracker_count(struct tt_tracker *tracker, struct tt_transition transition) {
    transition.time = transition.time ? transition.time : tt_tracker_present(tracker);
    transition.position.history = tracker->history;
    tt_transitions_add(&tracker->pending, &transition);
}

void tt_tracker_on_backlog(struct tt_tracker *tracker, void (*call)(void *context, bool twice_over),
                           void *context) {
    tracker->on_backlog = call;
    tracker->backlog_context = context;
}

void tt_tracker_mute(struct tt_tracker *tracker, bool muted) {
    tracker->muted = muted;
}

bool tt_tracker_is_muted(const struct tt_tracker *tracker) {
    return tracker->muted;
}

const struct tt_tracker_settings *tt_tracker_settings(const struct tt_tracker *tracker) {
    return &tracker->settings;
}

const struct tt_directory *tt_tracker_directory(const struct tt_tracker *tracker) {
    return &tracker->directory;
}

struct tt_shelf *tt_tracker_shelf(struct tt_tracker *tracker) {
    return &tracker->shelf;
}

struct tt_transitions *tt_tracker_pending(struct tt_tracker *tracker) {
    return &tracker->pending;
}

const struct tt_table *tt_tracker_units(const struct tt_tracker *tracker) {
    return &tracker->units;
}

size_t tt_tracker_task_count(const struct tt_tracker *tracker) {
    return tracker->task_count;
}

int64_t tt_tracker_newest_time(const struct tt_tracker *tracker) {
    return tracker->newest_time;
}

void tt_tracker_see_time(struct tt_tracker *tracker, int64_t time) {
    tracker->newest_time = TT_MAX(tracker->newest_time, time);
}

int64_t tt_tracker_trial_time(const struct tt_tracker *tracker) {
    return tracker->settings.steady_clock ? tracker->trial_epoch + tracker->settings.steady_clock()
                                          : tracker->newest_update;
}

void tt_tracker_begin_history(struct tt_tracker *tracker) {
    tracker->history++;
    tt_specs_begin_history(tracker);
    TT_EACH (struct tt_job, job, &tracker->directory.jobs)
        job->rollout = (struct tt_rollout){0};
}

uint32_t tt_tracker_history(const struct tt_tracker *tracker) {
    return tracker->history;
}
