/* The flush, which takes counts from the trackers to the receivers. */
#include "app/daemon/daemon.h"

#define NODE_WAIT (2 * TT_SECOND)
#define NODE_TAG_WAIT (30 * TT_SECOND) /* at the start, thousands of nodes may have to be read */
#define NODE_RECHECK (20 * TT_MILLISECOND)
#define LONGEST_REST (50 * TT_MILLISECOND)

int64_t tt_daemon_rest(int64_t began, struct tt_timer *done, struct tt_timer *other) {
    int64_t now = tt_clock_steady(), pause = TT_MIN((now - began) / 3, LONGEST_REST);
    tt_timer_hold_back(other, pause);
    tt_timer_hold_back(done, 2 * pause);
    return now + pause;
}

void tt_daemon_on_backlog(void *context, bool twice_over) {
    struct tt_daemon *daemon = context;
    bool stuck = daemon->postponed_since || (daemon->store && tt_store_is_behind(daemon->store));
    /* A mass removal piles up so fast that a whole rest would make the next flush a stall. */
    int64_t rest = twice_over ? 0 : daemon->rests_until - tt_clock_steady();
    tt_timer_hasten(daemon->flush_timer, stuck ? 100 * TT_MILLISECOND : rest);
}

/* A count that went out before its node's tags were known would make a series of its own. */
static bool must_wait_for_nodes(struct tt_daemon *daemon) {
    bool awaited = false;
    TT_EACH_WATCHED (watched, &daemon->app)
        awaited |= tt_tracker_awaits_nodes(watched->tracker);
    if (awaited) {
        int64_t now = tt_clock_steady();
        if (!daemon->postponed_since)
            daemon->postponed_since = now;
        bool has_tags = daemon->options->schema.chosen[TT_SCOPE_NODE].list.count > 0;
        if (!daemon->stopping &&
            now - daemon->postponed_since < (has_tags ? NODE_TAG_WAIT : NODE_WAIT))
            return true;
        TT_EACH_WATCHED (watched, &daemon->app)
            tt_tracker_await_no_node(watched->tracker);
    }
    daemon->postponed_since = 0;
    return false;
}

/* In this order, a crash between the two loses counts. In the other, it would send them twice. */
void tt_daemon_commit_and_send(struct tt_daemon *daemon, bool totals_only) {
    if (daemon->store)
        tt_store_commit(daemon->store, totals_only || daemon->has_saved_last);
    if (!totals_only)
        tt_recorder_send_events(daemon->recorder);
    tt_outputs_flush(&daemon->app.outputs, false);
}

void tt_daemon_flush(void *context) {
    struct tt_daemon *daemon = context;
    if (must_wait_for_nodes(daemon)) {
        tt_timer_set(daemon->flush_timer, NODE_RECHECK);
        return;
    }
    tt_timer_set(daemon->flush_timer, daemon->options->flush_interval);
    int64_t began = daemon->app.outputs.now = tt_clock_steady();
    TT_EACH_WATCHED (watched, &daemon->app) {
        tt_tracker_settle(watched->tracker);
        if (daemon->leadership)
            tt_leadership_submit(daemon->leadership, watched->tracker);
        else
            tt_outputs_count(&daemon->app.outputs, tt_tracker_directory(watched->tracker),
                             tt_tracker_pending(watched->tracker));
    }
    tt_recorder_flush(daemon->recorder);
    tt_self_emit_counters(daemon, false);
    tt_daemon_commit_and_send(daemon, false);
    tt_daemon_rest(began, daemon->flush_timer, daemon->gauge_timer);
    if (!daemon->was_ready && !tt_daemon_trouble(daemon)) {
        daemon->was_ready = true;
        tt_timer_set(daemon->gauge_timer, 0);
    }
}
