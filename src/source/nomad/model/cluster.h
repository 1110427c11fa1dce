/*
 * Decides what each of Nomad's records means: news to count, a past to learn silently, or a replay
 * to skip. It has no sockets, so `replay` and the daemon share it.
 */
#ifndef TASKTALLY_SOURCE_NOMAD_MODEL_CLUSTER_H
#define TASKTALLY_SOURCE_NOMAD_MODEL_CLUSTER_H

#include "source/baseline.h"
#include "source/nomad/decode/reader.h"
#include "source/nomad/model/checks.h"
#include "tasktally/source/source.h"

#define TT_NO_FLOOR UINT64_MAX

struct tt_nomad_scope {
    const struct tt_names *namespaces; /* none for all */
    struct tt_chosen_keys *keys;       /* or NULL */
    int64_t max_catch_up;
};

enum tt_baseline { TT_NO_BASELINE, TT_FIRST_BASELINE, TT_OUTAGE_BASELINE, TT_NEW_HISTORY_BASELINE };

/* How far the cluster's history has been read. */
struct tt_nomad_marks {
    struct tt_saved saved;
    int64_t floor;
    int64_t first_evaluation, first_deployment; /* the first index that counts, or 0 for none yet */
    /* How far an earlier history went, which a restore or another cluster has replaced; and when.
     */
    int64_t former_index, former_time, orphaned_at;
    int64_t clock_steps; /* how far the wall clock has stepped away from tt_nomad_now */
};

/* A namespace that the token cannot list keeps the floor that it had when that began. */
struct tt_hidden_namespace {
    struct tt_saved saved;
    int64_t floor, since;
};

struct tt_nomad_cluster {
    struct tt_tracker *tracker;
    struct tt_nomad_marks *marks;
    struct tt_rows *hidden;
    struct tt_health *health;
    struct tt_nomad_scope scope;
    struct tt_contact contact;
    enum tt_baseline baseline;
    uint64_t floor;        /* every allocation created up to this index has been listed */
    uint64_t high;         /* the highest index of any allocation or list */
    uint32_t generation;   /* the latest listing of allocations */
    size_t unlisted_count; /* of allocations that the stream has added since that began */
    /* The stream has been whole since this generation ended. UINT32_MAX while there is none. */
    uint32_t gap_generation;
    uint32_t floor_generation;  /* of the list that set the floor */
    struct tt_table unreadable; /* of struct tt_unreadable */
    struct tt_table absent;     /* allocations that one list has lacked, and a second must */
    int64_t clock_offset;       /* see tt_nomad_now */
    struct tt_buf held;         /* frames that wait for the baseline */
    struct tt_table shortfalls;
    struct tt_table jobs, unread_jobs; /* see jobs.h */
    struct tt_nomad_checks checks;
    struct tt_alarm bad_records;
    /* If set, it is told of nodes that no list has described, and their counts wait. */
    void (*on_unknown_node)(void *context);
    void *context;
};

/* A listed allocation whose record cannot be read. */
struct tt_unreadable {
    struct tt_entry entry; /* keyed by ID */
    uint32_t seen_in;
    unsigned full_lists; /* that could not read it */
    bool is_news;        /* it appeared after the baseline, so it counts once it can be read */
};

/* A token can lose a namespace between two replies, and get it back before the last. */
enum tt_list_shape {
    TT_ALL_OR_NOTHING, /* one reply, or a namespace asked for by name */
    TT_REPLY_PER_PART, /* one reply for each first byte of the IDs */
    TT_PAGED_PARTS,
};

/* One pass over the allocation list. */
struct tt_nomad_listing {
    bool slim; /* it has no task states, so it can only show that something was missed */
    uint64_t first_index, page_index, known_high, previous_floor;
    uint32_t previous_floor_generation;
    bool whole;               /* set by the caller: every record was read, or at least identified */
    enum tt_list_shape shape; /* set by the caller */
    bool needs_confirming;    /* it has left a removal for the next list to confirm */
    bool worth_rereading;     /* a record was bad for the first time, perhaps by a passing fault */
    bool rewound;             /* it showed an allocation older than we know it */
    struct tt_table behind, namespaces;
    TT_VECTOR(const struct tt_unit *) missing;
    size_t latecomers;  /* allocations so old that an earlier list should have shown them */
    size_t unseen_ends; /* tasks that it removed without knowing how they ended */
    bool purged_unseen; /* during a gap, something went that Nomad's own collection would keep */
};

enum tt_sight { TT_UNVERIFIED, TT_VISIBLE, TT_HIDDEN };

struct tt_listed_namespace {
    struct tt_entry entry;
    bool listed;
    bool listed_in_part[UINT8_MAX + 1]; /* by the first byte of the ID */
    bool in_doubt; /* something that should be in it is not, so it may be hidden from the token */
    enum tt_sight sight;
};

void tt_nomad_cluster_init(struct tt_nomad_cluster *cluster, struct tt_tracker *tracker,
                           struct tt_health *health, struct tt_nomad_scope scope);
void tt_nomad_cluster_free(struct tt_nomad_cluster *cluster);
bool tt_nomad_watches(const struct tt_names *watched, struct tt_text namespace);
bool tt_nomad_is_in_scope(const struct tt_nomad_cluster *cluster,
                          const struct tt_nomad_record *record);

/* The wall clock as it stood at the start, carried on by the steady one so that it never steps. */
static inline int64_t tt_nomad_now(const struct tt_nomad_cluster *cluster) {
    return tt_clock_steady() + cluster->clock_offset;
}

/* Changes may have passed unseen until now; unless `streaming`, they still may. */
void tt_nomad_record_gap(struct tt_nomad_cluster *cluster, bool streaming);

/* Nothing older than the next list will be counted. */
void tt_nomad_begin_baseline(struct tt_nomad_cluster *cluster, enum tt_baseline why);

/* The cluster is in view. If it was not for too long, a baseline begins. */
void tt_nomad_contact(struct tt_nomad_cluster *cluster);

/* Takes any record from the stream, and any but an allocation from a list. */
void tt_nomad_apply(struct tt_nomad_cluster *cluster, const struct tt_nomad_record *record);
/* Reports a node, with any fault that the record's drivers show. */
const struct tt_node *tt_nomad_see_node(struct tt_tracker *tracker,
                                        const struct tt_nomad_record *record,
                                        struct tt_node_report report);
void tt_nomad_note_fault(struct tt_nomad_cluster *cluster, const char *where, const char *why);

void tt_nomad_listing_begin(struct tt_nomad_cluster *cluster, struct tt_nomad_listing *listing,
                            bool slim);

/* Before each page's allocations. An index of 0 is an unknown one. */
void tt_nomad_listing_page(struct tt_nomad_cluster *cluster, struct tt_nomad_listing *listing,
                           uint64_t index);
void tt_nomad_listing_add(struct tt_nomad_cluster *cluster, struct tt_nomad_listing *listing,
                          const struct tt_nomad_record *record);

/* The list has this allocation, in a record that cannot be read. */
void tt_nomad_listing_add_unreadable(struct tt_nomad_cluster *cluster,
                                     struct tt_nomad_listing *listing, struct tt_text id);

/* How many of a slim list's changes the stream has still not brought. */
size_t tt_nomad_listing_drift(struct tt_nomad_cluster *cluster, struct tt_nomad_listing *listing);

/*
 * The end of a listing, in order: find what is missing, if the list was `whole`; give each
 * namespace with `in_doubt` its `sight`; close; then remove until that returns true.
 */
void tt_nomad_listing_find_missing(struct tt_nomad_cluster *cluster,
                                   struct tt_nomad_listing *listing);
void tt_nomad_listing_close(struct tt_nomad_cluster *cluster, struct tt_nomad_listing *listing);
bool tt_nomad_listing_remove(struct tt_nomad_cluster *cluster, struct tt_nomad_listing *listing,
                             size_t limit);

/* After its end: true if another list at the same index would change nothing. */
bool tt_nomad_listing_is_final(const struct tt_nomad_cluster *cluster,
                               const struct tt_nomad_listing *listing);
void tt_nomad_listing_free(struct tt_nomad_listing *listing);

/* The rest are for the files of this folder. */

/* True if an unknown allocation is from before what has been listed. */
bool tt_nomad_is_old(struct tt_nomad_cluster *cluster, const struct tt_observation *seen);
void tt_nomad_observe(struct tt_nomad_cluster *cluster, const struct tt_unit *unit,
                      const struct tt_observation *seen, bool from_list);
void tt_nomad_end_baseline(struct tt_nomad_cluster *cluster);

#endif
