/* Each incident is one problem, of the right kind and with its cause. */
#include "problems.h"

TEST(a_streak_follows_replacements_in_whatever_order_they_are_seen) {
    describe_job(TT_JOB_SERVICE, 1);
    struct unit first = failed("a", NULL, 1), second = failed("b", "a", 1),
                third = failed("c", "b", 1), fourth = running("d", "c");
    see(third), see(fourth), see(first), see(second);
    expect_problems("crash_loop:exit");
    assert_int_equal(tracked(&fourth)->tasks->failure_streak, 3);
}

TEST(a_streak_outlives_the_forerunner) {
    struct unit first = failed("a", NULL, 3);
    observe(&first);
    see(running("b", "a"));
    collect_garbage(&first);
    assert_int_equal(gauge(TT_TASK_CRASH_LOOPING), 1);
}

TEST(a_long_run_breaks_an_inherited_streak) {
    see(failed("a", NULL, 3));
    struct unit second = running("b", "a");
    cluster.now += TT_HOUR;
    crash(&second, 1);
    observe(&second);
    assert_int_equal(gauge(TT_TASK_CRASH_LOOPING), 0);
}

TEST(a_new_version_inherits_no_streak) {
    see(failed("a", NULL, 3));
    tt_tracker_infer_submission(describe_job(TT_JOB_SERVICE, 1)->job, ++cluster.now);
    see(running("b", "a"));
    expect_problems("");
}

TEST(a_unit_that_was_stopped_passes_on_no_streak) {
    struct unit first = running("a", NULL);
    crash(&first, 3);
    first.seen.stop_reason = TT_REASON_STOPPED;
    end(&first, TT_STATUS_COMPLETE, TT_REASON_SIGNAL);
    observe(&first);
    see(running("b", "a"));
    assert_int_equal(gauge(TT_TASK_CRASH_LOOPING), 0);
}

TEST(a_crash_loop_holds_while_a_replacement_waits_but_not_after_a_scale_down) {
    describe_job(TT_JOB_SERVICE, 2);
    see(running("a", NULL));
    see(failed("b", NULL, 3));
    cluster.now += 5 * TT_HOUR;
    expect_problems("crash_loop:exit");
    assert_int_equal(gauge(TT_TASK_CRASH_LOOPING), 1);
    describe_job(TT_JOB_SERVICE, 1);
    expect_problems("");
    assert_int_equal(gauge(TT_TASK_CRASH_LOOPING), 0);
}

TEST(a_service_that_is_not_rescheduled_has_failed) {
    describe_group(TT_JOB_SERVICE, (struct tt_group_report){.desired = 1});
    see(failed("a", NULL, 3));
    expect_problems("failed:exit");
    assert_int_equal(gauge(TT_TASK_CRASH_LOOPING), ABSENT);
}

TEST(a_quick_loop_is_over_sooner_than_a_slow_one) {
    start(&web);
    crash(&web, 3);
    observe(&web);
    cluster.now += 29 * TT_SECOND;
    expect_problems("crash_loop:exit");
    cluster.now += TT_SECOND;
    expect_problems("");
    cluster.now += 3 * TT_MINUTE;
    crash(&web, 1);
    observe(&web);
    cluster.now += 7 * TT_MINUTE;
    expect_problems("crash_loop:exit");
}

TEST(a_kill_for_memory_is_a_problem_for_ten_minutes) {
    start(&web);
    happen(&web, TT_EVENT_EXITED, TT_REASON_OOM);
    restart(&web);
    start(&web);
    observe(&web);
    cluster.now += 9 * TT_MINUTE;
    expect_problems("failed:oom");
    cluster.now += TT_MINUTE;
    expect_problems("");
}

TEST(a_batch_job_gets_its_retries_and_has_then_failed_until_it_is_run_again) {
    describe_job(TT_JOB_BATCH, 0);
    struct unit first = failed("a", NULL, 4);
    first.seen.awaits_replacement = true;
    observe(&first);
    expect_problems("");
    see(failed("b", "a", 4));
    expect_problems("failed:exit");
    tt_tracker_infer_submission(job(), ++cluster.now);
    expect_problems("");
}

TEST(a_system_job_is_desired_wherever_it_runs_has_failed_or_finds_no_room) {
    const struct tt_group *group = describe_job(TT_JOB_SYSTEM, 0);
    struct unit sound = running("a", NULL);
    sound.seen.node_id = tt_text_of("other");
    observe(&sound);
    see(failed("b", NULL, 3));
    expect_problems("failed:exit");
    tt_tracker_add_unplaced(group, 2, TT_REASON_UNKNOWN, 0);
    assert_int_equal(gauge(TT_GROUP_DESIRED), 4);
    assert_int_equal(gauge(TT_GROUP_RUNNING), 1);
}

TEST(a_copy_that_a_node_has_killed_leaves_its_job_only_short) {
    describe_job(TT_JOB_SERVICE, 1);
    see(failed("a", NULL, 3));
    describe_node("node", "east", TT_NODE_IS_DOWN);
    expect_problems("node_down:node");
    describe_node("node", "east", TT_NODE_IS_READY);
    expect_problems("");
    cluster.now += 5 * TT_SECOND;
    expect_problems("below_strength");
}

TEST(the_moment_before_a_scheduler_makes_a_copy_is_no_problem) {
    describe_job(TT_JOB_SERVICE, 1);
    see(running("a", NULL));
    expect_problems("");
    describe_job(TT_JOB_SERVICE, 2);
    expect_problems("");
    cluster.now += 4 * TT_SECOND;
    expect_problems("");
    cluster.now += TT_SECOND;
    expect_problems("below_strength");
}

TEST(a_streak_that_a_node_caused_is_not_its_jobs_until_it_goes_on) {
    struct unit stays = running("a", NULL);
    crash(&stays, 3);
    observe(&stays);
    see(failed("b", NULL, 3));
    describe_job(TT_JOB_SERVICE, 2);
    describe_node("node", "east", TT_NODE_IS_DOWN);
    expect_problems("node_down:node");
    describe_node("node", "east", TT_NODE_IS_READY);
    struct unit moved = running("c", "b");
    moved.seen.node_id = tt_text_of("other");
    observe(&moved);
    expect_problems("");
    crash(&stays, 1);
    observe(&stays);
    expect_problems("crash_loop:exit");
}

TEST(a_mended_domain_answers_for_its_last_bad_node_until_that_fails_anew) {
    const struct tt_node *node = describe_node("node", "east", TT_NODE_IS_READY);
    describe_node("other", "east", TT_NODE_IS_READY);
    see(running("a", NULL));
    expect_problems("");
    struct tt_domains *domains = tt_outliers_domains(cluster.judge->outliers);
    struct tt_problems *found = &cluster.judge->problems;
    const struct {
        bool domain_flagged;
        int64_t last_failure;
        enum tt_problem_kind kind;
    } rounds[] = {{true, 0, TT_PROBLEM_BAD_DOMAIN},
                  {false, 0, TT_PROBLEM_BAD_DOMAIN},
                  {false, 2 * TT_MINUTE, TT_PROBLEM_BAD_NODE}};
    ((struct tt_verdict *)tt_outliers_verdict(cluster.judge->outliers, node))->flagged = true;
    for (size_t i = 0; i < TT_COUNT_OF(rounds); i++) {
        tt_domains_find(domains, 0, node)->verdict.flagged = rounds[i].domain_flagged;
        cluster.judge->census.now = cluster.now + (int64_t)i * TT_MINUTE;
        cluster.judge->census.nodes.items[node->number].last_hit_at =
            cluster.now + rounds[i].last_failure;
        tt_problems_begin(cluster.judge, cluster.coverage);
        free(tt_node_problems_find(cluster.judge));
        tt_problems_end(found);
        assert_int_equal(found->open.count, 1);
        assert_int_equal(found->open.items[0]->finding.kind, rounds[i].kind);
    }
}

TEST(a_canary_does_not_make_up_for_a_missing_copy) {
    describe_job(TT_JOB_SERVICE, 2);
    see(running("a", NULL));
    struct unit canary = running("b", NULL);
    canary.seen.is_canary = true;
    observe(&canary);
    expect_problems("below_strength");
    assert_int_equal(gauge(TT_GROUP_RUNNING), 1);
    canary.seen.is_canary = false;
    observe(&canary);
    expect_problems("");
}

TEST(a_paused_task_is_no_problem_and_its_pause_is_no_wait) {
    describe_job(TT_JOB_SERVICE, 1);
    struct unit unit = running("a", NULL);
    happen(&unit, TT_EVENT_RESTART_ASKED, TT_REASON_PAUSED);
    happen(&unit, TT_EVENT_EXITED, TT_REASON_SIGNAL);
    restart(&unit);
    unit.seen.status = TT_STATUS_PENDING;
    observe(&unit);
    cluster.now += 8 * TT_HOUR;
    expect_problems("");
    assert_int_equal(gauge(TT_TASK_PENDING), 0);
    assert_int_equal(gauge(TT_TASK_BLOCKED), ABSENT);
    happen(&unit, TT_EVENT_OTHER, TT_REASON_NONE);
    unit.events[unit.task.event_count - 1].waits_for = TT_REASON_UNKNOWN;
    observe(&unit);
    cluster.now += 2 * TT_SECOND;
    assert_int_equal(gauge(TT_GROUP_PENDING_AGE), 2);
}

TEST(a_first_deployment_that_fails_is_left_to_its_cause) {
    describe_job(TT_JOB_SERVICE, 1);
    roll_out(TT_ROLLOUT_FAILED, false);
    struct unit unit = waiting("a", TT_REASON_TEMPLATE);
    observe(&unit);
    expect_problems("blocked:template");
    start(&unit);
    observe(&unit);
    expect_problems("");
}

TEST(a_dead_node_answers_for_what_it_lost_until_it_is_retired) {
    const struct tt_group *group = describe_job(TT_JOB_SERVICE, 1);
    struct unit unit = running("a", NULL);
    unit.seen.status = TT_STATUS_LOST;
    observe(&unit);
    tt_tracker_add_unplaced(group, 1, TT_REASON_MEMORY, 0);
    describe_node("node", "east", TT_NODE_IS_DOWN);
    cluster.now += 40 * TT_SECOND;
    expect_problems("node_down:node");
    assert_int_equal(gauge(TT_NODE_PROBLEM_AGE), 40);
    tt_tracker_see_node(cluster.tracker, &(struct tt_node_report){.id = web.seen.node_id,
                                                                  .state = TT_NODE_IS_DOWN,
                                                                  .retired = true});
    expect_problems("unplaced:memory");
}

TEST(a_domain_answers_for_its_nodes_once_all_are_down) {
    describe_node("e1", "east", TT_NODE_IS_DOWN);
    describe_node("e2", "east", TT_NODE_IS_READY);
    describe_node("w1", "west", TT_NODE_IS_READY);
    expect_problems("node_down:e1");
    describe_node("e2", "east", TT_NODE_IS_DOWN);
    expect_problems("node_down:east");
}

TEST(three_failures_within_an_hour_are_a_loop_across_replacements) {
    struct unit first = running("a", NULL);
    crash_after(&first, 20);
    cluster.now += 45 * TT_MINUTE;
    end(&first, TT_STATUS_FAILED, TT_REASON_EXIT);
    observe(&first);
    struct unit second = running("b", "a");
    observe(&second);
    expect_problems("");
    crash_after(&second, 12);
    expect_for(59 * TT_MINUTE, "crash_loop:exit");
    cluster.now += TT_MINUTE;
    expect_problems("");
}

TEST(failures_that_are_further_apart_are_no_loop) {
    start(&web);
    for (int i = 0; i < 8; i++) {
        crash_after(&web, 31);
        expect_problems("");
    }
}

TEST(a_mishap_after_a_mended_loop_is_no_loop) {
    start(&web);
    crash(&web, 5);
    observe(&web);
    crash_after(&web, 20);
    expect_problems("");
}

TEST(a_copy_that_fails_its_checks_is_unhealthy_from_when_that_began) {
    struct unit unit = unhealthy_until_it_pages();
    assert_int_equal(gauge(TT_JOB_PROBLEM_AGE), 360);
    assert_int_equal(gauge(TT_GROUP_HEALTHY), 0);
    assert_int_equal(gauge(TT_GROUP_RUNNING), 1);
    set_checks(&unit, TT_CHECKS_PASS);
    expect_problems("");
    assert_int_equal(gauge(TT_GROUP_HEALTHY), 1);
}

TEST(a_copy_that_is_stopping_or_of_a_batch_job_is_not_unhealthy) {
    struct unit unit = unhealthy_until_it_pages();
    unit.seen.stop_reason = TT_REASON_STOPPED;
    observe(&unit);
    expect_problems("");
    unit.seen.stop_reason = TT_REASON_NONE;
    observe(&unit);
    describe_job(TT_JOB_BATCH, 0);
    expect_problems("");
}

TEST(a_node_answers_for_its_copies_when_it_reports_a_fault) {
    see(waiting("a", TT_REASON_SETUP));
    tt_tracker_see_node(cluster.tracker,
                        &(struct tt_node_report){.id = web.seen.node_id,
                                                 .state = TT_NODE_IS_READY,
                                                 .fault = tt_text_of("DiskPressure")});
    expect_problems("unhealthy:node");
    tt_tracker_see_node_state(
        tracked(&(struct unit){.cluster = &cluster, .seen.id = tt_text_of("a")})->node,
        TT_NODE_IS_DRAINING);
    expect_problems("");
}

TEST(a_slow_loop_ends_when_its_copy_is_stopped) {
    start(&web);
    for (int i = 0; i < 3; i++)
        crash_after(&web, 15);
    expect_problems("crash_loop:exit");
    web.seen.stop_reason = TT_REASON_STOPPED;
    observe(&web);
    expect_problems("");
}

TEST(a_first_look_takes_a_mended_burst_across_replacements_for_no_loop) {
    describe_job(TT_JOB_SERVICE, 1);
    see(failed("a", NULL, 3));
    cluster.now += TT_MINUTE;
    see(failed("b", "a", 3));
    cluster.now += 2 * TT_MINUTE;
    see(failed("c", "b", 3));
    see(running("d", "c"));
    cluster.now += TT_MINUTE;
    expect_problems("");
}

TEST(a_slow_loop_outlasts_a_burst) {
    start(&web);
    for (int i = 0; i < 3; i++)
        crash_after(&web, 5);
    crash(&web, 2);
    observe(&web);
    expect_for(9 * TT_MINUTE, "crash_loop:exit");
    cluster.now += 4 * TT_MINUTE;
    expect_problems("");
}

TEST(a_copy_that_leaves_a_bad_node_keeps_the_loop_that_it_came_with) {
    struct unit first = running("a", NULL);
    crash_after(&first, 5);
    crash_after(&first, 5);
    cluster.now += 5 * TT_MINUTE;
    end(&first, TT_STATUS_FAILED, TT_REASON_EXIT);
    observe(&first);
    struct unit second = running("b", "a");
    second.seen.node_id = tt_text_of("bad");
    crash(&second, 2);
    observe(&second);
    describe_node("bad", "east", TT_NODE_IS_DOWN);
    expect_problems("node_down:bad");
    end(&second, TT_STATUS_FAILED, TT_REASON_EXIT);
    observe(&second);
    expect_problems("node_down:bad");
    see(running("c", "b"));
    cluster.now += TT_MINUTE;
    assert_non_null(strstr(problems(), "crash_loop:exit"));
}

TEST(a_wait_does_not_hide_another_copys_kill_for_memory) {
    see(waiting("a", TT_REASON_TEMPLATE));
    struct unit killed = running("b", NULL);
    happen(&killed, TT_EVENT_EXITED, TT_REASON_OOM);
    restart(&killed);
    start(&killed);
    observe(&killed);
    expect_problems("failed:oom");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STORY(a_streak_follows_replacements_in_whatever_order_they_are_seen),
        STORY(a_streak_outlives_the_forerunner),
        STORY(a_long_run_breaks_an_inherited_streak),
        STORY(a_new_version_inherits_no_streak),
        STORY(a_unit_that_was_stopped_passes_on_no_streak),
        STORY(a_crash_loop_holds_while_a_replacement_waits_but_not_after_a_scale_down),
        STORY(a_service_that_is_not_rescheduled_has_failed),
        STORY(a_quick_loop_is_over_sooner_than_a_slow_one),
        STORY(a_kill_for_memory_is_a_problem_for_ten_minutes),
        STORY(a_batch_job_gets_its_retries_and_has_then_failed_until_it_is_run_again),
        STORY(a_system_job_is_desired_wherever_it_runs_has_failed_or_finds_no_room),
        STORY(a_copy_that_a_node_has_killed_leaves_its_job_only_short),
        STORY(the_moment_before_a_scheduler_makes_a_copy_is_no_problem),
        STORY(a_streak_that_a_node_caused_is_not_its_jobs_until_it_goes_on),
        STORY(a_mended_domain_answers_for_its_last_bad_node_until_that_fails_anew),
        STORY(a_canary_does_not_make_up_for_a_missing_copy),
        STORY(a_paused_task_is_no_problem_and_its_pause_is_no_wait),
        STORY(a_first_deployment_that_fails_is_left_to_its_cause),
        STORY(a_dead_node_answers_for_what_it_lost_until_it_is_retired),
        STORY(a_domain_answers_for_its_nodes_once_all_are_down),
        STORY(three_failures_within_an_hour_are_a_loop_across_replacements),
        STORY(failures_that_are_further_apart_are_no_loop),
        STORY(a_mishap_after_a_mended_loop_is_no_loop),
        STORY(a_copy_that_fails_its_checks_is_unhealthy_from_when_that_began),
        STORY(a_copy_that_is_stopping_or_of_a_batch_job_is_not_unhealthy),
        STORY(a_node_answers_for_its_copies_when_it_reports_a_fault),
        STORY(a_slow_loop_ends_when_its_copy_is_stopped),
        STORY(a_first_look_takes_a_mended_burst_across_replacements_for_no_loop),
        STORY(a_slow_loop_outlasts_a_burst),
        STORY(a_copy_that_leaves_a_bad_node_keeps_the_loop_that_it_came_with),
        STORY(a_wait_does_not_hide_another_copys_kill_for_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
