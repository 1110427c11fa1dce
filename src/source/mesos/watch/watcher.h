/* Follows Mesos: the leading master's tasks, the daemons' own metrics, and the agents' usage. */
#ifndef TASKTALLY_SOURCE_MESOS_WATCH_WATCHER_H
#define TASKTALLY_SOURCE_MESOS_WATCH_WATCHER_H

#include "source/mesos/client.h"

/* Borrows both. With no masters, it reads the agents alone. */
struct tt_source *tt_mesos_watcher_new(struct tt_mesos_client *client, struct tt_tracker *tracker);

#endif
