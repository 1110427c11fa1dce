/* What every command that does real work starts from: the loop, the clients, and the outputs. */
#ifndef TASKTALLY_APP_WIRING_H
#define TASKTALLY_APP_WIRING_H

#include "tasktally/app/outputs.h"
#include "tasktally/source/mesos/names.h"
#include "tasktally/source/nomad/cluster.h"

/* Zero it, but for the outputs' own first members. */
struct tt_wiring {
    struct event_base *loop;
    struct tt_http *http;
    struct tt_nomad_api nomad;
    struct tt_mesos_masters mesos;
    struct tt_mesos_namer *namer;
    struct tt_outputs outputs;
    bool has_nomad, has_mesos;
};

/* Gives 0, or logs the error and gives its exit status. Close it after a failure too. */
int tt_wiring_open(struct tt_wiring *wiring, const struct tt_options *options,
                   enum tt_output_use use);
void tt_wiring_close(struct tt_wiring *wiring);

struct tt_nomad_scope tt_nomad_scope_of(const struct tt_options *options);

#endif
