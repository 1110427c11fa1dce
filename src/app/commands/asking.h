/* What `status` and `history` share: the user's question, and putting it to a daemon. */
#ifndef TASKTALLY_APP_COMMANDS_ASKING_H
#define TASKTALLY_APP_COMMANDS_ASKING_H

#include "app/options/options.h"
#include "tasktally/view/json.h"

/* Gives 0 and sets the filter's names, or logs what is wrong and gives the exit status. */
int tt_ask_prepare(struct tt_options *options, struct tt_view_filter *filter);

/*
 * Asks the daemon of --from for /api/v1/ROUTE, whose answer must have the array `member`. Gives 0
 * and sets `*answer`, or logs the error and gives the exit status.
 */
int tt_ask_daemon(const struct tt_options *options, const char *route, const char *member,
                  const struct tt_view_filter *filter, json_t **answer);

void tt_ask_print_json(const json_t *answer);

#endif
