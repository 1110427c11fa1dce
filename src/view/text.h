/*
 * Draws the status or the history for a terminal. It takes JSON, since that is what another process
 * gives. `job` and `node` are those that were asked for, or NULL.
 */
#ifndef TASKTALLY_VIEW_TEXT_H
#define TASKTALLY_VIEW_TEXT_H

#include <jansson.h>

void tt_view_print(const json_t *status, const char *job, const char *node);

/* Beside its route's members, `history` has `since`, `until`, and those of that span's status. */
void tt_view_print_history(const json_t *history, const char *job, const char *node);

#endif
