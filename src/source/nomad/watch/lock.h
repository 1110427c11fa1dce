/* A Nomad variable lock whose items are the leader's watermarks. */
#ifndef TASKTALLY_SOURCE_NOMAD_WATCH_LOCK_H
#define TASKTALLY_SOURCE_NOMAD_WATCH_LOCK_H

#include "source/nomad/client.h"

/* Borrows the API and the holder's name. */
struct tt_lock *tt_nomad_lock_new(struct tt_nomad_api *api, struct tt_lock_place place,
                                  const char *holder, struct tt_lock_listener listener);

/* For `check`: can the lock be used? It changes nothing. */
bool tt_nomad_lock_test(struct tt_nomad_api *api, struct tt_lock_place place,
                        struct tt_error *error);

#endif
