#include "source/nomad/check.h"

#include "source/nomad/check_health.h"
#include "source/nomad/decode/stats.h"
#include "source/nomad/usage/node_watcher.h"
#include "source/nomad/watch/lock.h"
#include "source/nomad/watch/node_reader.h"
#include "source/nomad/watch/pager.h"
#include "source/nomad/watch/stream.h"

#include <stdlib.h>

struct nomad_check {
    struct tt_check *check;
    const struct tt_nomad_settings *settings;
    const struct tt_watch_settings *watch;
    bool needs_policy, has_unread_nodes;
    struct tt_nomad_api *api;
    struct tt_tracker *tracker;
    struct tt_nomad_cluster cluster;
    struct tt_health health;
    struct tt_answer answer;
    struct tt_nomad_pager pager;
    struct tt_chosen_keys *keys;
    struct tt_nomad_node_reader *node_reader;
    struct tt_error error;
};

static bool check_address(struct nomad_check *c) {
    const char *label = tt_nomad_api_label(c->api);
    const struct tt_reply *reply = &c->answer.reply;
    const struct tt_tls *tls = &c->api->access->tls;
    bool secure = tt_text_starts(tt_text_of(label), "https:");
    tt_nomad_api_ask(c->api, "/v1/status/leader", NULL, &c->answer);
    tt_reply_explain(reply, &c->error);
    if (secure && reply->tls_failure) {
        tt_check_report(c->check, TT_CHECK_OK, "address", "%s takes connections", label);
        tt_check_report(
            c->check, TT_CHECK_FAIL, "TLS",
            "%s; see NOMAD_CACERT or NOMAD_CAPATH, and NOMAD_TLS_SERVER_NAME, and for mutual TLS "
            "NOMAD_CLIENT_CERT and NOMAD_CLIENT_KEY",
            c->error.text);
        return false;
    }
    bool is_nomad = tt_reply_ok(reply) && tt_text_starts(tt_buf_text(&reply->body), "\"");
    /* The task API socket wants a token for everything, and that has a line of its own. */
    if (!is_nomad && !tt_nomad_is_denial(reply) && reply->status != 404) {
        const char *advice = reply->status == 401              ? "set NOMAD_HTTP_AUTH"
                             : reply->status == 400 && !secure ? "try https://"
                             : reply->status >= 500 ? "mend the cluster, or see NOMAD_REGION"
                                                    : "see --nomad or NOMAD_ADDR";
        tt_check_report(c->check, TT_CHECK_FAIL, "address", "%s: %s; %s", label,
                        tt_reply_ok(reply) ? "the answer is not Nomad's" : c->error.text, advice);
        return false;
    }
    tt_check_report(c->check, TT_CHECK_OK, "address", "%s answers", label);
    tt_check_report(c->check, secure && tls->skip_verify ? TT_CHECK_WARN : TT_CHECK_OK, "TLS", "%s",
                    !secure            ? "not in use"
                    : tls->skip_verify ? "the certificate is not verified"
                                       : "the certificate is verified");
    return true;
}

static bool check_addresses(struct nomad_check *c) {
    struct tt_servers *servers = &c->api->servers;
    size_t working = SIZE_MAX;
    for (servers->current = 0; servers->current < servers->urls.count; servers->current++)
        if (check_address(c) && working == SIZE_MAX)
            working = servers->current;
    servers->current = working == SIZE_MAX ? 0 : working;
    return working != SIZE_MAX;
}

static void check_token(struct nomad_check *c) {
    if (!tt_secret_refresh(&c->api->token, &c->error)) {
        tt_check_report(c->check, TT_CHECK_FAIL, "token", "%s", c->error.text);
        return;
    }
    const char *token = tt_secret_value(&c->api->token);
    tt_nomad_api_ask(c->api, "/v1/acl/token/self", NULL, &c->answer);
    const struct tt_reply *reply = &c->answer.reply;
    bool acls_off = tt_text_has(tt_buf_text(&reply->body), "disabled"),
         is_identity = token && strchr(token, '.');
    tt_reply_explain(reply, &c->error);
    if (acls_off || !token)
        tt_check_report(c->check, TT_CHECK_OK, "token", "%s",
                        acls_off ? "not needed: ACLs are off" : "none is set");
    else if (tt_reply_ok(reply) || is_identity || reply->status == 404)
        tt_check_report(c->check, TT_CHECK_OK, "token", "%s",
                        is_identity          ? "a workload identity"
                        : tt_reply_ok(reply) ? "accepted"
                                             : "set");
    else
        tt_check_report(c->check, TT_CHECK_FAIL, "token",
                        "refused (%s); put a valid one in NOMAD_TOKEN or --token-file",
                        c->error.text);
}

static void on_stream_change(void *context, struct tt_nomad_stream *stream,
                             enum tt_stream_change change) {
    (void)context, (void)stream, (void)change;
}

static bool stream_has_told(void *context) {
    const struct tt_nomad_stream *stream = context;
    return stream->healthy || !stream->request;
}

static void check_streams(struct nomad_check *c) {
    const struct tt_names *namespaces = &c->watch->namespaces;
    for (size_t i = 0; i < tt_nomad_stream_count(namespaces); i++) {
        struct tt_nomad_stream stream = {.api = c->api,
                                         .namespace = tt_nomad_stream_namespace(namespaces, i),
                                         .idle_limit = 5 * TT_SECOND,
                                         .on_change = on_stream_change};
        tt_nomad_stream_open(&stream, 0);
        tt_loop_until(tt_http_loop(c->api->http), stream_has_told, &stream, 10 * TT_SECOND);
        if (stream.healthy)
            tt_check_report(c->check, TT_CHECK_OK, "stream", "delivers for namespace %s",
                            stream.namespace);
        else
            tt_check_report(c->check, TT_CHECK_FAIL, "stream",
                            "namespace %s: %s; see enable_event_broker and the policy below, or "
                            "name the token's namespaces with --namespace",
                            stream.namespace, stream.why_ended.text);
        c->needs_policy |= !stream.healthy;
        tt_nomad_stream_close(&stream);
    }
}

static void on_record(void *context, const struct tt_nomad_record *record) {
    struct nomad_check *c = context;
    const struct tt_observation *seen = &record->allocation;
    if (record->kind == TT_NOMAD_NODE) {
        const struct tt_node *node = tt_tracker_see_node(c->tracker, &record->node);
        if (!c->settings->node)
            tt_nomad_node_reader_consider(c->node_reader, node, record->node_version);
    } else if (record->kind == TT_NOMAD_JOB && !c->settings->node) {
        tt_nomad_apply(&c->cluster, record);
    } else if (record->kind == TT_NOMAD_ALLOCATION &&
               tt_nomad_watches(&c->watch->namespaces, seen->namespace) &&
               !tt_tracker_find(c->tracker, seen->id)) {
        tt_tracker_observe(c->tracker, tt_tracker_add(c->tracker, seen), seen,
                           (struct tt_sighting){.silent = true});
    }
}

static void on_listed(void *context) {
    (void)context;
}

static bool is_listed(void *pager) {
    return !tt_nomad_pager_busy(pager);
}

static bool list(struct nomad_check *c, enum tt_nomad_kind kind) {
    bool with_meta = kind == TT_NOMAD_JOB && tt_chosen_keys_count(c->keys, TT_SCOPE_JOB);
    struct tt_nomad_list whole =
        tt_nomad_list_of(kind, &c->watch->namespaces, kind != TT_NOMAD_ALLOCATION && !with_meta);
    tt_nomad_pager_start(&c->pager, c->api,
                         &(struct tt_nomad_query){.list = whole,
                                                  .keys = c->keys,
                                                  .on_record = on_record,
                                                  .on_done = on_listed,
                                                  .context = c});
    if (!tt_loop_until(tt_http_loop(c->api->http), is_listed, &c->pager, 10 * TT_MINUTE))
        c->pager.ok = tt_fail(&c->pager.error, "not finished in ten minutes");
    tt_nomad_pager_stop(&c->pager);
    c->needs_policy |= c->pager.denied;
    return c->pager.ok && !c->pager.bad_records;
}

/* A list that the token is refused costs only what `without` says. One that breaks is a fault. */
static void check_side_list(struct nomad_check *c, enum tt_nomad_kind kind,
                            enum tt_check_result if_denied, const char *without) {
    const char *name = tt_nomad_list_name(kind);
    if (list(c, kind))
        tt_check_report(c->check, TT_CHECK_OK, name, "%zu listed", c->pager.records);
    else if (c->pager.denied)
        tt_check_report(c->check, if_denied, name, "%s; without %s", c->pager.error.text, without);
    else
        tt_check_report(c->check, tt_nomad_pager_is_barred(&c->pager) ? if_denied : TT_CHECK_FAIL,
                        name, "cannot be listed: %s", c->pager.error.text);
}

static void on_nodes_read(void *context, const struct tt_node_reads *reads) {
    struct nomad_check *c = context;
    if (reads->failed)
        tt_check_report(c->check, TT_CHECK_FAIL, "tags",
                        "--node-tag: %zu of the nodes cannot be read: %s", reads->failed,
                        reads->error.text);
    c->has_unread_nodes |= reads->failed > 0;
}

static bool has_read_nodes(void *reader) {
    return !tt_nomad_node_reader_awaits_any(reader);
}

static void check_node_tags(struct nomad_check *c) {
    if (tt_loop_until(tt_http_loop(c->api->http), has_read_nodes, c->node_reader, 10 * TT_MINUTE) &&
        c->pager.ok && !c->has_unread_nodes && !c->settings->node)
        tt_check_chosen_keys(c->check, c->keys, TT_SCOPE_NODE, tt_nomad_lacks_node_key);
}

static void check_lists(struct nomad_check *c) {
    if (list(c, TT_NOMAD_ALLOCATION))
        tt_check_report(c->check, TT_CHECK_OK, "list", "read in %s; allocations: %zu",
                        tt_duration_format(c->pager.took).text,
                        tt_table_count(tt_tracker_units(c->tracker)));
    else
        tt_check_report(c->check, TT_CHECK_FAIL, "list", "%s%s", c->pager.error.text,
                        c->pager.denied ? "; the token needs read-job: see the policy below" : "");
    check_side_list(c, TT_NOMAD_JOB, TT_CHECK_WARN,
                    "list-jobs, a job is unknown until it changes or has an allocation");
    if (c->pager.ok)
        tt_check_chosen_keys(c->check, c->keys, TT_SCOPE_JOB, tt_nomad_lacks_job_key);
    check_side_list(c, TT_NOMAD_EVALUATION, TT_CHECK_WARN,
                    "read-job, failed placements are not counted");
    check_side_list(c, TT_NOMAD_DEPLOYMENT, TT_CHECK_WARN, "read-job, deployments are not counted");
    check_side_list(c, TT_NOMAD_NODE, c->settings->node ? TT_CHECK_FAIL : TT_CHECK_WARN,
                    "node read, counts lack datacenter, node_class and node_pool, and there is no "
                    "node.state or --node-tag");
    check_node_tags(c);
}

static void check_namespaces(struct nomad_check *c) {
    const struct tt_names *wanted = &c->watch->namespaces;
    struct tt_names visible = {0};
    tt_nomad_api_ask(c->api, "/v1/namespaces", NULL, &c->answer);
    bool listed = tt_nomad_read_namespaces(&c->answer.reply, &visible, &c->error);
    struct tt_buf names = {0};
    for (size_t i = 0; i < visible.list.count; i++)
        tt_buf_printf(&names, "%s%s", i ? ", " : "", visible.list.items[i]);
    tt_check_report(c->check, names.len ? TT_CHECK_OK : TT_CHECK_WARN, "namespaces", "visible: %s",
                    names.len ? tt_buf_string(&names) : "none");
    for (size_t i = 0; listed && i < wanted->list.count; i++) {
        if (names.len && tt_nomad_watches(&visible, tt_text_of(wanted->list.items[i])))
            continue;
        tt_check_report(c->check, TT_CHECK_FAIL, "namespaces",
                        "%s does not exist, or the token may not see it", wanted->list.items[i]);
        c->needs_policy = true;
    }
    tt_names_free(&visible);
    tt_buf_free(&names);
}

static void count_task(void *count, const struct tt_nomad_stats *stats) {
    (void)stats;
    ++*(size_t *)count;
}

static void report_statistics(struct nomad_check *c) {
    struct tt_json json = {0};
    size_t tasks = 0;
    if (tt_reply_ok(&c->answer.reply)) {
        tt_json_start(&json, tt_buf_text(&c->answer.reply.body));
        tt_nomad_decode_stats(&json, count_task, &tasks);
        tt_fail(&c->error, "%s",
                tasks ? "an allocation's statistics can be read" : tt_nomad_no_stats_advice);
    } else {
        tt_reply_explain(&c->answer.reply, &c->error);
    }
    tt_check_report(c->check, tasks ? TT_CHECK_OK : TT_CHECK_FAIL, "usage", "%s", c->error.text);
    tt_json_free(&json);
}

static void check_usage(struct nomad_check *c) {
    const char *node = c->settings->node;
    if (node && strcmp(node, "local") == 0) {
        tt_nomad_api_ask(c->api, "/v1/agent/self", NULL, &c->answer);
        char *id = tt_nomad_local_node(&c->answer.reply, &c->error);
        tt_check_report(c->check, id ? TT_CHECK_OK : TT_CHECK_FAIL, "node", "%s",
                        id ? id : c->error.text);
        free(id);
    }
    TT_EACH (const struct tt_unit, unit, tt_tracker_units(c->tracker)) {
        if (unit->status != TT_STATUS_RUNNING)
            continue;
        struct tt_buf path = {0};
        tt_buf_puts(&path, "/v1/client/allocation/");
        tt_buf_url_part(&path, tt_table_key(unit).data);
        tt_buf_puts(&path, "/stats");
        tt_nomad_api_ask(c->api, tt_buf_string(&path), NULL, &c->answer);
        tt_buf_free(&path);
        report_statistics(c);
        return;
    }
    tt_check_report(c->check, TT_CHECK_WARN, "usage", "not tried: no allocation is running");
}

static void check_lock(struct nomad_check *c) {
    bool usable = tt_nomad_lock_test(c->api, tt_nomad_lock_place(c->watch), &c->error);
    tt_check_report(c->check, usable ? TT_CHECK_OK : TT_CHECK_FAIL, "lock", "%s",
                    usable ? c->watch->lock.path : c->error.text);
    c->needs_policy |= !usable && strstr(c->error.text, "token");
}

/* `variable` is the path of the lock, if that is in this namespace. */
static void write_namespace_rule(struct tt_buf *out, const char *namespace, const char *variable) {
    tt_buf_printf(out, "namespace \"%s\" {\n  capabilities = [\"read-job\", \"list-jobs\"]\n",
                  namespace);
    if (variable)
        tt_buf_printf(out,
                      "  variables {\n    path \"%s\" {\n"
                      "      capabilities = [\"read\", \"write\"]\n    }\n  }\n",
                      variable);
    tt_buf_puts(out, "}\n");
}

static void write_policy(const struct nomad_check *c, struct tt_buf *out) {
    const struct tt_names *namespaces = &c->watch->namespaces;
    struct tt_lock_place lock = tt_nomad_lock_place(c->watch);
    tt_buf_puts(
        out, "\n# Save as tasktally.hcl, then: nomad acl policy apply tasktally tasktally.hcl\n");
    for (size_t i = 0; i < TT_MAX(namespaces->list.count, 1); i++) {
        const char *name = namespaces->list.count ? namespaces->list.items[i] : "*";
        if (!c->watch->ha || strcmp(name, lock.namespace) != 0)
            write_namespace_rule(out, name, NULL);
    }
    if (c->watch->ha)
        write_namespace_rule(out, lock.namespace, lock.path);
    tt_buf_puts(out, "node {\n  policy = \"read\"\n}\n");
}

void tt_nomad_check(void *opened, struct tt_tracker *tracker, struct tt_check *check) {
    struct tt_nomad_client *client = opened;
    struct nomad_check c = {.check = check,
                            .settings = client->settings,
                            .watch = client->watch,
                            .api = &client->api,
                            .keys = &client->keys,
                            .tracker = tracker};
    c.node_reader = tt_nomad_node_reader_new(c.api, tracker, c.keys, on_nodes_read, &c);
    tt_nomad_cluster_init(&c.cluster, tracker, &c.health, client->scope);
    check->samples_usage = c.settings->usage;
    if (check_addresses(&c)) {
        check_token(&c);
        if (!c.settings->node)
            check_streams(&c);
        check_lists(&c);
        check_namespaces(&c);
        if (!c.settings->node)
            tt_nomad_check_health(client, &c.cluster, check);
        if (c.settings->usage || c.settings->node)
            check_usage(&c);
        if (c.watch->ha)
            check_lock(&c);
    }
    if (c.needs_policy)
        write_policy(&c, &check->appendix);
    tt_nomad_node_reader_free(c.node_reader);
    tt_nomad_cluster_free(&c.cluster);
    tt_answer_free(&c.answer);
}
