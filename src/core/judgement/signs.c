/* Reads the signs from the jobs' problems and their copies, and keeps them from round to round. */
#include "core/judgement/signs.h"

#include "core/cluster/runs.h"
#include "tasktally/core/cluster/hosts.h"

#include <stdlib.h>

#define QUICK_LOOP TT_MINUTE     /* from its first failure until it shows */
#define FIRST_RUNS TT_MINUTE     /* a version that crashes at once shows a loop within this */
#define ON_TRIAL (3 * TT_MINUTE) /* and one that its scheduler has not passed, within this */

_Static_assert(TT_REASON_COUNT <= 64, "a set of reasons is one word");

struct job {
    bool is_troubled, pages_alone;
    uint64_t excused_reasons; /* of its copies that a node answers for */
};

struct group {
    const struct tt_problem *problem; /* if that may show signs */
    uint64_t noted_reasons;           /* for which more copies would tell nothing new */
};

/* A job whose own trouble may have been hidden behind a bad node's. */
struct masked {
    struct tt_entry entry; /* keyed like its job */
    int64_t since, until;
};

/* Of a node's troubled copies. */
struct node {
    uint32_t copies, unable_to_start;
};

struct reading {
    struct tt_judge *judge;
    const bool *node_at_fault;
    int64_t now;
    struct job *jobs; /* these three by their numbers */
    struct node *nodes;
    struct group *groups;
    struct tt_buf key;
};

/* What one symptom may be a sign of. An onset's value is the name of its reason. */
struct suspect {
    enum tt_cause_kind kind;
    struct tt_text value;
};

/* A recurring job shows whatever its latest run did, for as long as none has succeeded since. */
static struct tt_finding shown_by(const struct tt_judge *judge, const struct tt_problem *problem) {
    struct tt_finding shown = problem->finding;
    shown.unit = tt_tracker_find(judge->tracker, tt_text_of(problem->unit_id));
    const struct tt_runs *runs = shown.subject.job->runs;
    if (!runs || shown.subject.group)
        return shown;
    shown.symptom_reason = runs->failed ? (enum tt_reason)runs->bad_reason : TT_REASON_NONE;
    /* A run that is still being tried again has no verdict, and may be minutes from one. */
    const struct tt_task *retried =
        shown.unit && !runs->bad_reason ? tt_unit_last_to_fail(shown.unit) : NULL;
    if (retried)
        shown.symptom_reason = tt_task_last_failure(retried);
    for (size_t i = 0; shown.unit && i < shown.unit->task_count; i++)
        if (tt_task_last_failure(&shown.unit->tasks[i]) == shown.symptom_reason)
            shown.subject.workload = shown.unit->tasks[i].workload;
    return shown;
}

/* The image or the URL that its task cannot get; or the empty text. */
static struct tt_text unfetched(const struct tt_tracker *tracker, const struct tt_finding *shown) {
    const struct tt_workload *workload = shown->subject.workload;
    /* One that is merely slow to start has not yet failed to get anything. */
    bool may_have_failed = workload && !shown->starts_afresh;
    return tt_text_of(may_have_failed ? tt_tracker_unfetched(tracker, shown->unit, workload)
                                      : NULL);
}

static bool is_resource(enum tt_reason reason) {
    return reason == TT_REASON_CPU || reason == TT_REASON_MEMORY || reason == TT_REASON_DISK ||
           reason == TT_REASON_NETWORK || reason == TT_REASON_DEVICES ||
           reason == TT_REASON_CAPACITY;
}

/* Those that are left over have an empty value. */
static void list_suspects(const struct tt_tracker *tracker, const struct tt_finding *shown,
                          struct suspect suspects[TT_MAX_SIGNS]) {
    enum tt_reason reason = shown->symptom_reason;
    struct tt_text name = tt_text_of(reason ? tt_reason_name(reason) : NULL);
    memset(suspects, 0, TT_MAX_SIGNS * sizeof *suspects);
    if (shown->symptom == TT_PROBLEM_UNPLACED) {
        if (is_resource(reason))
            suspects[0] = (struct suspect){TT_CAUSE_CAPACITY, name};
        return;
    }
    suspects[0] = (struct suspect){TT_CAUSE_ONSET, name};
    if (reason == TT_REASON_SECRET) {
        suspects[1] = (struct suspect){TT_CAUSE_SECRET, tt_text_of("none")};
    } else if (reason == TT_REASON_ARTIFACT) {
        suspects[1] = (struct suspect){TT_CAUSE_ARTIFACT, tt_url_host(unfetched(tracker, shown))};
    } else if (reason == TT_REASON_DRIVER || reason == TT_REASON_SETUP) {
        struct tt_text repository = tt_image_repository(unfetched(tracker, shown));
        suspects[1] = (struct suspect){TT_CAUSE_IMAGE, repository};
        suspects[2] = (struct suspect){TT_CAUSE_REGISTRY, tt_repository_registry(repository)};
    }
}

static struct tt_text key_of(struct tt_buf *key, struct suspect suspect, const struct tt_job *job) {
    const struct tt_text parts[] = {tt_text_of(tt_cause_name(suspect.kind)), suspect.value,
                                    tt_table_key(job)};
    return tt_buf_join(key, parts, TT_COUNT_OF(parts));
}

size_t tt_signs_of(const struct tt_judge *judge, const struct tt_problem *problem,
                   struct tt_sign *signs[TT_MAX_SIGNS]) {
    struct tt_finding shown = shown_by(judge, problem);
    struct suspect suspects[TT_MAX_SIGNS];
    list_suspects(judge->tracker, &shown, suspects);
    struct tt_buf key = {0};
    size_t count = 0;
    for (size_t i = 0; i < TT_MAX_SIGNS; i++) {
        signs[count] = tt_table_find(&judge->signs, key_of(&key, suspects[i], shown.subject.job));
        count += signs[count] && signs[count]->job;
    }
    tt_buf_free(&key);
    return count;
}

/*
 * The problem dates the symptom that it is named for, unless it goes by another copy's slow start.
 * Any other is dated as a problem would be.
 */
static int64_t beginning_of(const struct reading *r, const struct tt_problem *problem,
                            const struct tt_finding *shown) {
    const struct tt_finding *known = problem ? &problem->finding : NULL;
    bool is_its_own =
        known && (shown->starts_afresh || !known->starts_afresh) &&
        shown->symptom_reason == (known->reason ? known->reason : known->symptom_reason);
    int64_t began_at = is_its_own
                           ? problem->began_at
                           : TT_MIN(tt_finding_beginning(&r->judge->problems, shown), r->now);
    if (shown->symptom != TT_PROBLEM_CRASH_LOOP || !shown->unit)
        return began_at;
    /* A slow loop takes longer to show than a quick one that began with it. */
    const struct tt_recurrence *slow =
        &tt_tracker_record(r->judge->tracker, shown->unit)->slow_failures;
    return tt_recurrence_since(slow, TT_LOOP_SPAN, r->now)
               ? TT_MIN(began_at, slow->at[TT_CRASH_LOOP_STREAK - 1] + QUICK_LOOP)
               : began_at;
}

/* Trouble shows late in a job that seldom runs, or for whose copies a bad node has answered. */
static int64_t well_until(const struct reading *r, const struct tt_job *job, int64_t began_at) {
    const struct masked *masked = tt_table_find(&r->judge->masked, tt_table_key(job));
    tt_time_keep_earlier(&began_at, masked ? masked->since : 0);
    tt_time_keep_earlier(&began_at, job->runs ? job->runs->succeeded_at : 0);
    return began_at;
}

/* Whether it tells anything that it began when others did. */
static bool may_be_of_onset(const struct reading *r, const struct tt_problem *problem,
                            const struct tt_finding *shown) {
    const struct tt_unit *unit = shown->unit;
    /* A slow loop has no sharp beginning. */
    if (!problem || !problem->is_news || shown->recurs)
        return false;
    /* Checks that were found failing all date from when they were read. */
    if (unit && shown->symptom == TT_PROBLEM_UNHEALTHY &&
        tt_tracker_record(r->judge->tracker, unit)->was_found_failing)
        return false;
    /* A job that had a fault of its own may fail in any other way once it lands on a bad node. */
    if (unit && r->node_at_fault[unit->node->number] && problem->finding.reason &&
        problem->finding.reason != shown->symptom_reason)
        return false;
    /* Jobs that go on to fail in a new way under a cause that has paged are no second incident. */
    if (problem->cause_id && problem->shared_cause &&
        tt_problem_is_paging(problem->shared_cause, r->now))
        return false;
    /* Slow starts come in crowds with every deployment. */
    return !shown->starts_afresh || r->now - shown->since > TT_USUAL_START;
}

/*
 * Whether the copy is of a version that has yet to run well, which is then reason enough for its
 * trouble. A download that hangs is no fault of a version's.
 */
static bool is_due_to_its_version(const struct tt_finding *shown, int64_t began_at) {
    const struct tt_job *job = shown->subject.job;
    /* Jobs that share a schedule fail together every time, however long each has been broken. */
    if (job->runs)
        return job->runs->succeeded_at <= job->submitted_at;
    if (!shown->unit || !job->submitted_at || shown->unit->created_at < job->submitted_at ||
        (shown->symptom == TT_PROBLEM_BLOCKED && shown->starts_afresh))
        return false;
    /* A copy with no checks passes by starting, so a rollout's success alone proves little. */
    bool has_passed = job->rollout.state == TT_ROLLOUT_SUCCEEDED;
    return began_at - job->submitted_at < (has_passed ? FIRST_RUNS : ON_TRIAL);
}

static struct tt_sign *add_sign(struct reading *r, struct tt_text key, struct suspect suspect) {
    struct tt_sign *sign = tt_table_add(&r->judge->signs, key, sizeof *sign);
    size_t value_at = strlen(tt_cause_name(suspect.kind)) + 1;
    sign->key = (struct tt_text){tt_table_key(sign).data, value_at + suspect.value.len};
    sign->names = (struct tt_cause){suspect.kind, sign->key.data + value_at};
    return sign;
}

static bool pages_alone(const struct tt_problem *problem) {
    return problem && problem->has_paged && !problem->cause_id;
}

/*
 * Gives false if another copy with this symptom could still tell more. What cannot be placed, or
 * waits on a bad node, may come with no problem.
 */
static bool note(struct reading *r, const struct tt_problem *problem,
                 const struct tt_finding *shown) {
    struct suspect suspects[TT_MAX_SIGNS];
    list_suspects(r->judge->tracker, shown, suspects);
    bool is_conclusive = !shown->starts_afresh;
    for (const struct suspect *suspect = suspects; suspect < suspects + TT_MAX_SIGNS; suspect++) {
        if (!suspect->value.len)
            continue;
        bool is_onset = suspect->kind == TT_CAUSE_ONSET;
        struct tt_text key = key_of(&r->key, *suspect, shown->subject.job);
        struct tt_sign *sign = tt_table_find(&r->judge->signs, key);
        /* A job that has paged by itself joins no cause, but it still bears out one that it had. */
        if (pages_alone(problem) ? !sign || !sign->cause_id
                                 : !sign && is_onset && !may_be_of_onset(r, problem, shown))
            continue;
        /* A revert makes a bad version's copies old, which does not make them better evidence. */
        bool is_weighed = sign && shown->subject.job->submitted_at > sign->began_at;
        if (!sign) {
            sign = add_sign(r, key, *suspect);
            sign->began_at = beginning_of(r, problem, shown);
            sign->well_until = well_until(r, shown->subject.job, sign->began_at);
            sign->is_slow_start = true;
        }
        sign->job = shown->subject.job;
        sign->reason = shown->symptom_reason;
        sign->wait = TT_MIN(sign->wait ? sign->wait : INT64_MAX, tt_finding_wait(shown));
        sign->shown_at = sign->held_at = r->now;
        sign->is_inherited = shown->unit && tt_failures_are_inherited(shown->unit);
        if (!sign->is_inherited)
            sign->node =
                shown->unit && tt_unit_is_placed(shown->unit) ? shown->unit->node->number + 1 : 0;
        sign->is_slow_start &= shown->starts_afresh;
        sign->rests_on_checks = shown->symptom == TT_PROBLEM_UNHEALTHY;
        sign->is_evidence |=
            !is_onset || (!is_weighed && !is_due_to_its_version(shown, sign->began_at));
        is_conclusive &= sign->is_evidence;
    }
    return is_conclusive;
}

/* A symptom that the group's problem may not be named for. */
static struct tt_finding side_symptom(const struct tt_group *group, enum tt_problem_kind kind,
                                      enum tt_reason reason, int64_t since) {
    return (struct tt_finding){.kind = kind,
                               .symptom = kind,
                               .reason = reason,
                               .symptom_reason = reason,
                               .subject = {.job = group->job, .group = group},
                               .since = since};
}

/* What cannot be placed may have no unit to show it. */
static void note_unplaced(struct reading *r, const struct tt_problem *problem,
                          const struct tt_group *group) {
    const struct tt_group_count *count = tt_census_group(&r->judge->census, group);
    struct tt_finding shown =
        side_symptom(group, TT_PROBLEM_UNPLACED, count->shortage, count->unplaced_since);
    if (count->unplaced)
        note(r, problem, &shown);
}

static void read_problem(struct reading *r, const struct tt_problem *problem) {
    struct tt_finding shown = shown_by(r->judge, problem);
    const struct tt_group *group = shown.subject.group;
    struct job *job = &r->jobs[shown.subject.job->number];
    job->is_troubled = true;
    job->pages_alone |= pages_alone(problem);
    if (shown.is_explained)
        return;
    bool is_conclusive = note(r, problem, &shown);
    if (!group)
        return;
    r->groups[group->number] =
        (struct group){problem, (uint64_t)is_conclusive << shown.symptom_reason};
    note_unplaced(r, problem, group);
}

static bool note_copy(struct reading *r, const struct tt_problem *problem,
                      const struct tt_trouble *trouble) {
    struct tt_finding shown =
        side_symptom(trouble->unit->group, trouble->kind, trouble->reason, trouble->since);
    shown.subject.workload = trouble->task ? trouble->task->workload : NULL;
    shown.unit = trouble->unit;
    shown.starts_afresh = trouble->is_starting;
    shown.recurs = trouble->recurs;
    return note(r, problem, &shown);
}

static bool cannot_start(const struct tt_trouble *trouble) {
    return trouble->reason == TT_REASON_DRIVER || trouble->reason == TT_REASON_SETUP ||
           trouble->reason == TT_REASON_ARTIFACT || trouble->reason == TT_REASON_SECRET;
}

static void count_by_node(struct reading *r) {
    for (size_t i = 0; i < r->judge->census.troubles.count; i++) {
        const struct tt_trouble *trouble = &r->judge->census.troubles.items[i];
        struct node *node = &r->nodes[trouble->unit->node->number];
        node->copies += trouble->kind != TT_PROBLEM_KINDS;
        node->unable_to_start += cannot_start(trouble);
    }
}

static void read_copy(struct reading *r, const struct tt_trouble *trouble) {
    const struct tt_unit *unit = trouble->unit;
    struct job *job = &r->jobs[unit->group->job->number];
    struct group *group = &r->groups[unit->group->number];
    uint64_t reason = UINT64_C(1) << trouble->reason;
    job->is_troubled = true;
    if (tt_unit_is_excused(r->judge, r->node_at_fault, unit)) {
        if (!job->excused_reasons) {
            struct masked *masked =
                tt_table_ensure(&r->judge->masked, tt_table_key(unit->group->job), sizeof *masked);
            masked->since = masked->since ? masked->since : r->now;
            masked->until = r->now;
        }
        job->excused_reasons |= reason;
        /* A node that still takes work has cost the job a copy, but has not taken away its room. */
        if (trouble->is_vacancy && !group->problem && tt_node_takes_work(unit->node) &&
            tt_judge_admits(r->judge, unit->group->job))
            note_unplaced(r, NULL, unit->group);
        /* A node that harms what runs on it does not explain why a copy cannot get its image. */
        const struct node *node = &r->nodes[unit->node->number];
        if (cannot_start(trouble) && 2 * node->unable_to_start < node->copies &&
            !job->pages_alone && tt_judge_admits(r->judge, unit->group->job))
            note_copy(r, NULL, trouble);
    } else if (group->problem && !(group->noted_reasons & reason)) {
        group->noted_reasons |= note_copy(r, group->problem, trouble) ? reason : 0;
    }
}

/*
 * No copy shows it in this round. It still counts while other trouble may be hiding it, as when the
 * copy has moved to a bad node, unless it is that node's own doing.
 */
static void follow_unshown(struct reading *r, struct tt_sign *sign) {
    const struct tt_directory *directory = tt_tracker_directory(r->judge->tracker);
    struct tt_text key = tt_table_key(sign);
    size_t job_at = sign->key.len + 1;
    const struct tt_job *job =
        tt_table_find(&directory->jobs, (struct tt_text){key.data + job_at, key.len - job_at});
    bool is_nodes =
        sign->node && sign->node <= directory->numbered.nodes && r->node_at_fault[sign->node - 1];
    sign->is_answered |= is_nodes;
    const struct job *state = job && !job->stopped ? &r->jobs[job->number] : NULL;
    if (state && (state->excused_reasons >> sign->reason & 1))
        sign->shown_at = r->now;
    if (state && state->is_troubled && !state->pages_alone &&
        r->now - sign->shown_at <= TT_STREAK_GAP) {
        sign->held_at = r->now;
        sign->job = is_nodes && !sign->cause_id ? NULL : job;
    }
    if (llabs(r->now - sign->held_at) <= (sign->cause_id ? TT_CAUSE_GRACE : TT_SHORT_GAP))
        return;
    if (sign->names.kind == TT_CAUSE_ONSET && sign->is_evidence && !sign->is_answered)
        tt_usual_add(r->judge, sign);
    tt_table_remove(&r->judge->signs, sign);
}

void tt_signs_follow(struct tt_judge *judge, const bool *node_at_fault) {
    const struct tt_directory *directory = tt_tracker_directory(judge->tracker);
    struct reading r = {.judge = judge,
                        .node_at_fault = node_at_fault,
                        .now = judge->problems.now,
                        .jobs = tt_alloc(directory->numbered.jobs * sizeof(struct job)),
                        .nodes = tt_alloc(directory->numbered.nodes * sizeof(struct node)),
                        .groups = tt_alloc(directory->numbered.groups * sizeof(struct group))};
    count_by_node(&r);
    TT_EACH (struct tt_sign, sign, &judge->signs)
        sign->job = NULL;
    TT_EACH (const struct tt_problem, problem, &judge->problems.rows->table) {
        const struct tt_job *job = problem->finding.subject.job;
        if (job && problem->round == judge->problems.round && tt_judge_admits(judge, job))
            read_problem(&r, problem);
    }
    for (size_t i = 0; i < judge->census.troubles.count; i++)
        if (judge->census.troubles.items[i].kind != TT_PROBLEM_KINDS)
            read_copy(&r, &judge->census.troubles.items[i]);
    TT_EACH (struct tt_sign, sign, &judge->signs)
        if (!sign->job)
            follow_unshown(&r, sign);
    TT_EACH (struct masked, masked, &judge->masked)
        if (llabs(r.now - masked->until) > TT_CAUSE_GRACE)
            tt_table_remove(&judge->masked, masked);
    tt_buf_free(&r.key);
    free(r.jobs);
    free(r.nodes);
    free(r.groups);
}
