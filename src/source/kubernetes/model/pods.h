/* Takes pods into the tracker: decides what is news, waits for evidence, and removes. */
#ifndef TASKTALLY_SOURCE_KUBERNETES_MODEL_PODS_H
#define TASKTALLY_SOURCE_KUBERNETES_MODEL_PODS_H

#include "source/kubernetes/decode/pod.h"
#include "source/kubernetes/model/cluster.h"

/* Pods, Jobs and Events come on watches of their own, in no order among them. */
#define TT_KUBE_PATIENCE (2 * TT_SECOND)

enum tt_kube_news { TT_KUBE_LISTED, TT_KUBE_ADDED, TT_KUBE_CHANGED, TT_KUBE_DELETED };

struct tt_kube_pods *tt_kube_pods_new(struct tt_kube_cluster *cluster);

/* Counts those that wait first. */
void tt_kube_pods_free(struct tt_kube_pods *pods);
void tt_kube_pods_apply(struct tt_kube_pods *pods, const struct tt_kube_pod *pod,
                        enum tt_kube_news news);

/*
 * Counts a pod that the list under way lacks. It is removed at once if its end is known, and else
 * by the end of that list.
 */
void tt_kube_pods_recall(struct tt_kube_pods *pods, const struct tt_kube_pod *pod,
                         struct tt_kube_unread unread, bool has_ended);

/* Whether the pod with this unit's ID was removed lately. */
bool tt_kube_pods_was_removed(struct tt_kube_pods *pods, struct tt_text id);

/* See tt_kube_list_end. A pod that is known at a later version than `as_of` stays. */
size_t tt_kube_pods_sweep(struct tt_kube_pods *pods, const struct tt_listing *listing,
                          uint64_t as_of);

/* Counts the pods whose wait is over by that steady time; with INT64_MAX, all that wait. */
void tt_kube_pods_release(struct tt_kube_pods *pods, int64_t due_by);

/*
 * The version of the oldest frame that waits, or 0. A version that is saved to resume from after a
 * restart must be lower. The frames that then come again count nothing.
 */
uint64_t tt_kube_pods_oldest_held(const struct tt_kube_pods *pods);

/* Forgets the pods that had been removed by the last call. */
void tt_kube_pods_age(struct tt_kube_pods *pods);

#endif
