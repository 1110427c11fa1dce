/*
 * The pods that were removed during a gap, and what is left to tell of them. Some were known, and
 * the list after the gap lacks them. Others came and went unseen, and only their Events name them.
 */
#ifndef TASKTALLY_SOURCE_KUBERNETES_MODEL_TRACES_H
#define TASKTALLY_SOURCE_KUBERNETES_MODEL_TRACES_H

#include "source/kubernetes/decode/event.h"
#include "source/kubernetes/decode/pod.h"
#include "source/kubernetes/model/cluster.h"

struct tt_kube_gap {
    struct tt_text namespace;     /* empty for all; borrowed until the traces are freed */
    uint64_t after;               /* the last version that was read, or 0 if that is not known */
    uint64_t until;               /* the version of the list that followed */
    uint32_t mark;                /* of that list */
    struct tt_kube_unread unread; /* it begins before `after` if an earlier list was cut short */
};

struct tt_kube_missing_pod {
    struct tt_entry entry; /* keyed by its unit's ID, into which the next three point */
    struct tt_text namespace, name, uid;
    uint64_t version; /* one at which it existed */
    bool is_counted;

    /* From its Events. */
    int64_t starts, started_at; /* of all but init containers */
    char *container, *node;
    bool was_stopped, had_fault;
};

struct tt_kube_traces {
    struct tt_kube_cluster *cluster;
    struct tt_kube_gap gap;
    struct tt_table pods; /* of struct tt_kube_missing_pod */
    struct tt_table jobs, owned;
};

/* Call it after the list's last page, and before tt_kube_list_end. */
void tt_kube_traces_init(struct tt_kube_traces *traces, struct tt_kube_cluster *cluster,
                         struct tt_kube_gap gap);
void tt_kube_traces_free(struct tt_kube_traces *traces);
void tt_kube_traces_add_event(struct tt_kube_traces *traces, struct tt_text namespace,
                              const struct tt_kube_event *event);

/* Counts a state of the pod. They must come in order. The last one removes it. */
void tt_kube_traces_count(struct tt_kube_traces *traces, struct tt_kube_missing_pod *missing,
                          const struct tt_kube_pod *state, bool is_last);

/* Counts what the Events and the Jobs prove of the others. All Events must have been added. */
void tt_kube_traces_count_the_rest(struct tt_kube_traces *traces);

#endif
