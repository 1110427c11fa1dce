/* What the files of this folder share. */
#ifndef TASKTALLY_CORE_JUDGEMENT_INTERNAL_H
#define TASKTALLY_CORE_JUDGEMENT_INTERNAL_H

#include "core/judgement/condition.h"
#include "tasktally/core/judgement/judge.h"

#define TT_SHORT_GAP TT_MINUTE /* after a longer one, trouble that comes back is new */

/*
 * A million units are far more than the cache holds, and they push their nodes and groups out of
 * it. So a walk asks early for the next unit's, and for the units that follow, which lie near by.
 */
static inline void tt_prefetch_units_after(const struct tt_unit *unit) {
    enum { AHEAD = 4096, LINE = 64, LINES = 4, SECOND_LEVEL = 2 };
    for (size_t line = 0; line < LINES; line++)
        __builtin_prefetch((const char *)unit + AHEAD + line * LINE, 0, SECOND_LEVEL);
    const struct tt_unit *next = tt_table_next(unit);
    if (!next)
        return;
    __builtin_prefetch(&next->node->number);
    __builtin_prefetch(&next->group->number);
}

/* Only its node can report a unit's end, so the last report can outlast the truth. */
static inline bool tt_unit_can_be_running(const struct tt_unit *unit) {
    return unit->node->state != TT_NODE_IS_DOWN && !(unit->flags & TT_UNIT_OVERDUE);
}

/* vacancies.c. The first is a quick test, and the second keeps and counts those that really do. */
bool tt_unit_may_leave_vacancy(const struct tt_unit *unit, int64_t now);
void tt_vacancies_confirm(struct tt_census *census);

/* True if the scheduler is expected to fill the vacancy by itself. */
bool tt_vacancy_will_be_filled(const struct tt_unit *unit, int64_t now);

/* trouble.c */
struct tt_trouble tt_trouble_of_live_unit(const struct tt_tracker *tracker,
                                          const struct tt_unit *unit, int64_t now);
struct tt_trouble tt_trouble_of_vacancy(const struct tt_tracker *tracker,
                                        const struct tt_unit *unit, int64_t now);

/* Whether its failures are all its predecessors', which tells nothing of the node that it is on. */
bool tt_failures_are_inherited(const struct tt_unit *unit);

/* A copy that has long been blocked or unhealthy counts against its node while it waits. */
bool tt_trouble_is_long_wait(const struct tt_trouble *trouble, int64_t now);

/* problems.c. A round reports its findings between `begin` and `end`. */
void tt_problems_init(struct tt_problems *problems, struct tt_shelf *shelf);
void tt_problems_begin(struct tt_judge *judge, struct tt_coverage coverage);

/* The problem of that job, node or domain that has paged, or the first of several; or NULL. */
const struct tt_problem *tt_problems_paged(const struct tt_problems *problems, const void *subject);

/* The problem that a job's finding of that kind would go to, even if it has ended; or NULL. */
const struct tt_problem *tt_problems_of_kind(struct tt_problems *problems,
                                             enum tt_problem_kind kind, struct tt_subject subject);
void tt_problems_report(struct tt_problems *problems, struct tt_finding finding);

/* How long the shipped alerts wait for it. */
int64_t tt_finding_wait(const struct tt_finding *finding);

/* Its series has ended. */
bool tt_problem_has_closed(const struct tt_problem *problem, int64_t now);

/* Someone may still be looking at its alert. */
bool tt_problem_is_paging(const struct tt_problem *problem, int64_t now);

/* The key of a cause's problem. It is good until the next report. */
struct tt_text tt_problems_key_of_cause(struct tt_problems *problems, struct tt_cause cause);
void tt_problems_end(struct tt_problems *problems);
void tt_problems_free(struct tt_problems *problems);

/* young_problems.c. It gives both the problem and the finding the date and the reason to keep. */
void tt_young_problem_follow(struct tt_problems *problems, struct tt_problem *problem,
                             struct tt_finding *finding);

/* When the trouble began that this round is the first to find. */
int64_t tt_finding_beginning(const struct tt_problems *problems, const struct tt_finding *finding);

/*
 * node_problems.c. A domain that has a problem answers for its nodes. Gives an array, by the nodes'
 * numbers, of whether a node answers for the tasks on it; the caller frees it.
 */
bool *tt_node_problems_find(struct tt_judge *judge);

/* job_problems.c. At most one for each group, and none that a node answers for. */
void tt_job_problems_find(struct tt_judge *judge, const bool *node_at_fault);

/* contrasts.c. It follows the problems, and reads the census's units. */
void tt_contrasts_find(struct tt_judge *judge, const bool *node_at_fault);
void tt_contrasts_clear(struct tt_contrasts *contrasts);

/* Whether the node of a troubled unit, or of one that left a vacancy, is to blame for that. */
bool tt_unit_is_excused(const struct tt_judge *judge, const bool *node_at_fault,
                        const struct tt_unit *unit);

/* usual.c */
void tt_usual_init(struct tt_judge *judge);

/* causes.c. The first follows the jobs' findings, and the second the end of the round. */
void tt_causes_find(struct tt_judge *judge, const bool *node_at_fault);
void tt_causes_link(struct tt_judge *judge);

/* forerunners.c. It is for an onset that is open. */
void tt_forerunner_find(const struct tt_judge *judge, struct tt_problem *onset);

/* The change that took that job away just before the onset, or NULL. */
const struct tt_cluster_change *tt_forerunning_stop(const struct tt_judge *judge,
                                                    const struct tt_changed *changed,
                                                    const struct tt_problem *onset);

/* triggers.c. It names the change that best explains each problem, and follows the causes' links.
 */
void tt_triggers_find(struct tt_judge *judge, const bool *node_at_fault);

/* A job that the user has left out must neither page through a cause nor be named by one. */
static inline bool tt_judge_admits(const struct tt_judge *judge, const struct tt_job *job) {
    return !judge->may_share || judge->may_share(judge->context, job);
}

#endif
