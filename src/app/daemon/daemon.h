/* The running daemon's parts, shared by the files that make it up. */
#ifndef TASKTALLY_APP_DAEMON_DAEMON_H
#define TASKTALLY_APP_DAEMON_DAEMON_H

#include "app/app.h"
#include "app/daemon/copies.h"
#include "tasktally/store/store.h"

struct tt_daemon {
    struct tt_options *options;
    struct tt_app app;
    struct tt_copy copy;
    struct tt_store *store;           /* or NULL */
    struct tt_leadership *leadership; /* or NULL; with one, only one scheduler is watched */
    struct tt_recorder *recorder;     /* NULL without a history */
    struct tt_timer *flush_timer, *gauge_timer, *report_timer;
    char host[256];
    struct tt_error trouble;
    /* All in steady time. */
    int64_t started_at, announced_at, round_began_at;
    int64_t postponed_since; /* the flush has waited for nodes since then; or 0 */
    int64_t rests_until;     /* no early flush before then */
    bool has_slept;          /* the process stood still before the present gauge round */
    bool owes_census;        /* that round has found the outliers, and no more */
    bool has_saved_last;     /* it is stopping, and the state file is to take no more counts */
    bool was_leading, was_ready, stopping;
    uint64_t dropped; /* for the next self.dropped */
    int status;
};

/* A flush of the counters: commit, then send. It sets the timer for the next. */
void tt_daemon_flush(void *context);

/* The trackers' callback, which brings the next flush forward. */
void tt_daemon_on_backlog(void *context, bool twice_over);

/* With `totals_only`, the trackers are not saved, since they may hold counts yet to be sent. */
void tt_daemon_commit_and_send(struct tt_daemon *daemon, bool totals_only);

/*
 * A flush and each turn of a gauge round can take 100 ms or more. This pauses after one, so that
 * the loop reads its sockets, and lets the other one go next. It gives the end of the pause.
 */
int64_t tt_daemon_rest(int64_t began, struct tt_timer *done, struct tt_timer *other);

/*
 * A gauge round takes two or three turns of the loop, since on a large cluster one would be a
 * stall. It finds the outliers, takes the census, and sends every gauge. Each turn sets the timer
 * for the next.
 */
void tt_daemon_begin_gauge_round(void *context);
void tt_daemon_finish_gauge_round(void *context);

/* Does nothing unless it is owed. Call it before reading a judge between turns. */
void tt_daemon_take_census(struct tt_daemon *daemon);

/* NULL when every source is in sync, or else what is wrong; valid until the next call. */
const char *tt_daemon_trouble(struct tt_daemon *daemon);

/* Registers every route but /metrics. */
void tt_daemon_add_routes(struct tt_daemon *daemon);

/* With --ha: lets transitions through only once the lock has recorded that they are being sent. */
struct tt_leadership *tt_leadership_new(struct tt_daemon *daemon);

/* Takes the tracker's transitions. A standby holds them, in case it comes to lead. */
void tt_leadership_submit(struct tt_leadership *leadership, struct tt_tracker *tracker);

/*
 * The steps of a stop, which all turn the loop: until a leader has taken what this copy holds,
 * until the record under way is delivered, and until the lock is released.
 */
void tt_leadership_linger(struct tt_leadership *leadership);
void tt_leadership_finish(struct tt_leadership *leadership);
void tt_leadership_free(struct tt_leadership *leadership);

/* Steady time since which no copy had led when this one took over; or 0 if it cannot tell. */
int64_t tt_leadership_unled_since(const struct tt_leadership *leadership);

/* Always true without --ha. */
bool tt_daemon_leads(const struct tt_daemon *daemon);

/* Make it once the state has been read. Each of these takes NULL, and then does nothing. */
struct tt_recorder *tt_recorder_new(struct tt_daemon *daemon);

/* Records failures, changes and gaps. It comes before the state is committed, and events after. */
void tt_recorder_flush(struct tt_recorder *recorder);
void tt_recorder_send_events(struct tt_recorder *recorder);

/* Records a round's problems, in turns of its own. The next round must wait while it needs this. */
void tt_recorder_begin_round(struct tt_recorder *recorder);
bool tt_recorder_needs_round(const struct tt_recorder *recorder);

/* Records all that is left. Call it before the sources stop. */
void tt_recorder_finish(struct tt_recorder *recorder);
void tt_recorder_free(struct tt_recorder *recorder);

/* The self.* family. With `zeros`, counters are sent even if they have not moved. */
void tt_self_emit_counters(struct tt_daemon *daemon, bool zeros);
void tt_self_emit_gauges(struct tt_daemon *daemon);

#endif
