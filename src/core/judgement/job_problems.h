/* The problems of jobs: at most one for each group, and none that a node answers for. */
#ifndef TASKTALLY_CORE_JUDGEMENT_JOB_PROBLEMS_H
#define TASKTALLY_CORE_JUDGEMENT_JOB_PROBLEMS_H

#include "core/judgement/problems.h"
#include "core/judgement/vacancies.h"

/* What a census has gathered for this. */
struct tt_job_evidence {
    struct tt_units troubled;  /* live units that wait, or have lately failed */
    struct tt_units vacancies; /* confirmed */
    const bool *node_at_fault; /* by the node's number */
};

void tt_job_problems_find(struct tt_problems *problems, const struct tt_directory *directory,
                          const struct tt_job_evidence *evidence);

#endif
