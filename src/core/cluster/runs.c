#include "core/cluster/internal.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_UNPLACED = 10000 };

/*
 * Whether a real share of the runs fail is a sequential test (CUSUM) of "one in seven" against "one
 * in a hundred". A failure weighs as much as 16 successes. The limit takes four failures in eight
 * runs, five in 25 or six in 42, which a job of 1,440 runs a day meets by chance once a year. A job
 * with no long history has not earned that trust, so three failures in its first nine runs are
 * enough.
 */
enum { RESULTS_KEPT = 56, FAILURE_WEIGHT = 16, SHARE_LIMIT = 60, HEAD_START = 18 };

/* A job that fails 30% of its runs seldom has so many successes in a row. */
enum { SUCCESSES_TO_MEND = 16 };

/* An outage is kept as three failures, so that it is no share once it is over. */
enum { OUTAGE = 7, RUNS_PER_MISHAP = 10 };

/* A run that is counted in its job's `failures`, and of which something is still to be seen. */
struct failed_run {
    struct tt_saved saved; /* keyed by its ID in decimal, a space, and its job's key */
    int64_t failed_at;
    uint32_t round;
};

static const struct tt_row_type runs_type = TT_ROW_TYPE("runs", struct tt_runs, misses.written_off),
                                failed_type =
                                    TT_ROW_TYPE("failed run", struct failed_run, failed_at);

void tt_runs_open(struct tt_tracker *tracker) {
    tracker->runs = tt_shelf_open(&tracker->shelf, &runs_type);
    tracker->failed_runs = tt_shelf_open(&tracker->shelf, &failed_type);
}

void tt_runs_begin(struct tt_tracker *tracker, const struct tt_job *job, int64_t since) {
    struct tt_runs *runs = tt_rows_ensure(tracker->runs, tt_table_key(job));
    ((struct tt_job *)tt_own(job))->runs = runs;
    runs->born_at = runs->born_at ? runs->born_at : since;
    tt_saved_update(runs);
}

void tt_runs_forget(const struct tt_job *job) {
    struct tt_runs *runs = tt_own(job->runs);
    if (!runs)
        return;
    tt_schedule_free(runs->misses.schedule);
    free(runs->unplaced.items);
    free(runs->bad_id);
    tt_saved_remove(runs);
    ((struct tt_job *)tt_own(job))->runs = NULL;
}

/* Their jobs may have no units left. */
void tt_runs_resume(struct tt_tracker *tracker) {
    TT_EACH (struct tt_runs, runs, &tracker->runs->table) {
        struct tt_text group = tt_table_key(runs), namespace = {0}, id = {0};
        tt_text_split(&group, '\0', &namespace);
        tt_text_split(&group, '\0', &id);
        struct tt_job *job = tt_own(tt_tracker_job(tracker, namespace, id, group));
        if (!tt_text_equal(tt_table_key(job), tt_table_key(runs))) {
            tt_saved_remove(runs);
            continue;
        }
        tt_saved_bound(&runs->saved);
        runs->bad_reason = runs->bad_reason < TT_REASON_COUNT ? runs->bad_reason : 0;
        job->runs = runs;
        job->described = true;
    }
}

static int64_t fingerprint(const struct tt_timetable *timetable) {
    uint64_t sum = tt_text_fingerprint(timetable->zone);
    for (size_t i = 0; i < timetable->cron_count; i++)
        sum = sum * 31 + tt_text_fingerprint(timetable->crons[i]);
    return TT_SOME_SCHEDULE + (int64_t)(sum >> 8);
}

void tt_runs_doubt_timetable(const struct tt_job *job) {
    struct tt_runs *runs = tt_own(job->runs);
    tt_schedule_free(runs->misses.schedule);
    runs->misses.schedule = NULL;
    runs->is_watched = false;
    runs->known_from = 0;
}

void tt_runs_see_timetable(struct tt_tracker *tracker, const struct tt_job *job,
                           const struct tt_timetable *timetable) {
    struct tt_runs *runs = tt_own(job->runs);
    struct tt_misses *misses = &runs->misses;
    int64_t identity = timetable->kind == TT_SUSPENDED ? TT_SCHEDULE_SUSPENDED : TT_NO_SCHEDULE;
    tt_schedule_free(misses->schedule);
    misses->schedule = NULL;
    if (timetable->kind == TT_ON_SCHEDULE) {
        struct tt_error error;
        misses->schedule = tt_schedule_new(timetable, &error);
        if (misses->schedule)
            identity = fingerprint(timetable);
        else
            tt_alarm_raise(&runs->unreadable, "job %s in namespace %s gets no job.missed_runs: %s",
                           job->id, job->namespace, error.text);
    }
    misses->prohibits_overlap = timetable->prohibits_overlap;
    runs->submitted_at = timetable->submitted_at;
    if (runs->timetable == TT_SOME_SCHEDULE && misses->schedule)
        runs->timetable = identity;
    if (identity != runs->timetable) {
        runs->timetable = identity;
        runs->is_watched = false;
        runs->known_from = timetable->is_news
                               ? TT_MAX(tt_tracker_trial_time(tracker), timetable->submitted_at)
                               : 0;
        misses->scheduled_at = timetable->submitted_at;
        tt_misses_restart(misses, TT_MAX(misses->scheduled_at, runs->succeeded_at));
    }
    tt_saved_update(runs);
}

void tt_runs_see_launch(const struct tt_job *job, int64_t time, bool is_unplaced) {
    struct tt_runs *runs = tt_own(job->runs);
    runs->misses.launched_at = TT_MAX(runs->misses.launched_at, time);
    if (is_unplaced && runs->unplaced.count < MAX_UNPLACED)
        *TT_PUSH(runs->unplaced) = time;
}

void tt_runs_see_status(const struct tt_job *job, struct tt_run_status status) {
    ((struct tt_runs *)tt_own(job->runs))->status = status;
    tt_runs_see_launch(job, status.launched_at, false);
}

/* NULL if the job has stopped and been forgotten. */
static struct tt_runs *runs_of(struct tt_tracker *tracker, const struct tt_job *job, int64_t time) {
    if (!job->runs && !job->stopped)
        tt_runs_begin(tracker, job, time);
    return tt_own(job->runs);
}

static void gather_units(struct tt_tracker *tracker, const struct tt_table *units) {
    TT_EACH (const struct tt_unit, unit, units) {
        struct tt_runs *runs = unit->flags & TT_UNIT_RECURS
                                   ? runs_of(tracker, unit->group->job, unit->created_at)
                                   : NULL;
        if (!runs || (unit->flags & TT_UNIT_ORPHAN))
            continue;
        /* Nearly all units are old successes, and those can change nothing. */
        if (unit->since > runs->succeeded_at || !tt_unit_has_finished(unit))
            tt_run_list_add_unit(&runs->list, unit, units == &tracker->departed);
        else
            runs->success_is_listed |= unit->since == runs->succeeded_at;
    }
}

/* Gives each recurring job's list what there is to see of its runs. */
static void begin_round(struct tt_tracker *tracker) {
    tracker->run_round++;
    if (tracker->has_runs)
        gather_units(tracker, &tracker->units);
    gather_units(tracker, &tracker->departed);
    TT_EACH (const struct tt_outcome, outcome, &tracker->outcomes->table) {
        struct tt_runs *runs =
            outcome->recurs ? runs_of(tracker, outcome->workload->group->job, outcome->created_at)
                            : NULL;
        if (runs)
            tt_run_list_add_outcome(&runs->list, outcome);
    }
}

static void end_round(struct tt_tracker *tracker) {
    TT_EACH (struct tt_runs, runs, &tracker->runs->table) {
        tt_run_list_clear(&runs->list);
        runs->success_is_listed = false;
        tt_saved_update(runs);
    }
    TT_EACH (struct failed_run, mark, &tracker->failed_runs->table)
        if (mark->round != tracker->run_round)
            tt_saved_remove(mark);
}

static struct tt_text key_of(struct tt_tracker *tracker, const struct tt_runs *runs,
                             const struct tt_run *run) {
    tracker->key.len = 0;
    tt_buf_printf(&tracker->key, "%" PRIu32 " ", run->id);
    tt_buf_add(&tracker->key, tt_table_key(runs));
    return tt_buf_text(&tracker->key);
}

/* A run's units may go one by one. What is left of a failed one must not pass for anything else. */
static void recall_failures(struct tt_tracker *tracker, const struct tt_runs *runs) {
    for (size_t i = 0; runs->failures && i < runs->list.runs.count; i++) {
        struct tt_run *run = &runs->list.runs.items[i];
        if (run->state == TT_RUN_FAILED || run->lingers)
            continue;
        const struct failed_run *mark =
            tt_table_find(&tracker->failed_runs->table, key_of(tracker, runs, run));
        if (mark && mark->failed_at > run->last_placed_at)
            *run = (struct tt_run){.id = run->id,
                                   .state = TT_RUN_FAILED,
                                   .launched_at = run->launched_at,
                                   .ended_at = mark->failed_at};
    }
}

/*
 * Each failed run is counted once, and marked. A failure is taken back if the run goes on after
 * all: the scheduler decides on a retry only a moment after it has told of the failure.
 */
static void count_failures(struct tt_tracker *tracker, struct tt_runs *runs) {
    /* After a success, the marks of the runs that failed later than it are counted anew. */
    bool marks_hold = runs->failures > 0;
    runs->first_failed_at = 0;
    for (size_t i = 0; i < runs->list.runs.count; i++) {
        const struct tt_run *run = &runs->list.runs.items[i];
        bool has_failed = run->state == TT_RUN_FAILED && run->ended_at > runs->succeeded_at;
        if (!has_failed && (run->ended_at || !marks_hold))
            continue;
        struct tt_text key = key_of(tracker, runs, run);
        struct failed_run *mark = tt_table_find(&tracker->failed_runs->table, key);
        runs->failures += has_failed - (marks_hold && mark && mark->failed_at > runs->succeeded_at);
        if (!has_failed)
            continue;
        tt_time_keep_earlier(&runs->first_failed_at, run->ended_at);
        mark = tt_rows_ensure(tracker->failed_runs, key);
        mark->failed_at = run->ended_at;
        mark->round = tracker->run_round;
        tt_saved_update(mark);
    }
}

/* Starts the counts afresh if there is a newer success. */
static void record_success(struct tt_runs *runs) {
    int64_t before = runs->succeeded_at;
    for (size_t i = 0; i < runs->list.runs.count; i++)
        if (runs->list.runs.items[i].state == TT_RUN_SUCCEEDED)
            runs->succeeded_at = TT_MAX(runs->succeeded_at, runs->list.runs.items[i].ended_at);
    runs->success_is_listed |= runs->succeeded_at != before;
    runs->succeeded_at = TT_MAX(runs->succeeded_at, runs->status.succeeded_at);
    if (runs->succeeded_at == before)
        return;
    runs->failures = 0;
    if (runs->succeeded_at > runs->misses.scheduled_at)
        tt_misses_restart(&runs->misses, runs->succeeded_at);
}

static void record_results(struct tt_runs *runs) {
    int64_t after = TT_MAX(runs->results_until, runs->submitted_at);
    if (runs->submitted_at > runs->results_until || !runs->results)
        runs->results = 1;
    for (size_t i = 0; i < runs->list.runs.count; i++) {
        const struct tt_run *run = &runs->list.runs.items[i];
        bool has_failed = run->state == TT_RUN_FAILED;
        if (run->ended_at <= after || run->state == TT_RUN_STOPPED)
            continue;
        runs->results_until = TT_MAX(runs->results_until, run->ended_at);
        if (has_failed && runs->results > OUTAGE && (runs->results & OUTAGE) == OUTAGE)
            continue;
        int64_t full = INT64_C(1) << RESULTS_KEPT,
                results = runs->results % (2 * full) * 2 + has_failed;
        runs->results = results < full ? results : full + results % full;
    }
}

static int result_count(const struct tt_runs *runs) {
    return 63 - __builtin_clzll((uint64_t)TT_MAX(runs->results, 1));
}

uint32_t tt_runs_failed_share(const struct tt_runs *runs) {
    int count = result_count(runs), score = count < RESULTS_KEPT ? HEAD_START : 0, successes = 0;
    uint32_t failures = 0;
    bool has_relapsed = false, is_real = false;
    while (count--) {
        if (runs->results >> count & 1) {
            has_relapsed |= failures++ && successes;
            successes = 0;
            score += FAILURE_WEIGHT;
            score = has_relapsed ? score : TT_MIN(score, SHARE_LIMIT - FAILURE_WEIGHT);
            is_real |= has_relapsed && score >= SHARE_LIMIT;
        } else if (++successes < SUCCESSES_TO_MEND) {
            score = TT_MAX(score - 1, 0);
        } else {
            score = 0;
            failures = 0;
            has_relapsed = is_real = false;
        }
    }
    return is_real && runs->timetable != TT_SCHEDULE_SUSPENDED ? failures : 0;
}

bool tt_runs_is_mishap(const struct tt_runs *runs) {
    int failures = __builtin_popcountll((uint64_t)TT_MAX(runs->results, 1)) - 1;
    return runs->failures == 1 && failures * RUNS_PER_MISHAP < result_count(runs);
}

void tt_runs_excuse_failure(struct tt_runs *runs) {
    if (runs->results > 1 && (runs->results & 1))
        runs->results >>= 1;
}

static void record(struct tt_tracker *tracker, struct tt_runs *runs) {
    tt_run_list_build(&runs->list);
    if (runs->list.runs.count)
        runs->misses.launched_at = TT_MAX(
            runs->misses.launched_at, runs->list.runs.items[runs->list.runs.count - 1].launched_at);
    recall_failures(tracker, runs);
    record_results(runs);
    record_success(runs);
    count_failures(tracker, runs);
}

/*
 * The time from which every run of a job that was not watched is known. A scheduler collects ended
 * runs oldest first, so one that is still listed vouches for all that came after it. And while a
 * run goes on that allows no overlap, there can have been no other.
 */
static int64_t find_horizon(const struct tt_runs *runs, int64_t now) {
    int64_t horizon = runs->known_from ? runs->known_from : now;
    if (runs->status.whole_since)
        horizon = TT_MIN(horizon, runs->status.whole_since);
    if (runs->success_is_listed)
        horizon = TT_MIN(horizon, runs->succeeded_at);
    for (size_t i = 0; i < runs->list.runs.count; i++) {
        const struct tt_run *run = &runs->list.runs.items[i];
        if (run->ended_at && !run->lingers)
            horizon = TT_MIN(horizon, run->ended_at);
        else if (run->state == TT_RUN_ACTIVE && runs->misses.prohibits_overlap)
            horizon = TT_MIN(horizon, run->launched_at);
    }
    /* Before it was last submitted, it may have been stopped or disabled. */
    return TT_MAX(horizon, runs->submitted_at);
}

static void judge_launches(struct tt_runs *runs, int64_t now) {
    /* A run that ended unseen may have left nothing but the scheduler's own record. */
    const struct tt_run_status *status = &runs->status;
    int64_t ended_launch =
        !runs->is_watched && status->whole_since && status->is_idle ? status->launched_at : 0;
    if (!runs->is_watched) {
        tt_run_list_add_unplaced(&runs->list, runs->unplaced.items, runs->unplaced.count);
        tt_misses_bridge_gap(&runs->misses, &runs->list, find_horizon(runs, now));
    }
    runs->is_watched = true;
    runs->unplaced.count = 0;
    tt_misses_advance(&runs->misses, &runs->list, ended_launch, now);
}

/* When the run turned bad, or 0 if it has not, or a success has made up for it. */
static int64_t bad_since(const struct tt_runs *runs, const struct tt_run *run) {
    if (run->state == TT_RUN_FAILED)
        return run->ended_at > runs->succeeded_at || tt_runs_failed_share(runs) ? run->ended_at : 0;
    const struct tt_misses *misses = &runs->misses;
    bool is_overdue = !run->ended_at && misses->schedule && run->launched_at < misses->due &&
                      run->launched_at > runs->succeeded_at && misses->settled;
    return is_overdue ? tt_schedule_next(misses->schedule, run->launched_at) : 0;
}

/* Its time and reason stay after its units have gone, so that its problem keeps them. */
static void choose_bad_run(struct tt_runs *runs) {
    bool fails_often = tt_runs_failed_share(runs);
    bool is_ailing = fails_often || runs->failures || tt_misses_count(&runs->misses);
    if (!is_ailing || (!fails_often && runs->bad_at <= runs->succeeded_at))
        runs->bad_at = runs->bad_reason = 0;
    const char *id = NULL;
    for (size_t i = 0; is_ailing && i < runs->list.runs.count; i++) {
        const struct tt_run *run = &runs->list.runs.items[i];
        int64_t at = run->example ? bad_since(runs, run) : 0;
        if (!at || at < runs->bad_at)
            continue;
        id = run->example->is_gone ? NULL : run->example->id;
        runs->bad_reason = run->example->failure;
        runs->bad_at = at;
    }
    tt_text_store(&runs->bad_id, tt_text_of(id));
}

void tt_runs_record(struct tt_tracker *tracker) {
    begin_round(tracker);
    TT_EACH (struct tt_runs, runs, &tracker->runs->table) {
        record(tracker, runs);
        choose_bad_run(runs);
    }
    end_round(tracker);
}

void tt_runs_conclude(struct tt_tracker *tracker, int64_t now, bool is_blind) {
    begin_round(tracker);
    TT_EACH (const struct tt_job, job, &tracker->directory.jobs) {
        struct tt_runs *runs = tt_own(job->runs);
        if (!runs)
            continue;
        record(tracker, runs);
        if (is_blind || job->hidden) {
            runs->is_watched = false;
            runs->known_from = 0;
        } else if (runs->misses.schedule) {
            judge_launches(runs, now);
        }
        bool is_active = !job->stopped && runs->timetable != TT_SCHEDULE_SUSPENDED;
        runs->missed = is_active ? tt_misses_count(&runs->misses) : 0;
        runs->failed = is_active ? (uint32_t)TT_MIN(runs->failures, INT32_MAX) : 0;
        runs->is_judged = true;
        choose_bad_run(runs);
    }
    end_round(tracker);
}
