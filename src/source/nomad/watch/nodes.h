/*
 * Fetches what allocations do not say of their nodes, and the region. Between syncs, one list for
 * each gauge round keeps the known nodes current. The stream's Node topic would do that too, but it
 * repeats a whole node for each update of an allocation, and a token that may not read nodes would
 * be refused the whole stream.
 */
#ifndef TASKTALLY_SOURCE_NOMAD_WATCH_NODES_H
#define TASKTALLY_SOURCE_NOMAD_WATCH_NODES_H

#include "source/nomad/client.h"
#include "source/nomad/watch/pager.h"

struct tt_nomad_nodes *tt_nomad_nodes_new(struct tt_nomad_client *client,
                                          struct tt_nomad_cluster *cluster);
void tt_nomad_nodes_free(struct tt_nomad_nodes *nodes);

/* `familiar` of the listed nodes were known already. */
typedef void tt_nomad_nodes_done(void *context, const struct tt_nomad_pager *list, size_t familiar);

/*
 * Lists the nodes now, unless they still have that index, reads the new ones if --node-tag needs
 * that, and calls back whatever comes of it. NULL withdraws the callback.
 */
void tt_nomad_nodes_list(struct tt_nomad_nodes *nodes, uint64_t unless_index,
                         tt_nomad_nodes_done *done, void *context);

#endif
