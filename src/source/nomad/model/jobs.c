#include "source/nomad/model/jobs.h"

#include <stdlib.h>

static struct tt_nomad_job *follow(struct tt_nomad_cluster *cluster, const struct tt_job *job) {
    struct tt_nomad_job *known = tt_table_ensure(&cluster->jobs, tt_table_key(job), sizeof *known);
    if (!known->job)
        tt_subject_hold(&(struct tt_subject){.job = job}, 1);
    known->job = job;
    return known;
}

static void let_go(struct tt_nomad_cluster *cluster, struct tt_nomad_job *known) {
    tt_nomad_job_needs_read(cluster, known, false);
    tt_subject_hold(&(struct tt_subject){.job = known->job}, -1);
    tt_table_clear(&known->plans);
    tt_table_clear(&known->ignored_checks);
    tt_table_remove(&cluster->jobs, known);
}

struct tt_nomad_job *tt_nomad_next_unread_job(struct tt_nomad_cluster *cluster) {
    const struct tt_entry *first = cluster->unread_jobs.head;
    return first ? tt_table_find(&cluster->jobs, tt_table_key(first)) : NULL;
}

void tt_nomad_job_needs_read(struct tt_nomad_cluster *cluster, struct tt_nomad_job *known,
                             bool needs) {
    struct tt_entry *queued = tt_table_find(&cluster->unread_jobs, tt_table_key(known));
    if (needs && !queued)
        tt_table_add(&cluster->unread_jobs, tt_table_key(known), sizeof *queued);
    else if (!needs && queued)
        tt_table_remove(&cluster->unread_jobs, queued);
    cluster->health->unread_jobs = cluster->unread_jobs.count;
}

static void remove_job(struct tt_nomad_cluster *cluster, struct tt_nomad_job *known,
                       uint64_t spec_version) {
    tt_tracker_remove_spec(cluster->tracker, known->job, tt_text_of(""), spec_version);
    tt_tracker_remove_job(cluster->tracker, known->job, true);
    tt_nomad_job_needs_read(cluster, known, false);
    known->spec_read = 0;
    known->is_checked = true;
}

void tt_nomad_job_is_gone(struct tt_nomad_cluster *cluster, struct tt_nomad_job *known) {
    remove_job(cluster, known, 0);
}

static void apply_groups(struct tt_tracker *tracker, const struct tt_job *job,
                         const struct tt_nomad_record *record) {
    /* A batch job's count is not a strength to keep up, and the census counts a system job's. */
    size_t count = job->kind == TT_JOB_SERVICE && !job->stopped ? record->groups.count : 0;
    struct tt_group_report *groups = tt_alloc((count + 1) * sizeof *groups);
    for (size_t i = 0; i < count; i++) {
        const struct tt_nomad_group *seen = &record->groups.items[i];
        groups[i] = (struct tt_group_report){
            .name = seen->name, .desired = seen->count, .always_replaces = seen->always_replaces};
    }
    tt_tracker_see_groups(tracker, job, groups, count);
    free(groups);
}

static void apply_spec(struct tt_tracker *tracker, const struct tt_job *job,
                       const struct tt_nomad_object *seen) {
    struct tt_spec_report report = {.incarnation = seen->created_version,
                                    .serial = seen->spec_version,
                                    .is_in_order = true,
                                    .edited_at = seen->time,
                                    .is_first = seen->spec_version == seen->created_version,
                                    .is_stopped = seen->stop};
    struct tt_buf images = {0};
    if (seen->has_groups)
        tt_nomad_decode_spec(seen->json, &report, &images);
    tt_tracker_see_spec(tracker, job, &report);
    tt_buf_free(&images);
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
static void apply_child(struct tt_tracker *tracker, const struct tt_job *parent,
                        const struct tt_nomad_object *seen, bool from_list) {
    tt_tracker_infer_kind(parent, seen->job_kind);
    int64_t launched_at = launch_time(seen->id);
    if (!launched_at || !parent->runs)
        return;
    if (seen->time)
        launched_at = TT_MIN(launched_at, seen->time);
    tt_tracker_see_time(tracker, launched_at);
    tt_runs_see_launch(parent, launched_at, from_list && tt_text_is(seen->status, "pending"));
}

/* False if the job has a schedule that must still be read. */
static bool apply_timetable(struct tt_tracker *tracker, const struct tt_nomad_job *known,
                            const struct tt_nomad_record *record) {
    const struct tt_job *job = known->job;
    const struct tt_nomad_object *seen = &record->object;
    if (!seen->periodic && !seen->parameterized) {
        tt_runs_forget(job);
        return true;
    }
    tt_runs_begin(tracker, job, seen->time);
    struct tt_timetable timetable = {.crons = record->crons.items,
                                     .cron_count = record->crons.count,
                                     .parse = tt_nomad_parse_cron,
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
        if (known->spec_read != seen->spec_version)
            tt_runs_doubt_timetable(job);
        return false;
    }
    tt_runs_see_timetable(tracker, job, &timetable);
    return true;
}

void tt_nomad_apply_job(struct tt_nomad_cluster *cluster, const struct tt_nomad_record *record) {
    const struct tt_nomad_object *seen = &record->object;
    struct tt_tracker *tracker = cluster->tracker;
    struct tt_text parent = tt_nomad_parent(seen->id);
    const struct tt_job *job = tt_tracker_job(tracker, seen->namespace, parent, tt_text_of(""));
    tt_tracker_see_region(tracker, seen->region);
    if (parent.len != seen->id.len) {
        apply_child(tracker, job, seen, record->from_list);
        return;
    }
    struct tt_nomad_job *known = follow(cluster, job);
    known->is_listed |= record->from_list && !seen->has_groups;
    if (seen->version < known->version)
        return;
    known->version = seen->version + record->deleted;
    if (record->deleted) {
        remove_job(cluster, known, seen->spec_version);
        return;
    }
    known->is_checked = true;
    struct tt_job_report report = {.kind = seen->job_kind,
                                   .stopped = seen->stop,
                                   .submitted_at = seen->time,
                                   .version = seen->spec_version};
    memcpy(report.meta, seen->meta, sizeof report.meta);
    tt_tracker_see_job(tracker, job, &report);
    bool has_timetable = apply_timetable(tracker, known, record);
    bool serves = job->kind == TT_JOB_SERVICE || job->kind == TT_JOB_SYSTEM;
    if (serves && seen->has_groups)
        tt_nomad_checks_see_job(cluster, known, record);
    if (seen->has_groups || job->stopped || (!serves && has_timetable)) {
        apply_groups(tracker, job, record);
        if (known->spec_read != seen->spec_version || record->registered)
            apply_spec(tracker, job, seen);
        known->spec_read = seen->spec_version;
    }
    tt_nomad_job_needs_read(cluster, known, known->spec_read != seen->spec_version);
}

void tt_nomad_jobs_begin(struct tt_nomad_cluster *cluster) {
    TT_EACH (struct tt_nomad_job, known, &cluster->jobs) {
        known->is_listed = false;
        if (!known->job->described && known->job->holds == 1 &&
            !tt_table_find(&cluster->unread_jobs, tt_table_key(known)))
            let_go(cluster, known);
    }
}

/* A job is missing from the list if it is gone, but also if the token lacks list-jobs. */
void tt_nomad_jobs_end(struct tt_nomad_cluster *cluster, bool refused, bool after_gap) {
    TT_EACH (const struct tt_job, job, &tt_tracker_directory(cluster->tracker)->jobs) {
        if (!job->holds && !job->described)
            continue;
        struct tt_nomad_job *known = follow(cluster, job);
        bool has_gauges =
            !job->stopped && (job->runs || (job->described && job->kind == TT_JOB_SERVICE));
        bool unknown = !known->is_checked || (after_gap && job->stopped && job->holds > 1);
        bool matters = has_gauges || (refused && unknown);
        if (!known->is_listed && matters && (after_gap || !known->was_unlisted))
            tt_nomad_job_needs_read(cluster, known, true);
        if (!known->is_listed && !matters && job->described)
            tt_tracker_remove_job(cluster->tracker, job, false);
        known->was_unlisted = !known->is_listed;
    }
}

void tt_nomad_jobs_free(struct tt_nomad_cluster *cluster) {
    TT_EACH (struct tt_nomad_job, known, &cluster->jobs)
        let_go(cluster, known);
    tt_table_clear(&cluster->jobs);
    tt_table_clear(&cluster->unread_jobs);
}
