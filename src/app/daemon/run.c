/* The `run` command: puts the daemon together, and takes it apart so that nothing is lost. */
#include "app/commands/commands.h"

#include "app/daemon/daemon.h"
#include "sink/prometheus.h"
#include "source/baseline.h"
#include "source/mesos/watch/watcher.h"
#include "source/nomad/usage/node_watcher.h"

#include <stdlib.h>
#include <unistd.h>

#define DRAIN_LIMIT (10 * TT_SECOND)

static void on_backlog(void *context, bool twice_over) {
    struct tt_daemon *daemon = context;
    bool stuck = daemon->postponed_since || (daemon->store && tt_store_is_behind(daemon->store));
    /* A mass removal piles up so fast that a whole rest would make the next flush a stall. */
    int64_t rest = twice_over ? 0 : daemon->rests_until - tt_clock_steady();
    tt_timer_hasten(daemon->flush_timer, stuck ? 100 * TT_MILLISECOND : rest);
}

static void make_tracker(struct tt_daemon *daemon, enum tt_owner owner, const char *scheduler) {
    struct tt_tracker *tracker = daemon->trackers[owner] =
        tt_tracker_new(scheduler, tt_tracker_settings_of(daemon->options));
    tt_tracker_on_backlog(tracker, on_backlog, daemon);
}

static bool open_store(struct tt_daemon *daemon) {
    const struct tt_options *options = daemon->options;
    struct tt_sink *prometheus = daemon->app.outputs.prometheus;
    struct tt_store_contents contents = {.totals = prometheus ? &prometheus->table : NULL};
    contents.trackers[TT_OWNER_NOMAD] = options->node ? NULL : daemon->trackers[TT_OWNER_NOMAD];
    contents.trackers[TT_OWNER_MESOS] =
        options->mesos.masters.list.count ? daemon->trackers[TT_OWNER_MESOS] : NULL;
    struct tt_error error;
    daemon->store = tt_store_open(options->state, contents, &error);
    if (!daemon->store) {
        tt_log(TT_ERROR, "%s", error.text);
        return false;
    }
    if (prometheus)
        TT_EACH (struct tt_series, series, &prometheus->table.series)
            series->first_scrape = TT_SCRAPED_BEFORE_START;
    if (!tt_store_was_behind(daemon->store)) {
        tt_log(TT_INFO, "keeping state in %s", options->state);
        return true;
    }
    tt_log(TT_WARN,
           "the state file %s was behind when its last process ended: taking a silent baseline",
           options->state);
    for (int owner = TT_OWNER_NOMAD; owner < TT_OWNER_COUNT; owner++)
        if (contents.trackers[owner])
            tt_baseline_require(contents.trackers[owner]);
    return true;
}

static void put_list(struct tt_buf *text, const struct tt_names *names) {
    for (size_t i = 0; i < names->list.count; i++)
        tt_buf_printf(text, "%s%s", i ? ", " : "", names->list.items[i]);
}

static void put_urls(struct tt_buf *text, const struct tt_url *urls, size_t count) {
    for (size_t i = 0; i < count; i++)
        tt_buf_printf(text, "%s%s", i ? ", " : "", urls[i].label);
}

static void start_nomad(struct tt_daemon *daemon) {
    const struct tt_options *options = daemon->options;
    struct tt_nomad_api *api = &daemon->app.nomad;
    struct tt_nomad_settings settings = {
        .scope = tt_nomad_scope_of(options),
        .resync_interval = options->resync_interval,
        .stream_timeout = options->stream_timeout,
        .with_region = tt_schema_column(&daemon->app.outputs.schema, tt_text_of("region")) != NULL,
        .with_usage = options->usage,
        .usage = {options->usage_interval, options->usage_rate},
    };
    struct tt_tracker *tracker = daemon->trackers[TT_OWNER_NOMAD];
    daemon->sources[TT_OWNER_NOMAD] =
        options->node ? tt_nomad_node_watcher_new(api, tracker, &settings, options->node)
                      : tt_nomad_watcher_new(api, tracker, &settings);
    struct tt_buf text = {0};
    put_urls(&text, api->servers.items, api->servers.count);
    tt_buf_puts(&text, options->namespaces.list.count ? ", namespaces: " : ", all namespaces");
    put_list(&text, &options->namespaces);
    tt_log(TT_INFO, "watching %sNomad at %s", options->node ? "one node's usage in " : "",
           tt_buf_string(&text));
    tt_buf_free(&text);
}

static void start_mesos(struct tt_daemon *daemon) {
    const struct tt_options *options = daemon->options;
    struct tt_mesos_masters *masters = &daemon->app.mesos;
    struct tt_mesos_settings settings = {options->resync_interval, options->stream_timeout,
                                         options->max_catch_up,    options->gauge_interval,
                                         options->usage_interval,  options->usage_raw};
    daemon->sources[TT_OWNER_MESOS] = tt_mesos_watcher_new(
        masters, daemon->trackers[TT_OWNER_MESOS], daemon->app.namer, &settings);
    struct tt_buf text = {0};
    put_urls(&text, masters->configured.items, masters->configured.count);
    tt_log(TT_INFO, "watching %s%s", text.len ? "Mesos at " : "the usage of Mesos agents",
           tt_buf_string(&text));
    tt_buf_free(&text);
}

static void deliver(void *context, struct tt_transitions *transitions) {
    struct tt_daemon *daemon = context;
    tt_daemon_deliver(daemon, daemon->trackers[TT_OWNER_NOMAD], transitions);
}

static void on_lease(void *context, int64_t lease_ends) {
    struct tt_daemon *daemon = context;
    if (lease_ends == 0) {
        daemon->status = TT_EXIT_FAILURE;
        tt_loop_stop(daemon->app.loop);
        return;
    }
    for (size_t i = 0; i < daemon->app.outputs.sinks.count; i++)
        daemon->app.outputs.sinks.items[i]->lease_ends = lease_ends;
    if (daemon->leadership && !daemon->stopping && tt_daemon_leads(daemon) != daemon->was_leading)
        tt_timer_set(daemon->gauge_timer, 0);
}

static void start_leadership(struct tt_daemon *daemon) {
    struct tt_options *options = daemon->options;
    if (!options->copy) {
        /* In a Nomad job the index outlasts restarts, and so do the series that it names. */
        const char *index = getenv("NOMAD_ALLOC_INDEX");
        struct tt_buf name = {0};
        tt_buf_printf(&name, "%s-%ld", daemon->host,
                      index ? strtol(index, NULL, 10) : (long)getpid());
        options->copy = tt_options_keep(options, tt_buf_text(&name));
        tt_buf_free(&name);
    }
    on_lease(daemon, 1);
    daemon->leadership = tt_leadership_new(&daemon->app.nomad, options,
                                           (struct tt_leadership_calls){deliver, on_lease, daemon});
    tt_log(TT_INFO, "standing by as copy %s, until it holds the lock %s", options->copy,
           options->lock.path);
}

static bool start(struct tt_daemon *daemon) {
    struct tt_app *app = &daemon->app;
    struct tt_error error;
    if (app->has_nomad && !tt_secret_refresh(&app->nomad.token, &error)) {
        tt_log(TT_ERROR, "--token-file: %s", error.text);
        return false;
    }
    gethostname(daemon->host, sizeof daemon->host - 1);
    if (app->has_nomad)
        make_tracker(daemon, TT_OWNER_NOMAD, "nomad");
    if (app->has_mesos)
        make_tracker(daemon, TT_OWNER_MESOS, "mesos");
    if (daemon->options->state && !open_store(daemon))
        return false;
    if (app->has_nomad)
        start_nomad(daemon);
    if (app->has_mesos)
        start_mesos(daemon);
    for (size_t i = 0; i < app->outputs.sinks.count; i++)
        tt_log(TT_INFO, "%s %s",
               app->outputs.sinks.items[i] == app->outputs.prometheus ? "serving" : "sending to",
               app->outputs.sinks.items[i]->label);
    if (daemon->options->ha)
        start_leadership(daemon);
    daemon->started_at = tt_clock_steady();
    tt_timer_set(daemon->flush_timer, daemon->options->flush_interval);
    /* Not at once, or each start would report a blind moment. */
    tt_timer_set(daemon->gauge_timer, TT_MIN(daemon->options->gauge_interval, TT_SECOND));
    return true;
}

static void stop(struct tt_daemon *daemon) {
    daemon->stopping = true;
    tt_self_emit_counters(daemon, !daemon->announced_at);
    for (int owner = TT_OWNER_NOMAD; owner < TT_OWNER_COUNT; owner++) {
        if (daemon->sources[owner])
            daemon->sources[owner]->free(daemon->sources[owner]);
        daemon->sources[owner] = NULL;
    }
    tt_daemon_flush(daemon);
    tt_timer_stop(daemon->flush_timer);
    tt_timer_stop(daemon->gauge_timer);
    if (daemon->leadership)
        tt_leadership_finish(daemon->leadership);
    tt_outputs_drain(&daemon->app.outputs, daemon->app.loop, DRAIN_LIMIT);
    tt_leadership_free(daemon->leadership);
    tt_log(TT_INFO, "stopped");
}

static void serve(void *context) {
    struct tt_daemon *daemon = context;
    struct event_base *loop = daemon->app.loop;
    daemon->flush_timer = tt_timer_new(loop, tt_daemon_flush, daemon);
    daemon->gauge_timer = tt_timer_new(loop, tt_daemon_gauge_round, daemon);
    if (start(daemon)) {
        tt_loop_run(loop);
        stop(daemon);
    } else {
        daemon->status = TT_EXIT_FAILURE;
    }
    tt_store_close(daemon->store);
    for (int owner = TT_OWNER_NOMAD; owner < TT_OWNER_COUNT; owner++)
        tt_tracker_free(daemon->trackers[owner]);
    tt_timer_free(daemon->flush_timer);
    tt_timer_free(daemon->gauge_timer);
}

int tt_command_run(struct tt_options *options) {
    struct tt_daemon daemon = {.options = options};
    daemon.app.outputs = (struct tt_outputs){.trouble = tt_daemon_trouble, .context = &daemon};
    daemon.status = tt_app_open(&daemon.app, options, TT_OUTPUTS_FOR_RUN);
    if (daemon.status == 0) {
        tt_log_with_time(true);
        tt_loop_catch_signals(daemon.app.loop, serve, &daemon);
    }
    tt_app_close(&daemon.app);
    return daemon.status;
}
