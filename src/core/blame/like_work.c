#include "core/blame/like_work.h"

#include <math.h>
#include <stdlib.h>

/* As TT_UNTRIED_RATE, for a job that waits in a crowd. */
static const double untried_start_rate = 0.01;

/* Waits crowd on a node if, less two, they are this many times those of the average other node. */
static const double crowding = 4, imagined_beside_starts = 0.03;

/* It leans to failure by so many imagined ones, so work of which nothing is known always fails. */
static uint32_t percent_of(double failures, double successes, double imagined, double least) {
    return (uint32_t)lround(100 *
                            fmax(least, (failures + imagined) / (failures + successes + imagined)));
}

static bool is_set_aside(const struct tt_like_work *like, size_t number) {
    return like->scores->standings[number] >= TT_CULPRIT ||
           tt_scores_accuse(like->scores, &like->tally->nodes.items[number]);
}

/* They wait for something from outside the node, and no start since has been seen to get that. */
static bool is_unserved(const struct tt_tally *tally, const struct tt_cell *cell) {
    bool is_outside = cell->need >= TT_REASON_COUNT || cell->need == TT_REASON_SECRET ||
                      cell->need == TT_REASON_CONFIG || cell->need == TT_REASON_TEMPLATE;
    return is_outside &&
           tally->needs[cell->need].served_at <= tally->jobs.items[cell->job].first_wait;
}

static bool is_lone(const struct tt_tally *tally, const struct tt_cell *cell) {
    return !(tally->jobs.items[cell->job].spans & TT_SPANS_NODES);
}

/*
 * The loss of that thing explains them as well as the suspect does if jobs began to wait for it
 * beyond the suspect too, or if those that wait here could have waited nowhere else.
 */
bool tt_like_work_has_rival(const struct tt_like_work *like, const struct tt_cell *cell) {
    return is_unserved(like->tally, cell) &&
           ((like->tally->needs[cell->need].spans & like->span) ||
            (is_lone(like->tally, cell) && like->waits.lone_jobs_in_need[cell->need] > 1));
}

void tt_like_work_turn_to(struct tt_like_work *like, size_t number,
                          const struct tt_domain *suspect) {
    const struct tt_node_tally *node = &like->tally->nodes.items[number];
    like->node = number;
    /* Chance may well keep a few waits within a domain that has most of the nodes. */
    bool is_small = suspect && suspect->node_count <= like->tally->nodes.count / 2;
    like->span = is_small ? 1U << suspect->kind : TT_SPANS_NODES;
    like->waits = (struct tt_waits){0};
    for (size_t nth = 0; nth < node->cell_count; nth++) {
        const struct tt_cell *cell = tt_tally_cell(like->tally, node, nth);
        like->waits.copies_in_need[cell->need] += cell->failures;
        like->waits.lone_jobs_in_need[cell->need] += is_lone(like->tally, cell);
    }
    for (size_t nth = 0; nth < node->cell_count; nth++) {
        const struct tt_cell *cell = tt_tally_cell(like->tally, node, nth);
        const struct tt_job_tally *job = &like->tally->jobs.items[cell->job];
        if (job->kind != TT_STARTS || tt_like_work_has_rival(like, cell))
            continue;
        bool waits_elsewhere =
            is_set_aside(like, number) ? like->fails_outside[cell->job] : job->waits_widely;
        like->waits.copies[cell->reason] += cell->failures;
        like->waits.jobs[cell->reason] += !waits_elsewhere || job->successes;
    }
}

/* Nodes that each hold up several jobs must not excuse each other, once they are accused. */
void tt_like_work_begin(struct tt_like_work *like, const struct tt_tally *tally,
                        const struct tt_scores *scores) {
    *like = (struct tt_like_work){.tally = tally,
                                  .scores = scores,
                                  .fails_outside = tt_alloc(tally->jobs.count * sizeof(bool))};
    if (!tally->failed_starts)
        return;
    for (size_t i = 0; i < tally->nodes.count; i++)
        for (size_t nth = 0; nth < tally->nodes.items[i].cell_count && !is_set_aside(like, i);
             nth++)
            like->fails_outside[tt_tally_cell(tally, &tally->nodes.items[i], nth)->job] = true;
    for (size_t i = 0; i < tally->nodes.count; i++) {
        if (!is_set_aside(like, i))
            continue;
        bool is_accused = tt_scores_accuse(scores, &tally->nodes.items[i]);
        tt_like_work_turn_to(like, i, is_accused ? scores->accused : NULL);
        for (size_t nth = 0; nth < tally->nodes.items[i].cell_count; nth++) {
            const struct tt_cell *cell = tt_tally_cell(tally, &tally->nodes.items[i], nth);
            if (cell->need && like->waits.jobs[cell->reason] >= TT_LEAST_FAILURES)
                like->waits_set_aside[cell->need] += cell->failures;
        }
    }
}

uint32_t tt_like_work_percent(const struct tt_like_work *like, const struct tt_cell *cell) {
    const struct tt_node_tally *node = &like->tally->nodes.items[like->node];
    const struct tt_job_tally *job = &like->tally->jobs.items[cell->job];
    if (job->kind != TT_STARTS) {
        const struct tt_record *all = &like->tally->lone_services, *own = &node->lone_services;
        return percent_of(all->failures - own->failures, all->successes - own->successes, 1,
                          TT_UNTRIED_RATE);
    }
    uint32_t own = like->waits.copies_in_need[cell->need],
             others = like->tally->needs[cell->need].failed_starts - own;
    if (like->waits.jobs[cell->reason] >= TT_LEAST_FAILURES) {
        uint32_t outside = others - (like->waits_set_aside[cell->need] -
                                     (is_set_aside(like, like->node) ? own : 0));
        /*
         * Several jobs that wait for one reason have one cause. If it were not the node, they would
         * hardly crowd here while starts elsewhere go well, so even one such start says much.
         */
        if (like->waits.copies[cell->reason] >
            2 + crowding * outside / fmax(1, (double)like->tally->nodes.count - 1)) {
            /* Setting a copy up is each node's own work, so older copies elsewhere vouch for it. */
            const struct tt_job_tally *runs = &like->tally->jobs.items[job->job->number];
            bool is_local = cell->reason == TT_REASON_SETUP && runs->successes &&
                            (runs->spans & TT_SPANS_NODES);
            return percent_of(outside, TT_MAX(node->other_starts, (uint32_t)is_local),
                              node->others_start || is_local ? imagined_beside_starts : 1,
                              untried_start_rate);
        }
    }
    /* One or two jobs may lack something of their own, however many starts of others go well. */
    return job->waits_widely ? 100
                             : percent_of(others, TT_MIN(node->other_starts, TT_STARTS_KEPT), 1, 0);
}

void tt_like_work_end(struct tt_like_work *like) {
    free(like->fails_outside);
}
