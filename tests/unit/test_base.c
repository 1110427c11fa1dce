#include "testing.h"

#include "tasktally/base/buf.h"
#include "tasktally/base/clock.h"
#include "tasktally/base/table.h"

#include <stdlib.h>

TEST(durations) {
    int64_t duration;
    assert_true(tt_duration_parse("1h30m", &duration) && duration == 90 * TT_MINUTE);
    assert_true(tt_duration_parse("250ms", &duration) && duration == 250 * TT_MILLISECOND);
    assert_true(tt_duration_parse("1.5s", &duration) && duration == 1500 * TT_MILLISECOND);
    const char *bad[] = {"", "10", "s", "-1s", "1e3s", "0x1s", "1s ", "5 m", "99999999999h"};
    for (size_t i = 0; i < TT_COUNT_OF(bad); i++)
        assert_false(tt_duration_parse(bad[i], &duration));
}

TEST(times_read_back_as_libc_writes_them) {
    int64_t time;
    for (int64_t at = TT_SECOND; at < 4000000000 * TT_SECOND; at += 1000003007 * TT_MILLISECOND) {
        assert_true(tt_time_parse(tt_text_of(tt_time_format(at).text), &time));
        assert_int_equal(time, at);
    }
    assert_true(tt_time_parse(tt_text_of("1970-01-01T02:00:01.000000005+02:00"), &time) &&
                time == TT_SECOND + 5);
    assert_true(tt_time_parse(tt_text_of("0001-01-01T00:00:00Z"), &time) && time == 0);
    assert_false(tt_time_parse(tt_text_of("2026-13-01T00:00:00Z"), &time));
}

TEST(numbers_have_no_exponent_and_text_stays_on_its_line) {
    struct tt_buf text = {0};
    const double values[] = {0, -0.655, 1e20, -1e-9, 1.005};
    for (size_t i = 0; i < TT_COUNT_OF(values); i++) {
        tt_buf_number(&text, values[i]);
        tt_buf_put(&text, ' ');
    }
    tt_buf_printable(&text, tt_text_of("a\n\x1b\xC3\xA9\xFF"));
    assert_string_equal(tt_buf_string(&text),
                        "0 -0.655 100000000000000000000 0 1.005 a\\x0a\\x1b\xC3\xA9\\xff");
    tt_buf_free(&text);
}

TEST(invisible_characters_are_shown_and_other_scripts_are_left_alone) {
    struct tt_buf text = {0};
    tt_buf_printable(
        &text,
        tt_text_of(
            "\u202E\u202C\u2066\u2069\u200F\u061C\u200B\uFEFF\u2028\U000E0041 \u05D0\u2010\u202F"));
    assert_string_equal(tt_buf_string(&text), "\\u202e\\u202c\\u2066\\u2069\\u200f\\u061c\\u200b\\u"
                                              "feff\\u2028\\U000e0041 \u05D0\u2010\u202F");
    tt_buf_free(&text);
}

TEST(a_table_keeps_keys_of_any_length_and_cuts_only_the_longest) {
    static const size_t lengths[] = {0, 1, 4, 5, 36, 255, 256, 65535, 65536, TT_MAX_KEY + 9};
    char *bytes = memset(tt_alloc(TT_MAX_KEY + 9), 'k', TT_MAX_KEY + 9);
    struct tt_table table = {0};
    for (size_t i = 0; i < TT_COUNT_OF(lengths); i++)
        tt_table_add(&table, (struct tt_text){bytes, lengths[i]}, sizeof(struct tt_entry));
    for (size_t i = 0; i < TT_COUNT_OF(lengths); i++) {
        void *item = tt_table_find(&table, (struct tt_text){bytes, lengths[i]});
        assert_ptr_equal(item, table.head);
        assert_int_equal((uintptr_t)item % _Alignof(struct tt_entry), 0);
        assert_int_equal(tt_table_key(item).len, TT_MIN(lengths[i], TT_MAX_KEY));
        assert_int_equal(strlen(tt_table_key(item).data), tt_table_key(item).len);
        tt_table_remove(&table, item);
    }
    assert_null(table.head);
    free(bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations), cmocka_unit_test(times_read_back_as_libc_writes_them),
        cmocka_unit_test(numbers_have_no_exponent_and_text_stays_on_its_line),
        cmocka_unit_test(invisible_characters_are_shown_and_other_scripts_are_left_alone),
        cmocka_unit_test(a_table_keeps_keys_of_any_length_and_cuts_only_the_longest)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
