#include "base/log.h"

#include "base/buf.h"
#include "base/clock.h"

#include <stdarg.h>
#include <stdio.h>

#define FORMAT_INTO(array, format)                                                                 \
    do {                                                                                           \
        va_list args;                                                                              \
        va_start(args, format);                                                                    \
        vsnprintf(array, sizeof(array), format, args);                                             \
        va_end(args);                                                                              \
    } while (0)

enum { MAX_MESSAGE = 2048 };

static bool with_time;

void tt_log_with_time(bool enabled) {
    with_time = enabled;
}

void tt_log(enum tt_level level, const char *format, ...) {
    static const char *const labels[] = {"", "warning: ", "error: "};
    char message[MAX_MESSAGE];
    FORMAT_INTO(message, format);
    struct tt_buf line = {0};
    if (with_time)
        tt_buf_printf(&line, "%s %s", tt_time_format(tt_clock_wall()).text, labels[level]);
    else
        tt_buf_printf(&line, "tasktally: %s", labels[level]);
    tt_buf_printable(&line, tt_text_of(message));
    tt_buf_put(&line, '\n');
    fputs(tt_buf_string(&line), stderr);
    tt_buf_free(&line);
}

bool tt_fail(struct tt_error *error, const char *format, ...) {
    struct tt_error made; /* apart, since an argument may be the error's own text */
    FORMAT_INTO(made.text, format);
    *error = made;
    return false;
}

void tt_alarm_raise(struct tt_alarm *alarm, const char *format, ...) {
    char message[MAX_MESSAGE];
    FORMAT_INTO(message, format);
    /* Numbers are left out of the comparison: a retry differs in its timings alone. */
    unsigned long long cause = 1;
    for (const char *c = message; *c; c++)
        cause = tt_is_digit(*c) ? cause : (cause * 131 + (unsigned char)*c) | 1ULL << 63;
    if (alarm->raised_for != cause)
        tt_log(TT_WARN, "%s", message);
    alarm->raised_for = cause;
}

void tt_alarm_clear(struct tt_alarm *alarm, const char *format, ...) {
    if (!alarm->raised_for)
        return;
    char message[MAX_MESSAGE];
    FORMAT_INTO(message, format);
    tt_log(TT_INFO, "%s", message);
    alarm->raised_for = 0;
}
