/* Nodes come, change and go. */
#include "core/cluster/internal.h"

void tt_tracker_see_node_state(const struct tt_node *node, enum tt_node_state state) {
    struct tt_node *own = tt_own(node);
    own->state = state;
    if (state != TT_NODE_IS_DOWN)
        own->down_since = 0;
}

static void see_details(const struct tt_node *node, const struct tt_node_report *report) {
    struct tt_node *own = tt_own(node);
    if (own->state == TT_NODE_IS_DOWN && report->state == TT_NODE_IS_DOWN && report->down_since)
        own->down_since = report->down_since;
    if (report->cpu_per_core > 0)
        own->cpu_per_core = report->cpu_per_core;
    for (size_t i = 0; i < TT_MAX_CHOSEN; i++)
        if (!report->is_partial || !own->chosen[i])
            tt_text_store(&own->chosen[i], report->chosen[i]);
    tt_properties_see(own, report);
}

void tt_tracker_see_node_details(struct tt_tracker *tracker, const struct tt_node *node,
                                 const struct tt_node_report *report) {
    see_details(node, report);
    if (node->described)
        tt_known_nodes_see(tracker, node, report);
}

static void expire(struct tt_node *node, int64_t now) {
    if (!node->due_at || now < node->due_at)
        return;
    node->state = TT_NODE_IS_DOWN;
    node->due_at = 0;
}

void tt_nodes_expire(struct tt_tracker *tracker, int64_t now) {
    TT_EACH (struct tt_node, node, &tracker->directory.nodes)
        expire(node, now);
}

const struct tt_node *tt_tracker_see_node(struct tt_tracker *tracker,
                                          const struct tt_node_report *report) {
    struct tt_node *node = tt_own(tt_tracker_node(tracker, report->id));
    if (report->name.len)
        tt_text_store(&node->name, report->name);
    tt_text_store(&node->datacenter, report->datacenter);
    tt_text_store(&node->class, report->class);
    tt_text_store(&node->pool, report->pool);

    tt_text_store(&node->fault, report->fault);
    node->fault_since = report->fault_since;
    node->is_disconnected = report->is_disconnected;
    bool goes_down = tt_node_is_up(node) && report->state == TT_NODE_IS_DOWN && !report->retired &&
                     !report->due_at;
    int64_t down_at = report->down_since ? report->down_since : tt_tracker_present(tracker);
    tt_records_note_downs(tracker, node, goes_down ? down_at : 0, &report->downs);
    tt_tracker_see_node_state(node, report->state);
    see_details(node, report);
    node->due_at = report->due_at;
    if (node->due_at)
        node->down_since = report->down_since;
    tt_tracker_see_time(tracker,
                        TT_MAX(node->down_since, TT_MAX(node->fault_since, report->downs.at[0])));
    expire(node, tt_tracker_present(tracker));
    node->retired = report->retired;
    node->described = true;
    node->awaited = false;
    node->seen_in = tracker->listings[TT_KIND_NODE];
    tt_known_nodes_see(tracker, node, report);
    return node;
}

void tt_tracker_remove_node(const struct tt_node *node) {
    struct tt_node *own = tt_own(node);
    if (own->described)
        own->state = TT_NODE_IS_DOWN;
    own->has_just_gone |= own->described;
    own->described = false;
}

bool tt_tracker_ask_about_node(const struct tt_node *node) {
    struct tt_node *own = tt_own(node);
    if (own->described || own->asked_about)
        return false;
    own->asked_about = own->awaited = true;
    return true;
}

void tt_tracker_await_node(const struct tt_node *node, bool awaited) {
    ((struct tt_node *)tt_own(node))->awaited = awaited;
}

void tt_tracker_await_no_node(struct tt_tracker *tracker) {
    TT_EACH (struct tt_node, node, &tracker->directory.nodes)
        node->awaited = false;
}

bool tt_tracker_awaits_nodes(const struct tt_tracker *tracker) {
    for (size_t i = 0; i < tracker->pending.list.count; i++) {
        const struct tt_node *node = tracker->pending.list.items[i].subject.node;
        if (node && node->awaited)
            return true;
    }
    return false;
}
