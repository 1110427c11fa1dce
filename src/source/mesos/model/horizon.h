/*
 * Keeps the memory of ended launches bounded. A master goes on listing a launch long after its end,
 * so one that has been forgotten would be counted again. The horizon prevents that: what happened
 * up to that time is either remembered, or not to be counted.
 */
#ifndef TASKTALLY_SOURCE_MESOS_MODEL_HORIZON_H
#define TASKTALLY_SOURCE_MESOS_MODEL_HORIZON_H

#include "source/mesos/model/cluster.h"

enum { TT_MESOS_MAX_REMEMBERED = 100000 };

int64_t tt_mesos_horizon(struct tt_mesos_cluster *cluster);
void tt_mesos_raise_horizon(struct tt_mesos_cluster *cluster, int64_t time);

/* Forgets the launches that have been over for a day, and the oldest of those beyond the cap. */
void tt_mesos_forget_launches(struct tt_mesos_cluster *cluster);

#endif
