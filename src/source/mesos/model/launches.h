/*
 * Turns task records into units, one for each launch. Task IDs are reused, so the newest launch of
 * an ID has the unit "FRAMEWORK/ID", and each earlier one "FRAMEWORK/ID/TIME", by its first status.
 */
#ifndef TASKTALLY_SOURCE_MESOS_MODEL_LAUNCHES_H
#define TASKTALLY_SOURCE_MESOS_MODEL_LAUNCHES_H

#include "source/mesos/model/cluster.h"

/* A task record with its names made, small enough to keep for a whole snapshot. */
struct tt_launch {
    struct tt_known_framework *framework;
    struct tt_node *node;
    struct tt_text id;
    struct tt_text names; /* as tt_mesos_task_names gives them */
    struct tt_text message;
    struct tt_mesos_progress progress;
    float reserved[TT_RESOURCE_COUNT];
};

enum tt_launch_origin { TT_FROM_SNAPSHOT, TT_FROM_ADDED, TT_FROM_UPDATED };

/*
 * A snapshot's launches must come in order of their first status, those without one last. False for
 * an update of an unknown task, which only moves the cluster's clock.
 */
bool tt_mesos_apply_launch(struct tt_mesos_cluster *cluster, const struct tt_launch *launch,
                           enum tt_launch_origin origin);

/* Live launches that a whole snapshot lacks leave the gauges; they do not end. */
void tt_mesos_end_snapshot(struct tt_mesos_cluster *cluster, bool whole);

/* Keeps the memory of ended launches bounded. */
void tt_mesos_forget_launches(struct tt_mesos_cluster *cluster);

/* Rebuilds what follows from the units that the checkpoint has loaded. */
void tt_mesos_launches_restore(struct tt_mesos_cluster *cluster);

/* Mesos never restarts a task. A failed or lost launch claims the next one of its name as its
 * restart. */
void tt_mesos_claim(struct tt_mesos_cluster *cluster, const struct tt_unit *unit);
void tt_mesos_redeem_claim(struct tt_mesos_cluster *cluster, const struct tt_unit *unit,
                           int64_t launched_at, struct tt_observation *seen);
void tt_mesos_claims_expire(struct tt_mesos_cluster *cluster, int64_t now);

#endif
