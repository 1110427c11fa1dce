/* Recurring jobs share a cause by how their runs fail, and not by their schedule. */
#include "pages.h"

#include "core/cluster/runs.h"
#include "source/nomad/decode/records.h"

/* Each call is a new run of that job. It finishes if `reason` is TT_REASON_FINISHED. */
static void launch(size_t number, enum tt_reason reason, const char *unfetched) {
    static char ids[TT_COUNT_OF(jobs)][16];
    static uint32_t runs;
    struct unit *unit = deploy(number);
    unit->seen.run = ++runs;
    snprintf(ids[number], sizeof ids[number], "run%u", (unsigned)runs);
    unit->seen.id = tt_text_of(ids[number]);
    unit->seen.job_kind = TT_JOB_BATCH;
    if (!unfetched)
        start(unit);
    end(unit, reason == TT_REASON_FINISHED ? TT_STATUS_COMPLETE : TT_STATUS_FAILED, reason);
    unit->events[0].kind = unfetched ? TT_EVENT_FAULT : unit->events[0].kind;
    unit->events[0].unfetched = tt_text_of(unfetched);
    observe(unit);
}

TEST(recurring_jobs_share_the_cause_of_their_latest_runs_and_get_until_their_next) {
    for (size_t i = 0; i < 4; i++)
        launch(i, TT_REASON_DRIVER, "reg.test/base");
    pass(900);
    expect_paged("image:reg.test/base ");
    for (size_t i = 0; i < 3; i++)
        launch(i, TT_REASON_FINISHED, NULL);
    pass(1800);
    expect_paged("image:reg.test/base ");
    launch(3, TT_REASON_DRIVER, "reg.test/base");
    pass(10);
    expect_paged("image:reg.test/base j3 ");
}

TEST(recurring_jobs_whose_latest_runs_succeeded_wait_for_nothing) {
    for (size_t i = 0; i < 9; i++) {
        launch(i % 3, TT_REASON_DRIVER, "reg.test/base");
        launch(i % 3, TT_REASON_FINISHED, NULL);
    }
    pass(10);
    expect_open("j0 j1 j2 ");
}

/* Three hourly jobs run together. Each word is an hour, and says which succeed and which fail. */
static void run_hourly(const char *results) {
    for (size_t hour = 0; hour < strlen(results); hour += 4) {
        cluster.now += TT_HOUR;
        for (size_t i = 0; i < 3; i++)
            launch(i, results[hour + i] == 'f' ? TT_REASON_EXIT : TT_REASON_FINISHED, NULL);
        pass(10);
    }
}

static void look_first_after(const char *results) {
    cluster.coverage.is_blind = true;
    run_hourly(results);
    cluster.coverage.is_blind = false;
    pass(10);
}

TEST(a_first_look_finds_an_onset_in_recurring_jobs_that_first_failed_together) {
    look_first_after("sss fff fff");
    expect_open("onset:none ");
}

TEST(a_failed_run_before_the_last_success_does_not_date_an_onset) {
    look_first_after("fss sss fff");
    expect_open("onset:none ");
}

TEST(a_first_look_finds_no_onset_in_recurring_jobs_that_only_last_failed_together) {
    look_first_after("sss fss ffs fff");
    expect_open("j0 j1 j2 ");
}

TEST(recurring_jobs_that_were_never_seen_to_succeed_are_no_onset) {
    run_hourly("fff");
    pass(400);
    expect_paged("j0 j1 j2 ");
}

TEST(recurring_jobs_whose_new_versions_have_yet_to_succeed_are_no_onset) {
    run_hourly("sss");
    for (size_t i = 0; i < 3; i++)
        submit(&jobs[i], 0);
    run_hourly("fff");
    pass(400);
    expect_paged("j0 j1 j2 ");
}

TEST(a_recurring_job_joins_an_onset_only_with_its_first_run_since) {
    launch(6, TT_REASON_FINISHED, NULL);
    pass(60);
    loop_all(0, 5);
    pass(600);
    launch(7, TT_REASON_FINISHED, NULL);
    pass(60);
    launch(6, TT_REASON_EXIT, NULL);
    launch(7, TT_REASON_EXIT, NULL);
    pass(600);
    expect_paged("onset:none j7 ");
}

TEST(a_recurring_job_joins_an_onset_while_its_late_run_is_still_being_tried_again) {
    launch(6, TT_REASON_FINISHED, NULL);
    const struct tt_job *job = tracked(&jobs[6])->group->job;
    struct tt_text every_minute = tt_text_of("* * * * *");
    tt_runs_begin(cluster.tracker, job, cluster.now);
    tt_runs_see_timetable(cluster.tracker, job,
                          &(struct tt_timetable){.kind = TT_ON_SCHEDULE,
                                                 .crons = &every_minute,
                                                 .cron_count = 1,
                                                 .submitted_at = cluster.now,
                                                 .parse = tt_nomad_parse_cron});
    pass(40);
    loop_all(0, 5);
    deploy(6)->seen.run = UINT32_MAX;
    jobs[6].seen.job_kind = TT_JOB_BATCH;
    fail_again(6, TT_REASON_EXIT);
    start(&jobs[6]);
    observe(&jobs[6]);
    pass(600);
    assert_true(job->runs->missed > 0);
    expect_paged("onset:none ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        INCIDENT(recurring_jobs_share_the_cause_of_their_latest_runs_and_get_until_their_next),
        INCIDENT(recurring_jobs_whose_latest_runs_succeeded_wait_for_nothing),
        INCIDENT(a_first_look_finds_an_onset_in_recurring_jobs_that_first_failed_together),
        INCIDENT(a_failed_run_before_the_last_success_does_not_date_an_onset),
        INCIDENT(a_first_look_finds_no_onset_in_recurring_jobs_that_only_last_failed_together),
        INCIDENT(recurring_jobs_that_were_never_seen_to_succeed_are_no_onset),
        INCIDENT(recurring_jobs_whose_new_versions_have_yet_to_succeed_are_no_onset),
        INCIDENT(a_recurring_job_joins_an_onset_only_with_its_first_run_since),
        INCIDENT(a_recurring_job_joins_an_onset_while_its_late_run_is_still_being_tried_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
