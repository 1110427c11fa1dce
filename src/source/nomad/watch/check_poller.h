/* Nomad's own checks have no index and no event, so each allocation's must be asked for in turn. */
#ifndef TASKTALLY_SOURCE_NOMAD_WATCH_CHECK_POLLER_H
#define TASKTALLY_SOURCE_NOMAD_WATCH_CHECK_POLLER_H

#include "source/nomad/model/cluster.h"
#include "source/nomad/watch/api.h"

enum { TT_CHECKS_AT_ONCE = 8 };

/* Set the members up to `interval`, and zero the rest. */
struct tt_check_poller {
    struct tt_nomad_api *api;
    struct tt_nomad_cluster *cluster;
    int64_t pace;     /* the least time between two requests */
    int64_t interval; /* and between two about one allocation, unless it is a suspect */

    struct tt_check_slot {
        struct tt_check_poller *poller;
        struct tt_request *request;
        char *allocation;
    } slots[TT_CHECKS_AT_ONCE];
    struct tt_timer *timer;
    int64_t rests_until;
    size_t asked;
    bool was_denied;       /* by the latest request that failed */
    struct tt_error error; /* of that request */
};

/* It goes on until nothing is due. */
void tt_check_poller_wake(struct tt_check_poller *poller);

/* For a single look: how many more answers are worth waiting for. */
size_t tt_check_poller_left(const struct tt_check_poller *poller);
void tt_check_poller_free(struct tt_check_poller *poller);

#endif
