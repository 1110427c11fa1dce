/* The view's problems: which of them match the filter, in which order, and whose rows they mark. */
#include "tasktally/view/view.h"

#include <stdlib.h>

enum { MAX_PROBLEMS = 200 };

struct place_of_cause {
    struct tt_entry entry; /* keyed like its problem */
    size_t place;          /* 1 + its place among the view's problems */
};

static int worst_first(const void *left, const void *right) {
    const struct tt_view_problem *one = left, *other = right;
    const struct tt_finding *a = one->finding, *b = other->finding;
    /* However many jobs a cause has, they must not crowd out a problem that pages. */
    bool is_shared = tt_view_problem_of(one)->shared_cause;
    if (is_shared != (tt_view_problem_of(other)->shared_cause != NULL))
        return is_shared ? 1 : -1;
    if (!a->domain != !b->domain)
        return a->domain ? -1 : 1;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return (a->since > b->since) - (a->since < b->since);
}

static void mark_row(struct tt_view_row *row, const struct tt_finding *finding) {
    if (!row->problem || finding->kind < row->problem->kind)
        row->problem = finding;
}

/* Under a filter of nodes, a job's problem must show there: a sound copy is not enough. */
static bool match_job(struct tt_view *view, const struct tt_viewed *cluster,
                      const struct tt_problem *problem) {
    const struct tt_job *job = problem->finding.subject.job;
    if (!tt_view_admits_job(view, job))
        return false;
    struct tt_view_row *row =
        tt_view_job_row(view, tt_view_directory(cluster)->scheduler, job->namespace, job->id);
    const char *node_id = problem->unit_node ? tt_table_key(problem->unit_node).data : "";
    bool shows = row->failures || row->has_waiting || tt_view_admits_node(view->scope, node_id);
    if (!shows)
        return false;
    mark_row(row, &problem->finding);
    return true;
}

/* Under a filter of jobs, a node's problem matters if they run or have failed there. */
static bool match_node(struct tt_view *view, struct tt_view_row *row,
                       const struct tt_finding *finding) {
    bool matters = !tt_view_picks_jobs(view->scope) || row->failures || row->has_units;
    if (!matters)
        return false;
    mark_row(row, finding);
    return true;
}

static bool match_domain(struct tt_view *view, const struct tt_viewed *cluster,
                         const struct tt_finding *finding) {
    const struct tt_view_scope *scope = view->scope;
    const struct tt_domain *domain = finding->domain;
    /* It may have outlived its nodes. */
    bool matches = !tt_view_picks_jobs(scope) && !scope->asked.node &&
                   tt_view_name_matches(scope->asked.domain_value, domain->value);
    TT_EACH (struct tt_view_row, row, &view->nodes.all) {
        if (row->cluster != cluster || !tt_domain_has(domain, row->node) ||
            !match_node(view, row, finding))
            continue;
        matches = true;
        if (row->problem != finding)
            continue;
        row->domain_key = tt_outliers_domains(cluster->judge->outliers)->keys[domain->kind];
        row->domain_value = domain->value;
    }
    return matches;
}

/* By names alone, since it is open whatever the span. Also marks the rows in which it matches. */
static bool match(struct tt_view *view, const struct tt_viewed *cluster,
                  const struct tt_problem *problem) {
    const struct tt_finding *finding = &problem->finding;
    const struct tt_node *node = finding->subject.node;
    if (finding->subject.job)
        return match_job(view, cluster, problem);
    if (finding->domain)
        return match_domain(view, cluster, finding);
    return node && tt_view_admits_node(view->scope, tt_table_key(node).data) &&
           match_node(view,
                      tt_view_node_row(view, tt_view_directory(cluster)->scheduler,
                                       tt_table_key(node).data, tt_node_name(node)),
                      finding);
}

/* A cause is shown if one of its jobs is. */
static void list_under_cause(struct tt_view *view, const struct tt_viewed *cluster,
                             struct tt_table *places, const struct tt_problem *problem) {
    const struct tt_problem *cause = problem->shared_cause;
    struct place_of_cause *known = tt_table_ensure(places, tt_table_key(cause), sizeof *known);
    if (!known->place) {
        *TT_PUSH(view->problems) =
            (struct tt_view_problem){.cluster = cluster, .finding = &cause->finding};
        known->place = view->problems.count;
    }
    view->shared_count++;
    tt_view_add_member(&view->problems.items[known->place - 1], problem);
}

static void gather(struct tt_view *view, const struct tt_viewed *cluster) {
    const struct tt_problems *problems = &cluster->judge->problems;
    struct tt_table causes = {0};
    for (size_t i = 0; i < problems->open.count; i++) {
        const struct tt_problem *problem = problems->open.items[i];
        if (problem->finding.cause.kind || !match(view, cluster, problem))
            continue;
        if (problem->shared_cause)
            list_under_cause(view, cluster, &causes, problem);
        *TT_PUSH(view->problems) =
            (struct tt_view_problem){.cluster = cluster, .finding = &problem->finding};
    }
    tt_table_clear(&causes);
}

void tt_view_find_problems(struct tt_view *view) {
    TT_EACH_VIEWED (cluster, view->scene)
        gather(view, cluster);
    view->problem_count = view->problems.count;
    if (view->problem_count == 0)
        return;
    qsort(view->problems.items, view->problem_count, sizeof *view->problems.items, worst_first);
    while (view->problems.count > MAX_PROBLEMS)
        tt_view_problem_free(&view->problems.items[--view->problems.count]);
    for (size_t i = 0; i < view->problems.count; i++)
        tt_view_describe(view->scene, &view->problems.items[i]);
}
