/* A feed's list: its pages, and what follows from the whole of it. */
#include "source/connection.h"
#include "source/kubernetes/decode/meta.h"
#include "source/kubernetes/model/latecomers.h"
#include "source/kubernetes/watch/feed_steps.h"
#include "source/kubernetes/watch/positions.h"
#include "source/kubernetes/watch/recovery.h"

enum { PAGE_SIZE = 500 };

/* How far the API server's clock may be behind ours. */
#define CLOCK_SLACK (5 * TT_SECOND)

static bool on_page_bytes(void *context, const struct tt_reply *reply, struct tt_text bytes) {
    (void)reply;
    struct tt_kube_feed *feed = context;
    feed->heard_at = tt_clock_steady();
    tt_kube_feed_save_version(feed, false);
    feed->shared->cluster->lists_the_past = feed->list.is_silent;
    feed->shared->cluster->exact_version = tt_kube_version_number(tt_buf_text(&feed->version));
    feed->shared->cluster->horizon = feed->list.horizon;
    feed->shared->cluster->unread = tt_kube_feed_unread(feed);
    tt_kube_reader_feed(feed->reader, bytes);
    feed->shared->cluster->horizon.version = 0;
    feed->shared->cluster->lists_the_past = false;
    /* The version still describes what is known only if this list is of that very one. */
    const struct tt_kube_seen *seen = tt_kube_reader_seen(feed->reader);
    if ((seen->version.len || seen->objects[feed->kind]) &&
        !tt_text_equal(tt_buf_text(&seen->version), tt_buf_text(&feed->version)))
        feed->version.len = 0;
    tt_kube_feed_save_version(feed, true);
    return true;
}

static void remove_the_missing(struct tt_kube_feed *feed) {
    struct tt_kube_cluster *cluster = feed->shared->cluster;
    cluster->exact_version = tt_kube_version_number(tt_buf_text(&feed->version));
    cluster->lists_the_past = feed->list.is_silent;
    cluster->unread = tt_kube_feed_unread(feed);
    size_t unseen =
        tt_kube_list_end(cluster, feed->kind, tt_text_of(feed->namespace), feed->list.mark);
    cluster->lists_the_past = false;
    if (!feed->list.is_silent)
        tt_health_note_unseen_ends(feed->shared->health, unseen, "containers");
}

/* A list of a version that was known already shows the past, and the watch has the rest. */
static bool is_exact(const struct tt_kube_feed *feed) {
    return feed->version.len > 0;
}

static bool follows_gap(const struct tt_kube_feed *feed) {
    return !is_exact(feed) && !feed->list.is_silent && feed->view != TT_KUBE_CURRENT;
}

static struct tt_text listed_version(const struct tt_kube_feed *feed) {
    return tt_buf_text(&tt_kube_reader_seen(feed->reader)->version);
}

static void end_list(void *context) {
    struct tt_kube_feed *feed = context;
    int64_t now = tt_clock_steady();
    const struct tt_kube_feed_list *list = &feed->list;
    feed->gap = follows_gap(feed) ? TT_MAX(feed->opened_at - feed->read_at, 0) : 0;
    /*
     * A pod that the list lacks may be the one that could not be read. A silent list removes it all
     * the same, or the next one would count the past's removals.
     */
    if (!list->is_damaged || list->is_silent)
        remove_the_missing(feed);
    if (feed->kind == TT_KUBE_POD && (list->is_silent || !list->is_damaged))
        tt_kube_latecomers_set_unread(feed->shared->cluster, tt_text_of(feed->namespace),
                                      list->is_damaged);
    if (!list->is_damaged)
        tt_alarm_clear(&feed->bad_record, "all records of %s can be read again", feed->path);
    feed->recheck_at = list->is_damaged ? now + feed->shared->settings->resync_interval : 0;
    if (!is_exact(feed)) {
        feed->view = TT_KUBE_CURRENT;
        feed->read_at = feed->opened_at;
    } else if (feed->view == TT_KUBE_UNLISTED) {
        feed->view = TT_KUBE_BEHIND;
    }
    feed->has_skipped = false;
    feed->damaged_list = list->is_damaged ? list->mark : 0;
    tt_kube_feed_take_version(feed, listed_version(feed));
    tt_kube_position_cover(feed);
    tt_kube_feed_save_version(feed, true);
    feed->listed_at = now;
    feed->version_before_restore = 0;
    feed->ends_in_fault = false;
    if (tt_kube_feed_is_refused(feed))
        feed->refusal = TT_KUBE_NOT_REFUSED;
    if (!tt_kube_feed_polls(feed) && feed->watch != TT_KUBE_WATCH_DOUBTED)
        feed->backoff.failures = 0;
    if (feed->watch != TT_KUBE_WATCH_WORKS)
        tt_kube_feed_judge_watch(feed, TT_KUBE_WATCH_AFTER_LIST);
    tt_kube_feed_conclude(feed, TT_KUBE_LIST_ENDED);
}

static void end_pages(struct tt_kube_feed *feed) {
    tt_list_budget_charge(&feed->budget, tt_clock_steady() - feed->opened_at);
    /* A damaged list does not show which pods have gone. */
    if (feed->kind != TT_KUBE_POD || !follows_gap(feed) || feed->list.is_damaged) {
        end_list(feed);
        return;
    }
    struct tt_kube_gap gap = {.namespace = tt_text_of(feed->namespace),
                              .after = feed->highest_version,
                              .until = tt_kube_version_number(listed_version(feed)),
                              .mark = feed->list.mark,
                              .unread = tt_kube_feed_unread(feed)};
    /* If the recovery is cut short, the next one must not find the same pods again. */
    feed->highest_version = TT_MAX(feed->highest_version, gap.until);
    feed->recovery =
        tt_kube_recovery_start(feed->shared->api, feed->shared->cluster, gap, end_list, feed);
}

static void fail_list(struct tt_kube_feed *feed, const struct tt_reply *reply, long status) {
    bool was_exact = is_exact(feed) && !feed->list.next_page.len;
    tt_kube_feed_fall_behind(feed);
    /* The server lacks that version, or is too old to list by one. A plain list follows at once. */
    if (was_exact && (status == TT_KUBE_GONE || status == 400 || status == 422 || status == 504)) {
        tt_kube_feed_drop_version(feed);
        tt_kube_feed_conclude(feed, TT_KUBE_WATCH_ENDED);
        return;
    }
    bool is_refused = status == 403 || status == 404;
    feed->refusal = is_refused ? TT_KUBE_LIST_REFUSED : TT_KUBE_NOT_REFUSED;
    tt_kube_feed_back_off(feed, reply);
    if (is_refused && feed->kind != TT_KUBE_POD)
        feed->due_at = tt_clock_steady() + feed->shared->settings->resync_interval;
    else if (!is_refused)
        tt_list_budget_charge_failure(&feed->budget, TT_MAX(feed->heard_at - feed->opened_at, 0));
    tt_kube_feed_conclude(feed, TT_KUBE_LIST_FAILED);
}

static void ask_for_page(struct tt_kube_feed *feed);

static void on_page(void *context, const struct tt_reply *reply) {
    struct tt_kube_feed *feed = context;
    const struct tt_kube_seen *seen = tt_kube_reader_seen(feed->reader);
    long status = tt_kube_feed_note_failure(feed, reply);
    if (status == 0)
        tt_kube_reader_finish(feed->reader);
    bool goes_round = seen->next.len &&
                      tt_text_equal(tt_buf_text(&seen->next), tt_buf_text(&feed->list.next_page));
    if (status == 0 && (!seen->list_closed || !seen->version.len || goes_round)) {
        tt_fail(&feed->failure,
                goes_round ? "the pages go round in a circle" : "the reply is not a whole list");
        status = -1;
    }
    if (status) {
        fail_list(feed, reply, status);
        return;
    }
    feed->list.is_damaged |= seen->faults > 0;
    feed->list.objects += (unsigned)seen->objects[feed->kind];
    tt_buf_set(&feed->list.next_page, tt_buf_text(&seen->next));
    if (feed->list.next_page.len)
        ask_for_page(feed);
    else
        end_pages(feed);
}

/*
 * Where a version is known, the list is of exactly that one, and the watch then brings all that has
 * happened since. A list of the present would lose the pods that have come and gone meanwhile.
 */
static void ask_for_page(struct tt_kube_feed *feed) {
    struct tt_buf path = {0};
    tt_buf_printf(&path, "%s?limit=%d", feed->path, PAGE_SIZE);
    if (feed->list.next_page.len) {
        tt_buf_puts(&path, "&continue=");
        tt_buf_url_part(&path, tt_buf_string(&feed->list.next_page));
    } else if (feed->version.len) {
        tt_buf_puts(&path, "&resourceVersionMatch=Exact&resourceVersion=");
        tt_buf_url_part(&path, tt_buf_string(&feed->version));
    }
    tt_kube_feed_start_request(
        feed, &path, (struct tt_call){.gzip = true, .on_body = on_page_bytes, .on_done = on_page});
}

/* An old pod that is unknown may also be one that could not be read. */
static struct tt_kube_horizon horizon_of(const struct tt_kube_feed *feed) {
    bool knows_all = follows_gap(feed) && !feed->recheck_at;
    return (struct tt_kube_horizon){
        .version = knows_all ? feed->highest_version : feed->version_before_restore,
        .time = tt_clock_wall() - (tt_clock_steady() - feed->read_at) - CLOCK_SLACK};
}

void tt_kube_feed_start_list(struct tt_kube_feed *feed) {
    if (feed->ends_in_fault)
        tt_kube_feed_drop_version(feed);
    feed->state = TT_KUBE_LISTING;
    tt_buf_free(&feed->list.next_page);
    feed->list =
        (struct tt_kube_feed_list){.mark = tt_kube_list_begin(feed->shared->cluster, feed->kind),
                                   .is_silent = !tt_kube_position_is_covered(feed)};
    feed->list.horizon = horizon_of(feed);
    ask_for_page(feed);
}
