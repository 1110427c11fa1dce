/* A simulated day in which the seed chooses the settings, the workload and the faults. */
#ifndef TASKTALLY_SIM_SEED_H
#define TASKTALLY_SIM_SEED_H

void run_seeded_day(void);

#endif
