/* What the credentials may not read, what that costs, and the role that would mend it. */
#ifndef TASKTALLY_SOURCE_KUBERNETES_WATCH_PERMISSIONS_H
#define TASKTALLY_SOURCE_KUBERNETES_WATCH_PERMISSIONS_H

#include "source/kubernetes/watch/feed.h"

/* Each is a bit for each kind. */
struct tt_kube_refusals {
    unsigned lists, watches;
};

struct tt_kube_refusals tt_kube_refusals_of(const struct tt_kube_feed *feeds, size_t count);

/* What cannot be told without this kind, as a clause that follows "so". */
const char *tt_kube_cost_of_lacking(enum tt_kube_kind kind);

/* Appends one sentence on all the kinds that have a bit. */
void tt_kube_put_costs(struct tt_buf *text, unsigned kinds);

/* Appends a ClusterRole for those kinds, in YAML. */
void tt_kube_put_role(struct tt_buf *text, unsigned kinds, bool with_identity);

#endif
