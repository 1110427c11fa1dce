/* Why something happened: a closed set, so that it is safe as a tag. */
#ifndef TASKTALLY_CORE_REASON_H
#define TASKTALLY_CORE_REASON_H

#include <stdbool.h>

/* The state file holds these numbers: add at the end only. */
enum tt_reason {
    TT_REASON_NONE,
    TT_REASON_UNKNOWN,
    TT_REASON_FINISHED,
    TT_REASON_STOPPED,
    TT_REASON_PREEMPTED,
    TT_REASON_SIBLING,
    TT_REASON_PURGED,
    TT_REASON_EXIT,
    TT_REASON_SIGNAL,
    TT_REASON_OOM,
    TT_REASON_DISK,
    TT_REASON_TIMEOUT,
    TT_REASON_HEALTH,
    TT_REASON_DRIVER,
    TT_REASON_ARTIFACT,
    TT_REASON_TEMPLATE,
    TT_REASON_CONFIG,
    TT_REASON_SETUP,
    TT_REASON_USER,
    TT_REASON_LOST,
    TT_REASON_SECRET,
    TT_REASON_COUNT
};

/* NULL for TT_REASON_NONE. */
const char *tt_reason_name(enum tt_reason reason);

static inline bool tt_reason_completes(enum tt_reason reason) {
    return reason >= TT_REASON_FINISHED && reason <= TT_REASON_PURGED;
}

static inline bool tt_reason_fails(enum tt_reason reason) {
    return reason >= TT_REASON_EXIT && reason <= TT_REASON_SETUP;
}

#endif
