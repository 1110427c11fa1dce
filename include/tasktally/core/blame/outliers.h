/*
 * Tells a bad node or rack from a bad job, over a sliding window. Its evidence is in the units
 * themselves, so it lasts as long as they do, through restarts too. Times are on the trial clock.
 */
#ifndef TASKTALLY_CORE_BLAME_OUTLIERS_H
#define TASKTALLY_CORE_BLAME_OUTLIERS_H

#include "tasktally/core/blame/domains.h"
#include "tasktally/core/cluster/tracker.h"

/* It borrows `domain_keys`, which are as in struct tt_domains, and saves its flags on the shelf. */
struct tt_outliers *tt_outliers_new(const char *const domain_keys[TT_DOMAIN_KINDS],
                                    struct tt_shelf *shelf);
void tt_outliers_free(struct tt_outliers *outliers);

/* An evaluation shows it every unit of a tracker that has just been tidied. */
void tt_outliers_begin(struct tt_outliers *outliers, const struct tt_tracker *tracker);
void tt_outliers_consider(struct tt_outliers *outliers, const struct tt_unit *unit);
/* This takes the place of that for a unit that has long been blocked or unhealthy. */
void tt_outliers_consider_waiting(struct tt_outliers *outliers, const struct tt_unit *unit,
                                  enum tt_reason reason, int64_t since, bool cannot_start);
void tt_outliers_conclude(struct tt_outliers *outliers, bool logs_changes);

/* These are as of the last evaluation. */
struct tt_domains *tt_outliers_domains(struct tt_outliers *outliers);
const struct tt_verdict *tt_outliers_verdict(const struct tt_outliers *outliers,
                                             const struct tt_node *node);
bool tt_outliers_has_tried(const struct tt_outliers *outliers, const struct tt_node *node);

/* Of a host that some job waits for: whether a job that is known to need it has started since. */
bool tt_outliers_has_served(struct tt_outliers *outliers, struct tt_text host, int64_t since);

/* Whether most of its copies ran on undisturbed, and the others failed once and run again. */
bool tt_outliers_has_only_mishaps(const struct tt_outliers *outliers, const struct tt_node *node);

/* Whether its flag cleared within the last sixth of the window, and copies still wait there. */
bool tt_outliers_is_recovering(const struct tt_outliers *outliers, const struct tt_node *node);

/* Whether the unit's failure is its job's own, even if its node is an outlier. */
bool tt_outliers_blames_job(const struct tt_outliers *outliers, const struct tt_unit *unit);

#endif
