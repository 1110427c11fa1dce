/* Each test tells one task's story, and checks what the diff counts for it. */
#include "cluster.h"

static void forget_counts(void) {
    tt_transitions_clear(tt_tracker_pending(cluster.tracker));
}

/* Checks the lifecycle counts since the last check, in their order, as "metric:reason*amount". */
static void expect_counts(const char *expected) {
    const struct tt_transitions *pending = tt_tracker_pending(cluster.tracker);
    struct tt_buf counts = {0};
    for (size_t i = 0; i < pending->list.count; i++) {
        const struct tt_transition *count = &pending->list.items[i];
        if (tt_metrics[count->metric].family != TT_LIFECYCLE)
            continue;
        tt_buf_printf(&counts, "%s%s", counts.len ? " " : "", tt_metrics[count->metric].name);
        if (count->outcome)
            tt_buf_printf(&counts, ":%s", count->outcome);
        if (count->amount != 1)
            tt_buf_printf(&counts, "*%g", count->amount);
    }
    assert_string_equal(tt_buf_string(&counts), expected);
    tt_buf_free(&counts);
    forget_counts();
}

static long total(enum tt_metric_id metric) {
    const struct tt_transitions *pending = tt_tracker_pending(cluster.tracker);
    double sum = 0;
    for (size_t i = 0; i < pending->list.count; i++)
        sum += pending->list.items[i].metric == metric ? pending->list.items[i].amount : 0;
    return (long)sum;
}

static int streak(void) {
    return tracked(&web)->tasks->failure_streak;
}

static void start_and_observe(void) {
    start(&web);
    observe(&web);
    expect_counts("task.start");
}

TEST(the_same_report_twice_counts_once) {
    start(&web);
    crash(&web, 1);
    end(&web, TT_STATUS_FAILED, TT_REASON_OOM);
    observe(&web);
    expect_counts("task.start task.restart:exit task.start task.oom task.failed:oom");
    observe(&web);
    expect_counts("");
}

TEST(an_allocation_starts_and_is_rescheduled_once) {
    web.seen.whole_allocation = web.seen.rescheduled = true;
    start(&web);
    observe(&web);
    expect_counts("task.start alloc.reschedule alloc.start");
    crash(&web, 1);
    observe(&web);
    expect_counts("task.restart:exit task.start");
}

TEST(latency_runs_to_the_first_start_and_duration_from_the_last) {
    start(&web);
    crash(&web, 1);
    cluster.now += 4 * TT_SECOND;
    end(&web, TT_STATUS_COMPLETE, TT_REASON_FINISHED);
    observe(&web);
    assert_int_equal(total(TT_TASK_START_LATENCY), 1000);
    assert_int_equal(total(TT_TASK_DURATION), 5000);
}

TEST(a_restart_counts_only_when_the_total_covers_it) {
    start_and_observe();
    happen(&web, TT_EVENT_RESTARTING, TT_REASON_NONE);
    observe(&web);
    expect_counts("");
}

TEST(a_requested_restart_is_no_failure_though_the_task_dies_of_a_signal) {
    start_and_observe();
    happen(&web, TT_EVENT_RESTART_ASKED, TT_REASON_USER);
    happen(&web, TT_EVENT_EXITED, TT_REASON_SIGNAL);
    restart(&web);
    observe(&web);
    assert_int_equal(total(TT_NODE_FAILURES), 0);
    expect_counts("task.restart:user");
}

TEST(a_restart_for_bad_health_is_a_failure) {
    start_and_observe();
    happen(&web, TT_EVENT_RESTART_ASKED, TT_REASON_HEALTH);
    restart(&web);
    observe(&web);
    assert_int_equal(total(TT_NODE_FAILURES), 1);
    expect_counts("task.restart:health");
}

TEST(of_two_faults_the_first_is_the_cause) {
    happen(&web, TT_EVENT_FAULT, TT_REASON_ARTIFACT);
    happen(&web, TT_EVENT_FAULT, TT_REASON_DRIVER);
    restart(&web);
    observe(&web);
    assert_int_equal(total(TT_NODE_ATTEMPTS), 1);
    expect_counts("task.restart:artifact");
}

TEST(a_healthy_run_resets_the_failure_streak) {
    start(&web);
    crash(&web, 3);
    observe(&web);
    assert_int_equal(streak(), 3);
    cluster.now += TT_STREAK_GAP;
    crash(&web, 1);
    observe(&web);
    assert_int_equal(streak(), 1);
}

TEST(a_long_restart_delay_does_not_reset_the_failure_streak) {
    start(&web);
    happen(&web, TT_EVENT_EXITED, TT_REASON_EXIT);
    restart(&web);
    cluster.now += TT_HOUR;
    happen(&web, TT_EVENT_FAULT, TT_REASON_DRIVER);
    restart(&web);
    observe(&web);
    assert_int_equal(streak(), 2);
}

TEST(the_failure_streak_stops_at_its_greatest_value) {
    start_and_observe();
    web.task.restarts = 256;
    observe(&web);
    assert_int_equal(streak(), 255);
}

TEST(a_unit_that_is_a_restart_counts_as_one) {
    web.seen.restarts_after = TT_REASON_OOM;
    observe(&web);
    expect_counts("task.restart:oom");
}

TEST(a_gap_hides_the_reasons_but_no_start_or_restart) {
    start_and_observe();
    crash(&web, 5);
    keep_last_events(&web, 3);
    observe(&web);
    assert_int_equal(total(TT_NODE_ATTEMPTS), 5);
    assert_int_equal(total(TT_NODE_FAILURES), 5);
    expect_counts("task.start*4 task.restart:unknown*4 task.restart:exit task.start");
}

TEST(a_start_just_after_a_gap_is_counted_once) {
    start_and_observe();
    crash(&web, 3);
    keep_last_events(&web, 1);
    observe(&web);
    expect_counts("task.start*2 task.restart:unknown*3 task.start");
}

TEST(hidden_attempts_never_started_if_the_oldest_visible_one_did_not) {
    for (int i = 0; i < 4; i++) {
        happen(&web, TT_EVENT_FAULT, TT_REASON_DRIVER);
        restart(&web);
    }
    start(&web);
    keep_last_events(&web, 3);
    observe(&web);
    assert_int_equal(total(TT_NODE_ATTEMPTS), 5);
    expect_counts("task.restart:unknown*3 task.restart:driver task.start");
}

TEST(a_start_time_that_has_moved_proves_one_hidden_start) {
    start(&web);
    happen(&web, TT_EVENT_EXITED, TT_REASON_EXIT);
    restart(&web);
    happen(&web, TT_EVENT_FAULT, TT_REASON_DRIVER);
    keep_last_events(&web, 1);
    observe(&web);
    expect_counts("task.start task.restart:unknown");
}

TEST(a_gap_can_hide_the_end_of_a_task_that_was_revived) {
    start_and_observe();
    end(&web, TT_STATUS_RUNNING, TT_REASON_FINISHED);
    restart(&web);
    start(&web);
    keep_last_events(&web, 1);
    observe(&web);
    expect_counts("task.complete:unknown task.restart:unknown task.start");
}

TEST(each_outage_is_one_loss) {
    start_and_observe();
    for (int outage = 0; outage < 2; outage++) {
        web.seen.status = TT_STATUS_LOST;
        observe(&web);
        observe(&web);
        web.seen.status = TT_STATUS_RUNNING;
        observe(&web);
        expect_counts("task.lost");
    }
}

TEST(a_lost_task_gets_no_end_when_it_is_removed) {
    start_and_observe();
    web.seen.status = TT_STATUS_LOST;
    observe(&web);
    collect_garbage(&web);
    expect_counts("task.lost alloc.destroy task.destroy");
}

TEST(a_running_task_is_purged_when_it_is_removed) {
    start_and_observe();
    collect_garbage(&web);
    expect_counts("alloc.destroy task.complete:purged task.destroy");
}

TEST(a_task_that_is_removed_while_stopping_ends_for_that_reason) {
    web.seen.stop_reason = TT_REASON_TIMEOUT;
    start_and_observe();
    collect_garbage(&web);
    expect_counts("alloc.destroy task.failed:timeout task.destroy");
}

TEST(a_task_that_has_ended_does_not_end_again_when_it_is_removed) {
    start_and_observe();
    end(&web, TT_STATUS_COMPLETE, TT_REASON_FINISHED);
    observe(&web);
    collect_garbage(&web);
    expect_counts("task.complete:finished alloc.destroy task.destroy");
}

TEST(a_task_fails_with_its_unit_if_no_task_is_to_blame) {
    web.seen.status = TT_STATUS_FAILED;
    web.seen.failure_reason = TT_REASON_SETUP;
    observe(&web);
    expect_counts("task.failed:setup");
}

TEST(a_sidecar_does_not_fail_at_the_time_limit) {
    web.task.is_sidecar = true;
    start_and_observe();
    web.seen.stop_reason = TT_REASON_TIMEOUT;
    end(&web, TT_STATUS_COMPLETE, TT_REASON_SIGNAL);
    observe(&web);
    expect_counts("task.complete:sibling");
}

TEST(tasks_share_what_they_reserve_and_each_keeps_it_when_another_changes_or_goes) {
    struct unit twin = place(&cluster, "twin"), third = place(&cluster, "third");
    web.task.reserved[TT_CPU] = twin.task.reserved[TT_CPU] = third.task.reserved[TT_CPU] = 100;
    observe(&web);
    observe(&twin);
    observe(&third);
    assert_ptr_equal(tracked(&web)->tasks->reserved, tracked(&twin)->tasks->reserved);
    twin.task.reserved[TT_GPU] = 1;
    observe(&twin);
    collect_garbage(&third);
    const struct tt_unit *moved =
        tt_tracker_rename(cluster.tracker, tracked(&web), tt_text_of("moved"));
    assert_true(moved->tasks->reserved[TT_CPU] == 100 && moved->tasks->reserved[TT_GPU] == 0);
    assert_true(tracked(&twin)->tasks->reserved[TT_GPU] == 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STORY(the_same_report_twice_counts_once),
        STORY(an_allocation_starts_and_is_rescheduled_once),
        STORY(latency_runs_to_the_first_start_and_duration_from_the_last),
        STORY(a_restart_counts_only_when_the_total_covers_it),
        STORY(a_requested_restart_is_no_failure_though_the_task_dies_of_a_signal),
        STORY(a_restart_for_bad_health_is_a_failure),
        STORY(of_two_faults_the_first_is_the_cause),
        STORY(a_healthy_run_resets_the_failure_streak),
        STORY(a_long_restart_delay_does_not_reset_the_failure_streak),
        STORY(the_failure_streak_stops_at_its_greatest_value),
        STORY(a_unit_that_is_a_restart_counts_as_one),
        STORY(a_gap_hides_the_reasons_but_no_start_or_restart),
        STORY(a_start_just_after_a_gap_is_counted_once),
        STORY(hidden_attempts_never_started_if_the_oldest_visible_one_did_not),
        STORY(a_start_time_that_has_moved_proves_one_hidden_start),
        STORY(a_gap_can_hide_the_end_of_a_task_that_was_revived),
        STORY(each_outage_is_one_loss),
        STORY(a_lost_task_gets_no_end_when_it_is_removed),
        STORY(a_running_task_is_purged_when_it_is_removed),
        STORY(a_task_that_is_removed_while_stopping_ends_for_that_reason),
        STORY(a_task_that_has_ended_does_not_end_again_when_it_is_removed),
        STORY(a_task_fails_with_its_unit_if_no_task_is_to_blame),
        STORY(a_sidecar_does_not_fail_at_the_time_limit),
        STORY(tasks_share_what_they_reserve_and_each_keeps_it_when_another_changes_or_goes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
