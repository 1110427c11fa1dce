#include "net/server.h"

#include "tasktally/base/table.h"

#include <assert.h>
#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <event2/listener.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    MAX_HEADERS = 8192,
    MAX_CLIENTS = 64,
    MIN_CLIENTS = 2,
    DESCRIPTOR_SHARE = 8, /* clients get one descriptor in this many */
    LARGE_REPLY = 256 << 10,
    LARGE_REPLY_BUDGET = 32 << 20, /* for all that are being sent, though two may always be */
};

#define REQUEST_LIMIT (5 * TT_SECOND)
#define WAIT_LIMIT (20 * TT_SECOND)
#define REPLY_LIMIT (30 * TT_SECOND)
#define PACE_PERIOD TT_SECOND
#define TICK (100 * TT_MILLISECOND)
#define CALM_PERIOD (10 * TT_SECOND)

/*
 * evhttp's timeout starts afresh with each byte, so a client could trickle for ever. Each
 * connection therefore has a deadline here, and serves one request.
 */
struct client {
    struct bufferevent *connection; /* a reference of our own */
    int64_t deadline;
    char *name;                     /* its address and user agent, once it has asked */
    struct evhttp_request *waiting; /* for its turn at a large reply */
    size_t large_reply;             /* the size of the one that it was given */
    int64_t measured_at;
    size_t unsent_when_measured;
    bool lagging; /* at its latest pace it would miss the deadline */
};

/*
 * A reply is whole in memory until its client has read it, and the loop stands still while it is
 * made. So once a path has given a large reply, requests for it take turns.
 */
struct large_path {
    struct tt_entry entry;
    size_t reply_size; /* the latest */
};

struct tt_server {
    struct evhttp *http;
    struct evconnlistener *listener;
    struct tt_timer *reaper, *next_turn, *next_accept;
    struct client clients[MAX_CLIENTS]; /* the oldest first */
    size_t client_count;
    struct tt_table large_paths;
    struct tt_alarm crowded, cannot_accept;
    int64_t troubled_at;
    tt_answerer *answer;
    void *context;
};

/* evhttp keeps the listener's context for itself, so a failed accept finds the server here. */
static struct tt_server *the_server;

/* evhttp takes its callbacks off a connection when it is done with it. */
static bool is_open(const struct client *client) {
    bufferevent_event_cb on_event;
    bufferevent_getcb(client->connection, NULL, NULL, &on_event, NULL);
    return on_event != NULL;
}

static size_t unsent(const struct client *client) {
    return evbuffer_get_length(bufferevent_get_output(client->connection));
}

static void send_reply(struct evhttp_request *request, int status, const char *content_type) {
    /* Any reply may hold users' names, and a browser must never run those. */
    static const char policy[] =
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
    const char *const headers[][2] = {
        {"Content-Type", content_type},      {"Connection", "close"},
        {"Content-Security-Policy", policy}, {"X-Content-Type-Options", "nosniff"},
        {"Referrer-Policy", "no-referrer"},  {"Cache-Control", "no-store"}};
    for (size_t i = 0; i < TT_COUNT_OF(headers); i++)
        evhttp_add_header(evhttp_request_get_output_headers(request), headers[i][0], headers[i][1]);
    evhttp_send_reply(request, status, NULL, NULL);
}

/* This also frees a request whose connection has gone. */
static void refuse(struct client *client) {
    if (evhttp_request_get_command(client->waiting) != EVHTTP_REQ_HEAD)
        evbuffer_add_printf(evhttp_request_get_output_buffer(client->waiting),
                            "too many clients are waiting for this page\n");
    send_reply(client->waiting, HTTP_SERVUNAVAIL, "text/plain; charset=utf-8");
    client->waiting = NULL;
    client->deadline = tt_clock_steady() + REQUEST_LIMIT;
}

static void release(struct tt_server *server, size_t index) {
    struct client *client = &server->clients[index];
    if (client->waiting)
        refuse(client);
    if (is_open(client))
        bufferevent_trigger_event(client->connection, BEV_EVENT_READING | BEV_EVENT_TIMEOUT, 0);
    bufferevent_decref(client->connection);
    free(client->name);
    memmove(client, client + 1, (--server->client_count - index) * sizeof *client);
}

static void measure_pace(struct client *client, int64_t now) {
    if (!client->large_reply || now - client->measured_at < PACE_PERIOD)
        return;
    double pace = (double)(client->unsent_when_measured - unsent(client)) /
                  tt_seconds(now - client->measured_at);
    client->lagging = pace * tt_seconds(client->deadline - now) < (double)unsent(client);
    client->measured_at = now;
    client->unsent_when_measured = unsent(client);
}

static void reap(void *context) {
    struct tt_server *server = context;
    int64_t now = tt_clock_steady();
    for (size_t i = server->client_count; i--;) {
        struct client *client = &server->clients[i];
        if (is_open(client) && now < client->deadline)
            measure_pace(client, now);
        else if (is_open(client) && client->waiting)
            refuse(client);
        else
            release(server, i);
    }
    /* At a limit, success and failure alternate. So the trouble is over only after a calm. */
    if (server->troubled_at && now - server->troubled_at >= CALM_PERIOD) {
        tt_alarm_clear(&server->crowded, "--listen has room for its clients again");
        tt_alarm_clear(&server->cannot_accept, "--listen accepts clients again");
        server->troubled_at = 0;
    }
    if (server->client_count || server->troubled_at)
        tt_timer_hasten(server->reaper, TICK);
}

static void resume_accepting(void *context) {
    evconnlistener_enable(((struct tt_server *)context)->listener);
}

static void pause_accepting(struct tt_server *server, int64_t pause) {
    evconnlistener_disable(server->listener);
    tt_timer_set(server->next_accept, pause);
    server->troubled_at = tt_clock_steady();
    tt_timer_hasten(server->reaper, TICK);
}

/* The oldest goes, but one that is reading a large reply goes last. */
static void make_room_for_a_client(struct tt_server *server) {
    size_t index = 0;
    while (index < server->client_count && server->clients[index].large_reply &&
           !server->clients[index].lagging)
        index++;
    release(server, index < server->client_count ? index : 0);
}

/* The client stays in the kernel's queue, so without a pause this would be called without end. */
static void on_accept_error(struct evconnlistener *listener, void *http) {
    (void)listener, (void)http;
    struct tt_server *server = the_server;
    tt_alarm_raise(&server->cannot_accept, "--listen cannot accept clients: %s", strerror(errno));
    pause_accepting(server, TICK);
}

/* Most descriptors are left for the daemon's own connections and files. */
static size_t client_limit(void) {
    struct rlimit descriptors = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    return TT_MIN(TT_MAX(descriptors.rlim_cur / DESCRIPTOR_SHARE, MIN_CLIENTS), MAX_CLIENTS);
}

static struct bufferevent *admit(struct event_base *loop, void *context) {
    struct tt_server *server = context;
    reap(server);
    size_t limit = client_limit();
    if (server->client_count >= limit) {
        tt_alarm_raise(&server->crowded,
                       "--listen has more than %zu clients at once, so the oldest are cut off",
                       limit);
        /* A descriptor is closed, and a request is read, only when the loop turns. */
        pause_accepting(server, 0);
    }
    while (server->client_count >= limit)
        make_room_for_a_client(server);
    struct bufferevent *connection =
        tt_need(bufferevent_socket_new(loop, -1, BEV_OPT_CLOSE_ON_FREE));
    bufferevent_incref(connection);
    server->clients[server->client_count++] =
        (struct client){.connection = connection, .deadline = tt_clock_steady() + REQUEST_LIMIT};
    tt_timer_hasten(server->reaper, TICK);
    return connection;
}

static const char *path_of(struct evhttp_request *request) {
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    return path ? path : "";
}

static struct large_path *find_large_path(const struct tt_server *server, const char *path) {
    return tt_table_find(&server->large_paths, tt_text_of(path));
}

static void remember_size(struct tt_server *server, const struct tt_exchange *exchange) {
    struct large_path *known = find_large_path(server, exchange->path);
    if (!known && (exchange->body.len >= LARGE_REPLY || exchange->is_costly))
        known = tt_table_add(&server->large_paths, tt_text_of(exchange->path), sizeof *known);
    if (known)
        known->reply_size = exchange->body.len;
}

/* The kernel is given little at a time, so that what is unsent shows the client's own pace. */
static void follow_pace(struct client *client, size_t reply_size) {
    int little = LARGE_REPLY;
    setsockopt(bufferevent_getfd(client->connection), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &little,
               sizeof little);
    bufferevent_set_max_single_write(client->connection, reply_size);
    client->large_reply = reply_size;
    client->measured_at = tt_clock_steady();
    client->unsent_when_measured = unsent(client);
}

static void free_body(const void *data, size_t len, void *owned) {
    (void)data, (void)len;
    free(owned);
}

static void serve(struct tt_server *server, struct client *client, struct evhttp_request *request) {
    struct tt_exchange exchange = {.path = path_of(request),
                                   .query =
                                       evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request)),
                                   .client = client->name,
                                   .status = 200,
                                   .content_type = "text/plain; charset=utf-8"};
    server->answer(server->context, &exchange);
    remember_size(server, &exchange);

    char *body = tt_buf_string(&exchange.body);
    if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD)
        free(body);
    else
        evbuffer_add_reference(evhttp_request_get_output_buffer(request), body, exchange.body.len,
                               free_body, body);
    send_reply(request, exchange.status, exchange.content_type);
    client->waiting = NULL;
    client->deadline = tt_clock_steady() + REPLY_LIMIT;
    if (unsent(client) >= LARGE_REPLY)
        follow_pace(client, unsent(client));
}

static bool is_reading_another(const struct tt_server *server, const struct client *client) {
    for (size_t i = 0; i < server->client_count; i++)
        if (server->clients[i].large_reply && strcmp(server->clients[i].name, client->name) == 0)
            return true;
    return false;
}

/* The newest goes first, and one who asks many times last, so a pile of stalls delays nobody. */
static struct client *next_in_line(struct tt_server *server) {
    struct client *repeater = NULL;
    for (size_t i = server->client_count; i--;) {
        struct client *client = &server->clients[i];
        if (client->waiting && !is_reading_another(server, client))
            return client;
        if (client->waiting && !repeater)
            repeater = client;
    }
    return repeater;
}

static bool has_hung_up(const struct client *client) {
    struct pollfd socket = {.fd = bufferevent_getfd(client->connection), .events = POLLRDHUP};
    return poll(&socket, 1, 0) == 1;
}

static bool has_room_for_reply(const struct tt_server *server, const struct client *client) {
    size_t count = 0, bytes = find_large_path(server, path_of(client->waiting))->reply_size;
    for (size_t i = 0; i < server->client_count; i++) {
        count += server->clients[i].large_reply != 0;
        bytes += server->clients[i].large_reply;
    }
    return count < 2 || bytes <= LARGE_REPLY_BUDGET;
}

static bool cut_off_a_laggard(struct tt_server *server) {
    for (size_t i = 0; i < server->client_count; i++) {
        if (server->clients[i].lagging) {
            release(server, i);
            return true;
        }
    }
    return false;
}

/* Answerers may remember what they have shown, so one is called only when its reply can go out. */
static void take_turn(void *context) {
    struct tt_server *server = context;
    reap(server);
    struct client *client = next_in_line(server);
    if (!client)
        return;
    int64_t began = tt_clock_steady(), pause = 0;
    if (has_hung_up(client)) {
        refuse(client);
    } else if (has_room_for_reply(server, client)) {
        serve(server, client, client->waiting);
        pause = tt_clock_steady() - began; /* the rest of the daemon gets half of the time */
    } else if (!cut_off_a_laggard(server)) {
        pause = TICK / 10;
    }
    tt_timer_set(server->next_turn, pause);
}

/* HEAD is shown no body, so it must not pass for the client that will GET one. */
static char *name_client(struct evhttp_request *request) {
    char *peer;
    ev_uint16_t port;
    evhttp_connection_get_peer(evhttp_request_get_connection(request), &peer, &port);
    const char *agent = evhttp_find_header(evhttp_request_get_input_headers(request), "User-Agent");
    bool head = evhttp_request_get_command(request) == EVHTTP_REQ_HEAD;
    return tt_format("%s%s %s", head ? "HEAD " : "", peer, agent ? agent : "");
}

static void on_request(struct evhttp_request *request, void *context) {
    struct tt_server *server = context;
    struct bufferevent *connection =
        evhttp_connection_get_bufferevent(evhttp_request_get_connection(request));
    struct client *client = server->clients;
    while (client->connection != connection)
        client++;
    assert(client < server->clients + server->client_count);
    free(client->name);
    client->name = name_client(request);
    if (!find_large_path(server, path_of(request))) {
        serve(server, client, request);
        return;
    }
    client->waiting = request;
    client->deadline = tt_clock_steady() + WAIT_LIMIT;
    if (!tt_timer_is_set(server->next_turn))
        tt_timer_set(server->next_turn, 0);
}

/* On Linux, :: takes IPv4 too. So it can stand for every address, even in a kernel without IPv6. */
static const char *place_to_bind(const char *place) {
    if (strcmp(place, "::") != 0)
        return place;
    int probe = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return errno == EAFNOSUPPORT ? "0.0.0.0" : place;
    close(probe);
    return place;
}

struct tt_server *tt_server_new(struct event_base *loop, const struct tt_address *address,
                                tt_answerer *answer, void *context, struct tt_error *error) {
    struct evhttp *http = tt_need(evhttp_new(loop));
    const char *place = place_to_bind(address->place);
    errno = EADDRNOTAVAIL;
    struct evhttp_bound_socket *bound =
        evhttp_bind_socket_with_handle(http, place, (ev_uint16_t)address->port);
    if (!bound) {
        tt_fail(error, "cannot listen on %s port %u: %s", address->place, address->port,
                strerror(errno));
        evhttp_free(http);
        return NULL;
    }
    struct tt_server *server = tt_alloc(sizeof *server);
    *server = (struct tt_server){.http = http,
                                 .listener = evhttp_bound_socket_get_listener(bound),
                                 .reaper = tt_timer_new(loop, reap, server),
                                 .next_turn = tt_timer_new(loop, take_turn, server),
                                 .next_accept = tt_timer_new(loop, resume_accepting, server),
                                 .answer = answer,
                                 .context = context};
    assert(!the_server);
    the_server = server;
    evconnlistener_set_error_cb(server->listener, on_accept_error);
    evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(http, MAX_HEADERS);
    evhttp_set_max_body_size(http, 0);
    evhttp_set_bevcb(http, admit, server);
    evhttp_set_gencb(http, on_request, server);
    return server;
}

void tt_server_hold_back(struct tt_server *server, int64_t delay) {
    if (!tt_timer_is_set(server->next_turn))
        tt_timer_set(server->next_turn, delay);
    tt_timer_hold_back(server->next_turn, delay);
}

static bool has_replied(void *context) {
    const struct tt_server *server = context;
    for (size_t i = 0; i < server->client_count; i++)
        if (is_open(&server->clients[i]) && unsent(&server->clients[i]))
            return false;
    return true;
}

void tt_server_finish_replies(struct tt_server *server, struct event_base *loop, int64_t limit) {
    tt_loop_until(loop, has_replied, server, limit);
}

void tt_server_free(struct tt_server *server) {
    for (size_t i = 0; i < server->client_count; i++)
        if (server->clients[i].waiting)
            refuse(&server->clients[i]);
    evhttp_free(server->http);
    while (server->client_count)
        release(server, 0);
    tt_table_clear(&server->large_paths);
    tt_timer_free(server->reaper);
    tt_timer_free(server->next_turn);
    tt_timer_free(server->next_accept);
    the_server = NULL;
    free(server);
}
