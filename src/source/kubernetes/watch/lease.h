/* The lock of --ha: a Lease, with the watermarks in its annotations. */
#ifndef TASKTALLY_SOURCE_KUBERNETES_WATCH_LEASE_H
#define TASKTALLY_SOURCE_KUBERNETES_WATCH_LEASE_H

#include "source/kubernetes/access/api.h"

/* False if Kubernetes would refuse the names. */
bool tt_kube_lease_validate(struct tt_lock_place place, struct tt_error *error);

/* `holder` is borrowed. */
struct tt_lock *tt_kube_lease_new(const struct tt_kube_client *client, const char *holder,
                                  struct tt_lock_listener listener);

/* Reports whether the Lease can be read and written, and changes nothing. */
void tt_kube_lease_check(const struct tt_kube_client *client, struct tt_check *check);

#endif
