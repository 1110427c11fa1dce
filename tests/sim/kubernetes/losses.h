/*
 * The losses that are particular to Kubernetes. A watch that can resume loses nothing, so each of
 * them needs a list that the daemon was forced to read: by a 410, or by its own start.
 */
#ifndef TASKTALLY_SIM_KUBERNETES_LOSSES_H
#define TASKTALLY_SIM_KUBERNETES_LOSSES_H

#include "../machine/process.h"
#include "kubelet.h"

void kube_losses_note_removal(const struct kube_pod *pod);

/* For each watch that is cut while frames are on their way. */
void kube_losses_note_cut(void);

/* True if a cut may have fallen between the pod's creation and its placement. */
bool kube_may_be_known_as_unplaced(const struct kube_pod *pod);

/* For each 410 for pods, and each list of the present pods. */
void kube_losses_note_expiry(void);
void kube_losses_note_list(const struct copy *client);

#endif
