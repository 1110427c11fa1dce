/* What is known of one unit and its tasks. There can be millions, so it is kept small. */
#ifndef TASKTALLY_CORE_LIFECYCLE_UNIT_H
#define TASKTALLY_CORE_LIFECYCLE_UNIT_H

#include "tasktally/base/table.h"
#include "tasktally/core/lifecycle/observation.h"
#include "tasktally/core/saved/journal.h"

/* The state file holds the numbers of the enums in this file: add at the end only. */
enum tt_task_flag {
    TT_TASK_HAS_STARTED = 1 << 0,
    TT_TASK_ATTEMPT_STARTED = 1 << 1, /* since the latest restart */
    TT_TASK_HAS_ENDED = 1 << 2,       /* and not been restarted since */
    TT_TASK_ENDED_ONCE = 1 << 3,
    TT_TASK_IS_FAILED = 1 << 4,
    TT_TASK_IS_LOST = 1 << 5,
    TT_TASK_RUNS_LAST = 1 << 6,
    TT_TASK_OUTLIVED_OOM = 1 << 7, /* a child was killed for memory, yet this attempt exited 0 */
};

/* Which kind of event gave a task's `cause`. That decides what may replace it. */
enum tt_evidence {
    TT_BY_NOTHING,
    TT_BY_FAULT,
    TT_BY_EXIT,
    TT_BY_REQUEST,
    TT_BY_KILL,
    TT_BY_FATAL_EVENT
};

struct tt_task {
    const struct tt_workload *workload;
    int64_t last_event_at, started_at;
    int64_t troubled_at;   /* its latest failed attempt or loss */
    const float *reserved; /* by enum tt_resource; shared with other tasks */
    uint32_t restarts;
    uint8_t flags, cause, failure_streak;
    uint8_t end_reason; /* until it has ended, that of the task that it replaces */
    uint8_t waits_for;  /* while it is pending: a reason, if its own events give one */
    unsigned phase : 2, last_event_kind : 3, evidence : 3, stage : 3;
    unsigned ran_well : 1;     /* a long run has broken any streak that it may have inherited */
    unsigned last_run_log : 4; /* its latest failed attempt ran for under 2^this seconds */
    uint8_t trial_failure; /* with `trial_at`, its part in the outlier test: see cluster/trial.h */
    uint32_t trial_at;
};

enum tt_unit_flag {
    TT_UNIT_HAS_STARTED = 1 << 0,
    TT_UNIT_RESCHEDULED = 1 << 1, /* it has taken the place of another */
    TT_UNIT_WHOLE_ALLOCATION = 1 << 2,
    TT_UNIT_ORPHAN = 1 << 3,     /* from a history that the cluster no longer has */
    TT_UNIT_REPLACED = 1 << 4,   /* a new unit has taken its place */
    TT_UNIT_UNREADABLE = 1 << 5, /* no record of it since a gap could be read */
    TT_UNIT_AWAITS_REPLACEMENT = 1 << 6,
    TT_UNIT_CANARY = 1 << 7,
    TT_UNIT_RECURS = 1 << 8,
    TT_UNIT_MAY_BE_REPEAT = 1 << 9,
    TT_UNIT_FAILED_BY_NODE = 1 << 10, /* its node was to blame for its latest failure */
    TT_UNIT_OVERDUE = 1 << 11,        /* the time by which it had to stop has passed */
    TT_UNIT_DISPLACED = 1 << 12,
};

struct tt_unit {
    struct tt_entry entry; /* keyed by ID */
    struct tt_row row;
    const struct tt_group *group;
    const struct tt_node *node;
    struct tt_task *tasks;
    uint64_t version;
    int64_t created_at;
    int64_t since; /* when it took its present status */
    uint32_t run;
    uint32_t seen_in; /* the latest listing that showed it; not saved */
    uint16_t task_count, flags;
    unsigned status : 4, checks : 4;
    uint8_t stop_reason;
    uint8_t shortage; /* while it is unplaced: why */
    uint8_t release;  /* 1 + its place among its group's, or 0; not saved */
};

/* With its ID and malloc's header, a unit of one task then takes exactly 192 bytes. */
_Static_assert(sizeof(struct tt_unit) + sizeof(struct tt_task) <= 144,
               "the memory for an allocation is sized by this");

struct tt_units {
    TT_VECTOR(const struct tt_unit *) list;
};

static inline void tt_unit_set_flag(struct tt_unit *unit, enum tt_unit_flag flag, bool is_set) {
    unit->flags = (uint16_t)(is_set ? unit->flags | flag : unit->flags & ~flag);
}

/* Some schedulers show a unit before they have found it a node. Its node's ID is then empty. */
static inline bool tt_unit_is_placed(const struct tt_unit *unit) {
    return tt_table_key(unit->node).len > 0;
}

static inline bool tt_unit_has_ended(const struct tt_unit *unit) {
    for (size_t i = 0; i < unit->task_count; i++)
        if (!(unit->tasks[i].flags & TT_TASK_HAS_ENDED))
            return false;
    return unit->task_count || unit->status == TT_STATUS_COMPLETE ||
           unit->status == TT_STATUS_FAILED;
}

/* It has tasks left to run, on a node that is in touch. */
static inline bool tt_unit_is_live(const struct tt_unit *unit) {
    return unit->status != TT_STATUS_COMPLETE && unit->status < TT_STATUS_LOST &&
           !(unit->flags & TT_UNIT_ORPHAN) && !tt_unit_has_ended(unit);
}

#endif
