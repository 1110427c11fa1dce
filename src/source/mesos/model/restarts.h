/*
 * Infers restarts. Mesos never restarts a task; its framework launches another. So a launch that
 * fails or is lost leaves a vacancy, and the next launch of the same name within ten minutes fills
 * it, and counts as a restart.
 */
#ifndef TASKTALLY_SOURCE_MESOS_MODEL_RESTARTS_H
#define TASKTALLY_SOURCE_MESOS_MODEL_RESTARTS_H

#include "source/mesos/model/cluster.h"

/* Does nothing unless the unit has failed or is lost, and has not been replaced. */
void tt_mesos_open_vacancy(struct tt_mesos_cluster *cluster, const struct tt_unit *unit);

/* If the new unit fills a vacancy, sets `restarts_after` and `failure_streak` in `seen`. */
void tt_mesos_fill_vacancy(struct tt_mesos_cluster *cluster, const struct tt_unit *unit,
                           int64_t launched_at, struct tt_observation *seen);
void tt_mesos_expire_vacancies(struct tt_mesos_cluster *cluster, int64_t now);

#endif
