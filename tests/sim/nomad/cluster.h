/* What the model Nomad's servers know: nodes, jobs and allocations, under one Raft index. */
#ifndef TASKTALLY_SIM_NOMAD_CLUSTER_H
#define TASKTALLY_SIM_NOMAD_CLUSTER_H

#include "../schedule.h"
#include "tasktally/base/buf.h"

enum { EVENT_RING = 10, MAX_TASKS = 2, NODE_COUNT = 4, MAX_NAMESPACES = 8, MAX_NAME = 48 };

/* The two versions differ in how a stream ends, how a list is paged, and what a purge does. */
enum version { NOMAD_1_6, NOMAD_1_11 };

enum task_state { TASK_UNREPORTED, TASK_PENDING, TASK_RUNNING, TASK_DEAD };
enum client_status { ALLOC_PENDING, ALLOC_RUNNING, ALLOC_COMPLETE, ALLOC_FAILED, ALLOC_LOST };

struct task_event {
    const char *type;
    int64_t time;
    int exit_code;
    bool fails_task;
};

struct task {
    enum task_state state;
    bool failed;
    int restarts;
    int64_t started_at, finished_at, last_restart; /* wall times, or 0 */
    struct task_event events[EVENT_RING];
    int event_count;
};

struct allocation_state {
    enum client_status status;
    bool stop_desired;
    uint64_t modify_index;
    int64_t modify_time;
    struct task tasks[MAX_TASKS]; /* the main task, and then its sidecar */
};

/* A job as a scenario writes it. What is left out takes Nomad's default. */
struct job_spec {
    const char *name;
    const char *group;
    int namespace; /* its place in cluster.namespaces */
    int count;
    bool batch, sidecar;
    int64_t period;   /* a periodic job launches a child this often, in whole minutes */
    int64_t run_time; /* of each attempt; 0 is for ever */
    bool run_time_varies;
    int failure_percent; /* of a batch job's attempts; a service that exits has always failed */
    bool driver_fails;   /* so it never starts */
    int attempts;        /* restarts in 30 minutes; NO_RESTARTS for none */
    int64_t restart_delay;
};

enum { NO_RESTARTS = -1 };

struct job {
    struct job_spec spec;
    char name[MAX_NAME];
    uint64_t modify_index;
    bool stopped, purged;
    int failures_to_replace;
    int64_t launched_at;
};

struct allocation {
    char id[40], job_id[2 * MAX_NAME];
    unsigned serial;
    struct job *job;
    int node;
    bool rescheduled;
    uint64_t create_index;
    int64_t created_at;

    /* They differ only after a restored snapshot, until the client reports again. */
    struct allocation_state on_client, on_server;
    struct tt_buf stub; /* `on_server` as a list without task states shows it */

    struct allocation_state in_snapshot; /* its index is 0 if the snapshot lacks it */

    /* These belong to the workload. */
    struct sim_event next_step;
    int recent_restarts;
    int64_t restart_interval_began;
    bool has_started;
};

struct cluster {
    enum version version;
    uint64_t raft_index, allocations_index, jobs_index, nodes_index;
    const char *namespaces[MAX_NAMESPACES];
    int namespace_count;
    int first_node; /* the nodes are numbered from here, so raising it replaces them */
    bool node_is_down[NODE_COUNT];
    int64_t node_changed_at[NODE_COUNT];
    TT_VECTOR(struct job *) jobs;
    TT_VECTOR(struct allocation *) allocations; /* the oldest first */
};

extern struct cluster cluster;

static inline int task_count(const struct allocation *allocation) {
    return allocation->job->spec.sidecar ? 2 : 1;
}

static inline const char *task_name(int task) {
    return task ? "proxy" : "main";
}

static inline bool is_terminal(const struct allocation_state *state) {
    return state->status >= ALLOC_COMPLETE;
}

/* Both write a Raft entry and put it on the event stream. */
void cluster_publish(struct allocation *allocation);
void cluster_publish_job(struct job *job);

/* Raises the list's index, but makes no event. */
void cluster_remove(struct allocation *allocation);

void cluster_take_snapshot(void);

/* On a rebuilt cluster Raft starts again from the snapshot, so that indexes are used twice.
 * `on_vanish`, which may be NULL, is told of each allocation that the snapshot lacks. */
void cluster_restore_snapshot(bool rebuilt, void (*on_vanish)(struct allocation *allocation));

enum allocation_form { AS_EVENT, AS_FULL_STUB, AS_SLIM_STUB };

void render_allocation(const struct allocation *allocation, enum allocation_form form,
                       struct tt_buf *out);
void render_job(const struct job *job, bool with_groups, struct tt_buf *out);
void render_node(int node, bool whole, struct tt_buf *out);

#endif
