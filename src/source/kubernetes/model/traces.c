#include "source/kubernetes/model/traces.h"

#include "source/kubernetes/model/jobs.h"
#include "source/kubernetes/model/names.h"
#include "source/kubernetes/model/pods.h"

#include <stdlib.h>

enum { MAX_PODS = 20000, MAX_OWNED_PODS = 100000 };

/* What the Events of a Job say. They outlast it. */
struct job_trace {
    struct tt_entry entry; /* keyed by UID */
    char *name;
    int64_t pods_made;
    enum tt_kube_outcome outcome;
    int64_t decided_at;
};

struct owned_pod {
    struct tt_entry entry; /* keyed by namespace and name, since the Event has no UID of it */
    struct job_trace *job;
    int64_t created_at;
};

static struct tt_kube_missing_pod *add_pod(struct tt_kube_traces *traces, struct tt_text id,
                                           uint64_t version) {
    if (tt_table_count(&traces->pods) >= MAX_PODS)
        return NULL;
    struct tt_kube_missing_pod *pod = tt_table_add(&traces->pods, id, sizeof *pod);
    pod->version = version;
    pod->uid = tt_table_key(pod);
    tt_text_split(&pod->uid, '/', &pod->namespace);
    tt_text_split(&pod->uid, '/', &pod->name);
    return pod;
}

static bool has_ended(const struct tt_unit *unit) {
    for (size_t i = 0; i < unit->task_count; i++)
        if (unit->tasks[i].phase != TT_PHASE_DEAD)
            return false;
    return true;
}

void tt_kube_traces_init(struct tt_kube_traces *traces, struct tt_kube_cluster *cluster,
                         struct tt_kube_gap gap) {
    *traces = (struct tt_kube_traces){.cluster = cluster, .gap = gap};
    /* A listed pod that still waits for evidence has no unit yet, and would pass for missing. */
    tt_kube_pods_release(cluster->pods, INT64_MAX);
    TT_EACH (const struct tt_unit, unit, tt_tracker_units(cluster->tracker))
        if (tt_listing_lacks(&(struct tt_listing){TT_KIND_UNIT, gap.mark, gap.namespace, NULL},
                             unit) &&
            !has_ended(unit) &&
            tt_kube_cluster_covers(cluster, tt_text_of(unit->group->job->namespace)))
            add_pod(traces, tt_table_key(unit), unit->version);
}

void tt_kube_traces_free(struct tt_kube_traces *traces) {
    TT_EACH (struct tt_kube_missing_pod, pod, &traces->pods) {
        free(pod->container);
        free(pod->node);
    }
    TT_EACH (struct job_trace, job, &traces->jobs)
        free(job->name);
    tt_table_clear(&traces->pods);
    tt_table_clear(&traces->jobs);
    tt_table_clear(&traces->owned);
}

/*
 * Events last an hour, so most are of pods that were counted and forgotten long ago. But one that
 * existed at a version in the gap cannot have been seen to go before it.
 */
static bool came_in_the_gap(const struct tt_kube_traces *traces, struct tt_text id,
                            uint64_t version) {
    return traces->gap.after && version > traces->gap.after && version <= traces->gap.until &&
           !tt_tracker_find(traces->cluster->tracker, id) &&
           !tt_kube_pods_was_removed(traces->cluster->pods, id);
}

static void add_pod_event(struct tt_kube_traces *traces, struct tt_text namespace,
                          const struct tt_kube_event *event) {
    struct tt_text id = tt_kube_unit_id(&traces->cluster->key, namespace, event->name, event->uid);
    struct tt_kube_missing_pod *pod = tt_table_find(&traces->pods, id);
    if (!pod && came_in_the_gap(traces, id, event->version))
        pod = add_pod(traces, id, event->version);
    if (!pod)
        return;
    /* A late Event can name the very version that removed the pod. */
    if (event->version)
        pod->version = TT_MIN(pod->version, event->version);
    pod->was_stopped |= event->step == TT_KUBE_STOPPING;
    pod->had_fault |= event->step == TT_KUBE_FAULT;
    if (event->step != TT_KUBE_STARTED)
        return;
    pod->starts += TT_MAX(event->count, 1);
    pod->started_at = event->first_at;
    tt_text_store(&pod->container, event->container);
    tt_text_store(&pod->node, event->host);
}

static struct tt_text owned_key(struct tt_kube_traces *traces, struct tt_text namespace,
                                struct tt_text name) {
    return tt_kube_unit_id(&traces->cluster->key, namespace, name, tt_text_of(""));
}

static void add_job_event(struct tt_kube_traces *traces, struct tt_text namespace,
                          const struct tt_kube_event *event) {
    if (tt_table_count(&traces->owned) + tt_table_count(&traces->jobs) >= MAX_OWNED_PODS)
        return;
    struct job_trace *job = tt_table_ensure(&traces->jobs, event->uid, sizeof *job);
    tt_text_store(&job->name, event->name);
    if (event->outcome) {
        job->outcome = event->outcome;
        job->decided_at = event->first_at;
    }
    if (event->step != TT_KUBE_MADE_POD)
        return;
    job->pods_made += TT_MAX(event->count, 1);
    struct owned_pod *owned = tt_table_ensure(
        &traces->owned, owned_key(traces, namespace, event->made_pod), sizeof *owned);
    owned->job = job;
    owned->created_at = event->last_at;
}

void tt_kube_traces_add_event(struct tt_kube_traces *traces, struct tt_text namespace,
                              const struct tt_kube_event *event) {
    if (event->about == TT_KUBE_POD)
        add_pod_event(traces, namespace, event);
    else if (event->about == TT_KUBE_JOB && (event->outcome || event->step == TT_KUBE_MADE_POD))
        add_job_event(traces, namespace, event);
}

/* A Job that came and went too is known only by its Events. */
static struct tt_kube_known_job *job_of(struct tt_kube_traces *traces,
                                        const struct tt_kube_pod *pod) {
    struct tt_kube_known_job *job = tt_kube_job_of(traces->cluster, &pod->meta);
    const struct job_trace *trace = job ? tt_table_find(&traces->jobs, tt_table_key(job)) : NULL;
    if (trace && !job->outcome) {
        job->outcome = trace->outcome;
        job->decided_at = trace->decided_at;
    }
    return job;
}

void tt_kube_traces_count(struct tt_kube_traces *traces, struct tt_kube_missing_pod *missing,
                          const struct tt_kube_pod *state, bool is_last) {
    job_of(traces, state);
    tt_kube_pods_recall(traces->cluster->pods, state, traces->gap.unread, is_last);
    missing->is_counted = is_last;
}

/*
 * How a pod of a Job ended, or TT_REASON_NONE if nothing proves that. A Job's status counts a pod
 * that someone deleted as failed, so that is believed only of one that the kubelet did not stop.
 */
static enum tt_reason proven_end(const struct tt_kube_missing_pod *pod,
                                 const struct tt_kube_known_job *job, bool is_only_pod) {
    if (pod->had_fault)
        return TT_REASON_NONE;
    if (pod->was_stopped)
        return is_only_pod && job->outcome == TT_KUBE_TIMED_OUT ? TT_REASON_TIMEOUT
                                                                : TT_REASON_NONE;
    if (job->outcome == TT_KUBE_SUCCEEDED && (is_only_pod || (job->succeeded && !job->failed)))
        return TT_REASON_FINISHED;
    /* The status of a Job that is undecided may not have this pod in it yet. */
    bool all_failed =
        job->outcome == TT_KUBE_GAVE_UP && (is_only_pod || (job->failed && !job->succeeded));
    return all_failed ? TT_REASON_UNKNOWN : TT_REASON_NONE;
}

/* Writes the pod as its Events show it. With several starts, nothing says which run ended how. */
static void count_by_events(struct tt_kube_traces *traces, struct tt_kube_missing_pod *missing) {
    const struct owned_pod *owned =
        tt_table_find(&traces->owned, owned_key(traces, missing->namespace, missing->name));
    if (!owned || missing->starts != 1)
        return;
    struct tt_kube_container container = {
        .name = tt_text_of(missing->container),
        .state = {.is = TT_KUBE_RUNNING, .started_at = missing->started_at}};
    struct tt_kube_pod pod = {.meta = {.uid = missing->uid,
                                       .name = missing->name,
                                       .namespace = missing->namespace,
                                       .owner_kind = tt_text_of("Job"),
                                       .owner_name = tt_text_of(owned->job->name),
                                       .owner_uid = tt_table_key(owned->job),
                                       .created_at = owned->created_at},
                              .node = tt_text_of(missing->node),
                              .policy = TT_KUBE_NEVER,
                              .containers = {.items = &container, .count = 1}};
    const struct tt_kube_known_job *job = job_of(traces, &pod);
    bool is_known = tt_tracker_find(traces->cluster->tracker, tt_table_key(missing));
    /* Only the pod or its Job has the label that would name it. */
    const struct tt_names *labels = traces->cluster->scope.job_labels;
    if (!is_known && !job->name && labels && labels->list.count)
        return;
    pod.verdict = proven_end(missing, job, owned->job->pods_made == 1);
    pod.changed_at = pod.verdict ? job->decided_at : 0;
    tt_kube_pods_recall(traces->cluster->pods, &pod, traces->gap.unread,
                        pod.verdict != TT_REASON_NONE);
}

void tt_kube_traces_count_the_rest(struct tt_kube_traces *traces) {
    TT_EACH (struct tt_kube_missing_pod, pod, &traces->pods)
        if (!pod->is_counted)
            count_by_events(traces, pod);
}
