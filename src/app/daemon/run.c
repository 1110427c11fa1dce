/* The `run` command: puts the daemon together, and takes it apart so that nothing is lost. */
#include "app/commands/commands.h"

#include "app/daemon/daemon.h"
#include "source/baseline.h"

#include <unistd.h>

#define DRAIN_LIMIT (10 * TT_SECOND)

static void save_totals(void *daemon) {
    tt_store_commit(((struct tt_daemon *)daemon)->store, true);
}

static bool open_store(struct tt_daemon *daemon, const char *path, struct tt_error *error) {
    struct tt_prometheus *prometheus = daemon->app.outputs.prometheus;
    struct tt_store_contents contents = {0};
    if (prometheus) {
        contents.totals = &prometheus->sink.table;
        contents.of_totals = &prometheus->scrapers.shelf;
        prometheus->save = save_totals;
        prometheus->context = daemon;
    }
    TT_EACH_WATCHED (watched, &daemon->app)
        if (watched->role == TT_ROLE_CLUSTER)
            contents.trackers[watched->scheduler->store_id] = watched->tracker;
    daemon->store = tt_store_open(path, contents, error);
    if (!daemon->store)
        return false;
    /* The file has each task's state but not its past, which a list will not bring again. */
    TT_EACH_WATCHED (watched, &daemon->app)
        if (tt_tracker_task_count(watched->tracker))
            daemon->app.resumed_at = tt_clock_wall();
    if (prometheus)
        tt_prometheus_resume(prometheus, tt_store_was_behind(daemon->store));
    if (!tt_store_was_behind(daemon->store)) {
        tt_log(TT_INFO, "keeping state in %s", path);
        return true;
    }
    tt_log(TT_WARN,
           "the state file %s was behind when its last process ended: taking a silent baseline",
           path);
    TT_EACH_WATCHED (watched, &daemon->app)
        if (watched->role == TT_ROLE_CLUSTER)
            tt_baseline_require(watched->tracker);
    return true;
}

/* The state file's lock keeps other copies from the history beside it. */
static bool open_files(struct tt_daemon *daemon, struct tt_error *error) {
    const struct tt_options *options = daemon->options;
    const char *path = tt_copy_state_path(&daemon->copy, options);
    if (path && !open_store(daemon, path, error))
        return false;
    if ((path && options->history) || options->listen || options->events)
        tt_app_open_history(&daemon->app, path);
    return true;
}

static bool start(struct tt_daemon *daemon, struct tt_error *error) {
    struct tt_app *app = &daemon->app;
    gethostname(daemon->host, sizeof daemon->host - 1);
    for (size_t i = 0; i < tt_scheduler_count; i++)
        if (tt_options_role(daemon->options, i) != TT_ROLE_NONE)
            tt_app_add_watched(app, i);
    TT_EACH_WATCHED (watched, &daemon->app) {
        watched->judge->logs_outliers = true;
        tt_tracker_on_backlog(watched->tracker, tt_daemon_on_backlog, daemon);
    }
    if (!tt_app_listen(app, error) || !tt_copy_claim_routes(&daemon->copy, app, error) ||
        !open_files(daemon, error))
        return false;
    daemon->recorder = tt_recorder_new(daemon);
    tt_daemon_add_routes(daemon);
    TT_EACH_WATCHED (watched, &daemon->app) {
        watched->source = watched->scheduler->watch(watched->client, watched->tracker, error);
        if (!watched->source)
            return false;
    }
    for (size_t i = 0; i < app->outputs.sinks.count; i++)
        tt_log(TT_INFO, "%s %s",
               app->outputs.sinks.items[i]->table.settings.cumulative ? "serving" : "sending to",
               app->outputs.sinks.items[i]->label);
    if (daemon->options->watch.ha)
        daemon->leadership = tt_leadership_new(daemon);
    daemon->started_at = tt_clock_steady();
    tt_timer_set(daemon->flush_timer, daemon->options->flush_interval);
    /* Not at once, or each start would report a blind moment. */
    tt_timer_set(daemon->gauge_timer, TT_MIN(daemon->options->watch.gauge_interval, TT_SECOND));
    return true;
}

/* The lock is free by now, so the other copy need not wait for this. */
static void await_last_scrapes(struct tt_app *app) {
    if (!app->server || !app->options->scrape_wait)
        return;
    tt_prometheus_await_scrapes(app->outputs.prometheus, app->loop, app->options->scrape_wait);
    tt_server_finish_replies(app->server, app->loop, DRAIN_LIMIT);
}

static void stop(struct tt_daemon *daemon) {
    daemon->stopping = true;
    if (daemon->leadership)
        tt_leadership_linger(daemon->leadership);
    tt_self_emit_counters(daemon, !daemon->announced_at);
    tt_recorder_finish(daemon->recorder);
    tt_app_stop_sources(&daemon->app);
    tt_daemon_flush(daemon);
    tt_timer_stop(daemon->flush_timer);
    tt_timer_stop(daemon->gauge_timer);
    tt_timer_stop(daemon->report_timer);
    if (daemon->leadership)
        tt_leadership_finish(daemon->leadership);
    tt_outputs_drain(&daemon->app.outputs, daemon->app.loop, DRAIN_LIMIT);
    tt_leadership_free(daemon->leadership);
    daemon->leadership = NULL;
    await_last_scrapes(&daemon->app);
    tt_log(TT_INFO, "stopped");
}

static void serve(void *context) {
    struct tt_daemon *daemon = context;
    struct event_base *loop = daemon->app.loop;
    daemon->flush_timer = tt_timer_new(loop, tt_daemon_flush, daemon);
    daemon->gauge_timer = tt_timer_new(loop, tt_daemon_begin_gauge_round, daemon);
    daemon->report_timer = tt_timer_new(loop, tt_daemon_finish_gauge_round, daemon);
    struct tt_error error;
    if (start(daemon, &error)) {
        tt_loop_run(loop);
        stop(daemon);
    } else {
        tt_log(TT_ERROR, "%s", error.text);
        tt_app_stop_sources(&daemon->app);
        daemon->status = TT_EXIT_FAILURE;
    }
    tt_recorder_free(daemon->recorder);
    tt_history_close(daemon->app.history);
    daemon->app.history = NULL;
    tt_store_close(daemon->store);
    tt_copy_release(&daemon->copy);
    tt_timer_free(daemon->flush_timer);
    tt_timer_free(daemon->gauge_timer);
    tt_timer_free(daemon->report_timer);
}

static void catch_up_log(void *context) {
    struct tt_timer **timer = context;
    tt_log_catch_up();
    tt_timer_set(*timer, TT_SECOND);
}

int tt_command_run(struct tt_options *options) {
    struct tt_daemon daemon = {.options = options};
    daemon.status = tt_app_open(&daemon.app, options, TT_OUTPUTS_FOR_RUN);
    if (daemon.status == 0) {
        if (options->offer)
            tt_log(TT_INFO, "%s", options->offer);
        tt_log_begin_unblocked();
        struct tt_timer *log_timer = tt_timer_new(daemon.app.loop, catch_up_log, &log_timer);
        tt_timer_set(log_timer, TT_SECOND);
        tt_loop_catch_signals(daemon.app.loop, serve, &daemon);
        tt_timer_free(log_timer);
    }
    tt_app_close(&daemon.app);
    tt_log_end_unblocked();
    return daemon.status;
}
