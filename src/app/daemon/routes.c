/* The routes of the daemon: those that serve the view, and those that a supervisor asks. */
#include "app/daemon/daemon.h"

#include "tasktally/view/json.h"
#include "view/page.h"

#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <stdlib.h>

enum { USUAL_LIMIT = 100, MAX_REPLY = 8 << 20 };

static bool read_limit(const char *value, size_t *limit) {
    if (value[strspn(value, "0123456789")])
        return false;
    *limit = TT_MIN(strtoull(value, NULL, 10), TT_MAX_FAILURES_LISTED);
    return true;
}

/* An empty value is no filter, since that is what a form or an alert's template gives for none. */
static bool read_parameter(struct tt_view_filter *filter, const char *key, const char *value,
                           bool of_failures, struct tt_error *error) {
    const char *text = *value ? value : NULL;
    if (strcmp(key, "namespace") == 0)
        filter->namespace = text;
    else if (strcmp(key, "job") == 0)
        filter->job = text;
    else if (!of_failures)
        return tt_fail(error, "is unknown; there are namespace and job");
    else if (strcmp(key, "node") == 0)
        filter->node = text;
    else if (strcmp(key, "domain_value") == 0)
        filter->domain_value = text;
    else if (strcmp(key, "reason") == 0)
        return !text || tt_reason_named(filter->reason = text) ||
               tt_fail(error, "should be a reason, such as exit or oom");
    else if (strcmp(key, "limit") == 0)
        return !text || read_limit(text, &filter->limit) ||
               tt_fail(error, "should be a whole number, 0 or more");
    else if (strcmp(key, "since") == 0 || strcmp(key, "until") == 0)
        return !text ||
               tt_time_parse(tt_text_of(text), *key == 's' ? &filter->since : &filter->until) ||
               tt_fail(error, "should be a time in RFC 3339, such as 2030-01-31T12:00:00Z");
    else
        return tt_fail(error, "is unknown; there are namespace, job, node, domain_value, reason, "
                              "since, until and limit");
    return true;
}

/* The filter borrows from `parameters`. On failure, the exchange has its answer. */
static bool read_query(struct tt_exchange *exchange, struct evkeyvalq *parameters,
                       struct tt_view_filter *filter, bool of_failures) {
    const char *query = exchange->query ? exchange->query : "";
    exchange->status = HTTP_BADREQUEST;
    if (evhttp_parse_query_str(query, parameters) != 0 || strstr(query, "%00")) {
        tt_buf_puts(&exchange->body,
                    "the query should be KEY=VALUE pairs, with & between them and no NUL\n");
        return false;
    }
    for (const struct evkeyval *each = parameters->tqh_first; each; each = each->next.tqe_next) {
        struct tt_error error = {"is given twice"};
        if (evhttp_find_header(parameters, each->key) == each->value &&
            read_parameter(filter, each->key, each->value, of_failures, &error))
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

static void answer_status(void *daemon, struct tt_exchange *exchange) {
    struct evkeyvalq parameters;
    struct tt_view_filter filter = {0};
    if (read_query(exchange, &parameters, &filter, false)) {
        struct tt_scene scene = scene_of(daemon);
        json_t *status = tt_view_status_json(&scene, &filter);
        json_dump_callback(status, add_to_body, &exchange->body, JSON_COMPACT | TT_VIEW_PRECISION);
        json_decref(status);
    }
    evhttp_clear_headers(&parameters);
}

/* One at a time, since ten thousand of them as jansson's objects would take tens of megabytes. */
static bool add_failure(void *context, json_t *failure) {
    struct tt_buf *body = context;
    tt_buf_puts(body, body->data[body->len - 1] == '[' ? "" : ",");
    json_dump_callback(failure, add_to_body, body, JSON_COMPACT);
    return body->len < MAX_REPLY;
}

static void answer_failures(void *daemon, struct tt_exchange *exchange) {
    struct evkeyvalq parameters;
    struct tt_view_filter filter = {.limit = USUAL_LIMIT};
    if (read_query(exchange, &parameters, &filter, true)) {
        struct tt_scene scene = scene_of(daemon);
        tt_buf_puts(&exchange->body, "{\"failures\":[");
        size_t total = tt_view_each_failure(&scene, &filter, add_failure, &exchange->body);
        tt_buf_printf(&exchange->body, "],\"total\":%zu}", total);
    }
    evhttp_clear_headers(&parameters);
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
    tt_page_add_routes(&daemon->app.router);
}
