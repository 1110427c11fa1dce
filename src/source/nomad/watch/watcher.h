/* Follows a Nomad cluster: keeps the stream open, lists when that is needed, and says when it is
 * blind. */
#ifndef TASKTALLY_SOURCE_NOMAD_WATCH_WATCHER_H
#define TASKTALLY_SOURCE_NOMAD_WATCH_WATCHER_H

#include "source/nomad/model/cluster.h"
#include "source/nomad/usage/sampler.h"
#include "source/nomad/watch/api.h"

struct tt_nomad_settings {
    struct tt_nomad_scope scope;
    int64_t resync_interval, stream_timeout;
    bool with_region, with_usage;
    struct tt_usage_pace usage;
};

/* Borrows the API and the tracker. */
struct tt_source *tt_nomad_watcher_new(struct tt_nomad_api *api, struct tt_tracker *tracker,
                                       const struct tt_nomad_settings *settings);

#endif
