/* Polls one daemon: its /metrics/snapshot, and for an agent its executors' usage too. */
#ifndef TASKTALLY_SOURCE_MESOS_WATCH_POLLER_H
#define TASKTALLY_SOURCE_MESOS_WATCH_POLLER_H

#include "source/mesos/client.h"

/* NULL if the address is not one. `delay` spreads the requests of many pollers. */
struct tt_mesos_poller *tt_mesos_poller_new(struct tt_mesos_client *client, const char *address,
                                            bool of_master, int64_t delay, struct tt_error *error);

/*
 * One daemon may have several pollers, under different addresses. Only the first that can read it
 * sends anything. `claims` records which: give each poller of a round the same table, empty at
 * first, and clear it afterwards.
 */
void tt_mesos_poller_emit(struct tt_mesos_poller *poller, struct tt_table *claims,
                          const struct tt_outlet *outlet);

/* When an agent's usage was last read, in steady time; 0 while it cannot be. */
int64_t tt_mesos_poller_read_at(const struct tt_mesos_poller *poller);
void tt_mesos_poller_free(struct tt_mesos_poller *poller);

#endif
