/* What the history stores, what it gives back, and its bounds. tests/e2e has its faults. */
#include "failures.h"
#include "testing.h"

#include "tasktally/base/buf.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define DAY (24 * TT_HOUR)
#define START (20000 * DAY)

static char folder[32], path[64];
static struct tt_failure_log failures;
static struct tt_history_settings settings;
static struct tt_history *history;

static int set_up(void **state) {
    (void)state;
    snprintf(folder, sizeof folder, "%s/history-XXXXXX",
             access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp"); /* a sync costs nothing there */
    snprintf(path, sizeof path, "%s/h", mkdtemp(folder));
    wall = START;
    settings = (struct tt_history_settings){.path = path,
                                            .age = 14 * DAY,
                                            .size = 256 << 20,
                                            .keep_failures = 100,
                                            .failures = &failures};
    history = tt_history_open(&settings);
    return 0;
}

static int64_t each_file(bool removes) {
    static const char *const endings[] = {"", "-wal", "-shm"};
    int64_t size = 0;
    for (size_t i = 0; i < TT_COUNT_OF(endings); i++) {
        char *name = tt_format("%s%s", path, endings[i]);
        struct stat facts;
        size += stat(name, &facts) == 0 ? facts.st_size : 0;
        if (removes)
            unlink(name);
        free(name);
    }
    return size;
}

static int tear_down(void **state) {
    (void)state;
    tt_history_close(history);
    each_file(true);
    return rmdir(folder);
}

static void reopen(void) {
    tt_history_close(history);
    history = tt_history_open(&settings);
}

static void settle(void) {
    while (tt_history_work(history)) {
    }
    assert_null(tt_history_health(history).fault);
}

#define FAIL(...) add_failure(&failures, (struct made_up){__VA_ARGS__})
#define FILTER(...) (&(struct tt_history_filter){__VA_ARGS__})

static uint64_t total(const struct tt_history_filter *filter) {
    settle();
    struct tt_history_totals *totals = tt_history_count(history, filter);
    uint64_t sum = totals->failures;
    tt_history_totals_free(totals);
    return sum;
}

static int64_t ask(const char *sql) {
    sqlite3 *db;
    sqlite3_stmt *query;
    assert_int_equal(sqlite3_open_v2(path, &db, SQLITE_OPEN_READONLY, NULL), SQLITE_OK);
    assert_int_equal(sqlite3_prepare_v2(db, sql, -1, &query, NULL), SQLITE_OK);
    assert_int_equal(sqlite3_step(query), SQLITE_ROW);
    int64_t answer = sqlite3_column_int64(query, 0);
    sqlite3_finalize(query);
    sqlite3_close(db);
    return answer;
}

static bool is_job(const void *name, const struct tt_history_job *job) {
    return strcmp(name, job->job) == 0;
}

static bool is_node(const void *id, const struct tt_history_node *node) {
    return strcmp(id, node->id) == 0;
}

static bool is_in_dc1(const void *context, const struct tt_history_node *node) {
    (void)context;
    return node->places[0] && strcmp(node->places[0], "dc1") == 0;
}

struct listed {
    size_t count;
    int64_t time; /* all of the last */
    uint64_t serial;
    char message[32];
};

static bool list(void *context, const struct tt_logged_failure *failure) {
    struct listed *listed = context;
    assert_true(!listed->count++ || failure->time <= listed->time);
    listed->time = failure->time;
    listed->serial = failure->serial;
    snprintf(listed->message, sizeof listed->message, "%s", failure->detail->message);
    return true;
}

static struct listed examples(const struct tt_history_filter *filter, size_t limit) {
    struct listed listed = {0};
    settle();
    tt_history_each_failure(history, filter, limit, list, &listed);
    return listed;
}

static int64_t latest(struct tt_history_subject subject) {
    struct listed listed = {0};
    subject.scheduler = "nomad";
    subject.namespace = subject.job ? "default" : NULL;
    tt_history_each_latest(history, subject, 1, list, &listed);
    return listed.time;
}

static size_t entries(const struct tt_history_filter *filter, const char *type) {
    settle();
    json_t *found = tt_history_entries(history, filter, type, 100000, NULL);
    size_t count = json_array_size(found);
    json_decref(found);
    return count;
}

TEST(a_failure_that_is_seen_again_is_stored_once) {
    for (uint32_t restart = 1; restart <= 5; restart++)
        FAIL(.unit = 1, .restarts = restart, .time = wall - restart);
    FAIL(.unit = 2);
    reopen();
    /* A new look at the same tasks: three more restarts, of which one still has its events. */
    FAIL(.unit = 1, .restarts = 7, .hidden = 7);
    FAIL(.unit = 1, .restarts = 8);
    FAIL(.unit = 2, .time = wall + TT_SECOND);
    settle();
    struct tt_history_totals *totals = tt_history_count(history, FILTER(.since = wall - TT_HOUR));
    assert_int_equal(totals->failures, 9);
    assert_int_equal(totals->undated, 2);
    assert_int_equal(totals->steps[TT_REASON_EXIT][59], 5);
    assert_int_equal(totals->steps[TT_REASON_EXIT][60], 2);
    tt_history_totals_free(totals);
}

static void add_cell(void *sum, const struct tt_history_job *job,
                     const struct tt_history_node *node, uint64_t count) {
    if (is_job("job-3", job) && is_node("node-4", node))
        *(uint64_t *)sum += count;
}

TEST(totals_of_any_range_match_a_plain_count) {
    static struct made_up all[3000];
    uint64_t seed = 1;
    for (unsigned i = 0; i < TT_COUNT_OF(all); i++) {
        all[i] = (struct made_up){.job = random_below(&seed, 8),
                                  .node = random_below(&seed, 15),
                                  .unit = i,
                                  .reason = i % 3 ? TT_REASON_EXIT : TT_REASON_OOM};
        all[i].time = wall - (random_below(&seed, 1000000) >> i % 10) * TT_SECOND;
        add_failure(&failures, all[i]);
    }
    settle();
    for (unsigned round = 0; round < 100; round++) {
        struct tt_history_filter filter = {.admits_node = round % 2 ? is_in_dc1 : NULL,
                                           .reason = round % 3 ? TT_REASON_NONE : TT_REASON_OOM};
        filter.admits_job = round % 4 ? NULL : is_job;
        filter.context = "job-3";
        int64_t length = 1 + (random_below(&seed, 1200000) >> round % 13);
        filter.since = wall - length * TT_SECOND;
        filter.until = round % 5 ? wall - random_below(&seed, (size_t)length) * TT_SECOND : 0;
        struct tt_history_totals *totals = tt_history_count(history, &filter);
        assert_in_range(totals->step_count, 1, TT_HISTORY_MOST_STEPS);
        uint64_t count = 0, cell = 0, of_jobs = 0, of_nodes = 0, of_cell = 0;
        uint32_t steps[TT_REASON_COUNT][TT_HISTORY_MOST_STEPS] = {0};
        for (const struct made_up *it = all; it < all + TT_COUNT_OF(all); it++) {
            if (it->time < filter.since || (filter.until && it->time >= filter.until) ||
                (filter.admits_job && it->job != 3) || (filter.admits_node && it->node % 3 != 1) ||
                (filter.reason && it->reason != filter.reason))
                continue;
            count++;
            cell += it->job == 3 && it->node == 4;
            steps[it->reason][(it->time - totals->start) / totals->step]++;
        }
        for (size_t i = 0; i < totals->jobs.count; i++)
            of_jobs += totals->jobs.items[i].failures;
        for (size_t i = 0; i < totals->nodes.count; i++)
            of_nodes += totals->nodes.items[i].failures;
        tt_history_each_cell(history, &filter, add_cell, &of_cell);
        assert_int_equal(totals->failures, count);
        assert_int_equal(of_jobs, count);
        assert_int_equal(of_nodes, count);
        assert_int_equal(of_cell, cell);
        assert_memory_equal(totals->steps, steps, sizeof steps);
        assert_int_equal(examples(&filter, SIZE_MAX).count, count);
        tt_history_totals_free(totals);
    }
    assert_int_equal(ask("SELECT sum(count) FROM totals"), TT_COUNT_OF(all));
}

TEST(failures_of_one_moment_can_be_paged) {
    for (unsigned unit = 0; unit < 5; unit++)
        FAIL(.unit = unit);
    struct listed page = examples(FILTER(0), 3);
    assert_int_equal(examples(FILTER(.until = page.time, .before = page.serial), 9).count, 2);
}

TEST(the_latest_failure_is_found_by_unit_job_and_node) {
    FAIL(.job = 1, .node = 1, .unit = 1, .time = wall - 4);
    FAIL(.job = 1, .node = 2, .unit = 2, .time = wall - 3);
    FAIL(.job = 2, .node = 1, .unit = 3, .time = wall - 2);
    settle();
    typedef struct tt_history_subject subject;
    assert_int_equal(latest((subject){.unit_id = "00000001-7c1e-4a52-9d03-5be1c2a4f6d8"}),
                     wall - 4);
    assert_int_equal(latest((subject){.job = "job-1"}), wall - 3);
    assert_int_equal(latest((subject){.job = "job-1", .until = wall - 3}), wall - 4);
    assert_int_equal(latest((subject){.node_id = "node-1"}), wall - 2);
    assert_int_equal(latest((subject){.job = "job-1", .node_id = "node-1"}), wall - 4);
    assert_int_equal(latest((subject){.job = "job-9"}), 0);
}

TEST(messages_are_stored_and_served_only_if_asked_for) {
    FAIL(.unit = 1, .message = "secret");
    settings.messages = true;
    reopen();
    assert_string_equal(examples(FILTER(0), 1).message, "");
    FAIL(.unit = 2, .message = "secret");
    assert_string_equal(examples(FILTER(0), 1).message, "secret");
    settings.messages = false;
    reopen();
    assert_string_equal(examples(FILTER(0), 1).message, "");
}

static void count_open(void *count, struct tt_text key, json_t *entry) {
    assert_string_equal(key.data, json_string_value(json_object_get(entry, "id")));
    ++*(int *)count;
}

TEST(a_problem_goes_on_in_its_row_after_a_restart) {
    put_problem(history, 1, 1, wall - 2 * TT_HOUR, 0);
    put_change(history, 1, "a", wall - 3 * TT_HOUR);
    tt_history_note_watched(history, "nomad", wall);
    reopen();
    assert_int_equal(tt_history_watched_until(history, "nomad"), wall);
    int open = 0;
    tt_history_each_open(history, count_open, &open);
    assert_int_equal(open, 1);
    assert_int_equal(entries(FILTER(.since = wall), NULL), 1);
    put_problem(history, 1, 1, wall - 2 * TT_HOUR, wall - TT_HOUR);
    put_change(history, 1, "a", wall);
    assert_int_equal(entries(FILTER(.since = wall), NULL), 0);
    assert_int_equal(entries(FILTER(0), NULL), 2);
    assert_int_equal(entries(FILTER(.until = wall - 2 * TT_HOUR), NULL), 1);
}

TEST(entries_are_found_by_the_names_that_they_have_held) {
    const char *entry = "{ss ss ss ss s[{ss}]}", *now = "2024-10-04T00:00:00Z";
    for (int i = 0; i < 2; i++)
        tt_history_put(history, tt_text_of("rack"),
                       json_pack(entry, "type", "problem", "kind", "bad_domain", "scheduler",
                                 "nomad", "since", now, "all_nodes", "node_id",
                                 i ? "node-8" : "node-7"));
    tt_history_put(history, tt_text_of("gap"), json_pack("{ss ss}", "type", "gap", "since", now));
    put_problem(history, 1, 1, wall, 0);
    put_problem(history, -1, 2, wall - DAY, wall - TT_HOUR);
    put_problem(history, -1, 2, wall, 0);
    assert_int_equal(entries(FILTER(.admits_node = is_node, .context = "node-7"), "problem"), 1);
    assert_int_equal(entries(FILTER(.admits_node = is_node, .context = "node-9"), NULL), 1);
    assert_int_equal(entries(FILTER(.admits_job = is_job, .context = "job-2"), "problem"), 3);
    assert_int_equal(
        entries(FILTER(.admits_job = is_job, .context = "job-1", .needs_job = true), "problem"), 1);
    struct tt_history_record record = tt_history_record_of(history, "nomad", "node-2");
    assert_int_equal(record.times, 2);
    assert_int_equal(record.since, wall - DAY);
    assert_int_equal(tt_history_record_of(history, "nomad", "node-1").times, 0);
}

TEST(what_is_too_old_goes_but_for_an_open_problem) {
    FAIL(.job = 1, .node = 1, .unit = 1);
    put_problem(history, 2, 2, wall, 0);
    put_problem(history, 3, 3, wall, wall + 1);
    settle();
    wall += 13 * DAY;
    assert_int_equal(total(FILTER(0)), 1);
    wall += 2 * DAY;
    FAIL(.job = 1, .node = 1, .unit = 1, .time = START);
    assert_int_equal(total(FILTER(0)), 0);
    assert_int_equal(entries(FILTER(.admits_job = is_job, .context = "job-2"), NULL), 1);
    assert_in_range(wall - tt_history_health(history).kept_since, 14 * DAY, 14 * DAY + TT_HOUR);
    assert_int_equal(ask("SELECT count(*) FROM (SELECT 1 FROM tallies UNION ALL SELECT 1 FROM "
                         "examples UNION ALL SELECT 1 FROM marks UNION ALL SELECT 1 FROM entries "
                         "UNION ALL SELECT 1 FROM jobs UNION ALL SELECT 1 FROM nodes)"),
                     3);
}

TEST(it_outlives_a_clock_that_was_far_ahead) {
    wall += 400 * DAY;
    settle();
    wall = START;
    FAIL(.unit = 1);
    assert_int_equal(total(FILTER(0)), 1);
}

enum { STORM = 30000, LOOPING = 300 };

static void storm(void) {
    for (unsigned i = 0; i < STORM; i++) {
        unsigned unit = i % LOOPING;
        FAIL(.job = unit % 20, .node = unit % 30, .unit = unit, .restarts = 1 + i / LOOPING,
             .time = START + i * TT_SECOND / 10);
        if (i % 1000 == 0) {
            settle();
            assert_in_range(each_file(false), 1, settings.size);
        }
    }
}

TEST(a_storm_thins_its_examples_and_nothing_else) {
    settings.size = 4 << 20;
    reopen();
    wall += TT_HOUR;
    FAIL(.job = 99, .node = 99, .unit = 9999, .time = START - DAY);
    put_problem(history, 99, 99, START - DAY, START);
    storm();
    storm();
    assert_int_equal(total(FILTER(0)), STORM + 1);
    assert_int_equal(total(FILTER(.admits_job = is_job, .context = "job-7")), STORM / 20);
    assert_in_range(examples(FILTER(0), SIZE_MAX).count, 1000, STORM / 3);
    assert_int_equal(examples(FILTER(0), SIZE_MAX).time, START - DAY);
    assert_int_equal(examples(FILTER(.admits_node = is_node, .context = "node-29"), SIZE_MAX).time,
                     START + 29 * TT_SECOND / 10);
    assert_int_equal(examples(FILTER(0), 100).time, START + (STORM - 100) * TT_SECOND / 10);
    assert_int_equal(entries(FILTER(0), NULL), 1);
}

TEST(old_totals_get_coarser_when_the_size_is_lowered_and_stay_exact) {
    enum { COUNT = 40000 };
    for (unsigned i = 0; i < COUNT; i++) {
        wall += 20 * TT_SECOND;
        FAIL(.job = i % 211, .node = i % 97, .unit = i);
    }
    settle();
    assert_true(each_file(false) > 8 << 20);
    settings.size = 4 << 20;
    reopen();
    assert_int_equal(total(FILTER(0)), COUNT);
    assert_in_range(each_file(false), 1, settings.size);
    struct tt_history_totals *totals = tt_history_count(
        history, FILTER(.since = START + 70 * TT_MINUTE, .until = START + 80 * TT_MINUTE));
    assert_true(totals->until - totals->since >= TT_HOUR);
    assert_int_equal(totals->failures,
                     (totals->until - TT_MAX(totals->since, START + 1)) / (20 * TT_SECOND));
    assert_true(totals->thinned);
    tt_history_totals_free(totals);
    /* Its mark has gone too, and it is still not counted again. */
    assert_true(ask("SELECT count(*) FROM marks") < COUNT / 4);
    FAIL(.unit = 0, .time = START + 20 * TT_SECOND);
    assert_int_equal(total(FILTER(0)), COUNT);
}

TEST(the_oldest_time_goes_when_nothing_else_makes_room) {
    settings.size = 4 << 20;
    reopen();
    for (unsigned i = 0; i < 15000; i++) {
        wall += TT_SECOND;
        put_problem(history, 1, 1, wall, wall + 1);
    }
    assert_in_range(entries(FILTER(0), NULL), 4000, 14000);
    assert_int_equal(entries(FILTER(.since = wall - 3999 * TT_SECOND), NULL), 4000);
    assert_in_range(each_file(false), 1, settings.size);
}

TEST(memory_keeps_the_newest_examples_and_exact_totals) {
    settings.path = NULL;
    reopen();
    for (unsigned i = 0; i < 1000; i++)
        FAIL(.unit = i, .time = wall - i * 7 % 1000);
    assert_int_equal(total(FILTER(0)), 1000);
    assert_int_equal(examples(FILTER(0), SIZE_MAX).count, 100);
    assert_int_equal(examples(FILTER(0), SIZE_MAX).time, wall - 99);
}

#define WITH_FILE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_FILE(a_failure_that_is_seen_again_is_stored_once),
        WITH_FILE(totals_of_any_range_match_a_plain_count),
        WITH_FILE(failures_of_one_moment_can_be_paged),
        WITH_FILE(the_latest_failure_is_found_by_unit_job_and_node),
        WITH_FILE(messages_are_stored_and_served_only_if_asked_for),
        WITH_FILE(a_problem_goes_on_in_its_row_after_a_restart),
        WITH_FILE(entries_are_found_by_the_names_that_they_have_held),
        WITH_FILE(what_is_too_old_goes_but_for_an_open_problem),
        WITH_FILE(it_outlives_a_clock_that_was_far_ahead),
        WITH_FILE(a_storm_thins_its_examples_and_nothing_else),
        WITH_FILE(old_totals_get_coarser_when_the_size_is_lowered_and_stay_exact),
        WITH_FILE(the_oldest_time_goes_when_nothing_else_makes_room),
        WITH_FILE(memory_keeps_the_newest_examples_and_exact_totals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
