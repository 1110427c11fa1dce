#include "source/nomad/watch/paging.h"

#include <stdlib.h>

/* Nomad takes an ID's prefix only in whole bytes. */
enum { ID_PARTS = 256, MAX_PAGES = 20000 };

/* Status == "blocked" or FailedTGAllocs is not empty */
#define ONLY_UNPLACED "filter=Status+%3D%3D+%22blocked%22+or+FailedTGAllocs+is+not+empty"

/* ParentID == "". The children of crons and dispatches can be most of the table. */
#define ONLY_PARENTS "filter=ParentID+%3D%3D+%22%22"

static const struct {
    const char *name, *slim, *full;
} lists[] = {
    [TT_NOMAD_ALLOCATION] = {"allocations", "task_states=false", "resources=true"},
    [TT_NOMAD_NODE] = {"nodes", "resources=false", "resources=true"},
    [TT_NOMAD_JOB] = {"jobs", ONLY_PARENTS, ONLY_PARENTS "&meta=true"},
    [TT_NOMAD_EVALUATION] = {"evaluations", ONLY_UNPLACED, ONLY_UNPLACED},
    [TT_NOMAD_DEPLOYMENT] = {"deployments", "", ""},
};

const char *tt_nomad_list_name(enum tt_nomad_kind kind) {
    return lists[kind].name;
}

struct tt_nomad_list tt_nomad_list_of(enum tt_nomad_kind kind, const struct tt_names *namespaces,
                                      bool slim) {
    struct tt_nomad_list list = {.kind = kind,
                                 .parameters = slim ? lists[kind].slim : lists[kind].full};
    if (kind != TT_NOMAD_NODE)
        list.namespace = namespaces->list.count == 1 ? namespaces->list.items[0] : "*";
    return list;
}

void tt_nomad_paging_begin_parts(struct tt_nomad_paging *paging) {
    size_t parts = paging->division == TT_PARTS_BY_ID ? ID_PARTS : paging->namespaces.list.count;
    paging->state = paging->part < parts ? TT_PAGING_PARTS : TT_PAGING_DONE;
}

static void divide(struct tt_nomad_paging *paging) {
    paging->state =
        paging->division == TT_PARTS_BY_ID ? TT_PAGING_PARTS : TT_PAGING_NEEDS_NAMESPACES;
}

void tt_nomad_paging_start(struct tt_nomad_paging *paging, const struct tt_nomad_list *list) {
    *paging = (struct tt_nomad_paging){.extent = list->extent};
    if (list->route)
        tt_buf_puts(&paging->query, list->route);
    else
        tt_buf_printf(&paging->query, "/v1/%s", lists[list->kind].name);
    tt_buf_printf(&paging->query, "?%s", list->parameters);
    tt_text_store(&paging->namespace, tt_text_of(list->namespace));

    /* Nodes are paged by ID, and so are the jobs of one namespace: those tokens are sound. */
    if (list->extent != TT_WHOLE_LIST || list->kind == TT_NOMAD_NODE)
        paging->division = TT_NO_PARTS;
    else if (list->kind != TT_NOMAD_JOB)
        paging->division = TT_PARTS_BY_ID;
    else if (strcmp(list->namespace, "*") == 0)
        paging->division = TT_PARTS_BY_NAMESPACE;
    if (paging->division && list->is_large)
        divide(paging);
}

void tt_nomad_paging_free(struct tt_nomad_paging *paging) {
    tt_names_free(&paging->namespaces);
    free(paging->namespace);
    free(paging->token);
    tt_buf_free(&paging->query);
    *paging = (struct tt_nomad_paging){0};
}

static void add_parameter(struct tt_buf *path, const char *name, const char *value) {
    if (!value)
        return;
    tt_buf_printf(path, "%s%s=", tt_text_ends(tt_buf_text(path), "?") ? "" : "&", name);
    tt_buf_url_part(path, value);
}

void tt_nomad_paging_path(const struct tt_nomad_paging *paging, struct tt_buf *path) {
    bool in_parts = paging->state == TT_PAGING_PARTS;
    tt_buf_add(path, tt_buf_text(&paging->query));
    add_parameter(path, "namespace",
                  in_parts && paging->division == TT_PARTS_BY_NAMESPACE
                      ? paging->namespaces.list.items[paging->part]
                      : paging->namespace);
    if (in_parts && paging->division == TT_PARTS_BY_ID)
        tt_buf_printf(path, "&prefix=%02zx", paging->part);
    if (paging->extent != TT_UNPAGED)
        tt_buf_printf(path, "&per_page=%d",
                      paging->extent == TT_FIRST_RECORD ? 1 : TT_NOMAD_PAGE_SIZE);
    add_parameter(path, "next_token", paging->token);
}

bool tt_nomad_paging_discards(const struct tt_nomad_paging *paging, struct tt_text token) {
    return token.len && paging->division && paging->state == TT_PAGING_WHOLE;
}

static bool turn_page(struct tt_nomad_paging *paging, struct tt_text token,
                      struct tt_error *error) {
    char *previous = paging->token;
    paging->token = tt_text_copy(token);
    /* Sound tokens only rise, so this catches a circle of any length at its first step back. */
    bool rises = !previous || strcmp(paging->token, previous) > 0;
    free(previous);
    if (!rises)
        return tt_fail(error, "its pages go round in a circle");
    return ++paging->pages < MAX_PAGES || tt_fail(error, "it has over %d pages", MAX_PAGES);
}

bool tt_nomad_paging_advance(struct tt_nomad_paging *paging, struct tt_text token,
                             struct tt_error *error) {
    if (tt_nomad_paging_discards(paging, token)) {
        divide(paging);
    } else if (token.len && paging->extent == TT_WHOLE_LIST) {
        return turn_page(paging, token, error);
    } else if (paging->state == TT_PAGING_PARTS) {
        tt_text_store(&paging->token, tt_text_of(NULL));
        paging->part++;
        tt_nomad_paging_begin_parts(paging);
    } else {
        paging->state = TT_PAGING_DONE;
    }
    return true;
}
