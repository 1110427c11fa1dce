/* Failures that come together on one node say more than the same ones spread over the window. */
#ifndef TASKTALLY_CORE_BLAME_TIMING_H
#define TASKTALLY_CORE_BLAME_TIMING_H

#include "core/blame/tally.h"

/* One node's cells in each slice of the window: all of them, and those that are to be weighed. */
struct tt_timing {
    uint32_t all[TT_SLICES], telling[TT_SLICES];
    uint32_t unhealthy, telling_unhealthy; /* of its cells, those of failed checks */
};

/* What their timing adds to the node's score. */
double tt_timing_gain(const struct tt_timing *timing, const struct tt_tally *tally);

#endif
