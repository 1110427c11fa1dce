/*
 * All that is known of one cluster. Sources report to it (reports.h), transitions come out of it,
 * and judgement reads it. Nothing outside this folder changes what it holds.
 */
#ifndef TASKTALLY_CORE_CLUSTER_TRACKER_H
#define TASKTALLY_CORE_CLUSTER_TRACKER_H

#include "tasktally/base/names.h"
#include "tasktally/core/cluster/changes.h"
#include "tasktally/core/cluster/failure_log.h"
#include "tasktally/core/cluster/trial.h"
#include "tasktally/core/saved/shelf.h"

/* Where schedulers differ in what their reports mean. */
struct tt_traits {
    bool groups_stand_alone;     /* each is a job of its own, even if it shares the job's name */
    bool successors_are_unnamed; /* no unit says whose place it takes */
};

struct tt_tracker_settings {
    struct tt_traits traits;
    const char *unit_noun; /* for sentences; or NULL */
    int64_t outlier_window;
    bool timings;
    bool details;  /* transitions say which unit they are of, and what it exited with */
    bool messages; /* they and the failures have the scheduler's own words too */
    struct tt_failure_log *failures;   /* or NULL; it gets those that are not counted too */
    const struct tt_names *label_keys; /* what each task's `labels` are the values of; or NULL */
    /* The daemon's own clocks. `replay` has none, and goes by the times in its input. */
    int64_t (*wall_clock)(void), (*steady_clock)(void);
};

struct tt_tracker *tt_tracker_new(const char *scheduler, struct tt_tracker_settings settings);
void tt_tracker_free(struct tt_tracker *tracker);

/* `call` runs when enough waits for an early flush. It may only take the pending transitions. */
void tt_tracker_on_backlog(struct tt_tracker *tracker, void (*call)(void *context, bool twice_over),
                           void *context);

/* What has been counted and not yet sent. Whoever sends them takes them out. */
struct tt_transitions *tt_tracker_pending(struct tt_tracker *tracker);

/* True if a pending transition lacks tags that are on their way. */
bool tt_tracker_awaits_nodes(const struct tt_tracker *tracker);

/* The rows that sources and judgement save with this cluster. Its journal is the tracker's. */
struct tt_shelf *tt_tracker_shelf(struct tt_tracker *tracker);

/* The store adds each saved unit bare, and fills it in or discards it. Then it resumes. */
struct tt_unit *tt_tracker_restore(struct tt_tracker *tracker, const struct tt_observation *names);
void tt_tracker_discard(struct tt_tracker *tracker, const struct tt_unit *unit);
void tt_tracker_resume(struct tt_tracker *tracker);

/* Takes what removed units still had to tell into the saved rows. Call it before a commit. */
void tt_tracker_settle(struct tt_tracker *tracker);

/*
 * Makes it ready to be judged: links replacements, brings recurring jobs up to `now`, and frees and
 * numbers what is in the directory. While `is_blind`, no launch counts as missed.
 */
void tt_tracker_tidy(struct tt_tracker *tracker, int64_t now, bool is_blind);

/*
 * Whether the unit's node is to blame for its latest failure, which its successor then forgets.
 * Long runs that failed before it came there, or before the node's trouble began `since`, stay.
 */
void tt_tracker_excuse(struct tt_tracker *tracker, const struct tt_unit *unit, bool by_node,
                       int64_t since);

/* The rest only read. */

const struct tt_tracker_settings *tt_tracker_settings(const struct tt_tracker *tracker);
const struct tt_directory *tt_tracker_directory(const struct tt_tracker *tracker);
const struct tt_table *tt_tracker_units(const struct tt_tracker *tracker);
const struct tt_unit *tt_tracker_find(const struct tt_tracker *tracker, struct tt_text id);
size_t tt_tracker_task_count(const struct tt_tracker *tracker);

/* A task that waits, as its scheduler tells it. Only `state` is never NULL. */
struct tt_wait {
    struct tt_entry entry; /* keyed by its unit's ID, NUL, its name */
    char *state, *image, *message;
    bool is_unfetched; /* the image is what it waits for */
};

/* NULL unless the source has described that task's present wait. */
const struct tt_wait *tt_tracker_wait(const struct tt_tracker *tracker, const struct tt_unit *unit,
                                      const char *task);

/*
 * The image or URL that a task cannot fetch; or NULL. It goes by the unit's present wait. If there
 * is none, or the unit is NULL, it goes by the latest failure of any copy.
 */
const char *tt_tracker_unfetched(const struct tt_tracker *tracker, const struct tt_unit *unit,
                                 const struct tt_workload *workload);

/* The registry or the artifacts' host from which the unit cannot fetch; or the empty text. */
struct tt_text tt_tracker_awaited_host(const struct tt_tracker *tracker, const struct tt_unit *unit,
                                       enum tt_reason reason);

/* Calls `visit` with each image that a job's spec names. */
void tt_tracker_each_image(const struct tt_tracker *tracker,
                           void (*visit)(void *context, const struct tt_job *job,
                                         struct tt_text image),
                           void *context);

/* Three failures of one copy within this are a crash loop, however long it ran between. */
#define TT_LOOP_SPAN TT_HOUR

/* What is remembered of a service's copy that has lately failed, or fails its checks. */
struct tt_record_of_copy {
    struct tt_saved saved;         /* keyed like its unit */
    int64_t failing_since;         /* its checks; 0 if they have never passed */
    struct tt_recurrence failures; /* its predecessors' too. A quick loop counts as one. */
    /* Those that ended a long run. They outlast a burst, and a bad node's later failures. */
    struct tt_recurrence slow_failures;
    /* The first of its present run of failures, and the `last_run_log` of that attempt. */
    int64_t first_failed_at, first_run_log;
    int64_t born_at;           /* when the unit that had it was made */
    int64_t was_found_failing; /* so its checks began to fail at any time up to `failing_since` */
};

/* Each is all zero if there is nothing to tell. A node's are the times at which it went down. */
const struct tt_record_of_copy *tt_tracker_record(const struct tt_tracker *tracker,
                                                  const struct tt_unit *unit);
const struct tt_recurrence *tt_tracker_downs(const struct tt_tracker *tracker,
                                             const struct tt_node *node);

/* A run that the scheduler itself calls failed, whether or not any of its units is left. */
struct tt_outcome {
    struct tt_saved saved; /* its key begins with its ID and a NUL */
    int64_t run, recurs, created_at, failed_at, reason;
    const struct tt_workload *workload; /* held */
    uint32_t seen_in;
    bool is_gone;
};

const struct tt_table *tt_tracker_outcomes(const struct tt_tracker *tracker);

/* Those of units that have been removed within the outlier window. */
const struct tt_trial *tt_tracker_past_trials(const struct tt_tracker *tracker, size_t *count);

/* The latest time in anything reported. It comes from the cluster's clocks, not from ours. */
int64_t tt_tracker_newest_time(const struct tt_tracker *tracker);

/* The present, for the outlier test. It starts at the wall clock's time, but never steps. */
int64_t tt_tracker_trial_time(const struct tt_tracker *tracker);

/* How often the scheduler's versions have started afresh. Positions say which time they are of. */
uint32_t tt_tracker_history(const struct tt_tracker *tracker);
bool tt_tracker_is_muted(const struct tt_tracker *tracker);

/* Whether decoders must keep the messages of events. */
static inline bool tt_tracker_wants_details(const struct tt_tracker *tracker) {
    return tt_tracker_settings(tracker)->messages;
}

#endif
