/*
 * One kind of object, in one namespace or in all: a list, and then watches, each from the version
 * at which the last one ended. The watcher decides when a feed may open its next request.
 */
#ifndef TASKTALLY_SOURCE_KUBERNETES_WATCH_FEED_H
#define TASKTALLY_SOURCE_KUBERNETES_WATCH_FEED_H

#include "source/kubernetes/access/api.h"
#include "source/kubernetes/model/reader.h"
#include "source/kubernetes/watch/bookmark.h"
#include "source/list_budget.h"

enum tt_kube_feed_news {
    TT_KUBE_LIST_ENDED,
    TT_KUBE_LIST_FAILED,
    TT_KUBE_WATCH_ENDED, /* in good order, or because its version has expired */
    TT_KUBE_WATCH_FAILED,
};

struct tt_kube_feed;

/* What the feeds of one watcher share. */
struct tt_kube_feeding {
    struct tt_kube_api *api;
    struct tt_kube_cluster *cluster;
    const struct tt_watch_settings *settings;
    struct tt_health *health;
    void (*tell)(void *context, struct tt_kube_feed *feed, enum tt_kube_feed_news news);
    void *context;
};

/* How much of the cluster's present a feed has read. */
enum tt_kube_view {
    TT_KUBE_UNLISTED, /* by this process; the state file does not hold all that a list tells */
    TT_KUBE_BEHIND,   /* there may be changes that it has yet to read */
    TT_KUBE_CURRENT,
};

/* What is known of its watches. Those that keep failing go down this list. */
enum tt_kube_watch {
    TT_KUBE_WATCH_WORKS, /* one has been open for long enough to be believed */
    TT_KUBE_WATCH_UNPROVEN,
    TT_KUBE_WATCH_DOUBTED,    /* a list is to show whether only watches fail */
    TT_KUBE_WATCH_AFTER_LIST, /* a list has worked, and no watch since */
    TT_KUBE_WATCH_GIVEN_UP,   /* so the feed polls, and tries a watch after each list */
};

enum tt_kube_refusal { TT_KUBE_NOT_REFUSED, TT_KUBE_WATCH_REFUSED, TT_KUBE_LIST_REFUSED };

/* The list under way, or else the latest. */
struct tt_kube_feed_list {
    uint32_t mark;
    unsigned objects;
    bool is_silent;  /* it counts nothing */
    bool is_damaged; /* it had a bad record */
    struct tt_kube_horizon horizon;
    struct tt_buf next_page;
};

struct tt_kube_feed {
    const struct tt_kube_feeding *shared;
    enum tt_kube_kind kind;
    const char *namespace; /* NULL for all */
    char *path;

    enum { TT_KUBE_IDLE, TT_KUBE_LISTING, TT_KUBE_WATCHING } state;
    enum tt_kube_view view;
    enum tt_kube_watch watch;
    enum tt_kube_refusal refusal;
    struct tt_buf version;           /* up to which all has been read; empty after a gap */
    uint64_t highest_version;        /* of this history, gaps or not */
    uint64_t whole_until;            /* the highest up to which no change has been missed */
    uint64_t version_before_restore; /* until the list that follows one; or 0 */
    bool ends_in_fault;    /* a list of `version` would lack a frame that could not be read */
    bool has_skipped;      /* such a frame, since the last list */
    uint32_t damaged_list; /* the mark of the last list that ended, if it was damaged; or 0 */
    struct tt_kube_feed_list list;
    struct tt_error failure;
    struct tt_alarm trouble, bad_record;

    /* These times are steady ones. */
    int64_t due_at, opened_at, heard_at, listed_at;
    int64_t read_at;    /* up to which all is known to have been read */
    int64_t recheck_at; /* when a list should make up for a bad record; or 0 */
    int64_t gap;        /* before the latest list, of which no watch gave the changes; or 0 */
    struct tt_backoff backoff;
    struct tt_list_budget budget;
    struct tt_kube_reader *reader;
    struct tt_request *request;
    struct tt_request *lookup;         /* the watcher's, of the namespace */
    struct tt_kube_bookmark bookmark;  /* for the watch under way, if it is of Events */
    struct tt_kube_recovery *recovery; /* the last step of a list of pods that follows a gap */
};

static inline bool tt_kube_feed_is_refused(const struct tt_kube_feed *feed) {
    return feed->refusal == TT_KUBE_LIST_REFUSED;
}

static inline bool tt_kube_feed_polls(const struct tt_kube_feed *feed) {
    return feed->watch == TT_KUBE_WATCH_GIVEN_UP;
}

/* The feed must not move afterwards. It starts from the version in the state file, if any. */
void tt_kube_feed_init(struct tt_kube_feed *feed, const struct tt_kube_feeding *shared,
                       enum tt_kube_kind kind, const char *namespace);
void tt_kube_feed_free(struct tt_kube_feed *feed);

/* Of an idle feed: whether its next request is a list, and when that request may start. */
bool tt_kube_feed_needs_list(const struct tt_kube_feed *feed);
int64_t tt_kube_feed_due_at(const struct tt_kube_feed *feed);
void tt_kube_feed_open(struct tt_kube_feed *feed);

/* Whether its watch is silent, though the server should have ended it by now. */
bool tt_kube_feed_is_overdue(const struct tt_kube_feed *feed);

/* Call it often. It settles a watch, or ends one when a list is due. */
void tt_kube_feed_tick(struct tt_kube_feed *feed);

/* Gives up the request under way. The second also forgets the version, so that a list follows. */
void tt_kube_feed_interrupt(struct tt_kube_feed *feed);
void tt_kube_feed_start_over(struct tt_kube_feed *feed);

#endif
