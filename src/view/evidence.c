/* What shows one problem best: a unit, a failure, and what its copies or nodes have in common. */
#include "tasktally/view/view.h"

#include <stdlib.h>

/* A node's problem points to a unit of any job, which may be one that must not be shown. */
static const struct tt_job *job_of_unit(const struct tt_scene *scene,
                                        const struct tt_view_problem *problem) {
    const char *id = tt_view_problem_of(problem)->unit_id;
    const struct tt_unit *unit = tt_tracker_find(problem->cluster->source->tracker, tt_text_of(id));
    if (!unit)
        return id ? problem->finding->subject.job : NULL; /* an outcome, of a job that is shown */
    const struct tt_job *job = unit->group->job;
    return tt_view_may_show(scene, job->namespace, job->id) ? job : NULL;
}

static struct tt_logged_failure *find_example(const struct tt_scene *scene,
                                              const struct tt_view_problem *problem) {
    const struct tt_finding *finding = problem->finding;
    enum tt_problem_kind kind = finding->symptom;
    if (kind == TT_PROBLEM_BAD_NODE || kind == TT_PROBLEM_BAD_DOMAIN)
        return tt_view_example_of_place(scene, problem);
    if (kind != TT_PROBLEM_CRASH_LOOP && kind != TT_PROBLEM_FAILED &&
        kind != TT_PROBLEM_FAILED_DEPLOYMENT)
        return NULL;
    struct tt_logged_failure *latest =
        tt_view_example_of_job(scene, problem->cluster, finding->subject, NULL);
    /* Once a deployment is given up, only a failure since the trouble began shows its cause. */
    if (latest && kind == TT_PROBLEM_FAILED_DEPLOYMENT && latest->time < finding->since) {
        tt_logged_failure_free(latest);
        return NULL;
    }
    return latest;
}

/*
 * The census knows which unit has the problem now. But a fresh replacement in a crash loop has
 * nothing to show yet, and there the job's latest failure is the better lead.
 */
static void choose_evidence(const struct tt_scene *scene, struct tt_view_problem *problem) {
    const struct tt_problem *found = tt_view_problem_of(problem);
    const struct tt_node *node = problem->finding->subject.node;
    bool is_of_job = problem->finding->subject.job;
    problem->failure = is_of_job ? NULL : find_example(scene, problem);
    const struct tt_job *job = problem->failure ? NULL : job_of_unit(scene, problem);
    if (job) {
        problem->failure = tt_view_example_of_job(scene, problem->cluster,
                                                  (struct tt_subject){.job = job}, found->unit_id);
        problem->unit_id = found->unit_id;
        node = node ? node : found->unit_node;
    }
    if (is_of_job && !problem->failure)
        problem->failure = find_example(scene, problem);
    problem->node = node ? tt_node_name(node) : NULL;
    problem->node_id = node ? tt_table_key(node).data : NULL;
    if (!problem->failure)
        return;
    struct tt_transition transition;
    struct tt_point point;
    tt_logged_failure_describe(problem->failure, &transition, &point);
    problem->unit_id = problem->failure->detail->unit_id;
    problem->node = point.tags[TT_TAG_NODE];
    problem->node_id = point.tags[TT_TAG_NODE_ID];
}

/* A problem of a whole job names no task, and then the first that waits stands for it. */
static void find_wait(struct tt_view_problem *problem) {
    const struct tt_tracker *tracker = problem->cluster->source->tracker;
    const struct tt_subject *subject = &problem->finding->subject;
    const struct tt_unit *unit = tt_tracker_find(tracker, tt_text_of(problem->unit_id));
    for (size_t i = 0; unit && subject->job && i < unit->task_count && !problem->wait; i++) {
        const char *task = unit->tasks[i].workload->name;
        if (!subject->workload || strcmp(task, subject->workload->name) == 0)
            problem->wait = tt_tracker_wait(tracker, unit, task);
    }
}

/* The one value of that kind that the domain's busy nodes have, if no other busy node has it. */
static const char *twin_value(const struct tt_judge *judge, const struct tt_domain *domain,
                              unsigned kind) {
    const struct tt_table *nodes = &tt_tracker_directory(judge->tracker)->nodes;
    const char *value = NULL;
    TT_EACH (const struct tt_node, node, nodes) {
        if (tt_outliers_has_tried(judge->outliers, node) && tt_domain_has(domain, node)) {
            value = tt_domain_value(kind, node);
            break;
        }
    }
    TT_EACH (const struct tt_node, node, nodes)
        if (!value || (tt_outliers_has_tried(judge->outliers, node) &&
                       tt_domain_has(domain, node) !=
                           tt_text_is(tt_text_of(tt_domain_value(kind, node)), value)))
            return NULL;
    return value;
}

static void find_what_is_shared(struct tt_view_problem *problem) {
    const struct tt_judge *judge = problem->cluster->judge;
    const struct tt_group *group = tt_problem_group(judge->tracker, tt_view_problem_of(problem));
    if (group)
        problem->contrast = tt_table_find(&judge->contrasts.of_groups, tt_table_key(group));
    const struct tt_domain *domain = problem->finding->domain;
    if (!domain || problem->finding->symptom != TT_PROBLEM_BAD_DOMAIN)
        return;
    const char *const *keys = tt_outliers_domains(judge->outliers)->keys;
    for (unsigned kind = 0; kind < TT_DOMAIN_KINDS && problem->twin_count < TT_MAX_TRAITS; kind++) {
        const char *value =
            keys[kind] && kind != domain->kind ? twin_value(judge, domain, kind) : NULL;
        if (value)
            problem->twins[problem->twin_count++] = (struct tt_view_twin){keys[kind], value};
    }
}

/* The problem counts, whether or not the history has it yet. */
static void find_record(const struct tt_scene *scene, struct tt_view_problem *problem) {
    const struct tt_finding *finding = problem->finding;
    struct tt_history_record record =
        tt_history_record_of(scene->history, tt_view_directory(problem->cluster)->scheduler,
                             tt_table_key(finding->subject.node).data);
    problem->record_times = record.times + (record.latest < finding->since - TT_SECOND);
    problem->record_since = record.times ? record.since : finding->since;
}

/* The first of its jobs gives the evidence, and the command to run. */
static void describe_cause(const struct tt_scene *scene, struct tt_view_problem *cause) {
    const struct tt_forerunner *forerunner = &tt_view_problem_of(cause)->forerunner;
    struct tt_view_problem example = {.cluster = cause->cluster,
                                      .finding = cause->members.items[0]};
    tt_view_describe(scene, &example);
    cause->forerunner = forerunner->job ? forerunner : NULL;
    tt_view_explain_cause(cause, &example);
    cause->unit_id = example.unit_id;
    cause->failure = example.failure;
    cause->wait = example.wait;
    cause->next = example.next;
    tt_buf_free(&example.summary);
    tt_buf_free(&example.remedy);
}

void tt_view_describe(const struct tt_scene *scene, struct tt_view_problem *problem) {
    const struct tt_finding *finding = problem->finding;
    const struct tt_cluster_change *change = tt_view_problem_of(problem)->change;
    problem->now = scene->now;
    if (change && tt_view_may_show(scene, change->namespace, change->job))
        problem->change = change;
    if (problem->members.count) {
        describe_cause(scene, problem);
        return;
    }
    if (finding->domain)
        problem->domain_key =
            tt_outliers_domains(problem->cluster->judge->outliers)->keys[finding->domain->kind];
    else if (!finding->subject.job)
        find_record(scene, problem);
    choose_evidence(scene, problem);
    find_wait(problem);
    find_what_is_shared(problem);
    tt_view_explain(problem);
}

void tt_view_add_member(struct tt_view_problem *cause, const struct tt_problem *member) {
    if (cause->members.count == TT_JOBS_OF_A_CAUSE)
        return;
    for (size_t i = 0; i < cause->members.count; i++)
        if (cause->members.items[i]->subject.job == member->finding.subject.job)
            return;
    *TT_PUSH(cause->members) = &member->finding;
}

void tt_view_problem_free(struct tt_view_problem *problem) {
    tt_logged_failure_free(problem->failure);
    tt_buf_free(&problem->summary);
    tt_buf_free(&problem->next);
    tt_buf_free(&problem->remedy);
    free(problem->members.items);
}
