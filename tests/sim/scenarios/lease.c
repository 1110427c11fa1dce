/* Two copies share a Kubernetes Lease. */
#include "../kubernetes/api.h"
#include "../kubernetes/controllers.h"
#include "scenario.h"

/* A pod that succeeds waits for evidence, and the failures after it overtake it. */
static void run_busy_jobs(void) {
    static const char *const namespaces[] = {"default", "shop"};
    for (size_t i = 0; i < TT_COUNT_OF(namespaces); i++)
        kube_apply((struct kube_spec){.kind = KUBE_CRON_JOB,
                                      .name = "busy",
                                      .namespace = namespaces[i],
                                      .period = TT_SECOND,
                                      .run_time = TT_SECOND,
                                      .run_time_varies = true,
                                      .failure_percent = 50,
                                      .kept_for = 30 * TT_SECOND});
    run_for(30 * TT_SECOND);
}

static struct copy *start_busy_pair(bool state, const char *flags) {
    start_world(
        (struct settings){.kubernetes = true, .two_copies = true, .state = state, .flags = flags});
    run_busy_jobs();
    return lock_holder();
}

static void expect_no_loss(void) {
    audit();
    EXPECT_EQUAL(counted("task.start", NULL), (double)totals.happened[COUNT_START]);
    EXPECT_EQUAL(counted("task.complete", NULL), (double)totals.happened[COUNT_COMPLETE]);
    EXPECT_EQUAL(counted("task.failed", NULL), (double)totals.happened[COUNT_FAILED]);
    EXPECT_EQUAL(counted("task.destroy", NULL), (double)totals.happened[COUNT_DESTROY]);
}

static void restart(struct copy *copy, int64_t then_wait) {
    stop_copy(copy);
    run_for(TT_SECOND);
    start_copy(copy);
    run_for(then_wait);
}

static void roll_twenty_times(void) {
    for (int i = 0; i < 40; i++)
        restart(&copies[i % 2], 5 * TT_SECOND + i * 70 * TT_MILLISECOND);
    expect_no_loss();
    EXPECT_EQUAL(counted("self.dropped", NULL), 0);
}

static void lease_rolling_restarts_lose_nothing(void) {
    start_busy_pair(true, "--namespace default,shop");
    roll_twenty_times();
}

static void lease_rolling_restarts_without_state_lose_nothing(void) {
    start_busy_pair(false, NULL);
    roll_twenty_times();
}

static void lease_a_lone_copy_that_restarts_loses_nothing(void) {
    struct copy *lone = start_busy_pair(true, NULL), *other = standby();
    stop_copy(other);
    for (int i = 0; i < 10; i++)
        restart(lone, 6 * TT_SECOND + i * 130 * TT_MILLISECOND);
    start_copy(other);
    expect_no_loss();
}

static void lease_the_holder_crashes_at_any_step(void) {
    start_busy_pair(true, NULL);
    for (int step = 1; step <= 10; step++) {
        struct copy *holder = lock_holder();
        run_for(20 * TT_SECOND);
        holder->steps_to_crash = step;
        suffer(step % 2 ? POWER_CUT : CRASH_AT_A_STEP, holder, 30 * TT_SECOND);
        EXPECT(lock_holder() != holder);
        audit();
    }
    /* Two pods start each second, so this is two seconds for each crash. */
    EXPECT(counted("task.start", NULL) >= (double)totals.happened[COUNT_START] - 40);
}

/* Its state file has the restart as counted, and the Lease has no word of it. */
static void lease_a_lone_copy_that_crashes_admits_its_loss(void) {
    struct copy *lone =
        start_world((struct settings){.kubernetes = true, .two_copies = true, .state = true});
    struct kube_workload *web =
        kube_apply((struct kube_spec){.kind = KUBE_DEPLOYMENT, .name = "web"});
    begin_fault(CLEAN_STOP, standby(), 5 * TT_MINUTE);
    run_for(TT_MINUTE);
    kube_crash(web);
    run_for(2 * TT_SECOND);
    suffer(KILL, lone, TT_SECOND);
    run_for(TT_MINUTE);
    EXPECT(logged(lone, "the last leader vanished"));
    EXPECT_EQUAL(counted("self.dropped", NULL), 1);
    audit();
}

static void lease_a_holder_that_comes_back_doubles_nothing(void) {
    start_busy_pair(false, NULL);
    for (enum fault fault = PAUSE; fault <= ONE_WAY_ROUTE; fault++) {
        struct copy *holder = lock_holder();
        run_for(20 * TT_SECOND);
        suffer(fault, holder, TT_MINUTE);
        EXPECT(lock_holder() != holder);
        audit();
    }
}

static void lease_a_holder_that_is_cut_off_stops_leading_first(void) {
    struct copy *holder = start_busy_pair(false, NULL);
    begin_fault(SILENT_ROUTE, holder, TT_MINUTE);
    while (lock_holder() == holder)
        run_for(10 * TT_MILLISECOND);
    EXPECT_EQUAL(gauge("self.leader", holder == copies ? "copy:a" : "copy:b"), 0);
    audit();
}

/* The standby learns of that time from a list, and the holder has sent it from its watch. */
static void lease_a_new_holder_that_had_to_list_doubles_nothing(void) {
    start_busy_pair(false, NULL);
    for (int i = 0; i < 4; i++) {
        struct copy *holder = lock_holder();
        begin_fault(REFUSED_ROUTE, standby(), 2 * TT_MINUTE);
        run_for(2 * TT_MINUTE - 5 * TT_SECOND);
        suffer(CLEAN_STOP, holder, TT_MINUTE);
        audit();
    }
}

/* Both copies list, and whoever leads knows that nothing of the outage has been sent. */
static void lease_an_outage_of_the_api_server_loses_nothing(void) {
    start_world((struct settings){.kubernetes = true, .two_copies = true});
    struct kube_workload *web =
        kube_apply((struct kube_spec){.kind = KUBE_DEPLOYMENT, .name = "web", .count = 5});
    run_for(TT_MINUTE);
    begin_fault(SERVER_DOWN, NULL, TT_MINUTE);
    run_for(20 * TT_SECOND);
    kube_crash(web);
    expect_no_loss();
    EXPECT_EQUAL(counted("task.restart", NULL), 5);
    EXPECT_EQUAL(counted("self.dropped", NULL), 0);
}

static void lease_its_holder_makes_a_deleted_lease_again(void) {
    struct copy *holder = start_busy_pair(false, NULL);
    for (int i = 0; i < 10; i++) {
        kube_lease_delete();
        run_for(10 * TT_SECOND + i * 100 * TT_MILLISECOND);
    }
    EXPECT(lock_holder() == holder);
    expect_no_loss();
}

static void lease_watermarks_that_went_with_it_double_nothing(void) {
    struct copy *holder = start_busy_pair(false, NULL);
    begin_fault(REFUSED_ROUTE, standby(), 30 * TT_SECOND);
    run_for(29 * TT_SECOND);
    begin_fault(KILL, holder, TT_MINUTE);
    kube_lease_delete();
    audit();
    EXPECT(counted("self.dropped", NULL) > 0);
}

/* The list's first page can raise the watermark past what its last page will bring. */
static void lease_a_holder_that_stops_in_a_list_loses_nothing(void) {
    struct copy *holder = start_world((struct settings){.kubernetes = true, .two_copies = true});
    struct kube_spec spec = {.kind = KUBE_DEPLOYMENT, .name = "first", .count = 10};
    struct kube_workload *first = kube_apply(spec);
    spec.name = "last";
    struct kube_workload *last = kube_apply(spec);
    run_for(TT_MINUTE);
    kube_api.page_limit = 1;
    holder->route = ROUTE_SLOW;
    begin_fault(SERVER_DOWN, NULL, TT_SECOND);
    kube_crash(last);
    kube_crash(first);
    int lists = kube_api.pod_lists;
    while (kube_api.pod_lists < lists + 2)
        run_for(TT_MILLISECOND);
    run_for(5 * TT_SECOND);
    stop_copy(holder);
    holder->route = ROUTE_OPEN;
    start_copy(holder);
    audit();
    EXPECT_EQUAL(counted("task.restart", NULL), 20);
}

static void lease_a_standby_does_not_hoard(void) {
    start_busy_pair(false, NULL);
    run_for(20 * TT_MINUTE);
    expect_level_memory_and_state();
}

const struct scenario lease_scenarios[] = {
    SCENARIO(lease_rolling_restarts_lose_nothing),
    SCENARIO(lease_rolling_restarts_without_state_lose_nothing),
    SCENARIO(lease_a_lone_copy_that_restarts_loses_nothing),
    SCENARIO(lease_the_holder_crashes_at_any_step),
    SCENARIO(lease_a_lone_copy_that_crashes_admits_its_loss),
    SCENARIO(lease_a_holder_that_comes_back_doubles_nothing),
    SCENARIO(lease_a_holder_that_is_cut_off_stops_leading_first),
    SCENARIO(lease_a_new_holder_that_had_to_list_doubles_nothing),
    SCENARIO(lease_an_outage_of_the_api_server_loses_nothing),
    SCENARIO(lease_its_holder_makes_a_deleted_lease_again),
    SCENARIO(lease_watermarks_that_went_with_it_double_nothing),
    SCENARIO(lease_a_holder_that_stops_in_a_list_loses_nothing),
    SCENARIO(lease_a_standby_does_not_hoard),
    {0},
};
