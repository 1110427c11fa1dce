/* The recent changes of jobs and nodes. */
#include "core/cluster/internal.h"

const char *tt_cluster_change_kind_name(enum tt_cluster_change_kind kind) {
    static const char *const names[TT_CHANGE_KINDS] = {[TT_CHANGE_DEPLOYED] = "deployed",
                                                       [TT_CHANGE_REVERTED] = "reverted",
                                                       [TT_CHANGE_SCALED] = "scaled",
                                                       [TT_CHANGE_STOPPED] = "stopped",
                                                       [TT_CHANGE_NODE_JOINED] = "node_joined",
                                                       [TT_CHANGE_NODE_REBOOTED] = "node_rebooted",
                                                       [TT_CHANGE_NODE_CHANGED] = "node_changed",
                                                       [TT_CHANGE_DRAINED] = "drained",
                                                       [TT_CHANGE_NODE_REMOVED] = "node_removed"};
    return names[kind];
}

const struct tt_cluster_change *tt_tracker_take_change(struct tt_tracker *tracker) {
    (void)tracker;
    return NULL;
}
