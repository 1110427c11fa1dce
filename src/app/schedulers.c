#include "app/schedulers.h"

/* The first is watched if no other is named, and reads the saved files that none recognises. */
#define SCHEDULERS(EACH)                                                                           \
    EACH(tt_nomad)                                                                                 \
    EACH(tt_kubernetes)                                                                            \
    EACH(tt_mesos)

#define DECLARE(scheduler) extern const struct tt_scheduler scheduler;
#define ADDRESS(scheduler) &scheduler,

SCHEDULERS(DECLARE)

const struct tt_scheduler *const tt_schedulers[] = {SCHEDULERS(ADDRESS)};
const size_t tt_scheduler_count = TT_COUNT_OF(tt_schedulers);

_Static_assert(TT_COUNT_OF(tt_schedulers) <= TT_MAX_SCHEDULERS, "raise TT_MAX_SCHEDULERS");
