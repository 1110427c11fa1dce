/* Keeps the cluster current from the leading master: by its stream, or else by polling. */
#ifndef TASKTALLY_SOURCE_MESOS_LEADER_H
#define TASKTALLY_SOURCE_MESOS_LEADER_H

#include "tasktally/source/mesos/cluster.h"
#include "tasktally/source/mesos/watcher.h"

struct tt_mesos_leader *tt_mesos_leader_new(struct tt_mesos_masters *masters,
                                            struct tt_mesos_cluster *cluster,
                                            struct tt_health *health,
                                            const struct tt_mesos_settings *settings);
void tt_mesos_leader_free(struct tt_mesos_leader *leader);

#endif
