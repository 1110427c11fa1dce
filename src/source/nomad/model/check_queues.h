/*
 * Which copy's checks to ask about next, when the rate does not allow asking about all. Copies fail
 * together, by group or by node. So one copy speaks for each of those until it is found failing,
 * and then the others are asked at once.
 */
#ifndef TASKTALLY_SOURCE_NOMAD_MODEL_CHECK_QUEUES_H
#define TASKTALLY_SOURCE_NOMAD_MODEL_CHECK_QUEUES_H

#include "source/nomad/decode/records.h"

struct tt_nomad_copy;

/* The queues take turns, so a short one moves fast. The last two are routine, and share a turn. */
enum tt_check_queue {
    TT_QUEUE_NONE,
    TT_QUEUE_NEW,      /* it has just started */
    TT_QUEUE_SUSPECT,  /* another of its group, or on its node, has just been found failing */
    TT_QUEUE_TROUBLED, /* it did not pass */
    TT_QUEUE_UNASKED,  /* it was running before we looked */
    TT_QUEUE_SOUND,
    TT_QUEUES
};

enum tt_peer_kind { TT_PEERS_IN_GROUP, TT_PEERS_ON_NODE, TT_PEER_KINDS };

/* A copy's place among the others of its group, or of its node. */
struct tt_check_peer {
    const void *shared; /* the group or the node; only its address is used, as it is not held */
    struct tt_nomad_copy *copy;
    struct tt_check_peer *prev, *next;
};

struct tt_check_queues {
    struct tt_nomad_copy *heads[TT_QUEUES];
    enum tt_check_queue turn;
    struct tt_table peer_sets;
    struct tt_peer_set *stalest; /* the same sets, by how long ago any member was asked */
};

/* Moves it to the end of a queue, or out of all. Its peers' `shared` must have been set. */
void tt_check_queues_put(struct tt_check_queues *queues, struct tt_nomad_copy *copy,
                         enum tt_check_queue queue);

/* The copy whose turn it is, which stays in its queue; or NULL if none is due. */
struct tt_nomad_copy *tt_check_queues_next(struct tt_check_queues *queues);

/* Brings forward a few of the peers of a copy that has begun to fail. */
void tt_check_queues_suspect_peers(struct tt_check_queues *queues,
                                   const struct tt_nomad_copy *copy);

void tt_check_queues_free(struct tt_check_queues *queues);

#endif
