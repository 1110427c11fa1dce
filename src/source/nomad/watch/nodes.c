#include "source/nomad/watch/nodes.h"

#include "source/list_budget.h"
#include "source/nomad/watch/node_reader.h"

#include <jansson.h>
#include <stdlib.h>

/* A node's record is larger than an allocation's, and these lists get a smaller share. */
enum { RECORDS_PER_NODE = 4 };

#define LEAST_INTERVAL TT_SECOND

/* Status != "ready" or SchedulingEligibility != "eligible". A draining node is ineligible too. */
#define ONLY_UNREADY                                                                               \
    "filter=Status+%21%3D+%22ready%22+or+SchedulingEligibility+%21%3D+%22eligible%22"

#define NODE_PACE (500 * TT_MILLISECOND)
#define LONGEST_NODE_READS (25 * TT_SECOND) /* that a sync waits for */

struct tt_nomad_nodes {
    struct tt_nomad_api *api;
    struct tt_nomad_cluster *cluster;
    const struct tt_directory *directory;
    const struct tt_nomad_client *client;

    struct tt_nomad_pager list;
    struct tt_timer *timer;
    size_t familiar; /* nodes in that list that were known */
    struct tt_listing listing;
    struct tt_rows *familiar_nodes;
    struct tt_nomad_node_reader *reader;
    struct tt_timer *reads_timer; /* set while `done` waits for the reader */
    struct tt_alarm trouble, read_trouble;
    tt_nomad_nodes_done *done;
    void *context;

    struct tt_request *region_request;

    /* The lists between syncs, which only update the nodes that are known. */
    struct {
        int64_t interval;
        struct tt_list_budget budget;
        struct tt_timer *timer;

        struct tt_nomad_pager pager;
        bool lists_all; /* otherwise only the nodes that are not ready */
        int64_t next_whole_at;
        uint64_t whole_index, index; /* the bookmarks of the last whole list, and of any */
        size_t known, known_unready, unknown;
    } poll;
};

/* A restart brings back only the units' own nodes, and an autoscaler may replace all those. */
static const struct tt_row_type familiar_node = {"familiar node", sizeof(struct tt_saved), 0};

static void save_nodes(struct tt_nomad_nodes *nodes) {
    TT_EACH (struct tt_saved, saved, &nodes->familiar_nodes->table) {
        const struct tt_node *node = tt_table_find(&nodes->directory->nodes, tt_table_key(saved));
        if (!node || !node->described)
            tt_saved_remove(saved);
    }
    TT_EACH (const struct tt_node, node, &nodes->directory->nodes)
        if (node->described)
            tt_saved_update(tt_rows_ensure(nodes->familiar_nodes, tt_table_key(node)));
}

static void update_node(struct tt_nomad_nodes *nodes, const struct tt_nomad_record *record) {
    struct tt_tracker *tracker = nodes->cluster->tracker;
    struct tt_node_report report = record->node;
    /* A death that is seen as it happens needs no read to date it. */
    if (!report.down_since && tt_node_is_up(tt_tracker_node(tracker, report.id)) &&
        nodes->cluster->health->synced)
        report.down_since = tt_clock_wall();
    tt_nomad_node_reader_consider(nodes->reader, tt_nomad_see_node(tracker, record, report),
                                  record->node_version);
}

static void on_node(void *context, const struct tt_nomad_record *record) {
    struct tt_nomad_nodes *nodes = context;
    nodes->familiar += tt_table_find(&nodes->directory->nodes, record->node.id) ||
                       tt_table_find(&nodes->familiar_nodes->table, record->node.id);
    update_node(nodes, record);
}

static void report_nodes(void *context) {
    struct tt_nomad_nodes *nodes = context;
    tt_nomad_nodes_done *done = nodes->done;
    nodes->done = NULL;
    tt_timer_stop(nodes->reads_timer);
    if (done)
        done(nodes->context, &nodes->list, nodes->familiar);
}

static void on_nodes_read(void *context, const struct tt_node_reads *reads) {
    struct tt_nomad_nodes *nodes = context;
    if (reads->failed) {
        nodes->poll.whole_index = 0; /* the next list tries them again */
        tt_alarm_raise(&nodes->read_trouble,
                       "cannot read some nodes, so their --node-tag tags, their domains, or when "
                       "they went down, "
                       "may be missing or old: %s",
                       reads->error.text);
    } else if (reads->read) {
        tt_alarm_clear(&nodes->read_trouble, "each node can be read again");
        if (!tt_nomad_pager_busy(&nodes->list))
            tt_chosen_keys_log_misses(nodes->cluster->scope.keys, TT_SCOPE_NODE,
                                      tt_nomad_lacks_node_key);
    }
    if (tt_timer_is_set(nodes->reads_timer))
        report_nodes(nodes);
}

static void note_whole_list(struct tt_nomad_nodes *nodes, const struct tt_nomad_pager *pager) {
    nodes->poll.whole_index = nodes->poll.index = tt_nomad_pager_bookmark(pager);
    nodes->poll.next_whole_at =
        pager->started_at + tt_list_budget_rest(RECORDS_PER_NODE * pager->records,
                                                nodes->client->watch->resync_interval);
}

static void on_nodes_done(void *context) {
    struct tt_nomad_nodes *nodes = context;
    const struct tt_nomad_pager *pager = &nodes->list;
    if (pager->unchanged) {
        report_nodes(nodes);
        return;
    }
    note_whole_list(nodes, pager);
    bool asked_again = tt_timer_is_set(nodes->timer);
    TT_EACH (const struct tt_node, node, &nodes->directory->nodes)
        if (!(asked_again && pager->ok) && !tt_nomad_node_reader_awaits(nodes->reader, node))
            tt_tracker_await_node(node, false);
    if (tt_nomad_pager_is_whole(pager))
        tt_listing_end(nodes->cluster->tracker, &nodes->listing);
    tt_nomad_node_reader_prune(nodes->reader);
    /* A list with no familiar node may be another cluster's, until a baseline has accepted it. */
    if (pager->ok && (nodes->familiar || nodes->cluster->baseline))
        save_nodes(nodes);
    nodes->cluster->health->bad_records += pager->bad_records;
    tt_health_set_seen(nodes->cluster->health, TT_UNSEEN_NODES, pager->ok);
    tt_health_set_refused(nodes->cluster->health, TT_UNSEEN_NODES,
                          !pager->ok && tt_nomad_pager_is_barred(pager));
    if (pager->denied)
        tt_alarm_raise(
            &nodes->trouble,
            "the token may not read nodes, so counts go without "
            "datacenter, node_class and node_pool, and there is no node.state or --node-tag");
    else if (pager->ok)
        tt_alarm_clear(&nodes->trouble, "the nodes can be read again");
    else if (nodes->cluster->health->connected) /* otherwise all of Nomad may be down */
        tt_alarm_raise(&nodes->trouble, "cannot list nodes: %s", pager->error.text);
    if (!nodes->done || !tt_nomad_node_reader_awaits_any(nodes->reader))
        report_nodes(nodes);
    else
        tt_timer_hasten(nodes->reads_timer, LONGEST_NODE_READS);
}

static void start_list(struct tt_nomad_nodes *nodes, uint64_t unless_index) {
    nodes->familiar = 0;
    nodes->listing = (struct tt_listing){
        .kind = TT_KIND_NODE, .number = tt_listing_begin(nodes->cluster->tracker, TT_KIND_NODE)};
    tt_nomad_pager_start(
        &nodes->list, nodes->api,
        &(struct tt_nomad_query){
            .list = tt_nomad_list_of(TT_NOMAD_NODE, NULL, !nodes->client->settings->usage),
            .unless_index = unless_index,
            .on_record = on_node,
            .on_done = on_nodes_done,
            .context = nodes,
        });
}

static void on_list_due(void *context) {
    struct tt_nomad_nodes *nodes = context;
    if (tt_nomad_pager_busy(&nodes->list) || tt_timer_is_set(nodes->reads_timer))
        tt_timer_set(nodes->timer, NODE_PACE);
    else
        start_list(nodes, 0);
}

static void list_soon(struct tt_nomad_nodes *nodes) {
    int64_t pace = TT_MAX(NODE_PACE, 20 * nodes->list.took);
    tt_timer_hasten(nodes->timer, nodes->list.started_at + pace - tt_clock_steady());
}

static void on_unknown_node(void *context) {
    struct tt_nomad_nodes *nodes = context;
    if (nodes->list.denied)
        tt_tracker_await_no_node(nodes->cluster->tracker);
    else
        list_soon(nodes);
}

static void on_regions(void *context, const struct tt_reply *reply) {
    struct tt_nomad_nodes *nodes = context;
    json_t *regions = tt_reply_json(reply);
    if (json_array_size(regions) == 1)
        tt_tracker_see_region(nodes->cluster->tracker,
                              tt_text_of(json_string_value(json_array_get(regions, 0))));
    else if (regions || tt_nomad_is_denial(reply))
        /* The Datadog monitors group by the cluster's name, and would miss a series with none. */
        tt_tracker_name_cluster(nodes->cluster->tracker, tt_text_of(""));
    json_decref(regions);
}

void tt_nomad_nodes_list(struct tt_nomad_nodes *nodes, uint64_t unless_index,
                         tt_nomad_nodes_done *done, void *context) {
    nodes->done = done;
    nodes->context = context;
    tt_timer_stop(nodes->reads_timer);
    if (!done)
        return;
    if (nodes->client->sends_region && !nodes->directory->region)
        tt_nomad_api_start(
            nodes->api,
            (struct tt_call){.path = "/v1/regions", .on_done = on_regions, .context = nodes},
            &nodes->region_request);
    /* Counts may be waiting for the list that this one replaces. */
    bool is_awaited = tt_nomad_pager_busy(&nodes->list) || tt_timer_is_set(nodes->timer);
    tt_timer_stop(nodes->timer);
    start_list(nodes, is_awaited || !nodes->list.ok ? 0 : unless_index);
}

static void on_polled_node(void *context, const struct tt_nomad_record *record) {
    struct tt_nomad_nodes *nodes = context;
    const struct tt_node *node = tt_table_find(&nodes->directory->nodes, record->node.id);
    /* The address may lead to another cluster by now, whose nodes must not become familiar. */
    if (!node || !node->described) {
        nodes->poll.unknown++;
        return;
    }
    nodes->poll.known++;
    nodes->poll.known_unready += record->node.state != TT_NODE_IS_READY;
    update_node(nodes, record);
}

/* True if nodes have come or gone, or have left the list of those that are not ready. */
static bool needs_new_list(const struct tt_nomad_nodes *nodes) {
    size_t described = 0, unready = 0;
    TT_EACH (const struct tt_node, node, &nodes->directory->nodes) {
        described += node->described;
        unready += node->described && node->state != TT_NODE_IS_READY;
    }
    if (!nodes->poll.lists_all)
        return nodes->poll.known_unready != unready && (nodes->poll.known || !nodes->poll.unknown);
    bool is_same_cluster = nodes->poll.known || !described;
    return is_same_cluster && (nodes->poll.unknown || nodes->poll.known != described);
}

/* When the list begins or ceases to fail, the whole one follows, and reports that. */
static void on_poll_done(void *context) {
    struct tt_nomad_nodes *nodes = context;
    const struct tt_nomad_pager *pager = &nodes->poll.pager;
    bool worked = nodes->list.ok;
    bool has_read = pager->ok && !pager->unchanged;
    if (pager->ok != worked || (has_read && !pager->bad_records && needs_new_list(nodes)))
        list_soon(nodes);
    nodes->poll.index = tt_nomad_pager_bookmark(pager);
    if (has_read && nodes->poll.lists_all)
        note_whole_list(nodes, pager);
    if (pager->ok)
        tt_list_budget_charge(&nodes->poll.budget, pager->took);
    else
        tt_list_budget_charge_failure(&nodes->poll.budget, pager->answered_for);
    int64_t rest = tt_list_budget_next(&nodes->poll.budget, false) - tt_clock_steady();
    tt_timer_set(nodes->poll.timer, TT_MAX(nodes->poll.interval, TT_MAX(rest, pager->retry_after)));
}

static void poll_nodes(void *context) {
    struct tt_nomad_nodes *nodes = context;
    const struct tt_nomad_pager *last = &nodes->list;
    const struct tt_health *health = nodes->cluster->health;
    if (!health->connected || !health->surveyed || tt_nomad_pager_busy(last) ||
        tt_nomad_pager_is_barred(last)) {
        tt_timer_set(nodes->poll.timer, nodes->poll.interval);
        return;
    }
    nodes->poll.lists_all = tt_clock_steady() >= nodes->poll.next_whole_at;
    nodes->poll.known = nodes->poll.known_unready = nodes->poll.unknown = 0;
    struct tt_nomad_list list = tt_nomad_list_of(TT_NOMAD_NODE, NULL, true);
    if (!nodes->poll.lists_all)
        list.path = "/v1/nodes?" ONLY_UNREADY;
    tt_nomad_pager_start(&nodes->poll.pager, nodes->api,
                         &(struct tt_nomad_query){.list = list,
                                                  .unless_index = nodes->poll.lists_all
                                                                      ? nodes->poll.whole_index
                                                                      : nodes->poll.index,
                                                  .on_record = on_polled_node,
                                                  .on_done = on_poll_done,
                                                  .context = nodes});
}

struct tt_nomad_nodes *tt_nomad_nodes_new(struct tt_nomad_client *client,
                                          struct tt_nomad_cluster *cluster) {
    struct tt_nomad_api *api = &client->api;
    struct tt_nomad_nodes *nodes = tt_alloc(sizeof *nodes);
    *nodes = (struct tt_nomad_nodes){
        .api = api,
        .cluster = cluster,
        .directory = tt_tracker_directory(cluster->tracker),
        .familiar_nodes = tt_shelf_open(tt_tracker_shelf(cluster->tracker), &familiar_node),
        .client = client,
        .poll.interval = TT_MAX(client->watch->gauge_interval, LEAST_INTERVAL)};
    nodes->timer = tt_timer_new(tt_http_loop(api->http), on_list_due, nodes);
    nodes->reads_timer = tt_timer_new(tt_http_loop(api->http), report_nodes, nodes);
    nodes->reader =
        tt_nomad_node_reader_new(api, cluster->tracker, cluster->scope.keys, on_nodes_read, nodes);
    tt_nomad_node_reader_want_properties(nodes->reader);
    if (client->watch->once)
        tt_nomad_node_reader_want_events(nodes->reader);
    nodes->poll.timer = tt_timer_new(tt_http_loop(api->http), poll_nodes, nodes);
    tt_timer_set(nodes->poll.timer, nodes->poll.interval);
    tt_tracker_see_region(nodes->cluster->tracker, tt_text_of(api->access->region));
    cluster->on_unknown_node = on_unknown_node;
    cluster->context = nodes;
    return nodes;
}

void tt_nomad_nodes_free(struct tt_nomad_nodes *nodes) {
    tt_nomad_pager_stop(&nodes->list);
    tt_nomad_pager_stop(&nodes->poll.pager);
    tt_http_cancel(&nodes->region_request);
    tt_timer_free(nodes->timer);
    tt_timer_free(nodes->reads_timer);
    tt_nomad_node_reader_free(nodes->reader);
    tt_timer_free(nodes->poll.timer);
    free(nodes);
}
