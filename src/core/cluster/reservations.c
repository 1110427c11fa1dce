/* What tasks reserve. Most ask for the same as many others, so they share one copy of it. */
#include "core/cluster/internal.h"

struct reservation {
    struct tt_entry entry; /* keyed by the bytes of its amounts */
    float amounts[TT_RESOURCE_COUNT];
    size_t tasks;
};

const float tt_nothing_reserved[TT_RESOURCE_COUNT];

static struct tt_text key_of(const float *amounts) {
    return (struct tt_text){(const char *)amounts, TT_RESOURCE_COUNT * sizeof *amounts};
}

static struct reservation *reservation_of(const struct tt_task *task) {
    return TT_CONTAINER_OF(task->reserved, struct reservation, amounts);
}

void tt_tracker_reserve(struct tt_tracker *tracker, const struct tt_task *task,
                        const float amounts[TT_RESOURCE_COUNT]) {
    struct tt_task *own = tt_own(task);
    struct tt_text key = key_of(amounts);
    if (tt_text_equal(key, key_of(task->reserved)))
        return;
    if (task->reserved != tt_nothing_reserved && --reservation_of(task)->tasks == 0)
        tt_table_remove(&tracker->reservations, reservation_of(task));
    own->reserved = tt_nothing_reserved;
    if (tt_text_equal(key, key_of(tt_nothing_reserved)))
        return;
    struct reservation *shared = tt_table_ensure(&tracker->reservations, key, sizeof *shared);
    own->reserved = memcpy(shared->amounts, amounts, key.len);
    shared->tasks++;
}
