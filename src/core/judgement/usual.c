/* How often jobs begin to fail in this cluster for no shared cause, and what is far beyond that. */
#include "core/judgement/signs.h"

#include <math.h>
#include <stdlib.h>

#define USUAL_SPAN TT_HOUR
#define BY_CHANCE 3e-6                /* how likely so many beginnings may be at the usual rate */
#define QUIET_TIME (7 * 24 * TT_HOUR) /* each job is expected to fail at least once in this */
#define MOST_ASSUMED 0.5              /* but all of them together only so often in USUAL_SPAN */

/* How many jobs have begun to fail for one reason lately. Each fades over USUAL_SPAN. */
struct usual {
    struct tt_saved saved; /* keyed by the reason's name */
    int64_t thousandths, as_of;
};

static const struct tt_row_type usual_type = TT_ROW_TYPE("usual trouble", struct usual, as_of);

void tt_usual_init(struct tt_judge *judge) {
    judge->usual = tt_shelf_open(tt_tracker_shelf(judge->tracker), &usual_type);
}

static double faded(double count, int64_t since, int64_t now) {
    return count * exp(-(double)TT_MAX(now - tt_time_bounded(since), 0) / (double)USUAL_SPAN);
}

void tt_usual_add(struct tt_judge *judge, const struct tt_sign *sign) {
    int64_t now = judge->problems.now;
    struct usual *usual = tt_rows_ensure(judge->usual, tt_text_of(tt_reason_name(sign->reason)));
    usual->thousandths = (int64_t)(faded((uint32_t)usual->thousandths, usual->as_of, now) +
                                   faded(1000, sign->began_at, now));
    TT_SAVE(usual, as_of, now);
}

bool tt_usual_is_exceeded(const struct tt_judge *judge, const tt_sign_list *signs, size_t first,
                          size_t last) {
    const struct tt_sign *oldest = signs->items[first];
    const struct usual *usual =
        tt_table_find(&judge->usual->table, tt_text_of(tt_reason_name(oldest->reason)));
    double all_jobs = tt_tracker_directory(judge->tracker)->numbered.jobs;
    /* This only stands in for a history. A large cluster in which such trouble is usual has one. */
    double in_span = fmin(all_jobs * (double)USUAL_SPAN / (double)QUIET_TIME, MOST_ASSUMED);
    if (usual)
        in_span += faded((uint32_t)usual->thousandths, usual->as_of, judge->problems.now) / 1000;
    /* A first look has no history but the other jobs that are failing. */
    for (size_t i = 0; i < signs->count; i++) {
        int64_t apart = signs->items[i]->began_at - oldest->began_at;
        if (i < first || (i > last && apart > TT_STRAGGLING))
            in_span += faded(1, 0, llabs(apart));
    }
    int64_t stretch =
        TT_MIN(signs->items[last]->began_at - oldest->began_at + TT_ROUGHNESS, TT_TOGETHER);
    double jobs = (double)(last - first + 1),
           expected = in_span * (double)stretch / (double)USUAL_SPAN;
    /* Far out in the tail of Poisson's distribution, one term is nearly all of it. */
    return jobs > expected && jobs * log(expected) - expected - lgamma(jobs + 1) < log(BY_CHANCE);
}
