#include "testing.h"

#include "base/clock.h"
#include "core/metrics/series.h"

static void name(void *context, const struct tt_point *point, struct tt_buf *key) {
    (void)context;
    tt_buf_printf(key, "%s/%s", point->metric->name, point->tags[TT_TAG_JOB]);
}

static struct tt_series_table table_of(size_t cap) {
    return (struct tt_series_table){.settings = {.cap = cap, .name = name}};
}

static void add(struct tt_series_table *table, enum tt_metric_id metric, const char *job,
                double value, int64_t now) {
    tt_series_add(table,
                  &(struct tt_point){.metric = &tt_metrics[metric],
                                     .value = value,
                                     .weight = 2,
                                     .tags = {[TT_TAG_JOB] = job}},
                  now);
}

static void expect_sent(struct tt_series_table *table, const char *expected) {
    struct tt_buf sent = {0};
    for (struct tt_series *series; (series = tt_series_due(table)); tt_series_sent(table, series))
        tt_buf_printf(&sent, "%s=%g ", tt_table_key(series).data, tt_series_value(series));
    assert_string_equal(tt_buf_string(&sent), expected);
    tt_buf_free(&sent);
}

TEST(gauges_cannot_crowd_out_a_failure_and_fold_by_their_kind) {
    struct tt_series_table table = table_of(2);
    const char *jobs[] = {"a", "b", "c"};
    for (int i = 0; i < 3; i++) {
        add(&table, TT_TASK_RUNNING, jobs[i], 2, 1);
        add(&table, TT_GROUP_PENDING_AGE, jobs[i], 10 - i, 1);
        add(&table, TT_NODE_OUTLIER_SCORE, jobs[i], 1, 1);
    }
    add(&table, TT_TASK_FAILED, "d", 1, 1);
    expect_sent(
        &table,
        "task.failed/d=1 task.running/a=2 group.pending_age/_other=10 task.running/_other=4 ");
    assert_int_equal(table.dropped, 3);
    tt_series_table_free(&table);
}

TEST(an_amount_ends_with_one_zero_and_an_age_with_none) {
    struct tt_series_table table = table_of(10);
    add(&table, TT_TASK_RUNNING, "a", 2, 1);
    add(&table, TT_JOB_LAST_SUCCESS_AGE, "a", 5, 1);
    tt_series_end_round(&table, TT_ABSENT_ENDED, 1);
    expect_sent(&table, "task.running/a=2 job.last_success_age/a=5 ");
    tt_series_end_round(&table, TT_ABSENT_UNKNOWN, 2);
    expect_sent(&table, "");
    tt_series_end_round(&table, TT_ABSENT_ENDED, 3);
    expect_sent(&table, "task.running/a=0 ");
    tt_series_end_round(&table, TT_ABSENT_ENDED, 4);
    assert_int_equal(table.capped_count, 0);
    tt_series_table_free(&table);
}

TEST(an_idle_series_frees_its_place_but_an_unsent_count_stays) {
    struct tt_series_table table = table_of(1);
    add(&table, TT_TASK_START, "a", 1, 1);
    tt_series_end_round(&table, TT_ABSENT_ENDED, 2 * TT_HOUR);
    expect_sent(&table, "task.start/a=1 ");
    tt_series_end_round(&table, TT_ABSENT_ENDED, 2 * TT_HOUR);
    add(&table, TT_TASK_START, "b", 1, 2 * TT_HOUR);
    expect_sent(&table, "task.start/b=1 ");
    tt_series_table_free(&table);
}

TEST(a_total_that_nobody_has_scraped_waits_a_day_and_is_then_reported_lost) {
    struct tt_series_table table = table_of(10);
    table.settings.cumulative = table.has_reader = true;
    add(&table, TT_TASK_FAILED, "nightly", 1, 1);
    tt_series_end_round(&table, TT_ABSENT_ENDED, 23 * TT_HOUR);
    assert_int_equal(tt_table_count(&table.series), 1);
    tt_series_end_round(&table, TT_ABSENT_ENDED, 25 * TT_HOUR);
    assert_int_equal(tt_table_count(&table.series), 0);
    assert_int_equal(table.dropped, 1);
    tt_series_table_free(&table);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gauges_cannot_crowd_out_a_failure_and_fold_by_their_kind),
        cmocka_unit_test(an_amount_ends_with_one_zero_and_an_age_with_none),
        cmocka_unit_test(an_idle_series_frees_its_place_but_an_unsent_count_stays),
        cmocka_unit_test(a_total_that_nobody_has_scraped_waits_a_day_and_is_then_reported_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
