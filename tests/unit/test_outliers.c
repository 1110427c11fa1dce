/* The simulation behind docs/outliers.md. TASKTALLY_RUNS sets the runs for each row. */
#include "testing.h"

#include "base/clock.h"
#include "core/judgement/outliers.h"

#include <stdio.h>
#include <stdlib.h>

enum { ATTEMPTS = 50, JOBS = 20, JOBS_A_NODE = 5, BAD_JOB = JOBS };

struct world {
    struct tt_directory directory;
    struct tt_outliers *outliers;
    unsigned units;
};

static struct tt_node *node(struct world *world, unsigned number) {
    char id[16];
    snprintf(id, sizeof id, "n%u", number);
    return tt_directory_node(&world->directory, tt_text_of(id));
}

static void attempt(struct world *world, unsigned on, unsigned job, unsigned attempts,
                    unsigned failures, int64_t time) {
    char id[16];
    snprintf(id, sizeof id, "j%u", job);
    struct tt_group group = {
        .job = tt_directory_job(&world->directory, tt_text_of("default"), tt_text_of(id))};
    struct tt_unit unit = {.entry.hash = world->units++, .group = &group, .node = node(world, on)};
    tt_outliers_record(world->outliers, &unit, time, attempts, false);
    if (failures)
        tt_outliers_record(world->outliers, &unit, time, failures, true);
}

static struct world new_world(void) {
    return (struct world){.outliers = tt_outliers_new(30 * TT_MINUTE)};
}

static void free_world(struct world *world) {
    tt_outliers_free(world->outliers);
    tt_directory_free(&world->directory);
}

struct score {
    unsigned found, blamed;
};

/* Node 0 is bad, if any is. Nodes 1 to 3 host the bad job, if there is one. */
static void simulate(uint64_t *seed, unsigned nodes, bool bad_node, bool bad_job,
                     struct score *ours, struct score *plain) {
    struct world world = new_world();
    unsigned failures[1000] = {0};
    for (unsigned n = 0; n < nodes; n++) {
        unsigned jobs[JOBS_A_NODE];
        for (size_t i = 0; i < JOBS_A_NODE; i++)
            jobs[i] = i == 0 && bad_job && n >= 1 && n <= 3 ? BAD_JOB : random_below(seed, JOBS);
        for (unsigned i = 0; i < ATTEMPTS; i++) {
            unsigned job = jobs[random_below(seed, JOBS_A_NODE)];
            bool failed = random_below(seed, 100) < (job == BAD_JOB       ? 95U
                                                     : bad_node && n == 0 ? 40U
                                                                          : 2U);
            attempt(&world, n, job, 1, failed, TT_HOUR);
            failures[n] += failed;
        }
    }
    tt_outliers_evaluate(world.outliers, &world.directory, TT_HOUR);
    bool blamed = false, plainly_blamed = false;
    for (unsigned n = bad_node; n < nodes; n++) {
        blamed |= node(&world, n)->outlier;
        plainly_blamed |= failures[n] >= ATTEMPTS / 5;
    }
    ours->found += node(&world, 0)->outlier;
    ours->blamed += blamed;
    plain->found += failures[0] >= ATTEMPTS / 5;
    plain->blamed += plainly_blamed;
    free_world(&world);
}

TEST(a_bad_node_is_found_and_a_healthy_one_is_not_blamed) {
    const char *asked = getenv("TASKTALLY_RUNS");
    unsigned runs = asked ? (unsigned)strtoul(asked, NULL, 10) : 100, sizes[] = {20, 100, 1000};
    uint64_t seed = 7;
    for (size_t size = 0; size < TT_COUNT_OF(sizes); size++) {
        for (unsigned kind = 0; kind < 4; kind++) {
            bool bad_node = kind & 1, bad_job = kind & 2;
            unsigned count = sizes[size] == 1000 && !asked ? runs / 10 : runs;
            struct score ours = {0}, plain = {0};
            for (unsigned run = 0; run < count; run++)
                simulate(&seed, sizes[size], bad_node, bad_job, &ours, &plain);
            print_message("%4u nodes, bad node %d, bad job %d, %u runs: found %u, blamed %u; "
                          "plain: found %u, blamed %u\n",
                          sizes[size], bad_node, bad_job, count, ours.found, ours.blamed,
                          plain.found, plain.blamed);
            assert_true(!bad_node || ours.found * 100 >= 95 * count);
            assert_true(ours.blamed * 100 <= count);
        }
    }
}

static void run_healthy(struct world *world, int64_t time) {
    for (unsigned i = 0; i < 200; i++)
        attempt(world, i % 10, i / 10 % 4, 1, 0, time);
}

TEST(neither_a_lone_job_nor_one_crash_loop_condemns_a_node) {
    struct world world = new_world();
    run_healthy(&world, TT_HOUR);
    for (unsigned i = 0; i < 50; i++)
        attempt(&world, 1, BAD_JOB, 1, 1, TT_HOUR);
    attempt(&world, 2, 0, 500, 500, TT_HOUR);
    tt_outliers_evaluate(world.outliers, &world.directory, TT_HOUR);
    assert_false(node(&world, 1)->outlier || node(&world, 2)->outlier);
    free_world(&world);
}

TEST(a_job_that_crash_loops_everywhere_does_not_hide_a_bad_node) {
    struct world world = new_world();
    for (unsigned n = 0; n < 4; n++) {
        attempt(&world, n, BAD_JOB, 300, 300, TT_HOUR);
        for (unsigned job = 0; job < 4; job++)
            attempt(&world, n, job, n == 2 ? 2 : 1, n == 2 ? 2 : 0, TT_HOUR);
    }
    tt_outliers_evaluate(world.outliers, &world.directory, TT_HOUR);
    assert_true(node(&world, 2)->outlier && !node(&world, 1)->outlier);
    free_world(&world);
}

TEST(the_flag_outlasts_the_score_that_raised_it_and_clears_with_the_window) {
    struct world world = new_world();
    run_healthy(&world, TT_HOUR);
    for (unsigned i = 0; i < 6; i++)
        attempt(&world, 3, i % 4, 1, 1, TT_HOUR);
    tt_outliers_evaluate(world.outliers, &world.directory, TT_HOUR);
    assert_true(node(&world, 3)->outlier);
    for (unsigned i = 0; i < 4; i++)
        attempt(&world, 4 + i, i, 1, 1, TT_HOUR);
    tt_outliers_evaluate(world.outliers, &world.directory, TT_HOUR);
    assert_true(node(&world, 3)->outlier && node(&world, 3)->outlier_score < 3);
    tt_outliers_evaluate(world.outliers, &world.directory, 2 * TT_HOUR);
    assert_false(node(&world, 3)->outlier);
    free_world(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_node_is_found_and_a_healthy_one_is_not_blamed),
        cmocka_unit_test(neither_a_lone_job_nor_one_crash_loop_condemns_a_node),
        cmocka_unit_test(a_job_that_crash_loops_everywhere_does_not_hide_a_bad_node),
        cmocka_unit_test(the_flag_outlasts_the_score_that_raised_it_and_clears_with_the_window),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
