#include "sink/statsd.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    UDP_PACKET = 1432,
    LOCAL_PACKET = 8192,
    PIPE_PACKET = 4096, /* written whole, so that another writer's lines cannot cut in */
    UDP_RATE = 1000,
    LARGEST_DATAGRAM = 65000,
    UNPACED_BURST = 64,
    MAX_NOTICE_BYTES = 256 << 10,
    FRAME_HEADER = 4,
};

#define PACE_TICK (10 * TT_MILLISECOND)

struct statsd {
    struct tt_sink sink;
    struct tt_statsd_settings settings;
    struct tt_dialect dialect;
    struct tt_link *link;
    struct tt_timer *pacer;
    struct tt_buf packet; /* after room for a frame header */
    size_t written;
    unsigned connection; /* the one that `written` refers to */
    bool packet_needs_lease;
    uint64_t packet_counts;
    struct tt_buf line, notices;
    struct tt_buf waiting_problems, waiting_changes; /* events that the rate holds back */
    double event_credit;
    int64_t credited_at;
    struct tt_alarm long_lines;
};

static size_t payload_size(const struct statsd *s) {
    return s->packet.len - FRAME_HEADER;
}

static bool add_to_packet(struct statsd *s, struct tt_text lines) {
    if (payload_size(s) && payload_size(s) + lines.len > s->settings.packet_size)
        return false;
    if (lines.len > s->settings.packet_size && !tt_link_state(s->link)->stream)
        tt_alarm_raise(&s->long_lines,
                       "a line is longer than the packet size of %zu bytes, so it goes to %s in a "
                       "larger packet",
                       s->settings.packet_size, s->settings.address.label);
    if (lines.len <= LARGEST_DATAGRAM)
        tt_buf_add(&s->packet, lines);
    else
        s->sink.dropped++;
    return true;
}

static bool add_value(struct statsd *s, const struct tt_series *series, double value) {
    s->line.len = 0;
    tt_dialect_line(&s->dialect, series, value, &s->line);
    bool added = add_to_packet(s, tt_buf_text(&s->line));
    s->packet_needs_lease |= added && series->metric->family != TT_SELF;
    return added;
}

static bool add_series(struct statsd *s, struct tt_series *series) {
    if (series->metric->kind != TT_TIMING)
        return add_value(s, series, tt_series_value(series));
    for (; series->samples.count; series->samples.count--)
        if (!add_value(s, series, series->samples.items[series->samples.count - 1]))
            return false;
    return true;
}

static void fill_packet(struct statsd *s) {
    s->packet_needs_lease = false;
    s->packet_counts = 0;
    struct tt_series *series;
    while ((series = tt_sink_next(&s->sink)) && add_series(s, series)) {
        s->packet_counts += tt_sink_counts_in(series);
        tt_series_sent(&s->sink.table, series);
    }
    size_t used = 0;
    struct tt_text rest = tt_buf_text(&s->notices), line;
    while (!series && tt_text_split(&rest, '\n', &line) && line.len &&
           add_to_packet(s, (struct tt_text){line.data, line.len + 1}))
        used += line.len + 1;
    tt_buf_drop_front(&s->notices, used);
}

/* Datadog's unix stream socket wants a length before each packet; all others want lines. */
static bool is_framed(struct statsd *s) {
    enum tt_transport transport = s->settings.address.transport;
    return s->settings.dialect == TT_DOGSTATSD && tt_link_state(s->link)->stream &&
           (transport == TT_UNIX_EITHER || transport == TT_UNIX_STREAM);
}

static void end_packet(struct statsd *s) {
    s->packet.len = FRAME_HEADER;
    s->written = 0;
}

/* A new connection starts with the frame, or the line, that the old one did not get whole. */
static void rewind_packet(struct statsd *s) {
    char *payload = s->packet.data + FRAME_HEADER;
    const char *newline = is_framed(s) ? NULL : memrchr(payload, '\n', s->written);
    size_t delivered = newline ? (size_t)(newline + 1 - payload) : 0;
    memmove(payload, payload + delivered, payload_size(s) - delivered);
    s->packet.len -= delivered;
    s->written = 0;
    s->connection = tt_link_state(s->link)->connections;
}

static bool send_packet(struct statsd *s) {
    if (s->connection != tt_link_state(s->link)->connections)
        rewind_packet(s);
    for (size_t i = 0; i < FRAME_HEADER; i++)
        s->packet.data[i] = (char)(payload_size(s) >> (8 * i));
    struct tt_text whole = tt_text_from(tt_buf_text(&s->packet), is_framed(s) ? 0 : FRAME_HEADER);
    while (s->written < whole.len) {
        size_t taken = tt_link_write(s->link, tt_text_from(whole, s->written));
        if (taken == 0)
            return false;
        s->written += taken;
    }
    end_packet(s);
    return true;
}

static void pump(void *context) {
    struct statsd *s = context;
    if (tt_timer_is_set(s->pacer))
        return;
    if (payload_size(s) && !s->written && s->packet_needs_lease && tt_sink_lease_ended(&s->sink)) {
        s->sink.dropped += s->packet_counts;
        end_packet(s);
    }
    int64_t rate = s->settings.packet_rate, sent = 0;
    int64_t burst = rate ? TT_MAX(rate * PACE_TICK / TT_SECOND, 1) : UNPACED_BURST;
    for (; sent < burst && tt_link_state(s->link)->up; sent++) {
        if (!payload_size(s))
            fill_packet(s);
        if (!payload_size(s) || !send_packet(s))
            break;
    }
    if (sent == burst)
        tt_timer_set(s->pacer, rate ? burst * TT_SECOND / rate : 0);
}

/* It fails if no more than `reserve` events of the minute's are left. */
static bool take_event_credit(struct statsd *s, unsigned reserve) {
    double limit = s->settings.events_a_minute;
    int64_t now = tt_clock_steady();
    s->event_credit =
        TT_MIN(limit, s->event_credit + limit * tt_seconds(now - s->credited_at) / 60);
    s->credited_at = now;
    if (s->event_credit < 1 + reserve || s->notices.len > MAX_NOTICE_BYTES)
        return false;
    s->event_credit--;
    return true;
}

/* Lets as many go as the rate allows. A copy that no longer leads gives the rest up. */
static void release_events(struct statsd *s, struct tt_buf *waiting) {
    size_t used = 0;
    struct tt_text rest = tt_buf_text(waiting), line;
    for (; used < waiting->len && tt_text_split(&rest, '\n', &line); used += line.len + 1) {
        if (tt_sink_lease_ended(&s->sink))
            s->sink.dropped++;
        else if (take_event_credit(s, 0))
            tt_buf_add(&s->notices, (struct tt_text){line.data, line.len + 1});
        else
            break;
    }
    tt_buf_drop_front(waiting, used);
}

static void flush(struct tt_sink *sink, bool last) {
    struct statsd *s = (struct statsd *)sink;
    struct tt_link_state *link = tt_link_state(s->link);
    if (last)
        tt_link_hurry(s->link);
    release_events(s, &s->waiting_problems);
    release_events(s, &s->waiting_changes);
    pump(s);
    sink->send_errors += link->errors;
    sink->dropped += link->refusals + link->lost_lines;
    link->errors = link->refusals = link->lost_lines = 0;
}

static bool settled(struct tt_sink *sink, struct tt_error *error) {
    struct statsd *s = (struct statsd *)sink;
    struct tt_link_state *link = tt_link_state(s->link);
    bool waiting = payload_size(s) || tt_series_due(&sink->table) || s->notices.len;
    if (link->hung || (link->failing && (waiting || !link->up)))
        *error = link->failure;
    else if (link->lost_lines)
        tt_fail(error, "a connection ended with lines unread");
    return link->failing || (!waiting && link->up);
}

static bool sends_events(const struct statsd *s) {
    return s->settings.events_a_minute && s->settings.dialect == TT_DOGSTATSD;
}

/* A single failure leaves a third of the rate to problems and changes, and never waits. */
static void detail(struct tt_sink *sink, const struct tt_transition *transition,
                   const struct tt_point *point) {
    struct statsd *s = (struct statsd *)sink;
    if (transition->metric != TT_TASK_FAILED || !sends_events(s))
        return;
    if (s->waiting_problems.len || s->waiting_changes.len ||
        !take_event_credit(s, s->settings.events_a_minute / 3)) {
        sink->dropped++;
        return;
    }
    const struct tt_detail *failure = transition->detail;
    struct tt_buf title = {0}, line = {0};
    tt_buf_printf(&title, "Task failed (%s): %s/%s on %s", transition->outcome,
                  point->tags[TT_TAG_JOB], point->tags[TT_TAG_TASK], point->tags[TT_TAG_NODE]);
    tt_buf_printf(&line, "Allocation %s", failure->unit_id);
    if (failure->has_exit_code)
        tt_buf_printf(&line, ", exit code %d", failure->exit_code);
    struct tt_announcement announcement = {.kind = TT_ANNOUNCE_FAILURE,
                                           .subject = point->tags[TT_TAG_JOB],
                                           .title = tt_buf_string(&title),
                                           .lines = {tt_buf_string(&line)},
                                           .message = failure->message};
    tt_dialect_event(&s->dialect, &announcement, point, s->settings.event_messages, &s->notices);
    tt_buf_free(&title);
    tt_buf_free(&line);
}

static void announce(struct tt_sink *sink, const struct tt_announcement *announcement,
                     const struct tt_point *point) {
    struct statsd *s = (struct statsd *)sink;
    struct tt_buf *waiting =
        announcement->kind == TT_ANNOUNCE_CHANGE ? &s->waiting_changes : &s->waiting_problems;
    if (sends_events(s) && waiting->len < MAX_NOTICE_BYTES)
        tt_dialect_event(&s->dialect, announcement, point, s->settings.event_messages, waiting);
    else
        sink->dropped += sends_events(s);
}

static void report_health(struct tt_sink *sink, const struct tt_point *self, const char *trouble) {
    struct statsd *s = (struct statsd *)sink;
    struct tt_link_state *link = tt_link_state(s->link);
    if (s->settings.service_check && s->settings.dialect == TT_DOGSTATSD && !link->failing &&
        !link->hung && s->notices.len < MAX_NOTICE_BYTES)
        tt_dialect_check(&s->dialect, self, trouble, &s->notices);
}

static void probe(struct tt_sink *sink) {
    tt_link_probe(((struct statsd *)sink)->link);
}

static void destroy(struct tt_sink *sink) {
    struct statsd *s = (struct statsd *)sink;
    tt_link_free(s->link);
    tt_timer_free(s->pacer);
    tt_templates_free(s->dialect.templates);
    tt_buf_free(&s->packet);
    tt_buf_free(&s->line);
    tt_buf_free(&s->notices);
    tt_buf_free(&s->waiting_problems);
    tt_buf_free(&s->waiting_changes);
    free(s);
}

struct tt_sink *tt_statsd_new(struct event_base *loop, const struct tt_schema *schema,
                              const struct tt_statsd_settings *settings, struct tt_error *error) {
    static const struct tt_sink_operations operations = {flush,         settled, detail, announce,
                                                         report_health, probe,   destroy};
    struct tt_templates *templates = tt_templates_new(schema, settings->templates, error);
    if (!templates)
        return NULL;
    struct statsd *s = tt_alloc(sizeof *s);
    enum tt_transport transport = settings->address.transport;
    s->sink.operations = &operations;
    s->sink.table.settings = (struct tt_series_settings){.cap = settings->max_series,
                                                         .keeps_samples = true,
                                                         .name = tt_dialect_name,
                                                         .context = &s->dialect};
    snprintf(s->sink.label, sizeof s->sink.label, "%s (%s)", settings->address.label,
             tt_dialect_names[settings->dialect]);
    s->settings = *settings;
    if (!settings->packet_size)
        s->settings.packet_size = transport == TT_UDP               ? UDP_PACKET
                                  : transport == TT_STANDARD_OUTPUT ? PIPE_PACKET
                                                                    : LOCAL_PACKET;
    if (settings->packet_rate < 0) /* the other transports tell a sender to wait */
        s->settings.packet_rate = transport == TT_UDP ? UDP_RATE : 0;
    /* Only a unix socket shows the Agent who sends, and other receivers may refuse the field. */
    bool is_unix =
        transport == TT_UNIX_EITHER || transport == TT_UNIX_DATAGRAM || transport == TT_UNIX_STREAM;
    s->dialect =
        (struct tt_dialect){settings->dialect, schema, templates,
                            is_unix && settings->dialect == TT_DOGSTATSD ? TT_HIDE_ORIGIN : NULL};
    s->event_credit = settings->events_a_minute;
    s->pacer = tt_timer_new(loop, pump, s);
    s->link = tt_link_new(loop, &settings->address, settings->quiet, pump, s);
    s->sink.outage = &tt_link_state(s->link)->outage;
    tt_buf_add(&s->packet, (struct tt_text){"\0\0\0", FRAME_HEADER});
    return &s->sink;
}
