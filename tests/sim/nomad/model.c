/* The model Nomad, as the rest of the simulator drives it. */
#include "../model.h"

#include "../world.h"
#include "api.h"
#include "workload.h"

static void add_flags(struct tt_buf *flags) {
    tt_buf_printf(flags, "--nomad http://nomad0%s", settings.two_servers ? ",http://nomad1" : "");
}

static void start(void) {
    cluster.version = settings.version;
    workload_start();
}

static void set_fault(enum fault fault, bool on) {
    switch (fault) {
    case BROKER_OFF:
        api.broker_is_off = on;
        break;
    case SERVER_DOWN:
        api.is_down[0] = on;
        break;
    case SERVER_LEADERLESS:
        api.is_leaderless[0] = on;
        break;
    case TOKEN_REFUSED:
        api.token_is_refused = on;
        break;
    case HIDDEN_NAMESPACE:
        api.hidden_namespace = on ? HIDEABLE_NAMESPACE : NO_NAMESPACE;
        break;
    case BAD_PAGES:
        api.spoiled_percent = on ? 50 : 0;
        break;
    case SHORT_PAGES:
        api.page_limit = on ? 1 : 0;
        break;
    default:
        break;
    }
}

static void add_namespace(void) {
    static const char *const names[MAX_NAMESPACES] = {NULL,    NULL,    "team2", "team3",
                                                      "team4", "team5", "team6", "team7"};
    if (cluster.namespace_count == MAX_NAMESPACES)
        return;
    int namespace = cluster.namespace_count++;
    cluster.namespaces[namespace] = names[namespace];
    job_run((struct job_spec){.name = "newcomer", .namespace = namespace});
}

static void strike(enum fault fault) {
    if (fault == CUT_STREAMS || fault == BROKER_OFF || fault == SERVER_DOWN)
        stream_end_all(fault == SERVER_DOWN ? 0 : ANY_SERVER, BY_CUTTING);
    else if (fault == SILENT_STREAMS)
        stream_end_all(ANY_SERVER, BY_SILENCE);
    else if (fault == CLOSED_SUBSCRIPTIONS || fault == TOKEN_REFUSED || fault == HIDDEN_NAMESPACE)
        stream_end_all(ANY_SERVER, BY_CLOSING_SUBSCRIPTION);
    else if (fault == NEW_NAMESPACE)
        add_namespace();
    else if (fault == RESTORE || fault == REBUILD)
        cluster_take_snapshot();
}

static void hold_until(int64_t time) {
    workload.held_until = time;
}

static void empty(void) {
    for (size_t i = 0; i < cluster.jobs.count; i++)
        job_stop(cluster.jobs.items[i]);
    run_for(5 * TT_MINUTE);
    while (cluster.allocations.count) {
        run_for(TT_MINUTE);
        collect_garbage(10 * TT_SECOND);
    }
}

const struct model nomad_model = {
    .add_flags = add_flags,
    .start = start,
    .server_named = api_server_named,
    .serve = api_serve,
    .forget = stream_forget,
    .set_fault = set_fault,
    .strike = strike,
    .hold_until = hold_until,
    .running_task_count = running_task_count,
    .lock_holder = nomad_lock_holder,
    .empty = empty,
    /* Each node has two, from which its changes are found. */
    .most_records_when_empty = 24 + 2 * NODE_COUNT,
};
