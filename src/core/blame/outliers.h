/*
 * Tells a bad node or rack from a bad job, over a sliding window. Its evidence is in the units
 * themselves, so it lasts as long as they do, through restarts too. Times are on the trial clock.
 */
#ifndef TASKTALLY_CORE_BLAME_OUTLIERS_H
#define TASKTALLY_CORE_BLAME_OUTLIERS_H

#include "core/blame/domains.h"
#include "core/lifecycle/kv.h"
#include "core/lifecycle/unit.h"

/* It borrows `domain_keys`, which are as in struct tt_domains, and keeps its flags in `kv`. */
struct tt_outliers *tt_outliers_new(int64_t window, const char *const domain_keys[TT_DOMAIN_KINDS],
                                    struct tt_kv *kv);
void tt_outliers_free(struct tt_outliers *outliers);

/* Call before a unit is freed, so that its trial still counts for the rest of the window. */
void tt_outliers_keep(struct tt_outliers *outliers, const struct tt_unit *unit, int64_t now);

/* An evaluation shows it every unit. It sets the verdicts, and makes nodes with trials `busy`. */
void tt_outliers_begin(struct tt_outliers *outliers, struct tt_directory *directory, int64_t now);
void tt_outliers_consider(struct tt_outliers *outliers, const struct tt_unit *unit);
void tt_outliers_conclude(struct tt_outliers *outliers);

/* As of the last evaluation. */
struct tt_domains *tt_outliers_domains(struct tt_outliers *outliers);

#endif
