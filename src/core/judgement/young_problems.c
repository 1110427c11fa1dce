/* The date and the reason of a problem that has not paged, and so still follows its findings. */
#include "core/judgement/internal.h"

/* After a planned stop or a raised count, a scheduler takes a moment to make the next copy. */
#define USUAL_SHORTFALL (5 * TT_SECOND)

/*
 * A running daemon sees a problem begin. Older evidence is then from a time when it was another
 * problem, or a node's, and must not make an alert fire at once. Only for the time that it did not
 * see, and for checks, which fail for a while before they count, does it go by the evidence.
 */
int64_t tt_finding_beginning(const struct tt_problems *problems, const struct tt_finding *finding) {
    if (!finding->since)
        return problems->now;
    if (finding->starts_afresh)
        return finding->since;
    int64_t grace =
        finding->subject.job && finding->symptom == TT_PROBLEM_UNHEALTHY ? TT_MINUTE : 0;
    return TT_MAX(finding->since,
                  (problems->has_watched ? problems->now : problems->viewed_at) - grace);
}

/*
 * A new reason is a new alert, which must not fire at once. A task that has gone on to another wait
 * is timed afresh. Any other problem keeps its reason for a while, since two may well alternate.
 */
static void steady_reason(struct tt_problem *problem, struct tt_finding *finding, int64_t now) {
    enum tt_reason known = problem->finding.reason;
    bool changed = known && finding->reason != known;
    if (finding->kind == TT_PROBLEM_BLOCKED) {
        problem->wait_began_at = changed ? now : problem->wait_began_at;
        finding->since = TT_MAX(finding->since, problem->wait_began_at);
    } else if (changed && known != TT_REASON_UNKNOWN &&
               now - problem->reason_seen_at < TT_STREAK_GAP) {
        finding->reason = known;
    } else {
        problem->reason_seen_at = now;
    }
}

/*
 * When the same failures began under another name, or 0. A kill for memory and the loop that
 * follows it are one alert. A rollout renames any failure, but only while a new copy is the
 * example. Waits do not keep their age so, since a deployment's alert would cut their longer time
 * short.
 */
static int64_t renamed_since(struct tt_problems *problems, const struct tt_finding *finding) {
    static const enum tt_problem_kind kinds[] = {TT_PROBLEM_FAILED_DEPLOYMENT,
                                                 TT_PROBLEM_CRASH_LOOP, TT_PROBLEM_FAILED,
                                                 TT_PROBLEM_UNHEALTHY};
    if (!finding->subject.group || !finding->reason || finding->symptom == TT_PROBLEM_BLOCKED)
        return 0;
    int64_t since = 0;
    for (size_t i = 0; i < TT_COUNT_OF(kinds); i++) {
        const struct tt_problem *former = tt_problems_of_kind(problems, kinds[i], finding->subject);
        if (!former || former->has_paged || kinds[i] == finding->kind ||
            (former->ended_at && problems->now - former->ended_at > TT_SHORT_GAP))
            continue;
        if (former->finding.symptom_reason == finding->reason &&
            (former->finding.symptom == finding->symptom || finding->reason == TT_REASON_OOM))
            tt_time_keep_earlier(&since, former->began_at);
    }
    return since;
}

/*
 * Whether its trouble's beginning is known. A slow loop's is, only if it was watched from its first
 * failure. And a first look may date a long loop by its latest failure, for want of the first, so
 * that old loops would seem to have begun together.
 */
static bool shows_beginning(const struct tt_problems *problems, const struct tt_finding *finding) {
    enum { SHORT_STREAK = 10 };
    int64_t age = problems->has_watched ? 0 : problems->now - finding->since;
    for (size_t i = 0; finding->unit && i < finding->unit->task_count; i++) {
        const struct tt_task *task = &finding->unit->tasks[i];
        int64_t least_run = (TT_SECOND << task->last_run_log) / 2;
        /* What a copy has inherited happened before it was made, however old it is. */
        int64_t inherited = (int64_t)task->failure_streak - task->restarts;
        int64_t unseen =
            TT_MAX((task->failure_streak - 1) * least_run - age, inherited * least_run);
        if (task->failure_streak > (problems->has_watched ? TT_CRASH_LOOP_STREAK : 1) &&
            unseen > 150 * TT_SECOND)
            return false;
    }
    return problems->has_watched || finding->streak <= SHORT_STREAK ||
           age > finding->streak * (30 * TT_SECOND);
}

void tt_young_problem_follow(struct tt_problems *problems, struct tt_problem *problem,
                             struct tt_finding *finding) {
    if (finding->kind == TT_PROBLEM_BELOW_STRENGTH && !problem->began_at && problems->has_watched)
        problem->opens_at = problems->now + USUAL_SHORTFALL;
    if (!problem->began_at)
        problem->is_news = finding->subject.job && shows_beginning(problems, finding);
    tt_time_keep_earlier(&problem->began_at, renamed_since(problems, finding));
    /* These show one symptom after another, and their alerts must stay the same. */
    if (finding->kind == TT_PROBLEM_FAILED_DEPLOYMENT || finding->kind == TT_PROBLEM_MISSED_RUNS)
        finding->reason = TT_REASON_NONE;
    bool goes_on = problem->began_at > 0 && !finding->starts_afresh;
    finding->since = TT_MIN(goes_on ? problem->began_at : tt_finding_beginning(problems, finding),
                            problems->now);
    steady_reason(problem, finding, problems->now);
    problem->began_at = finding->since;
    problem->reason = finding->reason;
}
