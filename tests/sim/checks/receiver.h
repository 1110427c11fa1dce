/* The StatsD receiver. It passes counts to the ledger, and remembers each gauge's last value. */
#ifndef TASKTALLY_SIM_CHECKS_RECEIVER_H
#define TASKTALLY_SIM_CHECKS_RECEIVER_H

#include "../machine/process.h"

extern bool receiver_is_down;

/* If it is set, it gets each line, and nothing is counted or remembered here. */
extern void (*receiver_listener)(const struct copy *sender, struct tt_text metric,
                                 struct tt_text tags, double value);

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

/* How many of Datadog's events have had that title. */
int events_titled(const char *title);

enum { NOT_SENT = -1 };

#endif
