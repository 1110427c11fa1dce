#include "workload.h"

#include "../checks/allowances.h"
#include "../checks/ledger.h"
#include "../random.h"

#include <inttypes.h>
#include <stdio.h>

enum { MAIN, SIDECAR, EXIT_BY_SIGINT = 130 };

#define SCHEDULER_INTERVAL (30 * TT_SECOND)
#define RESTART_INTERVAL (30 * TT_MINUTE)

struct workload workload;

/* For a walk from the newest allocation to the oldest, in which the one in hand may be removed. */
static struct allocation *older(size_t *left) {
    return *left ? cluster.allocations.items[--*left] : NULL;
}

static struct task_event *add_event(struct task *task, const char *type) {
    int64_t time = EPOCH + now();
    if (task->event_count)
        time = TT_MAX(time, task->events[task->event_count - 1].time + 1);
    if (task->event_count == EVENT_RING)
        memmove(task->events, task->events + 1, --task->event_count * sizeof *task->events);
    task->events[task->event_count] = (struct task_event){.type = type, .time = time};
    return &task->events[task->event_count++];
}

static void step_soon(struct allocation *allocation) {
    schedule(&allocation->next_step, random_between(FOR_WORKLOAD, TT_SECOND / 5, TT_SECOND));
}

static void start_task(struct allocation *allocation, int which) {
    struct task *task = &allocation->on_client.tasks[which];
    task->started_at = add_event(task, "Started")->time;
    task->state = TASK_RUNNING;
    allocation->on_client.status = ALLOC_RUNNING;
    ledger_record(allocation, which, COUNT_START);
    if (!allocation->has_started)
        ledger_record(allocation, WHOLE_ALLOCATION, COUNT_ALLOC_START);
    allocation->has_started = true;
}

static void end_task(struct allocation *allocation, int which, bool failed) {
    struct task *task = &allocation->on_client.tasks[which];
    task->state = TASK_DEAD;
    task->failed = failed;
    task->finished_at = task->events[task->event_count - 1].time;
    ledger_record(allocation, which, failed ? COUNT_FAILED : COUNT_COMPLETE);
}

/* Kills the tasks that are left, which ends the allocation. */
static void end_allocation(struct allocation *allocation, const char *why) {
    struct allocation_state *state = &allocation->on_client;
    for (int i = 0; i < task_count(allocation); i++) {
        struct task *task = &state->tasks[i];
        if (task->state == TASK_DEAD)
            continue;
        add_event(task, why);
        if (task->state == TASK_RUNNING)
            add_event(task, "Terminated")->exit_code = EXIT_BY_SIGINT;
        add_event(task, "Killed");
        end_task(allocation, i, false);
    }
    state->status = state->tasks[MAIN].failed ? ALLOC_FAILED : ALLOC_COMPLETE;
    unschedule(&allocation->next_step);
}

static void restart_main_task(struct allocation *allocation, int64_t delay, bool was_asked_for) {
    struct allocation_state *state = &allocation->on_client;
    struct task *task = &state->tasks[MAIN];
    task->last_restart = add_event(task, "Restarting")->time;
    task->restarts++;
    task->state = TASK_PENDING;
    state->status = state->tasks[SIDECAR].state == TASK_RUNNING ? ALLOC_RUNNING : ALLOC_PENDING;
    ledger_record(allocation, MAIN, COUNT_RESTART)->was_asked_for = was_asked_for;
    schedule(&allocation->next_step, delay);
}

/* Applies the restart policy, in the mode "fail", to an attempt that went wrong. */
static void fail_attempt(struct allocation *allocation) {
    const struct job_spec *spec = &allocation->job->spec;
    if (now() - allocation->restart_interval_began > RESTART_INTERVAL) {
        allocation->restart_interval_began = now();
        allocation->recent_restarts = 0;
    }
    if (allocation->recent_restarts++ < spec->attempts) {
        restart_main_task(allocation, spec->restart_delay, false);
        return;
    }
    add_event(&allocation->on_client.tasks[MAIN], "Not Restarting")->fails_task = true;
    end_task(allocation, MAIN, true);
    end_allocation(allocation, "Sibling Task Failed");
    allocation->job->failures_to_replace++;
}

static void exit_main_task(struct allocation *allocation, bool failed) {
    add_event(&allocation->on_client.tasks[MAIN], "Terminated")->exit_code = failed;
    if (failed) {
        fail_attempt(allocation);
        return;
    }
    end_task(allocation, MAIN, false);
    end_allocation(allocation, "Main Tasks Dead");
}

static void start_main_task(struct allocation *allocation) {
    const struct job_spec *spec = &allocation->job->spec;
    if (spec->driver_fails) {
        add_event(&allocation->on_client.tasks[MAIN], "Driver Failure");
        fail_attempt(allocation);
        return;
    }
    start_task(allocation, MAIN);
    if (spec->run_time)
        schedule(&allocation->next_step, spec->run_time_varies
                                             ? random_between(FOR_WORKLOAD, 1, 2 * spec->run_time)
                                             : spec->run_time);
}

/* The client does the next thing that is due for the allocation, and reports it. */
static void take_step(void *context) {
    struct allocation *allocation = context;
    struct allocation_state *state = &allocation->on_client;
    const struct job_spec *spec = &allocation->job->spec;
    if (now() < workload.held_until) {
        schedule(&allocation->next_step,
                 workload.held_until - now() + random_between(FOR_WORKLOAD, 0, 10 * TT_SECOND));
        return;
    }
    if (state->stop_desired) {
        if (state->status == ALLOC_LOST)
            allow_for_healed_loss(allocation);
        end_allocation(allocation, "Killing");
    } else if (state->tasks[MAIN].state == TASK_UNREPORTED) {
        for (int i = 0; i < task_count(allocation); i++) {
            add_event(&state->tasks[i], "Received")->time = EPOCH + allocation->created_at;
            add_event(&state->tasks[i], "Task Setup");
            state->tasks[i].state = TASK_PENDING;
        }
        step_soon(allocation);
    } else if (state->tasks[SIDECAR].state == TASK_PENDING) {
        start_task(allocation, SIDECAR);
        step_soon(allocation);
    } else if (state->tasks[MAIN].state == TASK_PENDING) {
        start_main_task(allocation);
    } else {
        exit_main_task(allocation,
                       !spec->batch || random_percent(FOR_WORKLOAD, spec->failure_percent));
    }
    cluster_publish(allocation);
}

static void place(struct job *job, bool rescheduled) {
    static unsigned last_serial;
    int node = random_below(FOR_WORKLOAD, NODE_COUNT);
    for (int tries = 0; tries < NODE_COUNT && cluster.node_is_down[node]; tries++)
        node = (node + 1) % NODE_COUNT;
    struct allocation *allocation = tt_alloc(sizeof *allocation);
    *allocation = (struct allocation){.serial = ++last_serial,
                                      .job = job,
                                      .node = cluster.first_node + node,
                                      .rescheduled = rescheduled,
                                      .created_at = now(),
                                      .restart_interval_began = now(),
                                      .next_step = {.fire = take_step, .context = allocation}};
    snprintf(allocation->id, sizeof allocation->id, "%08x-0000-4000-8000-%012u",
             (unsigned)random_bits(FOR_WORKLOAD), allocation->serial);
    if (job->spec.period)
        snprintf(allocation->job_id, sizeof allocation->job_id, "%s/periodic-%" PRId64, job->name,
                 (EPOCH + now()) / TT_SECOND);
    else
        snprintf(allocation->job_id, sizeof allocation->job_id, "%s", job->name);
    if (rescheduled)
        ledger_record(allocation, WHOLE_ALLOCATION, COUNT_RESCHEDULE);
    cluster_publish(allocation);
    step_soon(allocation);
}

static void launch(struct job *job) {
    job->launched_at = now();
    for (int i = 0; i < job->spec.count; i++)
        place(job, false);
}

struct job *job_run(struct job_spec spec) {
    spec.group = spec.group ? spec.group : "app";
    spec.count = spec.count ? spec.count : 1;
    spec.attempts = spec.attempts ? spec.attempts : spec.batch ? 3 : 2;
    spec.restart_delay = spec.restart_delay ? spec.restart_delay : 15 * TT_SECOND;
    struct job *job = *TT_PUSH(cluster.jobs) = tt_alloc(sizeof *job);
    job->spec = spec;
    snprintf(job->name, sizeof job->name, "%s", spec.name);
    job->spec.name = job->name;
    cluster_publish_job(job);
    launch(job);
    return job;
}

static bool is_wanted(const struct allocation *allocation) {
    return !is_terminal(&allocation->on_client) && !allocation->on_client.stop_desired;
}

void job_update(struct job *job) {
    cluster_publish_job(job);
    size_t left = cluster.allocations.count;
    for (struct allocation *allocation; (allocation = older(&left));) {
        if (allocation->job != job || !is_wanted(allocation))
            continue;
        allocation->on_client.stop_desired = true;
        cluster_publish(allocation);
        step_soon(allocation);
    }
}

void job_stop(struct job *job) {
    job->stopped = true;
    job_update(job);
}

static bool has_running_main_task(const struct allocation *allocation, const struct job *job) {
    return allocation->job == job && is_wanted(allocation) &&
           allocation->on_client.tasks[MAIN].state == TASK_RUNNING;
}

void job_fail_tasks(struct job *job) {
    size_t left = cluster.allocations.count;
    for (struct allocation *allocation; (allocation = older(&left));) {
        if (!has_running_main_task(allocation, job))
            continue;
        exit_main_task(allocation, true);
        cluster_publish(allocation);
    }
}

void job_restart_tasks(struct job *job) {
    size_t left = cluster.allocations.count;
    for (struct allocation *allocation; (allocation = older(&left));) {
        if (!has_running_main_task(allocation, job))
            continue;
        add_event(&allocation->on_client.tasks[MAIN], "Restart Signaled");
        add_event(&allocation->on_client.tasks[MAIN], "Terminated")->exit_code = EXIT_BY_SIGINT;
        restart_main_task(allocation, TT_SECOND / 5, true);
        cluster_publish(allocation);
    }
}

static bool may_remove(const struct allocation *allocation) {
    /* Restored alive, it would need a client that the model no longer has. */
    if (allocation->in_snapshot.modify_index &&
        allocation->in_snapshot.modify_index != allocation->on_client.modify_index)
        return false;
    return allocation->on_server.modify_index == allocation->on_client.modify_index;
}

static void remove_allocation(struct allocation *allocation) {
    const struct allocation_state *state = &allocation->on_server;
    for (int i = 0; i < task_count(allocation); i++) {
        if (state->tasks[i].state != TASK_DEAD && state->status != ALLOC_LOST)
            ledger_record(allocation, i, COUNT_COMPLETE)->is_removal = true;
        ledger_record(allocation, i, COUNT_DESTROY);
    }
    ledger_record(allocation, WHOLE_ALLOCATION, COUNT_ALLOC_DESTROY);
    allow_for_removal(allocation);
    cluster_remove(allocation);
}

/* The newer version deletes running allocations at once, with no event. */
void job_purge(struct job *job) {
    size_t left = cluster.allocations.count;
    for (struct allocation *allocation; (allocation = older(&left));)
        if (cluster.version == NOMAD_1_11 && allocation->job == job &&
            !allocation->in_snapshot.modify_index && may_remove(allocation))
            remove_allocation(allocation);
    job_stop(job);
    job->purged = true;
    if (cluster.version == NOMAD_1_11)
        cluster_publish_job(job);
    else
        cluster.jobs_index = ++cluster.raft_index;
}

static bool has_allocations(const struct job *job) {
    size_t left = cluster.allocations.count;
    for (struct allocation *allocation; (allocation = older(&left));)
        if (allocation->job == job)
            return true;
    return false;
}

void collect_garbage(int64_t age) {
    size_t left = cluster.allocations.count;
    for (struct allocation *allocation; (allocation = older(&left));)
        if (is_terminal(&allocation->on_server) &&
            EPOCH + now() - allocation->on_server.modify_time >= age && may_remove(allocation))
            remove_allocation(allocation);
    /* A job is not freed, since a scenario or a snapshot may still point to it. */
    size_t kept = 0;
    for (size_t i = 0; i < cluster.jobs.count; i++) {
        struct job *job = cluster.jobs.items[i];
        bool is_over = job->stopped || (job->spec.batch && !job->spec.period);
        if (!is_over || has_allocations(job))
            cluster.jobs.items[kept++] = job;
    }
    if (kept != cluster.jobs.count)
        cluster.jobs_index = ++cluster.raft_index;
    cluster.jobs.count = kept;
}

/* Only the allocation's status changes. Its tasks stay as they were last reported. */
void node_lose(int node) {
    cluster.node_is_down[node] = true;
    cluster.nodes_index = ++cluster.raft_index;
    cluster.node_changed_at[node] = now();
    size_t left = cluster.allocations.count;
    for (struct allocation *allocation; (allocation = older(&left));) {
        if (allocation->node % NODE_COUNT != node || is_terminal(&allocation->on_client))
            continue;
        allocation->on_client.status = ALLOC_LOST;
        allocation->on_client.stop_desired = true;
        unschedule(&allocation->next_step);
        for (int i = 0; i < task_count(allocation); i++)
            ledger_record(allocation, i, COUNT_LOST);
        cluster_publish(allocation);
    }
}

void node_return(int node) {
    cluster.node_is_down[node] = false;
    cluster.nodes_index = ++cluster.raft_index;
    cluster.node_changed_at[node] = now();
    size_t left = cluster.allocations.count;
    for (struct allocation *allocation; (allocation = older(&left));)
        if (allocation->node % NODE_COUNT == node && allocation->on_client.status == ALLOC_LOST)
            step_soon(allocation);
}

void clients_report_again(void) {
    for (size_t i = 0; i < cluster.allocations.count; i++) {
        struct allocation *allocation = cluster.allocations.items[i];
        if (allocation->on_server.modify_index == allocation->on_client.modify_index)
            continue;
        /* It is the servers that call an allocation lost, and they now do so a second time. */
        for (int task = 0; task < task_count(allocation); task++)
            if (allocation->on_client.status == ALLOC_LOST)
                ledger_record(allocation, task, COUNT_LOST)->is_repeat = true;
        cluster_publish(allocation);
    }
}

int running_task_count(void) {
    int count = 0;
    size_t left = cluster.allocations.count;
    for (struct allocation *allocation; (allocation = older(&left));)
        for (int i = 0; i < task_count(allocation) && !is_terminal(&allocation->on_server); i++)
            count += allocation->on_server.tasks[i].state == TASK_RUNNING;
    return count;
}

static void keep_up_strength(struct job *job) {
    int missing = job->spec.count;
    size_t left = cluster.allocations.count;
    for (struct allocation *allocation; (allocation = older(&left));)
        missing -= allocation->job == job && is_wanted(allocation);
    for (; missing > 0; missing--, job->failures_to_replace--)
        place(job, job->failures_to_replace > 0);
    job->failures_to_replace = 0;
}

static void run_scheduler(void *event) {
    schedule(event, SCHEDULER_INTERVAL);
    if (now() < workload.held_until)
        return;
    for (size_t i = 0; i < cluster.jobs.count; i++) {
        struct job *job = cluster.jobs.items[i];
        if (job->stopped)
            continue;
        if (!job->spec.batch)
            keep_up_strength(job);
        else if (job->spec.period && now() - job->launched_at >= job->spec.period)
            launch(job);
    }
    if (workload.gc_age)
        collect_garbage(workload.gc_age);
}

void workload_start(void) {
    static struct sim_event scheduler = {.fire = run_scheduler, .context = &scheduler};
    schedule(&scheduler, SCHEDULER_INTERVAL);
}
