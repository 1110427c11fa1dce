/* What a seed chooses for Kubernetes. */
#include "../seed.h"

#include "../checks/promises.h"
#include "../faults.h"
#include "controllers.h"

#include <stdio.h>

enum { MAX_DEPLOYMENTS = 4 };

static struct sim_event next_chore;
static int64_t chore_interval, longest_job_life;
static struct kube_workload *deployments[MAX_DEPLOYMENTS];
static int deployment_count;

static struct kube_workload *apply_numbered(const char *stem, struct kube_spec spec) {
    static int last_number;
    char name[KUBE_MAX_NAME];
    snprintf(name, sizeof name, "%s%d", stem, ++last_number);
    spec.name = name;
    spec.namespace = random_percent(FOR_WORKLOAD, 50) ? "default" : "shop";
    spec.run_time_varies = true;
    spec.oom_percent = 20;
    return kube_apply(spec);
}

static struct kube_workload *apply_deployment(void) {
    struct kube_spec spec = {.kind = KUBE_DEPLOYMENT};
    spec.count = 1 + random_below(FOR_WORKLOAD, 3);
    spec.has_proxy = random_percent(FOR_WORKLOAD, 40);
    int kind = random_below(FOR_WORKLOAD, 100);
    spec.bad_image = kind < 10;
    spec.run_time = kind < 25 ? 2 * TT_SECOND /* a crash loop */
                              : random_between(FOR_WORKLOAD, 10 * TT_MINUTE, 4 * TT_HOUR);
    return apply_numbered("web", spec);
}

static void apply_job(void) {
    struct kube_spec spec = {.kind = KUBE_JOB, .failure_percent = 30};
    spec.run_time = any_time_up_to(FOR_WORKLOAD, 10 * TT_MINUTE);
    spec.count = random_percent(FOR_WORKLOAD, 3) ? 20 : 1;
    spec.policy = random_percent(FOR_WORKLOAD, 50) ? KUBE_NEVER : KUBE_ON_FAILURE;
    spec.kept_for = random_percent(FOR_WORKLOAD, 30) ? 0 : longest_job_life;
    apply_numbered("batch", spec);
}

static void change_deployment(struct kube_workload **deployment, int kind) {
    if (kind < 35) {
        kube_crash(*deployment);
    } else if (kind < 50) {
        kube_fail_liveness(*deployment);
    } else if (kind < 75) {
        kube_roll(*deployment);
    } else if (kind < 85) {
        kube_force_roll(*deployment);
    } else {
        kube_delete(*deployment);
        *deployment = apply_deployment();
    }
}

/* What people and machines do to the cluster, apart from its faults. */
static void do_chore(void *context) {
    (void)context;
    schedule(&next_chore, random_between(FOR_WORKLOAD, 0, 2 * chore_interval));
    if (now() < kubelets.held_until)
        return;
    int kind = random_below(FOR_WORKLOAD, 100),
        which = random_below(FOR_WORKLOAD, deployment_count);
    if (kubelets.is_down[0] && kind < 20)
        kube_return_node();
    else if (kubelets.is_down[0] && kind < 35)
        kube_replace_node();
    else if (kind < 3)
        kube_lose_node();
    else if (kind < 60)
        apply_job();
    else
        change_deployment(&deployments[which], random_below(FOR_WORKLOAD, 100));
}

static void start_workload(void) {
    kube_controllers_start();
    longest_job_life = random_between(FOR_PLAN, 2 * TT_MINUTE, TT_HOUR);
    chore_interval = random_between(FOR_PLAN, TT_MINUTE, 5 * TT_MINUTE);
    deployment_count = 1 + random_below(FOR_PLAN, MAX_DEPLOYMENTS);
    for (int i = 0; i < deployment_count; i++)
        deployments[i] = apply_deployment();
    apply_numbered("cron", (struct kube_spec){.kind = KUBE_CRON_JOB,
                                              .period = 10 * TT_MINUTE,
                                              .run_time = TT_MINUTE,
                                              .failure_percent = 20,
                                              .kept_for = longest_job_life});
    next_chore.fire = do_chore;
    schedule(&next_chore, 0);
}

static struct settings choose_settings(void) {
    struct settings chosen = {.kubernetes = true};
    chosen.state = chance(70);
    chosen.two_copies = chance(50);
    chosen.flush_interval = chance(70) ? TT_SECOND : 5 * TT_SECOND;
    /* Gauges cost most of the time at their default, and have no part in the counts. */
    chosen.gauge_interval = chance(5) ? 10 * TT_SECOND : 2 * TT_MINUTE;
    chosen.flags = chance(20) ? "--namespace default,shop" : NULL;
    return chosen;
}

static void begin_short_fault(void) {
    static const enum fault of_the_api[] = {
        CUT_STREAMS, SILENT_STREAMS, SERVER_DOWN,    TOKEN_REFUSED,     BAD_PAGES,
        SHORT_PAGES, THROTTLED,      PODS_FORBIDDEN, ONLY_PODS_ALLOWED, SHORT_HISTORY};
    enum fault fault = chance(55) ? (enum fault)random_between(FOR_PLAN, CLEAN_STOP, RECEIVER_DOWN)
                                  : of_the_api[random_below(FOR_PLAN, TT_COUNT_OF(of_the_api))];
    begin_fault(fault, any_copy(), any_fault_duration());
}

/* Only a 410 or a start brings a list, so the faults of lists need one of them. */
static void suffer_hard_list(void) {
    begin_fault(chance(50) ? BAD_PAGES : SHORT_PAGES, NULL, 10 * TT_MINUTE);
    int64_t outage = any_time_up_to(FOR_PLAN, 5 * TT_MINUTE);
    begin_fault(SERVER_DOWN, NULL, outage);
    do_chore(NULL);
    run_for(outage + any_time_up_to(FOR_PLAN, TT_MINUTE));
    begin_short_fault();
}

void run_kubernetes_day(void) {
    struct settings chosen = choose_settings();
    start_workload();
    run_day(&(struct day){do_chore, begin_short_fault, suffer_hard_list}, chosen);
    unschedule(&next_chore);
    expect_level_memory_and_state();
}
