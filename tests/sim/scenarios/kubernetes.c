/* The watcher of Kubernetes, against the model API server. */
#include "kubernetes.h"

#include <stdio.h>

static void run_crash_loop(void) {
    kube_apply((struct kube_spec){
        .kind = KUBE_DEPLOYMENT, .name = "crashing", .has_proxy = true, .run_time = TT_SECOND / 2});
}

static void kubernetes_each_life_of_a_pod_is_counted(void) {
    start();
    struct kube_workload *web = run_deployment("web", 3);
    kube_fail_liveness(web);
    run_for(10 * TT_SECOND);
    kube_roll(web);
    run_for(20 * TT_SECOND);
    kube_force_roll(web);
    run_failing_job("brief", 2, 0);
    struct kube_workload *typo =
        kube_apply((struct kube_spec){.kind = KUBE_DEPLOYMENT, .name = "typo", .bad_image = true});
    run_for(TT_MINUTE);
    kube_delete(typo);
    run_for(TT_MINUTE);
    audit();
    EXPECT_EQUAL(counted("task.restart", "reason:health"), 3);
    EXPECT_EQUAL(counted("task.complete", "reason:stopped"), 3);
    EXPECT_EQUAL(counted("task.complete", "reason:purged"), 3);
    EXPECT_EQUAL(counted("task.failed", "reason:exit"), 2);
    EXPECT_EQUAL(counted("task.failed", "reason:driver"), 1);
    EXPECT_EQUAL(counted("self.dropped", NULL), 0);
}

static void kubernetes_a_job_past_its_deadline_has_failed(void) {
    start();
    struct kube_workload *job = kube_apply((struct kube_spec){.kind = KUBE_JOB, .name = "slow"});
    run_for(TT_MINUTE);
    kube_pass_deadline(job);
    run_for(TT_MINUTE);
    audit();
    EXPECT_EQUAL(counted("task.failed", "reason:timeout"), 1);
}

static void kubernetes_a_lost_node_loses_its_pods_once(void) {
    struct copy *copy = start();
    run_deployment("web", 12);
    kube_lose_node();
    run_for(2 * TT_MINUTE);
    suffer(CLEAN_STOP, copy, TT_MINUTE);
    audit();
    double lost = counted("task.lost", NULL);
    EXPECT(lost > 0);
    kube_replace_node();
    audit();
    EXPECT_EQUAL(counted("task.lost", NULL), lost);
    EXPECT_EQUAL(counted("task.destroy", NULL), lost);
    EXPECT_EQUAL(counted("task.complete", NULL), 0);
}

static void kubernetes_the_past_is_not_counted(void) {
    kube_controllers_start();
    run_failing_job("before", 3, TT_HOUR);
    run_deployment("web", 2);
    start();
    EXPECT_EQUAL(counted("task.failed", NULL), 0);
    EXPECT_EQUAL(gauge("task.running", NULL), 2);
}

static void kubernetes_an_idle_cluster_is_listed_once(void) {
    struct copy *copy = start();
    run_deployment("web", 2);
    run_for(3 * TT_HOUR);
    EXPECT_EQUAL(logged(copy, "blind"), 0);
    audit();
    EXPECT_EQUAL(kube_api.pod_lists, 1);
}

/* The pods are gone before the daemon is back, so only the history can tell of them. */
static void kubernetes_a_broken_watch_resumes(void) {
    static const enum fault faults[] = {CUT_STREAMS,   SILENT_STREAMS, REFUSED_ROUTE, SILENT_ROUTE,
                                        TOKEN_REFUSED, PODS_FORBIDDEN, THROTTLED,     PAUSE};
    struct copy *copy = start();
    for (size_t i = 0; i < TT_COUNT_OF(faults); i++) {
        begin_fault(faults[i], copy, 50 * TT_SECOND);
        run_failing_job("brief", 2, 0);
        audit();
        EXPECT_EQUAL(counted("task.failed", NULL), 2 * (double)(i + 1));
    }
    EXPECT_EQUAL(kube_api.pod_lists, 1);
}

static void kubernetes_a_restarted_server_is_listed_again(void) {
    start();
    struct kube_workload *web = run_deployment("web", 2);
    audit();
    begin_fault(SERVER_DOWN, NULL, 3 * TT_MINUTE);
    run_failing_job("kept", 3, TT_HOUR);
    run_failing_job("brief", 5, 0);
    kube_delete(web);
    audit();
    EXPECT(kube_api.expired_watches > 0);
    EXPECT_EQUAL(counted("task.failed", NULL), 3);
    EXPECT_EQUAL(counted("task.destroy", NULL), 2);
    EXPECT_EQUAL(counted("task.complete", NULL), 0);
    EXPECT_EQUAL(counted("self.dropped", NULL), 2);
}

/* That is longer than the watch cache lasts, and shorter than etcd's history. */
static void kubernetes_a_gap_of_170_seconds_is_read_from_etcd(void) {
    static const enum fault faults[] = {CLEAN_STOP, KILL, REFUSED_ROUTE};
    struct copy *copy = start();
    struct kube_workload *web = run_deployment("web", 3);
    for (size_t i = 0; i < TT_COUNT_OF(faults); i++) {
        double gaps = (double)i + 1;
        begin_fault(faults[i], copy, 170 * TT_SECOND);
        kube_roll(web);
        for (int job = 0; job < 8; job++)
            run_failing_job("brief", 20, 0);
        audit();
        EXPECT_EQUAL(counted("task.failed", "reason:exit"), 160 * gaps);
        EXPECT_EQUAL(counted("task.complete", "reason:stopped"), 3 * gaps);
        EXPECT_EQUAL(counted("self.gaps", NULL), gaps);
    }
    EXPECT_EQUAL(counted("self.dropped", NULL), 0);
}

/* Pods change only in a namespace that is not watched, so the watches live on bookmarks. */
static void kubernetes_a_balancer_that_cuts_idle_watches_is_not_noticed(void) {
    kube_api.idle_limit = 35 * TT_SECOND;
    struct copy *copy =
        start_world((struct settings){.kubernetes = true, .flags = "--namespace quiet"});
    set_duty(now(), now() + TT_HOUR, MAY_COUNT);
    run_crash_loop();
    run_for(20 * TT_MINUTE);
    EXPECT_EQUAL(kube_api.pod_lists, 1);
    kube_api.idle_limit = 15 * TT_SECOND;
    run_for(50 * TT_SECOND);
    EXPECT_EQUAL(logged(copy, "lost the event stream") + logged(copy, "blind"), 0);
    EXPECT_EQUAL(counted("self.reconnects", NULL), 0);
}

/* Events get no bookmarks, and etcd forgets the version of the last one after five minutes. */
static void kubernetes_quiet_events_are_listed_once_and_probes_count_no_pods(void) {
    start();
    struct kube_workload *web = run_deployment("web", 1);
    int counts_at_first = kube_api.pod_counts;
    run_crash_loop();
    run_for(30 * TT_MINUTE);
    kube_fail_liveness(web);
    run_for(TT_MINUTE);
    EXPECT_EQUAL(kube_api.event_lists, 1);
    EXPECT_EQUAL(kube_api.pod_counts, counts_at_first);
    EXPECT_EQUAL(counted("task.restart", "reason:health"), 1);
}

static void kubernetes_hidden_restarts_are_counted_after_a_410(void) {
    struct copy *copy = start();
    run_crash_loop();
    run_for(TT_MINUTE);
    suffer(SILENT_ROUTE, copy, 30 * TT_MINUTE);
    audit();
    EXPECT(kube_api.expired_watches > 0);
    EXPECT(counted("task.restart", "reason:unknown") > 0);
}

static struct kube_workload *victim;

static void delete_the_victim(void) {
    kube_force_roll(victim);
}

static void list_again_in_short_pages(void (*after_first_page)(void)) {
    start();
    victim = run_deployment("web", 6);
    audit();
    kube_api.page_limit = 1;
    kube_api.after_next_page = after_first_page;
    suffer(SERVER_DOWN, NULL, TT_SECOND);
    run_for(TT_MINUTE);
    audit();
    EXPECT(!kube_api.after_next_page);
}

static void kubernetes_a_change_between_pages_comes_on_the_watch(void) {
    list_again_in_short_pages(delete_the_victim);
    EXPECT_EQUAL(counted("task.complete", "reason:purged"), 6);
}

static void kubernetes_an_expired_continue_token_destroys_nothing(void) {
    list_again_in_short_pages(kube_store_restart);
    EXPECT_EQUAL(kube_api.expired_tokens, 1);
    EXPECT_EQUAL(counted("task.destroy", NULL), 0);
}

static void kubernetes_a_spoiled_list_destroys_nothing(void) {
    start();
    run_deployment("web", 6);
    begin_fault(BAD_PAGES, NULL, TT_HOUR / 2);
    for (int i = 0; i < 14; i++) {
        suffer(SERVER_DOWN, NULL, TT_SECOND);
        run_for(2 * TT_MINUTE);
    }
    audit();
    EXPECT_EQUAL(counted("task.destroy", NULL), 0);
}

/* Each fault checks as it ends that the daemon has said so. */
static void kubernetes_it_is_never_quiet_while_blind(void) {
    static const enum fault faults[] = {REFUSED_ROUTE, SILENT_ROUTE,   ONE_WAY_ROUTE, SERVER_DOWN,
                                        TOKEN_REFUSED, PODS_FORBIDDEN, THROTTLED};
    struct copy *copy = start();
    for (size_t i = 0; i < TT_COUNT_OF(faults); i++) {
        suffer(faults[i], copy, time_to_notice_blindness());
        EXPECT(logged(copy, "blind"));
        audit();
    }
}

static void kubernetes_pods_alone_are_enough(void) {
    kube_api.forbids_all_but_pods = true;
    struct copy *copy = start();
    run_failing_job("brief", 2, 0);
    EXPECT_EQUAL(logged(copy, "blind"), 0);
    audit();
    EXPECT_EQUAL(counted("task.failed", NULL), 2);
}

static void kubernetes_a_crash_at_any_step_doubles_nothing(void) {
    struct copy *copy = start();
    for (int step = 1; step <= 40; step++) {
        copy->steps_to_crash = step;
        begin_fault(step % 2 ? CRASH_AT_A_STEP : POWER_CUT, copy, TT_MINUTE);
        run_failing_job("kept", 3, 2 * TT_MINUTE);
        run_for(3 * TT_MINUTE);
        audit();
    }
    EXPECT(counted("task.failed", NULL) > 0);
}

static void kubernetes_a_stop_is_caught_up(void) {
    struct copy *copy = start();
    begin_fault(KILL, copy, 55 * TT_MINUTE);
    run_failing_job("meanwhile", 5, TT_HOUR);
    audit();
    EXPECT_EQUAL(counted("task.failed", NULL), 5);
}

static void kubernetes_a_long_outage_pages_nobody(void) {
    struct copy *copy = start();
    for (int i = 0; i < 2; i++) {
        begin_fault(i ? KILL : REFUSED_ROUTE, copy, MAX_CATCH_UP + 5 * TT_MINUTE);
        run_failing_job(i ? "second" : "first", 5, 5 * TT_HOUR);
        audit();
    }
    EXPECT_EQUAL(counted("task.failed", NULL), 0);
}

static void kubernetes_a_full_disk_doubles_nothing(void) {
    struct copy *copy = start();
    begin_fault(FULL_DISK, copy, 5 * TT_MINUTE);
    run_failing_job("kept", 5, TT_HOUR);
    suffer(KILL, copy, TT_MINUTE);
    audit();
    EXPECT_EQUAL(counted("task.failed", NULL), 5);
}

static void kubernetes_clock_steps_change_no_count(void) {
    struct copy *copy = start();
    struct kube_workload *web = run_deployment("web", 2);
    for (int i = 0; i < 2; i++) {
        step_clock(copy, i ? -4 * TT_HOUR : 3 * TT_HOUR);
        run_failing_job("brief", 2, 0);
        kube_roll(web);
        run_for(TT_MINUTE);
    }
    audit();
    EXPECT_EQUAL(counted("task.failed", NULL), 4);
    EXPECT_EQUAL(counted("task.complete", "reason:stopped"), 4);
}

static void kubernetes_memory_and_state_stay_level(void) {
    start_world((struct settings){.kubernetes = true, .state = true, .gauge_interval = TT_MINUTE});
    struct kube_workload *web = run_deployment("web", 3);
    kube_apply((struct kube_spec){
        .kind = KUBE_CRON_JOB, .name = "often", .period = TT_MINUTE, .run_time = TT_SECOND});
    for (int i = 0; i < 100; i++) {
        char name[KUBE_MAX_NAME];
        snprintf(name, sizeof name, "once%d", i);
        run_failing_job(name, 1, TT_MINUTE);
        kube_fail_liveness(web);
        run_for(TT_MINUTE);
        kube_roll(web);
        run_for(TT_MINUTE);
    }
    expect_level_memory_and_state();
}

const struct scenario kubernetes_scenarios[] = {
    SCENARIO(kubernetes_each_life_of_a_pod_is_counted),
    SCENARIO(kubernetes_a_job_past_its_deadline_has_failed),
    SCENARIO(kubernetes_a_lost_node_loses_its_pods_once),
    SCENARIO(kubernetes_the_past_is_not_counted),
    SCENARIO(kubernetes_an_idle_cluster_is_listed_once),
    SCENARIO(kubernetes_a_broken_watch_resumes),
    SCENARIO(kubernetes_a_restarted_server_is_listed_again),
    SCENARIO(kubernetes_a_gap_of_170_seconds_is_read_from_etcd),
    SCENARIO(kubernetes_a_balancer_that_cuts_idle_watches_is_not_noticed),
    SCENARIO(kubernetes_quiet_events_are_listed_once_and_probes_count_no_pods),
    SCENARIO(kubernetes_hidden_restarts_are_counted_after_a_410),
    SCENARIO(kubernetes_a_change_between_pages_comes_on_the_watch),
    SCENARIO(kubernetes_an_expired_continue_token_destroys_nothing),
    SCENARIO(kubernetes_a_spoiled_list_destroys_nothing),
    SCENARIO(kubernetes_it_is_never_quiet_while_blind),
    SCENARIO(kubernetes_pods_alone_are_enough),
    SCENARIO(kubernetes_a_crash_at_any_step_doubles_nothing),
    SCENARIO(kubernetes_a_stop_is_caught_up),
    SCENARIO(kubernetes_a_long_outage_pages_nobody),
    SCENARIO(kubernetes_a_full_disk_doubles_nothing),
    SCENARIO(kubernetes_clock_steps_change_no_count),
    SCENARIO(kubernetes_memory_and_state_stay_level),
    {0},
};
