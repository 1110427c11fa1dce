/* All that is known of one cluster. Sources put observations in; transitions come out. */
#ifndef TASKTALLY_CORE_LIFECYCLE_TRACKER_H
#define TASKTALLY_CORE_LIFECYCLE_TRACKER_H

#include "base/names.h"
#include "core/blame/domains.h"
#include "core/lifecycle/diff.h"
#include "core/lifecycle/failure_log.h"
#include "core/lifecycle/kv.h"
#include "core/lifecycle/transition.h"

struct tt_tracker_settings {
    int64_t outlier_window;
    const char *domain_keys[TT_DOMAIN_KINDS]; /* see struct tt_domains */
    bool timings;
    bool details;  /* transitions say which unit they are of, and what it exited with */
    bool messages; /* they and the failures have the scheduler's own words too */
    struct tt_failure_log *failures;   /* or NULL; it gets those that are not counted too */
    const struct tt_names *label_keys; /* what each task's `labels` are the values of; or NULL */
    /* The daemon's own clocks. `replay` has none, and goes by the times in its input. */
    int64_t (*wall_clock)(void), (*steady_clock)(void);
};

struct tt_sighting {
    bool silent; /* learn it, but count nothing */
    struct tt_position position;
    bool after_gap; /* of a removal: changes before it may have passed unseen */
};

struct tt_tracker *tt_tracker_new(const char *scheduler, struct tt_tracker_settings settings);
void tt_tracker_free(struct tt_tracker *tracker);

/* `call` runs when enough waits for an early flush. It may only take the pending transitions. */
void tt_tracker_on_backlog(struct tt_tracker *tracker, void (*call)(void *context, bool twice_over),
                           void *context);

/* While it is muted, every sighting is silent. */
void tt_tracker_mute(struct tt_tracker *tracker, bool muted);
bool tt_tracker_is_muted(const struct tt_tracker *tracker);

/* Its parts, each with an interface of its own. */
struct tt_directory *tt_tracker_directory(struct tt_tracker *tracker);
struct tt_kv *tt_tracker_kv(struct tt_tracker *tracker);
struct tt_journal *tt_tracker_journal(struct tt_tracker *tracker);
struct tt_outliers *tt_tracker_outliers(struct tt_tracker *tracker);
struct tt_problems *tt_tracker_problems(struct tt_tracker *tracker);

/* What has been counted and not yet sent. Whoever sends them takes them out. */
struct tt_transitions *tt_tracker_pending(struct tt_tracker *tracker);

/* For walking only: units come and go through the functions below. */
const struct tt_table *tt_tracker_units(const struct tt_tracker *tracker);
struct tt_unit *tt_tracker_find(const struct tt_tracker *tracker, struct tt_text id);
size_t tt_tracker_task_count(const struct tt_tracker *tracker);

/* Whether decoders must keep the messages of events. */
bool tt_tracker_wants_details(const struct tt_tracker *tracker);

/* The latest time in anything observed. It comes from the cluster's clocks, not from ours. */
int64_t tt_tracker_newest_time(const struct tt_tracker *tracker);
void tt_tracker_see_time(struct tt_tracker *tracker, int64_t time);

/* The present, for the outlier test. It starts at the wall clock's time, but never steps. */
int64_t tt_tracker_trial_time(const struct tt_tracker *tracker);
const struct tt_names *tt_tracker_label_keys(const struct tt_tracker *tracker);

/* The scheduler's versions have started afresh. Positions say which history they are from. */
void tt_tracker_begin_history(struct tt_tracker *tracker);
uint32_t tt_tracker_history(const struct tt_tracker *tracker);

/* Makes an unknown unit, with the observation's names and tasks but no history yet. */
struct tt_unit *tt_tracker_add(struct tt_tracker *tracker, const struct tt_observation *seen);

/* The caller has made sure that the observation is not older than what is known. */
void tt_tracker_observe(struct tt_tracker *tracker, struct tt_unit *unit,
                        const struct tt_observation *seen, struct tt_sighting how);

/*
 * Counts the unit as destroyed, unless silently, and frees it. Gives the number of its tasks that
 * get no end, because they may have ended in any way during a gap.
 */
size_t tt_tracker_remove(struct tt_tracker *tracker, struct tt_unit *unit, struct tt_sighting how);

/* Brings the streaks of failures up to date with the replacements that have been observed. */
void tt_tracker_link_replacements(struct tt_tracker *tracker);

/* Gives the task other values for the chosen labels. */
void tt_tracker_relabel(struct tt_tracker *tracker, struct tt_task *task, struct tt_text labels);

/* Moves the unit to an unused ID. The old pointer becomes invalid. */
struct tt_unit *tt_tracker_rename(struct tt_tracker *tracker, struct tt_unit *unit,
                                  struct tt_text id);

/* Call after changing a unit directly, so that the change is saved. */
void tt_tracker_touch(struct tt_tracker *tracker, struct tt_unit *unit);

/* Counts something that is not about a unit, unless the tracker is muted. */
void tt_tracker_count(struct tt_tracker *tracker, const struct tt_transition *transition);

/* True if a pending transition lacks tags that are on their way. */
bool tt_tracker_awaits_nodes(const struct tt_tracker *tracker);

/* Logs what a silent baseline after an outage has passed over, and resets that account. */
void tt_tracker_log_skipped(struct tt_tracker *tracker);
void tt_tracker_forget_skipped(struct tt_tracker *tracker);

#endif
