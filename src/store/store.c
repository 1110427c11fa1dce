#include "tasktally/store/store.h"

#include "store/file.h"
#include "store/migrations.h"
#include "store/records.h"

#include <errno.h>
#include <libgen.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* While the file is marked as behind, it need not be consistent, so it catches up in slices. */
enum { CATCH_UP_ROWS = 30000 };

#define RETRY_WAIT (2 * TT_SECOND)

struct tt_store {
    struct tt_state_file file;
    struct tt_store_contents contents;
    sqlite3 *db;
    sqlite3_stmt *write, *erase;
    int64_t last_id, retry_at;
    size_t rows;
    long format;
    bool behind, was_behind;
    struct tt_alarm alarm;
    struct tt_buf body;
    TT_VECTOR(struct tt_old_pair) old_pairs; /* while it is loaded */
};

static bool run(struct tt_store *store, const char *sql) {
    return sqlite3_exec(store->db, sql, NULL, NULL, NULL) == SQLITE_OK;
}

static bool refuse(struct tt_store *store, const char *why, struct tt_error *error) {
    int code = sqlite3_errcode(store->db);
    if (!why && code != SQLITE_CORRUPT && code != SQLITE_NOTADB && code != SQLITE_ERROR)
        return tt_fail(error, "cannot use the state file %s: %s", store->file.path,
                       sqlite3_errmsg(store->db));
    return tt_fail(
        error, "the state file %s is damaged (%s); move it away to start from a silent baseline",
        store->file.path, why ? why : sqlite3_errmsg(store->db));
}

/* -1 on failure. */
static long ask(struct tt_store *store, const char *sql) {
    sqlite3_stmt *query = NULL;
    bool answered = sqlite3_prepare_v2(store->db, sql, -1, &query, NULL) == SQLITE_OK &&
                    sqlite3_step(query) == SQLITE_ROW;
    long answer = answered ? sqlite3_column_int(query, 0) : -1;
    sqlite3_finalize(query);
    return answer;
}

static struct tt_shelf *shelf_of(const struct tt_store *store, int section) {
    struct tt_tracker *tracker = store->contents.trackers[section];
    return section == TT_SECTION_TOTALS ? store->contents.of_totals
           : tracker                    ? tt_tracker_shelf(tracker)
                                        : NULL;
}

static struct tt_journal *journal_of(const struct tt_store *store, int section) {
    return shelf_of(store, section) ? shelf_of(store, section)->journal : NULL;
}

static bool load_row(struct tt_store *store, sqlite3_stmt *query) {
    int section = sqlite3_column_int(query, 1), kind = sqlite3_column_int(query, 2);
    struct tt_text body = {.data = sqlite3_column_blob(query, 3)};
    body.len = (size_t)sqlite3_column_bytes(query, 3);
    store->last_id = sqlite3_column_int64(query, 0);
    store->rows++;
    if (section < 0 || section >= TT_SECTION_COUNT || !tt_record_is_sound(body))
        return false;
    if (!journal_of(store, section))
        return true;
    if (kind == TT_ROW_OLD_PAIR) {
        struct tt_old_pair *pair = TT_PUSH(store->old_pairs);
        *pair = (struct tt_old_pair){.id = store->last_id, .section = section};
        return tt_record_read_old_pair(body, pair);
    }
    struct tt_row *row = NULL;
    if (section == TT_SECTION_TOTALS && kind == TT_ROW_TOTAL)
        row = tt_record_read_total(body, store->contents.totals);
    else if (section != TT_SECTION_TOTALS && kind == TT_ROW_UNIT)
        row = tt_record_read_unit(body, store->contents.trackers[section], section);
    else if (kind == TT_ROW_TYPED)
        row = tt_record_read_typed(body, shelf_of(store, section));
    if (row)
        row->number = store->last_id;
    return row != NULL;
}

static void resume(struct tt_store *store) {
    struct tt_tracker *const *trackers = store->contents.trackers;
    for (size_t i = 0; i < store->old_pairs.count; i++) {
        const struct tt_old_pair *pair = &store->old_pairs.items[i];
        tt_migrate_pair(pair, trackers[pair->section], shelf_of(store, pair->section));
    }
    for (int section = 0; section < TT_SECTION_COUNT; section++) {
        if (!trackers[section])
            continue;
        tt_migrate_failed_jobs(trackers[section], section);
        tt_tracker_resume(trackers[section]);
    }
}

static bool load(struct tt_store *store, struct tt_error *error) {
    /* The header on disk may be older than the log beside it. */
    long format = store->format = ask(store, "PRAGMA user_version");
    if (format < 0)
        return refuse(store, NULL, error);
    /* If its creation was cut short, SQLite has just rolled that back. */
    store->file.empty = ask(store, "PRAGMA page_count") == 0;
    if (store->file.empty)
        return true;
    if (!tt_state_file_check_format(&store->file, ask(store, "PRAGMA application_id"), format,
                                    error))
        return false;
    if (ask(store, "SELECT quick_check = 'ok' FROM pragma_quick_check(1)") != 1)
        return refuse(store, "it fails SQLite's check", error);
    sqlite3_stmt *query = NULL;
    int step = sqlite3_prepare_v2(
        store->db, "SELECT id, owner, kind, body FROM records ORDER BY id", -1, &query, NULL);
    while (query && (step = sqlite3_step(query)) == SQLITE_ROW && load_row(store, query)) {
    }
    bool whole = step == SQLITE_DONE ||
                 refuse(store, step == SQLITE_ROW ? "a record cannot be read" : NULL, error);
    sqlite3_finalize(query);
    if (whole)
        resume(store);
    for (size_t i = 0; i < store->old_pairs.count; i++)
        tt_buf_free(&store->old_pairs.items[i].key);
    free(store->old_pairs.items);
    return whole;
}

static bool connect_to_file(struct tt_store *store, bool look_only, struct tt_error *error) {
    /* As a URI, so that no name, such as ":memory:", has a meaning of its own. */
    struct tt_buf uri = {0};
    tt_buf_puts(&uri, *store->file.path == '/' ? "file:" : "file:./");
    tt_buf_url_part(&uri, store->file.path);
    tt_buf_puts(&uri, look_only ? "?immutable=1" : "");
    int code = sqlite3_open_v2(tt_buf_string(&uri), &store->db,
                               (look_only ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE) |
                                   SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX,
                               NULL);
    tt_buf_free(&uri);
    if (code != SQLITE_OK)
        return refuse(store, NULL, error);
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    return run(store, "PRAGMA locking_mode = EXCLUSIVE") || refuse(store, NULL, error);
}

static bool prepare_writing(struct tt_store *store, struct tt_error *error) {
    fchmod(store->file.descriptor, 0600);
    char *create =
        tt_format("BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d;"
                  "CREATE TABLE records (id INTEGER PRIMARY KEY, owner INTEGER NOT NULL, kind "
                  "INTEGER NOT NULL, body BLOB NOT NULL); COMMIT",
                  TT_STATE_APPLICATION, TT_STATE_FORMAT);
    /* FULL, since a commit that a power cut undid would be counted a second time. */
    bool ready = (!store->file.empty || run(store, create)) &&
                 run(store, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA "
                            "journal_size_limit = 16777216") &&
                 sqlite3_prepare_v2(store->db, "REPLACE INTO records VALUES (?, ?, ?, ?)", -1,
                                    &store->write, NULL) == SQLITE_OK &&
                 sqlite3_prepare_v2(store->db, "DELETE FROM records WHERE id = ?", -1,
                                    &store->erase, NULL) == SQLITE_OK;
    free(create);
    if (!ready)
        return refuse(store, NULL, error);
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    /* The file stays marked as behind until a commit has recorded that a baseline is due. */
    store->behind = store->was_behind = tt_state_file_is_behind(&store->file);
    if (!store->behind)
        tt_state_file_set_behind(&store->file, false);
    return true;
}

static void release(struct tt_store *store) {
    sqlite3_finalize(store->write);
    sqlite3_finalize(store->erase);
    sqlite3_close(store->db);
    tt_state_file_close(&store->file);
    tt_buf_free(&store->body);
    free(store);
}

struct tt_store *tt_store_open(const char *path, struct tt_store_contents contents,
                               struct tt_error *error) {
    struct tt_store *store = tt_alloc(sizeof *store);
    store->contents = contents;
    for (int section = 0; section < TT_SECTION_COUNT; section++)
        if (journal_of(store, section))
            journal_of(store, section)->enabled = true;
    if (tt_state_file_open(&store->file, path, true, error) &&
        connect_to_file(store, false, error) && (store->file.empty || load(store, error)) &&
        prepare_writing(store, error))
        return store;
    release(store);
    return NULL;
}

static bool step(sqlite3_stmt *statement) {
    sqlite3_step(statement);
    return sqlite3_reset(statement) == SQLITE_OK;
}

/* How much of a journal, from its end, one transaction takes. */
struct slice {
    size_t changed, removed;
};

static bool write_slice(struct tt_store *store, int section, struct slice slice) {
    struct tt_journal *journal = journal_of(store, section);
    bool written = true;
    for (size_t i = journal->removed.count - slice.removed; written && i < journal->removed.count;
         i++) {
        sqlite3_bind_int64(store->erase, 1, journal->removed.items[i]);
        written = step(store->erase);
    }
    for (size_t i = journal->changed.count - slice.changed; written && i < journal->changed.count;
         i++) {
        struct tt_changed_row *row = &journal->changed.items[i];
        row->id = row->id ? row->id : ++store->last_id;
        store->body.len = 0;
        tt_record_write(row, store->contents.trackers[section], &store->body);
        sqlite3_bind_int64(store->write, 1, row->id);
        sqlite3_bind_int(store->write, 2, section);
        sqlite3_bind_int(store->write, 3, (int)row->kind);
        sqlite3_bind_blob64(store->write, 4, store->body.data, store->body.len, SQLITE_STATIC);
        written = step(store->write);
    }
    return written;
}

static void fall_behind(struct tt_store *store) {
    tt_alarm_raise(&store->alarm,
                   "cannot write the state file %s: %s; counting goes on from memory",
                   store->file.path, sqlite3_errmsg(store->db));
    run(store, "ROLLBACK");
    if (!store->behind && !tt_state_file_set_behind(&store->file, true))
        tt_log(TT_ERROR,
               "cannot mark %s as behind either: %s; delete it before the next start, or counts "
               "will repeat",
               store->file.path, strerror(errno));
    store->behind = true;
    store->retry_at = tt_clock_steady() + RETRY_WAIT;
}

/* Old rows stay readable beside new ones, so the first write has only the number to change. */
static bool begin(struct tt_store *store) {
    char upgrade[48];
    snprintf(upgrade, sizeof upgrade, "PRAGMA user_version = %d", TT_STATE_FORMAT);
    return run(store, "BEGIN") && (store->format == TT_STATE_FORMAT || run(store, upgrade));
}

static bool write_journals(struct tt_store *store, int sections, size_t limit) {
    struct slice slices[TT_SECTION_COUNT] = {0};
    size_t left = 0, taken = 0;
    for (int section = 0; section < sections; section++) {
        const struct tt_journal *journal = journal_of(store, section);
        if (!journal)
            continue;
        /* Removals go first, so that the file never holds two rows for one thing. */
        slices[section].removed = TT_MIN(journal->removed.count, limit);
        slices[section].changed = TT_MIN(journal->changed.count, limit - slices[section].removed);
        taken += slices[section].changed + slices[section].removed;
        left += tt_journal_size(journal);
    }
    bool written = taken == 0 || begin(store);
    for (int section = 0; section < sections && written; section++)
        written = !journal_of(store, section) || write_slice(store, section, slices[section]);
    if (!written || (taken && !run(store, "COMMIT"))) {
        fall_behind(store);
        return false;
    }
    if (taken)
        store->format = TT_STATE_FORMAT;
    for (int section = 0; section < sections; section++) {
        struct tt_journal *journal = journal_of(store, section);
        while (slices[section].changed--)
            tt_journal_pop(journal);
        if (journal)
            journal->removed.count -= slices[section].removed;
    }
    return taken == left;
}

static void catch_up(struct tt_store *store, size_t limit) {
    if (!write_journals(store, TT_SECTION_COUNT, limit))
        return;
    tt_state_file_set_behind(&store->file, false);
    store->behind = false;
    tt_alarm_clear(&store->alarm, "the state file %s has caught up", store->file.path);
}

void tt_store_commit(struct tt_store *store, bool totals_only) {
    if (!store->behind)
        write_journals(store, totals_only ? TT_SECTION_TOTALS + 1 : TT_SECTION_COUNT, SIZE_MAX);
    else if (!totals_only && tt_clock_steady() >= store->retry_at)
        catch_up(store, CATCH_UP_ROWS);
}

bool tt_store_was_behind(const struct tt_store *store) {
    return store->was_behind;
}

bool tt_store_is_behind(const struct tt_store *store) {
    return store->behind;
}

void tt_store_close(struct tt_store *store) {
    if (!store)
        return;
    if (store->behind)
        catch_up(store, SIZE_MAX);
    release(store);
}

/* SQLite needs the folder for its log, even if the file itself is there. */
static bool check_folder(const char *path, struct tt_error *finding) {
    char *copy = tt_strdup(path);
    bool writable =
        access(dirname(copy), W_OK | X_OK) == 0 ||
        tt_fail(
            finding,
            "%s cannot be made or kept: %s; make its directory writable, or choose another --state",
            path, strerror(errno));
    free(copy);
    return writable;
}

bool tt_store_inspect(const char *path, struct tt_store_contents contents,
                      struct tt_error *finding) {
    if (access(path, F_OK) != 0)
        return check_folder(path, finding) && !tt_fail(finding, "%s will be made", path);
    struct tt_store *store = tt_alloc(sizeof *store);
    store->contents = contents;
    /* Only a connection that may write reads the log or the journal. It leaves the log as it is. */
    bool sound = tt_state_file_open(&store->file, path, false, finding) &&
                 (store->file.empty ||
                  (connect_to_file(store, !tt_state_file_has_log(&store->file), finding) &&
                   load(store, finding))) &&
                 check_folder(path, finding);
    if (sound && store->file.empty)
        tt_fail(finding, "%s is empty, and will be set up", path);
    else if (sound)
        tt_fail(finding, "%s is sound: format %ld, %zu records%s", path, store->format, store->rows,
                tt_state_file_is_behind(&store->file)
                    ? "; it is behind, so the next start takes a silent baseline"
                    : "");
    if (store->file.in_use)
        sound = !tt_fail(finding, "%s is in use by a running tasktally", path);
    release(store);
    return sound;
}
