/* Whom the outlier test blames for copies that cannot start. */
#include "verdicts.h"

TEST(a_node_that_starts_nothing_is_found_beside_its_old_copies_and_for_as_long_as_they_wait) {
    struct fleet *fleet = even_fleet(8, 4, 30);
    for (unsigned job = 0; job < 4; job++) {
        strand_on(fleet, job, 0);
        place_on(fleet, job, 1 + job);
        place_on(fleet, job, 2 + job);
    }
    pass_minutes(fleet, 1);
    expect_flagged(fleet, "");
    pass_minutes(fleet, 2);
    expect_flagged(fleet, "n0 ");
    pass_minutes(fleet, 120);
    expect_flagged(fleet, "n0 ");
    watch_anew(fleet);
    judge(fleet);
    expect_flagged(fleet, "n0 ");
    free_fleet(fleet);
}

TEST(a_registry_that_is_down_does_not_condemn_the_node_that_gets_the_new_work) {
    struct fleet *fleet = even_fleet(8, 4, 8);
    for (unsigned copy = 0; copy < 32; copy++)
        place_on(fleet, copy % 8, 1 + copy % 7);
    pass_minutes(fleet, 5);
    for (unsigned job = 0; job < 8; job++)
        strand_on(fleet, job, 0);
    for (int minute = 0; minute < 60; minute++) {
        pass_minutes(fleet, 1);
        expect_flagged(fleet, "");
    }
    free_fleet(fleet);
}

TEST(three_jobs_that_cannot_start_find_their_node_among_a_thousand_that_start_all_else) {
    struct fleet *fleet = even_fleet(1000, 10, 6);
    for (unsigned job = 0; job < 3; job++)
        strand_on(fleet, job, 0);
    for (unsigned node = 1; node < 200; node++)
        place_on(fleet, 3 + node % 3, node);
    pass_minutes(fleet, 3);
    expect_flagged(fleet, "n0 ");
    free_fleet(fleet);
}

TEST(waits_of_another_kind_elsewhere_do_not_excuse_a_node_that_starts_nothing) {
    for (int is_alike = 0; is_alike < 2; is_alike++) {
        struct fleet *fleet = even_fleet(8, 4, 20);
        for (unsigned job = 0; job < 3; job++)
            strand_on(fleet, job, 0);
        for (unsigned copy = 0; copy < 35; copy++)
            place_on(fleet, 3 + copy % 5, 1 + copy % 7);
        for (unsigned job = 10; job < 17; job++) {
            struct allocation *other = strand_on(fleet, job, job - 9);
            if (!is_alike) {
                add_event(other, TT_EVENT_OTHER, TT_REASON_NONE);
                other->events[1].waits_for = TT_REASON_TEMPLATE;
                show(fleet, other, false);
            }
        }
        pass_minutes(fleet, 4);
        expect_flagged(fleet, is_alike ? "" : "n0 ");
        free_fleet(fleet);
    }
}

TEST(one_start_elsewhere_is_enough_against_a_node_on_which_several_jobs_wait) {
    struct fleet *fleet = even_fleet(5, 5, 8);
    for (unsigned job = 0; job < 3; job++)
        strand_on(fleet, job, 0);
    pass_minutes(fleet, 3);
    expect_flagged(fleet, "");
    place_on(fleet, 7, 1);
    pass_minutes(fleet, 1);
    expect_flagged(fleet, "n0 ");
    assert_non_null(strstr(node_verdict(fleet, 0)->explanation, "no other copy has started since"));
    free_fleet(fleet);
}

TEST(a_node_that_cannot_set_copies_up_is_found_with_no_start_elsewhere_unless_all_are_alike) {
    const struct {
        unsigned nodes, stuck;
        enum tt_reason reason;
        const char *flagged;
    } cases[] = {{5, 1, TT_REASON_SETUP, "n0 "},
                 {5, 1, TT_REASON_ARTIFACT, ""},
                 {5, 5, TT_REASON_SETUP, ""},
                 {1, 1, TT_REASON_SETUP, ""}};
    for (size_t i = 0; i < TT_COUNT_OF(cases); i++) {
        struct fleet *fleet = even_fleet(cases[i].nodes, cases[i].nodes, 15);
        for (unsigned job = 0; job < 3 * cases[i].stuck; job++) {
            struct allocation *copy = strand_on(fleet, job, job / 3);
            add_event(copy, TT_EVENT_OTHER, TT_REASON_NONE);
            copy->events[1].waits_for = cases[i].reason;
            show(fleet, copy, false);
        }
        pass_minutes(fleet, 3);
        expect_flagged(fleet, cases[i].flagged);
        free_fleet(fleet);
    }
}

TEST(nodes_of_one_rack_that_start_nothing_do_not_excuse_each_other) {
    struct fleet *fleet = even_fleet(6, 3, 8);
    for (unsigned job = 0; job < 6; job++)
        strand_on(fleet, job, job % 2 * 3);
    pass_minutes(fleet, 1);
    place_on(fleet, 7, 1);
    for (int minute = 0; minute < 3; minute++) {
        pass_minutes(fleet, 2);
        expect_flagged(fleet, "r0 n0 n3 ");
    }
    free_fleet(fleet);
}

TEST(a_good_start_before_a_node_broke_does_not_speak_for_it) {
    struct fleet *fleet = even_fleet(5, 5, 8);
    place_on(fleet, 6, 0);
    fleet_time += 5 * TT_SECOND;
    for (unsigned job = 0; job < 3; job++)
        strand_on(fleet, job, 0);
    pass_minutes(fleet, 1);
    place_on(fleet, 7, 1);
    pass_minutes(fleet, 2);
    expect_flagged(fleet, "n0 ");
    free_fleet(fleet);
}

TEST(a_node_that_starts_nothing_does_not_answer_for_a_crash_loop) {
    struct fleet *fleet = even_fleet(5, 5, 8);
    struct allocation *flaky = place_on(fleet, 9, 0);
    fleet_time += TT_HOUR;
    /* One run of a sound batch job fails there by chance, which does not make it a node that
     * crashes. */
    for (unsigned node = 0; node < 5; node++) {
        struct allocation *run = allocate(fleet, 10, node);
        run->seen.job_kind = TT_JOB_BATCH;
        launch(run);
        finish(fleet, run, node == 0);
    }
    fleet_time += 5 * TT_MINUTE;
    for (unsigned job = 0; job < 6; job++)
        strand_on(fleet, job, 0);
    pass_minutes(fleet, 1);
    place_on(fleet, 7, 1);
    doom(fleet, flaky, TT_SECOND);
    pass_minutes(fleet, 3);
    assert_true(has_problem(fleet, TT_PROBLEM_BAD_NODE));
    assert_true(has_problem(fleet, TT_PROBLEM_CRASH_LOOP));
    free_fleet(fleet);
}

TEST(a_mended_node_answers_for_its_last_waits_but_not_for_long) {
    struct fleet *fleet = even_fleet(5, 5, 8);
    struct allocation *stranded[4];
    for (unsigned job = 0; job < 4; job++)
        stranded[job] = strand_on(fleet, job, 0);
    pass_minutes(fleet, 1);
    place_on(fleet, 7, 1);
    pass_minutes(fleet, 7);
    for (unsigned job = 0; job < 3; job++) {
        stranded[job]->seen.status = TT_STATUS_RUNNING;
        launch(stranded[job]);
        show(fleet, stranded[job], false);
    }
    pass_minutes(fleet, 4);
    assert_true(has_problem(fleet, TT_PROBLEM_BAD_NODE));
    assert_false(has_problem(fleet, TT_PROBLEM_BLOCKED));
    pass_minutes(fleet, 2);
    assert_false(has_problem(fleet, TT_PROBLEM_BAD_NODE));
    assert_true(has_problem(fleet, TT_PROBLEM_BLOCKED));
    free_fleet(fleet);
}

static void fail_to_get(struct fleet *fleet, unsigned job, unsigned node, enum tt_reason reason,
                        const char *unfetched) {
    struct allocation *copy = strand_on(fleet, job, node);
    add_event(copy, TT_EVENT_FAULT, reason);
    copy->events[1].waits_for = reason;
    copy->events[1].unfetched = tt_text_of(unfetched);
    add_event(copy, TT_EVENT_RESTARTING, TT_REASON_NONE);
    copy->task.last_restart = fleet_time;
    copy->task.restarts = 1;
    show(fleet, copy, false);
}

/* Four copies of one of the old jobs start well, away from the first node. */
static void start_elsewhere(struct fleet *fleet, const char *image) {
    const struct tt_job *job =
        tt_tracker_job(fleet->tracker, tt_text_of("default"), tt_text_of("job7"), tt_text_of(""));
    tt_tracker_see_spec(fleet->tracker, job,
                        &(struct tt_spec_report){.digest = 1, .images = tt_text_of(image)});
    fleet_time += 10 * TT_SECOND;
    for (unsigned node = 1; node < 5; node++)
        place_on(fleet, 7, node);
    pass_minutes(fleet, 3);
}

TEST(jobs_that_run_on_only_one_node_condemn_it_unless_one_outside_thing_explains_them) {
    const struct {
        enum tt_reason reason;
        const char *unfetched[3], *started, *flagged;
    } cases[] = {
        {TT_REASON_ARTIFACT, {"http://a.test/1", "http://a.test/2", "http://a.test/3"}, "web", ""},
        {TT_REASON_ARTIFACT,
         {"http://a.test/1", "http://b.test/2", "http://c.test/3"},
         "web",
         "n0 "},
        {TT_REASON_DRIVER, {"a.test/1", "a.test/2", "a.test/3"}, "b.test/web", ""},
        {TT_REASON_DRIVER, {"a.test/1", "a.test/2", "a.test/3"}, "b.test/web a.test/proxy", "n0 "},
        {TT_REASON_SECRET, {NULL}, "web", ""},
        {TT_REASON_CONFIG, {NULL}, "web", ""},
        {TT_REASON_TEMPLATE, {NULL}, "web", ""},
        {TT_REASON_SETUP, {NULL}, "web", "n0 "}};
    for (size_t i = 0; i < TT_COUNT_OF(cases); i++) {
        struct fleet *fleet = even_fleet(5, 5, 8);
        for (unsigned job = 0; job < 3; job++)
            fail_to_get(fleet, 20 + job, 0, cases[i].reason, cases[i].unfetched[job]);
        start_elsewhere(fleet, cases[i].started);
        expect_flagged(fleet, cases[i].flagged);
        free_fleet(fleet);
    }
}

TEST(a_host_that_a_second_node_has_just_lost_too_condemns_neither) {
    const struct {
        const char *url;
        int minutes_before;
        const char *flagged;
    } cases[] = {
        {"http://a.test/5", 1, ""}, {"http://a.test/5", 15, "n0 "}, {"http://b.test/5", 1, "n0 "}};
    for (size_t i = 0; i < TT_COUNT_OF(cases); i++) {
        struct fleet *fleet = even_fleet(5, 5, 8);
        fail_to_get(fleet, 5, 1, TT_REASON_ARTIFACT, cases[i].url);
        pass_minutes(fleet, cases[i].minutes_before);
        for (unsigned job = 0; job < 5; job++)
            fail_to_get(fleet, job, 0, TT_REASON_ARTIFACT, "http://a.test/1");
        start_elsewhere(fleet, "web");
        expect_flagged(fleet, cases[i].flagged);
        free_fleet(fleet);
    }
}

TEST(waits_for_another_host_elsewhere_do_not_excuse_a_node_that_cannot_pull) {
    struct fleet *fleet = even_fleet(5, 5, 20);
    for (unsigned job = 0; job < 3; job++)
        fail_to_get(fleet, job, 0, TT_REASON_DRIVER, "a.test/web");
    for (unsigned job = 10; job < 18; job++)
        fail_to_get(fleet, job, 1 + job % 4, TT_REASON_DRIVER, "b.test/web");
    start_elsewhere(fleet, "a.test/web");
    expect_flagged(fleet, "n0 ");
    free_fleet(fleet);
}

TEST(jobs_that_could_have_waited_elsewhere_still_count_beside_those_that_could_not) {
    struct fleet *fleet = even_fleet(5, 5, 8);
    for (unsigned job = 0; job < 3; job++) {
        fail_to_get(fleet, job, 0, TT_REASON_SECRET, NULL);
        fail_to_get(fleet, 20 + job, 0, TT_REASON_SECRET, NULL);
    }
    start_elsewhere(fleet, "web");
    expect_flagged(fleet, "n0 ");
    free_fleet(fleet);
}

TEST(a_job_that_waits_for_a_secret_here_and_starts_elsewhere_shows_that_the_store_is_well) {
    struct fleet *fleet = even_fleet(5, 5, 8);
    for (unsigned job = 3; job < 8; job++)
        fail_to_get(fleet, job, 0, TT_REASON_SECRET, NULL);
    fail_to_get(fleet, 0, 1, TT_REASON_SECRET, NULL);
    start_elsewhere(fleet, "web");
    expect_flagged(fleet, "n0 ");
    free_fleet(fleet);
}

TEST(jobs_that_run_on_only_one_node_do_not_condemn_it_once_their_host_is_back) {
    struct fleet *fleet = even_fleet(5, 5, 8);
    for (unsigned job = 20; job < 28; job++)
        fail_to_get(fleet, job, 0, TT_REASON_ARTIFACT, "http://a.test/1");
    start_elsewhere(fleet, "web");
    place_on(fleet, 20, 0);
    pass_minutes(fleet, 1);
    expect_flagged(fleet, "");
    free_fleet(fleet);
}

TEST(waits_for_one_store_condemn_the_rack_that_has_them_all_unless_it_is_most_of_the_cluster) {
    for (unsigned racks = 2; racks <= 4; racks += 2) {
        struct fleet *fleet = even_fleet(7, racks, 20);
        for (unsigned node = 0; node < 7; node += racks)
            for (unsigned job = 0; job < 3; job++)
                fail_to_get(fleet, 8 + node / 2 * 3 + job, node, TT_REASON_SECRET, NULL);
        for (unsigned copy = 0; copy < 4; copy++)
            place_on(fleet, copy, 1);
        pass_minutes(fleet, 3);
        expect_flagged(fleet, racks == 4 ? "r0 " : "");
        free_fleet(fleet);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            a_node_that_starts_nothing_is_found_beside_its_old_copies_and_for_as_long_as_they_wait),
        cmocka_unit_test(a_registry_that_is_down_does_not_condemn_the_node_that_gets_the_new_work),
        cmocka_unit_test(
            three_jobs_that_cannot_start_find_their_node_among_a_thousand_that_start_all_else),
        cmocka_unit_test(waits_of_another_kind_elsewhere_do_not_excuse_a_node_that_starts_nothing),
        cmocka_unit_test(one_start_elsewhere_is_enough_against_a_node_on_which_several_jobs_wait),
        cmocka_unit_test(
            a_node_that_cannot_set_copies_up_is_found_with_no_start_elsewhere_unless_all_are_alike),
        cmocka_unit_test(nodes_of_one_rack_that_start_nothing_do_not_excuse_each_other),
        cmocka_unit_test(a_good_start_before_a_node_broke_does_not_speak_for_it),
        cmocka_unit_test(a_node_that_starts_nothing_does_not_answer_for_a_crash_loop),
        cmocka_unit_test(a_mended_node_answers_for_its_last_waits_but_not_for_long),
        cmocka_unit_test(
            jobs_that_run_on_only_one_node_condemn_it_unless_one_outside_thing_explains_them),
        cmocka_unit_test(a_host_that_a_second_node_has_just_lost_too_condemns_neither),
        cmocka_unit_test(waits_for_another_host_elsewhere_do_not_excuse_a_node_that_cannot_pull),
        cmocka_unit_test(
            jobs_that_could_have_waited_elsewhere_still_count_beside_those_that_could_not),
        cmocka_unit_test(
            a_job_that_waits_for_a_secret_here_and_starts_elsewhere_shows_that_the_store_is_well),
        cmocka_unit_test(jobs_that_run_on_only_one_node_do_not_condemn_it_once_their_host_is_back),
        cmocka_unit_test(
            waits_for_one_store_condemn_the_rack_that_has_them_all_unless_it_is_most_of_the_cluster),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
