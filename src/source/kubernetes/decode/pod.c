#include "source/kubernetes/decode/pod.h"

#include "tasktally/base/clock.h"

#include <stdlib.h>

#define MEBIBYTE 1048576.0
#define DEFAULT_GRACE (30 * TT_SECOND)

/* Such as "250m", "1.5", "128Mi" or "1e6". What is none of these gives 0. */
static double read_quantity(struct tt_json *json) {
    static const struct {
        const char *suffix;
        double factor;
    } units[] = {{"", 1},        {"m", 1e-3},    {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ki", 0x1p10},
                 {"Ti", 0x1p40}, {"Pi", 0x1p50}, {"k", 1e3},     {"M", 1e6},     {"G", 1e9},
                 {"T", 1e12},    {"P", 1e15},    {"u", 1e-6},    {"n", 1e-9}};
    double value = 0;
    if (tt_json_peek(json) != '"') {
        value = tt_json_number(json);
    } else {
        struct tt_text text = tt_json_string(json);
        char copy[32] = "", *suffix;
        memcpy(copy, text.data, TT_MIN(text.len, sizeof copy - 1));
        double number = strtod(copy, &suffix);
        for (size_t i = 0; i < TT_COUNT_OF(units) && value == 0; i++)
            value = strcmp(suffix, units[i].suffix) == 0 ? number * units[i].factor : 0;
    }
    return value > 0 && value < 1e19 ? value : 0;
}

static void read_requests(struct tt_json *json, float *reserved) {
    TT_JSON_MEMBERS (json) {
        if (tt_json_at(json, "cpu"))
            reserved[TT_CPU] = (float)(1000 * read_quantity(json));
        else if (tt_json_at(json, "memory"))
            reserved[TT_MEMORY] = (float)(read_quantity(json) / MEBIBYTE);
        else if (tt_json_at(json, "ephemeral-storage"))
            reserved[TT_DISK] = (float)(read_quantity(json) / MEBIBYTE);
        else if (tt_text_ends(json->key, "/gpu"))
            reserved[TT_GPU] += (float)read_quantity(json);
    }
}

static enum tt_kube_policy read_policy(struct tt_json *json) {
    struct tt_text policy = tt_json_string(json);
    if (tt_text_is(policy, "Always"))
        return TT_KUBE_ALWAYS;
    if (tt_text_is(policy, "OnFailure"))
        return TT_KUBE_ON_FAILURE;
    return tt_text_is(policy, "Never") ? TT_KUBE_NEVER : TT_KUBE_INHERIT;
}

/* The spec and the status each tell a part, in either order. NULL if the pod is refused. */
static struct tt_kube_container *container_named(struct tt_json *json, struct tt_kube_pod *pod,
                                                 struct tt_text name, bool is_init) {
    for (size_t i = 0; i < pod->containers.count; i++)
        if (tt_text_equal(pod->containers.items[i].name, name))
            return &pod->containers.items[i];
    if (name.len == 0)
        tt_json_reject(json, "a container has no name");
    else if (pod->containers.count == TT_MAX_TASKS)
        tt_json_reject(json, "a pod has more than the limit of %d containers", TT_MAX_TASKS);
    if (!tt_json_ok(json))
        return NULL;
    struct tt_kube_container *container = TT_PUSH(pod->containers);
    *container = (struct tt_kube_container){.name = name, .is_init = is_init};
    return container;
}

/* Every action that a rule can have restarts the container, so their order does not matter. */
static void read_restart_rule(struct tt_json *json, uint64_t *restart_codes) {
    uint64_t listed[TT_KUBE_EXIT_CODES / 64] = {0};
    bool is_negated = false;
    TT_JSON_MEMBER (json, "exitCodes") {
        TT_JSON_MEMBERS (json) {
            if (tt_json_at(json, "operator")) {
                is_negated = tt_text_is(tt_json_string(json), "NotIn");
            } else if (tt_json_at(json, "values")) {
                TT_JSON_ELEMENTS (json) {
                    uint8_t code = (uint8_t)tt_json_integer(json);
                    listed[code / 64] |= UINT64_C(1) << code % 64;
                }
            }
        }
    }
    for (size_t i = 0; i < TT_COUNT_OF(listed); i++)
        restart_codes[i] |= is_negated ? ~listed[i] : listed[i];
}

bool tt_kube_rule_restarts(const struct tt_kube_container *container, int exit_code) {
    uint8_t code = (uint8_t)exit_code;
    return container->restart_codes[code / 64] >> code % 64 & 1;
}

static bool read_restarts_on_resize(struct tt_json *json) {
    bool restarts = false;
    TT_JSON_ELEMENTS (json)
        TT_JSON_MEMBER (json, "restartPolicy")
            restarts |= tt_text_is(tt_json_string(json), "RestartContainer");
    return restarts;
}

struct probe {
    bool exists;
    int64_t delay, patience; /* before its first try, and from then until it gives up */
};

static struct probe read_probe(struct tt_json *json) {
    enum { MOST_TRIES = 100000 };
    struct probe probe = {.exists = tt_json_peek(json) == '{'};
    int64_t period = 10 * TT_SECOND, tries = 3;
    TT_JSON_MEMBERS (json) {
        if (tt_json_at(json, "initialDelaySeconds"))
            probe.delay = tt_kube_read_seconds(json);
        else if (tt_json_at(json, "periodSeconds"))
            period = tt_kube_read_seconds(json);
        else if (tt_json_at(json, "failureThreshold"))
            tries = (int64_t)tt_json_natural(json, INT32_MAX);
    }
    probe.patience = probe.exists ? TT_MIN(period, TT_HOUR) * TT_MIN(tries, MOST_TRIES) : 0;
    return probe;
}

static void read_container(struct tt_json *json, struct tt_kube_pod *pod, bool is_init) {
    struct tt_text name = {0}, image = {0};
    enum tt_kube_policy policy = TT_KUBE_INHERIT;
    float reserved[TT_RESOURCE_COUNT] = {0};
    uint64_t restart_codes[TT_KUBE_EXIT_CODES / 64] = {0};
    bool may_be_killed = false;
    struct probe readiness = {0}, startup = {0};
    TT_JSON_MEMBERS (json) {
        if (tt_json_at(json, "name"))
            name = tt_kube_read_name(json);
        else if (tt_json_at(json, "image"))
            image = tt_json_string(json);
        else if (tt_json_at(json, "resources"))
            TT_JSON_MEMBER (json, "requests")
                read_requests(json, reserved);
        else if (tt_json_at(json, "restartPolicy"))
            policy = read_policy(json);
        else if (tt_json_at(json, "readinessProbe"))
            readiness = read_probe(json);
        else if (tt_json_at(json, "startupProbe"))
            startup = read_probe(json);
        else if (tt_json_at(json, "livenessProbe"))
            may_be_killed |= tt_json_present(json);
        else if (tt_json_at(json, "lifecycle"))
            TT_JSON_MEMBER (json, "postStart")
                may_be_killed |= tt_json_present(json);
        else if (tt_json_at(json, "resizePolicy"))
            may_be_killed |= read_restarts_on_resize(json);
        else if (tt_json_at(json, "restartPolicyRules"))
            TT_JSON_ELEMENTS (json)
                read_restart_rule(json, restart_codes);
    }
    struct tt_kube_container *container = container_named(json, pod, name, is_init);
    if (!container)
        return;
    container->image = image;
    container->policy = policy;
    container->may_be_killed = may_be_killed || startup.exists;
    container->has_probe = readiness.exists || startup.exists;
    container->readiness_delay = readiness.delay;
    container->startup_time = startup.delay + startup.patience;
    memcpy(container->restart_codes, restart_codes, sizeof restart_codes);
    memcpy(container->reserved, reserved, sizeof reserved);
}

static void read_spec(struct tt_json *json, struct tt_kube_pod *pod) {
    TT_JSON_MEMBERS (json) {
        bool is_init = tt_json_at(json, "initContainers");
        if (is_init || tt_json_at(json, "containers")) {
            TT_JSON_ELEMENTS (json)
                read_container(json, pod, is_init);
        } else if (tt_json_at(json, "nodeName")) {
            pod->node = tt_kube_read_name(json);
        } else if (tt_json_at(json, "restartPolicy")) {
            pod->policy = read_policy(json);
        } else if (tt_json_at(json, "terminationGracePeriodSeconds")) {
            pod->termination_grace = tt_kube_read_seconds(json);
        } else if (tt_json_at(json, "readinessGates")) {
            TT_JSON_ELEMENTS (json)
                pod->has_readiness_gate |= tt_json_present(json);
        } else if (tt_json_at(json, "schedulingGates")) {
            TT_JSON_ELEMENTS (json)
                pod->has_scheduling_gate |= tt_json_present(json);
        }
    }
}

bool tt_kube_start_ran_out_of_memory(struct tt_text message) {
    /* These are runc's words, and crun's. */
    return tt_text_has(message, "container init was OOM-killed") ||
           tt_text_has(message, "the memory limit could be too low");
}

static enum tt_reason wait_cause(struct tt_text reason, struct tt_text message) {
    /* CRI-O meets this while it creates the container, so there is no run to show for it. */
    if (tt_text_is(reason, "CreateContainerError") && tt_kube_start_ran_out_of_memory(message))
        return TT_REASON_OOM;
    if (tt_text_is(reason, "CreateContainerConfigError"))
        return TT_REASON_CONFIG;
    /* There are six that name the image, from ErrImagePull to InvalidImageName. */
    bool of_runtime = tt_text_has(reason, "Image") || tt_text_is(reason, "CreateContainerError") ||
                      tt_text_is(reason, "RegistryUnavailable") ||
                      tt_text_is(reason, "SignatureValidationFailed");
    return of_runtime ? TT_REASON_DRIVER : TT_REASON_NONE;
}

bool tt_kube_waits_for_pull(const struct tt_kube_state *state) {
    return tt_text_is(state->waits_as, "ErrImagePull") ||
           tt_text_is(state->waits_as, "ImagePullBackOff") ||
           tt_text_is(state->waits_as, "RegistryUnavailable");
}

static bool is_failed_start(struct tt_text reason) {
    return tt_text_is(reason, "StartError") || tt_text_is(reason, "ContainerCannotRun");
}

/* `message` still has its escapes. */
static enum tt_reason end_cause(struct tt_text reason, struct tt_text message,
                                const struct tt_kube_state *state) {
    enum { FIRST_SIGNAL_CODE = 129, LAST_SIGNAL_CODE = 159 };
    if (tt_text_is(reason, "OOMKilled"))
        return TT_REASON_OOM;
    if (is_failed_start(reason))
        return tt_kube_start_ran_out_of_memory(message) ? TT_REASON_OOM : TT_REASON_DRIVER;
    /* Tekton's entrypoint leaves JSON here, with a Reason if the step did not end by itself. */
    if (tt_text_starts(message, "[{") && tt_text_has(message, "\\\"Reason\\\"")) {
        if (tt_text_has(message, "\\\"Skipped\\\""))
            return TT_REASON_SIBLING;
        if (tt_text_has(message, "\\\"TimeoutExceeded\\\""))
            return TT_REASON_TIMEOUT;
    }
    if (tt_text_is(reason, "Unknown"))
        return TT_REASON_LOST;
    bool by_signal = state->exit_code >= FIRST_SIGNAL_CODE && state->exit_code <= LAST_SIGNAL_CODE;
    return state->signal || by_signal ? TT_REASON_SIGNAL : TT_REASON_EXIT;
}

static int read_code(struct tt_json *json) {
    int64_t code = tt_json_integer(json);
    return (int)TT_MIN(TT_MAX(code, INT32_MIN), INT32_MAX);
}

static void read_details(struct tt_json *json, struct tt_kube_state *state, bool wants_messages) {
    struct tt_text reason = {0}, message = tt_text_of("");
    bool has_id = false;
    TT_JSON_MEMBERS (json) {
        if (tt_json_at(json, "startedAt"))
            state->started_at = tt_kube_read_time(json);
        else if (tt_json_at(json, "reason"))
            reason = tt_json_string(json);
        else if (tt_json_at(json, "finishedAt"))
            state->finished_at = tt_kube_read_time(json);
        else if (tt_json_at(json, "exitCode"))
            state->exit_code = read_code(json);
        else if (tt_json_at(json, "signal"))
            state->signal = read_code(json);
        else if (tt_json_at(json, "containerID"))
            has_id = tt_json_raw_string(json).len;
        else if (tt_json_at(json, "message"))
            message = tt_json_raw_string(json);
    }
    if (wants_messages && message.len)
        state->message = tt_json_unescape(json, message);
    if (state->is == TT_KUBE_WAITING) {
        state->waits_as = reason;
        state->cause = wait_cause(reason, message);
        state->follows_failed_hook = tt_text_starts(reason, "PostStartHookError");
    } else if (state->is == TT_KUBE_TERMINATED) {
        state->cause = end_cause(reason, message, state);
        /* Docker dates a start that failed, where containerd writes 1970. */
        if (is_failed_start(reason))
            state->started_at = 0;
        state->made_up = !has_id && tt_text_is(reason, "ContainerStatusUnknown");
        if (wants_messages && state->message.len == 0)
            state->message = reason;
    }
}

static void read_state(struct tt_json *json, struct tt_kube_state *state, bool wants_messages) {
    TT_JSON_MEMBERS (json) {
        bool runs = tt_json_at(json, "running"), waits = tt_json_at(json, "waiting");
        /* Client libraries write the states that do not apply as null. */
        if ((!runs && !waits && !tt_json_at(json, "terminated")) || tt_json_peek(json) == 'n')
            continue;
        *state = (struct tt_kube_state){.is = runs    ? TT_KUBE_RUNNING
                                              : waits ? TT_KUBE_WAITING
                                                      : TT_KUBE_TERMINATED};
        read_details(json, state, wants_messages);
    }
}

static void read_container_status(struct tt_json *json, struct tt_kube_pod *pod, bool is_init,
                                  bool wants_messages) {
    struct tt_text name = {0};
    struct tt_kube_state state = {0}, last_state = {0};
    uint32_t restart_count = 0;
    bool is_ready = false, has_started = false;
    TT_JSON_MEMBERS (json) {
        if (tt_json_at(json, "name"))
            name = tt_kube_read_name(json);
        else if (tt_json_at(json, "state"))
            read_state(json, &state, wants_messages);
        else if (tt_json_at(json, "lastState"))
            read_state(json, &last_state, wants_messages);
        else if (tt_json_at(json, "ready"))
            is_ready = tt_json_bool(json);
        else if (tt_json_at(json, "started"))
            has_started = tt_json_bool(json);
        else if (tt_json_at(json, "restartCount"))
            restart_count = (uint32_t)tt_json_natural(json, INT32_MAX);
    }
    struct tt_kube_container *container = container_named(json, pod, name, is_init);
    if (!container)
        return;
    if (state.follows_failed_hook &&
        (last_state.cause == TT_REASON_EXIT || last_state.cause == TT_REASON_SIGNAL))
        last_state.cause = TT_REASON_SETUP;
    container->is_ready = is_ready;
    container->has_started = has_started;
    container->state = state;
    container->last_state = last_state;
    container->restart_count = restart_count;
}

static enum tt_kube_disruption disruption_of(struct tt_text reason) {
    if (tt_text_starts(reason, "PreemptionBy"))
        return TT_KUBE_PREEMPTED;
    if (tt_text_is(reason, "DeletionByTaintManager"))
        return TT_KUBE_TAINTED;
    return tt_text_is(reason, "DeletionByPodGC") ? TT_KUBE_ORPHANED : TT_KUBE_UNDISTURBED;
}

enum tt_reason tt_kube_eviction_cause(struct tt_text message) {
    /* A node's condition, as in "[DiskPressure]", is named only to a pod that it turns away. */
    if (tt_text_has(message, "Pressure]") || tt_text_has(message, "resource: pids"))
        return TT_REASON_SETUP;
    return tt_text_has(message, "resource: memory") ? TT_REASON_OOM : TT_REASON_DISK;
}

/* The kubelet gives one reason for all that it does to a pod, so only its words tell. */
static enum tt_reason termination_cause(struct tt_text message) {
    if (tt_text_has(message, "node shutdown"))
        return TT_REASON_STOPPED;
    if (tt_text_has(message, "preempted"))
        return TT_REASON_PREEMPTED;
    bool is_eviction = tt_text_has(message, "resource: ") || tt_text_has(message, "ephemeral") ||
                       tt_text_has(message, "EmptyDir");
    return is_eviction ? tt_kube_eviction_cause(message) : TT_REASON_NONE;
}

static void read_disruption(struct tt_json *json, struct tt_kube_pod *pod,
                            const struct tt_kube_condition *condition) {
    pod->disruption = disruption_of(condition->reason);
    pod->disrupted_at = tt_kube_condition_since(condition);
    if (!tt_text_is(condition->reason, "TerminationByKubelet") || !condition->raw_message.len)
        return;
    pod->message = tt_json_unescape(json, condition->raw_message);
    pod->verdict = termination_cause(pod->message);
}

static void read_conditions(struct tt_json *json, struct tt_kube_pod *pod) {
    /* The times are all in UTC and of one length, so only the latest needs to be parsed. */
    struct tt_kube_condition latest = {0}, placed = {0}, readiness = {0};
    TT_JSON_ELEMENTS (json) {
        struct tt_kube_condition condition = tt_kube_read_condition(json);
        struct tt_text since = condition.raw_since;
        if (!latest.raw_since.len || (since.len == latest.raw_since.len &&
                                      memcmp(since.data, latest.raw_since.data, since.len) > 0))
            latest.raw_since = since;
        bool holds = tt_text_is(condition.status, "True");
        if (tt_text_is(condition.type, "Ready")) {
            pod->ready = holds;
            pod->fails_readiness_gate = tt_text_is(condition.reason, "ReadinessGatesNotReady");
            readiness = condition;
        } else if (tt_text_is(condition.type, "PodReadyToStartContainers")) {
            pod->has_sandbox = holds;
        } else if (holds && tt_text_is(condition.type, "DisruptionTarget")) {
            read_disruption(json, pod, &condition);
        } else if (holds && tt_text_is(condition.type, "PodScheduled")) {
            placed = condition;
        } else if (tt_text_is(condition.reason, "SchedulingGated")) {
            pod->was_gated = true;
        } else if (tt_text_is(condition.type, "PodScheduled") &&
                   tt_text_is(condition.reason, "Unschedulable")) {
            pod->unschedulable = true;
            pod->unschedulable_since = tt_kube_condition_since(&condition);
            if (condition.raw_message.len)
                pod->unschedulable_message = tt_json_unescape(json, condition.raw_message);
        }
    }
    pod->changed_at = tt_kube_condition_since(&latest);
    pod->placed_at = tt_kube_condition_since(&placed);
    if (pod->disruption || !pod->ready)
        pod->readiness_since = tt_kube_condition_since(&readiness);
}

static enum tt_reason verdict_of(struct tt_text reason, struct tt_text message) {
    if (tt_text_is(reason, "DeadlineExceeded"))
        return TT_REASON_TIMEOUT;
    if (tt_text_is(reason, "Evicted"))
        return tt_kube_eviction_cause(message);
    if (tt_text_is(reason, "Preempting"))
        return TT_REASON_PREEMPTED;
    /* Its node is shutting down in good order. */
    if (tt_text_is(reason, "Terminated") || tt_text_ends(reason, "Shutdown"))
        return TT_REASON_STOPPED;
    /* The rest are the kubelet's refusals, such as OutOfcpu. */
    return reason.len && !tt_text_is(reason, "NodeLost") ? TT_REASON_SETUP : TT_REASON_NONE;
}

static void read_status(struct tt_json *json, struct tt_kube_pod *pod, bool wants_messages) {
    struct tt_text phase = {0}, reason = {0}, message = tt_text_of("");
    TT_JSON_MEMBERS (json) {
        bool is_init = tt_json_at(json, "initContainerStatuses");
        if (is_init || tt_json_at(json, "containerStatuses")) {
            TT_JSON_ELEMENTS (json)
                read_container_status(json, pod, is_init, wants_messages);
        } else if (tt_json_at(json, "conditions")) {
            read_conditions(json, pod);
        } else if (tt_json_at(json, "phase")) {
            phase = tt_json_string(json);
        } else if (tt_json_at(json, "reason")) {
            reason = tt_json_string(json);
        } else if (tt_json_at(json, "message")) {
            message = tt_json_string(json);
        }
    }
    pod->succeeded = tt_text_is(phase, "Succeeded");
    pod->failed = tt_text_is(phase, "Failed");
    /* A node that shuts down may go off before its kubelet has written the last phase. */
    enum tt_reason verdict = verdict_of(reason, message);
    bool says_less = pod->verdict && message.len == 0;
    if (verdict && !says_less && (pod->failed || verdict == TT_REASON_STOPPED)) {
        pod->verdict = verdict;
        pod->message = message;
    }
    if (!wants_messages)
        pod->message = tt_text_of("");
}

void tt_kube_read_pod(struct tt_json *json, struct tt_kube_pod *pod, bool wants_messages) {
    tt_kube_meta_clear(&pod->meta);
    *pod = (struct tt_kube_pod){.meta = pod->meta,
                                .termination_grace = DEFAULT_GRACE,
                                .containers = {pod->containers.items, 0, pod->containers.capacity}};
    TT_JSON_MEMBERS (json) {
        if (tt_json_at(json, "metadata"))
            tt_kube_read_meta(json, &pod->meta);
        else if (tt_json_at(json, "spec"))
            read_spec(json, pod);
        else if (tt_json_at(json, "status"))
            read_status(json, pod, wants_messages);
    }
    if (pod->policy == TT_KUBE_INHERIT)
        pod->policy = TT_KUBE_ALWAYS;
}

void tt_kube_pod_copy(struct tt_kube_pod *copy, const struct tt_kube_pod *pod) {
    *copy = *pod;
    struct tt_kube_meta *meta = &copy->meta;
    memset(&meta->labels, 0, sizeof meta->labels);
    memset(&copy->containers, 0, sizeof copy->containers);
    for (size_t i = 0; i < pod->meta.labels.count; i++)
        *TT_PUSH(meta->labels) = pod->meta.labels.items[i];
    for (size_t i = 0; i < pod->containers.count; i++)
        *TT_PUSH(copy->containers) = pod->containers.items[i];

    TT_VECTOR(struct tt_text *) texts = {0};
    struct tt_text *own[] = {&meta->uid,
                             &meta->name,
                             &meta->namespace,
                             &meta->generate_name,
                             &meta->version,
                             &meta->owner_kind,
                             &meta->owner_name,
                             &meta->owner_uid,
                             &copy->node,
                             &copy->message,
                             &copy->unschedulable_message};
    for (size_t i = 0; i < TT_COUNT_OF(own); i++)
        *TT_PUSH(texts) = own[i];
    for (size_t i = 0; i < meta->labels.count; i++) {
        *TT_PUSH(texts) = &meta->labels.items[i].key;
        *TT_PUSH(texts) = &meta->labels.items[i].value;
    }
    for (size_t i = 0; i < copy->containers.count; i++) {
        *TT_PUSH(texts) = &copy->containers.items[i].name;
        *TT_PUSH(texts) = &copy->containers.items[i].image;
        *TT_PUSH(texts) = &copy->containers.items[i].state.waits_as;
        *TT_PUSH(texts) = &copy->containers.items[i].state.message;
        *TT_PUSH(texts) = &copy->containers.items[i].last_state.message;
    }
    size_t size = 1;
    for (size_t i = 0; i < texts.count; i++)
        size += texts.items[i]->len;
    char *at = copy->texts = tt_alloc(size);
    for (size_t i = 0; i < texts.count; i++) {
        struct tt_text *text = texts.items[i];
        if (text->len)
            memcpy(at, text->data, text->len);
        text->data = at;
        at += text->len;
    }
    free(texts.items);
}

void tt_kube_pod_free(struct tt_kube_pod *pod) {
    tt_kube_meta_free(&pod->meta);
    free(pod->containers.items);
    free(pod->texts);
    *pod = (struct tt_kube_pod){0};
}
