/* Which change a problem names, and what the tracker keeps of changes. */
#include "cluster.h"

static void ignore(void *context, const struct tt_point *point) {
    (void)context, (void)point;
}

static void pass(int seconds) {
    for (int passed = 0; passed < seconds; passed += 10) {
        cluster.now += 10 * TT_SECOND;
        tt_tracker_see_time(cluster.tracker, cluster.now);
        judge(&(struct tt_outlet){ignore, NULL});
    }
}

static void submit(uint64_t version) {
    tt_tracker_see_job(cluster.tracker, job(), &(struct tt_job_report){.kind = TT_JOB_SERVICE});
    tt_tracker_see_spec(cluster.tracker, job(),
                        &(struct tt_spec_report){.serial = version,
                                                 .is_in_order = true,
                                                 .digest = version,
                                                 .version_noun = "version",
                                                 .version = version,
                                                 .edited_at = cluster.now});
}

/* A new copy runs well for that long, and then keeps crashing. */
static void run_and_loop(int seconds) {
    web = place(&cluster, "web");
    web.task.stage = TT_STAGE_MAIN;
    start(&web);
    observe(&web);
    pass(seconds);
    for (int i = 0; i < 3; i++) {
        happen(&web, TT_EVENT_EXITED, TT_REASON_EXIT);
        restart(&web);
        observe(&web);
        if (i < 2)
            start(&web);
    }
    pass(10);
}

static const char *named(void) {
    assert_int_equal(cluster.judge->problems.open.count, 1);
    const struct tt_cluster_change *change = cluster.judge->problems.open.items[0]->change;
    return change ? change->phrase : "";
}

static int take_all(void) {
    int count = 0;
    while (tt_tracker_take_change(cluster.tracker))
        count++;
    return count;
}

TEST(a_version_that_has_run_well_is_not_named) {
    submit(1);
    run_and_loop(200);
    assert_string_equal(named(), "");
}

TEST(a_named_change_outlasts_a_flood_of_later_ones) {
    submit(1);
    run_and_loop(0);
    assert_string_equal(named(), "version 1");
    pass(320);
    for (uint64_t version = 2; version < 12000; version++)
        submit(version);
    pass(10);
    assert_string_equal(named(), "version 1");
    assert_int_equal(take_all(), 10000);
}

TEST(a_replayed_spec_is_no_change_unless_the_cluster_was_restored) {
    submit(5);
    submit(4);
    assert_int_equal(take_all(), 1);
    tt_tracker_remove_spec(cluster.tracker, job(), tt_text_of(""), 4);
    assert_int_equal(take_all(), 0);
    tt_tracker_begin_history(cluster.tracker);
    submit(4);
    assert_int_equal(take_all(), 1);
}

TEST(an_image_has_no_credentials) {
    static const char *const images[][2] = {
        {"registry.test:5000/web:1.4", "registry.test:5000/web:1.4"},
        {"web@sha256:0123456789abcdef0123", "web@sha256:0123456789ab"},
        {"me:s3cret@registry.test/web@sha256:01", "registry.test/web@sha256:01"},
        {"https://me:s3/c@ret@files.test/web.tar?token=s3cret", "files.test/web.tar"},
        {"https://files.test/web.tar?user=me@s3cret", ""},
        {"https://me:s3?cret@files.test/web.tar", ""}};
    for (size_t i = 0; i < TT_COUNT_OF(images); i++) {
        struct tt_buf list = {0};
        tt_images_add(&list, tt_text_of(images[i][0]));
        assert_string_equal(tt_buf_string(&list), images[i][1]);
        tt_buf_free(&list);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STORY(a_version_that_has_run_well_is_not_named),
        STORY(a_named_change_outlasts_a_flood_of_later_ones),
        STORY(a_replayed_spec_is_no_change_unless_the_cluster_was_restored),
        STORY(an_image_has_no_credentials),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
