/* Keeps lists, which are what costs a server most, to a small share of its work and time. */
#ifndef TASKTALLY_SOURCE_LIST_BUDGET_H
#define TASKTALLY_SOURCE_LIST_BUDGET_H

#include "tasktally/base/backoff.h"

#include <stdbool.h>
#include <stddef.h>

/* All zero allows a list at once. */
struct tt_list_budget {
    int64_t free_at; /* steady time by which the lists so far are paid for */
    int64_t last_took, last_price;
    int64_t retry_at;
    struct tt_backoff retries;
};

/* A list has just ended, after taking this long. */
void tt_list_budget_charge(struct tt_list_budget *budget, int64_t took);

/* A list has failed, after the server had worked on it for this long. */
void tt_list_budget_charge_failure(struct tt_list_budget *budget, int64_t worked);

/*
 * The steady time at which the next list may start. An `urgent` one, which mends a gap, may start
 * one list early; the list after it then waits that much longer.
 */
int64_t tt_list_budget_next(const struct tt_list_budget *budget, bool urgent);

/*
 * How long to go without a list that is only a precaution, after one of so many records. A server's
 * work grows with the records that it sends, however fast it or the network is.
 */
int64_t tt_list_budget_rest(size_t records, int64_t resync_interval);

#endif
