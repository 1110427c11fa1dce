/* Jobs whose trouble begins together page once, and those that do not belong page by themselves. */
#include "pages.h"

TEST(an_onset_takes_in_only_what_is_alike_and_began_with_it) {
    loop(0, TT_REASON_EXIT);
    pass(250);
    loop_all(1, 5);
    loop(6, TT_REASON_OOM);
    pass(150);
    loop(7, TT_REASON_EXIT);
    pass(100);
    loop(8, TT_REASON_EXIT);
    pass(600);
    expect_paged("j0 onset:none j6 j8 ");
}

TEST(an_onset_of_failing_checks_does_not_page_while_those_in_hand_are_old) {
    for (size_t i = 0; i < 4; i++) {
        deploy(i)->seen.checks = TT_CHECKS_PASS;
        mend(i, i);
    }
    pass(600);
    for (size_t i = 0; i < 4; i++) {
        jobs[i].seen.checks = TT_CHECKS_FAIL;
        jobs[i].seen.failing_since = cluster.now;
        observe(&jobs[i]);
    }
    cluster.coverage.doubts_checks = true;
    pass(250);
    expect_open("onset:none ");
    expect_paged("");
    cluster.coverage.doubts_checks = false;
    pass(10);
    expect_paged("onset:none ");
}

TEST(checks_that_were_found_failing_are_no_onset_until_they_have_passed) {
    for (size_t i = 0; i < 3; i++) {
        run_old_copy(i);
        /* A failure keeps the copy's record while its checks pass. */
        crash(&jobs[i], 1);
        observe(&jobs[i]);
    }
    pass(600);
    for (size_t i = 0; i < 3; i++)
        tt_tracker_find_failing(cluster.tracker, tracked(&jobs[i]), cluster.now);
    pass(100);
    expect_open("j0 j1 j2 ");
    for (size_t i = 0; i < 3; i++)
        tt_tracker_see_checks(cluster.tracker, tracked(&jobs[i]), TT_CHECKS_PASS, 0);
    pass(900);
    for (size_t i = 0; i < 3; i++)
        tt_tracker_see_checks(cluster.tracker, tracked(&jobs[i]), TT_CHECKS_FAIL, cluster.now);
    pass(100);
    expect_open("onset:none ");
}

TEST(an_onset_of_crashes_does_not_wait_for_checks) {
    cluster.coverage.doubts_checks = true;
    loop_all(0, 5);
    pass(200);
    expect_paged("onset:none ");
}

TEST(each_later_onset_pages_once_while_the_first_lasts) {
    loop_all(0, 3);
    pass(1800);
    for (size_t i = 4; i < 7; i++)
        loop(i, TT_REASON_SIGNAL);
    pass(400);
    loop_all(7, 10);
    pass(400);
    expect_paged("onset:none onset:2 onset:3 ");
    mend(0, 3);
    pass(900);
    expect_open("onset:2 onset:3 ");
}

TEST(jobs_that_fail_on_two_nodes_and_run_on_others_are_no_onset) {
    add_ready_nodes(8);
    for (size_t i = 0; i < 6; i++) {
        run_old_copy(i);
        deploy(i)->seen.node_id = tt_text_of(i % 2 ? "j6" : "j7");
        cannot_start(&jobs[i], TT_REASON_CONFIG, NULL);
        pass(i == 2 ? 40 : 0);
    }

    pass(10);
    expect_open("j0 j1 j2 j3 j4 j5 ");
    /* It still holds when the first have paged, and only three are left. */
    pass(620);
    expect_paged("j0 j1 j2 j3 j4 j5 ");
}

/* As `loop`, in a version that was submitted so many seconds before. */
static void submit_and_loop(size_t number, int seconds) {
    submit(deploy(number), seconds);
    loop(number, TT_REASON_EXIT);
}

static void stop_job(void) {
    tt_tracker_see_job(cluster.tracker, job(),
                       &(struct tt_job_report){.kind = TT_JOB_SERVICE, .stopped = true});
    tt_tracker_see_spec(cluster.tracker, job(),
                        &(struct tt_spec_report){.is_stopped = true, .edited_at = cluster.now});
}

TEST(jobs_that_were_submitted_broken_are_no_onset_and_have_no_dependency) {
    stop_job();
    pass(30);
    for (size_t i = 0; i < 3; i++)
        submit_and_loop(i, 20);
    pass(400);
    expect_paged("j0 j1 j2 ");
}

TEST(jobs_that_were_submitted_broken_are_no_onset_while_they_are_reverted) {
    for (size_t i = 0; i < 3; i++)
        submit_and_loop(i, 20);
    pass(200);
    for (size_t i = 0; i < 3; i++)
        submit(&jobs[i], 0);
    pass(30);
    expect_paged("");
}

TEST(a_job_that_was_just_submitted_joins_an_onset_of_older_ones) {
    submit_and_loop(0, 20);
    for (size_t i = 1; i < 3; i++)
        submit_and_loop(i, 600);
    pass(400);
    expect_paged("onset:none ");
}

TEST(three_at_once_are_no_onset_where_such_trouble_is_usual) {
    for (size_t i = 0; i < 6; i++) {
        loop(i, TT_REASON_EXIT);
        pass(60);
        mend(i, i);
        pass(240);
    }
    loop_all(6, 8);
    pass(10);
    expect_open("j6 j7 j8 ");
    loop_all(9, 11);
    pass(10);
    expect_open("onset:none ");
}

TEST(three_at_once_are_an_onset_among_many_jobs_that_are_well) {
    static char names[2000][8];
    for (size_t i = 0; i < TT_COUNT_OF(names); i++) {
        snprintf(names[i], sizeof names[i], "w%zu", i);
        struct unit well = place(&cluster, names[i]);
        well.seen.job = tt_text_of(names[i]);
        start(&well);
        observe(&well);
    }
    loop_all(0, 2);
    pass(10);
    expect_open("onset:none ");
}

TEST(a_first_look_finds_no_onset_in_the_latest_failures_of_old_loops) {
    cluster.coverage.is_blind = true;
    pass(10);
    for (size_t i = 0; i < 4; i++) {
        deploy(i)->seen.created_at -= 100 * TT_HOUR;
        for (int failures = 0; failures < 12; failures++)
            fail_again(i, TT_REASON_EXIT);
        cluster.now -= 30 * TT_SECOND;
    }
    cluster.now += 30 * TT_SECOND;
    cluster.coverage.is_blind = false;
    pass(10);
    expect_open("j0 j1 j2 j3 ");
}

TEST(a_mended_cause_pages_no_job_that_is_still_in_its_back_off) {
    loop_all(0, 5);
    pass(900);
    mend(0, 3);
    pass(300);
    expect_open("onset:none ");
    mend(4, 5);
    pass(600);
    expect_open("");
    expect_paged("onset:none ");
}

TEST(jobs_that_stay_broken_after_their_cause_has_gone_page_by_themselves) {
    loop_all(0, 5);
    pass(900);
    mend(0, 2);
    pass(420);
    expect_open("j3 j4 j5 ");
    expect_paged("onset:none j3 j4 j5 ");
}

TEST(a_job_that_awaits_a_late_replacement_gets_longer) {
    loop_all(0, 3);
    struct unit *last = &jobs[3];
    start(last);
    last->seen.whole_allocation = last->seen.awaits_replacement = true;
    end(last, TT_STATUS_FAILED, TT_REASON_EXIT);
    observe(last);
    const struct tt_job *its_job = tracked(last)->group->job;
    tt_tracker_see_job(cluster.tracker, its_job, &(struct tt_job_report){.kind = TT_JOB_SERVICE});
    tt_tracker_see_groups(cluster.tracker, its_job,
                          &(struct tt_group_report){last->seen.group, 1, true}, 1);
    pass(900);
    mend(0, 2);
    pass(3000);
    expect_paged("onset:none ");
    pass(700);
    expect_paged("onset:none j3 ");
}

TEST(a_job_that_goes_on_to_fail_in_another_way_pages_by_itself) {
    loop_all(0, 5);
    pass(900);
    fail_again(5, TT_REASON_OOM);
    pass(420);
    expect_open("j5 onset:none ");
}

TEST(a_slow_loop_that_only_shows_with_an_onset_was_already_broken) {
    deploy(0);
    for (int i = 0; i < 3; i++) {
        start(&jobs[0]);
        observe(&jobs[0]);
        pass(280);
        happen(&jobs[0], TT_EVENT_EXITED, TT_REASON_EXIT);
        restart(&jobs[0]);
        observe(&jobs[0]);
    }
    loop_all(1, 5);
    pass(10);
    expect_open("j0 onset:none ");
}

TEST(a_job_stays_with_its_onset_when_its_deployment_ends) {
    loop_all(0, 4);
    const struct tt_job *job = tracked(&jobs[4])->group->job;
    struct tt_rollout rollout = {.state = TT_ROLLOUT_RUNNING, .is_update = true, .id = 1};
    for (int i = 0; i < 2; i++, rollout.state = TT_ROLLOUT_SUCCEEDED) {
        tt_tracker_see_rollout(cluster.tracker, job, rollout, (struct tt_notice){0},
                               (struct tt_sighting){.silent = true});
        pass(250);
        expect_open("onset:none ");
    }
}

static const char *forerunner(void) {
    static char words[32];
    *words = '\0';
    for (size_t i = 0; i < cluster.judge->problems.open.count; i++) {
        const struct tt_forerunner *first = &cluster.judge->problems.open.items[i]->forerunner;
        if (first->job)
            snprintf(words, sizeof words, "%s %s", first->job,
                     first->was_stopped ? "stopped" : "failed");
    }
    return words;
}

TEST(the_job_that_failed_first_is_named) {
    loop(0, TT_REASON_EXIT);
    pass(40);
    loop_all(1, 4);
    pass(10);
    assert_string_equal(forerunner(), "j0 failed");
}

TEST(a_stopped_service_is_named_unless_there_is_another_suspect) {
    loop_all(1, 4);
    pass(10);
    assert_string_equal(forerunner(), "");
    mend(1, 4);
    pass(900);
    stop_job();
    pass(60);
    loop_all(5, 8);
    pass(10);
    assert_string_equal(forerunner(), "job stopped");
    mend(5, 8);
    pass(40);
    loop(0, TT_REASON_OOM);
    pass(10);
    loop_all(9, 11);
    pass(10);
    expect_open("onset:none j0 ");
    assert_string_equal(forerunner(), "");
}

static void start_all(size_t count) {
    for (size_t i = 0; i < count; i++) {
        deploy(i);
        mend(i, i);
    }
    pass(3600);
}

static void crash_and_run(size_t number) {
    crash(&jobs[number], 1);
    observe(&jobs[number]);
}

TEST(slow_loops_are_an_onset_if_their_first_failures_came_together) {
    start_all(4);
    for (int second = 0; second < 900; second += 10) {
        for (size_t i = 0; i < 4; i++)
            if (second % (70 + 30 * (int)i) == 0)
                crash_and_run(i);
        pass(10);
    }
    expect_paged("onset:none ");
}

TEST(slow_loops_are_no_onset_if_only_their_third_failures_came_together) {
    start_all(4);
    for (int second = -600; second < 400; second += 10) {
        for (size_t i = 0; i < 4; i++) {
            int pace = 70 + 70 * (int)i;
            if (second >= -2 * pace && second % pace == 0)
                crash_and_run(i);
        }
        pass(10);
    }
    expect_paged("j0 j1 j2 j3 ");
}

TEST(two_jobs_that_fail_in_another_way_join_an_onset_but_one_does_not) {
    loop_all(0, 5);
    loop(6, TT_REASON_SIGNAL);
    pass(50);
    loop(7, TT_REASON_SIGNAL);
    loop(8, TT_REASON_OOM);
    pass(600);
    expect_paged("onset:none j8 ");
}

TEST(a_job_that_a_bad_node_hid_joins_an_onset_if_it_shows_its_own_trouble_soon_after) {
    break_node("j6");
    break_node("j7");
    loop_all(0, 7);
    pass(400);
    collect_garbage(&jobs[6]);
    collect_garbage(&jobs[7]);
    for (size_t i = 6; i < 8; i++) {
        pass(i == 6 ? 100 : 400);
        deploy(i)->seen.node_id = tt_text_of("j0");
        for (int times = 0; times < 3; times++)
            fail_again(i, TT_REASON_EXIT);
    }
    pass(400);
    expect_paged("onset:none j7 ");
}

static void loop_on(size_t number, const char *node, enum tt_reason reason) {
    struct unit *unit = deploy(number);
    unit->seen.node_id = unit->seen.node_name = tt_text_of(node);
    for (int times = 0; times < 3; times++)
        fail_again(number, reason);
}

TEST(a_job_with_a_fault_of_its_own_joins_no_onset_by_how_it_fails_on_a_bad_node) {
    add_ready_nodes(12);
    for (size_t i = 0; i < 6; i++)
        run_old_copy(i);
    pass(600);
    for (size_t i = 0; i < 6; i++)
        loop_on(i, "j11", TT_REASON_SIGNAL);
    pass(200);
    loop_all(7, 10);
    loop(6, TT_REASON_OOM);
    pass(20);
    collect_garbage(&jobs[6]);
    loop_on(6, "j11", TT_REASON_EXIT);
    pass(400);
    expect_paged("onset:none j6 ");
}

static void fail_checks(struct unit *unit, int64_t since) {
    unit->seen.checks = TT_CHECKS_FAIL;
    unit->seen.failing_since = since;
    observe(unit);
}

TEST(a_copy_that_was_still_starting_does_not_date_the_trouble_of_its_jobs_other_copies) {
    for (size_t i = 0; i < 4; i++)
        run_old_copy(i);
    pass(600);
    submit(deploy(4), 0);
    mend(4, 4);
    pass(60);
    struct unit starting = jobs[4];
    starting.seen.id = tt_text_of("starting");
    starting.seen.created_at = cluster.now;
    start(&starting);
    fail_checks(&starting, 0);
    pass(50);
    for (size_t i = 0; i < 5; i++)
        fail_checks(&jobs[i], cluster.now);
    pass(400);
    expect_paged("onset:none ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        INCIDENT(an_onset_takes_in_only_what_is_alike_and_began_with_it),
        INCIDENT(an_onset_of_failing_checks_does_not_page_while_those_in_hand_are_old),
        INCIDENT(checks_that_were_found_failing_are_no_onset_until_they_have_passed),
        INCIDENT(an_onset_of_crashes_does_not_wait_for_checks),
        INCIDENT(each_later_onset_pages_once_while_the_first_lasts),
        INCIDENT(jobs_that_fail_on_two_nodes_and_run_on_others_are_no_onset),
        INCIDENT(jobs_that_were_submitted_broken_are_no_onset_and_have_no_dependency),
        INCIDENT(jobs_that_were_submitted_broken_are_no_onset_while_they_are_reverted),
        INCIDENT(a_job_that_was_just_submitted_joins_an_onset_of_older_ones),
        INCIDENT(three_at_once_are_no_onset_where_such_trouble_is_usual),
        INCIDENT(three_at_once_are_an_onset_among_many_jobs_that_are_well),
        INCIDENT(a_first_look_finds_no_onset_in_the_latest_failures_of_old_loops),
        INCIDENT(a_mended_cause_pages_no_job_that_is_still_in_its_back_off),
        INCIDENT(jobs_that_stay_broken_after_their_cause_has_gone_page_by_themselves),
        INCIDENT(a_job_that_awaits_a_late_replacement_gets_longer),
        INCIDENT(a_job_that_goes_on_to_fail_in_another_way_pages_by_itself),
        INCIDENT(a_slow_loop_that_only_shows_with_an_onset_was_already_broken),
        INCIDENT(a_job_stays_with_its_onset_when_its_deployment_ends),
        INCIDENT(the_job_that_failed_first_is_named),
        INCIDENT(a_stopped_service_is_named_unless_there_is_another_suspect),
        INCIDENT(slow_loops_are_an_onset_if_their_first_failures_came_together),
        INCIDENT(slow_loops_are_no_onset_if_only_their_third_failures_came_together),
        INCIDENT(two_jobs_that_fail_in_another_way_join_an_onset_but_one_does_not),
        INCIDENT(a_job_that_a_bad_node_hid_joins_an_onset_if_it_shows_its_own_trouble_soon_after),
        INCIDENT(a_job_with_a_fault_of_its_own_joins_no_onset_by_how_it_fails_on_a_bad_node),
        INCIDENT(a_copy_that_was_still_starting_does_not_date_the_trouble_of_its_jobs_other_copies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
