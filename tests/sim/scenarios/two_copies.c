/* Two copies share the lock. */
#include "scenario.h"

static struct copy *start_busy_pair(void) {
    struct copy *holder = start_world((struct settings){.version = NOMAD_1_11, .two_copies = true});
    run_busy_service();
    run_for(TT_MINUTE);
    return holder;
}

static void a_clean_handover_is_quick_and_loses_nothing(void) {
    begin_fault(CLEAN_STOP, start_busy_pair(), TT_MINUTE);
    run_for(3 * TT_SECOND);
    EXPECT_EQUAL(gauge("self.leader", "copy:b"), 1);
    audit();
    EXPECT_EQUAL(counted("task.start", NULL), (double)totals.happened[COUNT_START]);
}

static void the_holder_crashes_at_any_step(void) {
    start_busy_pair();
    for (int step = 1; step <= 10; step++) {
        struct copy *holder = lock_holder();
        run_for(20 * TT_SECOND);
        holder->steps_to_crash = step;
        suffer(CRASH_AT_A_STEP, holder, TT_MINUTE);
        EXPECT(lock_holder() != holder);
        audit();
    }
}

/* It wakes or reconnects with counts in hand that the other copy has sent meanwhile. */
static void a_holder_that_comes_back_doubles_nothing(void) {
    start_busy_pair();
    for (enum fault fault = PAUSE; fault <= ONE_WAY_ROUTE; fault++) {
        struct copy *holder = lock_holder();
        run_for(20 * TT_SECOND);
        suffer(fault, holder, TT_MINUTE);
        EXPECT(lock_holder() != holder);
        audit();
    }
}

static void a_holder_that_is_cut_off_stops_leading_first(void) {
    begin_fault(SILENT_ROUTE, start_busy_pair(), TT_MINUTE);
    run_for(15 * TT_SECOND);
    EXPECT_EQUAL(gauge("self.leader", NULL), 0);
    run_for(25 * TT_SECOND);
    EXPECT_EQUAL(gauge("self.leader", "copy:b"), 1);
    audit();
}

/* It takes over while it is still blind, and only then learns what the other has sent. */
static void a_new_holder_that_lags_doubles_nothing(void) {
    start_busy_pair();
    for (int i = 0; i < 4; i++) {
        struct copy *holder = lock_holder();
        begin_fault(REFUSED_ROUTE, standby(), 30 * TT_SECOND);
        run_for(29 * TT_SECOND);
        suffer(CLEAN_STOP, holder, TT_MINUTE);
        audit();
    }
}

/* The write arrives after the next holder has come and gone, and must not undo its watermarks. */
static void a_late_write_to_the_lock_doubles_nothing(void) {
    struct copy *first = start_busy_pair(), *second = standby();
    first->write_delay = TT_MINUTE;
    run_for(1500 * TT_MILLISECOND);
    first->write_delay = 0;
    begin_fault(PAUSE, first, 62 * TT_SECOND);
    run_for(58 * TT_SECOND);
    EXPECT(lock_holder() == second);
    begin_fault(CLEAN_STOP, second, TT_MINUTE);
    audit();
}

/* The watermarks that the standby read are old by the time that it has the lock. */
static void a_slow_acquisition_doubles_nothing(void) {
    start_busy_pair();
    for (int i = 0; i < 8; i++) {
        run_for(20 * TT_SECOND + i * TT_SECOND);
        set_duty(now(), now() + TT_MINUTE, MAY_COUNT); /* the loss is among the known faults */
        hand_over_slowly();
        audit();
    }
}

static void a_standby_does_not_hoard(void) {
    start_busy_pair();
    run_for(TT_HOUR);
    expect_level_memory_and_state();
}

const struct scenario two_copy_scenarios[] = {
    SCENARIO(a_clean_handover_is_quick_and_loses_nothing),
    SCENARIO(the_holder_crashes_at_any_step),
    SCENARIO(a_holder_that_comes_back_doubles_nothing),
    SCENARIO(a_holder_that_is_cut_off_stops_leading_first),
    SCENARIO(a_new_holder_that_lags_doubles_nothing),
    SCENARIO(a_late_write_to_the_lock_doubles_nothing),
    SCENARIO(a_slow_acquisition_doubles_nothing),
    SCENARIO(a_standby_does_not_hoard),
    {0},
};
