/*
 * The jobs, groups, tasks and nodes of one cluster, each stored once. Only the tracker changes
 * them. Whoever keeps a pointer to one holds it; tt_tracker_tidy frees those that nobody holds.
 *
 * Each has a `number` below its kind's count in `numbered`, for use as the index of an array. The
 * numbers hold until the tracker is next tidied.
 */
#ifndef TASKTALLY_CORE_CLUSTER_DIRECTORY_H
#define TASKTALLY_CORE_CLUSTER_DIRECTORY_H

#include "tasktally/base/mem.h"
#include "tasktally/base/table.h"
#include "tasktally/core/cluster/recurrence.h"
#include "tasktally/core/lifecycle/observation.h"
#include "tasktally/core/metrics/catalogue.h"

enum tt_node_state {
    TT_NODE_IS_UNKNOWN,
    TT_NODE_IS_READY,
    TT_NODE_IS_DRAINING,
    TT_NODE_IS_INELIGIBLE,
    TT_NODE_IS_DOWN, /* also once the scheduler has forgotten it */
};

/* NULL for an unknown one. */
const char *tt_node_state_name(enum tt_node_state state);
const char *tt_job_kind_name(enum tt_job_kind kind);

/* What a scheduler tells of its nodes unasked. The state file holds them in this order. */
enum tt_property {
    TT_PROPERTY_RACK,
    TT_PROPERTY_KERNEL,
    TT_PROPERTY_RUNTIME,
    TT_PROPERTY_OS,
    TT_PROPERTY_AGENT,
    TT_PROPERTY_ARCH,
    TT_PROPERTIES
};

struct tt_node {
    struct tt_entry entry; /* keyed by ID */
    uint32_t holds, number;
    enum tt_node_state state; /* beside `number`, since a census reads both for each unit */
    uint32_t seen_in;
    char *name, *datacenter, *class, *pool;
    char *chosen[TT_MAX_CHOSEN];     /* its values for the keys of --node-tag */
    char *properties[TT_PROPERTIES]; /* NULL where not known */
    bool described; /* the scheduler has told of the node itself, not just of tasks on it */
    bool awaited;   /* its description is on the way, and its counts should wait for it */
    bool asked_about;
    bool has_just_gone;   /* it stays for one more round, so that its last state is sent */
    bool retired;         /* it was taken out of service on purpose, so its going down is no news */
    int64_t down_since;   /* if it is down, and the scheduler says since when; or 0 */
    int64_t due_at;       /* it is joining or rebooting, and is missed only from then on; or 0 */
    double cpu_per_core;  /* in the unit of reservations, or 0 */
    bool is_disconnected; /* it is down, but the scheduler expects it back */
    char *fault;          /* what it says is wrong with itself, as "DiskPressure"; or NULL */
    int64_t fault_since;  /* or 0 */
};

static inline bool tt_node_is_up(const struct tt_node *node) {
    return node->described && node->state != TT_NODE_IS_DOWN;
}

static inline bool tt_node_takes_work(const struct tt_node *node) {
    return node->state == TT_NODE_IS_READY || node->state == TT_NODE_IS_UNKNOWN;
}

/* For a sentence. */
static inline const char *tt_node_name(const struct tt_node *node) {
    return node->name ? node->name : tt_table_key(node).data;
}

enum tt_rollout_state {
    TT_ROLLOUT_NONE,
    TT_ROLLOUT_RUNNING,
    TT_ROLLOUT_SUCCEEDED,
    TT_ROLLOUT_FAILED,
    TT_ROLLOUT_CANCELLED,
};

/* The putting in place of one version of a job. */
struct tt_rollout {
    enum tt_rollout_state state;
    bool is_update;        /* not the job's first */
    bool rolled_back;      /* after it failed */
    int64_t refused_since; /* its latest progress, while it is refused new units; or 0 */
    uint64_t id;           /* tells it from the job's others */
    uint64_t version; /* at which it began, where the scheduler's versions are in order; or 0 */
    uint64_t owner;   /* where several objects make up the job: tells which one's it is */
};

/*
 * What a scheduler runs, updates and launches as one. In Kubernetes that is a single group: a
 * Deployment and a CronJob of one name are two of these, and share nothing but their `job` tag.
 */
struct tt_job {
    struct tt_entry entry; /* keyed by namespace, NUL, ID; then NUL, group, if that stands alone */
    uint32_t holds, number;
    uint32_t seen_in;
    enum tt_job_kind kind;
    const char *namespace, *id;
    const struct tt_group *groups, *last_group;
    char *meta[TT_MAX_CHOSEN];
    bool described; /* the scheduler has told of the job itself */
    bool stopped;
    bool hidden; /* we may not list its units */
    int64_t submitted_at;
    /* Where versions are in order: its own, and that by which its latest rollback was made. */
    uint64_t version, rollback_version;
    struct tt_rollout rollout;  /* the latest */
    const struct tt_runs *runs; /* only of a recurring job */
};

static inline bool tt_job_is_batch(const struct tt_job *job) {
    return job->kind == TT_JOB_BATCH || job->kind == TT_JOB_SYSBATCH;
}

/* The scheduler has put an earlier version back, and nobody has changed the job since. */
static inline bool tt_job_is_reverted(const struct tt_job *job) {
    return job->described && job->rollback_version && job->version <= job->rollback_version;
}

/* Someone still wants it to run. */
static inline bool tt_job_is_wanted(const struct tt_job *job) {
    return (job->described || job->submitted_at) && !job->stopped;
}

enum { TT_MAX_RELEASES = 64 };

/* What some units of a group run. Either text may be NULL. */
struct tt_release {
    char *version, *image;
    uint32_t units;
};

struct tt_group {
    struct tt_entry entry; /* keyed by namespace, NUL, job, NUL, name */
    uint32_t holds, number;
    const struct tt_job *job;
    const struct tt_group *next_of_job;
    const char *name;
    bool has_checks; /* some unit of it has had checks that can be seen */
    bool has_desired;
    bool always_replaces; /* a failed unit is replaced however often that happens */
    uint32_t desired;
    /* Copies that are wanted, and have no unit since there is no room for one. */
    uint32_t unplaced;
    enum tt_reason shortage;
    int64_t unplaced_since;
    TT_VECTOR(struct tt_release) releases;
};

/* A task as its job names it, whatever the allocation. */
struct tt_workload {
    struct tt_entry entry; /* keyed like its group, then NUL, name, NUL, labels */
    uint32_t holds, number;
    const struct tt_group *group;
    const char *name;
    struct tt_text labels;
};

struct tt_directory {
    const char *scheduler;
    char *region;
    const char *cluster; /* the name that tells its series from another's, or NULL until known */
    struct tt_table nodes, jobs, groups, workloads;
    struct {
        uint32_t nodes, jobs, groups, workloads;
    } numbered;
};

/* What a point is about. The narrowest of job, group and workload is enough. */
struct tt_subject {
    const struct tt_job *job;
    const struct tt_group *group;
    const struct tt_workload *workload;
    const struct tt_node *node;
};

void tt_subject_hold(const struct tt_subject *subject, int change);

/* A point with the subject's tags, and no metric yet. */
void tt_directory_describe(const struct tt_directory *directory, struct tt_subject subject,
                           struct tt_point *point);

/* Sets the label tags from a workload's `labels`, after which a NUL must stand. */
void tt_point_set_labels(struct tt_point *point, struct tt_text labels);

#endif
