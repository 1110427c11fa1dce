/* Follows one node's allocations, for their usage alone. */
#ifndef TASKTALLY_SOURCE_NOMAD_USAGE_NODE_WATCHER_H
#define TASKTALLY_SOURCE_NOMAD_USAGE_NODE_WATCHER_H

#include "source/nomad/client.h"

/* Borrows both. */
struct tt_source *tt_nomad_node_watcher_new(struct tt_nomad_client *client,
                                            struct tt_tracker *tracker);

/* The node ID in the answer to /v1/agent/self, which the caller frees; or NULL. */
char *tt_nomad_local_node(const struct tt_reply *reply, struct tt_error *error);

#endif
