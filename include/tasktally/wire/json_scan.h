/* The lexical half of the JSON cursor: finds where a token or a value ends, and checks it. */
#ifndef TASKTALLY_WIRE_JSON_SCAN_H
#define TASKTALLY_WIRE_JSON_SCAN_H

#include "tasktally/base/text.h"

/* For what runs once for each member, where a call costs as much as the work. */
#define TT_SCAN_INLINE static inline __attribute__((always_inline))
#define TT_LIKELY(condition) __builtin_expect(!!(condition), 1)

struct tt_json;

#if defined(__SSE2__) && !defined(TT_PORTABLE_SCAN)
#include <emmintrin.h>

/*
 * Finds the first quote, backslash, control character or non-ASCII byte. With the portable loop
 * below, the benchmark takes 74% more instructions.
 */
TT_SCAN_INLINE const char *tt_scan_plain(const char *at) {
    for (;; at += sizeof(__m128i)) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(const void *)at);
        /* Signed, non-ASCII bytes are low too. */
        __m128i printable = _mm_cmpgt_epi8(bytes, _mm_set1_epi8(' ' - 1));
        __m128i backslash = _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\'));
        int usual = _mm_movemask_epi8(_mm_andnot_si128(backslash, printable));
        /* The next scan waits for this one, so a quote is found in the fewest steps. */
        int quotes = _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')));
        if (!TT_LIKELY(usual == 0xFFFF))
            return at + __builtin_ctz((unsigned)(quotes | ~usual));
        if (TT_LIKELY(quotes))
            return at + __builtin_ctz((unsigned)quotes);
    }
}
#else
TT_SCAN_INLINE const char *tt_scan_plain(const char *at) {
    while (*at != '"' && *at != '\\' && (signed char)*at >= ' ')
        at++;
    return at;
}
#endif

static inline const char *tt_scan_space(const char *at) {
    while (__builtin_expect((unsigned char)*at <= ' ', 0) && tt_is_space(*at))
        at++;
    return at;
}

TT_SCAN_INLINE bool tt_scan_sees(const char *at, const char *literal) {
    return memcmp(at, literal, strlen(literal)) == 0;
}

/*
 * Shortcuts for what schedulers nearly always write: no spaces, no escapes, small scalars. Each
 * gives the place after what it scanned, or NULL to leave it to the full scan.
 */
TT_SCAN_INLINE const char *tt_scan_simple_key(const char *quote) {
    const char *at = tt_scan_plain(quote + 1);
    return TT_LIKELY(tt_scan_sees(at, "\":")) ? at + 2 : NULL;
}

TT_SCAN_INLINE const char *tt_scan_simple_value(const char *at) {
    if (tt_scan_sees(at, "\"\""))
        return at + 2;
    if (tt_scan_sees(at, "0,"))
        return at + 1;
    if (tt_scan_sees(at, "null"))
        return at + 4;
    if (*at == '"') {
        at = tt_scan_plain(at + 1);
        return TT_LIKELY(*at == '"') ? at + 1 : NULL;
    }
    if (*at < '1' || *at > '9')
        return tt_scan_sees(at, "0}") ? at + 1 : NULL;
    while (tt_is_digit(*++at)) {
    }
    return *at == ',' || *at == '}' ? at : NULL;
}

/* Records the first fault, and gives a place at which every scan stops. */
const char *tt_scan_fail(struct tt_json *json, const char *at, const char *why);

/* Each gives the place after what it scanned. A string is scanned from anywhere inside it. */
const char *tt_scan_string_rest(struct tt_json *json, const char *at);
const char *tt_scan_number(struct tt_json *json, const char *at);
const char *tt_scan_value(struct tt_json *json, const char *at);

#endif
