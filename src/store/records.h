/* The bytes of each kind of row in the state file. docs/internals/formats.md describes the format.
 */
#ifndef TASKTALLY_STORE_RECORDS_H
#define TASKTALLY_STORE_RECORDS_H

#include "store/migrations.h"

/* Appends the row's body, with its checksum. `tracker` is the row's, or NULL among the totals. */
void tt_record_write(const struct tt_changed_row *changed, const struct tt_tracker *tracker,
                     struct tt_buf *body);
bool tt_record_is_sound(struct tt_text body);

/* Each takes a sound body. They give the row that it became, or NULL if it makes no sense. */
struct tt_row *tt_record_read_unit(struct tt_text body, struct tt_tracker *tracker, int section);
struct tt_row *tt_record_read_typed(struct tt_text body, struct tt_shelf *shelf);
struct tt_row *tt_record_read_total(struct tt_text body, struct tt_series_table *totals);
bool tt_record_read_old_pair(struct tt_text body, struct tt_old_pair *pair);

#endif
