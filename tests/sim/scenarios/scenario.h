/* All that a scenario needs. docs/internals/simulator.md says how to write one. */
#ifndef TASKTALLY_SIM_SCENARIOS_SCENARIO_H
#define TASKTALLY_SIM_SCENARIOS_SCENARIO_H

#include "../checks/allowances.h"
#include "../checks/promises.h"
#include "../checks/receiver.h"
#include "../faults.h"
#include "../model.h"
#include "../nomad/api.h"
#include "../nomad/workload.h"
#include "../trace.h"
#include "../world.h"

struct scenario {
    const char *name;
    void (*run)(void);
};

#define SCENARIO(function)                                                                         \
    { #function, function }

/* Each list ends with an entry that has no name. */
extern const struct scenario nomad_fault_scenarios[], nomad_list_scenarios[], restart_scenarios[],
    time_rule_scenarios[], two_copy_scenarios[], event_scenarios[], kubernetes_scenarios[],
    lease_scenarios[], gap_scenarios[];

/* Runs that many batch tasks, which fail for good after that long. */
static inline struct job *run_failing_batch(const char *name, int count, int64_t run_time) {
    return job_run((struct job_spec){.name = name,
                                     .batch = true,
                                     .count = count,
                                     .run_time = run_time,
                                     .failure_percent = 100,
                                     .attempts = NO_RESTARTS});
}

/* Runs a service that starts, fails and restarts about twice a second, for ever. */
static inline struct job *run_busy_service(void) {
    return job_run((struct job_spec){.name = "busy",
                                     .count = 2,
                                     .run_time = TT_SECOND / 2,
                                     .run_time_varies = true,
                                     .attempts = 1000000,
                                     .restart_delay = TT_SECOND / 2});
}

static inline struct copy *standby(void) {
    return lock_holder() == &copies[0] ? &copies[1] : &copies[0];
}

/* Stops the holder while the standby's tries for the lock take seconds to arrive. */
static inline void hand_over_slowly(void) {
    struct copy *holder = lock_holder(), *next = standby();
    next->write_delay = 2500 * TT_MILLISECOND;
    run_for(10 * TT_SECOND);
    begin_fault(CLEAN_STOP, holder, TT_MINUTE);
    run_for(3 * TT_SECOND);
    next->write_delay = 0;
}

#endif
