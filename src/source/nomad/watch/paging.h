/*
 * Which requests read a list whole, and in what order. It knows no socket.
 *
 * Nomad's plain paging cannot be trusted. It walks a table in one order, but finds its place again
 * by comparing tokens as strings, and the two disagree: "52.ID" sorts after "102.ID", and "prod."
 * after "prod-eu.". A page can then start too early for ever, or skip the rest. Each page also
 * scans the table from its start. So a list that does not fit in one reply is read in parts, inside
 * each of which both orders agree: by the first two digits of the ID, or for jobs by namespace.
 */
#ifndef TASKTALLY_SOURCE_NOMAD_WATCH_PAGING_H
#define TASKTALLY_SOURCE_NOMAD_WATCH_PAGING_H

#include "source/nomad/decode/records.h"

enum { TT_NOMAD_PAGE_SIZE = 2000 };

enum tt_list_extent {
    TT_WHOLE_LIST,
    TT_FIRST_RECORD,
    TT_UNPAGED, /* for routes that know no pages */
};

struct tt_nomad_list {
    enum tt_nomad_kind kind;
    const char *route;      /* NULL for the usual one of that kind */
    const char *parameters; /* already encoded */
    const char *namespace;  /* a name or "*"; NULL where the route has none */
    enum tt_list_extent extent;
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

enum tt_paging_state {
    TT_PAGING_WHOLE,            /* the list is asked for as a whole */
    TT_PAGING_NEEDS_NAMESPACES, /* add them, and then call tt_nomad_paging_begin_parts */
    TT_PAGING_PARTS,
    TT_PAGING_DONE,
};

struct tt_nomad_paging {
    enum tt_paging_state state;
    enum { TT_NO_PARTS, TT_PARTS_BY_ID, TT_PARTS_BY_NAMESPACE } division;
    enum tt_list_extent extent;
    struct tt_buf query; /* what every request starts with */
    char *namespace;
    struct tt_names namespaces; /* the parts of a list of jobs */
    size_t part, pages;
    char *token; /* where the next page of this part starts, or NULL */
};

/* Copies what it needs. Free a used one first. */
void tt_nomad_paging_start(struct tt_nomad_paging *paging, const struct tt_nomad_list *list);
void tt_nomad_paging_free(struct tt_nomad_paging *paging);

/* Appends the path of the next page. */
void tt_nomad_paging_path(const struct tt_nomad_paging *paging, struct tt_buf *path);

/* True if the records of a reply with this token will come again in the parts. */
bool tt_nomad_paging_discards(const struct tt_nomad_paging *paging, struct tt_text token);

/* Moves past a page that gave this token, or an empty one. False if the pages would never end. */
bool tt_nomad_paging_advance(struct tt_nomad_paging *paging, struct tt_text token,
                             struct tt_error *error);
void tt_nomad_paging_begin_parts(struct tt_nomad_paging *paging);

#endif
