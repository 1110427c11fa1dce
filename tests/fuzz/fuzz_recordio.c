#include "fuzzing.h"

#include "wire/recordio.h"

static void count_piece(void *total, struct tt_text bytes) {
    *(size_t *)total += bytes.len;
}

static void count_end(void *total) {
    ++*(size_t *)total;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    size_t whole_total = 0, pieces_total = 0;
    struct tt_recordio whole = {.piece = count_piece, .end = count_end, .context = &whole_total},
                       pieces = whole;
    pieces.context = &pieces_total;
    struct tt_error error;
    struct tt_text rest = {(const char *)data, size};
    bool whole_sound = tt_recordio_feed(&whole, rest, &error), pieces_sound = true;
    while (rest.len && pieces_sound)
        pieces_sound = tt_recordio_feed(&pieces, next_piece(&rest, size), &error);
    if (whole_sound != pieces_sound || whole_total != pieces_total || whole_total > size)
        abort();
    return 0;
}
