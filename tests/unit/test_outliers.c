/* Whom the outlier test blames, and for how long. test_outlier_rates.c measures how often. */
#include "verdicts.h"

static void mend(struct fleet *fleet) {
    memset(fleet->bad_nodes, 0, sizeof fleet->bad_nodes);
    EACH_ALLOCATION (a, fleet)
        a->crashes_left = 0;
}

TEST(the_sentence_gives_the_jobs_their_reasons_and_their_other_copies) {
    struct fleet *fleet = even_fleet(4, 4, 6);
    break_job(fleet, 0);
    break_node(fleet, 2);
    pass_minutes(fleet, 2);
    expect_flagged(fleet, "n2 ");
    assert_string_equal(node_verdict(fleet, 2)->explanation,
                        "node n2 is an outlier: 6 of 6 allocations failed. "
                        "job1: 1 failed here (exit), and 0 of its 3 other copies; "
                        "job2: 1 failed here (exit), and 0 of its 3 other copies; "
                        "job3: 1 failed here (exit), and 0 of its 3 other copies; "
                        "job4: 1 failed here (exit), and 0 of its 3 other copies; and 2 more jobs");
    free_fleet(fleet);
}

TEST(the_fourth_failing_allocation_of_ten_raises_the_flag_and_the_second_does_not) {
    struct fleet *fleet = even_fleet(8, 4, 10);
    for (unsigned failing = 1; failing <= 4; failing++) {
        doom(fleet, nth_allocation(fleet, failing), TT_SECOND);
        pass_minutes(fleet, 1);
        if (failing != 3)
            expect_flagged(fleet, failing == 4 ? "n0 " : "");
    }
    free_fleet(fleet);
}

TEST(neither_one_job_nor_jobs_that_run_nowhere_else_condemn_a_node) {
    struct fleet *fleet = even_fleet(10, 5, 0);
    for (unsigned copy = 0; copy < 50; copy++) {
        struct allocation *placed = place_on(fleet, 0, copy % 10);
        if (placed->node == 0)
            doom(fleet, placed, TT_SECOND);
        doom(fleet, place_on(fleet, 1 + copy % 3, 1), TT_SECOND);
    }
    pass_minutes(fleet, 5);
    expect_flagged(fleet, "");
    free_fleet(fleet);
}

TEST(a_broken_version_that_keeps_landing_on_one_node_does_not_condemn_it) {
    struct fleet *fleet = even_fleet(30, 5, 4);
    for (unsigned launch = 0; launch < 40; launch++)
        finish(fleet, place_on(fleet, 0, 7), true);
    judge(fleet);
    expect_flagged(fleet, "");
    /* Once the same version is seen to run elsewhere, the node is the difference. */
    for (unsigned launch = 0; launch < 40; launch++)
        finish(fleet, place_on(fleet, 0, launch % 7), false);
    judge(fleet);
    expect_flagged(fleet, "n7 ");
    free_fleet(fleet);
}

TEST(many_old_copies_of_one_service_do_condemn_it) {
    struct fleet *fleet = even_fleet(10, 5, 0);
    for (unsigned copy = 0; copy < 100; copy++)
        place_on(fleet, 0, copy % 10);
    fleet_time += 72 * TT_HOUR;
    break_node(fleet, 4);
    pass_minutes(fleet, 2);
    expect_flagged(fleet, "n4 ");
    free_fleet(fleet);
}

TEST(many_services_of_one_copy_do_condemn_it) {
    struct fleet *fleet = even_fleet(10, 5, 0);
    for (unsigned job = 0; job < 60; job++)
        place_on(fleet, job, job % 10);
    break_node(fleet, 4);
    pass_minutes(fleet, 2);
    expect_flagged(fleet, "n4 ");
    free_fleet(fleet);
}

TEST(the_widest_domain_that_is_bad_throughout_is_named) {
    const struct {
        unsigned broken[9], count;
        const char *flagged;
    } cases[] = {{{0}, 1, "n0 "},
                 {{0, 4}, 2, "n0 n4 "},
                 {{0, 4, 8, 12}, 4, "r0 n0 n4 n8 n12 "},
                 {{0, 4, 8, 12, 1}, 5, "r0 n0 n1 n4 n8 n12 "},
                 {{0, 4, 8, 12, 2, 6, 10, 14}, 8, "west n0 n2 n4 n6 n8 n10 n12 n14 "}};
    for (size_t i = 0; i < TT_COUNT_OF(cases); i++) {
        struct fleet *fleet = even_fleet(16, 4, 6);
        for (unsigned nth = 0; nth < cases[i].count; nth++)
            break_node(fleet, cases[i].broken[nth]);
        pass_minutes(fleet, 2);
        expect_flagged(fleet, cases[i].flagged);
        free_fleet(fleet);
    }
}

TEST(a_rack_is_flagged_until_its_last_node_is_drained) {
    struct fleet *fleet = even_fleet(6, 3, 6);
    break_node(fleet, 0);
    break_node(fleet, 3);
    tt_tracker_see_node_state(node_at(fleet, 0), TT_NODE_IS_DRAINING);
    pass_minutes(fleet, 2);
    expect_flagged(fleet, "r0 n0 n3 ");
    tt_tracker_see_node_state(node_at(fleet, 3), TT_NODE_IS_INELIGIBLE);
    judge(fleet);
    expect_flagged(fleet, "n0 n3 ");
    free_fleet(fleet);
}

TEST(a_class_is_not_blamed_for_the_jobs_that_only_it_runs) {
    struct fleet *fleet = even_fleet(20, 4, 2);
    for (unsigned job = 2; job < 3000; job++) {
        for (unsigned copy = 0; copy < 2; copy++) {
            unsigned rack = job % 4, node = (job / 4 + copy) % 5 * 4 + rack;
            finish(fleet, place_on(fleet, job, node), rack == 0 && random_below(&seed, 4) == 0);
        }
    }
    judge(fleet);
    assert_false(domain_verdict(fleet, "rack r0")->flagged);
    free_fleet(fleet);
}

TEST(a_node_that_is_a_little_worse_is_no_outlier_however_much_it_runs) {
    struct fleet *fleet = even_fleet(20, 20, 0);
    for (unsigned run = 0; run < 60000; run++)
        finish(fleet, place_on(fleet, run / 20 % 5, run % 20),
               random_below(&seed, 100) < (run % 20 ? 22U : 30U));
    judge(fleet);
    expect_flagged(fleet, "");
    free_fleet(fleet);
}

TEST(the_flag_clears_when_the_tasks_run_well_and_one_crash_does_not_bring_it_back) {
    struct fleet *fleet = even_fleet(12, 3, 6);
    for (unsigned node = 0; node < 12; node += 3)
        break_node(fleet, node);
    pass_minutes(fleet, 2);
    mend(fleet);
    pass_minutes(fleet, 9);
    expect_flagged(fleet, "r0 n0 n3 n6 n9 ");
    pass_minutes(fleet, 2);
    expect_flagged(fleet, "");
    doom(fleet, nth_allocation(fleet, 0), TT_SECOND);
    pass_minutes(fleet, 1);
    expect_flagged(fleet, "");
    break_node(fleet, 0);
    pass_minutes(fleet, 2);
    expect_flagged(fleet, "n0 ");
    free_fleet(fleet);
}

TEST(an_emptied_node_stays_flagged_until_new_work_lasts_or_the_window_ends) {
    for (int gets_work = 0; gets_work < 2; gets_work++) {
        struct fleet *fleet = even_fleet(8, 8, 5);
        fleet->restarts_in_place = false;
        break_node(fleet, 0);
        pass_minutes(fleet, 15);
        /* The evidence outlasts the allocations. */
        TT_EACH (struct tt_unit, unit, tt_tracker_units(fleet->tracker))
            if (unit->status == TT_STATUS_FAILED)
                tt_tracker_remove(fleet->tracker, unit, (struct tt_sighting){0});
        mend(fleet);
        for (unsigned job = 0; job < 2 && gets_work; job++)
            place_on(fleet, job, 0);
        pass_minutes(fleet, 4);
        expect_flagged(fleet, "n0 ");
        pass_minutes(fleet, 2);
        expect_flagged(fleet, gets_work ? "" : "n0 ");
        pass_minutes(fleet, 12);
        expect_flagged(fleet, "");
        free_fleet(fleet);
    }
}

TEST(the_flag_outlasts_the_score_that_raised_it) {
    struct fleet *fleet = even_fleet(10, 10, 4);
    break_node(fleet, 0);
    pass_minutes(fleet, 2);
    for (unsigned run = 0; node_verdict(fleet, 0)->score >= 3; run++) {
        finish(fleet, place_on(fleet, run % 4, 0), false);
        judge(fleet);
    }
    assert_true(node_verdict(fleet, 0)->flagged && node_verdict(fleet, 0)->score >= 1.5);
    free_fleet(fleet);
}

TEST(a_baseline_finds_the_failures_that_are_in_the_window_and_no_older_ones) {
    struct fleet *fleet = even_fleet(8, 8, 5);
    fleet->restarts_in_place = false;
    break_node(fleet, 0);
    pass_minutes(fleet, 2);
    mend(fleet);
    pass_minutes(fleet, 23);
    watch_anew(fleet);
    judge(fleet);
    expect_flagged(fleet, "n0 ");
    pass_minutes(fleet, 8);
    watch_anew(fleet);
    judge(fleet);
    expect_flagged(fleet, "");
    free_fleet(fleet);
}

TEST(a_node_on_which_nothing_is_healthy_is_found) {
    struct fleet *fleet = even_fleet(8, 4, 5);
    TT_EACH (struct tt_unit, unit, tt_tracker_units(fleet->tracker))
        if (unit->node == node_at(fleet, 3))
            tt_tracker_see_checks(fleet->tracker, unit, TT_CHECKS_FAIL, fleet_time);
    pass_minutes(fleet, 2);
    expect_flagged(fleet, "n3 ");
    free_fleet(fleet);
}

TEST(services_of_one_copy_do_not_condemn_the_only_node_that_has_any) {
    struct fleet *fleet = even_fleet(3, 3, 0);
    for (unsigned job = 0; job < 8; job++)
        place_on(fleet, job, 0);
    place_on(fleet, 8, 1);
    place_on(fleet, 8, 2);
    break_node(fleet, 0);
    pass_minutes(fleet, 3);
    expect_flagged(fleet, "");
    free_fleet(fleet);
}

TEST(a_moved_copy_vouches_for_its_job_once_it_has_outlasted_the_run_that_failed) {
    struct fleet *fleet = even_fleet(5, 5, 0);
    for (unsigned job = 0; job < 5; job++)
        place_on(fleet, job, 0);
    pass_minutes(fleet, 8);
    for (unsigned job = 0; job < 5; job++) {
        finish(fleet, nth_allocation(fleet, job), true);
        place_on(fleet, job, 1 + job % 4);
    }
    pass_minutes(fleet, 7);
    expect_flagged(fleet, "");
    pass_minutes(fleet, 2);
    expect_flagged(fleet, "n0 ");
    free_fleet(fleet);
}

TEST(nodes_keep_their_scores_when_the_flag_of_their_rack_clears) {
    struct fleet *fleet = even_fleet(15, 3, 10);
    EACH_ALLOCATION (a, fleet)
        if (rack_of(fleet, a->node) == 0)
            doom(fleet, a, TT_MINUTE);
    pass_minutes(fleet, 2);
    double last = node_verdict(fleet, 0)->score;
    for (unsigned run = 0; node_verdict(fleet, 0)->flagged; run++) {
        finish(fleet, place_on(fleet, run / 5 % 10, run % 5 * 3), false);
        judge(fleet);
        assert_true(last - node_verdict(fleet, 0)->score < 2.5);
        last = node_verdict(fleet, 0)->score;
    }
    free_fleet(fleet);
}

TEST(failures_that_come_together_say_more_than_the_same_ones_far_apart) {
    double scores[2];
    for (int apart = 0; apart < 2; apart++) {
        struct fleet *fleet = even_fleet(8, 8, 8);
        for (unsigned job = 0; job < 3; job++) {
            finish(fleet, nth_allocation(fleet, job), true);
            fleet_time += apart ? 8 * TT_MINUTE : TT_SECOND;
        }
        judge(fleet);
        scores[apart] = node_verdict(fleet, 0)->score;
        free_fleet(fleet);
    }
    assert_true(scores[0] > scores[1] + 1);
}

TEST(in_a_large_cluster_where_nothing_else_fails_fewer_failures_are_enough) {
    struct fleet *fleet = even_fleet(1000, 10, 12);
    for (unsigned job = 0; job < 4; job++) {
        finish(fleet, nth_allocation(fleet, job), true);
        fleet_time += 6 * TT_MINUTE;
    }
    judge(fleet);
    expect_flagged(fleet, "n0 ");
    free_fleet(fleet);
}

TEST(runs_that_ended_before_a_node_broke_say_little_for_it) {
    struct fleet *fleet = even_fleet(8, 8, 0);
    for (unsigned run = 0; run < 800; run++)
        finish(fleet, place_on(fleet, run / 8 % 4, run % 8), false);
    for (unsigned job = 0; job < 4; job++) {
        fleet_time += 5 * TT_MINUTE;
        struct allocation *run = place_on(fleet, job, 0);
        finish(fleet, run, true);
    }
    judge(fleet);
    expect_flagged(fleet, "n0 ");
    free_fleet(fleet);
}

TEST(checks_that_fail_on_one_node_say_more_if_other_nodes_fail_in_other_ways) {
    double scores[2];
    for (int is_alike = 0; is_alike < 2; is_alike++) {
        struct fleet *fleet = even_fleet(8, 8, 8);
        TT_EACH (struct tt_unit, unit, tt_tracker_units(fleet->tracker)) {
            unsigned job = unit->group->job->number;
            if (job < 3 ? unit->node == node_at(fleet, 0) : is_alike && job == 7)
                tt_tracker_see_checks(fleet->tracker, unit, TT_CHECKS_FAIL, fleet_time);
        }
        for (unsigned node = 0; node < 8 && !is_alike; node++)
            strand_on(fleet, 7, node);
        pass_minutes(fleet, 3);
        scores[is_alike] = node_verdict(fleet, 0)->score;
        free_fleet(fleet);
    }
    assert_true(scores[0] > scores[1] + 1);
}

TEST(jobs_that_fail_on_both_of_their_nodes_condemn_neither) {
    struct fleet *fleet = even_fleet(40, 8, 0);
    for (unsigned copy = 0; copy < 1500; copy++)
        place_on(fleet, 20 + copy / 3, 2 + copy % 38);
    for (unsigned copy = 0; copy < 24; copy++)
        place_on(fleet, copy / 2, copy % 2);
    fleet_time += 72 * TT_HOUR;
    for (unsigned job = 0; job < 12; job++)
        break_job(fleet, job);
    fleet_time += TT_MINUTE;
    for (int minute = 0; minute < 5; minute++) {
        pass_minutes(fleet, 1);
        expect_flagged(fleet, "");
    }
    free_fleet(fleet);
}

TEST(a_few_single_crashes_are_no_problem_until_one_comes_again) {
    struct fleet *fleet = even_fleet(8, 4, 10);
    for (unsigned job = 0; job < 4; job++) {
        doom(fleet, nth_allocation(fleet, job), TT_SECOND);
        crash(fleet, nth_allocation(fleet, job));
    }
    finish(fleet, nth_allocation(fleet, 3), false);
    for (unsigned node = 0; node < 8; node++) {
        struct allocation *run = allocate(fleet, 20, node);
        run->seen.job_kind = TT_JOB_BATCH;
        launch(run);
        finish(fleet, run, node == 0);
    }
    judge(fleet);
    expect_flagged(fleet, "n0 ");
    assert_false(has_problem(fleet, TT_PROBLEM_BAD_NODE));
    crash(fleet, nth_allocation(fleet, 0));
    judge(fleet);
    assert_true(has_problem(fleet, TT_PROBLEM_BAD_NODE));
    free_fleet(fleet);
}

TEST(a_bad_node_does_not_answer_for_a_job_that_came_to_it_failing) {
    for (int was_failing = 0; was_failing < 2; was_failing++) {
        struct fleet *fleet = even_fleet(5, 5, 8);
        break_node(fleet, 0);
        struct allocation *first = place_on(fleet, 9, 1);
        doom(fleet, first, TT_SECOND);
        if (was_failing)
            crash(fleet, first);
        finish(fleet, first, true);
        struct allocation *next = allocate(fleet, 9, 0);
        next->seen.replaces = first->seen.id;
        launch(next);
        show(fleet, next, false);
        doom(fleet, next, TT_SECOND);
        pass_minutes(fleet, 3);
        assert_int_equal(has_problem(fleet, TT_PROBLEM_CRASH_LOOP), was_failing);
        free_fleet(fleet);
    }
}

TEST(a_first_look_clears_a_mended_node_whose_copies_have_since_been_stopped) {
    struct fleet *fleet = even_fleet(8, 8, 5);
    break_node(fleet, 0);
    pass_minutes(fleet, 2);
    mend(fleet);
    pass_minutes(fleet, 12);
    expect_flagged(fleet, "");
    for (unsigned job = 0; job < 5; job++)
        finish(fleet, nth_allocation(fleet, job), false);
    watch_anew(fleet);
    judge(fleet);
    expect_flagged(fleet, "");
    free_fleet(fleet);
}

TEST(a_bad_node_does_not_answer_for_the_slow_failures_that_came_well_before) {
    struct fleet *fleet = even_fleet(5, 5, 8);
    struct allocation *flaky = place_on(fleet, 20, 0);
    /* This one's failure makes the node's trouble look older than it is. */
    finish(fleet, fleet->allocations.items[0], true);
    for (int i = 0; i < 2; i++) {
        pass_minutes(fleet, 4);
        flaky->crashes_left = 1;
    }
    pass_minutes(fleet, 5);
    break_node(fleet, 0);
    pass_minutes(fleet, 3);
    expect_flagged(fleet, "n0 ");
    const struct tt_recurrence *kept =
        &tt_tracker_record(fleet->tracker, tt_tracker_find(fleet->tracker, flaky->seen.id))
             ->slow_failures;
    assert_true(kept->at[1] && !kept->at[2]);
    free_fleet(fleet);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sentence_gives_the_jobs_their_reasons_and_their_other_copies),
        cmocka_unit_test(
            the_fourth_failing_allocation_of_ten_raises_the_flag_and_the_second_does_not),
        cmocka_unit_test(neither_one_job_nor_jobs_that_run_nowhere_else_condemn_a_node),
        cmocka_unit_test(a_broken_version_that_keeps_landing_on_one_node_does_not_condemn_it),
        cmocka_unit_test(many_old_copies_of_one_service_do_condemn_it),
        cmocka_unit_test(many_services_of_one_copy_do_condemn_it),
        cmocka_unit_test(the_widest_domain_that_is_bad_throughout_is_named),
        cmocka_unit_test(a_rack_is_flagged_until_its_last_node_is_drained),
        cmocka_unit_test(a_class_is_not_blamed_for_the_jobs_that_only_it_runs),
        cmocka_unit_test(a_node_that_is_a_little_worse_is_no_outlier_however_much_it_runs),
        cmocka_unit_test(
            the_flag_clears_when_the_tasks_run_well_and_one_crash_does_not_bring_it_back),
        cmocka_unit_test(an_emptied_node_stays_flagged_until_new_work_lasts_or_the_window_ends),
        cmocka_unit_test(the_flag_outlasts_the_score_that_raised_it),
        cmocka_unit_test(a_baseline_finds_the_failures_that_are_in_the_window_and_no_older_ones),
        cmocka_unit_test(a_node_on_which_nothing_is_healthy_is_found),
        cmocka_unit_test(services_of_one_copy_do_not_condemn_the_only_node_that_has_any),
        cmocka_unit_test(
            a_moved_copy_vouches_for_its_job_once_it_has_outlasted_the_run_that_failed),
        cmocka_unit_test(nodes_keep_their_scores_when_the_flag_of_their_rack_clears),
        cmocka_unit_test(failures_that_come_together_say_more_than_the_same_ones_far_apart),
        cmocka_unit_test(in_a_large_cluster_where_nothing_else_fails_fewer_failures_are_enough),
        cmocka_unit_test(runs_that_ended_before_a_node_broke_say_little_for_it),
        cmocka_unit_test(checks_that_fail_on_one_node_say_more_if_other_nodes_fail_in_other_ways),
        cmocka_unit_test(jobs_that_fail_on_both_of_their_nodes_condemn_neither),
        cmocka_unit_test(a_few_single_crashes_are_no_problem_until_one_comes_again),
        cmocka_unit_test(a_bad_node_does_not_answer_for_a_job_that_came_to_it_failing),
        cmocka_unit_test(a_first_look_clears_a_mended_node_whose_copies_have_since_been_stopped),
        cmocka_unit_test(a_bad_node_does_not_answer_for_the_slow_failures_that_came_well_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
