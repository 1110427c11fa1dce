/* The `status` command: what is wrong now, from one look at the scheduler or from a daemon. */
#include "app/commands/commands.h"

#include "app/app.h"
#include "app/commands/asking.h"
#include "view/text.h"

/* Enough for a blip, and to try each of three addresses. */
enum { MAX_TRIES = 3 };

#define JOB_PATIENCE (5 * TT_SECOND)
#define PROGRESS_INTERVAL (250 * TT_MILLISECOND)

/* The watcher has logged why. */
static bool has_failed(struct tt_app *app) {
    TT_EACH_WATCHED (watched, app)
        if (watched->source->health.failed_tries >= MAX_TRIES)
            return true;
    return false;
}

static bool has_listed(void *context) {
    struct tt_app *app = context;
    TT_EACH_WATCHED (watched, app)
        if (!watched->source->health.surveyed)
            return has_failed(app);
    return true;
}

static size_t unread(struct tt_app *app) {
    size_t count = 0;
    TT_EACH_WATCHED (watched, app)
        count += watched->source->health.unread_jobs + watched->source->health.unread_checks;
    return count;
}

static bool has_read_all(void *app) {
    return unread(app) == 0 || has_failed(app);
}

static void wait_with_progress(struct tt_app *app) {
    while (!tt_loop_until(app->loop, has_listed, app, PROGRESS_INTERVAL)) {
        size_t units = 0;
        TT_EACH_WATCHED (watched, app)
            units += tt_table_count(tt_tracker_units(watched->tracker));
        tt_log_progress("Reading: %zu %ss", units,
                        tt_word(app->watched->scheduler->words, "allocation"));
    }
    /* If the answers stop coming, the status says that it is not whole. */
    size_t left = SIZE_MAX;
    int64_t gives_up_at = INT64_MAX;
    while (!tt_loop_until(app->loop, has_read_all, app, PROGRESS_INTERVAL) &&
           tt_clock_steady() < gives_up_at) {
        if (unread(app) != left)
            gives_up_at = tt_clock_steady() + JOB_PATIENCE;
        left = unread(app);
        tt_log_progress("Reading: %zu jobs and checks to go", left);
    }
    tt_log_clear_progress();
}

static bool start_sources(struct tt_app *app, struct tt_error *error) {
    for (size_t i = 0; i < tt_scheduler_count; i++) {
        if (tt_options_role(app->options, i) != TT_ROLE_CLUSTER)
            continue;
        struct tt_watched *watched = tt_app_add_watched(app, i);
        tt_tracker_mute(watched->tracker, true);
        watched->source = watched->scheduler->watch(watched->client, watched->tracker, error);
        if (!watched->source)
            return false;
    }
    return app->watched_count ||
           tt_fail(
               error,
               "status needs a cluster to look at, and --node or --mesos-agent alone give none");
}

static bool finds_scope(struct tt_app *app, struct tt_error *error) {
    TT_EACH_WATCHED (watched, app)
        if (watched->scheduler->finds_scope &&
            !watched->scheduler->finds_scope(watched->client, error))
            return false;
    return true;
}

static json_t *describe(struct tt_app *app, const struct tt_view_filter *filter) {
    struct tt_scene scene = tt_app_scene(app);
    TT_EACH_WATCHED (watched, app)
        tt_judge_round(watched->judge, scene.now,
                       (struct tt_coverage){.lacks_jobs = watched->source->health.unread_jobs});
    return tt_view_status_json(&scene,
                               &(struct tt_view_filter){.job = filter->job, .node = filter->node});
}

/* Gives the exit status, and sets `*status` if that is 0. */
static int look_at_cluster(struct tt_options *options, const struct tt_view_filter *filter,
                           json_t **status) {
    struct tt_app app = {0};
    struct tt_error error;
    options->watch.once = true;
    int result = tt_app_open(&app, options, TT_OUTPUTS_FOR_STATUS);
    if (result == 0 && start_sources(&app, &error)) {
        wait_with_progress(&app);
        if (has_failed(&app))
            tt_fail(&error, "cannot look at the cluster; %s",
                    options->offer ? options->offer : "`tasktally check` says what to mend");
        else if (finds_scope(&app, &error))
            *status = describe(&app, filter);
    }
    if (result == 0 && !*status) {
        tt_log(TT_ERROR, "%s", error.text);
        result = TT_EXIT_FAILURE;
    }
    tt_app_close(&app);
    return result;
}

static bool is_unknown(const json_t *status, const char *key, const char *name) {
    return name && json_is_null(json_object_get(json_object_get(status, "filter"), key));
}

/* A script must not take a typo, or a daemon that cannot see, for a well cluster. */
static int verdict_on(const json_t *status, const struct tt_view_filter *filter) {
    if (json_array_size(json_object_get(status, "problems")))
        return TT_EXIT_PROBLEMS;
    struct tt_text state =
        tt_text_of(json_string_value(json_object_get(json_object_get(status, "health"), "state")));
    if (!tt_text_is(state, "ok") && !tt_text_is(state, "partial"))
        tt_log(TT_ERROR, "--exit-code: the cluster is not in view, so it may have problems");
    else if (is_unknown(status, "job", filter->job) || is_unknown(status, "node", filter->node))
        tt_log(TT_ERROR, "--exit-code: nothing goes by that name");
    else
        return 0;
    return TT_EXIT_FAILURE;
}

int tt_command_status(struct tt_options *options) {
    struct tt_view_filter filter;
    json_t *status = NULL;
    int result = tt_ask_prepare(options, &filter);
    if (result == 0)
        result = options->from ? tt_ask_daemon(options, "status", "problems", &filter, &status)
                               : look_at_cluster(options, &filter, &status);
    if (result)
        return result;
    if (options->format == TT_FORMAT_JSON)
        tt_ask_print_json(status);
    else
        tt_view_print(status, filter.job, filter.node);
    result = options->exit_code ? verdict_on(status, &filter) : 0;
    json_decref(status);
    return result;
}
