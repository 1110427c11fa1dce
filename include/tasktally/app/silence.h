/* Says why a replay shows only zeros, so that they are never taken for a quiet cluster. */
#ifndef TASKTALLY_APP_SILENCE_H
#define TASKTALLY_APP_SILENCE_H

#include "tasktally/core/transition.h"

/* All zero is a replay that has read nothing yet. */
struct tt_silence {
    bool counted_tasks;
    double failed_placements, finished_deployments;
    TT_VECTOR(char *) reasons;
    size_t reasons_not_kept;
};

void tt_silence_note_counts(struct tt_silence *silence, const struct tt_transitions *transitions);

/* Keeps a file's reason for having added nothing, in case no other file adds anything. */
void tt_silence_note_reason(struct tt_silence *silence, const char *file, const char *reason);

/* Logs what needs saying. `empty_table` is set if the table of totals is printed and has no row. */
void tt_silence_explain(const struct tt_silence *silence, bool empty_table);
void tt_silence_free(struct tt_silence *silence);

#endif
