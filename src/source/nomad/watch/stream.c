#include "source/nomad/watch/stream.h"

#include <inttypes.h>

/* An index in the future gives the newest entry, and then what is live. */
#define FROM_NOW UINT64_C(1000000000000000)

size_t tt_nomad_stream_count(const struct tt_names *namespaces) {
    size_t count = namespaces->list.count;
    return count && count <= TT_NOMAD_MAX_STREAMS ? count : 1;
}

const char *tt_nomad_stream_namespace(const struct tt_names *namespaces, size_t nth) {
    return tt_nomad_stream_count(namespaces) == namespaces->list.count ? namespaces->list.items[nth]
                                                                       : "*";
}

static void on_frame(void *context) {
    struct tt_nomad_stream *stream = context;
    if (stream->healthy)
        return;
    stream->healthy = true;
    stream->on_change(stream->context, stream, TT_STREAM_HEALTHY);
}

static void on_record(void *context, const struct tt_nomad_record *record) {
    struct tt_nomad_stream *stream = context;
    on_frame(stream);
    if (!stream->cluster)
        return;
    if (!stream->piece_had_record)
        tt_nomad_contact(
            stream->cluster); /* not for heartbeats: a server with no leader sends them too */
    stream->piece_had_record = true;
    if (record->kind == TT_NOMAD_ALLOCATION)
        stream->last_index = TT_MAX(stream->last_index, record->allocation.version);
    tt_nomad_apply(stream->cluster, record);
    if (record->kind == TT_NOMAD_JOB && record->deleted &&
        tt_nomad_is_in_scope(stream->cluster, record))
        stream->on_change(stream->context, stream, TT_STREAM_DELETED_JOB);
}

/* Nomad ends a subscription with bare text, and leaves the socket open. */
static void on_fault(void *context, uint64_t line, const char *why, bool outside) {
    (void)line;
    struct tt_nomad_stream *stream = context;
    if (stream->got_text)
        return;
    stream->got_text = outside;
    tt_fail(&stream->why_ended, "%s", why);
    tt_secret_hide(tt_secret_value(&stream->api->token), stream->why_ended.text);
    if (outside || !stream->cluster)
        return;
    tt_nomad_note_fault(stream->cluster, "event stream", stream->why_ended.text);
    stream->on_change(stream->context, stream, TT_STREAM_SKIPPED);
}

static bool on_body(void *context, const struct tt_reply *reply, struct tt_text bytes) {
    (void)reply;
    struct tt_nomad_stream *stream = context;
    stream->piece_had_record = false;
    tt_splitter_feed(stream->reader.splitter, bytes);
    return !stream->got_text;
}

static void on_done(void *context, const struct tt_reply *reply) {
    struct tt_nomad_stream *stream = context;
    bool empty = reply->status == 200 && !stream->healthy;
    if (stream->got_text)
        ; /* the text is the reason */
    else if (empty)
        tt_fail(&stream->why_ended,
                "Nomad accepted it and sent nothing, as it does when the event broker is off or "
                "the token lacks read-job in any namespace asked for");
    else if (tt_reply_ok(reply))
        tt_fail(&stream->why_ended, "Nomad closed it");
    else
        tt_reply_explain(reply, &stream->why_ended);
    bool was_healthy = stream->healthy;
    tt_nomad_stream_close(stream);
    stream->on_change(stream->context, stream, was_healthy ? TT_STREAM_LOST : TT_STREAM_REFUSED);
}

void tt_nomad_stream_open(struct tt_nomad_stream *stream, uint64_t index) {
    tt_nomad_stream_close(stream);
    struct tt_nomad_cluster *cluster = stream->cluster;
    stream->opened_at = tt_clock_steady();
    stream->reader = (struct tt_nomad_reader){
        .record.keys = cluster ? cluster->scope.keys : NULL,
        .record.wants_messages = cluster && tt_tracker_wants_details(cluster->tracker),
        .on_record = on_record,
        .on_frame = on_frame,
        .on_fault = on_fault,
        .context = stream};
    tt_nomad_reader_open(&stream->reader, &tt_nomad_stream_input);
    /* Not the Node topic: nodes.h says why. */
    struct tt_buf path = {0};
    tt_buf_printf(
        &path,
        "/v1/event/"
        "stream?topic=Allocation&topic=Job&topic=Evaluation&topic=Deployment&index=%" PRIu64
        "&namespace=",
        index ? index : FROM_NOW);
    tt_buf_url_part(&path, stream->namespace);
    struct tt_call call = {.path = tt_buf_string(&path),
                           .idle_limit = stream->idle_limit,
                           .on_body = on_body,
                           .on_done = on_done,
                           .context = stream};
    tt_nomad_api_start(stream->api, call, &stream->request);
    tt_buf_free(&path);
}

void tt_nomad_stream_close(struct tt_nomad_stream *stream) {
    tt_http_cancel(&stream->request);
    tt_nomad_reader_close(&stream->reader);
    stream->healthy = stream->got_text = false;
}
