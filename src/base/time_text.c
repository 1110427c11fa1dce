/* Times and durations as text. */
#include "tasktally/base/clock.h"

#include "tasktally/base/mem.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static const struct unit {
    const char *name;
    int64_t length;
} units[] = {{"ms", TT_MILLISECOND},
             {"s", TT_SECOND},
             {"m", TT_MINUTE},
             {"h", TT_HOUR},
             {"d", 24 * TT_HOUR}};

bool tt_duration_parse(const char *text, int64_t *duration) {
    const double ten_years = 3650.0 * 24 * TT_HOUR;
    double total = 0;
    do {
        char *end;
        double amount = strtod(text, &end);
        if (!tt_is_digit(*text) || end != text + strspn(text, "0123456789."))
            return false;
        size_t i = 0;
        while (i < TT_COUNT_OF(units) && !tt_text_starts(tt_text_of(end), units[i].name))
            i++;
        if (i == TT_COUNT_OF(units))
            return false;
        total += amount * (double)units[i].length;
        text = end + strlen(units[i].name);
    } while (*text);
    *duration = (int64_t)TT_MIN(total, ten_years);
    return total <= ten_years;
}

struct tt_time_text tt_duration_format(int64_t duration) {
    struct tt_time_text out;
    long long seconds = duration / TT_SECOND;
    if (duration < TT_MINUTE)
        snprintf(out.text, sizeof out.text, "%.3gs", tt_seconds(duration));
    else if (duration < TT_HOUR)
        snprintf(out.text, sizeof out.text, "%lldm%02llds", seconds / 60, seconds % 60);
    else
        snprintf(out.text, sizeof out.text, "%lldh%02lldm", seconds / 3600, seconds / 60 % 60);
    return out;
}

/* In `shape`, 9 stands for any digit. Inline and unrolled, it leaves one test for each byte. */
static inline __attribute__((always_inline)) bool has_shape(const char *text, const char *shape) {
    size_t len = strlen(shape);
#pragma GCC unroll 10
    for (size_t i = 0; i < len; i++)
        if (shape[i] == '9' ? !tt_is_digit(text[i]) : text[i] != shape[i])
            return false;
    return true;
}

static int64_t two_digits(const char *text) {
    return (text[0] - '0') * 10 + (text[1] - '0');
}

/* By arithmetic, since timegm takes a lock and costs as much as the rest of a task's decoding. */
static int64_t days_since_1970(int64_t year, int64_t month, int64_t day) {
    static const int before_month[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
    const int64_t leap_days_before_1970 = 477;
    int64_t last_february = month > 2 ? year : year - 1;
    int64_t leap_days = last_february / 4 - last_february / 100 + last_february / 400;
    return (year - 1970) * 365 + leap_days - leap_days_before_1970 + before_month[month - 1] + day -
           1;
}

bool tt_time_parse(struct tt_text text, int64_t *time) {
    const char *s = text.data;
    if (text.len < 20 || !has_shape(s, "9999-99-99") || !has_shape(s + 11, "99:99:99") ||
        (tt_lower(s[10]) != 't' && s[10] != ' '))
        return false;
    int64_t month = two_digits(s + 5);
    if (month < 1 || month > 12)
        return false;
    int64_t days =
        days_since_1970(two_digits(s) * 100 + two_digits(s + 2), month, two_digits(s + 8));
    int64_t seconds =
        days * 86400 + two_digits(s + 11) * 3600 + two_digits(s + 14) * 60 + two_digits(s + 17);
    size_t at = 19;
    int64_t fraction = 0;
    if (s[at] == '.') {
        int64_t scale = TT_SECOND;
        for (at++; at < text.len && tt_is_digit(s[at]); at++) {
            if (scale > 1) {
                fraction = fraction * 10 + (s[at] - '0');
                scale /= 10;
            }
        }
        fraction *= scale;
    }
    struct tt_text zone = tt_text_from(text, at);
    if (zone.len == 6 && (has_shape(zone.data, "+99:99") || has_shape(zone.data, "-99:99"))) {
        int64_t offset = two_digits(zone.data + 1) * 3600 + two_digits(zone.data + 4) * 60;
        seconds += zone.data[0] == '+' ? -offset : offset;
    } else if (!tt_text_is(zone, "Z")) {
        return false;
    }
    *time =
        seconds <= 0 ? 0 : TT_MIN(seconds, TT_LATEST_TIME / TT_SECOND - 1) * TT_SECOND + fraction;
    return true;
}

struct tt_time_text tt_time_format(int64_t time) {
    struct tt_time_text out;
    struct tm fields;
    time_t seconds = time / TT_SECOND;
    size_t len =
        strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &fields));
    snprintf(out.text + len, sizeof out.text - len, ".%03dZ", (int)(time / TT_MILLISECOND % 1000));
    return out;
}
