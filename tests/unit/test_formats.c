/* The text that receivers get: cleaned values, StatsD lines, templates and Prometheus's page. */
#include "testing.h"

#include "sink/clean.h"
#include "sink/dialect.h"
#include "sink/exposition.h"
#include "sink/transition_json.h"

#include <stdlib.h>

static const struct tt_schema_settings settings = {.prefix = "tt"};
static struct tt_schema schema;
static struct tt_buf out;

static int set_up(void **state) {
    (void)state;
    struct tt_error error;
    return tt_schema_init(&schema, &settings, &error) ? 0 : -1;
}

static int tear_down(void **state) {
    (void)state;
    tt_schema_free(&schema);
    tt_buf_free(&out);
    return 0;
}

/* Checks all that was written since the last check. */
static void expect(const char *expected) {
    assert_string_equal(tt_buf_string(&out), expected);
    out.len = 0;
}

static struct tt_point point_of(enum tt_metric_id metric, double value) {
    return (struct tt_point){.metric = &tt_metrics[metric],
                             .value = value,
                             .tags = {[TT_TAG_JOB] = "My.App/v2", [TT_TAG_TASK] = "web"}};
}

/* `template` may be NULL. */
static struct tt_dialect *new_dialect(enum tt_dialect_id id, char *template,
                                      struct tt_error *error) {
    struct tt_names templates = {.list = {.items = &template, .count = template != NULL}};
    static struct tt_dialect dialect;
    dialect = (struct tt_dialect){id, &schema, tt_templates_new(&schema, &templates, error), NULL};
    return dialect.templates ? &dialect : NULL;
}

static void write_line(enum tt_dialect_id id, char *template, struct tt_point point) {
    struct tt_error error;
    struct tt_dialect *dialect = new_dialect(id, template, &error);
    assert_non_null(dialect);
    struct tt_series_table table = {
        .settings = {.cap = 10, .name = tt_dialect_name, .context = dialect}};
    tt_series_add(&table, &point, 1);
    tt_dialect_line(dialect, tt_series_due(&table), point.value, &out);
    tt_series_table_free(&table);
    tt_templates_free(dialect->templates);
}

TEST(plain_statsd_names_a_domain_by_its_key_and_value) {
    struct tt_point point = {.metric = &tt_metrics[TT_DOMAIN_OUTLIER],
                             .value = 1,
                             .tags = {[TT_TAG_DOMAIN] = "node_pool", [TT_TAG_NODE_POOL] = "gpu"}};
    write_line(TT_PLAIN_STATSD, NULL, point);
    expect("tt.domain.outlier.node_pool.gpu:1|g\n");
}

TEST(datadog_values_are_cleaned_as_datadog_would) {
    static const char *const cases[][2] = {
        {"web-1.a/b:c", "web-1.a/b:c"},
        {"My App", "my_app"},
        {"a,|#b", "a_b"},
        {"a__b", "a_b"},
        {"end_:", "end"},
        {"ZÜRICH", "zürich"},
        {"a\xFFz", "a_z"},
        {"!!", "_none"},
    };
    for (size_t i = 0; i < TT_COUNT_OF(cases); i++) {
        tt_clean_datadog(&out, cases[i][0], TT_MAX_TAG);
        expect(cases[i][1]);
    }
}

TEST(a_limit_never_cuts_a_character_in_two) {
    tt_clean_datadog(&out, "abcü", 4);
    expect("abc");
    tt_clean_datadog(&out, "abcü", 5);
    expect("abcü");
}

TEST(ascii_values_get_one_underscore_for_each_other_character) {
    tt_clean_ascii(&out, "Zü.a/b-c", ".", TT_MAX_TAG);
    expect("Z_.a_b-c");
    tt_clean_ascii(&out, "", "", TT_MAX_TAG);
    expect("_none");
}

TEST(prometheus_and_influx_each_have_their_own_escapes) {
    const char *value = "a \"b\",c=\\d\n\tü";
    tt_clean_prometheus(&out, value);
    expect("a \\\"b\\\",c=\\\\d\\n_ü");
    tt_clean_influx(&out, value);
    expect("a\\ \"b\"\\,c\\=_d__ü");
}

TEST(each_dialect_has_its_own_place_for_tags) {
    struct tt_point starts = point_of(TT_TASK_START, 2);
    write_line(TT_DOGSTATSD, NULL, starts);
    expect("tt.task.start:2|c|#job:my.app/v2,task:web\n");
    write_line(TT_GRAPHITE, NULL, starts);
    expect("tt.task.start;job=My.App_v2;task=web:2|c\n");
    write_line(TT_TELEGRAF, NULL, starts);
    expect("tt.task.start,job=My.App/v2,task=web:2|c\n");
    write_line(TT_PLAIN_STATSD, NULL, starts);
    expect("tt.task.start._none.My_App_v2._none.web:2|c\n");
}

TEST(a_timing_is_a_distribution_only_for_datadog) {
    write_line(TT_DOGSTATSD, NULL, point_of(TT_TASK_DURATION, 1.5));
    expect("tt.task.duration:1.5|d|#job:my.app/v2,task:web\n");
    write_line(TT_TELEGRAF, NULL, point_of(TT_TASK_DURATION, 1.5));
    expect("tt.task.duration,job=My.App/v2,task=web:1.5|ms\n");
}

TEST(a_negative_gauge_is_first_set_to_zero_outside_datadog) {
    struct tt_point slack = {.metric = &tt_metrics[TT_TASK_RUNNING], .value = -3};
    write_line(TT_TELEGRAF, NULL, slack);
    expect("tt.task.running:0|g\ntt.task.running:-3|g\n");
    write_line(TT_DOGSTATSD, NULL, slack);
    expect("tt.task.running:-3|g\n");
}

TEST(a_message_cannot_break_out_of_its_service_check) {
    struct tt_error error;
    struct tt_dialect *dialect = new_dialect(TT_DOGSTATSD, NULL, &error);
    struct tt_point self = {.metric = &tt_metrics[TT_SELF_UP]};
    tt_dialect_check(dialect, &self, NULL, &out);
    expect("_sc|tt.can_connect|0\n");
    tt_dialect_check(dialect, &self, "a|b\nc", &out);
    expect("_sc|tt.can_connect|2|m:a/b c\n");
    tt_templates_free(dialect->templates);
}

TEST(an_event_gives_the_lengths_of_its_title_and_text) {
    struct tt_error error;
    struct tt_dialect *dialect = new_dialect(TT_DOGSTATSD, NULL, &error);
    struct tt_announcement failure = {.kind = TT_ANNOUNCE_FAILURE,
                                      .subject = "j",
                                      .title = "Task failed (exit): j/t on n",
                                      .lines = {"Allocation a1, exit code 3"},
                                      .message = "oops"};
    struct tt_point point = {
        .metric = &tt_metrics[TT_TASK_FAILED],
        .tags = {[TT_TAG_JOB] = "j", [TT_TAG_TASK] = "t", [TT_TAG_NODE] = "n"}};
    tt_dialect_event(dialect, &failure, &point, true, &out);
    expect("_e{28,32}:Task failed (exit): j/t on n|Allocation a1, exit code 3\\noops"
           "|k:j|t:error|#job:j,node:n,task:t\n");
    tt_templates_free(dialect->templates);
}

TEST(a_template_is_the_whole_name_only_if_it_has_the_metric) {
    write_line(TT_PLAIN_STATSD, "<task>.x", point_of(TT_TASK_START, 1));
    expect("tt.task.start.web.x:1|c\n");
    write_line(TT_PLAIN_STATSD, "<task>.<prefix>.<metric>", point_of(TT_TASK_START, 1));
    expect("web.tt.task.start:1|c\n");
}

TEST(a_template_needs_a_glob_to_apply_to_a_gauge) {
    write_line(TT_PLAIN_STATSD, "<task>", point_of(TT_TASK_RUNNING, 1));
    expect("tt.task.running._none.My_App_v2._none.web:1|g\n");
    write_line(TT_PLAIN_STATSD, "task.run*=<task>", point_of(TT_TASK_RUNNING, 1));
    expect("tt.task.running.web:1|g\n");
}

TEST(a_bad_template_is_refused_with_the_cause) {
    static char *const cases[][2] = {{"a..b", "empty level"},
                                     {"a b", "only letters"},
                                     {"<job", "lacks its '>'"},
                                     {"<jobs>", "<jobs> is not"}};
    for (size_t i = 0; i < TT_COUNT_OF(cases); i++) {
        struct tt_error error;
        assert_null(new_dialect(TT_PLAIN_STATSD, cases[i][0], &error));
        assert_non_null(strstr(error.text, cases[i][1]));
    }
}

static struct tt_series_table prometheus_table(void) {
    return (struct tt_series_table){
        .settings = {
            .cap = 10, .cumulative = true, .name = tt_exposition_name, .context = &schema}};
}

static void add(struct tt_series_table *table, enum tt_metric_id metric, const char *job,
                double value) {
    struct tt_point point = {
        .metric = &tt_metrics[metric], .value = value, .tags = {[TT_TAG_JOB] = job}};
    tt_series_add(table, &point, 1);
}

/* Leaves out the help texts, which are the catalogue's business. */
static void scrape(struct tt_series_table *table, uint64_t known_up_to) {
    struct tt_buf page = {0};
    tt_exposition_write(table, (struct tt_scrape){.known_up_to = known_up_to}, 0, &page);
    for (struct tt_text rest = tt_buf_text(&page), line; tt_text_split(&rest, '\n', &line);)
        if (line.len && !tt_text_starts(line, "# HELP "))
            tt_buf_printf(&out, "%.*s\n", TT_TEXT_ARGS(line));
    tt_buf_free(&page);
}

TEST(prometheus_gets_the_samples_of_a_name_together_and_timings_in_seconds) {
    struct tt_series_table table = prometheus_table();
    add(&table, TT_TASK_START, "a", 1);
    add(&table, TT_TASK_DURATION, "a", 1500);
    add(&table, TT_TASK_START, "b", 2);
    scrape(&table, table.last_serial);
    expect("# TYPE tt_task_start_total counter\n"
           "tt_task_start_total{job_name=\"a\"} 1\n"
           "tt_task_start_total{job_name=\"b\"} 2\n"
           "# TYPE tt_task_duration_seconds summary\n"
           "tt_task_duration_seconds_sum{job_name=\"a\"} 1.5\n"
           "tt_task_duration_seconds_count{job_name=\"a\"} 1\n");
    tt_series_table_free(&table);
}

TEST(a_new_counter_reads_zero_in_its_first_scrape_but_a_gauge_does_not) {
    struct tt_series_table table = prometheus_table();
    add(&table, TT_TASK_START, NULL, 4);
    add(&table, TT_TASK_RUNNING, NULL, 4);
    scrape(&table, 0);
    expect("# TYPE tt_task_start_total counter\ntt_task_start_total 0\n"
           "# TYPE tt_task_running gauge\ntt_task_running 4\n");
    scrape(&table, table.last_serial);
    expect("# TYPE tt_task_start_total counter\ntt_task_start_total 4\n"
           "# TYPE tt_task_running gauge\ntt_task_running 4\n");
    tt_series_table_free(&table);
}

TEST(a_gauge_does_not_end_in_a_word_that_prometheus_reserves) {
    struct tt_point point = {.metric = &tt_metrics[TT_MESOS_FRAMEWORK_TOTAL]};
    tt_exposition_name(&schema, &point, &out);
    expect("tt_mesos_framework_cpus_capacity");
}

TEST(a_transition_keeps_names_and_messages_that_are_not_utf8) {
    struct tt_transition failure = {
        .metric = TT_TASK_FAILED,
        .detail = tt_detail_new(tt_text_of("id"), tt_text_of("cut \xE2\x80"))};
    struct tt_point named = {.metric = &tt_metrics[TT_TASK_FAILED],
                             .tags[TT_TAG_JOB] = "\xFFz\u00E9"};
    json_t *line = tt_transition_json(&schema, &failure, &named);
    assert_string_equal(json_string_value(json_object_get(line, "job")), "\uFFFDz\u00E9");
    assert_string_equal(json_string_value(json_object_get(line, "message")), "cut \uFFFD\uFFFD");
    json_decref(line);
    free(failure.detail);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_statsd_names_a_domain_by_its_key_and_value),
        cmocka_unit_test(datadog_values_are_cleaned_as_datadog_would),
        cmocka_unit_test(a_limit_never_cuts_a_character_in_two),
        cmocka_unit_test(ascii_values_get_one_underscore_for_each_other_character),
        cmocka_unit_test(prometheus_and_influx_each_have_their_own_escapes),
        cmocka_unit_test(each_dialect_has_its_own_place_for_tags),
        cmocka_unit_test(a_timing_is_a_distribution_only_for_datadog),
        cmocka_unit_test(a_negative_gauge_is_first_set_to_zero_outside_datadog),
        cmocka_unit_test(a_message_cannot_break_out_of_its_service_check),
        cmocka_unit_test(an_event_gives_the_lengths_of_its_title_and_text),
        cmocka_unit_test(a_template_is_the_whole_name_only_if_it_has_the_metric),
        cmocka_unit_test(a_template_needs_a_glob_to_apply_to_a_gauge),
        cmocka_unit_test(a_bad_template_is_refused_with_the_cause),
        cmocka_unit_test(prometheus_gets_the_samples_of_a_name_together_and_timings_in_seconds),
        cmocka_unit_test(a_new_counter_reads_zero_in_its_first_scrape_but_a_gauge_does_not),
        cmocka_unit_test(a_gauge_does_not_end_in_a_word_that_prometheus_reserves),
        cmocka_unit_test(a_transition_keeps_names_and_messages_that_are_not_utf8),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
