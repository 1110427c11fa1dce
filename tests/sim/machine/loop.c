/* Stands in for src/net/loop.c and src/base/clock.c. */
#include "tasktally/net/loop.h"

#include "process.h"

#include <stdlib.h>

/* A steady clock starts anywhere, and the product takes 0 for "never". */
#define UPTIME_AT_START (1000 * TT_HOUR)

struct event_base {
    struct process *process;
    bool stopped;
};

struct tt_timer {
    struct sim_event event;
};

int64_t tt_clock_wall(void) {
    return EPOCH + now() + (running ? running->copy->clock_error : 0);
}

int64_t tt_clock_steady(void) {
    return UPTIME_AT_START + now();
}

struct event_base *tt_loop_new(void) {
    struct event_base *loop = tt_alloc(sizeof *loop);
    loop->process = running;
    return loop;
}

void tt_loop_free(struct event_base *loop) {
    free(loop);
}

void tt_loop_catch_signals(struct event_base *loop, void (*body)(void *context), void *context) {
    (void)loop;
    body(context);
}

static bool is_stopped(void *context) {
    const struct event_base *loop = context;
    return loop->stopped || loop->process->signalled;
}

void tt_loop_run(struct event_base *loop) {
    loop->stopped = false;
    process_wait(is_stopped, loop);
}

void tt_loop_stop(struct event_base *loop) {
    loop->stopped = true;
}

static void do_nothing(void *context) {
    (void)context;
}

static bool after_any_callback(void *context) {
    (void)context;
    return true;
}

bool tt_loop_until(struct event_base *loop, bool (*done)(void *context), void *context,
                   int64_t limit) {
    struct tt_timer *deadline = tt_timer_new(loop, do_nothing, NULL);
    tt_timer_set(deadline, limit);
    while (!done(context) && tt_timer_is_set(deadline))
        process_wait(after_any_callback, NULL);
    tt_timer_free(deadline);
    return done(context);
}

struct tt_timer *tt_timer_new(struct event_base *loop, void (*fire)(void *context), void *context) {
    struct tt_timer *timer = tt_alloc(sizeof *timer);
    timer->event = (struct sim_event){.fire = fire, .context = context, .owner = loop->process};
    return timer;
}

void tt_timer_set(struct tt_timer *timer, int64_t delay) {
    /* Code takes no time here, so a timer that sets itself must move the clock. */
    schedule(&timer->event, TT_MAX(delay, TT_MILLISECOND / 10));
}

bool tt_timer_is_set(const struct tt_timer *timer) {
    return is_scheduled(&timer->event);
}

void tt_timer_hasten(struct tt_timer *timer, int64_t delay) {
    if (!tt_timer_is_set(timer) || timer->event.due > now() + delay + TT_MILLISECOND)
        tt_timer_set(timer, delay);
}

void tt_timer_hold_back(struct tt_timer *timer, int64_t delay) {
    if (tt_timer_is_set(timer) && timer->event.due < now() + delay)
        tt_timer_set(timer, delay);
}

void tt_timer_stop(struct tt_timer *timer) {
    unschedule(&timer->event);
}

void tt_timer_free(struct tt_timer *timer) {
    if (timer)
        tt_timer_stop(timer);
    free(timer);
}
