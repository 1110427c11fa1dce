#include "source/nomad/watch/subscription.h"

#include <stdlib.h>

/* Starting at the buffer's oldest entry races with its eviction, so that is not tried for ever. */
enum { TRIES_TO_RESUME = 3 };

#define FIRST_FRAME_WAIT (2 * TT_SECOND)

/* A stream that lasted this long was sound, whatever ended it. */
#define STEADY_STREAM (10 * TT_SECOND)

struct tt_nomad_subscription {
    struct tt_nomad_api *api;
    struct tt_nomad_cluster *cluster;
    struct tt_connection *connection;
    void (*on_change)(void *context, enum tt_stream_change change);
    void *context;

    struct tt_nomad_stream *streams;
    size_t count;
    struct tt_backoff backoff;
    int64_t reopen_at;
    bool distrusted;
    unsigned token_changes;  /* as they stood when the streams were opened */
    struct tt_error refusal; /* empty unless one waits to be settled */
};

static void after_first_frame(struct tt_nomad_subscription *subscription) {
    for (size_t i = 0; i < subscription->count; i++)
        if (!subscription->streams[i].healthy)
            return;
    *subscription->refusal.text = '\0';
    tt_connection_streaming(subscription->connection, tt_nomad_api_label(subscription->api), false);
}

static void after_end(struct tt_nomad_subscription *subscription,
                      const struct tt_nomad_stream *stream, bool was_healthy) {
    int64_t now = tt_clock_steady();
    if (was_healthy) {
        if (now - stream->opened_at >= TT_MIN(STEADY_STREAM, stream->idle_limit))
            subscription->backoff.failures = 0;
        tt_connection_lose_stream(subscription->connection, tt_nomad_api_label(subscription->api),
                                  stream->why_ended.text);
    } else {
        subscription->connection->health->streaming = false;
        subscription->refusal = stream->why_ended;
    }
    subscription->reopen_at = now + tt_backoff_next(&subscription->backoff);
}

static void on_stream_change(void *context, struct tt_nomad_stream *stream,
                             enum tt_stream_change change) {
    struct tt_nomad_subscription *subscription = context;
    if (change == TT_STREAM_HEALTHY)
        after_first_frame(subscription);
    else if (change != TT_STREAM_SKIPPED)
        after_end(subscription, stream, change == TT_STREAM_LOST);
    subscription->on_change(subscription->context, change);
}

static void open_stream(struct tt_nomad_subscription *subscription,
                        struct tt_nomad_stream *stream) {
    const struct tt_nomad_cluster *cluster = subscription->cluster;
    if (cluster->baseline)
        stream->last_index = 0;
    bool resumes = !cluster->baseline && subscription->backoff.failures < TRIES_TO_RESUME;
    tt_nomad_stream_open(stream, resumes ? TT_MAX(stream->last_index, cluster->floor) : 0);
    subscription->connection->health->streaming = false;
    tt_nomad_record_gap(subscription->cluster, false);
}

void tt_nomad_subscription_open(struct tt_nomad_subscription *subscription) {
    bool replaces =
        subscription->distrusted || subscription->token_changes != subscription->api->token.changes;
    if (!replaces && tt_clock_steady() < subscription->reopen_at)
        return;
    for (size_t i = 0; i < subscription->count; i++)
        if (replaces || !subscription->streams[i].request)
            open_stream(subscription, &subscription->streams[i]);
    subscription->distrusted = false;
    subscription->token_changes = subscription->api->token.changes;
}

void tt_nomad_subscription_distrust(struct tt_nomad_subscription *subscription) {
    subscription->distrusted = true;
}

void tt_nomad_subscription_start_over(struct tt_nomad_subscription *subscription) {
    subscription->distrusted = true;
    subscription->backoff.failures = 0;
}

bool tt_nomad_subscription_needs_opening(const struct tt_nomad_subscription *subscription) {
    for (size_t i = 0; i < subscription->count; i++)
        if (!subscription->streams[i].request)
            return true;
    return subscription->distrusted;
}

int64_t tt_nomad_subscription_reopens_at(const struct tt_nomad_subscription *subscription) {
    return subscription->reopen_at;
}

int64_t tt_nomad_subscription_awaited_until(const struct tt_nomad_subscription *subscription) {
    int64_t until = 0;
    for (size_t i = 0; i < subscription->count; i++) {
        const struct tt_nomad_stream *stream = &subscription->streams[i];
        if (stream->request && !stream->healthy)
            until = TT_MAX(until, stream->opened_at + FIRST_FRAME_WAIT);
    }
    return until;
}

void tt_nomad_subscription_settle_refusal(struct tt_nomad_subscription *subscription,
                                          bool nomad_works) {
    if (nomad_works && *subscription->refusal.text)
        tt_connection_polling(subscription->connection, "the list", subscription->refusal.text);
    *subscription->refusal.text = '\0';
}

struct tt_nomad_subscription *
tt_nomad_subscription_new(struct tt_nomad_api *api, struct tt_nomad_cluster *cluster,
                          struct tt_connection *connection, int64_t stream_timeout,
                          void (*on_change)(void *context, enum tt_stream_change change),
                          void *context) {
    const struct tt_names *namespaces = cluster->scope.namespaces;
    struct tt_nomad_subscription *subscription = tt_alloc(sizeof *subscription);
    *subscription = (struct tt_nomad_subscription){
        .api = api,
        .cluster = cluster,
        .connection = connection,
        .on_change = on_change,
        .context = context,
        .count = tt_nomad_stream_count(namespaces),
        .backoff = {.least = 250 * TT_MILLISECOND, .most = 20 * TT_SECOND},
    };
    subscription->streams = tt_alloc(subscription->count * sizeof *subscription->streams);
    for (size_t i = 0; i < subscription->count; i++)
        subscription->streams[i] =
            (struct tt_nomad_stream){.api = api,
                                     .cluster = cluster,
                                     .namespace = tt_nomad_stream_namespace(namespaces, i),
                                     .idle_limit = stream_timeout,
                                     .on_change = on_stream_change,
                                     .context = subscription};
    return subscription;
}

void tt_nomad_subscription_free(struct tt_nomad_subscription *subscription) {
    for (size_t i = 0; i < subscription->count; i++)
        tt_nomad_stream_close(&subscription->streams[i]);
    free(subscription->streams);
    free(subscription);
}
