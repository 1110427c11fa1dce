#include "tasktally/net/loop.h"

#include "tasktally/base/log.h"
#include "tasktally/base/mem.h"

#include <event2/event.h>
#include <signal.h>
#include <stdlib.h>

#define LONG_TURN (20 * TT_MILLISECOND)
#define REST (5 * TT_MILLISECOND)
#define LONGEST_REST (50 * TT_MILLISECOND)

struct tt_timer {
    struct event *event;
    void (*fire)(void *context);
    void *context;
    int64_t due;
    bool has_waited; /* for a rest, since it last fired */
};

/* Left to itself, libevent writes to standard error in a form of its own. */
static void log_for_libevent(int severity, const char *message) {
    tt_log(severity >= EVENT_LOG_ERR    ? TT_ERROR
           : severity == EVENT_LOG_WARN ? TT_WARN
                                        : TT_DEBUG,
           "libevent: %s", message);
}

struct event_base *tt_loop_new(void) {
    event_set_log_callback(log_for_libevent);
    signal(SIGPIPE, SIG_IGN);
    struct event_config *config = tt_need(event_config_new());
    /* Standard output may be a file, which epoll refuses. */
    event_config_require_features(config, EV_FEATURE_FDS);
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NO_CACHE_TIME |
                                      EVENT_BASE_FLAG_IGNORE_ENV);
    struct event_base *loop = tt_need(event_base_new_with_config(config));
    event_config_free(config);
    return loop;
}

static void on_signal(evutil_socket_t number, short what, void *loop) {
    (void)number, (void)what;
    event_base_loopexit(loop, NULL);
}

void tt_loop_catch_signals(struct event_base *loop, void (*body)(void *context), void *context) {
    /* A file size limit is only a full disk, and a rotation script's HUP is harmless. */
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    struct event *signals[] = {evsignal_new(loop, SIGTERM, on_signal, loop),
                               evsignal_new(loop, SIGINT, on_signal, loop)};
    for (size_t i = 0; i < TT_COUNT_OF(signals); i++)
        event_add(tt_need(signals[i]), NULL);
    body(context);
    for (size_t i = 0; i < TT_COUNT_OF(signals); i++)
        event_free(signals[i]);
}

void tt_loop_run(struct event_base *loop) {
    event_base_dispatch(loop);
}

void tt_loop_stop(struct event_base *loop) {
    event_base_loopbreak(loop);
}

static void wake(void *context) {
    (void)context;
}

bool tt_loop_until(struct event_base *loop, bool (*done)(void *context), void *context,
                   int64_t limit) {
    struct tt_timer *deadline = tt_timer_new(loop, wake, NULL);
    tt_timer_set(deadline, limit);
    while (!done(context) && tt_timer_is_set(deadline))
        event_base_loop(loop, EVLOOP_ONCE);
    tt_timer_free(deadline);
    return done(context);
}

void tt_loop_free(struct event_base *loop) {
    event_base_free(loop);
}

static void arm(struct tt_timer *timer, int64_t delay) {
    evtimer_add(timer->event, (&(struct timeval){delay / TT_SECOND, delay % TT_SECOND / 1000}));
}

/*
 * After a turn that took long, all timers rest, so that the sockets never wait for two in a row.
 * They then go in the order in which they were due, which a few microseconds are enough to keep.
 */
static void on_timeout(evutil_socket_t unused, short what, void *context) {
    (void)unused, (void)what;
    static int64_t rests_until;
    struct tt_timer *timer = context;
    int64_t began = tt_clock_steady();
    /* A socket's turn shows only in our lateness. Waiting for each of those could last for ever. */
    if (began - timer->due > LONG_TURN && !timer->has_waited)
        rests_until = TT_MAX(rests_until, began + REST);
    timer->has_waited = began < rests_until;
    if (timer->has_waited) {
        int64_t lateness = TT_MIN(rests_until - timer->due, TT_SECOND);
        arm(timer, rests_until - began + (TT_SECOND - lateness) / 1000);
        return;
    }
    timer->fire(timer->context);
    int64_t ended = tt_clock_steady();
    /* The longer it took, the more a busy stream has to read before any answer goes out. */
    if (ended - began > LONG_TURN)
        rests_until = ended + TT_MIN(REST + (ended - began - LONG_TURN) / 4, LONGEST_REST);
}

struct tt_timer *tt_timer_new(struct event_base *loop, void (*fire)(void *context), void *context) {
    struct tt_timer *timer = tt_alloc(sizeof *timer);
    *timer = (struct tt_timer){
        .event = tt_need(evtimer_new(loop, on_timeout, timer)), .fire = fire, .context = context};
    return timer;
}

void tt_timer_set(struct tt_timer *timer, int64_t delay) {
    /* With no delay at all, a timer that sets itself would keep the sockets from their turn. */
    delay = TT_MAX(delay, 1000);
    timer->due = tt_clock_steady() + delay;
    arm(timer, delay);
}

bool tt_timer_is_set(const struct tt_timer *timer) {
    return evtimer_pending(timer->event, NULL);
}

void tt_timer_hasten(struct tt_timer *timer, int64_t delay) {
    if (!tt_timer_is_set(timer) || timer->due > tt_clock_steady() + delay + TT_MILLISECOND)
        tt_timer_set(timer, delay);
}

void tt_timer_hold_back(struct tt_timer *timer, int64_t delay) {
    if (tt_timer_is_set(timer) && timer->due < tt_clock_steady() + delay)
        tt_timer_set(timer, delay);
}

void tt_timer_stop(struct tt_timer *timer) {
    evtimer_del(timer->event);
}

void tt_timer_free(struct tt_timer *timer) {
    if (timer)
        event_free(timer->event);
    free(timer);
}
