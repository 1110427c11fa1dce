/* The routes of the daemon: those that serve the view, and those that a supervisor asks. */
#include "app/daemon/daemon.h"

#include "tasktally/view/json.h"
#include "view/page.h"

#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <inttypes.h>
#include <stdlib.h>

enum { USUAL_LIMIT = 100, MAX_ENTRIES = 2000, MAX_REPLY = 8 << 20 };

static bool read_limit(const char *value, size_t *limit) {
    if (value[strspn(value, "0123456789")])
        return false;
    *limit = TT_MIN(strtoull(value, NULL, 10), TT_MAX_FAILURES_LISTED);
    return true;
}

static bool read_cursor(const char *value, struct tt_view_cursor *cursor) {
    const char *dot = value + strspn(value, "0123456789");
    if (dot == value || *dot != '.' || !dot[1] || dot[1 + strspn(dot + 1, "0123456789")])
        return false;
    *cursor = (struct tt_view_cursor){strtoll(value, NULL, 10), strtoull(dot + 1, NULL, 10)};
    return true;
}

#define FILTER "namespace, job, node, domain_value, reason, since, until"

struct query {
    const char *keys; /* those that its route takes, with ", " between them */
    struct evkeyvalq parameters;
    struct tt_view_filter filter;
    const char *text; /* to search for */
};

static bool is_among(const char *key, const char *keys) {
    struct tt_text rest = tt_text_of(keys), each;
    while (tt_text_split(&rest, ',', &each))
        if (tt_text_is(tt_text_trim(each), key))
            return true;
    return false;
}

static bool read_parameter(struct query *query, const char *key, const char *text,
                           struct tt_error *error) {
    struct tt_view_filter *filter = &query->filter;
    if (!is_among(key, query->keys))
        return tt_fail(error, "is unknown; this route takes %s", query->keys);
    /* That is what a form or an alert's template gives for no filter. */
    if (!*text)
        return true;
    if (strcmp(key, "namespace") == 0)
        filter->namespace = text;
    else if (strcmp(key, "job") == 0)
        filter->job = text;
    else if (strcmp(key, "node") == 0)
        filter->node = text;
    else if (strcmp(key, "domain_value") == 0)
        filter->domain_value = text;
    else if (strcmp(key, "q") == 0)
        query->text = text;
    else if (strcmp(key, "reason") == 0)
        return tt_reason_named(filter->reason = text) ||
               tt_fail(error, "should be a reason, such as exit or oom");
    else if (strcmp(key, "limit") == 0)
        return read_limit(text, &filter->limit) ||
               tt_fail(error, "should be a whole number, 0 or more");
    else if (strcmp(key, "cursor") == 0)
        return read_cursor(text, &filter->cursor) ||
               tt_fail(error, "should be the cursor of an earlier answer");
    else
        return tt_time_parse(tt_text_of(text), *key == 's' ? &filter->since : &filter->until) ||
               tt_fail(error, "should be a time in RFC 3339, such as 2030-01-31T12:00:00Z");
    return true;
}

/* The filter borrows from the query's parameters. On failure, the exchange has its answer. */
static bool read_query(struct tt_exchange *exchange, struct query *query) {
    struct evkeyvalq *parameters = &query->parameters;
    const char *text = exchange->query ? exchange->query : "";
    exchange->status = HTTP_BADREQUEST;
    if (evhttp_parse_query_str(text, parameters) != 0 || strstr(text, "%00")) {
        tt_buf_puts(&exchange->body,
                    "the query should be KEY=VALUE pairs, with & between them and no NUL\n");
        return false;
    }
    for (const struct evkeyval *each = parameters->tqh_first; each; each = each->next.tqe_next) {
        struct tt_error error = {"is given twice"};
        if (evhttp_find_header(parameters, each->key) == each->value &&
            read_parameter(query, each->key, each->value, &error))
            continue;
        tt_buf_puts(&exchange->body, "the parameter \"");
        tt_buf_printable(&exchange->body, tt_text_of(each->key));
        tt_buf_printf(&exchange->body, "\" %s\n", error.text);
        return false;
    }
    exchange->status = HTTP_OK;
    exchange->content_type = "application/json";
    exchange->is_costly = true;
    return true;
}

static struct tt_scene scene_of(struct tt_daemon *daemon) {
    tt_daemon_take_census(daemon);
    struct tt_scene scene = tt_app_scene(&daemon->app);
    scene.copy = daemon->options->copy;
    scene.standby = !tt_daemon_leads(daemon);
    return scene;
}

static int add_to_body(const char *bytes, size_t size, void *body) {
    tt_buf_add(body, (struct tt_text){bytes, size});
    return 0;
}

static void send_json(struct tt_exchange *exchange, json_t *answer) {
    json_dump_callback(answer, add_to_body, &exchange->body, JSON_COMPACT | TT_VIEW_PRECISION);
    json_decref(answer);
}

static void answer_status(void *daemon, struct tt_exchange *exchange) {
    struct query query = {.keys = FILTER};
    if (read_query(exchange, &query)) {
        struct tt_scene scene = scene_of(daemon);
        send_json(exchange, tt_view_status_json(&scene, &query.filter));
    }
    evhttp_clear_headers(&query.parameters);
}

static void answer_history(void *daemon, struct tt_exchange *exchange) {
    struct query query = {.keys = FILTER ", limit", .filter.limit = USUAL_LIMIT};
    if (read_query(exchange, &query)) {
        struct tt_scene scene = scene_of(daemon);
        query.filter.limit = TT_MIN(query.filter.limit, MAX_ENTRIES);
        send_json(exchange, tt_view_entries_json(&scene, &query.filter));
    }
    evhttp_clear_headers(&query.parameters);
}

static void answer_search(void *daemon, struct tt_exchange *exchange) {
    struct query query = {.keys = "q", .text = ""};
    if (read_query(exchange, &query)) {
        struct tt_scene scene = scene_of(daemon);
        send_json(exchange, tt_view_search_json(&scene, query.text));
    }
    evhttp_clear_headers(&query.parameters);
}

/* One at a time, since ten thousand of them as jansson's objects would take tens of megabytes. */
static bool add_failure(void *context, json_t *failure) {
    struct tt_buf *body = context;
    tt_buf_puts(body, body->data[body->len - 1] == '[' ? "" : ",");
    json_dump_callback(failure, add_to_body, body, JSON_COMPACT);
    return body->len < MAX_REPLY;
}

static void put_failures(struct tt_buf *body, const struct tt_view_scope *scope) {
    tt_buf_puts(body, "{\"failures\":[");
    struct tt_view_cursor next = tt_view_each_failure(scope, scope->asked.limit, add_failure, body);
    struct tt_history_totals *totals = tt_history_count(scope->scene->history, &scope->history);
    tt_buf_printf(body, "],\"total\":%" PRIu64 ",\"thinned\":%s", totals->failures,
                  totals->thinned ? "true" : "false");
    if (next.time)
        tt_buf_printf(body, ",\"cursor\":\"%" PRId64 ".%" PRIu64 "\"", next.time, next.serial);
    tt_buf_put(body, '}');
    tt_history_totals_free(totals);
}

static void answer_failures(void *daemon, struct tt_exchange *exchange) {
    struct query query = {.keys = FILTER ", limit, cursor", .filter.limit = USUAL_LIMIT};
    if (read_query(exchange, &query)) {
        struct tt_scene scene = scene_of(daemon);
        struct tt_view_scope *scope = tt_view_scope_new(&scene, &query.filter);
        put_failures(&exchange->body, scope);
        tt_view_scope_free(scope);
    }
    evhttp_clear_headers(&query.parameters);
}

static void answer_health(void *context, struct tt_exchange *exchange) {
    (void)context;
    tt_buf_puts(&exchange->body, "ok\n");
}

static void answer_readiness(void *daemon, struct tt_exchange *exchange) {
    const char *trouble = tt_daemon_trouble(daemon);
    exchange->status = trouble ? 503 : 200;
    tt_buf_printf(&exchange->body, "%s\n", trouble ? trouble : "ok");
}

void tt_daemon_add_routes(struct tt_daemon *daemon) {
    tt_router_add(&daemon->app.router, "/healthz", answer_health, NULL);
    tt_router_add(&daemon->app.router, "/readyz", answer_readiness, daemon);
    tt_router_add(&daemon->app.router, "/api/v1/status", answer_status, daemon);
    tt_router_add(&daemon->app.router, "/api/v1/failures", answer_failures, daemon);
    tt_router_add(&daemon->app.router, "/api/v1/history", answer_history, daemon);
    tt_router_add(&daemon->app.router, "/api/v1/search", answer_search, daemon);
    tt_page_add_routes(&daemon->app.router);
}
