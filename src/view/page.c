#include "view/page.h"

#include <assert.h>

static const char *content_type(const char *path) {
    static const struct {
        const char *ending, *type;
    } types[] = {
        {".html", "text/html; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".svg", "image/svg+xml"},
    };
    const char *ending = strrchr(path, '.');
    for (size_t i = 0; ending && i < sizeof types / sizeof *types; i++)
        if (strcmp(ending, types[i].ending) == 0)
            return types[i].type;
    assert(!"a file of the page has an unknown ending");
    return NULL;
}

static void answer_file(void *context, struct tt_exchange *exchange) {
    const struct tt_page_file *file = context;
    exchange->content_type = content_type(file->path);
    tt_buf_puts(&exchange->body, (const char *)file->text);
}

void tt_page_add_routes(struct tt_router *router) {
    for (const struct tt_page_file *file = tt_page_files; file->path; file++) {
        if (strcmp(file->path, "/page/index.html") == 0)
            tt_router_add(router, "/", answer_file, (void *)file);
        else
            tt_router_add_unlisted(router, file->path, answer_file, (void *)file);
    }
}
