#include "sink/clean.h"

#include <locale.h>
#include <wctype.h>

static const char unnamed[] = "_none";

/* Takes one character off the text. Invalid UTF-8 gives 0, which every caller replaces. */
static struct tt_text take_character(struct tt_text *text, uint32_t *c) {
    size_t len = 1;
    *c = (unsigned char)*text->data;
    if (*c >= 0x80 && (len = tt_text_decode(*text, c)) == 0) {
        *c = 0;
        len = 1;
    }
    struct tt_text character = {text->data, len};
    *text = tt_text_from(*text, len);
    return character;
}

/* The lower-case form of a non-ASCII letter, or 0 for anything else. */
static uint32_t lower_letter(uint32_t c) {
    static locale_t unicode;
    static bool tried;
    if (!tried)
        unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    tried = true;
    return unicode && iswalpha_l(c, unicode) ? towlower_l(c, unicode) : 0;
}

static char *put_utf8(char *to, uint32_t c) {
    int more = (c >= 0x80) + (c >= 0x800) + (c >= 0x10000);
    *to++ = (char)(more ? (0xFF80U >> more) | (c >> (6 * more)) : c);
    while (more--)
        *to++ = (char)(0x80 | ((c >> (6 * more)) & 0x3F));
    return to;
}

/* These need no cleaning for Datadog, Prometheus or InfluxDB. The range is "-./", 0-9 and ':'. */
static inline bool is_plain(char c) {
    return (c >= 'a' && c <= 'z') || (c >= '-' && c <= ':');
}

/* What Datadog makes of a character. */
static uint32_t datadog_form(uint32_t c) {
    if (c >= 0x80)
        c = lower_letter(c);
    else
        c = is_plain(tt_lower((char)c)) ? (uint32_t)tt_lower((char)c) : 0;
    return c ? c : '_';
}

void tt_clean_datadog(struct tt_buf *out, const char *value, size_t limit) {
    enum { LONGEST_CHARACTER = 4 };
    char *start = tt_buf_reserve(out, limit + LONGEST_CHARACTER), *to = start;
    /* Most values are clean already, and are only copied. */
    while (to < start + limit && (is_plain(*value) || (*value == '_' && value[1] != '_')))
        *to++ = *value++;
    for (struct tt_text rest = *value ? tt_text_of(value) : (struct tt_text){0};
         rest.len && to < start + limit;) {
        uint32_t c;
        take_character(&rest, &c);
        c = datadog_form(c);
        if (c == '_' && to > start && to[-1] == '_')
            continue; /* a run of underscores becomes one */
        char *after = put_utf8(to, c);
        if (after > start + limit)
            break;
        to = after;
    }
    while (to > start && (to[-1] == '_' || to[-1] == ':'))
        to--;
    out->len += (size_t)(to - start);
    if (to == start)
        tt_buf_puts(out, unnamed);
}

void tt_clean_ascii(struct tt_buf *out, const char *value, const char *also, size_t limit) {
    struct tt_text rest = tt_text_of(*value ? value : unnamed);
    for (; rest.len && limit; limit--) {
        uint32_t c;
        char first = *take_character(&rest, &c).data;
        tt_buf_put(out,
                   (char)(tt_is_alnum(first) || first == '-' || strchr(also, first) ? first : '_'));
    }
}

/* Those in `escaped` get a backslash; those in `replaced`, and control characters, become '_'. */
static void escape(struct tt_buf *out, const char *value, const char *escaped,
                   const char *replaced) {
    char *start = tt_buf_reserve(out, TT_MAX_TAG);
    size_t plain = 0;
    for (; plain < TT_MAX_TAG && (is_plain(value[plain]) || value[plain] == '_'); plain++)
        start[plain] = value[plain];
    out->len += plain;
    if (!value[plain])
        return;
    for (struct tt_text rest = tt_text_cut(tt_text_of(value + plain), TT_MAX_TAG - plain);
         rest.len;) {
        uint32_t c;
        struct tt_text character = take_character(&rest, &c);
        bool special = c < 0x80 && !tt_is_alnum((char)c);
        if (special && c && strchr(escaped, (int)c))
            tt_buf_printf(out, "\\%c", c == '\n' ? 'n' : (char)c);
        else if (special && (c < ' ' || c == 0x7F || strchr(replaced, (int)c)))
            tt_buf_put(out, '_');
        else
            tt_buf_add(out, character);
    }
}

void tt_clean_prometheus(struct tt_buf *out, const char *value) {
    escape(out, value, "\\\"\n", "");
}

/* A backslash has no escape that every version of InfluxDB reads alike. */
void tt_clean_influx(struct tt_buf *out, const char *value) {
    escape(out, value, ", =", "\\");
}
