#include "tasktally/app/wiring.h"

struct tt_nomad_scope tt_nomad_scope_of(const struct tt_options *options) {
    return (struct tt_nomad_scope){&options->namespaces, &options->schema.meta_keys,
                                   options->max_catch_up};
}

int tt_wiring_open(struct tt_wiring *wiring, const struct tt_options *options,
                   enum tt_output_use use) {
    struct tt_error error;
    wiring->loop = tt_loop_new();
    wiring->http = tt_http_new(wiring->loop);
    wiring->has_nomad = options->nomad.addresses.list.count > 0;
    wiring->has_mesos = options->mesos.masters.list.count || options->mesos.agents.list.count;
    wiring->namer = tt_mesos_namer_new((struct tt_mesos_naming){&options->mesos_rewrites,
                                                                &options->schema.label_keys,
                                                                options->mesos_job_label},
                                       &error);
    bool usable = wiring->namer &&
                  (use == TT_OUTPUTS_FOR_REPLAY ||
                   (tt_nomad_api_init(&wiring->nomad, wiring->http, &options->nomad, &error) &&
                    tt_mesos_masters_init(&wiring->mesos, wiring->http, &options->mesos, &error)));
    int status = usable ? tt_outputs_open(&wiring->outputs, wiring->http, options, use, &error)
                        : TT_EXIT_USAGE;
    if (status)
        tt_log(TT_ERROR, "%s", error.text);
    return status;
}

void tt_wiring_close(struct tt_wiring *wiring) {
    tt_outputs_free(&wiring->outputs);
    tt_nomad_api_free(&wiring->nomad);
    tt_mesos_masters_free(&wiring->mesos);
    tt_mesos_namer_free(wiring->namer);
    tt_http_free(wiring->http);
    tt_loop_free(wiring->loop);
}
