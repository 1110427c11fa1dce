#include "source/kubernetes/watch/watcher.h"

#include "source/kubernetes/watch/permissions.h"
#include "source/kubernetes/watch/positions.h"

#include <stdlib.h>
#include <sys/resource.h>

/* A quiet watch looks like a dead one, so the server is probed when no pod has changed for this. */
#define PROBE_INTERVAL (10 * TT_SECOND)
#define PROBE_LIFE TT_SECOND
#define PLUGIN_POLL_INTERVAL (20 * TT_MILLISECOND)
/* Pods wait for another kind until it has failed this often, or is not due within this time. */
enum { AWAITED_TRIES = 3 };
#define AWAITED_DELAY (2 * TT_SECOND)

#define EACH_FEED(feed, w)                                                                         \
    for (struct tt_kube_feed * (feed) = (w)->feeds; (feed) < (w)->feeds + (w)->feed_count; (feed)++)
#define EACH_POD_FEED(feed, w)                                                                     \
    for (struct tt_kube_feed * (feed) = (w)->feeds + (w)->first_of_pods;                           \
         (feed) < (w)->feeds + (w)->feed_count; (feed)++)

const char tt_kube_lacks_node_key[] = "no node has that label";

static const char *label(const struct tt_kube_watcher *w) {
    return tt_kube_api_label(w->feeding.api);
}

static void go_blind(struct tt_kube_watcher *w, const char *why, int64_t least_wait) {
    tt_fail(&w->why, "%s", why);
    w->trusted_until = 0;
    if (w->quiet) {
        w->source.health.failed_tries++;
        w->paused_until = tt_clock_steady() + TT_SECOND;
        return;
    }
    int64_t wait = tt_connection_go_blind(&w->connection, label(w), why);
    w->paused_until = tt_clock_steady() + TT_MAX(wait, least_wait);
}

static void begin_baseline(struct tt_kube_watcher *w) {
    tt_baseline_require(w->source.tracker);
    w->source.health.synced = w->source.health.surveyed = w->source.health.streaming = false;
    EACH_FEED (feed, w) {
        tt_kube_feed_start_over(feed);
        tt_kube_position_forget(feed);
    }
}

static void begin_history(struct tt_kube_watcher *w, const char *why) {
    tt_log(TT_WARN, "%s: taking a new silent baseline", why);
    tt_tracker_begin_history(w->source.tracker);
    begin_baseline(w);
    w->after_outage = false;
}

static void heed_outage(struct tt_kube_watcher *w) {
    if (tt_baseline_is_due(w->source.tracker) || !tt_contact_has_lapsed(&w->contact))
        return;
    begin_baseline(w);
    w->after_outage = true;
}

static bool is_awaited(const struct tt_kube_feed *feed) {
    return feed->view != TT_KUBE_CURRENT && !(tt_kube_feed_is_refused(feed) && feed->due_at) &&
           feed->backoff.failures < AWAITED_TRIES &&
           (feed->state != TT_KUBE_IDLE ||
            tt_kube_feed_due_at(feed) <= tt_clock_steady() + AWAITED_DELAY);
}

static bool awaits_evidence(const struct tt_kube_watcher *w) {
    for (size_t i = 0; i < w->first_of_pods; i++)
        if (is_awaited(&w->feeds[i]))
            return true;
    return false;
}

/*
 * After a break, the kinds that explain a pod catch up before the pods do. One list of pods runs at
 * a time, and one of the rest.
 */
static struct tt_kube_feed *next_to_open(const struct tt_kube_watcher *w) {
    bool is_listing[2] = {false, false}, pods_wait = awaits_evidence(w);
    EACH_FEED (feed, w)
        is_listing[feed->kind == TT_KUBE_POD] |= feed->state == TT_KUBE_LISTING;
    EACH_FEED (feed, w) {
        bool of_pods = feed->kind == TT_KUBE_POD;
        if (feed->state == TT_KUBE_IDLE && tt_kube_feed_due_at(feed) <= tt_clock_steady() &&
            !(of_pods && feed->view != TT_KUBE_CURRENT && pods_wait) &&
            !(is_listing[of_pods] && tt_kube_feed_needs_list(feed)))
            return feed;
    }
    return NULL;
}

static void log_refusals(struct tt_kube_watcher *w) {
    unsigned kinds = tt_kube_refusals_of(w->feeds, w->first_of_pods).lists;
    if (kinds == w->logged_refusals || w->quiet)
        return;
    w->logged_refusals = kinds;
    struct tt_buf costs = {0};
    for (unsigned kind = 0; kind < TT_KUBE_KINDS; kind++)
        if (kinds & 1U << kind)
            tt_buf_printf(&costs, "%s%s, so %s", costs.len ? "; " : "",
                          tt_kube_kinds[kind].resource, tt_kube_costs[kind]);
    if (kinds)
        tt_log(TT_WARN, "may not list %s. `tasktally check` prints the RBAC that is missing",
               tt_buf_string(&costs));
    else
        tt_log(TT_INFO, "all kinds of Kubernetes object can be listed now");
    tt_buf_free(&costs);
}

static void become_synced(struct tt_kube_watcher *w) {
    struct tt_health *health = &w->source.health;
    /* A watch that resumes needs no list, so resyncs are counted where a list ends. */
    uint64_t resyncs = health->resyncs;
    bool first = tt_connection_synced(&w->connection, label(w));
    health->resyncs = resyncs;
    tt_connection_reset_backoff(&w->connection);
    if (first && !w->quiet)
        tt_log(TT_INFO, "in sync with Kubernetes: %zu pods known",
               tt_table_count(tt_tracker_units(w->source.tracker)));
}

static void end_baseline(struct tt_kube_watcher *w) {
    if (w->after_outage)
        tt_tracker_log_skipped(w->source.tracker);
    w->after_outage = false;
    tt_baseline_complete(w->source.tracker);
    tt_contact_renew(&w->contact);
}

/* A passing fault does not count, since the watch that resumes misses nothing. */
static void note_unseen_kinds(struct tt_kube_watcher *w) {
    unsigned refused = 0, failing = 0;
    w->source.health.doubts_counts = false;
    for (const struct tt_kube_feed *feed = w->feeds; feed < w->feeds + w->first_of_pods; feed++) {
        w->source.health.doubts_counts |=
            feed->kind >= TT_KUBE_DEPLOYMENT && feed->kind <= TT_KUBE_DAEMON_SET &&
            feed->view != TT_KUBE_UNLISTED &&
            (tt_kube_feed_is_refused(feed) || feed->view == TT_KUBE_BEHIND);
        if (feed->view == TT_KUBE_UNLISTED || tt_kube_feed_is_refused(feed) ||
            (feed->view == TT_KUBE_BEHIND && feed->backoff.failures >= AWAITED_TRIES))
            *(tt_kube_feed_is_refused(feed) ? &refused : &failing) |=
                feed->kind == TT_KUBE_NODE    ? TT_UNSEEN_NODES
                : feed->kind == TT_KUBE_EVENT ? TT_UNSEEN_EVENTS
                                              : TT_UNSEEN_JOBS;
    }
    w->source.health.unseen = refused | failing;
    w->source.health.refused = refused & ~failing;
}

static int64_t last_heard_at(const struct tt_kube_watcher *w) {
    int64_t heard_at = w->probed_at;
    EACH_POD_FEED (feed, w)
        heard_at = TT_MAX(heard_at, feed->heard_at);
    return heard_at;
}

/* Health follows the pods. The other kinds only add to what those tell. */
static void review(struct tt_kube_watcher *w) {
    struct tt_health *health = &w->source.health;
    bool listed = true, current = true, streams = true;
    size_t hidden = 0, pod_feeds = w->feed_count - w->first_of_pods;
    w->cluster.has_past_to_read = false;
    EACH_POD_FEED (feed, w) {
        w->cluster.has_past_to_read |= feed->view != TT_KUBE_CURRENT && feed->highest_version;
        hidden += tt_kube_feed_is_refused(feed);
        listed &= tt_kube_feed_is_refused(feed) || feed->view != TT_KUBE_UNLISTED;
        current &= tt_kube_feed_is_refused(feed) || feed->view == TT_KUBE_CURRENT;
        streams &= tt_kube_feed_is_refused(feed) || feed->watch == TT_KUBE_WATCH_WORKS;
    }
    bool sees = hidden < pod_feeds;
    health->hidden_namespaces = w->feeds[w->first_of_pods].namespace ? (unsigned)hidden : 0;
    if (sees && listed && tt_baseline_is_due(w->source.tracker))
        end_baseline(w);
    if (sees && streams && !health->streaming)
        tt_connection_streaming(&w->connection, label(w), false);
    health->streaming = sees && streams;
    if (!sees || !listed || !current)
        health->synced = false;
    else if (!health->synced && w->probed_at > w->paused_until && !awaits_evidence(w))
        become_synced(w);
    note_unseen_kinds(w);
    if (health->synced) {
        tt_kube_cluster_settle(&w->cluster);
        tt_contact_renew(&w->contact);
        tt_contact_date_back(&w->contact, last_heard_at(w));
        if (w->gap && !w->quiet) {
            tt_connection_note_gap(&w->connection, w->gap);
            health->gap_since = health->gap_until - (tt_clock_steady() - w->gap_began_at);
        }
        w->gap = 0;
        if (!awaits_evidence(w))
            log_refusals(w);
    }
}

static void on_probe(void *context) {
    struct tt_kube_watcher *w = context;
    const struct tt_kube_probe_result *result = &w->probe.result;
    tt_timer_hasten(w->timer, 0);
    if (result->failed) {
        go_blind(w, result->why.text, result->retry_after);
        /* A server that is only busy keeps its watches. After any other fault, they may be dead. */
        if (!result->busy)
            EACH_FEED (feed, w)
                tt_kube_feed_interrupt(feed);
        return;
    }
    w->probed_at = tt_clock_steady();
    w->trusted_until = w->probed_at + PROBE_LIFE;
    if (result->mismatch) {
        EACH_FEED (feed, w)
            feed->version_before_restore = result->is_restored ? feed->highest_version : 0;
        begin_history(w, result->mismatch);
    }
    heed_outage(w);
    /* A role usually comes whole, so the other kinds are worth another try before the pods. */
    if (result->may_list && !w->may_list_pods)
        EACH_FEED (feed, w)
            if (tt_kube_feed_is_refused(feed))
                feed->due_at = 0;
    w->may_list_pods = result->may_list;
}

/* The first that is not refused, or else the last. */
static const struct tt_kube_feed *pods_to_probe(const struct tt_kube_watcher *w) {
    EACH_POD_FEED (feed, w)
        if (!tt_kube_feed_is_refused(feed))
            return feed;
    return &w->feeds[w->feed_count - 1];
}

static bool is_probe_due(const struct tt_kube_watcher *w) {
    return w->probed_at <= w->paused_until ||
           tt_clock_steady() - last_heard_at(w) >= PROBE_INTERVAL;
}

static void start_requests(struct tt_kube_watcher *w) {
    if (w->probe.request || tt_clock_steady() < w->paused_until ||
        !(next_to_open(w) || is_probe_due(w)))
        return;
    struct tt_error error;
    enum tt_kube_progress credentials = tt_kube_api_prepare(w->feeding.api, &error);
    if (credentials == TT_KUBE_PENDING)
        tt_timer_hasten(w->timer, PLUGIN_POLL_INTERVAL);
    else if (credentials == TT_KUBE_FAILED)
        go_blind(w, error.text, 0);
    else if (tt_clock_steady() >= w->trusted_until)
        tt_kube_probe_start(&w->probe, pods_to_probe(w));
    else
        for (struct tt_kube_feed *feed; (feed = next_to_open(w));)
            tt_kube_feed_open(feed);
}

static void on_timer(void *context) {
    struct tt_kube_watcher *w = context;
    tt_timer_set(w->timer, TT_KUBE_TICK);
    /* The process may have been suspended. */
    if (w->source.health.synced)
        heed_outage(w);
    tt_kube_cluster_tick(&w->cluster);
    EACH_FEED (feed, w)
        tt_kube_feed_tick(feed);
    review(w);
    start_requests(w);
}

static void on_pods_failure(struct tt_kube_watcher *w, struct tt_kube_feed *feed,
                            enum tt_kube_feed_news news) {
    struct tt_error why;
    bool lacks_right = feed->refusal != TT_KUBE_NOT_REFUSED;
    tt_fail(&why, "%s%s", feed->failure.text,
            lacks_right ? "; `tasktally check` prints the RBAC that is missing" : "");
    if (news == TT_KUBE_LIST_FAILED &&
        (!tt_kube_feed_is_refused(feed) || tt_kube_feed_is_refused(pods_to_probe(w))))
        go_blind(w, why.text, tt_kube_feed_is_refused(feed) ? 0 : feed->due_at - tt_clock_steady());
    else if (w->quiet)
        return;
    else if (news == TT_KUBE_LIST_FAILED)
        tt_alarm_raise(&feed->trouble, "nothing is counted in the namespace %s: %s",
                       feed->namespace, why.text);
    else if (tt_kube_feed_polls(feed))
        tt_connection_polling(&w->connection, "the list of pods", why.text);
    else
        tt_connection_lose_stream(&w->connection, label(w), why.text);
}

static void on_namespace(void *context, const struct tt_reply *reply) {
    const struct tt_kube_feed *feed = context;
    if (reply->status == 404)
        tt_log(TT_WARN, "Kubernetes has no namespace \"%s\"; it is watched in case it is made",
               feed->namespace);
}

/* A misspelt namespace is listed like an empty one. `status` and `check` ask for themselves. */
static void look_up_namespace(const struct tt_kube_watcher *w, struct tt_kube_feed *feed) {
    if (!feed->namespace || feed->list.objects || w->source.health.surveyed || w->quiet ||
        w->feeding.settings->once)
        return;
    struct tt_call call = {.on_done = on_namespace, .context = feed};
    tt_kube_api_ask_for_namespace(w->feeding.api, feed->namespace, call, &feed->lookup);
}

/* A reply takes a moment to come, and the last process may have died with a dead watch. */
static void add_gap(struct tt_kube_watcher *w, const struct tt_kube_feed *feed) {
    if (!feed->gap)
        return;
    int64_t doubt = w->source.health.surveyed ? 2 * TT_SECOND : w->feeding.settings->stream_timeout;
    int64_t began_at = feed->opened_at - feed->gap - doubt;
    w->gap_began_at = w->gap ? TT_MIN(w->gap_began_at, began_at) : began_at;
    w->gap = TT_MAX(w->gap, feed->gap);
}

static void on_news(void *context, struct tt_kube_feed *feed, enum tt_kube_feed_news news) {
    struct tt_kube_watcher *w = context;
    struct tt_health *health = &w->source.health;
    bool of_pods = feed->kind == TT_KUBE_POD,
         failed = news == TT_KUBE_LIST_FAILED || news == TT_KUBE_WATCH_FAILED;
    if (of_pods && news == TT_KUBE_LIST_ENDED) {
        add_gap(w, feed);
        look_up_namespace(w, feed);
    }
    /* The next connection may lead to another cluster. A refusal has left this one open. */
    if (news != TT_KUBE_LIST_ENDED && !tt_kube_feed_is_refused(feed))
        w->trusted_until = 0;
    /* What killed this watch may have killed others, which are to catch up before the pods. */
    if (of_pods && news == TT_KUBE_WATCH_FAILED)
        EACH_FEED (other, w)
            if (tt_kube_feed_is_overdue(other))
                tt_kube_feed_interrupt(other);
    if (failed && of_pods)
        on_pods_failure(w, feed, news);
    else if (failed && !tt_kube_feed_is_refused(feed) && !w->quiet &&
             (tt_kube_feed_polls(feed) || feed->backoff.failures >= AWAITED_TRIES))
        tt_alarm_raise(&feed->trouble, "cannot %s %s: %s",
                       tt_kube_feed_polls(feed) && news == TT_KUBE_WATCH_FAILED
                           ? "watch, and so polls,"
                           : "read",
                       feed->path, feed->failure.text);
    else if (!failed && !tt_kube_feed_polls(feed) &&
             (news == TT_KUBE_LIST_ENDED || feed->view == TT_KUBE_CURRENT))
        tt_alarm_clear(&feed->trouble, "%s can be read again", feed->path);
    /* What a feed missed for longer than --max-catch-up is the past, as after an outage. */
    if (news == TT_KUBE_LIST_FAILED && health->synced &&
        tt_clock_steady() - feed->read_at > w->contact.max_catch_up) {
        feed->version.len = 0;
        tt_kube_position_forget(feed);
    }
    health->resyncs += of_pods && news == TT_KUBE_LIST_ENDED;
    if (of_pods && !failed && feed->view == TT_KUBE_CURRENT)
        health->synced_at = tt_clock_steady();
    w->cluster.refused[feed->kind] =
        tt_kube_refusals_of(w->feeds, w->feed_count).lists & 1U << feed->kind;
    review(w);
    tt_timer_hasten(w->timer, 0);
}

static void emit_gauges(struct tt_source *source, const struct tt_outlet *outlet) {
    (void)outlet;
    struct tt_kube_watcher *w = (struct tt_kube_watcher *)source;
    if (source->health.synced)
        tt_chosen_keys_log_misses(w->cluster.scope.keys, TT_SCOPE_NODE, tt_kube_lacks_node_key);
}

static void destroy(struct tt_source *source) {
    struct tt_kube_watcher *w = (struct tt_kube_watcher *)source;
    tt_contact_end(&w->contact, source->health.synced);
    tt_http_cancel(&w->probe.request);
    EACH_FEED (feed, w)
        tt_kube_feed_free(feed);
    tt_kube_cluster_free(&w->cluster);
    tt_timer_free(w->timer);
    free(w->feeds);
    free(w);
}

static bool is_repeat(const struct tt_names *names, size_t nth) {
    for (size_t i = 0; i < nth; i++)
        if (strcmp(names->list.items[i], names->list.items[nth]) == 0)
            return true;
    return false;
}

static void add_feeds(struct tt_kube_watcher *w, const struct tt_names *namespaces) {
    bool all = tt_kube_cluster_covers(&w->cluster, tt_text_of("*"));
    w->feeds = tt_alloc(TT_KUBE_KINDS * (namespaces->list.count + 1) * sizeof *w->feeds);
    for (unsigned kind = 0; kind < TT_KUBE_KINDS; kind++) {
        size_t count = all || kind == TT_KUBE_NODE ? 0 : namespaces->list.count;
        if (kind == TT_KUBE_POD)
            w->first_of_pods = w->feed_count;
        if (count == 0)
            tt_kube_feed_init(&w->feeds[w->feed_count++], &w->feeding, kind, NULL);
        for (size_t i = 0; i < count; i++)
            if (!is_repeat(namespaces, i))
                tt_kube_feed_init(&w->feeds[w->feed_count++], &w->feeding, kind,
                                  namespaces->list.items[i]);
    }
}

struct tt_source *tt_kube_watcher_new(struct tt_kube_client *client, struct tt_tracker *tracker) {
    struct tt_kube_watcher *w = tt_alloc(sizeof *w);
    *w = (struct tt_kube_watcher){
        .source = {.tracker = tracker, .emit_gauges = emit_gauges, .free = destroy},
        .feeding = {client->api, &w->cluster, client->watch, &w->source.health, on_news, w},
        .connection = {.subject = "Kubernetes",
                       .health = &w->source.health,
                       .backoff = {.least = 250 * TT_MILLISECOND, .most = 8 * TT_SECOND}},
        .contact = {.tracker = tracker, .max_catch_up = client->watch->max_catch_up},
        .probe.done = on_probe,
        .timer = tt_timer_new(tt_http_loop(client->http), on_timer, w),
    };
    struct tt_kube_scope scope = {.namespaces = &client->watch->namespaces,
                                  .job_labels = &client->settings->job_labels,
                                  .keys = &client->keys};
    tt_kube_cluster_init(&w->cluster, tracker, scope, true);
    add_feeds(w, scope.namespaces);
    tt_kube_positions_adopt(w->feeds, w->feed_count);
    if (tt_baseline_is_due(tracker))
        begin_baseline(w);
    /* The wall clock is asked now, since it may step before the server first answers. */
    int64_t contact = tt_contact_saved_time(tracker);
    w->contact.last_at = contact ? tt_clock_steady() - (tt_clock_wall() - contact) : 0;
    if (contact)
        EACH_FEED (feed, w)
            feed->read_at = TT_MIN(feed->read_at, w->contact.last_at);
    note_unseen_kinds(w);
    tt_timer_set(w->timer, 0);
    return &w->source;
}

bool tt_kube_reserve_descriptors(const struct tt_names *namespaces, struct tt_error *error) {
    /* Each watch is a connection. The rest is for lists, files, receivers and --listen. */
    enum { SPARE = 64 };
    size_t watches = (TT_KUBE_KINDS - 1) * namespaces->list.count,
           needed = watches + watches / 4 + SPARE;
    struct rlimit limit;
    if (watches == 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= needed)
        return true;
    limit.rlim_cur = needed;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0 ||
           tt_fail(error,
                   "%zu names in --namespace need %zu open files, but the hard limit is %ju; raise "
                   "it (ulimit -Hn, LimitNOFILE), or watch all namespaces",
                   namespaces->list.count, needed, (uintmax_t)limit.rlim_max);
}
