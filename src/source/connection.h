/*
 * Whether a watcher can see its cluster. This keeps the health that the daemon reports, logs each
 * change once, and says how long to wait before trying again.
 */
#ifndef TASKTALLY_SOURCE_CONNECTION_H
#define TASKTALLY_SOURCE_CONNECTION_H

#include "tasktally/base/backoff.h"
#include "tasktally/base/log.h"
#include "tasktally/source/source.h"

/* Set the members up to `backoff`, and zero the rest. */
struct tt_connection {
    const char *subject; /* what is being read, for the log */
    struct tt_health *health;
    struct tt_backoff backoff;

    bool ever_streamed;
    struct tt_alarm blind, no_stream;
};

/* The server at `address` cannot be read. Gives the wait before the next try. */
int64_t tt_connection_go_blind(struct tt_connection *connection, const char *address,
                               const char *why);

/* The server answers well, so the next failure is retried promptly. */
void tt_connection_reset_backoff(struct tt_connection *connection);

/* A whole list or snapshot has been read. True the first time, and after each baseline. */
bool tt_connection_synced(struct tt_connection *connection, const char *address);

/* The last `length` of the scheduler's history cannot be read, so counts of it may be missing. */
void tt_connection_note_gap(struct tt_connection *connection, int64_t length);

/* Events are flowing. A stream that was only renewed as a precaution is no reconnection. */
void tt_connection_streaming(struct tt_connection *connection, const char *address, bool renewed);
void tt_connection_lose_stream(struct tt_connection *connection, const char *address,
                               const char *why);

/* There is no stream, though `polled` can be read. */
void tt_connection_polling(struct tt_connection *connection, const char *polled, const char *why);

/* Admits that so many were removed with no known end. `noun` is the scheduler's word for tasks. */
void tt_health_note_unseen_ends(struct tt_health *health, size_t count, const char *noun);

#endif
