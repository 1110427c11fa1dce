/*
 * Two small requests that show whether the API server answers, and whether it is still the same
 * cluster with the same history. One goes before any new connection is believed.
 */
#ifndef TASKTALLY_SOURCE_KUBERNETES_WATCH_PROBE_H
#define TASKTALLY_SOURCE_KUBERNETES_WATCH_PROBE_H

#include "source/kubernetes/watch/feed.h"

struct tt_kube_probe_result {
    bool failed;
    bool busy; /* it failed with 429 */
    int64_t retry_after;
    struct tt_error why;
    bool may_list;        /* the pods that were asked for */
    bool knows_identity;  /* it was read, both now and before */
    bool is_restored;     /* it is the same cluster, at an earlier version */
    const char *mismatch; /* why this is not the history that is known; or NULL */
};

/* Set `done`, and zero the rest. */
struct tt_kube_probe {
    void (*done)(void *context); /* with the context that the feeds share */

    const struct tt_kube_feed *pods;
    uint64_t least_version;
    int64_t identity; /* as last read, or 0 */
    struct tt_kube_probe_result result;
    struct tt_request *request; /* NULL unless it is under way */
};

/* Asks for one pod of this feed, or if the feed is current only for its version. */
void tt_kube_probe_start(struct tt_kube_probe *probe, const struct tt_kube_feed *pods);

#endif
