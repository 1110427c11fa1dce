/* Counts what a task did in events that were dropped before anyone saw them. */
#ifndef TASKTALLY_CORE_LIFECYCLE_GAP_H
#define TASKTALLY_CORE_LIFECYCLE_GAP_H

#include "core/lifecycle/task_diff.h"

/*
 * Brings the task up to the report's event number `first_new`, which the caller follows next.
 * `hidden_restarts` are those in the report's total that no event accounts for.
 */
void tt_gap_bridge(struct tt_task_diff *d, const struct tt_task_report *report, size_t first_new,
                   uint32_t hidden_restarts);

#endif
