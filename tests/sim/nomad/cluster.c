#include "cluster.h"

#include "api.h"

#include <stdlib.h>

struct cluster cluster = {
    .raft_index = 10, .nodes_index = 9, .namespaces = {"default", "shop"}, .namespace_count = 2};

static struct {
    uint64_t raft_index, allocations_index;
    TT_VECTOR(struct allocation *) removed; /* since it was taken */
} snapshot;

static void show(struct allocation *allocation, const struct allocation_state *state) {
    allocation->on_server = *state;
    allocation->stub.len = 0;
    render_allocation(allocation, AS_SLIM_STUB, &allocation->stub);
}

void cluster_publish(struct allocation *allocation) {
    cluster.allocations_index = allocation->on_client.modify_index = ++cluster.raft_index;
    cluster.nodes_index = cluster.raft_index; /* a node keeps the index of its latest report */
    allocation->on_client.modify_time = EPOCH + now();
    if (!allocation->create_index) {
        allocation->create_index = cluster.raft_index;
        *TT_PUSH(cluster.allocations) = allocation;
    }
    show(allocation, &allocation->on_client);
    struct tt_buf payload = {0};
    render_allocation(allocation, AS_EVENT, &payload);
    stream_publish("Allocation", allocation->job->spec.namespace, tt_buf_text(&payload));
    tt_buf_free(&payload);
}

void cluster_publish_job(struct job *job) {
    cluster.jobs_index = job->modify_index = ++cluster.raft_index;
    struct tt_buf payload = {0};
    render_job(job, true, &payload);
    if (job->purged)
        tt_buf_puts(&payload, ",\"Deleted\":true");
    stream_publish("Job", job->spec.namespace, tt_buf_text(&payload));
    tt_buf_free(&payload);
}

static void free_allocation(struct allocation *allocation) {
    unschedule(&allocation->next_step);
    tt_buf_free(&allocation->stub);
    free(allocation);
}

void cluster_remove(struct allocation *allocation) {
    struct allocation **all = cluster.allocations.items;
    size_t at = cluster.allocations.count - 1;
    while (all[at] != allocation)
        at--;
    memmove(all + at, all + at + 1, (--cluster.allocations.count - at) * sizeof *all);
    cluster.allocations_index = ++cluster.raft_index;
    unschedule(&allocation->next_step);
    if (allocation->in_snapshot.modify_index)
        *TT_PUSH(snapshot.removed) = allocation;
    else
        free_allocation(allocation);
}

void cluster_take_snapshot(void) {
    snapshot.raft_index = cluster.raft_index;
    snapshot.allocations_index = cluster.allocations_index;
    for (size_t i = 0; i < cluster.allocations.count; i++)
        cluster.allocations.items[i]->in_snapshot = cluster.allocations.items[i]->on_server;
    lock_take_snapshot();
}

static int by_age(const void *a, const void *b) {
    unsigned first = (*(struct allocation *const *)a)->serial,
             second = (*(struct allocation *const *)b)->serial;
    return (first > second) - (first < second);
}

void cluster_restore_snapshot(bool rebuilt, void (*on_vanish)(struct allocation *allocation)) {
    while (snapshot.removed.count)
        *TT_PUSH(cluster.allocations) = snapshot.removed.items[--snapshot.removed.count];
    size_t kept = 0;
    for (size_t i = 0; i < cluster.allocations.count; i++) {
        struct allocation *allocation = cluster.allocations.items[i];
        if (!allocation->in_snapshot.modify_index) {
            if (on_vanish)
                on_vanish(allocation);
            free_allocation(allocation);
            continue;
        }
        show(allocation, &allocation->in_snapshot);
        allocation->in_snapshot.modify_index = 0;
        cluster.allocations.items[kept++] = allocation;
    }
    cluster.allocations.count = kept;
    if (kept)
        qsort(cluster.allocations.items, kept, sizeof *cluster.allocations.items, by_age);
    cluster.allocations_index = snapshot.allocations_index;
    if (rebuilt)
        cluster.raft_index = snapshot.raft_index;
    lock_restore_snapshot();
    stream_empty_buffer();
    stream_end_all(ANY_SERVER, BY_CLOSING_SUBSCRIPTION);
}
