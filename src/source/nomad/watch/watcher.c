#include "source/nomad/watch/watcher.h"

#include "source/list_budget.h"
#include "source/nomad/usage/sampler.h"
#include "source/nomad/watch/check_reader.h"
#include "source/nomad/watch/ping.h"
#include "source/nomad/watch/subscription.h"
#include "source/nomad/watch/sync.h"

#include <assert.h>
#include <stdlib.h>

#define PING_INTERVAL (5 * TT_SECOND)
#define POLL_INTERVAL (2 * TT_SECOND) /* between pings while there is no stream */

/* The stream runs beside all of these. Only one ping or one sync is under way at a time. */
enum state {
    IDLE,
    PINGING,
    SYNCING,
    BACKING_OFF, /* Nomad has failed, and nothing is asked of it until the next ping */
    RETRYING,    /* that ping is under way */
};

/* Why a sync is wanted before the next regular one. Each includes those before it. */
enum need {
    NEEDS_NOTHING,
    NEEDS_CHECK,       /* there is a sign of a removal, such as an index that no event had */
    NEEDS_TASK_STATES, /* changes of allocations have surely been missed */
    NEEDS_REPAIR,      /* the stream has had a gap, so anything may have been missed */
};

struct watcher {
    struct tt_source source;
    const struct tt_watch_settings *settings;
    struct tt_nomad_api *api;
    struct tt_nomad_cluster cluster;
    struct tt_connection connection;
    struct tt_nomad_subscription subscription;
    struct tt_nomad_nodes *nodes;
    struct tt_check_reader checks;
    struct tt_nomad_usage *usage; /* or NULL */

    enum state state;
    struct tt_nomad_ping ping;
    struct tt_timer *ping_timer;
    uint64_t pinged_index;
    int64_t known_until; /* the steady time up to which every change has been seen; or 0 */

    enum need need;
    struct tt_nomad_sync *sync;
    struct tt_timer *sync_timer;
    struct tt_list_budget budget;
    bool is_resync, is_check; /* what the sync under way is for; it may be both, or neither */
    int64_t resync_at;
    /* While the stream is trusted, a resync and a check each list all only from these times. */
    int64_t resync_paid_at, check_paid_at;
    struct tt_backoff incomplete_syncs;
};

static void need(struct watcher *w, enum need need) {
    w->need = TT_MAX(w->need, need);
}

static void schedule_sync(struct watcher *w) {
    bool urgent = w->need == NEEDS_REPAIR || w->cluster.baseline;
    int64_t due = tt_list_budget_next(&w->budget, urgent);
    if (!urgent && w->need == NEEDS_NOTHING)
        due = TT_MAX(due, w->resync_at);
    else if (!urgent && w->need == NEEDS_CHECK)
        due = TT_MAX(due, TT_MIN(w->resync_at, w->check_paid_at));
    /* Subscribing comes first, so that nothing falls between the list and the stream. */
    due = TT_MAX(due, tt_nomad_subscription_awaited_until(&w->subscription));
    tt_timer_set(w->sync_timer, due - tt_clock_steady());
}

static void start_sync(void *context) {
    struct watcher *w = context;
    if (w->state != IDLE)
        return; /* every way back to IDLE schedules the sync again */
    int64_t now = tt_clock_steady();
    /* Only a list with task states can show that a bad record has become readable. */
    if (tt_table_count(&w->cluster.unreadable) && now >= w->resync_at)
        need(w, NEEDS_TASK_STATES);
    bool streaming = w->source.health.streaming, after_gap = w->need == NEEDS_REPAIR;
    bool slim = streaming && w->need < NEEDS_TASK_STATES;
    w->is_resync = after_gap || now >= w->resync_at;
    w->is_check = w->need == NEEDS_CHECK && now >= w->check_paid_at;
    bool is_paid = !slim || now >= w->resync_paid_at;
    struct tt_sync_plan plan = {.slim = slim,
                                .newest_only = !is_paid && !w->is_check,
                                .everything =
                                    w->is_resync && (is_paid || w->incomplete_syncs.failures),
                                .after_gap = after_gap || !streaming,
                                .polls = !streaming && !after_gap};
    if (!plan.newest_only)
        w->need = NEEDS_NOTHING;
    w->state = SYNCING;
    tt_nomad_sync_start(w->sync, plan);
}

/* Nomad works: open the streams that are due, and plan the next sync and the next ping. */
static void resume(struct watcher *w) {
    w->state = IDLE;
    tt_connection_reset_backoff(&w->connection);
    tt_nomad_subscription_open(&w->subscription);
    schedule_sync(w);
    int64_t interval = PING_INTERVAL;
    if (tt_nomad_subscription_needs_opening(&w->subscription))
        interval = TT_MIN(POLL_INTERVAL, w->subscription.reopen_at - tt_clock_steady());
    tt_timer_set(w->ping_timer, TT_MIN(interval, w->settings->max_catch_up / 4));
}

static void go_blind(struct watcher *w, const struct tt_nomad_pager *failure) {
    struct tt_error why;
    tt_fail(&why, "%s%s", failure->error.text,
            failure->denied ? "; the token needs read-job, and `tasktally check` prints a policy"
                            : "");
    int64_t wait = tt_connection_go_blind(&w->connection, tt_nomad_api_label(w->api), why.text);
    wait = TT_MAX(wait, failure->retry_after);
    w->state = BACKING_OFF;
    need(w, NEEDS_REPAIR);
    /* A server that is only busy keeps its stream. After any other fault, that may be dead. */
    if (failure->status != 429)
        w->subscription.distrusted = true;
    tt_nomad_subscription_settle_refusal(&w->subscription, false);
    /* An index that went back is believed only if the same server says so again, a little later. */
    if (failure->went_back)
        wait += TT_SECOND;
    else
        tt_servers_fail_over(&w->api->servers);
    tt_timer_set(w->ping_timer, wait);
}

static void start_new_history(struct watcher *w, const char *why) {
    tt_log(TT_WARN, "%s: taking a new silent baseline", why);
    tt_nomad_begin_baseline(&w->cluster, TT_NEW_HISTORY_BASELINE);
    w->subscription.distrusted = true;
    w->subscription.backoff.failures = 0; /* they were another history's */
}

static void on_stream_change(void *context, struct tt_nomad_stream *stream,
                             enum tt_stream_change change) {
    struct watcher *w = context;
    tt_nomad_subscription_note(&w->subscription, stream, change);
    if (change != TT_STREAM_DELETED_JOB)
        tt_nomad_record_gap(&w->cluster, w->source.health.streaming);
    if (change == TT_STREAM_HEALTHY) {
        /* Nomad does not say whether it still had the events that we asked to resume from. */
        w->source.health.synced = false;
        need(w, NEEDS_REPAIR);
    } else if (change == TT_STREAM_SKIPPED) {
        need(w, NEEDS_TASK_STATES);
    } else if (change == TT_STREAM_DELETED_JOB) {
        need(w, NEEDS_CHECK);
    } else {
        /* Another server may grant the stream. A sync must not change servers half-way. */
        if (change == TT_STREAM_REFUSED && w->source.health.connected && w->state != SYNCING)
            tt_servers_fail_over(&w->api->servers);
        int64_t wait = w->subscription.reopen_at - tt_clock_steady();
        if (w->state != BACKING_OFF && w->state != RETRYING)
            tt_timer_hasten(w->ping_timer, TT_MIN(wait, POLL_INTERVAL));
    }
    schedule_sync(w);
}

static void heed_index(struct watcher *w, uint64_t index) {
    if (w->source.health.synced && w->need == NEEDS_NOTHING && index <= w->cluster.high)
        w->known_until = tt_clock_steady();
    if (!w->source.health.streaming) {
        if (index != w->cluster.floor)
            need(w, NEEDS_TASK_STATES);
        return;
    }
    /*
     * The stream has had a whole interval to reach the last ping's index. If it has not, there was
     * a garbage collection, a new namespace or a silent death. With --namespace, it may just as
     * well have been another namespace's work, so nothing follows.
     */
    if (w->pinged_index > w->cluster.high && w->settings->namespaces.list.count == 0) {
        need(w, NEEDS_CHECK);
        /* A collection moves the index once. If it goes on moving, counts are being missed. */
        if (index > w->pinged_index)
            w->check_paid_at = 0;
    }
    w->pinged_index = index;
}

static void on_ping(void *context, enum tt_ping_result result) {
    struct watcher *w = context;
    assert(w->state == PINGING || w->state == RETRYING);
    if (result == TT_PING_FAILED) {
        go_blind(w, &w->ping.pager);
        return;
    }
    if (result == TT_PING_REWOUND)
        start_new_history(
            w, "Nomad's index has gone back, as after a restored snapshot or on another cluster");
    else if (result == TT_PING_OTHER_CLUSTER)
        start_new_history(w, "this is another Nomad cluster, with none of the known nodes");
    else
        heed_index(w, w->ping.pager.first_index);
    tt_nomad_contact(&w->cluster);
    tt_nomad_subscription_settle_refusal(&w->subscription, true);
    resume(w);
}

/*
 * The cluster's clock ignores steps of the wall clock, and the state file holds times by it. So the
 * next process must know how far apart the two have come.
 */
static void save_clock_steps(struct watcher *w) {

    int64_t steps = tt_clock_wall() - tt_nomad_now(&w->cluster);
    if (llabs(steps - w->cluster.marks->clock_steps) > TT_SECOND)
        TT_SAVE(w->cluster.marks, clock_steps, steps);
}

/* The wall clock is asked now, since it may step before Nomad first answers. */
static void resume_clocks(struct watcher *w) {
    struct tt_tracker *tracker = w->cluster.tracker;
    w->cluster.clock_offset -= w->cluster.marks->clock_steps;
    int64_t contact = tt_contact_saved_time(tracker);
    w->cluster.contact.last_at = contact ? tt_clock_steady() - (tt_clock_wall() - contact) : 0;
    w->known_until = w->cluster.contact.last_at;
}

static void start_ping(void *context) {
    struct watcher *w = context;
    save_clock_steps(w);
    bool reconnecting = tt_nomad_subscription_needs_opening(&w->subscription);
    if (w->state == PINGING || w->state == RETRYING)
        return;
    if (w->state == SYNCING) {
        /* The sync's pages tell as much as a ping would. */
        tt_timer_set(w->ping_timer, reconnecting ? 100 * TT_MILLISECOND : TT_SECOND);
        return;
    }
    if (w->state == IDLE && w->cluster.baseline == TT_FIRST_BASELINE && w->cluster.high == 0) {
        resume(w); /* there is no history to check yet */
        return;
    }
    /* A new connection may lead to another cluster, so that is ruled out before it is made. */
    bool connects_next = reconnecting && (!w->source.health.connected ||
                                          tt_clock_steady() >= w->subscription.reopen_at);
    w->state = w->state == BACKING_OFF ? RETRYING : PINGING;
    tt_nomad_ping_take(&w->ping, connects_next);
}

/* Lists that failed are tried again before the next resync, at growing intervals. */
static void schedule_resync(struct watcher *w, bool incomplete) {
    int64_t wait = w->settings->resync_interval;
    if (incomplete)
        wait = tt_backoff_next(&w->incomplete_syncs);
    else
        w->incomplete_syncs.failures = 0;
    w->resync_at = tt_clock_steady() + wait;
}

static void after_good_sync(struct watcher *w, const struct tt_sync_report *report) {
    if (report->listed != TT_LISTED_NEWEST &&
        tt_connection_synced(&w->connection, tt_nomad_api_label(w->api)))
        tt_log(TT_INFO, "in sync with Nomad: %zu allocations known",
               tt_table_count(tt_tracker_units(w->source.tracker)));
    tt_nomad_subscription_settle_refusal(&w->subscription, true);
    /* A stream that opened during the sync may have missed what happened just before. */
    w->source.health.synced = w->need != NEEDS_REPAIR;
    if (w->is_resync)
        schedule_resync(w, report->incomplete);
    w->state = IDLE;
    schedule_sync(w);
}

static void charge(struct watcher *w, const struct tt_sync_report *report) {
    if (report->listed == TT_LISTED_ALL)
        tt_list_budget_charge(&w->budget, report->took);
    int64_t paid_at =
        tt_clock_steady() + tt_list_budget_rest(report->records, w->settings->resync_interval);
    if (w->is_resync)
        w->resync_paid_at = TT_MAX(w->resync_paid_at, paid_at);
    /* The list that confirms a removal is a part of the same check. */
    if (w->is_check && !report->needs_confirming)
        w->check_paid_at = paid_at;
}

static void on_sync(void *context, const struct tt_sync_report *report) {
    struct watcher *w = context;
    assert(w->state == SYNCING);
    if (report->result == TT_SYNC_FAILED) {
        /* A server may answer each ping, and still be too busy for a whole list. */
        if (report->took || report->failure->status)
            tt_list_budget_charge_failure(&w->budget, report->took);
        go_blind(w, report->failure);
        return;
    }
    charge(w, report);
    if (report->result == TT_SYNC_DONE) {
        if (report->missed_history && w->known_until)
            tt_connection_note_gap(&w->connection, TT_MAX(tt_clock_steady() - w->known_until, 0));
        if (report->needs_confirming)
            need(w, NEEDS_CHECK);
        else
            w->known_until = tt_clock_steady();
        if (report->worth_rereading)
            need(w, NEEDS_TASK_STATES);
        after_good_sync(w, report);
        return;
    }
    if (report->result == TT_SYNC_REWOUND)
        start_new_history(w, "an allocation has gone back in time, as after a restored snapshot");
    else
        tt_log(TT_WARN, "the event stream has missed changes, as it does for a new namespace or "
                        "when it dies silently: subscribing again");
    w->subscription.distrusted = true;
    need(w, NEEDS_REPAIR);
    resume(w);
}

static void emit_gauges(struct tt_source *source, const struct tt_outlet *outlet) {
    struct watcher *w = (struct watcher *)source;
    if (w->usage)
        tt_nomad_usage_emit(w->usage, outlet);
}

static void destroy(struct tt_source *source) {
    struct watcher *w = (struct watcher *)source;
    save_clock_steps(w);
    tt_contact_end(&w->cluster.contact, source->health.connected);
    tt_nomad_subscription_close(&w->subscription);
    tt_check_reader_free(&w->checks);
    tt_nomad_usage_free(w->usage);
    tt_nomad_pager_stop(&w->ping.pager);
    tt_nomad_sync_free(w->sync);
    tt_nomad_nodes_free(w->nodes);
    tt_nomad_cluster_free(&w->cluster);
    tt_timer_free(w->ping_timer);
    tt_timer_free(w->sync_timer);
    free(w);
}

struct tt_source *tt_nomad_watcher_new(struct tt_nomad_client *client, struct tt_tracker *tracker) {
    struct tt_nomad_api *api = &client->api;
    struct watcher *w = tt_alloc(sizeof *w);
    *w = (struct watcher){
        .source = {.tracker = tracker, .emit_gauges = emit_gauges, .free = destroy},
        .settings = client->watch,
        .api = api,
        .connection = {.subject = "Nomad",
                       .health = &w->source.health,
                       .backoff = {.least = 250 * TT_MILLISECOND, .most = 8 * TT_SECOND}},
        .need = NEEDS_REPAIR,
        .incomplete_syncs = {.least = TT_SECOND,
                             .most = TT_MAX(TT_SECOND, client->watch->resync_interval)},
    };
    tt_nomad_cluster_init(&w->cluster, tracker, &w->source.health, client->scope);
    resume_clocks(w);
    /* The state file does not say which allocations the last list showed, so assume none. */
    w->cluster.floor_generation = w->cluster.generation;
    tt_nomad_subscription_init(&w->subscription, &w->connection,
                               (struct tt_nomad_stream){.api = api,
                                                        .cluster = &w->cluster,
                                                        .idle_limit = w->settings->stream_timeout,
                                                        .on_change = on_stream_change,
                                                        .context = w});
    w->nodes = tt_nomad_nodes_new(client, &w->cluster);
    w->sync = tt_nomad_sync_new(client, &w->cluster, w->nodes, on_sync, w);
    tt_check_reader_start(&w->checks, client, &w->cluster, client->watch->once);
    w->usage = client->settings->usage ? tt_nomad_usage_new(client, tracker) : NULL;
    w->ping = (struct tt_nomad_ping){
        .api = api, .cluster = &w->cluster, .nodes = w->nodes, .done = on_ping, .context = w};
    w->ping_timer = tt_timer_new(tt_http_loop(api->http), start_ping, w);
    w->sync_timer = tt_timer_new(tt_http_loop(api->http), start_sync, w);
    tt_timer_set(w->ping_timer, 0);
    return &w->source;
}
