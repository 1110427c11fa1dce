/* What the files of this folder share. */
#ifndef TASKTALLY_CORE_CLUSTER_INTERNAL_H
#define TASKTALLY_CORE_CLUSTER_INTERNAL_H

#include "core/cluster/runs.h"
#include "tasktally/base/buf.h"
#include "tasktally/core/cluster/reports.h"

struct tt_change_log {
    struct tt_rows *rows; /* the oldest first */
    struct tt_table by_id, changed;
    struct tt_saved *untaken; /* the oldest that has not been taken, or NULL */
    uint32_t round;
    int64_t started_at;
    bool knows_nodes; /* so any other is new */
    /* What the next reports are compared with. */
    struct tt_rows *specs, *nodes, *notes;
};

struct tt_tracker {
    struct tt_tracker_settings settings;
    struct tt_directory directory;
    struct tt_table deadlines; /* of the units that are stopping */
    struct tt_table units;
    size_t task_count;
    struct tt_table waits, fetches, reservations;
    uint32_t listings[TT_KINDS];

    struct tt_journal journal;
    struct tt_shelf shelf;
    struct tt_rows *names, *copies, *downs, *outcomes, *runs, *failed_runs;
    uint32_t run_round;
    struct tt_change_log change_log;

    /* Copies of removed units, which stay until their runs and successors have been looked at. */
    struct tt_table departed;
    bool is_unsettled; /* something has departed */
    bool has_runs;     /* some unit has been part of a run */
    TT_VECTOR(struct tt_link) links;
    TT_VECTOR(struct tt_trial) past_trials; /* each holds its node and job */

    struct tt_transitions pending;
    int64_t newest_time;
    int64_t newest_update; /* like newest_time, but without the times that nodes report */
    int64_t trial_epoch;   /* the wall clock less the steady one, at the start */
    uint32_t history;
    bool muted;
    uint64_t skipped[TT_ALLOC_RESCHEDULE + 1]; /* lifecycle counts that were observed silently */
    void (*on_backlog)(void *context, bool twice_over);
    void *backlog_context;

    /* Room for the report in hand, kept between calls to save allocating it. */
    struct tt_buf key;
    struct tt_changes changes;
    const struct tt_task_report *reports[TT_MAX_TASKS];
};

/* What a task reserves until it is told otherwise, and once it has let go. */
extern const float tt_nothing_reserved[TT_RESOURCE_COUNT];

/* Everything in a tracker is const to the outside, and this folder alone takes that away. */
static inline void *tt_own(const void *part) {
    return (void *)part;
}

static inline void tt_unit_save(struct tt_tracker *tracker, struct tt_unit *unit) {
    tt_journal_change(&tracker->journal, &unit->row, TT_ROW_UNIT);
}

/* What the scheduler does not date is dated when it is found. */
static inline int64_t tt_tracker_present(const struct tt_tracker *tracker) {
    return tracker->settings.wall_clock ? tracker->settings.wall_clock() : tracker->newest_time;
}

/* tracker.c. It queues the count, and takes over its detail. */
void tt_tracker_count(struct tt_tracker *tracker, struct tt_transition transition);

/* changes.c */
struct tt_found_change {
    enum tt_cluster_change_kind kind;
    enum tt_change_effect effect;
    struct tt_text subject; /* the key of its job or node */
    const char *node_name;
    uint64_t token; /* tells it from the subject's other changes */
    int64_t time;
    bool is_first_sight; /* nothing was known of its subject */
    const char *deed;    /* what follows the subject's name in its summary */
    const char *phrase;  /* NULL for the same as its summary */
};

void tt_change_log_open(struct tt_tracker *tracker);
void tt_change_log_resume(struct tt_tracker *tracker);
void tt_change_log_add(struct tt_tracker *tracker, const struct tt_found_change *found);
void tt_change_log_expire(struct tt_tracker *tracker, int64_t now);
void tt_change_log_free(struct tt_change_log *log);

static inline uint64_t tt_mix(uint64_t a, uint64_t b) {
    uint64_t both[] = {a, b};
    return tt_text_fingerprint((struct tt_text){(const char *)both, sizeof both});
}

/* A row holds only numbers, so its text is the key of a note: the row's key, NUL, the text. */
void tt_note_set(struct tt_tracker *tracker, const void *row, struct tt_saved **note,
                 struct tt_text text);
const char *tt_note_text(const void *row, const struct tt_saved *note);

/* job_changes.c and node_changes.c. The first two give where a row keeps its note, or NULL. */
struct tt_saved **tt_specs_note_of(struct tt_tracker *tracker, struct tt_text key);
struct tt_saved **tt_known_nodes_note_of(struct tt_tracker *tracker, struct tt_text key);
void tt_specs_open(struct tt_tracker *tracker);
void tt_specs_sweep(struct tt_tracker *tracker, const struct tt_listing *listing);
void tt_specs_begin_history(struct tt_tracker *tracker);
void tt_specs_expire(struct tt_tracker *tracker, int64_t now);
void tt_known_nodes_open(struct tt_tracker *tracker);
void tt_known_nodes_see(struct tt_tracker *tracker, const struct tt_node *node,
                        const struct tt_node_report *report);
/* It finds those that have gone. A `listing` of 0 is none. */
void tt_known_nodes_sweep(struct tt_tracker *tracker, uint32_t listing);

/* directory.c */
const struct tt_workload *tt_tracker_workload(struct tt_tracker *tracker,
                                              const struct tt_group *group, struct tt_text name,
                                              struct tt_text labels);
void tt_directory_prune(struct tt_directory *directory, bool all);

/* units.c */
/* Each marks those whose time has run out: nodes as down, and units as overdue. */
void tt_nodes_expire(struct tt_tracker *tracker, int64_t now);
void tt_properties_see(struct tt_node *node, const struct tt_node_report *report);
void tt_properties_save(struct tt_tracker *tracker);
void tt_properties_resume(struct tt_tracker *tracker);
void tt_releases_let_go(const struct tt_unit *unit);
void tt_releases_free(struct tt_group *group);
void tt_units_expire(struct tt_tracker *tracker, int64_t now);

void tt_units_free_departed(struct tt_tracker *tracker);
void tt_units_free(struct tt_tracker *tracker);

/* counting.c. Both deal with the tracker's `changes`, which the second then empties. */
void tt_changes_record(struct tt_tracker *tracker, struct tt_unit *unit,
                       const struct tt_observation *seen, bool silent);
void tt_changes_publish(struct tt_tracker *tracker, const struct tt_unit *unit,
                        struct tt_sighting how);

/* waits.c. It frees those whose unit is gone, or all. */
void tt_waits_prune(struct tt_tracker *tracker, bool all);

/* Notes what the tasks that keep failing could not fetch. It is pruned with the waits. */
void tt_fetches_note(struct tt_tracker *tracker, const struct tt_unit *unit,
                     const struct tt_observation *seen);

/* records.c. `lag` is how far the node's clock is behind, and `all` the scheduler's own list, if
 * any. */
void tt_records_open(struct tt_tracker *tracker);
void tt_records_resume(struct tt_tracker *tracker);
void tt_records_note_failures(struct tt_tracker *tracker, const struct tt_unit *unit,
                              const struct tt_change *change, int64_t lag);
void tt_records_note_downs(struct tt_tracker *tracker, const struct tt_node *node, int64_t time,
                           const struct tt_recurrence *all);
/* Gives whether the old copy was in a loop of long runs. */
bool tt_records_inherit_slow(struct tt_tracker *tracker, const struct tt_unit *successor,
                             const struct tt_unit *old);
void tt_records_inherit(struct tt_tracker *tracker, const struct tt_unit *successor,
                        const struct tt_unit *old);
void tt_records_expire(struct tt_tracker *tracker, int64_t now);

/* trial.c */
void tt_trials_keep(struct tt_tracker *tracker, const struct tt_unit *unit);
void tt_trials_expire(struct tt_tracker *tracker, size_t at_least);

/* replacements.c. A list gives units in any order, so links are noted first and followed later. */
struct tt_link {
    char *successor, *predecessor;
    int64_t time;
};
void tt_replacements_note(struct tt_tracker *tracker, const struct tt_unit *successor,
                          struct tt_text predecessor);
void tt_replacements_link_named(struct tt_tracker *tracker);
void tt_replacements_link_unnamed(struct tt_tracker *tracker);

/* outcomes.c */
void tt_outcomes_resume(struct tt_tracker *tracker);
void tt_outcomes_free_gone(struct tt_tracker *tracker);

/* runs.c. The second counts successes and failures, and the third missed launches too. */
void tt_runs_open(struct tt_tracker *tracker);
void tt_runs_record(struct tt_tracker *tracker);
void tt_runs_conclude(struct tt_tracker *tracker, int64_t now, bool is_blind);
void tt_runs_resume(struct tt_tracker *tracker);

#endif
