/* How timers for long work give way to the sockets, on the real event loop. */
#include "testing.h"

#include "tasktally/net/loop.h"

#include <event2/event.h>
#include <unistd.h>

enum { TURNS = 12 };

static int ends[2];
static char turns[TURNS + 1];

static void take_long(char name) {
    if (strlen(turns) < TURNS)
        turns[strlen(turns)] = name;
    usleep(25 * 1000);
}

struct work {
    char name;
    struct tt_timer *timer;
};

/* A request comes in during each piece of work, and the next piece is due at once. */
static void do_work(void *context) {
    struct work *work = context;
    tt_timer_set(work->timer, 0);
    assert_int_equal(write(ends[1], "?", 1), 1);
    take_long(work->name);
}

static void answer(evutil_socket_t socket, short what, void *is_endless) {
    (void)what;
    char byte;
    if (!is_endless)
        assert_int_equal(read(socket, &byte, 1), 1);
    take_long('-');
}

static bool has_all_turns(void *context) {
    (void)context;
    return strlen(turns) == TURNS;
}

static void run_two_kinds_of_work(bool is_endless) {
    memset(turns, 0, sizeof turns);
    assert_int_equal(pipe(ends), 0);
    struct event_base *loop = tt_loop_new();
    struct event *socket =
        event_new(loop, ends[0], EV_READ | EV_PERSIST, answer, is_endless ? loop : NULL);
    event_add(socket, NULL);
    struct work works[] = {{.name = 'a'}, {.name = 'b'}};
    for (size_t i = 0; i < TT_COUNT_OF(works); i++) {
        works[i].timer = tt_timer_new(loop, do_work, &works[i]);
        tt_timer_set(works[i].timer, (int64_t)i * TT_MILLISECOND);
    }
    assert_true(tt_loop_until(loop, has_all_turns, NULL, 10 * TT_SECOND));
    for (size_t i = 0; i < TT_COUNT_OF(works); i++)
        tt_timer_free(works[i].timer);
    event_free(socket);
    tt_loop_free(loop);
    close(ends[0]);
    close(ends[1]);
}

static void a_socket_never_waits_for_two_timers(void **state) {
    (void)state;
    run_two_kinds_of_work(false);
    for (size_t i = 1; i < TURNS; i++)
        assert_true(turns[i - 1] == '-' || turns[i] == '-');
    assert_non_null(strchr(turns, 'b'));
}

static void a_socket_that_is_always_busy_starves_no_timer(void **state) {
    (void)state;
    run_two_kinds_of_work(true);
    assert_non_null(strchr(turns + 1, 'a'));
    assert_non_null(strchr(turns, 'b'));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_socket_never_waits_for_two_timers),
        cmocka_unit_test(a_socket_that_is_always_busy_starves_no_timer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
