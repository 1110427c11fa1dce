#include "app/commands/asking.h"

#include "app/app.h"

int tt_ask_prepare(struct tt_options *options, struct tt_view_filter *filter) {
    if (options->format > TT_FORMAT_JSON) {
        tt_log(TT_ERROR, "%s has the formats text and json", options->command);
        return TT_EXIT_USAGE;
    }
    const struct tt_names *namespaces = &options->watch.namespaces;
    if (options->from && namespaces->list.count > 1) {
        tt_log(TT_ERROR, "--from: it takes one --namespace at most");
        return TT_EXIT_USAGE;
    }
    /* News of progress is for a daemon's log. */
    if (tt_option_named(options, "log-level")->rank == TT_DEFAULT)
        tt_log_set_level(TT_WARN);
    *filter = (struct tt_view_filter){
        .namespace = namespaces->list.count == 1 ? namespaces->list.items[0] : NULL,
        .job = options->operands.list.count ? options->operands.list.items[0] : NULL,
        .node = options->node};
    return 0;
}

static void add_parameter(struct tt_buf *path, const char *key, const char *value) {
    if (!value)
        return;
    tt_buf_printf(path, "%c%s=", strchr(tt_buf_string(path), '?') ? '&' : '?', key);
    tt_buf_url_part(path, value);
}

static void put_path(struct tt_buf *path, const char *route, const struct tt_view_filter *filter) {
    char limit[24];
    snprintf(limit, sizeof limit, "%zu", filter->limit);
    tt_buf_printf(path, "/api/v1/%s", route);
    add_parameter(path, "job", filter->job);
    add_parameter(path, "namespace", filter->namespace);
    add_parameter(path, "node", filter->node);
    add_parameter(path, "since", filter->since ? tt_time_format(filter->since).text : NULL);
    add_parameter(path, "until", filter->until ? tt_time_format(filter->until).text : NULL);
    add_parameter(path, "limit", filter->limit ? limit : NULL);
}

static json_t *read_answer(const struct tt_reply *reply, const char *route, const char *member,
                           struct tt_error *error) {
    if (!tt_reply_ok(reply)) {
        tt_reply_explain(reply, error);
        return NULL;
    }
    json_t *answer = tt_reply_json(reply);
    if (json_is_array(json_object_get(answer, member)))
        return answer;
    json_decref(answer);
    tt_fail(error, "the answer is not tasktally's %s", route);
    return NULL;
}

int tt_ask_daemon(const struct tt_options *options, const char *route, const char *member,
                  const struct tt_view_filter *filter, json_t **answer) {
    struct tt_url url = {0};
    struct tt_error error;
    if (!tt_url_parse(&url, options->from, &error)) {
        tt_log(TT_ERROR, "--from: %s", error.text);
        tt_url_free(&url);
        return TT_EXIT_USAGE;
    }
    struct event_base *loop = tt_loop_new();
    struct tt_http *http = tt_http_new(loop);
    struct tt_buf path = {0};
    struct tt_answer got = {0};
    put_path(&path, route, filter);
    struct tt_call call = {
        .server = &url, .path = tt_buf_string(&path), .idle_limit = 25 * TT_SECOND};
    tt_http_ask(http, call, &got);
    *answer = read_answer(&got.reply, route, member, &error);
    if (!*answer)
        tt_log(TT_ERROR, "cannot get the %s from %s: %s", route, url.label, error.text);
    tt_answer_free(&got);
    tt_buf_free(&path);
    tt_url_free(&url);
    tt_http_free(http);
    tt_loop_free(loop);
    return *answer ? 0 : TT_EXIT_FAILURE;
}

void tt_ask_print_json(const json_t *answer) {
    /* Escaped, so that this too is safe in a terminal. */
    json_dumpf(answer, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII | TT_VIEW_PRECISION);
    putchar('\n');
}
