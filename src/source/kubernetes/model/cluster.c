#include "source/kubernetes/model/cluster.h"

#include "source/baseline.h"
#include "source/kubernetes/model/controllers.h"
#include "source/kubernetes/model/evidence.h"
#include "source/kubernetes/model/jobs.h"
#include "source/kubernetes/model/latecomers.h"
#include "source/kubernetes/model/nodes.h"
#include "source/kubernetes/model/pods.h"
#include "source/kubernetes/model/runs.h"
#include "source/kubernetes/model/series.h"

#include <stdlib.h>

/* What has gone is remembered for one to two of these. */
#define AGE (5 * TT_MINUTE)

void tt_kube_cluster_init(struct tt_kube_cluster *cluster, struct tt_tracker *tracker,
                          struct tt_kube_scope scope, bool live) {
    *cluster = (struct tt_kube_cluster){
        .tracker = tracker, .scope = scope, .live = live, .aged_at = live ? tt_clock_steady() : 0};
    cluster->pods = tt_kube_pods_new(cluster);
    tt_kube_controllers_init(cluster);
    tt_kube_nodes_init(cluster);
    tt_kube_series_init(cluster);
}

void tt_kube_cluster_free(struct tt_kube_cluster *cluster) {
    tt_kube_pods_free(cluster->pods);
    tt_kube_jobs_free(cluster);
    tt_kube_runs_prune(cluster, true);
    tt_kube_evidence_free(cluster);
    tt_table_clear(&cluster->owners);
    tt_buf_free(&cluster->key);
    free(cluster->saved.namespace);
}

bool tt_kube_cluster_reads_the_past(const struct tt_kube_cluster *cluster) {
    return cluster->live && (cluster->lists_the_past || tt_baseline_is_due(cluster->tracker));
}

struct tt_position tt_kube_position_of(struct tt_kube_unread unread, uint64_t known,
                                       uint64_t seen) {
    if (!unread.until)
        return (struct tt_position){.earliest = seen, .latest = seen};
    uint64_t latest = seen ? seen : unread.until;
    /* News from among the versions that were read shows that some were missed after all. */
    uint64_t after = TT_MAX(known, unread.after < latest ? unread.after : 0);
    return (struct tt_position){.earliest = TT_MIN(after + 1, latest), .latest = latest};
}

bool tt_kube_cluster_covers(const struct tt_kube_cluster *cluster, struct tt_text namespace) {
    const struct tt_names *wanted = cluster->scope.namespaces;
    if (!wanted || wanted->list.count == 0)
        return true;
    for (size_t i = 0; i < wanted->list.count; i++)
        if (tt_text_is(namespace, wanted->list.items[i]) || strcmp(wanted->list.items[i], "*") == 0)
            return true;
    return false;
}

void tt_kube_choose_labels(const struct tt_kube_cluster *cluster, enum tt_scope scope,
                           const struct tt_kube_meta *meta, struct tt_text values[TT_MAX_CHOSEN]) {
    struct tt_chosen_keys *keys = cluster->scope.keys;
    for (size_t i = 0; tt_chosen_keys_count(keys, scope) && i < meta->labels.count; i++) {
        const struct tt_kube_label *label = &meta->labels.items[i];
        tt_chosen_values_set(values, tt_chosen_keys_match(keys, scope, "", label->key),
                             label->value);
    }
}

static enum tt_kind kind_in_core(enum tt_kube_kind kind) {
    return kind == TT_KUBE_POD    ? TT_KIND_UNIT
           : kind == TT_KUBE_NODE ? TT_KIND_NODE
           : kind == TT_KUBE_JOB  ? TT_KIND_OUTCOME
                                  : TT_KIND_JOB;
}

uint32_t tt_kube_list_begin(struct tt_kube_cluster *cluster, enum tt_kube_kind kind) {
    return kind == TT_KUBE_EVENT ? 0 : tt_listing_begin(cluster->tracker, kind_in_core(kind));
}

size_t tt_kube_list_end(struct tt_kube_cluster *cluster, enum tt_kube_kind kind,
                        struct tt_text namespace, uint32_t mark) {
    if (kind == TT_KUBE_EVENT || kind >= TT_KUBE_KINDS)
        return 0;
    struct tt_listing listing = {kind_in_core(kind), mark, namespace, tt_kube_kinds[kind].group};
    if (kind == TT_KUBE_POD)
        return tt_kube_pods_sweep(cluster->pods, &listing,
                                  cluster->exact_version ? cluster->exact_version : UINT64_MAX);
    if (kind == TT_KUBE_JOB)
        tt_kube_jobs_sweep(cluster, &listing);
    else if (kind != TT_KUBE_NODE)
        tt_kube_controllers_sweep(cluster, kind, &listing);
    else if (tt_tracker_directory(cluster->tracker)->nodes.head)
        tt_chosen_keys_log_misses(cluster->scope.keys, TT_SCOPE_NODE,
                                  "no Kubernetes node has that label");
    tt_listing_end(cluster->tracker, &listing);
    return 0;
}

int64_t tt_kube_cluster_present(const struct tt_kube_cluster *cluster) {
    return cluster->live ? tt_clock_wall() : tt_tracker_newest_time(cluster->tracker);
}

void tt_kube_cluster_settle(struct tt_kube_cluster *cluster) {
    tt_kube_runs_settle(cluster);
    tt_kube_jobs_settle(cluster);
}

void tt_kube_cluster_tick(struct tt_kube_cluster *cluster) {
    int64_t now = tt_clock_steady();
    tt_kube_pods_release(cluster->pods, now);
    if (now - cluster->aged_at < AGE)
        return;
    cluster->aged_at = now;
    if (!cluster->has_past_to_read)
        tt_kube_pods_age(cluster->pods);
    tt_kube_jobs_age(cluster);
    tt_kube_runs_prune(cluster, false);
    tt_kube_nodes_age(cluster);
    tt_kube_latecomers_age(cluster);
    tt_kube_evidence_age(cluster);
}
