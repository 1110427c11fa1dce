/* The lexical half of the JSON cursor: finds where a token or a value ends, and checks it. */
#ifndef TASKTALLY_WIRE_JSON_SCAN_H
#define TASKTALLY_WIRE_JSON_SCAN_H

#include "tasktally/wire/json.h"

#if defined(__SSE2__) && !defined(TT_PORTABLE_SCAN)
#include <emmintrin.h>

/* The first quote, backslash, control character or non-ASCII byte. */
static inline const char *tt_scan_plain(const char *at) {
    for (;; at += sizeof(__m128i)) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(const void *)at);
        __m128i special = _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')),
                                       _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
        /* As signed bytes, non-ASCII ones are below a space too. */
        int found =
            _mm_movemask_epi8(_mm_or_si128(special, _mm_cmplt_epi8(bytes, _mm_set1_epi8(' '))));
        if (found)
            return at + __builtin_ctz((unsigned)found);
    }
}
#else
static inline const char *tt_scan_plain(const char *at) {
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

/* Records the first fault, and gives a place at which every scan stops. */
const char *tt_scan_fail(struct tt_json *json, const char *at, const char *why);

/* Each gives the place after what it scanned. A string is scanned from anywhere inside it. */
const char *tt_scan_string_rest(struct tt_json *json, const char *at);
const char *tt_scan_number(struct tt_json *json, const char *at);
const char *tt_scan_value(struct tt_json *json, const char *at);

#endif
