#include "core/judgement/schedule.h"

#include "base/clock.h"
#include "base/zone.h"

#include <stdlib.h>

/* Far more than a job needs. It bounds the time that finding a launch can take. */
enum { MAX_CRONS = 256, MAX_QUOTED = 200 };

struct tt_schedule {
    const struct tt_zone *zone;
    size_t count;
    struct tt_cron crons[];
};

static bool read_schedule(struct tt_schedule *schedule, const struct tt_text *crons,
                          struct tt_text zone, struct tt_error *error) {
    if (schedule->count == 0 || schedule->count > MAX_CRONS)
        return tt_fail(error, "it has %zu cron expressions, and needs 1 to %d", schedule->count,
                       MAX_CRONS);
    for (size_t i = 0; i < schedule->count; i++)
        if (!tt_cron_parse(crons[i], &schedule->crons[i]))
            return tt_fail(error, "cannot read the cron expression \"%.*s\"",
                           TT_TEXT_ARGS(tt_text_cut(crons[i], MAX_QUOTED)));
    schedule->zone = tt_zone_named(zone);
    return schedule->zone ||
           tt_fail(error, "the time zone \"%.*s\" is not in this machine's tzdata",
                   TT_TEXT_ARGS(tt_text_cut(zone, MAX_QUOTED)));
}

struct tt_schedule *tt_schedule_new(const struct tt_text *crons, size_t count, struct tt_text zone,
                                    struct tt_error *error) {
    struct tt_schedule *schedule =
        tt_alloc(sizeof *schedule + TT_MIN(count, MAX_CRONS) * sizeof *schedule->crons);
    schedule->count = count;
    if (read_schedule(schedule, crons, zone, error))
        return schedule;
    free(schedule);
    return NULL;
}

void tt_schedule_free(struct tt_schedule *schedule) {
    free(schedule);
}

/* In seconds. Between two changes of the clocks, local time is UTC plus a constant. */
static int64_t first_launch(const struct tt_cron *cron, const struct tt_zone *zone, int64_t from) {
    for (;;) {
        struct tt_zone_span span = tt_zone_span_at(zone, from);
        bool is_last = span.until == INT64_MAX;
        int64_t local =
            tt_cron_first(cron, from + span.offset, is_last ? TT_NEVER : span.until + span.offset);
        if (local != TT_NEVER)
            return local - span.offset;
        if (is_last)
            return TT_NEVER;
        from = span.until;
    }
}

int64_t tt_schedule_next(const struct tt_schedule *schedule, int64_t after) {
    int64_t next = TT_NEVER;
    for (size_t i = 0; i < schedule->count; i++) {
        int64_t launch = first_launch(&schedule->crons[i], schedule->zone, after / TT_SECOND + 1);
        /* In Nomad, an expression that has run out also silences those that stand before it. */
        next = launch == TT_NEVER ? TT_NEVER : TT_MIN(next, launch * TT_SECOND);
    }
    return next;
}

int64_t tt_schedule_last(const struct tt_schedule *schedule, int64_t after, int64_t until) {
    /* A launch follows `low` in time, and none follows `high`. */
    int64_t low = after / TT_SECOND, high = until / TT_SECOND;
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        *(tt_schedule_next(schedule, middle * TT_SECOND) <= until ? &low : &high) = middle;
    }
    return high * TT_SECOND;
}
