#include "source/mesos/model/launches.h"

#include "source/baseline.h"

#include <inttypes.h>
#include <stdlib.h>

/* A unit's `version` is the time of its first status, which endpoints round differently. */
#define SAME_TIME TT_MILLISECOND
#define MEMORY (24 * TT_HOUR)

enum { MAX_REMEMBERED = 100000, FORGET_EVERY = 10000 };

/* What happened up to this time is either remembered or not to be counted. */
static int64_t horizon(struct tt_mesos_cluster *cluster) {
    return tt_kv_get(tt_tracker_kv(cluster->tracker), "marks", tt_text_of("horizon"));
}

static void raise_horizon(struct tt_mesos_cluster *cluster, int64_t time) {
    tt_kv_set(tt_tracker_kv(cluster->tracker), "marks", tt_text_of("horizon"),
              TT_MAX(time, horizon(cluster)));
}

/* Mesos forbids '/' in IDs. A time of 0 gives the newest launch's. */
static struct tt_text unit_id(struct tt_mesos_cluster *cluster, const struct tt_launch *launch,
                              int64_t first_at) {
    cluster->key.len = 0;
    tt_buf_add(&cluster->key, tt_table_key(launch->framework));
    tt_buf_put(&cluster->key, '/');
    tt_buf_add(&cluster->key, launch->id);
    if (first_at)
        tt_buf_printf(&cluster->key, "/%" PRId64, first_at / SAME_TIME);
    return tt_buf_text(&cluster->key);
}

static struct tt_unit *find_earlier(struct tt_mesos_cluster *cluster,
                                    const struct tt_launch *launch) {
    struct tt_unit *unit = NULL;
    for (int64_t off = -SAME_TIME;
         launch->progress.first_at > SAME_TIME && !unit && off <= SAME_TIME; off += SAME_TIME)
        unit = tt_tracker_find(cluster->tracker,
                               unit_id(cluster, launch, launch->progress.first_at + off));
    return unit && llabs((int64_t)unit->version - launch->progress.first_at) < SAME_TIME / 10
               ? unit
               : NULL;
}

static void account(struct tt_mesos_cluster *cluster, const struct tt_unit *unit, int sign) {
    if (!tt_unit_is_live(unit))
        return;
    struct tt_known_framework *framework = tt_mesos_framework_of(cluster, unit);
    framework->live_tasks += sign;
    for (size_t i = 0; i < TT_RESOURCE_COUNT; i++)
        framework->live[i] += sign * (double)unit->tasks->reserved[i];
}

static void orphan(struct tt_mesos_cluster *cluster, struct tt_unit *unit) {
    if (!tt_unit_is_live(unit))
        return;
    account(cluster, unit, -1);
    unit->flags |= TT_UNIT_ORPHAN;
    unit->since = TT_MAX(unit->since, cluster->clock);
    tt_tracker_touch(cluster->tracker, unit);
}

static bool continues(const struct tt_mesos_cluster *cluster, const struct tt_unit *unit,
                      const struct tt_launch *launch, enum tt_launch_origin origin) {
    const struct tt_mesos_progress *seen = &launch->progress;
    int64_t first_at = (int64_t)unit->version;
    bool ended = tt_unit_has_ended(unit), started = unit->tasks->flags & TT_TASK_HAS_STARTED;
    if (seen->first_at && llabs(seen->first_at - first_at) < SAME_TIME / 10)
        return true;
    if (origin == TT_FROM_SNAPSHOT && unit->seen_in == cluster->generation)
        return false; /* two records of one snapshot */
    if (unit->status == TT_STATUS_LOST && !started && seen->phase < TT_MESOS_LOST)
        return unit->node == launch->node; /* its only status, the loss, is gone when it returns */
    if (!seen->first_at)
        return ended ? seen->phase > TT_MESOS_LOST : !first_at || seen->phase != TT_MESOS_STAGING;
    if (!first_at)
        return !ended || seen->phase > TT_MESOS_LOST;
    if (seen->first_at < first_at)
        return seen->changed_at >= first_at || (!ended && seen->phase < TT_MESOS_LOST);
    if (ended || unit->status == TT_STATUS_LOST)
        return seen->first_at <= unit->since;
    return unit->node == launch->node && (seen->begins_running || !started);
}

static void retire(struct tt_mesos_cluster *cluster, struct tt_unit *unit,
                   const struct tt_launch *successor) {
    orphan(cluster, unit);
    struct tt_text id = unit_id(cluster, successor,
                                unit->version ? (int64_t)unit->version : TT_MAX(unit->since, 1));
    if (tt_tracker_find(cluster->tracker, id))
        tt_tracker_remove(cluster->tracker, unit, (struct tt_sighting){.silent = true});
    else
        tt_mesos_claim(cluster, tt_tracker_rename(cluster->tracker, unit, id));
}

static struct tt_unit *add_unit(struct tt_mesos_cluster *cluster, const struct tt_launch *launch,
                                bool newest) {
    struct tt_text rest = launch->names;
    struct tt_task_report task = {0};
    struct tt_observation names = {
        .id = unit_id(cluster, launch, newest ? 0 : launch->progress.first_at),
        .namespace = tt_text_of(launch->framework->name ? launch->framework->name : "unknown"),
        .node_id = tt_table_key(launch->node),
        .tasks = &task,
        .task_count = 1,
    };
    if (tt_tracker_find(cluster->tracker, names.id))
        return NULL;
    tt_text_split(&rest, '\0', &names.job);
    tt_text_split(&rest, '\0', &task.name);
    task.labels = rest;
    names.group = names.job;
    /* A task has no time until its first status. */
    names.created_at = launch->progress.first_at ? launch->progress.first_at
                       : cluster->live           ? tt_clock_wall()
                                                 : cluster->clock;
    cluster->launches_since_forgetting++;
    struct tt_unit *unit = tt_tracker_add(cluster->tracker, &names);
    account(cluster, unit, 1);
    return unit;
}

static void observe(struct tt_mesos_cluster *cluster, struct tt_unit *unit,
                    const struct tt_launch *launch, struct tt_observation *seen, bool silent) {
    static const enum tt_status statuses[] = {TT_STATUS_PENDING, TT_STATUS_RUNNING, TT_STATUS_LOST,
                                              TT_STATUS_COMPLETE, TT_STATUS_FAILED};
    const struct tt_mesos_progress *progress = &launch->progress;
    const struct tt_task *task = unit->tasks;
    bool over = progress->phase > TT_MESOS_LOST,
         started = progress->started || (task->flags & TT_TASK_HAS_STARTED);
    /* The diff knows an event by its time, so these must rise. */
    int64_t time = task->last_event_at + 1,
            changed_at = progress->changed_at ? progress->changed_at : cluster->clock;
    struct tt_event events[2];
    struct tt_task_report report = {.name = tt_text_of(task->workload->name),
                                    .events = events,
                                    .failed = progress->phase == TT_MESOS_FAILED};
    if (progress->started && !(task->flags & TT_TASK_HAS_STARTED)) {
        time = TT_MAX(time, progress->started_at ? progress->started_at : changed_at);
        events[report.event_count++] = (struct tt_event){.time = time++, .kind = TT_EVENT_STARTED};
    }
    if (over)
        events[report.event_count++] = (struct tt_event){.time = TT_MAX(time, changed_at),
                                                         .kind = TT_EVENT_EXITED,
                                                         .reason = progress->reason,
                                                         .message = launch->message};
    report.phase = over ? TT_PHASE_DEAD : started ? TT_PHASE_RUNNING : TT_PHASE_PENDING;
    memcpy(report.reserved, launch->reserved, sizeof report.reserved);
    seen->status = progress->phase >= TT_MESOS_LOST ? statuses[progress->phase] : statuses[started];
    seen->updated_at =
        unit->status == TT_STATUS_PENDING ? changed_at : TT_MAX(changed_at, unit->since);
    seen->tasks = &report;
    seen->task_count = 1;
    uint8_t status_before = unit->status;
    account(cluster, unit, -1);
    tt_tracker_observe(cluster->tracker, unit, seen, (struct tt_sighting){.silent = silent});
    account(cluster, unit, 1);
    if (status_before == TT_STATUS_LOST && seen->status == TT_STATUS_RUNNING)
        unit->flags &= (uint8_t)~TT_UNIT_REPLACED;
    if (status_before != unit->status)
        tt_mesos_claim(cluster, unit);
    *seen = (struct tt_observation){.version = seen->version, .rescheduled = seen->rescheduled};
}

static bool is_news(const struct tt_unit *unit, const struct tt_mesos_progress *seen) {
    if (tt_unit_has_ended(unit))
        return false;
    if (seen->phase == TT_MESOS_LOST)
        return unit->status == TT_STATUS_LOST
                   ? seen->started && !(unit->tasks->flags & TT_TASK_HAS_STARTED)
                   : !seen->changed_at || !unit->tasks->troubled_at ||
                         seen->changed_at > unit->since;
    return seen->phase > TT_MESOS_LOST || (unit->flags & TT_UNIT_ORPHAN) ||
           (seen->first_at && !unit->version) ||
           unit->status != (seen->started || (unit->tasks->flags & TT_TASK_HAS_STARTED)
                                ? TT_STATUS_RUNNING
                                : TT_STATUS_PENDING);
}

static void advance(struct tt_mesos_cluster *cluster, struct tt_unit *unit,
                    const struct tt_launch *launch, enum tt_launch_origin origin) {
    const struct tt_mesos_progress *progress = &launch->progress;
    bool first_moves = progress->first_at &&
                       (!unit->version || (origin != TT_FROM_UPDATED && !tt_unit_has_ended(unit)));
    struct tt_observation seen = {.version =
                                      first_moves ? (uint64_t)progress->first_at : unit->version};
    if (origin == TT_FROM_SNAPSHOT)
        unit->seen_in = cluster->generation;
    /* With a reused ID, only the first status shows that it is a launch and not a repeat. */
    if (!unit->version && progress->first_at && (unit->flags & TT_UNIT_RESCHEDULED))
        tt_mesos_redeem_claim(cluster, unit, progress->first_at, &seen);
    bool lost_again = unit->status == TT_STATUS_LOST && progress->changed_at > unit->since;
    if (is_news(unit, progress)) {
        observe(cluster, unit, launch, &seen, cluster->baseline_due);
    } else if (seen.version != unit->version || lost_again) {
        unit->version = seen.version;
        unit->since = lost_again ? progress->changed_at : unit->since;
        tt_tracker_touch(cluster->tracker, unit);
    }
}

static void begin(struct tt_mesos_cluster *cluster, const struct tt_launch *launch,
                  enum tt_launch_origin origin, bool newest, bool id_reused) {
    const struct tt_mesos_progress *progress = &launch->progress;
    const struct tt_known_agent *agent =
        tt_table_find(&cluster->agents, tt_table_key(launch->node));
    int64_t past = agent && agent->unsurveyed ? TT_LATEST_TIME : horizon(cluster);
    bool began_before = progress->first_at && progress->first_at <= past;
    bool all_before =
        cluster->baseline_due ||
        (began_before && (progress->phase < TT_MESOS_LOST || progress->changed_at <= past));
    if (!cluster->baseline_due && began_before && progress->phase > TT_MESOS_LOST &&
        progress->changed_at <= horizon(cluster))
        return;
    struct tt_unit *unit = add_unit(cluster, launch, newest);
    if (!unit)
        return;
    unit->seen_in = origin == TT_FROM_SNAPSHOT ? cluster->generation : 0;
    struct tt_observation seen = {.version = (uint64_t)progress->first_at,
                                  .rescheduled = id_reused && !progress->first_at};
    if (!seen.rescheduled)
        tt_mesos_redeem_claim(
            cluster, unit, progress->first_at ? progress->first_at : tt_mesos_now(cluster), &seen);
    if (began_before && !all_before) { /* its start is past, and its end is news */
        struct tt_launch so_far = *launch;
        so_far.progress.phase = TT_MESOS_STAGING;
        observe(cluster, unit, &so_far, &seen, true);
    }
    observe(cluster, unit, launch, &seen, all_before);
}

bool tt_mesos_apply_launch(struct tt_mesos_cluster *cluster, const struct tt_launch *launch,
                           enum tt_launch_origin origin) {
    const struct tt_mesos_progress *progress = &launch->progress;
    struct tt_tracker *tracker = cluster->tracker;
    if (progress->changed_at > cluster->clock) {
        cluster->clock = progress->changed_at;
        cluster->clock_set_at = cluster->live ? tt_clock_steady() : 0;
    }
    struct tt_unit *newest = tt_tracker_find(tracker, unit_id(cluster, launch, 0));
    bool is_newest =
        newest && progress->first_at && newest->version == (uint64_t)progress->first_at;
    struct tt_unit *earlier = newest && !is_newest ? find_earlier(cluster, launch) : NULL;
    if (origin == TT_FROM_UPDATED && earlier &&
        !newest->version) { /* events that were seen before */
        account(cluster, newest, -1);
        tt_tracker_remove(tracker, newest, (struct tt_sighting){.silent = true});
        newest = tt_tracker_rename(tracker, earlier, unit_id(cluster, launch, 0));
    }
    if (origin == TT_FROM_UPDATED) {
        if (newest)
            advance(cluster, newest, launch, origin);
    } else if (earlier) {
        advance(cluster, earlier, launch, origin);
    } else if (newest && progress->first_at && !newest->version &&
               progress->phase > TT_MESOS_LOST && progress->changed_at <= horizon(cluster)) {
        return true; /* a forgotten launch of the same ID */
    } else if (newest && continues(cluster, newest, launch, origin)) {
        advance(cluster, newest, launch, origin);
    } else {
        bool is_older =
            newest && progress->first_at && progress->first_at < (int64_t)newest->version;
        if (newest && !is_older)
            retire(cluster, newest, launch);
        begin(cluster, launch, origin, !is_older, newest != NULL);
    }
    if (origin != TT_FROM_SNAPSHOT && cluster->launches_since_forgetting >= FORGET_EVERY)
        tt_mesos_forget_launches(cluster);
    return origin != TT_FROM_UPDATED || newest != NULL;
}

void tt_mesos_end_snapshot(struct tt_mesos_cluster *cluster, bool whole) {
    TT_EACH (struct tt_unit, unit, tt_tracker_units(cluster->tracker)) {
        if (!whole || unit->seen_in == cluster->generation)
            continue;
        const struct tt_known_agent *agent =
            tt_table_find(&cluster->agents, tt_table_key(unit->node));
        if (!agent || !agent->recovering)
            orphan(cluster, unit);
    }
    if (cluster->baseline_due || tt_tracker_is_muted(cluster->tracker))
        raise_horizon(cluster, cluster->clock);
    cluster->baseline_due = false;
    cluster->knows_all_tasks |= whole;
    tt_baseline_complete(cluster->tracker);
    /* What is forgotten can no longer count, and the next agent's or page's tasks may be older. */
    if (whole || cluster->live ||
        tt_table_count(tt_tracker_units(cluster->tracker)) > MAX_REMEMBERED)
        tt_mesos_forget_launches(cluster);
}

static int compare_times(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

void tt_mesos_forget_launches(struct tt_mesos_cluster *cluster) {
    struct tt_tracker *tracker = cluster->tracker;
    TT_VECTOR(int64_t) ends = {0};
    TT_EACH (struct tt_unit, unit, tt_tracker_units(tracker))
        if (!tt_unit_is_live(unit))
            *TT_PUSH(ends) = unit->since;
    int64_t cutoff = tt_mesos_now(cluster) - MEMORY;
    if (ends.count > MAX_REMEMBERED) {
        qsort(ends.items, ends.count, sizeof *ends.items, compare_times);
        cutoff = TT_MAX(cutoff, ends.items[ends.count - MAX_REMEMBERED - 1]);
    }
    free(ends.items);
    TT_EACH (struct tt_unit, unit, tt_tracker_units(tracker)) {
        if (tt_unit_is_live(unit) || unit->since > cutoff)
            continue;
        raise_horizon(cluster, unit->since + SAME_TIME);
        tt_tracker_remove(tracker, unit, (struct tt_sighting){.silent = true});
    }
    tt_mesos_claims_expire(cluster, tt_mesos_now(cluster));
    cluster->launches_since_forgetting = 0;
}

void tt_mesos_launches_restore(struct tt_mesos_cluster *cluster) {
    TT_EACH (struct tt_unit, unit, tt_tracker_units(cluster->tracker)) {
        struct tt_known_framework *framework = tt_mesos_framework_of(cluster, unit);
        tt_text_store(&framework->name, tt_text_of(unit->group->job->namespace));
        account(cluster, unit, 1);
        tt_mesos_claim(cluster, unit);
        cluster->clock =
            TT_MAX(cluster->clock, TT_MAX(unit->tasks->last_event_at, unit->tasks->troubled_at));
    }
    cluster->clock_set_at = cluster->live ? tt_clock_steady() : 0;
}
