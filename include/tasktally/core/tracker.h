/* All that is known of one cluster. Sources put observations in; transitions come out. */
#ifndef TASKTALLY_CORE_TRACKER_H
#define TASKTALLY_CORE_TRACKER_H

#include "tasktally/core/lifecycle.h"
#include "tasktally/core/notes.h"
#include "tasktally/core/transition.h"

struct tt_tracker_settings {
    int64_t outlier_window;
    bool timings, details;
};

struct tt_tracker {
    struct tt_tracker_settings settings;
    struct tt_directory directory;
    struct tt_table units;
    struct tt_notes notes;
    struct tt_journal journal;
    struct tt_outliers *outliers;
    struct tt_transitions pending;
    size_t task_count;
    int64_t newest_time; /* in anything observed */
    int64_t contact_at, contact_saved_at;
    bool muted;                                /* all sightings are silent */
    uint64_t skipped[TT_ALLOC_RESCHEDULE + 1]; /* lifecycle counts that were observed silently */

    /* Called when enough waits for an early flush. It may only drain `pending`. */
    void (*on_backlog)(void *context, bool twice_over);
    void *backlog_context;

    struct tt_changes changes;
    const struct tt_task_report *reports[TT_MAX_TASKS];
};

struct tt_sighting {
    bool silent; /* learn it, but count nothing */
    struct tt_position position;
};

struct tt_tracker *tt_tracker_new(const char *scheduler, struct tt_tracker_settings settings);
void tt_tracker_free(struct tt_tracker *tracker);

static inline struct tt_unit *tt_tracker_find(const struct tt_tracker *tracker, struct tt_text id) {
    return tt_table_find(&tracker->units, id);
}

/* Makes an unknown unit, with the observation's names and tasks but no history yet. */
struct tt_unit *tt_tracker_add(struct tt_tracker *tracker, const struct tt_observation *seen);

/* The caller has made sure that the observation is not older than what is known. */
void tt_tracker_observe(struct tt_tracker *tracker, struct tt_unit *unit,
                        const struct tt_observation *seen, struct tt_sighting how);

/* Counts the unit as destroyed, unless silently, and frees it. */
void tt_tracker_remove(struct tt_tracker *tracker, struct tt_unit *unit, struct tt_sighting how);

/* Moves the unit to an unused ID. The old pointer becomes invalid. */
struct tt_unit *tt_tracker_rename(struct tt_tracker *tracker, struct tt_unit *unit,
                                  struct tt_text id);

static inline void tt_tracker_touch(struct tt_tracker *tracker, struct tt_unit *unit) {
    tt_journal_change(&tracker->journal, &unit->row, TT_ROW_UNIT);
}

/* True if a pending transition lacks tags that are on their way. */
bool tt_tracker_awaits_nodes(const struct tt_tracker *tracker);

/* Logs what a silent baseline after an outage has passed over, and resets that account. */
void tt_tracker_log_skipped(struct tt_tracker *tracker);

#endif
