/* The rules of ten minutes and of an hour, which no test on a real clock can wait for. */
#include "scenario.h"

static void fail_times(struct job *job, int failures) {
    for (; failures; failures--) {
        job_fail_tasks(job);
        run_for(TT_MINUTE);
    }
}

static struct job *run_patient_service(void) {
    struct job *job = job_run((struct job_spec){.name = "web", .attempts = 100});
    run_for(TT_MINUTE);
    return job;
}

static void a_crash_loop_clears_after_ten_good_minutes(void) {
    start_world((struct settings){0});
    struct job *web = run_patient_service();
    fail_times(web, 2);
    EXPECT_EQUAL(gauge("task.crash_looping", NULL), 0);
    fail_times(web, 1);
    EXPECT_EQUAL(gauge("task.crash_looping", NULL), 1);
    run_for(9 * TT_MINUTE);
    EXPECT_EQUAL(gauge("task.crash_looping", NULL), 1);
    run_for(TT_MINUTE);
    EXPECT_EQUAL(gauge("task.crash_looping", NULL), 0);
}

static void a_healthy_run_resets_the_failure_streak(void) {
    start_world((struct settings){0});
    struct job *web = run_patient_service();
    fail_times(web, 2);
    run_for(11 * TT_MINUTE);
    fail_times(web, 2);
    EXPECT_EQUAL(gauge("task.crash_looping", NULL), 0);
    fail_times(web, 1);
    EXPECT_EQUAL(gauge("task.crash_looping", NULL), 1);
}

static void an_outage_within_max_catch_up_is_counted(void) {
    struct copy *copy = start_world((struct settings){.state = true});
    run_for(3 * TT_HOUR); /* a quiet cluster is no outage */
    begin_fault(KILL, copy, 55 * TT_MINUTE);
    run_failing_batch("meanwhile", 5, TT_SECOND);
    audit();
    EXPECT_EQUAL(counted("task.failed", NULL), 5);
}

static void a_longer_outage_is_only_logged(void) {
    struct copy *copy = start_world((struct settings){.state = true});
    begin_fault(KILL, copy, 65 * TT_MINUTE);
    run_failing_batch("meanwhile", 5, TT_SECOND);
    run_for(66 * TT_MINUTE);
    EXPECT_EQUAL(logged(copy, "5 task.failed"), 1);
    run_failing_batch("later", 2, TT_SECOND);
    run_for(TT_MINUTE);
    audit();
    EXPECT_EQUAL(counted("task.failed", "job:meanwhile"), 0);
    EXPECT_EQUAL(counted("task.failed", "job:later"), 2);
}

static void pause_for_two_hours(struct copy *copy) {
    begin_fault(PAUSE, copy, 2 * TT_HOUR);
}

/* The list that waits in the socket is from before the outage, so it cannot be the baseline. */
static void a_list_from_before_a_long_pause_is_void(void) {
    start_world((struct settings){0});
    job_run((struct job_spec){.name = "web"});
    run_for(TT_MINUTE);
    api.after_next_list = pause_for_two_hours;
    job_run((struct job_spec){.name = "raises_the_index"});
    run_for(5 * TT_MINUTE);
    EXPECT(any_fault_is_under_way());
    run_failing_batch("meanwhile", 5, TT_SECOND);
    audit();
    EXPECT_EQUAL(counted("task.failed", NULL), 0);
}

static void an_idle_series_expires_after_an_hour(void) {
    struct copy *copy = start_world((struct settings){.state = true});
    run_failing_batch("once", 1, TT_SECOND);
    run_for(10 * TT_SECOND);
    EXPECT_EQUAL(scraped(copy, "tasktally_task_failed_total"), 1);
    run_for(59 * TT_MINUTE);
    EXPECT_EQUAL(scraped(copy, "tasktally_task_failed_total"), 1);
    run_for(2 * TT_MINUTE);
    EXPECT_EQUAL(scraped(copy, "tasktally_task_failed_total"), 0);
    expect_level_memory_and_state();
}

static void a_total_that_nobody_has_scraped_survives_an_idle_hour(void) {
    struct copy *copy = start_world((struct settings){.state = true});
    run_failing_batch("once", 1, TT_SECOND);
    run_for(2 * TT_HOUR);
    EXPECT_EQUAL(scraped(copy, "tasktally_task_failed_total"), 1);
}

static void a_clock_that_steps_back_loses_nothing(void) {
    struct copy *copy = start_world((struct settings){.state = true});
    run_busy_service();
    run_for(TT_MINUTE);
    step_clock(copy, -MOST_CLOCK_LAG);
    run_for(TT_MINUTE);
    suffer(CLEAN_STOP, copy, TT_MINUTE);
    audit();
}

static void a_clock_that_steps_forward_loses_nothing(void) {
    struct copy *copy = start_world((struct settings){0});
    run_busy_service();
    run_for(TT_MINUTE);
    step_clock(copy, 2 * TT_HOUR);
    run_for(TT_MINUTE);
    audit();
}

static void pause_for_ten_minutes(struct copy *copy) {
    begin_fault(PAUSE, copy, 10 * TT_MINUTE);
}

static void a_pause_in_the_first_list_does_not_stop_the_next(void) {
    struct copy *copy = start_world((struct settings){.state = true});
    api.after_next_list = pause_for_ten_minutes;
    suffer(CLEAN_STOP, copy, TT_SECOND);
    run_for(15 * TT_MINUTE);
    run_failing_batch("job", 1, TT_SECOND);
    run_for(TT_MINUTE);
    collect_garbage(0);
    audit();
}

static void an_old_clock_step_does_not_age_a_hidden_namespace(void) {
    struct copy *copy = start_world((struct settings){.state = true});
    job_run((struct job_spec){.name = "till", .namespace = 1});
    step_clock(copy, 2 * TT_HOUR);
    run_for(10 * TT_MINUTE);
    begin_fault(HIDDEN_NAMESPACE, NULL, 10 * TT_MINUTE);
    begin_fault(BROKER_OFF, NULL, 15 * TT_MINUTE);
    run_for(3 * TT_MINUTE);
    job_run((struct job_spec){.name = "unseen", .namespace = 1});
    suffer(KILL, copy, TT_MINUTE);
    audit();
    EXPECT_EQUAL(counted("task.start", "job:unseen"), 1);
}

static void a_clock_step_before_the_first_contact_loses_nothing(void) {
    struct copy *copy = start_world((struct settings){.state = true});
    begin_fault(CLEAN_STOP, copy, 10 * TT_SECOND);
    run_for(5 * TT_SECOND);
    begin_fault(REFUSED_ROUTE, copy, 2 * TT_MINUTE);
    run_failing_batch("meanwhile", 5, TT_SECOND);
    run_for(TT_MINUTE);
    step_clock(copy, 2 * TT_HOUR);
    audit();
    EXPECT_EQUAL(counted("task.failed", NULL), 5);
}

const struct scenario time_rule_scenarios[] = {
    SCENARIO(a_crash_loop_clears_after_ten_good_minutes),
    SCENARIO(a_healthy_run_resets_the_failure_streak),
    SCENARIO(an_outage_within_max_catch_up_is_counted),
    SCENARIO(a_longer_outage_is_only_logged),
    SCENARIO(a_list_from_before_a_long_pause_is_void),
    SCENARIO(an_idle_series_expires_after_an_hour),
    SCENARIO(a_total_that_nobody_has_scraped_survives_an_idle_hour),
    SCENARIO(a_clock_that_steps_back_loses_nothing),
    SCENARIO(a_clock_that_steps_forward_loses_nothing),
    SCENARIO(a_pause_in_the_first_list_does_not_stop_the_next),
    SCENARIO(an_old_clock_step_does_not_age_a_hidden_namespace),
    SCENARIO(a_clock_step_before_the_first_contact_loses_nothing),
    {0},
};
