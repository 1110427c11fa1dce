/*
 * Tells a bad node from a bad job. Over a sliding window, it compares each node's failures with
 * what the same jobs do on the other nodes. docs/outliers.md gives the method and its error rates.
 */
#ifndef TASKTALLY_CORE_JUDGEMENT_OUTLIERS_H
#define TASKTALLY_CORE_JUDGEMENT_OUTLIERS_H

#include "core/lifecycle/unit.h"

struct tt_outliers *tt_outliers_new(int64_t window);
void tt_outliers_free(struct tt_outliers *outliers);

/* Records attempts, or that so many attempts (recorded apart) have failed. */
void tt_outliers_record(struct tt_outliers *outliers, const struct tt_unit *unit, int64_t time,
                        double count, bool failed);

/* Sets each node's score, flag and `explanation`. Those with recent attempts become `busy`. */
void tt_outliers_evaluate(struct tt_outliers *outliers, struct tt_directory *directory,
                          int64_t now);

#endif
