/* Which rows of the checkpoint are out of date. The store empties it. */
#ifndef TASKTALLY_CORE_SAVED_JOURNAL_H
#define TASKTALLY_CORE_SAVED_JOURNAL_H

#include "tasktally/base/mem.h"

#include <stdbool.h>
#include <stdint.h>

/* The state file holds these numbers. */
enum tt_row_kind { TT_ROW_UNIT = 1, TT_ROW_OLD_PAIR, TT_ROW_TOTAL, TT_ROW_TYPED };

/* Embedded in whatever is saved. Few rows are changed at a time, so the journal holds the rest. */
struct tt_row {
    bool is_changed : 1;
    int64_t number : 63; /* its place in `changed` while it is there, and otherwise its ID */
};

struct tt_changed_row {
    struct tt_row *row;
    int64_t id; /* 0 until first written */
    enum tt_row_kind kind;
};

struct tt_journal {
    bool enabled;
    TT_VECTOR(struct tt_changed_row) changed;
    TT_VECTOR(int64_t) removed;
};

static inline size_t tt_journal_size(const struct tt_journal *journal) {
    return journal->changed.count + journal->removed.count;
}

void tt_journal_change(struct tt_journal *journal, struct tt_row *row, enum tt_row_kind kind);

/* Takes the last row out of `changed`, once it has been written. */
void tt_journal_pop(struct tt_journal *journal);

/* Call before the thing that holds the row is freed. */
void tt_journal_remove(struct tt_journal *journal, struct tt_row *row);
void tt_journal_free(struct tt_journal *journal);

#endif
