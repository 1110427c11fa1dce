/* The event streams that together cover the watched namespaces, and when to open them again. */
#ifndef TASKTALLY_SOURCE_NOMAD_WATCH_SUBSCRIPTION_H
#define TASKTALLY_SOURCE_NOMAD_WATCH_SUBSCRIPTION_H

#include "source/connection.h"
#include "source/nomad/watch/stream.h"

/* Borrows all. `on_change` hears of each stream's changes, after they have been accounted for. */
struct tt_nomad_subscription *
tt_nomad_subscription_new(struct tt_nomad_api *api, struct tt_nomad_cluster *cluster,
                          struct tt_connection *connection, int64_t stream_timeout,
                          void (*on_change)(void *context, enum tt_stream_change change),
                          void *context);
void tt_nomad_subscription_free(struct tt_nomad_subscription *subscription);

/* Opens the streams that are due. Call it when Nomad has just been seen to work. */
void tt_nomad_subscription_open(struct tt_nomad_subscription *subscription);

/* The open streams may be dead, so the next opening replaces them. */
void tt_nomad_subscription_distrust(struct tt_nomad_subscription *subscription);

/* The same, and their failures so far are forgotten: they were another history's. */
void tt_nomad_subscription_start_over(struct tt_nomad_subscription *subscription);

bool tt_nomad_subscription_needs_opening(const struct tt_nomad_subscription *subscription);

/* Steady times: when closed streams may be opened, and until when opening ones are waited for. */
int64_t tt_nomad_subscription_reopens_at(const struct tt_nomad_subscription *subscription);
int64_t tt_nomad_subscription_awaited_until(const struct tt_nomad_subscription *subscription);

/*
 * A refused stream is worth a line in the log only if the rest of Nomad works. Whoever finds out
 * whether it does calls this.
 */
void tt_nomad_subscription_settle_refusal(struct tt_nomad_subscription *subscription,
                                          bool nomad_works);

#endif
