#include "wire/recordio.h"

#include <inttypes.h>

static bool read_count(struct tt_recordio *reader, struct tt_text rest, struct tt_error *error) {
    char c = *rest.data;
    if (tt_is_digit(c)) {
        reader->has_digits = true;
        reader->count = reader->count * 10 + (uint64_t)(c - '0');
        return reader->count <= TT_RECORDIO_MAX_RECORD ||
               tt_fail(error,
                       "RecordIO record %" PRIu64 " claims a length above the limit of 4 GiB",
                       reader->records + 1);
    }
    if (c == '\n') {
        reader->in_record = reader->count > 0;
        reader->has_digits = false;
    }
    return c == '\n' || c == '\r' ||
           tt_fail(
               error, "expected the length of RecordIO record %" PRIu64 ", but found %s\"%.*s\"",
               reader->records + 1, c == '<' ? "a web page (a login or a proxy's error?): " : "",
               TT_TEXT_ARGS(tt_text_cut(rest, 40)));
}

bool tt_recordio_feed(struct tt_recordio *reader, struct tt_text bytes, struct tt_error *error) {
    while (bytes.len) {
        size_t used = 1;
        if (reader->in_record) {
            used = (size_t)TT_MIN(reader->count, bytes.len);
            reader->piece(reader->context, (struct tt_text){bytes.data, used});
            reader->count -= used;
            if (reader->count == 0) {
                reader->in_record = false;
                reader->end(reader->context);
                reader->records++;
            }
        } else if (!read_count(reader, bytes, error)) {
            return false;
        }
        bytes = tt_text_from(bytes, used);
    }
    return true;
}

bool tt_recordio_finish(const struct tt_recordio *reader, struct tt_error *error) {
    return !(reader->in_record || reader->has_digits) ||
           tt_fail(error, "RecordIO record %" PRIu64 " is cut short", reader->records + 1);
}
