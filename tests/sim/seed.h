/* A simulated day in which the seed chooses the settings, the workload and the faults. */
#ifndef TASKTALLY_SIM_SEED_H
#define TASKTALLY_SIM_SEED_H

#include <stdbool.h>

/*
 * Each switch keeps the seeds clear of one of the faults in scenarios/known_faults.c. Delete it,
 * and the code that asks about it, when that fault is fixed.
 */
struct known_fault_switches {
    bool collecting_unseen_failures;
    bool long_clock_steps_forward;
    bool quick_restarts_of_two_copies;
    bool baselines_while_hidden;
    bool handovers_soon_after_restores;
    bool slow_handovers;
    bool damaged_records;
    bool stalled_first_lists;
    bool rebuilds_under_two_copies;
};

extern struct known_fault_switches avoid;

void run_seeded_day(void);

#endif
