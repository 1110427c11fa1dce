/* The one event loop and its timers. */
#ifndef TASKTALLY_NET_LOOP_H
#define TASKTALLY_NET_LOOP_H

#include "tasktally/base/backoff.h"
#include "tasktally/base/clock.h"

struct event_base;

/* Also makes the process ignore SIGPIPE. */
struct event_base *tt_loop_new(void);

/* While `body` runs, SIGTERM and SIGINT only end tt_loop_run. */
void tt_loop_catch_signals(struct event_base *loop, void (*body)(void *context), void *context);

/* Turns the loop until a signal or tt_loop_stop. */
void tt_loop_run(struct event_base *loop);
void tt_loop_stop(struct event_base *loop);

/* Turns the loop until `done` says so or the time is up. Returns what `done` last said. */
bool tt_loop_until(struct event_base *loop, bool (*done)(void *context), void *context,
                   int64_t limit);
void tt_loop_free(struct event_base *loop);

struct tt_timer *tt_timer_new(struct event_base *loop, void (*fire)(void *context), void *context);

/* It fires once, after the delay. After a long turn of the loop, the sockets come first. */
void tt_timer_set(struct tt_timer *timer, int64_t delay);

/* The same, unless it is set to fire earlier. */
void tt_timer_hasten(struct tt_timer *timer, int64_t delay);

/* If it is set to fire sooner than after `delay`, it waits that long. */
void tt_timer_hold_back(struct tt_timer *timer, int64_t delay);

bool tt_timer_is_set(const struct tt_timer *timer);
void tt_timer_stop(struct tt_timer *timer);
void tt_timer_free(struct tt_timer *timer);

#endif
