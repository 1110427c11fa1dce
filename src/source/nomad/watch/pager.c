#include "source/nomad/watch/pager.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

enum { PER_PAGE = 2000, MAX_PAGES = 20000 };
enum { ID_PARTS = 256 }; /* Nomad takes an ID's prefix only in whole bytes */

/* Status == "blocked" or FailedTGAllocs is not empty */
#define ONLY_UNPLACED "filter=Status+%3D%3D+%22blocked%22+or+FailedTGAllocs+is+not+empty"

/* ParentID == "". The children of crons and dispatches can be most of the table. */
#define ONLY_PARENTS "filter=ParentID+%3D%3D+%22%22"

static const struct {
    const char *name, *slim, *full;
} lists[] = {
#define LIST(name, slim, full)                                                                     \
    { name, "/v1/" name "?" slim, "/v1/" name "?" full }
    [TT_NOMAD_ALLOCATION] = LIST("allocations", "task_states=false", "resources=true"),
    [TT_NOMAD_NODE] = LIST("nodes", "resources=false", "resources=true"),
    [TT_NOMAD_JOB] = LIST("jobs", ONLY_PARENTS, ONLY_PARENTS "&meta=true"),
    [TT_NOMAD_EVALUATION] = LIST("evaluations", ONLY_UNPLACED, ONLY_UNPLACED),
    [TT_NOMAD_DEPLOYMENT] = LIST("deployments", "", ""),
};

const char *tt_nomad_list_name(enum tt_nomad_kind kind) {
    return lists[kind].name;
}

struct tt_nomad_list tt_nomad_list_of(enum tt_nomad_kind kind, const struct tt_names *namespaces,
                                      bool slim) {
    struct tt_nomad_list list = {.kind = kind, .path = slim ? lists[kind].slim : lists[kind].full};
    /* Compression more than doubles the server's work, which only task states are bulky enough for.
     */
    list.gzip = kind == TT_NOMAD_ALLOCATION && !slim;
    if (kind != TT_NOMAD_NODE)
        list.namespace = namespaces->list.count == 1 ? namespaces->list.items[0] : "*";
    return list;
}

/* Nodes are paged by ID, and so are the jobs of one namespace: those tokens are sound. */
static bool needs_parts_if_large(const struct tt_nomad_list *list) {
    return list->extent == TT_WHOLE_LIST && list->kind != TT_NOMAD_NODE &&
           (list->kind != TT_NOMAD_JOB || strcmp(list->namespace, "*") == 0);
}

static void request_page(struct tt_nomad_pager *pager);

static void on_record(void *context, const struct tt_nomad_record *record) {
    struct tt_nomad_pager *pager = context;
    pager->records++;
    pager->query.on_record(pager->query.context, record);
}

static void on_unreadable(void *context, struct tt_text id) {
    struct tt_nomad_pager *pager = context;
    pager->identified++;
    if (pager->query.on_unreadable)
        pager->query.on_unreadable(pager->query.context, id);
}

static void on_list_end(void *context, const struct tt_split_span *span) {
    ((struct tt_nomad_pager *)context)->lists_closed += span->closed;
}

static void on_fault(void *context, uint64_t line, const char *why, bool outside) {
    (void)line, (void)outside;
    struct tt_nomad_pager *pager = context;
    if (pager->bad_records++ == 0)
        tt_fail(&pager->error, "%s", why);
}

/* 0 if Nomad does not say. A table that was never written gets 1, which no object has. */
static uint64_t index_of(const struct tt_reply *reply) {
    struct tt_text header = tt_reply_header(reply, "X-Nomad-Index");
    return header.len ? TT_MAX(strtoull(header.data, NULL, 10), 1) : 0;
}

static bool accept_index(struct tt_nomad_pager *pager, const struct tt_reply *reply) {
    uint64_t index = index_of(reply);
    if (tt_text_is(tt_reply_header(reply, "X-Nomad-KnownLeader"), "false") || index >= INT64_MAX)
        return tt_fail(&pager->error, "a stale answer, from a server that has no leader");
    uint64_t least = TT_MAX(pager->first_index, pager->query.least_index);
    pager->went_back = index && index < least;
    if (pager->went_back)
        return tt_fail(&pager->error, "the list's index went back from %" PRIu64 " to %" PRIu64,
                       least, index);
    return true;
}

static bool accept_page(struct tt_nomad_pager *pager, const struct tt_reply *reply) {
    if (!accept_index(pager, reply))
        return false;
    uint64_t index = index_of(reply);
    pager->first_index = pager->first_index ? pager->first_index : index;
    if (pager->query.on_page)
        pager->query.on_page(pager->query.context, index);
    return true;
}

static struct tt_text next_token(const struct tt_reply *reply) {
    return tt_reply_header(reply, "X-Nomad-NextToken");
}

/* True if the records of this reply will come again in the parts. */
static bool must_divide(const struct tt_nomad_pager *pager, const struct tt_reply *reply) {
    return next_token(reply).len && !pager->parts && needs_parts_if_large(&pager->query.list);
}

static bool on_body(void *context, const struct tt_reply *reply, struct tt_text bytes) {
    struct tt_nomad_pager *pager = context;
    if (pager->page == TT_PAGE_AWAITED)
        pager->page = !accept_page(pager, reply)  ? TT_PAGE_REFUSED
                      : must_divide(pager, reply) ? TT_PAGE_DISCARDED
                                                  : TT_PAGE_READ;
    if (pager->page == TT_PAGE_READ)
        tt_splitter_feed(pager->reader.splitter, bytes);
    return pager->page != TT_PAGE_REFUSED;
}

static void note_status(struct tt_nomad_pager *pager, const struct tt_reply *reply) {
    pager->status = reply->status;
    pager->denied = tt_nomad_is_denial(reply);
    pager->retry_after = tt_reply_retry_after(reply);
}

static bool page_is_whole(struct tt_nomad_pager *pager, const struct tt_reply *reply) {
    /* A list of all jobs leaves out the namespaces that the token may not list; so do its parts. */
    if (tt_nomad_is_denial(reply) && pager->namespaces.list.count)
        return true;
    note_status(pager, reply);
    if (pager->page == TT_PAGE_REFUSED)
        return false;
    if (!tt_reply_ok(reply))
        return tt_reply_explain(reply, &pager->error);
    if (pager->page == TT_PAGE_DISCARDED)
        return true;
    tt_splitter_finish(pager->reader.splitter);
    if (pager->lists_closed != 1 && !pager->bad_records)
        tt_fail(&pager->error, "the answer is not one JSON list");
    return pager->lists_closed == 1;
}

static void finish(struct tt_nomad_pager *pager, bool ok) {
    pager->ok = ok;
    pager->took = tt_clock_steady() - pager->started_at;
    pager->is_large = pager->parts_read && pager->records > PER_PAGE;
    tt_secret_hide(tt_secret_value(&pager->api->token), pager->error.text);
    tt_nomad_pager_stop(pager);
    pager->query.on_done(pager->query.context);
}

static void request(struct tt_nomad_pager *pager, struct tt_call call) {
    call.idle_limit = pager->query.idle_limit ? pager->query.idle_limit : 30 * TT_SECOND;
    call.context = pager;
    tt_nomad_api_start(pager->api, call, &pager->request);
}

static void read_next_part(struct tt_nomad_pager *pager) {
    tt_text_store(&pager->token, tt_text_of(NULL));
    if (pager->parts_read < pager->parts)
        request_page(pager);
    else
        finish(pager, true);
}

static void on_namespaces(void *context, const struct tt_reply *reply) {
    struct tt_nomad_pager *pager = context;
    note_status(pager, reply);
    if (!tt_nomad_read_namespaces(reply, &pager->namespaces, &pager->error)) {
        finish(pager, tt_fail(&pager->error, "/v1/namespaces: %s", pager->error.text));
        return;
    }
    pager->parts = pager->namespaces.list.count;
    read_next_part(pager);
}

static void divide(struct tt_nomad_pager *pager) {
    if (pager->query.list.kind == TT_NOMAD_JOB) {
        request(pager, (struct tt_call){.path = "/v1/namespaces", .on_done = on_namespaces});
    } else {
        pager->parts = ID_PARTS;
        read_next_part(pager);
    }
}

static void turn_page(struct tt_nomad_pager *pager, struct tt_text token) {
    char *previous = pager->token;
    pager->token = tt_text_copy(token);
    /* Sound tokens only rise, so this catches a circle of any length at its first step back. */
    bool rises = !previous || strcmp(pager->token, previous) > 0;
    free(previous);
    if (!rises)
        finish(pager, tt_fail(&pager->error, "its pages go round in a circle"));
    else if (++pager->pages_turned >= MAX_PAGES)
        finish(pager, tt_fail(&pager->error, "it has over %d pages", MAX_PAGES));
    else
        request_page(pager);
}

static void on_page_done(void *context, const struct tt_reply *reply) {
    struct tt_nomad_pager *pager = context;
    if (!page_is_whole(pager, reply)) {
        finish(pager, false);
        return;
    }
    pager->answered_for = tt_clock_steady() - pager->started_at;
    if (must_divide(pager, reply)) {
        divide(pager);
    } else if (next_token(reply).len && pager->query.list.extent == TT_WHOLE_LIST) {
        turn_page(pager, next_token(reply));
    } else {
        pager->parts_read += pager->parts > 0;
        read_next_part(pager);
    }
}

static void add_parameter(struct tt_buf *path, const char *name, const char *value) {
    if (!value)
        return;
    tt_buf_printf(path, "%s%s=", tt_text_ends(tt_buf_text(path), "?") ? "" : "&", name);
    tt_buf_url_part(path, value);
}

static void request_page(struct tt_nomad_pager *pager) {
    const struct tt_nomad_list *list = &pager->query.list;
    bool by_namespace = pager->namespaces.list.count > 0;
    struct tt_buf path = {0};
    tt_buf_puts(&path, list->path);
    add_parameter(&path, "namespace",
                  by_namespace ? pager->namespaces.list.items[pager->parts_read] : list->namespace);
    if (pager->parts && !by_namespace)
        tt_buf_printf(&path, "&prefix=%02zx", pager->parts_read);
    if (list->extent == TT_NEWEST_RECORDS)
        tt_buf_printf(&path, "&reverse=true&per_page=%zu", TT_MIN(list->newest, PER_PAGE));
    else if (list->extent != TT_UNPAGED)
        tt_buf_printf(&path, "&per_page=%d", list->extent == TT_FIRST_RECORD ? 1 : PER_PAGE);
    add_parameter(&path, "next_token", pager->token);
    pager->lists_closed = 0;
    pager->page = TT_PAGE_AWAITED;
    request(pager, (struct tt_call){.path = tt_buf_string(&path),
                                    .gzip = list->gzip,
                                    .on_body = on_body,
                                    .on_done = on_page_done});
    tt_buf_free(&path);
}

static void read_list(struct tt_nomad_pager *pager) {
    if (pager->query.list.is_large && needs_parts_if_large(&pager->query.list))
        divide(pager);
    else
        request_page(pager);
}

static void on_index(void *context, const struct tt_reply *reply) {
    struct tt_nomad_pager *pager = context;
    note_status(pager, reply);
    if (!(tt_reply_ok(reply) ? accept_index(pager, reply)
                             : tt_reply_explain(reply, &pager->error))) {
        finish(pager, false);
    } else if (index_of(reply) == pager->query.unless_index) {
        pager->unchanged = true;
        pager->first_index = pager->query.unless_index;
        finish(pager, true);
    } else {
        read_list(pager);
    }
}

/* Any page has its table's index. With a filter, the server might search far for one record. */
static void request_index(struct tt_nomad_pager *pager) {
    const struct tt_nomad_list *list = &pager->query.list;
    struct tt_buf path = {0};
    tt_buf_printf(&path, "/v1/%s?per_page=1", lists[list->kind].name);
    add_parameter(&path, "namespace", list->namespace);
    request(pager, (struct tt_call){.path = tt_buf_string(&path), .on_done = on_index});
    tt_buf_free(&path);
}

void tt_nomad_pager_start(struct tt_nomad_pager *pager, struct tt_nomad_api *api,
                          const struct tt_nomad_query *query) {
    tt_nomad_pager_stop(pager);
    *pager = (struct tt_nomad_pager){.api = api, .query = *query, .started_at = tt_clock_steady()};
    pager->reader = (struct tt_nomad_reader){
        .record = {.keys = query->keys, .wants_messages = query->wants_messages},
        .listed = query->list.kind,
        .on_record = on_record,
        .on_unreadable = on_unreadable,
        .on_list_end = on_list_end,
        .on_fault = on_fault,
        .context = pager};
    tt_nomad_reader_open(&pager->reader, &tt_nomad_list_input);
    if (query->unless_index)
        request_index(pager);
    else
        read_list(pager);
}

void tt_nomad_pager_stop(struct tt_nomad_pager *pager) {
    tt_http_cancel(&pager->request);
    tt_nomad_reader_close(&pager->reader);
    tt_names_free(&pager->namespaces);
    tt_text_store(&pager->token, tt_text_of(NULL));
}

bool tt_nomad_read_namespaces(const struct tt_reply *reply, struct tt_names *names,
                              struct tt_error *error) {
    if (!tt_reply_ok(reply))
        return tt_reply_explain(reply, error);
    json_t *list = tt_reply_json(reply);
    bool is_list = json_is_array(list);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = json_string_value(json_object_get(json_array_get(list, i), "Name"));
        if (name)
            *TT_PUSH(names->list) = tt_strdup(name);
    }
    json_decref(list);
    return is_list || tt_fail(error, "the answer is not one JSON list");
}
