#include "net/link.h"

#include "base/shared_output.h"
#include "net/backlog.h"
#include "net/resolver.h"

#include <assert.h>
#include <errno.h>
#include <event2/event.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>

/* Linux refuses only one packet a second from each host, so the probes must span more than that. */
enum { PROBES_OF_ANOTHER_HOST = 8 };
#define PROBE_WAIT (250 * TT_MILLISECOND)
/* A proxy with nothing behind it takes a connection and a write, and only then hangs up. */
#define TRIAL TT_SECOND
#define CONNECT_LIMIT (5 * TT_SECOND)
/* A slow TCP receiver makes room in steps of 64 KiB or more, so it can seem still for seconds. */
#define STALL_LIMIT (10 * TT_SECOND)

struct tt_link {
    struct event_base *loop;
    struct tt_address address;
    struct tt_link_state state;
    struct tt_resolver *resolver;
    struct tt_peers peers;
    size_t peer; /* moves on at each failure, so that all of a name's addresses get a turn */
    int socket;
    struct tt_shared_output standard_output;
    struct tt_backlog *backlog; /* for TCP and unix sockets */
    struct event *readable, *writable;
    struct tt_timer *retry;    /* the next try at connecting */
    struct tt_timer *refresh;  /* the next lookup of the name, while the link is up */
    struct tt_timer *deadline; /* for a connection to be made, or a probe to be refused */
    struct tt_timer *watchdog; /* the next look at whether the receiver reads */
    struct tt_timer *trial;    /* the end of an outage, unless the link fails again first */
    struct tt_backoff backoff;
    struct tt_alarm alarm;
    unsigned probes_left;
    bool quiet, always_probe;
    bool awaits_refusal; /* it is up if none has come by the deadline */
    void (*on_ready)(void *context);
    void *context;
};

static void disconnect(struct tt_link *link) {
    if (link->readable)
        event_free(link->readable);
    if (link->writable)
        event_free(link->writable);
    if (link->socket >= 0 && link->address.transport != TT_STANDARD_OUTPUT)
        close(link->socket);
    link->readable = link->writable = NULL;
    link->socket = -1;
    free(link->backlog);
    link->backlog = NULL;
    link->state.up = link->state.hung = link->awaits_refusal = false;
    tt_timer_stop(link->deadline);
    tt_timer_stop(link->watchdog);
    tt_timer_stop(link->trial);
}

/* These lines are not sent again, since some of them may have been counted. */
static void count_lost_lines(struct tt_link *link, bool unread) {
    uint64_t lines = link->backlog ? tt_backlog_lost_lines(link->backlog, unread) : 0;
    link->state.lost_lines += lines;
    if (lines)
        tt_log(TT_WARN, "the connection to %s ended with about %" PRIu64 " %s unread%s",
               link->address.label, lines, lines == 1 ? "line" : "lines",
               link->address.transport == TT_TCP ? ", or more: TCP does not tell" : "");
}

static void note_outage(struct tt_link *link, bool logs) {
    tt_timer_stop(link->trial);
    tt_outage_note(&link->state.outage, link->state.failure.text);
    if (logs)
        tt_alarm_raise(&link->alarm, "cannot send to %s: %s; counts add up until it is back",
                       link->address.label, link->state.failure.text);
}

static void begin_trial(struct tt_link *link) {
    if (link->state.outage.since && !link->state.hung && !tt_timer_is_set(link->trial))
        tt_timer_set(link->trial, TRIAL);
}

static void end_outage(void *context) {
    struct tt_link *link = context;
    link->state.outage.since = 0;
    tt_alarm_clear(&link->alarm, "sending to %s again", link->address.label);
}

static void fail(struct tt_link *link, const char *why) {
    disconnect(link);
    link->state.errors++;
    link->peer++;
    /* A name with several addresses has failed only once each of them has. */
    if (link->backoff.failures + 1 >= link->peers.count) {
        link->state.failing = true;
        tt_fail(&link->state.failure, "%s", why);
        note_outage(link, !link->quiet);
    }
    tt_timer_set(link->retry, tt_backoff_next(&link->backoff));
}

static int take_socket_error(const struct tt_link *link) {
    int code = 0;
    socklen_t len = sizeof code;
    return getsockopt(link->socket, SOL_SOCKET, SO_ERROR, &code, &len) == 0 ? code : 0;
}

/* `code` is an errno, or 0 for an orderly end. */
static void break_off(struct tt_link *link, int code) {
    /* A stream that is closed with bytes unread is reset. A datagram socket gives no such sign. */
    bool unread = link->state.stream
                      ? code == ECONNRESET || take_socket_error(link) == ECONNRESET ||
                            (link->state.hung && code == ETIMEDOUT)
                      : link->state.hung;
    count_lost_lines(link, unread);
    fail(link, code ? strerror(code) : "the receiver closed the connection");
}

static void recover(struct tt_link *link) {
    link->backoff.failures = 0;
    link->state.failing = link->state.hung = false;
    begin_trial(link);
}

/* The connection is kept: a receiver that wakes up reads it all, and a new one would lose more. */
static void on_watchdog(void *context) {
    struct tt_link *link = context;
    tt_timer_set(link->watchdog, TT_SECOND);
    bool stalled = tt_backlog_stalled_for(link->backlog) >= STALL_LIMIT;
    if (stalled && !link->state.hung) {
        link->state.hung = true;
        link->state.errors++;
        tt_fail(&link->state.failure, "the receiver has taken nothing for %s",
                tt_duration_format(STALL_LIMIT).text);
        /* Even a quiet link says this, since its caller just goes on waiting. */
        note_outage(link, true);
    } else if (!stalled && link->state.hung && link->state.stream) {
        /* A datagram queue also empties when its receiver dies, so there only a write can tell. */
        recover(link);
    }
}

static const struct tt_peer *current_peer(const struct tt_link *link) {
    assert(link->peers.count > 0);
    return &link->peers.items[link->peer % link->peers.count];
}

static void come_up(struct tt_link *link) {
    tt_timer_stop(link->deadline);
    link->state.connections += !link->state.up;
    link->state.up = true;
    begin_trial(link);
    link->on_ready(link->context);
}

static void await_refusal(struct tt_link *link) {
    link->awaits_refusal = true;
    tt_timer_set(link->deadline, PROBE_WAIT);
}

static void on_writable(evutil_socket_t socket, short what, void *context) {
    (void)socket, (void)what;
    struct tt_link *link = context;
    int code = take_socket_error(link);
    if (code)
        break_off(link, code);
    else if (link->always_probe && !link->state.up)
        await_refusal(link);
    else
        come_up(link);
}

/* Receivers send nothing, so this is an error or the end of the connection. */
static void on_readable(evutil_socket_t socket, short what, void *context) {
    (void)what;
    struct tt_link *link = context;
    char ignored[256];
    ssize_t got = recv(socket, ignored, sizeof ignored, 0);
    if (got < 0 && errno != EAGAIN && errno != EINTR) {
        link->state.refusals += link->state.up && link->address.transport == TT_UDP;
        break_off(link, errno);
    } else if (got == 0 && link->state.stream) {
        break_off(link, 0);
    }
}

static void send_probe(struct tt_link *link) {
    link->probes_left--;
    if (send(link->socket, "", 0, 0) < 0)
        fail(link, strerror(errno));
    else
        await_refusal(link);
}

static void on_deadline(void *context) {
    struct tt_link *link = context;
    if (!link->awaits_refusal)
        fail(link, "no answer");
    else if (link->probes_left)
        send_probe(link);
    else
        come_up(link);
}

/* Gives 0, or an errno. */
static int open_socket(struct tt_link *link, bool stream) {
    const struct tt_peer *peer = current_peer(link);
    disconnect(link);
    link->state.stream = stream;
    link->socket = socket(peer->address.ss_family,
                          (stream ? SOCK_STREAM : SOCK_DGRAM) | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (link->socket < 0)
        return errno;
    return connect(link->socket, (const struct sockaddr *)&peer->address, peer->len) ? errno : 0;
}

static void connect_to_peer(struct tt_link *link) {
    enum tt_transport transport = link->address.transport;
    int code = open_socket(link, transport == TT_TCP || transport == TT_UNIX_STREAM);
    /* unix:// does not say which kind of socket it is, and this error means the other kind. */
    if (code == EPROTOTYPE && transport == TT_UNIX_EITHER)
        code = open_socket(link, true);
    if (code && code != EINPROGRESS) {
        fail(link, strerror(code));
        return;
    }
    link->readable =
        tt_need(event_new(link->loop, link->socket, EV_READ | EV_PERSIST, on_readable, link));
    link->writable = tt_need(event_new(link->loop, link->socket, EV_WRITE, on_writable, link));
    event_add(link->readable, NULL);
    if (transport != TT_UDP) {
        link->backlog =
            tt_backlog_new(link->socket, transport == TT_TCP  ? TT_BACKLOG_TCP
                                         : link->state.stream ? TT_BACKLOG_UNIX_STREAM
                                                              : TT_BACKLOG_UNIX_DATAGRAM);
        tt_timer_set(link->watchdog, TT_SECOND);
    }
    /* Another host's refusal of a UDP packet comes after the counts in it are gone. So after a
     * failure empty packets go first, and the link is up only if none is refused. */
    bool is_local = tt_peer_is_loopback(current_peer(link));
    if (transport == TT_UDP && (link->always_probe || (link->backoff.failures && !is_local))) {
        link->probes_left = is_local ? 1 : PROBES_OF_ANOTHER_HOST;
        send_probe(link);
    } else {
        event_add(link->writable, NULL);
        tt_timer_set(link->deadline, CONNECT_LIMIT);
    }
}

/* A connection is kept for as long as the name still has its address, or cannot be looked up. */
static void on_resolved(void *context, const struct tt_peers *peers, const char *failure) {
    struct tt_link *link = context;
    bool connected = link->socket >= 0, still_listed = failure != NULL;
    for (size_t i = 0; connected && i < peers->count && !still_listed; i++) {
        still_listed = memcmp(&peers->items[i].address, &current_peer(link)->address,
                              peers->items[i].len) == 0;
        link->peer = still_listed ? i : link->peer;
    }
    if (!failure) /* otherwise the last good answer stays */
        link->peers = *peers;
    if (!still_listed && link->state.hung)
        count_lost_lines(link, true);
    if (link->peers.count == 0)
        fail(link, failure);
    else if (!connected || !still_listed)
        connect_to_peer(link);
}

static void on_retry(void *context) {
    struct tt_link *link = context;
    if (link->resolver) {
        tt_resolver_start(link->resolver);
    } else if (link->address.transport == TT_STANDARD_OUTPUT) {
        link->socket = STDOUT_FILENO;
        link->state.stream = true;
        link->writable = tt_need(event_new(link->loop, link->socket, EV_WRITE, on_writable, link));
        come_up(link);
    } else {
        connect_to_peer(link);
    }
}

static void on_refresh(void *context) {
    struct tt_link *link = context;
    tt_timer_set(link->refresh, TT_MINUTE);
    if (link->state.up)
        tt_resolver_start(link->resolver);
}

struct tt_link *tt_link_new(struct event_base *loop, const struct tt_address *address, bool quiet,
                            void (*on_ready)(void *context), void *context) {
    struct tt_link *link = tt_alloc(sizeof *link);
    *link = (struct tt_link){.loop = loop,
                             .address = *address,
                             .socket = -1,
                             .quiet = quiet,
                             .on_ready = on_ready,
                             .context = context};
    link->backoff = (struct tt_backoff){.least = 50 * TT_MILLISECOND, .most = 2 * TT_SECOND};
    link->retry = tt_timer_new(loop, on_retry, link);
    link->refresh = tt_timer_new(loop, on_refresh, link);
    link->deadline = tt_timer_new(loop, on_deadline, link);
    link->watchdog = tt_timer_new(loop, on_watchdog, link);
    link->trial = tt_timer_new(loop, end_outage, link);
    if (address->transport == TT_STANDARD_OUTPUT)
        link->standard_output = tt_shared_output_open(STDOUT_FILENO);
    if (address->transport <= TT_TCP) {
        link->resolver =
            tt_resolver_new(loop, link->address.place, address->port, on_resolved, link);
        tt_timer_set(link->refresh, TT_MINUTE);
    } else {
        struct sockaddr_un local = {.sun_family = AF_UNIX};
        memcpy(local.sun_path, address->place, sizeof local.sun_path - 1);
        memcpy(&link->peers.items[0].address, &local, sizeof local);
        link->peers.items[0].len = sizeof local;
        link->peers.count = 1;
    }
    tt_timer_set(link->retry, 0);
    return link;
}

static ssize_t send_without_waiting(struct tt_link *link, struct tt_text bytes) {
    if (link->address.transport == TT_STANDARD_OUTPUT)
        return tt_shared_output_write(&link->standard_output, bytes);
    if (link->backlog)
        return tt_backlog_send(link->backlog, bytes);
    return send(link->socket, bytes.data, bytes.len, MSG_NOSIGNAL);
}

size_t tt_link_write(struct tt_link *link, struct tt_text bytes) {
    if (!link->state.up)
        return 0;
    enum tt_transport transport = link->address.transport;
    ssize_t sent = send_without_waiting(link, bytes);
    int code = sent < 0 ? errno : 0;
    if (code == EAGAIN || code == EINTR) {
        event_add(link->writable, NULL);
        return 0;
    }
    link->state.refusals += code == ECONNREFUSED && transport == TT_UDP;
    /* On loopback a refusal comes at once, so it is about this packet, which can be sent again. */
    if (!code && transport == TT_UDP && tt_peer_is_loopback(current_peer(link)))
        code = take_socket_error(link);
    if (code) {
        break_off(link, code);
        return 0;
    }
    /* The kernel may have room for a little more although the receiver still hangs. */
    if (!link->state.hung || tt_backlog_stalled_for(link->backlog) < STALL_LIMIT)
        recover(link);
    return (size_t)sent;
}

void tt_link_probe(struct tt_link *link) {
    disconnect(link);
    link->always_probe = true;
    link->state.failing = false;
    tt_timer_set(link->retry, 0);
}

void tt_link_hurry(struct tt_link *link) {
    link->state.failing = false;
    if (tt_timer_is_set(link->retry))
        tt_timer_set(link->retry, 0);
}

struct tt_link_state *tt_link_state(struct tt_link *link) {
    return &link->state;
}

void tt_link_free(struct tt_link *link) {
    disconnect(link);
    tt_resolver_free(link->resolver);
    tt_timer_free(link->retry);
    tt_timer_free(link->refresh);
    tt_timer_free(link->deadline);
    tt_timer_free(link->watchdog);
    tt_timer_free(link->trial);
    tt_shared_output_close(&link->standard_output);
    free(link);
}
