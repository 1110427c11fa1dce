#include "app/app.h"

struct tt_nomad_scope tt_nomad_scope_of(const struct tt_options *options) {
    return (struct tt_nomad_scope){&options->namespaces, &options->schema.meta_keys,
                                   options->max_catch_up};
}

int tt_app_open(struct tt_app *app, const struct tt_options *options, enum tt_output_use use) {
    struct tt_error error;
    app->loop = tt_loop_new();
    app->http = tt_http_new(app->loop);
    app->has_nomad = options->nomad.addresses.list.count > 0;
    app->has_mesos = options->mesos.masters.list.count || options->mesos.agents.list.count;
    app->namer = tt_mesos_namer_new((struct tt_mesos_naming){&options->mesos_rewrites,
                                                             &options->schema.label_keys,
                                                             options->mesos_job_label},
                                    &error);
    bool usable =
        app->namer && (use == TT_OUTPUTS_FOR_REPLAY ||
                       (tt_nomad_api_init(&app->nomad, app->http, &options->nomad, &error) &&
                        tt_mesos_masters_init(&app->mesos, app->http, &options->mesos, &error)));
    int status =
        usable ? tt_outputs_open(&app->outputs, app->http, options, use, &error) : TT_EXIT_USAGE;
    if (status)
        tt_log(TT_ERROR, "%s", error.text);
    return status;
}

void tt_app_close(struct tt_app *app) {
    tt_outputs_free(&app->outputs);
    tt_nomad_api_free(&app->nomad);
    tt_mesos_masters_free(&app->mesos);
    tt_mesos_namer_free(app->namer);
    tt_http_free(app->http);
    tt_loop_free(app->loop);
}
