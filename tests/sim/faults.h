/* What can go wrong. Each fault heals by itself when its time is up. */
#ifndef TASKTALLY_SIM_FAULTS_H
#define TASKTALLY_SIM_FAULTS_H

#include "machine/process.h"

enum fault {
    /* These strike one copy. After the first four it is started again. */
    CLEAN_STOP,
    KILL,
    CRASH_AT_A_STEP, /* after a few writes to its disk, the lock or the receiver */
    POWER_CUT,       /* the same, and what was not synced is lost */
    PAUSE,
    REFUSED_ROUTE,
    SILENT_ROUTE,
    ONE_WAY_ROUTE,
    SLOW_ROUTE,
    FULL_DISK,

    /* These strike all copies. */
    RECEIVER_DOWN,
    CUT_STREAMS,
    SILENT_STREAMS,
    CLOSED_SUBSCRIPTIONS,
    BROKER_OFF,
    SERVER_DOWN,       /* the first of the two */
    SERVER_LEADERLESS, /* the first of the two */
    TOKEN_REFUSED,
    HIDDEN_NAMESPACE, /* "shop" */
    BAD_PAGES,        /* half of the lists are spoiled, in the way that api.spoilage says */
    SHORT_PAGES,
    NEW_NAMESPACE,
    RESTORE, /* a snapshot is taken at the start, and restored at the end */
    REBUILD, /* the same, into a new cluster whose index goes on from the snapshot's */

    /* These are for Kubernetes alone. There SERVER_DOWN is a restart, which empties the history. */
    THROTTLED, /* every request gets 429 */
    PODS_FORBIDDEN,
    ONLY_PODS_ALLOWED,
    SHORT_HISTORY, /* the watches are cut, and versions and continue tokens soon expire */
    FAULT_COUNT
};

/* Returns at once. It does nothing, and gives false, if a fault under way is in the way. */
bool begin_fault(enum fault fault, struct copy *copy, int64_t duration);

/* Returns when it has healed. */
void suffer(enum fault fault, struct copy *copy, int64_t duration);

bool any_fault_is_under_way(void);

void step_clock(struct copy *copy, int64_t step);

#endif
