#include "source/kubernetes/decode/event.h"

#include "source/kubernetes/decode/pod.h"

/* Pods that go on to start often meet such a fault once or twice. */
enum { TRIES_OF_A_LASTING_FAULT = 3 };

/* True if it is a pod. A container is written as "spec.containers{NAME}". */
static bool read_subject(struct tt_json *json, struct tt_kube_event *event) {
    struct tt_text kind = {0}, path = tt_text_of(""), list;
    TT_JSON_MEMBERS (json) {
        if (tt_json_at(json, "kind"))
            kind = tt_json_string(json);
        else if (tt_json_at(json, "name"))
            event->pod_name = tt_kube_read_name(json);
        else if (tt_json_at(json, "uid"))
            event->pod_uid = tt_kube_read_name(json);
        else if (tt_json_at(json, "fieldPath"))
            path = tt_kube_read_name(json);
        else
            tt_json_skip(json);
    }
    if (tt_text_ends(path, "}") && tt_text_split(&path, '{', &list))
        tt_text_split(&path, '}', &event->container);
    return tt_text_is(kind, "Pod") && event->pod_uid.len;
}

static bool read_repetition(struct tt_json *json, struct tt_kube_event *event) {
    if (tt_json_at(json, "count") || tt_json_at(json, "deprecatedCount")) {
        int64_t count = tt_json_integer(json);
        event->count = TT_MAX(event->count, count);
        return true;
    }
    if (!tt_text_ends(json->key, "Timestamp") && !tt_json_at(json, "eventTime") &&
        !tt_json_at(json, "lastObservedTime"))
        return false;
    int64_t time = tt_kube_read_time(json);
    if (time && (!event->first_at || time < event->first_at))
        event->first_at = time;
    event->last_at = TT_MAX(event->last_at, time);
    return true;
}

static void interpret(struct tt_kube_event *event, struct tt_text reason, bool is_warning) {
    struct tt_text message = event->message;
    if (tt_text_is(reason, "Killing") && event->container.len &&
        (tt_text_has(message, "failed liveness probe") ||
         tt_text_has(message, "failed startup probe"))) {
        event->tells = TT_KUBE_PROBE_KILL;
        event->cause = TT_REASON_HEALTH;
    } else if (tt_text_is(reason, "Evicted") && is_warning) {
        /* Autoscalers give the same reason for an orderly drain, but not as a warning. */
        event->tells = TT_KUBE_EVICTION;
        event->cause = tt_kube_eviction_cause(message);
    } else if (tt_text_is(reason, "FailedMount") || tt_text_is(reason, "FailedAttachVolume") ||
               tt_text_is(reason, "FailedCreatePodSandBox")) {
        /* A new namespace gets its kube-root-ca.crt a moment after its first pods may come. */
        bool lacks_config =
            (tt_text_has(message, "configmap \"") || tt_text_has(message, "secret \"") ||
             tt_text_has(message, "references non-existent")) &&
            !tt_text_has(message, "kube-root-ca.crt");
        /* The kubelet says this of a pod that it has already let go. */
        bool is_late = tt_text_has(message, "not registered");
        if (lacks_config || (event->count >= TRIES_OF_A_LASTING_FAULT && !is_late))
            event->tells = TT_KUBE_SETUP_FAULT;
        event->cause = lacks_config ? TT_REASON_CONFIG : TT_REASON_SETUP;
    }
}

void tt_kube_read_event(struct tt_json *json, struct tt_kube_meta *meta,
                        struct tt_kube_event *event) {
    *event = (struct tt_kube_event){.message = tt_text_of("")};
    struct tt_text reason = {0};
    bool of_pod = false, is_warning = false;
    TT_JSON_MEMBERS (json) {
        if (tt_json_at(json, "metadata")) {
            tt_kube_read_meta(json, meta);
        } else if (tt_json_at(json, "involvedObject") || tt_json_at(json, "regarding")) {
            of_pod = read_subject(json, event);
        } else if (tt_json_at(json, "reason")) {
            reason = tt_json_string(json);
        } else if (tt_json_at(json, "message") || tt_json_at(json, "note")) {
            event->message = tt_json_string(json);
        } else if (tt_json_at(json, "type")) {
            is_warning = tt_text_is(tt_json_string(json), "Warning");
        } else if (tt_json_at(json, "series")) {
            TT_JSON_MEMBERS (json)
                if (!read_repetition(json, event))
                    tt_json_skip(json);
        } else if (!read_repetition(json, event)) {
            tt_json_skip(json);
        }
    }
    if (of_pod)
        interpret(event, reason, is_warning);
}
