#include "source/mesos/model/launches.h"

#include <stdlib.h>

enum { MAX_SEARCHED = 256 };

#define RESTART_WINDOW (10 * TT_MINUTE)

struct claim {
    char *unit_id;
    int64_t time;
};

struct claims {
    struct tt_entry entry; /* keyed by namespace, job, group and task */
    TT_VECTOR(struct claim) list;
};

/* Without the labels: a new image is still the same task. */
static struct tt_text claim_key(const struct tt_unit *unit) {
    const struct tt_workload *workload = unit->tasks->workload;
    return (struct tt_text){tt_table_key(workload).data,
                            tt_table_key(workload).len - workload->labels.len};
}

static bool wants_replacing(const struct tt_unit *unit) {
    return !(unit->flags & TT_UNIT_REPLACED) &&
           ((unit->tasks->flags & TT_TASK_IS_FAILED) || unit->status == TT_STATUS_LOST);
}

void tt_mesos_claim(struct tt_mesos_cluster *cluster, const struct tt_unit *unit) {
    if (!wants_replacing(unit))
        return;
    struct claims *claims = tt_table_ensure(&cluster->claims, claim_key(unit), sizeof *claims);
    *TT_PUSH(claims->list) =
        (struct claim){tt_text_copy(tt_table_key(unit)), unit->tasks->troubled_at};
}

void tt_mesos_redeem_claim(struct tt_mesos_cluster *cluster, const struct tt_unit *unit,
                           int64_t launched_at, struct tt_observation *seen) {
    struct claims *claims = tt_table_find(&cluster->claims, claim_key(unit));
    for (size_t i = claims ? claims->list.count : 0, searched = 0;
         i-- && searched < MAX_SEARCHED && !seen->restarts_after; searched++) {
        struct claim *claim = &claims->list.items[i];
        if (claim->time > launched_at)
            continue;
        /* A lost launch that has returned has withdrawn its claim. */
        struct tt_unit *claimant = tt_tracker_find(cluster->tracker, tt_text_of(claim->unit_id));
        if (claimant && claimant->tasks->troubled_at == claim->time && wants_replacing(claimant) &&
            launched_at - claim->time <= RESTART_WINDOW) {
            seen->restarts_after =
                claimant->status == TT_STATUS_LOST ? TT_REASON_LOST : claimant->tasks->end_reason;
            seen->failure_streak = claimant->tasks->failure_streak;
            claimant->flags |= TT_UNIT_REPLACED;
            tt_tracker_touch(cluster->tracker, claimant);
        }
        free(claim->unit_id);
        memmove(claim, claim + 1, (--claims->list.count - i) * sizeof *claim);
    }
}

void tt_mesos_claims_expire(struct tt_mesos_cluster *cluster, int64_t now) {
    TT_EACH (struct claims, claims, &cluster->claims) {
        size_t kept = 0;
        for (size_t i = 0; i < claims->list.count; i++) {
            if (now - claims->list.items[i].time > RESTART_WINDOW)
                free(claims->list.items[i].unit_id);
            else
                claims->list.items[kept++] = claims->list.items[i];
        }
        claims->list.count = kept;
        if (kept == 0) {
            free(claims->list.items);
            tt_table_remove(&cluster->claims, claims);
        }
    }
}
