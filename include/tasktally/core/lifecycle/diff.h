/* The pure lifecycle diff: (what was known, what is seen) -> (what is known, changes). */
#ifndef TASKTALLY_CORE_LIFECYCLE_DIFF_H
#define TASKTALLY_CORE_LIFECYCLE_DIFF_H

#include "tasktally/base/clock.h"
#include "tasktally/core/lifecycle/unit.h"
#include "tasktally/core/metrics/catalogue.h"

/* Failures further apart than this are not in a row. */
#define TT_STREAK_GAP (10 * TT_MINUTE)

struct tt_change {
    enum tt_metric_id metric;
    const struct tt_task *task; /* NULL for the unit as a whole */
    double amount;
    enum tt_reason reason;
    bool started;
    bool is_failure;   /* it is the end or the restart of an attempt that failed */
    bool undated;      /* restarts whose events are gone, and that may be well before `time` */
    uint32_t restarts; /* of the task, with this one */
    int64_t time;
    const struct tt_event *evidence; /* in the observation, or NULL */
};

struct tt_changes {
    TT_VECTOR(struct tt_change) list;
};

/* `reports[i]` is what `seen` says of `unit->tasks[i]`, or NULL. Appends to `changes`. */
void tt_lifecycle_advance(struct tt_unit *unit, const struct tt_observation *seen,
                          const struct tt_task_report *const *reports, struct tt_changes *changes);

/*
 * The scheduler has forgotten the unit. Tasks that were alive end with it, unless it is
 * `after_gap`: then they may as well have failed unseen. Gives the number of those.
 */
size_t tt_lifecycle_remove(struct tt_unit *unit, int64_t now, bool after_gap,
                           struct tt_changes *changes);

#endif
