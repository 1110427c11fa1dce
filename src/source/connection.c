#include "source/connection.h"

int64_t tt_connection_go_blind(struct tt_connection *connection, const char *address,
                               const char *why) {
    tt_alarm_raise(&connection->blind, "blind: cannot read %s at %s: %s", connection->subject,
                   address, why);
    if (connection->health->connected || !connection->health->failed_tries)
        connection->health->blind_since = tt_clock_wall();
    connection->health->connected = connection->health->synced = false;
    connection->health->failed_tries++;
    return tt_backoff_next(&connection->backoff);
}

void tt_connection_reset_backoff(struct tt_connection *connection) {
    connection->backoff.failures = 0;
}

bool tt_connection_synced(struct tt_connection *connection, const char *address) {
    struct tt_health *health = connection->health;
    bool first = !health->surveyed;
    tt_alarm_clear(&connection->blind, "%s at %s can be read again", connection->subject, address);
    health->connected = health->synced = health->surveyed = true;
    health->synced_at = tt_clock_steady();
    if (first)
        health->surveyed_at = health->synced_at;
    health->resyncs++;
    health->failed_tries = 0;
    return first;
}

void tt_connection_streaming(struct tt_connection *connection, const char *address, bool renewed) {
    tt_alarm_clear(&connection->no_stream, "the event stream from %s is back", address);
    tt_log(TT_DEBUG, "the event stream from %s is open", address);
    connection->health->streaming = true;
    connection->health->reconnects += connection->ever_streamed && !renewed;
    connection->ever_streamed = true;
}

void tt_connection_lose_stream(struct tt_connection *connection, const char *address,
                               const char *why) {
    connection->health->streaming = false;
    tt_alarm_raise(&connection->no_stream, "lost the event stream from %s: %s", address, why);
}

void tt_connection_polling(struct tt_connection *connection, const char *polled, const char *why) {
    connection->health->streaming = false;
    tt_alarm_raise(&connection->no_stream, "no event stream from %s, so %s is polled instead: %s",
                   connection->subject, polled, why);
}

void tt_connection_note_gap(struct tt_connection *connection, int64_t length) {
    struct tt_health *health = connection->health;
    /* Nobody needs a long gap's length to the millisecond. */
    length -= length % (length < 10 * TT_SECOND ? TT_MILLISECOND : TT_SECOND);
    health->gaps++;
    health->gap_until = tt_clock_wall();
    health->gap_since = health->gap_until - length;
    tt_log(TT_WARN, "a gap of %s in the history of %s cannot be read, so counts may be missing",
           tt_duration_format(length).text, connection->subject);
}

void tt_health_note_unseen_ends(struct tt_health *health, size_t count, const char *noun) {
    if (count == 0)
        return;
    health->dropped += count;
    tt_log(TT_WARN,
           "%zu %s were removed while their changes could not be seen, so they count as "
           "destroyed, but neither as complete nor as failed",
           count, noun);
}
