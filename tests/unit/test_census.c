/* The gauges of what is running, waiting or crash looping. */
#include "cluster.h"

TEST(a_crash_loop_takes_three_failures) {
    start(&web);
    crash(&web, 2);
    observe(&web);
    assert_int_equal(gauge(TT_TASK_CRASH_LOOPING), 0);
    crash(&web, 1);
    observe(&web);
    assert_int_equal(gauge(TT_TASK_CRASH_LOOPING), 1);
}

TEST(a_crash_loop_clears_after_ten_minutes_of_running) {
    start(&web);
    crash(&web, 3);
    observe(&web);
    cluster.now += 10 * TT_MINUTE - TT_SECOND;
    assert_int_equal(gauge(TT_TASK_CRASH_LOOPING), 1);
    cluster.now += TT_SECOND;
    assert_int_equal(gauge(TT_TASK_CRASH_LOOPING), 0);
}

TEST(a_crash_loop_lasts_through_a_long_restart_delay) {
    start(&web);
    crash(&web, 2);
    happen(&web, TT_EVENT_EXITED, TT_REASON_EXIT);
    restart(&web);
    observe(&web);
    cluster.now += TT_HOUR;
    assert_int_equal(gauge(TT_TASK_CRASH_LOOPING), 1);
}

TEST(a_task_that_is_being_stopped_is_not_pending) {
    observe(&web);
    assert_int_equal(gauge(TT_TASK_PENDING), 1);
    web.seen.stop_reason = TT_REASON_STOPPED;
    observe(&web);
    assert_int_equal(gauge(TT_TASK_PENDING), 0);
}

TEST(a_task_that_runs_last_is_not_pending) {
    web.task.runs_last = true;
    observe(&web);
    assert_int_equal(gauge(TT_TASK_PENDING), 0);
}

TEST(the_pending_age_is_that_of_the_oldest_unit) {
    observe(&web);
    cluster.now += 60 * TT_SECOND;
    struct unit later = place(&cluster, "later");
    observe(&later);
    cluster.now += 5 * TT_SECOND;
    assert_int_equal(gauge(TT_GROUP_PENDING_AGE), 65);
}

TEST(a_lost_task_is_not_running) {
    start(&web);
    observe(&web);
    assert_int_equal(gauge(TT_TASK_RUNNING), 1);
    web.seen.status = TT_STATUS_LOST;
    observe(&web);
    assert_int_equal(gauge(TT_TASK_RUNNING), ABSENT);
}

TEST(the_census_has_what_was_reported_after_the_outliers_were_found) {
    start(&web);
    crash(&web, 3);
    observe(&web);
    tt_judge_find_outliers(cluster.judge, cluster.now, cluster.coverage);
    collect_garbage(&web);
    struct unit newcomer = place(&cluster, "newcomer");
    newcomer.seen.job = tt_text_of("new job");
    newcomer.seen.node_id = tt_text_of("new node");
    start(&newcomer);
    crash(&newcomer, 3);
    observe(&newcomer);
    tt_judge_find_problems(cluster.judge, cluster.now, cluster.coverage);
    assert_int_equal(cluster.judge->problems.open.count, 1);
    assert_string_equal(cluster.judge->problems.open.items[0]->unit_id, "newcomer");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STORY(a_crash_loop_takes_three_failures),
        STORY(a_crash_loop_clears_after_ten_minutes_of_running),
        STORY(a_crash_loop_lasts_through_a_long_restart_delay),
        STORY(a_task_that_is_being_stopped_is_not_pending),
        STORY(a_task_that_runs_last_is_not_pending),
        STORY(the_pending_age_is_that_of_the_oldest_unit),
        STORY(a_lost_task_is_not_running),
        STORY(the_census_has_what_was_reported_after_the_outliers_were_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
