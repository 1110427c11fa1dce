#include "app/app.h"

#include <stdlib.h>

static bool parse_listen_address(struct tt_app *app, struct tt_error *error) {
    const char *given = app->options->listen;
    char *text = tt_format("%s%s", strchr(given, ':') ? "" : ":", given);
    bool parsed = tt_address_parse_host(&app->listen_address, tt_text_of(text), error) &&
                  (app->listen_address.port || tt_fail(error, "it needs a port"));
    free(text);
    return parsed || tt_fail(error, "--listen: %s", error->text);
}

/* Those without a role are opened too, so that a mistake in their options is not passed over. */
static bool open_clients(struct tt_app *app, struct tt_error *error) {
    struct tt_context context = {.settings = &app->options->watch,
                                 .schema = &app->outputs.schema,
                                 .http = app->is_live ? app->http : NULL};
    for (size_t i = 0; i < tt_scheduler_count; i++) {
        app->clients[i] = tt_schedulers[i]->open(app->options->of_scheduler[i], &context, error);
        if (!app->clients[i])
            return false;
    }
    return true;
}

int tt_app_open(struct tt_app *app, const struct tt_options *options, enum tt_output_use use) {
    struct tt_error error;
    app->is_live = use != TT_OUTPUTS_FOR_REPLAY;
    app->is_single_look = use == TT_OUTPUTS_FOR_STATUS;
    app->options = options;
    app->keeps_messages =
        use == TT_OUTPUTS_FOR_STATUS || (use == TT_OUTPUTS_FOR_RUN && options->serve_messages);
    app->loop = tt_loop_new();
    app->http = tt_http_new(app->loop);
    int status = tt_outputs_open(&app->outputs, app->http, options, use, &error);
    if (status == 0 && (!open_clients(app, &error) ||
                        (app->is_live && options->listen && !parse_listen_address(app, &error))))
        status = TT_EXIT_USAGE;
    if (status)
        tt_log(TT_ERROR, "%s", error.text);
    else if (use == TT_OUTPUTS_FOR_STATUS)
        tt_app_open_history(app, NULL);
    return status;
}

void tt_app_open_history(struct tt_app *app, const char *state_path) {
    const struct tt_options *options = app->options;
    char *path = state_path && options->history ? tt_history_path(state_path) : NULL;
    struct tt_history_settings settings = {.path = path,
                                           .age = options->history,
                                           .size = options->history_size << 20,
                                           .keep_failures = (size_t)options->keep_failures,
                                           .messages = app->keeps_messages,
                                           .schema = &app->outputs.schema,
                                           .failures = &app->failures};
    for (size_t i = 0; i < TT_MAX_CHOSEN; i++) {
        const struct tt_column *column =
            tt_schema_column_of(&app->outputs.schema, tt_chosen_tag(TT_SCOPE_NODE, i));
        settings.node_keys[i] = column ? column->key : NULL;
    }
    app->history = tt_history_open(&settings);
    free(path);
}

void tt_app_add_prometheus(struct tt_app *app) {
    struct tt_outputs *outputs = &app->outputs;
    outputs->prometheus = tt_prometheus_new(&app->router, &app->listen_address, &outputs->schema,
                                            (size_t)app->options->max_series);
    *TT_PUSH(outputs->sinks) = &outputs->prometheus->sink;
}

bool tt_app_listen(struct tt_app *app, struct tt_error *error) {
    if (!app->options->listen)
        return true;
    app->server =
        tt_server_new(app->loop, &app->listen_address, tt_router_answer, &app->router, error);
    if (!app->server)
        return false;
    tt_app_add_prometheus(app);
    return true;
}

struct tt_tracker *tt_app_new_tracker(struct tt_app *app, size_t scheduler) {
    const struct tt_options *options = app->options;
    struct tt_tracker_settings settings = {
        .traits = tt_schedulers[scheduler]->traits,
        .unit_noun = tt_word(tt_schedulers[scheduler]->words, "allocation"),
        .outlier_window = options->outlier_window,
        .timings = options->timings,
        .details = options->events || options->transitions,
        .messages = (options->events && options->serve_messages) || options->transitions ||
                    app->keeps_messages,
        .failures = &app->failures,
        .label_keys = &options->schema.chosen[TT_SCOPE_TASK],
    };
    if (app->is_live) {
        settings.wall_clock = tt_clock_wall;
        settings.steady_clock = tt_clock_steady;
    }
    return tt_tracker_new(tt_schedulers[scheduler]->name, settings);
}

static bool is_chosen(const struct tt_schema *schema, const char *property) {
    const struct tt_names *chosen = &schema->settings->chosen[TT_SCOPE_NODE];
    for (size_t i = 0; i < chosen->list.count; i++) {
        struct tt_text key = tt_choice_parse(TT_SCOPE_NODE, chosen->list.items[i]).key;
        if (tt_text_is(tt_text_starts(key, "meta.") ? tt_text_from(key, strlen("meta.")) : key,
                       property))
            return true;
    }
    const struct tt_column *column = tt_schema_column(schema, tt_text_of(property));
    return column && column->tag >= 0 && tt_tag_is_place(column->tag);
}

/* A tag that is dropped makes no domains, and the user's own tag takes the place of a property. */
static void name_domains(const struct tt_schema *schema, const char *keys[TT_DOMAIN_KINDS]) {
    for (unsigned kind = 0; tt_domain_is_tag(kind); kind++) {
        const struct tt_column *column = tt_schema_column_of(schema, tt_domain_tag(kind));
        keys[kind] = column ? column->key : NULL;
    }
    for (enum tt_property property = 0; property < TT_PROPERTIES; property++) {
        const char *name = tt_property_name(property);
        keys[TT_FIRST_PROPERTY_KIND + property] = is_chosen(schema, name) ? NULL : name;
    }
}

/* If the gauge of shared causes is not sent, each job has to page by itself. */
static bool may_share(const void *context, const struct tt_job *job) {
    const struct tt_schema *schema = context;
    return schema->sends[TT_CLUSTER_PROBLEM_AGE] &&
           tt_schema_admits(schema, job->namespace, job->id);
}

struct tt_watched *tt_app_add_watched(struct tt_app *app, size_t scheduler) {
    struct tt_watched *watched = &app->watched[app->watched_count++];
    watched->scheduler = tt_schedulers[scheduler];
    watched->client = app->clients[scheduler];
    watched->role = tt_options_role(app->options, scheduler);
    watched->tracker = tt_app_new_tracker(app, scheduler);
    const char *keys[TT_DOMAIN_KINDS];
    name_domains(&app->outputs.schema, keys);
    watched->judge = tt_judge_new(watched->tracker, keys);
    watched->judge->may_share = may_share;
    watched->judge->context = &app->outputs.schema;
    return watched;
}

void tt_app_stop_sources(struct tt_app *app) {
    TT_EACH_WATCHED (watched, app) {
        if (watched->source)
            watched->source->free(watched->source);
        watched->source = NULL;
    }
}

struct tt_scene tt_app_scene(struct tt_app *app) {
    /* A daemon must not stall, and writes the rest soon. A single look has to be whole. */
    while (tt_history_work(app->history) && app->is_single_look) {
    }
    struct tt_scene scene = {.clusters = app->viewed,
                             .sinks = app->outputs.sinks.items,
                             .sink_count = app->outputs.sinks.count,
                             .schema = &app->outputs.schema,
                             .history = app->history,
                             .resumed_at = app->resumed_at,
                             .shows_messages = app->keeps_messages,
                             .now = tt_clock_wall(),
                             .gauge_interval = app->options->watch.gauge_interval};
    TT_EACH_WATCHED (watched, app)
        if (watched->role == TT_ROLE_CLUSTER && watched->source)
            app->viewed[scene.cluster_count++] = (struct tt_viewed){
                watched->scheduler, watched->client, watched->source, watched->judge};
    return scene;
}

void tt_app_close(struct tt_app *app) {
    tt_app_stop_sources(app);
    TT_EACH_WATCHED (watched, app) {
        tt_judge_free(watched->judge);
        tt_tracker_free(watched->tracker);
    }
    if (app->server)
        tt_server_free(app->server);
    tt_history_close(app->history);
    tt_router_free(&app->router);
    tt_outputs_free(&app->outputs);
    for (size_t i = 0; i < tt_scheduler_count; i++)
        if (app->clients[i])
            tt_schedulers[i]->close(app->clients[i]);
    tt_http_free(app->http);
    tt_loop_free(app->loop);
}
