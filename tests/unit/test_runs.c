/* The gauges of recurring jobs: the last success, and the failures and misses since. */
#include "cluster.h"

#include "core/cluster/runs.h"
#include "source/nomad/decode/records.h"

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
    failed.seen.replaced = true;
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

static void submit_as(const char *cron, struct tt_timetable timetable) {
    struct tt_text text = tt_text_of(cron);
    timetable.crons = &text;
    timetable.cron_count = 1;
    timetable.submitted_at = cluster.now;
    timetable.parse = tt_nomad_parse_cron;
    tt_tracker_see_job(cluster.tracker, job(), &(struct tt_job_report){0});
    tt_runs_begin(cluster.tracker, job(), cluster.now);
    tt_runs_see_timetable(cluster.tracker, job(), &timetable);
}

/* A story begins on the hour. Until its first census, nobody is watching. */
static void submit(const char *cron) {
    submit_as(cron, (struct tt_timetable){.kind = TT_ON_SCHEDULE});
}

TEST(a_job_that_appears_in_the_middle_of_a_census_waits_for_the_next) {
    tt_judge_round(cluster.judge, cluster.now, cluster.coverage);
    submit("0 * * * *");
    struct unit unit = run_unit("first", 1, TT_STATUS_COMPLETE, TT_REASON_FINISHED);
    tt_tracker_see_groups(cluster.tracker, job(),
                          &(struct tt_group_report){.name = unit.seen.group}, 1);
    long values[TT_METRIC_COUNT] = {
        [TT_JOB_LAST_SUCCESS_AGE] = ABSENT, [TT_GROUP_RUNNING] = ABSENT};
    tt_judge_emit(cluster.judge, cluster.now, &(struct tt_outlet){keep_value, values});
    assert_int_equal(values[TT_JOB_LAST_SUCCESS_AGE], ABSENT);
    assert_int_equal(values[TT_GROUP_RUNNING], ABSENT);
    assert_int_equal(gauge(TT_JOB_LAST_SUCCESS_AGE), 0);
    assert_int_equal(gauge(TT_GROUP_RUNNING), 0);
}

static void go_to(int hour, int minute) {
    cluster.now = (1000 + hour) * TT_HOUR + minute * TT_MINUTE;
}

static struct unit launch(const char *id, int hour) {
    go_to(hour, 0);
    struct unit unit = place(&cluster, id);
    unit.seen.run = (uint32_t)hour;
    start(&unit);
    observe(&unit);
    return unit;
}

static struct unit *fail_unit(struct unit *unit) {
    end(unit, TT_STATUS_FAILED, TT_REASON_EXIT);
    observe(unit);
    return unit;
}

static struct unit *finish(struct unit *unit) {
    end(unit, TT_STATUS_COMPLETE, TT_REASON_FINISHED);
    observe(unit);
    return unit;
}

/* What a state file keeps of runs that have been collected. */
static void restart_daemon(void) {
    struct cluster old = cluster;
    tt_tracker_settle(old.tracker);
    cluster = new_cluster();
    cluster.now = old.now;
    TT_EACH (struct tt_rows, rows, &tt_tracker_shelf(old.tracker)->types) {
        struct tt_rows *loaded =
            tt_shelf_named(tt_tracker_shelf(cluster.tracker), tt_table_key(rows));
        TT_EACH (struct tt_saved, row, &rows->table)
            memcpy(tt_saved_members(tt_rows_ensure(loaded, tt_table_key(row))),
                   tt_saved_members(row), rows->type->members * sizeof(int64_t));
    }
    free_cluster(&old);
    tt_tracker_resume(cluster.tracker);
}

static void read_again(const char *cron) {
    int64_t now = cluster.now;
    go_to(0, 0);
    submit(cron);
    cluster.now = now;
}

#define EXPECT(missed, failed)                                                                     \
    do {                                                                                           \
        assert_int_equal(gauge(TT_JOB_MISSED_RUNS), missed);                                       \
        assert_int_equal(gauge(TT_JOB_FAILED_RUNS), failed);                                       \
    } while (0)

TEST(failures_rise_outlive_their_units_and_end_with_a_success) {
    submit("@hourly");
    EXPECT(0, 0);
    for (int hour = 1; hour <= 3; hour++) {
        struct unit unit = launch("failing", hour);
        EXPECT(hour - 1, hour - 1);
        fail_unit(&unit);
        EXPECT(hour, hour);
        collect_garbage(&unit);
        EXPECT(hour, hour);
    }

    assert_int_equal(job()->runs->bad_reason, TT_REASON_EXIT);
    assert_null(job()->runs->bad_id);
    go_to(3, 30);
    struct unit forced = run_unit("forced", 9, TT_STATUS_COMPLETE, TT_REASON_FINISHED);
    EXPECT(0, 0);
    assert_int_equal(job()->runs->bad_at, 0);
    collect_garbage(&forced);
    go_to(4, 0);
    EXPECT(0, 0);
}

TEST(a_launch_that_never_comes_is_missed_after_a_minute) {
    submit("@hourly");
    EXPECT(0, 0);
    go_to(1, 0);
    EXPECT(0, 0);
    go_to(1, 1);
    EXPECT(1, 0);
    go_to(5, 1);
    EXPECT(5, 0);
}

TEST(a_run_that_hangs_or_is_unplaced_is_missed_when_the_next_is_due) {
    submit("@hourly");
    struct unit hung = launch("hung", 1);
    go_to(1, 59);
    EXPECT(0, 0);
    go_to(2, 0);
    tt_runs_see_launch(job(), cluster.now, false);
    go_to(2, 59);
    EXPECT(1, 0);
    assert_string_equal(job()->runs->bad_id, "hung");
    assert_int_equal(job()->runs->bad_at, 1002 * TT_HOUR);
    go_to(3, 0);
    EXPECT(2, 0);
    finish(&hung);
    EXPECT(0, 0);
}

TEST(a_failure_is_taken_back_when_a_retry_is_announced) {
    submit("@hourly");
    struct unit first = launch("first", 1);
    fail_unit(&first);
    EXPECT(1, 1);
    first.seen.awaits_replacement = true;
    observe(&first);
    EXPECT(0, 0);
    struct unit second = place(&cluster, "second");
    second.seen.run = 1;
    second.seen.replaces = first.seen.id;
    observe(&second);
    EXPECT(0, 0);
    fail_unit(&second);
    EXPECT(1, 1);
}

TEST(a_retry_that_names_no_forerunner_still_makes_up_for_a_failure) {
    submit("@hourly");
    struct unit first = launch("first", 1);
    fail_unit(&first);
    struct unit second = place(&cluster, "second");
    second.seen.run = 1;
    second.seen.rescheduled = true;
    start(&second);
    finish(&second);
    EXPECT(0, 0);
    assert_int_equal(gauge(TT_JOB_LAST_SUCCESS_AGE), 0);
}

TEST(a_failed_run_stays_failed_while_its_units_go_one_by_one) {
    submit("@hourly");
    struct unit first = launch("first", 1), sibling = launch("sibling", 1);
    fail_unit(&first);
    struct unit retry = place(&cluster, "retry");
    retry.seen.run = 1;
    retry.seen.replaces = first.seen.id;
    fail_unit(&retry);
    finish(&sibling);
    struct unit *const order[] = {&retry, &sibling, &first};
    for (size_t i = 0; i < TT_COUNT_OF(order); i++) {
        EXPECT(1, 1);
        collect_garbage(order[i]);
    }
    EXPECT(1, 1);
}

TEST(a_success_that_is_seen_late_leaves_the_failures_that_followed_it) {
    submit("@hourly");
    struct unit before = launch("before", 1), late = launch("late", 2), after = launch("after", 3);
    fail_unit(&before);
    go_to(3, 20);
    fail_unit(&after);
    EXPECT(3, 2);
    go_to(3, 10);
    finish(&late);
    go_to(3, 30);
    EXPECT(0, 1);
}

TEST(a_first_look_counts_only_what_is_listed) {
    submit("@hourly");
    launch("hung", 5);
    go_to(100, 30);
    EXPECT(1, 0);
}

TEST(a_listed_run_that_has_ended_vouches_for_the_time_since) {
    submit("@hourly");
    struct unit failed = launch("failed", 98);
    fail_unit(&failed);
    go_to(100, 30);
    EXPECT(3, 1);
}

TEST(a_listed_success_vouches_for_the_time_since_the_last_submission) {
    submit("@hourly");
    struct unit unit = launch("good", 1);
    finish(&unit);
    EXPECT(0, 0);
    for (int resubmitted = 0; resubmitted < 2; resubmitted++) {
        tt_runs_doubt_timetable(job());
        cluster.now += 3 * TT_HOUR + 5 * TT_MINUTE;
        resubmitted ? submit("@hourly") : read_again("@hourly");
        EXPECT(3, 0);
    }
}

TEST(a_first_look_counts_the_listed_runs_that_were_never_placed) {
    submit("@hourly");
    for (int hour = 98; hour <= 100; hour++)
        tt_runs_see_launch(job(), (1000 + hour) * TT_HOUR, true);
    go_to(100, 30);
    EXPECT(2, 0);
}

TEST(a_run_that_allows_no_overlap_vouches_for_the_time_since) {
    submit_as("@hourly", (struct tt_timetable){.kind = TT_ON_SCHEDULE, .prohibits_overlap = true});
    launch("hung", 91);
    go_to(100, 30);
    EXPECT(10, 0);
}

TEST(a_run_that_is_under_way_at_the_first_look_can_still_be_missed) {
    submit("@hourly");
    struct unit unit = launch("unit", 100);
    EXPECT(0, 0);
    fail_unit(&unit);
    EXPECT(1, 1);
}

TEST(the_counts_outlive_a_restart_and_the_outage_adds_nothing) {
    submit("@hourly");
    for (int hour = 1; hour <= 2; hour++) {
        struct unit unit = launch("failing", hour);
        fail_unit(&unit);
        EXPECT(hour, hour);
        collect_garbage(&unit);
    }
    for (int hour = 2; hour <= 50; hour += 48) {
        restart_daemon();
        go_to(hour, 30);
        EXPECT(2, 2);
        read_again("@hourly");
        EXPECT(2, 2);
    }
    go_to(51, 1);
    EXPECT(3, 2);
}

TEST(nothing_is_missed_while_the_job_is_out_of_view) {
    submit("@hourly");
    EXPECT(0, 0);
    for (int is_hidden = 0; is_hidden < 2; is_hidden++) {
        cluster.coverage.is_blind = !is_hidden;
        tt_tracker_hide_job(job(), is_hidden);
        cluster.now += 10 * TT_HOUR + TT_MINUTE;
        EXPECT(0, 0);
        cluster.coverage.is_blind = false;
        tt_tracker_hide_job(job(), false);
        EXPECT(0, 0);
    }
}

TEST(only_another_schedule_starts_the_misses_afresh) {
    submit("@hourly");
    EXPECT(0, 0);
    go_to(2, 30);
    submit("@hourly");
    EXPECT(2, 0);
    submit("*/20 * * * *");
    EXPECT(0, 0);
    go_to(2, 45);
    EXPECT(1, 0);
}

TEST(a_disabled_job_has_no_misses_and_catches_up_on_none) {
    submit("@hourly");
    struct unit unit = launch("failing", 1);
    fail_unit(&unit);
    EXPECT(1, 1);
    submit_as("@hourly", (struct tt_timetable){.kind = TT_SUSPENDED});
    go_to(9, 30);
    EXPECT(0, 0);
    submit("@hourly");
    EXPECT(0, 1);
    tt_tracker_see_job(cluster.tracker, job(), &(struct tt_job_report){.stopped = true});
    EXPECT(ABSENT, ABSENT);
}

/* The one problem that the job has, or NULL. */
static const struct tt_problem *problem(void) {
    gauge(TT_JOB_PROBLEM_AGE);
    const struct tt_problem *found = NULL;
    for (size_t i = 0; i < cluster.judge->problems.open.count; i++) {
        const struct tt_problem *each = cluster.judge->problems.open.items[i];
        if (!each->finding.subject.job)
            continue;
        assert_null(found);
        found = each;
    }
    return found;
}

TEST(a_miss_points_to_its_run_unless_a_node_answers_for_it) {
    submit("@hourly");
    struct unit hung = launch("hung", 1);
    go_to(2, 5);
    assert_int_equal(gauge(TT_JOB_PROBLEM_AGE), 300);
    assert_int_equal(problem()->finding.kind, TT_PROBLEM_MISSED_RUNS);
    assert_string_equal(problem()->unit_id, "hung");
    hung.seen.status = TT_STATUS_LOST;
    observe(&hung);
    tt_tracker_see_node(cluster.tracker, &(struct tt_node_report){.id = hung.seen.node_id,
                                                                  .state = TT_NODE_IS_DOWN});
    assert_null(problem());
}

TEST(a_failed_dispatch_keeps_its_reason_through_a_restart) {
    submit_as("", (struct tt_timetable){.kind = TT_ON_DEMAND});
    struct unit unit = run_unit("dispatched", 1, TT_STATUS_FAILED, TT_REASON_OOM);
    EXPECT(ABSENT, 1);
    collect_garbage(&unit);
    restart_daemon();
    assert_int_equal(problem()->finding.kind, TT_PROBLEM_FAILED);
    assert_int_equal(problem()->finding.reason, TT_REASON_OOM);
}

TEST(a_year_of_launches_every_second_is_not_counted_out) {
    submit("* * * * * * *");
    EXPECT(0, 0);
    cluster.now += 365 * 24 * TT_HOUR;
    EXPECT(10000, 0);
    cluster.now += 5 * TT_SECOND;
    EXPECT(10005, 0);
}

/* Each letter is one dispatch: F fails, and any other succeeds. */
static void dispatch(const char *results) {
    static uint32_t number;
    for (; *results; results++) {
        struct unit unit = *results == 'F'
                               ? run_unit("run", ++number, TT_STATUS_FAILED, TT_REASON_EXIT)
                               : run_unit("run", ++number, TT_STATUS_COMPLETE, TT_REASON_FINISHED);
        problem();
        collect_garbage(&unit);
    }
}

TEST(a_job_of_which_a_share_fails_has_failed_until_it_has_long_succeeded) {
    submit_as("", (struct tt_timetable){.kind = TT_ON_DEMAND});
    dispatch("..F..F.");
    assert_null(problem());
    dispatch(".F...............");
    assert_int_equal(problem()->finding.kind, TT_PROBLEM_FAILED);
    assert_int_equal(problem()->finding.reason, TT_REASON_EXIT);
    dispatch("........");
    assert_null(problem());
}

TEST(one_failure_among_many_successes_is_no_problem_but_an_outage_is_while_it_lasts) {
    submit_as("", (struct tt_timetable){.kind = TT_ON_DEMAND});
    dispatch("........................................F");
    assert_null(problem());
    dispatch("FFFFFFF");
    assert_non_null(problem());
    dispatch(".");
    assert_non_null(problem());
    dispatch("............");
    assert_null(problem());
}

TEST(failures_that_chance_explains_are_no_share) {
    submit_as("", (struct tt_timetable){.kind = TT_ON_DEMAND});
    dispatch("........................................................");
    dispatch("F........F........F........F.");
    assert_null(problem());
    dispatch("F.F.");
    assert_non_null(problem());
}

TEST(three_failures_in_a_new_jobs_first_thirteen_runs_are_no_share) {
    submit_as("", (struct tt_timetable){.kind = TT_ON_DEMAND});
    dispatch("F.....F.....F");
    assert_false(tt_runs_failed_share(job()->runs));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STORY(a_job_that_never_succeeded_ages_from_its_first_run),
        STORY(a_run_that_is_stopped_is_no_success),
        STORY(a_run_succeeds_once_its_failed_unit_is_rescheduled),
        STORY(the_last_success_is_the_newest_and_outlives_its_unit),
        STORY(a_job_that_appears_in_the_middle_of_a_census_waits_for_the_next),
        STORY(failures_rise_outlive_their_units_and_end_with_a_success),
        STORY(a_launch_that_never_comes_is_missed_after_a_minute),
        STORY(a_run_that_hangs_or_is_unplaced_is_missed_when_the_next_is_due),
        STORY(a_failure_is_taken_back_when_a_retry_is_announced),
        STORY(a_retry_that_names_no_forerunner_still_makes_up_for_a_failure),
        STORY(a_failed_run_stays_failed_while_its_units_go_one_by_one),
        STORY(a_success_that_is_seen_late_leaves_the_failures_that_followed_it),
        STORY(a_first_look_counts_only_what_is_listed),
        STORY(a_listed_run_that_has_ended_vouches_for_the_time_since),
        STORY(a_listed_success_vouches_for_the_time_since_the_last_submission),
        STORY(a_first_look_counts_the_listed_runs_that_were_never_placed),
        STORY(a_run_that_allows_no_overlap_vouches_for_the_time_since),
        STORY(a_run_that_is_under_way_at_the_first_look_can_still_be_missed),
        STORY(the_counts_outlive_a_restart_and_the_outage_adds_nothing),
        STORY(nothing_is_missed_while_the_job_is_out_of_view),
        STORY(only_another_schedule_starts_the_misses_afresh),
        STORY(a_disabled_job_has_no_misses_and_catches_up_on_none),
        STORY(a_miss_points_to_its_run_unless_a_node_answers_for_it),
        STORY(a_failed_dispatch_keeps_its_reason_through_a_restart),
        STORY(a_year_of_launches_every_second_is_not_counted_out),
        STORY(a_job_of_which_a_share_fails_has_failed_until_it_has_long_succeeded),
        STORY(one_failure_among_many_successes_is_no_problem_but_an_outage_is_while_it_lasts),
        STORY(failures_that_chance_explains_are_no_share),
        STORY(three_failures_in_a_new_jobs_first_thirteen_runs_are_no_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
