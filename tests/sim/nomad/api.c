/* The routes, and the lists with their paging. */
#include "api.h"

#include "../checks/allowances.h"
#include "../random.h"
#include "../trace.h"
#include "cluster.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_TOKEN = 64 };

struct api api = {.hidden_namespace = NO_NAMESPACE};

int api_server_named(const char *host) {
    if (strcmp(host, "nomad0") != 0 && strcmp(host, "nomad1") != 0)
        fail("a request went to %s, which is no server of the model", host);
    return host[strlen("nomad")] - '0';
}

int api_namespace(const struct connection *connection) {
    struct tt_text name = connection_parameter(connection, "namespace");
    if (tt_text_is(name, "*") || tt_text_is(name, "%2A"))
        return ALL_NAMESPACES;
    for (int i = 0; i < cluster.namespace_count; i++)
        if (tt_text_is(name, cluster.namespaces[i]))
            return i;
    return name.len ? MAX_NAMESPACES : 0;
}

void api_begin_list(struct connection *connection, uint64_t index) {
    tt_buf_printf(&connection->headers,
                  "X-Nomad-Index: %" PRIu64 "\r\nX-Nomad-Knownleader: true\r\n", index);
    connection_reply(connection, 200, "[");
}

struct tt_buf *api_next_element(struct connection *connection) {
    api.records += connection_number(connection, "per_page") > 1;
    if (connection->unread.len > 1)
        tt_buf_put(&connection->unread, ',');
    return &connection->unread;
}

static void spoil(struct connection *connection) {
    struct tt_buf *body = &connection->unread;
    char *index = strstr(tt_buf_string(body), "\"CreateIndex\":");
    switch (api.spoilage) {
    case SPOIL_CUT:
    case SPOIL_TRUNCATE:
        body->len = (size_t)random_below(FOR_MACHINE, (int)body->len);
        connection->failure = api.spoilage == SPOIL_CUT ? "Connection reset by peer" : NULL;
        break;
    case SPOIL_STALE:
        connection->headers.len = 0;
        tt_buf_puts(&connection->headers, "X-Nomad-Index: 0\r\nX-Nomad-Knownleader: false\r\n");
        connection_reply(connection, 200, "[]");
        break;
    case SPOIL_BUSY:
        tt_buf_puts(&connection->headers, "Retry-After: 20\r\n");
        connection_reply(connection, 429, "Your IP is issuing too many concurrent connections");
        break;
    case SPOIL_ERROR:
        connection_reply(connection, 500, "rpc error: EOF");
        break;
    case SPOIL_ONE_RECORD:
        /* The newest allocation gets a negative index. */
        for (char *later = index; later; later = strstr(later + 1, "\"CreateIndex\":"))
            index = later;
        if (index)
            index[strlen("\"CreateIndex\":")] = '-';
        break;
    }
}

bool api_end_list(struct connection *connection) {
    tt_buf_put(&connection->unread, ']');
    bool spoils = api.spoiled_percent && random_percent(FOR_MACHINE, api.spoiled_percent);
    if (spoils)
        spoil(connection);
    return spoils;
}

/* A list of all namespaces leaves out the hidden one without a word. */
static bool is_listed(const struct job *job, int namespace) {
    return namespace == ALL_NAMESPACES ? job->spec.namespace != api.hidden_namespace
                                       : job->spec.namespace == namespace;
}

static void make_token(const struct allocation *allocation, bool by_id, char token[MAX_TOKEN]) {
    if (by_id)
        snprintf(token, MAX_TOKEN, "%s", allocation->id);
    else
        snprintf(token, MAX_TOKEN, "%" PRIu64 ".%s", allocation->create_index, allocation->id);
}

/* The older version compares tokens as strings, so its pages can start too early. */
static bool is_before_token(const struct allocation *allocation, bool by_id, struct tt_text token) {
    if (!token.len)
        return false;
    if (!by_id && cluster.version == NOMAD_1_11)
        return allocation->create_index < strtoull(token.data, NULL, 10);
    char own[MAX_TOKEN];
    make_token(allocation, by_id, own);
    return strncmp(own, token.data, token.len) < 0;
}

static int compare_ids(const void *a, const void *b) {
    return strcmp((*(struct allocation *const *)a)->id, (*(struct allocation *const *)b)->id);
}

static void reverse(struct allocation **items, size_t count) {
    for (size_t i = 0; i < count / 2; i++) {
        struct allocation *first = items[i];
        items[i] = items[count - 1 - i];
        items[count - 1 - i] = first;
    }
}

static void list_allocations(struct connection *connection, int namespace) {
    static TT_VECTOR(struct allocation *) found;
    struct tt_text prefix = connection_parameter(connection, "prefix"),
                   token = connection_parameter(connection, "next_token");
    bool by_id = prefix.len,
         slim = tt_text_is(connection_parameter(connection, "task_states"), "false");
    found.count = 0;
    for (size_t i = 0; i < cluster.allocations.count; i++) {
        struct allocation *allocation = cluster.allocations.items[i];
        if (is_listed(allocation->job, namespace) &&
            (!by_id || strncmp(allocation->id, prefix.data, prefix.len) == 0))
            *TT_PUSH(found) = allocation;
    }
    if (by_id && found.count)
        qsort(found.items, found.count, sizeof *found.items, compare_ids);

    size_t asked = connection_number(connection, "per_page"), room = asked ? asked : SIZE_MAX,
           at = 0;
    room = api.page_limit ? TT_MIN(room, (size_t)api.page_limit) : room;
    if (tt_text_is(connection_parameter(connection, "reverse"), "true"))
        reverse(found.items, found.count);
    while (at < found.count && is_before_token(found.items[at], by_id, token))
        at++;
    api_begin_list(connection, cluster.allocations_index);
    for (; at < found.count && room; at++, room--) {
        if (slim)
            tt_buf_add(api_next_element(connection), tt_buf_text(&found.items[at]->stub));
        else
            render_allocation(found.items[at], AS_FULL_STUB, api_next_element(connection));
    }
    if (at < found.count) {
        char next[MAX_TOKEN];
        make_token(found.items[at], by_id, next);
        tt_buf_printf(&connection->headers, "X-Nomad-Nexttoken: %s\r\n", next);
    }
    if (api_end_list(connection) && api.spoilage == SPOIL_ONE_RECORD && at && asked != 1)
        allow_for_damaged_record(connection->client, found.items[at - 1]);

    void (*hook)(struct copy *) = api.after_next_list;
    if (hook && asked != 1) {
        api.after_next_list = NULL;
        hook(connection->client);
    }
}

static void list_jobs(struct connection *connection, int namespace) {
    api_begin_list(connection, cluster.jobs_index);
    for (size_t i = 0; i < cluster.jobs.count; i++)
        if (is_listed(cluster.jobs.items[i], namespace) && !cluster.jobs.items[i]->purged)
            render_job(cluster.jobs.items[i], false, api_next_element(connection));
    api_end_list(connection);
}

static void read_job(struct connection *connection, int namespace) {
    const char *start = connection->path + strlen("/v1/job/");
    struct tt_text name = {start, strcspn(start, "?")};
    connection_reply(connection, 404, "job not found");
    for (size_t i = 0; i < cluster.jobs.count; i++) {
        const struct job *job = cluster.jobs.items[i];
        if (!is_listed(job, namespace) || job->purged || !tt_text_is(name, job->name))
            continue;
        connection_reply(connection, 200, "");
        render_job(job, true, &connection->unread);
    }
}

static void list_nodes(struct connection *connection) {
    api_begin_list(connection, cluster.nodes_index);
    for (int i = 0; i < NODE_COUNT; i++)
        render_node(cluster.first_node + i, false, api_next_element(connection));
    api_end_list(connection);
}

void api_list_namespaces(struct connection *connection) {
    api_begin_list(connection, 1);
    for (int i = 0; i < cluster.namespace_count; i++)
        if (i != api.hidden_namespace || api.lists_hidden)
            tt_buf_printf(api_next_element(connection), "{\"Name\":\"%s\"}", cluster.namespaces[i]);
    api_end_list(connection);
}

static void read_node(struct connection *connection) {
    /* The last part of an ID is the node's number. */
    int node = (int)strtol(strrchr(connection->path, '-') + 1, NULL, 10);
    if (node < cluster.first_node || node >= cluster.first_node + NODE_COUNT) {
        connection_reply(connection, 404, "node not found");
        return;
    }
    connection_reply(connection, 200, "");
    render_node(node, true, &connection->unread);
}

/* The model has no evaluations or deployments, so their lists are empty. */
static void list_nothing(struct connection *connection) {
    api_begin_list(connection, cluster.jobs_index);
    api_end_list(connection);
}

bool api_serve_common(struct connection *connection) {
    struct tt_text path = tt_text_of(connection->path);
    api.requests++;
    if (api.is_down[connection->server])
        connection->failure = "Connection refused";
    else if (tt_text_starts(path, "/v1/event/stream"))
        stream_serve(connection);
    else if (tt_text_starts(path, "/v1/regions"))
        connection_reply(connection, 200, "[\"global\"]");
    else if (api.is_leaderless[connection->server])
        connection_reply(connection, 500, "No cluster leader");
    else if (tt_text_starts(path, "/v1/var/"))
        lock_serve(connection);
    else
        return false;
    return true;
}

void api_serve(struct connection *connection) {
    struct tt_text path = tt_text_of(connection->path);
    int namespace = api_namespace(connection);
    if (api_serve_common(connection))
        return;
    if (tt_text_starts(path, "/v1/nodes"))
        list_nodes(connection);
    else if (tt_text_starts(path, "/v1/node/"))
        read_node(connection);
    else if (api.token_is_refused || namespace == api.hidden_namespace)
        connection_reply(connection, 403, "Permission denied");
    else if (tt_text_starts(path, "/v1/namespaces"))
        api_list_namespaces(connection);
    else if (tt_text_starts(path, "/v1/allocations"))
        list_allocations(connection, namespace);
    else if (tt_text_starts(path, "/v1/jobs"))
        list_jobs(connection, namespace);
    else if (tt_text_starts(path, "/v1/job/"))
        read_job(connection, namespace);
    else if (tt_text_starts(path, "/v1/evaluations") || tt_text_starts(path, "/v1/deployments"))
        list_nothing(connection);
    else
        fail("the model Nomad has no route for %s", connection->path);
}
