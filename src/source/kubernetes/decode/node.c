#include "source/kubernetes/decode/node.h"

#include "tasktally/base/clock.h"

static void read_taint(struct tt_json *json, struct tt_kube_node *node) {
    /* Autoscalers and the handlers of a cloud's notices empty a node behind one of these. */
    static const char *const removals[] = {"ToBeDeletedByClusterAutoscaler",
                                           "karpenter.sh/disrupted",
                                           "karpenter.sh/disruption",
                                           "cloud.google.com/impending-node-termination",
                                           "aws-node-termination-handler/spot-itn",
                                           "aws-node-termination-handler/asg-lifecycle-termination",
                                           "aws-node-termination-handler/scheduled-maintenance"};
    struct tt_text key = {0};
    TT_JSON_MEMBER (json, "key")
        key = tt_json_string(json);
    for (size_t i = 0; i < TT_COUNT_OF(removals); i++)
        node->leaving |= tt_text_is(key, removals[i]);
    node->is_off |= tt_text_is(key, "node.cloudprovider.kubernetes.io/shutdown");
}

static void read_spec(struct tt_json *json, struct tt_kube_node *node) {
    TT_JSON_MEMBERS (json) {
        if (tt_json_at(json, "unschedulable"))
            node->cordoned = tt_json_bool(json);
        else if (tt_json_at(json, "taints"))
            TT_JSON_ELEMENTS (json)
                read_taint(json, node);
    }
}

/*
 * Anyone may add a condition, and many that hold are harmless, such as RebootScheduled or
 * EtcdIsVoter. So a fault is known by the words that the kubelet and the problem detectors use.
 */
static bool is_fault(const struct tt_kube_condition *condition) {
    static const char *const ills[] = {"Pressure",    "Unavailable", "Deadlock",   "Readonly",
                                       "ReadOnly",    "Frequent",    "Corrupt",    "Unhealthy",
                                       "Problem",     "Error",       "Fail",       "Broken",
                                       "Unreachable", "Hung",        "XfsShutdown"};
    /* EKS's monitoring agent says what is well instead. */
    static const char *const goods[] = {"KernelReady", "ContainerRuntimeReady", "NetworkingReady",
                                        "StorageReady", "AcceleratedHardwareReady"};
    bool holds = tt_text_is(condition->status, "True");
    for (size_t i = 0; holds && i < TT_COUNT_OF(ills); i++)
        if (tt_text_has(condition->type, ills[i]))
            return true;
    for (size_t i = 0; i < TT_COUNT_OF(goods); i++)
        if (tt_text_is(condition->type, goods[i]))
            return tt_text_is(condition->status, "False");
    return false;
}

static void note_fault(struct tt_kube_node *node, struct tt_text type, int64_t since) {
    if (node->fault.len && node->fault_since <= since)
        return;
    node->fault = type;
    node->fault_since = since;
}

static void read_conditions(struct tt_json *json, struct tt_kube_node *node,
                            int64_t *unrouted_since) {
    TT_JSON_ELEMENTS (json) {
        struct tt_kube_condition condition = tt_kube_read_condition(json);
        if (is_fault(&condition) && tt_text_is(condition.type, "NetworkUnavailable"))
            *unrouted_since = tt_kube_condition_since(&condition);
        else if (is_fault(&condition))
            note_fault(node, condition.type, tt_kube_condition_since(&condition));
        if (!tt_text_is(condition.type, "Ready"))
            continue;
        node->readiness =
            tt_text_is(condition.status, "True") ? TT_KUBE_NODE_READY : TT_KUBE_NODE_NOT_READY;
        node->readiness_since = tt_kube_condition_since(&condition);
        node->never_reported = tt_text_is(condition.reason, "NodeStatusNeverUpdated");
        node->is_silent = tt_text_is(condition.status, "Unknown");
        node->is_shutting_down = tt_text_has(condition.raw_message, "node is shutting down");
    }
}

static void read_info(struct tt_json *json, struct tt_kube_node *node) {
    static const char *const members[TT_PROPERTIES] = {[TT_PROPERTY_KERNEL] = "kernelVersion",
                                                       [TT_PROPERTY_RUNTIME] =
                                                           "containerRuntimeVersion",
                                                       [TT_PROPERTY_OS] = "osImage",
                                                       [TT_PROPERTY_AGENT] = "kubeletVersion",
                                                       [TT_PROPERTY_ARCH] = "architecture"};
    TT_JSON_MEMBERS (json) {
        if (tt_json_at(json, "bootID") && tt_json_peek(json) == '"')
            node->boot_id = tt_json_string(json);
        for (size_t i = 0; i < TT_PROPERTIES; i++)
            if (members[i] && tt_text_is(json->key, members[i]) && tt_json_peek(json) == '"')
                node->properties[i].name = tt_json_string(json);
    }
}

static void read_status(struct tt_json *json, struct tt_kube_node *node, int64_t *unrouted_since) {
    TT_JSON_MEMBERS (json) {
        if (tt_json_at(json, "conditions"))
            read_conditions(json, node, unrouted_since);
        else if (tt_json_at(json, "nodeInfo"))
            read_info(json, node);
    }
}

struct tt_kube_node tt_kube_read_node(struct tt_json *json, struct tt_kube_meta *meta) {
    struct tt_kube_node node = {0};
    int64_t unrouted_since = 0;
    TT_JSON_MEMBERS (json) {
        if (tt_json_at(json, "metadata"))
            tt_kube_read_meta(json, meta);
        else if (tt_json_at(json, "spec"))
            read_spec(json, &node);
        else if (tt_json_at(json, "status"))
            read_status(json, &node, &unrouted_since);
    }
    /* In a cloud, a new node has this condition until its route is made. */
    if (unrouted_since > meta->created_at + TT_MINUTE)
        note_fault(&node, tt_text_of("NetworkUnavailable"), unrouted_since);
    node.leaving |= meta->deleted_at != 0;
    return node;
}
