#include "trace.h"

#include "schedule.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum trace_level trace_level;

static void print_line(const char *label, const char *format, va_list args) {
    int64_t time = now();
    printf("%02d:%02d:%06.3f %s", (int)(time / TT_HOUR), (int)(time % TT_HOUR / TT_MINUTE),
           tt_rough_seconds(time % TT_MINUTE), label);
    vprintf(format, args);
    putchar('\n');
    fflush(stdout);
}

void trace(enum trace_level level, const char *format, ...) {
    if (level > trace_level)
        return;
    va_list args;
    va_start(args, format);
    print_line("", format, args);
    va_end(args);
}

void fail(const char *format, ...) {
    va_list args;
    va_start(args, format);
    print_line("BROKEN: ", format, args);
    va_end(args);
    _exit(EXIT_BROKEN_PROMISE);
}

void expect_equal(double actual, double expected, const char *what, const char *file, int line) {
    if (actual != expected)
        fail("%s:%d: %s is %g, not %g", file, line, what, actual, expected);
}
