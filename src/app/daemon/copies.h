/*
 * How this copy gets along with others on its machine. A route is one cluster's counts on their way
 * to one receiver, and two copies on one route would double them.
 */
#ifndef TASKTALLY_APP_DAEMON_COPIES_H
#define TASKTALLY_APP_DAEMON_COPIES_H

#include "app/app.h"
#include "store/folder.h"

/* Zero it. */
struct tt_copy {
    struct tt_state_owner owner;
    TT_VECTOR(int) held; /* descriptors that keep other copies off its routes and its state file */
    struct tt_buf state_path;
    bool only_looks; /* it learns its routes, but claims none */
};

/* False if a running copy has one of its routes. Release the copy after a failure too. */
bool tt_copy_claim_routes(struct tt_copy *copy, const struct tt_app *app, struct tt_error *error);

/* Call it after the claim. NULL if there is to be none, with a warning if none can be had. */
const char *tt_copy_state_path(struct tt_copy *copy, const struct tt_options *options);

/* The state file that a daemon with these options has, or NULL. It claims and reserves nothing. */
const char *tt_copy_find_state(struct tt_copy *copy, const struct tt_options *options);
void tt_copy_release(struct tt_copy *copy);

#endif
