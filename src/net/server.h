/* A small HTTP server for GET requests, which cuts off clients that are slow or send too much. */
#ifndef TASKTALLY_NET_SERVER_H
#define TASKTALLY_NET_SERVER_H

#include "net/address.h"
#include "tasktally/base/buf.h"
#include "tasktally/net/loop.h"

struct tt_exchange {
    const char *path;
    const char *query;  /* as it was sent, or NULL */
    const char *client; /* its address and user agent */
    int status;         /* starts as 200 */
    const char *content_type;
    struct tt_buf body;
    bool is_costly; /* the answerer's word that requests for this path should take turns */
};

typedef void tt_answerer(void *context, struct tt_exchange *exchange);

struct tt_server *tt_server_new(struct event_base *loop, const struct tt_address *address,
                                tt_answerer *answer, void *context, struct tt_error *error);

/* Costly requests wait at least that long for their turn. */
void tt_server_hold_back(struct tt_server *server, int64_t delay);

/* Runs the loop until the replies that are under way have gone out, or for `limit` at most. */
void tt_server_finish_replies(struct tt_server *server, struct event_base *loop, int64_t limit);

void tt_server_free(struct tt_server *server);

#endif
