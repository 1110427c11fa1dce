/* The cluster as it stands. One pass over the units counts it all, and changes none of them. */
#ifndef TASKTALLY_CORE_JUDGEMENT_CENSUS_H
#define TASKTALLY_CORE_JUDGEMENT_CENSUS_H

#include "tasktally/core/blame/outliers.h"
#include "tasktally/core/judgement/problems.h"

enum { TT_BLOCK_CAUSES = 8 };

struct tt_workload_count {
    uint32_t live, running, pending, crash_looping;
    uint32_t blocked[TT_BLOCK_CAUSES]; /* in the order of tt_block_causes */
};

/*
 * A copy is sound if it runs with no trouble, or has completed in the last hour. Those that have
 * failed in that hour are noted too. There is one of these for most units, so it is kept small.
 */
struct tt_census_copy {
    unsigned node : 24; /* its number */
    unsigned release : 7;
    unsigned is_sound : 1;
};

_Static_assert(TT_MAX_RELEASES < 1 << 7, "a copy must hold its unit's release");

static inline struct tt_census_copy tt_census_copy_of(const struct tt_unit *unit, bool is_sound) {
    return (struct tt_census_copy){unit->node->number, unit->release, is_sound};
}

struct tt_group_count {
    uint32_t live, running;
    uint32_t healthy; /* running, and not known to fail or await its checks */
    uint32_t wanted;  /* live, and neither a canary nor on its way out */
    uint32_t leaving; /* asked to stop, and still within its time for that */
    uint32_t vacant;  /* places left by failed or lost units */
    uint32_t unplaced, unplaced_units;
    bool is_held;            /* some unit is kept from the scheduler on purpose */
    uint32_t sound_canaries; /* they would count as healthy if they were promoted */
    uint32_t preempted;      /* in the last hour */
    enum tt_reason shortage;
    int64_t unplaced_since, pending_since;
    TT_VECTOR(struct tt_census_copy) copies;
};

struct tt_node_count {
    bool busy;     /* it has live units */
    bool has_wait; /* one of them cannot start, or is not healthy */
    /* The unit that it lost, or on which a task failed, last; and when. */
    const struct tt_unit *last_hit;
    int64_t last_hit_at;
    int64_t troubled_since; /* the earliest such time in the last half hour, or 0 */
};

/*
 * A copy is in trouble from some time, in one way: it keeps failing, has failed, cannot start, is
 * not healthy, has no node, or is missing. Every problem of a job is made of these.
 */
struct tt_trouble {
    const struct tt_unit *unit;
    const struct tt_task *task; /* the one that shows it, or NULL */
    enum tt_problem_kind kind;  /* TT_PROBLEM_KINDS after a mishap that is no trouble yet */
    enum tt_reason reason;
    int64_t since;
    int64_t patience; /* see struct tt_finding */
    bool is_starting; /* every start is like this for a while, so each is timed alone */
    bool recurs;      /* its failures are far apart */
    bool is_vacancy;  /* the unit is over, and nothing has taken its place */
};

/* All zero is empty. Its pointers to units are good only until the tracker next changes. */
struct tt_census {
    int64_t now;
    /* Each is indexed by the directory's numbers. */
    TT_VECTOR(struct tt_workload_count) workloads;
    TT_VECTOR(struct tt_group_count) groups;
    TT_VECTOR(struct tt_node_count) nodes;
    TT_VECTOR(struct tt_trouble) troubles;
    struct tt_units
        vacancies; /* units that have failed, been lost or been displaced, and are still missed */
    struct tt_units system_units; /* the live ones of system jobs */
};

/* The tracker has just been tidied. */
void tt_census_take(struct tt_census *census, const struct tt_tracker *tracker, int64_t now);
void tt_census_free(struct tt_census *census);

/* Each is all zero for something that is newer than the census. */
const struct tt_workload_count *tt_census_workload(const struct tt_census *census,
                                                   const struct tt_workload *workload);
const struct tt_group_count *tt_census_group(const struct tt_census *census,
                                             const struct tt_group *group);
const struct tt_node_count *tt_census_node(const struct tt_census *census,
                                           const struct tt_node *node);

/* Whether the job has a sound copy off these nodes, which are marked by their numbers. */
bool tt_census_is_sound_elsewhere(const struct tt_census *census, const struct tt_job *job,
                                  const bool *nodes);

/* Whether a live unit counts as running: its main tasks are, on a node that is up. */
bool tt_census_unit_runs(const struct tt_unit *unit);

/* How many units a group should have. False if that is not known. */
bool tt_census_desired(const struct tt_census *census, const struct tt_group *group,
                       uint32_t *desired);

#endif
