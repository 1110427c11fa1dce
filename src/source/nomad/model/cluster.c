#include "source/nomad/model/cluster.h"

#include "source/baseline.h"
#include "source/nomad/model/jobs.h"
#include "source/nomad/model/outcomes.h"

enum { MAX_HELD_BYTES = 32 << 20 };

static const struct tt_row_type marks_type =
                                    TT_ROW_TYPE("marks", struct tt_nomad_marks, clock_steps),
                                hidden_type = TT_ROW_TYPE("hidden namespace",
                                                          struct tt_hidden_namespace, since);

bool tt_nomad_watches(const struct tt_names *watched, struct tt_text namespace) {
    for (size_t i = 0; i < watched->list.count; i++)
        if (tt_text_is(namespace, watched->list.items[i]))
            return true;
    return watched->list.count == 0;
}

void tt_nomad_cluster_init(struct tt_nomad_cluster *cluster, struct tt_tracker *tracker,
                           struct tt_health *health, struct tt_nomad_scope scope) {
    *cluster = (struct tt_nomad_cluster){
        .tracker = tracker,
        .health = health,
        .scope = scope,
        .contact = {.tracker = tracker, .max_catch_up = scope.max_catch_up},
        .marks = tt_shelf_single(tt_tracker_shelf(tracker), &marks_type),
        .hidden = tt_shelf_open(tt_tracker_shelf(tracker), &hidden_type),
        .generation = tt_listing_latest(tracker, TT_KIND_UNIT)};
    cluster->high = cluster->floor = (uint64_t)cluster->marks->floor;
    cluster->clock_offset = tt_clock_wall() - tt_clock_steady();
    /*
     * Units of namespaces that are no longer watched stay until a list has raised the floor past
     * them. Were they dropped now, a start that watches them again would count them as new.
     */
    TT_EACH (const struct tt_unit, unit, tt_tracker_units(tracker))
        if (!(unit->flags & TT_UNIT_ORPHAN))
            cluster->high = TT_MAX(cluster->high, unit->version);
    TT_EACH (struct tt_hidden_namespace, hidden, &cluster->hidden->table)
        health->hidden_namespaces += tt_nomad_watches(scope.namespaces, tt_table_key(hidden));
    TT_EACH (const struct tt_job, job, &tt_tracker_directory(tracker)->jobs)
        if (!tt_nomad_watches(scope.namespaces, tt_text_of(job->namespace)))
            tt_tracker_remove_job(tracker, job, true);
    if (tt_baseline_is_due(tracker))
        tt_nomad_begin_baseline(cluster, tt_tracker_units(tracker)->head ? TT_OUTAGE_BASELINE
                                                                         : TT_FIRST_BASELINE);
}

void tt_nomad_cluster_free(struct tt_nomad_cluster *cluster) {
    tt_nomad_outcomes_free(cluster);
    tt_nomad_jobs_free(cluster);
    tt_table_clear(&cluster->checks.copies);
    tt_check_queues_free(&cluster->checks.queues);
    tt_buf_free(&cluster->held);
    tt_table_clear(&cluster->unreadable);
    tt_table_clear(&cluster->absent);
}

void tt_nomad_record_gap(struct tt_nomad_cluster *cluster, bool streaming) {
    cluster->gap_generation = streaming ? cluster->generation : UINT32_MAX;
}

/* What is known stays, out of sight: should the old history come back, nothing counts twice. */
static void orphan_everything(struct tt_nomad_cluster *cluster) {
    struct tt_tracker *tracker = cluster->tracker;
    struct tt_nomad_marks *marks = cluster->marks;
    TT_EACH (const struct tt_unit, unit, tt_tracker_units(tracker)) {
        marks->former_time = TT_MAX(marks->former_time, unit->created_at);
        tt_tracker_orphan(tracker, unit);
    }
    TT_EACH (struct tt_hidden_namespace, hidden, &cluster->hidden->table)
        tt_saved_remove(hidden);
    TT_EACH (struct tt_nomad_job, job, &cluster->jobs)
        job->version = job->spec_read = 0;
    tt_tracker_begin_history(tracker);
    marks->former_index = TT_MAX((int64_t)cluster->high, marks->former_index);
    marks->orphaned_at = tt_nomad_now(cluster);
    TT_SAVE(marks, floor, 0);
    cluster->health->hidden_namespaces = 0;
    cluster->high = 0;
    tt_nomad_outcomes_free(cluster);
}

void tt_nomad_begin_baseline(struct tt_nomad_cluster *cluster, enum tt_baseline why) {
    if (why == TT_NEW_HISTORY_BASELINE)
        orphan_everything(cluster);
    if (cluster->baseline != TT_OUTAGE_BASELINE)
        cluster->baseline = why;
    cluster->floor = TT_NO_FLOOR;
    cluster->generation = tt_listing_begin(cluster->tracker, TT_KIND_UNIT);
    cluster->held.len = 0;
    tt_table_clear(&cluster->unreadable);
    cluster->health->synced = cluster->health->surveyed = false;
    tt_baseline_require(cluster->tracker);
    cluster->marks->first_evaluation = 0;
    TT_SAVE(cluster->marks, first_deployment, 0);
}

static void on_held_record(void *cluster, const struct tt_nomad_record *record) {
    tt_nomad_apply(cluster, record);
}

static void on_held_fault(void *cluster, uint64_t line, const char *why, bool outside) {
    (void)line, (void)outside;
    tt_nomad_note_fault(cluster, "event stream", why);
}

void tt_nomad_end_baseline(struct tt_nomad_cluster *cluster) {
    if (cluster->baseline == TT_OUTAGE_BASELINE)
        tt_tracker_log_skipped(cluster->tracker);
    cluster->baseline = TT_NO_BASELINE;
    tt_baseline_complete(cluster->tracker);
    struct tt_buf held = cluster->held;
    cluster->held = (struct tt_buf){0};
    struct tt_nomad_reader reader = {.record.wants_messages =
                                         tt_tracker_wants_details(cluster->tracker),
                                     .on_record = on_held_record,
                                     .on_fault = on_held_fault,
                                     .context = cluster};
    tt_nomad_reader_open(&reader, &tt_nomad_stream_input);
    tt_splitter_feed(reader.splitter, tt_buf_text(&held));
    tt_nomad_reader_close(&reader);
    tt_buf_free(&held);
}

void tt_nomad_contact(struct tt_nomad_cluster *cluster) {
    if (cluster->baseline != TT_FIRST_BASELINE && tt_contact_has_lapsed(&cluster->contact))
        tt_nomad_begin_baseline(cluster, TT_OUTAGE_BASELINE);
    tt_contact_renew(&cluster->contact);
}

static uint64_t floor_of(struct tt_nomad_cluster *cluster, struct tt_text namespace) {
    const struct tt_hidden_namespace *hidden = tt_table_find(&cluster->hidden->table, namespace);
    return hidden && !cluster->baseline ? (uint64_t)hidden->floor : cluster->floor;
}

static bool was_hidden_too_long(struct tt_nomad_cluster *cluster, struct tt_text namespace) {
    const struct tt_hidden_namespace *hidden = tt_table_find(&cluster->hidden->table, namespace);
    return hidden && hidden->since &&
           tt_nomad_now(cluster) - hidden->since > cluster->scope.max_catch_up;
}

bool tt_nomad_is_old(struct tt_nomad_cluster *cluster, const struct tt_observation *seen) {
    const struct tt_unreadable *unreadable = tt_table_find(&cluster->unreadable, seen->id);
    if (unreadable && unreadable->is_news)
        return false;
    if (cluster->floor && seen->created_version <= floor_of(cluster, seen->namespace))
        return true;
    /* An earlier history's indexes may be higher than this one's, but its times are not. */
    return cluster->marks->former_index &&
           (int64_t)seen->created_version <= cluster->marks->former_index &&
           seen->created_at <= cluster->marks->former_time;
}

void tt_nomad_observe(struct tt_nomad_cluster *cluster, const struct tt_unit *unit,
                      const struct tt_observation *seen, bool from_list) {
    struct tt_sighting how = {.position = {.earliest = seen->version, .latest = seen->version},
                              .listing = cluster->generation};
    if (from_list && unit)
        how.silent = cluster->baseline && cluster->baseline != TT_NEW_HISTORY_BASELINE &&
                     seen->created_version <= cluster->floor;
    else if (from_list)
        how.silent = tt_nomad_is_old(cluster, seen);
    how.silent |= from_list && was_hidden_too_long(cluster, seen->namespace);
    if (from_list || !cluster->health->synced) {
        uint64_t listed = cluster->baseline ? 0 : floor_of(cluster, seen->namespace);
        uint64_t known = unit ? TT_MAX(unit->version, listed) + 1 : seen->created_version;
        how.position.earliest = TT_MIN(known, seen->version);
    }
    if (!unit)
        unit = tt_tracker_add(cluster->tracker, seen);
    struct tt_unreadable *unreadable = tt_table_find(&cluster->unreadable, seen->id);
    if (unreadable)
        tt_table_remove(&cluster->unreadable, unreadable);
    cluster->high = TT_MAX(cluster->high, seen->version);
    if ((!how.silent || seen->status <= TT_STATUS_RUNNING) && cluster->on_unknown_node &&
        tt_tracker_ask_about_node(unit->node))
        cluster->on_unknown_node(cluster->context);
    tt_tracker_observe(cluster->tracker, unit, seen, how);
}

static void apply_streamed_allocation(struct tt_nomad_cluster *cluster,
                                      const struct tt_nomad_record *record) {
    const struct tt_observation *seen = &record->allocation;
    const struct tt_unit *unit = tt_tracker_find(cluster->tracker, seen->id);
    bool old = !unit && tt_nomad_is_old(cluster, seen);
    if (cluster->baseline && (old || (unit && unit->seen_in != cluster->generation))) {
        /* The page that has its past may still be on its way. Past the cap, the next list tells. */
        if (cluster->held.len < MAX_HELD_BYTES)
            tt_buf_printf(&cluster->held, "{\"Events\":[%.*s]}\n", TT_TEXT_ARGS(record->source));
    } else if (unit ? seen->version > unit->version : !old) {
        cluster->unlisted_count += !unit;
        tt_nomad_observe(cluster, unit, seen, false);
        if (record->job_version.len)
            tt_tracker_see_release(tt_tracker_find(cluster->tracker, seen->id), record->job_version,
                                   tt_text_of(NULL));
        tt_nomad_checks_see_allocation(cluster, record);
    }
}

static void apply_node_event(struct tt_tracker *tracker, const struct tt_nomad_record *record) {
    const struct tt_node *node = tt_nomad_see_node(tracker, record, record->node);
    if (record->deleted)
        tt_tracker_remove_node(node);
}

bool tt_nomad_is_in_scope(const struct tt_nomad_cluster *cluster,
                          const struct tt_nomad_record *record) {
    struct tt_text namespace = record->kind == TT_NOMAD_ALLOCATION ? record->allocation.namespace
                                                                   : record->object.namespace;
    return record->kind == TT_NOMAD_NODE || tt_nomad_watches(cluster->scope.namespaces, namespace);
}

void tt_nomad_apply(struct tt_nomad_cluster *cluster, const struct tt_nomad_record *record) {
    if (!tt_nomad_is_in_scope(cluster, record))
        return;
    if (record->kind == TT_NOMAD_ALLOCATION)
        apply_streamed_allocation(cluster, record);
    else if (record->kind == TT_NOMAD_NODE)
        apply_node_event(cluster->tracker, record);
    else if (record->kind == TT_NOMAD_JOB)
        tt_nomad_apply_job(cluster, record);
    else if (record->kind == TT_NOMAD_EVALUATION)
        tt_nomad_apply_evaluation(cluster, record);
    else
        tt_nomad_apply_deployment(cluster, record);
}

void tt_nomad_note_fault(struct tt_nomad_cluster *cluster, const char *where, const char *why) {
    cluster->health->bad_records++;
    tt_alarm_raise(&cluster->bad_records, "skipped a bad record in Nomad's %s: %s", where, why);
}
