/* A whole list shows what is gone. Each thing carries the latest listing that it was seen in. */
#include "core/cluster/internal.h"

uint32_t tt_listing_begin(struct tt_tracker *tracker, enum tt_kind kind) {
    return ++tracker->listings[kind];
}

uint32_t tt_listing_latest(const struct tt_tracker *tracker, enum tt_kind kind) {
    return tracker->listings[kind];
}

bool tt_listing_misses(const struct tt_listing *listing, uint32_t seen_in, const char *namespace) {
    return seen_in < listing->number &&
           (listing->namespace.len == 0 || tt_text_is(listing->namespace, namespace));
}

bool tt_listing_lacks(const struct tt_listing *listing, const struct tt_unit *unit) {
    return unit->seen_in < listing->number &&
           tt_listing_misses(listing, unit->seen_in, unit->group->job->namespace);
}

size_t tt_listing_count_absent(const struct tt_tracker *tracker, const struct tt_listing *listing) {
    size_t absent = 0;
    TT_EACH (const struct tt_unit, unit, &tracker->units)
        absent += tt_listing_lacks(listing, unit);
    return absent;
}

static void sweep_jobs(struct tt_tracker *tracker, const struct tt_listing *listing) {
    TT_EACH (const struct tt_job, job, &tracker->directory.jobs) {
        const char *group = job->id + strlen(job->id) + tracker->settings.traits.groups_stand_alone;
        /* Runs that are left lying would bring a recurring job back, unless it has stopped. */
        if ((job->described || job->runs) &&
            tt_listing_misses(listing, job->seen_in, job->namespace) &&
            tt_text_is(tt_text_of(listing->group), group))
            tt_tracker_remove_job(tracker, job, job->runs != NULL);
    }
}

void tt_listing_end(struct tt_tracker *tracker, const struct tt_listing *listing) {
    if (listing->kind == TT_KIND_JOB) {
        sweep_jobs(tracker, listing);
        tt_specs_sweep(tracker, listing);
    } else if (listing->kind == TT_KIND_NODE) {
        TT_EACH (const struct tt_node, node, &tracker->directory.nodes)
            if (node->seen_in < listing->number)
                tt_tracker_remove_node(node);
        tt_known_nodes_sweep(tracker, listing->number);
    } else if (listing->kind == TT_KIND_OUTCOME) {
        TT_EACH (struct tt_outcome, outcome, &tracker->outcomes->table)
            outcome->is_gone |= tt_listing_misses(listing, outcome->seen_in,
                                                  outcome->workload->group->job->namespace);
    }
}
