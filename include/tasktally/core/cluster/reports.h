/*
 * All that a source can tell the tracker. It gets const pointers back, which are good until the
 * loop turns, or for as long as a unit has them. All text in a report is borrowed.
 */
#ifndef TASKTALLY_CORE_CLUSTER_REPORTS_H
#define TASKTALLY_CORE_CLUSTER_REPORTS_H

#include "tasktally/base/buf.h"
#include "tasktally/core/cluster/cron.h"
#include "tasktally/core/cluster/tracker.h"

/* How something came to be known. */
struct tt_sighting {
    bool silent; /* it is the past: learn it, but count nothing */
    struct tt_position position;
    uint32_t listing; /* of a unit: the latest listing that it is known to belong in, or 0 */
    bool after_gap;   /* of a removal: changes before it may have passed unseen */
};

/* The cluster. */

/* While it is muted, every sighting is silent. */
void tt_tracker_mute(struct tt_tracker *tracker, bool muted);

/* Logs what a silent baseline after an outage has passed over, and resets that account. */
void tt_tracker_log_skipped(struct tt_tracker *tracker);
void tt_tracker_forget_skipped(struct tt_tracker *tracker);
void tt_tracker_see_time(struct tt_tracker *tracker, int64_t time);

/* The first region that is not empty stays, and names a cluster that is watched. */
void tt_tracker_see_region(struct tt_tracker *tracker, struct tt_text region);

/* It is saved. If it is empty, the known one stays, or else the cluster is "unnamed". */
void tt_tracker_name_cluster(struct tt_tracker *tracker, struct tt_text name);

/* The scheduler's versions have started afresh. */
void tt_tracker_begin_history(struct tt_tracker *tracker);

/* Listings. Whatever is reported after one has begun counts as being in it. */

enum tt_kind { TT_KIND_NODE, TT_KIND_JOB, TT_KIND_OUTCOME, TT_KIND_UNIT, TT_KINDS };

struct tt_listing {
    enum tt_kind kind;
    uint32_t number;
    struct tt_text namespace; /* empty for all */
    const char *group;        /* of jobs: their only group */
};

/* Gives its number, which is above 1. Listings may overlap, and one that fails is never ended. */
uint32_t tt_listing_begin(struct tt_tracker *tracker, enum tt_kind kind);
uint32_t tt_listing_latest(const struct tt_tracker *tracker, enum tt_kind kind);

/* Removes what a whole listing lacked. Of units, only the source can tell what an absence means. */
void tt_listing_end(struct tt_tracker *tracker, const struct tt_listing *listing);
bool tt_listing_lacks(const struct tt_listing *listing, const struct tt_unit *unit);
bool tt_listing_misses(const struct tt_listing *listing, uint32_t seen_in, const char *namespace);
size_t tt_listing_count_absent(const struct tt_tracker *tracker, const struct tt_listing *listing);

/* Nodes. */

/* Its value is the two with a space between, as "ubuntu 24.04". Most have only one of them. */
struct tt_property_report {
    struct tt_text name, version;
};

struct tt_node_report {
    struct tt_text id, name, datacenter, class, pool;
    struct tt_text chosen[TT_MAX_CHOSEN];
    struct tt_property_report properties[TT_PROPERTIES];
    bool is_partial; /* its `chosen` only fill in what is not known, and it may lack properties */
    bool retired;
    enum tt_node_state state;
    int64_t down_since; /* or 0. Of a node that is up: when it last came up. */
    int64_t due_at;     /* unless it is reported ready by then, it has died at `down_since`; or 0 */
    double cpu_per_core; /* or 0 */
    bool is_disconnected;
    struct tt_text fault;       /* empty if it reports none */
    int64_t fault_since;        /* or 0 */
    struct tt_recurrence downs; /* if the scheduler remembers them; else they are noted as seen */
    struct tt_text boot_id;     /* if the scheduler tells */
    int64_t created_at;         /* likewise */
};

/* Finds it, or makes one that has only an ID. */
const struct tt_node *tt_tracker_node(struct tt_tracker *tracker, struct tt_text id);
const struct tt_node *tt_tracker_see_node(struct tt_tracker *tracker,
                                          const struct tt_node_report *report);

/* For answers that tell only `chosen`, `properties`, `down_since` and `cpu_per_core`, or a state.
 */
void tt_tracker_see_node_details(struct tt_tracker *tracker, const struct tt_node *node,
                                 const struct tt_node_report *report);
void tt_tracker_see_node_state(const struct tt_node *node, enum tt_node_state state);

/* It keeps its tags for the counts of the units that it leaves, and goes with the last of them. */
void tt_tracker_remove_node(const struct tt_node *node);

/* True the first time that it is called for a node that nothing has described. It is then awaited.
 */
bool tt_tracker_ask_about_node(const struct tt_node *node);
void tt_tracker_await_node(const struct tt_node *node, bool awaited);
void tt_tracker_await_no_node(struct tt_tracker *tracker);

/* Jobs and their groups. */

struct tt_job_report {
    enum tt_job_kind kind;
    bool stopped;
    int64_t submitted_at; /* 0 leaves it as it is */
    uint64_t version;     /* a rollout from before it no longer matters */
    struct tt_text meta[TT_MAX_CHOSEN];
};

struct tt_group_report {
    struct tt_text name;
    uint32_t desired;
    bool always_replaces;
};

/* Each finds it, or makes one that has only names. A job needs `group` only if that stands alone.
 */
const struct tt_job *tt_tracker_job(struct tt_tracker *tracker, struct tt_text namespace,
                                    struct tt_text id, struct tt_text group);
const struct tt_group *tt_tracker_group(struct tt_tracker *tracker, struct tt_text namespace,
                                        struct tt_text job, struct tt_text name);

void tt_tracker_see_job(struct tt_tracker *tracker, const struct tt_job *job,
                        const struct tt_job_report *report);

/* These are all of its groups that are to be kept at a strength. */
void tt_tracker_see_groups(struct tt_tracker *tracker, const struct tt_job *job,
                           const struct tt_group_report *groups, size_t count);

/* What its owner has asked of a job. The tracker finds the job's changes in these. */
struct tt_spec_report {
    struct tt_text object; /* its name, where several objects can make up one job */
    uint64_t incarnation;  /* tells it from an earlier one of that name */
    uint64_t serial;       /* differs after each edit */
    bool is_in_order; /* serials only rise, even across incarnations, so a lower one is a replay */
    uint64_t digest;  /* of all that it runs, but not of how many copies; 0 if not known */
    const char *version_noun; /* as "revision"; NULL if it has no `version` */
    uint64_t version;         /* the number that its users know it by */
    struct tt_text images;    /* as tt_images_add writes them */
    int64_t edited_at;        /* or 0 */
    bool is_first;            /* it has never been edited */
    bool is_stopped, has_copies;
    uint64_t copies;
};

/* Appends an image's name, without any credentials. A long list is cut short. */
void tt_images_add(struct tt_buf *images, struct tt_text image);

void tt_tracker_see_spec(struct tt_tracker *tracker, const struct tt_job *job,
                         const struct tt_spec_report *report);

/* `serial` is that of the deleted spec, where they are in order and it is known; or else 0. */
void tt_tracker_remove_spec(struct tt_tracker *tracker, const struct tt_job *job,
                            struct tt_text object, uint64_t serial);

/* What its units or runs show of it. A submission answers for the failures before it. */
void tt_tracker_infer_kind(const struct tt_job *job, enum tt_job_kind kind);
void tt_tracker_infer_submission(const struct tt_job *job, int64_t time);
void tt_tracker_hide_job(const struct tt_job *job, bool hidden);

/* Nothing describes it any more. Unless it `has_stopped`, what is left of it is still judged. */
void tt_tracker_remove_job(struct tt_tracker *tracker, const struct tt_job *job, bool has_stopped);

/* What a count is about, for those who get details. */
struct tt_notice {
    int64_t time;
    struct tt_text id, message;
};

/* Counts its end too, so a rollout whose end has been seen before must come silently. */
void tt_tracker_see_rollout(struct tt_tracker *tracker, const struct tt_job *job,
                            struct tt_rollout rollout, struct tt_notice notice,
                            struct tt_sighting how);

/* Where a copy has no unit until it has a node: so many more of them wait, or fewer. */
void tt_tracker_add_unplaced(const struct tt_group *group, int64_t change, enum tt_reason shortage,
                             int64_t since);
void tt_tracker_count_unplaced(struct tt_tracker *tracker, const struct tt_group *group,
                               enum tt_reason shortage, struct tt_notice notice,
                               struct tt_sighting how);

/* Runs. */

struct tt_timetable {
    enum { TT_ON_DEMAND, TT_ON_SCHEDULE, TT_SUSPENDED } kind;
    const struct tt_text *crons;
    size_t cron_count;
    bool (*parse)(struct tt_text text, struct tt_cron *cron); /* in the scheduler's dialect */
    struct tt_text zone;
    bool prohibits_overlap;
    int64_t submitted_at;
    bool is_news; /* we saw it being submitted, so no run since has escaped us */
};

/* What a scheduler that keeps its own record of a job's runs says. It outlasts their units. */
struct tt_run_status {
    int64_t launched_at, succeeded_at; /* the latest of each, or 0 */
    int64_t whole_since;               /* it has missed no success since then; or 0 */
    bool is_idle;                      /* every run has ended */
};

/* The job recurs, and exists since then. Until it succeeds, that stands in for its last success. */
void tt_runs_begin(struct tt_tracker *tracker, const struct tt_job *job, int64_t since);
void tt_runs_forget(const struct tt_job *job);

/* These four are for a job that has `runs`. */
void tt_runs_see_timetable(struct tt_tracker *tracker, const struct tt_job *job,
                           const struct tt_timetable *timetable);
/* The job has changed. Its misses stand still until its timetable is seen again. */
void tt_runs_doubt_timetable(const struct tt_job *job);
/* `is_unplaced` is for a run that a list shows to have no unit yet. */
void tt_runs_see_launch(const struct tt_job *job, int64_t time, bool is_unplaced);
void tt_runs_see_status(const struct tt_job *job, struct tt_run_status status);

/* See struct tt_outcome. */
struct tt_outcome_report {
    struct tt_text id, namespace, job, group, task;
    uint32_t run;
    bool recurs, is_gone;
    int64_t created_at, failed_at;
    enum tt_reason reason; /* if it is known */
};

void tt_tracker_see_outcome(struct tt_tracker *tracker, const struct tt_outcome_report *report);

/* Units. */

/* Makes an unknown unit, with the observation's names and tasks but no history yet. */
const struct tt_unit *tt_tracker_add(struct tt_tracker *tracker, const struct tt_observation *seen);

/* The caller has made sure that the observation is not older than what is known. */
void tt_tracker_observe(struct tt_tracker *tracker, const struct tt_unit *unit,
                        const struct tt_observation *seen, struct tt_sighting how);

/*
 * The listing has it, in a record that is no news. `seen` may be NULL. It gives only what a state
 * file may lack: the kind of its job, its run, its `stop_by`, its checks, and why it is unplaced.
 */
void tt_tracker_confirm(struct tt_tracker *tracker, const struct tt_unit *unit, uint32_t listing,
                        const struct tt_observation *seen);

/*
 * Counts the unit as destroyed, unless silently, and frees it. Gives the number of its tasks that
 * get no end, because they may have ended in any way during a gap.
 */
size_t tt_tracker_remove(struct tt_tracker *tracker, const struct tt_unit *unit,
                         struct tt_sighting how);

/* Frees a unit that the scheduler may still list. What it did counts on in the outlier test. */
void tt_tracker_forget(struct tt_tracker *tracker, const struct tt_unit *unit);

/* Frees the names that no unit has any more. For a tracker that is not being judged. */
void tt_tracker_prune(struct tt_tracker *tracker);

/* The rest are for news of a unit that comes without an observation. */

enum tt_successor { TT_NO_SUCCESSOR, TT_SUCCESSOR_AWAITED, TT_HAS_SUCCESSOR };

void tt_tracker_see_successor(struct tt_tracker *tracker, const struct tt_unit *unit,
                              enum tt_successor successor);

/* Of its job, and of its first main task. It changes nothing without a unit, or without either. */
void tt_tracker_see_release(const struct tt_unit *unit, struct tt_text version,
                            struct tt_text image);

/* As in an observation. `failing_since` is taken only when they begin to fail. */
void tt_tracker_see_checks(struct tt_tracker *tracker, const struct tt_unit *unit,
                           enum tt_checks checks, int64_t failing_since);

/* As the above, for checks that had once passed, but that fail when they are first read. */
void tt_tracker_find_failing(struct tt_tracker *tracker, const struct tt_unit *unit,
                             int64_t failing_by);

/* What is told of its units' checks is only hearsay, too thin for a gauge of those that pass. */
void tt_tracker_hide_checks(const struct tt_group *group);

/* Its pending task cannot start, for that reason. */
void tt_tracker_see_wait(struct tt_tracker *tracker, const struct tt_unit *unit, size_t task,
                         enum tt_reason reason);

struct tt_wait_report {
    struct tt_text task, image, message;
    struct tt_text state; /* the scheduler's word, as ImagePullBackOff; empty if it does not wait */
    bool is_unfetched;    /* the image could not be pulled */
};

/* It counts nothing. See struct tt_wait. */
void tt_tracker_describe_wait(struct tt_tracker *tracker, const struct tt_unit *unit,
                              const struct tt_wait_report *report);

/* The cluster no longer has it. It leaves the gauges, and counts nothing twice if it comes back. */
void tt_tracker_orphan(struct tt_tracker *tracker, const struct tt_unit *unit);

/* It exists, but what it did in a gap cannot be read. */
void tt_tracker_doubt(const struct tt_unit *unit);
void tt_tracker_redate(struct tt_tracker *tracker, const struct tt_unit *unit, uint64_t version,
                       int64_t since);

/* Gives its task other values for the chosen labels. */
void tt_tracker_relabel(struct tt_tracker *tracker, const struct tt_task *task,
                        struct tt_text labels);

/* Changes what a task reserves. The amounts are copied. */
void tt_tracker_reserve(struct tt_tracker *tracker, const struct tt_task *task,
                        const float amounts[TT_RESOURCE_COUNT]);

/* Moves the unit to an unused ID. The old pointer becomes invalid. */
const struct tt_unit *tt_tracker_rename(struct tt_tracker *tracker, const struct tt_unit *unit,
                                        struct tt_text id);

#endif
