#include "source/nomad/model/check_queues.h"

#include "source/nomad/model/cluster.h"

#include <utlist.h>

/* A single copy waits this many times as long for its turn as a whole group or node does. */
enum { COPY_WAIT_RATIO = 4 };

/* Each that fails too brings forward as many more, so the search goes only as far as the fault. */
enum { SUSPECTS_PER_SET = 2 };

/* The copies of one group, or on one node, that are in the routine queues. It is never empty. */
struct tt_peer_set {
    struct tt_entry entry;         /* keyed by the address of what they share */
    struct tt_check_peer *members; /* the next to be asked first */
    int64_t asked_at;              /* steady time */
    struct tt_peer_set *prev, *next;
};

static bool is_routine(enum tt_check_queue queue) {
    return queue >= TT_QUEUE_UNASKED;
}

static struct tt_text key_of(const struct tt_check_peer *peer) {
    return (struct tt_text){(const char *)&peer->shared, sizeof peer->shared};
}

static void append_set(struct tt_check_queues *queues, struct tt_peer_set *set) {
    set->asked_at = tt_clock_steady();
    DL_APPEND(queues->stalest, set);
}

static void join_set(struct tt_check_queues *queues, struct tt_check_peer *peer) {
    struct tt_peer_set *set = tt_table_ensure(&queues->peer_sets, key_of(peer), sizeof *set);
    if (!set->members)
        append_set(queues, set);
    if (peer->copy->queue == TT_QUEUE_UNASKED)
        DL_PREPEND(set->members, peer);
    else
        DL_APPEND(set->members, peer);
}

/* A copy nearly always leaves in order to be asked, so its set has had its turn. */
static void leave_set(struct tt_check_queues *queues, struct tt_check_peer *peer) {
    struct tt_peer_set *set = tt_table_find(&queues->peer_sets, key_of(peer));
    DL_DELETE(set->members, peer);
    DL_DELETE(queues->stalest, set);
    if (set->members)
        append_set(queues, set);
    else
        tt_table_remove(&queues->peer_sets, set);
}

void tt_check_queues_put(struct tt_check_queues *queues, struct tt_nomad_copy *copy,
                         enum tt_check_queue queue) {
    if (copy->queue)
        DL_DELETE(queues->heads[copy->queue], copy);
    for (size_t kind = 0; kind < TT_PEER_KINDS && is_routine(copy->queue); kind++)
        leave_set(queues, &copy->peers[kind]);
    copy->queue = queue;
    if (!queue)
        return;
    copy->queued_at = tt_clock_steady();
    DL_APPEND(queues->heads[queue], copy);
    for (size_t kind = 0; kind < TT_PEER_KINDS && is_routine(queue); kind++) {
        copy->peers[kind].copy = copy;
        join_set(queues, &copy->peers[kind]);
    }
}

static struct tt_nomad_copy *if_due(struct tt_nomad_copy *copy, int64_t now) {
    return copy && (copy->due_at <= now || copy->queue == TT_QUEUE_SUSPECT) ? copy : NULL;
}

/* The copy that has waited longest, unless some group or node is further behind. */
static struct tt_nomad_copy *next_routine(const struct tt_check_queues *queues, int64_t now) {
    struct tt_nomad_copy *unasked = queues->heads[TT_QUEUE_UNASKED],
                         *oldest = unasked ? unasked : if_due(queues->heads[TT_QUEUE_SOUND], now);
    if (!oldest)
        return NULL;
    const struct tt_peer_set *set = queues->stalest;
    bool is_behind = COPY_WAIT_RATIO * (now - set->asked_at) >= now - oldest->queued_at;
    return is_behind && if_due(set->members->copy, now) ? set->members->copy : oldest;
}

/* Each queue is in the order in which its copies are due. */
struct tt_nomad_copy *tt_check_queues_next(struct tt_check_queues *queues) {
    int64_t now = tt_clock_steady();
    struct tt_nomad_copy *copy = NULL;
    for (size_t i = 0; i < TT_QUEUE_UNASKED && !copy; i++) {
        queues->turn = is_routine(queues->turn) ? TT_QUEUE_NEW : queues->turn + 1;
        copy = is_routine(queues->turn) ? next_routine(queues, now)
                                        : if_due(queues->heads[queues->turn], now);
    }
    return copy;
}

void tt_check_queues_suspect_peers(struct tt_check_queues *queues,
                                   const struct tt_nomad_copy *copy) {
    for (size_t kind = 0; kind < TT_PEER_KINDS; kind++) {
        for (int i = 0; i < SUSPECTS_PER_SET; i++) {
            const struct tt_peer_set *set =
                tt_table_find(&queues->peer_sets, key_of(&copy->peers[kind]));
            if (set)
                tt_check_queues_put(queues, set->members->copy, TT_QUEUE_SUSPECT);
        }
    }
}

void tt_check_queues_free(struct tt_check_queues *queues) {
    tt_table_clear(&queues->peer_sets);
}
