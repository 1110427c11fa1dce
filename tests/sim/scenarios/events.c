/* Datadog's events of problems, and the entries that they stand for. */
#include "scenario.h"

#include <jansson.h>
#include <stdio.h>

static const struct settings pair = {.version = NOMAD_1_11,
                                     .state = true,
                                     .two_copies = true,
                                     .flags = "--events --event-rate 9999"};

static struct job *run_loop(const char *name) {
    return job_run((struct job_spec){
        .name = name, .run_time = TT_SECOND, .attempts = 1000000, .restart_delay = TT_SECOND});
}

static int events_of(const char *what, const char *job) {
    char title[100];
    snprintf(title, sizeof title, "Problem %s: %s", what, job);
    return events_titled(title);
}

/* The handover comes at each moment around the problem's opening and its end. */
static void a_handover_repeats_no_event(void) {
    start_world(pair);
    int opened = 0, ended = 0;
    for (int delay = 0; delay < 24; delay++) {
        char name[MAX_NAME];
        snprintf(name, sizeof name, "loop%d", delay);
        struct job *job = run_loop(name);
        run_for(delay * TT_SECOND);
        suffer(CLEAN_STOP, lock_holder(), 20 * TT_SECOND);
        run_for(41 * TT_SECOND);
        job_stop(job);
        run_for(delay * TT_SECOND);
        suffer(CLEAN_STOP, lock_holder(), 20 * TT_SECOND);
        run_for(41 * TT_SECOND);
        EXPECT(events_of("opened (crash_loop)", name) <= 1);
        EXPECT(events_of("ended (removed)", name) <= 1);
        opened += events_of("opened (crash_loop)", name);
        ended += events_of("ended (removed)", name);
    }
    trace(TRACE_STORY, "%d openings and %d ends were sent", opened, ended);
    EXPECT(opened >= 14 && ended >= 14);
}

static void a_problem_that_opens_while_nobody_leads_is_announced(void) {
    struct settings quick = pair;
    quick.gauge_interval = 2 * TT_SECOND;
    struct copy *holder = start_world(quick);
    run_busy_service();
    run_for(TT_MINUTE);
    begin_fault(KILL, holder, 2 * TT_MINUTE);
    run_for(3 * TT_SECOND);
    run_loop("late");
    run_for(12 * TT_SECOND);
    EXPECT_EQUAL(events_of("opened (crash_loop)", "late"), 0);
    run_for(3 * TT_MINUTE);
    EXPECT_EQUAL(events_of("opened (crash_loop)", "late"), 1);
    EXPECT_EQUAL(events_of("opened (crash_loop)", "busy"), 1);
}

static void a_problem_is_one_entry_through_a_crash_at_any_step(void) {
    struct copy *copy =
        start_world((struct settings){.state = true, .flags = "--events --event-rate 9999"});
    for (int step = 1; step <= 30; step++) {
        char name[MAX_NAME], path[100];
        snprintf(name, sizeof name, "loop%d", step);
        struct job *job = run_loop(name);
        run_for(7 * TT_SECOND);
        copy->steps_to_crash = 3 * step;
        suffer(CRASH_AT_A_STEP, copy, 20 * TT_SECOND);
        run_for(30 * TT_SECOND);
        job_stop(job);
        run_for(30 * TT_SECOND);
        EXPECT(events_of("opened (crash_loop)", name) <= 1);
        EXPECT_EQUAL(events_of("ended (removed)", name), 1);
        snprintf(path, sizeof path, "/api/v1/history?job=%s", name);
        struct tt_buf body = {0};
        EXPECT_EQUAL(process_get(copy->process, path, &body), 200);
        json_t *history = tt_need(json_loadb(body.data, body.len, 0, NULL));
        const json_t *entries = json_object_get(history, "entries");
        int problems = 0;
        for (size_t i = 0; i < json_array_size(entries); i++)
            problems += json_object_get(json_array_get(entries, i), "paged") != NULL;
        EXPECT_EQUAL(problems, 1);
        json_decref(history);
        tt_buf_free(&body);
    }
}

const struct scenario event_scenarios[] = {
    SCENARIO(a_handover_repeats_no_event),
    SCENARIO(a_problem_that_opens_while_nobody_leads_is_announced),
    SCENARIO(a_problem_is_one_entry_through_a_crash_at_any_step),
    {0},
};
