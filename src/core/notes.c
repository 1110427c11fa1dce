#include "tasktally/core/notes.h"

struct tt_note *tt_notes_find(struct tt_notes *notes, const char *topic, struct tt_text name) {
    notes->key.len = 0;
    tt_buf_add(&notes->key, (struct tt_text){topic, strlen(topic) + 1});
    tt_buf_add(&notes->key, name);
    return tt_table_find(&notes->table, tt_buf_text(&notes->key));
}

int64_t tt_notes_get(struct tt_notes *notes, const char *topic, struct tt_text name) {
    const struct tt_note *note = tt_notes_find(notes, topic, name);
    return note ? note->value : 0;
}

struct tt_note *tt_notes_set(struct tt_notes *notes, const char *topic, struct tt_text name,
                             int64_t value) {
    struct tt_note *note = tt_notes_find(notes, topic, name);
    if (note && note->value == value)
        return note;
    if (!note)
        note = tt_table_add(&notes->table, tt_buf_text(&notes->key), sizeof *note);
    note->value = value;
    tt_journal_change(notes->journal, &note->row, TT_ROW_NOTE);
    return note;
}

void tt_notes_remove(struct tt_notes *notes, struct tt_note *note) {
    if (!note)
        return;
    tt_journal_remove(notes->journal, &note->row);
    tt_table_remove(&notes->table, note);
}

void tt_notes_free(struct tt_notes *notes) {
    tt_table_clear(&notes->table);
    tt_buf_free(&notes->key);
}
