/* One entry of the history for each problem, from its opening to its end. */
#include "app/daemon/recorder.h"

#include "tasktally/view/json.h"

#include <stdlib.h>

/* With more problems than this, one whose counts alone have changed waits for a while. */
enum { FEW_PROBLEMS = 200 };

#define REFRESH_IN_A_STORM TT_MINUTE
#define LONGEST_RELAPSE (15 * TT_MINUTE) /* the judge has forgotten a closed problem by then */

struct incident {
    struct tt_entry entry;  /* keyed by the problem's `id` */
    struct tt_buf key;      /* in the history: that `id` as text, then the problem's first key */
    char *best;             /* its entry as JSON text, which is smaller; or NULL */
    uint64_t shape, counts; /* fingerprints of the finding that was last described */
    int64_t described_at, closed_at;
    bool is_written; /* it is more than a blip */
    bool is_shortfall;
};

static struct tt_text bytes_of(const void *value, size_t size) {
    return (struct tt_text){value, size};
}

static void keep(struct incident *incident, const json_t *entry) {
    free(incident->best);
    incident->best = tt_need(json_dumps(entry, JSON_COMPACT));
}

static json_t *best_of(const struct incident *incident) {
    return incident->best ? tt_need(json_loads(incident->best, JSON_ALLOW_NUL, NULL)) : NULL;
}

/* Takes over the entry. */
static void put(struct tt_recorded *cluster, struct incident *incident, json_t *entry) {
    incident->is_written = true;
    tt_history_put(cluster->recorder->history, tt_buf_text(&incident->key), entry);
}

static void recall(void *context, struct tt_text key, json_t *entry) {
    struct tt_recorder *recorder = context;
    struct tt_recorded *cluster = tt_recorder_cluster_of(recorder, entry);
    int64_t id = (int64_t)strtoull(key.data, NULL, 16), since = tt_entry_time(entry, "since");
    struct tt_text own_key = key, id_text;
    tt_text_split(&own_key, ' ', &id_text);
    if (!cluster || !id || !own_key.len) { /* its scheduler is no longer watched */
        json_t *ended = json_copy(entry);
        tt_entry_set_time(ended, "until",
                          TT_MAX(since, tt_history_health(recorder->history).watched_until));
        json_object_set_new(ended, "ended", json_string(tt_problem_end_name(TT_REMOVED)));
        tt_history_put(recorder->history, key, ended);
        return;
    }
    tt_problems_recall(&cluster->watched->judge->problems, own_key, id, since);
    struct incident *incident =
        tt_table_ensure(&cluster->incidents, bytes_of(&id, sizeof id), sizeof *incident);
    tt_buf_set(&incident->key, key);
    incident->is_written = true;
    keep(incident, entry);
}

void tt_incidents_recall(struct tt_recorder *recorder) {
    tt_history_each_open(recorder->history, recall, recorder);
}

/* How much an entry tells. Evidence fades as the scheduler collects it, and the entry must not. */
static int64_t worth_of(const json_t *entry) {
    static const char *const members[] = {"exit_code", "change", "reason", "alloc_id"};
    int64_t worth = 0;
    for (size_t i = 0; i < TT_COUNT_OF(members); i++)
        worth = 2 * worth + (json_object_get(entry, members[i]) != NULL);
    /* Among equals, a rack or a shared cause is told at its widest. */
    return (worth << 32) + (uint32_t)json_integer_value(json_object_get(entry, "job_count")) +
           (uint32_t)json_integer_value(json_object_get(entry, "node_count"));
}

/* The entry names only its first few jobs or nodes, but a filter must find it by any. */
static void name_members(const struct tt_recorded *cluster, const struct tt_problem *problem,
                         json_t *entry) {
    const struct tt_judge *judge = cluster->watched->judge;
    const struct tt_domain *domain = problem->finding.domain;
    if (!domain && !problem->finding.cause.kind)
        return;
    json_t *all = tt_need(json_array());
    json_object_set_new(entry, domain ? "all_nodes" : "all_jobs", all);
    if (domain) {
        TT_EACH (const struct tt_node, node, &tt_tracker_directory(judge->tracker)->nodes)
            if (tt_domain_has(domain, node))
                json_array_append_new(all, json_pack("{ss ss}", "node", tt_node_name(node),
                                                     "node_id", tt_table_key(node).data));
        return;
    }
    for (size_t i = 0; i < judge->problems.open.count; i++) {
        const struct tt_problem *member = judge->problems.open.items[i];
        const struct tt_job *job = member->finding.subject.job;
        if (member->shared_cause == problem)
            json_array_append_new(
                all, json_pack("{ss ss}", "namespace", job->namespace, "job", job->id));
    }
}

/* Gives the better of the entry so far and the present one, or NULL if the filters hide it. */
static json_t *describe(const struct tt_recorded *cluster, const struct tt_scene *scene,
                        const struct incident *incident, const struct tt_problem *problem) {
    const struct tt_viewed *viewed = scene->clusters;
    while (viewed->judge != cluster->watched->judge)
        viewed++;
    json_t *present = tt_view_problem_json(scene, viewed, problem);
    if (!present)
        return NULL;
    json_object_set_new(present, "type", json_string("problem"));
    json_object_del(present, "remedy"); /* it is offered only while the node is failing */
    json_t *best = best_of(incident);
    if (!best)
        return present;
    if (worth_of(present) < worth_of(best)) {
        json_decref(present);
        return best;
    }
    json_object_set(present, "since", json_object_get(best, "since"));
    if (json_object_get(best, "paged"))
        json_object_set(present, "paged", json_object_get(best, "paged"));
    json_decref(best);
    return present;
}

/* Whether the problem has changed enough to be described again. If so, it is taken as described. */
static bool take_if_changed(struct incident *incident, const struct tt_problems *problems,
                            const struct tt_problem *problem, bool is_notable) {
    const struct tt_finding *finding = &problem->finding;
    const int64_t shape[] = {finding->kind,
                             finding->symptom,
                             finding->symptom_reason,
                             problem->has_paged,
                             problem->cause_id,
                             is_notable,
                             problem->change ? problem->change->id : 0};
    uint64_t of_shape = tt_text_fingerprint(bytes_of(shape, sizeof shape)),
             of_counts = tt_text_fingerprint(tt_text_of(problem->unit_id)) +
                         ((uint64_t)finding->count << 32) + finding->streak;
    bool may_refresh = problems->open.count <= FEW_PROBLEMS ||
                       llabs(problems->now - incident->described_at) >= REFRESH_IN_A_STORM;
    if (of_shape == incident->shape && (of_counts == incident->counts || !may_refresh))
        return false;
    incident->shape = of_shape;
    incident->counts = of_counts;
    incident->described_at = problems->now;
    return true;
}

static void record_open(struct tt_recorded *cluster, const struct tt_scene *scene,
                        const struct tt_problem *problem) {
    const struct tt_problems *problems = &cluster->watched->judge->problems;
    /* One that this round has not seen for itself can only be told worse than it has been. */
    if (problem->round != problems->round || problems->coverage.is_blind)
        return;
    struct incident *incident = tt_table_ensure(
        &cluster->incidents, bytes_of(&problem->id, sizeof problem->id), sizeof *incident);
    bool opens = !incident->is_written || incident->closed_at;
    bool is_notable = !opens || tt_problem_is_notable(problem, problems->now);
    if (!incident->key.len) {
        tt_buf_printf(&incident->key, "%s ", tt_problem_id(problem).text);
        tt_buf_add(&incident->key, tt_table_key(problem));
    }
    incident->is_shortfall = problem->finding.symptom == TT_PROBLEM_BELOW_STRENGTH;
    if (!take_if_changed(incident, problems, problem, is_notable) ||
        (!is_notable && (incident->is_shortfall || incident->closed_at)))
        return;
    json_t *entry = describe(cluster, scene, incident, problem);
    if (!entry)
        return;
    /* Its example may be among the failures that have yet to be written. */
    if (cluster->recorder->is_behind)
        incident->counts = 0;
    bool has_paged = problem->has_paged || json_is_true(json_object_get(entry, "paged"));
    json_object_set_new(entry, "paged", json_boolean(has_paged));
    keep(incident, entry);
    if (!is_notable) {
        json_decref(entry);
        return;
    }
    if (opens)
        tt_events_add(cluster, entry, problem->began_at);
    incident->closed_at = 0;
    name_members(cluster, problem, entry);
    put(cluster, incident, entry);
}

static void forget(struct tt_recorded *cluster, struct incident *incident) {
    tt_buf_free(&incident->key);
    free(incident->best);
    tt_table_remove(&cluster->incidents, incident);
}

static void record_closed(struct tt_recorded *cluster, const struct tt_closed_problem *closed) {
    struct incident *incident =
        tt_table_find(&cluster->incidents, bytes_of(&closed->id, sizeof closed->id));
    if (!incident || incident->closed_at)
        return;
    /* A short wait was no ordinary start if it took another version or a stop to end it. */
    bool is_bad_deploy = incident->best && closed->was_answered && !incident->is_shortfall;
    if (!incident->is_written && !is_bad_deploy) {
        forget(cluster, incident);
        return;
    }
    json_t *entry = best_of(incident);
    int64_t since = tt_entry_time(entry, "since"), until = closed->ended_at;
    if (!incident->is_written)
        tt_events_add(cluster, entry, since);
    /* Of one that ended out of view, all that is known is that it lasted until the gap. */
    const struct tt_gap *gap = &cluster->gap;
    if (gap->since && (!gap->until || closed->found_at < gap->until))
        until = TT_MIN(until, TT_MAX(gap->since, since));
    tt_entry_set_time(entry, "until", TT_MAX(since, until));
    json_object_set_new(entry, "ended", json_string(tt_problem_end_name(closed->ending)));
    incident->closed_at = cluster->watched->judge->problems.now;
    incident->shape = 0;
    tt_events_add(cluster, entry, incident->closed_at);
    put(cluster, incident, entry);
}

bool tt_incidents_record(struct tt_recorded *cluster, const struct tt_scene *scene,
                         int64_t deadline) {
    const struct tt_problems *problems = &cluster->watched->judge->problems;
    const struct tt_source *source = cluster->watched->source;
    while (cluster->next_closed < problems->closed.count && tt_clock_steady() < deadline)
        record_closed(cluster, &problems->closed.items[cluster->next_closed++]);
    /* What a round has found is void if the tracker has been emptied since. */
    if (!source || !source->health.surveyed)
        cluster->next_open = problems->open.count;
    while (cluster->next_open < problems->open.count && tt_clock_steady() < deadline)
        record_open(cluster, scene, problems->open.items[cluster->next_open++]);
    if (cluster->next_closed < problems->closed.count || cluster->next_open < problems->open.count)
        return false;
    TT_EACH (struct incident, incident, &cluster->incidents)
        if (incident->closed_at && llabs(problems->now - incident->closed_at) > LONGEST_RELAPSE)
            forget(cluster, incident);
    return true;
}

void tt_incidents_repeat(struct tt_recorded *cluster) {
    TT_EACH (struct incident, incident, &cluster->incidents)
        if (incident->is_written && !incident->closed_at)
            put(cluster, incident, best_of(incident));
}

void tt_incidents_free(struct tt_recorded *cluster) {
    TT_EACH (struct incident, incident, &cluster->incidents)
        forget(cluster, incident);
    tt_table_clear(&cluster->incidents);
}
