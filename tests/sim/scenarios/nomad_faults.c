/* Nomad and the network mislead one copy that keeps running. */
#include "scenario.h"

static void a_healthy_cluster_is_counted_exactly(void) {
    job_run((struct job_spec){.name = "old", .count = 2});
    run_for(TT_MINUTE);
    start_world((struct settings){0});
    struct job *web = job_run((struct job_spec){.name = "web", .sidecar = true});
    for (int failures = 0; failures < 3; failures++) {
        run_for(TT_MINUTE);
        job_fail_tasks(web);
    }
    run_for(TT_MINUTE);
    collect_garbage(0);
    audit();
    EXPECT_EQUAL(counted("task.start", "job:old"), 0);
    EXPECT_EQUAL(counted("task.start", "task:main"), 4);
    EXPECT_EQUAL(counted("task.restart", "reason:exit"), 2);
    EXPECT_EQUAL(counted("task.failed", "task:main"), 1);
    EXPECT_EQUAL(counted("task.complete", "reason:sibling"), 1);
    EXPECT_EQUAL(counted("alloc.reschedule", NULL), 1);
    EXPECT_EQUAL(counted("task.destroy", NULL), 2);
    EXPECT_EQUAL(gauge("group.desired", "job:old"), 2);
}

static void a_lost_task_does_not_complete_when_it_is_collected(void) {
    start_world((struct settings){0});
    struct job *web = job_run((struct job_spec){.name = "web", .count = 3});
    run_for(TT_MINUTE);
    for (int node = 0; node < NODE_COUNT; node++)
        node_lose(node);
    job_stop(web);
    run_for(TT_MINUTE);
    collect_garbage(0);
    audit();
    EXPECT_EQUAL(counted("task.lost", NULL), 3);
    EXPECT_EQUAL(counted("task.destroy", NULL), 3);
    EXPECT_EQUAL(counted("task.complete", NULL), 0);
}

static void a_list_repairs_what_left_the_buffer(void) {
    struct copy *copy = start_world((struct settings){0});
    run_failing_batch("many", 200, 10 * TT_SECOND);
    suffer(REFUSED_ROUTE, copy, 5 * TT_MINUTE);
    audit();
    EXPECT_EQUAL(counted("task.failed", NULL), 200);
}

static void a_list_exposes_a_stream_that_misses_a_namespace(void) {
    start_world((struct settings){.version = NOMAD_1_11});
    suffer(NEW_NAMESPACE, NULL, 20 * TT_SECOND);
    EXPECT_EQUAL(counted("task.start", "job:newcomer"), 1);
    EXPECT(counted("self.drift", NULL) > 0);
    audit();
}

static void the_list_is_polled_without_a_stream(void) {
    start_world((struct settings){0});
    begin_fault(BROKER_OFF, NULL, 10 * TT_MINUTE);
    run_for(90 * TT_SECOND);
    run_failing_batch("polled", 3, TT_SECOND);
    run_for(8 * TT_SECOND);
    EXPECT_EQUAL(counted("task.failed", NULL), 3);
    EXPECT_EQUAL(gauge("self.streaming", NULL), 0);
    EXPECT_EQUAL(gauge("self.connected", NULL), 1);
    audit();
}

static void a_leaderless_server_is_left_for_the_next(void) {
    start_world((struct settings){.two_servers = true});
    begin_fault(SERVER_LEADERLESS, NULL, 10 * TT_MINUTE);
    run_failing_batch("meanwhile", 3, TT_SECOND);
    run_for(15 * TT_SECOND);
    EXPECT_EQUAL(counted("task.failed", NULL), 3);
    audit();
}

static void blindness_is_logged_once(void) {
    struct copy *copy = start_world((struct settings){0});
    begin_fault(TOKEN_REFUSED, NULL, 20 * TT_MINUTE);
    run_for(19 * TT_MINUTE);
    expect_to_say_blind(copy);
    EXPECT_EQUAL(gauge("self.connected", NULL), 0);
    EXPECT_EQUAL(logged(copy, "blind"), 1);
    audit();
}

static void bad_pages_destroy_nothing(void) {
    start_world((struct settings){0});
    job_run((struct job_spec){.name = "web", .count = 20});
    job_run((struct job_spec){.name = "raises_the_index", .run_time = TT_MINUTE, .attempts = 1000});
    run_for(TT_MINUTE);
    for (api.spoilage = SPOIL_CUT; api.spoilage <= SPOIL_ONE_RECORD; api.spoilage++)
        suffer(BAD_PAGES, NULL, 8 * TT_MINUTE);
    audit();
    EXPECT_EQUAL(counted("task.destroy", NULL), 0);
}

static void a_hidden_namespace_is_not_destroyed(void) {
    start_world((struct settings){.version = NOMAD_1_11});
    job_run((struct job_spec){.name = "till", .namespace = 1});
    run_for(TT_MINUTE);
    begin_fault(HIDDEN_NAMESPACE, NULL, 10 * TT_MINUTE);
    run_for(5 * TT_MINUTE);
    job_run((struct job_spec){.name = "unseen", .namespace = 1});
    EXPECT_EQUAL(gauge("self.hidden_namespaces", NULL), 1);
    audit();
    EXPECT_EQUAL(counted("task.destroy", NULL), 0);
    EXPECT_EQUAL(counted("task.start", "job:unseen"), 1);
}

/* The list takes 257 requests, and allocations come and change between them. */
static void a_large_cluster_is_listed_in_parts(void) {
    struct copy *copy = start_world((struct settings){.state = true});
    run_failing_batch("large", 2500, TT_MINUTE);
    run_busy_service();
    suffer(CLEAN_STOP, copy, 2 * TT_MINUTE);
    for (int i = 0; i < 50; i++) {
        run_failing_batch("between", 1, TT_SECOND);
        run_for(50 * TT_MILLISECOND);
    }
    run_for(TT_MINUTE);
    collect_garbage(0);
    audit();
    EXPECT_EQUAL(counted("task.failed", "job:large"), 2500);
    EXPECT_EQUAL(counted("task.destroy", "job:large"), 2500);
}

static void a_restore_destroys_nothing(void) {
    struct copy *copy = start_world((struct settings){.state = true});
    struct job *web = job_run((struct job_spec){.name = "web"});
    run_for(TT_MINUTE);
    begin_fault(RESTORE, NULL, 5 * TT_MINUTE);
    job_fail_tasks(web);
    run_failing_batch("vanishes", 5, TT_SECOND);
    run_for(6 * TT_MINUTE);
    EXPECT_EQUAL(logged(copy, "silent baseline"), 1);
    audit();
    EXPECT_EQUAL(counted("task.restart", "job:web"), 1);
    EXPECT_EQUAL(counted("task.destroy", NULL), 0);
    expect_level_memory_and_state();
}

static void new_work_does_not_hide_a_restore(void) {
    struct copy *copy = start_world((struct settings){0});
    struct job *web = job_run((struct job_spec){.name = "web"});
    run_for(TT_MINUTE);
    begin_fault(RESTORE, NULL, 5 * TT_MINUTE);
    job_fail_tasks(web);
    run_failing_batch("vanishes", 5, TT_SECOND);
    run_for(5 * TT_MINUTE);
    job_run((struct job_spec){.name = "raises_the_index"});
    run_for(TT_MINUTE);
    EXPECT_EQUAL(logged(copy, "silent baseline"), 1);
    audit();
    EXPECT_EQUAL(counted("task.destroy", NULL), 0);
}

static void a_cut_stream_is_mended_in_seconds(void) {
    struct copy *copy = start_world((struct settings){0});
    job_run((struct job_spec){.name = "web"});
    for (int i = 0; i < 3; i++) {
        run_for(25 * TT_SECOND);
        suffer(CUT_STREAMS, NULL, 3 * TT_SECOND);
        EXPECT_EQUAL(process_get(copy->process, "/readyz", NULL), 200);
    }
    EXPECT_EQUAL(counted("self.reconnects", NULL), 3);
}

/* The model asks for 20 s, which is longer than any back-off. */
static void retry_after_is_heeded(void) {
    start_world((struct settings){0});
    api.spoilage = SPOIL_BUSY;
    api.spoiled_percent = 100;
    run_for(TT_MINUTE);
    api.requests = 0;
    run_for(200 * TT_SECOND);
    EXPECT(api.requests >= 9 && api.requests <= 10);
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
    job_run((struct job_spec){.name = "raises_the_index"});
    run_for(TT_MINUTE);
    EXPECT(!api.after_next_list);
    audit();
}

static void a_namespace_that_is_hidden_at_the_start_is_caught_up(void) {
    struct copy *copy = start_world((struct settings){.flags = "--namespace default,shop"});
    begin_fault(HIDDEN_NAMESPACE, NULL, 10 * TT_MINUTE);
    suffer(CLEAN_STOP, copy, TT_SECOND);
    run_for(TT_MINUTE);
    job_run((struct job_spec){.name = "till", .namespace = 1});
    job_run((struct job_spec){.name = "fills_the_buffer", .count = 50});
    audit();
    EXPECT_EQUAL(counted("task.start", "job:till"), 1);
}

static void the_past_of_a_namespace_that_comes_into_view_is_only_logged(void) {
    struct copy *copy = start_world((struct settings){0});
    begin_fault(HIDDEN_NAMESPACE, NULL, 10 * TT_MINUTE);
    job_run((struct job_spec){.name = "till", .namespace = 1});
    suffer(CLEAN_STOP, copy, TT_MINUTE);
    run_for(12 * TT_MINUTE);
    EXPECT_EQUAL(logged(copy, "1 allocations were missing from earlier lists"), 1);
    audit();
    EXPECT_EQUAL(counted("task.start", "job:till"), 0);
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

static void show_all_namespaces(struct copy *copy) {
    (void)copy;
    api.hidden_namespace = NO_NAMESPACE;
}

/* The list lacks the namespace, but when the daemon asks for it by name, it is back. */
static void a_namespace_that_returns_just_after_a_list_is_caught_up(void) {
    struct copy *copy = start_world((struct settings){.state = true});
    job_run((struct job_spec){.name = "till", .namespace = 1});
    run_for(TT_MINUTE);
    begin_fault(CLEAN_STOP, copy, TT_MINUTE);
    run_for(10 * TT_SECOND);
    job_run((struct job_spec){.name = "unseen", .namespace = 1});
    run_for(10 * TT_SECOND);
    job_run((struct job_spec){.name = "fills_the_buffer", .count = 50});
    begin_fault(HIDDEN_NAMESPACE, NULL, TT_MINUTE);
    api.after_next_list = show_all_namespaces;
    audit();
    EXPECT_EQUAL(counted("task.start", "job:unseen"), 1);
}

static void a_record_that_is_damaged_for_minutes_is_counted_later(void) {
    struct copy *copy = start_world((struct settings){.state = true});
    begin_fault(CLEAN_STOP, copy, TT_MINUTE);
    run_for(5 * TT_SECOND);
    api.spoilage = SPOIL_ONE_RECORD;
    api.spoiled_percent = 100;
    struct job *older = job_run((struct job_spec){.name = "fills_the_buffer", .count = 50});
    run_for(5 * TT_SECOND);
    job_run((struct job_spec){.name = "damaged"});
    run_for(5 * TT_SECOND);
    job_stop(older);
    run_for(10 * TT_MINUTE);
    api.spoiled_percent = 0;
    audit();
}

const struct scenario nomad_fault_scenarios[] = {
    SCENARIO(a_healthy_cluster_is_counted_exactly),
    SCENARIO(a_lost_task_does_not_complete_when_it_is_collected),
    SCENARIO(a_list_repairs_what_left_the_buffer),
    SCENARIO(a_list_exposes_a_stream_that_misses_a_namespace),
    SCENARIO(the_list_is_polled_without_a_stream),
    SCENARIO(a_leaderless_server_is_left_for_the_next),
    SCENARIO(blindness_is_logged_once),
    SCENARIO(bad_pages_destroy_nothing),
    SCENARIO(a_hidden_namespace_is_not_destroyed),
    SCENARIO(a_large_cluster_is_listed_in_parts),
    SCENARIO(a_restore_destroys_nothing),
    SCENARIO(new_work_does_not_hide_a_restore),
    SCENARIO(a_cut_stream_is_mended_in_seconds),
    SCENARIO(retry_after_is_heeded),
    SCENARIO(a_record_that_is_damaged_once_is_counted_later),
    SCENARIO(a_namespace_that_is_hidden_in_mid_list_is_not_destroyed),
    SCENARIO(a_namespace_that_is_hidden_at_the_start_is_caught_up),
    SCENARIO(the_past_of_a_namespace_that_comes_into_view_is_only_logged),
    SCENARIO(a_name_that_is_too_long_costs_only_itself),
    SCENARIO(a_namespace_that_returns_just_after_a_list_is_caught_up),
    SCENARIO(a_record_that_is_damaged_for_minutes_is_counted_later),
    {0},
};
