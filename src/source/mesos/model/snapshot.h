/*
 * Holds a snapshot's tasks and frameworks until its end. The tasks come in no order, and before the
 * frameworks that name them. The frameworks wait because only the end shows whether the snapshot
 * is a master's, and an agent's figures for a framework are not the whole.
 */
#ifndef TASKTALLY_SOURCE_MESOS_MODEL_SNAPSHOT_H
#define TASKTALLY_SOURCE_MESOS_MODEL_SNAPSHOT_H

#include "source/mesos/model/launches.h"

struct tt_mesos_snapshot *tt_mesos_snapshot_new(void);
void tt_mesos_snapshot_free(struct tt_mesos_snapshot *snapshot);

/* Copies the launch's text. */
void tt_mesos_snapshot_add_launch(struct tt_mesos_snapshot *snapshot, struct tt_launch launch,
                                  bool lacks_framework);
size_t tt_mesos_snapshot_count(const struct tt_mesos_snapshot *snapshot);

/* Gives a framework to the launches from number `first` on that lack one. */
void tt_mesos_snapshot_set_framework(struct tt_mesos_snapshot *snapshot, size_t first,
                                     struct tt_known_framework *framework);

/* Notes the launches' times, and puts them in the order in which they must be applied. */
void tt_mesos_snapshot_sort(struct tt_mesos_snapshot *snapshot, struct tt_mesos_cluster *cluster,
                            bool whole);

/* Applies the launches, and frees each at once, so that its unit can use the memory. */
void tt_mesos_snapshot_drain(struct tt_mesos_snapshot *snapshot,
                             void (*apply)(void *context, const struct tt_launch *launch),
                             void *context);

/* Keeps the arguments of tt_mesos_describe_framework, and makes those calls later. */
void tt_mesos_snapshot_add_framework(struct tt_mesos_snapshot *snapshot,
                                     struct tt_known_framework *known,
                                     const struct tt_mesos_framework *seen, bool present);
void tt_mesos_snapshot_describe_frameworks(const struct tt_mesos_snapshot *snapshot,
                                           struct tt_mesos_cluster *cluster);
void tt_mesos_snapshot_clear(struct tt_mesos_snapshot *snapshot);

#endif
