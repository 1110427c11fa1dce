#include "tasktally/core/cluster/handover.h"

uint64_t tt_handover_sift(struct tt_transitions *transitions, struct tt_watermarks watermarks,
                          int64_t keep_unsure_after) {
    uint64_t unsure = 0;
    size_t kept = 0;
    for (size_t i = 0; i < transitions->list.count; i++) {
        struct tt_transition *transition = &transitions->list.items[i];
        struct tt_position at = transition->position;
        uint64_t watermark = watermarks.of[at.lane];
        /* What this copy learnt from a list alone, the other may not have learnt at all. */
        bool sent =
            at.latest <= watermark && (at.lane == TT_LANE_ABSENCES || at.earliest == at.latest);
        bool keep_unsure = transition->held_since > keep_unsure_after;
        if (at.earliest > watermark || (keep_unsure && at.latest > watermark)) {
            transitions->list.items[kept++] = *transition;
            continue;
        }
        unsure += !sent;
        tt_transition_release(transition);
    }
    transitions->list.count = kept;
    return unsure;
}

uint64_t tt_handover_remove_between(struct tt_transitions *transitions, uint64_t from,
                                    uint64_t to) {
    size_t kept = 0, before = transitions->list.count;
    for (size_t i = 0; i < before; i++) {
        struct tt_transition *transition = &transitions->list.items[i];
        struct tt_position at = transition->position;
        if (at.lane == TT_LANE_CHANGES && at.latest > from && at.latest <= to)
            tt_transition_release(transition);
        else
            transitions->list.items[kept++] = *transition;
    }
    transitions->list.count = kept;
    return before - kept;
}

void tt_handover_cover(struct tt_watermarks *watermarks, const struct tt_transitions *transitions,
                       int64_t held_by) {
    for (size_t i = 0; i < transitions->list.count; i++) {
        struct tt_position at = transitions->list.items[i].position;
        if (transitions->list.items[i].held_since <= held_by)
            watermarks->of[at.lane] = TT_MAX(watermarks->of[at.lane], at.latest);
    }
}

void tt_handover_take_covered(struct tt_transitions *to, struct tt_transitions *from,
                              struct tt_watermarks watermarks) {
    size_t kept = 0;
    for (size_t i = 0; i < from->list.count; i++) {
        const struct tt_transition *transition = &from->list.items[i];
        if (transition->position.latest <= watermarks.of[transition->position.lane])
            *TT_PUSH(to->list) = *transition;
        else
            from->list.items[kept++] = *transition;
    }
    from->list.count = kept;
}
