/*
 * Reads single nodes for what Nomad's list lacks. A node is read once, and again only when a list
 * shows that it has changed. Counts wait for the values of --node-tag, so those reads are pressing.
 * Nothing waits for the properties, such as the kernel, so they are read one node at a time.
 */
#ifndef TASKTALLY_SOURCE_NOMAD_WATCH_NODE_READER_H
#define TASKTALLY_SOURCE_NOMAD_WATCH_NODE_READER_H

#include "source/nomad/decode/records.h"
#include "source/nomad/watch/api.h"

/* The outcome of the reads since the reader was last idle. */
struct tt_node_reads {
    size_t read, failed;
    struct tt_error error; /* of the last that failed */
};

struct tt_nomad_node_reader *tt_nomad_node_reader_new(
    struct tt_nomad_api *api, struct tt_tracker *tracker, struct tt_chosen_keys *keys,
    void (*on_idle)(void *context, const struct tt_node_reads *reads), void *context);
void tt_nomad_node_reader_free(struct tt_nomad_node_reader *reader);

void tt_nomad_node_reader_want_properties(struct tt_nomad_node_reader *reader);

/* One look cannot watch a node come and go, so it reads each for its events, and waits for that. */
void tt_nomad_node_reader_want_events(struct tt_nomad_node_reader *reader);

/* Takes a listed node that has just been applied, and makes it `awaited` if a count must wait. */
void tt_nomad_node_reader_consider(struct tt_nomad_node_reader *reader, const struct tt_node *node,
                                   uint64_t version);

/* True while the first pressing read of this node, or of any node, has yet to end. */
bool tt_nomad_node_reader_awaits(const struct tt_nomad_node_reader *reader,
                                 const struct tt_node *node);
bool tt_nomad_node_reader_awaits_any(const struct tt_nomad_node_reader *reader);

/* Forgets the nodes that are no longer described. */
void tt_nomad_node_reader_prune(struct tt_nomad_node_reader *reader);

#endif
