#include "tasktally/wire/json.h"

#include "tasktally/base/buf.h"
#include "tasktally/wire/json_scan.h"

#include <endian.h>
#include <jansson.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static const struct tt_text empty = {"", 0};

void tt_json_start(struct tt_json *json, struct tt_text padded) {
    while (json->unescaped.count)
        free(json->unescaped.items[--json->unescaped.count]);
    json->at = padded.data;
    json->end = padded.data + padded.len;
    json->state = TT_JSON_AFTER_VALUE;
    json->depth = 0;
    json->key = empty;
    json->fault = TT_JSON_OK;
}

void tt_json_free(struct tt_json *json) {
    tt_json_start(json, empty);
    free(json->unescaped.items);
    *json = (struct tt_json){0};
}

void tt_json_reject(struct tt_json *json, const char *format, ...) {
    if (!tt_json_ok(json))
        return;
    char why[sizeof json->why];
    va_list args;
    va_start(args, format);
    vsnprintf(why, sizeof why, format, args);
    va_end(args);
    tt_scan_fail(json, json->at, why);
    json->fault = TT_JSON_UNEXPECTED;
}

/* Passes over a value that is not of the wanted type, which is fine only for null. */
static void expect_null(struct tt_json *json, const char *wanted) {
    bool null = tt_json_peek(json) == 'n';
    tt_json_skip(json);
    if (null)
        return;
    if (json->key.len)
        tt_json_reject(json, "\"%.*s\" should be %s", TT_TEXT_ARGS(tt_text_cut(json->key, 60)),
                       wanted);
    else
        tt_json_reject(json, "expected %s", wanted);
}

bool tt_json_find_opening(struct tt_json *json, char bracket) {
    if (tt_json_peek(json) == bracket)
        return true;
    expect_null(json, bracket == '{' ? "an object" : "an array");
    json->state = TT_JSON_OPENED_NULL;
    return false;
}

/* Moves to the next item of the open container, or else out of it. */
static inline bool next_item(struct tt_json *json, char closer) {
    const char *at = tt_scan_space(json->at);
    if (*at == ',' && json->state == TT_JSON_AFTER_VALUE) {
        json->at = at + 1;
        return true;
    }
    bool first = json->state == TT_JSON_OPENED;
    bool null = json->state == TT_JSON_OPENED_NULL;
    json->state = TT_JSON_AFTER_VALUE;
    if (null)
        return false;
    if (*at == closer) {
        json->at = at + 1;
        json->depth--;
        return false;
    }
    if (!first)
        tt_scan_fail(json, at, "expected ',' or a closing bracket");
    return first;
}

bool tt_json_element(struct tt_json *json) {
    return next_item(json, ']');
}

struct tt_text tt_json_unescape(struct tt_json *json, struct tt_text raw) {
    if (!raw.len || !memchr(raw.data, '\\', raw.len))
        return raw;
    /* The quotes still stand around a raw string, and it has been checked. */
    json_t *decoded =
        tt_need(json_loadb(raw.data - 1, raw.len + 2, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL));
    struct tt_text rest = {json_string_value(decoded), json_string_length(decoded)}, part;
    struct tt_buf plain = {0};
    while (tt_text_split(&rest, '\0', &part)) {
        tt_buf_add(&plain, part);
        if (rest.data)
            tt_buf_puts(&plain, "\xEF\xBF\xBD");
    }
    json_decref(decoded);
    *TT_PUSH(json->unescaped) = plain.data;
    return tt_buf_text(&plain);
}

static inline struct tt_text read_quoted(struct tt_json *json, const char *quote, bool unescape) {
    const char *at = tt_scan_plain(quote + 1);
    if (__builtin_expect(*at == '"', 1)) {
        json->at = at + 1;
        return (struct tt_text){quote + 1, (size_t)(at - quote - 1)};
    }
    json->at = tt_scan_string_rest(json, at);
    if (!tt_json_ok(json))
        return empty;
    struct tt_text raw = {quote + 1, (size_t)(json->at - quote - 2)};
    return unescape ? tt_json_unescape(json, raw) : raw;
}

bool tt_json_any_member(struct tt_json *json) {
    if (!next_item(json, '}'))
        return false;
    if (tt_json_peek(json) != '"') {
        tt_scan_fail(json, json->at, "expected a member's name");
        return false;
    }
    json->key = read_quoted(json, json->at, true);
    if (tt_json_peek(json) != ':') {
        tt_scan_fail(json, json->at, "expected ':'");
        return false;
    }
    json->value = ++json->at;
    return true;
}

struct tt_text tt_json_any_string(struct tt_json *json, bool unescape) {
    if (tt_json_peek(json) == '"')
        return read_quoted(json, json->at, unescape);
    expect_null(json, "a string");
    return empty;
}

struct tt_text tt_json_short_string(struct tt_json *json, size_t limit) {
    struct tt_text text = tt_json_string(json);
    if (text.len <= limit)
        return text;
    tt_json_reject(json, "\"%.*s\" is longer than the limit of %zu bytes",
                   TT_TEXT_ARGS(tt_text_cut(json->key, 60)), limit);
    return empty;
}

double tt_json_number(struct tt_json *json) {
    char first = tt_json_peek(json);
    if (first != '-' && !tt_is_digit(first)) {
        expect_null(json, "a number");
        return 0;
    }
    const char *start = json->at;
    json->at = tt_scan_number(json, start);
    double value = tt_json_ok(json) ? strtod(start, NULL) : 0;
    if (isfinite(value))
        return value;
    tt_json_reject(json, "a number is out of range");
    return 0;
}

/* Reads eight digits at once, since most of the digits in a record are those of its times. */
static bool read_eight_digits(const char *at, uint64_t *value) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    word = le64toh(word) ^ 0x3030303030303030U;
    if ((word | (word + 0x0606060606060606U)) & 0xF0F0F0F0F0F0F0F0U)
        return false;
    /* Neighbours are joined into numbers of two digits, then of four, then of eight. */
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FFU;
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFFU;
    *value = (word * 10000 + (word >> 32)) & 0xFFFFFFFFU;
    return true;
}

int64_t tt_json_integer(struct tt_json *json) {
    bool negative = tt_json_peek(json) == '-';
    const char *digits = json->at + negative, *at = digits;
    uint64_t magnitude = 0;
    for (uint64_t eight; read_eight_digits(at, &eight); at += 8)
        magnitude = magnitude * 100000000 + eight;
    for (; tt_is_digit(*at); at++)
        magnitude = magnitude * 10 + (uint64_t)(*at - '0');
    /* A double would lose the last digits of a time, so a plain integer is read without one. */
    bool plain = at > digits && at - digits <= 19 && magnitude <= INT64_MAX &&
                 (*digits != '0' || at == digits + 1) && *at != '.' && tt_lower(*at) != 'e' &&
                 at != json->end;
    if (plain) {
        json->at = at;
        return negative ? -(int64_t)magnitude : (int64_t)magnitude;
    }
    /* Tools that hold numbers as doubles write 1.7e+18 or 3.0. */
    double value = tt_json_number(json);
    if (value == floor(value) && fabs(value) < 9.2e18)
        return (int64_t)value;
    tt_json_reject(json, "\"%.*s\" should be a whole number of 64 bits",
                   TT_TEXT_ARGS(tt_text_cut(json->key, 60)));
    return 0;
}

int64_t tt_json_natural(struct tt_json *json, int64_t limit) {
    int64_t value = tt_json_integer(json);
    if (value >= 0 && value <= limit)
        return value;
    tt_json_reject(json, "\"%.*s\" is out of range", TT_TEXT_ARGS(tt_text_cut(json->key, 60)));
    return 0;
}

bool tt_json_bool(struct tt_json *json) {
    char first = tt_json_peek(json);
    if (first == 't' || first == 'f')
        tt_json_skip(json);
    else
        expect_null(json, "true or false");
    return first == 't' && tt_json_ok(json);
}

bool tt_json_present(struct tt_json *json) {
    char first = tt_json_peek(json);
    const char *start = json->at;
    tt_json_skip(json);
    if (!tt_json_ok(json) || first == 'n' || first == 'f')
        return false;
    if (first == '"')
        return start[1] != '"';
    return (first != '{' && first != '[') || tt_scan_space(start + 1) != json->at - 1;
}
