/*
 * Keeps the history within its age and its size. Of the size, a quarter is left for the log and
 * for slack. Examples may take another quarter, and marks a sixteenth. If the whole is too large
 * all the same, old totals get coarser, and only when that does not help is the oldest time
 * dropped.
 *
 * A bound first moves a time in `progress`, which queries obey at once. The rows go bit by bit.
 */
#include "store/history/queue.h"

enum { MARK_SIZE = 32, MOST_EXAMPLES = 400000 };

static int64_t ask(struct tt_database *db, const char *sql) {
    return tt_sql_number(db, tt_sql(db, sql, ""), 0);
}

static int64_t excess_examples(const struct tt_database *db) {
    int64_t keep = (int64_t)db->settings->keep_failures;
    int64_t room = db->is_file ? db->size / 4 : TT_MAX(keep * 1024, 256 << 10);
    int64_t most = db->is_file ? TT_MAX(keep, MOST_EXAMPLES) : keep;
    return db->progress.examples - TT_MIN(most, room * 1024 / TT_MAX(db->progress.example_size, 1));
}

static bool has_excess_marks(const struct tt_database *db) {
    return db->progress.marks * MARK_SIZE > db->size / 16;
}

static int64_t pages_for(struct tt_database *db, int64_t bytes) {
    return bytes / TT_MAX(ask(db, "PRAGMA page_size"), 1);
}

static bool is_too_full(struct tt_database *db) {
    return ask(db, "PRAGMA page_count") - ask(db, "PRAGMA freelist_count") >
           pages_for(db, db->size / 4 * 3);
}

/* Only after --history-size was lowered. */
static bool must_shrink(struct tt_database *db) {
    return ask(db, "PRAGMA freelist_count") &&
           ask(db, "PRAGMA page_count") > pages_for(db, db->size / 16 * 13);
}

/* It moves in steps of a minute for each day that is kept, so that an idle daemon seldom prunes. */
static int64_t oldest_allowed(const struct tt_database *db) {
    int64_t age = db->settings->age, step = TT_MAX(age / (24 * TT_HOUR), 1) * TT_MINUTE;
    return db->is_file ? tt_round_down(TT_MAX(tt_clock_wall() - age, 0), step) : 0;
}

bool tt_history_must_prune(struct tt_database *db) {
    return db->is_pruning || db->is_sweeping || excess_examples(db) > 0 ||
           oldest_allowed(db) > db->progress.kept_since[TT_SPANS - 1];
}

/* The key of the nth example after `from`, or of the last if there are fewer. */
static struct tt_example_key example_after(struct tt_database *db, struct tt_example_key from,
                                           int64_t nth, int64_t before) {
    sqlite3_stmt *row = tt_sql(db,
                               "SELECT time, serial FROM examples WHERE (time, serial) > (?, ?)"
                               " AND time < ? ORDER BY time, serial LIMIT ?",
                               "iiii", from.time, from.serial, before, nth);
    while (tt_sql_row(db, row))
        from = (struct tt_example_key){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1)};
    return from;
}

static int64_t note_deleted(struct tt_database *db, int64_t count, struct tt_example_key last) {
    db->progress.examples -= count;
    if (count)
        db->progress.whole_since = TT_MAX(db->progress.whole_since, last.time + 1);
    return count;
}

static int64_t drop_examples(struct tt_database *db, int64_t rows, int64_t before) {
    struct tt_example_key last = example_after(db, (struct tt_example_key){-1, 0}, rows, before);
    sqlite3_stmt *drop = tt_sql(db, "DELETE FROM examples WHERE (time, serial) <= (?, ?)", "ii",
                                last.time, last.serial);
    return note_deleted(db, tt_sql_change(db, drop), last);
}

#define HAS_OTHER(column, side, bound)                                                             \
    " AND EXISTS (SELECT 1 FROM examples o INDEXED BY examples_of_" column "s WHERE o." column     \
    " = e." column " AND o.reason = e.reason AND (o.time, o.serial) " side                         \
    " (e.time, e.serial) AND o.time " bound ")"
#define IS_AMID(column)                                                                            \
    HAS_OTHER(column, "<", ">= e.time / ?5 * ?5") HAS_OTHER(column, ">", "< (e.time / ?5 + 1) * ?5")

/*
 * An example stays if it is the first or the latest of its reason, for its job or for its node:
 * in the first pass within its hour, and in the second within all time. False if the pass is done.
 */
static bool thin(struct tt_database *db, size_t pass, int64_t rows, int64_t before) {
    struct tt_example_key from = db->progress.thinned_to[pass];
    struct tt_example_key to = db->progress.thinned_to[pass] =
        example_after(db, from, rows, before);
    sqlite3_stmt *drop =
        tt_sql(db,
               "DELETE FROM examples AS e WHERE (time, serial) > (?1, ?2)"
               " AND (time, serial) <= (?3, ?4)" IS_AMID("node") IS_AMID("job"),
               "iiiii", from.time, from.serial, to.time, to.serial, pass ? INT64_MAX : TT_HOUR);
    note_deleted(db, tt_sql_change(db, drop), to);
    return to.serial != from.serial;
}

static void bound_examples(struct tt_database *db, int64_t rows) {
    if (excess_examples(db) <= 0)
        return;
    /* Where the newest that are to stay whole would fill all the room, half of it is theirs. */
    int64_t room = db->progress.examples - excess_examples(db);
    int64_t before = 0;
    if (db->is_file)
        before = tt_sql_number(
            db,
            tt_sql(db, "SELECT time FROM examples ORDER BY time DESC LIMIT 1 OFFSET ?", "i",
                   TT_MIN((int64_t)db->settings->keep_failures, room / 2)),
            0);
    /* Each example that comes may have to be looked at by both passes, and then be dropped. */
    for (int step = 0; step < 4 && excess_examples(db) > 0; step++)
        if (!thin(db, 0, rows, before) && !thin(db, 1, rows, before) &&
            !drop_examples(db, TT_MIN(rows, excess_examples(db)), INT64_MAX))
            db->progress.examples = 0; /* someone has deleted them by hand */
}

/* Marks have no index by time, which would double their size, so a sweep visits them all. */
static void bound_marks(struct tt_database *db, int64_t rows) {
    struct tt_history_progress *progress = &db->progress;
    int64_t kept = progress->kept_since[TT_SPANS - 1], now = tt_clock_wall();
    if (!db->is_sweeping) {
        if (!has_excess_marks(db) && kept - progress->marked_since < 6 * TT_HOUR)
            return;
        /* They are in no order of time, so the first thousand are a fair sample. */
        sqlite3_stmt *quartile = tt_sql(db,
                                        "SELECT time + 1 FROM (SELECT time FROM marks LIMIT 1000)"
                                        " ORDER BY time LIMIT 1 OFFSET 250",
                                        "");
        int64_t oldest = has_excess_marks(db) ? tt_sql_number(db, quartile, 0) : 0;
        progress->marked_since = TT_MAX(TT_MAX(kept, progress->marked_since), TT_MIN(oldest, now));
        db->swept_to = INT64_MIN;
    }
    int64_t from = db->swept_to;
    sqlite3_stmt *end =
        tt_sql(db, "SELECT unit FROM marks WHERE unit > ? ORDER BY unit LIMIT 1 OFFSET ?", "ii",
               from, rows);
    db->swept_to = tt_sql_number(db, end, INT64_MAX);
    db->is_sweeping = db->swept_to != INT64_MAX;
    progress->marks -=
        tt_sql_change(db, tt_sql(db, "DELETE FROM marks WHERE unit BETWEEN ? AND ? AND time < ?",
                                 "iii", from, db->swept_to, progress->marked_since));
}

static int64_t drop_tallies(struct tt_database *db, int level, int64_t rows) {
    int64_t span = tt_history_spans[level];
    int64_t kept = TT_MAX(db->progress.kept_since[level], db->progress.kept_since[TT_SPANS - 1]);
    return tt_sql_change(
        db, tt_sql(db,
                   "DELETE FROM tallies WHERE minutes = ?1 AND start < ?2 AND (start, job) <= ("
                   "SELECT start, job FROM (SELECT start, job FROM tallies"
                   " WHERE minutes = ?1 AND start < ?2 ORDER BY start, job LIMIT ?3)"
                   " ORDER BY start DESC, job DESC LIMIT 1)",
                   "iii", span / TT_MINUTE, tt_round_down(kept, span) / TT_MINUTE, rows));
}

#define OLD_ENTRIES                                                                                \
    "(SELECT id FROM entries WHERE since < ?1 AND until < ?1 ORDER BY since LIMIT ?2)"

static int64_t drop_entries(struct tt_database *db, int64_t rows) {
    int64_t kept = db->progress.kept_since[TT_SPANS - 1];
    tt_sql_change(db,
                  tt_sql(db, "DELETE FROM links WHERE entry IN " OLD_ENTRIES, "ii", kept, rows));
    return tt_sql_change(
        db, tt_sql(db, "DELETE FROM entries WHERE id IN " OLD_ENTRIES, "ii", kept, rows));
}

/* Only an entry that began before the oldest time that is kept can still need an older name. */
#define DROP_NAMES(column)                                                                         \
    "DELETE FROM " column "s WHERE id IN (SELECT id FROM " column "s WHERE used_at < ?1"           \
    " AND id NOT IN (SELECT " column " FROM entries WHERE since < ?2 UNION SELECT l." column       \
    " FROM entries JOIN links l ON entry = id WHERE since < ?2) LIMIT ?3)"

static int64_t drop_names(struct tt_database *db, int64_t rows) {
    int64_t kept = db->progress.kept_since[TT_SPANS - 1];
    /* The oldest tally may begin that much earlier, and `used_at` is renewed only hourly. */
    int64_t unused = kept - tt_history_spans[TT_SPANS - 1] - TT_HOUR;
    int64_t count = tt_sql_change(db, tt_sql(db, DROP_NAMES("job"), "iii", unused, kept, rows));
    return count + tt_sql_change(db, tt_sql(db, DROP_NAMES("node"), "iii", unused, kept, rows));
}

/* False once nothing is left that is older than `progress` allows. */
static bool drop_old_rows(struct tt_database *db, int64_t rows) {
    int64_t count = drop_examples(db, rows, db->progress.kept_since[TT_SPANS - 1]);
    for (int level = 0; level < TT_SPANS; level++)
        count += drop_tallies(db, level, level == TT_MINUTES ? 4 * rows : rows);
    count += drop_entries(db, rows);
    return count || drop_names(db, rows);
}

/* Gives up the oldest of one span, if it is older than `before`. */
static bool coarsen(struct tt_database *db, int level, int64_t before) {
    int64_t next_span = tt_history_spans[level + 1];
    sqlite3_stmt *first =
        tt_sql(db, "SELECT min(start) * 60000000000 FROM tallies WHERE minutes = ?", "i",
               tt_history_spans[level] / TT_MINUTE);
    int64_t kept = tt_round_up(tt_time_bounded(tt_sql_number(db, first, before)) + 1, next_span);
    if (kept > before || kept <= db->progress.kept_since[level])
        return false;
    for (; level >= 0; level--)
        db->progress.kept_since[level] = TT_MAX(db->progress.kept_since[level], kept);
    return true;
}

/* False if there is nothing left to give up. */
static bool make_room(struct tt_database *db, int64_t rows) {
    int64_t now = tt_clock_wall(), *kept = &db->progress.kept_since[TT_SPANS - 1];
    if (coarsen(db, TT_MINUTES, now - TT_HOUR) || coarsen(db, TT_HOURS, now - 24 * TT_HOUR) ||
        coarsen(db, TT_MINUTES, now + TT_HOUR) || coarsen(db, TT_HOURS, now + 6 * TT_HOUR) ||
        drop_examples(db, rows, INT64_MAX))
        return true;
    sqlite3_stmt *first = tt_sql(db,
                                 "SELECT min(time) FROM (SELECT min(start) * 60000000000 AS time"
                                 " FROM tallies WHERE minutes = 360 UNION SELECT * FROM (SELECT"
                                 " until FROM entries WHERE until ORDER BY since LIMIT 1))",
                                 "");
    int64_t oldest = TT_MAX(*kept, tt_time_bounded(tt_sql_number(db, first, now)));
    int64_t next = tt_round_up(oldest + 1 + TT_MAX(now - oldest, 0) / 32, TT_MINUTE);
    *kept = next <= now ? next : *kept;
    return next <= now;
}

void tt_history_forget_future(struct tt_database *db) {
    struct tt_history_progress *progress = &db->progress;
    if (TT_MAX(progress->kept_since[TT_SPANS - 1], progress->marked_since) > tt_clock_wall())
        progress->kept_since[TT_SPANS - 1] = progress->marked_since = oldest_allowed(db);
}

void tt_history_prune(struct tt_database *db, int64_t rows) {
    int64_t *kept = &db->progress.kept_since[TT_SPANS - 1], allowed = oldest_allowed(db);
    db->is_pruning |= allowed > *kept;
    *kept = TT_MAX(*kept, allowed);
    bound_examples(db, rows);
    bound_marks(db, 8 * rows);
    db->is_pruning = db->is_pruning && drop_old_rows(db, rows);
    if (!db->is_pruning && is_too_full(db))
        db->is_pruning = make_room(db, rows);
    if (must_shrink(db)) {
        tt_sql_change(db, tt_sql(db, "PRAGMA incremental_vacuum(64)", ""));
        db->is_pruning = true;
    }
}
