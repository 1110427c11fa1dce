/* The pods that the scheduler has found no node for: `group.unplaced` and `placement.failed`. */
#ifndef TASKTALLY_SOURCE_KUBERNETES_MODEL_PLACEMENT_H
#define TASKTALLY_SOURCE_KUBERNETES_MODEL_PLACEMENT_H

#include "source/kubernetes/decode/pod.h"
#include "source/kubernetes/model/cluster.h"

struct tt_kube_placements {
    struct tt_kube_cluster *cluster;
    struct tt_table waiting;
};

/* Recalls from the state file which pods have been counted. */
void tt_kube_placements_init(struct tt_kube_placements *placements,
                             struct tt_kube_cluster *cluster);
void tt_kube_placements_free(struct tt_kube_placements *placements);

void tt_kube_placements_see(struct tt_kube_placements *placements, struct tt_unit *unit,
                            const struct tt_kube_pod *pod, bool silent);
void tt_kube_placements_forget(struct tt_kube_placements *placements, const struct tt_unit *unit);

#endif
