#include "source/kubernetes/watch/feed_steps.h"

#include "source/kubernetes/decode/meta.h"
#include "source/kubernetes/model/pods.h"
#include "source/kubernetes/watch/positions.h"
#include "source/kubernetes/watch/recovery.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { WATCH_TRIES = 5 };

/* A quiet watch sends nothing, so one counts as open and caught up once it has lasted this long. */
#define SETTLING_TIME (200 * TT_MILLISECOND)
#define SETTLING_TIME_WHILE_POLLING (5 * TT_SECOND)
#define POLL_INTERVAL (2 * TT_SECOND)
/* A watch that lasts this long has worked, though a proxy may then cut it for being idle. */
#define SOUND_WATCH (10 * TT_SECOND)
/*
 * Balancers cut a connection that is idle for 30 s or more. A watch that the server ends before
 * that also gets a last bookmark, without which a quiet one's version would soon expire.
 */
#define LONGEST_WATCH (25 * TT_SECOND)
#define LATE_END (2 * TT_SECOND)

/* Nodes and the other workloads count nothing, so their past is of no use after a restart. */
void tt_kube_feed_save_version(struct tt_kube_feed *feed, bool valid) {
    if (feed->kind != TT_KUBE_JOB && feed->kind != TT_KUBE_EVENT && feed->kind != TT_KUBE_POD &&
        feed->kind != TT_KUBE_DEPLOYMENT)
        return;
    uint64_t version = valid ? tt_kube_version_number(tt_buf_text(&feed->version)) : 0;
    /* A frame that waits for evidence is only in memory, so it must come again after a crash. */
    uint64_t held = version && feed->kind == TT_KUBE_POD
                        ? tt_kube_pods_oldest_held(feed->shared->cluster->pods)
                        : 0;
    tt_kube_position_save(feed, held ? TT_MIN(version, held - 1) : version);
}

void tt_kube_feed_take_version(struct tt_kube_feed *feed, struct tt_text version) {
    tt_buf_set(&feed->version, version);
    feed->highest_version = TT_MAX(feed->highest_version, tt_kube_version_number(version));
    if (!feed->has_skipped)
        feed->whole_until = tt_kube_version_number(version);
}

/* A list sums up changes, and so can a frame that follows one that could not be read. */
struct tt_kube_unread tt_kube_feed_unread(const struct tt_kube_feed *feed) {
    uint64_t until =
        tt_kube_version_number(tt_buf_text(&tt_kube_reader_seen(feed->reader)->version));
    bool is_whole = feed->state == TT_KUBE_WATCHING && !feed->has_skipped;
    return (struct tt_kube_unread){.after = feed->whole_until,
                                   .until = is_whole ? 0 : TT_MAX(until, feed->whole_until + 1),
                                   .damaged_list = feed->damaged_list};
}

void tt_kube_feed_drop_version(struct tt_kube_feed *feed) {
    feed->version.len = 0;
    tt_kube_feed_save_version(feed, false);
}

void tt_kube_feed_fall_behind(struct tt_kube_feed *feed) {
    if (feed->view == TT_KUBE_CURRENT)
        feed->view = TT_KUBE_BEHIND;
}

/* Only a watch that works ends polling. */
void tt_kube_feed_judge_watch(struct tt_kube_feed *feed, enum tt_kube_watch verdict) {
    if (!tt_kube_feed_polls(feed))
        feed->watch = verdict;
}

static void close_request(struct tt_kube_feed *feed) {
    tt_http_cancel(&feed->request);
    tt_kube_reader_free(feed->reader);
    feed->reader = NULL;
    tt_kube_recovery_free(feed->recovery);
    feed->recovery = NULL;
    tt_kube_bookmark_clear(&feed->bookmark);
    feed->state = TT_KUBE_IDLE;
}

void tt_kube_feed_conclude(struct tt_kube_feed *feed, enum tt_kube_feed_news news) {
    close_request(feed);
    feed->shared->tell(feed->shared->context, feed, news);
}

static void on_fault(void *context, uint64_t line, const char *why, bool outside) {
    (void)line, (void)outside;
    struct tt_kube_feed *feed = context;
    feed->shared->health->bad_records++;
    feed->has_skipped |= feed->state == TT_KUBE_WATCHING;
    feed->shared->cluster->unread = tt_kube_feed_unread(feed);
    tt_alarm_raise(&feed->bad_record, "cannot read a record of %s: %s", feed->path, why);
}

void tt_kube_feed_start_request(struct tt_kube_feed *feed, struct tt_buf *path,
                                struct tt_call call) {
    const char *selector = tt_kube_kinds[feed->kind].selector;
    if (selector) {
        tt_buf_puts(path, "&fieldSelector=");
        tt_buf_url_part(path, selector);
    }
    struct tt_kube_reading reading = {.form = feed->state == TT_KUBE_LISTING ? TT_KUBE_PAGE
                                                                             : TT_KUBE_WATCH,
                                      .kind = feed->kind,
                                      .on_fault = on_fault,
                                      .context = feed};
    tt_kube_reader_free(feed->reader);
    feed->reader = tt_kube_reader_new(feed->shared->cluster, &reading);
    call.path = tt_buf_string(path);
    call.context = feed;
    tt_kube_api_start(feed->shared->api, call, &feed->request);
    tt_buf_free(path);
}

/* Gives the status, which may have come in a frame, or 0 if the reply is sound so far. */
long tt_kube_feed_note_failure(struct tt_kube_feed *feed, const struct tt_reply *reply) {
    const struct tt_kube_seen *seen = tt_kube_reader_seen(feed->reader);
    if (seen->error_code) {
        tt_fail(&feed->failure, "error %d: %.*s", seen->error_code,
                TT_TEXT_ARGS(tt_text_cut(tt_buf_text(&seen->error_message), 400)));
        return seen->error_code;
    }
    if (reply->status == 200 && !reply->failure)
        return 0;
    tt_kube_api_note_failure(feed->shared->api, reply, &feed->failure);
    return reply->status ? reply->status : -1;
}

void tt_kube_feed_back_off(struct tt_kube_feed *feed, const struct tt_reply *reply) {
    int64_t wait = tt_backoff_next(&feed->backoff);
    feed->due_at = tt_clock_steady() + TT_MAX(wait, tt_reply_retry_after(reply));
}

/* A process that was frozen reads what its watch brought long after the server has ended it. */
static void note_read(struct tt_kube_feed *feed) {
    feed->read_at = TT_MIN(tt_clock_steady(), feed->opened_at + LONGEST_WATCH);
}

static bool on_frames(void *context, const struct tt_reply *reply, struct tt_text bytes) {
    (void)reply;
    struct tt_kube_feed *feed = context;
    const struct tt_kube_seen *seen = tt_kube_reader_seen(feed->reader);
    uint64_t faults = seen->faults;
    feed->heard_at = tt_clock_steady();
    /* An early flush can save the state between two of these frames, where no version fits it. */
    tt_kube_feed_save_version(feed, false);
    feed->shared->cluster->unread = tt_kube_feed_unread(feed);
    tt_kube_reader_feed(feed->reader, bytes);
    if (seen->version.len &&
        !tt_text_equal(tt_buf_text(&seen->version), tt_buf_text(&feed->version))) {
        tt_kube_feed_take_version(feed, tt_buf_text(&seen->version));
        feed->ends_in_fault = false;
        if (feed->view == TT_KUBE_CURRENT)
            note_read(feed);
        feed->backoff.failures = 0;
    }
    if (seen->faults > faults) {
        feed->ends_in_fault = true;
        if (!feed->recheck_at || feed->recheck_at > feed->heard_at + TT_SECOND)
            feed->recheck_at = feed->heard_at + TT_SECOND;
    }
    tt_kube_feed_save_version(feed, true);
    return seen->error_code == 0;
}

/*
 * Polling gives up the version, and with it the pods that come and go. So it begins only when a
 * list of that version has worked, and the watch has still failed twice after it.
 */
static void fail_watch(struct tt_kube_feed *feed, const struct tt_reply *reply, long status) {
    tt_kube_feed_back_off(feed, reply);
    bool is_refused = status == 403 || status == 405;
    if (!tt_kube_feed_is_refused(feed))
        feed->refusal = is_refused ? TT_KUBE_WATCH_REFUSED : TT_KUBE_NOT_REFUSED;
    bool is_hopeless =
        is_refused || (feed->backoff.failures >= WATCH_TRIES && status != 429 && status != 401);
    if (is_hopeless && feed->watch >= TT_KUBE_WATCH_AFTER_LIST) {
        int64_t interval =
            feed->kind == TT_KUBE_POD ? POLL_INTERVAL : feed->shared->settings->resync_interval;
        feed->due_at =
            TT_MAX(feed->listed_at + interval, tt_clock_steady() + tt_reply_retry_after(reply));
        if (tt_kube_feed_polls(feed))
            tt_kube_feed_drop_version(feed);
        feed->watch = TT_KUBE_WATCH_GIVEN_UP;
    } else {
        tt_kube_feed_fall_behind(feed);
        tt_kube_feed_judge_watch(feed,
                                 is_hopeless ? TT_KUBE_WATCH_DOUBTED : TT_KUBE_WATCH_UNPROVEN);
    }
    tt_kube_feed_conclude(feed, TT_KUBE_WATCH_FAILED);
}

static bool is_long_quiet(const struct tt_kube_feed *feed) {
    return tt_clock_steady() - TT_MAX(feed->opened_at, feed->heard_at) >= SOUND_WATCH;
}

/* A server that has gone down looks the same, but the probe before the next watch tells that. */
static bool was_cut_while_idle(const struct tt_kube_feed *feed, const struct tt_reply *reply) {
    return reply->status == 200 && reply->failure && !reply->timed_out && is_long_quiet(feed);
}

/*
 * A watch has brought all up to the bookmark if it was quiet for long after that, and the server
 * itself then ended it. An end that is late is a proxy's, which may have lost the server.
 */
static void take_bookmark(struct tt_kube_feed *feed, const struct tt_reply *reply) {
    int64_t now = tt_clock_steady();
    if (reply->failure || now - feed->opened_at > LONGEST_WATCH + LATE_END ||
        now - feed->bookmark.read_at < SOUND_WATCH || !is_long_quiet(feed) ||
        feed->bookmark.version <= tt_kube_version_number(tt_buf_text(&feed->version)))
        return;
    char version[24];
    snprintf(version, sizeof version, "%" PRIu64, feed->bookmark.version);
    tt_kube_feed_take_version(feed, tt_text_of(version));
    tt_kube_feed_save_version(feed, true);
}

static void on_watch_end(void *context, const struct tt_reply *reply) {
    struct tt_kube_feed *feed = context;
    int64_t now = tt_clock_steady(), lasted = now - feed->opened_at;
    long status = was_cut_while_idle(feed, reply) ? 0 : tt_kube_feed_note_failure(feed, reply);
    if (status == 0 && lasted < TT_SECOND / 2 && tt_kube_reader_seen(feed->reader)->frames == 0) {
        tt_fail(&feed->failure, "the watch ended at once");
        status = -1;
    }
    if (status == 0 || (lasted >= SOUND_WATCH && !reply->timed_out))
        feed->backoff.failures = 0;
    /* Only now is it sure that the watch was accepted, since a slow server's refusal comes late. */
    if (reply->status == 200 && !tt_kube_reader_seen(feed->reader)->error_code &&
        feed->view == TT_KUBE_CURRENT)
        feed->read_at = TT_MAX(feed->read_at, feed->opened_at);
    if (status == TT_KUBE_GONE) {
        tt_log(feed->kind == TT_KUBE_POD ? TT_INFO : TT_DEBUG,
               "the API server no longer has the changes of %s, so they are listed again",
               feed->path);
        tt_kube_feed_drop_version(feed);
        tt_kube_feed_fall_behind(feed);
        tt_kube_feed_judge_watch(feed, TT_KUBE_WATCH_UNPROVEN);
        /* The wait also lets the other feeds learn of their own gaps, and be listed first. */
        tt_kube_feed_back_off(feed, reply);
    } else if (status) {
        fail_watch(feed, reply, status);
        return;
    } else {
        take_bookmark(feed, reply);
        /* One that was cut may have been dead, rather than idle. */
        if (!reply->failure)
            note_read(feed);
        feed->due_at = feed->opened_at + TT_SECOND / 2;
        if (tt_kube_feed_polls(feed))
            feed->watch = TT_KUBE_WATCH_UNPROVEN;
        feed->refusal = TT_KUBE_NOT_REFUSED;
    }
    tt_kube_feed_conclude(feed, TT_KUBE_WATCH_ENDED);
}

/* There are no heartbeats, so the server is asked to end the watch before it counts as dead. */
static void start_watch(struct tt_kube_feed *feed) {
    int64_t limit = feed->shared->settings->stream_timeout,
            seconds = TT_MAX(TT_MIN(limit / 5 * 4, LONGEST_WATCH) / TT_SECOND, 1);
    struct tt_buf path = {0};
    tt_buf_printf(&path, "%s?watch=1&allowWatchBookmarks=true&timeoutSeconds=%" PRId64, feed->path,
                  seconds);
    tt_buf_puts(&path, "&resourceVersion=");
    tt_buf_url_part(&path, tt_buf_string(&feed->version));
    feed->state = TT_KUBE_WATCHING;
    tt_kube_feed_start_request(
        feed, &path,
        (struct tt_call){.idle_limit = TT_MAX(limit, (seconds + 1) * TT_SECOND),
                         .on_body = on_frames,
                         .on_done = on_watch_end});
}

static bool is_recheck_due(const struct tt_kube_feed *feed) {
    return feed->recheck_at &&
           tt_clock_steady() >= TT_MAX(feed->recheck_at, tt_list_budget_next(&feed->budget, false));
}

bool tt_kube_feed_needs_list(const struct tt_kube_feed *feed) {
    return feed->view == TT_KUBE_UNLISTED || !feed->version.len ||
           feed->watch == TT_KUBE_WATCH_DOUBTED || is_recheck_due(feed);
}

int64_t tt_kube_feed_due_at(const struct tt_kube_feed *feed) {
    if (!tt_kube_feed_needs_list(feed))
        return feed->shared->settings->once ? INT64_MAX : feed->due_at;
    return TT_MAX(feed->due_at, tt_list_budget_next(&feed->budget, !tt_kube_feed_polls(feed)));
}

void tt_kube_feed_open(struct tt_kube_feed *feed) {
    feed->opened_at = tt_clock_steady();
    if (tt_kube_feed_needs_list(feed))
        tt_kube_feed_start_list(feed);
    else
        start_watch(feed);
}

bool tt_kube_feed_is_overdue(const struct tt_kube_feed *feed) {
    return feed->state == TT_KUBE_WATCHING && is_long_quiet(feed) &&
           tt_clock_steady() - feed->opened_at > LONGEST_WATCH + LATE_END;
}

void tt_kube_feed_tick(struct tt_kube_feed *feed) {
    /* The frames that held the saved version back may have been counted by now. */
    if (feed->kind == TT_KUBE_POD && feed->view != TT_KUBE_UNLISTED &&
        feed->state != TT_KUBE_LISTING)
        tt_kube_feed_save_version(feed, true);
    if (feed->state != TT_KUBE_WATCHING)
        return;
    int64_t now = tt_clock_steady();
    if (now - feed->opened_at >=
        (tt_kube_feed_polls(feed) ? SETTLING_TIME_WHILE_POLLING : SETTLING_TIME)) {
        feed->watch = TT_KUBE_WATCH_WORKS;
        feed->refusal = TT_KUBE_NOT_REFUSED;
        /* A long catch-up is over when the frames pause. On a busy cluster they never may. */
        if (now - feed->heard_at >= SETTLING_TIME || now - feed->opened_at >= TT_SECOND)
            feed->view = TT_KUBE_CURRENT;
    }
    if (feed->kind == TT_KUBE_EVENT && is_long_quiet(feed))
        tt_kube_bookmark_ask(&feed->bookmark, feed->shared->api, feed->namespace);
    if (is_recheck_due(feed))
        close_request(feed);
}

void tt_kube_feed_interrupt(struct tt_kube_feed *feed) {
    close_request(feed);
    tt_kube_feed_fall_behind(feed);
    tt_kube_feed_judge_watch(feed, TT_KUBE_WATCH_UNPROVEN);
    feed->backoff.failures = 0;
}

void tt_kube_feed_start_over(struct tt_kube_feed *feed) {
    tt_kube_feed_interrupt(feed);
    tt_kube_feed_drop_version(feed);
    feed->view = TT_KUBE_UNLISTED;
    feed->highest_version = feed->whole_until = 0;
    feed->due_at = 0;
}

void tt_kube_feed_init(struct tt_kube_feed *feed, const struct tt_kube_feeding *shared,
                       enum tt_kube_kind kind, const char *namespace) {
    struct tt_buf path = {0};
    tt_buf_puts(&path, tt_kube_kinds[kind].api);
    if (namespace) {
        tt_buf_puts(&path, "/namespaces/");
        tt_buf_url_part(&path, namespace);
    }
    tt_buf_printf(&path, "/%s", tt_kube_kinds[kind].resource);
    *feed = (struct tt_kube_feed){.shared = shared,
                                  .kind = kind,
                                  .namespace = namespace,
                                  .path = tt_buf_string(&path),
                                  .watch = TT_KUBE_WATCH_UNPROVEN,
                                  .read_at = tt_clock_steady(),
                                  .backoff = {250 * TT_MILLISECOND, 8 * TT_SECOND, 0}};
    uint64_t saved = tt_kube_position_version(feed);
    feed->highest_version = feed->whole_until = saved;
    if (saved)
        tt_buf_printf(&feed->version, "%" PRIu64, saved);
}

void tt_kube_feed_free(struct tt_kube_feed *feed) {
    tt_http_cancel(&feed->lookup);
    close_request(feed);
    tt_buf_free(&feed->version);
    tt_buf_free(&feed->list.next_page);
    free(feed->path);
}
