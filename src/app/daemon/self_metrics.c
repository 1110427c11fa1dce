/* tasktally's own health. */
#include "app/daemon/daemon.h"

const char *tt_daemon_trouble(void *context) {
    static const char *const blind[] = {NULL, "Nomad cannot be read", "Mesos cannot be read"};
    static const char *const behind[] = {NULL, "not yet in sync with Nomad",
                                         "not yet in sync with Mesos"};
    const struct tt_daemon *daemon = context;
    for (int owner = TT_OWNER_NOMAD; owner < TT_OWNER_COUNT; owner++) {
        const struct tt_source *source = daemon->sources[owner];
        if (source && !(source->health.connected && source->health.synced))
            return source->health.connected ? behind[owner] : blind[owner];
    }
    return daemon->stopping ? "stopping" : NULL;
}

/* Copies that run on every node are told apart by the machine's name. */
static struct tt_point self_point(const struct tt_daemon *daemon, const struct tt_source *source) {
    struct tt_point point = {0};
    if (source)
        tt_directory_describe(tt_tracker_directory(source->tracker), (struct tt_subject){0},
                              &point);
    else if (daemon->trackers[TT_OWNER_NOMAD])
        point.tags[TT_TAG_REGION] = tt_tracker_directory(daemon->trackers[TT_OWNER_NOMAD])->region;
    point.tags[TT_TAG_COPY] = daemon->options->copy;
    if (daemon->options->node ||
        (!daemon->app.has_nomad && !daemon->options->mesos.masters.list.count))
        point.tags[TT_TAG_NODE] = daemon->host;
    return point;
}

static void take_count(struct tt_daemon *daemon, struct tt_point point, enum tt_metric_id metric,
                       uint64_t *count, bool zeros) {
    if (*count || zeros)
        tt_emit(&daemon->app.outputs.outlet, &point, metric, (double)*count);
    *count = 0;
}

void tt_self_emit_counters(struct tt_daemon *daemon, bool zeros) {
    for (int owner = TT_OWNER_NOMAD; owner < TT_OWNER_COUNT; owner++) {
        struct tt_source *source = daemon->sources[owner];
        if (!source)
            continue;
        struct tt_point point = self_point(daemon, source);
        take_count(daemon, point, TT_SELF_RECONNECTS, &source->health.reconnects, zeros);
        take_count(daemon, point, TT_SELF_RESYNCS, &source->health.resyncs, zeros);
        take_count(daemon, point, TT_SELF_DRIFT, &source->health.drift, zeros);
        take_count(daemon, point, TT_SELF_BAD_RECORDS, &source->health.bad_records, zeros);
    }
    uint64_t errors = 0, overflows = 0,
             dropped = daemon->leadership ? tt_leadership_take_dropped(daemon->leadership) : 0;
    for (size_t i = 0; i < daemon->app.outputs.sinks.count; i++) {
        struct tt_sink *sink = daemon->app.outputs.sinks.items[i];
        errors += sink->send_errors;
        dropped += sink->dropped + sink->table.dropped;
        overflows += sink->table.overflows;
        sink->send_errors = sink->dropped = sink->table.dropped = sink->table.overflows = 0;
    }
    struct tt_point point = self_point(daemon, NULL);
    take_count(daemon, point, TT_SELF_SEND_ERRORS, &errors, zeros);
    take_count(daemon, point, TT_SELF_DROPPED, &dropped, zeros);
    take_count(daemon, point, TT_SELF_SERIES_OVERFLOW, &overflows, zeros);
}

static void emit_source_gauges(struct tt_daemon *daemon, const struct tt_source *source) {
    const struct tt_outlet *outlet = &daemon->app.outputs.outlet;
    const struct tt_health *health = &source->health;
    struct tt_point point = self_point(daemon, source);
    int64_t age = tt_clock_steady() - TT_MAX(health->synced_at, daemon->started_at);
    tt_emit(outlet, &point, TT_SELF_CONNECTED, health->connected);
    tt_emit(outlet, &point, TT_SELF_SYNC_AGE, tt_rough_seconds(age));
    tt_emit(outlet, &point, TT_SELF_TRACKED_TASKS, (double)tt_tracker_task_count(source->tracker));
    if (source->usage_only)
        return;
    tt_emit(outlet, &point, TT_SELF_STREAMING, health->connected && health->streaming);
    tt_emit(outlet, &point, TT_SELF_HIDDEN_NAMESPACES, health->hidden_namespaces);
}

void tt_self_emit_gauges(struct tt_daemon *daemon) {
    struct tt_outputs *outputs = &daemon->app.outputs;
    struct tt_point point = self_point(daemon, NULL);
    size_t series = 0;
    for (size_t i = 0; i < outputs->sinks.count; i++)
        series = TT_MAX(series, outputs->sinks.items[i]->table.capped_count);
    tt_emit(&outputs->outlet, &point, TT_SELF_UP, 1);
    tt_emit(&outputs->outlet, &point, TT_SELF_LEADER, tt_daemon_leads(daemon));
    tt_emit(&outputs->outlet, &point, TT_SELF_SERIES, (double)series);
    if (daemon->store)
        tt_emit(&outputs->outlet, &point, TT_SELF_CHECKPOINT_BEHIND,
                tt_store_is_behind(daemon->store));
    for (int owner = TT_OWNER_NOMAD; owner < TT_OWNER_COUNT; owner++)
        if (daemon->sources[owner])
            emit_source_gauges(daemon, daemon->sources[owner]);
    for (size_t i = 0; i < outputs->sinks.count; i++)
        if (outputs->sinks.items[i]->operations->report_health)
            outputs->sinks.items[i]->operations->report_health(outputs->sinks.items[i], &point,
                                                               tt_daemon_trouble(daemon));
}
