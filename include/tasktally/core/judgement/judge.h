/* Reads a cluster round by round, and says what is wrong with it. */
#ifndef TASKTALLY_CORE_JUDGEMENT_JUDGE_H
#define TASKTALLY_CORE_JUDGEMENT_JUDGE_H

#include "tasktally/core/judgement/census.h"
#include "tasktally/core/judgement/contrasts.h"
#include "tasktally/core/judgement/problems.h"

/* All of it is as of the latest round, and others only read it. */
struct tt_judge {
    struct tt_tracker *tracker;
    bool logs_outliers; /* its owner sets this and the next two */
    bool (*may_share)(const void *context, const struct tt_job *job); /* NULL lets all jobs */
    const void *context;
    struct tt_census census;
    struct tt_outliers *outliers;
    struct tt_problems problems;
    struct tt_contrasts contrasts;
    struct tt_table explained; /* failed rollouts that another problem has answered for */
    struct tt_rows *usual;     /* how often jobs' problems begin, by their reason */
    struct tt_table signs;     /* what the jobs in trouble may have in common */
    struct tt_table masked;    /* the jobs for whose copies a bad node has lately answered */
};

/* Free it before the tracker. `domain_keys` are as in struct tt_domains, or NULL for none. */
struct tt_judge *tt_judge_new(struct tt_tracker *tracker,
                              const char *const domain_keys[TT_DOMAIN_KINDS]);
void tt_judge_free(struct tt_judge *judge);

/*
 * A round has two halves, and each walks all units. The first has the tracker tidied, which voids
 * the last census, and the second takes a new one. Sources may report between them.
 */
void tt_judge_find_outliers(struct tt_judge *judge, int64_t now, struct tt_coverage coverage);
void tt_judge_find_problems(struct tt_judge *judge, int64_t now, struct tt_coverage coverage);

static inline void tt_judge_round(struct tt_judge *judge, int64_t now,
                                  struct tt_coverage coverage) {
    tt_judge_find_outliers(judge, now, coverage);
    tt_judge_find_problems(judge, now, coverage);
}

/* The group whose failing copies make the problem, or NULL if it is of another sort. */
const struct tt_group *tt_problem_group(const struct tt_tracker *tracker,
                                        const struct tt_problem *problem);

/* It has live units, or has had some within the outlier window. */
static inline bool tt_judge_node_is_busy(const struct tt_judge *judge, const struct tt_node *node) {
    return tt_census_node(&judge->census, node)->busy ||
           tt_outliers_has_tried(judge->outliers, node);
}

/* Sends what the latest round found. The tracker may have changed since. */
void tt_judge_emit(const struct tt_judge *judge, int64_t now, const struct tt_outlet *outlet);

#endif
