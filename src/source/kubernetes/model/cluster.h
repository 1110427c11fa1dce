/* What is known of a Kubernetes cluster. It has no sockets or timers: `replay` uses it too. */
#ifndef TASKTALLY_SOURCE_KUBERNETES_MODEL_CLUSTER_H
#define TASKTALLY_SOURCE_KUBERNETES_MODEL_CLUSTER_H

#include "source/kubernetes/decode/kinds.h"
#include "source/kubernetes/decode/meta.h"
#include "tasktally/core/cluster/reports.h"
#include "tasktally/core/metrics/chosen_keys.h"

/* How often a watcher calls tt_kube_cluster_tick. */
#define TT_KUBE_TICK (250 * TT_MILLISECOND)

/* All of it is borrowed, and any pointer may be NULL. */
struct tt_kube_scope {
    const struct tt_names *namespaces; /* none for all */
    const struct tt_names *job_labels;
    struct tt_chosen_keys *keys;
};

/* The changes that a feed has not read one by one. */
struct tt_kube_unread {
    uint64_t after, until; /* those between these versions; `until` is 0 for none */
    uint32_t damaged_list; /* and any of a pod that the list with this mark did not show; or 0 */
};

struct tt_kube_cluster {
    struct tt_tracker *tracker;
    struct tt_kube_scope scope;
    bool live; /* not a replay, so the machine's clocks mean something */
    /* The watcher sets this for a list of one past version, else 0. Newer pods may be known. */
    uint64_t exact_version;
    bool lists_the_past; /* the watcher sets this while it reads a list that is the first of its
                            kind */
    bool refused[TT_KUBE_KINDS]; /* the watcher sets this for the kinds that it may not read */
    /* The watcher sets this for a list: each pod that is as old as both has been seen before. */
    struct tt_kube_horizon {
        uint64_t version;
        int64_t time;
    } horizon;
    struct tt_kube_unread unread; /* the watcher sets this for the feed that it is reading */
    bool has_past_to_read; /* the watcher sets this while removed pods may yet be shown again */
    int64_t aged_at;       /* steady time */
    struct tt_table evidence, jobs, runs;
    bool has_untold_runs;
    int64_t jobs_due_at; /* when the next Job will have been without pods for too long, or 0 */
    struct tt_rows *controllers, *nodes, *series, *unread_pods, *restored_pods, *mirror_pods;
    struct tt_table owners; /* of each job, among the controllers */
    struct tt_buf key;      /* room for the key of one lookup */
    struct tt_kube_pods *pods;
    struct tt_kube_saved_list {
        uint32_t mark;   /* of a list whose next page is due, perhaps in the next file; or 0 */
        bool is_wide;    /* the latest pods were of several namespaces */
        bool is_damaged; /* a page of it was, so it removes nothing */
        char *namespace; /* that of the latest pod */
    } saved;
};

void tt_kube_cluster_init(struct tt_kube_cluster *cluster, struct tt_tracker *tracker,
                          struct tt_kube_scope scope, bool live);

/* Counts the pods that still wait for evidence first, so the tracker must outlive it. */
void tt_kube_cluster_free(struct tt_kube_cluster *cluster);

/* Whether what is being read counts nothing, because it is part of a first look. */
bool tt_kube_cluster_reads_the_past(const struct tt_kube_cluster *cluster);

/* When an object changed from the version `known` to the version `seen`. Either is 0 if unknown. */
struct tt_position tt_kube_position_of(struct tt_kube_unread unread, uint64_t known, uint64_t seen);

/* Whether --namespace lets it in. */
bool tt_kube_cluster_covers(const struct tt_kube_cluster *cluster, struct tt_text namespace);

/* Sets the values of the labels that --node-tag or --label-tag name. */
void tt_kube_choose_labels(const struct tt_kube_cluster *cluster, enum tt_scope scope,
                           const struct tt_kube_meta *meta, struct tt_text values[TT_MAX_CHOSEN]);

/*
 * Call before the first page of a list, and keep the mark for its end. Lists may overlap, and one
 * that fails is just never ended. While tt_baseline_is_due, a live list of pods counts nothing;
 * the watcher calls tt_baseline_complete.
 */
uint32_t tt_kube_list_begin(struct tt_kube_cluster *cluster, enum tt_kube_kind kind);

/*
 * After the last page, if none was damaged: removes the objects of that kind and namespace (empty
 * for all) that nothing has shown since the mark. A list always follows a gap, so this gives the
 * number of containers whose end was not seen.
 */
size_t tt_kube_list_end(struct tt_kube_cluster *cluster, enum tt_kube_kind kind,
                        struct tt_text namespace, uint32_t mark);

/* The machine's time, or in a replay the latest that has been read. */
int64_t tt_kube_cluster_present(const struct tt_kube_cluster *cluster);

/* Reports what follows from all the records so far and from the time, rather than from any one. */
void tt_kube_cluster_settle(struct tt_kube_cluster *cluster);

/* Counts the pods that have waited long enough for a Job or an Event, and forgets old evidence. */
void tt_kube_cluster_tick(struct tt_kube_cluster *cluster);

#endif
