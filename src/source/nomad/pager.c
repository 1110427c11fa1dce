#include "tasktally/source/nomad/pager.h"

#include <inttypes.h>
#include <stdlib.h>

static void request_page(struct tt_nomad_pager *pager);

static void on_record(void *context, const struct tt_nomad_record *record, bool from_list) {
    struct tt_nomad_pager *pager = context;
    pager->records++;
    pager->query.on_record(pager->query.context, record, from_list);
}

static void on_list_end(void *context, enum tt_nomad_kind kind, const struct tt_split_span *span) {
    (void)kind;
    ((struct tt_nomad_pager *)context)->lists_closed += span->closed;
}

static void on_fault(void *context, uint64_t line, const char *why, bool outside) {
    (void)line, (void)outside;
    struct tt_nomad_pager *pager = context;
    if (pager->bad_records++ == 0)
        tt_fail(&pager->error, "%s", why);
}

static bool accept_page(struct tt_nomad_pager *pager, const struct tt_reply *reply) {
    struct tt_text header = tt_reply_header(reply, "X-Nomad-Index");
    uint64_t index = header.len ? strtoull(header.data, NULL, 10) : 0;
    if (tt_text_is(tt_reply_header(reply, "X-Nomad-KnownLeader"), "false") || index >= INT64_MAX)
        return tt_fail(&pager->error, "a stale answer, from a server that has no leader");
    index += header.len && index == 0; /* a table that was never written; no object has index 1 */
    uint64_t least = TT_MAX(pager->first_index, pager->query.least_index);
    pager->went_back = index && index < least;
    if (pager->went_back)
        return tt_fail(&pager->error, "the list's index went back from %" PRIu64 " to %" PRIu64,
                       least, index);
    pager->first_index = pager->first_index ? pager->first_index : index;
    if (pager->query.on_page)
        pager->query.on_page(pager->query.context, index);
    return true;
}

static bool on_body(void *context, const struct tt_reply *reply, struct tt_text bytes) {
    struct tt_nomad_pager *pager = context;
    if (!pager->page_accepted) {
        pager->page_accepted = accept_page(pager, reply);
        pager->page_refused = !pager->page_accepted;
    }
    if (pager->page_accepted)
        tt_nomad_reader_feed(pager->reader, bytes);
    return pager->page_accepted;
}

static bool page_is_whole(struct tt_nomad_pager *pager, const struct tt_reply *reply) {
    pager->status = reply->status;
    pager->denied = tt_nomad_is_denial(reply);
    pager->unreachable = reply->status == 0;
    pager->retry_after = tt_reply_retry_after(reply);
    if (pager->page_refused)
        return false;
    if (!tt_reply_ok(reply))
        return tt_reply_explain(reply, &pager->error);
    tt_nomad_reader_finish(pager->reader);
    if (pager->lists_closed != 1 && !pager->bad_records)
        tt_fail(&pager->error, "the answer is not one JSON list");
    return pager->lists_closed == 1;
}

static void on_done(void *context, const struct tt_reply *reply) {
    struct tt_nomad_pager *pager = context;
    pager->ok = page_is_whole(pager, reply);
    struct tt_text next = tt_reply_header(reply, "X-Nomad-NextToken");
    if (pager->ok && next.len && !pager->query.first_page_only) {
        pager->ok = !tt_text_is(next, pager->token) ||
                    tt_fail(&pager->error, "the list's pages go round in a circle");
        tt_text_store(&pager->token, next);
        if (pager->ok) {
            request_page(pager);
            return;
        }
    }
    pager->took = tt_clock_steady() - pager->started_at;
    tt_secret_hide(tt_secret_value(&pager->api->token), pager->error.text);
    tt_nomad_pager_stop(pager);
    pager->query.on_done(pager->query.context);
}

static void request_page(struct tt_nomad_pager *pager) {
    size_t base = pager->path.len;
    if (pager->query.page_size)
        tt_buf_printf(&pager->path, "&per_page=%u", pager->query.page_size);
    if (pager->token) {
        tt_buf_puts(&pager->path, "&next_token=");
        tt_buf_url_part(&pager->path, pager->token);
    }
    pager->lists_closed = 0;
    pager->page_accepted = false;
    struct tt_call call = {
        .path = tt_buf_string(&pager->path),
        .gzip = true,
        .idle_limit = pager->query.idle_limit ? pager->query.idle_limit : 30 * TT_SECOND,
        .on_body = on_body,
        .on_done = on_done,
        .context = pager,
    };
    tt_nomad_api_start(pager->api, call, &pager->request);
    pager->path.len = base;
}

void tt_nomad_pager_start(struct tt_nomad_pager *pager, struct tt_nomad_api *api,
                          const struct tt_nomad_query *query) {
    tt_nomad_pager_stop(pager);
    *pager = (struct tt_nomad_pager){.api = api, .query = *query, .started_at = tt_clock_steady()};
    tt_buf_puts(&pager->path, query->path);
    pager->reader = tt_nomad_reader_new(&(struct tt_nomad_reading){
        .takes_lists = true,
        .listed = query->kind,
        .meta_keys = query->meta_keys,
        .wants_messages = query->wants_messages,
        .on_record = on_record,
        .on_list_end = on_list_end,
        .on_fault = on_fault,
        .context = pager,
    });
    request_page(pager);
}

void tt_nomad_pager_stop(struct tt_nomad_pager *pager) {
    tt_http_cancel(&pager->request);
    tt_nomad_reader_free(pager->reader);
    tt_buf_free(&pager->path);
    free(pager->token);
    pager->reader = NULL;
    pager->token = NULL;
}

void tt_nomad_list_path(struct tt_buf *path, const char *route, const struct tt_names *namespaces) {
    path->len = 0;
    tt_buf_printf(path, "%s?namespace=", route);
    tt_buf_url_part(path, namespaces->list.count == 1 ? namespaces->list.items[0] : "*");
}
