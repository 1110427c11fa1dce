/* The exact totals, which outlast the examples. */
#ifndef TASKTALLY_STORE_HISTORY_TALLIES_H
#define TASKTALLY_STORE_HISTORY_TALLIES_H

#include "store/history/database.h"

struct tt_tally {
    int64_t time, job, node, reason, undated, count;
};

/* Gives SQLite's code. */
int tt_tallies_define_functions(struct tt_database *db);
void tt_tallies_add(struct tt_database *db, const struct tt_tally *tally);

#endif
