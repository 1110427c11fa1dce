#include "store/history/database.h"

#include "store/file.h"
#include "store/history/schema.h"
#include "store/history/tallies.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PAGE = 2048, PROGRESS_COLUMNS = sizeof(struct tt_history_progress) / sizeof(int64_t) };

const int64_t tt_history_spans[TT_SPANS] = {TT_MINUTE, TT_HOUR, 6 * TT_HOUR};

struct kept_statement {
    struct tt_entry entry; /* keyed by the address of its text */
    sqlite3_stmt *statement;
};

static void fail(struct tt_database *db, int code, const char *why) {
    if (db->fault)
        return;
    db->fault = code;
    tt_fail(&db->why, "%s", why);
}

static void check(struct tt_database *db, int code) {
    if (code != SQLITE_OK)
        fail(db, code, sqlite3_errmsg(db->handle));
}

sqlite3_stmt *tt_sql(struct tt_database *db, const char *sql, const char *types, ...) {
    if (db->fault)
        return NULL;
    struct kept_statement *kept = tt_table_ensure(
        &db->statements, (struct tt_text){(const char *)&sql, sizeof sql}, sizeof *kept);
    if (!kept->statement)
        check(db, sqlite3_prepare_v2(db->handle, sql, -1, &kept->statement, NULL));
    va_list values;
    va_start(values, types);
    for (int i = 0; types[i] && kept->statement; i++) {
        if (types[i] == 'i') {
            sqlite3_bind_int64(kept->statement, i + 1, va_arg(values, int64_t));
        } else if (types[i] == 's') {
            sqlite3_bind_text(kept->statement, i + 1, va_arg(values, const char *), -1,
                              SQLITE_STATIC);
        } else {
            struct tt_text bytes = va_arg(values, struct tt_text);
            sqlite3_bind_blob64(kept->statement, i + 1, bytes.data, bytes.len, SQLITE_STATIC);
        }
    }
    va_end(values);
    return kept->statement;
}

bool tt_sql_row(struct tt_database *db, sqlite3_stmt *statement) {
    if (!db->fault && sqlite3_step(statement) == SQLITE_ROW)
        return true;
    check(db, sqlite3_reset(statement));
    return false;
}

int64_t tt_sql_change(struct tt_database *db, sqlite3_stmt *statement) {
    while (tt_sql_row(db, statement)) {
    }
    return db->fault ? 0 : sqlite3_changes(db->handle);
}

int64_t tt_sql_number(struct tt_database *db, sqlite3_stmt *statement, int64_t otherwise) {
    if (tt_sql_row(db, statement) && sqlite3_column_type(statement, 0) != SQLITE_NULL)
        otherwise = sqlite3_column_int64(statement, 0);
    sqlite3_reset(statement);
    return otherwise;
}

static void run(struct tt_database *db, const char *sql) {
    if (!db->fault)
        check(db, sqlite3_exec(db->handle, sql, NULL, NULL, NULL));
}

static void run_and_free(struct tt_database *db, char *sql) {
    run(db, sql);
    free(sql);
}

/* A reader that stays in one transaction keeps the log from being reused, so it would grow. */
static void bound_log(struct tt_database *db) {
    char *log = tt_format("%s-wal", db->settings->path);
    struct stat facts;
    if (stat(log, &facts) == 0 && facts.st_size > db->size / 16)
        check(db,
              sqlite3_wal_checkpoint_v2(db->handle, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL));
    free(log);
}

void tt_database_pace(struct tt_database *db, bool is_storm) {
    int64_t now = tt_clock_steady();
    bool hurries = is_storm || now < db->hurries_until;
    if (hurries != (db->hurries_until != 0))
        run(db, hurries ? "PRAGMA synchronous = OFF" : "PRAGMA synchronous = NORMAL");
    if (is_storm || !hurries)
        db->hurries_until = is_storm ? now + 40 * TT_SECOND : 0;
}

void tt_database_begin(struct tt_database *db) {
    struct stat facts;
    if (db->is_file && (stat(db->settings->path, &facts) != 0 || facts.st_ino != db->inode))
        fail(db, SQLITE_NOTFOUND, "it has been deleted or moved");
    if (db->is_file && !db->fault)
        bound_log(db);
    /* They are looked up again each hour, so that a name in use has its `used_at` renewed. */
    int64_t hour = tt_clock_wall() / TT_HOUR;
    if (hour != db->hour_of_ids)
        tt_table_clear(&db->ids);
    db->hour_of_ids = hour;
    tt_sql_change(db, tt_sql(db, "BEGIN IMMEDIATE", ""));
}

bool tt_database_commit(struct tt_database *db) {
    int64_t values[PROGRESS_COLUMNS];
    memcpy(values, &db->progress, sizeof values);
    sqlite3_stmt *write = tt_sql(db,
                                 "REPLACE INTO progress (rowid, created_at, minutes_since,"
                                 " hours_since, kept_since, whole_since, marked_since, last_serial,"
                                 " examples, example_size, marks, thinned_time, thinned_serial,"
                                 " rethinned_time, rethinned_serial)"
                                 " VALUES (1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                                 "");
    for (int i = 0; write && i < PROGRESS_COLUMNS; i++)
        sqlite3_bind_int64(write, i + 1, values[i]);
    tt_sql_change(db, write);
    tt_sql_change(db, tt_sql(db, "COMMIT", ""));
    return !db->fault;
}

static void read_progress(struct tt_database *db) {
    int64_t values[PROGRESS_COLUMNS] = {0};
    sqlite3_stmt *row = tt_sql(db, "SELECT * FROM progress", "");
    while (tt_sql_row(db, row))
        for (int i = 0; i < PROGRESS_COLUMNS; i++)
            values[i] = tt_time_bounded(sqlite3_column_int64(row, i));
    memcpy(&db->progress, values, sizeof values);
    if (!db->progress.created_at)
        db->progress.created_at = tt_clock_wall();
}

static void check_format(struct tt_database *db, int64_t application, int64_t format) {
    if (application != TT_HISTORY_APPLICATION)
        fail(db, SQLITE_MISMATCH, "it is not a tasktally history; move it away");
    else if (format != TT_HISTORY_FORMAT)
        fail(db, SQLITE_MISMATCH, "it is from a newer tasktally; upgrade, or move it away");
}

static void check_file(struct tt_database *db, const char *path, bool to_write) {
    int descriptor =
        open(path, O_CLOEXEC | O_NONBLOCK | (to_write ? O_RDWR | O_CREAT : O_RDONLY), 0600);
    struct stat facts;
    struct tt_sqlite_header header;
    if (descriptor < 0 || fstat(descriptor, &facts) != 0) {
        fail(db, SQLITE_CANTOPEN, strerror(errno));
    } else {
        db->inode = facts.st_ino;
        bool is_new = to_write && S_ISREG(facts.st_mode) && facts.st_size == 0;
        if (!is_new && tt_sqlite_header_read(descriptor, &header))
            check_format(db, header.application, header.format);
        else if (!is_new)
            check_format(db, 0, 0);
    }
    if (descriptor >= 0)
        close(descriptor);
}

/* It is made before it has a log, so that the file's own header says whose it is. */
static void create(struct tt_database *db) {
    run_and_free(db, tt_format("PRAGMA page_size = %d; PRAGMA auto_vacuum = INCREMENTAL; BEGIN;"
                               "PRAGMA application_id = %d; PRAGMA user_version = %d",
                               PAGE, TT_HISTORY_APPLICATION, TT_HISTORY_FORMAT));
    for (const char *const *statement = tt_history_schema; *statement; statement++)
        run(db, *statement);
    run(db, "COMMIT");
}

static void prepare_to_write(struct tt_database *db) {
    /* With its log left in place, someone who may not write in the folder can still read it. */
    sqlite3_file_control(db->handle, NULL, SQLITE_FCNTL_PERSIST_WAL, &(int){1});
    run_and_free(db, tt_format("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                               "PRAGMA temp_store = MEMORY; PRAGMA secure_delete = FAST;"
                               "PRAGMA cache_size = -4096; PRAGMA wal_autocheckpoint = %" PRId64 ";"
                               "PRAGMA journal_size_limit = %" PRId64,
                               TT_MIN(db->size / 64, 4 << 20) / PAGE, db->size / 16));
    tt_database_begin(db);
    for (enum tt_reason reason = TT_REASON_UNKNOWN; reason < TT_REASON_COUNT; reason++)
        tt_sql_change(db, tt_sql(db, "INSERT OR IGNORE INTO reasons VALUES (?, ?)", "is",
                                 (int64_t)reason, tt_reason_name(reason)));
    tt_database_commit(db);
}

struct tt_database *tt_database_open(const char *path, const struct tt_history_settings *settings,
                                     bool to_write) {
    struct tt_database *db = tt_alloc(sizeof *db);
    db->settings = settings;
    db->is_file = path;
    db->size = path ? settings->size : (8 << 20) + (int64_t)settings->keep_failures * 1024;
    db->is_pruning = true;
    if (path)
        check_file(db, path, to_write);
    if (db->fault)
        return db;
    /* A relative path could look like a URI or like ":memory:". */
    char *name = path ? tt_format("%s%s", *path == '/' ? "" : "./", path) : tt_strdup(":memory:");
    int flags = SQLITE_OPEN_NOMUTEX | (to_write ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY);
    check(db, sqlite3_open_v2(name, &db->handle, flags, NULL));
    free(name);
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_busy_timeout(db->handle, to_write ? 0 : 2000);
    if (!db->fault)
        check(db, tt_tallies_define_functions(db));
    if (to_write && tt_sql_number(db, tt_sql(db, "PRAGMA page_count", ""), -1) == 0)
        create(db);
    /* The header may be older than what the log holds. */
    int64_t application = tt_sql_number(db, tt_sql(db, "PRAGMA application_id", ""), 0);
    check_format(db, application, tt_sql_number(db, tt_sql(db, "PRAGMA user_version", ""), 0));
    read_progress(db);
    if (to_write && !db->fault)
        prepare_to_write(db);
    return db;
}

void tt_database_close(struct tt_database *db) {
    if (!db)
        return;
    TT_EACH (struct kept_statement, kept, &db->statements)
        sqlite3_finalize(kept->statement);
    if (!db->fault)
        sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    sqlite3_close(db->handle);
    tt_table_clear(&db->statements);
    tt_table_clear(&db->ids);
    tt_buf_free(&db->key);
    free(db);
}
