/* What is read of a node, beside its metadata. */
#ifndef TASKTALLY_SOURCE_KUBERNETES_DECODE_NODE_H
#define TASKTALLY_SOURCE_KUBERNETES_DECODE_NODE_H

#include "source/kubernetes/decode/meta.h"
#include "tasktally/core/cluster/reports.h"

struct tt_kube_node {
    enum { TT_KUBE_NODE_UNREPORTED, TT_KUBE_NODE_READY, TT_KUBE_NODE_NOT_READY } readiness;
    int64_t readiness_since;
    bool never_reported; /* its kubelet has not posted a status since the node was made */
    bool is_silent;      /* its kubelet has stopped posting, so the control plane wrote this */
    bool is_shutting_down;
    bool is_off;          /* the cloud says that its machine has been shut down */
    struct tt_text fault; /* the type of the oldest condition that tells of one */
    int64_t fault_since;
    struct tt_property_report properties[TT_PROPERTIES];
    struct tt_text boot_id;
    bool cordoned;
    bool leaving; /* an autoscaler, the cloud, or whoever deleted it is taking it away */
};

struct tt_kube_node tt_kube_read_node(struct tt_json *json, struct tt_kube_meta *meta);

#endif
