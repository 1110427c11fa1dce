/* Draws the status for a terminal. It takes JSON, since that is what another process gives. */
#ifndef TASKTALLY_VIEW_TEXT_H
#define TASKTALLY_VIEW_TEXT_H

#include <jansson.h>

/* `job` is the one that the status was asked for, or NULL. */
void tt_view_print(const json_t *status, const char *job);

#endif
