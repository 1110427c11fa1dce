/* What one copy asks of Nomad, and that it misses nothing by asking so little. */
#include "scenario.h"

#define RESYNC (65 * TT_SECOND) /* the interval, and time to send what it finds */

static void forget_requests(void) {
    api.requests = api.records = 0;
}

static void an_idle_cluster_is_not_listed(void) {
    start_world((struct settings){0});
    job_run((struct job_spec){.name = "web", .count = 20});
    run_failing_batch("over", 5, TT_SECOND);
    run_for(3 * TT_MINUTE);
    forget_requests();
    run_for(20 * TT_MINUTE);
    EXPECT_EQUAL(api.records, 0);
    /* In each minute: twelve pings, six looks at the nodes, the namespaces and five tables. */
    EXPECT(api.requests <= 20 * 24);
    collect_garbage(0);
    run_for(15 * TT_SECOND);
    EXPECT_EQUAL(counted("task.destroy", NULL), 5);
    audit();
}

static void only_the_table_that_has_changed_is_listed(void) {
    start_world((struct settings){0});
    struct job *web = job_run((struct job_spec){.name = "web", .count = 20});
    run_for(3 * TT_MINUTE);
    forget_requests();
    cluster_publish_job(web);
    run_for(3 * TT_MINUTE);
    EXPECT_EQUAL(api.records, 1);
}

/* The stream hides each removal: it has a higher index before the next ping. */
static void start_busy_cluster(int size) {
    job_run((struct job_spec){.name = "crowd", .count = size});
    run_for(TT_MINUTE);
    start_world((struct settings){.version = NOMAD_1_11});
    run_busy_service();
    run_for(RESYNC); /* for a whole list, and the rest after it */
}

static void expect_removal_within(int64_t time) {
    double before = counted("task.destroy", NULL);
    run_failing_batch("over", 1, TT_SECOND);
    run_for(5 * TT_SECOND);
    collect_garbage(0);
    run_for(time);
    EXPECT_EQUAL(counted("task.destroy", NULL), before + 1);
}

static void a_busy_cluster_of_ordinary_size_is_listed_at_each_resync(void) {
    start_busy_cluster(9000);
    for (int i = 0; i < 3; i++)
        expect_removal_within(RESYNC);
}

static void a_large_busy_cluster_is_listed_within_the_budget(void) {
    start_busy_cluster(21000);
    forget_requests();
    expect_removal_within(3 * RESYNC);
    expect_removal_within(3 * RESYNC);
    EXPECT(api.records < 2 * 22000);
}

/* The list that this brings leaves no budget for the next sign of a removal. */
static void purge_in_a_large_busy_cluster(void) {
    start_busy_cluster(21000);
    struct job *web = job_run((struct job_spec){.name = "web"});
    run_for(5 * TT_SECOND);
    job_purge(web);
    run_for(10 * TT_SECOND);
    EXPECT_EQUAL(counted("task.destroy", "job:web"), 1);
}

static void a_new_namespace_shows_among_the_newest_allocations(void) {
    purge_in_a_large_busy_cluster();
    suffer(NEW_NAMESPACE, NULL, TT_SECOND);
    for (int i = 0; i < 6; i++) {
        job_run((struct job_spec){.name = "newer", .count = 20});
        run_for(2 * TT_SECOND);
    }
    run_for(RESYNC - 10 * TT_SECOND);
    EXPECT_EQUAL(counted("task.start", "job:newcomer"), 1);
}

static void a_silent_stream_does_not_wait_for_the_budget(void) {
    purge_in_a_large_busy_cluster();
    suffer(SILENT_STREAMS, NULL, 20 * TT_SECOND);
    EXPECT(counted("self.drift", NULL) > 0);
}

/* A change of rights moves no index, and need not end the stream. */
static void lose_and_regain_a_namespace(int64_t time_to_notice) {
    start_world((struct settings){0});
    job_run((struct job_spec){.name = "till", .namespace = HIDEABLE_NAMESPACE});
    run_for(3 * TT_MINUTE);
    api.hidden_namespace = HIDEABLE_NAMESPACE;
    run_for(time_to_notice + settings.gauge_interval);
    EXPECT_EQUAL(gauge("self.hidden_namespaces", NULL), 1);
    api.hidden_namespace = NO_NAMESPACE;
    run_for(RESYNC + settings.gauge_interval);
    EXPECT_EQUAL(gauge("self.hidden_namespaces", NULL), 0);
    audit();
}

static void a_lost_namespace_is_noticed_in_an_idle_cluster(void) {
    lose_and_regain_a_namespace(RESYNC);
}

static void a_lost_right_is_noticed_though_the_namespace_still_shows(void) {
    api.lists_hidden = true;
    lose_and_regain_a_namespace(30 * RESYNC);
}

const struct scenario nomad_list_scenarios[] = {
    SCENARIO(an_idle_cluster_is_not_listed),
    SCENARIO(only_the_table_that_has_changed_is_listed),
    SCENARIO(a_busy_cluster_of_ordinary_size_is_listed_at_each_resync),
    SCENARIO(a_large_busy_cluster_is_listed_within_the_budget),
    SCENARIO(a_new_namespace_shows_among_the_newest_allocations),
    SCENARIO(a_silent_stream_does_not_wait_for_the_budget),
    SCENARIO(a_lost_namespace_is_noticed_in_an_idle_cluster),
    SCENARIO(a_lost_right_is_noticed_though_the_namespace_still_shows),
    {0},
};
