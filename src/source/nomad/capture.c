#include "tasktally/source/nomad/capture.h"

#include "tasktally/core/continuity.h"
#include "tasktally/source/nomad/outcomes.h"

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

struct tt_nomad_capture {
    struct tt_nomad_cluster cluster;
    struct tt_health health;
    struct tt_nomad_listing listing;
    struct tt_nomad_reader *reader;
    struct tt_table tombstones;
    uint64_t forgotten_up_to;
    bool partial;
    tt_split_fault *on_fault;
    void *context;
};

static bool was_destroyed(const struct tt_nomad_capture *capture,
                          const struct tt_observation *seen) {
    if (!capture->tombstones.head)
        return false;
    return tt_table_find(&capture->tombstones, seen->id) ||
           (seen->version <= capture->forgotten_up_to &&
            !tt_tracker_find(capture->cluster.tracker, seen->id));
}

static void on_record(void *context, const struct tt_nomad_record *record, bool from_list) {
    struct tt_nomad_capture *capture = context;
    if (record->kind == TT_NOMAD_ALLOCATION && was_destroyed(capture, &record->allocation))
        return;
    if (record->kind == TT_NOMAD_ALLOCATION && from_list)
        tt_nomad_listing_add(&capture->cluster, &capture->listing, &record->allocation);
    else
        tt_nomad_apply(&capture->cluster, record, from_list);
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

static void on_list_end(void *context, enum tt_nomad_kind kind, const struct tt_split_span *span) {
    struct tt_nomad_capture *capture = context;
    struct tt_nomad_listing *listing = &capture->listing;
    if (kind != TT_NOMAD_ALLOCATION || !span->closed || span->damaged || capture->partial)
        return;
    tt_nomad_listing_find_missing(&capture->cluster, listing);
    TT_EACH (struct tt_listed_namespace, namespace, &listing->namespaces)
    namespace->sight = TT_VISIBLE;
    for (size_t i = 0; i < listing->missing.count; i++)
        bury(capture, listing->missing.items[i]);
    tt_nomad_listing_remove(&capture->cluster, listing, SIZE_MAX);
}

static void on_fault(void *context, uint64_t line, const char *why, bool outside) {
    struct tt_nomad_capture *capture = context;
    capture->on_fault(capture->context, line, why, outside);
}

struct tt_nomad_capture *tt_nomad_capture_new(struct tt_tracker *tracker,
                                              struct tt_nomad_scope scope, tt_split_fault *report,
                                              void *context) {
    struct tt_nomad_capture *capture = tt_alloc(sizeof *capture);
    capture->on_fault = report;
    capture->context = context;
    tt_continuity_set(tracker, true);
    tt_nomad_cluster_init(&capture->cluster, tracker, &capture->health, scope);
    tt_nomad_outcomes_count_from(&capture->cluster, TT_NOMAD_EVALUATION, 0);
    tt_nomad_outcomes_count_from(&capture->cluster, TT_NOMAD_DEPLOYMENT, 0);
    return capture;
}

void tt_nomad_capture_begin(struct tt_nomad_capture *capture, bool silent, bool partial) {
    capture->cluster.tracker->muted = silent;
    capture->partial = partial;
    capture->reader = tt_nomad_reader_new(&(struct tt_nomad_reading){
        .takes_frames = true,
        .takes_lists = true,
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
    tt_nomad_reader_feed(capture->reader, bytes);
}

void tt_nomad_capture_end(struct tt_nomad_capture *capture) {
    tt_nomad_reader_finish(capture->reader);
    tt_nomad_reader_free(capture->reader);
    capture->reader = NULL;
    capture->cluster.tracker->muted = false;
}

void tt_nomad_capture_free(struct tt_nomad_capture *capture) {
    if (!capture)
        return;
    tt_nomad_listing_free(&capture->listing);
    tt_nomad_cluster_free(&capture->cluster);
    tt_table_clear(&capture->tombstones);
    free(capture);
}
