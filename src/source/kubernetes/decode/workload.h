/* What is read of a Deployment, StatefulSet, DaemonSet or CronJob. All text is borrowed. */
#ifndef TASKTALLY_SOURCE_KUBERNETES_DECODE_WORKLOAD_H
#define TASKTALLY_SOURCE_KUBERNETES_DECODE_WORKLOAD_H

#include "source/kubernetes/decode/kinds.h"
#include "source/kubernetes/decode/meta.h"
#include "tasktally/core/cluster/reports.h"

/* A Deployment's condition Progressing. */
struct tt_kube_rollout {
    enum tt_rollout_state state; /* none also while it is paused, or if it has no deadline */
    struct tt_text replica_set;  /* the one that is to take over */
    struct tt_text message;
    int64_t updated_at;
    bool is_refused; /* its pods are, as by a quota */
    bool is_update;  /* not the Deployment's first */
};

struct tt_kube_workload {
    struct tt_text job; /* the value of the job label on its pods, if they have it */
    uint64_t generation;
    int64_t edited_at; /* the last write to the object itself; 0 where kubectl has left that out */
    uint32_t desired;
    uint64_t revision;       /* a Deployment's, or 0 */
    struct tt_text template; /* its pods' JSON, up to the end of the input; or empty */
    struct tt_kube_rollout rollout;
    /* Of a StatefulSet or a DaemonSet. */
    uint64_t version;         /* stands for its template, or 0 if that is not told */
    uint64_t settled_version; /* the same for a template that is known to be no update under way */
    uint64_t observed_generation;
    uint32_t updated, ready;
    /* Of a CronJob. */
    struct tt_text schedule, zone;
    bool suspended, forbids_overlap;
    bool is_active;       /* some Job of it has not ended */
    bool loses_successes; /* its Jobs go as they end, perhaps before its status has told of that */
    int64_t launched_at, succeeded_at;
};

/* `job_labels` may be NULL. */
struct tt_kube_workload tt_kube_read_workload(struct tt_json *json, enum tt_kube_kind kind,
                                              const struct tt_names *job_labels,
                                              struct tt_kube_meta *meta);

/* Gives the digest of a workload's `template`, or 0, and adds its containers' images. */
uint64_t tt_kube_read_template(struct tt_text template, struct tt_buf *images);

#endif
