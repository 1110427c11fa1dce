#include "tasktally/source/nomad/capture.h"

#include "tasktally/core/continuity.h"
#include "tasktally/source/nomad/bundle.h"
#include "tasktally/source/nomad/forms.h"
#include "tasktally/source/nomad/outcomes.h"
#include "tasktally/source/nomad/saved_reader.h"
#include "tasktally/wire/signs.h"

#include <stdio.h>
#include <stdlib.h>

/*
 * Saved lists have no index, and files may come from different times, so the daemon's floor would
 * skip too much. Destroyed IDs are remembered instead; only those that no longer fit raise a floor.
 */
enum { MAX_TOMBSTONES = 100000 };

struct tombstone {
    struct tt_entry entry;
    uint64_t version;
};

/* What one file held, to tell afterwards why it may have given nothing. */
struct contents {
    size_t records[TT_NOMAD_DEPLOYMENT + 1]; /* by kind, in the watched namespaces */
    size_t unwatched;
    size_t with_task_states;
    size_t stripped;         /* allocations whose task states were left out */
    size_t ended_unreported; /* allocations that ended, and may never have had task states */
    size_t removed, removed_running_tasks;
    bool has_text, has_empty_list, faulted;
};

struct tt_nomad_capture {
    struct tt_nomad_cluster cluster;
    struct tt_health health;
    struct tt_nomad_listing listing;
    struct tt_table tombstones;
    uint64_t forgotten_up_to;

    /* The file being read. */
    struct tt_replay_file file;
    struct tt_nomad_saved_reader *reader;
    struct contents contents;
};

bool tt_nomad_recognises(struct tt_text start) {
    enum { OBJECT = 1, LIST, SIGN };
    static const struct tt_split_rule signs[] = {
        {TT_SPLIT_TOP, NULL, TT_SPLIT_OBJECT, OBJECT}, {TT_SPLIT_TOP, NULL, TT_SPLIT_ARRAY, LIST},
        {LIST, NULL, TT_SPLIT_OBJECT, OBJECT},         {OBJECT, "Events", TT_SPLIT_ARRAY, SIGN},
        {OBJECT, "Topic", TT_SPLIT_TAKE, SIGN},        {OBJECT, "ID", TT_SPLIT_TAKE, SIGN},
    };
    return tt_signs_found(start, signs, TT_COUNT_OF(signs), SIGN);
}

static bool was_destroyed(const struct tt_nomad_capture *capture,
                          const struct tt_observation *seen) {
    if (!capture->tombstones.head)
        return false;
    return tt_table_find(&capture->tombstones, seen->id) ||
           (seen->version <= capture->forgotten_up_to &&
            !tt_tracker_find(capture->cluster.tracker, seen->id));
}

static bool has_task_states(const struct tt_observation *seen) {
    for (size_t i = 0; i < seen->task_count; i++)
        if (seen->tasks[i].phase != TT_PHASE_UNREPORTED)
            return true;
    return false;
}

/*
 * An allocation can end before any task has a state. But a client derives "running" and these two
 * descriptions from the task states, so with them the states were left out of the list.
 */
static bool lost_its_task_states(const struct tt_nomad_record *record) {
    return record->allocation.status == TT_STATUS_RUNNING ||
           tt_text_has(record->source, "\"All tasks have completed\"") ||
           tt_text_has(record->source, "\"Failed tasks\"");
}

static void observe(struct tt_nomad_capture *capture, const struct tt_nomad_record *record,
                    bool listed) {
    if (listed)
        tt_nomad_listing_add(&capture->cluster, &capture->listing, &record->allocation);
    else
        tt_nomad_apply(&capture->cluster, record, false);
}

static void observe_stripped(struct tt_nomad_capture *capture, const struct tt_nomad_record *record,
                             bool listed) {
    struct tt_tracker *tracker = capture->cluster.tracker;
    struct tt_nomad_record bare = *record;
    struct tt_unit *unit = tt_tracker_find(tracker, bare.allocation.id);
    bool is_news = !unit || unit->version < bare.allocation.version;
    /* With resources=true the tasks have names, and would pass for tasks that never started. */
    if (bare.allocation.status != TT_STATUS_RUNNING)
        bare.allocation.task_count = 0;
    observe(capture, &bare, listed);
    /* A later file may have this same version with its task states, and must not be skipped. */
    if (is_news && (unit = tt_tracker_find(tracker, bare.allocation.id)))
        unit->version = bare.allocation.version - 1;
}

static void apply_allocation(struct tt_nomad_capture *capture, const struct tt_nomad_record *record,
                             bool listed) {
    bool reported = has_task_states(&record->allocation);
    bool stripped = !reported && lost_its_task_states(record);
    capture->contents.with_task_states += reported;
    capture->contents.stripped += stripped;
    capture->contents.ended_unreported += !reported && !record->allocation.failure_reason &&
                                          (record->allocation.status == TT_STATUS_COMPLETE ||
                                           record->allocation.status == TT_STATUS_FAILED);
    if (was_destroyed(capture, &record->allocation))
        return;
    if (stripped)
        observe_stripped(capture, record, listed);
    else
        observe(capture, record, listed);
}

static void on_record(void *context, const struct tt_nomad_record *record, bool listed) {
    struct tt_nomad_capture *capture = context;
    bool is_allocation = record->kind == TT_NOMAD_ALLOCATION;
    if (record->kind != TT_NOMAD_NODE &&
        !tt_nomad_watches(capture->cluster.scope.namespaces, is_allocation
                                                                 ? record->allocation.namespace
                                                                 : record->object.namespace)) {
        capture->contents.unwatched++;
        return;
    }
    capture->contents.records[record->kind]++;
    if (is_allocation)
        apply_allocation(capture, record, listed);
    else
        tt_nomad_apply(&capture->cluster, record, listed);
}

static void on_list_begin(void *context) {
    struct tt_nomad_capture *capture = context;
    tt_nomad_listing_begin(&capture->cluster, &capture->listing, false);
}

static void bury(struct tt_nomad_capture *capture, const struct tt_unit *unit) {
    if (tt_table_count(&capture->tombstones) == MAX_TOMBSTONES) {
        struct tombstone *oldest = (struct tombstone *)capture->tombstones.head;
        capture->forgotten_up_to = TT_MAX(capture->forgotten_up_to, oldest->version);
        tt_table_remove(&capture->tombstones, oldest);
    }
    ((struct tombstone *)tt_table_add(&capture->tombstones, tt_table_key(unit),
                                      sizeof(struct tombstone)))
        ->version = unit->version;
}

static size_t count_unended_tasks(const struct tt_unit *unit) {
    size_t count = 0;
    for (size_t i = 0; i < unit->task_count; i++)
        count += !(unit->tasks[i].flags & (TT_TASK_HAS_ENDED | TT_TASK_IS_LOST));
    return count;
}

static void on_list_end(void *context, enum tt_nomad_list_content content,
                        const struct tt_split_span *span) {
    struct tt_nomad_capture *capture = context;
    struct tt_nomad_listing *listing = &capture->listing;
    capture->contents.has_empty_list |= content == TT_LIST_EMPTY;
    bool of_allocations = content == TT_LIST_EMPTY ? !tt_nomad_names_other_list(capture->file.name)
                                                   : content == TT_LIST_OF_ALLOCATIONS;
    if (!of_allocations || !span->closed || span->damaged || capture->file.partial)
        return;
    tt_nomad_listing_find_missing(&capture->cluster, listing);
    TT_EACH (struct tt_listed_namespace, namespace, &listing->namespaces)
    namespace->sight = TT_VISIBLE;
    for (size_t i = 0; i < listing->missing.count; i++) {
        capture->contents.removed_running_tasks += count_unended_tasks(listing->missing.items[i]);
        bury(capture, listing->missing.items[i]);
    }
    capture->contents.removed += listing->missing.count;
    tt_nomad_listing_remove(&capture->cluster, listing, SIZE_MAX);
}

static void on_fault(void *context, uint64_t line, const char *why, bool outside) {
    struct tt_nomad_capture *capture = context;
    capture->contents.faulted = true;
    capture->file.on_fault(capture->file.context, line, why, outside);
}

struct tt_nomad_capture *tt_nomad_capture_new(struct tt_tracker *tracker,
                                              struct tt_nomad_scope scope) {
    struct tt_nomad_capture *capture = tt_alloc(sizeof *capture);
    tt_continuity_set(tracker, true);
    tt_nomad_cluster_init(&capture->cluster, tracker, &capture->health, scope);
    tt_nomad_outcomes_count_from(&capture->cluster, TT_NOMAD_EVALUATION, 0);
    tt_nomad_outcomes_count_from(&capture->cluster, TT_NOMAD_DEPLOYMENT, 0);
    return capture;
}

void tt_nomad_capture_begin(struct tt_nomad_capture *capture, const struct tt_replay_file *file) {
    capture->cluster.tracker->muted = file->silent;
    capture->file = *file;
    capture->contents = (struct contents){0};
    capture->reader = tt_nomad_saved_reader_new(&(struct tt_nomad_saved_reading){
        .meta_keys = capture->cluster.scope.meta_keys,
        .wants_messages = capture->cluster.tracker->settings.details,
        .on_record = on_record,
        .on_list_begin = on_list_begin,
        .on_list_end = on_list_end,
        .on_fault = on_fault,
        .context = capture,
    });
}

void tt_nomad_capture_feed(struct tt_nomad_capture *capture, struct tt_text bytes) {
    capture->contents.has_text = capture->contents.has_text || tt_text_trim(bytes).len;
    tt_nomad_saved_reader_feed(capture->reader, bytes);
}

static void remark(const struct tt_nomad_capture *capture, enum tt_remark kind, const char *text) {
    capture->file.on_remark(capture->file.context, kind, text);
}

static void warn_of_removals(const struct tt_nomad_capture *capture) {
    size_t tasks = capture->contents.removed_running_tasks;
    char text[300];
    snprintf(text, sizeof text,
             "the list lacks %zu %s still running or pending, so %s removed; if it is one job's, "
             "node's or namespace's list, or older than an earlier file, give --partial",
             tasks, tasks == 1 ? "task that was" : "tasks that were",
             tasks == 1 ? "it counts as" : "they count as");
    remark(capture, TT_REMARK_WARNING, text);
}

static void explain_allocations(const struct tt_nomad_capture *capture) {
    if (capture->contents.stripped)
        remark(capture, TT_REMARK_WARNING,
               "its allocations have no task states, so their tasks' starts and ends cannot be "
               "told; save the list without task_states=false");
    else if (capture->contents.with_task_states)
        remark(capture, TT_REMARK_IF_NOTHING_COUNTS,
               "its tasks have yet to start, or have not changed since the baseline");
    else
        remark(capture,
               capture->contents.ended_unreported ? TT_REMARK_WARNING : TT_REMARK_IF_NOTHING_COUNTS,
               "its allocations have no task states: no client has reported on them, or the list "
               "was saved with task_states=false");
}

static void explain_no_records(struct tt_nomad_capture *capture) {
    const struct contents *contents = &capture->contents;
    if (contents->unwatched)
        remark(capture, TT_REMARK_WARNING,
               "nothing to count: none of its records is in a namespace that --namespace names");
    else if (!contents->has_text && tt_nomad_bundle_may_leave_empty(capture->file.name))
        remark(capture, TT_REMARK_WARNING,
               "nothing to count: the file is empty, as is a debug bundle's list that has nothing "
               "in it");
    else if (contents->has_empty_list && tt_nomad_names_other_list(capture->file.name))
        remark(capture, TT_REMARK_WARNING,
               "nothing to count: the list is empty, and by its name it is not of allocations, so "
               "it removes none");
    else if (!contents->has_text)
        on_fault(capture, 1, "the file is empty, as is Nomad's stream for a token that it refuses",
                 true);
    else if (contents->has_empty_list)
        remark(capture, TT_REMARK_WARNING,
               "nothing to count: the list is empty; without namespace=*, Nomad lists only the "
               "default namespace");
    else
        remark(capture, TT_REMARK_WARNING,
               "nothing to count: it holds only heartbeats, or events or answers that are not "
               "about allocations, jobs, nodes, evaluations or deployments");
}

/* Goes by the kind of record that could have given the most. */
static void explain(struct tt_nomad_capture *capture) {
    const size_t *records = capture->contents.records;
    if (records[TT_NOMAD_ALLOCATION])
        explain_allocations(capture);
    else if (records[TT_NOMAD_EVALUATION] || records[TT_NOMAD_DEPLOYMENT])
        remark(capture, TT_REMARK_IF_NOTHING_COUNTS,
               "it has no allocations, and no new failed placement or finished deployment");
    else if (records[TT_NOMAD_JOB] || records[TT_NOMAD_NODE])
        remark(capture, TT_REMARK_IF_NOTHING_COUNTS,
               "jobs and nodes give only tags and gauges; add allocations or the event stream");
    else if (!capture->contents.removed)
        explain_no_records(capture);
}

void tt_nomad_capture_end(struct tt_nomad_capture *capture, bool read_whole) {
    tt_nomad_saved_reader_close(capture->reader);
    capture->reader = NULL;
    capture->cluster.tracker->muted = false;
    if (capture->contents.removed_running_tasks)
        warn_of_removals(capture);
    if (read_whole && !capture->contents.faulted)
        explain(capture);
}

void tt_nomad_capture_free(struct tt_nomad_capture *capture) {
    if (!capture)
        return;
    tt_nomad_listing_free(&capture->listing);
    tt_nomad_cluster_free(&capture->cluster);
    tt_table_clear(&capture->tombstones);
    free(capture);
}
