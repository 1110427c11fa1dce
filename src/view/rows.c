/* The view's jobs and nodes: those that match the filter, with their failures in its span. */
#include "tasktally/view/view.h"

#include <stdlib.h>

enum { MAX_ROWS = 100, MAX_RECORDS_BEYOND = 20, LATEST_READ = 8 };

static struct tt_text key_of(struct tt_view *view, const char *scheduler, const char *scope,
                             const char *name) {
    const struct tt_text parts[] = {tt_text_of(scheduler), tt_text_of(scope), tt_text_of(name)};
    return tt_buf_join(&view->key, parts, TT_COUNT_OF(parts));
}

/* Its names are those in its key. */
static struct tt_view_row *row_of(struct tt_view_rows *rows, struct tt_text key) {
    struct tt_view_row *row = tt_table_ensure(&rows->all, key, sizeof *row);
    if (row->scheduler)
        return row;
    row->scheduler = tt_table_key(row).data;
    row->scope = row->scheduler + strlen(row->scheduler) + 1;
    row->name = row->scope + strlen(row->scope) + 1;
    return row;
}

struct tt_view_row *tt_view_job_row(struct tt_view *view, const char *scheduler,
                                    const char *namespace, const char *job) {
    return row_of(&view->jobs, key_of(view, scheduler, namespace, job));
}

/* A node is known by its ID alone. */
struct tt_view_row *tt_view_node_row(struct tt_view *view, const char *scheduler, const char *id,
                                     const char *name) {
    struct tt_view_row *row = row_of(&view->nodes, key_of(view, scheduler, id, ""));
    if (!*row->name && name)
        row->name = name;
    return row;
}

static void add_job(struct tt_view *view, const struct tt_viewed *cluster,
                    const struct tt_job *job) {
    const struct tt_judge *judge = cluster->judge;
    size_t live = 0;
    for (const struct tt_group *group = job->groups; group; group = group->next_of_job)
        live += tt_census_group(&judge->census, group)->live;
    view->live_units += live;
    bool is_present = live || (job->described && !job->stopped);
    if (!is_present && !view->scope->job)
        return;
    struct tt_view_row *row =
        tt_view_job_row(view, tt_view_directory(cluster)->scheduler, job->namespace, job->id);
    view->job_rows[cluster - view->scene->clusters][job->number] = row;
    row->is_present |= is_present;
    row->job = row->job ? row->job : job;
    for (const struct tt_group *group = job->groups; group; group = group->next_of_job) {
        uint32_t desired;
        const struct tt_group_count *count = tt_census_group(&judge->census, group);
        row->running += count->running;
        if (group->has_checks) {
            row->has_checks = true;
            row->unhealthy += count->running - count->healthy;
        }
        if (tt_census_desired(&judge->census, group, &desired)) {
            row->has_desired = true;
            row->desired += desired;
        }
    }
}

/* Nodes are grouped by the first --node-tag, or else by their rack or their datacenter. */
static void add_nodes(struct tt_view *view, const struct tt_viewed *cluster) {
    const struct tt_judge *judge = cluster->judge;
    const struct tt_directory *directory = tt_view_directory(cluster);
    struct tt_domains *domains = tt_outliers_domains(judge->outliers);
    unsigned kind = 0;
    TT_EACH (const struct tt_domain, domain, &domains->table)
        kind = domain->kind == TT_RACK_KIND ? TT_RACK_KIND : kind;
    kind = domains->keys[TT_FIRST_CHOSEN_KIND] ? TT_FIRST_CHOSEN_KIND : kind;
    TT_EACH (const struct tt_node, node, &directory->nodes) {
        const char *id = tt_table_key(node).data;
        if ((!node->described && !tt_judge_node_is_busy(judge, node)) ||
            !tt_view_admits_node(view->scope, id))
            continue;
        struct tt_view_row *row =
            tt_view_node_row(view, directory->scheduler, id, tt_node_name(node));
        const struct tt_domain *domain = tt_domains_find(domains, kind, node);
        view->node_rows[cluster - view->scene->clusters][node->number] = row;
        row->cluster = cluster;
        row->node = node;
        row->is_present = true;
        row->score = tt_outliers_verdict(judge->outliers, node)->score;
        row->domain_key = domain ? domains->keys[kind] : NULL;
        row->domain_value = domain ? domain->value : NULL;
    }
}

static void add_failures(struct tt_view *view) {
    const struct tt_history_totals *totals = view->totals;
    for (size_t i = 0; i < totals->jobs.count; i++) {
        const struct tt_history_job *job = &totals->jobs.items[i].job;
        tt_view_job_row(view, job->scheduler, job->namespace, job->job)->failures +=
            totals->jobs.items[i].failures;
    }
    for (size_t i = 0; i < totals->nodes.count; i++) {
        const struct tt_history_node *node = &totals->nodes.items[i].node;
        tt_view_node_row(view, node->scheduler, node->id, node->name)->failures +=
            totals->nodes.items[i].failures;
    }
}

/* The record of a node that is gone is shown only to one who asks for it. */
static void add_record(void *context, const struct tt_history_node *node,
                       struct tt_history_record record) {
    struct tt_view *view = context;
    const struct tt_view_scope *scope = view->scope;
    if (scope->asked.node && tt_view_admits_node(scope, node->id))
        tt_view_node_row(view, node->scheduler, node->id, scope->found.node);
    struct tt_view_row *row =
        tt_table_find(&view->nodes.all, key_of(view, node->scheduler, node->id, ""));
    if (row)
        row->record = record;
}

bool tt_view_each_unit(struct tt_view *view, tt_view_take_unit *take) {
    size_t units = 0;
    TT_EACH_VIEWED (cluster, view->scene)
        units += tt_table_count(tt_tracker_units(cluster->source->tracker));
    if (units > TT_MAX_UNITS_WALKED)
        return false;
    for (size_t i = 0; i < view->scene->cluster_count; i++) {
        TT_EACH (const struct tt_unit, unit,
                 tt_tracker_units(view->scene->clusters[i].source->tracker)) {
            struct tt_view_row *job = view->job_rows[i][unit->group->job->number];
            struct tt_view_row *node = job ? view->node_rows[i][unit->node->number] : NULL;
            if (node && tt_unit_is_live(unit))
                take(view, unit, job, node);
        }
    }
    return true;
}

static void note_unit(struct tt_view *view, const struct tt_unit *unit, struct tt_view_row *job,
                      struct tt_view_row *node) {
    job->has_units = node->has_units = true;
    if (!tt_view_picks_nodes(view->scope))
        return;
    job->has_waiting |= !tt_census_unit_runs(unit);
    view->live_units++;
}

/* Where there are too many units to walk, the census still knows where the sound ones are. */
static void note_copies(struct tt_view *view, const struct tt_viewed *cluster) {
    const struct tt_directory *directory = tt_view_directory(cluster);
    struct tt_view_row **jobs = view->job_rows[cluster - view->scene->clusters],
                       **nodes = view->node_rows[cluster - view->scene->clusters];
    TT_EACH (const struct tt_group, group, &directory->groups) {
        const struct tt_group_count *count = tt_census_group(&cluster->judge->census, group);
        struct tt_view_row *job = jobs[group->job->number];
        for (size_t i = 0; job && i < count->copies.count; i++) {
            size_t node = count->copies.items[i].node;
            if (node < directory->numbered.nodes && nodes[node])
                job->has_units = nodes[node]->has_units = true;
        }
    }
}

void tt_view_find_rows(struct tt_view *view) {
    const struct tt_scene *scene = view->scene;
    view->job_rows = tt_alloc(scene->cluster_count * sizeof *view->job_rows);
    view->node_rows = tt_alloc(scene->cluster_count * sizeof *view->node_rows);
    for (size_t i = 0; i < scene->cluster_count; i++) {
        const struct tt_viewed *cluster = &scene->clusters[i];
        const struct tt_directory *directory = tt_view_directory(cluster);
        view->job_rows[i] = tt_alloc(directory->numbered.jobs * sizeof(struct tt_view_row *));
        view->node_rows[i] = tt_alloc(directory->numbered.nodes * sizeof(struct tt_view_row *));
        TT_EACH (const struct tt_job, job, &directory->jobs)
            if (tt_view_admits_job(view, job))
                add_job(view, cluster, job);
        add_nodes(view, cluster);
    }
    add_failures(view);
    tt_history_each_record(scene->history, add_record, view);
    view->knows_live_units = !tt_view_picks_nodes(view->scope);
    if (!view->knows_live_units)
        view->live_units = 0;
    if (!tt_view_picks_nodes(view->scope) && !tt_view_picks_jobs(view->scope))
        return;
    if (tt_view_each_unit(view, note_unit)) {
        view->knows_live_units = true;
        return;
    }
    TT_EACH_VIEWED (cluster, scene)
        note_copies(view, cluster);
}

static int by_concern(const void *left, const void *right) {
    const struct tt_view_row *a = *(struct tt_view_row *const *)left,
                             *b = *(struct tt_view_row *const *)right;
    if (!a->problem != !b->problem)
        return a->problem ? -1 : 1;
    if (a->failures != b->failures)
        return a->failures > b->failures ? -1 : 1;
    if (a->record.times != b->record.times)
        return a->record.times > b->record.times ? -1 : 1;
    int order = strverscmp(a->name, b->name);
    return order ? order : strcmp(a->scope, b->scope);
}

/* A filter of jobs leaves only the nodes that they use, and the other way round. */
static void sort(struct tt_view_rows *rows, bool is_asked_for, bool needs_units) {
    TT_EACH (struct tt_view_row, row, &rows->all) {
        bool is_in_use = row->is_present && (row->has_units || !needs_units);
        rows->present += is_in_use;
        if (is_in_use || row->problem || row->failures || is_asked_for)
            *TT_PUSH(rows->sorted) = row;
    }
    if (rows->sorted.count)
        qsort(rows->sorted.items, rows->sorted.count, sizeof(struct tt_view_row *), by_concern);
}

void tt_view_sort_rows(struct tt_view *view) {
    const struct tt_view_scope *scope = view->scope;
    sort(&view->jobs, scope->job, tt_view_picks_nodes(scope));
    sort(&view->nodes, scope->asked.node, tt_view_picks_jobs(scope));
}

struct latest {
    const struct tt_view *view;
    struct tt_view_row *row;
};

static bool take_reason(void *context, const struct tt_logged_failure *failure) {
    const struct latest *latest = context;
    const struct tt_view_scope *scope = latest->view->scope;
    struct tt_transition transition;
    struct tt_point point;
    tt_logged_failure_describe(failure, &transition, &point);
    const char **tags = point.tags;
    if (failure->time >= latest->view->totals->since &&
        tt_view_admits(scope, tags[TT_TAG_NAMESPACE], tags[TT_TAG_JOB], tags[TT_TAG_GROUP]) &&
        tt_view_admits_node(scope, tags[TT_TAG_NODE_ID]))
        latest->row->reason = tt_view_reason(failure);
    return !latest->row->reason;
}

/* The reason of its latest failure that matches, if that is among its last few. */
static void find_reason(const struct tt_view *view, struct tt_view_row *row, bool is_node) {
    const struct tt_view_scope *scope = view->scope;
    row->reason = row->failures ? scope->history.reason : TT_REASON_NONE;
    if (!row->failures || row->reason)
        return;
    struct tt_history_subject subject = {.scheduler = row->scheduler, .until = scope->asked.until};
    if (!is_node || (scope->found.job && *scope->found.namespace)) {
        subject.namespace = is_node ? scope->found.namespace : row->scope;
        subject.job = is_node ? scope->found.job : row->name;
    }
    if (is_node || (scope->found.node_id && *scope->found.node_id))
        subject.node_id = is_node ? row->scope : scope->found.node_id;
    tt_history_each_latest(view->scene->history, subject, LATEST_READ, take_reason,
                           &(struct latest){view, row});
}

/* However many nodes fail just now, some that have a record are listed. */
static void cut(const struct tt_view *view, struct tt_view_rows *rows) {
    size_t kept = 0;
    for (size_t i = 0; i < rows->sorted.count && kept < MAX_ROWS + MAX_RECORDS_BEYOND; i++) {
        struct tt_view_row *row = rows->sorted.items[i];
        if (i >= MAX_ROWS && (!row->record.times || row->problem))
            continue;
        find_reason(view, row, rows == &view->nodes);
        rows->sorted.items[kept++] = row;
    }
    rows->sorted.count = kept;
}

void tt_view_cut_rows(struct tt_view *view) {
    cut(view, &view->jobs);
    cut(view, &view->nodes);
}
