/* Each allocation that was alive in the window is one trial, which either failed or went well. */
#ifndef TASKTALLY_CORE_CLUSTER_TRIAL_H
#define TASKTALLY_CORE_CLUSTER_TRIAL_H

#include "tasktally/core/lifecycle/diff.h"

/* A start that takes longer than this has not gone well, even if nothing is said to be wrong. */
#define TT_SLOW_START (2 * TT_MINUTE)

enum { TT_RERUN_STEP = 10 /* seconds */ };

/* Times here are whole seconds on the tracker's trial clock, so that they fit in a task. */
struct tt_trial {
    const struct tt_node *node;
    const struct tt_job *job;
    uint32_t at;       /* its last failure; or else its last start or end, which may be long ago */
    uint32_t tried_at; /* by the scheduler's clock: when it set out to start; 0 if that was slow */
    uint16_t ran_for;  /* about how long it ran before it failed; 0 if that is far too long */
    uint8_t failure;   /* the reason, or TT_REASON_NONE if it went well */
    uint8_t reran_for; /* in TT_RERUN_STEPs, if it ran again and has since been stopped; or 0 */
    bool cannot_start; /* its failure is that it has not started, or has never been healthy */
    bool was_old;      /* it failed long after it was placed */
    bool running;      /* all its tasks that have not ended run, and at least one does */
    bool is_repeat;    /* its failure is not the first in a row */
};

struct tt_tracker;

uint32_t tt_trial_second(int64_t time);
uint32_t tt_trial_window_start(const struct tt_tracker *tracker);

/* How far the node's clock is behind the scheduler's, or 0 if that is under a minute. */
int64_t tt_node_clock_lag(const struct tt_observation *seen);

bool tt_trial_is_marked_by(const struct tt_change *change);

/* Marks such a change, which is one of `all` in its observation, on its task. */
void tt_trial_mark(struct tt_task *task, const struct tt_change *change,
                   const struct tt_changes *all, uint32_t at, uint32_t window);

/* False if the unit says nothing about the time from `since` on. */
bool tt_trial_of(const struct tt_unit *unit, uint32_t since, struct tt_trial *trial);

#endif
