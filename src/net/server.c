#include "net/server.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <stdlib.h>

enum { MAX_HEADERS = 8192, MAX_CLIENTS = 64 };

#define REQUEST_LIMIT (5 * TT_SECOND)
#define REPLY_LIMIT (30 * TT_SECOND)

/*
 * evhttp's timeout starts afresh with each byte, so a client could trickle for ever. Each
 * connection therefore has a deadline here, and serves one request.
 */
struct client {
    struct bufferevent *connection; /* a reference of our own */
    int64_t deadline;
};

struct tt_server {
    struct evhttp *http;
    struct tt_timer *reaper;
    struct client clients[MAX_CLIENTS]; /* the oldest first */
    size_t client_count;
    tt_answerer *answer;
    void *context;
};

/* evhttp takes its callbacks off a connection when it is done with it. */
static bool is_open(const struct client *client) {
    bufferevent_event_cb on_event;
    bufferevent_getcb(client->connection, NULL, NULL, &on_event, NULL);
    return on_event != NULL;
}

static void release(struct tt_server *server, size_t index) {
    struct client *client = &server->clients[index];
    if (is_open(client))
        bufferevent_trigger_event(client->connection, BEV_EVENT_READING | BEV_EVENT_TIMEOUT, 0);
    bufferevent_decref(client->connection);
    memmove(client, client + 1, (--server->client_count - index) * sizeof *client);
}

static void reap(void *context) {
    struct tt_server *server = context;
    for (size_t i = server->client_count; i--;)
        if (!is_open(&server->clients[i]) || server->clients[i].deadline <= tt_clock_steady())
            release(server, i);
    if (server->client_count)
        tt_timer_hasten(server->reaper, 250 * TT_MILLISECOND);
}

static struct bufferevent *admit(struct event_base *loop, void *context) {
    struct tt_server *server = context;
    reap(server);
    if (server->client_count == MAX_CLIENTS)
        release(server, 0);
    struct bufferevent *connection =
        tt_need(bufferevent_socket_new(loop, -1, BEV_OPT_CLOSE_ON_FREE));
    bufferevent_incref(connection);
    server->clients[server->client_count++] =
        (struct client){connection, tt_clock_steady() + REQUEST_LIMIT};
    tt_timer_hasten(server->reaper, 250 * TT_MILLISECOND);
    return connection;
}

static void free_body(const void *data, size_t len, void *owned) {
    (void)data, (void)len;
    free(owned);
}

static void on_request(struct evhttp_request *request, void *context) {
    struct tt_server *server = context;
    struct evhttp_connection *connection = evhttp_request_get_connection(request);
    for (size_t i = 0; i < server->client_count; i++)
        if (server->clients[i].connection == evhttp_connection_get_bufferevent(connection))
            server->clients[i].deadline = tt_clock_steady() + REPLY_LIMIT;

    char *peer;
    ev_uint16_t port;
    evhttp_connection_get_peer(connection, &peer, &port);
    const char *agent = evhttp_find_header(evhttp_request_get_input_headers(request), "User-Agent");
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    struct tt_buf client = {0};
    tt_buf_printf(&client, "%s %s", peer, agent ? agent : "");
    struct tt_exchange exchange = {.path = path ? path : "",
                                   .client = tt_buf_string(&client),
                                   .status = 200,
                                   .content_type = "text/plain; charset=utf-8"};
    server->answer(server->context, &exchange);
    tt_buf_free(&client);

    char *body = tt_buf_string(&exchange.body);
    if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD)
        free(body);
    else
        evbuffer_add_reference(evhttp_request_get_output_buffer(request), body, exchange.body.len,
                               free_body, body);
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                      exchange.content_type);
    evhttp_add_header(evhttp_request_get_output_headers(request), "Connection", "close");
    evhttp_send_reply(request, exchange.status, NULL, NULL);
}

struct tt_server *tt_server_new(struct event_base *loop, const struct tt_address *address,
                                tt_answerer *answer, void *context, struct tt_error *error) {
    struct evhttp *http = tt_need(evhttp_new(loop));
    errno = EADDRNOTAVAIL;
    if (evhttp_bind_socket(http, address->place, (ev_uint16_t)address->port) != 0) {
        tt_fail(error, "cannot listen on %s port %u: %s", address->place, address->port,
                strerror(errno));
        evhttp_free(http);
        return NULL;
    }
    struct tt_server *server = tt_alloc(sizeof *server);
    *server = (struct tt_server){.http = http,
                                 .reaper = tt_timer_new(loop, reap, server),
                                 .answer = answer,
                                 .context = context};
    evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(http, MAX_HEADERS);
    evhttp_set_max_body_size(http, 0);
    evhttp_set_bevcb(http, admit, server);
    evhttp_set_gencb(http, on_request, server);
    return server;
}

void tt_server_free(struct tt_server *server) {
    evhttp_free(server->http);
    while (server->client_count)
        release(server, 0);
    tt_timer_free(server->reaper);
    free(server);
}
