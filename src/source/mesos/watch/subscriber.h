/* Keeps the cluster current from the leading master: by its stream, or else by polling. */
#ifndef TASKTALLY_SOURCE_MESOS_WATCH_SUBSCRIBER_H
#define TASKTALLY_SOURCE_MESOS_WATCH_SUBSCRIBER_H

#include "source/mesos/client.h"
#include "source/mesos/model/cluster.h"

struct tt_mesos_subscriber *tt_mesos_subscriber_new(struct tt_mesos_masters *masters,
                                                    struct tt_mesos_cluster *cluster,
                                                    struct tt_health *health,
                                                    const struct tt_watch_settings *settings);
void tt_mesos_subscriber_free(struct tt_mesos_subscriber *subscriber);

#endif
