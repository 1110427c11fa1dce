#include "source/kubernetes/model/nodes.h"

void tt_kube_nodes_init(struct tt_kube_cluster *cluster) {
    static const struct tt_row_type type =
        TT_ROW_TYPE("node history", struct tt_kube_node_history, was_retired);
    cluster->nodes = tt_shelf_open(tt_tracker_shelf(cluster->tracker), &type);
}

const struct tt_kube_node_history *tt_kube_node_history(const struct tt_kube_cluster *cluster,
                                                        struct tt_text name) {
    static const struct tt_kube_node_history none;
    const struct tt_kube_node_history *history =
        name.len ? tt_table_find(&cluster->nodes->table, name) : NULL;
    return history ? history : &none;
}

void tt_kube_nodes_see_shutdown(struct tt_kube_cluster *cluster, struct tt_text name, int64_t time,
                                bool is_dated) {
    if (!time || !name.len)
        return;
    struct tt_kube_node_history *history = tt_rows_ensure(cluster->nodes, name);
    /* The Node, an Event and each pod tell of one shutdown, in any order. */
    int64_t first = TT_MIN(time, history->shutdown_at), last = TT_MAX(time, history->shutdown_at);
    bool is_same = last - first < TT_KUBE_BOOT_TIME &&
                   !(first < history->ready_at && history->ready_at <= last);
    bool says_more = is_dated == history->is_dated ? time == first : is_dated;
    if (is_same ? says_more : time == last) {
        history->shutdown_at = time;
        history->is_dated = is_dated;
    }
    history->is_stale = false;
    tt_saved_update(history);
}

void tt_kube_nodes_age(struct tt_kube_cluster *cluster) {
    const struct tt_table *nodes = &tt_tracker_directory(cluster->tracker)->nodes;
    TT_EACH (struct tt_kube_node_history, history, &cluster->nodes->table) {
        const struct tt_node *node = tt_table_find(nodes, tt_table_key(history));
        bool is_gone = !node || (!node->described && !node->holds);
        if (is_gone && history->is_stale)
            tt_saved_remove(history);
        else
            history->is_stale = is_gone;
    }
}

/* A node registers as not ready, so until it has been ready, that condition is as old as it is. */
static bool looks_new(const struct tt_kube_meta *meta, const struct tt_kube_node *seen) {
    return seen->readiness == TT_KUBE_NODE_UNREPORTED || seen->never_reported ||
           (!seen->is_silent && seen->readiness_since &&
            seen->readiness_since < meta->created_at + TT_MINUTE);
}

static const struct tt_kube_node_history *remember(struct tt_kube_cluster *cluster,
                                                   const struct tt_kube_meta *meta,
                                                   const struct tt_kube_node *seen, bool deleted) {
    struct tt_kube_node_history *history = tt_rows_ensure(cluster->nodes, meta->name);
    bool is_new = history->created_at != meta->created_at;
    bool is_ready = seen->readiness == TT_KUBE_NODE_READY;
    history->created_at = meta->created_at;
    history->is_joining = !is_ready && (is_new ? looks_new(meta, seen) : history->is_joining);
    /* To drain or delete a node that has died does not make its death a plan. */
    if (is_ready || is_new || history->is_joining)
        history->was_retired = seen->cordoned || seen->leaving || (deleted && is_ready);
    if (is_ready)
        history->ready_at = seen->readiness_since;
    history->is_ready = is_ready && !deleted;
    tt_saved_update(history);
    if (seen->is_shutting_down)
        tt_kube_nodes_see_shutdown(cluster, meta->name, seen->readiness_since, true);
    return history;
}

static bool is_spot(const struct tt_kube_meta *meta) {
    static const char *const labels[][2] = {{"cloud.google.com/gke-spot", "true"},
                                            {"cloud.google.com/gke-preemptible", "true"},
                                            {"eks.amazonaws.com/capacityType", "SPOT"},
                                            {"karpenter.sh/capacity-type", "spot"},
                                            {"kubernetes.azure.com/scalesetpriority", "spot"},
                                            {"kubernetes.azure.com/priority", "spot"},
                                            {"node.kubernetes.io/lifecycle", "spot"}};
    for (size_t i = 0; i < TT_COUNT_OF(labels); i++)
        if (tt_text_is(tt_kube_label(meta, labels[i][0]), labels[i][1]))
            return true;
    return false;
}

/* A node that is not ready has died only if nobody expected that, or it stays away too long. */
static void excuse_absence(struct tt_node_report *report, const struct tt_kube_meta *meta,
                           const struct tt_kube_node_history *history) {
    /* Once the machine is off, the control plane writes over the kubelet's last words. */
    bool has_shut_down = history->shutdown_at &&
                         history->shutdown_at >= TT_MAX(history->ready_at, meta->created_at) &&
                         report->down_since < history->shutdown_at + TT_KUBE_BOOT_TIME;
    if (has_shut_down && is_spot(meta)) {
        report->retired = true;
    } else if (has_shut_down) {
        report->due_at = history->shutdown_at + TT_KUBE_BOOT_TIME;
    } else if (history->is_joining) {
        report->state = report->state == TT_NODE_IS_DOWN ? TT_NODE_IS_INELIGIBLE : report->state;
        report->down_since = meta->created_at;
        report->due_at = meta->created_at + TT_KUBE_BOOT_TIME;
    }
}

/* Kubernetes itself has no pools, so each provider has a label of its own. */
static struct tt_text pool_of(const struct tt_kube_meta *meta) {
    static const char *const keys[] = {"karpenter.sh/nodepool", "eks.amazonaws.com/nodegroup",
                                       "cloud.google.com/gke-nodepool",
                                       "kubernetes.azure.com/agentpool"};
    struct tt_text pool = {0};
    for (size_t i = 0; i < TT_COUNT_OF(keys) && pool.len == 0; i++)
        pool = tt_kube_label(meta, keys[i]);
    return pool;
}

static enum tt_node_state state_of(const struct tt_kube_node *seen) {
    if (seen->readiness == TT_KUBE_NODE_NOT_READY)
        return TT_NODE_IS_DOWN;
    if (seen->leaving)
        return TT_NODE_IS_DRAINING;
    return seen->cordoned || seen->readiness == TT_KUBE_NODE_UNREPORTED ? TT_NODE_IS_INELIGIBLE
                                                                        : TT_NODE_IS_READY;
}

void tt_kube_nodes_apply(struct tt_kube_cluster *cluster, const struct tt_kube_meta *meta,
                         const struct tt_kube_node *seen, bool deleted) {
    enum { MILLICORES = 1000 };
    struct tt_node_report report = {
        .id = meta->name,
        .name = meta->name,
        .datacenter = tt_kube_label(meta, "topology.kubernetes.io/zone"),
        .class = tt_kube_label(meta, "node.kubernetes.io/instance-type"),
        .pool = pool_of(meta),
        .retired = seen->cordoned || seen->leaving || seen->is_off,
        .state = state_of(seen),
        .down_since = seen->readiness_since,
        .boot_id = seen->boot_id,
        .created_at = meta->created_at,
        .cpu_per_core = MILLICORES};
    const struct tt_kube_node_history *history = remember(cluster, meta, seen, deleted);
    if (seen->readiness != TT_KUBE_NODE_READY) {
        excuse_absence(&report, meta, history);
    } else if (!deleted) {
        report.fault = seen->fault;
        report.fault_since = seen->fault_since;
    }
    memcpy(report.properties, seen->properties, sizeof report.properties);
    tt_kube_choose_labels(cluster, TT_SCOPE_NODE, meta, report.chosen);
    const struct tt_node *node = tt_tracker_see_node(cluster->tracker, &report);
    if (deleted)
        tt_tracker_remove_node(node);
}
