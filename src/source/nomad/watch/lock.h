/* A Nomad variable lock whose items are the leader's watermarks. */
#ifndef TASKTALLY_SOURCE_NOMAD_WATCH_LOCK_H
#define TASKTALLY_SOURCE_NOMAD_WATCH_LOCK_H

#include "core/lifecycle/handover.h"
#include "source/nomad/watch/api.h"

struct tt_lock_place {
    const char *path, *namespace;
};

enum tt_lock_news {
    TT_LOCK_HELD_ELSEWHERE, /* with the holder's watermarks */
    TT_LOCK_ACQUIRED,       /* with the watermarks to start from */
    TT_LOCK_RENEWED,
    TT_LOCK_RECORDED,
    TT_LOCK_LOST,     /* a record under way has failed with it */
    TT_LOCK_UNUSABLE, /* for good; the reason has been logged */
};

struct tt_nomad_lock *tt_nomad_lock_new(struct tt_nomad_api *api, struct tt_lock_place place,
                                        const char *holder,
                                        void (*tell)(void *context, enum tt_lock_news news,
                                                     struct tt_watermarks watermarks),
                                        void *context);

/* Steady time up to which no other copy can hold the lock. In the past unless this one does. */
int64_t tt_nomad_lock_lease(const struct tt_nomad_lock *lock);

/* One at a time, while holding. It ends in TT_LOCK_RECORDED or TT_LOCK_LOST. */
void tt_nomad_lock_record(struct tt_nomad_lock *lock, struct tt_watermarks watermarks);

/* Gives the lock up for good, turning the loop until that is done. */
void tt_nomad_lock_resign(struct tt_nomad_lock *lock);
void tt_nomad_lock_free(struct tt_nomad_lock *lock);

/* For `check`: can the lock be used? It changes nothing. */
bool tt_nomad_lock_test(struct tt_nomad_api *api, struct tt_lock_place place,
                        struct tt_error *error);

#endif
