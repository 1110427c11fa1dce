/*
 * Weighs "this node is bad" against "its jobs fail by themselves", and the same for each domain.
 * A score is log10 of how much better the first explains the trials, less log10 of the number of
 * suspects, since any of them could be unlucky. docs/internals/outliers.md gives the method.
 */
#ifndef TASKTALLY_CORE_BLAME_SCORES_H
#define TASKTALLY_CORE_BLAME_SCORES_H

#include "core/blame/tally.h"

/* Each includes what the ones before it say. */
enum tt_standing {
    TT_TRUSTED,
    TT_SUSPECT,       /* its trials do not teach how often jobs fail in general */
    TT_CULPRIT,       /* its failures do not count against their own jobs */
    TT_IN_BAD_DOMAIN, /* nor against any other domain */
};

/* The arrays go by the numbers of the nodes and domains. A score without evidence is -INFINITY. */
struct tt_scores {
    const enum tt_standing *standings;
    const struct tt_domain *accused; /* or NULL: one whose nodes must not hide each other */
    double *nodes, *domains;
};

void tt_scores_compute(const struct tt_tally *tally, const struct tt_domains *domains,
                       struct tt_scores scores);

static inline bool tt_scores_accuse(const struct tt_scores *scores,
                                    const struct tt_node_tally *node) {
    return scores->accused && node->domains[scores->accused->kind] == scores->accused;
}

#endif
