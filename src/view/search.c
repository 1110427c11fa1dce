/* The jobs and nodes whose names hold some text, and how a filter's names were understood. */
#include "tasktally/view/json.h"

#include "view/members.h"

enum { MOST_FOUND = 20 };

/* From the best match to the worst, so that "web" is not crowded out by a hundred "web-"s. */
enum { WHOLE, START, PART, FITS };

struct search {
    const char *text;
    bool of_nodes;
    json_t *found[FITS];
    struct tt_table seen;
    struct tt_buf key;
};

static int fit_of(struct search *search, const struct tt_view_name *name) {
    const char *place = strcasestr(name->name, search->text);
    if (place)
        return place != name->name ? PART : place[strlen(search->text)] ? START : WHOLE;
    /* Any few letters are somewhere in an ID, so only its start counts. */
    if (search->of_nodes)
        return tt_text_starts(tt_text_of(name->scope), search->text) ? PART : FITS;
    search->key.len = 0;
    tt_buf_printf(&search->key, "%s/%s", name->scope, name->name);
    bool has_both = strchr(search->text, '/');
    return has_both && strcasestr(tt_buf_string(&search->key), search->text) ? PART : FITS;
}

static void consider(void *context, const struct tt_view_name *name) {
    struct search *search = context;
    int fit = tt_view_name_matches(search->text, name->name) ? WHOLE : fit_of(search, name);
    if (fit == FITS || json_array_size(search->found[fit]) == MOST_FOUND)
        return;
    const struct tt_text parts[] = {tt_text_of(name->scheduler), tt_text_of(name->scope),
                                    tt_text_of(search->of_nodes ? "" : name->name)};
    struct tt_text key = tt_buf_join(&search->key, parts, TT_COUNT_OF(parts));
    if (tt_table_find(&search->seen, key))
        return;
    tt_table_add(&search->seen, key, sizeof(struct tt_entry));
    json_t *each = add_object(search->found[fit], NULL);
    set_text(each, "scheduler", name->scheduler);
    set_text(each, search->of_nodes ? "node_id" : "namespace", name->scope);
    set_text(each, search->of_nodes ? "node" : "job", name->name);
    json_object_set_new(each, "present", json_boolean(name->is_present));
}

static void fill_found(json_t *out, const struct tt_scene *scene, const char *text, bool of_nodes) {
    struct search search = {.text = text, .of_nodes = of_nodes};
    for (int fit = 0; fit < FITS; fit++)
        search.found[fit] = tt_need(json_array());
    (of_nodes ? tt_view_each_node : tt_view_each_job)(scene, consider, &search);
    for (int fit = 0; fit < FITS; fit++) {
        json_array_extend(out, search.found[fit]);
        json_decref(search.found[fit]);
    }
    while (json_array_size(out) > MOST_FOUND)
        json_array_remove(out, MOST_FOUND);
    tt_table_clear(&search.seen);
    tt_buf_free(&search.key);
}

json_t *tt_view_search_json(const struct tt_scene *scene, const char *text) {
    json_t *answer = tt_need(json_object());
    fill_found(add_array(answer, "jobs"), scene, text, false);
    fill_found(add_array(answer, "nodes"), scene, text, true);
    return answer;
}

/* Null, and NULL, if nothing has the name. */
static json_t *add_found(json_t *filter, const char *key, const char *name) {
    if (!name) {
        json_object_set_new(filter, key, json_null());
        return NULL;
    }
    json_t *found = add_object(filter, key);
    set_text(found, key, name);
    return found;
}

void tt_view_add_filter(json_t *answer, const struct tt_view_scope *scope) {
    if (!tt_view_picks_jobs(scope) && !tt_view_picks_nodes(scope))
        return;
    const struct tt_view_filter *asked = &scope->asked;
    json_t *filter = add_object(answer, "filter");
    if (asked->job)
        set_text(add_found(filter, "job", scope->found.job), "namespace", scope->found.namespace);
    else if (asked->namespace)
        add_found(filter, "namespace", scope->found.namespace);
    if (asked->node)
        set_text(add_found(filter, "node", scope->found.node), "node_id", scope->found.node_id);
    if (asked->domain_value)
        add_found(filter, "domain_value", scope->found.domain_value);
    if ((!asked->job || scope->found.job) && (!asked->node || scope->found.node))
        return;
    json_t *similar = add_array(filter, "similar");
    for (size_t i = 0; i < TT_SIMILAR_NAMES && scope->similar[i]; i++)
        json_array_append_new(similar, tt_json_string_of(scope->similar[i]));
}
