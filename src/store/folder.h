/*
 * The user's own folder of state files, for a copy that has been given no place for one. Copies
 * share it, so beside each file lies a note that says whose it is.
 */
#ifndef TASKTALLY_STORE_FOLDER_H
#define TASKTALLY_STORE_FOLDER_H

#include "tasktally/base/buf.h"
#include "tasktally/base/log.h"

/* What tells one copy from another, as fingerprints. */
struct tt_state_owner {
    uint64_t identity;          /* the same after a restart with the same options */
    TT_VECTOR(uint64_t) routes; /* one for each cluster and each place that its counts go to */
    bool sends_all;             /* no other copy can have a share in those routes */
};

/*
 * Makes the folder, and appends the path of the owner's file. That is the one that it had before;
 * else that of a stopped copy with a route in common, which is the owner under other options; else
 * a new one. Gives a descriptor that keeps the file reserved, or -1 if nothing can be written.
 */
int tt_state_folder_reserve(const char *folder, const struct tt_state_owner *owner,
                            struct tt_buf *path, struct tt_error *error);

/* Appends the path of the file that the owner has, or would take over. It locks and makes nothing.
 */
bool tt_state_folder_find(const char *folder, const struct tt_state_owner *owner,
                          struct tt_buf *path);

/* For `check`: whether the folder could be used. It makes nothing. `finding` says so either way. */
bool tt_state_folder_inspect(const char *folder, struct tt_error *finding);

#endif
