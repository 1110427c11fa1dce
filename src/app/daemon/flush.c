/* The daemon's two rhythms: the flush of counters, and the round of gauges. */
#include "app/daemon/daemon.h"

#include "core/judgement/census.h"

#define NODE_WAIT (2 * TT_SECOND)
#define NODE_RECHECK (20 * TT_MILLISECOND)
#define ANNOUNCE_INTERVAL (10 * TT_MINUTE)
#define LONGEST_REST (50 * TT_MILLISECOND)

/* On a large cluster both are long, so the sockets catch up; then the other, lest it starve. */
static int64_t rest(int64_t began, struct tt_timer *done, struct tt_timer *other) {
    int64_t now = tt_clock_steady(), pause = TT_MIN((now - began) / 3, LONGEST_REST);
    tt_timer_hold_back(other, pause);
    tt_timer_hold_back(done, 2 * pause);
    return now + pause;
}

/* A count that went out before its node's tags were known would make a series of its own. */
static bool must_wait_for_nodes(struct tt_daemon *daemon) {
    bool awaited = false;
    for (int owner = TT_OWNER_NOMAD; owner < TT_OWNER_COUNT; owner++)
        awaited |= daemon->trackers[owner] && tt_tracker_awaits_nodes(daemon->trackers[owner]);
    int64_t now = tt_clock_steady();
    daemon->postponed_since = !awaited                  ? 0
                              : daemon->postponed_since ? daemon->postponed_since
                                                        : now;
    if (!awaited || (!daemon->stopping && now - daemon->postponed_since < NODE_WAIT))
        return awaited;
    for (int owner = TT_OWNER_NOMAD; owner < TT_OWNER_COUNT; owner++)
        if (daemon->trackers[owner])
            TT_EACH (struct tt_node, node, &tt_tracker_directory(daemon->trackers[owner])->nodes)
                node->awaited = false;
    daemon->postponed_since = 0;
    return false;
}

static void commit_and_send(struct tt_daemon *daemon, bool totals_only) {
    if (daemon->store)
        tt_store_commit(daemon->store, totals_only);
    tt_outputs_flush(&daemon->app.outputs);
}

void tt_daemon_deliver(struct tt_daemon *daemon, struct tt_tracker *tracker,
                       struct tt_transitions *transitions) {
    tt_outputs_count(&daemon->app.outputs, tt_tracker_directory(tracker), transitions);
    commit_and_send(daemon, true);
}

void tt_daemon_flush(void *context) {
    struct tt_daemon *daemon = context;
    if (must_wait_for_nodes(daemon)) {
        tt_timer_set(daemon->flush_timer, NODE_RECHECK);
        return;
    }
    tt_timer_set(daemon->flush_timer, daemon->options->flush_interval);
    int64_t began = daemon->app.outputs.now = tt_clock_steady();
    for (int owner = TT_OWNER_NOMAD; owner < TT_OWNER_COUNT; owner++) {
        struct tt_tracker *tracker = daemon->trackers[owner];
        if (tracker && daemon->leadership)
            tt_leadership_submit(daemon->leadership, tt_tracker_pending(tracker));
        else if (tracker)
            tt_outputs_count(&daemon->app.outputs, tt_tracker_directory(tracker),
                             tt_tracker_pending(tracker));
    }
    tt_self_emit_counters(daemon, false);
    commit_and_send(daemon, false);
    rest(began, daemon->flush_timer, daemon->gauge_timer);
    if (!daemon->was_ready && !tt_daemon_trouble(daemon)) {
        daemon->was_ready = true;
        tt_timer_set(daemon->gauge_timer, 0);
    }
}

/* Each counter's name exists from the start, so that a monitor can be made before the first
 * incident. */
static void announce_counters(struct tt_daemon *daemon, int owner) {
    struct tt_point point;
    tt_directory_describe(tt_tracker_directory(daemon->trackers[owner]), (struct tt_subject){0},
                          &point);
    for (int id = 0; id < TT_METRIC_COUNT; id++) {
        bool nomad_only = id == TT_TASK_DESTROY ||
                          (id >= TT_ALLOC_START && id <= TT_ALLOC_RESCHEDULE) ||
                          tt_metrics[id].family == TT_JOBS;
        if (tt_metrics[id].kind == TT_COUNTER && tt_metrics[id].family != TT_SELF &&
            (owner == TT_OWNER_NOMAD || !nomad_only))
            tt_emit(&daemon->app.outputs.outlet, &point, id, 0);
    }
}

static void log_outliers(struct tt_directory *directory) {
    TT_EACH (struct tt_node, node, &directory->nodes) {
        if (node->outlier && !node->outlier_logged)
            tt_log(TT_WARN, "%s", node->explanation);
        else if (!node->outlier && node->outlier_logged)
            tt_log(TT_INFO, "node %s is no longer an outlier",
                   node->name ? node->name : tt_table_key(node).data);
        node->outlier_logged = node->outlier;
    }
}

static void discard(void *context, const struct tt_point *point) {
    (void)context, (void)point;
}

void tt_daemon_gauge_round(void *context) {
    static const struct tt_outlet nowhere = {discard, NULL};
    struct tt_daemon *daemon = context;
    struct tt_outputs *outputs = &daemon->app.outputs;
    tt_timer_set(daemon->gauge_timer, daemon->options->gauge_interval);
    int64_t began = outputs->now = tt_clock_steady();
    bool leads = tt_daemon_leads(daemon), all_surveyed = true;
    bool announce = !daemon->announced_at || leads != daemon->was_leading ||
                    outputs->now - daemon->announced_at > ANNOUNCE_INTERVAL;
    daemon->was_leading = leads;
    if (announce) {
        daemon->announced_at = outputs->now;
        tt_self_emit_counters(daemon, true);
    }
    /* A standby takes the census too: it keeps the outliers and last successes ready. */
    const struct tt_outlet *outlet = leads ? &outputs->outlet : &nowhere;
    for (int owner = TT_OWNER_NOMAD; owner < TT_OWNER_COUNT; owner++) {
        struct tt_source *source = daemon->sources[owner];
        if (!source)
            continue;
        if (announce && leads && !source->usage_only)
            announce_counters(daemon, owner);
        if (source->health.surveyed && !source->usage_only) {
            tt_census_take(source->tracker, tt_clock_wall(), outlet);
            log_outliers(tt_tracker_directory(source->tracker));
        }
        source->emit_gauges(source, outlet);
        all_surveyed &= source->health.surveyed;
    }
    tt_self_emit_gauges(daemon);
    tt_outputs_end_round(outputs, !leads         ? TT_ABSENT_ELSEWHERE
                                  : all_surveyed ? TT_ABSENT_ENDED
                                                 : TT_ABSENT_UNKNOWN);
    commit_and_send(daemon, true);
    daemon->rests_until = rest(began, daemon->gauge_timer, daemon->flush_timer);
}
