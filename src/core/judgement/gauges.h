/* Sends what a census has found. */
#ifndef TASKTALLY_CORE_JUDGEMENT_GAUGES_H
#define TASKTALLY_CORE_JUDGEMENT_GAUGES_H

#include "core/lifecycle/tracker.h"

void tt_gauges_emit(struct tt_tracker *tracker, int64_t now, const struct tt_outlet *outlet);

#endif
