#include "source/nomad/usage/node_watcher.h"

#include "source/nomad/watch/pager.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

struct node_watcher {
    struct tt_source source;
    struct tt_nomad_api *api;
    struct tt_nomad_settings settings;
    struct tt_nomad_usage *usage;
    char *node_id;
    bool node_read;
    uint64_t index;
    uint32_t generation;
    struct tt_request *request;
    struct tt_nomad_pager pager;
    struct tt_timer *timer;
    struct tt_backoff backoff;
    struct tt_alarm blind;
};

char *tt_nomad_local_node(const struct tt_reply *reply, struct tt_error *error) {
    if (!tt_reply_ok(reply)) {
        tt_reply_explain(reply, error);
        if (tt_nomad_is_denial(reply))
            tt_fail(error,
                    "%s; --node local needs agent { policy = \"read\" }, or give the node's ID",
                    error->text);
        return NULL;
    }
    json_t *self = json_loadb(reply->body.data, reply->body.len, 0, NULL);
    const char *id = json_string_value(
        json_object_get(json_object_get(json_object_get(self, "stats"), "client"), "node_id"));
    char *copy = id ? tt_strdup(id) : NULL;
    if (!copy)
        tt_fail(error, "--node local needs the address of a client agent, and this is not one");
    json_decref(self);
    return copy;
}

static void go_blind(struct node_watcher *s, const char *why) {
    tt_alarm_raise(&s->blind, "blind: cannot read the node from Nomad at %s: %s",
                   tt_nomad_api_label(s->api), why);
    s->source.health.connected = s->source.health.synced = false;
    s->index = 0;
    tt_nomad_api_fail_over(s->api);
    tt_timer_set(s->timer, tt_backoff_next(&s->backoff));
}

static void on_self(void *context, const struct tt_reply *reply) {
    struct node_watcher *s = context;
    struct tt_error error;
    s->node_id = tt_nomad_local_node(reply, &error);
    if (s->node_id)
        tt_timer_set(s->timer, 0);
    else
        go_blind(s, error.text);
}

static void on_record(void *context, const struct tt_nomad_record *record, bool from_list) {
    (void)from_list;
    struct node_watcher *s = context;
    struct tt_tracker *tracker = s->source.tracker;
    const struct tt_observation *seen = &record->allocation;
    if (record->kind == TT_NOMAD_NODE) {
        tt_nomad_apply_node(tt_tracker_directory(tracker), &record->node, 0);
        tt_directory_node(tt_tracker_directory(tracker), record->node.id)->up =
            true; /* its status is not kept current */
        return;
    }
    if (!tt_nomad_watches(s->settings.scope.namespaces, seen->namespace))
        return;
    struct tt_unit *unit = tt_tracker_find(tracker, seen->id);
    unit = unit ? unit : tt_tracker_add(tracker, seen);
    unit->seen_in = s->generation;
    tt_tracker_observe(tracker, unit, seen, (struct tt_sighting){.silent = true});
}

static void on_list_done(void *context) {
    struct node_watcher *s = context;
    struct tt_health *health = &s->source.health;
    if (!s->pager.ok) {
        if (s->pager.denied)
            tt_fail(&s->pager.error, "%s; --node needs node { policy = \"read\" } and read-job",
                    s->pager.error.text);
        go_blind(s, s->pager.error.text);
        return;
    }
    if (!s->node_read) {
        s->node_read = s->pager.records > 0;
        if (s->node_read)
            tt_timer_set(s->timer, 0);
        else
            go_blind(s, "there is no node with that ID");
        return;
    }
    TT_EACH (struct tt_unit, unit, tt_tracker_units(s->source.tracker))
        if (unit->seen_in != s->generation)
            tt_tracker_remove(s->source.tracker, unit, (struct tt_sighting){.silent = true});
    tt_directory_prune(tt_tracker_directory(s->source.tracker));
    tt_alarm_clear(&s->blind, "the node can be read again");
    health->connected = health->synced = health->surveyed = true;
    health->synced_at = tt_clock_steady();
    health->bad_records += s->pager.bad_records;
    health->resyncs++;
    s->backoff.failures = 0;
    s->index = s->pager.first_index;
    tt_timer_set(s->timer, s->settings.usage.interval - s->pager.took);
}

static void on_timer(void *context) {
    struct node_watcher *s = context;
    if (!s->node_id) {
        tt_nomad_api_start(
            s->api, (struct tt_call){.path = "/v1/agent/self", .on_done = on_self, .context = s},
            &s->request);
        return;
    }
    struct tt_buf route = {0}, parameters = {0};
    if (s->node_read) {
        tt_buf_puts(&route, "/v1/node/");
        tt_buf_url_part(&route, s->node_id);
        tt_buf_puts(&route, "/allocations");
        /* A blocking query: thousands of copies cost the servers nothing while nodes are quiet. */
        tt_buf_printf(&parameters, "wait=60s&index=%" PRIu64, s->index);
    } else {
        tt_buf_puts(&route, "/v1/nodes");
        tt_buf_puts(&parameters, "resources=true&prefix=");
        tt_buf_url_part(&parameters, s->node_id);
    }
    s->generation++;
    tt_nomad_pager_start(&s->pager, s->api,
                         &(struct tt_nomad_query){
                             .list = {.kind = s->node_read ? TT_NOMAD_ALLOCATION : TT_NOMAD_NODE,
                                      .route = tt_buf_string(&route),
                                      .parameters = tt_buf_string(&parameters),
                                      .extent = TT_UNPAGED},
                             .idle_limit = 80 * TT_SECOND,
                             .on_record = on_record,
                             .on_done = on_list_done,
                             .context = s,
                         });
    tt_buf_free(&route);
    tt_buf_free(&parameters);
}

static void emit_gauges(struct tt_source *source, const struct tt_outlet *outlet) {
    tt_nomad_usage_emit(((struct node_watcher *)source)->usage, outlet);
}

static void destroy(struct tt_source *source) {
    struct node_watcher *s = (struct node_watcher *)source;
    tt_http_cancel(&s->request);
    tt_nomad_pager_stop(&s->pager);
    tt_nomad_usage_free(s->usage);
    tt_timer_free(s->timer);
    free(s->node_id);
    free(s);
}

struct tt_source *tt_nomad_node_watcher_new(struct tt_nomad_api *api, struct tt_tracker *tracker,
                                            const struct tt_nomad_settings *settings,
                                            const char *node) {
    struct node_watcher *s = tt_alloc(sizeof *s);
    s->source = (struct tt_source){
        .tracker = tracker, .usage_only = true, .emit_gauges = emit_gauges, .free = destroy};
    s->api = api;
    s->settings = *settings;
    s->node_id = strcmp(node, "local") == 0 ? NULL : tt_strdup(node);
    s->usage = tt_nomad_usage_new(api, tracker, settings->usage);
    s->backoff = (struct tt_backoff){.least = 500 * TT_MILLISECOND, .most = 30 * TT_SECOND};
    s->timer = tt_timer_new(tt_http_loop(api->http), on_timer, s);
    tt_text_store(&tt_tracker_directory(tracker)->region, tt_text_of(api->access->region));
    tt_timer_set(s->timer, 0);
    return &s->source;
}
