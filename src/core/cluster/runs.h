/*
 * How a recurring job is doing: when it last succeeded, how many runs have failed since, and how
 * many launches it has missed. The answers are saved, so they outlive the units.
 */
#ifndef TASKTALLY_CORE_CLUSTER_RUNS_H
#define TASKTALLY_CORE_CLUSTER_RUNS_H

#include "core/cluster/misses.h"
#include "tasktally/core/cluster/reports.h"

/* Any higher value of `timetable` is the fingerprint of a schedule. */
enum { TT_NO_SCHEDULE, TT_SCHEDULE_SUSPENDED, TT_SOME_SCHEDULE };

struct tt_runs {
    struct tt_saved saved; /* keyed like its job */
    int64_t born_at, succeeded_at;
    int64_t failures; /* runs that have failed since that success */
    int64_t timetable;
    /* The latest run that has failed or hung: when, and the reason if it failed. */
    int64_t bad_at, bad_reason;
    /*
     * The latest runs, the newest in the lowest bit: 0 for a success, and 1 for failures in a row.
     * A further 1 stands above them. An outage is thus one bit, and ends with the next success.
     */
    int64_t results, results_until;
    struct tt_misses misses;

    /* As of when the tracker was last tidied. */
    bool is_judged;
    uint32_t missed, failed;
    int64_t first_failed_at; /* of the runs that are still listed and count in `failures`; or 0 */
    char *bad_id;            /* the unit or outcome that shows the bad run, while there is one */

    struct tt_run_list list; /* only during a round */
    bool success_is_listed;
    bool is_watched;    /* without a break, since its misses were last brought up to date */
    int64_t known_from; /* if it is not watched: when we saw it being submitted, or 0 */
    int64_t submitted_at;
    struct tt_run_status status;
    TT_VECTOR(int64_t) unplaced; /* launches, for bridging a gap */
    struct tt_alarm unreadable;
};

/* How often it has lately failed, if that is a real share of its runs; or else 0. */
uint32_t tt_runs_failed_share(const struct tt_runs *runs);

/* Only its latest run has failed, and it nearly always succeeds. */
bool tt_runs_is_mishap(const struct tt_runs *runs);

/* A node answers for its latest failure, which is then no part of its share. */
void tt_runs_excuse_failure(struct tt_runs *runs);

#endif
