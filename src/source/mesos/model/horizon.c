#include "source/mesos/model/horizon.h"

#include "source/mesos/model/identity.h"
#include "source/mesos/model/restarts.h"

#include <stdlib.h>

#define REMEMBER_FOR (24 * TT_HOUR)

/* The state file has the horizon under these words. */
static const char topic[] = "marks", name[] = "horizon";

int64_t tt_mesos_horizon(struct tt_mesos_cluster *cluster) {
    return tt_kv_get(tt_tracker_kv(cluster->tracker), topic, tt_text_of(name));
}

void tt_mesos_raise_horizon(struct tt_mesos_cluster *cluster, int64_t time) {
    tt_kv_set(tt_tracker_kv(cluster->tracker), topic, tt_text_of(name),
              TT_MAX(time, tt_mesos_horizon(cluster)));
}

static int compare_times(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

void tt_mesos_forget_launches(struct tt_mesos_cluster *cluster) {
    struct tt_tracker *tracker = cluster->tracker;
    TT_VECTOR(int64_t) ends = {0};
    TT_EACH (struct tt_unit, unit, tt_tracker_units(tracker))
        if (!tt_unit_is_live(unit))
            *TT_PUSH(ends) = unit->since;
    int64_t cutoff = tt_mesos_now(cluster) - REMEMBER_FOR;
    if (ends.count > TT_MESOS_MAX_REMEMBERED) {
        qsort(ends.items, ends.count, sizeof *ends.items, compare_times);
        cutoff = TT_MAX(cutoff, ends.items[ends.count - TT_MESOS_MAX_REMEMBERED - 1]);
    }
    free(ends.items);
    TT_EACH (struct tt_unit, unit, tt_tracker_units(tracker)) {
        if (tt_unit_is_live(unit) || unit->since > cutoff)
            continue;
        tt_mesos_raise_horizon(cluster, unit->since + TT_MESOS_TIME_STEP);
        tt_tracker_remove(tracker, unit, (struct tt_sighting){.silent = true});
    }
    tt_mesos_expire_vacancies(cluster, tt_mesos_now(cluster));
    cluster->launches_since_forgetting = 0;
}
