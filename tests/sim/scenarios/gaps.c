/*
 * Watches that die unnoticed, and the gaps that they leave. An audit fails if the history lacks a
 * failure at a time for which it admits no gap.
 */
#include "kubernetes.h"

/* Its pods fail and are removed at once, so after a restart of the server nothing tells of them. */
static void fail_without_trace(void) {
    run_failing_job("brief", 2, 0);
}

/* Each round meets the watch at another age, since the server ends it every 25 s. */
static void a_gap_begins_when_a_watch_that_is_cut_was_last_heard(void) {
    start();
    for (int seconds = 0; seconds < 25; seconds += 3) {
        run_for(seconds * TT_SECOND);
        begin_fault(SILENT_STREAMS, NULL, TT_SECOND);
        fail_without_trace();
        run_for(10 * TT_SECOND);
        suffer(SERVER_DOWN, NULL, TT_SECOND);
        audit();
    }
}

static void a_gap_reaches_back_to_a_watch_that_the_last_process_died_with(void) {
    struct copy *copy = start();
    for (int seconds = 20; seconds <= 80; seconds += 20) {
        run_deployment("web", 1);
        begin_fault(SILENT_STREAMS, NULL, TT_SECOND);
        fail_without_trace();
        run_for((seconds - 15) * TT_SECOND);
        begin_fault(KILL, copy, 10 * TT_SECOND);
        suffer(SERVER_DOWN, NULL, TT_SECOND);
        audit();
    }
}

static void a_gap_is_not_put_off_by_a_slow_server(void) {
    struct copy *copy = start();
    run_deployment("web", 8);
    begin_fault(SILENT_STREAMS, NULL, TT_SECOND);
    fail_without_trace();
    begin_fault(SLOW_ROUTE, copy, 3 * TT_MINUTE);
    suffer(SERVER_DOWN, NULL, TT_SECOND);
    audit();
}

static void a_frozen_process_admits_all_the_time_after_its_watch_ended(void) {
    struct copy *copy = start();
    begin_fault(PAUSE, copy, 20 * TT_MINUTE);
    run_deployment("web", 1);
    run_for(5 * TT_MINUTE);
    fail_without_trace();
    run_for(16 * TT_MINUTE);
    EXPECT_EQUAL(logged(copy, "a gap of 19m"), 1);
    audit();
}

static void a_gap_that_ends_in_the_future_does_not_put_off_the_next(void) {
    struct copy *copy = start();
    step_clock(copy, 2 * TT_HOUR);
    audit();
    begin_fault(THROTTLED, NULL, 20 * TT_SECOND);
    run_for(10 * TT_SECOND);
    step_clock(copy, -20 * TT_MINUTE);
    audit();
    begin_fault(KILL, copy, MAX_CATCH_UP + TT_HOUR / 2);
    run_for(TT_MINUTE);
    fail_without_trace();
    audit();
}

/* The watch of nodes was heard last, so that of pods is the first to be found dead. */
static void pods_do_not_catch_up_before_a_dead_watch_of_nodes(void) {
    start();
    run_deployment("web", 12);
    kube_store_modify(kube_store.objects[KUBE_NODE]);
    run_for(TT_SECOND / 10);
    begin_fault(SILENT_STREAMS, NULL, TT_SECOND);
    kube_lose_node();
    KUBE_EACH_POD (pod)
        if (pod->node >= 0 && kubelets.is_down[pod->node])
            kube_pod_evict_by_taint(pod);
    run_for(3 * TT_MINUTE);
    kube_return_node();
    audit();
    EXPECT(counted("task.lost", NULL) > 0);
}

const struct scenario gap_scenarios[] = {
    SCENARIO(a_gap_begins_when_a_watch_that_is_cut_was_last_heard),
    SCENARIO(a_gap_reaches_back_to_a_watch_that_the_last_process_died_with),
    SCENARIO(a_gap_is_not_put_off_by_a_slow_server),
    SCENARIO(a_frozen_process_admits_all_the_time_after_its_watch_ended),
    SCENARIO(a_gap_that_ends_in_the_future_does_not_put_off_the_next),
    SCENARIO(pods_do_not_catch_up_before_a_dead_watch_of_nodes),
    {0},
};
