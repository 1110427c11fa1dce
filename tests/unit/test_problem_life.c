/* A problem keeps its name and its age for as long as its incident lasts. */
#include "problems.h"

TEST(a_problem_keeps_its_age_and_its_reason) {
    expect_problems("");
    start(&web);
    crash(&web, 3);
    observe(&web);
    assert_int_equal(gauge(TT_JOB_PROBLEM_AGE), 1);
    happen(&web, TT_EVENT_EXITED, TT_REASON_SIGNAL);
    restart(&web);
    observe(&web);
    cluster.now += 98 * TT_SECOND;
    expect_problems("crash_loop:exit");
    assert_int_equal(gauge(TT_JOB_PROBLEM_AGE), 100);
    cluster.now += 10 * TT_MINUTE;
    expect_problems("crash_loop:signal");
}

TEST(a_retry_of_a_failed_system_job_is_the_same_problem) {
    describe_job(TT_JOB_SYSTEM, 0);
    see(failed("a", NULL, 3));
    expect_problems("failed:exit");
    see(running("b", "a"));
    expect_problems("failed:exit");
    cluster.now += TT_MINUTE;
    expect_problems("");
}

TEST(the_downloads_of_a_rollout_do_not_add_up) {
    struct unit first = waiting("a", TT_REASON_DRIVER);
    observe(&first);
    expect_problems("");
    assert_int_equal(gauge(TT_TASK_BLOCKED), 1);
    cluster.now += TT_MINUTE;
    expect_problems("blocked:driver");
    start(&first);
    observe(&first);
    see(waiting("b", TT_REASON_DRIVER));
    cluster.now += 19 * TT_SECOND;
    assert_int_equal(gauge(TT_JOB_PROBLEM_AGE), 20);
}

TEST(the_next_wait_is_timed_afresh) {
    struct unit unit = waiting("a", TT_REASON_TEMPLATE);
    observe(&unit);
    cluster.now += 9 * TT_MINUTE;
    expect_problems("blocked:template");
    unit.events[0].waits_for = TT_REASON_DRIVER;
    observe(&unit);
    expect_problems("blocked:driver");
    cluster.now += 5 * TT_SECOND;
    assert_int_equal(gauge(TT_JOB_PROBLEM_AGE), 5);
}

TEST(a_bad_update_is_one_problem_from_its_first_crash_to_its_verdict) {
    describe_job(TT_JOB_SERVICE, 1);
    see(running("old", NULL));
    tt_tracker_infer_submission(job(), cluster.now);
    roll_out(TT_ROLLOUT_RUNNING, true);
    struct unit canary = failed("new", NULL, 3);
    canary.seen.is_canary = canary.seen.awaits_replacement = true;
    observe(&canary);
    expect_problems("failed_deployment");
    canary.seen.stop_reason = TT_REASON_STOPPED;
    observe(&canary);
    roll_out(TT_ROLLOUT_FAILED, true);
    expect_problems("failed_deployment");
    cluster.now += 24 * TT_HOUR;
    expect_problems("");
}

static struct unit looping(const char *id) {
    struct unit unit = running(id, NULL);
    crash(&unit, 3);
    observe(&unit);
    return unit;
}

static void submit(void) {
    cluster.now += TT_SECOND;
    tt_tracker_infer_submission(job(), cluster.now);
}

/* Gives the new version's copy. */
static struct unit bad_update(void) {
    describe_job(TT_JOB_SERVICE, 1);
    submit();
    roll_out(TT_ROLLOUT_RUNNING, true);
    struct unit bad = looping("new");
    expect_problems("failed_deployment");
    return bad;
}

TEST(a_bad_update_keeps_its_name_while_it_is_reverted_unless_it_fails_in_another_way) {
    struct unit bad = bad_update();
    submit();
    expect_problems("failed_deployment");
    happen(&bad, TT_EVENT_EXITED, TT_REASON_SIGNAL);
    restart(&bad);
    observe(&bad);
    expect_problems("crash_loop:signal");
}

TEST(a_reverted_update_does_not_name_the_loop_of_the_version_after_it) {
    struct unit bad = bad_update();
    submit();
    roll_out(TT_ROLLOUT_SUCCEEDED, true);
    collect_garbage(&bad);
    looping("newer");
    expect_problems("crash_loop:exit");
}

TEST(an_update_does_not_name_the_loop_of_the_version_before_it) {
    struct unit old = running("old", NULL), bad = bad_update();
    collect_garbage(&bad);
    crash(&old, 3);
    observe(&old);
    expect_problems("crash_loop:exit");
}

TEST(the_slow_starts_of_a_rollout_do_not_add_up) {
    for (const char *const *id = (const char *const[]){"a", "b", "c", NULL}; *id; id++) {
        struct unit unit = running(*id, NULL);
        set_checks(&unit, TT_CHECKS_FAIL);
        cluster.now += 4 * TT_MINUTE;
        assert_int_equal(gauge(TT_JOB_PROBLEM_AGE), 240);
        set_checks(&unit, TT_CHECKS_PASS);
    }
}

TEST(a_problem_that_has_paged_keeps_its_tags_whatever_its_trouble_becomes) {
    struct unit unit = unhealthy_until_it_pages();
    crash(&unit, 3);
    observe(&unit);
    expect_problems("unhealthy:health");
    assert_int_equal(cluster.judge->problems.open.items[0]->finding.symptom, TT_PROBLEM_CRASH_LOOP);
}

TEST(a_wider_cause_ends_a_problem_only_before_it_has_paged) {
    struct unit unit = serving("a");
    set_checks(&unit, TT_CHECKS_FAIL);
    cluster.now += 2 * TT_MINUTE;
    expect_problems("unhealthy:health");
    describe_node("node", "east", TT_NODE_IS_DOWN);
    expect_problems("node_down:node");
    describe_node("node", "east", TT_NODE_IS_READY);
    expect_for(6 * TT_MINUTE, "unhealthy:health");
    describe_node("node", "east", TT_NODE_IS_DOWN);
    expect_problems("unhealthy:health node_down:node");
}

TEST(a_problem_that_comes_back_keeps_its_age_and_then_outlasts_such_gaps) {
    struct unit unit = unhealthy_until_it_pages();
    set_checks(&unit, TT_CHECKS_PASS);
    expect_for(TT_MINUTE, "");
    set_checks(&unit, TT_CHECKS_FAIL);
    cluster.now += TT_MINUTE;
    assert_int_equal(gauge(TT_JOB_PROBLEM_AGE), 480);
    set_checks(&unit, TT_CHECKS_PASS);
    expect_for(3 * TT_MINUTE, "unhealthy:health");
    expect_problems("");
}

TEST(blips_do_not_add_up_to_a_page) {
    struct unit unit = serving("a");
    for (int blip = 0; blip < 20; blip++) {
        set_checks(&unit, TT_CHECKS_FAIL);
        cluster.now += 70 * TT_SECOND;
        assert_in_range(gauge(TT_JOB_PROBLEM_AGE), 1, 100);
        set_checks(&unit, TT_CHECKS_PASS);
        expect_for(4 * TT_MINUTE, "");
    }
}

TEST(a_blind_round_neither_ends_nor_opens_nor_ripens_a_problem) {
    start(&web);
    crash(&web, 3);
    observe(&web);
    expect_problems("crash_loop:exit");
    cluster.coverage.is_blind = true;
    describe_node("other", "east", TT_NODE_IS_DOWN);
    cluster.now += 3 * TT_HOUR;
    expect_problems("crash_loop:exit");
    assert_int_equal(gauge(TT_JOB_PROBLEM_AGE), 300);
    cluster.coverage.is_blind = false;
    expect_problems("node_down:other");
}

TEST(a_node_that_flaps_is_down_until_it_has_been_steady) {
    describe_node("node", "east", TT_NODE_IS_READY);
    for (int down = 1; down <= 3; down++) {
        tt_tracker_see_time(cluster.tracker, cluster.now);
        describe_node("node", "east", TT_NODE_IS_DOWN);
        cluster.now += TT_MINUTE;
        describe_node("node", "east", TT_NODE_IS_READY);
        expect_for(4 * TT_MINUTE, down < 3 ? "" : "node_down:node");
    }
    cluster.now += 30 * TT_MINUTE;
    expect_problems("");
}

TEST(a_dead_domain_that_has_paged_answers_for_its_last_node) {
    describe_node("w1", "west", TT_NODE_IS_READY);
    describe_node("e1", "east", TT_NODE_IS_DOWN);
    describe_node("e2", "east", TT_NODE_IS_DOWN);
    expect_for(2 * TT_MINUTE, "node_down:east");
    describe_node("e1", "east", TT_NODE_IS_READY);
    expect_for(20 * TT_MINUTE, "node_down:east");
    describe_node("e2", "east", TT_NODE_IS_READY);
    expect_problems("");
}

TEST(a_problem_that_has_come_back_ends_at_once_when_its_job_is_stopped) {
    struct unit unit = unhealthy_until_it_pages();
    set_checks(&unit, TT_CHECKS_PASS);
    expect_problems("");
    set_checks(&unit, TT_CHECKS_FAIL);
    cluster.now += TT_MINUTE;
    expect_problems("unhealthy:health");
    tt_tracker_see_job(cluster.tracker, job(), &(struct tt_job_report){.stopped = true});
    expect_problems("");
}

TEST(failures_keep_their_age_when_a_rollout_renames_them) {
    expect_problems("");
    describe_job(TT_JOB_SERVICE, 1);
    tt_tracker_infer_submission(job(), cluster.now);
    see(failed("a", NULL, 3));
    expect_for(100 * TT_SECOND, "crash_loop:exit");
    roll_out(TT_ROLLOUT_RUNNING, true);
    expect_problems("failed_deployment");
    assert_int_equal(gauge(TT_JOB_PROBLEM_AGE), 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STORY(a_problem_keeps_its_age_and_its_reason),
        STORY(a_retry_of_a_failed_system_job_is_the_same_problem),
        STORY(the_downloads_of_a_rollout_do_not_add_up),
        STORY(the_next_wait_is_timed_afresh),
        STORY(a_bad_update_is_one_problem_from_its_first_crash_to_its_verdict),
        STORY(a_bad_update_keeps_its_name_while_it_is_reverted_unless_it_fails_in_another_way),
        STORY(a_reverted_update_does_not_name_the_loop_of_the_version_after_it),
        STORY(an_update_does_not_name_the_loop_of_the_version_before_it),
        STORY(the_slow_starts_of_a_rollout_do_not_add_up),
        STORY(a_problem_that_has_paged_keeps_its_tags_whatever_its_trouble_becomes),
        STORY(a_wider_cause_ends_a_problem_only_before_it_has_paged),
        STORY(a_problem_that_comes_back_keeps_its_age_and_then_outlasts_such_gaps),
        STORY(blips_do_not_add_up_to_a_page),
        STORY(a_blind_round_neither_ends_nor_opens_nor_ripens_a_problem),
        STORY(a_node_that_flaps_is_down_until_it_has_been_steady),
        STORY(a_dead_domain_that_has_paged_answers_for_its_last_node),
        STORY(a_problem_that_has_come_back_ends_at_once_when_its_job_is_stopped),
        STORY(failures_keep_their_age_when_a_rollout_renames_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
