#include "tasktally/core/saved/shelf.h"

#include "tasktally/base/clock.h"

/* What rows are until their owner says more. */
static const struct tt_row_type unopened = {
    "", sizeof(struct tt_saved) + TT_MAX_SAVED_MEMBERS * sizeof(int64_t), TT_MAX_SAVED_MEMBERS};

struct tt_rows *tt_shelf_named(struct tt_shelf *shelf, struct tt_text name) {
    struct tt_rows *rows = tt_table_ensure(&shelf->types, name, sizeof *rows);
    rows->type = rows->type ? rows->type : &unopened;
    rows->journal = shelf->journal;
    return rows;
}

struct tt_rows *tt_shelf_open(struct tt_shelf *shelf, const struct tt_row_type *type) {
    struct tt_rows *rows = tt_shelf_named(shelf, tt_text_of(type->name));
    if (rows->type == type)
        return rows;
    struct tt_table loaded = rows->table;
    rows->table = (struct tt_table){0};
    rows->type = type;
    TT_EACH (struct tt_saved, old, &loaded) {
        struct tt_saved *saved = tt_rows_ensure(rows, tt_table_key(old));
        memcpy(saved + 1, old + 1, type->members * sizeof(int64_t));
        saved->row = old->row;
        if (saved->row.is_changed)
            rows->journal->changed.items[saved->row.number].row = &saved->row;
    }
    tt_table_clear(&loaded);
    return rows;
}

void *tt_shelf_single(struct tt_shelf *shelf, const struct tt_row_type *type) {
    return tt_rows_ensure(tt_shelf_open(shelf, type), tt_text_of(""));
}

void tt_shelf_free(struct tt_shelf *shelf) {
    TT_EACH (struct tt_rows, rows, &shelf->types)
        tt_table_clear(&rows->table);
    tt_table_clear(&shelf->types);
}

void *tt_rows_ensure(struct tt_rows *rows, struct tt_text key) {
    struct tt_saved *saved = tt_table_ensure(&rows->table, key, rows->type->size);
    saved->rows = rows;
    return saved;
}

void tt_saved_update(void *row) {
    struct tt_saved *saved = row;
    if (!saved->rows->journal->enabled)
        return;
    struct tt_text members = {(const char *)(saved + 1),
                              saved->rows->type->members * sizeof(int64_t)};
    uint64_t checksum = tt_text_fingerprint(members) | 1;
    if (checksum != saved->checksum)
        tt_journal_change(saved->rows->journal, &saved->row, TT_ROW_TYPED);
    saved->checksum = checksum;
}

void tt_saved_bound(struct tt_saved *saved) {
    int64_t *members = tt_saved_members(saved);
    for (size_t i = 0; i < saved->rows->type->members; i++)
        members[i] = tt_time_bounded(members[i]);
}

void tt_saved_remove(void *row) {
    struct tt_saved *saved = row;
    if (!saved)
        return;
    tt_journal_remove(saved->rows->journal, &saved->row);
    tt_table_remove(&saved->rows->table, saved);
}
