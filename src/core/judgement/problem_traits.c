/* The names of a problem, and how its age stands to the shipped alerts. */
#include "core/judgement/internal.h"

#include <inttypes.h>
#include <stdio.h>

#define USUAL_WAIT (15 * TT_SECOND)    /* for a template, or for room */
#define RESOLVING_TIME (3 * TT_MINUTE) /* of the shipped alerts */

struct tt_problem_id tt_problem_id_format(int64_t id) {
    struct tt_problem_id formatted;
    snprintf(formatted.text, sizeof formatted.text, "%016" PRIx64, (uint64_t)id);
    return formatted;
}

const char *tt_problem_end_name(enum tt_problem_end ending) {
    static const char *const names[] = {
        [TT_MENDED] = "mended", [TT_REMOVED] = "removed", [TT_EXPLAINED] = "explained"};
    return names[ending];
}

const char *tt_problem_kind_name(enum tt_problem_kind kind) {
    static const char *const names[TT_PROBLEM_KINDS] = {
        [TT_PROBLEM_BAD_DOMAIN] = "bad_domain",
        [TT_PROBLEM_NODE_DOWN] = "node_down",
        [TT_PROBLEM_BAD_NODE] = "bad_node",
        [TT_PROBLEM_SHARED_CAUSE] = "shared_cause",
        [TT_PROBLEM_FAILED_DEPLOYMENT] = "failed_deployment",
        [TT_PROBLEM_CRASH_LOOP] = "crash_loop",
        [TT_PROBLEM_BLOCKED] = "blocked",
        [TT_PROBLEM_UNPLACED] = "unplaced",
        [TT_PROBLEM_FAILED] = "failed",
        [TT_PROBLEM_UNHEALTHY] = "unhealthy",
        [TT_PROBLEM_BELOW_STRENGTH] = "below_strength",
        [TT_PROBLEM_MISSED_RUNS] = "missed_runs"};
    return names[kind];
}

const char *tt_cause_name(enum tt_cause_kind kind) {
    static const char *const names[TT_CAUSE_KINDS] = {
        [TT_CAUSE_IMAGE] = "image",       [TT_CAUSE_REGISTRY] = "registry",
        [TT_CAUSE_ARTIFACT] = "artifact", [TT_CAUSE_SECRET] = "secret",
        [TT_CAUSE_CAPACITY] = "capacity", [TT_CAUSE_ONSET] = "onset"};
    return names[kind];
}

/* How long the shipped alerts wait, in seconds. */
enum {
    DOMAIN_WAIT = 60,
    NODE_WAIT = 120,
    CAUSE_WAIT = 120,
    OOM_WAIT = 150,
    JOB_WAIT = 300,
    SHORTFALL_WAIT = 600
};

int64_t tt_finding_wait(const struct tt_finding *finding) {
    bool is_shortfall = finding->kind == TT_PROBLEM_BLOCKED ||
                        finding->kind == TT_PROBLEM_UNPLACED ||
                        finding->kind == TT_PROBLEM_BELOW_STRENGTH;
    return TT_SECOND * (finding->domain                    ? DOMAIN_WAIT
                        : finding->subject.node            ? NODE_WAIT
                        : finding->cause.kind              ? CAUSE_WAIT
                        : finding->reason == TT_REASON_OOM ? OOM_WAIT
                        : is_shortfall                     ? SHORTFALL_WAIT
                                                           : JOB_WAIT);
}

int64_t tt_problem_age(const struct tt_problem *problem, int64_t now) {
    int64_t age = now - problem->finding.since;
    return problem->is_unconfirmed && !problem->has_paged
               ? TT_MIN(age, tt_finding_wait(&problem->finding))
               : age;
}

bool tt_problem_is_notable(const struct tt_problem *problem, int64_t now) {
    const struct tt_finding *finding = &problem->finding;
    enum tt_problem_kind symptom = finding->symptom;
    bool is_wait = symptom == TT_PROBLEM_BLOCKED || symptom == TT_PROBLEM_UNPLACED ||
                   symptom == TT_PROBLEM_UNHEALTHY || symptom == TT_PROBLEM_BELOW_STRENGTH;
    if (problem->has_paged || problem->shared_cause || !finding->subject.job || !is_wait)
        return true;
    return now - problem->began_at >= (finding->starts_afresh                 ? TT_SLOW_START
                                       : symptom == TT_PROBLEM_BELOW_STRENGTH ? TT_MINUTE
                                                                              : USUAL_WAIT);
}

bool tt_problem_has_closed(const struct tt_problem *problem, int64_t now) {
    return problem->ended_at &&
           (!problem->has_paged || now - problem->ended_at >= problem->patience);
}

bool tt_problem_is_paging(const struct tt_problem *problem, int64_t now) {
    return problem->has_paged &&
           (!problem->ended_at || now - problem->ended_at - RESOLVING_TIME < problem->patience);
}
