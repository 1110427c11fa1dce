/* A simulated day in which the seed chooses the settings, the workload and the faults. */
#ifndef TASKTALLY_SIM_SEED_H
#define TASKTALLY_SIM_SEED_H

#include "random.h"
#include "world.h"

void run_nomad_day(void);
void run_kubernetes_day(void);

/* The rest is for those two. */
struct day {
    void (*do_chore)(void *unused);
    void (*begin_short_fault)(void);
    void (*suffer_loss_of_history)(void);
};

/* Starts the world, and runs episodes of faults with an audit after each. */
void run_day(const struct day *day, struct settings chosen);

bool chance(int percent);
struct copy *any_copy(void);
int64_t any_fault_duration(void);

/* Short times are as likely as long ones: there is a race to be found at each scale. */
int64_t any_time_up_to(enum generator generator, int64_t most);

#endif
