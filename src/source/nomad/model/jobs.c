#include "source/nomad/model/jobs.h"

#include "core/judgement/runs.h"

static bool is_service(const struct tt_job *job) {
    return tt_text_is(tt_text_of(job->type), "service");
}

static void clear_desired(struct tt_job *job) {
    for (struct tt_group *group = job->groups; group; group = group->next_of_job)
        group->has_desired = false;
}

void tt_nomad_job_is_gone(struct tt_nomad_cluster *cluster, struct tt_job *job) {
    clear_desired(job);
    tt_runs_forget_job(cluster->tracker, job);
    job->described = job->needs_read = false;
    job->stopped = job->checked = true;
}

static void apply_groups(struct tt_directory *directory, struct tt_job *job,
                         const struct tt_nomad_record *record) {
    clear_desired(job);
    job->spec_read = record->object.spec_version;
    /* A batch job's count is not a strength to keep up, and the census counts a system job's. */
    for (size_t i = 0; i < record->groups.count && is_service(job) && !job->stopped; i++) {
        struct tt_group *group = tt_directory_group(directory, job, record->groups.items[i].name);
        group->has_desired = true;
        group->desired = record->groups.items[i].count;
        group->always_replaces = record->groups.items[i].always_replaces;
    }
}

/* A periodic job's child has the time of its launch at the end of its ID. 0 for any other job. */
static int64_t launch_time(struct tt_text id) {
    int64_t seconds = 0;
    for (int64_t place = 1; id.len && tt_is_digit(id.data[id.len - 1]) && place <= TT_SECOND;
         place *= 10)
        seconds += place * (id.data[--id.len] - '0');
    bool is_launch = tt_text_ends(id, "/periodic-") && seconds < TT_LATEST_TIME / TT_SECOND;
    return is_launch ? seconds * TT_SECOND : 0;
}

/* Only the child job shows that a run was launched which cannot be placed. */
static void apply_child(struct tt_tracker *tracker, struct tt_job *parent,
                        const struct tt_nomad_object *seen, bool from_list) {
    if (!parent->type)
        tt_text_store(&parent->type, seen->type);
    int64_t launched_at = launch_time(seen->id);
    if (!launched_at || !parent->recurring)
        return;
    if (seen->time)
        launched_at = TT_MIN(launched_at, seen->time);
    tt_tracker_see_time(tracker, launched_at);
    tt_runs_note_launch(parent, launched_at, from_list && tt_text_is(seen->status, "pending"));
}

/* False if the job has a schedule that must still be read. */
static bool apply_timetable(struct tt_tracker *tracker, struct tt_job *job,
                            const struct tt_nomad_record *record) {
    const struct tt_nomad_object *seen = &record->object;
    if (!seen->periodic && !seen->parameterized) {
        if (job->recurring)
            tt_runs_forget_job(tracker, job);
        return true;
    }
    tt_runs_note_job(tracker, job, seen->time);
    struct tt_timetable timetable = {.crons = record->crons.items,
                                     .cron_count = record->crons.count,
                                     .zone = seen->schedule.zone,
                                     .prohibits_overlap = seen->schedule.prohibits_overlap,
                                     .submitted_at = seen->time,
                                     .is_news = record->registered};
    /* A job that is both is never launched itself: each dispatch starts a schedule of its own. */
    if (seen->parameterized) {
        timetable.kind = TT_ON_DEMAND;
    } else if (seen->stop || seen->schedule.is_given) {
        timetable.kind = seen->stop || !seen->schedule.enabled ? TT_SUSPENDED : TT_ON_SCHEDULE;
    } else {
        if (job->spec_read != seen->spec_version)
            tt_runs_doubt_timetable(job);
        return false;
    }
    tt_runs_set_timetable(tracker, job, &timetable);
    return true;
}

void tt_nomad_apply_job(struct tt_nomad_cluster *cluster, const struct tt_nomad_record *record,
                        bool from_list) {
    const struct tt_nomad_object *seen = &record->object;
    struct tt_tracker *tracker = cluster->tracker;
    struct tt_text parent = tt_nomad_parent(seen->id);
    struct tt_job *job = tt_directory_job(tt_tracker_directory(tracker), seen->namespace, parent);
    if (!tt_tracker_directory(tracker)->region)
        tt_text_store(&tt_tracker_directory(tracker)->region, seen->region);
    if (parent.len != seen->id.len) {
        apply_child(tracker, job, seen, from_list);
        return;
    }
    job->listed |= from_list && !seen->has_groups;
    if (seen->version < job->version)
        return;
    job->version = seen->version + record->deleted;
    if (record->deleted) {
        tt_nomad_job_is_gone(cluster, job);
        return;
    }
    job->described = job->checked = true;
    job->stopped = seen->stop;
    job->submitted_at = seen->time;
    /* Whatever became of an earlier version's deployment no longer matters. */
    if (seen->spec_version > job->deployment.version)
        job->deployment = (struct tt_deployment){.version = seen->spec_version};
    tt_text_store(&job->type, seen->type);
    for (size_t i = 0; i < TT_MAX_CHOSEN; i++)
        tt_text_store(&job->meta[i], seen->meta[i]);
    bool has_timetable = apply_timetable(tracker, job, record);
    if (seen->has_groups || job->stopped || (!is_service(job) && has_timetable))
        apply_groups(tt_tracker_directory(tracker), job, record);
    job->needs_read = job->spec_read != seen->spec_version;
}

void tt_nomad_jobs_begin(struct tt_nomad_cluster *cluster) {
    TT_EACH (struct tt_job, job, &tt_tracker_directory(cluster->tracker)->jobs)
        job->listed = false;
}

/* A job is missing from the list if it is gone, but also if the token lacks list-jobs. */
void tt_nomad_jobs_end(struct tt_nomad_cluster *cluster, bool refused, bool after_gap) {
    TT_EACH (struct tt_job, job, &tt_tracker_directory(cluster->tracker)->jobs) {
        bool has_gauges = !job->stopped && (job->recurring || (job->described && is_service(job)));
        bool unknown = !job->checked || (after_gap && job->stopped && job->holds);
        bool matters = has_gauges || (refused && unknown);
        if (!job->listed && matters && (after_gap || !job->unlisted))
            job->needs_read = true;
        if (!job->listed && !matters)
            job->described = false;
        job->unlisted = !job->listed;
    }
}
