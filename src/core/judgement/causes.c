/*
 * The causes that several jobs share. The jobs' signs are filed by their keys, and one test goes
 * through the keys. A cause then answers for each problem that shows one of its signs.
 *
 * A young cause is found anew in each round. One that has paged keeps its jobs, and stays open for
 * as long as it has any, so that no job is ever silent without an alert that answers for it.
 */
#include "core/cluster/runs.h"
#include "core/judgement/signs.h"

#include <stdlib.h>

#define LEAD (150 * TT_SECOND) /* a cause's wait, and half a minute to spare */
#define LONGEST_GRACE TT_HOUR  /* Nomad's longest delay before it reschedules */

/* Onsets that are open at once need a series each. The jobs of any more page by themselves. */
static const char *const onset_values[] = {"none", "2", "3", "4"};

/* A cause that has a problem, or that this round would give one. */
struct cause {
    struct tt_entry entry; /* keyed by `id` */
    int64_t id;
    struct tt_problem *problem; /* or NULL */
    bool has_paged;
    struct tt_finding finding;
    int64_t onset_at;
    uint32_t fitting; /* the jobs that show it in this round */
    uint32_t firm;    /* those of them that do not rest on checks */
};

struct key {
    struct tt_entry entry; /* keyed by its signs' `key` */
    struct tt_cause names;
    tt_sign_list filed;   /* those that no cause has yet, the oldest first */
    struct cause *holder; /* the latest cause that has paged, and has a sign with this key */
};

struct job {
    const void *counted_for; /* the latest tally that has it, so that it counts once */
    uint64_t taken_reasons[TT_CAUSE_KINDS]; /* of its signs that causes have, by their kind */
};

struct search {
    struct tt_judge *judge;
    const bool *node_at_fault;
    int64_t now;
    struct tt_table causes, keys;
    TT_VECTOR(struct tt_problem *) candidates;
    struct job *jobs; /* by their numbers */
    tt_sign_list untaken;
};

static int64_t id_of(struct tt_text key) {
    return (int64_t)(tt_text_fingerprint(key) >> 1 | 1);
}

static struct tt_text text_of_id(const int64_t *id) {
    return (struct tt_text){(const char *)id, sizeof *id};
}

static struct cause *ensure_cause(struct tt_table *causes, int64_t id) {
    struct cause *cause = tt_table_ensure(causes, text_of_id(&id), sizeof *cause);
    cause->id = id;
    return cause;
}

static struct cause *cause_named(struct search *s, struct tt_cause names) {
    struct cause *cause =
        ensure_cause(&s->causes, id_of(tt_problems_key_of_cause(&s->judge->problems, names)));
    cause->finding.cause = names;
    return cause;
}

static struct cause *find_cause(const struct search *s, int64_t id) {
    return tt_table_find(&s->causes, text_of_id(&id));
}

static struct cause *find_paged_cause(const struct search *s, int64_t id) {
    struct cause *cause = find_cause(s, id);
    return cause && cause->has_paged ? cause : NULL;
}

static bool is_found(const struct search *s, const struct tt_problem *problem) {
    return problem->round == s->judge->problems.round;
}

static bool is_new_job(struct search *s, const struct tt_job *job, const void *tally) {
    bool is_new = s->jobs[job->number].counted_for != tally;
    s->jobs[job->number].counted_for = tally;
    return is_new;
}

static size_t signs_of(const struct search *s, const struct tt_problem *problem,
                       struct tt_sign *signs[TT_MAX_SIGNS]) {
    bool shows_any = is_found(s, problem) && !problem->finding.is_explained;
    return shows_any ? tt_signs_of(s->judge, problem, signs) : 0;
}

/* Signs are not saved, so after a restart it is the problem that tells whose they are. */
static void restore_signs(const struct search *s, const struct tt_problem *problem,
                          const struct cause *cause) {
    struct tt_cause names = cause->problem->finding.cause;
    struct tt_sign *signs[TT_MAX_SIGNS];
    for (size_t i = signs_of(s, problem, signs); i--;)
        if (signs[i]->names.kind == names.kind &&
            (names.kind == TT_CAUSE_ONSET || strcmp(signs[i]->names.value, names.value) == 0))
            signs[i]->cause_id = cause->id;
}

static void gather(struct search *s) {
    struct tt_table *rows = &s->judge->problems.rows->table;
    TT_EACH (struct tt_problem, problem, rows) {
        if (!problem->finding.cause.kind)
            continue;
        struct cause *cause = ensure_cause(&s->causes, id_of(tt_table_key(problem)));
        cause->problem = problem;
        cause->finding.cause = problem->finding.cause;
        cause->has_paged = tt_problem_is_paging(problem, s->now);
        cause->onset_at = cause->has_paged ? problem->onset_at : 0;
    }
    TT_EACH (struct tt_sign, sign, &s->judge->signs)
        sign->cause_id = find_paged_cause(s, sign->cause_id) ? sign->cause_id : 0;
    tt_signs_follow(s->judge, s->node_at_fault);
    TT_EACH (struct tt_problem, problem, rows) {
        const struct tt_job *job = problem->finding.subject.job;
        if (!job || !tt_judge_admits(s->judge, job) || tt_problem_has_closed(problem, s->now))
            continue;
        const struct cause *cause = find_paged_cause(s, problem->cause_id);
        if (cause)
            restore_signs(s, problem, cause);
        else if (is_found(s, problem) && (!problem->has_paged || problem->cause_id))
            problem->cause_id = 0;
        else
            continue;
        *TT_PUSH(s->candidates) = problem;
    }
}

/* Taking signs in. */

/* A cause has to page before any of its jobs would. */
static void date_by(struct cause *cause, int64_t since) {
    cause->finding.since = cause->finding.since ? TT_MIN(cause->finding.since, since) : since;
}

/* A cause dates from its third job. Waits that mostly end by themselves get their usual time. */
static void take(struct search *s, struct cause *cause, struct tt_sign *sign) {
    sign->cause_id = cause->id;
    sign->is_answered = true;
    s->jobs[sign->job->number].taken_reasons[sign->names.kind] |= UINT64_C(1) << sign->reason;
    date_by(cause, sign->began_at + sign->wait - LEAD);
    if (!is_new_job(s, sign->job, cause))
        return;
    cause->firm += !sign->rests_on_checks;
    if (++cause->fitting == TT_LEAST_JOBS && !sign->is_slow_start)
        date_by(cause,
                sign->began_at + (sign->names.kind == TT_CAUSE_CAPACITY ? TT_USUAL_START : 0));
}

/* One symptom has several signs, and a cause that has any of them has explained it. */
static bool is_free(const struct search *s, struct tt_sign *sign) {
    const struct job *job = &s->jobs[sign->job->number];
    for (enum tt_cause_kind kind = TT_CAUSE_IMAGE; kind < TT_CAUSE_KINDS; kind++) {
        if (kind != sign->names.kind && (job->taken_reasons[kind] >> sign->reason & 1)) {
            sign->is_answered = true;
            return false;
        }
    }
    return !sign->cause_id;
}

static bool fits(const struct tt_sign *sign, int64_t from) {
    return tt_sign_is_from(sign, from) &&
           (sign->names.kind != TT_CAUSE_ONSET || sign->well_until <= from + TT_STRAGGLING);
}

static void admit(struct search *s, const struct key *key, struct cause *cause, int64_t from) {
    cause->onset_at = cause->onset_at ? cause->onset_at : from;
    for (size_t i = 0; i < key->filed.count; i++) {
        struct tt_sign *sign = key->filed.items[i];
        if (is_free(s, sign) && fits(sign, from))
            take(s, cause, sign);
    }
}

/* The onset of about that time, since its jobs may fail in several ways; else a new one or NULL. */
static struct cause *onset_for(struct search *s, int64_t from) {
    struct cause *unused = NULL;
    for (size_t i = 0; i < TT_COUNT_OF(onset_values); i++) {
        struct cause *cause = cause_named(s, (struct tt_cause){TT_CAUSE_ONSET, onset_values[i]});
        if (cause->onset_at && llabs(from - cause->onset_at) <= TT_TOGETHER)
            return cause;
        unused = unused || cause->onset_at ? unused : cause;
    }
    return unused;
}

static const tt_sign_list *free_signs(struct search *s, const struct key *key) {
    s->untaken.count = 0;
    for (size_t i = 0; i < key->filed.count; i++)
        if (is_free(s, key->filed.items[i]))
            *TT_PUSH(s->untaken) = key->filed.items[i];
    return &s->untaken;
}

/* One job that fails in another way may do so by chance. Two that begin with an onset are of it. */
static void join_onsets(struct search *s, const struct key *key) {
    TT_EACH (struct cause, cause, &s->causes) {
        if (cause->finding.cause.kind != TT_CAUSE_ONSET || !cause->fitting)
            continue;
        size_t jobs = 0;
        const tt_sign_list *signs = free_signs(s, key);
        for (size_t i = 0; i < signs->count; i++)
            jobs += signs->items[i]->is_evidence && fits(signs->items[i], cause->onset_at);
        if (jobs > 1)
            admit(s, key, cause, cause->onset_at);
    }
}

static void try_key(struct search *s, struct key *key) {
    bool is_onset = key->names.kind == TT_CAUSE_ONSET;
    if (key->holder &&
        (is_onset || key->holder->fitting + free_signs(s, key)->count >= TT_LEAST_JOBS))
        admit(s, key, key->holder, key->holder->onset_at);
    /* Each crowd takes its signs out of the list, so this ends. */
    for (int64_t from; (from = tt_crowd_find(s->judge, free_signs(s, key)));) {
        struct cause *cause = is_onset ? onset_for(s, from) : cause_named(s, key->names);
        if (!cause)
            return;
        admit(s, key, cause, from);
    }
    if (is_onset)
        join_onsets(s, key);
}

static int oldest_first(const void *left, const void *right) {
    const struct tt_sign *a = *(struct tt_sign *const *)left, *b = *(struct tt_sign *const *)right;
    return TT_COMPARE(a->began_at, b->began_at);
}

/* An onset explains only what nothing else does. Of the rest, the key that covers most goes first.
 */
static int best_first(const void *left, const void *right) {
    const struct key *a = *(struct key *const *)left, *b = *(struct key *const *)right;
    if ((a->names.kind == TT_CAUSE_ONSET) != (b->names.kind == TT_CAUSE_ONSET))
        return a->names.kind == TT_CAUSE_ONSET ? 1 : -1;
    if (!a->holder != !b->holder)
        return a->holder ? -1 : 1;
    if (a->filed.count != b->filed.count)
        return TT_COMPARE(b->filed.count, a->filed.count);
    return TT_COMPARE(a->names.kind, b->names.kind);
}

/* A cause that has paged takes its own signs at once. */
static void file_signs(struct search *s) {
    TT_EACH (struct tt_sign, sign, &s->judge->signs) {
        if (!sign->job)
            continue;
        struct key *key = tt_table_ensure(&s->keys, sign->key, sizeof *key);
        struct cause *holder = find_paged_cause(s, sign->cause_id);
        key->names = sign->names;
        if (!holder) {
            *TT_PUSH(key->filed) = sign;
            continue;
        }
        take(s, holder, sign);
        if (!key->holder || holder->onset_at > key->holder->onset_at)
            key->holder = holder;
    }
}

static void try_keys(struct search *s) {
    struct key **keys = tt_alloc(tt_table_count(&s->keys) * sizeof(struct key *));
    size_t count = 0;
    TT_EACH (struct key, key, &s->keys) {
        if (!key->filed.count)
            continue;
        qsort(key->filed.items, key->filed.count, sizeof(struct tt_sign *), oldest_first);
        keys[count++] = key;
    }
    qsort(keys, count, sizeof(struct key *), best_first);
    for (size_t i = 0; i < count; i++)
        try_key(s, keys[i]);
    free(keys);
}

/* The problems that a cause answers for. */

/* Nothing but its jobs shows that an onset is over, so it is over once half of them are well. */
static bool stands(const struct cause *cause) {
    return cause->fitting >= TT_LEAST_JOBS &&
           (!cause->has_paged || cause->finding.cause.kind != TT_CAUSE_ONSET ||
            cause->fitting > cause->problem->most_jobs / 2);
}

/* It has not failed since its cause went, and it runs again or waits for its next try. */
static bool may_be_mended(const struct search *s, const struct tt_problem *problem) {
    const struct tt_runs *runs = problem->finding.subject.job->runs;
    if (runs && !problem->finding.subject.group)
        return runs->bad_at <= problem->unexplained_at;
    const struct tt_unit *unit = tt_tracker_find(s->judge->tracker, tt_text_of(problem->unit_id));
    if (!unit || problem->finding.symptom == TT_PROBLEM_UNHEALTHY)
        return false;
    for (size_t i = 0; i < unit->task_count; i++)
        if (unit->tasks[i].troubled_at > problem->unexplained_at)
            return false;
    return tt_unit_is_live(unit) ? tt_unit_condition(unit).running
                                 : tt_vacancy_will_be_filled(unit, s->now);
}

/* Whether its cause still answers for it. One that is let go has to page by itself. */
static bool is_kept(const struct search *s, struct tt_problem *problem, bool is_explained) {
    if (is_explained)
        problem->unexplained_at = 0;
    else if (!problem->unexplained_at)
        problem->unexplained_at = s->now;
    if (!problem->unexplained_at || !is_found(s, problem) || problem->finding.is_explained)
        return true;
    return s->now - problem->unexplained_at <
           (may_be_mended(s, problem) ? LONGEST_GRACE : TT_CAUSE_GRACE);
}

static void answer_for(struct search *s, struct tt_problem *problem) {
    struct tt_sign *signs[TT_MAX_SIGNS];
    struct cause *shown = NULL;
    for (size_t i = signs_of(s, problem, signs); i-- && !shown;)
        shown = find_cause(s, signs[i]->cause_id);
    struct cause *cause = shown && (shown->has_paged || !problem->cause_id)
                              ? shown
                              : find_cause(s, problem->cause_id);
    if (!cause)
        return;
    if (!is_kept(s, problem, cause == shown && stands(cause))) {
        problem->cause_id = problem->is_news = 0;
        return;
    }
    problem->cause_id = cause->id;
    date_by(cause, problem->began_at + tt_finding_wait(&problem->finding) - LEAD);
    cause->finding.count += is_new_job(s, problem->finding.subject.job, &cause->finding);
}

static void conclude(struct search *s) {
    struct tt_problems *problems = &s->judge->problems;
    for (size_t i = 0; i < s->candidates.count; i++)
        answer_for(s, s->candidates.items[i]);
    TT_EACH (struct cause, cause, &s->causes) {
        struct tt_finding finding = cause->finding;
        /* Bad nodes may answer for all of its jobs for a while, which does not mend it. */
        if (!finding.count && cause->has_paged && stands(cause))
            finding.count = cause->fitting;
        if (!finding.count)
            continue;
        finding.kind = finding.symptom = TT_PROBLEM_SHARED_CAUSE;
        finding.rests_on_checks = cause->firm < TT_LEAST_JOBS;
        finding.starts_afresh = true;
        tt_problems_report(problems, finding);
        struct tt_problem *problem = tt_table_find(
            &problems->rows->table, tt_problems_key_of_cause(problems, finding.cause));
        if (!problem)
            continue;
        bool is_same = problem->onset_at == cause->onset_at;
        problem->most_jobs = TT_MAX(is_same ? problem->most_jobs : 0, cause->fitting);
        problem->onset_at = cause->onset_at;
    }
}

void tt_causes_find(struct tt_judge *judge, const bool *node_at_fault) {
    if (judge->problems.coverage.is_blind)
        return;
    size_t jobs = tt_tracker_directory(judge->tracker)->numbered.jobs;
    struct search s = {.judge = judge,
                       .node_at_fault = node_at_fault,
                       .now = judge->problems.now,
                       .jobs = tt_alloc(jobs * sizeof(struct job))};
    gather(&s);
    file_signs(&s);
    try_keys(&s);
    conclude(&s);
    TT_EACH (struct key, key, &s.keys)
        free(key->filed.items);
    tt_table_clear(&s.keys);
    tt_table_clear(&s.causes);
    free(s.untaken.items);
    free(s.candidates.items);
    free(s.jobs);
}

void tt_causes_link(struct tt_judge *judge) {
    struct tt_table *rows = &judge->problems.rows->table, causes = {0};
    TT_EACH (struct tt_problem, problem, rows)
        if (problem->finding.cause.kind)
            ensure_cause(&causes, id_of(tt_table_key(problem)))->problem = problem;
    TT_EACH (struct tt_problem, problem, rows) {
        const struct cause *cause = tt_table_find(&causes, text_of_id(&problem->cause_id));
        problem->shared_cause = cause ? cause->problem : NULL;
        /* It is about to be sent as a problem of its own, and may page as one. */
        if (!cause && problem->cause_id && problem->finding.subject.job)
            TT_SAVE(problem, cause_id, 0);
    }
    TT_EACH (struct cause, cause, &causes)
        if (cause->problem->finding.cause.kind == TT_CAUSE_ONSET)
            tt_forerunner_find(judge, cause->problem);
    tt_table_clear(&causes);
}
