/* One subscription to the event stream. It is healthy only once it has delivered a frame. */
#ifndef TASKTALLY_SOURCE_NOMAD_WATCH_STREAM_H
#define TASKTALLY_SOURCE_NOMAD_WATCH_STREAM_H

#include "source/nomad/model/cluster.h"
#include "source/nomad/watch/api.h"

/* Nomad takes one namespace or all, and a token for a few is refused all. */
enum { TT_NOMAD_MAX_STREAMS = 8 };

enum tt_stream_change {
    TT_STREAM_HEALTHY,
    TT_STREAM_SKIPPED,     /* a bad record */
    TT_STREAM_DELETED_JOB, /* whose allocations may have gone with it, with no event of theirs */
    TT_STREAM_LOST,
    TT_STREAM_REFUSED,
};

/* Set the members up to `context`, and zero the rest. */
struct tt_nomad_stream {
    struct tt_nomad_api *api;
    struct tt_nomad_cluster *cluster; /* NULL only to test the stream */
    const char *namespace;
    int64_t idle_limit;
    /* The stream must not be closed from in there. */
    void (*on_change)(void *context, struct tt_nomad_stream *stream, enum tt_stream_change change);
    void *context;

    bool healthy;
    int64_t opened_at;
    uint64_t last_index;
    struct tt_error why_ended;
    struct tt_request *request;
    struct tt_nomad_reader reader;
    bool got_text, piece_had_record;
};

/* Starts from that index, if Nomad still has it; 0 starts from now. */
void tt_nomad_stream_open(struct tt_nomad_stream *stream, uint64_t index);
void tt_nomad_stream_close(struct tt_nomad_stream *stream);

/* How many streams serve these namespaces, and which one the nth asks for. */
size_t tt_nomad_stream_count(const struct tt_names *namespaces);
const char *tt_nomad_stream_namespace(const struct tt_names *namespaces, size_t nth);

#endif
