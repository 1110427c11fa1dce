#include "sink/transition_log.h"

#include "base/shared_output.h"
#include "sink/transition_json.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_WAITING = 16 << 20, WRITE_EARLY = 1 << 20 };

struct transition_log {
    struct tt_sink sink;
    const struct tt_schema *schema;
    const char *path; /* NULL for standard output */
    struct tt_shared_output output;
    int failure;
    struct tt_buf waiting; /* whole lines */
    size_t begun;          /* the bytes of the first line that are written already */
    bool end_is_known;     /* the output ends where our last write did */
    struct tt_timer *retry;
    struct tt_outage outage;
    struct tt_alarm alarm;
};

/* Writes the first `len` bytes of what waits, or as many as there is room for. */
static void write_lines(struct transition_log *log, size_t len) {
    size_t done = log->begun;
    while (done < len) {
        ssize_t written = tt_shared_output_write(
            &log->output, (struct tt_text){log->waiting.data + done, len - done});
        if (written <= 0) {
            log->failure = written < 0 && errno != EAGAIN && errno != EINTR ? errno : 0;
            break;
        }
        done += (size_t)written;
    }
    const char *newline = memrchr(log->waiting.data, '\n', done);
    size_t whole = newline ? (size_t)(newline + 1 - log->waiting.data) : 0;
    log->begun = done - whole;
    tt_buf_drop_front(&log->waiting, whole);
}

static size_t first_line_size(const struct transition_log *log) {
    const char *newline = memchr(log->waiting.data, '\n', log->waiting.len);
    return (size_t)(newline + 1 - log->waiting.data);
}

/* A line begun in a file that has gone is written again, unless only its end is lacking. */
static void start_afresh(struct transition_log *log) {
    if (log->begun && log->begun + 1 == first_line_size(log))
        tt_buf_drop_front(&log->waiting, log->begun + 1);
    log->begun = 0;
    log->end_is_known = false;
}

static bool follow_rotation(struct transition_log *log) {
    struct stat named, opened;
    int descriptor = log->output.descriptor;
    bool is_open = fstat(descriptor, &opened) == 0;
    /* Some rotations copy the file, and then empty it. */
    if (is_open && S_ISREG(opened.st_mode) && opened.st_size < lseek(descriptor, 0, SEEK_CUR))
        start_afresh(log);
    if (!log->path || (is_open && stat(log->path, &named) == 0 && named.st_ino == opened.st_ino))
        return true;
    if (log->begun)
        write_lines(log, first_line_size(log));
    start_afresh(log);
    if (is_open)
        close(descriptor);
    log->output.descriptor =
        open(log->path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0640);
    return log->output.descriptor >= 0;
}

static bool ends_inside_a_line(const struct transition_log *log) {
    struct stat status;
    if (fstat(log->output.descriptor, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return false;
    int reader = open(log->path ? log->path : "/dev/stdout", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (reader < 0)
        return false;
    char last;
    bool inside = pread(reader, &last, 1, status.st_size - 1) == 1 && last != '\n';
    close(reader);
    return inside;
}

/*
 * An earlier process may have left half a line. It is ended rather than cut off, since programs
 * that follow a file read it all again when it shrinks.
 */
static bool end_foreign_line(struct transition_log *log) {
    log->end_is_known = log->end_is_known || !ends_inside_a_line(log) ||
                        tt_shared_output_write(&log->output, tt_text_of("\n")) == 1;
    return log->end_is_known;
}

static void pump(void *context) {
    struct transition_log *log = context;
    if (!log->waiting.len)
        return;
    log->failure = follow_rotation(log) && end_foreign_line(log) ? 0 : errno;
    if (!log->failure)
        write_lines(log, log->waiting.len);
    log->sink.send_errors += log->failure != 0;
    if (log->failure) {
        tt_outage_note(&log->outage, strerror(log->failure));
        tt_alarm_raise(&log->alarm, "cannot write %s: %s", log->sink.label, log->outage.why.text);
    } else {
        log->outage.since = 0;
        tt_alarm_clear(&log->alarm, "writing %s again", log->sink.label);
    }
    if (log->waiting.len)
        tt_timer_set(log->retry, log->failure ? TT_SECOND : 5 * TT_MILLISECOND);
}

static void detail(struct tt_sink *sink, const struct tt_transition *transition,
                   const struct tt_point *point) {
    struct transition_log *log = (struct transition_log *)sink;
    if (log->waiting.len > MAX_WAITING) {
        sink->dropped++;
        return;
    }
    json_t *line = tt_transition_json(log->schema, transition, point);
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
    if (log->path && log->output.descriptor >= 0)
        close(log->output.descriptor);
    tt_shared_output_close(&log->output);
    tt_timer_free(log->retry);
    tt_buf_free(&log->waiting);
    free(log);
}

struct tt_sink *tt_transition_log_new(struct event_base *loop, const struct tt_schema *schema,
                                      const char *path, struct tt_error *error) {
    static const struct tt_sink_operations operations = {
        .flush = flush, .settled = settled, .detail = detail, .free = destroy};
    struct transition_log *log = tt_alloc(sizeof *log);
    log->sink.operations = &operations;
    log->sink.outage = &log->outage;
    log->path = strcmp(path, "-") == 0 ? NULL : path;
    log->output = log->path ? (struct tt_shared_output){.descriptor = -1}
                            : tt_shared_output_open(STDOUT_FILENO);
    log->schema = schema;
    log->retry = tt_timer_new(loop, pump, log);
    snprintf(log->sink.label, sizeof log->sink.label, "%s (transitions)",
             log->path ? path : "standard output");
    if (follow_rotation(log))
        return &log->sink;
    tt_fail(error, "--transitions: cannot open %s: %s", path, strerror(errno));
    destroy(&log->sink);
    return NULL;
}
