#include "seed.h"

#include "checks/allowances.h"
#include "checks/promises.h"
#include "faults.h"
#include "random.h"
#include "world.h"

/* The rest of the day is for the check of memory and state. */
#define BUSY_TIME (21 * TT_HOUR + 40 * TT_MINUTE)

bool chance(int percent) {
    return random_percent(FOR_PLAN, percent);
}

int64_t any_time_up_to(enum generator generator, int64_t most) {
    int64_t limit = most >> random_below(generator, 10);
    return random_between(generator, limit / 2, limit);
}

struct copy *any_copy(void) {
    return &copies[random_below(FOR_PLAN, copy_count())];
}

static void step_any_clock(void) {
    struct copy *copy = any_copy();
    if (chance(50))
        step_clock(copy, any_time_up_to(FOR_PLAN, 3 * MAX_CATCH_UP));
    else
        step_clock(copy,
                   -random_between(FOR_PLAN, 0, TT_MIN(copy->clock_error, 0) + MOST_CLOCK_LAG));
}

int64_t any_fault_duration(void) {
    return any_time_up_to(FOR_PLAN, chance(50) ? 10 * TT_MINUTE : 20 * TT_MINUTE);
}

/* Up to three faults overlap, and the cluster is kept busy while they begin and end. */
static void suffer_short_faults(const struct day *day) {
    for (int faults = 1 + random_below(FOR_PLAN, 3); faults; faults--) {
        if (chance(50))
            day->do_chore(NULL);
        run_for(any_time_up_to(FOR_PLAN, TT_MINUTE));
        if (chance(10))
            step_any_clock();
        day->begin_short_fault();
        if (chance(50))
            day->do_chore(NULL);
    }
}

static void suffer_long_outage(void) {
    static const enum fault outages[] = {CLEAN_STOP, KILL, REFUSED_ROUTE, SILENT_ROUTE};
    enum fault fault = outages[random_below(FOR_PLAN, TT_COUNT_OF(outages))];
    int64_t duration = MAX_CATCH_UP + random_between(FOR_PLAN, TT_MINUTE, 20 * TT_MINUTE);
    if (!settings.two_copies)
        set_duty(now() + TT_SECOND, now() + duration - TT_SECOND, MUST_NOT_COUNT);
    begin_fault(fault, any_copy(), duration);
}

void run_day(const struct day *day, struct settings chosen) {
    run_for(any_time_up_to(FOR_PLAN, 10 * TT_MINUTE));
    start_world(chosen);
    while (now() < BUSY_TIME) {
        run_for(any_time_up_to(FOR_PLAN, 10 * TT_MINUTE));
        int kind = random_below(FOR_PLAN, 100);
        if (kind < 5)
            day->suffer_loss_of_history();
        else if (kind < 7)
            suffer_long_outage();
        else
            suffer_short_faults(day);
        while (any_fault_is_under_way())
            run_for(TT_SECOND);
        if (chance(50))
            day->do_chore(NULL);
        run_for(any_time_up_to(FOR_PLAN, 5 * TT_MINUTE));
        audit();
    }
}
