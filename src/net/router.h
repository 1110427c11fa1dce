/* Hands each request to whoever has registered its path. */
#ifndef TASKTALLY_NET_ROUTER_H
#define TASKTALLY_NET_ROUTER_H

#include "net/server.h"

/* How the answer for an unknown path begins. */
#define TT_NO_SUCH_ROUTE "not found; there are "

/* All zero has no routes. */
struct tt_router {
    TT_VECTOR(struct tt_route) routes;
};

/* Borrows the path. */
void tt_router_add(struct tt_router *router, const char *path, tt_answerer *answer, void *context);

/* The same, for a path that no person would type. The answer for an unknown path leaves it out. */
void tt_router_add_unlisted(struct tt_router *router, const char *path, tt_answerer *answer,
                            void *context);

/* The answerer for a server, with the router as its context. */
void tt_router_answer(void *context, struct tt_exchange *exchange);
void tt_router_free(struct tt_router *router);

#endif
