/*
 * A unit that has failed or been lost leaves a vacancy until another takes its place. Schedulers
 * keep such units long after that, so this tells those that still matter from the rest.
 */
#ifndef TASKTALLY_CORE_JUDGEMENT_VACANCIES_H
#define TASKTALLY_CORE_JUDGEMENT_VACANCIES_H

#include "core/lifecycle/unit.h"

struct tt_units {
    TT_VECTOR(struct tt_unit *) list;
};

/* A quick first test. */
bool tt_unit_may_leave_vacancy(const struct tt_unit *unit, int64_t now);

/* Keeps those that do, and counts them in their groups. The live units must have been counted. */
void tt_vacancies_confirm(struct tt_units *candidates);

/* True if the scheduler is expected to fill the vacancy by itself. */
bool tt_vacancy_will_be_filled(const struct tt_unit *unit, int64_t now);

/* How many units a group should have, once the vacancies are counted. False if unknown. */
bool tt_group_desired(const struct tt_group *group, uint32_t *desired);

#endif
