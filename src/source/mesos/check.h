/* Tries each master and agent, and says what to mend. */
#ifndef TASKTALLY_SOURCE_MESOS_CHECK_H
#define TASKTALLY_SOURCE_MESOS_CHECK_H

#include "source/mesos/client.h"

void tt_mesos_check(void *opened, struct tt_tracker *tracker, struct tt_check *check);

#endif
