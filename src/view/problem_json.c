/* A problem as JSON, which is the same in the status and in the history. */
#include "tasktally/view/json.h"

#include "view/members.h"

enum { NODES_OF_A_DOMAIN = 50 };

static void fill_cause(json_t *out, const struct tt_view_problem *problem) {
    const struct tt_finding *finding = problem->finding;
    const struct tt_problem *shared = tt_view_problem_of(problem)->shared_cause;
    const struct tt_cause *cause = shared ? &shared->finding.cause : &finding->cause;
    set_text(out, "cause", tt_cause_name(cause->kind));
    set_text(out, "cause_value", cause->value);
    if (finding->subject.job)
        json_object_set_new(out, "shared", json_boolean(shared));
    if (!finding->cause.kind)
        return;
    set_number(out, "job_count", finding->count);
    json_t *jobs = add_array(out, "jobs");
    for (size_t i = 0; i < problem->members.count; i++) {
        json_t *each = add_object(jobs, NULL);
        set_text(each, "namespace", problem->members.items[i]->subject.job->namespace);
        set_text(each, "job", problem->members.items[i]->subject.job->id);
    }
    if (!problem->forerunner)
        return;
    json_t *first = add_object(out, "first");
    set_text(first, "namespace", problem->forerunner->namespace);
    set_text(first, "job", problem->forerunner->job);
    set_text(first, "how", problem->forerunner->was_stopped ? "stopped" : "failed");
}

static void fill_contrast(json_t *out, const struct tt_contrast *contrast) {
    json_t *traits = add_object(out, "traits");
    for (size_t i = 0; i < contrast->trait_count; i++)
        set_text(traits, contrast->traits[i].key, contrast->traits[i].value);
    set_number(out, "failing", contrast->with.failing);
    set_number(out, "copies", contrast->with.all);
    set_number(out, "others_failing", contrast->without.failing);
    set_number(out, "others", contrast->without.all);
}

static void fill_nodes(json_t *out, const struct tt_view_problem *problem) {
    json_t *nodes = add_array(out, "nodes");
    size_t count = 0;
    TT_EACH (const struct tt_node, node, &tt_view_directory(problem->cluster)->nodes) {
        if (!tt_domain_has(problem->finding->domain, node) || ++count > NODES_OF_A_DOMAIN)
            continue;
        json_t *each = add_object(nodes, NULL);
        set_text(each, "node", tt_node_name(node));
        set_text(each, "node_id", tt_table_key(node).data);
    }
    set_number(out, "node_count", count);
}

static void fill_evidence(json_t *out, const struct tt_scene *scene,
                          const struct tt_view_problem *problem) {
    const struct tt_detail *detail = problem->failure ? problem->failure->detail : NULL;
    set_text(out, "alloc_id", problem->unit_id);
    tt_view_name_unit(scene, out);
    set_text(out, "image", problem->wait ? problem->wait->image : NULL);
    if (detail && detail->has_exit_code) {
        json_object_set_new(out, "exit_code", json_integer(detail->exit_code));
        json_object_set_new(out, "signal", json_integer(detail->signal));
    }
    if (scene->shows_messages && (detail || problem->wait))
        set_text(out, "message", detail ? detail->message : problem->wait->message);
}

json_t *tt_view_change_json(const char *scheduler, const struct tt_cluster_change *change) {
    json_t *out = tt_need(json_object());
    set_text(out, "type", "change");
    set_text(out, "kind", tt_cluster_change_kind_name(change->kind));
    set_time(out, "time", change->time);
    set_text(out, "summary", change->summary);
    set_text(out, "scheduler", scheduler);
    set_text(out, "namespace", change->namespace);
    set_text(out, "job", change->job);
    set_text(out, "group", change->group);
    set_text(out, "node", change->node);
    set_text(out, "node_id", change->node_id);
    return out;
}

json_t *tt_view_described_json(const struct tt_scene *scene, struct tt_view_problem *problem) {
    const struct tt_directory *directory = tt_view_directory(problem->cluster);
    json_t *out = tt_need(json_object());
    const struct tt_finding *finding = problem->finding;
    struct tt_point point;
    tt_directory_describe(directory, finding->subject, &point);
    set_text(out, "id", tt_problem_id(tt_view_problem_of(problem)).text);
    set_text(out, "kind", tt_problem_kind_name(finding->kind));
    set_text(out, "summary", tt_buf_string(&problem->summary));
    set_time(out, "since", finding->since);
    for (int tag = TT_TAG_SCHEDULER; tag <= TT_TAG_TASK; tag++)
        set_text(out, tt_tag_name(tag), point.tags[tag]);
    if (finding->domain) {
        set_text(out, "domain", problem->domain_key);
        set_text(out, "domain_value", finding->domain->value);
        fill_nodes(out, problem);
    } else {
        set_text(out, "node", problem->node);
        set_text(out, "node_id", problem->node_id);
    }
    set_text(out, "reason",
             tt_reason_name(finding->symptom_reason || !problem->failure
                                ? finding->symptom_reason
                                : problem->failure->reason));
    fill_cause(out, problem);
    json_t *twins = problem->twin_count ? add_object(out, "also") : NULL;
    for (size_t i = 0; i < problem->twin_count; i++)
        set_text(twins, problem->twins[i].key, problem->twins[i].value);
    if (problem->contrast)
        fill_contrast(add_object(out, "in_common"), problem->contrast);
    fill_evidence(out, scene, problem);
    if (problem->change)
        json_object_set_new(out, "change",
                            tt_view_change_json(directory->scheduler, problem->change));
    set_record(out, problem->record_times, problem->record_since);
    set_text(out, "next", tt_buf_string(&problem->next));
    set_text(out, "remedy", tt_buf_string(&problem->remedy));
    return out;
}

static bool may_show(const struct tt_scene *scene, const struct tt_problem *problem) {
    const struct tt_job *job = problem->finding.subject.job;
    return !job || tt_view_may_show(scene, job->namespace, job->id);
}

json_t *tt_view_problem_json(const struct tt_scene *scene, const struct tt_viewed *cluster,
                             const struct tt_problem *problem) {
    const struct tt_problems *all = &cluster->judge->problems;
    struct tt_view_problem shown = {.cluster = cluster, .finding = &problem->finding};
    bool is_cause = problem->finding.cause.kind;
    for (size_t i = 0; is_cause && i < all->open.count; i++)
        if (all->open.items[i]->shared_cause == problem && may_show(scene, all->open.items[i]))
            tt_view_add_member(&shown, all->open.items[i]);
    if (is_cause ? shown.members.count == 0 : !may_show(scene, problem))
        return NULL;
    tt_view_describe(scene, &shown);
    json_t *out = tt_view_described_json(scene, &shown);
    tt_view_problem_free(&shown);
    return out;
}
