/* What an Event tells that its pod does not. All text is borrowed from the cursor. */
#ifndef TASKTALLY_SOURCE_KUBERNETES_DECODE_EVENT_H
#define TASKTALLY_SOURCE_KUBERNETES_DECODE_EVENT_H

#include "core/lifecycle/reason.h"
#include "source/kubernetes/decode/meta.h"

struct tt_kube_event {
    enum { TT_KUBE_NO_NEWS, TT_KUBE_PROBE_KILL, TT_KUBE_EVICTION, TT_KUBE_SETUP_FAULT } tells;
    enum tt_reason cause;
    struct tt_text pod_uid, pod_name, container, message;
    /* One Event stands for all the times that the same thing happened. */
    int64_t first_at, last_at, count;
};

/* Reads one of the core API, or of events.k8s.io. `meta` has been cleared. */
void tt_kube_read_event(struct tt_json *json, struct tt_kube_meta *meta,
                        struct tt_kube_event *event);

#endif
