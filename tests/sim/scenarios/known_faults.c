/*
 * Promises that the product does not keep yet. Each scenario says what should happen, and is
 * expected to fail. Once one passes, move it to the file of its kind and delete its switch.
 */
#include "../machine/disk.h"
#include "../seed.h"
#include "scenario.h"

#include <stdio.h>

struct known_fault_switches avoid = {
    .collecting_unseen_ends = true,
    .long_clock_steps_forward = true,
    .quick_restarts_of_two_copies = true,
    .baselines_while_hidden = true,
    .handovers_soon_after_restores = true,
    .slow_handovers = true,
    .damaged_records = true,
    .stalled_first_lists = true,
    .backlogs_while_blind = true,
    .hiding_from_two_copies = true,
    .hiding_from_lists_in_parts = true,
    .rebuilds_under_two_copies = true,
};

static const struct settings pair = {.version = NOMAD_1_11, .two_copies = true};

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

static void a_clock_that_steps_forward_loses_nothing(void) {
    struct copy *copy = start_world((struct settings){0});
    run_busy_service();
    run_for(TT_MINUTE);
    step_clock(copy, 2 * TT_HOUR);
    run_for(TT_MINUTE);
    audit();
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

static void a_slow_acquisition_admits_what_it_drops(void) {
    start_world(pair);
    run_busy_service();
    run_for(TT_MINUTE);
    set_duty(now(), now() + TT_MINUTE, MUST_COUNT_OR_ADMIT);
    hand_over_slowly();
    audit();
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

static void a_record_that_is_damaged_once_is_counted_later(void) {
    start_world((struct settings){0});
    begin_fault(BROKER_OFF, NULL, 5 * TT_MINUTE);
    run_for(TT_MINUTE);
    api.spoilage = SPOIL_ONE_RECORD;
    api.spoiled_percent = 100;
    run_failing_batch("job", 1, 2 * TT_MINUTE);
    run_for(5 * TT_SECOND);
    api.spoiled_percent = 0;
    audit();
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

static void hide_for_a_moment(struct copy *copy) {
    begin_fault(HIDDEN_NAMESPACE, copy, 300 * TT_MILLISECOND);
}

/* Some parts of the list lack the namespace. The others, and the check afterwards, show it. */
static void a_namespace_that_is_hidden_in_mid_list_is_not_destroyed(void) {
    start_world((struct settings){0});
    job_run((struct job_spec){.name = "till", .namespace = 1, .count = 30});
    begin_fault(SHORT_PAGES, NULL, 5 * TT_MINUTE);
    run_for(2 * TT_MINUTE);
    api.after_next_list = hide_for_a_moment;
    audit();
}

static void pause_for_ten_minutes(struct copy *copy) {
    begin_fault(PAUSE, copy, 10 * TT_MINUTE);
}

static void a_pause_in_the_first_list_does_not_stop_the_next(void) {
    struct copy *copy = start_world((struct settings){.state = true});
    api.after_next_list = pause_for_ten_minutes;
    suffer(CLEAN_STOP, copy, TT_SECOND);
    run_for(15 * TT_MINUTE);
    run_failing_batch("job", 1, TT_SECOND);
    run_for(TT_MINUTE);
    collect_garbage(0);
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

static void a_namespace_that_is_hidden_at_the_start_is_caught_up(void) {
    struct copy *copy = start_world((struct settings){.flags = "--namespace default,shop"});
    begin_fault(HIDDEN_NAMESPACE, NULL, 10 * TT_MINUTE);
    suffer(CLEAN_STOP, copy, TT_SECOND);
    run_for(TT_MINUTE);
    job_run((struct job_spec){.name = "till", .namespace = 1});
    job_run((struct job_spec){.name = "fills_the_buffer", .count = 50});
    audit();
}

static void a_name_that_is_too_long_costs_only_itself(void) {
    static char name[5001];
    memset(name, 'x', sizeof name - 1);
    start_world((struct settings){0});
    job_run((struct job_spec){.name = "odd", .group = name});
    run_failing_batch("job", 3, TT_SECOND);
    run_for(TT_MINUTE);
    collect_garbage(0);
    run_for(5 * TT_MINUTE);
    EXPECT_EQUAL(counted("task.destroy", "job:job"), 3);
}

static void replaced_nodes_are_not_another_cluster(void) {
    struct copy *copy = start_world((struct settings){.state = true});
    job_run((struct job_spec){.name = "before", .batch = true, .run_time = TT_SECOND});
    run_for(TT_MINUTE);
    begin_fault(CLEAN_STOP, copy, 5 * TT_MINUTE);
    run_for(TT_SECOND);
    collect_garbage(0);
    cluster.first_node += NODE_COUNT;
    run_failing_batch("after", 5, TT_SECOND);
    audit();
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

const struct scenario known_faults[] = {
    KNOWN_FAULT(an_unseen_failure_is_no_completion, "invented: task.complete"),
    KNOWN_FAULT(a_clock_that_steps_forward_loses_nothing, "lost: "),
    KNOWN_FAULT(a_holder_that_restarts_at_once_loses_nothing, "lost: "),
    KNOWN_FAULT(a_handover_after_a_rebuild_loses_nothing, "/second/"),
    KNOWN_FAULT(a_handover_after_a_restore_doubles_nothing, "doubled"),
    KNOWN_FAULT(a_slow_acquisition_admits_what_it_drops, "lost: "),
    KNOWN_FAULT(a_holder_that_is_briefly_cut_off_admits_what_it_drops, "lost: task.restart"),
    KNOWN_FAULT(a_record_that_is_damaged_once_is_counted_later, "lost: "),
    KNOWN_FAULT(a_damaged_list_at_the_standby_doubles_nothing, "doubled"),
    KNOWN_FAULT(a_hidden_namespace_at_the_standby_doubles_nothing, "doubled"),
    KNOWN_FAULT(a_namespace_that_is_hidden_in_mid_list_is_not_destroyed, "invented"),
    KNOWN_FAULT(a_pause_in_the_first_list_does_not_stop_the_next, "lost: task.destroy"),
    KNOWN_FAULT(a_prometheus_total_never_falls_back, "expected total == 21"),
    KNOWN_FAULT(a_narrower_start_that_never_syncs_doubles_nothing, "doubled"),
    KNOWN_FAULT(a_namespace_that_is_no_longer_watched_is_not_hidden, "is 1, not 0"),
    KNOWN_FAULT(a_namespace_that_is_hidden_at_the_start_is_caught_up, "shop/till"),
    KNOWN_FAULT(a_name_that_is_too_long_costs_only_itself, "is 0, not 3"),
    KNOWN_FAULT(replaced_nodes_are_not_another_cluster, "lost: "),
    KNOWN_FAULT(a_crash_while_the_state_file_is_made_does_no_harm, "exited by itself"),
    {0},
};
