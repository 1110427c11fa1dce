#include "source/kubernetes/replay/dump.h"

/* A marker may straddle two pieces, so this much waits for the next. No marker is longer. */
enum { HELD_BACK = 1024 };

/* Older kubectls end with this line. */
#define FAREWELL "Cluster info dumped to standard output"

static size_t find(struct tt_text text, size_t from, const char *marker) {
    const char *found = memmem(text.data + from, text.len - from, marker, strlen(marker));
    return found ? (size_t)(found - text.data) : text.len;
}

/* Text inside an object can hold the marker too, but never at the start of a line. */
static size_t find_log(const struct tt_kube_dump *dump, struct tt_text rest) {
    size_t at = find(rest, 0, TT_KUBE_LOG_START);
    while (at < rest.len && (at ? rest.data[at - 1] != '\n' : dump->is_mid_line))
        at = find(rest, at + 1, TT_KUBE_LOG_START);
    return at;
}

/* Each of these two takes the text up to the next marker or to `limit`, and gives its length. */
static size_t pass_objects(struct tt_kube_dump *dump, struct tt_text rest, size_t limit) {
    size_t len = TT_MIN(find_log(dump, rest), limit);
    tt_buf_add(&dump->output, (struct tt_text){rest.data, len});
    if (len < limit) {
        struct tt_text after = tt_text_without(tt_text_from(rest, len), "==== START"), names;
        tt_text_split(&after, '\n', &names);
        tt_buf_puts(&dump->log_end, "==== END ");
        tt_buf_add(&dump->log_end, tt_text_cut(tt_text_trim(names), HELD_BACK / 2));
    }
    return len;
}

/* A log need not end with a newline, so its end may stand anywhere in a line. */
static size_t skip_log(struct tt_kube_dump *dump, struct tt_text rest, size_t limit) {
    size_t len = TT_MIN(find(rest, 0, tt_buf_string(&dump->log_end)), limit);
    for (size_t i = 0; i < len; i++)
        if (rest.data[i] == '\n')
            tt_buf_put(&dump->output, '\n');
    if (len < limit) {
        len += dump->log_end.len;
        dump->log_end.len = 0;
    }
    return len;
}

/* Most files are no dump: none of their lines may be a marker or the farewell. */
static bool has_only_objects(const struct tt_kube_dump *dump, struct tt_text text) {
    if (!text.len || dump->log_end.len || (!dump->is_mid_line && *text.data == *TT_KUBE_LOG_START))
        return false;
    for (struct tt_text line; tt_text_split(&text, '\n', &line) && text.data;)
        if (!text.len || *text.data == *TT_KUBE_LOG_START || *text.data == *FAREWELL)
            return false;
    return true;
}

struct tt_text tt_kube_dump_read(struct tt_kube_dump *dump) {
    dump->output.len = 0;
    while (!dump->output.len && !dump->has_ended) {
        struct tt_text piece = dump->file->read(dump->file->context);
        if (!dump->input.len && has_only_objects(dump, piece)) {
            dump->is_mid_line = true;
            return piece;
        }
        tt_buf_add(&dump->input, piece);
        dump->has_ended = piece.len == 0;
        struct tt_text rest = tt_buf_text(&dump->input);
        if (dump->has_ended && tt_text_ends(tt_text_trim(rest), FAREWELL))
            rest.len = find(rest, 0, "\n" FAREWELL);
        size_t held = dump->has_ended || has_only_objects(dump, rest) ? 0 : HELD_BACK;
        while (rest.len > held) {
            size_t len = (dump->log_end.len ? skip_log : pass_objects)(dump, rest, rest.len - held);
            dump->is_mid_line = len ? rest.data[len - 1] != '\n' : dump->is_mid_line;
            rest = tt_text_from(rest, len);
        }
        tt_buf_drop_front(&dump->input, dump->input.len - rest.len);
    }
    return tt_buf_text(&dump->output);
}

void tt_kube_dump_free(struct tt_kube_dump *dump) {
    tt_buf_free(&dump->input);
    tt_buf_free(&dump->output);
    tt_buf_free(&dump->log_end);
}
