/*
 * Reads one of Nomad's lists, page by page, and refuses answers that cannot be trusted.
 *
 * Nomad's plain paging cannot be trusted. It walks a table in one order, but finds its place again
 * by comparing tokens as strings, and the two disagree: "52.ID" sorts after "102.ID", and "prod."
 * after "prod-eu.". A page can then start too early for ever, or skip the rest. Each page also
 * scans the table from its start. So a list that does not fit in one reply is read in parts, inside
 * each of which both orders agree: by the first two digits of the ID, or for jobs by namespace.
 */
#ifndef TASKTALLY_SOURCE_NOMAD_WATCH_PAGER_H
#define TASKTALLY_SOURCE_NOMAD_WATCH_PAGER_H

#include "source/nomad/decode/reader.h"
#include "source/nomad/watch/api.h"

enum tt_list_extent {
    TT_WHOLE_LIST,
    TT_FIRST_RECORD,
    TT_NEWEST_RECORDS,
    TT_UNPAGED, /* for routes that know no pages */
};

/* Its text is borrowed while it is read. */
struct tt_nomad_list {
    enum tt_nomad_kind kind;
    const char *path;      /* with its own parameters, after a '?' */
    const char *namespace; /* a name or "*"; NULL where the route has none */
    enum tt_list_extent extent;
    size_t newest; /* how many, for TT_NEWEST_RECORDS; one page holds the most */
    bool gzip;
    bool is_large; /* it needed parts last time, so one reply is not worth trying */
};

/*
 * The list of that kind as the daemon reads it. A `slim` one has only what each sync needs.
 * Otherwise it has task states, resources or meta too.
 */
struct tt_nomad_list tt_nomad_list_of(enum tt_nomad_kind kind, const struct tt_names *namespaces,
                                      bool slim);

/* "allocations", "jobs" and so on. */
const char *tt_nomad_list_name(enum tt_nomad_kind kind);

struct tt_nomad_query {
    struct tt_nomad_list list;
    uint64_t least_index;  /* an older answer is refused as `went_back` */
    uint64_t unless_index; /* if set, nothing is read while the table has this index */
    int64_t idle_limit;
    struct tt_chosen_keys *keys;
    bool wants_messages;

    void (*on_page)(void *context, uint64_t index); /* or NULL */
    void (*on_record)(void *context, const struct tt_nomad_record *record);
    void (*on_unreadable)(void *context, struct tt_text id); /* or NULL */
    void (*on_done)(void *context); /* the outcome is in the pager, which can be started again */
    void *context;
};

/* Zero it before its first use. */
struct tt_nomad_pager {
    bool ok;        /* every page was read to its end */
    bool unchanged; /* it is ok, but has read nothing, because of `unless_index` */
    bool denied, went_back;
    long status;                      /* 0 if the server could not be reached */
    uint64_t first_index;             /* 0 if Nomad did not say */
    uint64_t bad_records, identified; /* the second counts the bad records that had an ID */
    size_t records;
    size_t parts_read,
        pages_turned; /* if it was divided; if a part, or the whole, took several replies */
    bool is_large;    /* for the next query of this list */
    int64_t took, retry_after;
    int64_t answered_for;  /* the part of `took` that went into whole pages */
    struct tt_error error; /* why not ok, or else the first bad record */

    struct tt_nomad_api *api;
    struct tt_nomad_query query;
    struct tt_request *request;
    struct tt_nomad_reader reader;
    size_t parts;               /* 0 while it is asked for as a whole */
    struct tt_names namespaces; /* the parts of a list of jobs */
    char *token;                /* where the next page of this part starts, or NULL */
    int64_t started_at;
    unsigned lists_closed;
    enum { TT_PAGE_AWAITED, TT_PAGE_READ, TT_PAGE_DISCARDED, TT_PAGE_REFUSED } page;
};

void tt_nomad_pager_start(struct tt_nomad_pager *pager, struct tt_nomad_api *api,
                          const struct tt_nomad_query *query);

static inline bool tt_nomad_pager_busy(const struct tt_nomad_pager *pager) {
    return pager->request != NULL;
}

/* It is known which records the list has, though some of them may be bad. */
static inline bool tt_nomad_pager_is_whole(const struct tt_nomad_pager *pager) {
    return pager->ok && pager->bad_records == pager->identified;
}

/* The `unless_index` for the next query of this list. */
static inline uint64_t tt_nomad_pager_bookmark(const struct tt_nomad_pager *pager) {
    return pager->ok && !pager->bad_records ? pager->first_index : 0;
}

/* A failure that asking again soon will not mend. */
static inline bool tt_nomad_pager_is_barred(const struct tt_nomad_pager *pager) {
    return pager->denied || pager->status == 400 || pager->status == 404;
}

/* Cancels, and frees what it holds. Not from inside `on_record`. */
void tt_nomad_pager_stop(struct tt_nomad_pager *pager);

/* Appends the names in an answer to /v1/namespaces. The caller frees them. */
bool tt_nomad_read_namespaces(const struct tt_reply *reply, struct tt_names *names,
                              struct tt_error *error);

#endif
