/* Jobs that have one trouble page once, and no job's own trouble is lost by that. */
#include "pages.h"

#include "tasktally/core/cluster/hosts.h"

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
    add_ready_nodes(6);
    for (size_t i = 0; i < 3; i++) {
        run_old_copy(i);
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
    add_ready_nodes(6);
    for (size_t i = 0; i < 3; i++) {
        run_old_copy(i);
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

/* The job's copy fails for good, and `successor` takes its place. */
static void replace(size_t number, struct unit *successor) {
    start(&jobs[number]);
    end(&jobs[number], TT_STATUS_FAILED, TT_REASON_EXIT);
    observe(&jobs[number]);
    *successor = jobs[number];
    successor->seen.replaces = successor->seen.id;
    successor->seen.id = tt_text_of("successor");
    successor->seen.created_at = cluster.now;
    successor->seen.status = TT_STATUS_PENDING;
    successor->task = web.task;
    successor->task.stage = TT_STAGE_MAIN;
}

TEST(a_loop_that_is_only_inherited_does_not_hide_a_kill_for_memory) {
    struct unit successor;
    loop(0, TT_REASON_EXIT);
    replace(0, &successor);
    observe(&successor);
    deploy(1)->seen.job = tt_text_of("j0");
    fail_again(1, TT_REASON_OOM);
    mend(1, 1);
    pass(170);
    expect_paged("j0 ");
}

TEST(a_successors_first_download_is_no_trouble_if_the_last_failure_was_of_another_kind) {
    struct unit successor;
    deploy(0);
    replace(0, &successor);
    happen(&successor, TT_EVENT_OTHER, TT_REASON_NONE);
    successor.events[0].waits_for = TT_REASON_DRIVER;
    observe(&successor);
    pass(10);
    expect_open("");
}

TEST(a_job_that_waited_while_its_registry_served_another_is_not_the_first_of_three) {
    cannot_pull(0, "reg.test/typo");
    pass(120);
    deploy(1);
    mend(1, 1);
    tt_tracker_see_spec(
        cluster.tracker, tracked(&jobs[1])->group->job,
        &(struct tt_spec_report){.digest = 1, .images = tt_text_of("reg.test/web")});
    pass(120);
    cannot_pull(2, "reg.test/a");
    cannot_pull(3, "reg.test/b");
    pass(10);
    expect_open("j0 j2 j3 ");
}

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
        INCIDENT(a_cause_keeps_its_age_when_its_jobs_go_from_waiting_to_looping),
        INCIDENT(a_job_counts_for_a_cause_while_a_worse_symptom_names_its_problem),
        INCIDENT(a_job_counts_for_a_cause_while_other_trouble_hides_what_it_showed),
        INCIDENT(a_host_has_no_credentials_and_no_path),
        INCIDENT(a_job_that_is_due_to_page_for_its_loop_is_not_the_first_of_three),
        INCIDENT(a_copy_on_a_node_that_crashes_others_still_shows_what_it_waits_for),
        INCIDENT(a_copy_on_a_node_that_starts_nothing_shows_no_cause),
        INCIDENT(a_cause_that_has_paged_stays_open_while_bad_nodes_answer_for_its_jobs),
        INCIDENT(a_successor_that_has_not_failed_does_not_spread_one_nodes_failures),
        INCIDENT(a_loop_that_is_only_inherited_does_not_hide_a_kill_for_memory),
        INCIDENT(a_successors_first_download_is_no_trouble_if_the_last_failure_was_of_another_kind),
        INCIDENT(a_job_that_waited_while_its_registry_served_another_is_not_the_first_of_three),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
