/* Two copies share the lock. */
#include "scenario.h"

static const struct settings pair = {.version = NOMAD_1_11, .two_copies = true};

static struct copy *start_busy_pair(void) {
    struct copy *holder = start_world(pair);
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

static void expect_no_loss(void) {
    audit();
    EXPECT_EQUAL(counted("task.start", NULL), (double)totals.happened[COUNT_START]);
    EXPECT_EQUAL(counted("task.restart", NULL), (double)totals.happened[COUNT_RESTART]);
    EXPECT_EQUAL(counted("self.dropped", NULL), 0);
}

static void a_slow_acquisition_loses_nothing(void) {
    start_busy_pair();
    for (int i = 0; i < 8; i++) {
        run_for(20 * TT_SECOND + i * TT_SECOND);
        hand_over_slowly();
        expect_no_loss();
    }
}

/* The holder sends its last flush and goes, between the standby's read and its try for the lock. */
static void a_stop_during_a_try_for_the_lock_doubles_nothing(void) {
    start_busy_pair();
    for (int i = 0; i < 40; i++) {
        struct copy *next = standby();
        next->write_delay = 400 * TT_MILLISECOND;
        run_for(20 * TT_SECOND + i * 110 * TT_MILLISECOND);
        suffer(CLEAN_STOP, lock_holder(), 10 * TT_SECOND);
        next->write_delay = 0;
    }
    expect_no_loss();
}

static void a_standby_does_not_hoard(void) {
    start_busy_pair();
    run_for(TT_HOUR);
    expect_level_memory_and_state();
}

/* Now and then the new process takes the lock before the standby looks again. */
static void a_holder_that_restarts_at_once_loses_nothing(void) {
    start_world(pair);
    run_busy_service();
    for (int i = 0; i < 10; i++) {
        run_for(20 * TT_SECOND + i * 100 * TT_MILLISECOND);
        suffer(CLEAN_STOP, lock_holder(), 300 * TT_MILLISECOND);
        audit();
    }
}

/* The new process is long in sync by the time that the lock expires. */
static void a_holder_that_crashes_and_restarts_leaves_the_lock_to_the_standby(void) {
    start_busy_pair();
    for (int i = 0; i < 10; i++) {
        struct copy *holder = lock_holder();
        run_for(20 * TT_SECOND + i * 400 * TT_MILLISECOND);
        suffer(KILL, holder, 5 * TT_SECOND);
        audit();
        EXPECT(lock_holder() != holder);
    }
}

static void a_handover_after_a_rebuild_loses_nothing(void) {
    start_world(pair);
    job_run((struct job_spec){.name = "web"});
    run_for(TT_MINUTE);
    begin_fault(REBUILD, NULL, 5 * TT_MINUTE);
    run_failing_batch("vanishes", 200, TT_SECOND);
    audit();
    run_failing_batch("first", 5, TT_SECOND);
    run_for(TT_MINUTE);
    begin_fault(CLEAN_STOP, lock_holder(), 2 * TT_MINUTE);
    run_for(TT_MINUTE);
    run_failing_batch("second", 5, TT_SECOND);
    audit();
}

static void watermarks_beyond_the_index_hide_nothing(void) {
    struct copy *holder = start_world(pair);
    struct job *web = job_run((struct job_spec){.name = "web", .count = 5, .attempts = 100});
    run_for(TT_MINUTE);
    begin_fault(KILL, holder, TT_HOUR);
    lock_set_foreign_watermarks();
    run_for(2 * TT_MINUTE);
    job_fail_tasks(web);
    run_for(10 * TT_SECOND);
    EXPECT_EQUAL(counted("task.restart", NULL), 5);
}

/* The restore sets the watermarks back, below what the holder has sent and the standby holds. */
static void a_handover_after_a_restore_doubles_nothing(void) {
    start_world(pair);
    struct job *web = job_run((struct job_spec){.name = "web", .count = 5, .attempts = 100});
    for (int i = 0; i < 10; i++) {
        run_for(TT_MINUTE);
        begin_fault(RESTORE, NULL, TT_MINUTE);
        run_for(TT_MINUTE - 1100 * TT_MILLISECOND);
        job_fail_tasks(web);
        run_for(1100 * TT_MILLISECOND);
        begin_fault(KILL, lock_holder(), TT_MINUTE + i * 130 * TT_MILLISECOND);
        audit();
    }
}

static void an_overdue_acquisition_admits_what_it_drops(void) {
    struct copy *holder = start_busy_pair(), *next = standby();
    next->write_delay = 100 * TT_MILLISECOND;
    begin_fault(CLEAN_STOP, holder, TT_MINUTE);
    while (lock_holder() != next)
        run_for(TT_MILLISECOND / 10);
    suffer(PAUSE, next, 8 * TT_SECOND);
    run_for(30 * TT_SECOND);
    EXPECT(logged(next, "taking the lock took so long"));
    audit();
    EXPECT(counted("self.dropped", NULL) > 0);
}

/* The stream's backlog arrives when the lease is over, but a renewal is still unanswered. */
static void a_holder_records_nothing_once_its_lease_is_over(void) {
    start_world(pair);
    struct job *web = job_run((struct job_spec){.name = "web", .attempts = 1000});
    for (int i = 0; i < 30; i++) {
        run_for(TT_MINUTE + i * 100 * TT_MILLISECOND);
        begin_fault(SILENT_ROUTE, lock_holder(), 7 * TT_SECOND + i % 6 * 500 * TT_MILLISECOND);
        run_for(2 * TT_SECOND);
        job_fail_tasks(web);
        expect_no_loss();
    }
}

/* The backlog arrives with less of the lease left than a write takes, and renewals are as slow. */
static void a_holder_records_nothing_near_the_end_of_its_lease(void) {
    start_world(pair);
    struct job *web = job_run((struct job_spec){.name = "web", .attempts = 1000});
    for (int i = 0; i < 30; i++) {
        run_for(TT_MINUTE + i * 100 * TT_MILLISECOND);
        struct copy *holder = lock_holder();
        begin_fault(SILENT_ROUTE, holder, 5 * TT_SECOND + i % 6 * 500 * TT_MILLISECOND);
        run_for(2 * TT_SECOND);
        job_fail_tasks(web);
        holder->write_delay = 2500 * TT_MILLISECOND;
        run_for(10 * TT_SECOND);
        holder->write_delay = 0;
        expect_no_loss();
    }
}

/* The write arrives, so the standby takes its counts as sent. */
static void a_record_that_is_never_answered_is_admitted(void) {
    struct copy *holder = start_world(pair);
    struct job *web = job_run((struct job_spec){.name = "web", .attempts = 100});
    run_for(TT_MINUTE);
    holder->write_delay = 2 * TT_SECOND;
    job_fail_tasks(web);
    run_for(1500 * TT_MILLISECOND);
    suffer(ONE_WAY_ROUTE, holder, TT_MINUTE);
    holder->write_delay = 0;
    EXPECT(logged(holder, "neither copy"));
    audit();
    EXPECT_EQUAL(counted("task.restart", NULL), 0);
    EXPECT_EQUAL(counted("self.dropped", NULL), 2); /* the restart, and its node's failure */
}

static void a_record_that_is_answered_late_in_a_stop_is_sent(void) {
    struct copy *holder = start_busy_pair();
    holder->write_delay = 2500 * TT_MILLISECOND;
    for (long before = totals.happened[COUNT_START]; totals.happened[COUNT_START] == before;)
        run_for(10 * TT_MILLISECOND);
    begin_fault(CLEAN_STOP, holder, TT_MINUTE);
    run_for(30 * TT_SECOND);
    holder->write_delay = 0;
    expect_no_loss();
}

/* It steps down, reads its stream's backlog while still blind, and then takes the lock again. */
static void a_holder_that_is_briefly_cut_off_admits_what_it_drops(void) {
    start_world(pair);
    struct job *web = job_run((struct job_spec){.name = "web", .attempts = 100});
    for (int seconds = 11; seconds < 20; seconds++) {
        run_for(11 * TT_MINUTE);
        run_failing_batch("raises_the_watermark", 1, TT_SECOND);
        run_for(10 * TT_SECOND);
        begin_fault(REFUSED_ROUTE, standby(), TT_MINUTE);
        begin_fault(SILENT_ROUTE, lock_holder(), seconds * TT_SECOND);
        run_for(8 * TT_SECOND);
        job_fail_tasks(web);
        audit();
    }
}

/* Only the standby's list is damaged, so it finds the removal one list later than the holder. */
static void a_damaged_list_at_the_standby_doubles_nothing(void) {
    start_world(pair);
    job_run((struct job_spec){.name = "web"});
    api.spoilage = SPOIL_ONE_RECORD;
    for (int i = 0; i < 10; i++) {
        run_failing_batch("job", 1, TT_SECOND);
        run_for(TT_MINUTE);
        begin_fault(BAD_PAGES, NULL, 20 * TT_SECOND);
        collect_garbage(0);
        run_for(2 * TT_MINUTE);
        suffer(CLEAN_STOP, lock_holder(), TT_MINUTE);
        audit();
    }
}

/* The standby's first list after the removal lacks the whole namespace, so its second finds it. */
static void a_hidden_namespace_at_the_standby_doubles_nothing(void) {
    struct copy *holder = start_world(pair);
    job_run(
        (struct job_spec){.name = "till", .namespace = 1, .batch = true, .run_time = TT_SECOND});
    run_for(TT_MINUTE);
    begin_fault(REFUSED_ROUTE, standby(), 2 * TT_MINUTE);
    collect_garbage(0);
    run_for(TT_MINUTE);
    job_run((struct job_spec){.name = "web"});
    suffer(HIDDEN_NAMESPACE, NULL, 3 * TT_MINUTE);
    audit();
    suffer(CLEAN_STOP, holder, TT_MINUTE);
}

/* Its watermark passes a start in a new namespace, which it finds only when it no longer leads. */
static void a_holder_admits_what_its_stream_missed(void) {
    struct copy *holder = start_busy_pair();
    begin_fault(NEW_NAMESPACE, NULL, TT_SECOND);
    run_for(5 * TT_SECOND);
    suffer(REFUSED_ROUTE, holder, TT_MINUTE);
    double before = counted("self.dropped", "copy:a");
    run_for(TT_MINUTE);
    /* They are task.start, alloc.start and node.attempts. */
    EXPECT_EQUAL(logged(holder, "3 counts that the stream had missed"), 1);
    EXPECT_EQUAL(counted("self.dropped", "copy:a"), before + 3);
    audit();
    EXPECT_EQUAL(counted("task.start", "job:newcomer"), 0);
}

/* The standby saves a list that lacked the allocation, and stops before the next confirms that. */
static void an_unconfirmed_removal_is_not_doubled_by_a_restart(void) {
    start_world((struct settings){.version = NOMAD_1_11, .two_copies = true, .state = true});
    job_run((struct job_spec){.name = "web", .count = 3});
    for (int i = 0; i < 10; i++) {
        struct copy *holder = lock_holder(), *other = standby();
        run_failing_batch("job", 1, TT_SECOND);
        run_for(TT_MINUTE);
        begin_fault(CLEAN_STOP, other, 2 * TT_MINUTE);
        run_for(TT_SECOND);
        collect_garbage(0);
        run_for(90 * TT_SECOND);
        job_run((struct job_spec){.name = "raises_the_index"});
        begin_fault(SHORT_PAGES, NULL, TT_MINUTE);
        run_for(31 * TT_SECOND + i * 300 * TT_MILLISECOND);
        begin_fault(KILL, holder, 5 * TT_MINUTE);
        suffer(KILL, other, TT_MINUTE);
        audit();
    }
}

const struct scenario two_copy_scenarios[] = {
    SCENARIO(a_clean_handover_is_quick_and_loses_nothing),
    SCENARIO(the_holder_crashes_at_any_step),
    SCENARIO(a_holder_that_comes_back_doubles_nothing),
    SCENARIO(a_holder_that_is_cut_off_stops_leading_first),
    SCENARIO(a_new_holder_that_lags_doubles_nothing),
    SCENARIO(a_late_write_to_the_lock_doubles_nothing),
    SCENARIO(a_slow_acquisition_loses_nothing),
    SCENARIO(a_stop_during_a_try_for_the_lock_doubles_nothing),
    SCENARIO(a_standby_does_not_hoard),
    SCENARIO(a_holder_that_restarts_at_once_loses_nothing),
    SCENARIO(a_holder_that_crashes_and_restarts_leaves_the_lock_to_the_standby),
    SCENARIO(a_handover_after_a_rebuild_loses_nothing),
    SCENARIO(watermarks_beyond_the_index_hide_nothing),
    SCENARIO(a_handover_after_a_restore_doubles_nothing),
    SCENARIO(an_overdue_acquisition_admits_what_it_drops),
    SCENARIO(a_holder_records_nothing_once_its_lease_is_over),
    SCENARIO(a_holder_records_nothing_near_the_end_of_its_lease),
    SCENARIO(a_record_that_is_never_answered_is_admitted),
    SCENARIO(a_record_that_is_answered_late_in_a_stop_is_sent),
    SCENARIO(a_holder_that_is_briefly_cut_off_admits_what_it_drops),
    SCENARIO(a_damaged_list_at_the_standby_doubles_nothing),
    SCENARIO(a_hidden_namespace_at_the_standby_doubles_nothing),
    SCENARIO(a_holder_admits_what_its_stream_missed),
    SCENARIO(an_unconfirmed_removal_is_not_doubled_by_a_restart),
    {0},
};
