/*
 * The life of a problem. While it is young, it follows the findings: another kind is another
 * problem, and a wider cause ends it. Once it has paged, someone is acting on that alert, so it
 * keeps its tags and lasts as long as its subject is in any trouble at all.
 */
#include "core/judgement/internal.h"

#include <stdlib.h>

#define MEMORY (10 * TT_MINUTE) /* of a problem that is over */
/* A part of the cluster may stay out of view for good. These bound what waits for it. */
#define LONGEST_HOLD TT_HOUR
#define LONGEST_DEFERRAL (10 * TT_MINUTE)

/* It is saved, so that an alert goes on through a restart. */
static const struct tt_row_type problem_type =
    TT_ROW_TYPE("problem", struct tt_problem, first_sign_at);

struct paged {
    struct tt_entry entry;
    struct tt_problem *first;
};

/* What a round has found of one job, node or domain. */
struct reported {
    struct tt_entry entry;
    bool is_explained;           /* some of its trouble is a wider cause's */
    struct tt_problem *nameless; /* a problem that has no `id` yet, or NULL */
};

void tt_problems_init(struct tt_problems *problems, struct tt_shelf *shelf) {
    *problems = (struct tt_problems){.rows = tt_shelf_open(shelf, &problem_type)};
}

void tt_problems_recall(struct tt_problems *problems, struct tt_text key, int64_t id,
                        int64_t since) {
    struct tt_problem *problem = tt_table_find(&problems->rows->table, key);
    if (problem && problem->id == id)
        return;
    /* It may have been renamed after the history last heard of it. */
    TT_EACH (const struct tt_problem, other, &problems->rows->table)
        if (other->id == id)
            return;
    problem = tt_rows_ensure(problems->rows, key);
    problem->id = id;
    problem->ended_at = 0;
    problem->began_at = since;
}

/* NULL for a saved problem whose subject is not known. */
static const void *owner_of(const struct tt_finding *finding) {
    return finding->domain         ? (const void *)finding->domain
           : finding->subject.node ? (const void *)finding->subject.node
           : finding->cause.kind   ? (const void *)finding->cause.value
                                   : finding->subject.job;
}

static struct tt_text address_of(const void *const *subject) {
    return (struct tt_text){(const char *)subject, sizeof *subject};
}

const struct tt_problem *tt_problems_paged(const struct tt_problems *problems,
                                           const void *subject) {
    const struct paged *paged = tt_table_find(&problems->paged, address_of(&subject));
    return paged ? paged->first : NULL;
}

static void hold_names(const struct tt_problem *problem, int change) {
    tt_subject_hold(&problem->finding.subject, change);
    tt_subject_hold(&(struct tt_subject){.node = problem->unit_node}, change);
}

/* Reads a cause from the key of its problem, which then holds the value. */
static struct tt_cause cause_of(const struct tt_problem *problem) {
    struct tt_text value = tt_table_key(problem), name;
    tt_text_split(&value, ' ', &name);
    tt_text_split(&value, ' ', &name);
    for (enum tt_cause_kind kind = TT_CAUSE_IMAGE; kind < TT_CAUSE_KINDS && value.len; kind++)
        if (tt_text_is(name, tt_cause_name(kind)))
            return (struct tt_cause){kind, value.data};
    return (struct tt_cause){0};
}

/* A saved problem has only its key, and nothing can hold a domain. So the key tells what it is of.
 */
static void find_subject(struct tt_judge *judge, struct tt_problem *problem) {
    const struct tt_directory *directory = tt_tracker_directory(judge->tracker);
    struct tt_finding *finding = &problem->finding;
    struct tt_text name = tt_table_key(problem), kind;
    if (finding->subject.job || finding->subject.node || finding->cause.kind ||
        !tt_text_split(&name, ' ', &kind))
        return;
    for (finding->kind = 0; !tt_text_is(kind, tt_problem_kind_name(finding->kind)); finding->kind++)
        if (finding->kind == TT_PROBLEM_KINDS - 1)
            return;
    finding->symptom = finding->kind;
    finding->reason = finding->symptom_reason = (uint64_t)problem->reason < TT_REASON_COUNT
                                                    ? (enum tt_reason)problem->reason
                                                    : TT_REASON_NONE;
    finding->since = problem->began_at = tt_time_bounded(problem->began_at);
    problem->ended_at = tt_time_bounded(problem->ended_at);
    problem->patience = TT_MIN(tt_time_bounded(problem->patience), LONGEST_HOLD);
    problem->has_paged = problem->has_paged != 0;
    problem->unexplained_at = tt_time_bounded(problem->unexplained_at);
    problem->onset_at = tt_time_bounded(problem->onset_at);
    finding->count = TT_MAX(finding->count, 1);
    if (finding->kind == TT_PROBLEM_SHARED_CAUSE) {
        finding->cause = cause_of(problem);
        return;
    }
    const struct tt_group *group = tt_table_find(&directory->groups, name);
    finding->subject =
        (struct tt_subject){.group = group,
                            .job = group ? group->job : tt_table_find(&directory->jobs, name),
                            .node = tt_table_find(&directory->nodes, name)};
    tt_subject_hold(&finding->subject, 1);
    bool is_of_place = finding->kind <= TT_PROBLEM_NODE_DOWN && !finding->subject.node;
    finding->domain =
        is_of_place ? tt_domains_named(tt_outliers_domains(judge->outliers), name) : NULL;
    judge->problems.has_lost_domain |=
        finding->domain && !finding->domain->node_count && !problem->ended_at;
}

void tt_problems_begin(struct tt_judge *judge, struct tt_coverage coverage) {
    struct tt_problems *problems = &judge->problems;
    const struct tt_coverage *last = &problems->coverage;
    problems->has_watched =
        problems->has_seen_all && !last->is_blind && !last->awaits_jobs && !last->awaits_nodes;
    if (problems->has_watched)
        problems->viewed_at = problems->now;
    problems->coverage = coverage;
    problems->open.count = problems->closed.count = 0;
    problems->now = judge->census.now;
    problems->started_at = problems->round++ ? problems->started_at : problems->now;
    problems->has_lost_domain = false;
    tt_table_clear(&problems->paged);
    TT_EACH (struct tt_problem, problem, &problems->rows->table) {
        find_subject(judge, problem);
        const void *owner = owner_of(&problem->finding);
        if (!owner || !tt_problem_is_paging(problem, problems->now))
            continue;
        struct paged *paged = tt_table_ensure(&problems->paged, address_of(&owner), sizeof *paged);
        problem->next_paged = paged->first;
        paged->first = problem;
    }
}

struct tt_text tt_problems_key_of_cause(struct tt_problems *problems, struct tt_cause cause) {
    problems->key.len = 0;
    tt_buf_printf(&problems->key, "%s %s %s", tt_problem_kind_name(TT_PROBLEM_SHARED_CAUSE),
                  tt_cause_name(cause.kind), cause.value);
    return tt_buf_text(&problems->key);
}

static struct tt_text key_of(struct tt_problems *problems, const struct tt_finding *finding) {
    if (finding->cause.kind)
        return tt_problems_key_of_cause(problems, finding->cause);
    const struct tt_subject *subject = &finding->subject;
    /* A deployment is one incident, whichever of its groups shows it. */
    bool of_group = subject->group && finding->kind != TT_PROBLEM_FAILED_DEPLOYMENT;
    const void *named = finding->domain ? (const void *)finding->domain
                        : subject->node ? (const void *)subject->node
                        : of_group      ? (const void *)subject->group
                                        : (const void *)subject->job;
    problems->key.len = 0;
    tt_buf_printf(&problems->key, "%s ", tt_problem_kind_name(finding->kind));
    tt_buf_add(&problems->key, tt_table_key(named));
    return tt_buf_text(&problems->key);
}

const struct tt_problem *tt_problems_of_kind(struct tt_problems *problems,
                                             enum tt_problem_kind kind, struct tt_subject subject) {
    struct tt_finding finding = {.kind = kind, .subject = subject};
    return tt_table_find(&problems->rows->table, key_of(problems, &finding));
}

/* The problem that has paged for this trouble. Two groups of a job can each have their own. */
static struct tt_problem *find_paged(const struct tt_problems *problems,
                                     const struct tt_finding *finding) {
    const void *owner = owner_of(finding);
    const struct paged *paged = tt_table_find(&problems->paged, address_of(&owner));
    for (struct tt_problem *problem = paged ? paged->first : NULL; problem;
         problem = problem->next_paged) {
        const struct tt_finding *known = &problem->finding;
        if (known->subject.group == finding->subject.group || !known->subject.group ||
            !finding->subject.group || known->kind == TT_PROBLEM_FAILED_DEPLOYMENT)
            return problem;
    }
    return NULL;
}

/* Without the nodes, a bad rack would pass for so many bad nodes, and a dead one for short jobs. */
static bool may_open(const struct tt_problems *problems, const struct tt_finding *finding) {
    const struct tt_coverage *coverage = &problems->coverage;
    bool may_be_wider =
        coverage->lacks_nodes &&
        (problems->has_lost_domain || (coverage->awaits_nodes && finding->subject.node));
    return !coverage->is_blind &&
           !(may_be_wider && problems->now - problems->started_at < LONGEST_DEFERRAL);
}

/*
 * Trouble that has come back is the same problem, and is given longer before it is next believed to
 * be over. If no alert is firing, a long gap wears its age away, so that blips do not add up.
 */
static void resume(struct tt_problem *problem, const struct tt_finding *finding, int64_t now) {
    /* Checks that fail count only after a while, which is no part of the gap. */
    int64_t back_at = finding->symptom == TT_PROBLEM_UNHEALTHY ? TT_MIN(finding->since, now) : now;
    int64_t gap = TT_MAX(0, back_at - problem->ended_at),
            age = problem->ended_at - problem->began_at;
    if (!tt_problem_is_paging(problem, now) &&
        (problem->has_paged || gap > TT_MIN(age, TT_SHORT_GAP))) {
        problem->began_at = problem->has_paged || age <= gap / 2 ? 0 : back_at - (age - gap / 2);
        problem->has_paged = false;
        problem->cause_id = problem->change_id = problem->first_sign_at = 0;
        problem->id = problem->began_at ? problem->id : 0;
    }
    /* The slow start that follows a mending is no relapse. */
    if (!finding->starts_afresh)
        problem->patience = TT_MAX(problem->patience, 3 * TT_MIN(gap, MEMORY));
    problem->ended_at = 0;
    problem->ending = TT_NOT_ENDED;
    problem->is_closed = false;
}

void tt_problems_report(struct tt_problems *problems, struct tt_finding finding) {
    const void *owner = owner_of(&finding);
    struct reported *reported =
        tt_table_ensure(&problems->reported, address_of(&owner), sizeof *reported);
    reported->is_explained |= finding.is_explained;
    struct tt_problem *problem = find_paged(problems, &finding);
    if (finding.is_explained && (!problem || tt_problem_has_closed(problem, problems->now)))
        return;
    struct tt_text key = key_of(problems, &finding);
    problem = problem ? problem : tt_table_find(&problems->rows->table, key);
    if ((!problem || problem->ended_at) && !may_open(problems, &finding))
        return;
    problem = problem ? problem : tt_rows_ensure(problems->rows, key);
    if (problem->round == problems->round)
        return;
    problem->round = problems->round;
    problem->found_at = problems->now;
    if (problem->ended_at)
        resume(problem, &finding, problems->now);
    if (!finding.is_explained && (finding.recurs || finding.patience || problem->finding.patience))
        problem->patience = TT_MIN(finding.patience, LONGEST_HOLD);
    finding.symptom_reason = finding.reason;
    if (problem->has_paged) {
        finding.kind = problem->finding.kind;
        finding.reason = problem->finding.reason;
        finding.since = problem->began_at;
    } else {
        tt_young_problem_follow(problems, problem, &finding);
    }
    tt_text_store(&problem->unit_id,
                  finding.unit ? tt_table_key(finding.unit) : tt_text_of(finding.outcome_id));
    hold_names(problem, -1);
    problem->unit_node =
        finding.unit && tt_unit_is_placed(finding.unit) ? finding.unit->node : NULL;
    finding.unit = NULL;
    finding.outcome_id = NULL;
    if (finding.cause.kind)
        finding.cause = cause_of(problem);
    problem->finding = finding;
    hold_names(problem, 1);
    reported->nameless = problem->id ? reported->nameless : problem;
}

/* Whether the round, which has not found the problem, could have missed it. */
static bool may_be_hidden(const struct tt_problems *problems, const struct tt_problem *problem) {
    const struct tt_coverage *coverage = &problems->coverage;
    const struct tt_finding *finding = &problem->finding;
    if (coverage->is_blind || (finding->subject.job && finding->subject.job->hidden))
        return true;
    if (problems->now - TT_MAX(problem->found_at, problems->started_at) > LONGEST_HOLD)
        return false;
    if (finding->kind == TT_PROBLEM_BAD_NODE)
        return false;
    if (finding->domain || finding->subject.node || finding->kind <= TT_PROBLEM_NODE_DOWN)
        return coverage->lacks_nodes && (!finding->domain || !finding->domain->node_count ||
                                         finding->kind == TT_PROBLEM_NODE_DOWN);
    return !problem->round && (coverage->lacks_jobs || coverage->awaits_jobs);
}

/* Whether what the round has found rests on something that may have changed unseen. */
static bool may_be_stale(const struct tt_coverage *coverage, const struct tt_finding *finding) {
    bool may_rest_on_checks = finding->rests_on_checks ||
                              (finding->subject.job && finding->symptom == TT_PROBLEM_UNHEALTHY);
    if (may_rest_on_checks && coverage->doubts_checks)
        return true;
    return coverage->is_blind ||
           (finding->symptom == TT_PROBLEM_BELOW_STRENGTH && coverage->doubts_counts);
}

static bool is_removed(const struct tt_finding *finding) {
    const struct tt_subject *subject = &finding->subject;
    if (finding->cause.kind)
        return false;
    if (subject->job)
        return subject->job->stopped ||
               (subject->group && subject->group->has_desired && !subject->group->desired);
    return subject->node ? subject->node->retired || !subject->node->described
                         : !finding->domain || !finding->domain->node_count;
}

/*
 * A young problem whose trouble has only changed its kind is still the same incident, so its
 * successor takes over its `id`.
 */
static void note_ending(struct tt_problems *problems, struct tt_problem *problem) {
    const struct tt_finding *finding = &problem->finding;
    const void *owner = owner_of(finding);
    struct reported *reported = tt_table_find(&problems->reported, address_of(&owner));
    struct tt_problem *successor = reported ? reported->nameless : NULL;
    const struct tt_group *group = successor ? successor->finding.subject.group : NULL;
    if (successor && !successor->id && !problem->has_paged &&
        (!group || !finding->subject.group || group == finding->subject.group)) {
        TT_SAVE(successor, id, problem->id);
        problem->id = 0;
    }
    /* Without the list of nodes, nobody can tell that one has gone. */
    bool can_tell = finding->subject.job || !problems->coverage.lacks_nodes;
    problem->ending = can_tell && is_removed(finding)      ? TT_REMOVED
                      : reported && reported->is_explained ? TT_EXPLAINED
                                                           : TT_MENDED;
}

static void list_as_closed(struct tt_problems *problems, struct tt_problem *problem) {
    const struct tt_job *job = problem->finding.subject.job;
    problem->is_closed = true;
    *TT_PUSH(problems->closed) = (struct tt_closed_problem){
        .id = problem->id,
        .found_at = problem->found_at,
        .ended_at = problem->ended_at,
        .ending = problem->ending,
        .was_answered = job && (job->stopped || job->submitted_at > problem->began_at)};
}

/* This comes last, when each problem that inherits an `id` has it. */
static void give_ids(struct tt_problems *problems) {
    TT_EACH (struct tt_problem, problem, &problems->rows->table) {
        if (problem->id || problem->is_closed || !owner_of(&problem->finding))
            continue;
        uint64_t mixed = tt_text_fingerprint(tt_table_key(problem)) + 2 * (uint64_t)problems->now;
        TT_SAVE(problem, id, (mixed & INT64_MAX) | 1);
    }
}

static void release(struct tt_problem *problem) {
    hold_names(problem, -1);
    free(problem->unit_id);
    free(problem->forerunner.namespace);
    free(problem->forerunner.job);
    problem->forerunner = (struct tt_forerunner){0};
    /* The next round finds its subject again by the key, if that is still there. */
    problem->unit_id = NULL;
    problem->unit_node = NULL;
    problem->finding = (struct tt_finding){0};
}

void tt_problems_end(struct tt_problems *problems) {
    int64_t now = problems->now;
    problems->has_seen_all |= !problems->coverage.lacks_jobs;
    TT_EACH (struct tt_problem, problem, &problems->rows->table) {
        bool is_found = problem->round == problems->round;
        problem->is_unconfirmed = !is_found || may_be_stale(&problems->coverage, &problem->finding);
        if (!is_found && !problem->ended_at && !may_be_hidden(problems, problem)) {
            problem->ended_at = now;
            /* A finding's patience is at most twice what is left of it, which may be nothing. */
            if (problem->finding.patience)
                problem->patience = TT_MAX(0, problem->patience - 2 * (now - problem->found_at));
        }
        if (problem->ended_at && !problem->ending)
            note_ending(problems, problem);
        /* A new version is its owner's answer, so the old one's ways foretell nothing. */
        const struct tt_job *job = problem->finding.subject.job;
        if (job && job->submitted_at > problem->began_at)
            problem->patience = 0;
        problem->had_paged = problem->has_paged;
        if (!problem->is_unconfirmed &&
            now - problem->began_at > tt_finding_wait(&problem->finding))
            problem->has_paged = true;
        tt_saved_update(problem);
        bool is_open = !problem->ended_at ||
                       (!tt_problem_has_closed(problem, now) && !is_removed(&problem->finding));
        if (is_open && owner_of(&problem->finding) && now >= problem->opens_at)
            *TT_PUSH(problems->open) = problem;
        if (is_open)
            continue;
        if (!problem->is_closed)
            list_as_closed(problems, problem);
        /* If its subject is made again, that is another incident. */
        bool is_forgotten =
            is_removed(&problem->finding) ||
            llabs(now - problem->ended_at) > MEMORY + problem->has_paged * problem->patience;
        release(problem);
        if (is_forgotten)
            tt_saved_remove(problem);
    }
    give_ids(problems);
    tt_table_clear(&problems->reported);
}

void tt_problems_free(struct tt_problems *problems) {
    TT_EACH (struct tt_problem, problem, &problems->rows->table)
        release(problem);
    free(problems->open.items);
    free(problems->closed.items);
    tt_table_clear(&problems->paged);
    tt_buf_free(&problems->key);
}
