#include "core/judgement/runs.h"

static const char succeeded[] = "job succeeded", born[] = "job born";

/* When it finished by itself, or else 0. */
static int64_t success_time(const struct tt_unit *unit) {
    bool finished = false;
    for (size_t i = 0; i < unit->task_count; i++) {
        const struct tt_task *task = &unit->tasks[i];
        if (!(task->flags & TT_TASK_HAS_ENDED) ||
            (task->end_reason != TT_REASON_FINISHED && task->end_reason != TT_REASON_SIBLING))
            return 0;
        finished |= task->end_reason == TT_REASON_FINISHED;
    }
    return finished ? unit->since : 0;
}

void tt_runs_note_job(struct tt_tracker *tracker, struct tt_job *job, int64_t since) {
    job->recurring = true;
    job->succeeded_at = tt_kv_get(tt_tracker_kv(tracker), succeeded, tt_table_key(job));
    if (since && !tt_kv_find(tt_tracker_kv(tracker), born, tt_table_key(job)))
        tt_kv_set(tt_tracker_kv(tracker), born, tt_table_key(job), since);
}

void tt_runs_forget_job(struct tt_tracker *tracker, struct tt_job *job) {
    job->recurring = false;
    job->succeeded_at = 0;
    tt_kv_remove(tt_tracker_kv(tracker),
                 tt_kv_find(tt_tracker_kv(tracker), succeeded, tt_table_key(job)));
    tt_kv_remove(tt_tracker_kv(tracker),
                 tt_kv_find(tt_tracker_kv(tracker), born, tt_table_key(job)));
}

void tt_runs_restore(struct tt_tracker *tracker) {
    TT_EACH (struct tt_kv_pair, pair, &tt_tracker_kv(tracker)->table) {
        struct tt_text id = tt_kv_name(pair), namespace;
        if (!tt_kv_is_about(pair, born) || !tt_text_split(&id, '\0', &namespace) || !id.len)
            continue;
        struct tt_job *job = tt_directory_job(tt_tracker_directory(tracker), namespace, id);
        job->described = true;
        tt_runs_note_job(tracker, job, 0);
    }
}

void tt_runs_prune(struct tt_tracker *tracker) {
    TT_EACH (struct tt_kv_pair, pair, &tt_tracker_kv(tracker)->table)
        if ((tt_kv_is_about(pair, succeeded) || tt_kv_is_about(pair, born)) &&
            !tt_table_find(&tt_tracker_directory(tracker)->jobs, tt_kv_name(pair)))
            tt_kv_remove(tt_tracker_kv(tracker), pair);
}

bool tt_runs_consider(struct tt_tracker *tracker, const struct tt_unit *unit) {
    struct tt_job *job = unit->group->job;
    if (!job->recurring && !job->stopped)
        tt_runs_note_job(tracker, job, unit->created_at);
    int64_t time = success_time(unit);
    if (!job->recurring || time <= job->succeeded_at)
        return false;
    struct tt_run *place = job->runs;
    for (struct tt_run *run = job->runs;
         run < job->runs + TT_RUNS_CONSIDERED && place->id != unit->run; run++)
        if (run->id == unit->run || run->ended_at < place->ended_at)
            place = run;
    if (time > place->ended_at)
        *place = (struct tt_run){.id = unit->run, .ended_at = time};
    return true;
}

static void weigh_unit(const struct tt_unit *unit) {
    struct tt_run *runs = unit->group->job->runs;
    for (struct tt_run *run = runs; run < runs + TT_RUNS_CONSIDERED; run++)
        if (run->id == unit->run)
            run->unresolved += !success_time(unit) - !!(unit->flags & TT_UNIT_RESCHEDULED);
}

void tt_runs_conclude(struct tt_tracker *tracker) {
    TT_EACH (struct tt_unit, unit, tt_tracker_units(tracker))
        if (unit->run && !(unit->flags & TT_UNIT_ORPHAN))
            weigh_unit(unit);
    TT_EACH (struct tt_job, job, &tt_tracker_directory(tracker)->jobs) {
        for (struct tt_run *run = job->runs; run < job->runs + TT_RUNS_CONSIDERED; run++)
            if (run->unresolved <= 0 && run->ended_at > job->succeeded_at)
                job->succeeded_at =
                    tt_kv_set(tt_tracker_kv(tracker), succeeded, tt_table_key(job), run->ended_at)
                        ->value;
        memset(job->runs, 0, sizeof job->runs);
    }
}

int64_t tt_runs_last_success(struct tt_tracker *tracker, const struct tt_job *job) {
    return job->succeeded_at ? job->succeeded_at
                             : tt_kv_get(tt_tracker_kv(tracker), born, tt_table_key(job));
}
