/*
 * What was done to a cluster's jobs and nodes. The tracker finds these changes in what the sources
 * report, and saves the recent ones with its state, so nobody has to give them back to it.
 */
#ifndef TASKTALLY_CORE_CLUSTER_CHANGES_H
#define TASKTALLY_CORE_CLUSTER_CHANGES_H

#include <stdbool.h>
#include <stdint.h>

struct tt_tracker;

/* The state file holds these numbers. */
enum tt_cluster_change_kind {
    TT_CHANGE_DEPLOYED,
    TT_CHANGE_REVERTED,
    TT_CHANGE_SCALED,
    TT_CHANGE_STOPPED,
    TT_CHANGE_NODE_JOINED,
    TT_CHANGE_NODE_REBOOTED,
    TT_CHANGE_NODE_CHANGED,
    TT_CHANGE_DRAINED,
    TT_CHANGE_NODE_REMOVED,
    TT_CHANGE_KINDS
};

/* It has only names, so it outlives its job or node. */
struct tt_cluster_change {
    /* Above 0. It is the same whenever this change is seen again, though its time may differ. */
    int64_t id;
    int64_t time;
    enum tt_cluster_change_kind kind;
    const char *namespace, *job; /* NULL for a node's */
    const char *group;           /* only where it stands alone, as "deployment"; or NULL */
    const char *node, *node_id;  /* NULL for a job's */
    const char *summary;         /* "web was deployed as version 12 (web:1.4 to web:1.5)" */
    /* What follows "after": "version 12 (web:1.4 to web:1.5)", "node-3 rebooted into kernel 6.8".
     * A job's change reads so in that job's own problems. In any other, use the summary. */
    const char *phrase;
    bool is_past; /* a first look found it, so it is for the history, but no news */
};

/* "deployed", "node_joined" and so on. */
const char *tt_cluster_change_kind_name(enum tt_cluster_change_kind kind);

/*
 * Gives each change once, in the order in which they were found, and then NULL. It is good until
 * the loop turns. After a restart the saved ones come again, since a crash may have lost them on
 * their way: whoever keeps them must know them by their `id`.
 */
const struct tt_cluster_change *tt_tracker_take_change(struct tt_tracker *tracker);

#endif
