/* Compares a whole allocation list with what is known: what changed unseen, and what is gone. */
#include "source/nomad/model/cluster.h"

#include <stdlib.h>

enum { MAX_BEHIND = 100000 };

#define ORPHAN_LIFE TT_HOUR
#define LEAST_RETENTION TT_HOUR /* of an ended allocation, by Nomad's defaults */
#define HIDDEN_LIFE (24 * TT_HOUR)

struct lagging {
    struct tt_entry entry;
    uint64_t version;
};

struct absence {
    struct tt_entry entry;
    uint32_t generation; /* of the list that lacked it */
};

void tt_nomad_listing_begin(struct tt_nomad_cluster *cluster, struct tt_nomad_listing *listing,
                            bool slim) {
    tt_nomad_listing_free(listing);
    listing->slim = slim;
    listing->known_high = cluster->high;
    cluster->generation = tt_listing_begin(cluster->tracker, TT_KIND_UNIT);
    if (cluster->baseline)
        cluster->floor = TT_NO_FLOOR;
}

void tt_nomad_listing_page(struct tt_nomad_cluster *cluster, struct tt_nomad_listing *listing,
                           uint64_t index) {
    listing->page_index = index;
    if (listing->first_index || !index)
        return;
    listing->first_index = index;
    if (cluster->baseline)
        cluster->floor = index;
}

static struct tt_listed_namespace *namespace_entry(struct tt_nomad_listing *listing,
                                                   struct tt_text name) {
    return tt_table_ensure(&listing->namespaces, name, sizeof(struct tt_listed_namespace));
}

static uint8_t part_of(struct tt_text id) {
    char digits[3] = "";
    if (id.len >= 2)
        memcpy(digits, id.data, 2);
    return (uint8_t)strtoul(digits, NULL, 16);
}

/*
 * A state file from an earlier release lacks the tasks' stages and the links between allocations.
 * Observing the same version again brings those, and counts nothing.
 */
static bool says_more(const struct tt_nomad_listing *listing, const struct tt_unit *unit,
                      const struct tt_observation *seen) {
    return !listing->slim && seen->version == unit->version && unit->task_count &&
           !unit->tasks->stage && seen->task_count && seen->tasks->stage;
}

void tt_nomad_listing_add(struct tt_nomad_cluster *cluster, struct tt_nomad_listing *listing,
                          const struct tt_nomad_record *record) {
    const struct tt_observation *seen = &record->allocation;
    if (listing->rewound || !tt_nomad_watches(cluster->scope.namespaces, seen->namespace))
        return;
    struct tt_listed_namespace *namespace = namespace_entry(listing, seen->namespace);
    namespace->listed = namespace->listed_in_part[part_of(seen->id)] = true;
    const struct tt_unit *unit = tt_tracker_find(cluster->tracker, seen->id);
    struct tt_unreadable *unreadable = tt_table_find(&cluster->unreadable, seen->id);
    if (unreadable && listing->slim)
        unreadable->seen_in = cluster->generation;
    bool orphan = unit && (unit->flags & TT_UNIT_ORPHAN);
    if (unit && !orphan && seen->version <= unit->version && !says_more(listing, unit, seen)) {
        tt_tracker_confirm(cluster->tracker, unit, cluster->generation, seen);
        listing->rewound = seen->version < unit->version &&
                           unit->version <= TT_MIN(listing->known_high, listing->page_index);

    } else if (!listing->slim) {
        listing->latecomers += !unit && !cluster->baseline && tt_nomad_is_old(cluster, seen);
        tt_nomad_observe(cluster, unit, seen, true);
    } else if (unreadable && unreadable->full_lists > 1) {
        /* The fault is in its task states, so neither the stream nor a full list can catch up. */
        tt_nomad_listing_add_unreadable(cluster, listing, seen->id);
    } else if (tt_table_count(&listing->behind) < MAX_BEHIND) {
        ((struct lagging *)tt_table_ensure(&listing->behind, seen->id, sizeof(struct lagging)))
            ->version = seen->version;
    }
    tt_tracker_see_release(tt_tracker_find(cluster->tracker, seen->id), record->job_version,
                           tt_text_of(NULL));
    tt_nomad_checks_see_allocation(cluster, record);
}

void tt_nomad_listing_add_unreadable(struct tt_nomad_cluster *cluster,
                                     struct tt_nomad_listing *listing, struct tt_text id) {
    struct tt_unreadable *unreadable = tt_table_find(&cluster->unreadable, id);
    if (!unreadable && tt_table_count(&cluster->unreadable) < MAX_BEHIND) {
        unreadable = tt_table_add(&cluster->unreadable, id, sizeof *unreadable);
        unreadable->is_news = !cluster->baseline;
        listing->worth_rereading = true;
    }
    if (unreadable) {
        unreadable->seen_in = cluster->generation;
        unreadable->full_lists += !listing->slim;
        listing->worth_rereading |= unreadable->full_lists == 1;
    }
    const struct tt_unit *unit = tt_tracker_find(cluster->tracker, id);
    if (!unit)
        return;
    /* This shows that it exists, but not what happened to it during a gap. */
    if (unit->seen_in <= cluster->gap_generation)
        tt_tracker_doubt(unit);
    tt_tracker_confirm(cluster->tracker, unit, cluster->generation, NULL);
}

size_t tt_nomad_listing_drift(struct tt_nomad_cluster *cluster, struct tt_nomad_listing *listing) {
    size_t drift = tt_table_count(&listing->behind) == MAX_BEHIND;
    TT_EACH (struct lagging, lagging, &listing->behind) {
        const struct tt_unit *unit = tt_tracker_find(cluster->tracker, tt_table_key(lagging));
        drift += !unit || unit->version < lagging->version || (unit->flags & TT_UNIT_ORPHAN);
    }
    return drift;
}

static struct tt_text namespace_of(const struct tt_unit *unit) {
    return tt_text_of(unit->group->job->namespace);
}

/* Such a unit goes without being counted, whether or not its namespace can be listed. */
static bool is_out_of_scope(const struct tt_nomad_cluster *cluster, const struct tt_unit *unit) {
    return (unit->flags & TT_UNIT_ORPHAN) ||
           !tt_nomad_watches(cluster->scope.namespaces, namespace_of(unit));
}

/* Without the header, all that is certain is that the list is no older than the request. */
static uint64_t whole_up_to(const struct tt_nomad_listing *listing) {
    return listing->first_index ? listing->first_index : listing->known_high;
}

void tt_nomad_listing_find_missing(struct tt_nomad_cluster *cluster,
                                   struct tt_nomad_listing *listing) {
    int64_t orphaned_at = cluster->marks->orphaned_at;
    bool orphans_expired = orphaned_at && tt_nomad_now(cluster) - orphaned_at > ORPHAN_LIFE;
    TT_EACH (const struct tt_unit, unit, tt_tracker_units(cluster->tracker)) {
        bool orphan = unit->flags & TT_UNIT_ORPHAN;
        if (unit->seen_in == cluster->generation ||
            (orphan ? !orphans_expired : unit->version > whole_up_to(listing)))
            continue;
        *TT_PUSH(listing->missing) = unit;
        if (!is_out_of_scope(cluster, unit))
            namespace_entry(listing, namespace_of(unit))->in_doubt = true;
    }
    /* A namespace that was named, and has nothing in the list, may be empty or hidden. */
    const struct tt_names *named = cluster->scope.namespaces;
    for (size_t i = 0; i < named->list.count; i++) {
        struct tt_listed_namespace *namespace =
            namespace_entry(listing, tt_text_of(named->list.items[i]));
        namespace->in_doubt |= !namespace->listed;
    }
}

static void set_hidden(struct tt_nomad_cluster *cluster, struct tt_text name, bool is_hidden) {
    struct tt_hidden_namespace *hidden = tt_table_find(&cluster->hidden->table, name);
    if (is_hidden && !hidden) {
        tt_log(TT_WARN,
               "blind in namespace %.*s: the token may not list it, so nothing there counts as "
               "destroyed; it needs read-job",
               TT_TEXT_ARGS(name));
        hidden = tt_rows_ensure(cluster->hidden, name);
        hidden->since = tt_nomad_now(cluster);
        TT_SAVE(hidden, floor, cluster->floor == TT_NO_FLOOR ? cluster->high : cluster->floor);
    } else if (!is_hidden && hidden) {
        tt_log(TT_INFO, "namespace %.*s is no longer hidden", TT_TEXT_ARGS(name));
        tt_saved_remove(hidden);
    }
}

static void forget_settled_absences(struct tt_nomad_cluster *cluster) {
    TT_EACH (struct absence, absence, &cluster->absent) {
        const struct tt_unit *unit = tt_tracker_find(cluster->tracker, tt_table_key(absence));
        if (!unit || unit->seen_in >= absence->generation)
            tt_table_remove(&cluster->absent, absence);
    }
}

void tt_nomad_listing_close(struct tt_nomad_cluster *cluster, struct tt_nomad_listing *listing) {
    forget_settled_absences(cluster);
    TT_EACH (struct tt_hidden_namespace, hidden, &cluster->hidden->table)
        if (!tt_nomad_watches(cluster->scope.namespaces, tt_table_key(hidden)))
            tt_saved_remove(hidden);
    TT_EACH (struct tt_listed_namespace, namespace, &listing->namespaces)
        if (!namespace->in_doubt || namespace->sight != TT_UNVERIFIED)
            set_hidden(cluster, tt_table_key(namespace), namespace->sight == TT_HIDDEN);
    cluster->health->hidden_namespaces = cluster->hidden->table.count;
    TT_EACH (const struct tt_job, job, &tt_tracker_directory(cluster->tracker)->jobs)
        tt_tracker_hide_job(job,
                            tt_table_find(&cluster->hidden->table, tt_text_of(job->namespace)));
    listing->previous_floor = cluster->baseline ? 0 : cluster->floor;
    listing->previous_floor_generation = cluster->floor_generation;
    /* What a damaged list did not show may be new, so the floor must not pass it. */
    if (!listing->whole && !cluster->baseline) {
        cluster->high = TT_MAX(cluster->high, listing->page_index);
        return;
    }
    TT_EACH (struct tt_unreadable, unreadable, &cluster->unreadable)
        if (unreadable->seen_in != cluster->generation)
            tt_table_remove(&cluster->unreadable, unreadable);
    cluster->floor_generation = cluster->generation;
    /* Before the removals, so that a frame replayed between them cannot bring one back. */
    cluster->floor = listing->first_index ? listing->first_index
                     : cluster->baseline  ? TT_MAX(cluster->high, 1)
                                          : TT_MAX(cluster->floor, listing->known_high);
    cluster->high = TT_MAX(cluster->high, listing->page_index);
    TT_SAVE(cluster->marks, floor, cluster->floor);
}

/* Only the stream tells of such a unit, and it never tells of a removal. */
static void forget_if_long_ended(struct tt_nomad_cluster *cluster, const struct tt_unit *unit) {
    if (!tt_unit_has_ended(unit) ||
        tt_tracker_newest_time(cluster->tracker) - unit->since < HIDDEN_LIFE)
        return;
    struct tt_hidden_namespace *hidden = tt_rows_ensure(cluster->hidden, namespace_of(unit));
    TT_SAVE(hidden, floor, TT_MAX(hidden->floor, (int64_t)unit->version));
    tt_tracker_remove(cluster->tracker, unit, (struct tt_sighting){.silent = true});
}

/*
 * The reply that lacked the unit may have lacked its whole namespace. Unless that reply showed the
 * namespace, the absence is noted, and believed when the next list agrees.
 */
static bool confirm_absence(struct tt_nomad_cluster *cluster, struct tt_nomad_listing *listing,
                            const struct tt_unit *unit) {
    struct tt_text id = tt_table_key(unit);
    const struct tt_listed_namespace *namespace = namespace_entry(listing, namespace_of(unit));
    if (listing->shape == TT_ALL_OR_NOTHING || tt_table_find(&cluster->absent, id) ||
        (listing->shape == TT_REPLY_PER_PART && namespace->listed_in_part[part_of(id)]))
        return true;
    struct absence *absence = tt_table_add(&cluster->absent, id, sizeof *absence);
    absence->generation = cluster->generation;
    listing->needs_confirming = true;
    return false;
}

bool tt_nomad_listing_remove(struct tt_nomad_cluster *cluster, struct tt_nomad_listing *listing,
                             size_t limit) {
    for (; limit && listing->missing.count; limit--) {
        const struct tt_unit *unit = listing->missing.items[--listing->missing.count];
        bool out_of_scope = is_out_of_scope(cluster, unit);
        if (unit->seen_in == cluster->generation &&
            (!listing->first_index || unit->version > listing->page_index))
            continue;
        enum tt_sight sight =
            out_of_scope ? TT_VISIBLE : namespace_entry(listing, namespace_of(unit))->sight;
        /* It was still there at the previous floor only if that list showed it. */
        uint64_t last_seen_at =
            unit->seen_in >= listing->previous_floor_generation ? listing->previous_floor : 0;
        struct tt_position position = {.earliest = TT_MAX(last_seen_at, unit->version) + 1,
                                       .lane = TT_LANE_ABSENCES};
        position.latest = TT_MAX(position.earliest, listing->page_index);
        struct tt_sighting how = {
            .silent = out_of_scope || cluster->baseline,
            .position = position,
            .after_gap =
                unit->seen_in <= cluster->gap_generation || (unit->flags & TT_UNIT_UNREADABLE),
        };
        if (sight == TT_VISIBLE && (how.silent || confirm_absence(cluster, listing, unit))) {
            listing->purged_unseen |= how.after_gap && !how.silent &&
                                      tt_nomad_now(cluster) - unit->since < LEAST_RETENTION;
            listing->unseen_ends += tt_tracker_remove(cluster->tracker, unit, how);
        } else if (sight == TT_HIDDEN) {
            forget_if_long_ended(cluster, unit);
        }
    }
    return listing->missing.count == 0;
}

bool tt_nomad_listing_is_final(const struct tt_nomad_cluster *cluster,
                               const struct tt_nomad_listing *listing) {
    return listing->whole && !listing->needs_confirming && !cluster->hidden->table.count &&
           !tt_table_count(&cluster->unreadable);
}

void tt_nomad_listing_free(struct tt_nomad_listing *listing) {
    tt_table_clear(&listing->behind);
    tt_table_clear(&listing->namespaces);
    free(listing->missing.items);
    *listing = (struct tt_nomad_listing){0};
}
