#include "sink/transition_log.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_WAITING = 16 << 20, WRITE_EARLY = 1 << 20 };

struct transition_log {
    struct tt_sink sink;
    const char *path; /* NULL for standard output */
    int descriptor, failure;
    struct tt_buf waiting;
    struct tt_timer *retry;
    struct tt_alarm alarm;
};

static bool reopen_if_moved(struct transition_log *log) {
    struct stat named, opened;
    if (!log->path || (fstat(log->descriptor, &opened) == 0 && stat(log->path, &named) == 0 &&
                       named.st_ino == opened.st_ino))
        return true;
    if (log->descriptor >= 0)
        close(log->descriptor);
    log->descriptor = open(log->path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0640);
    return log->descriptor >= 0;
}

/* Whole lines where they fit, and no more than a pipe takes without making us wait. */
static size_t next_write_size(struct tt_text rest) {
    size_t len = TT_MIN(rest.len, (size_t)PIPE_BUF);
    const char *newline = memrchr(rest.data, '\n', len);
    return newline ? (size_t)(newline + 1 - rest.data) : len;
}

static void pump(void *context) {
    struct transition_log *log = context;
    if (!log->waiting.len)
        return;
    struct tt_text rest = tt_buf_text(&log->waiting);
    log->failure = reopen_if_moved(log) ? 0 : errno;
    while (rest.len && !log->failure &&
           poll(&(struct pollfd){.fd = log->descriptor, .events = POLLOUT}, 1, 0) == 1) {
        ssize_t written = write(log->descriptor, rest.data, next_write_size(rest));
        if (written < 0)
            log->failure = errno;
        else
            rest = tt_text_from(rest, (size_t)written);
    }
    tt_buf_drop_front(&log->waiting, log->waiting.len - rest.len);
    log->sink.send_errors += log->failure != 0;
    if (log->failure)
        tt_alarm_raise(&log->alarm, "cannot write %s: %s", log->sink.label, strerror(log->failure));
    else
        tt_alarm_clear(&log->alarm, "writing %s again", log->sink.label);
    if (rest.len)
        tt_timer_set(log->retry, log->failure ? TT_SECOND : 5 * TT_MILLISECOND);
}

static json_t *describe(const struct tt_transition *transition, const struct tt_point *point) {
    const struct tt_detail *detail = transition->detail;
    json_t *line =
        tt_need(json_pack("{s:s, s:s, s:I}", "time", tt_time_format(transition->time).text,
                          "metric", point->metric->name, "count", (json_int_t)transition->amount));
    for (int tag = 0; tag < TT_TAG_NAMED_COUNT; tag++)
        if ((point->metric->tags & TT_TAG_BIT(tag)) && point->tags[tag])
            json_object_set_new(line, tt_tag_name(tag),
                                tag == TT_TAG_STARTED ? json_boolean(transition->flag)
                                                      : json_string(point->tags[tag]));
    json_object_set_new(line, "alloc_id", json_string(detail->unit_id));
    if (detail->has_exit_code) {
        json_object_set_new(line, "exit_code", json_integer(detail->exit_code));
        json_object_set_new(line, "signal", json_integer(detail->signal));
    }
    if (*detail->message)
        json_object_set_new(line, "message", json_string(detail->message));
    return line;
}

static void detail(struct tt_sink *sink, const struct tt_transition *transition,
                   const struct tt_point *point) {
    struct transition_log *log = (struct transition_log *)sink;
    if (log->waiting.len > MAX_WAITING) {
        sink->dropped++;
        return;
    }
    json_t *line = describe(transition, point);
    char *text = tt_need(json_dumps(line, JSON_COMPACT));
    tt_buf_printf(&log->waiting, "%s\n", text);
    free(text);
    json_decref(line);
    if (log->waiting.len > WRITE_EARLY && !tt_timer_is_set(log->retry))
        pump(log);
}

static void flush(struct tt_sink *sink, bool last) {
    (void)last;
    pump(sink);
}

static bool settled(struct tt_sink *sink, struct tt_error *error) {
    struct transition_log *log = (struct transition_log *)sink;
    if (log->failure)
        tt_fail(error, "%s", strerror(log->failure));
    return log->failure || !log->waiting.len;
}

static void destroy(struct tt_sink *sink) {
    struct transition_log *log = (struct transition_log *)sink;
    if (log->path && log->descriptor >= 0)
        close(log->descriptor);
    tt_timer_free(log->retry);
    tt_buf_free(&log->waiting);
    free(log);
}

struct tt_sink *tt_transition_log_new(struct event_base *loop, const char *path,
                                      struct tt_error *error) {
    static const struct tt_sink_operations operations = {
        .flush = flush, .settled = settled, .detail = detail, .free = destroy};
    struct transition_log *log = tt_alloc(sizeof *log);
    log->sink.operations = &operations;
    log->path = strcmp(path, "-") == 0 ? NULL : path;
    log->descriptor = log->path ? -1 : STDOUT_FILENO;
    log->retry = tt_timer_new(loop, pump, log);
    snprintf(log->sink.label, sizeof log->sink.label, "%s (transitions)",
             log->path ? path : "standard output");
    if (reopen_if_moved(log))
        return &log->sink;
    tt_fail(error, "--transitions: cannot open %s: %s", path, strerror(errno));
    destroy(&log->sink);
    return NULL;
}
