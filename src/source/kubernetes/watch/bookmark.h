/*
 * A stand-in for the bookmarks that a watch of Events never gets. Without one, each quiet watch
 * starts from the same old version. So etcd and the API server read ever more of the past, until
 * that version expires and all Events must be listed again.
 */
#ifndef TASKTALLY_SOURCE_KUBERNETES_WATCH_BOOKMARK_H
#define TASKTALLY_SOURCE_KUBERNETES_WATCH_BOOKMARK_H

#include "source/kubernetes/access/api.h"

/* All zero before it is asked for. */
struct tt_kube_bookmark {
    bool was_asked;
    struct tt_request *request;
    uint64_t version; /* that the Events had reached; or 0 */
    int64_t read_at;  /* steady time */
};

/* Asks unless it has done so. The namespace is one whose Events may be listed, or NULL for any. */
void tt_kube_bookmark_ask(struct tt_kube_bookmark *bookmark, struct tt_kube_api *api,
                          const char *namespace);
void tt_kube_bookmark_clear(struct tt_kube_bookmark *bookmark);

#endif
