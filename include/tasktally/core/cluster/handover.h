/*
 * Shares out the counting between copies that watch one cluster. Before it sends, the leader
 * records watermarks that cover what it sends; its successor sends only what surely lies beyond
 * them.
 */
#ifndef TASKTALLY_CORE_CLUSTER_HANDOVER_H
#define TASKTALLY_CORE_CLUSTER_HANDOVER_H

#include "tasktally/core/cluster/transition.h"

/* In each lane, nothing that happened after this version has been sent. */
struct tt_watermarks {
    uint64_t of[TT_LANES];
};

#define TT_KEEP_NO_UNSURE INT64_MAX

/*
 * Removes what the watermarks cover, and returns how many of those a predecessor may not have sent.
 * What they cover only in part stays if it was first held after `keep_unsure_after`.
 */
uint64_t tt_handover_sift(struct tt_transitions *transitions, struct tt_watermarks watermarks,
                          int64_t keep_unsure_after);

/* Removes the changes that had happened by version `to` but not by `from`, and counts them. */
uint64_t tt_handover_remove_between(struct tt_transitions *transitions, uint64_t from, uint64_t to);

/* Raises the watermarks to cover the transitions that were first held by that time. */
void tt_handover_cover(struct tt_watermarks *watermarks, const struct tt_transitions *transitions,
                       int64_t held_by);

/* Moves those that the watermarks cover to the end of `to`. */
void tt_handover_take_covered(struct tt_transitions *to, struct tt_transitions *from,
                              struct tt_watermarks watermarks);

#endif
