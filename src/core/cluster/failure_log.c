#include "tasktally/core/cluster/failure_log.h"

#include <stdlib.h>

_Static_assert(TT_TAG_COUNT <= 64, "a failure has one bit for each tag");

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
