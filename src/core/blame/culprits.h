/* Names the culprits among nodes and domains, the strongest first. */
#ifndef TASKTALLY_CORE_BLAME_CULPRITS_H
#define TASKTALLY_CORE_BLAME_CULPRITS_H

#include "core/blame/tally.h"

/* Sets each verdict's `score` and `flagged`. One that is `flagged` already needs a lower score. */
void tt_culprits_find(const struct tt_tally *tally, struct tt_domains *domains);

#endif
