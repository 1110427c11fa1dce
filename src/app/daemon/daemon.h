/* The running daemon's parts, shared by the files that make it up. */
#ifndef TASKTALLY_APP_DAEMON_DAEMON_H
#define TASKTALLY_APP_DAEMON_DAEMON_H

#include "app/app.h"
#include "app/daemon/leadership.h"
#include "source/source.h"
#include "store/store.h"

struct tt_daemon {
    struct tt_options *options;
    struct tt_app app;
    struct tt_tracker *trackers[TT_OWNER_COUNT];
    struct tt_source *sources[TT_OWNER_COUNT]; /* NULL where not configured, and once stopped */
    struct tt_store *store;                    /* or NULL */
    struct tt_leadership *leadership;          /* or NULL */
    struct tt_timer *flush_timer, *gauge_timer;
    char host[256];
    int64_t started_at, postponed_since, rests_until, announced_at;
    bool was_leading, was_ready, stopping;
    int status;
};

/* Counters: commit, then send. The timer for it is kept going. */
void tt_daemon_flush(void *context);

/* Sends transitions that may be sent. */
void tt_daemon_deliver(struct tt_daemon *daemon, struct tt_tracker *tracker,
                       struct tt_transitions *transitions);

/* One round of gauges. The timer for it is kept going. */
void tt_daemon_gauge_round(void *context);

/* NULL when every source is in sync, or else what is wrong. */
const char *tt_daemon_trouble(void *context);

static inline bool tt_daemon_leads(const struct tt_daemon *daemon) {
    return !daemon->leadership || tt_leadership_leads(daemon->leadership);
}

/* The self.* family. With `zeros`, counters are sent even if they have not moved. */
void tt_self_emit_counters(struct tt_daemon *daemon, bool zeros);
void tt_self_emit_gauges(struct tt_daemon *daemon);

#endif
