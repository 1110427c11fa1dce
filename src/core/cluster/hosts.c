/* These read what a scheduler has failed to fetch, so they must expect text that is not valid. */
#include "tasktally/core/cluster/hosts.h"

#include <string.h>

enum { LONGEST_NAME = 255 };

static struct tt_text before_any(struct tt_text text, const char *stops) {
    size_t len = 0;
    while (len < text.len && !strchr(stops, text.data[len]))
        len++;
    return (struct tt_text){text.data, len};
}

static struct tt_text after_last(struct tt_text text, char mark) {
    size_t start = text.len;
    while (start && text.data[start - 1] != mark)
        start--;
    return tt_text_from(text, start);
}

static struct tt_text without_scheme(struct tt_text text) {
    size_t len = before_any(text, "/?#@").len;
    bool has_scheme = len && tt_text_starts(tt_text_from(text, len - 1), "://");
    return has_scheme ? tt_text_from(text, len + 2) : text;
}

static struct tt_text if_plain(struct tt_text name) {
    for (size_t i = 0; i < name.len; i++)
        if (!tt_is_alnum(name.data[i]) && !(name.data[i] && strchr("._-/:[]", name.data[i])))
            return tt_text_of("");
    return name.len <= LONGEST_NAME ? name : tt_text_of("");
}

static bool is_number(struct tt_text text) {
    for (size_t i = 0; i < text.len; i++)
        if (!tt_is_digit(text.data[i]))
            return false;
    return text.len > 0;
}

struct tt_text tt_url_host(struct tt_text url) {
    url = without_scheme(url);
    struct tt_text authority = before_any(url, "/?#"), host = after_last(authority, '@');
    bool has_word_for_port =
        tt_text_has(host, ":") && !tt_text_ends(host, "]") && !is_number(after_last(host, ':'));
    /* A later '@' is in the path, or else it ends a password that has a bare '/' in it. */
    if (tt_text_has(tt_text_from(url, authority.len), "@") &&
        (has_word_for_port || !tt_text_has(before_any(host, ":"), ".")))
        return tt_text_of("");
    /* In git@host:team/repository, the path begins at the colon. */
    if (has_word_for_port)
        host = host.len < authority.len ? before_any(host, ":") : tt_text_of("");
    return if_plain(host);
}

struct tt_text tt_image_repository(struct tt_text image) {
    image = without_scheme(image);
    struct tt_text digest = after_last(image, '@');
    if (digest.len < image.len && tt_text_starts(digest, "sha") && !tt_text_has(digest, "/"))
        image.len -= digest.len + 1;
    image = after_last(image, '@');
    struct tt_text last_part = after_last(image, '/');
    image.len -= last_part.len - before_any(last_part, ":").len;
    return if_plain(image);
}

/* This is Docker's rule, which every runtime follows. */
struct tt_text tt_repository_registry(struct tt_text repository) {
    struct tt_text first = before_any(repository, "/");
    bool is_host = first.len < repository.len &&
                   (before_any(first, ".:").len < first.len || tt_text_is(first, "localhost"));
    return is_host || !repository.len ? tt_url_host(first) : tt_text_of("docker.io");
}
