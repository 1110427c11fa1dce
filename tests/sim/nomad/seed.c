/* What a seed chooses for Nomad. */
#include "../seed.h"

#include "../checks/promises.h"
#include "../faults.h"
#include "api.h"
#include "workload.h"

#include <stdio.h>

static struct sim_event next_chore;
static int64_t chore_interval;

static struct job *run_numbered_job(const char *kind, struct job_spec spec) {
    static int last_number;
    char name[MAX_NAME];
    snprintf(name, sizeof name, "%s%d", kind, ++last_number);
    spec.name = name;
    spec.namespace = random_below(FOR_WORKLOAD, 2);
    spec.sidecar = random_percent(FOR_WORKLOAD, 40);
    spec.run_time_varies = true;
    return job_run(spec);
}

/* It has Nomad's default restart policy, so its third failure in half an hour is the end. */
static void run_service(void) {
    struct job_spec spec = {.count = 1 + random_below(FOR_WORKLOAD, 3)};
    spec.run_time = random_between(FOR_WORKLOAD, 10 * TT_MINUTE, 4 * TT_HOUR);
    run_numbered_job("service", spec);
}

static void run_batch_job(void) {
    struct job_spec spec = {.batch = true, .count = 1, .failure_percent = 30};
    spec.run_time = any_time_up_to(FOR_WORKLOAD, 10 * TT_MINUTE);
    int kind = random_below(FOR_WORKLOAD, 100);
    if (kind < 3) { /* more entries than the stream's buffer holds */
        spec.count = 40;
    } else if (kind < 10) { /* more events than a task's ring holds */
        spec.failure_percent = 100;
        spec.attempts = 12;
        spec.run_time = TT_SECOND;
    } else if (kind < 15) {
        spec.driver_fails = true;
    } else if (kind < 40) {
        spec.attempts = NO_RESTARTS;
    }
    run_numbered_job("batch", spec);
}

static void replace_service(struct job *job) {
    if (random_percent(FOR_WORKLOAD, 50))
        job_purge(job);
    else
        job_stop(job);
    run_service();
}

/* What people and machines do to the cluster, apart from its faults. */
static void do_chore(void *context) {
    (void)context;
    schedule(&next_chore, random_between(FOR_WORKLOAD, 0, 2 * chore_interval));
    if (now() < workload.held_until)
        return;
    struct job *job = cluster.jobs.items[random_below(FOR_WORKLOAD, (int)cluster.jobs.count)];
    bool is_service = tt_text_starts(tt_text_of(job->name), "service") && !job->stopped;
    int kind = random_below(FOR_WORKLOAD, 100);
    if (cluster.node_is_down[0] && kind < 30)
        node_return(0);
    else if (kind < 3)
        node_lose(0);
    else if (kind < 8)
        collect_garbage(TT_SECOND);
    else if (!is_service)
        run_batch_job();
    else if (kind < 50)
        job_fail_tasks(job);
    else if (kind < 65)
        job_restart_tasks(job);
    else if (kind < 85)
        job_update(job);
    else
        replace_service(job);
}

static void start_workload(void) {
    workload.gc_age = random_between(FOR_PLAN, 2 * TT_MINUTE, TT_HOUR);
    chore_interval = random_between(FOR_PLAN, TT_MINUTE, 5 * TT_MINUTE);
    /* The daemon notices a hidden namespace only by the allocations that it knows there. */
    job_run((struct job_spec){.name = "steady", .namespace = 1, .sidecar = true});
    for (int services = 1 + random_below(FOR_PLAN, 3); services; services--)
        run_service();
    run_numbered_job("cron", (struct job_spec){.batch = true,
                                               .period = 10 * TT_MINUTE,
                                               .run_time = TT_MINUTE,
                                               .failure_percent = 20});
    next_chore.fire = do_chore;
    schedule(&next_chore, 0);
}

static struct settings choose_settings(void) {
    struct settings chosen = {0};
    chosen.version = chance(50) ? NOMAD_1_6 : NOMAD_1_11;
    chosen.state = chance(70);
    chosen.two_copies = chosen.version == NOMAD_1_11 && chance(50);
    chosen.two_servers = chance(50);
    chosen.flush_interval = chance(70) ? TT_SECOND : 5 * TT_SECOND;
    /* Gauges cost most of the time at their default, and have no part in the counts. */
    chosen.gauge_interval = chance(5) ? 10 * TT_SECOND : 2 * TT_MINUTE;
    chosen.flags = chance(20) ? "--namespace default,shop" : NULL;
    return chosen;
}

static void begin_any_fault(enum fault least, enum fault most) {
    enum fault fault = (enum fault)random_between(FOR_PLAN, least, most);
    int64_t duration = any_fault_duration();
    if (fault == NEW_NAMESPACE && settings.flags)
        return; /* the daemon is told not to count there */
    if (fault == BAD_PAGES)
        api.spoilage = (enum spoilage)random_between(FOR_PLAN, SPOIL_CUT, SPOIL_ONE_RECORD);
    begin_fault(fault, any_copy(), duration);
}

static void begin_short_fault(void) {
    begin_any_fault(CLEAN_STOP, chance(30) ? PAUSE : NEW_NAMESPACE);
}

static void suffer_restore(void) {
    bool rebuilds = chance(30);
    int64_t age = random_between(FOR_PLAN, TT_MINUTE, 20 * TT_MINUTE);
    begin_fault(rebuilds ? REBUILD : RESTORE, NULL, age);
    run_for(age - TT_SECOND);
    if (!rebuilds && chance(30))
        begin_any_fault(PAUSE, SERVER_LEADERLESS);
}

void run_nomad_day(void) {
    struct settings chosen = choose_settings();
    cluster.version = chosen.version;
    start_workload();
    run_day(&(struct day){do_chore, begin_short_fault, suffer_restore}, chosen);
    unschedule(&next_chore);
    node_return(0);
    expect_level_memory_and_state();
}
