#include "source/nomad/watch/watcher.h"

#include "source/baseline.h"
#include "source/nomad/watch/ping.h"
#include "source/nomad/watch/stream.h"
#include "source/nomad/watch/sync.h"

#include <stdlib.h>

/* At most one part in this many of the time is spent listing. */
enum { LIST_SHARE = 20 };

#define PING_INTERVAL (5 * TT_SECOND)
#define POLL_INTERVAL (2 * TT_SECOND)
#define SUBSCRIBE_WAIT (2 * TT_SECOND)
#define LONGEST_LIST_RETRY (15 * TT_SECOND)
#define STEADY_STREAM (10 * TT_SECOND)

struct watcher {
    struct tt_source source;
    struct tt_nomad_settings settings;
    struct tt_nomad_api *api;
    struct tt_nomad_cluster cluster;
    struct tt_nomad_lookups *lookups;
    struct tt_nomad_sync *sync;
    struct tt_nomad_usage *usage;
    struct tt_nomad_ping ping;
    struct tt_timer *ping_timer, *list_timer;
    struct tt_backoff api_backoff, stream_backoff, list_backoff, side_list_backoff;
    struct tt_alarm blind, no_stream;

    struct tt_nomad_stream *streams;
    size_t stream_count;
    int64_t reopen_at;
    bool ever_streamed, resubscribe, refusal_unlogged;
    struct tt_error refusal;
    unsigned token_changes;

    bool gap; /* the stream was not open all the time since the last list began */
    bool list_wanted, check_wanted;
    uint64_t unexplained_index;
    struct tt_sync_plan plan;
    int64_t all_lists_due_at, list_free_at, list_credit, list_retry_at, last_list_took;
};

static size_t streams_open(const struct watcher *w, bool healthy_only) {
    size_t count = 0;
    for (size_t i = 0; i < w->stream_count; i++)
        count += healthy_only ? w->streams[i].healthy : w->streams[i].request != NULL;
    return count;
}

/* Subscribing comes first, so that nothing falls between the list and the stream. */
static int64_t subscribed_at(const struct watcher *w) {
    int64_t at = 0;
    for (size_t i = 0; i < w->stream_count; i++)
        if (w->streams[i].request && !w->streams[i].healthy)
            at = TT_MAX(at, w->streams[i].opened_at + SUBSCRIBE_WAIT);
    return at;
}

static void plan_list(struct watcher *w) {
    int64_t due = TT_MAX(w->all_lists_due_at, w->list_free_at);
    if (w->gap || w->cluster.baseline) /* a repair may borrow one list's time */
        due = w->list_free_at - w->list_credit;
    else if (w->list_wanted || w->check_wanted)
        due = w->list_free_at;
    due = TT_MAX(due, TT_MAX(w->list_retry_at, subscribed_at(w)));
    tt_timer_set(w->list_timer, due - tt_clock_steady());
}

static void on_list_timer(void *context) {
    struct watcher *w = context;
    if (tt_nomad_sync_busy(w->sync) || w->ping.busy || w->api_backoff.failures)
        return; /* each of these plans the list again when it ends */
    bool streaming = w->source.health.streaming;
    bool periodic = tt_clock_steady() >= w->all_lists_due_at;
    w->plan = (struct tt_sync_plan){.slim = streaming && !w->gap && !w->list_wanted,
                                    .everything = w->gap || periodic,
                                    .after_gap = w->gap || !streaming};
    w->gap = w->list_wanted = w->check_wanted = false;
    tt_nomad_sync_start(w->sync, w->plan);
}

static void open_streams(struct watcher *w) {
    for (size_t i = 0; w->resubscribe && i < w->stream_count; i++)
        tt_nomad_stream_close(&w->streams[i]);
    if (!w->resubscribe && tt_clock_steady() < w->reopen_at)
        return;
    for (struct tt_nomad_stream *stream = w->streams; stream < w->streams + w->stream_count;
         stream++) {
        if (stream->request)
            continue;
        /* Starting at the buffer's oldest entry races with its eviction, so that is not tried for
         * ever. */
        bool from_now = w->cluster.baseline || w->stream_backoff.failures > 2;
        stream->last_index = w->cluster.baseline ? 0 : stream->last_index;
        tt_nomad_stream_open(stream, from_now ? 0 : TT_MAX(stream->last_index, w->cluster.floor));
        w->source.health.streaming = false;
    }
    w->resubscribe = false;
    w->token_changes = w->api->token.changes;
}

static void log_refusal(struct watcher *w) {
    if (w->refusal_unlogged)
        tt_alarm_raise(&w->no_stream,
                       "no event stream from Nomad, so the list is polled instead: %s",
                       w->refusal.text);
    w->refusal_unlogged = false;
}

static void on_stream_healthy(struct watcher *w) {
    w->source.health.synced = false;
    w->gap = true;
    if (streams_open(w, true) < w->stream_count)
        return;
    w->source.health.streaming = true;
    w->source.health.reconnects += w->ever_streamed;
    w->ever_streamed = true;
    w->refusal_unlogged = false;
    tt_alarm_clear(&w->no_stream, "the event stream from %s is back", tt_nomad_api_label(w->api));
}

static void on_stream_ended(struct watcher *w, const struct tt_nomad_stream *stream,
                            bool was_healthy) {
    w->source.health.streaming = false;
    if (was_healthy) {
        if (tt_clock_steady() - stream->opened_at >= TT_MIN(STEADY_STREAM, stream->idle_limit))
            w->stream_backoff.failures = 0;
        tt_alarm_raise(&w->no_stream, "lost the event stream from %s: %s",
                       tt_nomad_api_label(w->api), stream->why_ended.text);
    } else {
        /* Logged only once the list is seen to work: otherwise all of Nomad is down. */
        w->refusal = stream->why_ended;
        w->refusal_unlogged = true;
        if (w->source.health.connected && !tt_nomad_sync_busy(w->sync))
            tt_nomad_api_fail_over(w->api);
    }
    int64_t wait = tt_backoff_next(&w->stream_backoff);
    w->reopen_at = tt_clock_steady() + wait;
    if (!w->api_backoff.failures)
        tt_timer_hasten(w->ping_timer, TT_MIN(wait, POLL_INTERVAL));
}

static void on_stream_change(void *context, struct tt_nomad_stream *stream,
                             enum tt_stream_change change) {
    struct watcher *w = context;
    if (change == TT_STREAM_HEALTHY)
        on_stream_healthy(w);
    else if (change == TT_STREAM_SKIPPED)
        w->list_wanted = true;
    else
        on_stream_ended(w, stream, change == TT_STREAM_LOST);
    plan_list(w);
}

static void go_blind(struct watcher *w, const struct tt_nomad_pager *failure) {
    tt_alarm_raise(
        &w->blind, "blind: cannot read Nomad at %s: %s%s", tt_nomad_api_label(w->api),
        failure->error.text,
        failure->denied ? "; the token needs read-job, and `tasktally check` prints a policy" : "");
    tt_nomad_sync_stop(w->sync);
    w->source.health.connected = w->source.health.synced = false;
    w->gap = true;
    /* A server that is only busy keeps its stream; after any other fault the stream may be a dead
     * one. */
    w->resubscribe |= failure->status != 429;
    w->refusal_unlogged = false;
    if (!failure->went_back)
        tt_nomad_api_fail_over(w->api);
    int64_t wait = tt_backoff_next(&w->api_backoff);
    tt_timer_set(w->ping_timer,
                 TT_MAX(wait, failure->retry_after) + (failure->went_back ? TT_SECOND : 0));
}

static void start_new_history(struct watcher *w, const char *why) {
    tt_log(TT_WARN, "%s: taking a new silent baseline", why);
    tt_nomad_sync_stop(w->sync);
    tt_nomad_begin_baseline(&w->cluster, TT_NEW_HISTORY_BASELINE);
    w->resubscribe = true;
    w->stream_backoff.failures = 0;
}

static void carry_on(struct watcher *w) {
    w->api_backoff.failures = 0;
    w->resubscribe |= w->token_changes != w->api->token.changes;
    open_streams(w);
    plan_list(w);
    int64_t interval = streams_open(w, false) < w->stream_count
                           ? TT_MIN(POLL_INTERVAL, w->reopen_at - tt_clock_steady())
                           : PING_INTERVAL;
    tt_timer_set(w->ping_timer, TT_MIN(interval, w->settings.scope.max_catch_up / 4));
}

static void heed_index(struct watcher *w, uint64_t index) {
    if (!w->source.health.streaming) {
        w->list_wanted |= index != w->cluster.floor;
        return;
    }
    /* Garbage collection, a new namespace or a dead stream; or just another namespace's work. */
    w->check_wanted |=
        w->unexplained_index > w->cluster.high && w->settings.scope.namespaces->list.count == 0;
    w->unexplained_index = index;
}

static void on_ping(void *context, enum tt_ping_result result) {
    struct watcher *w = context;
    if (result == TT_PING_FAILED) {
        go_blind(w, &w->ping.pager);
        return;
    }
    if (result == TT_PING_REWOUND)
        start_new_history(
            w, "Nomad's index has gone back, as after a restored snapshot or on another cluster");
    else if (result == TT_PING_STRANGER)
        start_new_history(w, "this is another Nomad cluster, with none of the known nodes");
    else
        heed_index(w, w->ping.pager.first_index);
    tt_nomad_contact(&w->cluster);
    log_refusal(w);
    carry_on(w);
}

static void on_ping_timer(void *context) {
    struct watcher *w = context;
    bool reconnecting = w->resubscribe || streams_open(w, false) < w->stream_count;
    if (w->ping.busy)
        return;
    if (tt_nomad_sync_busy(w->sync)) /* its pages tell as much */
        tt_timer_set(w->ping_timer, reconnecting ? 100 * TT_MILLISECOND : TT_SECOND);
    else if (w->cluster.baseline == TT_FIRST_BASELINE && w->cluster.high == 0 &&
             !w->api_backoff.failures)
        carry_on(w); /* there is no history to check */
    else
        tt_nomad_ping_take(&w->ping, reconnecting && (!w->source.health.connected ||
                                                      tt_clock_steady() >= w->reopen_at));
}

/* Lists that failed are tried again before the next resync, at growing intervals. */
static void plan_all_lists(struct watcher *w, bool incomplete) {
    int64_t wait = w->settings.resync_interval;
    if (incomplete)
        wait = tt_backoff_next(&w->side_list_backoff);
    else
        w->side_list_backoff.failures = 0;
    w->all_lists_due_at = tt_clock_steady() + wait;
}

static void on_synced(struct watcher *w, bool incomplete) {
    struct tt_health *health = &w->source.health;
    tt_alarm_clear(&w->blind, "Nomad at %s can be read again", tt_nomad_api_label(w->api));
    if (!health->surveyed)
        tt_log(TT_INFO, "in sync with Nomad: %zu allocations known",
               tt_table_count(tt_tracker_units(w->source.tracker)));
    log_refusal(w);
    health->connected = health->surveyed = true;
    health->synced = !w->gap;
    health->synced_at = tt_clock_steady();
    health->resyncs++;
    w->list_backoff.failures = 0;
    if (w->plan.everything)
        plan_all_lists(w, incomplete);
}

/* One list that waited for an election, or for this process, says nothing of the servers' load. */
static void charge_for_list(struct watcher *w, int64_t took) {
    int64_t work = w->last_list_took ? TT_MIN(took, 4 * w->last_list_took + TT_SECOND / 2) : took;
    w->last_list_took = took;
    w->list_credit = LIST_SHARE * work;
    w->list_free_at = TT_MAX(w->list_free_at, tt_clock_steady() - work) + w->list_credit;
}

static void on_sync_done(void *context, const struct tt_sync_report *report) {
    struct watcher *w = context;
    int64_t now = tt_clock_steady();
    if (report->result == TT_SYNC_FAILED) {
        /* A server may answer the ping, and still be too busy for a whole list. If a long list
         * keeps failing, the waits grow until it too keeps to its share of the time. */
        w->list_backoff.most = TT_MAX(LONGEST_LIST_RETRY, LIST_SHARE * report->took);
        if (report->took || !report->failure->unreachable)
            w->list_retry_at = now + tt_backoff_next(&w->list_backoff);
        go_blind(w, report->failure);
        return;
    }
    charge_for_list(w, report->took);
    if (report->result == TT_SYNC_DONE) {
        on_synced(w, report->incomplete);
        plan_list(w);
        return;
    }
    if (report->result == TT_SYNC_REWOUND)
        start_new_history(w, "an allocation has gone back in time, as after a restored snapshot");
    else
        tt_log(TT_WARN, "the event stream has missed changes, as it does for a new namespace or "
                        "when it dies silently: subscribing again");
    w->resubscribe = w->gap = true;
    carry_on(w);
}

static void emit_gauges(struct tt_source *source, const struct tt_outlet *outlet) {
    struct watcher *w = (struct watcher *)source;
    if (w->usage)
        tt_nomad_usage_emit(w->usage, outlet);
}

static void destroy(struct tt_source *source) {
    struct watcher *w = (struct watcher *)source;
    tt_contact_end(&w->cluster.contact, source->health.connected);
    for (size_t i = 0; i < w->stream_count; i++)
        tt_nomad_stream_close(&w->streams[i]);
    tt_nomad_usage_free(w->usage);
    tt_nomad_ping_stop(&w->ping);
    tt_nomad_sync_free(w->sync);
    tt_nomad_lookups_free(w->lookups);
    tt_nomad_cluster_free(&w->cluster);
    tt_timer_free(w->ping_timer);
    tt_timer_free(w->list_timer);
    free(w->streams);
    free(w);
}

struct tt_source *tt_nomad_watcher_new(struct tt_nomad_api *api, struct tt_tracker *tracker,
                                       const struct tt_nomad_settings *settings) {
    struct watcher *w = tt_alloc(sizeof *w);
    struct event_base *loop = tt_http_loop(api->http);
    const struct tt_names *namespaces = settings->scope.namespaces;
    w->source = (struct tt_source){.tracker = tracker, .emit_gauges = emit_gauges, .free = destroy};
    w->settings = *settings;
    w->api = api;
    tt_nomad_cluster_init(&w->cluster, tracker, &w->source.health, settings->scope);
    w->lookups =
        tt_nomad_lookups_new(api, &w->cluster, settings->with_usage, settings->with_region);
    w->sync = tt_nomad_sync_new(api, &w->cluster, w->lookups, on_sync_done, w);
    w->usage = settings->with_usage ? tt_nomad_usage_new(api, tracker, settings->usage) : NULL;
    w->ping = (struct tt_nomad_ping){
        .api = api, .cluster = &w->cluster, .lookups = w->lookups, .done = on_ping, .context = w};
    w->api_backoff = (struct tt_backoff){.least = 250 * TT_MILLISECOND, .most = 8 * TT_SECOND};
    w->stream_backoff = (struct tt_backoff){.least = 250 * TT_MILLISECOND, .most = 20 * TT_SECOND};
    w->list_backoff = (struct tt_backoff){.least = 250 * TT_MILLISECOND};
    w->side_list_backoff = (struct tt_backoff){
        .least = TT_SECOND, .most = TT_MAX(TT_SECOND, settings->resync_interval)};
    w->stream_count = tt_nomad_stream_count(namespaces);
    w->streams = tt_alloc(w->stream_count * sizeof *w->streams);
    for (size_t i = 0; i < w->stream_count; i++)
        w->streams[i] =
            (struct tt_nomad_stream){.api = api,
                                     .cluster = &w->cluster,
                                     .namespace = tt_nomad_stream_namespace(namespaces, i),
                                     .idle_limit = settings->stream_timeout,
                                     .on_change = on_stream_change,
                                     .context = w};
    w->gap = true;
    w->ping_timer = tt_timer_new(loop, on_ping_timer, w);
    w->list_timer = tt_timer_new(loop, on_list_timer, w);
    tt_timer_set(w->ping_timer, 0);
    return &w->source;
}
