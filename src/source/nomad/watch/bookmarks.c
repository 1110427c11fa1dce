#include "source/nomad/watch/bookmarks.h"

#include "source/nomad/model/cluster.h"

/* Nothing shows that a token has gained or lost a right in a namespace where it has another. */
enum { LIFE_IN_RESYNCS = 30 };

void tt_nomad_bookmarks_drop(struct tt_nomad_bookmarks *bookmarks) {
    memset(bookmarks->of, 0, sizeof bookmarks->of);
    bookmarks->expire_at = tt_clock_steady() + LIFE_IN_RESYNCS * bookmarks->resync_interval;
}

static void see_namespaces(struct tt_nomad_bookmarks *bookmarks, const struct tt_names *names) {
    struct tt_buf seen = {0};
    for (size_t i = 0; i < names->list.count; i++)
        if (tt_nomad_watches(bookmarks->watched, tt_text_of(names->list.items[i])))
            tt_buf_printf(&seen, "%s\n", names->list.items[i]);
    if (!tt_text_equal(tt_buf_text(&seen), tt_buf_text(&bookmarks->namespaces)))
        tt_nomad_bookmarks_drop(bookmarks);
    tt_buf_free(&bookmarks->namespaces);
    bookmarks->namespaces = seen;
}

/* A failure is left for the lists to report, since counting goes on without this answer. */
static void on_namespaces(void *context, const struct tt_reply *reply) {
    struct tt_nomad_bookmarks *bookmarks = context;
    struct tt_names names = {0};
    struct tt_error ignored;
    if (tt_nomad_read_namespaces(reply, &names, &ignored))
        see_namespaces(bookmarks, &names);
    tt_names_free(&names);
    if (tt_clock_steady() >= bookmarks->expire_at)
        tt_nomad_bookmarks_drop(bookmarks);
    bookmarks->on_reviewed(bookmarks->context);
}

void tt_nomad_bookmarks_review(struct tt_nomad_bookmarks *bookmarks) {
    tt_nomad_api_start(
        bookmarks->api,
        (struct tt_call){.path = "/v1/namespaces", .on_done = on_namespaces, .context = bookmarks},
        &bookmarks->request);
}

void tt_nomad_bookmarks_free(struct tt_nomad_bookmarks *bookmarks) {
    tt_http_cancel(&bookmarks->request);
    tt_buf_free(&bookmarks->namespaces);
}
