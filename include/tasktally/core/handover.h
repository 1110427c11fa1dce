/*
 * Shares out the counting between copies that watch one cluster. Before it sends, the leader
 * records marks that cover what it sends; its successor sends only what surely lies beyond them.
 */
#ifndef TASKTALLY_CORE_HANDOVER_H
#define TASKTALLY_CORE_HANDOVER_H

#include "tasktally/core/transition.h"

struct tt_marks {
    uint64_t changes;  /* nothing that happened after this version has been sent */
    uint64_t absences; /* nor any removal after this one */
};

/*
 * Removes what the marks cover, and returns how many of those a predecessor may not have sent.
 * With `keep_unsure`, as a standby trims its store, those stay.
 */
uint64_t tt_handover_sift(struct tt_transitions *transitions, struct tt_marks marks,
                          bool keep_unsure);

/* Raises the marks to cover the transitions. */
void tt_handover_cover(struct tt_marks *marks, const struct tt_transitions *transitions);

#endif
