#include "source/kubernetes/watch/probe.h"

#include "source/kubernetes/decode/meta.h"
#include "source/kubernetes/watch/positions.h"

#include <jansson.h>
#include <stdlib.h>

#define IDLE_LIMIT (15 * TT_SECOND)
/* Pods are stamped by several API servers, whose clocks may differ by this much. */
#define CLOCK_SLACK (5 * TT_MINUTE)

struct marks {
    struct tt_saved saved;
    int64_t identity, version;
};

static struct tt_text metadata(const json_t *object, const char *key) {
    return tt_text_of(json_string_value(json_object_get(json_object_get(object, "metadata"), key)));
}

static void fail(struct tt_kube_probe *probe, const struct tt_reply *reply) {
    struct tt_kube_probe_result *result = &probe->result;
    result->failed = true;
    result->busy = reply->status == 429;
    result->retry_after = tt_reply_retry_after(reply);
    tt_kube_api_note_failure(probe->pods->shared->api, reply, &result->why);
    probe->done(probe->pods->shared->context);
}

static struct marks *marks_of(const struct tt_kube_probe *probe) {
    static const struct tt_row_type type = TT_ROW_TYPE("marks", struct marks, version);
    return tt_shelf_single(tt_tracker_shelf(probe->pods->shared->cluster->tracker), &type);
}

/* Pods are read in the order of their making, so one that is older than a known one is known. */
static bool should_be_known(const struct tt_kube_probe *probe, const json_t *pod) {
    const struct tt_kube_feed *feed = probe->pods;
    int64_t created_at = 0;
    tt_time_parse(metadata(pod, "creationTimestamp"), &created_at);
    if (!created_at || feed->view == TT_KUBE_CURRENT || feed->recheck_at ||
        !tt_kube_position_is_covered(feed))
        return false;
    char *uid = tt_text_copy(metadata(pod, "uid"));
    bool known = false, is_older = false;
    TT_EACH (const struct tt_unit, unit, tt_tracker_units(probe->pods->shared->cluster->tracker)) {
        known |= tt_text_ends(tt_table_key(unit), uid);
        is_older |= unit->created_at > created_at + CLOCK_SLACK &&
                    (!feed->namespace || strcmp(feed->namespace, unit->group->job->namespace) == 0);
    }
    free(uid);
    return is_older && !known;
}

static void compare_pods(struct tt_kube_probe *probe, const json_t *list) {
    struct tt_kube_probe_result *result = &probe->result;
    /* A list that names no version comes from the quorum, so it is never merely stale. */
    uint64_t version = tt_kube_version_number(metadata(list, "resourceVersion"));
    if (version && version < probe->least_version && !result->mismatch) {
        result->is_restored = result->knows_identity;
        result->mismatch = "Kubernetes's resourceVersion has gone back, as after a restored backup "
                           "or on another cluster";
    }
    if (!result->mismatch && !result->knows_identity &&
        should_be_known(probe, json_array_get(json_object_get(list, "items"), 0)))
        result->mismatch = "this is another Kubernetes cluster, with old pods that are not known";
    /* This is saved only now, so that no state file has the new identity with the old pods. */
    if (probe->identity)
        TT_SAVE(marks_of(probe), identity, probe->identity);
    /* A feed forgets its version at a gap, so the highest is kept apart, for the probes after it.
     */
    if (probe->pods->view != TT_KUBE_CURRENT || result->mismatch)
        TT_SAVE(marks_of(probe), version, result->mismatch ? version : probe->least_version);
}

static void on_pods(void *context, const struct tt_reply *reply) {
    struct tt_kube_probe *probe = context;
    if (!tt_reply_ok(reply) && reply->status != 403 && !probe->result.mismatch) {
        fail(probe, reply);
        return;
    }
    json_t *list = tt_reply_json(reply);
    probe->result.may_list = tt_reply_ok(reply);
    compare_pods(probe, list);
    json_decref(list);
    probe->done(probe->pods->shared->context);
}

static void ask(struct tt_kube_probe *probe, const char *path,
                void (*on_done)(void *context, const struct tt_reply *reply)) {
    struct tt_call call = {
        .path = path, .idle_limit = IDLE_LIMIT, .on_done = on_done, .context = probe};
    tt_kube_api_start(probe->pods->shared->api, call, &probe->request);
}

/* A cluster has no ID of its own, but this namespace is made with it and cannot be deleted. */
static void on_namespace(void *context, const struct tt_reply *reply) {
    struct tt_kube_probe *probe = context;
    if (!tt_reply_ok(reply) && reply->status != 403 && reply->status != 404) {
        fail(probe, reply);
        return;
    }
    json_t *namespace = tt_reply_json(reply);
    struct tt_text uid = metadata(namespace, "uid");
    if (uid.len) {
        int64_t known = marks_of(probe)->identity, found = (int64_t)(tt_text_fingerprint(uid) >> 1);
        probe->result.knows_identity = known != 0;
        if (known && known != found)
            probe->result.mismatch = "this is another Kubernetes cluster";
        probe->identity = found;
    }
    tt_tracker_name_cluster(probe->pods->shared->cluster->tracker, tt_text_cut(uid, 8));
    json_decref(namespace);
    /* A feed that is current has the right to list, and needs no pod to know its cluster by. */
    const struct tt_kube_feed *pods = probe->pods;
    char *path = pods->view == TT_KUBE_CURRENT ? tt_kube_version_path(TT_KUBE_POD, pods->namespace)
                                               : tt_format("%s?limit=1", pods->path);
    ask(probe, path, on_pods);
    free(path);
}

void tt_kube_probe_start(struct tt_kube_probe *probe, const struct tt_kube_feed *pods) {
    probe->pods = pods;
    probe->least_version = TT_MAX(pods->highest_version, (uint64_t)marks_of(probe)->version);
    probe->result = (struct tt_kube_probe_result){0};
    ask(probe, "/api/v1/namespaces/kube-system", on_namespace);
}
