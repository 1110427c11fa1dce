/*
 * What was done to a cluster's jobs and nodes. The tracker finds these changes in what the sources
 * report, and saves the recent ones with its state, so nobody has to give them back to it.
 */
#ifndef TASKTALLY_CORE_CLUSTER_CHANGES_H
#define TASKTALLY_CORE_CLUSTER_CHANGES_H

#include "tasktally/base/table.h"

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

/* What a change does that could cause trouble. The state file holds these numbers. */
enum tt_change_effect {
    TT_EFFECT_NONE,
    TT_EFFECT_SOFTWARE, /* a job or a node runs something else than before */
    TT_EFFECT_START,    /* a node starts afresh */
    TT_EFFECT_GROWTH,   /* a job wants more room */
    TT_EFFECT_ABSENCE,  /* a service no longer serves */
    TT_EFFECTS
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
    /* For judgement. */
    enum tt_change_effect effect;
    const struct tt_cluster_change *earlier; /* the one before, of the same job or node */
};

/* "deployed", "node_joined" and so on. */
const char *tt_cluster_change_kind_name(enum tt_cluster_change_kind kind);

/*
 * Gives each change once, in the order in which they were found, and then NULL. It is good until
 * the loop turns. After a restart the saved ones come again, since a crash may have lost them on
 * their way: whoever keeps them must know them by their `id`.
 */
const struct tt_cluster_change *tt_tracker_take_change(struct tt_tracker *tracker);

/* The latest change of a job or a node. */
struct tt_changed {
    struct tt_entry entry; /* keyed like its job or node */
    const struct tt_cluster_change *latest;
};

/* Of struct tt_changed, for the last two hours. */
const struct tt_table *tt_tracker_changed(const struct tt_tracker *tracker);

/* Finds it by its `id`, or gives NULL. It stays for as long as each round cites it. */
const struct tt_cluster_change *tt_tracker_cite_change(struct tt_tracker *tracker, int64_t id);

#endif
