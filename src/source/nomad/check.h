/* Tries the addresses, the token, the stream and each list, and says what to mend. */
#ifndef TASKTALLY_SOURCE_NOMAD_CHECK_H
#define TASKTALLY_SOURCE_NOMAD_CHECK_H

#include "source/nomad/client.h"

void tt_nomad_check(void *opened, struct tt_tracker *tracker, struct tt_check *check);

#endif
