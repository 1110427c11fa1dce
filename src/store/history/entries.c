/* Problems, changes and gaps. What is searched by has a column, and the rest stays JSON. */
#include "store/history/names.h"
#include "store/history/queue.h"
#include "store/history/schema.h"

#include <stdlib.h>

/* These members are stored only in their columns. */
static const char *const in_columns[] = {"type",  "kind",     "reason", "summary",
                                         "ended", "alloc_id", "message"};
#define MEMBERS "type, kind, reason, summary, ended, alloc_id, message, members"

static const char *text_of(const json_t *object, const char *member) {
    return json_string_value(json_object_get(object, member));
}

static int64_t time_of(const json_t *object, const char *member) {
    const char *text = text_of(object, member);
    int64_t time;
    return text && tt_time_parse(tt_text_of(text), &time) ? time : 0;
}

struct ids {
    int64_t job, node;
};

static struct ids ids_of(struct tt_database *db, const json_t *object, const char *scheduler) {
    const char *tags[TT_TAG_COUNT] = {[TT_TAG_SCHEDULER] = scheduler};
    for (int tag = TT_TAG_NAMESPACE; tag <= TT_TAG_NODE_POOL; tag++)
        tags[tag] = text_of(object, tt_tag_name(tag));
    return (struct ids){tt_names_job_id(db, tags), tt_names_node_id(db, tags)};
}

static size_t write_links(struct tt_database *db, int64_t id, const json_t *entry) {
    static const char *const arrays[] = {"jobs", "nodes", "all_jobs", "all_nodes"};
    size_t count = 0;
    for (size_t i = 0; i < TT_COUNT_OF(arrays); i++) {
        const json_t *array = json_object_get(entry, arrays[i]);
        for (size_t at = 0; at < json_array_size(array); at++, count++) {
            struct ids ids = ids_of(db, json_array_get(array, at), text_of(entry, "scheduler"));
            tt_sql_change(db, tt_sql(db, "INSERT OR IGNORE INTO links VALUES (?, ?, ?)", "iii", id,
                                     ids.job, ids.node));
        }
    }
    return count;
}

static char *write_other_members(json_t *entry) {
    json_t *others = tt_need(json_copy(entry));
    for (size_t i = 0; i < TT_COUNT_OF(in_columns); i++)
        json_object_del(others, in_columns[i]);
    json_object_del(others, "all_jobs");
    json_object_del(others, "all_nodes");
    char *text = json_dumps(others, JSON_COMPACT);
    json_decref(others);
    return text;
}

size_t tt_history_write_entry(struct tt_database *db, struct tt_text key, json_t *entry) {
    int64_t moment = time_of(entry, "time"), since = moment ? moment : time_of(entry, "since");
    int64_t until = moment ? moment : time_of(entry, "until");
    const char *type = text_of(entry, "type");
    sqlite3_stmt *known =
        tt_sql(db, "SELECT 1 FROM entries WHERE (type, key) = (?, ?)", "sb", type, key);
    if (moment && (moment < db->progress.kept_since[TT_SPANS - 1] || tt_sql_number(db, known, 0)))
        return 1;
    struct ids ids = ids_of(db, entry, text_of(entry, "scheduler"));
    char *others = write_other_members(entry);
    /* It keeps its number, which its links refer to. */
    sqlite3_stmt *write =
        tt_sql(db,
               "REPLACE INTO entries VALUES ((SELECT id FROM entries WHERE (type, key) = (?3, ?4)),"
               " ?1, nullif(?2, 0), ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)",
               "iisbiisssssss", since, until, type, key, ids.job, ids.node, text_of(entry, "kind"),
               text_of(entry, "reason"), text_of(entry, "summary"), text_of(entry, "ended"),
               text_of(entry, "alloc_id"),
               db->settings->messages ? text_of(entry, "message") : NULL, others);
    bool is_written = tt_sql_change(db, write);
    free(others);
    return 1 + (is_written ? write_links(db, sqlite3_last_insert_rowid(db->handle), entry) : 0);
}

/* The row begins with MEMBERS. */
static json_t *read_entry(const struct tt_database *db, sqlite3_stmt *row) {
    json_t *entry = tt_need(json_object());
    for (int i = 0; i < (int)TT_COUNT_OF(in_columns); i++)
        if (tt_sql_text(row, i))
            json_object_set_new(entry, in_columns[i], json_string(tt_sql_text(row, i)));
    if (!db->settings->messages)
        json_object_del(entry, "message");
    json_t *others = json_loads(tt_sql_text(row, TT_COUNT_OF(in_columns)), 0, NULL);
    json_object_update(entry, others);
    json_decref(others);
    return entry;
}

static bool passes(struct tt_names_met *met, int64_t id, struct ids own, bool is_problem) {
    const struct tt_history_filter *filter = met->filter;
    bool has_job = own.job, job_fits = tt_names_job(met, own.job);
    bool node_fits = !filter->admits_node || tt_names_node(met, own.node);
    bool needs_links = is_problem && (!node_fits || (filter->admits_job && !job_fits));
    sqlite3_stmt *link =
        needs_links ? tt_sql(met->db, "SELECT job, node FROM links WHERE entry = ?", "i", id)
                    : NULL;
    while (link && !(job_fits && node_fits) && tt_sql_row(met->db, link)) {
        has_job |= sqlite3_column_int64(link, 0) != 0;
        job_fits = job_fits || tt_names_job(met, sqlite3_column_int64(link, 0));
        node_fits = node_fits || tt_names_node(met, sqlite3_column_int64(link, 1));
    }
    sqlite3_reset(link);
    return node_fits && (job_fits || (!has_job && !filter->needs_job));
}

json_t *tt_history_entries(struct tt_history *history, const struct tt_history_filter *filter,
                           const char *type, size_t limit, bool *more) {
    struct tt_database *db = history->db;
    struct tt_names_met met = tt_names_begin(db, filter);
    json_t *entries = tt_need(json_array());
    sqlite3_stmt *row =
        tt_sql(db,
               "SELECT id, job, node, type = 'gap', type = 'problem' FROM entries"
               " INDEXED BY entries_in_time WHERE since < ?2 AND (until IS NULL OR until >= ?1)"
               " AND (?3 IS NULL OR type = ?3) AND (?4 IS NULL OR type != 'problem' OR reason = ?4)"
               " ORDER BY since DESC, id DESC",
               "iiss", TT_MAX(filter->since, db->progress.kept_since[TT_SPANS - 1]),
               filter->until ? filter->until : INT64_MAX, type, tt_reason_name(filter->reason));
    bool has_more = false;
    while (!has_more && tt_sql_row(db, row)) {
        int64_t id = sqlite3_column_int64(row, 0);
        struct ids own = {sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2)};
        if (!sqlite3_column_int(row, 3) && !passes(&met, id, own, sqlite3_column_int(row, 4)))
            continue;
        has_more = json_array_size(entries) == limit;
        sqlite3_stmt *whole = tt_sql(db, "SELECT " MEMBERS " FROM entries WHERE id = ?", "i", id);
        while (!has_more && tt_sql_row(db, whole)) {
            json_t *entry = read_entry(db, whole);
            json_object_del(entry, "private");
            json_array_append_new(entries, entry);
        }
    }
    sqlite3_reset(row);
    tt_names_end(&met);
    if (more)
        *more = has_more;
    return entries;
}

void tt_history_each_open(struct tt_history *history,
                          void (*take)(void *context, struct tt_text key, json_t *entry),
                          void *context) {
    struct tt_database *db = history->db;
    /* All are read first, since `take` may write. */
    TT_VECTOR(struct open_problem {
        struct tt_buf key;
        json_t *entry;
    }) open = {0};
    sqlite3_stmt *row = tt_sql(
        db, "SELECT " MEMBERS ", key FROM entries WHERE type = 'problem' AND until IS NULL", "");
    while (tt_sql_row(db, row)) {
        struct open_problem *problem = TT_PUSH(open);
        *problem = (struct open_problem){.entry = read_entry(db, row)};
        struct tt_text key = {.data = sqlite3_column_blob(row, TT_COUNT_OF(in_columns) + 1)};
        key.len = (size_t)sqlite3_column_bytes(row, TT_COUNT_OF(in_columns) + 1);
        tt_buf_add(&problem->key, key);
    }
    for (size_t i = 0; i < open.count; i++) {
        tt_buf_string(&open.items[i].key);
        take(context, tt_buf_text(&open.items[i].key), open.items[i].entry);
        tt_buf_free(&open.items[i].key);
        json_decref(open.items[i].entry);
    }
    free(open.items);
}

#define RECORDS                                                                                    \
    "SELECT count(*), min(since), max(since), node FROM entries INDEXED BY records "               \
    "WHERE " TT_IS_OF_A_NODE

static struct tt_history_record read_record(sqlite3_stmt *row) {
    return (struct tt_history_record){(uint32_t)sqlite3_column_int(row, 0),
                                      tt_time_bounded(sqlite3_column_int64(row, 1)),
                                      tt_time_bounded(sqlite3_column_int64(row, 2))};
}

struct tt_history_record tt_history_record_of(struct tt_history *history, const char *scheduler,
                                              const char *node_id) {
    struct tt_history_record record = {0};
    sqlite3_stmt *row =
        tt_sql(history->db,
               RECORDS " AND node = (SELECT id FROM nodes WHERE (scheduler, node_id) = (?, ?))",
               "ss", scheduler, node_id);
    while (tt_sql_row(history->db, row))
        record = read_record(row);
    return record;
}

void tt_history_each_record(struct tt_history *history,
                            void (*take)(void *context, const struct tt_history_node *node,
                                         struct tt_history_record record),
                            void *context) {
    const struct tt_history_filter all = {0};
    struct tt_names_met met = tt_names_begin(history->db, &all);
    sqlite3_stmt *row = tt_sql(history->db, RECORDS " GROUP BY node", "");
    while (tt_sql_row(history->db, row)) {
        const struct tt_name *node = tt_names_node(&met, sqlite3_column_int64(row, 3));
        if (node)
            take(context, &node->node, read_record(row));
    }
    tt_names_end(&met);
}
