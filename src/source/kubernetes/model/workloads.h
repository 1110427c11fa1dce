/* Nodes, Deployments, StatefulSets, DaemonSets and CronJobs: what stands around the pods. */
#ifndef TASKTALLY_SOURCE_KUBERNETES_MODEL_WORKLOADS_H
#define TASKTALLY_SOURCE_KUBERNETES_MODEL_WORKLOADS_H

#include "source/kubernetes/decode/pod.h"
#include "source/kubernetes/model/cluster.h"

struct tt_kube_workloads *tt_kube_workloads_new(struct tt_kube_cluster *cluster);
void tt_kube_workloads_free(struct tt_kube_workloads *workloads);

/* Reads one object, with its metadata into the cleared `meta`, and changes nothing yet. */
void tt_kube_workloads_read(struct tt_kube_workloads *workloads, enum tt_kube_kind kind,
                            struct tt_json *json, struct tt_kube_meta *meta);

/* Takes in the object just read. It was sound, has a name, and is in a namespace that is wanted. */
void tt_kube_workloads_apply(struct tt_kube_workloads *workloads, enum tt_kube_kind kind,
                             const struct tt_kube_meta *meta, bool deleted);

/* See tt_kube_list_end. */
void tt_kube_workloads_sweep(struct tt_kube_workloads *workloads, enum tt_kube_kind kind,
                             struct tt_text namespace, uint32_t mark);

/* After each record of a pod, also one that a list repeats; and before its unit is removed. */
void tt_kube_workloads_see_pod(struct tt_kube_workloads *workloads, struct tt_unit *unit,
                               const struct tt_kube_pod *pod, bool silent);
void tt_kube_workloads_forget_pod(struct tt_kube_workloads *workloads, struct tt_unit *unit);

#endif
