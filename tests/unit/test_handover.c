#include "testing.h"

#include "tasktally/core/cluster/handover.h"

TEST(a_successor_sends_only_what_lies_surely_beyond_the_marks) {
    static const struct {
        struct tt_position at;
        size_t kept, unsure;
    } cases[] = {
        {{100, 100, 0, TT_LANE_CHANGES}, 0, 0}, /* streamed, and covered */
        {{101, 101, 0, TT_LANE_CHANGES}, 1, 0},
        {{90, 110, 0, TT_LANE_CHANGES}, 0, 1}, /* listed: it may lie on either side */
        {{90, 95, 0, TT_LANE_CHANGES}, 0, 1},  /* listed: the leader may not have listed yet */
        {{51, 70, 0, TT_LANE_ABSENCES}, 1, 0}, /* removals go by their own watermark */
        {{40, 70, 0, TT_LANE_ABSENCES}, 0, 1},
        {{40, 50, 0, TT_LANE_ABSENCES}, 0, 0},
        {{71, 71, 0, TT_LANE_ROLLOUTS}, 1, 0}, /* and so do rollouts */
        {{70, 70, 0, TT_LANE_ROLLOUTS}, 0, 0},
    };
    for (size_t i = 0; i < TT_COUNT_OF(cases); i++) {
        struct tt_watermarks watermarks = {{100, 50, 70}};
        struct tt_transitions held = {0};
        tt_transitions_add(&held, &(struct tt_transition){.position = cases[i].at});
        assert_int_equal(tt_handover_sift(&held, watermarks, TT_KEEP_NO_UNSURE), cases[i].unsure);
        assert_int_equal(held.list.count, cases[i].kept);
        tt_handover_cover(&watermarks, &held, INT64_MAX);
        tt_handover_sift(&held, watermarks, TT_KEEP_NO_UNSURE);
        assert_int_equal(held.list.count, 0);
        tt_transitions_free(&held);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_successor_sends_only_what_lies_surely_beyond_the_marks)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
