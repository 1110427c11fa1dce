/*
 * One cron expression, as Nomad reads it: [second] minute hour day month weekday [year], where six
 * fields end with the year. It knows no zones: its times are what a wall clock shows, counted in
 * seconds as if that clock were in UTC.
 */
#ifndef TASKTALLY_CORE_JUDGEMENT_CRON_H
#define TASKTALLY_CORE_JUDGEMENT_CRON_H

#include "base/text.h"

#define TT_NEVER INT64_MAX

/* Each set has a bit for each value. */
struct tt_cron {
    uint64_t seconds, minutes, hours, days, months, weekdays;
    uint64_t years[3];               /* from 1970 */
    uint64_t nearest_workdays;       /* 15W */
    uint64_t last_weekdays;          /* 5L */
    uint64_t nth_weekdays;           /* 5#3, with seven bits for each week */
    bool last_day, last_workday;     /* L, LW */
    bool is_any_day, is_any_weekday; /* the field has a bare * or ? */
};

bool tt_cron_parse(struct tt_text text, struct tt_cron *cron);

/* The first match from `from` on and before `until`, or TT_NEVER. */
int64_t tt_cron_first(const struct tt_cron *cron, int64_t from, int64_t until);

#endif
