/* Finds out what the names in a filter mean, whichever form of them a user or an alert gives. */
#include "tasktally/view/view.h"

#include <stdlib.h>

enum { SHORTEST_ID = 4 };

static void store(char **slot, const char *value) {
    char *copy = value ? tt_text_copy(tt_text_of(value)) : NULL;
    free(*slot);
    *slot = copy;
}

/* Leaves the slot empty once it has been given two different values. */
static void store_if_unique(char **slot, const char *value) {
    if (!*slot)
        store(slot, value);
    else if (strcmp(*slot, value) != 0)
        **slot = '\0';
}

/* They differ in one place, by two letters at most. Cloud names are all alike by a looser test. */
static bool is_slip(const char *typed, const char *name) {
    size_t a = strlen(typed), b = strlen(name), start = 0;
    while (start < TT_MIN(a, b) && tt_lower(typed[start]) == tt_lower(name[start]))
        start++;
    for (; a > start && b > start && tt_lower(typed[a - 1]) == tt_lower(name[b - 1]); b--)
        a--;
    size_t differing = TT_MAX(a, b) - start;
    return differing <= 2 && differing < strlen(typed);
}

/* Keeps the name, with its namespace if it has one, if the user may have meant it. */
static void offer(struct tt_view_scope *scope, const char *typed, const char *namespace,
                  const char *name) {
    if (scope->similar[TT_SIMILAR_NAMES - 1] || !(is_slip(typed, name) || strcasestr(name, typed)))
        return;
    char *whole = tt_format("%s%s%s", namespace ? namespace : "", namespace ? "/" : "", name);
    char **slot = scope->similar;
    while (*slot && strcmp(*slot, whole) < 0)
        slot++;
    if (*slot && strcmp(*slot, whole) != 0) {
        size_t later = (size_t)(&scope->similar[TT_SIMILAR_NAMES - 1] - slot);
        memmove(slot + 1, slot, later * sizeof *slot);
        *slot = NULL;
    }
    free(*slot);
    *slot = whole;
}

/* Jobs. */

/* Takes `part`, and the slash before it, off the end. A Nomad job's ID may have slashes itself. */
static bool take_last(struct tt_text *name, struct tt_text part) {
    if (name->len < part.len || !tt_text_equal(tt_text_from(*name, name->len - part.len), part))
        return false;
    size_t len = name->len - part.len;
    if (len && name->data[len - 1] != '/')
        return false;
    name->len = len ? len - 1 : 0;
    return true;
}

/* A history that is read alone has no cluster to tell of abbreviations. */
static bool means_kind(const struct tt_viewed *cluster, struct tt_text typed, const char *kind) {
    if (!cluster)
        return tt_text_is(typed, kind);
    const struct tt_words *words = cluster->scheduler->words;
    return words->means_group && words->means_group(typed, kind);
}

enum { NAMES_NAMESPACE = 1, NAMES_KIND = 2, MATCHES = 4 };

/* Whether the typed name is [NAMESPACE/][KIND/]NAME, and which of the two it has. Else 0. */
static unsigned match(const struct tt_viewed *cluster, struct tt_text typed, const char *namespace,
                      const char *kind, struct tt_text name) {
    if (!take_last(&typed, name))
        return 0;
    if (!typed.len || tt_text_is(typed, namespace))
        return typed.len ? MATCHES | NAMES_NAMESPACE : MATCHES;
    struct tt_text rest = typed, first;
    tt_text_split(&rest, '/', &first);
    if (!kind || (rest.len && !tt_text_is(first, namespace)) ||
        !means_kind(cluster, rest.len ? rest : first, kind))
        return 0;
    return MATCHES | NAMES_KIND | (rest.len ? NAMES_NAMESPACE : 0);
}

static void find_job(void *context, const struct tt_view_name *job) {
    struct tt_view_scope *scope = context;
    if (!tt_view_admits(scope, job->scope, job->name, job->kind))
        return;
    store_if_unique(&scope->found.namespace, job->scope);
    if (scope->job && (!scope->found.job || strcmp(scope->job, job->name) == 0))
        store(&scope->found.job, job->name);
}

static void take_apart(void *context, const struct tt_view_name *job) {
    struct tt_view_scope *scope = context;
    unsigned how =
        match(tt_view_cluster_named(scope->scene, job->scheduler), tt_text_of(scope->asked.job),
              job->scope, job->kind, tt_text_of(job->name));
    if (!how || !tt_view_name_matches(scope->asked.namespace, job->scope))
        return;
    store(&scope->job, job->name);
    store(&scope->namespace, how & NAMES_NAMESPACE ? job->scope : scope->asked.namespace);
    store(&scope->kind, how & NAMES_KIND ? job->kind : NULL);
}

/* By its ID, or by the name that its scheduler shows. */
static const struct tt_unit *find_unit(const struct tt_view_scope *scope,
                                       const struct tt_viewed *cluster) {
    const struct tt_words *words = cluster->scheduler->words;
    const struct tt_table *units = tt_tracker_units(cluster->source->tracker);
    struct tt_text typed = tt_text_of(scope->asked.job);
    const struct tt_unit *found = tt_tracker_find(cluster->source->tracker, typed);
    if (found || !words->name_unit || tt_table_count(units) > TT_MAX_UNITS_WALKED)
        return found;
    const char *noun = tt_word(words, "allocation");
    TT_EACH (const struct tt_unit, unit, units) {
        const char *namespace = unit->group->job->namespace;
        struct tt_text name = tt_text_without(words->name_unit(tt_table_key(unit).data), namespace);
        if (match(cluster, typed, namespace, noun, tt_text_without(name, "/")) &&
            tt_view_name_matches(scope->asked.namespace, namespace))
            return unit;
    }
    return NULL;
}

/* A unit stands for its job. */
static void take_job_of_unit(struct tt_view_scope *scope) {
    TT_EACH_VIEWED (cluster, scope->scene) {
        const struct tt_unit *unit = find_unit(scope, cluster);
        const struct tt_job *job = unit ? unit->group->job : NULL;
        if (!job || !tt_view_name_matches(scope->asked.namespace, job->namespace))
            continue;
        store(&scope->namespace, job->namespace);
        store(&scope->job, job->id);
        store(&scope->kind, tt_view_kind_of(job));
    }
}

static void offer_job(void *context, const struct tt_view_name *job) {
    struct tt_view_scope *scope = context;
    const char *slash = strrchr(scope->asked.job, '/');
    offer(scope, slash && slash[1] ? slash + 1 : scope->asked.job,
          strcmp(job->scope, "default") == 0 ? NULL : job->scope, job->name);
}

/* A job that has the very name comes before any other reading of it. */
static void resolve_job(struct tt_view_scope *scope) {
    const char *typed = scope->asked.job;
    tt_view_each_job(scope->scene, find_job, scope);
    if (!typed || scope->found.job)
        return;
    if (strchr(typed, '/'))
        tt_view_each_job(scope->scene, take_apart, scope);
    if (tt_text_is(tt_text_of(scope->job), typed))
        take_job_of_unit(scope);
    if (!tt_text_is(tt_text_of(scope->job), typed))
        tt_view_each_job(scope->scene, find_job, scope);
    if (!scope->found.job)
        tt_view_each_job(scope->scene, offer_job, scope);
}

/* Nodes. */

static bool is_in_domain(struct tt_view_scope *scope, const struct tt_view_name *node) {
    const char *wanted = scope->asked.domain_value;
    for (size_t kind = 0; wanted && kind < TT_DOMAIN_KINDS; kind++) {
        if (!tt_view_name_matches(wanted, node->places[kind]))
            continue;
        store(&scope->found.domain_value, node->places[kind]);
        return true;
    }
    return !wanted;
}

static void find_node(void *context, const struct tt_view_name *node) {
    struct tt_view_scope *scope = context;
    const char *typed = scope->asked.node;
    bool is_named =
        tt_view_name_matches(typed, node->name) || tt_view_name_matches(typed, node->scope);
    if (is_in_domain(scope, node) && is_named)
        tt_table_ensure(&scope->nodes, tt_text_of(node->scope), sizeof(struct tt_entry));
    if (!typed || !is_named)
        return;
    store_if_unique(&scope->found.node_id, node->scope);
    if (!scope->found.node)
        store(&scope->found.node, node->name);
}

struct short_id {
    const char *typed;
    char *whole;
};

static void complete_id(void *context, const struct tt_view_name *node) {
    struct short_id *id = context;
    if (tt_text_starts(tt_text_of(node->scope), id->typed))
        store_if_unique(&id->whole, node->scope);
}

static void offer_node(void *context, const struct tt_view_name *node) {
    struct tt_view_scope *scope = context;
    const char *typed = scope->asked.node;
    offer(scope, tt_text_starts(tt_text_of(node->scope), typed) ? node->name : typed, NULL,
          node->name);
}

/* Nomad's commands print the first eight characters of an ID, which will do if only one has them.
 */
static void resolve_nodes(struct tt_view_scope *scope) {
    const char *typed = scope->asked.node;
    tt_view_each_node(scope->scene, find_node, scope);
    if (!typed || scope->found.node)
        return;
    struct short_id id = {.typed = typed};
    if (strlen(typed) >= SHORTEST_ID)
        tt_view_each_node(scope->scene, complete_id, &id);
    if (id.whole && *id.whole) {
        scope->asked.node = id.whole;
        tt_view_each_node(scope->scene, find_node, scope);
        scope->asked.node = typed;
    } else {
        tt_view_each_node(scope->scene, offer_node, scope);
    }
    free(id.whole);
}

/* The scope. */

bool tt_view_admits(const struct tt_view_scope *scope, const char *namespace, const char *job,
                    const char *kind) {
    return tt_view_name_matches(scope->job, job) &&
           tt_view_name_matches(scope->namespace, namespace) &&
           (!kind || !*kind || tt_view_name_matches(scope->kind, kind)) &&
           tt_view_may_show(scope->scene, namespace, job);
}

bool tt_view_admits_node(const struct tt_view_scope *scope, const char *id) {
    return !tt_view_picks_nodes(scope) || tt_table_find(&scope->nodes, tt_text_of(id));
}

static bool admits_remembered_job(const void *scope, const struct tt_history_job *job) {
    return tt_view_admits(scope, job->namespace, job->job, job->group);
}

static bool admits_remembered_node(const void *scope, const struct tt_history_node *node) {
    return tt_view_admits_node(scope, node->id);
}

static bool hides_jobs(const struct tt_schema *schema) {
    const struct tt_filter *namespaces = &schema->settings->namespaces,
                           *jobs = &schema->settings->jobs;
    return namespaces->allow.list.count || namespaces->deny.list.count || jobs->allow.list.count ||
           jobs->deny.list.count;
}

struct tt_view_scope *tt_view_scope_new(const struct tt_scene *scene,
                                        const struct tt_view_filter *filter) {
    struct tt_view_scope *scope = tt_alloc(sizeof *scope);
    scope->scene = scene;
    scope->asked = *filter;
    store(&scope->namespace, filter->namespace);
    store(&scope->job, filter->job);
    bool picks_jobs = tt_view_picks_jobs(scope), picks_nodes = tt_view_picks_nodes(scope);
    if (picks_jobs)
        resolve_job(scope);
    if (picks_nodes)
        resolve_nodes(scope);
    scope->history = (struct tt_history_filter){
        .admits_job = picks_jobs || hides_jobs(scene->schema) ? admits_remembered_job : NULL,
        .admits_node = picks_nodes ? admits_remembered_node : NULL,
        .context = scope,
        .needs_job = picks_jobs,
        .reason = filter->reason ? tt_reason_named(filter->reason) : TT_REASON_NONE,
        .since = filter->since,
        .until = filter->until};
    return scope;
}

void tt_view_scope_free(struct tt_view_scope *scope) {
    char *owned[] = {
        scope->namespace, scope->job,        scope->kind,          scope->found.namespace,
        scope->found.job, scope->found.node, scope->found.node_id, scope->found.domain_value};
    for (size_t i = 0; i < TT_COUNT_OF(owned); i++)
        free(owned[i]);
    for (size_t i = 0; i < TT_SIMILAR_NAMES; i++)
        free(scope->similar[i]);
    tt_table_clear(&scope->nodes);
    free(scope);
}
