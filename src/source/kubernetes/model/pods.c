#include "source/kubernetes/model/pods.h"

#include "source/kubernetes/decode/shortage.h"
#include "source/kubernetes/model/containers.h"
#include "source/kubernetes/model/endings.h"
#include "source/kubernetes/model/jobs.h"
#include "source/kubernetes/model/latecomers.h"
#include "source/kubernetes/model/names.h"
#include "source/kubernetes/model/readiness.h"
#include "source/kubernetes/model/runs.h"

#include <stdlib.h>

enum { MAX_HELD = 4096, MAX_REMOVED = 100000 };

/* A pod that was removed lately, so that a frame that comes again does not bring it back. */
struct removed_pod {
    struct tt_saved saved; /* keyed by a fingerprint of its unit's ID */
    bool is_stale;
};

struct arrival {
    enum tt_kube_news news;
    bool silent;
    uint32_t listing;
    struct tt_kube_unread unread;
    bool is_recalled; /* so it may stand for changes after its own version */
};

/* A record that waits for evidence, or behind an earlier one of its pod that does. */
struct held {
    struct held *next;
    struct tt_kube_pod pod;
    struct arrival arrival;
    int64_t due_at; /* steady time */
};

struct held_count {
    struct tt_entry entry; /* keyed by the unit's ID */
    size_t count;
};

struct tt_kube_pods {
    struct tt_kube_cluster *cluster;
    struct held *first_held, *last_held;
    size_t held;
    struct tt_table held_of;
    struct tt_rows *removed_pods;
    size_t removed; /* since the last ageing */

    /* Room for the pod in hand. */
    struct tt_kube_observation observation;
    struct tt_kube_name name;
    struct tt_buf id, labels;
};

struct tt_kube_pods *tt_kube_pods_new(struct tt_kube_cluster *cluster) {
    struct tt_kube_pods *pods = tt_alloc(sizeof *pods);
    static const struct tt_row_type type = {"removed pod", sizeof(struct removed_pod), 0};
    pods->cluster = cluster;
    pods->removed_pods = tt_shelf_open(tt_tracker_shelf(cluster->tracker), &type);
    tt_kube_latecomers_init(cluster);
    return pods;
}

static struct tt_text id_of(struct tt_kube_pods *pods, const struct tt_kube_pod *pod) {
    return tt_kube_unit_id(&pods->id, pod->meta.namespace, pod->meta.name, pod->meta.uid);
}

void tt_kube_pods_age(struct tt_kube_pods *pods) {
    TT_EACH (struct removed_pod, pod, &pods->removed_pods->table) {
        if (pod->is_stale)
            tt_saved_remove(pod);
        else
            pod->is_stale = true;
    }
    pods->removed = 0;
}

static struct tt_text short_id(struct tt_text id, uint64_t *room) {
    *room = tt_text_fingerprint(id);
    return (struct tt_text){(const char *)room, sizeof *room};
}

bool tt_kube_pods_was_removed(struct tt_kube_pods *pods, struct tt_text id) {
    uint64_t room;
    return tt_table_find(&pods->removed_pods->table, short_id(id, &room));
}

static size_t remove_unit(struct tt_kube_pods *pods, const struct tt_unit *unit,
                          struct tt_sighting how) {
    struct tt_kube_cluster *cluster = pods->cluster;
    uint64_t room;
    if (++pods->removed > MAX_REMOVED / 2)
        tt_kube_pods_age(pods);
    /* A pod that a list drops in silence may still be there: unreadable, or no longer watched. */
    if (!how.after_gap || !how.silent)
        tt_saved_update(tt_rows_ensure(pods->removed_pods, short_id(tt_table_key(unit), &room)));
    how.silent |= tt_kube_latecomers_forget(cluster, tt_table_key(unit));
    return tt_tracker_remove(cluster->tracker, unit, how);
}

/* The values of the labels that --label-tag names, a NUL between each two. */
static struct tt_text chosen_labels(struct tt_kube_pods *pods, const struct tt_kube_meta *meta) {
    size_t count = tt_chosen_keys_count(pods->cluster->scope.keys, TT_SCOPE_TASK);
    if (count == 0)
        return tt_text_of("");
    struct tt_text values[TT_MAX_CHOSEN] = {0};
    tt_kube_choose_labels(pods->cluster, TT_SCOPE_TASK, meta, values);
    return tt_buf_join(&pods->labels, values, count);
}

static void name_unit(struct tt_kube_pods *pods, const struct tt_kube_pod *pod,
                      const struct tt_kube_known_job *job, struct tt_observation *seen) {
    struct tt_kube_name *name = &pods->name;
    struct tt_text label = tt_kube_first_label(&pod->meta, pods->cluster->scope.job_labels);
    tt_kube_name_pod(pods->cluster, name, pod, job ? job->counted_as : NULL);
    seen->namespace = pod->meta.namespace;
    seen->job = tt_buf_text(&name->job);
    seen->group = tt_buf_text(&name->group);
    seen->job_kind = name->kind;
    seen->run = job ? tt_kube_job_run(job) : tt_kube_run_of(&pod->meta);
    seen->recurs = job && name->recurs;
    if (job && job->name) {
        seen->recurs = job->recurs;
        seen->job = tt_text_of(job->counted_as);
        seen->group = tt_kube_job_group(job);
    }
    if (label.len)
        seen->job = label;
}

/* Its names are worked out only if this process has not met it before. */
static void describe(struct tt_kube_pods *pods, const struct tt_kube_pod *pod,
                     const struct tt_kube_known_job *job, const struct tt_unit *unit,
                     struct tt_observation *seen) {
    if (!unit || !unit->seen_in)
        name_unit(pods, pod, job, seen);
    seen->node_id = seen->node_name = pod->node.len ? pod->node : tt_text_of("");
    seen->stop_by = pod->meta.deleted_at;
    tt_kube_describe_readiness(pods->cluster, pod, unit, seen);
    if (pod->node.len || pod->meta.deleted_at || pod->failed || pod->succeeded ||
        pod->has_scheduling_gate)
        return;
    if (pod->unschedulable) {
        seen->shortage = tt_kube_shortage(pod->unschedulable_message);
        seen->shortage_message = pod->unschedulable_message;
        seen->unplaced_since = pod->unschedulable_since;
    } else {
        /* Nothing dates the lifting of a gate, so it is taken to be news. */
        seen->queued_at = TT_MAX(pod->meta.created_at,
                                 pod->was_gated ? tt_kube_cluster_present(pods->cluster) : 0);
    }
}

/* The state file does not keep this, so it is learnt from a record that is no news too. */
static void follow_owner(struct tt_kube_pods *pods, const struct tt_unit *unit,
                         const struct tt_kube_pod *pod, struct tt_kube_known_job *job) {
    if (job)
        tt_kube_jobs_see_pod(pods->cluster, job, unit);
    else if (pod->policy != TT_KUBE_ALWAYS && pod->meta.owner_kind.len)
        tt_kube_runs_see_pod(pods->cluster, &pod->meta, unit);
    else if (pod->policy != TT_KUBE_ALWAYS)
        tt_tracker_infer_submission(unit->group->job, unit->created_at);
}

/* The state file does not keep this either. */
static void describe_waits(struct tt_kube_pods *pods, const struct tt_unit *unit,
                           const struct tt_kube_pod *pod) {
    for (size_t i = 0; i < pod->containers.count; i++) {
        const struct tt_kube_container *container = &pod->containers.items[i];
        tt_tracker_describe_wait(
            pods->cluster->tracker, unit,
            &(struct tt_wait_report){.task = container->name,
                                     .image = container->image,
                                     .message = container->state.message,
                                     .state = container->state.waits_as,
                                     .is_unfetched = tt_kube_waits_for_pull(&container->state)});
    }
}

static void describe_release(const struct tt_unit *unit, const struct tt_kube_pod *pod) {
    struct tt_text version = tt_kube_label(&pod->meta, "pod-template-hash"), image = {0};
    for (size_t i = 0; i < pod->containers.count && !image.len; i++)
        if (!pod->containers.items[i].is_init)
            image = pod->containers.items[i].image;
    tt_tracker_see_release(
        unit, version.len ? version : tt_kube_label(&pod->meta, "controller-revision-hash"), image);
}

static void confirm(struct tt_kube_pods *pods, const struct tt_unit *unit,
                    const struct tt_kube_pod *pod, struct tt_kube_known_job *job,
                    uint32_t listing) {
    struct tt_text labels = chosen_labels(pods, &pod->meta);
    for (size_t i = 0; labels.len && i < unit->task_count; i++)
        tt_tracker_relabel(pods->cluster->tracker, &unit->tasks[i], labels);
    struct tt_observation seen = {0};
    describe(pods, pod, job, unit, &seen);
    tt_tracker_confirm(pods->cluster->tracker, unit, listing, &seen);
    describe_waits(pods, unit, pod);
    describe_release(unit, pod);
    follow_owner(pods, unit, pod, job);
}

/* A live list is the present even at a lower version, as after etcd has been restored. */
static bool is_repeat(const struct tt_kube_pods *pods, const struct tt_unit *unit, uint64_t version,
                      enum tt_kube_news news) {
    if (version == 0 || news == TT_KUBE_DELETED)
        return false;
    bool is_present =
        pods->cluster->live && news == TT_KUBE_LISTED && !pods->cluster->exact_version;
    return version == unit->version || (version < unit->version && !is_present);
}

static bool lacks_evidence(const struct tt_kube_pods *pods, const struct tt_unit *unit,
                           const struct tt_kube_known_job *job) {
    const bool *refused = pods->cluster->refused;
    /* A new pod waits for its Job too, since that has its name. */
    bool wants_job = job && (pods->observation.wants_job || (!unit && !job->name));
    return (wants_job && !refused[TT_KUBE_JOB]) ||
           (pods->observation.wants_event && !refused[TT_KUBE_EVENT]);
}

static struct tt_position position_of(const struct tt_unit *unit, struct arrival arrival,
                                      uint64_t version) {
    struct tt_kube_unread unread = arrival.unread;
    if (arrival.news == TT_KUBE_ADDED)
        unread.until = 0;
    else if (unread.damaged_list > (unit ? unit->seen_in : 0))
        unread = (struct tt_kube_unread){.until = TT_MAX(unread.until, version)};
    return tt_kube_position_of(unread, unit ? unit->version : 0, arrival.is_recalled ? 0 : version);
}

/* False, with nothing counted, if the record may wait and had better. */
static bool take(struct tt_kube_pods *pods, const struct tt_kube_pod *pod, struct arrival arrival,
                 bool may_wait) {
    struct tt_kube_cluster *cluster = pods->cluster;
    struct tt_text id = id_of(pods, pod);
    const struct tt_unit *unit = tt_tracker_find(cluster->tracker, id);
    if (!unit && cluster->live && arrival.news == TT_KUBE_LISTED && !cluster->exact_version)
        tt_kube_latecomers_see_listed(cluster, id, pod, tt_kube_pods_was_removed(pods, id));
    bool was_counted = tt_kube_latecomers_was_counted(cluster, id, pod);
    if (!unit && !arrival.silent && !was_counted && tt_kube_pods_was_removed(pods, id))
        return true;
    arrival.silent |= was_counted || (!unit && arrival.news != TT_KUBE_ADDED &&
                                      tt_kube_latecomers_was_unread(cluster, pod));
    arrival.silent |= tt_kube_latecomers_see_mirror(cluster, id, pod);
    tt_kube_nodes_see_shutdown(cluster, pod->node, tt_kube_shutdown_shown_by(pod), false);
    struct tt_kube_known_job *job = tt_kube_job_of(cluster, &pod->meta);
    uint64_t version = tt_kube_version_number(pod->meta.version);
    if (unit && is_repeat(pods, unit, version, arrival.news)) {
        if (version == unit->version)
            confirm(pods, unit, pod, job, arrival.listing);
        else if (unit->seen_in)
            tt_tracker_confirm(cluster->tracker, unit, arrival.listing, NULL);
        return true;
    }
    tt_kube_observe(&pods->observation, &(struct tt_kube_pod_context){
                                            .pod = pod,
                                            .deleted = arrival.news == TT_KUBE_DELETED,
                                            .unit = unit,
                                            .cluster = cluster,
                                            .job_outcome = job ? job->outcome : TT_KUBE_UNDECIDED,
                                            .job_decided_at = job ? job->decided_at : 0});
    if (may_wait && !arrival.silent && lacks_evidence(pods, unit, job))
        return false;

    struct tt_observation *seen = &pods->observation.seen;
    struct tt_text labels = chosen_labels(pods, &pod->meta);
    seen->id = id;
    for (size_t i = 0; i < seen->task_count; i++)
        pods->observation.reports.items[i].labels = labels;
    describe(pods, pod, job, unit, seen);
    for (size_t i = 0; !unit && i < seen->task_count; i++)
        pods->observation.reports.items[i].name =
            tt_kube_task_name(pod, seen->tasks[i].name, NULL, seen->job);
    struct tt_sighting how = {.silent = arrival.silent,
                              .position = position_of(unit, arrival, version),
                              .listing = arrival.listing};
    unit = unit ? unit : tt_tracker_add(cluster->tracker, seen);
    tt_tracker_observe(cluster->tracker, unit, seen, how);
    describe_waits(pods, unit, pod);
    describe_release(unit, pod);
    follow_owner(pods, unit, pod, job);
    if (arrival.news == TT_KUBE_DELETED)
        remove_unit(pods, unit, how);
    return true;
}

static void release_first(struct tt_kube_pods *pods) {
    struct held *held = pods->first_held;
    pods->first_held = held->next;
    pods->held--;
    struct held_count *of_pod = tt_table_find(&pods->held_of, id_of(pods, &held->pod));
    if (--of_pod->count == 0)
        tt_table_remove(&pods->held_of, of_pod);
    take(pods, &held->pod, held->arrival, false);
    tt_kube_pod_free(&held->pod);
    free(held);
}

static void hold(struct tt_kube_pods *pods, const struct tt_kube_pod *pod, struct arrival arrival) {
    struct held *held = tt_alloc(sizeof *held);
    tt_kube_pod_copy(&held->pod, pod);
    held->arrival = arrival;
    held->due_at = tt_clock_steady() + TT_KUBE_PATIENCE;
    *(pods->first_held ? &pods->last_held->next : &pods->first_held) = held;
    pods->last_held = held;
    struct held_count *of_pod = tt_table_ensure(&pods->held_of, id_of(pods, pod), sizeof *of_pod);
    of_pod->count++;
    if (++pods->held > MAX_HELD)
        release_first(pods);
}

void tt_kube_pods_apply(struct tt_kube_pods *pods, const struct tt_kube_pod *pod,
                        enum tt_kube_news news) {
    struct tt_kube_cluster *cluster = pods->cluster;
    struct arrival arrival = {.news = news,
                              .silent =
                                  news == TT_KUBE_LISTED && tt_kube_cluster_reads_the_past(cluster),
                              .listing = tt_listing_latest(cluster->tracker, TT_KIND_UNIT),
                              .unread = cluster->unread};
    bool is_behind = pods->held && tt_table_find(&pods->held_of, id_of(pods, pod));
    if (is_behind || !take(pods, pod, arrival, cluster->live))
        hold(pods, pod, arrival);
}

void tt_kube_pods_recall(struct tt_kube_pods *pods, const struct tt_kube_pod *pod,
                         struct tt_kube_unread unread, bool has_ended) {
    struct arrival arrival = {.news = has_ended ? TT_KUBE_DELETED : TT_KUBE_CHANGED,
                              .unread = unread,
                              .is_recalled = true};
    take(pods, pod, arrival, false);
}

void tt_kube_pods_release(struct tt_kube_pods *pods, int64_t due_by) {
    while (pods->first_held && pods->first_held->due_at <= due_by)
        release_first(pods);
}

uint64_t tt_kube_pods_oldest_held(const struct tt_kube_pods *pods) {
    uint64_t oldest = 0;
    for (const struct held *held = pods->first_held; held; held = held->next) {
        uint64_t version = tt_kube_version_number(held->pod.meta.version);
        if (version && (!oldest || version < oldest))
            oldest = version;
    }
    return oldest;
}

size_t tt_kube_pods_sweep(struct tt_kube_pods *pods, const struct tt_listing *listing,
                          uint64_t as_of) {
    struct tt_kube_cluster *cluster = pods->cluster;
    /* Jobs and Events are listed before pods, and the list must be whole when it has ended. */
    tt_kube_pods_release(pods, INT64_MAX);
    struct tt_sighting how = {.silent = tt_kube_cluster_reads_the_past(cluster), .after_gap = true};
    size_t unseen_ends = 0;
    TT_EACH (const struct tt_unit, unit, tt_tracker_units(cluster->tracker)) {
        if (unit->seen_in >= listing->number)
            continue;
        /* The state file may be from a run that watched more namespaces. */
        bool is_dropped = !tt_kube_cluster_covers(cluster, tt_text_of(unit->group->job->namespace));
        if (!is_dropped && (unit->version > as_of || !tt_listing_lacks(listing, unit)))
            continue;
        struct tt_sighting of_unit = how;
        of_unit.silent |= is_dropped;
        of_unit.position = position_of(unit, (struct arrival){.unread = cluster->unread}, 0);
        unseen_ends += remove_unit(pods, unit, of_unit);
    }
    return unseen_ends;
}

void tt_kube_pods_free(struct tt_kube_pods *pods) {
    tt_kube_pods_release(pods, INT64_MAX);
    tt_kube_observation_free(&pods->observation);
    tt_kube_name_free(&pods->name);
    tt_buf_free(&pods->id);
    tt_buf_free(&pods->labels);
    free(pods);
}
