#include "source/nomad/model/checks.h"

#include "source/nomad/model/jobs.h"

/* An allocation that goes on trial later than this after its start was updated in place. */
#define JUST_STARTED (30 * TT_SECOND)

/* Nobody says since when a check has failed. One look cannot wait to see whether that lasts. */
#define ASSUMED_FAILURE TT_MINUTE

static const struct tt_nomad_job *job_of(const struct tt_nomad_cluster *cluster,
                                         const struct tt_unit *unit) {
    return tt_table_find(&cluster->jobs, tt_table_key(unit->group->job));
}

struct tt_nomad_checked_group *tt_nomad_checked_group(const struct tt_nomad_cluster *cluster,
                                                      const struct tt_unit *unit) {
    const struct tt_nomad_job *known = job_of(cluster, unit);
    return known ? tt_table_find(&known->plans, tt_text_of(unit->group->name)) : NULL;
}

int64_t tt_nomad_time_running(const struct tt_unit *unit, int64_t now) {
    int64_t started_at = unit->since;
    for (size_t i = 0; i < unit->task_count; i++)
        started_at = TT_MAX(started_at, unit->tasks[i].started_at);
    return now - started_at;
}

/* Nomad calls an allocation running, and runs its checks, while only a prestart task runs. */
static bool should_serve(const struct tt_unit *unit) {
    if (unit->status != TT_STATUS_RUNNING || unit->stop_reason || !tt_unit_is_live(unit) ||
        unit->run || tt_job_is_batch(unit->group->job))
        return false;
    for (size_t i = 0; i < unit->task_count; i++)
        if (unit->tasks[i].stage == TT_STAGE_BEFORE_MAIN && unit->tasks[i].phase != TT_PHASE_DEAD)
            return false;
    return true;
}

static void forget(struct tt_nomad_checks *checks, struct tt_nomad_copy *copy) {
    if (!copy)
        return;
    tt_check_queues_put(&checks->queues, copy, TT_QUEUE_NONE);
    tt_table_remove(&checks->copies, copy);
}

static bool is_unproven(enum tt_nomad_verdict verdict) {
    return verdict == TT_VERDICT_AWAITED || verdict == TT_VERDICT_UNHEALTHY;
}

static void report_failure(struct tt_nomad_cluster *cluster, const struct tt_unit *unit,
                           const struct tt_nomad_copy *copy,
                           const struct tt_nomad_check_plan *plan) {
    int64_t now = tt_clock_wall(), age = tt_nomad_time_running(unit, now);
    /* Nomad would have given up one that had not passed by this age, had it been on trial. */
    bool has_passed = unit->checks == TT_CHECKS_PASS || copy->verdict == TT_VERDICT_HEALTHY ||
                      copy->updated_at ||
                      (!copy->verdict && age > TT_MAX(TT_NOMAD_USUAL_START, plan->start_allowance));
    bool is_allowed = !has_passed && unit->checks != TT_CHECKS_FAIL &&
                      copy->verdict != TT_VERDICT_UNHEALTHY && age < plan->start_allowance;
    int64_t since = cluster->checks.is_single_look ? now - TT_MIN(age, ASSUMED_FAILURE) : now;
    if (has_passed && unit->checks != TT_CHECKS_PASS && unit->checks != TT_CHECKS_FAIL)
        tt_tracker_find_failing(cluster->tracker, unit, since);
    else
        tt_tracker_see_checks(cluster->tracker, unit,
                              is_allowed ? TT_CHECKS_STARTING : TT_CHECKS_FAIL,
                              has_passed ? since : 0);
}

static void report_answers(struct tt_nomad_cluster *cluster, const struct tt_unit *unit,
                           const struct tt_nomad_copy *copy,
                           const struct tt_nomad_check_plan *plan) {
    const struct tt_nomad_checks *checks = &cluster->checks;
    enum tt_checks own = plan->in_nomad && checks->reads_nomad ? copy->in_nomad : TT_CHECKS_NONE,
                   consuls = copy->is_in_consul ? copy->in_consul : TT_CHECKS_NONE;
    if (own == TT_CHECKS_FAIL || consuls == TT_CHECKS_FAIL)
        report_failure(cluster, unit, copy, plan);
    else if (own && consuls && own != TT_CHECKS_STARTING)
        tt_tracker_see_checks(cluster->tracker, unit, TT_MAX(own, consuls), 0);
    else if (copy->verdict == TT_VERDICT_UNHEALTHY && unit->checks != TT_CHECKS_PASS)
        tt_tracker_see_checks(cluster->tracker, unit, TT_CHECKS_FAIL, 0);
    else if (!unit->checks && (own == TT_CHECKS_STARTING || copy->verdict == TT_VERDICT_AWAITED))
        tt_tracker_see_checks(cluster->tracker, unit, TT_CHECKS_STARTING, 0);
}

/* For a group whose checks cannot be seen. An old pass says nothing of the present. */
static enum tt_checks meaning_of_verdict(const struct tt_unit *unit,
                                         const struct tt_nomad_copy *copy,
                                         const struct tt_nomad_check_plan *plan) {
    if (!copy || !plan || plan->verdict_ignores_checks || !is_unproven(copy->verdict))
        return TT_CHECKS_NONE;
    if (copy->verdict == TT_VERDICT_UNHEALTHY)
        return TT_CHECKS_FAIL;
    if (unit->group->job->rollout.state == TT_ROLLOUT_SUCCEEDED)
        return TT_CHECKS_NONE;
    return plan->verdict_is_slow || plan->start_allowance ? TT_CHECKS_STARTING : TT_CHECKS_FAIL;
}

static void report_verdict(struct tt_nomad_cluster *cluster, const struct tt_unit *unit,
                           const struct tt_nomad_copy *copy, enum tt_checks meaning) {
    /* Most units have no checks, and saying so would only rewrite them in the state file. */
    if (meaning != TT_CHECKS_NONE || unit->checks)
        tt_tracker_see_checks(cluster->tracker, unit, meaning, copy ? copy->updated_at : 0);
    tt_tracker_hide_checks(unit->group);
}

static struct tt_nomad_copy *follow(struct tt_nomad_checks *checks, const struct tt_unit *unit,
                                    const struct tt_nomad_check_plan *plan) {
    struct tt_nomad_copy *copy = tt_table_ensure(&checks->copies, tt_table_key(unit), sizeof *copy);
    bool is_in_consul = plan->in_consul && checks->reads_consul;
    checks->has_new_in_consul |= is_in_consul && !copy->is_in_consul;
    copy->is_in_consul = is_in_consul;
    if (!plan->in_nomad || !checks->reads_nomad) {
        tt_check_queues_put(&checks->queues, copy, TT_QUEUE_NONE);
        copy->due_at = copy->unanswered = 0;
    } else if (!copy->queue && !copy->due_at) {
        copy->peers[TT_PEERS_IN_GROUP].shared = unit->group;
        copy->peers[TT_PEERS_ON_NODE].shared = unit->node;
        bool is_new = tt_nomad_time_running(unit, tt_clock_wall()) < TT_NOMAD_USUAL_START;
        bool is_troubled = unit->checks == TT_CHECKS_FAIL || is_unproven(copy->verdict);
        tt_check_queues_put(&checks->queues, copy,
                            is_new || is_troubled ? TT_QUEUE_NEW : TT_QUEUE_UNASKED);
    }
    return copy;
}

/* Either may be NULL. */
static void report(struct tt_nomad_cluster *cluster, const struct tt_unit *unit,
                   struct tt_nomad_copy *copy) {
    struct tt_nomad_checks *checks = &cluster->checks;
    if (!unit || !should_serve(unit)) {
        forget(checks, copy);
        return;
    }
    const struct tt_nomad_job *known = job_of(cluster, unit);
    const struct tt_nomad_checked_group *group = tt_nomad_checked_group(cluster, unit);
    const struct tt_nomad_check_plan *plan = group ? &group->plan : NULL;
    if (plan &&
        ((plan->in_nomad && checks->reads_nomad) || (plan->in_consul && checks->reads_consul))) {
        report_answers(cluster, unit, follow(checks, unit, plan), plan);
        return;
    }
    /* Until the job has been read, only a verdict of unhealthy adds to what is known. */
    if (known && known->has_read_plans)
        report_verdict(cluster, unit, copy, meaning_of_verdict(unit, copy, plan));
    else if (copy && copy->verdict == TT_VERDICT_UNHEALTHY && !unit->checks)
        report_verdict(cluster, unit, copy, TT_CHECKS_FAIL);
    if (copy && is_unproven(copy->verdict))
        follow(checks, unit, &(struct tt_nomad_check_plan){0});
    else
        forget(checks, copy);
}

void tt_nomad_checks_report(struct tt_nomad_cluster *cluster, struct tt_nomad_copy *copy) {
    report(cluster, tt_tracker_find(cluster->tracker, tt_table_key(copy)), copy);
}

/* A list does not say which allocations are on trial, but those that an update has made are. */
static enum tt_nomad_verdict verdict_of(const struct tt_nomad_record *record,
                                        const struct tt_unit *unit) {
    const struct tt_rollout *rollout = &unit->group->job->rollout;
    bool is_of_update = rollout->state == TT_ROLLOUT_RUNNING &&
                        record->allocation.created_version >= rollout->version;
    return !record->verdict && record->from_list && is_of_update ? TT_VERDICT_AWAITED
                                                                 : record->verdict;
}

void tt_nomad_checks_see_allocation(struct tt_nomad_cluster *cluster,
                                    const struct tt_nomad_record *record) {
    struct tt_nomad_checks *checks = &cluster->checks;
    const struct tt_observation *seen = &record->allocation;
    if (!checks->has_plans && !checks->copies.count && !is_unproven(record->verdict))
        return;
    const struct tt_unit *unit = tt_tracker_find(cluster->tracker, seen->id);
    if (!unit || unit->version != seen->version)
        return;
    enum tt_nomad_verdict verdict = verdict_of(record, unit);
    struct tt_nomad_copy *copy = verdict && should_serve(unit)
                                     ? tt_table_ensure(&checks->copies, seen->id, sizeof *copy)
                                     : tt_table_find(&checks->copies, seen->id);
    if (copy && verdict && verdict != copy->verdict) {
        /* A verdict that has just come is news of the checks, until they are next read. */
        if (verdict == TT_VERDICT_HEALTHY && is_unproven(copy->verdict) && unit->checks &&
            !copy->in_nomad && !copy->in_consul)
            tt_tracker_see_checks(cluster->tracker, unit, TT_CHECKS_NONE, 0);
        if (verdict == TT_VERDICT_AWAITED &&
            tt_nomad_time_running(unit, seen->updated_at) > JUST_STARTED)
            copy->updated_at = seen->updated_at;
        copy->verdict = verdict;
    }
    report(cluster, unit, copy);
}

void tt_nomad_checks_see_job(struct tt_nomad_cluster *cluster, struct tt_nomad_job *known,
                             const struct tt_nomad_record *record) {
    if (known->has_read_plans && known->spec_read == record->object.spec_version)
        return;
    tt_table_clear(&known->plans);
    tt_table_clear(&known->ignored_checks);
    for (size_t i = 0; i < record->groups.count; i++) {
        const struct tt_nomad_group *seen = &record->groups.items[i];
        if (!seen->checks.in_nomad && !seen->checks.in_consul)
            continue;
        struct tt_nomad_checked_group *group =
            tt_table_ensure(&known->plans, seen->name, sizeof *group);
        group->plan = seen->checks;
        cluster->checks.has_plans = true;
    }
    for (size_t i = 0; i < record->ignored_checks.count; i++)
        tt_table_ensure(&known->ignored_checks, record->ignored_checks.items[i],
                        sizeof(struct tt_entry));
    known->has_read_plans = true;
    /* Its allocations need a look if it has checks, or has had. */
    cluster->checks.plans_changed |= known->plans.count > 0;
    for (const struct tt_group *group = known->job->groups; group; group = group->next_of_job)
        cluster->checks.plans_changed |= group->has_checks;
}

void tt_nomad_checks_review(struct tt_nomad_cluster *cluster) {
    struct tt_nomad_checks *checks = &cluster->checks;
    if (checks->plans_changed)
        TT_EACH (const struct tt_unit, unit, tt_tracker_units(cluster->tracker))
            if (unit->status == TT_STATUS_RUNNING &&
                !tt_table_find(&checks->copies, tt_table_key(unit)))
                report(cluster, unit, NULL);
    checks->plans_changed = false;
    TT_EACH (struct tt_nomad_copy, copy, &checks->copies)
        tt_nomad_checks_report(cluster, copy);
}
