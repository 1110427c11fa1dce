#include "app/daemon/recorder.h"

#include "source/baseline.h"
#include "tasktally/view/json.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define LONGEST_TURN (20 * TT_MILLISECOND)
#define PAUSE (5 * TT_MILLISECOND) /* between turns, for the sockets */
#define LONGEST_STALL (30 * TT_SECOND)

#define EACH_CLUSTER(each, recorder)                                                               \
    for (struct tt_recorded *each = (recorder)->clusters;                                          \
         each < (recorder)->clusters + (recorder)->cluster_count; each++)

struct tt_recorded *tt_recorder_cluster_of(struct tt_recorder *recorder, const json_t *entry) {
    EACH_CLUSTER (cluster, recorder)
        if (tt_text_is(tt_text_of(tt_entry_text(entry, "scheduler")),
                       cluster->watched->scheduler->name))
            return cluster;
    return NULL;
}

static void put_gap(struct tt_history *history, const char *scheduler, struct tt_gap gap) {
    json_t *entry = tt_need(json_pack("{ss ss ss}", "type", "gap", "scheduler", scheduler, "kind",
                                      gap.was_down ? "down" : "blind"));
    tt_entry_set_time(entry, "since", gap.since);
    if (gap.until)
        tt_entry_set_time(entry, "until", gap.until);
    char *key = tt_format("%s %s", scheduler, tt_time_format(gap.since).text);
    tt_history_put(history, tt_text_of(key), entry);
    free(key);
}

static bool is_in_gap(const struct tt_recorded *cluster) {
    return cluster->gap.since && !cluster->gap.until;
}

static void open_gap(struct tt_recorded *cluster, int64_t since, bool was_down) {
    cluster->gap = (struct tt_gap){.since = TT_MIN(since, tt_clock_wall()), .was_down = was_down};
    put_gap(cluster->recorder->history, cluster->watched->scheduler->name, cluster->gap);
}

/* A gap runs from the last contact before the trouble to the first whole view after it. */
static void follow_gaps(struct tt_recorded *cluster, bool has_slept) {
    const struct tt_source *source = cluster->watched->source;
    if (!source)
        return;
    const struct tt_health *health = &source->health;
    /* A stream may also have skipped some events without ever failing. */
    bool has_skipped = health->gap_until != cluster->unreadable_until;
    cluster->unreadable_until = health->gap_until;
    int64_t since =
        has_skipped ? TT_MIN(health->gap_since, cluster->seen_until) : cluster->seen_until;
    bool has_failed = !health->synced && (health->failed_tries || cluster->first_round_at);
    if (!is_in_gap(cluster) && (has_failed || has_slept || has_skipped))
        open_gap(cluster, since, false);
    else if (has_skipped && health->gap_since < cluster->gap.since) /* it began unnoticed */
        put_gap(cluster->recorder->history, cluster->watched->scheduler->name,
                (struct tt_gap){.since = health->gap_since, .until = cluster->gap.since});
    if (!health->synced || has_slept)
        return;
    int64_t contact = tt_contact_last_time(source->tracker);
    if (is_in_gap(cluster)) {
        cluster->gap.until = TT_MAX(tt_clock_wall(), cluster->gap.since + TT_MILLISECOND);
        put_gap(cluster->recorder->history, cluster->watched->scheduler->name, cluster->gap);
    }
    /* The last gap's end lies ahead if the clock has been set back. */
    bool is_ahead = cluster->gap.until > tt_clock_wall() + TT_MILLISECOND;
    cluster->seen_until = is_ahead ? contact : TT_MAX(contact, cluster->gap.until);
}

/* If this process is killed, the next one's gap begins here. So all before it must be written. */
static void note_watched(const struct tt_recorded *cluster) {
    if (!is_in_gap(cluster) && !cluster->recorder->is_behind)
        tt_history_note_watched(cluster->recorder->history, cluster->watched->scheduler->name,
                                cluster->seen_until);
}

/* A gap that the last process died in goes on. Any other cluster's begins with that death. */
static void recall_gaps(struct tt_recorder *recorder) {
    struct tt_history_filter lasting = {.since = TT_LATEST_TIME - 1};
    json_t *gaps = tt_history_entries(recorder->history, &lasting, "gap", TT_MAX_SCHEDULERS, NULL);
    for (size_t i = 0; i < json_array_size(gaps); i++) {
        const json_t *entry = json_array_get(gaps, i);
        struct tt_recorded *cluster = tt_recorder_cluster_of(recorder, entry);
        struct tt_gap gap = {.since = tt_entry_time(entry, "since"),
                             .was_down =
                                 tt_text_is(tt_text_of(tt_entry_text(entry, "kind")), "down")};
        if (cluster) {
            cluster->gap = gap;
        } else if (tt_entry_text(entry, "scheduler")) {
            gap.until = tt_clock_wall();
            put_gap(recorder->history, tt_entry_text(entry, "scheduler"), gap);
        }
    }
    json_decref(gaps);
    EACH_CLUSTER (cluster, recorder) {
        int64_t watched_until =
            tt_history_watched_until(recorder->history, cluster->watched->scheduler->name);
        if (watched_until && !is_in_gap(cluster))
            open_gap(cluster, watched_until, true);
        /* Even a process that is killed at once leaves a time to begin with. */
        note_watched(cluster);
    }
}

static void take_changes(struct tt_recorded *cluster) {
    const char *scheduler = cluster->watched->scheduler->name;
    const struct tt_schema *schema = &cluster->recorder->daemon->app.outputs.schema;
    const struct tt_cluster_change *change;
    while ((change = tt_tracker_take_change(cluster->watched->tracker))) {
        if (!tt_schema_admits(schema, change->namespace, change->job))
            continue;
        json_t *entry = tt_view_change_json(scheduler, change);
        if (!change->is_past)
            tt_events_add(cluster, entry, change->time);
        char key[64];
        snprintf(key, sizeof key, "%s %" PRIx64, scheduler, (uint64_t)change->id);
        tt_history_put(cluster->recorder->history, tt_text_of(key), entry);
    }
}

static void write_some(struct tt_recorder *recorder) {
    recorder->is_behind = tt_history_work(recorder->history);
    /* A history that has moved between its file and memory may lack what is still going on. */
    bool is_in_file = tt_history_health(recorder->history).is_in_file;
    EACH_CLUSTER (cluster, recorder)
        if (is_in_file != recorder->is_in_file) {
            tt_incidents_repeat(cluster);
            if (cluster->gap.since)
                put_gap(recorder->history, cluster->watched->scheduler->name, cluster->gap);
            recorder->is_behind = true;
        }
    recorder->is_in_file = is_in_file;
    if (recorder->is_behind || recorder->is_in_round)
        tt_timer_hasten(recorder->timer, PAUSE);
}

static void record_problems(struct tt_recorder *recorder, int64_t longest) {
    struct tt_scene scene = tt_app_scene(&recorder->daemon->app);
    int64_t deadline = tt_clock_steady() + longest;
    recorder->is_in_round = false;
    EACH_CLUSTER (cluster, recorder)
        recorder->is_in_round |= !tt_incidents_record(cluster, &scene, deadline);
}

static void take_turn(void *context) {
    struct tt_recorder *recorder = context;
    if (recorder->is_in_round)
        record_problems(recorder, LONGEST_TURN);
    write_some(recorder);
}

struct tt_recorder *tt_recorder_new(struct tt_daemon *daemon) {
    if (!daemon->app.history)
        return NULL;
    struct tt_recorder *recorder = tt_alloc(sizeof *recorder);
    struct tt_history_health health = tt_history_health(daemon->app.history);
    *recorder = (struct tt_recorder){.daemon = daemon,
                                     .history = daemon->app.history,
                                     .timer = tt_timer_new(daemon->app.loop, take_turn, recorder),
                                     .is_in_file = health.is_in_file,
                                     .inherits = health.is_in_file && !daemon->options->watch.ha,
                                     .flushed_at = tt_clock_steady()};
    TT_EACH_WATCHED (watched, &daemon->app)
        if (watched->role == TT_ROLE_CLUSTER)
            recorder->clusters[recorder->cluster_count++] = (struct tt_recorded){
                .recorder = recorder, .watched = watched, .seen_until = tt_clock_wall()};
    recall_gaps(recorder);
    tt_incidents_recall(recorder);
    return recorder;
}

void tt_recorder_flush(struct tt_recorder *recorder) {
    if (!recorder)
        return;
    int64_t now = tt_clock_steady();
    bool has_slept =
        now - recorder->flushed_at > recorder->daemon->options->flush_interval + LONGEST_STALL;
    recorder->flushed_at = now;
    EACH_CLUSTER (cluster, recorder) {
        follow_gaps(cluster, has_slept);
        take_changes(cluster);
    }
    /* In a storm it has turns of its own, and one of those would make the flush a stall. */
    if (!recorder->is_behind)
        write_some(recorder);
}

void tt_recorder_begin_round(struct tt_recorder *recorder) {
    if (!recorder)
        return;
    EACH_CLUSTER (cluster, recorder) {
        const struct tt_problems *problems = &cluster->watched->judge->problems;
        note_watched(cluster);
        follow_gaps(cluster, recorder->daemon->has_slept);
        if (cluster->round == problems->round)
            continue;
        cluster->round = problems->round;
        cluster->next_closed = cluster->next_open = 0;
        recorder->is_in_round |= problems->open.count || cluster->incidents.count;
        bool is_whole = problems->has_seen_all && !problems->coverage.is_blind;
        if (is_whole && !cluster->first_round_at)
            cluster->first_round_at = problems->now;
        if (!tt_daemon_leads(recorder->daemon))
            cluster->led_at = 0;
        else if (is_whole && !cluster->led_at)
            cluster->led_at = problems->now;
    }
    if (recorder->is_in_round)
        tt_timer_hasten(recorder->timer, PAUSE);
}

bool tt_recorder_needs_round(const struct tt_recorder *recorder) {
    return recorder && recorder->is_in_round;
}

void tt_recorder_finish(struct tt_recorder *recorder) {
    if (!recorder)
        return;
    tt_recorder_begin_round(recorder);
    record_problems(recorder, TT_HOUR);
    tt_recorder_flush(recorder);
    while (recorder->is_behind)
        write_some(recorder);
    EACH_CLUSTER (cluster, recorder)
        note_watched(cluster);
}

void tt_recorder_free(struct tt_recorder *recorder) {
    if (!recorder)
        return;
    EACH_CLUSTER (cluster, recorder)
        tt_incidents_free(cluster);
    tt_events_free(recorder);
    tt_timer_free(recorder->timer);
    free(recorder);
}
