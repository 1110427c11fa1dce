#include "source/kubernetes/watch/bookmark.h"

#include "source/kubernetes/decode/kinds.h"
#include "source/kubernetes/decode/meta.h"

#include <jansson.h>
#include <stdlib.h>

/* A failure needs no report, since the watch just goes on from its own version. */
static void on_reply(void *context, const struct tt_reply *reply) {
    struct tt_kube_bookmark *bookmark = context;
    json_t *list = tt_reply_json(reply);
    bookmark->version = tt_kube_version_number(tt_text_of(
        json_string_value(json_object_get(json_object_get(list, "metadata"), "resourceVersion"))));
    bookmark->read_at = tt_clock_steady();
    json_decref(list);
}

/* The probe's version will not do, since large clusters keep Events in an etcd of their own. */
void tt_kube_bookmark_ask(struct tt_kube_bookmark *bookmark, struct tt_kube_api *api,
                          const char *namespace) {
    if (bookmark->was_asked)
        return;
    bookmark->was_asked = true;
    char *path = tt_kube_version_path(TT_KUBE_EVENT, namespace);
    struct tt_call call = {.path = path, .on_done = on_reply, .context = bookmark};
    tt_kube_api_start(api, call, &bookmark->request);
    free(path);
}

void tt_kube_bookmark_clear(struct tt_kube_bookmark *bookmark) {
    tt_http_cancel(&bookmark->request);
    *bookmark = (struct tt_kube_bookmark){0};
}
