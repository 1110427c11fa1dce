/* Gathers a recurring job's units into runs, and says how each run stands. */
#ifndef TASKTALLY_CORE_JUDGEMENT_RUN_LIST_H
#define TASKTALLY_CORE_JUDGEMENT_RUN_LIST_H

#include "core/lifecycle/unit.h"

enum tt_run_state {
    TT_RUN_ACTIVE,    /* it has a live unit, or has yet to be placed */
    TT_RUN_WAITING,   /* a unit has failed or been lost, and its replacement is still to come */
    TT_RUN_SUCCEEDED, /* each unit has finished by itself, or was replaced by one that did */
    TT_RUN_FAILED,    /* a unit has failed, and nothing will replace it */
    TT_RUN_STOPPED,
};

struct tt_run {
    uint32_t id;
    enum tt_run_state state;
    int64_t launched_at, last_placed_at;
    int64_t ended_at;           /* 0 while it is active or waiting */
    bool lingers;               /* some unit of it is not over, even if another has failed */
    const struct tt_unit *unit; /* one that shows why it has not succeeded, or NULL */
};

/* All zero is empty. It borrows the units, so none may be removed until it is cleared. */
struct tt_run_list {
    TT_VECTOR(const struct tt_unit *) units;
    TT_VECTOR(struct tt_run) runs;
};

/* Turns the `units` into `runs`, in the order of their launches. */
void tt_run_list_build(struct tt_run_list *list);

/* Adds runs that have no unit yet, and keeps the order. */
void tt_run_list_add_unplaced(struct tt_run_list *list, const int64_t *launches, size_t count);
void tt_run_list_clear(struct tt_run_list *list);

/* It has ended by itself, and well. */
bool tt_unit_has_finished(const struct tt_unit *unit);

/* TT_REASON_NONE if it has neither failed nor been lost. */
enum tt_reason tt_unit_failure(const struct tt_unit *unit);

#endif
