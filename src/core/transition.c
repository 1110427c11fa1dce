#include "tasktally/core/transition.h"

#include <stdlib.h>

void tt_transitions_add(struct tt_transitions *transitions,
                        const struct tt_transition *transition) {
    *TT_PUSH(transitions->list) = *transition;
    tt_subject_hold(&transition->subject, 1);
}

void tt_transition_release(struct tt_transition *transition) {
    tt_subject_hold(&transition->subject, -1);
    free(transition->detail);
}

void tt_transitions_move(struct tt_transitions *to, struct tt_transitions *from) {
    for (size_t i = 0; i < from->list.count; i++)
        *TT_PUSH(to->list) = from->list.items[i];
    from->list.count = 0;
}

void tt_transitions_clear(struct tt_transitions *transitions) {
    for (size_t i = 0; i < transitions->list.count; i++)
        tt_transition_release(&transitions->list.items[i]);
    transitions->list.count = 0;
}

void tt_transitions_free(struct tt_transitions *transitions) {
    tt_transitions_clear(transitions);
    free(transitions->list.items);
    *transitions = (struct tt_transitions){0};
}

void tt_transition_describe(const struct tt_transition *transition,
                            const struct tt_directory *directory, struct tt_point *point) {
    tt_directory_describe(directory, transition->subject, point);
    point->metric = &tt_metrics[transition->metric];
    point->value = transition->amount;
    point->tags[TT_TAG_REASON] = point->tags[TT_TAG_STATUS] = transition->outcome;
    point->tags[TT_TAG_STARTED] = point->tags[TT_TAG_ROLLBACK] =
        transition->flag ? "true" : "false";
}
