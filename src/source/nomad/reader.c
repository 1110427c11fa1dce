#include "tasktally/source/nomad/reader.h"

#include <stdlib.h>

enum role { FRAME = 1, EVENTS, EVENT, FRAME_INDEX, LIST, ELEMENT };

/* The first two serve lists, the rest streams. */
static const struct tt_split_rule rules[] = {
    {TT_SPLIT_TOP, NULL, TT_SPLIT_ARRAY, LIST},   {LIST, NULL, TT_SPLIT_TAKE, ELEMENT},
    {TT_SPLIT_TOP, NULL, TT_SPLIT_OBJECT, FRAME}, {FRAME, "Events", TT_SPLIT_ARRAY, EVENTS},
    {FRAME, "Index", TT_SPLIT_TAKE, FRAME_INDEX}, {EVENTS, NULL, TT_SPLIT_TAKE, EVENT},
};

enum { LIST_RULES = 2 };

struct tt_nomad_reader {
    struct tt_nomad_reading reading;
    struct tt_split_handler handler;
    struct tt_splitter *splitter;
    struct tt_nomad_record record;
    enum tt_nomad_kind listed;
};

static enum tt_nomad_kind kind_of_element(const struct tt_json *json) {
    struct tt_json look = {0};
    tt_json_start(&look, (struct tt_text){json->at, (size_t)(json->end - json->at)});
    bool has_datacenter = false, has_job = false;
    TT_JSON_MEMBERS (&look) {
        has_datacenter |= tt_json_at(&look, "Datacenter");
        has_job |= tt_json_at(&look, "JobID");
        tt_json_skip(&look);
    }
    tt_json_free(&look);
    return has_datacenter && !has_job ? TT_NOMAD_NODE : TT_NOMAD_ALLOCATION;
}

static void take(void *context, int role, struct tt_json *json) {
    struct tt_nomad_reader *reader = context;
    struct tt_nomad_record *record = &reader->record;
    const char *start = json->at;
    if (role == FRAME_INDEX) {
        tt_nomad_index(json);
        return;
    }
    if (role == EVENT) {
        tt_nomad_decode_stream_event(json, record);
    } else {
        record->deleted = false;
        tt_nomad_decode(json, reader->listed ? reader->listed : kind_of_element(json), record);
    }
    if (!tt_json_ok(json) || record->kind == TT_NOMAD_NOTHING)
        return;
    if (role == ELEMENT)
        reader->listed = record->kind;
    record->source = (struct tt_text){start, (size_t)(json->at - start)};
    reader->reading.on_record(reader->reading.context, record, role == ELEMENT);
}

static void enter(void *context, int role) {
    struct tt_nomad_reader *reader = context;
    if (role != LIST)
        return;
    reader->listed = reader->reading.listed;
    if (reader->reading.on_list_begin)
        reader->reading.on_list_begin(reader->reading.context);
}

static void leave(void *context, const struct tt_split_span *span) {
    struct tt_nomad_reader *reader = context;
    const struct tt_nomad_reading *reading = &reader->reading;
    if (span->role == LIST && reading->on_list_end)
        reading->on_list_end(reading->context,
                             reader->listed ? reader->listed : TT_NOMAD_ALLOCATION, span);
    if (span->role != FRAME || !span->closed)
        return;
    if (span->foreign && !span->damaged)
        tt_splitter_complain(
            reader->splitter,
            "an object has no \"Events\", so it is not a frame of Nomad's event stream");
    else if (reading->on_frame)
        reading->on_frame(reading->context);
}

struct tt_nomad_reader *tt_nomad_reader_new(const struct tt_nomad_reading *reading) {
    struct tt_nomad_reader *reader = tt_alloc(sizeof *reader);
    size_t first = reading->takes_lists ? 0 : LIST_RULES,
           end = reading->takes_frames ? TT_COUNT_OF(rules) : LIST_RULES;
    const char *expected = !reading->takes_lists   ? "an event"
                           : reading->takes_frames ? "JSON from Nomad or Mesos"
                                                   : "a JSON list";
    reader->reading = *reading;
    reader->record = (struct tt_nomad_record){.meta_keys = reading->meta_keys,
                                              .wants_messages = reading->wants_messages};
    reader->handler =
        (struct tt_split_handler){rules + first, end - first, expected, enter, take, leave};
    reader->splitter =
        tt_splitter_new(&reader->handler, reader, reading->on_fault, reading->context);
    return reader;
}

void tt_nomad_reader_feed(struct tt_nomad_reader *reader, struct tt_text bytes) {
    tt_splitter_feed(reader->splitter, bytes);
}

void tt_nomad_reader_finish(struct tt_nomad_reader *reader) {
    tt_splitter_finish(reader->splitter);
}

void tt_nomad_reader_free(struct tt_nomad_reader *reader) {
    if (!reader)
        return;
    tt_splitter_free(reader->splitter);
    tt_nomad_record_free(&reader->record);
    free(reader);
}
