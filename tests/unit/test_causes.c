/* Jobs that have one trouble page once, and no job's own trouble is lost by that. */
#include "cluster.h"

#include "core/judgement/internal.h"

#include <stdio.h>
#include <stdlib.h>

static struct unit jobs[12];
static struct tt_buf paged, sent;

static void add_word(struct tt_buf *words, const char *first, const char *second) {
    char word[100];
    snprintf(word, sizeof word, "%s%s%s ", first, second ? ":" : "", second ? second : "");
    if (!strstr(tt_buf_string(words), word))
        tt_buf_puts(words, word);
}

/* It stands in for the shipped rules. */
static void take(void *context, const struct tt_point *point) {
    (void)context;
    const char *const *tags = point->tags;
    if (point->metric == &tt_metrics[TT_CLUSTER_PROBLEM_AGE]) {
        add_word(&sent, tags[TT_TAG_CAUSE], tags[TT_TAG_CAUSE_VALUE]);
        if (point->value > 120)
            add_word(&paged, tags[TT_TAG_CAUSE], tags[TT_TAG_CAUSE_VALUE]);
    } else if (point->metric == &tt_metrics[TT_JOB_PROBLEM_AGE] &&
               strcmp(tags[TT_TAG_SHARED], "false") == 0) {
        bool is_wait =
            strcmp(tags[TT_TAG_KIND], "blocked") == 0 || strcmp(tags[TT_TAG_KIND], "unplaced") == 0;
        add_word(&sent, tags[TT_TAG_JOB], NULL);
        if (point->value > (strcmp(tags[TT_TAG_REASON], "oom") == 0 ? 150 : is_wait ? 600 : 300))
            add_word(&paged, tags[TT_TAG_JOB], NULL);
    }
}

static void pass(int seconds) {
    for (int passed = 0; passed < seconds; passed += 10) {
        cluster.now += 10 * TT_SECOND;
        sent.len = 0;
        judge(&(struct tt_outlet){take, NULL});
    }
}

/* All that has paged so far, and all that is open now and that no cause answers for. */
#define expect_paged(expected) assert_string_equal(tt_buf_string(&paged), expected)
#define expect_open(expected) assert_string_equal(tt_buf_string(&sent), expected)

static struct unit *deploy(size_t number) {
    static const char *const names[] = {"j0", "j1", "j2", "j3", "j4",  "j5",
                                        "j6", "j7", "j8", "j9", "j10", "j11"};
    struct unit *unit = &jobs[number];
    *unit = place(&cluster, names[number]);
    unit->seen.job = unit->seen.node_id = unit->seen.node_name = tt_text_of(names[number]);
    unit->seen.job_kind = TT_JOB_SERVICE;
    unit->task.stage = TT_STAGE_MAIN;
    return unit;
}

static void cannot_start(struct unit *unit, enum tt_reason reason, const char *unfetched) {
    happen(unit, TT_EVENT_FAULT, reason);
    unit->events[unit->task.event_count - 1].waits_for = reason;
    unit->events[unit->task.event_count - 1].unfetched = tt_text_of(unfetched);
    restart(unit);
    observe(unit);
}

static void cannot_pull(size_t number, const char *image) {
    cannot_start(deploy(number), TT_REASON_DRIVER, image);
}

static void fail_again(size_t number, enum tt_reason reason) {
    start(&jobs[number]);
    happen(&jobs[number], TT_EVENT_EXITED, reason);
    restart(&jobs[number]);
    observe(&jobs[number]);
}

/* It is left in its back-off. Its nine events take no time, so that a crowd's can be at once. */
static void loop(size_t number, enum tt_reason reason) {
    cluster.now -= 9 * TT_SECOND;
    deploy(number);
    for (int i = 0; i < 3; i++)
        fail_again(number, reason);
}

static void loop_all(size_t from, size_t to) {
    for (size_t i = from; i <= to; i++)
        loop(i, TT_REASON_EXIT);
}

static void mend(size_t from, size_t to) {
    for (size_t i = from; i <= to; i++) {
        start(&jobs[i]);
        observe(&jobs[i]);
    }
}

static int begin(void **state) {
    set_up(state);
    tt_buf_free(&paged);
    tt_buf_free(&sent);
    pass(20);
    return 0;
}

TEST(the_most_specific_key_that_covers_the_jobs_wins) {
    cannot_pull(0, "reg.test:5000/base:1");
    cannot_pull(1, "reg.test:5000/base:2");
    pass(10);
    expect_open("j0 j1 ");
    cannot_pull(2, "reg.test:5000/base@sha256:0a");
    pass(10);
    expect_open("image:reg.test:5000/base ");
    cannot_pull(3, "reg.test:5000/web:1");
    cannot_pull(4, "other.test/web:1");
    pass(900);
    expect_paged("registry:reg.test:5000 j4 ");
}

TEST(a_job_that_has_paged_is_not_swallowed_but_a_later_one_is) {
    cannot_pull(0, "reg.test/typo");
    pass(700);
    cannot_pull(1, "reg.test/a");
    cannot_pull(2, "reg.test/b");
    cannot_pull(3, "reg.test/c");
    pass(700);
    cannot_pull(4, "reg.test/d");
    pass(700);
    expect_paged("j0 registry:reg.test ");
    expect_open("j0 registry:reg.test ");
    loop(5, TT_REASON_EXIT);
    pass(400);
    cannot_start(&jobs[5], TT_REASON_DRIVER, "reg.test/e");
    pass(10);
    expect_open("j0 registry:reg.test j5 ");
}

TEST(a_first_look_leaves_out_a_job_that_was_already_broken) {
    cluster.coverage.is_blind = true;
    pass(10);
    cannot_pull(0, "reg.test/typo");
    pass(700);
    cannot_pull(4, "reg.test/other-typo");
    pass(360);
    cannot_pull(1, "reg.test/a");
    cannot_pull(2, "reg.test/b");
    cannot_pull(3, "reg.test/c");
    cluster.coverage.is_blind = false;
    pass(10);
    expect_open("j0 j4 registry:reg.test ");
}

TEST(a_cause_pages_before_the_oldest_of_its_jobs_would) {
    cannot_start(deploy(0), TT_REASON_SECRET, NULL);
    pass(560);
    cannot_start(deploy(1), TT_REASON_SECRET, NULL);
    cannot_start(deploy(2), TT_REASON_SECRET, NULL);
    pass(20);
    expect_paged("secret:none ");
}

TEST(the_groups_of_one_job_count_as_one) {
    for (size_t i = 0; i < 3; i++) {
        struct unit *unit = deploy(i);
        unit->seen.group = unit->seen.job;
        unit->seen.job = tt_text_of("web");
        cannot_start(unit, TT_REASON_ARTIFACT, "https://files.test/a");
    }
    pass(10);
    expect_open("web ");
}

TEST(jobs_that_fail_on_one_node_and_run_on_others_share_no_cause_until_they_fail_on_two) {
    static const char *const ids[] = {"old0", "old1", "old2"};
    for (size_t i = 0; i < 6; i++)
        tt_tracker_see_node(cluster.tracker, &(struct tt_node_report){.id = deploy(i)->seen.node_id,
                                                                      .state = TT_NODE_IS_READY});
    for (size_t i = 0; i < 3; i++) {
        deploy(i)->seen.id = tt_text_of(ids[i]);
        jobs[i].seen.created_at -= 100 * TT_HOUR;
        mend(i, i);
        deploy(i)->seen.node_id = tt_text_of("j5");
        cannot_start(&jobs[i], TT_REASON_DRIVER, "reg.test/base");
    }
    pass(10);
    assert_null(strstr(tt_buf_string(&sent), "image"));
    for (size_t i = 0; i < 2; i++)
        cannot_start(&jobs[i], TT_REASON_CONFIG, NULL);
    pass(10);
    assert_null(strstr(tt_buf_string(&sent), "image"));
    for (size_t i = 0; i < 2; i++)
        cannot_start(&jobs[i], TT_REASON_DRIVER, "reg.test/base");
    cannot_pull(3, "reg.test/base");
    pass(10);
    expect_open("image:reg.test/base ");
}

TEST(an_autoscaler_gets_its_time) {
    for (size_t i = 0; i < 3; i++)
        tt_tracker_add_unplaced(tt_tracker_group(cluster.tracker, web.seen.namespace,
                                                 deploy(i)->seen.job, web.seen.group),
                                1, TT_REASON_MEMORY, cluster.now);
    pass(290);
    expect_open("capacity:memory ");
    expect_paged("");
    pass(900);
    expect_paged("capacity:memory ");
}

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

TEST(a_cause_keeps_its_age_when_its_jobs_go_from_waiting_to_looping) {
    for (size_t i = 0; i < 3; i++)
        cannot_start(deploy(i), TT_REASON_ARTIFACT, "https://files.test/a");
    pass(90);
    for (size_t i = 0; i < 6; i++)
        cannot_start(&jobs[i % 3], TT_REASON_ARTIFACT, "https://files.test/a");
    pass(50);
    expect_paged("artifact:files.test ");
}

TEST(a_job_counts_for_a_cause_while_a_worse_symptom_names_its_problem) {
    loop(0, TT_REASON_EXIT);
    for (size_t i = 0; i < 3; i++) {
        deploy(i)->seen.id = tt_text_of(i ? jobs[i].seen.job.data : "second");
        cannot_start(&jobs[i], TT_REASON_SECRET, NULL);
    }
    pass(700);
    expect_paged("secret:none j0 ");
}

TEST(a_job_counts_for_a_cause_while_other_trouble_hides_what_it_showed) {
    for (size_t i = 0; i < 3; i++)
        cannot_start(deploy(i), TT_REASON_SECRET, NULL);
    pass(30);
    cannot_start(&jobs[0], TT_REASON_CONFIG, NULL);
    pass(120);
    expect_paged("secret:none ");
    expect_open("j0 secret:none ");
}

TEST(jobs_that_fail_on_two_nodes_and_run_on_others_are_no_onset) {
    static const char *const ids[] = {"old0", "old1", "old2", "old3", "old4", "old5"};
    for (size_t i = 0; i < 8; i++)
        tt_tracker_see_node(cluster.tracker, &(struct tt_node_report){.id = deploy(i)->seen.node_id,
                                                                      .state = TT_NODE_IS_READY});
    for (size_t i = 0; i < 6; i++) {
        deploy(i)->seen.id = tt_text_of(ids[i]);
        jobs[i].seen.created_at -= 100 * TT_HOUR;
        mend(i, i);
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
    const struct unit *unit = deploy(number);
    tt_tracker_see_job(
        cluster.tracker,
        tt_tracker_job(cluster.tracker, unit->seen.namespace, unit->seen.job, unit->seen.group),
        &(struct tt_job_report){.kind = TT_JOB_SERVICE,
                                .submitted_at = cluster.now - seconds * TT_SECOND});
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

static void expect_text(struct tt_text text, const char *expected) {
    char *copy = tt_text_copy(text);
    assert_string_equal(copy, expected);
    free(copy);
}

TEST(a_host_has_no_credentials_and_no_path) {
    static const char *const urls[][2] = {
        {"https://files.test/a/b.tgz?token=s3cret", "files.test"},
        {"https://me:s3cret@files.test:8443/a", "files.test:8443"},
        {"https://me:s3@cret@files.test/a", "files.test"},
        {"https://me:s3/cret@files.test/a", ""},
        {"https://me:123/cret@files.test/a", ""},
        {"https://s3/cret@files.test/a", ""},
        {"https://files.test/pkg@1.0", "files.test"},
        {"https://files.test?key=s3cret", "files.test"},
        {"git::https://files.test/team/repo", "files.test"},
        {"git@files.test:team/repo", "files.test"},
        {"files.test/a?from=https://other.test", "files.test"},
        {"http://[::1]:80/a", "[::1]:80"},
        {"http://${meta.host}/a", ""},
        {"", ""}};
    for (size_t i = 0; i < TT_COUNT_OF(urls); i++)
        expect_text(tt_url_host(tt_text_of(urls[i][0])), urls[i][1]);
    static const char *const images[][3] = {
        {"redis:7", "redis", "docker.io"},
        {"team/app", "team/app", "docker.io"},
        {"localhost/app:1", "localhost/app", "localhost"},
        {"reg.test:5000/team/app:1@sha256:0a", "reg.test:5000/team/app", "reg.test:5000"},
        {"https://me:s3cret@reg.test/app:1", "reg.test/app", "reg.test"},
        {"not an image", "", ""},
        {"", "", ""}};
    for (size_t i = 0; i < TT_COUNT_OF(images); i++) {
        struct tt_text repository = tt_image_repository(tt_text_of(images[i][0]));
        expect_text(repository, images[i][1]);
        expect_text(tt_repository_registry(repository), images[i][2]);
    }
}

TEST(a_job_that_is_due_to_page_for_its_loop_is_not_the_first_of_three) {
    cannot_pull(0, "reg.test/typo");
    pass(30);
    for (int i = 0; i < 2; i++)
        cannot_start(&jobs[0], TT_REASON_DRIVER, "reg.test/typo");
    pass(280);
    cannot_pull(1, "reg.test/a");
    cannot_pull(2, "reg.test/b");
    pass(60);
    expect_paged("j0 ");
}

static void break_node(const char *name) {
    tt_tracker_see_node(cluster.tracker, &(struct tt_node_report){.id = tt_text_of(name),
                                                                  .state = TT_NODE_IS_READY,
                                                                  .fault = tt_text_of("Disk")});
}

TEST(a_copy_on_a_node_that_crashes_others_still_shows_what_it_waits_for) {
    for (size_t i = 3; i < 5; i++) {
        deploy(i)->seen.node_id = tt_text_of("j2");
        for (int failure = 0; failure < 3; failure++)
            fail_again(i, TT_REASON_EXIT);
    }
    break_node("j2");
    cannot_pull(0, "reg.test/a");
    cannot_pull(1, "reg.test/b");
    cannot_pull(2, "reg.test/c");
    pass(700);
    expect_paged("registry:reg.test ");
}

TEST(a_copy_on_a_node_that_starts_nothing_shows_no_cause) {
    break_node("j2");
    cannot_pull(0, "reg.test/a");
    cannot_pull(1, "reg.test/b");
    cannot_pull(2, "reg.test/c");
    pass(700);
    expect_paged("j0 j1 ");
}

TEST(a_cause_that_has_paged_stays_open_while_bad_nodes_answer_for_its_jobs) {
    for (size_t i = 0; i < 3; i++)
        cannot_start(deploy(i), TT_REASON_SECRET, NULL);
    pass(200);
    for (size_t i = 0; i < 3; i++) {
        break_node(jobs[i].seen.job.data);
        cannot_start(&jobs[i], TT_REASON_CONFIG, NULL);
    }
    pass(300);
    expect_open("secret:none ");
}

TEST(a_successor_that_has_not_failed_does_not_spread_one_nodes_failures) {
    static const char *const ids[] = {"old0", "old1", "old2"};
    for (size_t i = 0; i < 6; i++)
        tt_tracker_see_node(cluster.tracker, &(struct tt_node_report){.id = deploy(i)->seen.node_id,
                                                                      .state = TT_NODE_IS_READY});
    for (size_t i = 0; i < 3; i++) {
        deploy(i)->seen.id = tt_text_of(ids[i]);
        jobs[i].seen.created_at -= 100 * TT_HOUR;
        mend(i, i);
        deploy(i)->seen.node_id = tt_text_of("j5");
        cannot_start(&jobs[i], TT_REASON_DRIVER, "reg.test/base");
    }
    pass(10);
    end(&jobs[0], TT_STATUS_FAILED, TT_REASON_DRIVER);
    for (size_t i = 0; i < jobs[0].task.event_count; i++)
        jobs[0].events[i].unfetched = tt_text_of("reg.test/base");
    observe(&jobs[0]);
    deploy(0)->seen.id = tt_text_of("next");
    jobs[0].seen.replaces = tt_text_of("j0");
    happen(&jobs[0], TT_EVENT_OTHER, TT_REASON_NONE);
    jobs[0].events[0].waits_for = TT_REASON_DRIVER;
    observe(&jobs[0]);
    pass(10);
    assert_null(strstr(tt_buf_string(&sent), "image"));
}

#define INCIDENT(name) cmocka_unit_test_setup_teardown(name, begin, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        INCIDENT(the_most_specific_key_that_covers_the_jobs_wins),
        INCIDENT(a_job_that_has_paged_is_not_swallowed_but_a_later_one_is),
        INCIDENT(a_first_look_leaves_out_a_job_that_was_already_broken),
        INCIDENT(a_cause_pages_before_the_oldest_of_its_jobs_would),
        INCIDENT(the_groups_of_one_job_count_as_one),
        INCIDENT(
            jobs_that_fail_on_one_node_and_run_on_others_share_no_cause_until_they_fail_on_two),
        INCIDENT(an_autoscaler_gets_its_time),
        INCIDENT(an_onset_takes_in_only_what_is_alike_and_began_with_it),
        INCIDENT(an_onset_of_failing_checks_does_not_page_while_those_in_hand_are_old),
        INCIDENT(an_onset_of_crashes_does_not_wait_for_checks),
        INCIDENT(each_later_onset_pages_once_while_the_first_lasts),
        INCIDENT(a_cause_keeps_its_age_when_its_jobs_go_from_waiting_to_looping),
        INCIDENT(a_job_counts_for_a_cause_while_a_worse_symptom_names_its_problem),
        INCIDENT(a_job_counts_for_a_cause_while_other_trouble_hides_what_it_showed),
        INCIDENT(jobs_that_fail_on_two_nodes_and_run_on_others_are_no_onset),
        INCIDENT(jobs_that_were_submitted_broken_are_no_onset_and_have_no_dependency),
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
        INCIDENT(a_host_has_no_credentials_and_no_path),
        INCIDENT(a_job_that_is_due_to_page_for_its_loop_is_not_the_first_of_three),
        INCIDENT(a_copy_on_a_node_that_crashes_others_still_shows_what_it_waits_for),
        INCIDENT(a_copy_on_a_node_that_starts_nothing_shows_no_cause),
        INCIDENT(a_cause_that_has_paged_stays_open_while_bad_nodes_answer_for_its_jobs),
        INCIDENT(a_successor_that_has_not_failed_does_not_spread_one_nodes_failures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
