/* What waits to be written, and the database that it goes to. */
#ifndef TASKTALLY_STORE_HISTORY_QUEUE_H
#define TASKTALLY_STORE_HISTORY_QUEUE_H

#include "store/history/database.h"

/* A failure, or else an entry. All of it is owned. */
struct tt_queued {
    struct tt_queued *next;
    struct tt_logged_failure *failure;
    json_t *entry;
    size_t size; /* roughly, in memory */
    size_t key_len;
    char key[];
};

struct tt_history {
    struct tt_history_settings settings;
    char *path;
    struct tt_database *db;
    /* Those from `first` up to `unwritten` are only in memory, and are kept for the file. */
    struct tt_queued *first, *unwritten, *last;
    size_t kept_size, unwritten_size;
    json_t *watches; /* by scheduler */
    bool has_new_watch;
    struct tt_error fault;          /* empty unless the file is out of use */
    int64_t retry_at, locked_since; /* in steady time */
};

/* Each is called within a transaction. The second gives the number of rows that it wrote. */
void tt_history_write_failure(struct tt_database *db, const struct tt_logged_failure *failure);
size_t tt_history_write_entry(struct tt_database *db, struct tt_text key, json_t *entry);

/* A clock that was once far ahead must not make it refuse all that comes. */
void tt_history_forget_future(struct tt_database *db);

/* Whether tt_history_prune has anything to do. It deletes a few times `rows` at most. */
bool tt_history_must_prune(struct tt_database *db);
void tt_history_prune(struct tt_database *db, int64_t rows);

#endif
