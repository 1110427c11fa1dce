/* Stands in for src/net/server.c: the simulator calls the daemon's routes directly. */
#include "../trace.h"
#include "process.h"

#include <stdlib.h>

struct tt_server {
    struct process *process;
};

struct tt_server *tt_server_new(struct event_base *loop, const struct tt_address *address,
                                tt_answerer *answer, void *context, struct tt_error *error) {
    (void)loop, (void)address, (void)error;
    struct tt_server *server = tt_alloc(sizeof *server);
    server->process = running;
    running->answer = answer;
    running->answer_context = context;
    return server;
}

void tt_server_hold_back(struct tt_server *server, int64_t delay) {
    (void)server, (void)delay;
}

/* A route that is called directly has answered by the time that it returns. */
void tt_server_finish_replies(struct tt_server *server, struct event_base *loop, int64_t limit) {
    (void)server, (void)loop, (void)limit;
}

void tt_server_free(struct tt_server *server) {
    if (server)
        server->process->answer = NULL;
    free(server);
}

static void answer_exchange(void *exchange) {
    running->answer(running->answer_context, exchange);
}

int process_get(struct process *process, const char *path, struct tt_buf *body) {
    EXPECT(process && process->answer);
    char *route = tt_format("%.*s", (int)strcspn(path, "?"), path);
    const char *query = strchr(path, '?');
    struct tt_exchange exchange = {
        .path = route, .query = query ? query + 1 : NULL, .client = "simulator", .status = 200};
    process_call(process, answer_exchange, &exchange);
    if (body)
        tt_buf_add(body, tt_buf_text(&exchange.body));
    tt_buf_free(&exchange.body);
    free(route);
    return exchange.status;
}
