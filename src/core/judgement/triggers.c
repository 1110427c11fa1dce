/*
 * Which change explains a problem. Each problem has a first sign, which may lie well before the
 * round that found it: a copy that has never run well shows trouble from the moment it was made. A
 * change scores by how well its effect fits the problem, and by how closely that sign followed it.
 */
#include "core/cluster/runs.h"
#include "core/judgement/internal.h"

#include <stdlib.h>

/* A scheduler acts on a job's change at once, but may first wait for an old copy to stop. */
#define JOB_REACH (90 * TT_SECOND)
/* It takes several failures to convict a node, and several nodes to convict a domain. */
#define NODE_REACH (15 * TT_MINUTE)
#define DOMAIN_REACH TT_HOUR
/* From the making of a unit to its first attempt. Nomad gives up on one that takes longer. */
#define SLOWEST_START (5 * TT_MINUTE)
#define SLOWEST_PACE (15 * TT_MINUTE)
/* Clocks differ, and some changes are dated only when they are seen. */
#define CLOCK_ERROR (10 * TT_SECOND)

/* What could have caused a problem, and when. */
struct inquiry {
    int64_t sign_at, reach;  /* a change from before `sign_at - reach` is too old */
    int64_t leeway;          /* how long after the sign one may still be dated */
    double fits[TT_EFFECTS]; /* from 0, for an effect that could not have done it, to 1 */
};

struct answer {
    const struct tt_cluster_change *change;
    double score;
};

static struct answer better(struct answer a, struct answer b) {
    return b.score > a.score ? b : a;
}

/* The best of the changes of one job or node. The less an effect fits, the nearer it must be. */
static struct answer ask(const struct tt_changed *changed, const struct inquiry *inquiry) {
    struct answer best = {0};
    for (const struct tt_cluster_change *change = changed ? changed->latest : NULL; change;
         change = change->earlier) {
        int64_t lead = inquiry->sign_at - change->time;
        double distance = lead < 0 ? (double)-lead / (double)inquiry->leeway
                                   : (double)lead / (double)inquiry->reach;
        best = better(best, (struct answer){change, inquiry->fits[change->effect] - distance});
    }
    return best;
}

static const struct tt_changed *changes_of(const struct tt_judge *judge, const void *subject) {
    return tt_table_find(tt_tracker_changed(judge->tracker), tt_table_key(subject));
}

/* At most how long its attempts last. One failure alone shows no pace, so there is a limit. */
static int64_t pace_of(const struct tt_record_of_copy *record, const struct tt_task *task) {
    const int64_t *at = record->failures.at;
    int64_t pause = 0;
    for (size_t i = 1; i < TT_RECURRENCES && at[i] >= record->first_failed_at; i++)
        pause = TT_MAX(pause, at[i - 1] - at[i]);
    return TT_MIN(TT_SECOND << task->last_run_log, pause ? pause : SLOWEST_PACE);
}

/* The first sign of one copy's trouble. */
static int64_t sign_of(const struct tt_tracker *tracker, const struct tt_trouble *trouble) {
    enum { QUICK_RUN_LOG = 4 };
    const struct tt_unit *unit = trouble->unit;
    if (trouble->kind == TT_PROBLEM_UNHEALTHY)
        return trouble->is_starting ? unit->created_at : trouble->since;
    const struct tt_record_of_copy *record = tt_tracker_record(tracker, unit);
    if (!trouble->task || !record->first_failed_at)
        return unit->flags & TT_UNIT_HAS_STARTED ? trouble->since : unit->created_at;
    int64_t born_at = tt_time_bounded(record->born_at),
            failed_at = tt_time_bounded(record->first_failed_at);
    /* A first attempt that lasted about as long as the later ones was as bad as they are. */
    bool was_born_bad =
        record->first_run_log <= TT_MAX(trouble->task->last_run_log + 1, QUICK_RUN_LOG) &&
        failed_at - born_at <= SLOWEST_START + 3 * pace_of(record, trouble->task) / 2;
    return was_born_bad ? born_at : failed_at;
}

/* What the troubled copies of a group show together. */
struct signs {
    int64_t first_at;
    const struct tt_node *node; /* that has them all, or NULL */
};

static struct signs *gather_signs(const struct tt_judge *judge, const bool *node_at_fault) {
    size_t groups = tt_tracker_directory(judge->tracker)->numbered.groups;
    struct signs *all = tt_alloc((groups + 1) * sizeof *all);
    for (size_t i = 0; i < judge->census.troubles.count; i++) {
        const struct tt_trouble *trouble = &judge->census.troubles.items[i];
        const struct tt_unit *unit = trouble->unit;
        if (trouble->kind == TT_PROBLEM_KINDS || tt_unit_is_excused(judge, node_at_fault, unit))
            continue;
        struct signs *signs = &all[unit->group->number];
        signs->node = !signs->first_at || signs->node == unit->node ? unit->node : NULL;
        tt_time_keep_earlier(&signs->first_at, sign_of(judge->tracker, trouble));
    }
    return all;
}

static struct answer ask_of_job(const struct tt_judge *judge, struct tt_problem *problem,
                                const struct signs *all) {
    const struct tt_finding *finding = &problem->finding;
    const struct tt_job *job = finding->subject.job;
    struct signs signs = {0};
    if (finding->subject.group)
        signs = all[finding->subject.group->number];
    problem->first_sign_at = tt_time_bounded(problem->first_sign_at);
    /* The copies that showed it first may be gone by a later round. */
    tt_time_keep_earlier(&problem->first_sign_at,
                         signs.first_at ? signs.first_at : problem->began_at);
    /* However long a rollout or a one-off takes to fail, it has run nothing but that submission. */
    if (finding->kind == TT_PROBLEM_FAILED_DEPLOYMENT || (tt_job_is_batch(job) && !job->runs))
        tt_time_keep_earlier(&problem->first_sign_at, job->submitted_at);
    bool lacks_room =
        finding->symptom == TT_PROBLEM_UNPLACED || finding->symptom == TT_PROBLEM_BELOW_STRENGTH;
    struct inquiry own = {problem->first_sign_at,
                          JOB_REACH,
                          CLOCK_ERROR,
                          {[TT_EFFECT_SOFTWARE] = 1, [TT_EFFECT_GROWTH] = lacks_room}};
    /* A recurring job shows nothing until its next run, so anything since its last success may. */
    if (job->runs && job->runs->succeeded_at && job->runs->succeeded_at < own.sign_at)
        own.reach += own.sign_at - job->runs->succeeded_at;
    struct inquiry of_node = {
        own.sign_at, 2 * JOB_REACH, CLOCK_ERROR, {[TT_EFFECT_SOFTWARE] = 0.5}};
    return better(ask(changes_of(judge, job), &own),
                  ask(signs.node ? changes_of(judge, signs.node) : NULL, &of_node));
}

/* A node that keeps going down also keeps starting, which is then no cause but the symptom. */
static struct inquiry inquiry_of_nodes(const struct tt_problem *problem, int64_t reach) {
    bool is_down = problem->finding.kind == TT_PROBLEM_NODE_DOWN;
    return (struct inquiry){problem->began_at,
                            reach,
                            is_down ? CLOCK_ERROR : TT_MINUTE,
                            {[TT_EFFECT_SOFTWARE] = 1, [TT_EFFECT_START] = is_down ? 0 : 0.3}};
}

static struct answer ask_of_node(const struct tt_judge *judge, const struct tt_problem *problem) {
    struct inquiry inquiry = inquiry_of_nodes(problem, NODE_REACH);
    return ask(changes_of(judge, problem->finding.subject.node), &inquiry);
}

/* One node's change explains a domain only if most of its nodes have had one. */
static struct answer ask_of_domain(const struct tt_judge *judge, const struct tt_problem *problem) {
    const struct tt_domain *domain = problem->finding.domain;
    const struct tt_table *nodes = &tt_tracker_directory(judge->tracker)->nodes;
    struct inquiry inquiry =
        inquiry_of_nodes(problem, tt_domain_is_place(domain->kind) ? NODE_REACH : DOMAIN_REACH);
    struct answer best = {0};
    uint32_t changed_nodes = 0;
    TT_EACH (const struct tt_changed, changed, tt_tracker_changed(judge->tracker)) {
        const struct tt_node *node =
            changed->latest->node_id ? tt_table_find(nodes, tt_table_key(changed)) : NULL;
        struct answer answer = ask(node && tt_domain_has(domain, node) ? changed : NULL, &inquiry);
        changed_nodes += answer.change != NULL;
        best = better(best, answer);
    }
    return 2 * changed_nodes > domain->node_count ? best : (struct answer){0};
}

/* Many jobs are deployed in any few minutes, so only the likely dependency's changes count. */
static struct answer ask_of_onset(const struct tt_judge *judge, const struct tt_problem *onset) {
    /* One that failed has a problem of its own, and what explains that explains the rest. */
    const struct tt_forerunner *first = &onset->forerunner;
    for (size_t i = 0; i < judge->problems.open.count && first->job && !first->was_stopped; i++) {
        const struct tt_problem *other = judge->problems.open.items[i];
        const struct tt_job *job = other->finding.subject.job;
        if (job && !other->shared_cause && tt_text_is(tt_text_of(job->id), first->job) &&
            tt_text_is(tt_text_of(job->namespace), first->namespace))
            return (struct answer){other->change, 1};
    }
    /* Few are stopped, so a lone stop is worth naming even if some other job failed then too. */
    struct answer only = {0};
    TT_EACH (const struct tt_changed, changed, tt_tracker_changed(judge->tracker)) {
        const struct tt_cluster_change *stop = tt_forerunning_stop(judge, changed, onset);
        if (stop && only.change)
            return (struct answer){0};
        only = stop ? (struct answer){stop, 1} : only;
    }
    return only;
}

static void name(struct tt_judge *judge, struct tt_problem *problem, int64_t id) {
    problem->change = id ? tt_tracker_cite_change(judge->tracker, id) : NULL;
    problem->change_id = problem->change ? id : 0;
    tt_saved_update(problem);
}

static int64_t id_of(struct answer answer) {
    return answer.change ? answer.change->id : 0;
}

/* The round in which it pages has the last word, since people then act on what it says. */
static bool is_undecided(const struct tt_judge *judge, const struct tt_problem *problem) {
    return problem->round == judge->problems.round && !problem->had_paged;
}

void tt_triggers_find(struct tt_judge *judge, const bool *node_at_fault) {
    const struct tt_table *rows = &judge->problems.rows->table;
    struct signs *signs = NULL;
    TT_EACH (struct tt_problem, problem, rows) {
        const struct tt_finding *finding = &problem->finding;
        int64_t id = problem->change_id;
        if (is_undecided(judge, problem) && !finding->cause.kind) {
            signs = signs ? signs : gather_signs(judge, node_at_fault);
            id = id_of(finding->domain         ? ask_of_domain(judge, problem)
                       : finding->subject.node ? ask_of_node(judge, problem)
                                               : ask_of_job(judge, problem, signs));
        }
        name(judge, problem, id);
    }
    TT_EACH (struct tt_problem, problem, rows)
        if (is_undecided(judge, problem) && problem->finding.cause.kind)
            name(judge, problem,
                 problem->finding.cause.kind == TT_CAUSE_ONSET ? id_of(ask_of_onset(judge, problem))
                                                               : 0);
    /* A deployment only exposes a job to a cause that it shares with others. */
    TT_EACH (struct tt_problem, problem, rows)
        if (problem->shared_cause && is_undecided(judge, problem))
            name(judge, problem, problem->shared_cause->change_id);
    free(signs);
}
