/* Follows Mesos: the leading master's tasks, the daemons' own metrics, and the agents' usage. */
#ifndef TASKTALLY_SOURCE_MESOS_WATCH_WATCHER_H
#define TASKTALLY_SOURCE_MESOS_WATCH_WATCHER_H

#include "source/mesos/decode/names.h"
#include "source/mesos/watch/masters.h"
#include "source/source.h"

struct tt_mesos_settings {
    int64_t resync_interval, stream_timeout, max_catch_up, gauge_interval, usage_interval;
    bool raw_usage;
};

/* Borrows all. With no masters, it reads the agents alone. */
struct tt_source *tt_mesos_watcher_new(struct tt_mesos_masters *masters, struct tt_tracker *tracker,
                                       struct tt_mesos_namer *namer,
                                       const struct tt_mesos_settings *settings);

#endif
