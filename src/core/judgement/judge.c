#include "core/cluster/runs.h"
#include "core/judgement/internal.h"

#include <stdlib.h>

#define TIME_TO_BLAME (3 * TT_MINUTE) /* from a node's first failure, as a rule */

struct tt_judge *tt_judge_new(struct tt_tracker *tracker,
                              const char *const domain_keys[TT_DOMAIN_KINDS]) {
    struct tt_judge *judge = tt_alloc(sizeof *judge);
    judge->tracker = tracker;
    judge->outliers = tt_outliers_new(domain_keys, tt_tracker_shelf(tracker));
    tt_problems_init(&judge->problems, tt_tracker_shelf(tracker));
    tt_usual_init(judge);
    return judge;
}

void tt_judge_free(struct tt_judge *judge) {
    if (!judge)
        return;
    tt_problems_free(&judge->problems);
    tt_outliers_free(judge->outliers);
    tt_contrasts_clear(&judge->contrasts);
    tt_census_free(&judge->census);
    tt_table_clear(&judge->explained);
    tt_table_clear(&judge->signs);
    tt_table_clear(&judge->masked);
    free(judge);
}

static void show_to_outliers(struct tt_judge *judge, const struct tt_unit *unit, int64_t now) {
    bool may_wait = tt_unit_is_live(unit) &&
                    (unit->checks == TT_CHECKS_FAIL || tt_unit_condition(unit).pending_since);
    if (may_wait) {
        struct tt_trouble trouble = tt_trouble_of_live_unit(judge->tracker, unit, now);
        if (tt_trouble_is_long_wait(&trouble, now)) {
            tt_outliers_consider_waiting(judge->outliers, unit, trouble.reason, trouble.since,
                                         trouble.kind == TT_PROBLEM_BLOCKED || trouble.is_starting);
            return;
        }
    }
    tt_outliers_consider(judge->outliers, unit);
}

void tt_judge_find_outliers(struct tt_judge *judge, int64_t now, struct tt_coverage coverage) {
    tt_tracker_tidy(judge->tracker, now, coverage.is_blind);
    tt_outliers_begin(judge->outliers, judge->tracker);
    TT_EACH (const struct tt_unit, unit, tt_tracker_units(judge->tracker)) {
        tt_prefetch_units_after(unit);
        show_to_outliers(judge, unit, now);
    }
    tt_outliers_conclude(judge->outliers, judge->logs_outliers);
}

void tt_judge_find_problems(struct tt_judge *judge, int64_t now, struct tt_coverage coverage) {
    tt_census_take(&judge->census, judge->tracker, now);
    tt_problems_begin(judge, coverage);
    bool *node_at_fault = tt_node_problems_find(judge);
    tt_job_problems_find(judge, node_at_fault);
    tt_causes_find(judge, node_at_fault);
    tt_problems_end(&judge->problems);
    tt_causes_link(judge);
    tt_triggers_find(judge, node_at_fault);
    tt_contrasts_find(judge, node_at_fault);
    /* This is all that the tracker hears back. */
    for (size_t i = 0; i < judge->census.troubles.count; i++) {
        const struct tt_unit *unit = judge->census.troubles.items[i].unit;
        /* The first failure that the census sees may not have been the node's very first. */
        int64_t since = tt_census_node(&judge->census, unit->node)->troubled_since - TT_MINUTE / 2;
        /* Had the node caused still earlier ones, an earlier round would have blamed it. */
        since = TT_MAX(since, judge->problems.viewed_at - TIME_TO_BLAME);
        tt_tracker_excuse(judge->tracker, unit, tt_unit_is_excused(judge, node_at_fault, unit),
                          since);
    }
    TT_EACH (const struct tt_job, job, &tt_tracker_directory(judge->tracker)->jobs) {
        const char *id = job->runs ? job->runs->bad_id : NULL;
        const struct tt_unit *unit = id ? tt_tracker_find(judge->tracker, tt_text_of(id)) : NULL;
        if (unit && node_at_fault[unit->node->number])
            tt_tracker_excuse(judge->tracker, unit, true, 0);
    }
    free(node_at_fault);
}
