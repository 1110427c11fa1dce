/* The process ends, or its disk or its receiver fails. */
#include "../machine/disk.h"
#include "scenario.h"

#include <stdio.h>

/* More than one flush takes, so that a crash falls between each two of them. */
enum { STEPS = 24 };

static void crash_at_every_step(enum fault fault) {
    struct copy *copy = start_world((struct settings){.state = true});
    run_busy_service();
    for (int step = 1; step <= STEPS; step++) {
        run_for(20 * TT_SECOND);
        copy->steps_to_crash = step;
        begin_fault(fault, copy, 30 * TT_SECOND);
        run_for(29 * TT_SECOND);
        EXPECT(!copy->process);
        audit();
    }
}

static void a_crash_at_any_step_doubles_nothing(void) {
    crash_at_every_step(CRASH_AT_A_STEP);
}

static void a_power_cut_at_any_step_doubles_nothing(void) {
    crash_at_every_step(POWER_CUT);
}

static void a_clean_restart_loses_nothing(void) {
    struct copy *copy = start_world((struct settings){.state = true});
    run_busy_service();
    for (int i = 0; i < 20; i++) {
        run_for(10 * TT_SECOND + i * 70 * TT_MILLISECOND);
        suffer(CLEAN_STOP, copy, 5 * TT_SECOND);
    }
    audit();
    EXPECT(totals.happened[COUNT_START] > 100);
    EXPECT_EQUAL(counted("task.start", NULL), (double)totals.happened[COUNT_START]);
}

static void prometheus_totals_survive_a_crash(void) {
    struct copy *copy = start_world((struct settings){.state = true});
    run_busy_service();
    for (int step = 1; step <= STEPS; step++) {
        copy->steps_to_crash = step;
        suffer(CRASH_AT_A_STEP, copy, 20 * TT_SECOND);
    }
    audit();
    EXPECT_EQUAL(scraped(copy, "tasktally_task_restart_total"),
                 (double)totals.happened[COUNT_RESTART]);
}

static void a_start_without_state_counts_no_past(void) {
    struct copy *copy = start_world((struct settings){0});
    begin_fault(KILL, copy, 5 * TT_MINUTE);
    run_failing_batch("past", 5, TT_SECOND);
    audit();
    EXPECT_EQUAL(counted("task.failed", NULL), 0);
}

static void counting_goes_on_while_the_disk_is_full(void) {
    struct copy *copy = start_world((struct settings){.state = true});
    begin_fault(FULL_DISK, copy, 5 * TT_MINUTE);
    run_failing_batch("meanwhile", 5, TT_SECOND);
    run_for(TT_MINUTE);
    EXPECT_EQUAL(counted("task.failed", NULL), 5);
    EXPECT_EQUAL(gauge("self.checkpoint_behind", NULL), 1);
    audit();
    /* The file has caught up, so a restart takes no baseline. */
    begin_fault(KILL, copy, TT_MINUTE);
    run_failing_batch("later", 5, TT_SECOND);
    audit();
    EXPECT_EQUAL(counted("task.failed", NULL), 10);
}

static void a_crash_on_a_full_disk_doubles_nothing(void) {
    struct copy *copy = start_world((struct settings){.state = true});
    begin_fault(FULL_DISK, copy, 2 * TT_MINUTE);
    run_failing_batch("meanwhile", 5, TT_SECOND);
    run_for(TT_MINUTE);
    suffer(KILL, copy, 5 * TT_MINUTE);
    audit();
    EXPECT_EQUAL(counted("task.failed", NULL), 5);
}

static void counts_wait_for_the_receiver(void) {
    start_world((struct settings){0});
    run_failing_batch("meanwhile", 5, TT_SECOND);
    suffer(RECEIVER_DOWN, NULL, 2 * TT_HOUR);
    audit();
    EXPECT_EQUAL(counted("task.failed", NULL), 5);
}

static void an_unseen_failure_is_no_completion(void) {
    struct copy *copy = start_world((struct settings){.state = true});
    run_failing_batch("doomed", 3, TT_MINUTE);
    run_for(30 * TT_SECOND);
    begin_fault(CLEAN_STOP, copy, 5 * TT_MINUTE);
    run_for(2 * TT_MINUTE);
    collect_garbage(0);
    job_run((struct job_spec){.name = "fills_the_buffer", .count = 50});
    audit();
}

static void a_prometheus_total_never_falls_back(void) {
    struct copy *copy = start_world((struct settings){.state = true});
    run_failing_batch("job", 20, TT_SECOND);
    run_for(TT_MINUTE);
    begin_fault(FULL_DISK, copy, 2 * TT_MINUTE);
    run_failing_batch("job", 1, TT_SECOND);
    run_for(TT_MINUTE);
    EXPECT_EQUAL(scraped(copy, "tasktally_task_failed_total"), 21);
    suffer(KILL, copy, 5 * TT_MINUTE);
    /* Prometheus takes any fall for a reset, and would count all that is left as new. */
    double total = scraped(copy, "tasktally_task_failed_total");
    EXPECT(total == 21 || total == 0);
}

static void a_narrower_start_that_never_syncs_doubles_nothing(void) {
    struct copy *copy = start_world((struct settings){.state = true});
    run_failing_batch("job", 10, TT_SECOND);
    run_for(4 * TT_SECOND);
    begin_fault(REFUSED_ROUTE, copy, TT_MINUTE);
    copy->flags = "--namespace shop";
    suffer(CLEAN_STOP, copy, TT_SECOND);
    run_for(10 * TT_SECOND);
    copy->flags = NULL;
    suffer(CLEAN_STOP, copy, TT_SECOND);
    audit();
}

static void a_namespace_that_is_no_longer_watched_is_not_hidden(void) {
    struct copy *copy = start_world((struct settings){.state = true});
    job_run((struct job_spec){.name = "till", .namespace = 1});
    run_for(TT_MINUTE);
    begin_fault(HIDDEN_NAMESPACE, NULL, TT_HOUR);
    run_for(5 * TT_MINUTE);
    copy->flags = "--namespace default";
    suffer(CLEAN_STOP, copy, TT_SECOND);
    run_for(5 * TT_MINUTE);
    EXPECT_EQUAL(gauge("self.hidden_namespaces", NULL), 0);
}

/* One allocation that is still known proves the cluster. */
static void replaced_nodes_are_not_another_cluster(void) {
    struct copy *copy = start_world((struct settings){.state = true});
    job_run((struct job_spec){.name = "before", .batch = true, .run_time = TT_SECOND});
    run_for(TT_MINUTE);
    begin_fault(CLEAN_STOP, copy, 5 * TT_MINUTE);
    run_for(TT_SECOND);
    cluster.first_node += NODE_COUNT;
    cluster.nodes_index = ++cluster.raft_index;
    run_failing_batch("after", 5, TT_SECOND);
    audit();
    EXPECT_EQUAL(counted("task.failed", "job:after"), 5);
}

static void a_crash_while_the_state_file_is_made_does_no_harm(void) {
    struct copy *copy = start_world((struct settings){.state = true});
    for (int step = 1; step <= 12; step++) {
        stop_copy(copy);
        EXPECT(remove("a/" STATE_FILE) == 0);
        copy->steps_to_crash = step;
        start_copy(copy);
        EXPECT(!copy->process);
        start_copy(copy);
    }
}

static void a_stale_file_doubles_nothing_in_a_hidden_namespace(void) {
    struct copy *copy = start_world((struct settings){.state = true});
    struct job *till = job_run((struct job_spec){.name = "till", .namespace = 1});
    run_for(TT_MINUTE);
    begin_fault(FULL_DISK, copy, 2 * TT_MINUTE);
    job_fail_tasks(till);
    run_for(5 * TT_SECOND);
    begin_fault(HIDDEN_NAMESPACE, NULL, 5 * TT_MINUTE);
    suffer(KILL, copy, TT_SECOND);
    audit();
    EXPECT_EQUAL(counted("task.restart", NULL), 1);
}

const struct scenario restart_scenarios[] = {
    SCENARIO(a_crash_at_any_step_doubles_nothing),
    SCENARIO(a_power_cut_at_any_step_doubles_nothing),
    SCENARIO(a_clean_restart_loses_nothing),
    SCENARIO(prometheus_totals_survive_a_crash),
    SCENARIO(a_start_without_state_counts_no_past),
    SCENARIO(counting_goes_on_while_the_disk_is_full),
    SCENARIO(a_crash_on_a_full_disk_doubles_nothing),
    SCENARIO(counts_wait_for_the_receiver),
    SCENARIO(an_unseen_failure_is_no_completion),
    SCENARIO(a_prometheus_total_never_falls_back),
    SCENARIO(a_narrower_start_that_never_syncs_doubles_nothing),
    SCENARIO(a_namespace_that_is_no_longer_watched_is_not_hidden),
    SCENARIO(replaced_nodes_are_not_another_cluster),
    SCENARIO(a_crash_while_the_state_file_is_made_does_no_harm),
    SCENARIO(a_stale_file_doubles_nothing_in_a_hidden_namespace),
    {0},
};
