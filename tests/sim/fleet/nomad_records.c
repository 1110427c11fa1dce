#include "nomad_records.h"

#include "../nomad/api.h"
#include "../nomad/cluster.h"
#include "../trace.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK_INTERVAL (10 * TT_SECOND)

static struct {
    const char *name, *list, *one;
    struct tt_table records; /* the oldest first */
    uint64_t index;
} topics[TOPIC_COUNT] = {
    [NODES] = {.name = "Node", .list = "/v1/nodes", .one = "/v1/node/"},
    [JOBS] = {.name = "Job", .list = "/v1/jobs", .one = "/v1/job/"},
    [ALLOCATIONS] = {.name = "Allocation", .list = "/v1/allocations", .one = "/v1/allocation/"},
    [EVALUATIONS] = {.name = "Evaluation", .list = "/v1/evaluations", .one = "/v1/evaluation/"},
    [DEPLOYMENTS] = {.name = "Deployment", .list = "/v1/deployments", .one = "/v1/deployment/"},
};

struct record *record_begin(enum topic topic, const char *id_format, ...) {
    char id[2 * MAX_NAME];
    va_list arguments;
    va_start(arguments, id_format);
    vsnprintf(id, sizeof id, id_format, arguments);
    va_end(arguments);
    struct record *record = tt_table_ensure(&topics[topic].records, tt_text_of(id), sizeof *record);
    record->topic = topic;
    record->modify_index = topics[topic].index = ++cluster.raft_index;
    if (!record->create_index)
        record->create_index = record->modify_index;
    record->common.len = record->stub.len = record->whole.len = record->tasks.len = 0;
    tt_buf_printf(&record->common,
                  "\"ID\":\"%s\",%s\"CreateIndex\":%" PRIu64 ",\"ModifyIndex\":%" PRIu64 ",", id,
                  topic == NODES ? "" : "\"Namespace\":\"default\",", record->create_index,
                  record->modify_index);
    return record;
}

static void render(const struct record *record, const struct tt_buf *form, bool with_tasks,
                   struct tt_buf *out) {
    tt_buf_put(out, '{');
    tt_buf_add(out, tt_buf_text(&record->common));
    tt_buf_add(out, tt_buf_text(form));
    if (with_tasks)
        tt_buf_add(out, tt_buf_text(&record->tasks));
    out->data[out->len - 1] = '}';
}

/* The daemon does not subscribe to nodes. */
void record_publish(struct record *record) {
    static struct tt_buf payload;
    if (record->topic == NODES)
        return;
    payload.len = 0;
    render(record, &record->whole, true, &payload);
    stream_publish(topics[record->topic].name, 0, tt_buf_text(&payload));
}

void record_remove(struct record *record) {
    topics[record->topic].index = ++cluster.raft_index;
    tt_buf_free(&record->common);
    tt_buf_free(&record->stub);
    tt_buf_free(&record->whole);
    tt_buf_free(&record->tasks);
    tt_table_remove(&topics[record->topic].records, record);
}

static void serve_list(struct connection *connection, enum topic topic) {
    struct tt_text prefix = connection_parameter(connection, "prefix");
    bool with_tasks = !tt_text_is(connection_parameter(connection, "task_states"), "false");
    uint64_t first = connection_number(connection, "next_token"),
             room = connection_number(connection, "per_page");
    room = room ? room : UINT64_MAX;
    api_begin_list(connection, TT_MAX(topics[topic].index, 1));
    /* The newest come in the usual order, which is all the same to the daemon. */
    size_t count = tt_table_count(&topics[topic].records), older = 0;
    if (tt_text_is(connection_parameter(connection, "reverse"), "true") && count > room)
        older = count - room;
    TT_EACH (const struct record, record, &topics[topic].records) {
        if (older) {
            older--;
            continue;
        }
        const char *id = tt_table_key(record).data;
        if (record->create_index < first ||
            (prefix.len && (*id != *prefix.data || strncmp(id, prefix.data, prefix.len) != 0)))
            continue;
        if (room-- == 0) {
            tt_buf_printf(&connection->headers, "X-Nomad-Nexttoken: %" PRIu64 ".%s\r\n",
                          record->create_index, id);
            break;
        }
        render(record, &record->stub, with_tasks, api_next_element(connection));
    }
    api_end_list(connection);
}

/* The server asks the allocation's own node. */
static void serve_checks(struct connection *connection, const struct unit *unit) {
    if (unit->host->is_off) {
        connection_reply(connection, 404, "No path to node");
        return;
    }
    connection_reply(connection, 200, "{");
    if (unit->app->has_checks && !is_over(unit))
        tt_buf_printf(&connection->unread,
                      "\"c0ffee\":{\"Check\":\"up\",\"ID\":\"c0ffee\",\"Mode\":\"healthiness\","
                      "\"Output\":\"\",\"Service\":\"%s\",\"Status\":\"%s\",\"Timestamp\":%" PRId64
                      "}",
                      unit->app->name, unit->is_ready ? "success" : "failure",
                      (EPOCH + now() - now() % CHECK_INTERVAL) / TT_SECOND);
    tt_buf_put(&connection->unread, '}');
}

static void serve_one(struct connection *connection, enum topic topic, struct tt_text rest) {
    struct tt_text id = {0};
    tt_text_split(&rest, '/', &id);
    const struct record *record = tt_table_find(&topics[topic].records, id);
    if (!record) {
        connection_reply(connection, 404, "not found");
    } else if (tt_text_is(rest, "checks")) {
        serve_checks(connection, record->unit);
    } else {
        connection_reply(connection, 200, "");
        render(record, &record->whole, true, &connection->unread);
    }
}

void records_serve(struct connection *connection) {
    struct tt_text path = {connection->path, strcspn(connection->path, "?")};
    if (api_serve_common(connection))
        return;
    if (api.token_is_refused) {
        connection_reply(connection, 403, "Permission denied");
        return;
    }
    if (tt_text_is(path, "/v1/namespaces")) {
        api_list_namespaces(connection);
        return;
    }
    for (enum topic topic = 0; topic < TOPIC_COUNT; topic++) {
        if (tt_text_is(path, topics[topic].list))
            serve_list(connection, topic);
        else if (tt_text_starts(path, topics[topic].one))
            serve_one(connection, topic, tt_text_without(path, topics[topic].one));
        else
            continue;
        return;
    }
    fail("the model Nomad has no route for %s", connection->path);
}
