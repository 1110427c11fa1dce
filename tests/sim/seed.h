/* A simulated day in which the seed chooses the settings, the workload and the faults. */
#ifndef TASKTALLY_SIM_SEED_H
#define TASKTALLY_SIM_SEED_H

#include <stdbool.h>

/*
 * Each switch keeps the seeds clear of one of the faults in scenarios/known_faults.c. Delete it,
 * and the code that asks about it, when that fault is fixed.
 */
struct known_fault_switches {
    bool collecting_unseen_ends;        /* an_unseen_failure_is_no_completion */
    bool long_clock_steps_forward;      /* a_clock_that_steps_forward_loses_nothing */
    bool quick_restarts_of_two_copies;  /* a_holder_that_restarts_at_once_loses_nothing */
    bool baselines_while_hidden;        /* a_namespace_that_is_hidden_at_the_start_is_caught_up */
    bool handovers_soon_after_restores; /* a_handover_after_a_restore_doubles_nothing */
    bool slow_handovers;                /* a_slow_acquisition_admits_what_it_drops */
    bool damaged_records;        /* a_record_that_is_damaged_once_is_counted_later, and the next */
    bool stalled_first_lists;    /* a_pause_in_the_first_list_does_not_stop_the_next */
    bool backlogs_while_blind;   /* a_holder_that_is_briefly_cut_off_admits_what_it_drops */
    bool hiding_from_two_copies; /* a_hidden_namespace_at_the_standby_doubles_nothing */
    bool hiding_from_lists_in_parts; /* a_namespace_that_is_hidden_in_mid_list_is_not_destroyed */
    bool rebuilds_under_two_copies;  /* a_handover_after_a_rebuild_loses_nothing */
};

extern struct known_fault_switches avoid;

void run_seeded_day(void);

#endif
