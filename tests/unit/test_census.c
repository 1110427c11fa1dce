/* The gauges: what is running, waiting or crash looping, and when a recurring job last succeeded.
 */
#include "cluster.h"

#include "core/judgement/census.h"

enum { ABSENT = -1 };

static void keep_value(void *values, const struct tt_point *point) {
    ((long *)values)[point->metric - tt_metrics] = (long)point->value;
}

static long gauge(enum tt_metric_id metric) {
    long values[TT_METRIC_COUNT] = {0};
    values[metric] = ABSENT;
    tt_census_take(cluster.tracker, cluster.now, &(struct tt_outlet){keep_value, values});
    return values[metric];
}

/* A unit of a recurring job that starts, and ends 100 seconds after it was placed. */
static struct unit run_unit(const char *id, uint32_t run, enum tt_status status,
                            enum tt_reason reason) {
    struct unit unit = place(&cluster, id);
    unit.seen.run = run;
    start(&unit);
    cluster.now += 98 * TT_SECOND;
    end(&unit, status, reason);
    observe(&unit);
    return unit;
}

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

TEST(a_job_that_never_succeeded_ages_from_its_first_run) {
    run_unit("first", 1, TT_STATUS_FAILED, TT_REASON_EXIT);
    assert_int_equal(gauge(TT_JOB_LAST_SUCCESS_AGE), 100);
}

TEST(a_run_that_is_stopped_is_no_success) {
    run_unit("first", 1, TT_STATUS_COMPLETE, TT_REASON_FINISHED);
    run_unit("second", 2, TT_STATUS_COMPLETE, TT_REASON_STOPPED);
    run_unit("third", 3, TT_STATUS_COMPLETE, TT_REASON_SIBLING);
    assert_int_equal(gauge(TT_JOB_LAST_SUCCESS_AGE), 200);
}

TEST(a_run_succeeds_once_its_failed_unit_is_rescheduled) {
    struct unit failed = run_unit("failed", 1, TT_STATUS_FAILED, TT_REASON_EXIT);
    run_unit("finished", 1, TT_STATUS_COMPLETE, TT_REASON_FINISHED);
    assert_int_equal(gauge(TT_JOB_LAST_SUCCESS_AGE), 200);
    failed.seen.rescheduled = true;
    observe(&failed);
    run_unit("replacement", 1, TT_STATUS_COMPLETE, TT_REASON_FINISHED);
    assert_int_equal(gauge(TT_JOB_LAST_SUCCESS_AGE), 0);
}

TEST(the_last_success_is_the_newest_and_outlives_its_unit) {
    run_unit("older", 1, TT_STATUS_COMPLETE, TT_REASON_FINISHED);
    struct unit newest = run_unit("newest", 2, TT_STATUS_COMPLETE, TT_REASON_FINISHED);
    assert_int_equal(gauge(TT_JOB_LAST_SUCCESS_AGE), 0);
    collect_garbage(&newest);
    cluster.now += 30 * TT_SECOND;
    assert_int_equal(gauge(TT_JOB_LAST_SUCCESS_AGE), 30);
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
        STORY(a_job_that_never_succeeded_ages_from_its_first_run),
        STORY(a_run_that_is_stopped_is_no_success),
        STORY(a_run_succeeds_once_its_failed_unit_is_rescheduled),
        STORY(the_last_success_is_the_newest_and_outlives_its_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
