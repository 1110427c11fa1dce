/* The time for which a receiver has taken nothing, as the status shows it. */
#ifndef TASKTALLY_NET_OUTAGE_H
#define TASKTALLY_NET_OUTAGE_H

#include "tasktally/base/clock.h"
#include "tasktally/base/log.h"

struct tt_outage {
    int64_t since;       /* wall time; 0 while the receiver works */
    struct tt_error why; /* of the latest failure; anyone who can reach --listen may read it */
};

static inline void tt_outage_note(struct tt_outage *outage, const char *why) {
    if (!outage->since)
        outage->since = tt_clock_wall();
    tt_fail(&outage->why, "%s", why);
}

#endif
