/* The process ends, or its disk or its receiver fails. */
#include "scenario.h"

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

const struct scenario restart_scenarios[] = {
    SCENARIO(a_crash_at_any_step_doubles_nothing),
    SCENARIO(a_power_cut_at_any_step_doubles_nothing),
    SCENARIO(a_clean_restart_loses_nothing),
    SCENARIO(prometheus_totals_survive_a_crash),
    SCENARIO(a_start_without_state_counts_no_past),
    SCENARIO(counting_goes_on_while_the_disk_is_full),
    SCENARIO(a_crash_on_a_full_disk_doubles_nothing),
    SCENARIO(counts_wait_for_the_receiver),
    {0},
};
