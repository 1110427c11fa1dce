/* The `replay` command: saved scheduler output, through the daemon's own pipeline. */
#include "tasktally/app/commands.h"

#include "tasktally/app/sniff.h"
#include "tasktally/app/totals.h"
#include "tasktally/app/wiring.h"
#include "tasktally/core/census.h"
#include "tasktally/source/mesos/reader.h"
#include "tasktally/source/nomad/capture.h"
#include "tasktally/wire/saved.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NOMAD, MESOS, SCHEDULERS, MAX_FAULTS_SHOWN = 100 };

#define PROGRESS_INTERVAL (250 * TT_MILLISECOND)

struct replay {
    struct tt_wiring wiring;
    struct tt_tracker *trackers[SCHEDULERS];
    struct tt_nomad_capture *nomad;
    struct tt_mesos_cluster mesos;
    struct tt_table totals;
    bool prints_table, on_terminal, progress_shown;
    uint64_t faults;
    int64_t progress_at;

    /* The file being read. */
    const char *name;
    struct tt_saved *saved;
    enum tt_content content;
    struct tt_mesos_reader *mesos_reader;
};

static void clear_progress(struct replay *replay) {
    if (replay->progress_shown)
        fputs("\r\033[K", stderr);
    replay->progress_shown = false;
}

static void show_progress(struct replay *replay, off_t size) {
    if (!replay->on_terminal || tt_clock_steady() - replay->progress_at < PROGRESS_INTERVAL)
        return;
    double done = (double)tt_saved_facts(replay->saved)->bytes_read;
    struct tt_buf line = {0};
    tt_buf_printable(&line, tt_text_of(replay->name));
    tt_buf_printf(&line, ": %.0f MB", done / 1e6);
    if (size > 0)
        tt_buf_printf(&line, " of %.0f MB (%.0f%%)", (double)size / 1e6, 100 * done / (double)size);
    fprintf(stderr, "\r%s\033[K", tt_buf_string(&line));
    tt_buf_free(&line);
    replay->progress_at = tt_clock_steady();
    replay->progress_shown = true;
}

/* A line of 0 is the file as a whole. */
static void on_fault(void *context, uint64_t line, const char *why, bool outside) {
    (void)outside;
    struct replay *replay = context;
    clear_progress(replay);
    if (++replay->faults > MAX_FAULTS_SHOWN)
        return;
    /* In RecordIO, a record shares its line with the next one's length. */
    uint64_t before = line ? tt_saved_facts(replay->saved)->header_lines +
                                 (replay->content == TT_CONTENT_MESOS_STREAM)
                           : 0;
    if (line)
        tt_log(TT_ERROR, "%s:%" PRIu64 ": %s", replay->name, before + line, why);
    else
        tt_log(TT_ERROR, "%s: %s", replay->name, why);
}

static void count_pending(struct replay *replay) {
    for (size_t i = 0; i < SCHEDULERS; i++) {
        struct tt_tracker *tracker = replay->trackers[i];
        if (replay->prints_table)
            tt_totals_add(&replay->totals, &replay->wiring.outputs.schema, &tracker->directory,
                          &tracker->pending);
        tt_outputs_count(&replay->wiring.outputs, &tracker->directory, &tracker->pending);
    }
}

static void on_backlog(void *replay, bool twice_over) {
    (void)twice_over;
    count_pending(replay);
}

static void begin_content(struct replay *replay, bool silent) {
    bool partial = tt_saved_facts(replay->saved)->partial;
    if (partial)
        tt_log(TT_WARN,
               "%s: its headers show one page of a list, or a stale answer, so it destroys nothing",
               replay->name);
    replay->trackers[MESOS]->muted = silent;
    if (replay->content == TT_CONTENT_NOMAD)
        tt_nomad_capture_begin(replay->nomad, silent, partial);
    else
        replay->mesos_reader = tt_mesos_reader_new(
            &replay->mesos,
            &(struct tt_mesos_reading){.framed = replay->content == TT_CONTENT_MESOS_STREAM,
                                       .on_fault = on_fault,
                                       .context = replay});
}

static void feed(struct replay *replay, struct tt_text bytes) {
    if (replay->content == TT_CONTENT_NOMAD)
        tt_nomad_capture_feed(replay->nomad, bytes);
    else
        tt_mesos_reader_feed(replay->mesos_reader, bytes);
}

static void end_content(struct replay *replay) {
    if (replay->content == TT_CONTENT_NOMAD) {
        tt_nomad_capture_end(replay->nomad);
        return;
    }
    tt_mesos_reader_finish(replay->mesos_reader);
    tt_mesos_reader_free(replay->mesos_reader);
}

static void read_content(struct replay *replay, off_t size, bool silent) {
    struct tt_buf start = {0};
    struct tt_text piece = {0};
    struct tt_error error;
    bool sound = true;
    replay->content = TT_CONTENT_UNDECIDED;
    for (size_t looked_at = 0; replay->content == TT_CONTENT_UNDECIDED;) {
        sound = tt_saved_read(replay->saved, &piece, &error);
        tt_buf_add(&start, piece);
        if (piece.len == 0 || start.len >= 2 * looked_at) {
            replay->content = tt_sniff(tt_buf_text(&start), piece.len == 0);
            looked_at = start.len;
        }
    }
    if (sound && piece.len == 0 && tt_text_trim(tt_buf_text(&start)).len == 0)
        on_fault(replay, 1, "the file is empty, as is Nomad's stream for a token that it refuses",
                 true);
    begin_content(replay, silent);
    feed(replay, tt_buf_text(&start));
    tt_buf_free(&start);
    while (piece.len && (sound = tt_saved_read(replay->saved, &piece, &error))) {
        feed(replay, piece);
        show_progress(replay, size);
    }
    end_content(replay);
    if (!sound)
        on_fault(replay, tt_saved_facts(replay->saved)->is_error_reply, error.text, true);
}

static void read_file(struct replay *replay, const char *path, bool silent) {
    bool standard = strcmp(path, "-") == 0;
    int descriptor = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    struct stat facts;
    replay->name = standard ? "standard input" : path;
    if (descriptor < 0 || fstat(descriptor, &facts) != 0) {
        on_fault(replay, 0, strerror(errno), true);
        return;
    }
    replay->saved = tt_saved_new(descriptor);
    read_content(replay, S_ISREG(facts.st_mode) ? facts.st_size : 0, silent);
    tt_saved_free(replay->saved);
    if (!standard)
        close(descriptor);
}

static void report_verdicts(const struct replay *replay, const struct tt_directory *directory) {
    struct tt_buf line = {0};
    TT_EACH (struct tt_node, node, &directory->nodes) {
        if (node->outlier && replay->prints_table) {
            line.len = 0;
            tt_buf_printable(&line, tt_text_of(node->verdict));
            printf("\n%s\n", tt_buf_string(&line));
        } else if (node->outlier) {
            tt_log(TT_WARN, "%s", node->verdict);
        }
    }
    tt_buf_free(&line);
}

static bool conclude(struct replay *replay) {
    struct tt_outputs *outputs = &replay->wiring.outputs;
    clear_progress(replay);
    count_pending(replay);
    if (replay->prints_table)
        tt_totals_print(&replay->totals, stdout);
    for (size_t i = 0; i < SCHEDULERS; i++) {
        tt_census_take(replay->trackers[i], replay->trackers[i]->newest_time, &outputs->outlet);
        report_verdicts(replay, &replay->trackers[i]->directory);
    }
    tt_mesos_emit_resources(&replay->mesos, &outputs->outlet);
    if (replay->faults > MAX_FAULTS_SHOWN)
        tt_log(TT_ERROR, "%" PRIu64 " more bad records are not shown",
               replay->faults - MAX_FAULTS_SHOWN);
    fflush(stdout);
    return tt_outputs_drain(outputs, replay->wiring.loop, TT_HOUR) && replay->faults == 0;
}

static bool run(struct replay *replay, const struct tt_options *options) {
    for (size_t i = 0; i < SCHEDULERS; i++) {
        replay->trackers[i] =
            tt_tracker_new(i == NOMAD ? "nomad" : "mesos", tt_tracker_settings_of(options));
        replay->trackers[i]->on_backlog = on_backlog;
        replay->trackers[i]->backlog_context = replay;
    }
    tt_text_store(&replay->trackers[NOMAD]->directory.region, tt_text_of(options->nomad.region));
    replay->nomad =
        tt_nomad_capture_new(replay->trackers[NOMAD], tt_nomad_scope_of(options), on_fault, replay);
    tt_mesos_cluster_init(&replay->mesos, replay->trackers[MESOS], replay->wiring.namer, false);
    bool lines_on_output = options->transitions && strcmp(options->transitions, "-") == 0;
    replay->prints_table = replay->wiring.outputs.statsd_count == 0 && !lines_on_output;
    replay->on_terminal = isatty(STDERR_FILENO);
    replay->progress_at = tt_clock_steady();
    for (size_t i = 0; i < options->baselines.list.count; i++)
        read_file(replay, options->baselines.list.items[i], true);
    for (size_t i = 0; i < options->operands.list.count; i++)
        read_file(replay, options->operands.list.items[i], false);
    bool clean = conclude(replay);
    tt_nomad_capture_free(replay->nomad);
    tt_mesos_cluster_free(&replay->mesos);
    for (size_t i = 0; i < SCHEDULERS; i++)
        tt_tracker_free(replay->trackers[i]);
    return clean;
}

int tt_command_replay(struct tt_options *options) {
    struct replay replay = {0};
    int status = tt_wiring_open(&replay.wiring, options, TT_OUTPUTS_FOR_REPLAY);
    if (status == 0 && !run(&replay, options))
        status = TT_EXIT_FAILURE;
    tt_wiring_close(&replay.wiring);
    return status;
}
