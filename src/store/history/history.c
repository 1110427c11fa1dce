/* Writes the queue in small transactions, and moves between the file and memory. */
#include "store/history/queue.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define TURN (25 * TT_MILLISECOND)
#define RETRY (10 * TT_SECOND)
#define LOCK_PATIENCE (5 * TT_SECOND)

/* These are bytes of the queue. */
enum {
    STORM = 512 << 10,
    MOST_UNWRITTEN = 8 << 20,
    MOST_KEPT = 16 << 20,
    ENTRY_SIZE = 2048,
    LINK_SIZE = 400
};

char *tt_history_path(const char *state_path) {
    return tt_format("%s.history", state_path);
}

static void drop_first(struct tt_history *history) {
    struct tt_queued *first = history->first;
    history->first = first->next;
    history->kept_size -= first->size;
    tt_logged_failure_free(first->failure);
    json_decref(first->entry);
    free(first);
}

static void write_watches(struct tt_history *history, struct tt_database *db) {
    const char *scheduler;
    json_t *until;
    json_object_foreach(history->watches, scheduler, until) {
        tt_sql_change(db, tt_sql(db, "REPLACE INTO watches VALUES (?, ?)", "si", scheduler,
                                 (int64_t)json_integer_value(until)));
    }
}

static void read_watches(struct tt_history *history) {
    sqlite3_stmt *row = tt_sql(history->db, "SELECT scheduler, until FROM watches", "");
    while (tt_sql_row(history->db, row))
        json_object_set_new(history->watches, tt_sql_text(row, 0),
                            json_integer(tt_time_bounded(sqlite3_column_int64(row, 1))));
}

/* One transaction, small enough for the share that the log has of the bound. */
static bool write_piece(struct tt_history *history, struct tt_database *db,
                        struct tt_queued **next) {
    size_t most = db->is_file ? (size_t)TT_MIN(db->size >> 19, 256) : 512;
    tt_database_pace(db, history->unwritten_size > STORM);
    tt_database_begin(db);
    if (db->fault)
        return false;
    tt_history_forget_future(db);
    for (size_t rows = 0; *next && rows < most; *next = (*next)->next) {
        const struct tt_queued *item = *next;
        if (item->failure)
            tt_history_write_failure(db, item->failure);
        rows += item->failure ? 1
                              : tt_history_write_entry(
                                    db, (struct tt_text){item->key, item->key_len}, item->entry);
    }
    write_watches(history, db);
    tt_history_prune(db, (int64_t)most);
    return tt_database_commit(db);
}

static void pass_written(struct tt_history *history, const struct tt_queued *next) {
    for (; history->unwritten != next; history->unwritten = history->unwritten->next) {
        history->unwritten_size -= history->unwritten->size;
        history->kept_size += history->unwritten->size;
    }
    while (history->first != next && history->kept_size > (*history->fault.text ? MOST_KEPT : 0))
        drop_first(history);
    history->has_new_watch = false;
}

static void set_aside(const char *path) {
    static const char *const endings[] = {"", "-wal", "-shm"};
    for (size_t i = 0; i < TT_COUNT_OF(endings); i++) {
        char *from = tt_format("%s%s", path, endings[i]),
             *to = tt_format("%s.damaged%s", path, endings[i]);
        if (rename(from, to) != 0)
            unlink(to);
        free(from);
        free(to);
    }
}

/* Closes a file that has failed, and says why. */
static void give_up(struct tt_history *history, struct tt_database *file) {
    bool is_damaged = file->fault == SQLITE_CORRUPT || file->fault == SQLITE_NOTADB;
    bool is_news = !*history->fault.text;
    tt_fail(&history->fault, "cannot use the history %s: %s%s", history->path, file->why.text,
            is_damaged ? "; it is set aside as .damaged" : "");
    history->retry_at = tt_clock_steady() + RETRY;
    tt_database_close(file);
    if (is_damaged)
        set_aside(history->path);
    if (is_news || is_damaged)
        tt_log(TT_WARN, "%s; keeping the history in memory meanwhile", history->fault.text);
}

/* The file counts as mended only once it has taken a first piece of what it missed. */
static void retry_file(struct tt_history *history) {
    struct tt_database *file = tt_database_open(history->path, &history->settings, true);
    struct tt_queued *next = history->first;
    if (!write_piece(history, file, &next)) {
        give_up(history, file);
        return;
    }
    tt_log(TT_INFO, "the history is kept in %s again", history->path);
    tt_database_close(history->db);
    history->db = file;
    *history->fault.text = '\0';
    history->unwritten = history->first;
    history->unwritten_size += history->kept_size;
    history->kept_size = 0;
    pass_written(history, next);
}

/* Someone's brief write with sqlite3 is no reason to leave the file. */
static bool waits_for_lock(struct tt_history *history) {
    struct tt_database *db = history->db;
    if (db->fault != SQLITE_BUSY || !sqlite3_get_autocommit(db->handle))
        return false;
    if (!history->locked_since)
        history->locked_since = tt_clock_steady();
    if (tt_clock_steady() - history->locked_since > LOCK_PATIENCE ||
        history->unwritten_size > MOST_UNWRITTEN)
        return false;
    db->fault = 0;
    return true;
}

/* False if it has to wait. */
static bool take_step(struct tt_history *history) {
    struct tt_queued *next = history->unwritten;
    if (write_piece(history, history->db, &next)) {
        pass_written(history, next);
    } else if (waits_for_lock(history)) {
        return false;
    } else if (history->db->is_file) {
        give_up(history, history->db);
        history->db = tt_database_open(NULL, &history->settings, true);
    } else {
        tt_log(TT_ERROR, "the history in memory begins again: %s", history->db->why.text);
        pass_written(history, next);
        tt_database_close(history->db);
        history->db = tt_database_open(NULL, &history->settings, true);
        return false;
    }
    history->locked_since = 0;
    return true;
}

static bool has_work(struct tt_history *history) {
    return history->unwritten || history->has_new_watch || tt_history_must_prune(history->db) ||
           history->db->fault;
}

bool tt_history_work(struct tt_history *history) {
    int64_t began = tt_clock_steady();
    if (*history->fault.text && began >= history->retry_at)
        retry_file(history);
    while (has_work(history)) {
        if (tt_clock_steady() - began > TURN)
            return true;
        if (!take_step(history))
            break;
    }
    return false;
}

/* If more comes than the loop's turns can write, whoever brings it is slowed, and none is lost. */
static void enqueue(struct tt_history *history, struct tt_queued *item) {
    *(history->first ? &history->last->next : &history->first) = item;
    history->last = item;
    if (!history->unwritten)
        history->unwritten = item;
    history->unwritten_size += item->size;
    if (history->unwritten_size > MOST_UNWRITTEN)
        take_step(history);
}

static void take_failure(void *history, struct tt_logged_failure *failure) {
    struct tt_queued *item = tt_alloc(sizeof *item);
    *item = (struct tt_queued){.failure = failure, .size = sizeof *item + failure->size};
    enqueue(history, item);
}

void tt_history_put(struct tt_history *history, struct tt_text key, json_t *entry) {
    struct tt_queued *item = tt_alloc(sizeof *item + key.len);
    size_t links = json_array_size(json_object_get(entry, "all_jobs")) +
                   json_array_size(json_object_get(entry, "all_nodes"));
    *item = (struct tt_queued){
        .entry = entry, .size = ENTRY_SIZE + links * LINK_SIZE, .key_len = key.len};
    if (key.len)
        memcpy(item->key, key.data, key.len);
    enqueue(history, item);
}

void tt_history_note_watched(struct tt_history *history, const char *scheduler, int64_t until) {
    json_object_set_new(history->watches, scheduler, json_integer(until));
    history->has_new_watch = true;
}

int64_t tt_history_watched_until(const struct tt_history *history, const char *scheduler) {
    return json_integer_value(json_object_get(history->watches, scheduler));
}

struct tt_history_health tt_history_health(const struct tt_history *history) {
    const struct tt_database *db = history->db;
    const char *fault = db->fault ? db->why.text : history->fault.text;
    struct tt_history_health health = {
        .is_in_file = db->is_file,
        .fault = *fault ? fault : NULL,
        .kept_since = TT_MAX(db->progress.created_at, db->progress.kept_since[TT_QUARTER_DAYS]),
        .whole_since = db->progress.whole_since};
    const char *scheduler;
    json_t *until;
    json_object_foreach(history->watches, scheduler, until) {
        health.watched_until = TT_MAX(health.watched_until, json_integer_value(until));
    }
    return health;
}

static struct tt_history *open_either(const struct tt_history_settings *settings, bool to_write) {
    struct tt_history *history = tt_alloc(sizeof *history);
    history->settings = *settings;
    history->settings.path = history->path = tt_strdup(settings->path);
    history->watches = tt_need(json_object());
    history->db = tt_database_open(history->path, &history->settings, to_write);
    read_watches(history);
    return history;
}

struct tt_history *tt_history_open(const struct tt_history_settings *settings) {
    struct tt_history *history = open_either(settings, true);
    if (history->db->fault && history->path) {
        give_up(history, history->db);
        history->db = tt_database_open(NULL, &history->settings, true);
    }
    if (settings->failures) {
        settings->failures->take = take_failure;
        settings->failures->context = history;
    }
    return history;
}

static void release(struct tt_history *history) {
    while (history->first)
        drop_first(history);
    tt_database_close(history->db);
    json_decref(history->watches);
    free(history->path);
    free(history);
}

struct tt_history *tt_history_open_to_read(const char *path, bool messages,
                                           struct tt_error *error) {
    struct tt_history *history =
        open_either(&(struct tt_history_settings){.path = path, .messages = messages}, false);
    if (!history->db->fault)
        return history;
    tt_fail(error, "cannot read the history %s: %s", path, history->db->why.text);
    release(history);
    return NULL;
}

void tt_history_close(struct tt_history *history) {
    if (!history)
        return;
    if (*history->fault.text && history->first)
        retry_file(history);
    while (history->db->is_file && (history->unwritten || history->has_new_watch) &&
           take_step(history)) {
    }
    release(history);
}
