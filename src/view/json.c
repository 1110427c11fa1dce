/* The status as JSON. */
#include "tasktally/view/json.h"

#include "view/members.h"

enum { MAX_TASKS = 200, LATEST_FAILURES = 20 };

static void fill_limits(json_t *out, const struct tt_scene *scene) {
    json_t *unseen = add_array(out, "unseen"), *gaps = add_array(out, "gaps");
    unsigned bits = 0;
    for (size_t i = 0; i < scene->cluster_count; i++) {
        const struct tt_viewed *cluster = &scene->clusters[i];
        bits |= cluster->source->health.unseen;
        if (!tt_view_shows_gap(scene, cluster))
            continue;
        json_t *gap = add_object(gaps, NULL);
        set_text(gap, "scheduler", cluster->scheduler->name);
        set_time(gap, "since", cluster->source->health.gap_since);
        set_time(gap, "until", cluster->source->health.gap_until);
    }
    for (size_t i = 0; i < TT_UNSEEN_KINDS; i++)
        if (bits & tt_view_unseen[i].bit)
            json_array_append_new(unseen, json_string(tt_view_unseen[i].name));
}

static void fill_failing_receivers(json_t *out, const struct tt_scene *scene) {
    for (size_t i = 0; i < scene->sink_count; i++) {
        const struct tt_sink *sink = scene->sinks[i];
        if (!sink->outage || !sink->outage->since)
            continue;
        json_t *each = add_object(out, NULL);
        set_text(each, "receiver", sink->label);
        set_time(each, "since", sink->outage->since);
        set_text(each, "error", sink->outage->why.text);
    }
}

static void fill_keeping(json_t *out, const struct tt_history_health *health) {
    set_text(out, "state", health->is_in_file ? "file" : "memory");
    set_text(out, "summary", health->fault);
    set_time(out, "kept_since", health->kept_since);
}

static void fill_health(json_t *out, struct tt_view *view) {
    const struct tt_scene *scene = view->scene;
    set_text(out, "state", view->health.state);
    set_text(out, "summary", tt_buf_string(&view->health.summary));
    json_object_set_new(out, "standby", json_boolean(scene->standby));
    set_text(out, "release", PACKAGE_VERSION);
    set_text(out, "copy", scene->copy);
    set_time(out, "now", scene->now);
    set_time(out, "as_of", view->health.as_of);
    set_time(out, "blind_since", view->health.blind_since);
    fill_limits(out, scene);
    fill_failing_receivers(add_array(out, "failing_receivers"), scene);
    json_object_set_new(out, "gauge_interval", json_real(tt_seconds(scene->gauge_interval)));
    set_time(out, "failures_since", view->health.failures_since);
    fill_keeping(add_object(out, "history"), &view->health.history);
    json_object_set_new(out, "serves_messages", json_boolean(scene->shows_messages));
    json_t *schedulers = add_array(out, "schedulers");
    for (size_t i = 0; i < scene->cluster_count; i++) {
        const struct tt_viewed *cluster = &scene->clusters[i];
        json_t *each = add_object(schedulers, NULL);
        struct tt_buf url = {0};
        if (cluster->scheduler->put_unit_url)
            cluster->scheduler->put_unit_url(cluster->client, &url);
        set_text(each, "scheduler", cluster->scheduler->name);
        json_object_set_new(each, "connected", json_boolean(cluster->source->health.connected));
        set_text(each, "alloc_url", tt_buf_string(&url));
        json_t *words = add_object(each, "words");
        for (const struct tt_word *word = cluster->scheduler->words->list; word && word->ours;
             word++)
            set_text(words, word->ours, word->theirs);
        tt_buf_free(&url);
    }
}

static void fill_note(json_t *out, enum tt_note_kind kind, struct tt_view_note *note) {
    set_text(out, "kind", tt_note_kind_name(kind));
    set_text(out, "summary", tt_buf_string(&note->summary));
    set_number(out, "count", note->count);
    json_t *subjects = add_array(out, "subjects");
    for (size_t i = 0; i < TT_MIN(note->count, TT_NOTE_NAMES); i++) {
        json_t *each = add_object(subjects, NULL);
        struct tt_point point;
        tt_directory_describe(tt_tracker_directory(note->first[i].cluster->source->tracker),
                              note->first[i].subject, &point);
        for (int tag = TT_TAG_SCHEDULER; tag <= TT_TAG_TASK; tag++)
            set_text(each, tt_tag_name(tag), point.tags[tag]);
        set_text(each, "node", point.tags[TT_TAG_NODE]);
        set_text(each, "node_id", point.tags[TT_TAG_NODE_ID]);
    }
}

static void fill_failures_of_row(json_t *out, const struct tt_view_row *row) {
    set_number(out, "failures", row->failures);
    set_text(out, "reason", tt_reason_name(row->reason));
    set_text(out, "problem", row->problem ? tt_problem_kind_name(row->problem->kind) : NULL);
}

static void fill_job(json_t *out, const struct tt_view_row *row) {
    set_text(out, "scheduler", row->scheduler);
    set_text(out, "namespace", row->scope);
    set_text(out, "job", row->name);
    set_text(out, "type", row->job ? tt_job_kind_name(row->job->kind) : NULL);
    set_number(out, "running", row->running);
    if (row->has_checks)
        set_number(out, "healthy", row->running - row->unhealthy);
    if (row->has_desired)
        set_number(out, "desired", row->desired);
    fill_failures_of_row(out, row);
}

static void fill_task(json_t *out, const struct tt_workload *workload,
                      const struct tt_workload_count *count) {
    uint64_t blocked = 0;
    for (size_t i = 0; i < TT_BLOCK_CAUSES; i++)
        blocked += count->blocked[i];
    set_text(out, "group", workload->group->name);
    set_text(out, "task", workload->name);
    set_number(out, "running", count->running);
    set_number(out, "pending", count->pending);
    set_number(out, "blocked", blocked);
    set_number(out, "crash_looping", count->crash_looping);
}

static void fill_tasks(json_t *out, const struct tt_view *view, const struct tt_view_row *row) {
    const struct tt_scene *scene = view->scene;
    for (const struct tt_viewed *cluster = scene->clusters;
         cluster < scene->clusters + scene->cluster_count; cluster++) {
        const struct tt_directory *directory = tt_tracker_directory(cluster->source->tracker);
        TT_EACH (const struct tt_workload, workload, &directory->workloads) {
            const struct tt_job *job = workload->group->job;
            if (strcmp(job->id, row->name) == 0 &&
                strcmp(row->scheduler, directory->scheduler) == 0 &&
                strcmp(job->namespace, row->scope) == 0 && tt_view_admits_job(view, job) &&
                json_array_size(out) < MAX_TASKS)
                fill_task(add_object(out, NULL), workload,
                          tt_census_workload(&cluster->judge->census, workload));
        }
    }
}

static void fill_node(json_t *out, const struct tt_view_row *row) {
    set_text(out, "scheduler", row->scheduler);
    set_text(out, "node", row->name);
    set_text(out, "node_id", row->scope);
    set_text(out, "state", row->node ? tt_node_state_name(row->node->state) : NULL);
    set_text(out, "domain", row->domain_key);
    set_text(out, "domain_value", row->domain_value);
    json_object_set_new(out, "outlier_score", json_real(row->score));
    fill_failures_of_row(out, row);
    set_record(out, row->record.times, row->record.since);
}

static void fill_column(json_t *out, const struct tt_view_column *column) {
    if (column->node) {
        fill_node(out, column->node);
        return;
    }
    set_text(out, "domain", column->domain_key);
    set_text(out, "domain_value", column->domain_value);
    if (!column->domain_value)
        json_object_set_new(out, "rest", json_true());
    set_number(out, "nodes", column->node_count);
    set_number(out, "failures", column->failures);
    set_text(out, "problem", column->problem ? tt_problem_kind_name(column->problem->kind) : NULL);
}

static void fill_map(json_t *status, const struct tt_view_map *map) {
    set_number(status, "rows", map->row_count);
    json_t *columns = add_array(status, "columns"), *cells = add_array(status, "cells");
    for (size_t column = 0; column < map->column_count; column++) {
        fill_column(add_object(columns, NULL), &map->columns[column]);
        for (size_t job = 0; job < map->row_count; job++) {
            const struct tt_view_cell *cell = &map->columns[column].cells[job];
            if (!cell->failures && !cell->running && !cell->waiting)
                continue;
            json_t *out = add_object(cells, NULL);
            set_number(out, "job", job);
            set_number(out, "column", column);
            set_number(out, "failures", cell->failures);
            if (map->has_units) {
                set_number(out, "running", cell->running);
                set_number(out, "waiting", cell->waiting);
            }
        }
    }
}

static void fill_chart(json_t *out, const struct tt_view *view) {
    static const uint32_t none[TT_HISTORY_MOST_STEPS];
    const struct tt_history_totals *totals = view->totals;
    set_time(out, "since", totals->since);
    set_time(out, "until", view->scope->asked.until ? totals->until : 0);
    set_time(out, "start", totals->start);
    set_number(out, "step", (uint64_t)(totals->step / TT_SECOND));
    set_number(out, "steps", totals->step_count);
    set_number(out, "undated", totals->undated);
    json_t *reasons = add_object(out, "reasons"), *blind = add_array(out, "blind");
    for (int reason = TT_REASON_UNKNOWN; reason < TT_REASON_COUNT; reason++) {
        if (memcmp(totals->steps[reason], none, sizeof none) == 0)
            continue;
        json_t *counts = add_array(reasons, tt_reason_name(reason));
        for (size_t step = 0; step < totals->step_count; step++)
            json_array_append_new(counts, json_integer(totals->steps[reason][step]));
    }
    for (size_t step = 0; step < totals->step_count; step++)
        if (view->is_blind[step])
            json_array_append_new(blind, json_integer((json_int_t)step));
}

static void fill_totals(json_t *out, const struct tt_view *view) {
    set_number(out, "problems", view->problem_count);
    set_number(out, "shared", view->shared_count);
    set_number(out, "jobs", view->jobs.present);
    set_number(out, "nodes", view->nodes.present);
    if (view->knows_live_units)
        set_number(out, "allocations", view->live_units);
    set_number(out, "failures", view->totals->failures);
}

static bool append_failure(void *array, json_t *failure) {
    return json_array_append(array, failure) == 0;
}

json_t *tt_view_status_json(const struct tt_scene *scene, const struct tt_view_filter *filter) {
    struct tt_view_scope *scope = tt_view_scope_new(scene, filter);
    struct tt_view *view = tt_view_new(scope);
    json_t *status = tt_need(json_object());
    fill_health(add_object(status, "health"), view);
    tt_view_add_filter(status, scope);
    fill_totals(add_object(status, "totals"), view);
    json_t *problems = add_array(status, "problems"), *jobs = add_array(status, "jobs"),
           *nodes = add_array(status, "nodes"), *notes = add_array(status, "notes");
    for (size_t i = 0; i < view->problems.count; i++)
        json_array_append_new(problems, tt_view_described_json(scene, &view->problems.items[i]));
    for (int kind = 0; kind < TT_NOTE_KINDS; kind++)
        if (view->notes[kind].count)
            fill_note(add_object(notes, NULL), kind, &view->notes[kind]);
    for (size_t i = 0; i < view->jobs.sorted.count; i++) {
        json_t *job = add_object(jobs, NULL);
        fill_job(job, view->jobs.sorted.items[i]);
        if (filter->job)
            fill_tasks(add_array(job, "tasks"), view, view->jobs.sorted.items[i]);
    }
    for (size_t i = 0; i < view->nodes.sorted.count; i++)
        fill_node(add_object(nodes, NULL), view->nodes.sorted.items[i]);
    if (filter->job || filter->node)
        tt_view_each_failure(scope, LATEST_FAILURES, append_failure, add_array(status, "failures"));
    fill_map(status, &view->map);
    fill_chart(add_object(status, "history"), view);
    tt_view_free(view);
    tt_view_scope_free(scope);
    return status;
}
