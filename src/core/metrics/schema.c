#include "core/metrics/schema.h"

#include "base/suggestion.h"

#include <fnmatch.h>
#include <stdlib.h>

enum { MAX_KEY = 64, MAX_CONSTANTS = 16 };

static bool any_glob_matches(const struct tt_names *globs, const char *name) {
    for (size_t i = 0; i < globs->list.count; i++)
        if (fnmatch(globs->list.items[i], name, 0) == 0)
            return true;
    return false;
}

static bool filter_passes(const struct tt_filter *filter, const char *name) {
    return (!filter->allow.list.count || any_glob_matches(&filter->allow, name)) &&
           !any_glob_matches(&filter->deny, name);
}

static bool metric_passes(const struct tt_schema *schema, const char *name) {
    const struct tt_filter *filter = &schema->settings->metrics;
    if (!filter->allow.list.count && !filter->deny.list.count)
        return true;
    struct tt_buf full = {0};
    tt_buf_printf(&full, "%s.%s", schema->settings->prefix, name);
    bool allowed = !filter->allow.list.count || any_glob_matches(&filter->allow, name) ||
                   any_glob_matches(&filter->allow, tt_buf_string(&full));
    bool denied = any_glob_matches(&filter->deny, name) ||
                  any_glob_matches(&filter->deny, tt_buf_string(&full));
    tt_buf_free(&full);
    return allowed && !denied;
}

bool tt_schema_admits(const struct tt_schema *schema, const char *namespace, const char *job) {
    return (!namespace || filter_passes(&schema->settings->namespaces, namespace)) &&
           (!job || filter_passes(&schema->settings->jobs, job));
}

bool tt_schema_sends(const struct tt_schema *schema, const struct tt_point *point) {
    size_t id = ((uintptr_t)point->metric - (uintptr_t)tt_metrics) / sizeof *tt_metrics;
    return (id < TT_METRIC_COUNT ? schema->sends[id]
                                 : metric_passes(schema, point->metric->name)) &&
           tt_schema_admits(schema, point->tags[TT_TAG_NAMESPACE], point->tags[TT_TAG_JOB]);
}

static struct tt_column *add_column(struct tt_schema *schema, struct tt_text key, int tag) {
    struct tt_column *column = TT_PUSH(schema->columns);
    *column = (struct tt_column){.key = tt_text_copy(key), .tag = tag};
    return column;
}

/* Users had some keys to themselves before any metric did. Where they clash, ours gets this key. */
static const char *spare_key(int tag) {
    return tag == TT_TAG_STATE     ? "node_state"
           : tag == TT_TAG_DOMAIN  ? "domain_key"
           : tag == TT_TAG_KIND    ? "problem_kind"
           : tag == TT_TAG_RELEASE ? "tasktally_release"
                                   : NULL;
}

static bool gives_way(const struct tt_column *column) {
    return spare_key(column->tag) && strcmp(column->key, tt_tag_name(column->tag)) == 0;
}

static struct tt_column *find_column(const struct tt_schema *schema, struct tt_text name) {
    struct tt_column *found = NULL;
    for (size_t i = 0; i < schema->columns.count; i++)
        if (tt_text_is(name, schema->columns.items[i].key) && (!found || gives_way(found)))
            found = &schema->columns.items[i];
    return found;
}

const struct tt_column *tt_schema_column_of(const struct tt_schema *schema, int tag) {
    for (size_t i = 0; i < schema->columns.count; i++)
        if (schema->columns.items[i].tag == tag && !schema->columns.items[i].datadog_only)
            return &schema->columns.items[i];
    return NULL;
}

const struct tt_column *tt_schema_column(const struct tt_schema *schema, struct tt_text name) {
    const struct tt_column *column = find_column(schema, name);
    int tag = tt_tag_find(name);
    return column || tag < 0 ? column : tt_schema_column_of(schema, tag);
}

static bool no_such_tag(const struct tt_schema *schema, const char *flag, struct tt_text name,
                        struct tt_error *error) {
    struct tt_suggestion suggestion = {.given = name};
    for (size_t i = 0; i < schema->columns.count; i++)
        tt_suggestion_consider(&suggestion, schema->columns.items[i].key);
    return tt_fail(error, "%s: no tag \"%.*s\" is sent%s", flag, TT_TEXT_ARGS(name),
                   tt_suggestion_words(&suggestion, ""));
}

const char *tt_scope_flag(enum tt_scope scope) {
    static const char *const flags[TT_SCOPE_COUNT] = {[TT_SCOPE_JOB] = "--meta-tag",
                                                      [TT_SCOPE_TASK] = "--label-tag",
                                                      [TT_SCOPE_NODE] = "--node-tag"};
    return flags[scope];
}

struct tt_choice tt_choice_parse(enum tt_scope scope, const char *given) {
    struct tt_choice choice = {tt_text_of(given), tt_text_of(given)};
    if (scope != TT_SCOPE_NODE || !tt_text_has(choice.key, "="))
        return choice;
    tt_text_split(&choice.key, '=', &choice.tag);
    return (struct tt_choice){tt_text_trim(choice.tag), tt_text_trim(choice.key)};
}

static bool check_node_choice(const char *given, struct tt_error *error) {
    struct tt_choice choice = tt_choice_parse(TT_SCOPE_NODE, given);
    if (choice.tag.len == 0 || choice.key.len == 0)
        return tt_fail(error, "--node-tag takes KEY or TAG=KEY, not \"%s\"", given);
    return (tt_is_letter(*choice.tag.data) && choice.tag.len <= MAX_KEY) ||
           tt_fail(error,
                   "--node-tag %s: a tag must start with a letter and have at most %d characters; "
                   "name it with TAG=KEY",
                   given, MAX_KEY);
}

static bool add_chosen(struct tt_schema *schema, struct tt_error *error) {
    for (int scope = 0; scope < TT_SCOPE_COUNT; scope++) {
        const struct tt_names *keys = &schema->settings->chosen[scope];
        if (keys->list.count > TT_MAX_CHOSEN)
            return tt_fail(error, "%s takes at most %d keys", tt_scope_flag(scope), TT_MAX_CHOSEN);
        for (size_t i = 0; i < keys->list.count; i++) {
            if (scope == TT_SCOPE_NODE && !check_node_choice(keys->list.items[i], error))
                return false;
            add_column(schema, tt_choice_parse(scope, keys->list.items[i]).tag,
                       tt_chosen_tag(scope, i));
        }
    }
    return true;
}

static bool add_optional(struct tt_schema *schema, struct tt_error *error) {
    const struct tt_names *added = &schema->settings->added;
    for (size_t i = 0; i < added->list.count; i++) {
        int tag = tt_tag_find(tt_text_of(added->list.items[i]));
        if (tag < TT_TAG_JOB_TYPE)
            return tt_fail(error, "--add-tag takes job_type or region, not \"%s\"",
                           added->list.items[i]);
        add_column(schema, tt_text_of(added->list.items[i]), tag);
    }
    return true;
}

static bool drop_and_rename(struct tt_schema *schema, struct tt_error *error) {
    const struct tt_schema_settings *settings = schema->settings;
    for (size_t i = 0; i < settings->dropped.list.count; i++) {
        struct tt_text name = tt_text_of(settings->dropped.list.items[i]);
        struct tt_column *column = find_column(schema, name);
        if (!column)
            return no_such_tag(schema, "--drop-tag", name, error);
        free(column->key);
        *column = schema->columns.items[--schema->columns.count];
    }
    for (size_t i = 0; i < settings->renamed.list.count; i++) {
        struct tt_text to = tt_text_of(settings->renamed.list.items[i]), from = {0};
        tt_text_split(&to, tt_text_has(to, "=") ? '=' : ':', &from);
        if (to.len == 0)
            return tt_fail(error, "--rename-tag takes OLD=NEW, not \"%s\"",
                           settings->renamed.list.items[i]);
        struct tt_column *column = find_column(schema, from);
        if (!column)
            return no_such_tag(schema, "--rename-tag", from, error);
        tt_text_store(&column->key, to);
    }
    return true;
}

static bool add_constants(struct tt_schema *schema, struct tt_error *error) {
    const struct tt_schema_settings *settings = schema->settings;
    if (settings->constants.list.count > MAX_CONSTANTS)
        return tt_fail(error, "--tag can be given at most %d times", MAX_CONSTANTS);
    for (size_t i = 0; i < settings->constants.list.count; i++) {
        struct tt_text value = tt_text_of(settings->constants.list.items[i]), key = {0};
        tt_text_split(&value, ':', &key);
        if (value.len == 0)
            return tt_fail(error, "--tag takes KEY:VALUE, not \"%s\"",
                           settings->constants.list.items[i]);
        add_column(schema, key, -1)->constant = value.data;
    }
    if (settings->datadog_env && !find_column(schema, tt_text_of("env")))
        *TT_PUSH(schema->columns) =
            (struct tt_column){tt_strdup("env"), -1, settings->datadog_env, true};
    if (settings->host_tag != TT_HOST_SENDER)
        *TT_PUSH(schema->columns) = (struct tt_column){
            tt_strdup("host"), settings->host_tag == TT_HOST_NODE ? TT_TAG_NODE : -1, "", true};
    return true;
}

/* Keys are reduced to what every receiver takes, so that a clash shows here and not in a sink. */
static bool normalise_key(char *key, struct tt_error *error) {
    if (!tt_is_letter(*key) || strlen(key) > MAX_KEY)
        return tt_fail(error,
                       "the tag key \"%s\" must start with a letter and have at most %d characters",
                       key, MAX_KEY);
    for (char *c = key; *c; c++)
        *c = (char)(tt_is_alnum(*c) ? tt_lower(*c) : '_');
    return strcmp(key, "time") != 0 ||
           tt_fail(error, "the tag key \"time\" is reserved by InfluxDB");
}

static int compare_columns(const void *a, const void *b) {
    return strcmp(((const struct tt_column *)a)->key, ((const struct tt_column *)b)->key);
}

static bool shares_key_on_a_metric(const struct tt_schema *schema, const struct tt_column *column) {
    uint32_t beside = 0;
    for (int id = 0; id < TT_METRIC_COUNT; id++)
        if (tt_tag_is_in(tt_metrics[id].tags, column->tag))
            beside |= tt_metrics[id].tags;
    for (size_t i = 0; i < schema->columns.count; i++) {
        const struct tt_column *other = &schema->columns.items[i];
        if (other != column && compare_columns(other, column) == 0 &&
            (other->tag < 0 || tt_tag_is_in(beside, other->tag)))
            return true;
    }
    return false;
}

static void move_aside(const struct tt_schema *schema, struct tt_column *column) {
    struct tt_buf key = {0};
    tt_buf_puts(&key, spare_key(column->tag));
    while (find_column(schema, tt_buf_text(&key)))
        tt_buf_puts(&key, "_2");
    tt_text_store(&column->key, tt_buf_text(&key));
    tt_buf_free(&key);
}

static bool order_columns(struct tt_schema *schema, struct tt_error *error) {
    struct tt_column *columns = schema->columns.items;
    for (size_t i = 0; i < schema->columns.count; i++)
        if (!normalise_key(columns[i].key, error))
            return false;
    for (size_t i = 0; i < schema->columns.count; i++)
        if (gives_way(&columns[i]) && shares_key_on_a_metric(schema, &columns[i]))
            move_aside(schema, &columns[i]);
    qsort(columns, schema->columns.count, sizeof *columns, compare_columns);
    for (size_t i = 0; i < schema->columns.count; i++)
        if (!gives_way(&columns[i]) &&
            find_column(schema, tt_text_of(columns[i].key)) != &columns[i])
            return tt_fail(error, "two tags would have the key \"%s\"; rename or drop one",
                           columns[i].key);
    return !find_column(schema, tt_text_of("job")) ||
           !find_column(schema, tt_text_of("job_name")) ||
           tt_fail(error,
                   "the tag key \"job_name\" is what Prometheus gets for \"job\"; choose another");
}

bool tt_schema_init(struct tt_schema *schema, const struct tt_schema_settings *settings,
                    struct tt_error *error) {
    *schema = (struct tt_schema){.settings = settings};
    const char *prefix = settings->prefix;
    for (const char *c = prefix; *c; c++)
        if (!tt_is_letter(*prefix) || c - prefix >= MAX_KEY ||
            !(tt_is_alnum(*c) || *c == '_' || *c == '-' || (*c == '.' && tt_is_alnum(c[1]))))
            return tt_fail(error,
                           "--prefix \"%s\" must start with a letter, and hold up to %d letters, "
                           "digits, '_', '-' and inner dots",
                           prefix, MAX_KEY);
    for (int id = 0; id < TT_METRIC_COUNT; id++)
        schema->sends[id] = metric_passes(schema, tt_metrics[id].name);
    for (int tag = 0; tag < TT_TAG_JOB_TYPE; tag++)
        add_column(schema, tt_text_of(tt_tag_name(tag)), tag);
    return add_optional(schema, error) && add_chosen(schema, error) &&
           drop_and_rename(schema, error) && add_constants(schema, error) &&
           order_columns(schema, error);
}

void tt_schema_free(struct tt_schema *schema) {
    for (size_t i = 0; i < schema->columns.count; i++)
        free(schema->columns.items[i].key);
    free(schema->columns.items);
}
