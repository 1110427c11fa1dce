#include "tasktally/source/mesos/leader.h"

#include "tasktally/core/continuity.h"
#include "tasktally/source/mesos/launches.h"
#include "tasktally/source/mesos/reader.h"

#include <stdlib.h>

enum { STREAM, POLL_SHARE = 20, REFUSALS_BEFORE_POLLING = 4 };

#define POLL_INTERVAL (5 * TT_SECOND)
#define STEADY_STREAM (10 * TT_SECOND)

struct tt_mesos_leader {
    struct tt_mesos_masters *masters;
    struct tt_mesos_cluster *cluster;
    struct tt_health *health;
    struct tt_mesos_settings settings;
    int way, poll_way;
    unsigned refusals;
    struct tt_request *request, *frameworks_request;
    struct tt_mesos_reader *reader;
    struct tt_timer *timer, *frameworks_timer;
    struct tt_backoff backoff;
    int64_t asked_at, stream_tried_at;
    bool got_snapshot, faulted, ever_streamed, after_outage;
    bool renewing; /* the last stream was only quiet, so the next one is no reconnection */
    struct tt_error fault, no_stream_because;
    struct tt_alarm blind, no_stream, bad_records;
};

static void on_fault(void *context, uint64_t line, const char *why, bool outside) {
    (void)line, (void)outside;
    struct tt_mesos_leader *leader = context;
    leader->health->bad_records++;
    leader->faulted = true;
    tt_fail(&leader->fault, "%s", why);
}

static void before_snapshot(void *context) {
    struct tt_mesos_leader *leader = context;
    struct tt_tracker *tracker = leader->cluster->tracker;
    if (leader->cluster->baseline_due ||
        !tt_continuity_expired(tracker, tt_clock_wall(), leader->settings.max_catch_up))
        return;
    leader->cluster->baseline_due = leader->after_outage = true;
    memset(tracker->skipped, 0, sizeof tracker->skipped);
    tt_continuity_set(tracker, false);
}

static void note_contact(struct tt_mesos_leader *leader) {
    tt_continuity_contact(leader->cluster->tracker, tt_clock_wall(),
                          TT_MIN(leader->settings.max_catch_up / 4, TT_MINUTE));
    leader->health->synced_at = tt_clock_steady();
}

static void after_snapshot(void *context) {
    struct tt_mesos_leader *leader = context;
    struct tt_health *health = leader->health;
    const char *label = tt_mesos_masters_label(leader->masters);
    if (leader->faulted) /* another snapshot would have the same record */
        tt_alarm_raise(&leader->bad_records, "skipped a bad record in the state of Mesos: %s",
                       leader->fault.text);
    if (leader->after_outage)
        tt_tracker_log_skipped(leader->cluster->tracker);
    if (!health->surveyed)
        tt_log(TT_INFO, "in sync with Mesos at %s: %zu tasks known", label,
               leader->cluster->tracker->task_count);
    tt_alarm_clear(&leader->blind, "Mesos at %s can be read again", label);
    leader->faulted = leader->after_outage = false;
    leader->got_snapshot = health->connected = health->synced = health->surveyed = true;
    health->resyncs++;
    health->streaming = leader->way == STREAM;
    note_contact(leader);
    if (leader->way != STREAM) {
        leader->poll_way = leader->way;
        tt_alarm_raise(&leader->no_stream,
                       "no event stream from Mesos, so %s is polled instead: %s",
                       tt_mesos_ways[leader->way].name, leader->no_stream_because.text);
        return;
    }
    tt_alarm_clear(&leader->no_stream, "the event stream from %s is back", label);
    health->reconnects += leader->ever_streamed && !leader->renewing;
    leader->ever_streamed = true;
    leader->renewing = false;
    leader->refusals = 0;
    leader->poll_way = STREAM;
}

static bool on_body(void *context, const struct tt_reply *reply, struct tt_text bytes) {
    (void)reply;
    struct tt_mesos_leader *leader = context;
    bool streaming = leader->way == STREAM && leader->got_snapshot;
    /* After a long pause of this process, what waits in the socket is old. */
    if (streaming && tt_clock_steady() - leader->health->synced_at >
                         TT_MAX(leader->settings.max_catch_up, leader->settings.stream_timeout))
        return false;
    if (streaming)
        note_contact(leader);
    bool framed = tt_mesos_reader_feed(leader->reader, bytes);
    /* Only a new snapshot can make up for a lost event. */
    return framed && !(leader->faulted && !leader->cluster->reading_snapshot);
}

static void next(struct tt_mesos_leader *leader, int way, int64_t wait) {
    leader->way = way;
    tt_timer_set(leader->timer, wait);
}

static void go_blind(struct tt_mesos_leader *leader, const char *why) {
    tt_alarm_raise(&leader->blind, "blind: cannot read Mesos at %s: %s",
                   tt_mesos_masters_label(leader->masters), why);
    leader->health->connected = leader->health->synced = leader->health->streaming = false;
    tt_mesos_masters_fail_over(leader->masters);
    next(leader, STREAM, tt_backoff_next(&leader->backoff));
}

static void after_failure(struct tt_mesos_leader *leader, const struct tt_reply *reply) {
    struct tt_error why = leader->fault;
    leader->renewing = false;
    if (!leader->faulted && tt_reply_ok(reply))
        tt_fail(&why, leader->got_snapshot ? "the master closed the stream"
                                           : "the answer holds no state");
    else if (!leader->faulted)
        tt_mesos_masters_explain(leader->masters, reply, &why);
    /* The v1 API has a realm of its own, and a proxy may hold back a stream. */
    bool refused = !leader->got_snapshot &&
                   (reply->status == 401 || reply->status == 403 || reply->status == 200);
    if (leader->way == STREAM) {
        leader->no_stream_because = why;
        leader->refusals = refused ? leader->refusals + 1 : 0;
    }
    bool try_another =
        tt_mesos_lacks_way(reply) || (refused && leader->refusals >= REFUSALS_BEFORE_POLLING);
    if (try_another && leader->way + 1 < TT_MESOS_WAYS)
        next(leader, leader->way == STREAM ? TT_MAX(leader->poll_way, 1) : leader->way + 1, 0);
    else
        go_blind(leader, try_another ? leader->no_stream_because.text : why.text);
    if (try_another && leader->way == STREAM)
        leader->poll_way = STREAM;
}

/*
 * A master before 1.5 sends no heartbeats, so a quiet cluster, a dead master and a broken
 * connection all look alike. Subscribing again tells them apart, and its snapshot makes up for
 * anything missed.
 */
static void renew_quiet_stream(struct tt_mesos_leader *leader) {
    /* The silence was no outage, however short --max-catch-up is. */
    tt_continuity_contact(leader->cluster->tracker, tt_clock_wall(), TT_MINUTE);
    leader->renewing = true;
    next(leader, STREAM, 0);
}

static void on_done(void *context, const struct tt_reply *reply) {
    struct tt_mesos_leader *leader = context;
    int64_t now = tt_clock_steady(), took = now - leader->asked_at;
    bool may_be_quiet = leader->way == STREAM && leader->got_snapshot && reply->timed_out &&
                        !tt_mesos_reader_seen(leader->reader)->heartbeats;
    if (tt_reply_ok(reply) && leader->way != STREAM)
        tt_mesos_reader_finish(leader->reader);
    tt_mesos_reader_free(leader->reader);
    leader->reader = NULL;
    if (leader->got_snapshot && (leader->way != STREAM || took > STEADY_STREAM))
        leader->backoff.failures = 0;
    if (may_be_quiet) {
        renew_quiet_stream(leader);
    } else if (tt_mesos_masters_follow(leader->masters, reply, tt_mesos_ways[leader->way].route)) {
        next(leader, leader->way, 0);
    } else if (leader->got_snapshot && leader->way != STREAM) {
        int64_t interval = TT_MIN(TT_MIN(POLL_INTERVAL, leader->settings.resync_interval),
                                  leader->settings.max_catch_up / 4);
        next(leader, now - leader->stream_tried_at > TT_MINUTE ? STREAM : leader->way,
             TT_MAX(interval, POLL_SHARE * took) - took);
    } else {
        after_failure(leader, reply);
    }
}

static void ask(void *context) {
    struct tt_mesos_leader *leader = context;
    const struct tt_mesos_way *way = &tt_mesos_ways[leader->way];
    bool stream = leader->way == STREAM;
    leader->asked_at = tt_clock_steady();
    leader->stream_tried_at = stream ? leader->asked_at : leader->stream_tried_at;
    leader->got_snapshot = leader->faulted = false;
    leader->reader = tt_mesos_reader_new(
        leader->cluster, &(struct tt_mesos_reading){.framed = stream,
                                                    .on_fault = on_fault,
                                                    .before_snapshot = before_snapshot,
                                                    .after_snapshot = after_snapshot,
                                                    .context = leader});
    struct tt_call call = {.path = way->route,
                           .gzip = !stream,
                           .idle_limit = leader->settings.stream_timeout,
                           .on_body = on_body,
                           .on_done = on_done,
                           .context = leader};
    call.body = way->body ? tt_text_of(way->body) : call.body;
    tt_mesos_masters_start(leader->masters, call, &leader->request);
}

static void ignore_fault(void *context, uint64_t line, const char *why, bool outside) {
    (void)context, (void)line, (void)why, (void)outside;
}

static void on_frameworks(void *context, const struct tt_reply *reply) {
    struct tt_mesos_leader *leader = context;
    if (!tt_reply_ok(reply) || leader->cluster->reading_snapshot)
        return;
    struct tt_mesos_reader *reader =
        tt_mesos_reader_new(leader->cluster, &(struct tt_mesos_reading){.on_fault = ignore_fault});
    tt_mesos_reader_feed(reader, tt_buf_text(&reply->body));
    tt_mesos_reader_free(reader);
}

/* No event tells of offers or executors. */
static void refresh_frameworks(void *context) {
    struct tt_mesos_leader *leader = context;
    tt_timer_set(leader->frameworks_timer, TT_MINUTE);
    if (!leader->health->streaming)
        return;
    tt_mesos_forget_launches(leader->cluster);
    struct tt_call call = {.path = "/api/v1",
                           .body = tt_text_of("{\"type\":\"GET_FRAMEWORKS\"}"),
                           .gzip = true,
                           .idle_limit = 30 * TT_SECOND,
                           .on_done = on_frameworks,
                           .context = leader};
    tt_mesos_masters_start(leader->masters, call, &leader->frameworks_request);
}

struct tt_mesos_leader *tt_mesos_leader_new(struct tt_mesos_masters *masters,
                                            struct tt_mesos_cluster *cluster,
                                            struct tt_health *health,
                                            const struct tt_mesos_settings *settings) {
    struct tt_mesos_leader *leader = tt_alloc(sizeof *leader);
    *leader = (struct tt_mesos_leader){
        .masters = masters, .cluster = cluster, .health = health, .settings = *settings};
    leader->backoff = (struct tt_backoff){.least = 200 * TT_MILLISECOND, .most = 8 * TT_SECOND};
    leader->timer = tt_timer_new(tt_http_loop(masters->http), ask, leader);
    leader->frameworks_timer =
        tt_timer_new(tt_http_loop(masters->http), refresh_frameworks, leader);
    tt_timer_set(leader->frameworks_timer, TT_MINUTE);
    next(leader, STREAM, 0);
    return leader;
}

void tt_mesos_leader_free(struct tt_mesos_leader *leader) {
    if (!leader)
        return;
    tt_http_cancel(&leader->request);
    tt_http_cancel(&leader->frameworks_request);
    tt_mesos_reader_free(leader->reader);
    tt_timer_free(leader->timer);
    tt_timer_free(leader->frameworks_timer);
    free(leader);
}
