#include "source/nomad/model/outcomes.h"

#include <stdlib.h>

/* Without a list, so many of each kind are remembered as counted. */
enum { KEPT_WITHOUT_LIST = 200 };

struct share {
    struct tt_group *group; /* held */
    uint32_t count;
};

/* What one job waits to place, by its newest evaluation that tells. */
struct shortfall {
    struct tt_entry entry;
    uint64_t created_version, version;
    uint32_t seen_in;
    TT_VECTOR(struct share) shares;
};

static const char *topic_of(enum tt_nomad_kind kind) {
    return kind == TT_NOMAD_EVALUATION ? "evaluations" : "deployments";
}

/* Stored one higher, so that 0 can mean "nothing counts yet". */
static uint64_t first_countable(struct tt_nomad_cluster *cluster, enum tt_nomad_kind kind) {
    int64_t stored =
        tt_kv_get(tt_tracker_kv(cluster->tracker), tt_nomad_indexes, tt_text_of(topic_of(kind)));
    return stored ? (uint64_t)stored : UINT64_MAX;
}

static void set_first_countable(struct tt_nomad_cluster *cluster, enum tt_nomad_kind kind,
                                uint64_t version) {
    tt_kv_set(tt_tracker_kv(cluster->tracker), tt_nomad_indexes, tt_text_of(topic_of(kind)),
              (int64_t)version);
}

/* True once for each object, and never for one from before the latest list. */
static bool is_news(struct tt_nomad_cluster *cluster, const struct tt_nomad_record *record) {
    const struct tt_nomad_object *object = &record->object;
    struct tt_kv *kv = tt_tracker_kv(cluster->tracker);
    bool known = tt_kv_find(kv, topic_of(record->kind), object->id);
    tt_kv_set(kv, topic_of(record->kind), object->id, (int64_t)object->version)->seen_in =
        cluster->generation;
    return !known && object->version >= first_countable(cluster, record->kind);
}

static struct tt_job *job_of(struct tt_nomad_cluster *cluster,
                             const struct tt_nomad_object *object) {
    return tt_directory_job(tt_tracker_directory(cluster->tracker), object->namespace,
                            tt_nomad_parent(object->job_id));
}

static void count(struct tt_nomad_cluster *cluster, const struct tt_nomad_object *object,
                  bool from_list, struct tt_transition transition) {
    transition.amount = 1;
    transition.time = object->time;
    transition.position =
        (struct tt_position){.earliest = from_list ? object->created_version : object->version,
                             .latest = object->version};
    bool failed = transition.metric == TT_PLACEMENT_FAILED || tt_text_is(object->status, "failed");
    if (failed && tt_tracker_wants_details(cluster->tracker))
        transition.detail = tt_detail_new(object->id, object->description);
    tt_tracker_count(cluster->tracker, &transition);
}

static void follow_deployment(struct tt_job *job, const struct tt_nomad_object *seen,
                              bool rollback) {
    struct tt_deployment *known = &job->deployment;
    /* A deployment that has ended never runs again, whatever a stale list says. */
    if (seen->created_version < known->version ||
        (seen->created_version == known->version && known->state > TT_DEPLOYMENT_RUNNING))
        return;
    *known = (struct tt_deployment){TT_DEPLOYMENT_RUNNING, seen->is_update, seen->created_version};
    if (tt_text_is(seen->status, "failed"))
        known->state = rollback ? TT_DEPLOYMENT_SETTLED : TT_DEPLOYMENT_FAILED;
    else if (tt_text_is(seen->status, "successful") || tt_text_is(seen->status, "cancelled"))
        known->state = TT_DEPLOYMENT_SETTLED;
}

static void apply_deployment(struct tt_nomad_cluster *cluster, const struct tt_nomad_record *record,
                             bool from_list) {
    static const char *const ends[] = {"successful", "failed", "cancelled"};
    const struct tt_nomad_object *deployment = &record->object;
    bool rollback = tt_text_has(deployment->description, " - rolling back");
    follow_deployment(job_of(cluster, deployment), deployment, rollback);
    for (size_t i = 0; i < TT_COUNT_OF(ends); i++)
        if (tt_text_is(deployment->status, ends[i]) && is_news(cluster, record))
            count(cluster, deployment, from_list,
                  (struct tt_transition){.metric = TT_DEPLOYMENT_FINISHED,
                                         .outcome = ends[i],
                                         .flag = rollback,
                                         .subject.job = job_of(cluster, deployment)});
}

static void clear_shares(struct shortfall *shortfall) {
    while (shortfall->shares.count) {
        struct share *share = &shortfall->shares.items[--shortfall->shares.count];
        share->group->unplaced -= share->count;
        share->group->holds--;
    }
}

static void remove_shortfall(struct tt_nomad_cluster *cluster, struct shortfall *shortfall) {
    clear_shares(shortfall);
    free(shortfall->shares.items);
    tt_table_remove(&cluster->shortfalls, shortfall);
}

static bool is_system(const struct tt_nomad_object *evaluation) {
    return tt_text_starts(evaluation->type, "sys");
}

/*
 * A system job runs on the nodes that its constraints allow. Nomad lists the others as failures,
 * but queues nothing for them.
 */
static bool failed_to_place(const struct tt_nomad_object *evaluation,
                            const struct tt_nomad_group *group) {
    return group->shortage &&
           !(is_system(evaluation) && group->only_filtered && group->queued == 0);
}

static uint32_t unplaced_count(const struct tt_nomad_object *evaluation,
                               const struct tt_nomad_group *group) {
    if (is_system(evaluation) && !failed_to_place(evaluation, group))
        return 0;
    /* A partial placement updates the queued counts, and leaves the failures as they were. */
    return evaluation->has_groups ? group->queued : group->count;
}

static void add_shares(struct tt_nomad_cluster *cluster, struct shortfall *shortfall,
                       const struct tt_nomad_record *record) {
    for (size_t i = 0; i < record->groups.count; i++) {
        const struct tt_nomad_group *seen = &record->groups.items[i];
        struct tt_group *group = tt_directory_group(tt_tracker_directory(cluster->tracker),
                                                    job_of(cluster, &record->object), seen->name);
        struct share share = {group, unplaced_count(&record->object, seen)};
        if (share.count == 0)
            continue;
        group->shortage = seen->shortage ? seen->shortage : "unknown";
        group->unplaced_since = record->object.time;
        group->holds++;
        group->unplaced += share.count;
        *TT_PUSH(shortfall->shares) = share;
    }
}

/* NULL if the job has none, and this evaluation is not to begin one. */
static struct shortfall *shortfall_of(struct tt_nomad_cluster *cluster,
                                      const struct tt_nomad_object *evaluation, bool may_begin) {
    if (!may_begin && !cluster->shortfalls.head)
        return NULL;
    struct tt_buf key = {0};
    tt_buf_printf(&key, "%.*s %.*s", TT_TEXT_ARGS(evaluation->namespace),
                  TT_TEXT_ARGS(evaluation->job_id));
    struct shortfall *shortfall =
        may_begin ? tt_table_ensure(&cluster->shortfalls, tt_buf_text(&key), sizeof *shortfall)
                  : tt_table_find(&cluster->shortfalls, tt_buf_text(&key));
    tt_buf_free(&key);
    return shortfall;
}

/* The stream repeats old evaluations, which a list has since shown to be over. */
static bool is_current(struct tt_nomad_cluster *cluster, const struct tt_nomad_object *evaluation,
                       bool from_list) {
    uint64_t first_new = first_countable(cluster, TT_NOMAD_EVALUATION);
    return from_list || first_new == UINT64_MAX || evaluation->version >= first_new;
}

static void follow_blocking(struct tt_nomad_cluster *cluster, const struct tt_nomad_record *record,
                            bool from_list) {
    const struct tt_nomad_object *evaluation = &record->object;
    bool blocked = tt_text_is(evaluation->status, "blocked");
    struct shortfall *shortfall =
        shortfall_of(cluster, evaluation, blocked && is_current(cluster, evaluation, from_list));
    if (!shortfall)
        return;
    bool same = evaluation->created_version == shortfall->created_version;
    bool newer = same ? evaluation->version >= shortfall->version
                      : blocked && (evaluation->created_version > shortfall->created_version ||
                                    (from_list && !shortfall->shares.count));
    if (!newer)
        return;
    clear_shares(shortfall);
    shortfall->created_version = evaluation->created_version;
    shortfall->version = evaluation->version;
    shortfall->seen_in = blocked ? cluster->generation : 0;
    if (blocked)
        add_shares(cluster, shortfall, record);
}

/*
 * A system job's blocked evaluation is made at the first node that has no room, and knows of that
 * one only. The evaluation that made it goes on through all nodes, and is complete a moment later
 * with the whole count. So the newest of either sort tells how many are missed, while it takes a
 * blocked one to show, after a list, that any still are.
 */
static void follow_missed_nodes(struct tt_nomad_cluster *cluster,
                                const struct tt_nomad_record *record, bool from_list) {
    const struct tt_nomad_object *evaluation = &record->object;
    bool blocked = tt_text_is(evaluation->status, "blocked");
    if ((!blocked && !tt_text_is(evaluation->status, "complete")) ||
        !is_current(cluster, evaluation, from_list))
        return;
    struct shortfall *shortfall = shortfall_of(cluster, evaluation, true);
    if (blocked)
        shortfall->seen_in = cluster->generation;
    if (evaluation->version < shortfall->version)
        return;
    clear_shares(shortfall);
    shortfall->version = evaluation->version;
    add_shares(cluster, shortfall, record);
}

static void apply_evaluation(struct tt_nomad_cluster *cluster, const struct tt_nomad_record *record,
                             bool from_list) {
    const struct tt_nomad_object *evaluation = &record->object;
    if (is_system(evaluation))
        follow_missed_nodes(cluster, record, from_list);
    else
        follow_blocking(cluster, record, from_list);
    bool any_shortage = false;
    for (size_t i = 0; i < record->groups.count; i++)
        any_shortage |= failed_to_place(evaluation, &record->groups.items[i]);
    /* A blocked evaluation only repeats the failures of the one that made it. */
    bool ran =
        tt_text_is(evaluation->status, "complete") || tt_text_is(evaluation->status, "failed");
    if (!ran || !any_shortage || !is_news(cluster, record))
        return;
    for (const struct tt_nomad_group *seen = record->groups.items;
         seen < record->groups.items + record->groups.count; seen++) {
        if (!failed_to_place(evaluation, seen))
            continue;
        struct tt_group *group = tt_directory_group(tt_tracker_directory(cluster->tracker),
                                                    job_of(cluster, evaluation), seen->name);
        count(cluster, evaluation, from_list,
              (struct tt_transition){.metric = TT_PLACEMENT_FAILED,
                                     .outcome = seen->shortage,
                                     .subject.group = group});
    }
}

void tt_nomad_apply_outcome(struct tt_nomad_cluster *cluster, const struct tt_nomad_record *record,
                            bool from_list) {
    if (record->kind == TT_NOMAD_EVALUATION)
        apply_evaluation(cluster, record, from_list);
    else
        apply_deployment(cluster, record, from_list);
}

void tt_nomad_outcomes_listed(struct tt_nomad_cluster *cluster, enum tt_nomad_kind kind,
                              uint64_t index) {
    TT_EACH (struct tt_kv_pair, pair, &tt_tracker_kv(cluster->tracker)->table)
        if (tt_kv_is_about(pair, topic_of(kind)) && pair->seen_in != cluster->generation &&
            (uint64_t)pair->value <= index)
            tt_kv_remove(tt_tracker_kv(cluster->tracker), pair);
    TT_EACH (struct shortfall, shortfall, &cluster->shortfalls)
        if (kind == TT_NOMAD_EVALUATION && shortfall->seen_in != cluster->generation &&
            shortfall->version <= index)
            remove_shortfall(cluster, shortfall);
    uint64_t first = first_countable(cluster, kind);
    set_first_countable(cluster, kind, first == UINT64_MAX ? index + 1 : TT_MAX(first, index + 1));
}

void tt_nomad_outcomes_count_from(struct tt_nomad_cluster *cluster, enum tt_nomad_kind kind,
                                  uint64_t index) {
    if (first_countable(cluster, kind) == UINT64_MAX)
        set_first_countable(cluster, kind, index + 1);
}

void tt_nomad_outcomes_trim(struct tt_nomad_cluster *cluster, enum tt_nomad_kind kind) {
    struct tt_kv *kv = tt_tracker_kv(cluster->tracker);
    size_t kept = 0;
    TT_EACH (struct tt_kv_pair, pair, &kv->table)
        kept += tt_kv_is_about(pair, topic_of(kind));
    uint64_t first = first_countable(cluster, kind);
    TT_EACH (struct tt_kv_pair, pair, &kv->table) {
        if (kept <= KEPT_WITHOUT_LIST || !tt_kv_is_about(pair, topic_of(kind)))
            continue;
        /* What is forgotten must not count again if the stream repeats it. */
        first = TT_MAX(first, (uint64_t)pair->value + 1);
        tt_kv_remove(kv, pair);
        kept--;
    }
    if (first != UINT64_MAX)
        set_first_countable(cluster, kind, first);
    TT_EACH (struct shortfall, shortfall, &cluster->shortfalls)
        if (!shortfall->shares.count && shortfall->version < first)
            remove_shortfall(cluster, shortfall);
}

void tt_nomad_outcomes_forget_floors(struct tt_nomad_cluster *cluster) {
    set_first_countable(cluster, TT_NOMAD_EVALUATION, 0);
    set_first_countable(cluster, TT_NOMAD_DEPLOYMENT, 0);
}

void tt_nomad_outcomes_free(struct tt_nomad_cluster *cluster) {
    TT_EACH (struct shortfall, shortfall, &cluster->shortfalls)
        remove_shortfall(cluster, shortfall);
}
