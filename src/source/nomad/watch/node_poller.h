/*
 * Keeps the states and tags of known nodes current between syncs, with one list for each gauge
 * round. The stream's Node topic would do that too, but it repeats a whole node for each update of
 * an allocation, and a token that may not read nodes would be refused the whole stream.
 */
#ifndef TASKTALLY_SOURCE_NOMAD_WATCH_NODE_POLLER_H
#define TASKTALLY_SOURCE_NOMAD_WATCH_NODE_POLLER_H

#include "source/nomad/watch/lookups.h"

struct tt_nomad_node_poller *tt_nomad_node_poller_new(struct tt_nomad_api *api,
                                                      struct tt_nomad_cluster *cluster,
                                                      struct tt_nomad_lookups *lookups,
                                                      int64_t interval);
void tt_nomad_node_poller_free(struct tt_nomad_node_poller *poller);

#endif
