#include "store/history/names.h"

#include "store/history/queue.h"

#include <stdlib.h>

enum { MOST_IDS_KEPT = 20000, MOST_TEXTS = 6 + TT_MAX_CHOSEN };

struct known_id {
    struct tt_entry entry;
    int64_t id;
};

/* NULL and the empty text differ, so each text that is there has a sign before it. */
static void put_texts(struct tt_buf *key, const char *const *texts, size_t count) {
    for (size_t i = 0; i < count; i++) {
        tt_buf_puts(key, texts[i] ? "+" : "");
        tt_buf_puts(key, texts[i] ? texts[i] : "");
        tt_buf_put(key, '\0');
    }
}

static struct known_id *recall(struct tt_database *db, const char *const *texts, size_t count) {
    if (tt_table_count(&db->ids) > MOST_IDS_KEPT)
        tt_table_clear(&db->ids);
    db->key.len = 0;
    put_texts(&db->key, texts, count);
    return tt_table_ensure(&db->ids, tt_buf_text(&db->key), sizeof(struct known_id));
}

static const char *or_empty(const char *text) {
    return text ? text : "";
}

int64_t tt_names_job_id(struct tt_database *db, const char *const *tags) {
    if (!tags[TT_TAG_JOB])
        return 0;
    const char *const texts[] = {or_empty(tags[TT_TAG_SCHEDULER]),
                                 or_empty(tags[TT_TAG_NAMESPACE]),
                                 tags[TT_TAG_JOB],
                                 or_empty(tags[TT_TAG_GROUP]),
                                 tags[TT_TAG_JOB_TYPE],
                                 tags[TT_TAG_REGION]};
    struct known_id *known = recall(db, texts, TT_COUNT_OF(texts));
    if (known->id)
        return known->id;
    tt_sql_change(
        db, tt_sql(db,
                   "INSERT INTO jobs VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7)"
                   " ON CONFLICT (scheduler, namespace, job, task_group) DO UPDATE SET"
                   " job_type = ifnull(?5, job_type), region = ifnull(?6, region), used_at = ?7",
                   "ssssssi", texts[0], texts[1], texts[2], texts[3], texts[4], texts[5],
                   tt_clock_wall()));
    sqlite3_stmt *find = tt_sql(
        db, "SELECT id FROM jobs WHERE (scheduler, namespace, job, task_group) = (?, ?, ?, ?)",
        "ssss", texts[0], texts[1], texts[2], texts[3]);
    return known->id = tt_sql_number(db, find, 0);
}

/* By their keys, since the next process may be given other tags or another order. Or NULL. */
static char *write_chosen_tags(const struct tt_database *db, const char *const *values) {
    json_t *object = tt_need(json_object());
    for (size_t i = 0; i < TT_MAX_CHOSEN; i++)
        if (values[i] && db->settings->node_keys[i])
            json_object_set_new(object, db->settings->node_keys[i], json_string(values[i]));
    char *text = json_object_size(object) ? json_dumps(object, JSON_COMPACT) : NULL;
    json_decref(object);
    return text;
}

int64_t tt_names_node_id(struct tt_database *db, const char *const *tags) {
    if (!tags[TT_TAG_NODE_ID])
        return 0;
    const char *texts[MOST_TEXTS] = {or_empty(tags[TT_TAG_SCHEDULER]),
                                     tags[TT_TAG_NODE_ID],
                                     tags[TT_TAG_NODE] ? tags[TT_TAG_NODE] : "unknown",
                                     tags[TT_TAG_DATACENTER],
                                     tags[TT_TAG_NODE_CLASS],
                                     tags[TT_TAG_NODE_POOL]};
    for (size_t i = 0; i < TT_MAX_CHOSEN; i++)
        texts[6 + i] = tags[tt_chosen_tag(TT_SCOPE_NODE, i)];
    struct known_id *known = recall(db, texts, TT_COUNT_OF(texts));
    if (known->id)
        return known->id;
    char *chosen = write_chosen_tags(db, texts + 6);
    /* An entry has only a node's name, and a node that is gone has not even that. */
    tt_sql_change(db, tt_sql(db,
                             "INSERT INTO nodes VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)"
                             " ON CONFLICT (scheduler, node_id) DO UPDATE SET"
                             " node = ifnull(nullif(?3, 'unknown'), node),"
                             " datacenter = ifnull(?4, datacenter),"
                             " node_class = ifnull(?5, node_class),"
                             " node_pool = ifnull(?6, node_pool), tags = ifnull(?7, tags),"
                             " used_at = ?8",
                             "sssssssi", texts[0], texts[1], texts[2], texts[3], texts[4], texts[5],
                             chosen, tt_clock_wall()));
    free(chosen);
    sqlite3_stmt *find = tt_sql(db, "SELECT id FROM nodes WHERE (scheduler, node_id) = (?, ?)",
                                "ss", texts[0], texts[1]);
    return known->id = tt_sql_number(db, find, 0);
}

static struct tt_numbered make_room(struct tt_database *db, const char *highest) {
    int64_t count = tt_sql_number(db, tt_sql(db, highest, ""), 0) + 1;
    count = count > 0 && count < 1 << 27 ? count : 1; /* only damage could give more */
    return (struct tt_numbered){tt_alloc((size_t)count * sizeof(struct tt_name *)), (size_t)count};
}

struct tt_names_met tt_names_begin(struct tt_database *db, const struct tt_history_filter *filter) {
    return (struct tt_names_met){.db = db,
                                 .filter = filter,
                                 .jobs = make_room(db, "SELECT max(id) FROM jobs"),
                                 .nodes = make_room(db, "SELECT max(id) FROM nodes")};
}

void tt_names_end(struct tt_names_met *met) {
    tt_table_clear(&met->all);
    free(met->jobs.items);
    free(met->nodes.items);
}

/* Makes `texts` point at copies that last as long as the name. */
static struct tt_name *keep(struct tt_names_met *met, const char **texts, size_t count) {
    struct tt_buf *key = &met->db->key;
    key->len = 0;
    put_texts(key, texts, count);
    struct tt_name *name = tt_table_ensure(&met->all, tt_buf_text(key), sizeof *name);
    const char *next = tt_table_key(name).data;
    for (size_t i = 0; i < count; i++, next += strlen(next) + 1)
        texts[i] = *next ? next + 1 : NULL;
    return name;
}

static struct tt_name *read_job(struct tt_names_met *met, sqlite3_stmt *row) {
    const char *texts[6];
    for (int i = 0; i < 6; i++)
        texts[i] = i < 4 ? or_empty(tt_sql_text(row, i + 1)) : tt_sql_text(row, i + 1);
    struct tt_name *name = keep(met, texts, TT_COUNT_OF(texts));
    name->job = (struct tt_history_job){texts[0], texts[1], texts[2], texts[3]};
    name->job_type = texts[4];
    name->region = texts[5];
    const struct tt_history_filter *filter = met->filter;
    name->is_admitted = !filter->admits_job || filter->admits_job(filter->context, &name->job);
    return name;
}

static struct tt_name *read_node(struct tt_names_met *met, sqlite3_stmt *row) {
    const char *texts[MOST_TEXTS] = {0}, *const *keys = met->db->settings->node_keys;
    for (int i = 0; i < 6; i++)
        texts[i] = i < 3 ? or_empty(tt_sql_text(row, i + 1)) : tt_sql_text(row, i + 1);
    json_t *chosen = tt_sql_text(row, 7) ? json_loads(tt_sql_text(row, 7), 0, NULL) : NULL;
    for (size_t i = 0; i < TT_MAX_CHOSEN; i++)
        texts[6 + i] = keys[i] ? json_string_value(json_object_get(chosen, keys[i])) : NULL;
    struct tt_name *name = keep(met, texts, TT_COUNT_OF(texts));
    json_decref(chosen);
    name->node = (struct tt_history_node){.scheduler = texts[0], .id = texts[1], .name = texts[2]};
    memcpy(name->node.places, texts + 3, sizeof name->node.places);
    const struct tt_history_filter *filter = met->filter;
    name->is_admitted = !filter->admits_node || filter->admits_node(filter->context, &name->node);
    return name;
}

static struct tt_name *meet(struct tt_names_met *met, struct tt_numbered *numbered, int64_t id) {
    if (id <= 0 || (uint64_t)id >= numbered->count)
        return NULL;
    struct tt_name **name = &numbered->items[id];
    if (!*name) {
        bool is_job = numbered == &met->jobs;
        sqlite3_stmt *row =
            tt_sql(met->db,
                   is_job ? "SELECT * FROM jobs WHERE id = ?" : "SELECT * FROM nodes WHERE id = ?",
                   "i", id);
        while (tt_sql_row(met->db, row))
            *name = is_job ? read_job(met, row) : read_node(met, row);
    }
    return *name && (*name)->is_admitted ? *name : NULL;
}

struct tt_name *tt_names_job(struct tt_names_met *met, int64_t id) {
    return meet(met, &met->jobs, id);
}

struct tt_name *tt_names_node(struct tt_names_met *met, int64_t id) {
    return meet(met, &met->nodes, id);
}

bool tt_names_admits_few(struct tt_names_met *met, bool of_jobs, int64_t *ids, size_t few) {
    sqlite3_stmt *row =
        tt_sql(met->db, of_jobs ? "SELECT id FROM jobs" : "SELECT id FROM nodes", "");
    size_t count = 0;
    memset(ids, 0, few * sizeof *ids);
    while (count <= few && tt_sql_row(met->db, row)) {
        int64_t id = sqlite3_column_int64(row, 0);
        if (meet(met, of_jobs ? &met->jobs : &met->nodes, id) && count++ < few)
            ids[count - 1] = id;
    }
    sqlite3_reset(row);
    return count <= few;
}

void tt_history_visit_names(struct tt_history *history, const struct tt_history_filter *filter) {
    struct tt_database *db = history->db;
    struct tt_names_met met = {.db = db, .filter = filter};
    sqlite3_stmt *row = tt_sql(db, "SELECT * FROM jobs", "");
    while (filter->admits_job && tt_sql_row(db, row))
        tt_table_remove(&met.all, read_job(&met, row));
    row = tt_sql(db, "SELECT * FROM nodes", "");
    while (filter->admits_node && tt_sql_row(db, row))
        tt_table_remove(&met.all, read_node(&met, row));
    tt_names_end(&met);
}
