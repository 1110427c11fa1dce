/* The names of the jobs and nodes that are known, now or from the history. */
#include "tasktally/view/view.h"

#include "sink/clean.h"

/* A link from a Datadog alert has the name as Datadog stores it. */
bool tt_view_name_matches(const char *wanted, const char *name) {
    if (!wanted || !name || strcmp(wanted, name) == 0)
        return !wanted || name;
    struct tt_buf stored = {0};
    tt_clean_datadog(&stored, name, TT_MAX_TAG);
    bool matches = tt_text_is(tt_buf_text(&stored), wanted);
    tt_buf_free(&stored);
    return matches;
}

const char *tt_view_kind_of(const struct tt_job *job) {
    struct tt_text rest = tt_table_key(job), part;
    tt_text_split(&rest, '\0', &part);
    tt_text_split(&rest, '\0', &part);
    return rest.len ? rest.data : NULL;
}

const struct tt_viewed *tt_view_cluster_named(const struct tt_scene *scene, const char *scheduler) {
    for (size_t i = 0; i < scene->cluster_count; i++)
        if (tt_text_is(tt_text_of(scheduler), scene->clusters[i].scheduler->name))
            return &scene->clusters[i];
    return NULL;
}

struct visit {
    const struct tt_scene *scene;
    tt_view_take_name *take;
    void *context;
};

static bool visit_job(const void *context, const struct tt_history_job *job) {
    const struct visit *visit = context;
    if (*job->job && tt_view_may_show(visit->scene, job->namespace, job->job))
        visit->take(visit->context, &(struct tt_view_name){.scheduler = job->scheduler,
                                                           .scope = job->namespace,
                                                           .name = job->job,
                                                           .kind = job->group});
    return false;
}

void tt_view_each_job(const struct tt_scene *scene, tt_view_take_name *take, void *context) {
    TT_EACH_VIEWED (cluster, scene) {
        const struct tt_directory *directory = tt_view_directory(cluster);
        TT_EACH (const struct tt_job, job, &directory->jobs)
            if (tt_view_may_show(scene, job->namespace, job->id))
                take(context, &(struct tt_view_name){.scheduler = directory->scheduler,
                                                     .scope = job->namespace,
                                                     .name = job->id,
                                                     .kind = tt_view_kind_of(job),
                                                     .is_present = true});
    }
    struct visit visit = {scene, take, context};
    tt_history_visit_names(scene->history,
                           &(struct tt_history_filter){.admits_job = visit_job, .context = &visit});
}

static bool visit_node(const void *context, const struct tt_history_node *node) {
    const struct visit *visit = context;
    struct tt_view_name name = {.scheduler = node->scheduler,
                                .scope = node->id,
                                .name = *node->name ? node->name : node->id};
    memcpy(name.places, node->places, sizeof node->places);
    if (*node->id)
        visit->take(visit->context, &name);
    return false;
}

void tt_view_each_node(const struct tt_scene *scene, tt_view_take_name *take, void *context) {
    TT_EACH_VIEWED (cluster, scene) {
        const struct tt_directory *directory = tt_view_directory(cluster);
        TT_EACH (const struct tt_node, node, &directory->nodes) {
            struct tt_view_name name = {.scheduler = directory->scheduler,
                                        .scope = tt_table_key(node).data,
                                        .name = tt_node_name(node),
                                        .is_present = true};
            for (unsigned kind = 0; kind < TT_DOMAIN_KINDS; kind++)
                name.places[kind] = tt_domain_value(kind, node);
            if (*name.scope)
                take(context, &name);
        }
    }
    struct visit visit = {scene, take, context};
    tt_history_visit_names(
        scene->history, &(struct tt_history_filter){.admits_node = visit_node, .context = &visit});
}
