/* What is read of a pod. All text is borrowed from the cursor. Its `env` is only skipped. */
#ifndef TASKTALLY_SOURCE_KUBERNETES_DECODE_POD_H
#define TASKTALLY_SOURCE_KUBERNETES_DECODE_POD_H

#include "source/kubernetes/decode/meta.h"
#include "tasktally/core/lifecycle/observation.h"

enum tt_kube_policy { TT_KUBE_INHERIT, TT_KUBE_ALWAYS, TT_KUBE_ON_FAILURE, TT_KUBE_NEVER };

enum { TT_KUBE_EXIT_CODES = 256 };

/* A container's `state` or `lastState`. */
struct tt_kube_state {
    enum { TT_KUBE_NO_STATE, TT_KUBE_WAITING, TT_KUBE_RUNNING, TT_KUBE_TERMINATED } is;
    bool made_up; /* the kubelet found no container, and wrote an end for it all the same */
    bool follows_failed_hook; /* of a wait: the run before it was killed for its postStart hook */
    enum tt_reason cause;     /* of an end, or of a wait that follows a fault */
    int exit_code, signal;
    int64_t started_at, finished_at;
    struct tt_text waits_as; /* the kubelet's word for a wait, such as ImagePullBackOff */
    struct tt_text message;  /* only if messages are wanted */
};

/* Other waits name an image too, although it has been pulled or was never asked for. */
bool tt_kube_waits_for_pull(const struct tt_kube_state *state);

struct tt_kube_container {
    struct tt_text name, image;
    bool is_init;
    bool may_be_killed;         /* by a probe, a hook or a resize, which only an Event tells of */
    enum tt_kube_policy policy; /* its own */
    uint64_t restart_codes[TT_KUBE_EXIT_CODES / 64]; /* a bit for each that its rules restart */
    bool has_probe, is_ready;                        /* a probe of its readiness or its startup */
    bool has_started;                                /* its startup probe has passed */
    int64_t readiness_delay, startup_time;           /* what those probes allow it from its start */
    uint32_t restart_count;
    struct tt_kube_state state, last_state;
    float reserved[TT_RESOURCE_COUNT]; /* its requests; CPU is in millicores */
};

enum tt_kube_disruption {
    TT_KUBE_UNDISTURBED,
    TT_KUBE_PREEMPTED,
    TT_KUBE_TAINTED,  /* its node has a taint that it does not tolerate */
    TT_KUBE_ORPHANED, /* its node is gone */
};

/* All zero is empty. It keeps its room for containers from one pod to the next. */
struct tt_kube_pod {
    struct tt_kube_meta meta;
    struct tt_text node; /* empty until it is placed */
    enum tt_kube_policy policy;
    int64_t termination_grace;
    bool succeeded, failed, ready;
    bool has_readiness_gate, fails_readiness_gate;
    bool has_scheduling_gate, was_gated;
    bool has_sandbox; /* so its volumes are mounted */
    /* Why the kubelet ended the pod as a whole. It stays on a pod that then runs again. */
    enum tt_reason verdict;
    struct tt_text message; /* its words for that */
    enum tt_kube_disruption disruption;
    int64_t disrupted_at, readiness_since; /* the second only if it is disrupted or unready */
    int64_t placed_at;
    int64_t changed_at; /* the latest change of a condition */
    bool unschedulable; /* the scheduler has tried, and found no node */
    int64_t unschedulable_since;
    struct tt_text unschedulable_message;
    TT_VECTOR(struct tt_kube_container) containers;
    char *texts; /* where a copy keeps them; else NULL */
};

void tt_kube_read_pod(struct tt_json *json, struct tt_kube_pod *pod, bool wants_messages);

/* Why the kubelet evicted a pod, going by its words. */
enum tt_reason tt_kube_eviction_cause(struct tt_text message);

/* Whether the runtime's words say that a process was killed for memory before it could start. */
bool tt_kube_start_ran_out_of_memory(struct tt_text message);

/* Whether one of its restartPolicyRules runs it again after that exit code. */
bool tt_kube_rule_restarts(const struct tt_kube_container *container, int exit_code);

/* The copy owns its texts, so it outlasts the cursor. */
void tt_kube_pod_copy(struct tt_kube_pod *copy, const struct tt_kube_pod *pod);
void tt_kube_pod_free(struct tt_kube_pod *pod);

#endif
