/*
 * When a recurring job last succeeded. A run succeeds once each of its units has finished by itself
 * or been rescheduled to one that did. The answer is kept in the key-value table, so it outlives
 * the units.
 */
#ifndef TASKTALLY_CORE_JUDGEMENT_RUNS_H
#define TASKTALLY_CORE_JUDGEMENT_RUNS_H

#include "core/lifecycle/tracker.h"

/* For a unit with a run. True if that may be a newer success; tt_runs_conclude decides. */
bool tt_runs_consider(struct tt_tracker *tracker, const struct tt_unit *unit);
void tt_runs_conclude(struct tt_tracker *tracker);

/* The job exists since then. Until it succeeds, that stands in for its last success. */
void tt_runs_note_job(struct tt_tracker *tracker, struct tt_job *job, int64_t since);
void tt_runs_forget_job(struct tt_tracker *tracker, struct tt_job *job);

/* After loading the state file: brings back their jobs, which may have no units left. */
void tt_runs_restore(struct tt_tracker *tracker);

/* Drops what is noted of jobs that the directory no longer has. */
void tt_runs_prune(struct tt_tracker *tracker);

/* 0 if nothing is known. */
int64_t tt_runs_last_success(struct tt_tracker *tracker, const struct tt_job *job);

#endif
