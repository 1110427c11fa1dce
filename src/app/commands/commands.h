/* Each command logs its own errors and gives the exit status. */
#ifndef TASKTALLY_APP_COMMANDS_COMMANDS_H
#define TASKTALLY_APP_COMMANDS_COMMANDS_H

#include "app/options/options.h"

int tt_command_run(struct tt_options *options);
int tt_command_replay(struct tt_options *options);
int tt_command_check(struct tt_options *options);
int tt_command_status(struct tt_options *options);
int tt_command_history(struct tt_options *options);
int tt_command_metrics(struct tt_options *options);

#endif
