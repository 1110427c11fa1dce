/* The model's scheduler and clients. They run jobs, and write what happens in the ledger. */
#ifndef TASKTALLY_SIM_NOMAD_WORKLOAD_H
#define TASKTALLY_SIM_NOMAD_WORKLOAD_H

#include "cluster.h"

struct workload {
    int64_t held_until; /* until then nothing happens in the cluster */
    int64_t gc_age;     /* an allocation is collected this long after its end; 0 for never */
};

extern struct workload workload;

/* Starts the scheduler, which replaces allocations, launches periodic jobs and collects garbage. */
void workload_start(void);

struct job *job_run(struct job_spec spec);
void job_stop(struct job *job);
void job_purge(struct job *job);

/* Each running main task of the job exits with an error now. */
void job_fail_tasks(struct job *job);

/* The same, because a user asks for a restart. */
void job_restart_tasks(struct job *job);

/* Stops the job's allocations, as a new version does. The scheduler replaces them. */
void job_update(struct job *job);

void node_lose(int node);
void node_return(int node);

/* Collects each allocation that ended at least this long ago. */
void collect_garbage(int64_t age);

/* After a restored snapshot, the clients report what the servers have forgotten. */
void clients_report_again(void);

int running_task_count(void);

#endif
