/*
 * Wrappings come in any order: gzip around a saved reply, or a gzipped body inside one. So each one
 * that is found at the start of the content adds a decoding layer, until plain text is left.
 *
 * zlib's gzread cannot do this. It knows gzip only at the very start of a file, silently drops any
 * text after the gzip data, and withholds what it has decoded when it meets damage.
 */
#include "wire/saved.h"

#include "base/buf.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

enum {
    PAGE = 4096,
    PIECE = 128 << 10,
    MAX_LAYERS = 4,
    MAX_HEADER_LINE = 64 << 10,
    SIGNATURE = 8, /* enough bytes to recognise any wrapping */
};

/* One decoding step. It reads from the layer below it, and the lowest from the descriptor. */
struct layer {
    enum { RAW, GZIP, UTF16 } kind;
    struct tt_buf ready; /* decoded, and not yet taken */
    bool ended;
    bool mid_member; /* gzip data is a row of members, and may end only between two */
    z_stream inflater;
    iconv_t converter;
};

struct tt_saved {
    int descriptor;
    struct layer layers[MAX_LAYERS];
    struct layer *top;
    bool unwrapped, failed;
    struct tt_error error;
    struct tt_saved_facts facts;
};

static void fill(struct tt_saved *saved, struct layer *layer, size_t wanted);

/* Ends the layer. `why` is NULL at a proper end. What it has decoded is still delivered. */
static void stop(struct tt_saved *saved, struct layer *layer, const char *why) {
    layer->ended = true;
    if (why && !saved->failed) {
        saved->failed = true;
        tt_fail(&saved->error, "%s", why);
    }
}

static void read_raw(struct tt_saved *saved, struct layer *layer) {
    ssize_t got = read(saved->descriptor, tt_buf_reserve(&layer->ready, PIECE), PIECE);
    if (got > 0) {
        layer->ready.len += (size_t)got;
        saved->facts.bytes_read += (size_t)got;
    } else if (got == 0 || errno != EINTR) {
        stop(saved, layer, got ? strerror(errno) : NULL);
    }
}

static void read_gzip(struct tt_saved *saved, struct layer *layer) {
    struct layer *below = layer - 1;
    z_stream *z = &layer->inflater;
    fill(saved, below, 1);
    z->next_in = (Bytef *)below->ready.data;
    z->avail_in = (uInt)below->ready.len;
    z->next_out = (Bytef *)tt_buf_reserve(&layer->ready, PIECE);
    z->avail_out = PIECE;
    int result = inflate(z, Z_NO_FLUSH);
    layer->ready.len += PIECE - z->avail_out;
    tt_buf_drop_front(&below->ready, below->ready.len - z->avail_in);
    if (result == Z_STREAM_END)
        inflateReset(z);
    else if (result == Z_BUF_ERROR)
        stop(saved, layer, layer->mid_member ? "the gzip data is cut short" : NULL);
    else if (result != Z_OK)
        stop(saved, layer, "the gzip data is damaged");
    layer->mid_member = result != Z_STREAM_END;
}

static void read_utf16(struct tt_saved *saved, struct layer *layer) {
    struct layer *below = layer - 1;
    fill(saved, below, 4);
    char *from = below->ready.data;
    size_t left = below->ready.len, room = 2 * left;
    if (left == 0) {
        stop(saved, layer, NULL);
        return;
    }
    char *to = tt_buf_reserve(&layer->ready, room);
    iconv(layer->converter, &from, &left, &to, &room);
    layer->ready.len = (size_t)(to - layer->ready.data);
    if (left == below->ready.len)
        stop(saved, layer, "the UTF-16 text is damaged or cut short");
    tt_buf_drop_front(&below->ready, below->ready.len - left);
}

/* Decodes until `wanted` bytes are ready, or the layer ends. */
static void fill(struct tt_saved *saved, struct layer *layer, size_t wanted) {
    while (layer->ready.len < wanted && !layer->ended) {
        if (layer->kind == RAW)
            read_raw(saved, layer);
        else if (layer->kind == GZIP)
            read_gzip(saved, layer);
        else
            read_utf16(saved, layer);
    }
}

/* Gives iconv's name for the text, or NULL. Without a BOM, the zero bytes of ASCII give it away. */
static const char *utf16_encoding(struct tt_text start) {
    if (start.len < 4)
        return NULL;
    const char *s = start.data;
    if (tt_text_starts(start, "\xFF\xFE") || (s[0] && !s[1] && s[2] && !s[3]))
        return "UTF-16LE";
    return tt_text_starts(start, "\xFE\xFF") || (!s[0] && s[1] && !s[2] && s[3]) ? "UTF-16BE"
                                                                                 : NULL;
}

/* Adds a layer for the given kind of UTF-16, or for gzip if that is NULL. */
static bool add_layer(struct tt_saved *saved, const char *utf16) {
    if (saved->top == &saved->layers[MAX_LAYERS - 1])
        return false;
    struct layer *layer = saved->top + 1;
    if (utf16)
        layer->converter = iconv_open("UTF-8", utf16);
    if (utf16 ? (intptr_t)layer->converter == -1
              : inflateInit2(&layer->inflater, MAX_WBITS + 16) != Z_OK)
        return false;
    layer->kind = utf16 ? UTF16 : GZIP;
    saved->top = layer;
    return true;
}

/* The caller frees the line. NULL at the end of the input. */
static char *take_line(struct tt_saved *saved) {
    struct tt_buf *ready = &saved->top->ready;
    while (!tt_text_has(tt_buf_text(ready), "\n") && !saved->top->ended &&
           ready->len < MAX_HEADER_LINE)
        fill(saved, saved->top, ready->len + 1);
    if (ready->len == 0)
        return NULL;
    struct tt_text rest = tt_buf_text(ready), line;
    tt_text_split(&rest, '\n', &line);
    char *copy = tt_text_copy(tt_text_trim(line));
    tt_buf_drop_front(ready, ready->len - rest.len);
    saved->facts.header_lines++;
    return copy;
}

static void skip_headers(struct tt_saved *saved) {
    char *status_line = take_line(saved), *line;
    for (; (line = take_line(saved)) && *line; free(line))
        if (saved->facts.headers.len < MAX_HEADER_LINE)
            tt_buf_printf(&saved->facts.headers, "%s\n", line);
    free(line);
    fill(saved, saved->top, SIGNATURE);
    const char *status = status_line ? strchr(status_line, ' ') : NULL;
    struct tt_text body = tt_buf_text(&saved->top->ready);
    /* A redirect or a 100 Continue is no error if another reply follows it. */
    if (status && status[1] != '2' && !tt_text_starts(body, "HTTP/")) {
        tt_fail(&saved->error, "this is a saved error reply, HTTP%s: %.*s", status,
                TT_TEXT_ARGS(tt_text_trim(tt_text_cut(body, 100))));
        saved->failed = saved->top->ended = saved->facts.is_error_reply = true;
        saved->top->ready.len = 0;
        saved->facts.header_lines = 0;
    }
    free(status_line);
}

static void unwrap(struct tt_saved *saved) {
    for (;;) {
        fill(saved, saved->top, SIGNATURE);
        struct tt_text start = tt_buf_text(&saved->top->ready);
        const char *utf16 = utf16_encoding(start);
        if (tt_text_starts(start, "\xEF\xBB\xBF"))
            tt_buf_drop_front(&saved->top->ready, 3);
        else if (tt_text_starts(start, "HTTP/"))
            skip_headers(saved);
        else if (!(utf16 || tt_text_starts(start, "\x1F\x8B")) || !add_layer(saved, utf16))
            return;
    }
}

struct tt_saved *tt_saved_new(int descriptor) {
    struct tt_saved *saved = tt_alloc(sizeof *saved);
    saved->descriptor = descriptor;
    saved->top = saved->layers;
    /* malloc would put the buffer just past a page's start, where the kernel's copy is slow on some
     * AMD processors. On an EPYC, the benchmark then takes about a quarter more CPU time. */
    struct tt_buf *raw = &saved->top->ready;
    raw->capacity = PIECE + PAGE;
    raw->data = tt_need(aligned_alloc(PAGE, raw->capacity));
    return saved;
}

bool tt_saved_read(struct tt_saved *saved, struct tt_text *piece, struct tt_error *error) {
    if (saved->unwrapped)
        saved->top->ready.len = 0;
    else
        unwrap(saved);
    saved->unwrapped = true;
    fill(saved, saved->top, 1);
    *piece = tt_buf_text(&saved->top->ready);
    if (piece->len || !saved->failed)
        return true;
    *error = saved->error;
    return false;
}

const struct tt_saved_facts *tt_saved_facts(const struct tt_saved *saved) {
    return &saved->facts;
}

void tt_saved_free(struct tt_saved *saved) {
    for (struct layer *layer = saved->layers; layer <= saved->top; layer++) {
        if (layer->kind == GZIP)
            inflateEnd(&layer->inflater);
        if (layer->kind == UTF16)
            iconv_close(layer->converter);
        tt_buf_free(&layer->ready);
    }
    tt_buf_free(&saved->facts.headers);
    free(saved);
}
