/* The checks that scenarios and seeds share. Each ends the run if a promise is broken. */
#ifndef TASKTALLY_SIM_CHECKS_PROMISES_H
#define TASKTALLY_SIM_CHECKS_PROMISES_H

#include "../machine/process.h"

/*
 * Waits until the faults are over, and holds the cluster still while the daemon recovers. Then the
 * counts must match the ledger, the gauges the cluster, and each copy must call itself healthy.
 */
void audit(void);

/* A copy that has been unable to read its scheduler for this long must say so in all three ways. */
int64_t time_to_notice_blindness(void);
void expect_to_say_blind(struct copy *copy);

/* Empties the cluster and waits. Each copy must then hold no more than a new process does. */
void expect_level_memory_and_state(void);

/* How many lines of the copy's log have had that text since the last audit. */
int logged(struct copy *copy, const char *text);

/* The sum of the samples at /metrics whose line starts so. */
double scraped(struct copy *copy, const char *start);

#endif
