/*
 * Infers restarts. Mesos never restarts a task; its framework launches another. So a launch that
 * fails or is lost leaves a vacancy, and the next launch of the same name within ten minutes fills
 * it, and counts as a restart. The two may be on agents whose clocks disagree; see clocks.h.
 */
#ifndef TASKTALLY_SOURCE_MESOS_MODEL_RESTARTS_H
#define TASKTALLY_SOURCE_MESOS_MODEL_RESTARTS_H

#include "source/mesos/model/cluster.h"

/*
 * Does nothing unless the unit has failed or is lost, and has not been replaced. `is_new` means
 * that this came about since the last view.
 */
void tt_mesos_open_vacancy(struct tt_mesos_cluster *cluster, const struct tt_unit *unit,
                           bool is_new);

/* A vacancy names its unit by ID, so call this once the unit has a new one. */
void tt_mesos_reopen_vacancy(struct tt_mesos_cluster *cluster, const struct tt_unit *unit);

/*
 * If the new unit fills a vacancy, sets `restarts_after` and `replaces` in `seen`. `first_at`
 * is 0 if it has no status yet. `is_new` means that it was launched since the last view.
 */
void tt_mesos_fill_vacancy(struct tt_mesos_cluster *cluster, const struct tt_unit *unit,
                           int64_t first_at, bool is_new, struct tt_observation *seen);

/* Drops the vacancies that nothing can fill any more. */
void tt_mesos_expire_vacancies(struct tt_mesos_cluster *cluster);
void tt_mesos_free_vacancies(struct tt_mesos_cluster *cluster);

#endif
