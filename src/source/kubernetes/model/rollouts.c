#include "source/kubernetes/model/rollouts.h"

/*
 * The state file holds this topic. Its value is a fingerprint of the latest rollout, whose lowest
 * bit is set while that is under way. It is 0 for a Deployment that has shown none.
 */
static const char latest_rollout[] = "rollout";
enum { UNDER_WAY = 1 };

static void count(struct tt_kube_cluster *cluster, struct tt_job *job, const char *status,
                  const struct tt_kube_rollout *rollout) {
    struct tt_tracker *tracker = cluster->tracker;
    if (tt_kube_cluster_reads_the_past(cluster))
        return;
    struct tt_transition end = {.metric = TT_DEPLOYMENT_FINISHED,
                                .outcome = status,
                                .amount = 1,
                                .time =
                                    rollout ? rollout->updated_at : tt_tracker_trial_time(tracker),
                                .subject.job = job};
    if (rollout && strcmp(status, "failed") == 0 && tt_tracker_wants_details(tracker))
        end.detail = tt_detail_new(rollout->replica_set, rollout->message);
    tt_tracker_count(tracker, &end);
}

void tt_kube_rollouts_see(struct tt_kube_cluster *cluster, struct tt_text key, struct tt_job *job,
                          const struct tt_kube_meta *meta, const struct tt_kube_rollout *rollout) {
    struct tt_kv *kv = tt_tracker_kv(cluster->tracker);
    struct tt_kv_pair *pair = tt_kv_find(kv, latest_rollout, key);
    /* A watch shows a new Deployment before any end, so one that is first met ended is the past. */
    bool is_past = !pair && cluster->live;
    if (!pair)
        pair = tt_kv_set(kv, latest_rollout, key, 0);
    pair->seen_in = cluster->generation;
    if (rollout->state == TT_KUBE_NO_ROLLOUT)
        return;
    uint64_t sum = tt_text_fingerprint(meta->uid) * 31 + tt_text_fingerprint(rollout->replica_set);
    int64_t identity = (int64_t)(sum >> 2) & ~(int64_t)UNDER_WAY;
    /* Kubernetes goes on trying after the deadline, but a rollout ends only once. */
    if (pair->value == identity)
        return;
    if ((pair->value & UNDER_WAY) && pair->value != (identity | UNDER_WAY))
        count(cluster, job, "cancelled", rollout);
    bool goes_on = rollout->state == TT_KUBE_ROLLING;
    if (!goes_on && !is_past)
        count(cluster, job, rollout->state == TT_KUBE_TIMED_OUT ? "failed" : "successful", rollout);
    tt_kv_set(kv, latest_rollout, key, identity | (goes_on ? UNDER_WAY : 0));
}

void tt_kube_rollouts_end(struct tt_kube_cluster *cluster, struct tt_text key, struct tt_job *job) {
    struct tt_kv *kv = tt_tracker_kv(cluster->tracker);
    struct tt_kv_pair *pair = tt_kv_find(kv, latest_rollout, key);
    if (pair && (pair->value & UNDER_WAY))
        count(cluster, job, "cancelled", NULL);
    tt_kv_remove(kv, pair);
}

void tt_kube_rollouts_sweep(struct tt_kube_cluster *cluster, struct tt_text namespace,
                            uint32_t mark) {
    struct tt_kv *kv = tt_tracker_kv(cluster->tracker);
    TT_EACH (struct tt_kv_pair, pair, &kv->table)
        if (tt_kv_is_about(pair, latest_rollout) && pair->seen_in < mark &&
            (namespace.len == 0 || tt_text_is(namespace, tt_kv_name(pair).data)))
            tt_kv_remove(kv, pair);
}
