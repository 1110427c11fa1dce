#include "source/list_budget.h"

#include "tasktally/base/clock.h"
#include "tasktally/base/mem.h"

/* At most one part in this many of the time is spent listing. */
enum { SHARE = 20 };

/* So many records are paid for in a minute, or in a resync interval if that is shorter. */
enum { RECORDS_A_PERIOD = 10000 };

/* What a server has removed stays in memory until it is listed, so no rest is longer than this. */
enum { MOST_PERIODS = 10 };

#define FIRST_RETRY (250 * TT_MILLISECOND)
#define LONGEST_RETRY (15 * TT_SECOND)
/* The first list has none to be compared with. If it really is longer, the second will show it. */
#define LONGEST_FIRST_LIST (5 * TT_SECOND)

void tt_list_budget_charge(struct tt_list_budget *budget, int64_t took) {
    /* One list that waited for an election, or for this process, says nothing of the load. */
    int64_t most = budget->last_took ? 4 * budget->last_took + TT_SECOND / 2 : LONGEST_FIRST_LIST;
    int64_t work = TT_MIN(took, most);
    budget->last_took = took;
    budget->last_price = SHARE * work;
    budget->free_at = TT_MAX(budget->free_at, tt_clock_steady() - work) + budget->last_price;
    budget->retries.failures = 0;
}

void tt_list_budget_charge_failure(struct tt_list_budget *budget, int64_t worked) {
    /* A passing fault is retried soon. If a long list keeps failing, it too keeps to its share. */
    budget->retries.least = FIRST_RETRY;
    budget->retries.most = TT_MAX(LONGEST_RETRY, SHARE * worked);
    budget->retry_at = tt_clock_steady() + tt_backoff_next(&budget->retries);
}

int64_t tt_list_budget_next(const struct tt_list_budget *budget, bool urgent) {
    return TT_MAX(budget->free_at - (urgent ? budget->last_price : 0), budget->retry_at);
}

int64_t tt_list_budget_rest(size_t records, int64_t resync_interval) {
    int64_t charged = (int64_t)TT_MIN(records, (size_t)MOST_PERIODS * RECORDS_A_PERIOD);
    return TT_MIN(resync_interval, TT_MINUTE) * charged / RECORDS_A_PERIOD;
}
