#include "schedule.h"

#include "machine/process.h"

#include <assert.h>

enum { MAX_EVENTS = 1 << 15 };

/* A binary heap that starts at 1, with the earliest event on top. */
static struct sim_event *heap[MAX_EVENTS];
static size_t count;
static int64_t current_time;

int64_t now(void) {
    return current_time;
}

static bool is_earlier(const struct sim_event *a, const struct sim_event *b) {
    return a->due != b->due ? a->due < b->due : a->order < b->order;
}

static void put(struct sim_event *event, size_t slot) {
    heap[slot] = event;
    event->slot = slot;
}

/* Fills the hole at `slot` with the event, which moves up or down to where it belongs. */
static void sift(struct sim_event *event, size_t slot) {
    for (; slot > 1 && is_earlier(event, heap[slot / 2]); slot /= 2)
        put(heap[slot / 2], slot);
    for (size_t child; (child = 2 * slot) <= count; slot = child) {
        child += child < count && is_earlier(heap[child + 1], heap[child]);
        if (!is_earlier(heap[child], event))
            break;
        put(heap[child], slot);
    }
    put(event, slot);
}

void schedule(struct sim_event *event, int64_t delay) {
    static uint64_t last_order;
    assert(count + 1 < MAX_EVENTS);
    event->due = current_time + TT_MAX(delay, 0);
    event->order = ++last_order;
    sift(event, event->slot ? event->slot : ++count);
}

void unschedule(struct sim_event *event) {
    if (!event->slot)
        return;
    struct sim_event *last = heap[count--];
    if (last != event)
        sift(last, event->slot);
    event->slot = 0;
}

void run_for(int64_t duration) {
    int64_t end = current_time + duration;
    while (count && heap[1]->due <= end) {
        struct sim_event *event = heap[1];
        struct process *owner = event->owner;
        current_time = event->due;
        unschedule(event);
        if (!owner)
            event->fire(event->context);
        else if (owner->ended)
            continue;
        else if (current_time < owner->paused_until)
            schedule(event, owner->paused_until - current_time + !event->is_input);
        else
            process_call(owner, event->fire, event->context);
    }
    current_time = end;
}
