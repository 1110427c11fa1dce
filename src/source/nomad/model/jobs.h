/* What the jobs themselves say: type, meta, desired counts, and whether they recur. */
#ifndef TASKTALLY_SOURCE_NOMAD_MODEL_JOBS_H
#define TASKTALLY_SOURCE_NOMAD_MODEL_JOBS_H

#include "source/nomad/model/cluster.h"

void tt_nomad_apply_job(struct tt_nomad_cluster *cluster, const struct tt_nomad_record *record,
                        bool from_list);
void tt_nomad_job_is_gone(struct tt_nomad_cluster *cluster, struct tt_job *job);

/* Brackets a job list, whole or refused. Jobs that it left in doubt get `needs_read`. */
void tt_nomad_jobs_begin(struct tt_nomad_cluster *cluster);
void tt_nomad_jobs_end(struct tt_nomad_cluster *cluster, bool refused, bool after_gap);

#endif
