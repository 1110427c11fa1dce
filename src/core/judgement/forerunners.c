/* Of jobs that began to fail together, the likely dependency: the job that failed or stopped first.
 */
#include "core/judgement/internal.h"

#define LONGEST_LEAD (3 * TT_MINUTE) /* its users take three failures each to show a loop */
#define LEAST_LEAD (15 * TT_SECOND)  /* more than a gauge round can make up */

struct suspects {
    const char *key; /* of the latest one's job, which begins with its namespace and its ID */
    bool was_stopped;
    unsigned count;
};

static void suspect(struct suspects *suspects, const void *job, bool was_stopped) {
    const char *key = tt_table_key(job).data;
    *suspects = (struct suspects){key, was_stopped, suspects->count + (key != suspects->key)};
}

static bool leads(int64_t time, const struct tt_problem *onset) {
    return time <= onset->onset_at && onset->onset_at - time <= LONGEST_LEAD;
}

const struct tt_cluster_change *tt_forerunning_stop(const struct tt_judge *judge,
                                                    const struct tt_changed *changed,
                                                    const struct tt_problem *onset) {
    const struct tt_cluster_change *change = changed->latest;
    while (change && change->time > onset->onset_at)
        change = change->earlier;
    if (!change || change->effect != TT_EFFECT_ABSENCE || !leads(change->time, onset))
        return NULL;
    /* A job that has been deleted is forgotten with its last unit, and only its names are left. */
    const struct tt_job *job =
        tt_table_find(&tt_tracker_directory(judge->tracker)->jobs, tt_table_key(changed));
    struct tt_job names = {.namespace = change->namespace, .id = change->job};
    return tt_judge_admits(judge, job ? job : &names) ? change : NULL;
}

/* The onset's own first job, if the rest followed it after a pause, and then closely. Or NULL. */
static const struct tt_job *first_member(const struct tt_problems *problems,
                                         const struct tt_problem *onset) {
    const struct tt_problem *first[3] = {0};
    for (size_t i = 0; i < problems->open.count; i++) {
        const struct tt_problem *each = problems->open.items[i];
        for (size_t place = 0; each && each->shared_cause == onset && place < 3; place++) {
            const struct tt_problem *held = first[place];
            if (!held || each->began_at < held->began_at) {
                first[place] = each;
                each = held;
            }
        }
    }
    if (!first[2] || first[0]->began_at != onset->onset_at)
        return NULL;
    int64_t lead = first[1]->began_at - first[0]->began_at;
    return lead >= LEAST_LEAD && lead > 2 * (first[2]->began_at - first[1]->began_at)
               ? first[0]->finding.subject.job
               : NULL;
}

void tt_forerunner_find(const struct tt_judge *judge, struct tt_problem *onset) {
    /* The alert's reader still wants the name after that job has been mended. */
    if (onset->has_paged && onset->forerunner.job)
        return;
    const struct tt_problems *problems = &judge->problems;
    struct suspects suspects = {0};
    TT_EACH (const struct tt_changed, changed, tt_tracker_changed(judge->tracker))
        if (tt_forerunning_stop(judge, changed, onset))
            suspect(&suspects, changed, true);
    for (size_t i = 0; i < problems->open.count; i++) {
        const struct tt_problem *other = problems->open.items[i];
        const struct tt_job *job = other->finding.subject.job;
        if (job && !other->shared_cause && !tt_job_is_batch(job) && leads(other->began_at, onset) &&
            tt_judge_admits(judge, job))
            suspect(&suspects, job, false);
    }
    const struct tt_job *member = suspects.count ? NULL : first_member(problems, onset);
    if (member)
        suspect(&suspects, member, false);
    /* To name one of several would be a guess. */
    const char *key = suspects.count == 1 ? suspects.key : NULL;
    tt_text_store(&onset->forerunner.namespace, tt_text_of(key));
    tt_text_store(&onset->forerunner.job, tt_text_of(key ? key + strlen(key) + 1 : NULL));
    onset->forerunner.was_stopped = suspects.was_stopped;
}
