#include "core/judgement/vacancies.h"

#include "core/lifecycle/diff.h"

#include <stdlib.h>

/* The longest that a default policy waits before it replaces a unit, and a little more. */
#define LONGEST_DELAY (65 * TT_MINUTE)

static bool keeps_strength(const struct tt_unit *unit) {
    return unit->group->has_desired && !(unit->flags & TT_UNIT_CANARY);
}

bool tt_vacancy_will_be_filled(const struct tt_unit *unit, int64_t now) {
    bool announced = unit->flags & TT_UNIT_AWAITS_REPLACEMENT;
    if (keeps_strength(unit))
        return announced || unit->group->always_replaces;
    /* Where a restart is a new unit, nothing announces it. It is expected while a streak lasts. */
    if (!(unit->flags & TT_UNIT_WHOLE_ALLOCATION))
        return now - unit->since < TT_STREAK_GAP;
    /* The announcement stays on the unit, also when the job is scaled down or stopped. */
    return announced && now - unit->since < LONGEST_DELAY;
}

bool tt_unit_may_leave_vacancy(const struct tt_unit *unit, int64_t now) {
    if (unit->status < TT_STATUS_FAILED || (unit->flags & (TT_UNIT_REPLACED | TT_UNIT_ORPHAN)))
        return false;
    const struct tt_job *job = unit->group->job;
    if (unit->status != TT_STATUS_FAILED)
        return keeps_strength(unit);
    if (unit->stop_reason || job->stopped)
        return false;
    if (keeps_strength(unit) || tt_vacancy_will_be_filled(unit, now))
        return true;
    /* Submitting a job again is how its owner answers a failure. A run is judged as a whole. */
    if (!job->described || job->recurring || unit->since < job->submitted_at)
        return false;
    return tt_job_is_system(job) ? tt_node_takes_work(unit->node) : tt_job_is_batch(job);
}

static int newest_first(const void *left, const void *right) {
    const struct tt_unit *a = *(const struct tt_unit *const *)left,
                         *b = *(const struct tt_unit *const *)right;
    return (a->since < b->since) - (a->since > b->since);
}

static bool has_room(const struct tt_unit *unit) {
    const struct tt_group *group = unit->group;
    return !keeps_strength(unit) || group->census.wanted + group->census.vacant < group->desired;
}

void tt_vacancies_confirm(struct tt_units *candidates) {
    struct tt_unit **units = candidates->list.items;
    /* Most are of groups at full strength, and need no sorting. */
    size_t count = 0;
    for (size_t i = 0; i < candidates->list.count; i++)
        if (has_room(units[i]))
            units[count++] = units[i];
    if (count)
        qsort(units, count, sizeof(struct tt_unit *), newest_first);
    candidates->list.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!has_room(units[i]))
            continue;
        units[i]->group->census.vacant += !(units[i]->flags & TT_UNIT_CANARY);
        units[candidates->list.count++] = units[i];
    }
}

bool tt_group_desired(const struct tt_group *group, uint32_t *desired) {
    *desired = group->desired;
    if (group->has_desired || !tt_job_is_system(group->job) || group->job->stopped)
        return group->has_desired;
    /* Only the scheduler can say which nodes a system job fits, so its own placements do. */
    *desired = group->census.wanted + group->census.vacant + group->unplaced;
    return true;
}
