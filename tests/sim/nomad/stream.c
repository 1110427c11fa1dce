/* The event stream: a buffer of the last hundred Raft entries, and its subscribers. */
#include "api.h"
#include "cluster.h"

#include <inttypes.h>
#include <stdlib.h>
#include <utlist.h>

enum { BUFFER_SIZE = 100 };

#define HEARTBEAT_INTERVAL (30 * TT_SECOND)

struct frame {
    uint64_t index;
    int namespace;
    struct tt_buf line;
};

struct subscription {
    struct subscription *prev, *next;
    struct connection *connection;
    int namespace;
    int namespace_count; /* when it began */
    int frames_unread;
    bool ended;
    struct sim_event heartbeat;
};

static struct frame buffer[BUFFER_SIZE];
static size_t frames_ever; /* the newest is at (frames_ever - 1) % BUFFER_SIZE */
static struct subscription *subscriptions;

static void send_text(struct subscription *subscription, struct tt_text text) {
    tt_buf_add(&subscription->connection->unread, text);
    connection_send(subscription->connection);
}

/* The socket stays open, and no heartbeat comes. Only the older version says why. */
static void end(struct subscription *subscription, const char *why) {
    bool speaks = why && !subscription->ended && cluster.version == NOMAD_1_6;
    subscription->ended = true;
    unschedule(&subscription->heartbeat);
    if (speaks) {
        subscription->connection->complete = true;
        send_text(subscription, tt_text_of(why));
    }
}

static bool wants(const struct subscription *subscription, const struct frame *frame) {
    if (subscription->namespace != ALL_NAMESPACES)
        return frame->namespace == subscription->namespace;
    /* The newer version turns "*" into the namespaces that exist at the time. */
    return cluster.version == NOMAD_1_6 || frame->namespace < subscription->namespace_count;
}

static void send_frame(struct subscription *subscription, const struct frame *frame) {
    const struct connection *connection = subscription->connection;
    if (subscription->ended || api.is_leaderless[connection->server] || !wants(subscription, frame))
        return;
    subscription->frames_unread = connection->unread.len ? subscription->frames_unread + 1 : 1;
    if (subscription->frames_unread > BUFFER_SIZE)
        end(subscription, "event dropped from buffer");
    else
        send_text(subscription, tt_buf_text(&frame->line));
}

/* The index is inclusive. One that has been evicted starts at the oldest entry, without a word. */
static void send_buffer(struct subscription *subscription, uint64_t index) {
    for (size_t i = frames_ever - TT_MIN(frames_ever, BUFFER_SIZE); i < frames_ever; i++)
        if (buffer[i % BUFFER_SIZE].index >= index || i + 1 == frames_ever)
            send_frame(subscription, &buffer[i % BUFFER_SIZE]);
}

static void beat(void *context) {
    struct subscription *subscription = context;
    schedule(&subscription->heartbeat, HEARTBEAT_INTERVAL);
    send_text(subscription, tt_text_of("{}\n"));
}

static bool is_denied(int namespace) {
    bool partly = api.hidden_namespace != NO_NAMESPACE && namespace == ALL_NAMESPACES;
    /* The older version gives all namespaces to a token that may read only some. */
    return api.token_is_refused || namespace == api.hidden_namespace ||
           (partly && cluster.version == NOMAD_1_11);
}

void stream_serve(struct connection *connection) {
    int namespace = api_namespace(connection);
    if (api.broker_is_off || is_denied(namespace)) {
        if (cluster.version == NOMAD_1_11)
            connection_reply(connection, 200, "");
        else
            connection_reply(connection, 500,
                             api.broker_is_off ? "EventBroker not configured"
                                               : "Permission denied");
        return;
    }
    struct subscription *subscription = connection->subscription = tt_alloc(sizeof *subscription);
    *subscription = (struct subscription){.connection = connection,
                                          .namespace = namespace,
                                          .namespace_count = cluster.namespace_count,
                                          .heartbeat = {.fire = beat, .context = subscription}};
    DL_APPEND(subscriptions, subscription);
    connection->status = 200;
    beat(subscription);
    send_buffer(subscription, connection_number(connection, "index"));
}

void stream_publish(const char *topic, int namespace, struct tt_text payload) {
    struct frame *frame = &buffer[frames_ever++ % BUFFER_SIZE];
    frame->index = cluster.raft_index;
    frame->namespace = namespace;
    frame->line.len = 0;
    tt_buf_printf(&frame->line,
                  "{\"Index\":%" PRIu64 ",\"Events\":[{\"Topic\":\"%s\",\"Payload\":{\"%s\":",
                  frame->index, topic, topic);
    tt_buf_add(&frame->line, payload);
    tt_buf_puts(&frame->line, "}}]}\n");
    for (struct subscription *each = subscriptions; each; each = each->next)
        send_frame(each, frame);
}

static bool is_on(const struct subscription *subscription, int server) {
    return server == ANY_SERVER || subscription->connection->server == server;
}

void stream_end_all(int server, enum stream_end how) {
    for (struct subscription *each = subscriptions; each; each = each->next) {
        if (!is_on(each, server))
            continue;
        end(each, how == BY_CLOSING_SUBSCRIPTION
                      ? "subscription closed by server, client should resubscribe"
                      : NULL);
        if (how != BY_CUTTING)
            continue;
        each->connection->unread.len /= 2;
        each->connection->failure = "Connection reset by peer";
        connection_send(each->connection);
    }
}

void stream_replay(int server) {
    for (struct subscription *each = subscriptions; each; each = each->next)
        if (is_on(each, server))
            send_buffer(each, 0);
}

void stream_empty_buffer(void) {
    frames_ever = 0;
}

void stream_forget(struct connection *connection) {
    struct subscription *subscription = connection->subscription;
    if (!subscription)
        return;
    DL_DELETE(subscriptions, subscription);
    unschedule(&subscription->heartbeat);
    free(subscription);
    connection->subscription = NULL;
}
