/* The problems of jobs. */
#include "core/cluster/runs.h"
#include "core/judgement/internal.h"

#include <stdlib.h>

#define FAILED_DEPLOYMENT_LIFE (24 * TT_HOUR)
#define FAILED_SHARE_LIFE (3 * TT_HOUR) /* after the latest run that failed */

/* What the units of one group show. */
struct symptoms {
    struct tt_finding of_kind[TT_PROBLEM_KINDS];
    struct tt_finding explained; /* of a copy that a node answers for */
    /* Of one on a bad node that does not, or with no failure but its predecessors'. */
    struct tt_finding blurred;
    uint32_t excused; /* vacancies that a node answers for */
    bool on_bad_node;
};

struct search {
    struct tt_judge *judge;
    struct symptoms **symptoms; /* by the group's number; NULL for one that shows none */
    const bool *node_at_fault;
    int64_t now;
};

struct explained {
    struct tt_entry entry; /* keyed like its job */
    uint64_t rollout;
    uint32_t round;
};

static struct symptoms *symptoms_of(struct search *s, const struct tt_group *group) {
    if (!s->symptoms[group->number])
        s->symptoms[group->number] = tt_alloc(sizeof(struct symptoms));
    return s->symptoms[group->number];
}

/* The longest streak makes the best example, and among equals the oldest. */
static void note(struct tt_finding *known, const struct tt_trouble *trouble) {
    struct tt_finding finding = {.kind = trouble->kind,
                                 .reason = trouble->reason,
                                 .subject.workload = trouble->task ? trouble->task->workload : NULL,
                                 .unit = trouble->unit,
                                 .count = ++known->count,
                                 .streak = trouble->task ? trouble->task->failure_streak : 0,
                                 .since = trouble->since,
                                 .patience = trouble->patience,
                                 .starts_afresh = trouble->is_starting,
                                 .recurs = trouble->recurs};
    if (!known->unit || finding.streak > known->streak ||
        (finding.streak == known->streak && finding.since < known->since))
        *known = finding;
}

bool tt_unit_is_excused(const struct tt_judge *judge, const bool *node_at_fault,
                        const struct tt_unit *unit) {
    /* A node that has been taken out of service has no problem, yet its failures are its own. */
    if (node_at_fault[unit->node->number] ||
        tt_outliers_verdict(judge->outliers, unit->node)->flagged)
        return unit->node->fault || unit->node->state == TT_NODE_IS_DOWN ||
               unit->status >= TT_STATUS_LOST || !tt_outliers_blames_job(judge->outliers, unit);
    /*
     * On a node that is well again, a task that is still settling is no new crash loop. If a
     * vacancy outlasts its node's problem, the job is short, but has not failed.
     */
    return (unit->flags & TT_UNIT_FAILED_BY_NODE) &&
           (!tt_unit_is_live(unit) ||
            (tt_unit_condition(unit).running && unit->checks != TT_CHECKS_FAIL));
}

/* It stands for a failure of which no unit is left, until the job is submitted again. */
static void examine_outcome(struct search *s, const struct tt_outcome *outcome) {
    const struct tt_group *group = outcome->workload->group;
    if (outcome->recurs || outcome->failed_at < group->job->submitted_at)
        return;
    struct symptoms *symptoms = symptoms_of(s, group);
    struct tt_finding *known = &symptoms->of_kind[TT_PROBLEM_FAILED];
    if (!symptoms->on_bad_node && !known->unit)
        *known = (struct tt_finding){.kind = TT_PROBLEM_FAILED,
                                     .reason = outcome->reason ? (enum tt_reason)outcome->reason
                                                               : TT_REASON_UNKNOWN,
                                     .subject.workload = outcome->workload,
                                     .outcome_id = tt_table_key(outcome).data,
                                     .count = known->count + 1,
                                     .since = outcome->failed_at};
}

static void examine(struct search *s) {
    const struct tt_census *census = &s->judge->census;
    for (size_t i = 0; i < census->troubles.count; i++) {
        const struct tt_trouble *trouble = &census->troubles.items[i];
        const struct tt_unit *unit = trouble->unit;
        bool is_excused = tt_unit_is_excused(s->judge, s->node_at_fault, unit);
        if (trouble->kind == TT_PROBLEM_KINDS && !is_excused)
            continue;
        struct symptoms *symptoms = symptoms_of(s, unit->group);
        symptoms->on_bad_node |= is_excused;
        symptoms->excused += trouble->is_vacancy && s->node_at_fault[unit->node->number];
        bool is_blurred = s->node_at_fault[unit->node->number] || tt_failures_are_inherited(unit);
        if (trouble->kind != TT_PROBLEM_KINDS)
            note(is_excused   ? &symptoms->explained
                 : is_blurred ? &symptoms->blurred
                              : &symptoms->of_kind[trouble->kind],
                 trouble);
    }
    TT_EACH (const struct tt_outcome, outcome, tt_tracker_outcomes(s->judge->tracker))
        examine_outcome(s, outcome);
}

/* The group's problem; its count is 0 if it has none. Causes come before what follows from them. */
static struct tt_finding diagnose(const struct tt_census *census, const struct tt_group *group,
                                  const struct symptoms *symptoms) {
    const struct tt_group_count *count = tt_census_group(census, group);
    const struct tt_finding *of_kind = symptoms->of_kind;
    if (of_kind[TT_PROBLEM_CRASH_LOOP].count)
        return of_kind[TT_PROBLEM_CRASH_LOOP];
    /* A kill for memory pages soonest, and follows from no other copy's wait. */
    if (of_kind[TT_PROBLEM_FAILED].reason == TT_REASON_OOM)
        return of_kind[TT_PROBLEM_FAILED];
    if (of_kind[TT_PROBLEM_BLOCKED].count)
        return of_kind[TT_PROBLEM_BLOCKED];
    if (count->unplaced > symptoms->excused)
        return (struct tt_finding){.kind = TT_PROBLEM_UNPLACED,
                                   .reason = count->shortage,
                                   .unit = of_kind[TT_PROBLEM_UNPLACED].unit,
                                   .count = count->unplaced,
                                   .since = count->unplaced_since};
    if (of_kind[TT_PROBLEM_FAILED].count)
        return of_kind[TT_PROBLEM_FAILED];
    if (of_kind[TT_PROBLEM_UNHEALTHY].count)
        return of_kind[TT_PROBLEM_UNHEALTHY];
    if (symptoms->blurred.count)
        return symptoms->blurred;
    /* Units that are placed and pending are left to become blocked, each in its own time. */
    uint32_t accounted_for = count->wanted + symptoms->excused;
    /* An update may make each new copy only when the old one has gone, for hours on end. */
    if (group->job->rollout.is_update && group->job->rollout.state == TT_ROLLOUT_RUNNING)
        accounted_for += count->leaving;
    uint32_t desired;
    bool is_short = tt_census_desired(census, group, &desired) && desired > accounted_for;
    return (struct tt_finding){.kind = TT_PROBLEM_BELOW_STRENGTH,
                               .count = is_short ? desired - accounted_for : 0};
}

static bool has_failed_rollout(const struct tt_job *job) {
    return job->rollout.state == TT_ROLLOUT_FAILED && !job->rollout.rolled_back;
}

/* An update that goes wrong is one incident, from its first crash to the scheduler's verdict. */
static bool is_due_to_rollout(const struct tt_job *job, const struct tt_finding *finding,
                              bool has_failed) {
    if (!job->rollout.is_update || (!has_failed && job->rollout.state != TT_ROLLOUT_RUNNING))
        return false;
    if (finding->kind == TT_PROBLEM_BELOW_STRENGTH)
        return has_failed;
    bool is_usual_wait = finding->kind == TT_PROBLEM_BLOCKED && finding->starts_afresh;
    return !is_usual_wait && finding->unit && tt_unit_is_placed(finding->unit) &&
           finding->unit->created_at >= job->submitted_at;
}

/* A revert makes a bad update's copies old, but until they have gone it is the same incident. */
static bool outlasts_rollout(struct tt_problems *problems, const struct tt_finding *finding) {
    const struct tt_problem *known =
        tt_problems_of_kind(problems, TT_PROBLEM_FAILED_DEPLOYMENT, finding->subject);
    int64_t submitted_at = finding->subject.job->submitted_at;
    return known && finding->unit && finding->reason &&
           known->finding.symptom_reason == finding->reason && known->began_at < submitted_at &&
           finding->unit->created_at < submitted_at;
}

/* Once its cause has been mended, a failed rollout must not page in its place. */
static void explain_rollout(struct search *s, const struct tt_job *job) {
    struct explained *explained =
        tt_table_ensure(&s->judge->explained, tt_table_key(job), sizeof *explained);
    explained->rollout = job->rollout.id;
    explained->round = s->judge->problems.round;
}

static bool is_explained(const struct search *s, const struct tt_job *job) {
    const struct explained *explained = tt_table_find(&s->judge->explained, tt_table_key(job));
    return explained && explained->rollout == job->rollout.id;
}

static void judge_runs(struct search *s, const struct tt_job *job, bool has_other_cause) {
    const struct tt_runs *runs = job->runs;
    const struct tt_unit *unit =
        runs->bad_id ? tt_tracker_find(s->judge->tracker, tt_text_of(runs->bad_id)) : NULL;

    struct tt_finding finding = {
        .kind = TT_PROBLEM_MISSED_RUNS,
        .subject.job = job,
        .unit = unit,
        .outcome_id = runs->bad_id,
        .count = runs->missed,
        .since = runs->bad_at,
        .is_explained =
            has_other_cause || (unit && tt_unit_is_excused(s->judge, s->node_at_fault, unit))};
    tt_time_keep_earlier(&finding.since, runs->first_failed_at);
    tt_time_keep_earlier(&finding.since, runs->missed ? tt_misses_since(&runs->misses) : 0);
    uint32_t failed_share =
        s->now - runs->bad_at < FAILED_SHARE_LIFE ? tt_runs_failed_share(runs) : 0;
    if (runs->missed == 0 || failed_share) {
        finding.kind = TT_PROBLEM_FAILED;
        finding.reason = runs->bad_reason ? (enum tt_reason)runs->bad_reason : TT_REASON_UNKNOWN;
        finding.count = failed_share ? failed_share : runs->failed;
        finding.is_explained |= !failed_share && tt_runs_is_mishap(runs);
        finding.recurs = failed_share;
    }
    /* Where runs come every few minutes, one that succeeds does not yet show a mending. */
    if (runs->failed)
        finding.patience = TT_MAX(0, runs->bad_at + TT_STREAK_GAP - s->now);
    finding.symptom = finding.kind;
    if (finding.count)
        tt_problems_report(&s->judge->problems, finding);
}

static void judge_job(struct search *s, const struct tt_job *job) {
    static const struct symptoms none;
    struct tt_problems *problems = &s->judge->problems;
    bool has_failed = has_failed_rollout(job) && !is_explained(s, job);
    bool has_other_cause = false, rollout_shows = false, has_own_trouble = false;
    for (const struct tt_group *group = job->groups; group; group = group->next_of_job) {
        const struct symptoms *found = s->symptoms[group->number],
                              *symptoms = found ? found : &none;
        struct tt_finding finding = diagnose(&s->judge->census, group, symptoms);
        has_other_cause |=
            symptoms->on_bad_node || tt_census_group(&s->judge->census, group)->is_held;
        if (finding.count == 0 && symptoms->explained.count == 0)
            continue;
        if (finding.count == 0) {
            finding = symptoms->explained;
            finding.is_explained = true;
        }
        has_own_trouble |= !finding.is_explained;
        finding.subject.group = group;
        finding.subject.job = job;
        finding.symptom = finding.kind;
        if (!finding.is_explained && (is_due_to_rollout(job, &finding, has_failed) ||
                                      outlasts_rollout(problems, &finding))) {
            finding.kind = TT_PROBLEM_FAILED_DEPLOYMENT;
            rollout_shows = true;
        } else {
            has_other_cause = true;
        }
        tt_problems_report(problems, finding);
    }
    if (has_failed_rollout(job) && !rollout_shows) {
        if (!has_failed || has_other_cause)
            explain_rollout(s, job);
        else if (!job->submitted_at || s->now - job->submitted_at < FAILED_DEPLOYMENT_LIFE)
            tt_problems_report(problems,
                               (struct tt_finding){.kind = TT_PROBLEM_FAILED_DEPLOYMENT,
                                                   .symptom = TT_PROBLEM_FAILED_DEPLOYMENT,
                                                   .subject.job = job,
                                                   .since = job->submitted_at});
    }
    /* The old copies may all serve on, so nothing else shows that no new one can be made. */
    if (job->rollout.refused_since && job->rollout.is_update && !has_own_trouble)
        tt_problems_report(problems, (struct tt_finding){.kind = TT_PROBLEM_FAILED_DEPLOYMENT,
                                                         .symptom = TT_PROBLEM_FAILED_DEPLOYMENT,
                                                         .subject.job = job,
                                                         .since = job->rollout.refused_since,
                                                         .starts_afresh = true});
    if (job->runs)
        judge_runs(s, job, has_other_cause);
}

void tt_job_problems_find(struct tt_judge *judge, const bool *node_at_fault) {
    const struct tt_directory *directory = tt_tracker_directory(judge->tracker);
    struct search s = {judge, tt_alloc(directory->numbered.groups * sizeof(struct symptoms *)),
                       node_at_fault, judge->census.now};
    examine(&s);
    TT_EACH (const struct tt_job, job, &directory->jobs)
        if (!job->stopped)
            judge_job(&s, job);
    TT_EACH (struct explained, explained, &judge->explained)
        if (explained->round != judge->problems.round)
            tt_table_remove(&judge->explained, explained);
    for (size_t i = 0; i < directory->numbered.groups; i++)
        free(s.symptoms[i]);
    free(s.symptoms);
}
