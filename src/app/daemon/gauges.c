/* The gauge round, which describes the clusters as they stand. */
#include "app/daemon/daemon.h"

#define LONGEST_STALL (30 * TT_SECOND)
#define LONGEST_SHARED_TURN (20 * TT_MILLISECOND) /* of the outliers, before the census */

#define RECORDER_RECHECK (20 * TT_MILLISECOND)
#define ANNOUNCE_INTERVAL (10 * TT_MINUTE)

static void discard(void *context, const struct tt_point *point) {
    (void)context, (void)point;
}

/* For a standby's gauges, which nobody is sent. */
static const struct tt_outlet nowhere = {discard, NULL};

/* Sends each counter as 0, so that a monitor can be made for it before the first incident. */
static void announce_counters(struct tt_daemon *daemon, const struct tt_watched *watched) {
    struct tt_point point;
    tt_directory_describe(tt_tracker_directory(watched->tracker), (struct tt_subject){0}, &point);
    for (int id = 0; id < TT_METRIC_COUNT; id++)
        if (tt_metrics[id].kind == TT_COUNTER && tt_metrics[id].family != TT_SELF &&
            (!watched->scheduler->counts || watched->scheduler->counts(id)))
            tt_emit(&daemon->app.outputs.outlet, &point, id, 0);
}

static struct tt_coverage coverage_of(const struct tt_health *health, bool has_slept) {
    unsigned awaited = health->unseen & ~health->refused;
    return (struct tt_coverage){.is_blind = !health->synced || has_slept,
                                .doubts_checks = health->doubts_checks,
                                .doubts_counts = health->doubts_counts,
                                .lacks_jobs = health->unread_jobs,
                                .lacks_nodes = health->unseen & TT_UNSEEN_NODES,
                                .awaits_jobs = awaited & TT_UNSEEN_JOBS,
                                .awaits_nodes = awaited & TT_UNSEEN_NODES};
}

/* What a round has found is void if the tracker has been emptied since it began. */
static bool is_judged(const struct tt_watched *watched) {
    return watched->role == TT_ROLE_CLUSTER && watched->surveyed && watched->source &&
           watched->source->health.surveyed;
}

void tt_daemon_take_census(struct tt_daemon *daemon) {
    TT_EACH_WATCHED (watched, &daemon->app)
        if (daemon->owes_census && is_judged(watched))
            tt_judge_find_problems(watched->judge, tt_clock_wall(),
                                   coverage_of(&watched->source->health, daemon->has_slept));
    daemon->owes_census = false;
}

/* A standby takes the census too: it keeps the outliers and last successes ready. */
void tt_daemon_begin_gauge_round(void *context) {
    struct tt_daemon *daemon = context;
    if (tt_recorder_needs_round(daemon->recorder)) {
        tt_timer_set(daemon->gauge_timer, RECORDER_RECHECK);
        return;
    }
    /* A process that was frozen has yet to learn what was mended meanwhile. */
    int64_t lateness =
        tt_clock_steady() -
        TT_MAX(daemon->rests_until, daemon->round_began_at + daemon->options->watch.gauge_interval);
    daemon->has_slept = daemon->round_began_at && lateness > LONGEST_STALL;
    daemon->round_began_at = tt_clock_steady();
    TT_EACH_WATCHED (watched, &daemon->app) {
        struct tt_source *source = watched->source;
        watched->surveyed = source && source->health.surveyed;
        if (is_judged(watched))
            tt_judge_find_outliers(watched->judge, tt_clock_wall(),
                                   coverage_of(&source->health, daemon->has_slept));
    }
    daemon->owes_census = true;
    if (tt_clock_steady() - daemon->round_began_at < LONGEST_SHARED_TURN)
        tt_daemon_take_census(daemon);
    tt_timer_set(daemon->report_timer, 0);
    daemon->rests_until =
        tt_daemon_rest(daemon->round_began_at, daemon->report_timer, daemon->flush_timer);
    /* A request that came before the census would have to take it, in one turn with its answer. */
    if (daemon->owes_census && daemon->app.server)
        tt_server_hold_back(daemon->app.server, 3 * (daemon->rests_until - tt_clock_steady()));
}

void tt_daemon_finish_gauge_round(void *context) {
    struct tt_daemon *daemon = context;
    struct tt_outputs *outputs = &daemon->app.outputs;
    int64_t began = outputs->now = tt_clock_steady();
    if (daemon->owes_census) {
        tt_daemon_take_census(daemon);
        tt_timer_set(daemon->report_timer, 0);
        daemon->rests_until = tt_daemon_rest(began, daemon->report_timer, daemon->flush_timer);
        return;
    }
    tt_timer_hasten(daemon->gauge_timer,
                    daemon->round_began_at + daemon->options->watch.gauge_interval - began);
    bool leads = tt_daemon_leads(daemon), all_surveyed = true;
    bool announce = !daemon->announced_at || leads != daemon->was_leading ||
                    outputs->now - daemon->announced_at > ANNOUNCE_INTERVAL;
    daemon->was_leading = leads;
    if (announce) {
        daemon->announced_at = outputs->now;
        tt_self_emit_counters(daemon, true);
    }
    const struct tt_outlet *outlet = leads ? &outputs->outlet : &nowhere;
    TT_EACH_WATCHED (watched, &daemon->app) {
        struct tt_source *source = watched->source;
        if (!source)
            continue;
        if (watched->role == TT_ROLE_CLUSTER && announce && leads)
            announce_counters(daemon, watched);
        if (is_judged(watched))
            tt_judge_emit(watched->judge, tt_clock_wall(), outlet);
        source->emit_gauges(source, outlet);
        all_surveyed &= watched->surveyed && source->health.surveyed;
    }
    tt_self_emit_gauges(daemon);
    enum tt_absence absence = !leads         ? TT_ABSENT_ELSEWHERE
                              : all_surveyed ? TT_ABSENT_ENDED
                                             : TT_ABSENT_UNKNOWN;
    for (size_t i = 0; i < outputs->sinks.count; i++)
        tt_series_end_round(&outputs->sinks.items[i]->table, absence, outputs->now);
    tt_daemon_commit_and_send(daemon, true);
    tt_recorder_begin_round(daemon->recorder);
    daemon->rests_until = tt_daemon_rest(began, daemon->gauge_timer, daemon->flush_timer);
}
