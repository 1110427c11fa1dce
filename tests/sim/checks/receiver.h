/* The StatsD receiver. It passes counts to the ledger, and remembers each gauge's last value. */
#ifndef TASKTALLY_SIM_CHECKS_RECEIVER_H
#define TASKTALLY_SIM_CHECKS_RECEIVER_H

#include "../machine/process.h"

extern bool receiver_is_down;

/* Takes one packet of DogStatsD lines. */
void receiver_take(const struct copy *sender, struct tt_text packet);

/* True if the packet moves a counter of the ledger. */
bool receiver_finds_counts(struct tt_text packet);

/*
 * These add up the series of that metric which have that tag, such as "job:web"; or all of them
 * for NULL. Gauges count only if the last round sent them, and give NOT_SENT if none was.
 */
double gauge(const char *metric, const char *tag);
double counted(const char *metric, const char *tag);

enum { NOT_SENT = -1 };

#endif
