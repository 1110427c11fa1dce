#include "source/mesos/model/restarts.h"

#include <stdlib.h>

enum { MAX_SEARCHED = 256 };

#define RESTART_WINDOW (10 * TT_MINUTE)

struct vacancy {
    char *unit_id;
    int64_t time;
};

struct vacancies {
    struct tt_entry entry; /* keyed by namespace, job, group and task */
    TT_VECTOR(struct vacancy) list;
};

/* The workload's key without its labels, since a new image is still the same task. */
static struct tt_text vacancy_key(const struct tt_unit *unit) {
    const struct tt_workload *workload = unit->tasks->workload;
    return (struct tt_text){tt_table_key(workload).data,
                            tt_table_key(workload).len - workload->labels.len};
}

static bool wants_replacing(const struct tt_unit *unit) {
    return !(unit->flags & TT_UNIT_REPLACED) &&
           ((unit->tasks->flags & TT_TASK_IS_FAILED) || unit->status == TT_STATUS_LOST);
}

void tt_mesos_open_vacancy(struct tt_mesos_cluster *cluster, const struct tt_unit *unit) {
    if (!wants_replacing(unit))
        return;
    struct vacancies *vacancies =
        tt_table_ensure(&cluster->vacancies, vacancy_key(unit), sizeof *vacancies);
    *TT_PUSH(vacancies->list) =
        (struct vacancy){tt_text_copy(tt_table_key(unit)), unit->tasks->troubled_at};
}

void tt_mesos_fill_vacancy(struct tt_mesos_cluster *cluster, const struct tt_unit *unit,
                           int64_t launched_at, struct tt_observation *seen) {
    struct vacancies *vacancies = tt_table_find(&cluster->vacancies, vacancy_key(unit));
    /* The newest vacancy goes first. Each that is looked at is used up, or else void. */
    for (size_t i = vacancies ? vacancies->list.count : 0, searched = 0;
         i-- && searched < MAX_SEARCHED && !seen->restarts_after; searched++) {
        struct vacancy *vacancy = &vacancies->list.items[i];
        if (vacancy->time > launched_at)
            continue; /* a launch cannot replace one that ended after it began */
        /* The vacancy is void if a lost launch has returned meanwhile. */
        struct tt_unit *previous = tt_tracker_find(cluster->tracker, tt_text_of(vacancy->unit_id));
        if (previous && previous->tasks->troubled_at == vacancy->time &&
            wants_replacing(previous) && launched_at - vacancy->time <= RESTART_WINDOW) {
            seen->restarts_after =
                previous->status == TT_STATUS_LOST ? TT_REASON_LOST : previous->tasks->end_reason;
            seen->failure_streak = previous->tasks->failure_streak;
            previous->flags |= TT_UNIT_REPLACED;
            tt_tracker_touch(cluster->tracker, previous);
        }
        free(vacancy->unit_id);
        memmove(vacancy, vacancy + 1, (--vacancies->list.count - i) * sizeof *vacancy);
    }
}

void tt_mesos_expire_vacancies(struct tt_mesos_cluster *cluster, int64_t now) {
    TT_EACH (struct vacancies, vacancies, &cluster->vacancies) {
        size_t kept = 0;
        for (size_t i = 0; i < vacancies->list.count; i++) {
            if (now - vacancies->list.items[i].time > RESTART_WINDOW)
                free(vacancies->list.items[i].unit_id);
            else
                vacancies->list.items[kept++] = vacancies->list.items[i];
        }
        vacancies->list.count = kept;
        if (kept == 0) {
            free(vacancies->list.items);
            tt_table_remove(&cluster->vacancies, vacancies);
        }
    }
}
