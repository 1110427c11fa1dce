/* Holds the cursor to jansson's verdicts and values. */
#include "testing.h"

#include "tasktally/base/buf.h"
#include "tasktally/wire/json.h"

#include <jansson.h>

static const char *const samples[] = {
    "{\"Events\":[{\"Details\":{},\"DiskLimit\":0,\"DisplayMessage\":\"Exit Code: 1, "
    "\\\"why\\\"\",\"FailsTask\":false,"
    "\"Message\":\"\",\"Time\":1798172665280029896,\"Type\":\"Started\"},{\"Scores\":null,\"Norm\":"
    "-0.25e-3,\"On\":true}],"
    "\"Name\":\"a name that is long enough to cross more than one block of sixty-four bytes, and "
    "then some\"}",
    "{\"a\\u00e9\\n\":\"\\ud83d\\ude00 \\\\ \\/ "
    "\\b\\f\\r\\t\",\"\xC3\xA9\xE6\x97\xA5\xF0\x9F\x98\x80\":[[],{},[[1,2],{\"\":0}]]}",
    " [ 0 , -1 ,\r\n\t1.5E+2 , \"\" , null , true , false , { \"k\" : [ ] } ] ",
};

static json_t *read_value(struct tt_json *json) {
    char first = tt_json_peek(json);
    json_t *value = NULL;
    if (first == '{') {
        value = json_object();
        TT_JSON_MEMBERS (json) {
            struct tt_text key = json->key;
            json_object_setn_new(value, key.data, key.len, read_value(json));
        }
    } else if (first == '[') {
        value = json_array();
        TT_JSON_ELEMENTS (json)
            json_array_append_new(value, read_value(json));
    } else if (first == '"') {
        struct tt_text text = tt_json_string(json);
        value = json_stringn(text.data, text.len);
    } else if (first == 't' || first == 'f') {
        value = json_boolean(tt_json_bool(json));
    } else if (first == 'n') {
        tt_json_skip(json);
        value = json_null();
    } else {
        value = json_real(tt_json_number(json));
    }
    return value;
}

/* A space ends a number; the padding is the cursor's due. */
static void start(struct tt_json *json, struct tt_buf *padded, struct tt_text document) {
    padded->len = 0;
    tt_buf_add(padded, document);
    tt_buf_put(padded, ' ');
    memset(tt_buf_reserve(padded, TT_JSON_PADDING), 0, TT_JSON_PADDING);
    tt_json_start(json, tt_buf_text(padded));
}

static bool accepted(struct tt_json *json) {
    tt_json_peek(json);
    return tt_json_ok(json) && json->at == json->end;
}

static bool compare_with_jansson(struct tt_text document) {
    json_error_t error;
    json_t *expected =
        json_loadb(document.data, document.len, JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, &error);
    /* These are jansson's own limits, not JSON's. */
    if (!expected && (json_error_code(&error) == json_error_numeric_overflow ||
                      tt_text_has(document, "\\u0000")))
        return false;
    struct tt_json json = {0};
    struct tt_buf padded = {0};
    start(&json, &padded, document);
    tt_json_skip(&json);
    bool skipped = accepted(&json);
    start(&json, &padded, document);
    json_t *value = read_value(&json);
    if (skipped != (expected != NULL) || accepted(&json) != skipped ||
        (expected && !json_equal(value, expected)))
        fail_msg("jansson says %s of: %.*s", expected ? "yes" : error.text, TT_TEXT_ARGS(document));
    json_decref(value);
    json_decref(expected);
    tt_json_free(&json);
    tt_buf_free(&padded);
    return skipped;
}

TEST(mutated_documents_get_janssons_verdicts_and_values) {
    static const char bytes[] = "\"\\{}[],: \n\x01\x7f\x80\xC3\xE0\xED\xF4\xFF-+.eE019udDcCtfnl";
    uint64_t seed = 1;
    unsigned valid = 0, runs = 200000;
    struct tt_buf document = {0};
    for (unsigned run = 0; run < runs; run++) {
        document.len = 0;
        tt_buf_puts(&document, samples[run % TT_COUNT_OF(samples)]);
        for (unsigned edits = random_below(&seed, 4); edits; edits--) {
            size_t at = random_below(&seed, document.len);
            unsigned how = random_below(&seed, 3);
            tt_buf_reserve(&document, 1);
            if (how == 0)
                memmove(document.data + at, document.data + at + 1, --document.len - at);
            else if (how == 1)
                memmove(document.data + at + 1, document.data + at, document.len++ - at);
            if (how)
                document.data[at] = bytes[random_below(&seed, sizeof bytes - 1)];
        }
        valid += compare_with_jansson(tt_buf_text(&document));
    }
    assert_in_range(valid, runs / 4, runs * 3 / 4);
    tt_buf_free(&document);
}

TEST(every_prefix_is_truncated_and_not_invalid) {
    struct tt_json json = {0};
    for (size_t i = 0; i < TT_COUNT_OF(samples); i++) {
        for (size_t len = 0; len < strlen(samples[i]) - 1; len++) {
            char padded[1024] = {0};
            memcpy(padded, samples[i], len);
            tt_json_start(&json, (struct tt_text){padded, len});
            tt_json_skip(&json);
            assert_int_equal(json.fault, TT_JSON_TRUNCATED);
            tt_json_start(&json, (struct tt_text){padded, len});
            json_decref(read_value(&json));
            assert_int_equal(json.fault, TT_JSON_TRUNCATED);
        }
    }
    tt_json_free(&json);
}

TEST(integers_keep_every_digit) {
    static const struct {
        const char *text;
        int64_t value;
        bool fits;
    } cases[] = {{"1798172665280029897", 1798172665280029897, true},
                 {"-7", -7, true},
                 {"-90817263", -90817263, true},
                 {"1234567:", 1234567, true},
                 {"1234567/", 1234567, true},
                 {"1234567890123456", 1234567890123456, true},
                 {"18446744073709551617", 0, false},
                 {"3.0", 3, true},
                 {"null", 0, true},
                 {"9223372036854775807", INT64_MAX, true},
                 {"9223372036854775808", 0, false},
                 {"1.5", 0, false},
                 {"\"1\"", 0, false}};
    struct tt_json json = {0};
    struct tt_buf padded = {0};
    for (size_t i = 0; i < TT_COUNT_OF(cases); i++) {
        start(&json, &padded, tt_text_of(cases[i].text));
        assert_int_equal(tt_json_integer(&json), cases[i].value);
        assert_int_equal(tt_json_ok(&json), cases[i].fits);
    }
    tt_json_free(&json);
    tt_buf_free(&padded);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mutated_documents_get_janssons_verdicts_and_values),
        cmocka_unit_test(every_prefix_is_truncated_and_not_invalid),
        cmocka_unit_test(integers_keep_every_digit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
