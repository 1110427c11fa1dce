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

const struct scenario two_copy_scenarios[] = {
    SCENARIO(a_clean_handover_is_quick_and_loses_nothing),
    SCENARIO(the_holder_crashes_at_any_step),
    SCENARIO(a_holder_that_comes_back_doubles_nothing),
    SCENARIO(a_holder_that_is_cut_off_stops_leading_first),
    {0},
};
