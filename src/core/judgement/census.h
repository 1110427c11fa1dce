/* The gauges that describe a cluster as it stands. One pass over the units makes them all. */
#ifndef TASKTALLY_CORE_JUDGEMENT_CENSUS_H
#define TASKTALLY_CORE_JUDGEMENT_CENSUS_H

#include "core/lifecycle/tracker.h"

/* For a census whose gauges nobody is sent. */
extern const struct tt_outlet tt_nowhere;

/* Also evaluates the outliers, finds the problems, and frees names that are no longer used. */
void tt_census_take(struct tt_tracker *tracker, int64_t now, const struct tt_outlet *outlet);

/*
 * The same in two halves, for a caller that has other work to do in between. The tracker may
 * change meanwhile, but only the next census will count that.
 */
void tt_census_count(struct tt_tracker *tracker, int64_t now);
void tt_census_report(struct tt_tracker *tracker, int64_t now, const struct tt_outlet *outlet);

#endif
