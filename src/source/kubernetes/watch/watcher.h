/* Keeps a tracker up to date with a Kubernetes cluster. It decides which feed is read, and when. */
#ifndef TASKTALLY_SOURCE_KUBERNETES_WATCH_WATCHER_H
#define TASKTALLY_SOURCE_KUBERNETES_WATCH_WATCHER_H

#include "source/baseline.h"
#include "source/connection.h"
#include "source/kubernetes/watch/probe.h"

/* Only `check` looks inside. */
struct tt_kube_watcher {
    struct tt_source source;
    struct tt_kube_cluster cluster;
    struct tt_kube_feeding feeding;
    struct tt_kube_feed *feeds; /* in the order of the kinds, so those of pods are last */
    size_t feed_count, first_of_pods;
    struct tt_connection connection;
    struct tt_contact contact;
    struct tt_kube_probe probe;
    struct tt_timer *timer;

    /* These times are steady ones. */
    int64_t probed_at;
    int64_t trusted_until; /* requests may start without another probe */
    int64_t paused_until;
    int64_t gap;          /* the longest among the namespaces since it was last in sync; or 0 */
    int64_t gap_began_at; /* the earliest steady time that those may reach back to */
    bool may_list_pods, after_outage;
    unsigned logged_refusals;

    bool quiet;          /* `check` reports in its own words */
    struct tt_error why; /* it last went blind */
};

/* What there is to say of a --node-tag that matches nothing. */
extern const char tt_kube_lacks_node_key[];

/* Raises the soft limit on open files to what a watcher of these needs. False if it cannot. */
bool tt_kube_reserve_descriptors(const struct tt_names *namespaces, struct tt_error *error);

struct tt_source *tt_kube_watcher_new(struct tt_kube_client *client, struct tt_tracker *tracker);

#endif
