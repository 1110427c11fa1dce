/* Follows a task's events: counts its starts and restarts, and finds the cause of each. */
#ifndef TASKTALLY_CORE_LIFECYCLE_HISTORY_H
#define TASKTALLY_CORE_LIFECYCLE_HISTORY_H

#include "core/lifecycle/task_diff.h"

/* Takes in the events that the task has not met before. The same report twice counts once. */
void tt_history_follow(struct tt_task_diff *d, const struct tt_task_report *report);

#endif
