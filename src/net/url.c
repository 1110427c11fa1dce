#include "net/url.h"

#include "base/buf.h"

#include <curl/curl.h>
#include <stdlib.h>

/* NULL if the URL has no such part. */
static char *copy_part(CURLU *parsed, CURLUPart which, unsigned flags) {
    char *value = NULL;
    curl_url_get(parsed, which, &value, flags);
    char *copy = value ? tt_strdup(value) : NULL;
    curl_free(value);
    return copy;
}

/* The caller frees the result. If `second` is NULL, `between` is left out too. */
static char *joined(const char *first, const char *between, const char *second) {
    struct tt_buf text = {0};
    tt_buf_printf(&text, "%s%s%s", first, second ? between : "", second ? second : "");
    return tt_buf_string(&text);
}

static void take_parts(struct tt_url *url, CURLU *parsed, const char *scheme) {
    char *user = copy_part(parsed, CURLUPART_USER, CURLU_URLDECODE),
         *password = copy_part(parsed, CURLUPART_PASSWORD, CURLU_URLDECODE);
    char *given_port = copy_part(parsed, CURLUPART_PORT, 0);
    url->host = tt_need(copy_part(parsed, CURLUPART_HOST, 0));
    url->port = copy_part(parsed, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    url->query = copy_part(parsed, CURLUPART_QUERY, 0);
    url->path = tt_need(copy_part(parsed, CURLUPART_PATH, 0));
    for (size_t len = strlen(url->path); len && url->path[len - 1] == '/'; len--)
        url->path[len - 1] = '\0';
    url->credentials = user ? joined(user, ":", password ? password : "") : NULL;
    char *authority = joined(url->host, ":", given_port);
    url->origin = joined(scheme, "://", authority);
    url->label = joined(url->origin, "", url->path);
    free(authority);
    free(given_port);
    free(user);
    free(password);
}

bool tt_url_parse(struct tt_url *url, const char *text, struct tt_error *error) {
    *url = (struct tt_url){0};
    bool local = tt_text_starts(tt_text_of(text), "unix://");
    if (local && text[strlen("unix://")] == '\0')
        return tt_fail(error, "unix:// needs the socket's path");
    /* A request over a Unix socket still needs a URL. Any other address is HTTP by default. */
    char *full = local ? tt_strdup("http://localhost")
                       : joined(strstr(text, "://") ? "" : "http://", "", text);
    CURLU *parsed = tt_need(curl_url());
    CURLUcode code = curl_url_set(parsed, CURLUPART_URL, full, CURLU_NON_SUPPORT_SCHEME);
    char *scheme = code == CURLUE_OK ? copy_part(parsed, CURLUPART_SCHEME, 0) : NULL;
    bool usable = scheme && (strcmp(scheme, "http") == 0 || strcmp(scheme, "https") == 0);
    if (usable)
        take_parts(url, parsed, scheme);
    if (usable && local) {
        url->unix_socket = tt_strdup(text + strlen("unix://"));
        tt_text_store(&url->label, tt_text_of(text));
    }
    free(scheme);
    free(full);
    curl_url_cleanup(parsed);
    /* Only the part that cannot hold a password is shown. */
    const char *shown = strrchr(text, '@') ? strrchr(text, '@') : text;
    return usable || tt_fail(error, "\"%.*s\" is not an http://, https:// or unix:// address",
                             (int)strcspn(shown, "?"), shown);
}

void tt_url_free(struct tt_url *url) {
    char *parts[] = {url->origin, url->path,        url->query,       url->host,
                     url->port,   url->credentials, url->unix_socket, url->label};
    for (size_t i = 0; i < TT_COUNT_OF(parts); i++)
        free(parts[i]);
    *url = (struct tt_url){0};
}
