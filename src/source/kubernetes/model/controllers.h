/*
 * Deployments, StatefulSets, DaemonSets and CronJobs describe the jobs that their pods belong to.
 * Objects of several kinds can share a job by their name, and those of one kind by the job label.
 */
#ifndef TASKTALLY_SOURCE_KUBERNETES_MODEL_CONTROLLERS_H
#define TASKTALLY_SOURCE_KUBERNETES_MODEL_CONTROLLERS_H

#include "source/kubernetes/decode/workload.h"
#include "source/kubernetes/model/cluster.h"

/* Set the first member, and zero the rest. */
struct tt_kube_controllers {
    struct tt_kube_cluster *cluster;
    struct tt_table objects, teams;
    struct tt_buf key;
};

void tt_kube_controllers_free(struct tt_kube_controllers *controllers);
void tt_kube_controllers_apply(struct tt_kube_controllers *controllers, enum tt_kube_kind kind,
                               const struct tt_kube_meta *meta, const struct tt_kube_workload *seen,
                               bool deleted);

/* See tt_kube_list_end. */
void tt_kube_controllers_sweep(struct tt_kube_controllers *controllers, enum tt_kube_kind kind,
                               struct tt_text namespace, uint32_t mark);

#endif
