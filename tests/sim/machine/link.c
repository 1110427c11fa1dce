/* Stands in for src/net/link.c: a datagram socket to the simulated StatsD receiver. */
#include "net/link.h"

#include "../checks/receiver.h"
#include "process.h"

#include <stdlib.h>

struct tt_link {
    struct tt_link_state state;
    struct tt_timer *retry;
    struct tt_backoff backoff;
    void (*on_ready)(void *context);
    void *context;
};

static void go_down(struct tt_link *link) {
    link->state.up = false;
    link->state.failing = true;
    link->state.errors++;
    tt_fail(&link->state.failure, "Connection refused");
    tt_timer_set(link->retry, tt_backoff_next(&link->backoff));
}

static void try_to_connect(void *context) {
    struct tt_link *link = context;
    if (receiver_is_down) {
        go_down(link);
        return;
    }
    link->state.up = true;
    link->state.connections++;
    link->on_ready(link->context);
}

struct tt_link *tt_link_new(struct event_base *loop, const struct tt_address *address, bool quiet,
                            void (*on_ready)(void *context), void *context) {
    (void)address, (void)quiet;
    struct tt_link *link = tt_alloc(sizeof *link);
    *link = (struct tt_link){.retry = tt_timer_new(loop, try_to_connect, link),
                             .backoff = {.least = 50 * TT_MILLISECOND, .most = 2 * TT_SECOND},
                             .on_ready = on_ready,
                             .context = context};
    tt_timer_set(link->retry, 0);
    return link;
}

size_t tt_link_write(struct tt_link *link, struct tt_text bytes) {
    if (link->state.up && receiver_is_down)
        go_down(link);
    if (!link->state.up)
        return 0;
    /* Most packets hold only gauges, and a crash around those would show nothing. */
    struct process *sender = running;
    bool matters = sender->copy->steps_to_crash && receiver_finds_counts(bytes);
    if (matters)
        process_step("before it sends counts");
    running = NULL; /* the receiver's memory is not the daemon's */
    receiver_take(sender->copy, bytes);
    running = sender;
    if (matters)
        process_step("after it has sent counts");
    link->backoff.failures = 0;
    link->state.failing = false;
    return bytes.len;
}

void tt_link_probe(struct tt_link *link) {
    link->state.up = link->state.failing = false;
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
    tt_timer_free(link->retry);
    free(link);
}
