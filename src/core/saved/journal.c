#include "tasktally/core/saved/journal.h"

#include <assert.h>
#include <stdlib.h>

void tt_journal_change(struct tt_journal *journal, struct tt_row *row, enum tt_row_kind kind) {
    if (!journal->enabled || row->is_changed)
        return;
    *TT_PUSH(journal->changed) = (struct tt_changed_row){row, row->number, kind};
    *row = (struct tt_row){.is_changed = true, .number = (int64_t)journal->changed.count - 1};
}

void tt_journal_pop(struct tt_journal *journal) {
    const struct tt_changed_row *last = &journal->changed.items[--journal->changed.count];
    *last->row = (struct tt_row){.number = last->id};
}

void tt_journal_remove(struct tt_journal *journal, struct tt_row *row) {
    int64_t id = row->number;
    if (row->is_changed) {
        struct tt_changed_row *hole = &journal->changed.items[row->number];
        assert((size_t)row->number < journal->changed.count && hole->row == row);
        id = hole->id;
        /* The order of the list does not matter, so the last row fills the hole. */
        *hole = journal->changed.items[--journal->changed.count];
        hole->row->number = row->number;
    }
    if (id)
        *TT_PUSH(journal->removed) = id;
    *row = (struct tt_row){0};
}

void tt_journal_free(struct tt_journal *journal) {
    free(journal->changed.items);
    free(journal->removed.items);
    *journal = (struct tt_journal){0};
}
