#include "source/kubernetes/decode/workload.h"

#include "source/digest.h"

/* A write to `status` or `scale` is no new version. */
static int64_t read_edit_time(struct tt_json *json) {
    int64_t time = 0;
    bool is_subresource = false;
    TT_JSON_MEMBERS (json) {
        if (tt_json_at(json, "time"))
            time = tt_kube_read_time(json);
        else if (tt_json_at(json, "subresource"))
            is_subresource = tt_json_present(json);
    }
    return is_subresource ? 0 : time;
}

static void read_history(struct tt_json *json, struct tt_kube_workload *workload) {
    TT_JSON_MEMBERS (json) {
        if (tt_json_at(json, "generation")) {
            workload->generation = (uint64_t)tt_json_natural(json, INT64_MAX);
        } else if (tt_json_at(json, "annotations")) {
            TT_JSON_MEMBERS (json) {
                if (tt_json_at(json, "deployment.kubernetes.io/revision"))
                    workload->revision = tt_kube_version_number(tt_kube_read_name(json));
                else if (tt_json_at(json, "deprecated.daemonset.template.generation"))
                    workload->version = tt_kube_version_number(tt_kube_read_name(json));
            }
        } else if (tt_json_at(json, "managedFields")) {
            TT_JSON_ELEMENTS (json) {
                int64_t time = read_edit_time(json);
                workload->edited_at = TT_MAX(workload->edited_at, time);
            }
        }
    }
}

/* Workloads are few, so their metadata is read twice rather than slow the reading of pods'. */
static void read_metadata(struct tt_json *json, struct tt_kube_workload *workload,
                          struct tt_kube_meta *meta) {
    struct tt_text rest = {json->at, (size_t)(json->end - json->at)};
    tt_kube_read_meta(json, meta);
    if (!tt_json_ok(json))
        return;
    struct tt_json again = {0};
    tt_json_start(&again, rest);
    read_history(&again, workload);
    if (!tt_json_ok(&again))
        tt_json_reject(json, "%s", again.why);
    tt_json_free(&again);
}

/* The cursor is at a pod's template. */
static void read_job_label(struct tt_json *json, const struct tt_names *job_labels,
                           struct tt_kube_workload *workload) {
    workload->template = (struct tt_text){json->at, (size_t)(json->end - json->at)};
    struct tt_kube_meta template = {0};
    TT_JSON_MEMBER (json, "metadata")
        tt_kube_read_meta(json, &template);
    workload->job = tt_kube_first_label(&template, job_labels);
    tt_kube_meta_free(&template);
}

static void read_job_template(struct tt_json *json, const struct tt_names *job_labels,
                              struct tt_kube_workload *workload) {
    TT_JSON_MEMBER (json, "spec") {
        TT_JSON_MEMBERS (json) {
            if (tt_json_at(json, "template"))
                read_job_label(json, job_labels, workload);
            else if (tt_json_at(json, "ttlSecondsAfterFinished") && tt_json_peek(json) != 'n')
                workload->loses_successes = tt_json_integer(json) == 0;
        }
    }
}

static void read_spec(struct tt_json *json, const struct tt_names *job_labels,
                      struct tt_kube_workload *workload) {
    TT_JSON_MEMBERS (json) {
        if (tt_json_at(json, "replicas"))
            workload->desired = (uint32_t)tt_json_natural(json, INT32_MAX);
        else if (tt_json_at(json, "template"))
            read_job_label(json, job_labels, workload);
        else if (tt_json_at(json, "jobTemplate"))
            read_job_template(json, job_labels, workload);
        else if (tt_json_at(json, "schedule"))
            workload->schedule = tt_kube_read_name(json);
        else if (tt_json_at(json, "timeZone"))
            workload->zone = tt_kube_read_name(json);
        else if (tt_json_at(json, "suspend"))
            workload->suspended = tt_json_bool(json);
        else if (tt_json_at(json, "concurrencyPolicy"))
            workload->forbids_overlap = tt_text_is(tt_json_string(json), "Forbid");
    }
}

/*
 * The message, such as `ReplicaSet "web-5d8f" is progressing.`, says which rollout the condition is
 * of. The revision cannot: after `kubectl rollout undo` the two change in separate writes.
 */
static struct tt_text replica_set_in(struct tt_text message) {
    struct tt_text before, name;
    bool is_named = message.len && tt_text_split(&message, '"', &before) &&
                    (tt_text_is(before, "ReplicaSet ") || tt_text_ends(before, " replica set ")) &&
                    tt_text_split(&message, '"', &name);
    return is_named ? name : tt_text_of(NULL);
}

static void read_condition(struct tt_json *json, struct tt_kube_rollout *rollout) {
    struct tt_kube_condition condition = tt_kube_read_condition(json);
    struct tt_text reason = condition.reason,
                   message = tt_json_unescape(json, condition.raw_message);
    if (tt_text_is(condition.type, "ReplicaFailure"))
        rollout->is_refused =
            tt_text_is(condition.status, "True") && tt_text_is(reason, "FailedCreate");
    if (!tt_text_is(condition.type, "Progressing") || replica_set_in(message).len == 0)
        return;
    rollout->state = tt_text_is(reason, "NewReplicaSetAvailable")     ? TT_ROLLOUT_SUCCEEDED
                     : tt_text_is(reason, "ProgressDeadlineExceeded") ? TT_ROLLOUT_FAILED
                                                                      : TT_ROLLOUT_RUNNING;
    rollout->replica_set = replica_set_in(message);
    rollout->message = message;
    rollout->updated_at = condition.updated_at;
}

static void read_status(struct tt_json *json, enum tt_kube_kind kind,
                        struct tt_kube_workload *workload) {
    TT_JSON_MEMBERS (json) {
        if (tt_json_at(json, "desiredNumberScheduled"))
            workload->desired = (uint32_t)tt_json_natural(json, INT32_MAX);
        else if (tt_json_at(json, "updateRevision"))
            workload->version = tt_text_fingerprint(tt_kube_read_name(json));
        else if (tt_json_at(json, "currentRevision"))
            workload->settled_version = tt_text_fingerprint(tt_kube_read_name(json));
        else if (tt_json_at(json, "observedGeneration"))
            workload->observed_generation = (uint64_t)tt_json_natural(json, INT64_MAX);
        else if (tt_json_at(json, "updatedReplicas") || tt_json_at(json, "updatedNumberScheduled"))
            workload->updated = (uint32_t)tt_json_natural(json, INT32_MAX);
        else if (tt_json_at(json, "readyReplicas") || tt_json_at(json, "numberReady"))
            workload->ready = (uint32_t)tt_json_natural(json, INT32_MAX);
        else if (tt_json_at(json, "active"))
            TT_JSON_ELEMENTS (json)
                workload->is_active |= tt_json_present(json);
        else if (tt_json_at(json, "lastScheduleTime"))
            workload->launched_at = tt_kube_read_time(json);
        else if (tt_json_at(json, "lastSuccessfulTime"))
            workload->succeeded_at = tt_kube_read_time(json);
        else if (kind == TT_KUBE_DEPLOYMENT && tt_json_at(json, "conditions"))
            TT_JSON_ELEMENTS (json)
                read_condition(json, &workload->rollout);
    }
}

struct tt_kube_workload tt_kube_read_workload(struct tt_json *json, enum tt_kube_kind kind,
                                              const struct tt_names *job_labels,
                                              struct tt_kube_meta *meta) {
    /* A manifest may leave out `replicas`, which is then 1. */
    struct tt_kube_workload workload = {.desired = kind == TT_KUBE_DEPLOYMENT ||
                                                   kind == TT_KUBE_STATEFUL_SET,
                                        .settled_version = 1};
    TT_JSON_MEMBERS (json) {
        if (tt_json_at(json, "metadata"))
            read_metadata(json, &workload, meta);
        else if (tt_json_at(json, "spec"))
            read_spec(json, job_labels, &workload);
        else if (tt_json_at(json, "status"))
            read_status(json, kind, &workload);
    }
    workload.rollout.is_update = workload.revision > 1;
    return workload;
}

static void read_images(struct tt_json *json, struct tt_buf *images) {
    TT_JSON_MEMBER (json, "spec")
        TT_JSON_MEMBERS (json)
            if (tt_json_at(json, "containers") || tt_json_at(json, "initContainers"))
                TT_JSON_ELEMENTS (json)
                    TT_JSON_MEMBER (json, "image")
                        tt_images_add(images, tt_json_string(json));
}

uint64_t tt_kube_read_template(struct tt_text template, struct tt_buf *images) {
    if (!template.len)
        return 0;
    struct tt_json json = {0};
    tt_json_start(&json, template);
    uint64_t digest = tt_digest_value(&json);
    tt_json_start(&json, template);
    read_images(&json, images);
    tt_json_free(&json);
    return digest;
}
