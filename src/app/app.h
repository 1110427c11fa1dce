/* What every command that does real work starts from: the loop, the clients, and the outputs. */
#ifndef TASKTALLY_APP_APP_H
#define TASKTALLY_APP_APP_H

#include "app/outputs.h"
#include "source/mesos/decode/names.h"
#include "source/nomad/model/cluster.h"

/* Zero it, but for the outputs' own first members. */
struct tt_app {
    struct event_base *loop;
    struct tt_http *http;
    struct tt_nomad_api nomad;
    struct tt_mesos_masters mesos;
    struct tt_mesos_namer *namer;
    struct tt_outputs outputs;
    bool has_nomad, has_mesos;
};

/* Gives 0, or logs the error and gives its exit status. Close it after a failure too. */
int tt_app_open(struct tt_app *app, const struct tt_options *options, enum tt_output_use use);
void tt_app_close(struct tt_app *app);

struct tt_nomad_scope tt_nomad_scope_of(const struct tt_options *options);

#endif
