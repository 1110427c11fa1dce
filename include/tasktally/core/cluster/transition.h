/* Something to count, on its way from a tracker to the sinks. */
#ifndef TASKTALLY_CORE_CLUSTER_TRANSITION_H
#define TASKTALLY_CORE_CLUSTER_TRANSITION_H

#include "tasktally/core/cluster/directory.h"

/* What helps someone find the allocation behind a count. Never a tag. */
struct tt_detail {
    bool has_exit_code;
    int exit_code, signal;
    const char *message;
    char unit_id[]; /* for a deployment or a placement, the deployment's or the evaluation's */
};

/* Copies both, and cuts a long message. The caller frees it. */
struct tt_detail *tt_detail_new(struct tt_text id, struct tt_text message);

/* The versions of one lane say nothing of how far another has been read. */
enum tt_lane {
    TT_LANE_CHANGES,
    TT_LANE_ABSENCES, /* removals that only a list can ever show */
    TT_LANE_ROLLOUTS, /* where they have an order of their own */
    TT_LANES
};

/* When, in the scheduler's own order, it happened. Two copies share out the counting by this. */
struct tt_position {
    uint64_t earliest, latest;
    uint32_t history;
    enum tt_lane lane;
};

struct tt_transition {
    enum tt_metric_id metric;
    bool flag;           /* `started`, or a deployment's `rollback` */
    const char *outcome; /* `reason`, or a deployment's `status`; static */
    double amount;
    int64_t time;
    int64_t held_since;        /* steady time; set by a copy that cannot send it yet */
    struct tt_subject subject; /* held */
    struct tt_position position;
    struct tt_detail *detail; /* owned, or NULL */
};

struct tt_transitions {
    TT_VECTOR(struct tt_transition) list;
};

/* Takes over the detail, and holds the subject. */
void tt_transitions_add(struct tt_transitions *transitions, const struct tt_transition *transition);
void tt_transition_release(struct tt_transition *transition);

/* Appends all of `from`, leaving it empty. */
void tt_transitions_move(struct tt_transitions *to, struct tt_transitions *from);

/*
 * Adds most counts with the same tags and no detail into the first of them, since naming a series
 * costs far more: without this, the benchmark takes 12% more instructions. The times and positions
 * of the others are lost.
 */
void tt_transitions_combine(struct tt_transitions *transitions);
void tt_transitions_clear(struct tt_transitions *transitions);
void tt_transitions_free(struct tt_transitions *transitions);
void tt_transition_describe(const struct tt_transition *transition,
                            const struct tt_directory *directory, struct tt_point *point);

#endif
