/* A connection to a receiver that never blocks, mends itself, and logs when it breaks or heals. */
#ifndef TASKTALLY_NET_LINK_H
#define TASKTALLY_NET_LINK_H

#include "net/address.h"
#include "tasktally/net/loop.h"
#include "tasktally/net/outage.h"

struct tt_link_state {
    bool up, stream;
    unsigned connections;
    uint64_t errors;
    uint64_t refusals;   /* datagrams that were taken, and refused later */
    uint64_t lost_lines; /* an estimate of those that were taken, and unread at a break */
    bool hung;           /* connected, but the receiver takes nothing; `failure` says so */
    bool failing;
    struct tt_error failure;
    struct tt_outage outage; /* unlike `failing`, it outlasts a write that only seems to work */
};

/* `on_ready` is called whenever a write may succeed again. */
struct tt_link *tt_link_new(struct event_base *loop, const struct tt_address *address, bool quiet,
                            void (*on_ready)(void *context), void *context);

/* Gives the number of bytes taken, which for a datagram is all or none. */
size_t tt_link_write(struct tt_link *link, struct tt_text bytes);

/* Connects anew, and waits a moment for a refusal. For UDP it sends empty packets. */
void tt_link_probe(struct tt_link *link);

/* Tries again now, if it is down. */
void tt_link_hurry(struct tt_link *link);

/* The caller may zero the counts. */
struct tt_link_state *tt_link_state(struct tt_link *link);
void tt_link_free(struct tt_link *link);

#endif
