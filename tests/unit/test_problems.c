/* Each incident is one problem, with its cause, for as long as it lasts. */
#include "cluster.h"

#include "core/judgement/internal.h"

#include <stdio.h>
#include <stdlib.h>

static char problems_sent[512];

static void keep(void *context, const struct tt_point *point) {
    (void)context;
    if (!tt_tag_is_in(point->metric->tags, TT_TAG_KIND))
        return;
    const char *detail = point->tags[TT_TAG_REASON] ? point->tags[TT_TAG_REASON]
                         : point->tags[TT_TAG_NODE] ? point->tags[TT_TAG_NODE]
                                                    : point->tags[TT_TAG_DATACENTER];
    size_t len = strlen(problems_sent);
    snprintf(problems_sent + len, sizeof problems_sent - len, "%s%s%s%s", len ? " " : "",
             point->tags[TT_TAG_KIND], detail ? ":" : "", detail ? detail : "");
}

static const char *problems(void) {
    *problems_sent = '\0';
    judge(&(struct tt_outlet){keep, NULL});
    return problems_sent;
}

#define expect_problems(expected) assert_string_equal(problems(), expected)

static const struct tt_group *describe_group(enum tt_job_kind kind, struct tt_group_report group) {
    group.name = web.seen.group;
    tt_tracker_see_job(cluster.tracker, job(), &(struct tt_job_report){.kind = kind});
    tt_tracker_see_groups(cluster.tracker, job(), &group, group.desired > 0);
    return tt_tracker_group(cluster.tracker, web.seen.namespace, web.seen.job, group.name);
}

static const struct tt_group *describe_job(enum tt_job_kind kind, uint32_t count) {
    return describe_group(kind,
                          (struct tt_group_report){.desired = count, .always_replaces = true});
}

static void roll_out(enum tt_rollout_state state, bool is_update) {
    tt_tracker_see_rollout(cluster.tracker, job(),
                           (struct tt_rollout){.state = state, .is_update = is_update, .id = 1},
                           (struct tt_notice){0}, (struct tt_sighting){.silent = true});
}

static const struct tt_node *describe_node(const char *name, const char *datacenter,
                                           enum tt_node_state state) {
    return tt_tracker_see_node(cluster.tracker,
                               &(struct tt_node_report){.id = tt_text_of(name),
                                                        .name = tt_text_of(name),
                                                        .datacenter = tt_text_of(datacenter),
                                                        .state = state});
}

static struct unit allocation(const char *id, const char *replaces) {
    cluster.now += TT_SECOND;
    struct unit unit = place(&cluster, id);
    unit.seen.whole_allocation = true;
    unit.seen.replaces = tt_text_of(replaces);
    unit.task.stage = TT_STAGE_MAIN;
    return unit;
}

static struct unit running(const char *id, const char *replaces) {
    struct unit unit = allocation(id, replaces);
    start(&unit);
    return unit;
}

static struct unit failed(const char *id, const char *replaces, int failures) {
    struct unit unit = running(id, replaces);
    crash(&unit, failures - 1);
    end(&unit, TT_STATUS_FAILED, TT_REASON_EXIT);
    return unit;
}

static struct unit waiting(const char *id, enum tt_reason cause) {
    struct unit unit = allocation(id, NULL);
    happen(&unit, TT_EVENT_OTHER, TT_REASON_NONE);
    unit.events[0].waits_for = cause;
    return unit;
}

static void see(struct unit unit) {
    observe(&unit);
}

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

TEST(a_retry_of_a_failed_system_job_is_the_same_problem) {
    describe_job(TT_JOB_SYSTEM, 0);
    see(failed("a", NULL, 3));
    expect_problems("failed:exit");
    see(running("b", "a"));
    expect_problems("failed:exit");
    cluster.now += TT_MINUTE;
    expect_problems("");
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

/* Judges every ten seconds, and expects the same each time. */
#define expect_for(span, expected)                                                                 \
    for (int64_t end_ = cluster.now + (span); cluster.now < end_; cluster.now += 10 * TT_SECOND)   \
    expect_problems(expected)

static void crash_after(struct unit *unit, int minutes) {
    cluster.now += minutes * TT_MINUTE;
    crash(unit, 1);
    observe(unit);
}

static void set_checks(struct unit *unit, enum tt_checks checks) {
    unit->seen.checks = checks;
    unit->seen.failing_since = cluster.now;
    observe(unit);
}

static struct unit serving(const char *id) {
    struct unit unit = running(id, NULL);
    set_checks(&unit, TT_CHECKS_PASS);
    cluster.now += TT_HOUR;
    expect_problems("");
    return unit;
}

static struct unit unhealthy_until_it_pages(void) {
    struct unit unit = serving("a");
    set_checks(&unit, TT_CHECKS_FAIL);
    expect_for(TT_MINUTE, "");
    expect_for(5 * TT_MINUTE, "unhealthy:health");
    return unit;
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
        STORY(a_problem_keeps_its_age_and_its_reason),
        STORY(a_kill_for_memory_is_a_problem_for_ten_minutes),
        STORY(a_batch_job_gets_its_retries_and_has_then_failed_until_it_is_run_again),
        STORY(a_system_job_is_desired_wherever_it_runs_has_failed_or_finds_no_room),
        STORY(a_retry_of_a_failed_system_job_is_the_same_problem),
        STORY(a_copy_that_a_node_has_killed_leaves_its_job_only_short),
        STORY(the_moment_before_a_scheduler_makes_a_copy_is_no_problem),
        STORY(a_streak_that_a_node_caused_is_not_its_jobs_until_it_goes_on),
        STORY(a_mended_domain_answers_for_its_last_bad_node_until_that_fails_anew),
        STORY(a_canary_does_not_make_up_for_a_missing_copy),
        STORY(the_downloads_of_a_rollout_do_not_add_up),
        STORY(the_next_wait_is_timed_afresh),
        STORY(a_paused_task_is_no_problem_and_its_pause_is_no_wait),
        STORY(a_bad_update_is_one_problem_from_its_first_crash_to_its_verdict),
        STORY(a_bad_update_keeps_its_name_while_it_is_reverted_unless_it_fails_in_another_way),
        STORY(a_reverted_update_does_not_name_the_loop_of_the_version_after_it),
        STORY(an_update_does_not_name_the_loop_of_the_version_before_it),
        STORY(a_first_deployment_that_fails_is_left_to_its_cause),
        STORY(a_dead_node_answers_for_what_it_lost_until_it_is_retired),
        STORY(a_domain_answers_for_its_nodes_once_all_are_down),
        STORY(three_failures_within_an_hour_are_a_loop_across_replacements),
        STORY(failures_that_are_further_apart_are_no_loop),
        STORY(a_mishap_after_a_mended_loop_is_no_loop),
        STORY(a_copy_that_fails_its_checks_is_unhealthy_from_when_that_began),
        STORY(a_copy_that_is_stopping_or_of_a_batch_job_is_not_unhealthy),
        STORY(the_slow_starts_of_a_rollout_do_not_add_up),
        STORY(a_problem_that_has_paged_keeps_its_tags_whatever_its_trouble_becomes),
        STORY(a_wider_cause_ends_a_problem_only_before_it_has_paged),
        STORY(a_problem_that_comes_back_keeps_its_age_and_then_outlasts_such_gaps),
        STORY(blips_do_not_add_up_to_a_page),
        STORY(a_blind_round_neither_ends_nor_opens_nor_ripens_a_problem),
        STORY(a_node_that_flaps_is_down_until_it_has_been_steady),
        STORY(a_dead_domain_that_has_paged_answers_for_its_last_node),
        STORY(a_node_answers_for_its_copies_when_it_reports_a_fault),
        STORY(a_slow_loop_ends_when_its_copy_is_stopped),
        STORY(a_problem_that_has_come_back_ends_at_once_when_its_job_is_stopped),
        STORY(a_first_look_takes_a_mended_burst_across_replacements_for_no_loop),
        STORY(a_slow_loop_outlasts_a_burst),
        STORY(a_copy_that_leaves_a_bad_node_keeps_the_loop_that_it_came_with),
        STORY(failures_keep_their_age_when_a_rollout_renames_them),
        STORY(a_wait_does_not_hide_another_copys_kill_for_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
