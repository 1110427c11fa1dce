/* A lock that lets one of several copies send. It also stores the watermarks of what was sent. */
#ifndef TASKTALLY_SOURCE_LOCK_H
#define TASKTALLY_SOURCE_LOCK_H

#include "tasktally/core/cluster/handover.h"

/* As --ha-path and --ha-namespace give it. The namespace is NULL for the scheduler's default. */
struct tt_lock_place {
    const char *path, *namespace;
};

/* The lock has lost its watermark, so all that this copy has seen may have been sent. */
#define TT_WATERMARK_UNKNOWN UINT64_C(999999999999999999)

enum tt_lock_news {
    TT_LOCK_HELD_ELSEWHERE, /* with the holder's watermarks */
    TT_LOCK_ACQUIRED,       /* with the watermarks to start from */
    TT_LOCK_RENEWED,
    TT_LOCK_RECORDED,
    TT_LOCK_LOST,     /* a record under way has failed with it */
    TT_LOCK_UNUSABLE, /* for good; the reason has been logged */
};

struct tt_lock_listener {
    void (*tell)(void *context, enum tt_lock_news news, struct tt_watermarks watermarks);
    /*
     * Asked before each try for the lock. `is_new` means that nobody has held it yet. `holder` is
     * empty if the last one released it.
     */
    bool (*wants_lock)(void *context, bool is_new, struct tt_text holder);
    void *context;
};

/* The first member of each scheduler's lock. */
struct tt_lock {
    const char *name;
    /* The scheduler's version at this copy's latest write. No true watermark is past it. */
    uint64_t version;
    /* The watermarks to start from were not known for sure, so they were set to cover all. */
    bool guessed;
    /* The counts that the last holder recorded just before it vanished, and may not have sent. */
    uint64_t unconfirmed;
    /* How much later a count may come than one with a higher version, while all is in sync. */
    int64_t disorder;
    /* Steady time up to which no other copy can hold the lock. In the past unless this one does. */
    int64_t (*lease)(const struct tt_lock *lock);
    /* One at a time, while holding. It ends in TT_LOCK_RECORDED or TT_LOCK_LOST. */
    void (*record)(struct tt_lock *lock, struct tt_watermarks watermarks, size_t counts);
    /* Gives the lock up, turning the loop until that is done, and frees it. */
    void (*close)(struct tt_lock *lock);
};

#endif
