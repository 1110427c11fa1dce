/* Whether what a tracker knows is fit to count from, or a silent baseline must come first. */
#ifndef TASKTALLY_CORE_CONTINUITY_H
#define TASKTALLY_CORE_CONTINUITY_H

#include "tasktally/core/tracker.h"

bool tt_continuity_holds(struct tt_tracker *tracker);

/* False asks for a baseline; true says that one is complete. */
void tt_continuity_set(struct tt_tracker *tracker, bool holds);

/* Logs and returns true if the last contact is longer ago than `limit`. */
bool tt_continuity_expired(struct tt_tracker *tracker, int64_t now, int64_t limit);

/* The cluster was in view at `now`. That is saved only once it has moved by `step`. */
void tt_continuity_contact(struct tt_tracker *tracker, int64_t now, int64_t step);

/* When reading stops: saves the last contact exactly. */
void tt_continuity_leave(struct tt_tracker *tracker, bool still_in_view);

#endif
