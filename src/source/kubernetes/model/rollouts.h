/* Counts the end of each of a Deployment's rollouts once, as `deployment.finished`. */
#ifndef TASKTALLY_SOURCE_KUBERNETES_MODEL_ROLLOUTS_H
#define TASKTALLY_SOURCE_KUBERNETES_MODEL_ROLLOUTS_H

#include "source/kubernetes/decode/workload.h"
#include "source/kubernetes/model/cluster.h"

/* `key` names the Deployment: its namespace, a NUL, and whatever tells it from the others there. */
void tt_kube_rollouts_see(struct tt_kube_cluster *cluster, struct tt_text key, struct tt_job *job,
                          const struct tt_kube_meta *meta, const struct tt_kube_rollout *rollout);

/* The Deployment was deleted, which cancels a rollout that is under way. */
void tt_kube_rollouts_end(struct tt_kube_cluster *cluster, struct tt_text key, struct tt_job *job);

/* Forgets the Deployments that a whole list has left out. How their rollouts ended is not known. */
void tt_kube_rollouts_sweep(struct tt_kube_cluster *cluster, struct tt_text namespace,
                            uint32_t mark);

#endif
