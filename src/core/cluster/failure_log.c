#include "tasktally/core/cluster/failure_log.h"

#include <stdlib.h>

enum { BYTES_EACH = 1024, LEAST_BUDGET = 256 << 10 };

_Static_assert(TT_TAG_COUNT <= 64, "a failure has one bit for each tag");

static bool is_older(const struct tt_logged_failure *a, const struct tt_logged_failure *b) {
    return a->time != b->time ? a->time < b->time : a->serial < b->serial;
}

/* A list gives its failures in any order, so the log is a heap and not a ring. */
static void push(struct tt_failure_log *log, struct tt_logged_failure *failure) {
    (void)TT_PUSH(log->heap);
    struct tt_logged_failure **heap = log->heap.items;
    size_t at = log->heap.count - 1;
    for (; at && is_older(failure, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = failure;
    log->bytes += failure->size;
}

static void drop_oldest(struct tt_failure_log *log) {
    struct tt_logged_failure **heap = log->heap.items;
    struct tt_logged_failure *oldest = heap[0], *last = heap[--log->heap.count];
    size_t at = 0;
    for (size_t child = 1; child < log->heap.count; at = child, child = 2 * at + 1) {
        child += child + 1 < log->heap.count && is_older(heap[child + 1], heap[child]);
        if (!is_older(heap[child], last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    log->bytes -= oldest->size;
    log->whole_since = TT_MAX(log->whole_since, oldest->time);
    free(oldest->detail);
    free(oldest);
}

bool tt_failure_log_wants(struct tt_failure_log *log, int64_t time) {
    if (log->heap.count < log->limit || (log->limit && time >= log->heap.items[0]->time))
        return true;
    log->whole_since = TT_MAX(log->whole_since, time);
    return false;
}

struct tt_logged_failure *tt_logged_failure_new(const struct tt_point *point,
                                                struct tt_detail *detail) {
    size_t size = sizeof(struct tt_logged_failure);
    for (int tag = 0; tag < TT_TAG_COUNT; tag++)
        size += point->tags[tag] ? strlen(point->tags[tag]) + 1 : 0;
    struct tt_logged_failure *failure = tt_alloc(size);
    failure->detail = detail;
    failure->size =
        (uint32_t)(size + sizeof *detail + strlen(detail->unit_id) + strlen(detail->message));
    char *next = failure->tags;
    for (int tag = 0; tag < TT_TAG_COUNT; tag++) {
        if (!point->tags[tag])
            continue;
        failure->has_tag |= UINT64_C(1) << tag;
        next = stpcpy(next, point->tags[tag]) + 1;
    }
    return failure;
}

struct tt_logged_failure *tt_logged_failure_copy(const struct tt_logged_failure *failure) {
    struct tt_transition transition;
    struct tt_point point;
    tt_logged_failure_describe(failure, &transition, &point);
    point.tags[TT_TAG_REASON] = point.tags[TT_TAG_STARTED] = NULL;
    const struct tt_detail *old = failure->detail;
    struct tt_detail *detail = tt_detail_new(tt_text_of(old->unit_id), tt_text_of(old->message));
    detail->has_exit_code = old->has_exit_code;
    detail->exit_code = old->exit_code;
    detail->signal = old->signal;
    struct tt_logged_failure *copy = tt_logged_failure_new(&point, detail);
    *copy = *failure;
    copy->detail = detail;
    return copy;
}

void tt_logged_failure_free(struct tt_logged_failure *failure) {
    if (failure)
        free(failure->detail);
    free(failure);
}

void tt_failure_log_add(struct tt_failure_log *log, struct tt_logged_failure *failure) {
    failure->serial = ++log->last_serial;
    push(log, failure);
    while (log->heap.count > log->limit ||
           (log->heap.count && log->bytes > TT_MAX(log->limit * BYTES_EACH, LEAST_BUDGET)))
        drop_oldest(log);
}

static int compare_times(const void *left, const void *right) {
    const struct tt_logged_failure *a = *(struct tt_logged_failure *const *)left,
                                   *b = *(struct tt_logged_failure *const *)right;
    return is_older(b, a) - is_older(a, b);
}

/* A sorted array is a heap too. */
void tt_failure_log_sort(struct tt_failure_log *log) {
    if (log->heap.count)
        qsort(log->heap.items, log->heap.count, sizeof(struct tt_logged_failure *), compare_times);
}

void tt_failure_log_free(struct tt_failure_log *log) {
    for (size_t i = 0; i < log->heap.count; i++) {
        free(log->heap.items[i]->detail);
        free(log->heap.items[i]);
    }
    free(log->heap.items);
}

void tt_logged_failure_describe(const struct tt_logged_failure *failure,
                                struct tt_transition *transition, struct tt_point *point) {
    *transition = (struct tt_transition){.metric = failure->metric,
                                         .flag = failure->started,
                                         .outcome = tt_reason_name(failure->reason),
                                         .amount = failure->count,
                                         .time = failure->time,
                                         .detail = failure->detail};
    *point = (struct tt_point){.metric = &tt_metrics[failure->metric], .value = failure->count};
    const char *next = failure->tags;
    for (int tag = 0; tag < TT_TAG_COUNT; tag++) {
        if (!(failure->has_tag >> tag & 1))
            continue;
        point->tags[tag] = next;
        next += strlen(next) + 1;
    }
    point->tags[TT_TAG_REASON] = tt_reason_name(failure->reason);
    point->tags[TT_TAG_STARTED] = failure->started ? "true" : "false";
}
