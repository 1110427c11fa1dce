/*
 * The index at which each of Nomad's tables was last read whole. While a table still has that
 * index, a list would say the same again, unless the token sees other namespaces by now.
 */
#ifndef TASKTALLY_SOURCE_NOMAD_WATCH_BOOKMARKS_H
#define TASKTALLY_SOURCE_NOMAD_WATCH_BOOKMARKS_H

#include "source/nomad/watch/pager.h"

/* Set the members up to `context`, and zero the rest. */
struct tt_nomad_bookmarks {
    struct tt_nomad_api *api;
    const struct tt_names *watched;
    int64_t resync_interval;
    void (*on_reviewed)(void *context);
    void *context;

    uint64_t of[TT_NOMAD_DEPLOYMENT + 1]; /* by the kind of list; 0 if it must be read */
    int64_t expire_at;
    struct tt_buf namespaces; /* the watched ones that the token could see, one on each line */
    struct tt_request *request;
};

/* Asks for the namespaces, drops the bookmarks if they no longer hold, and calls back. */
void tt_nomad_bookmarks_review(struct tt_nomad_bookmarks *bookmarks);
void tt_nomad_bookmarks_drop(struct tt_nomad_bookmarks *bookmarks);
void tt_nomad_bookmarks_free(struct tt_nomad_bookmarks *bookmarks);

#endif
