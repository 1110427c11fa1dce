/* A job with no copy to show that it can do well elsewhere is judged by how work like it fares. */
#ifndef TASKTALLY_CORE_BLAME_LIKE_WORK_H
#define TASKTALLY_CORE_BLAME_LIKE_WORK_H

#include "core/blame/scores.h"

/* Such a job is taken to be at least this likely to be broken itself. */
#define TT_UNTRIED_RATE 0.1

/* One node's failures to start, by their reason and by their need. */
struct tt_waits {
    uint32_t copies[TT_REASON_COUNT];
    uint32_t jobs[TT_REASON_COUNT]; /* without those that wait wherever they are tried */
    uint32_t copies_in_need[TT_NEEDS];
    uint32_t lone_jobs_in_need[TT_NEEDS];
};

struct tt_like_work {
    const struct tt_tally *tally;
    const struct tt_scores *scores; /* for the standings, and the domain that is accused */
    uint32_t waits_set_aside[TT_NEEDS];
    bool *fails_outside; /* for each job: on some node that is neither named nor accused */

    size_t node;   /* that is being scored */
    uint32_t span; /* the bit of a need's `spans` that shows it to reach beyond the suspect */
    struct tt_waits waits;
};

void tt_like_work_begin(struct tt_like_work *like, const struct tt_tally *tally,
                        const struct tt_scores *scores);
void tt_like_work_end(struct tt_like_work *like);

/*
 * Call this before asking about a node's cells. `suspect` is one of the node's domains, or NULL if
 * the node itself is being scored.
 */
void tt_like_work_turn_to(struct tt_like_work *like, size_t number,
                          const struct tt_domain *suspect);

/* Whether something outside the node explains these waits, so that they say nothing against it. */
bool tt_like_work_has_rival(const struct tt_like_work *like, const struct tt_cell *cell);

/* How often work like an untried job's fails on other nodes. If there is none, it might always. */
uint32_t tt_like_work_percent(const struct tt_like_work *like, const struct tt_cell *cell);

#endif
