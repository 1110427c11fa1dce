/*
 * Keeps the memory of ended launches bounded. A master goes on listing a launch long after its end,
 * so one that has been forgotten would be counted again. A horizon prevents that: what happened up
 * to that time is either remembered, or not to be counted.
 *
 * Each clock has its own horizon, made from its own times, so a wrong clock hides nothing. A shared
 * horizon stands in where that cannot be enough: for an agent that we know nothing of, and for one
 * that registers again, since it brings back old launches that no baseline has shown.
 */
#ifndef TASKTALLY_SOURCE_MESOS_MODEL_HORIZON_H
#define TASKTALLY_SOURCE_MESOS_MODEL_HORIZON_H

#include "source/mesos/model/cluster.h"

enum { TT_MESOS_MAX_REMEMBERED = 100000 };

/* True if `time`, which a launch on `node` was given, is not after its clock's horizon. */
bool tt_mesos_is_past(struct tt_mesos_cluster *cluster, const struct tt_node *node, int64_t time);

/* Call for each record of a registered agent. */
void tt_mesos_note_registration(struct tt_mesos_cluster *cluster,
                                const struct tt_mesos_agent *agent);

/* Call after each snapshot. All that a baseline has shown becomes the past. */
void tt_mesos_settle_horizons(struct tt_mesos_cluster *cluster, bool baseline, bool whole);

/* Forgets the launches that have been over for a day, and the oldest of those beyond the cap. */
void tt_mesos_forget_launches(struct tt_mesos_cluster *cluster);

/* Call once the clocks have been restored. */
void tt_mesos_horizons_restore(struct tt_mesos_cluster *cluster);

#endif
