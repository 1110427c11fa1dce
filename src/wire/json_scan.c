#include "tasktally/wire/json_scan.h"

#include "tasktally/wire/json.h"

#include <stdio.h>
#include <stdlib.h>

/* After a fault the cursor points here. Every scan stops at a NUL, so none needs another check. */
static const char nothing[TT_JSON_PADDING];

const char *tt_scan_fail(struct tt_json *json, const char *at, const char *why) {
    if (tt_json_ok(json)) {
        json->fault = at >= json->end ? TT_JSON_TRUNCATED : TT_JSON_INVALID;
        json->fault_at = TT_MIN(at, json->end);
        snprintf(json->why, sizeof json->why, "%s", why);
    }
    json->at = nothing;
    return nothing;
}

/* In `shape`, x is a hex digit, and [ is one of C to F. Gives the first byte that does not fit. */
static const char *match_shape(const char *at, const char *shape) {
    for (; *shape; at++, shape++) {
        char c = tt_lower(*at);
        bool fits = *shape == 'x'   ? tt_is_hex(c)
                    : *shape == '[' ? c >= 'c' && c <= 'f'
                    : *shape == 'd' ? c == 'd'
                                    : *at == *shape;
        if (!fits)
            return at;
    }
    return NULL;
}

static const char *scan_escape(struct tt_json *json, const char *at) {
    if (at[1] == '"' || (at[1] && strchr("\\/bfnrt", at[1])))
        return at + 2;
    const char *misfit = match_shape(at, "\\uxxxx");
    if (misfit)
        return tt_scan_fail(json, misfit, "a string has an invalid escape");
    /* D800 to DBFF must be followed by DC00 to DFFF, which must not stand alone. */
    if (tt_lower(at[2]) != 'd' || at[3] < '8')
        return at + 6;
    misfit = tt_lower(at[3]) >= 'c' ? at : match_shape(at + 6, "\\ud[xx");
    return misfit ? tt_scan_fail(json, misfit, "a string has half a surrogate pair") : at + 12;
}

static const char *scan_non_ascii(struct tt_json *json, const char *at) {
    uint32_t code_point;
    size_t len = tt_text_decode((struct tt_text){at, 4}, &code_point);
    if (len)
        return at + len;
    /* The fault goes after the bytes, so that a cut character counts as truncated input. */
    const char *stop = at + 1;
    while (stop < at + 3 && ((unsigned char)*stop & 0xC0) == 0x80)
        stop++;
    return tt_scan_fail(json, stop, "a string is not valid UTF-8");
}

const char *tt_scan_string_rest(struct tt_json *json, const char *at) {
    for (;;) {
        at = tt_scan_plain(at);
        if (*at == '"')
            return at + 1;
        if (*at == '\\')
            at = scan_escape(json, at);
        else if ((signed char)*at < 0)
            at = scan_non_ascii(json, at);
        else
            return tt_scan_fail(json, at,
                                *at == '\n' || *at == '\r' ? "the line ends inside a string"
                                                           : "a string has a control character");
    }
}

static inline const char *scan_string(struct tt_json *json, const char *quote) {
    const char *at = tt_scan_plain(quote + 1);
    return *at == '"' ? at + 1 : tt_scan_string_rest(json, at);
}

static inline const char *scan_digits(struct tt_json *json, const char *at) {
    if (!tt_is_digit(*at))
        return tt_scan_fail(json, at, "expected a digit");
    while (tt_is_digit(*++at)) {
    }
    return at;
}

const char *tt_scan_number(struct tt_json *json, const char *at) {
    at += *at == '-';
    at = *at == '0' ? at + 1 : scan_digits(json, at);
    if (*at == '.')
        at = scan_digits(json, at + 1);
    if (*at == 'e' || *at == 'E')
        at = scan_digits(json, at + 1 + (at[1] == '+' || at[1] == '-'));
    return at == json->end ? tt_scan_fail(json, at, "a number may go on") : at;
}

static inline const char *scan_word(struct tt_json *json, const char *at, const char *word) {
    if (memcmp(at, word, strlen(word)) == 0)
        return at + strlen(word);
    while (*at == *word++)
        at++;
    return tt_scan_fail(json, at, "expected a value");
}

static inline const char *scan_scalar(struct tt_json *json, const char *at) {
    if (*at == '"')
        return scan_string(json, at);
    if (*at == 'n')
        return scan_word(json, at, "null");
    if (*at == '-' || tt_is_digit(*at))
        return tt_scan_number(json, at);
    return *at == 'f' ? scan_word(json, at, "false") : scan_word(json, at, "true");
}

TT_SCAN_INLINE const char *scan_key(struct tt_json *json, const char *at) {
    at = tt_scan_space(at);
    if (*at != '"')
        return tt_scan_fail(json, at, "expected a member's name");
    at = tt_scan_space(scan_string(json, at));
    return *at == ':' ? at + 1 : tt_scan_fail(json, at, "expected ':'");
}

/*
 * Goes from the end of one member's value past all the simple members that follow it. Without this,
 * the benchmark takes 7% more instructions.
 */
static inline const char *scan_simple_members(const char *at) {
    const char *value, *after;
    while (tt_scan_sees(at, ",\"") && (value = tt_scan_simple_key(at + 1)) &&
           (after = tt_scan_simple_value(value)))
        at = after;
    return at;
}

/* It keeps a stack of the closing brackets that are due, instead of calling itself. */
const char *tt_scan_value(struct tt_json *json, const char *at) {
    char closers[TT_JSON_MAX_DEPTH];
    unsigned depth = 0;
    for (;;) {
        at = tt_scan_space(at);
        if (*at == '{' || *at == '[') {
            if (json->depth + depth >= TT_JSON_MAX_DEPTH)
                return tt_scan_fail(json, at, "nested deeper than the limit of 128 levels");
            char closer = *at == '{' ? '}' : ']';
            at = tt_scan_space(at + 1);
            if (*at != closer) {
                closers[depth++] = closer;
                at = closer == '}' ? scan_key(json, at) : at;
                continue;
            }
            at++;
        } else {
            at = scan_scalar(json, at);
        }
        /* A value has ended. Leave each container that ends with it. */
        for (; depth; depth--, at++) {
            at = tt_scan_space(closers[depth - 1] == '}' ? scan_simple_members(at) : at);
            if (*at != closers[depth - 1])
                break;
        }
        if (depth == 0)
            return at;
        if (*at != ',')
            return tt_scan_fail(json, at, "expected ',' or a closing bracket");
        at = closers[depth - 1] == '}' ? scan_key(json, at + 1) : at + 1;
    }
}
