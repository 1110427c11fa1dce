#include "source/mesos/watch/agent_states.h"

#include "wire/splitter.h"

#include <stdlib.h>

/* After a list, wait this many times as long as it took. */
enum { REST = 20 };

#define LEAST_INTERVAL TT_SECOND
#define LONGEST_REST (5 * TT_MINUTE)

enum role { ROOT = 1, GET_AGENTS, AGENTS, AGENT };

static const struct tt_split_rule rules[] = {
    {TT_SPLIT_TOP, NULL, TT_SPLIT_OBJECT, ROOT},
    {ROOT, "get_agents", TT_SPLIT_OBJECT, GET_AGENTS},
    {GET_AGENTS, "agents", TT_SPLIT_ARRAY, AGENTS},
    {AGENTS, NULL, TT_SPLIT_TAKE, AGENT},
};

struct tt_mesos_agent_states {
    struct tt_mesos_masters *masters;
    struct tt_mesos_cluster *cluster;
    const struct tt_health *health;
    int64_t interval, asked_at;
    struct tt_timer *timer;
    struct tt_request *request;
    struct tt_splitter *splitter;
    bool is_whole;
};

static void set_state(struct tt_mesos_agent_states *states, const struct tt_known_agent *agent,
                      enum tt_node_state state) {
    tt_directory_node(tt_tracker_directory(states->cluster->tracker), tt_table_key(agent))->state =
        state;
}

static void enter(void *context, int role) {
    (void)context, (void)role;
}

static void take(void *context, int role, struct tt_json *json) {
    (void)role;
    struct tt_mesos_agent_states *states = context;
    struct tt_mesos_agent seen;
    tt_mesos_decode_agent(json, NULL, &seen);
    struct tt_known_agent *agent =
        tt_json_ok(json) ? tt_table_find(&states->cluster->agents, seen.id) : NULL;
    if (!agent)
        return;
    agent->in_doubt = false;
    set_state(states, agent, seen.state);
}

static void leave(void *context, const struct tt_split_span *span) {
    if (span->role == GET_AGENTS)
        ((struct tt_mesos_agent_states *)context)->is_whole = span->closed && !span->damaged;
}

static void ignore_fault(void *context, uint64_t line, const char *why, bool outside) {
    (void)context, (void)line, (void)why, (void)outside;
}

static bool on_body(void *context, const struct tt_reply *reply, struct tt_text bytes) {
    (void)reply;
    tt_splitter_feed(((struct tt_mesos_agent_states *)context)->splitter, bytes);
    return true;
}

static void on_done(void *context, const struct tt_reply *reply) {
    struct tt_mesos_agent_states *states = context;
    tt_splitter_finish(states->splitter);
    /* The master leaves out the agents that it cannot reach. */
    TT_EACH (struct tt_known_agent, agent, &states->cluster->agents)
        if (agent->in_doubt && states->is_whole && tt_reply_ok(reply))
            set_state(states, agent, TT_NODE_IS_DOWN);
    int64_t rest = TT_MIN(REST * (tt_clock_steady() - states->asked_at), LONGEST_REST);
    tt_timer_set(states->timer, TT_MAX(states->interval, rest));
}

static void ask(void *context) {
    struct tt_mesos_agent_states *states = context;
    /* Without a stream, each poll brings the agents anyway. */
    if (!states->health->streaming) {
        tt_timer_set(states->timer, states->interval);
        return;
    }
    TT_EACH (struct tt_known_agent, agent, &states->cluster->agents)
        agent->in_doubt = true;
    states->is_whole = false;
    states->asked_at = tt_clock_steady();
    struct tt_call call = {.path = "/api/v1",
                           .body = tt_text_of("{\"type\":\"GET_AGENTS\"}"),
                           .gzip = true,
                           .idle_limit = 30 * TT_SECOND,
                           .on_body = on_body,
                           .on_done = on_done,
                           .context = states};
    tt_mesos_masters_start(states->masters, call, &states->request);
}

struct tt_mesos_agent_states *tt_mesos_agent_states_new(struct tt_mesos_masters *masters,
                                                        struct tt_mesos_cluster *cluster,
                                                        const struct tt_health *health,
                                                        int64_t interval) {
    static const struct tt_split_handler handler = {
        rules, TT_COUNT_OF(rules), "JSON from Mesos", enter, take, leave};
    struct tt_mesos_agent_states *states = tt_alloc(sizeof *states);
    *states = (struct tt_mesos_agent_states){.masters = masters,
                                             .cluster = cluster,
                                             .health = health,
                                             .interval = TT_MAX(interval, LEAST_INTERVAL)};
    states->splitter = tt_splitter_new(&handler, states, ignore_fault, NULL);
    states->timer = tt_timer_new(tt_http_loop(masters->http), ask, states);
    tt_timer_set(states->timer, states->interval);
    return states;
}

void tt_mesos_agent_states_free(struct tt_mesos_agent_states *states) {
    tt_http_cancel(&states->request);
    tt_splitter_free(states->splitter);
    tt_timer_free(states->timer);
    free(states);
}
