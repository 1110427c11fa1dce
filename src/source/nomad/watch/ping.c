#include "source/nomad/watch/ping.h"

static void finish(struct tt_nomad_ping *ping, enum tt_ping_result result) {
    ping->suspicious &= result == TT_PING_FAILED;
    ping->done(ping->context, result);
}

static void on_record(void *context, const struct tt_nomad_record *record) {
    struct tt_nomad_ping *ping = context;
    struct tt_tracker *tracker = ping->cluster->tracker;
    const struct tt_observation *seen = &record->allocation;
    bool on_known_node = tt_table_find(&tt_tracker_directory(tracker)->nodes, seen->node_id);
    ping->any_known |= tt_tracker_find(tracker, seen->id) || (on_known_node && !ping->suspicious);
    ping->any_watched |= tt_nomad_watches(ping->cluster->scope.namespaces, seen->namespace);
}

static void on_done(void *context);

static void list_allocations(struct tt_nomad_ping *ping, enum tt_list_extent extent) {
    struct tt_nomad_query query = {
        .list = tt_nomad_list_of(TT_NOMAD_ALLOCATION, ping->cluster->scope.namespaces, true),
        .on_record = on_record,
        .on_done = on_done,
        .context = ping};
    query.list.extent = extent;
    if (extent == TT_FIRST_RECORD) {
        query.least_index = ping->cluster->high;
        query.idle_limit = 10 * TT_SECOND;
    }
    ping->any_known = ping->any_watched = false;
    tt_nomad_pager_start(&ping->pager, ping->api, &query);
}

/* Nodes can all be replaced in a moment, but one allocation that we know proves the cluster. */
static void search_allocations(struct tt_nomad_ping *ping) {
    ping->suspicious = true;
    list_allocations(ping, TT_WHOLE_LIST);
}

static void on_nodes(void *context, const struct tt_nomad_pager *nodes, size_t familiar) {
    struct tt_nomad_ping *ping = context;
    bool unfamiliar = nodes->ok && nodes->records ? familiar == 0 : ping->any_watched;
    if (unfamiliar)
        search_allocations(ping);
    else
        finish(ping, TT_PING_GOOD);
}

static void on_done(void *context) {
    struct tt_nomad_ping *ping = context;
    if (ping->pager.query.list.extent == TT_WHOLE_LIST) {
        finish(ping, !ping->pager.ok   ? TT_PING_FAILED
                     : ping->any_known ? TT_PING_GOOD
                                       : TT_PING_OTHER_CLUSTER);
        return;
    }
    /* Once may be a cache, or a leader a moment behind the follower that we stream from. */
    ping->times_back = ping->pager.went_back ? ping->times_back + 1 : 0;
    if (ping->times_back >= 2)
        finish(ping, TT_PING_REWOUND);
    else if (!ping->pager.ok)
        finish(ping, TT_PING_FAILED);
    else if (ping->suspicious)
        search_allocations(ping);
    else if (ping->identify && !ping->any_known &&
             tt_tracker_directory(ping->cluster->tracker)->nodes.head)
        tt_nomad_nodes_list(ping->nodes, 0, on_nodes, ping);
    else
        finish(ping, TT_PING_GOOD);
}

void tt_nomad_ping_take(struct tt_nomad_ping *ping, bool identify) {
    ping->identify = identify;
    list_allocations(ping, TT_FIRST_RECORD);
}
