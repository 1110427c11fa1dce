#include "source/kubernetes/model/jobs.h"

#include "source/kubernetes/model/names.h"

#include <stdlib.h>

/* A replay has no clock by which to forget, and reads its Jobs long before their pods. */
enum { MAX_REPLAYED_JOBS = 100000 };

/* The Job controller waits at most six minutes before it tries again. */
#define LONGEST_BACKOFF (7 * TT_MINUTE)

/* It takes far less than this to make a pod that nothing refuses. */
#define USUAL_CREATION (30 * TT_SECOND)

static int64_t pod_due_at(const struct tt_kube_known_job *job) {
    return job->idle_since + (job->failed ? LONGEST_BACKOFF : USUAL_CREATION);
}

/* Takes back what was reported of its want of pods. The next settling says what holds now. */
static void set_idle(struct tt_kube_cluster *cluster, struct tt_kube_known_job *job,
                     int64_t since) {
    if (job->starved)
        tt_tracker_add_unplaced(job->starved, -1, TT_REASON_NONE, 0);
    job->starved = NULL;
    job->idle_since = since;
    if (since && (!cluster->jobs_due_at || pod_due_at(job) < cluster->jobs_due_at))
        cluster->jobs_due_at = pod_due_at(job);
}

void tt_kube_jobs_settle(struct tt_kube_cluster *cluster) {
    int64_t now = tt_kube_cluster_present(cluster);
    if (!cluster->jobs_due_at || now < cluster->jobs_due_at)
        return;
    cluster->jobs_due_at = 0;
    TT_EACH (struct tt_kube_known_job, job, &cluster->jobs) {
        if (!job->idle_since || job->starved)
            continue;
        if (now < pod_due_at(job)) {
            set_idle(cluster, job, job->idle_since);
            continue;
        }
        job->starved = tt_tracker_group(cluster->tracker, tt_text_of(job->namespace),
                                        tt_text_of(job->counted_as), tt_kube_job_group(job));
        tt_tracker_infer_kind(job->starved->job, TT_JOB_BATCH);
        tt_tracker_add_unplaced(job->starved, 1, TT_REASON_UNKNOWN,
                                pod_due_at(job) - USUAL_CREATION);
    }
}

/* Only Events say that a quota or a webhook refuses its pods, but its status shows their lack. */
static void follow_activity(struct tt_kube_cluster *cluster, struct tt_kube_known_job *job,
                            const struct tt_kube_job *seen, bool is_new) {
    bool is_idle = !job->outcome && !job->is_gone && !seen->has_pods && !seen->is_held &&
                   (seen->started_at || !job->pod_changed_at);
    int64_t since = TT_MAX(TT_MAX(job->created_at, seen->started_at), job->pod_changed_at);
    if (!is_idle)
        set_idle(cluster, job, 0);
    else if (!job->idle_since)
        set_idle(cluster, job, is_new ? since : TT_MAX(since, tt_kube_cluster_present(cluster)));
}

static void forget(struct tt_kube_cluster *cluster, struct tt_kube_known_job *job) {
    tt_table_clear(&job->failed_pods);
    free(job->namespace);
    free(job->name);
    free(job->counted_as);
    free(job->container);
    tt_table_remove(&cluster->jobs, job);
}

void tt_kube_jobs_free(struct tt_kube_cluster *cluster) {
    TT_EACH (struct tt_kube_known_job, job, &cluster->jobs)
        forget(cluster, job);
}

static struct tt_kube_known_job *job_with_uid(struct tt_kube_cluster *cluster, struct tt_text uid) {
    struct tt_kube_known_job *job = tt_table_find(&cluster->jobs, uid);
    if (job)
        return job;
    if (!cluster->live && tt_table_count(&cluster->jobs) >= MAX_REPLAYED_JOBS)
        forget(cluster, (struct tt_kube_known_job *)cluster->jobs.head);
    return tt_table_add(&cluster->jobs, uid, sizeof *job);
}

struct tt_kube_known_job *tt_kube_job_of(struct tt_kube_cluster *cluster,
                                         const struct tt_kube_meta *pod) {
    if (!tt_text_is(pod->owner_kind, "Job"))
        return NULL;
    return job_with_uid(cluster, pod->owner_uid.len ? pod->owner_uid : pod->owner_name);
}

uint32_t tt_kube_job_run(const struct tt_kube_known_job *job) {
    return (uint32_t)tt_text_fingerprint(tt_table_key(job)) | 1;
}

static bool has_failed(const struct tt_kube_known_job *job) {
    return job->outcome == TT_KUBE_TIMED_OUT || job->outcome == TT_KUBE_GAVE_UP;
}

static enum tt_successor successor_of(const struct tt_kube_cluster *cluster,
                                      const struct tt_kube_known_job *job,
                                      const struct tt_unit *unit) {
    if (job->outcome == TT_KUBE_SUCCEEDED || (unit->flags & TT_UNIT_REPLACED))
        return TT_HAS_SUCCESSOR;
    /* Without the Job, only time tells that it has given up. */
    bool will_retry = job->name ? job->outcome == TT_KUBE_UNDECIDED && !job->is_gone
                                : cluster->live && tt_clock_wall() - unit->since < LONGEST_BACKOFF;
    return will_retry ? TT_SUCCESSOR_AWAITED : TT_NO_SUCCESSOR;
}

static void review_failed_pods(struct tt_kube_cluster *cluster, struct tt_kube_known_job *job) {
    struct tt_tracker *tracker = cluster->tracker;
    TT_EACH (struct tt_entry, pod, &job->failed_pods) {
        const struct tt_unit *unit = tt_tracker_find(tracker, tt_table_key(pod));
        if (unit && unit->status >= TT_STATUS_FAILED)
            tt_tracker_see_successor(tracker, unit, successor_of(cluster, job, unit));
        if (!unit || (unit->flags & TT_UNIT_REPLACED) || job->outcome || job->is_gone)
            tt_table_remove(&job->failed_pods, pod);
    }
}

/* Its ID has "Job" where a unit's has the pod's name, which never has a capital. */
static void report_failure(struct tt_kube_cluster *cluster, const struct tt_kube_known_job *job) {
    if (!has_failed(job) || !job->container)
        return;
    struct tt_text namespace = tt_text_of(job->namespace);
    tt_tracker_see_outcome(
        cluster->tracker,
        &(struct tt_outcome_report){
            .id =
                tt_kube_unit_id(&cluster->key, namespace, tt_text_of("Job"), tt_text_of(job->name)),
            .namespace = namespace,
            .job = tt_text_of(job->counted_as),
            .group = tt_kube_job_group(job),
            .task =
                tt_text_of(strcmp(job->container, job->name) ? job->container : job->counted_as),
            .run = tt_kube_job_run(job),
            .recurs = job->recurs,
            .is_gone = job->is_gone,
            .created_at = job->created_at,
            .failed_at = job->decided_at,
            .reason = job->outcome == TT_KUBE_TIMED_OUT ? TT_REASON_TIMEOUT : job->last_failure});
}

void tt_kube_jobs_see_pod(struct tt_kube_cluster *cluster, struct tt_kube_known_job *job,
                          const struct tt_unit *unit) {
    enum tt_reason before = job->last_failure;
    for (size_t i = 0; i < unit->task_count; i++)
        if (unit->tasks[i].flags & TT_TASK_IS_FAILED)
            job->last_failure = unit->tasks[i].end_reason;
    if (job->last_failure != before && !job->is_gone)
        report_failure(cluster, job);
    job->is_stale = false;
    job->pod_changed_at = TT_MAX(job->pod_changed_at, unit->since);
    if (job->idle_since && (tt_unit_is_live(unit) || unit->since > job->idle_since))
        set_idle(cluster, job, tt_unit_is_live(unit) ? 0 : unit->since);
    if (!(unit->flags & TT_UNIT_RECURS))
        tt_tracker_infer_submission(unit->group->job,
                                    job->name ? job->created_at : unit->created_at);
    if (unit->status < TT_STATUS_FAILED)
        return;
    tt_tracker_see_successor(cluster->tracker, unit, successor_of(cluster, job, unit));
    if (!job->outcome && !job->is_gone)
        tt_table_ensure(&job->failed_pods, tt_table_key(unit), sizeof(struct tt_entry));
}

/* A Job that nothing launches on a schedule is a new job. Its template can never change. */
static void report_creation(struct tt_tracker *tracker, const struct tt_kube_known_job *job,
                            const struct tt_kube_job *seen) {
    const struct tt_job *counted = tt_tracker_job(
        tracker, tt_text_of(job->namespace), tt_text_of(job->counted_as), tt_kube_job_group(job));
    struct tt_buf images = {0};
    for (size_t i = 0; i < seen->template.containers.count; i++)
        tt_images_add(&images, seen->template.containers.items[i].image);
    tt_tracker_infer_kind(counted, TT_JOB_BATCH);
    tt_tracker_see_spec(
        tracker, counted,
        &(struct tt_spec_report){.incarnation = tt_text_fingerprint(tt_table_key(job)),
                                 .images = tt_buf_text(&images),
                                 .edited_at = job->created_at,
                                 .is_first = true});
    tt_buf_free(&images);
}

void tt_kube_jobs_apply(struct tt_kube_cluster *cluster, const struct tt_kube_meta *meta,
                        const struct tt_kube_job *seen, bool deleted) {
    struct tt_tracker *tracker = cluster->tracker;
    struct tt_kube_known_job *job = job_with_uid(cluster, meta->uid.len ? meta->uid : meta->name);
    bool is_new = !job->name;
    struct tt_kube_name name = {0};
    tt_kube_name_job(cluster, &name, meta, &seen->template);
    tt_text_store(&job->namespace, meta->namespace);
    tt_text_store(&job->name, meta->name);
    /* What is learnt of names later must not part a Job from its pods. */
    if (is_new || name.recurs != job->recurs)
        tt_text_store(&job->counted_as, tt_buf_text(&name.job));
    job->recurs = name.recurs;
    tt_kube_name_free(&name);
    job->created_at = meta->created_at;
    job->seen_in = tt_listing_latest(tracker, TT_KIND_OUTCOME);
    job->is_gone |= deleted;
    job->is_stale = false;
    job->succeeded |= seen->succeeded;
    job->failed |= seen->failed;
    /* An outcome is final, so an older record cannot take it back. */
    if (seen->outcome) {
        job->outcome = seen->outcome;
        job->decided_at = seen->decided_at;
    }
    for (size_t i = 0; has_failed(job) && !job->container && i < seen->template.containers.count;
         i++)
        if (!seen->template.containers.items[i].is_init)
            job->container = tt_text_copy(seen->template.containers.items[i].name);
    const struct tt_job *parent =
        job->recurs ? tt_tracker_job(tracker, meta->namespace, tt_text_of(job->counted_as),
                                     tt_kube_job_group(job))
                    : NULL;
    if (parent && parent->runs)
        tt_runs_see_launch(parent, job->created_at, false);
    if (is_new && !job->recurs && !meta->owner_kind.len)
        report_creation(tracker, job, seen);
    follow_activity(cluster, job, seen, is_new);
    report_failure(cluster, job);
    if (is_new || job->outcome || job->is_gone)
        review_failed_pods(cluster, job);
}

void tt_kube_jobs_sweep(struct tt_kube_cluster *cluster, const struct tt_listing *listing) {
    TT_EACH (struct tt_kube_known_job, job, &cluster->jobs) {
        if (!job->name || !tt_listing_misses(listing, job->seen_in, job->namespace))
            continue;
        job->is_gone = true;
        set_idle(cluster, job, 0);
        review_failed_pods(cluster, job);
    }
}

void tt_kube_jobs_age(struct tt_kube_cluster *cluster) {
    TT_EACH (struct tt_kube_known_job, job, &cluster->jobs) {
        review_failed_pods(cluster, job);
        bool is_idle = (!job->name || job->is_gone) && !job->failed_pods.head;
        if (is_idle && job->is_stale)
            forget(cluster, job);
        else
            job->is_stale = is_idle;
    }
}
