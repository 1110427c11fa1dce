/* One open history, in a file or in memory: its tables, and short ways to ask SQLite. */
#ifndef TASKTALLY_STORE_HISTORY_DATABASE_H
#define TASKTALLY_STORE_HISTORY_DATABASE_H

#include "tasktally/base/buf.h"
#include "tasktally/base/clock.h"
#include "tasktally/store/history.h"

#include <sqlite3.h>

enum { TT_HISTORY_FORMAT = 1, TT_HISTORY_APPLICATION = 0x54544C48 /* "TTLH" */ };

/* Every failure is tallied once for each of these spans. Each divides the next. */
enum { TT_MINUTES, TT_HOURS, TT_QUARTER_DAYS, TT_SPANS };
extern const int64_t tt_history_spans[TT_SPANS];

/* The one row of the table `progress`, in the order of its columns. */
struct tt_history_progress {
    int64_t created_at;
    int64_t kept_since[TT_SPANS]; /* older tallies are gone, and with the last span, all else */
    int64_t whole_since;          /* every later failure has its example */
    int64_t marked_since;         /* every task that has failed since has its mark */
    int64_t last_serial, examples, example_size, marks;
    struct tt_example_key {
        int64_t time, serial;
    } thinned_to[2]; /* by each of the two passes */
};

struct tt_database {
    sqlite3 *handle;
    const struct tt_history_settings *settings;
    int64_t size; /* its bound */
    bool is_file;
    uint64_t inode;
    struct tt_table statements, ids;
    int64_t hour_of_ids;
    struct tt_buf key;
    struct tt_count *count; /* that tallies.c is adding up, or NULL */
    struct tt_history_progress progress;
    bool is_pruning, is_sweeping; /* old rows, or old marks, may be left */
    int64_t swept_to;
    int64_t hurries_until; /* in steady time; or 0 */
    /* SQLite's code for the first fault. After it nothing is run, so callers need not check. */
    int fault;
    struct tt_error why;
};

/* A NULL path makes one in memory. Look at its `fault`, and close it either way. */
struct tt_database *tt_database_open(const char *path, const struct tt_history_settings *settings,
                                     bool to_write);
void tt_database_close(struct tt_database *db);

/*
 * A storm would make it wait for the disk at nearly every transaction, and the counting with it. So
 * it does not sync during one, nor until the kernel has had the time to write it all by itself.
 */
void tt_database_pace(struct tt_database *db, bool is_storm);

/* A transaction that writes. `commit` gives false if any of it failed. */
void tt_database_begin(struct tt_database *db);
bool tt_database_commit(struct tt_database *db);

/*
 * `sql` must be static, since its statement is kept. `types` has a letter for each value: i for an
 * int64_t, s for a string or NULL, b for a struct tt_text. The values are not copied, and any
 * that the statement has no place for are passed over.
 */
sqlite3_stmt *tt_sql(struct tt_database *db, const char *sql, const char *types, ...);

/* Steps to the next row. Call sqlite3_reset to stop before the last. */
bool tt_sql_row(struct tt_database *db, sqlite3_stmt *statement);

/* Gives the number of rows that it changed. */
int64_t tt_sql_change(struct tt_database *db, sqlite3_stmt *statement);

/* Gives the first value of the first row, or `otherwise` if there is none. */
int64_t tt_sql_number(struct tt_database *db, sqlite3_stmt *statement, int64_t otherwise);

static inline const char *tt_sql_text(sqlite3_stmt *statement, int column) {
    return (const char *)sqlite3_column_text(statement, column);
}

static inline int64_t tt_round_down(int64_t time, int64_t span) {
    return time - time % span;
}

static inline int64_t tt_round_up(int64_t time, int64_t span) {
    return tt_round_down(time + span - 1, span);
}

#endif
