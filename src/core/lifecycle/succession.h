/*
 * Carries a streak of failures from a unit to the one that replaces it. A list gives units in any
 * order, so the links are only noted as they come, and followed later, oldest first.
 */
#ifndef TASKTALLY_CORE_LIFECYCLE_SUCCESSION_H
#define TASKTALLY_CORE_LIFECYCLE_SUCCESSION_H

#include "core/lifecycle/unit.h"

/* All zero is empty. */
struct tt_successions {
    TT_VECTOR(struct tt_succession) links;
};

void tt_successions_note(struct tt_successions *successions, const struct tt_unit *heir,
                         struct tt_text forerunner);

/* Follows and forgets every link. The units that it changes are marked in the journal. */
void tt_successions_follow(struct tt_successions *successions, const struct tt_table *units,
                           struct tt_journal *journal);

#endif
