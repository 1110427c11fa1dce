/* Kubernetes's part of the `check` command. */
#ifndef TASKTALLY_SOURCE_KUBERNETES_CHECK_H
#define TASKTALLY_SOURCE_KUBERNETES_CHECK_H

#include "source/kubernetes/client.h"

void tt_kube_check(void *opened, struct tt_tracker *tracker, struct tt_check *check);

#endif
