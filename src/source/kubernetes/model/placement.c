#include "source/kubernetes/model/placement.h"

#include "source/kubernetes/decode/shortage.h"

/* The state file holds this topic: since when each pod has waited, by its unit's ID. */
static const char unplaced_since[] = "pod unplaced";

struct waiting_pod {
    struct tt_entry entry;  /* keyed by its unit's ID */
    struct tt_group *group; /* held */
};

static void add(struct tt_kube_placements *placements, const struct tt_unit *unit, int64_t since) {
    struct waiting_pod *pod = tt_table_add(&placements->waiting, tt_table_key(unit), sizeof *pod);
    struct tt_group *group = pod->group = unit->group;
    group->holds++;
    group->unplaced_since = group->unplaced ? TT_MIN(group->unplaced_since, since) : since;
    group->unplaced++;
}

void tt_kube_placements_init(struct tt_kube_placements *placements,
                             struct tt_kube_cluster *cluster) {
    *placements = (struct tt_kube_placements){.cluster = cluster};
    struct tt_kv *kv = tt_tracker_kv(cluster->tracker);
    TT_EACH (struct tt_kv_pair, pair, &kv->table) {
        if (!tt_kv_is_about(pair, unplaced_since))
            continue;
        const struct tt_unit *unit = tt_tracker_find(cluster->tracker, tt_kv_name(pair));
        if (!unit) {
            tt_kv_remove(kv, pair);
            continue;
        }
        add(placements, unit, TT_MAX(0, TT_MIN(pair->value, TT_LATEST_TIME)));
        /* The pod's next record gives the reason again. */
        unit->group->shortage = tt_reason_name(TT_REASON_UNKNOWN);
    }
}

void tt_kube_placements_free(struct tt_kube_placements *placements) {
    tt_table_clear(&placements->waiting);
}

void tt_kube_placements_forget(struct tt_kube_placements *placements, const struct tt_unit *unit) {
    struct waiting_pod *pod =
        placements->waiting.head ? tt_table_find(&placements->waiting, tt_table_key(unit)) : NULL;
    if (!pod)
        return;
    struct tt_kv *kv = tt_tracker_kv(placements->cluster->tracker);
    tt_kv_remove(kv, tt_kv_find(kv, unplaced_since, tt_table_key(unit)));
    pod->group->unplaced--;
    pod->group->holds--;
    tt_table_remove(&placements->waiting, pod);
}

void tt_kube_placements_see(struct tt_kube_placements *placements, struct tt_unit *unit,
                            const struct tt_kube_pod *pod, bool silent) {
    if (!pod->unschedulable || pod->node.len || pod->meta.deleted_at || pod->failed) {
        tt_kube_placements_forget(placements, unit);
        return;
    }
    /* The scheduler tries again and again, perhaps with another answer. Only the first counts. */
    unit->group->shortage = tt_kube_shortage(pod->unschedulable_message);
    if (tt_table_find(&placements->waiting, tt_table_key(unit)))
        return;
    struct tt_tracker *tracker = placements->cluster->tracker;
    int64_t since = pod->unschedulable_since ? pod->unschedulable_since : unit->created_at;
    add(placements, unit, since);
    tt_kv_set(tt_tracker_kv(tracker), unplaced_since, tt_table_key(unit), since);
    if (silent)
        return;
    struct tt_transition failure = {.metric = TT_PLACEMENT_FAILED,
                                    .outcome = unit->group->shortage,
                                    .amount = 1,
                                    .time = since,
                                    .subject.group = unit->group};
    if (tt_tracker_wants_details(tracker))
        failure.detail = tt_detail_new(tt_table_key(unit), pod->unschedulable_message);
    tt_tracker_count(tracker, &failure);
}
