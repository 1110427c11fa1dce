/* Small facts that must outlive a restart: a number under a topic and a name. */
#ifndef TASKTALLY_CORE_NOTES_H
#define TASKTALLY_CORE_NOTES_H

#include "tasktally/base/buf.h"
#include "tasktally/base/table.h"
#include "tasktally/core/journal.h"

struct tt_note {
    struct tt_entry entry; /* keyed by topic, NUL, name */
    struct tt_row row;
    int64_t value;
    uint32_t mark; /* for its owner's sweeps; not saved */
};

struct tt_notes {
    struct tt_table table;
    struct tt_journal *journal;
    struct tt_buf key;
};

struct tt_note *tt_notes_find(struct tt_notes *notes, const char *topic, struct tt_text name);

/* 0 if there is no such note. */
int64_t tt_notes_get(struct tt_notes *notes, const char *topic, struct tt_text name);
struct tt_note *tt_notes_set(struct tt_notes *notes, const char *topic, struct tt_text name,
                             int64_t value);

/* NULL is ignored. */
void tt_notes_remove(struct tt_notes *notes, struct tt_note *note);
void tt_notes_free(struct tt_notes *notes);

static inline bool tt_note_is_about(const struct tt_note *note, const char *topic) {
    return strcmp(tt_table_key(note).data, topic) == 0;
}

static inline struct tt_text tt_note_name(const struct tt_note *note) {
    return tt_text_from(tt_table_key(note), strlen(tt_table_key(note).data) + 1);
}

#endif
