#include "source/kubernetes/model/controllers.h"

#include "source/kubernetes/decode/schedule.h"
#include "source/kubernetes/model/endings.h"
#include "source/kubernetes/model/tools.h"

#include <stdlib.h>

enum { UNDER_WAY = 1 };

/* The objects that make up one job. Only a job label or Knative makes them several. */
struct owners {
    struct tt_entry entry; /* keyed like the job */
    const struct tt_job *job;
    uint32_t count, desired;
    int64_t newest_revision;            /* when the latest of Knative's Deployments was made */
    const struct controller *scheduler; /* the CronJob whose schedule the job has, or NULL */
};

struct controller {
    struct tt_saved
        saved; /* keyed by namespace, NUL, group, NUL, name; saved if it has a rollout */
    int64_t
        rollout; /* a fingerprint of the latest, with UNDER_WAY until its end is counted; or 0 */
    enum tt_kube_kind kind;
    enum tt_rollout_state rollout_state;
    struct owners *owners; /* NULL while only the state file has told of it */
    uint32_t desired, seen_in;
    uint64_t generation, version;
    int64_t revision; /* when it was made, if it is one of Knative's; else 0 */
};

void tt_kube_controllers_init(struct tt_kube_cluster *cluster) {
    static const struct tt_row_type type = TT_ROW_TYPE("controller", struct controller, rollout);
    cluster->controllers = tt_shelf_open(tt_tracker_shelf(cluster->tracker), &type);
    TT_EACH (struct controller, object, &cluster->controllers->table) {
        struct tt_text rest = tt_table_key(object), group = {0};
        tt_text_split(&rest, '\0', &group);
        tt_text_split(&rest, '\0', &group);
        object->kind =
            tt_text_is(group, tt_kube_kinds[TT_KUBE_DAEMON_SET].group)     ? TT_KUBE_DAEMON_SET
            : tt_text_is(group, tt_kube_kinds[TT_KUBE_STATEFUL_SET].group) ? TT_KUBE_STATEFUL_SET
                                                                           : TT_KUBE_DEPLOYMENT;
    }
}

static void set_desired(struct tt_kube_cluster *cluster, struct controller *object,
                        uint32_t desired) {
    struct owners *owners = object->owners;
    owners->desired += desired - object->desired;
    object->desired = desired;
    struct tt_group_report group = {tt_text_of(tt_kube_kinds[object->kind].group), owners->desired,
                                    .always_replaces = true};
    tt_tracker_see_groups(cluster->tracker, owners->job, &group, object->kind != TT_KUBE_CRON_JOB);
}

static void report_rollout(struct tt_kube_cluster *cluster, const struct controller *object,
                           struct tt_rollout rollout, struct tt_notice notice, bool counts) {
    /* Knative keeps its old revisions, so only the newest one's rollout is the job's. */
    const struct tt_job *job = object->owners->job;
    struct tt_rollout before = job->rollout;
    rollout.owner =
        tt_text_fingerprint(object->revision ? tt_table_key(job) : tt_table_key(object));
    rollout.is_update |= object->revision && object->owners->count > 1;
    bool silent =
        !counts || object->kind != TT_KUBE_DEPLOYMENT || tt_kube_cluster_reads_the_past(cluster);
    struct tt_sighting how = {.silent = silent,
                              .position = tt_kube_position_of(cluster->unread, 0, object->version)};
    how.position.lane = TT_LANE_ROLLOUTS;
    tt_tracker_see_rollout(cluster->tracker, job, rollout, notice, how);
    if (object->revision && object->revision < object->owners->newest_revision)
        tt_tracker_see_rollout(cluster->tracker, job, before, notice,
                               (struct tt_sighting){.silent = true});
}

static void cancel_rollout(struct tt_kube_cluster *cluster, const struct controller *object,
                           int64_t time, bool counts) {
    report_rollout(cluster, object, (struct tt_rollout){.state = TT_ROLLOUT_CANCELLED},
                   (struct tt_notice){.time = time}, counts && (object->rollout & UNDER_WAY));
}

/* A watch shows a new Deployment before any end, so one that is first met ended `is_past`. */
static void follow_rollout(struct tt_kube_cluster *cluster, struct controller *object,
                           const struct tt_kube_meta *meta, const struct tt_kube_workload *seen,
                           bool is_past) {
    const struct tt_kube_rollout *rollout = &seen->rollout;
    uint64_t sum = tt_text_fingerprint(meta->uid) * 31 + tt_text_fingerprint(rollout->replica_set);
    int64_t id = (int64_t)(sum >> 2) & ~(int64_t)UNDER_WAY;
    bool is_same = (object->rollout & ~(int64_t)UNDER_WAY) == id;
    const struct tt_job *job = object->owners->job;
    int64_t refused_since =
        rollout->is_refused && rollout->state != TT_ROLLOUT_SUCCEEDED ? rollout->updated_at : 0;
    if (!rollout->state || (is_same && rollout->state == object->rollout_state &&
                            refused_since == job->rollout.refused_since))
        return;
    if (!is_same)
        cancel_rollout(cluster, object, rollout->updated_at, true);
    /* Kubernetes goes on trying after the deadline, but a rollout ends only once. */
    bool has_ended = object->rollout == id;
    bool was_latest = job->rollout.id == (uint64_t)id;
    report_rollout(cluster, object,
                   (struct tt_rollout){rollout->state, .is_update = rollout->is_update,
                                       .refused_since = refused_since, .id = (uint64_t)id},
                   (struct tt_notice){rollout->updated_at, rollout->replica_set, rollout->message},
                   !has_ended && !is_past);
    /* The edit comes before the first new pod, while the condition may be written after it. */
    if (!was_latest && job->rollout.id == (uint64_t)id)
        tt_tracker_infer_submission(job, seen->edited_at
                                             ? TT_MIN(seen->edited_at, rollout->updated_at)
                                             : rollout->updated_at);
    object->rollout_state = rollout->state;
    object->rollout = id | (!has_ended && rollout->state == TT_ROLLOUT_RUNNING ? UNDER_WAY : 0);
}

/* A StatefulSet or a DaemonSet has no deadline. Its update lasts until all pods are new and ready.
 */
static void follow_update(struct tt_kube_cluster *cluster, struct controller *object,
                          const struct tt_kube_meta *meta, const struct tt_kube_workload *seen,
                          bool is_new) {
    int64_t id =
        (int64_t)((tt_text_fingerprint(meta->uid) * 31 + seen->version) >> 2) & ~(int64_t)UNDER_WAY;
    int64_t now = tt_kube_cluster_present(cluster);
    bool is_same = (object->rollout & ~(int64_t)UNDER_WAY) == id;
    bool all_new = seen->observed_generation >= seen->generation && seen->updated >= seen->desired;
    /* A DaemonSet does not say whether it has ever been whole, so only a recent edit is suspect. */
    bool is_long_past =
        is_new && object->kind == TT_KUBE_DAEMON_SET && now - seen->edited_at > TT_HOUR;
    bool has_ended = !seen->version || seen->version == seen->settled_version ||
                     object->rollout == id ||
                     (all_new && (seen->ready >= seen->desired || is_long_past));
    enum tt_rollout_state state = has_ended ? TT_ROLLOUT_SUCCEEDED : TT_ROLLOUT_RUNNING;
    if (is_same && state == object->rollout_state)
        return;
    /* The object's times are whole seconds, and the news of it takes a moment. */
    int64_t began_at = seen->edited_at     ? seen->edited_at
                       : is_new || is_same ? 0
                                           : now - TT_KUBE_LEEWAY;
    if (began_at && (!is_same || !object->rollout_state) && (!has_ended || !is_new))
        tt_tracker_infer_submission(object->owners->job, began_at);
    report_rollout(cluster, object,
                   (struct tt_rollout){state, .is_update = true, .id = (uint64_t)id},
                   (struct tt_notice){0}, false);
    object->rollout_state = state;
    object->rollout = id | (has_ended ? 0 : UNDER_WAY);
}

static struct tt_run_status status_of(const struct tt_kube_meta *meta,
                                      const struct tt_kube_workload *seen) {
    /* After an edit of unknown date, it may have been suspended until its latest launch. */
    bool is_dated = seen->generation <= 1 || seen->edited_at;
    int64_t whole_since = is_dated ? meta->created_at : TT_MAX(seen->launched_at - 1, 0);
    return (struct tt_run_status){.launched_at = seen->launched_at,
                                  .succeeded_at = seen->succeeded_at,
                                  .whole_since = seen->loses_successes ? 0 : whole_since,
                                  .is_idle = !seen->is_active};
}

static void follow_schedule(struct tt_tracker *tracker, struct controller *object,
                            const struct tt_kube_meta *meta, const struct tt_kube_workload *seen) {
    struct owners *owners = object->owners;
    const struct tt_job *job = owners->job;
    if (owners->scheduler && owners->scheduler != object)
        return;
    bool is_first = !owners->scheduler;
    bool is_edit = !is_first && seen->generation != object->generation;
    owners->scheduler = object;
    object->generation = seen->generation;
    tt_runs_begin(tracker, job, meta->created_at);
    tt_runs_see_status(job, status_of(meta, seen));
    tt_tracker_see_time(tracker, TT_MAX(seen->launched_at, seen->succeeded_at));
    if (!is_first && !is_edit)
        return;
    /* An edit that only removes a field, such as `suspend`, leaves no time in the object. */
    tt_tracker_infer_submission(job, TT_MAX(TT_MAX(meta->created_at, seen->edited_at),
                                            is_edit ? tt_tracker_trial_time(tracker) : 0));
    struct tt_text zone = seen->zone, cron = tt_kube_cut_zone(seen->schedule, &zone);
    tt_runs_see_timetable(
        tracker, job,
        &(struct tt_timetable){.kind = seen->suspended ? TT_SUSPENDED : TT_ON_SCHEDULE,
                               .crons = &cron,
                               .cron_count = 1,
                               .parse = tt_kube_parse_cron,
                               .zone = zone,
                               .prohibits_overlap = seen->forbids_overlap,
                               .submitted_at = job->submitted_at,
                               .is_news = is_edit});
}

static void report_spec(struct tt_tracker *tracker, const struct controller *object,
                        const struct tt_kube_meta *meta, const struct tt_kube_workload *seen) {
    struct tt_buf images = {0};
    bool is_deployment = object->kind == TT_KUBE_DEPLOYMENT, is_first = seen->generation == 1;
    struct tt_spec_report report = {
        .object = meta->name,
        .incarnation = tt_text_fingerprint(meta->uid),
        .serial = seen->generation,
        .digest =
            (tt_kube_read_template(seen->template, &images) + tt_text_fingerprint(seen->schedule)) |
            1,
        .version_noun = is_deployment && (seen->revision || is_first) ? "revision" : NULL,
        .version = is_deployment ? TT_MAX(seen->revision, 1) : 0,
        .edited_at = is_first ? meta->created_at : seen->edited_at,
        .is_first = is_first,
        .is_stopped = seen->suspended,
        .has_copies = is_deployment || object->kind == TT_KUBE_STATEFUL_SET};
    report.copies = report.has_copies ? seen->desired : 0;
    report.images = tt_buf_text(&images);
    tt_tracker_see_spec(tracker, object->owners->job, &report);
    tt_buf_free(&images);
}

/* How a rollout ended is not known if its Deployment is merely missing from a list. */
static void leave_job(struct tt_kube_cluster *cluster, struct controller *object, bool deleted) {
    struct owners *owners = object->owners;
    if (!owners)
        return;
    cancel_rollout(cluster, object, tt_tracker_trial_time(cluster->tracker), deleted);
    set_desired(cluster, object, 0);
    object->owners = NULL;
    object->rollout_state = TT_ROLLOUT_NONE;
    if (owners->scheduler == object) {
        owners->scheduler = NULL;
        tt_runs_forget(owners->job);
    }
    if (--owners->count)
        return;
    /* Pods that are left behind may still crash, but a CronJob's are its past. */
    tt_tracker_remove_job(cluster->tracker, owners->job, object->kind == TT_KUBE_CRON_JOB);
    tt_table_remove(&cluster->owners, owners);
}

static void join_job(struct tt_kube_cluster *cluster, struct controller *object,
                     const struct tt_job *job) {
    if (object->owners && object->owners->job != job)
        leave_job(cluster, object, false);
    if (!object->owners) {
        object->owners =
            tt_table_ensure(&cluster->owners, tt_table_key(job), sizeof *object->owners);
        object->owners->job = job;
        object->owners->count++;
    }
    struct tt_job_report report = {.kind = object->kind == TT_KUBE_CRON_JOB     ? TT_JOB_BATCH
                                           : object->kind == TT_KUBE_DAEMON_SET ? TT_JOB_SYSTEM
                                                                                : TT_JOB_SERVICE};
    tt_tracker_see_job(cluster->tracker, job, &report);
}

void tt_kube_controllers_apply(struct tt_kube_cluster *cluster, enum tt_kube_kind kind,
                               const struct tt_kube_meta *meta, const struct tt_kube_workload *seen,
                               bool deleted) {
    struct tt_text group = tt_text_of(tt_kube_kinds[kind].group);
    struct tt_text key =
        tt_buf_join(&cluster->key, (struct tt_text[]){meta->namespace, group, meta->name}, 3);
    bool is_new = !tt_table_find(&cluster->controllers->table, key);
    struct controller *object = tt_rows_ensure(cluster->controllers, key);
    object->kind = kind;
    object->version = tt_kube_version_number(meta->version);
    object->seen_in = tt_listing_latest(cluster->tracker, TT_KIND_JOB);
    struct tt_text name =
        kind == TT_KUBE_DEPLOYMENT ? tt_kube_deployment_job(meta, meta->name) : meta->name;
    join_job(
        cluster, object,
        tt_tracker_job(cluster->tracker, meta->namespace, seen->job.len ? seen->job : name, group));
    object->revision = tt_text_equal(name, meta->name) ? 0 : meta->created_at;
    object->owners->newest_revision = TT_MAX(object->owners->newest_revision, object->revision);
    /* One that waits for its pods to be deleted first wants none of them any more. */
    if (deleted || meta->deleted_at) {
        tt_tracker_remove_spec(cluster->tracker, object->owners->job, meta->name, 0);
        leave_job(cluster, object, true);
        tt_saved_remove(object);
        return;
    }
    set_desired(cluster, object, seen->desired);
    if (kind == TT_KUBE_CRON_JOB)
        follow_schedule(cluster->tracker, object, meta, seen);
    else if (kind == TT_KUBE_DEPLOYMENT)
        follow_rollout(cluster, object, meta, seen, is_new && cluster->live);
    else
        follow_update(cluster, object, meta, seen, is_new);
    report_spec(cluster->tracker, object, meta, seen);
    if (kind != TT_KUBE_CRON_JOB)
        tt_saved_update(object);
}

void tt_kube_controllers_sweep(struct tt_kube_cluster *cluster, enum tt_kube_kind kind,
                               const struct tt_listing *listing) {
    TT_EACH (struct controller, object, &cluster->controllers->table) {
        if (object->kind != kind ||
            !tt_listing_misses(listing, object->seen_in, tt_table_key(object).data))
            continue;
        leave_job(cluster, object, false);
        tt_saved_remove(object);
    }
}
