#include "api.h"

#include "../random.h"
#include "losses.h"
#include "render.h"
#include "watch.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Of etcd. The watch cache holds less. */
#define HISTORY_AGE (5 * TT_MINUTE)
#define SHORT_HISTORY_AGE (TT_SECOND / 2)

/* Each list is read from its snapshot, so that no change shows between its pages. */
struct snapshot {
    unsigned long number;
    uint64_t version;
    struct tt_buf items; /* one to a line */
};

enum { SNAPSHOT_COUNT = 256 };

struct kube_api kube_api;

static struct snapshot snapshots[SNAPSHOT_COUNT];

bool kube_query_matches(const struct kube_query *query, const char *namespace) {
    return !query->namespace.len || tt_text_is(query->namespace, namespace);
}

void kube_refuse(struct connection *connection, int code, const char *reason, const char *message) {
    connection_reply(connection, code, "");
    kube_render_status(code, reason, message, &connection->unread);
}

static void throttle(struct connection *connection) {
    tt_buf_puts(&connection->headers, "Retry-After: 8\r\n");
    kube_refuse(connection, 429, "TooManyRequests", "Too many requests, please try again later.");
}

static void spoil(struct connection *connection) {
    int how = random_below(FOR_MACHINE, 4);
    if (how == 0) {
        throttle(connection);
    } else if (how == 1) {
        kube_refuse(connection, 500, "InternalError", "etcdserver: request timed out");
    } else {
        /* The last byte is only a line end. */
        connection->unread.len = (size_t)random_below(FOR_MACHINE, (int)connection->unread.len - 1);
        connection->failure = how == 2 ? "Connection reset by peer" : NULL;
    }
}

/* Past versions and later pages come from etcd, as Events do, so they all expire together. */
static bool is_in_etcd(uint64_t version) {
    return version >= kube_store.oldest_version[KUBE_EVENT];
}

static void add_item(struct snapshot *snapshot, const struct kube_query *query,
                     const char *namespace, const struct kube_revision *revision) {
    if (!revision->version || revision->version > snapshot->version ||
        !kube_query_matches(query, namespace))
        return;
    /* Each object begins with its name. */
    struct tt_text rest = tt_text_from(tt_buf_text(&revision->members),
                                       strlen("\"metadata\":{\"name\":\"")),
                   name;
    if (query->name.len && !(tt_text_split(&rest, '"', &name) && tt_text_equal(name, query->name)))
        return;
    tt_buf_put(&snapshot->items, '{');
    tt_buf_add(&snapshot->items, tt_buf_text(&revision->members));
    tt_buf_put(&snapshot->items, '\n');
}

/* Gives NULL if the version has expired. An object that has changed since is in the history. */
static struct snapshot *take_snapshot(const struct kube_query *query, uint64_t version) {
    static unsigned long last_number;
    if (!is_in_etcd(version))
        return NULL;
    struct snapshot *snapshot = &snapshots[++last_number % SNAPSHOT_COUNT];
    snapshot->number = last_number;
    snapshot->version = version;
    snapshot->items.len = 0;
    for (struct kube_object *each = kube_store.objects[query->kind]; each; each = each->next)
        add_item(snapshot, query, each->namespace, &each->current);
    for (struct kube_change *each = kube_store.history; each; each = each->next)
        if (each->kind == query->kind && each->version > version)
            add_item(snapshot, query, each->namespace, &each->before);
    return snapshot;
}

/* A token is "NUMBER-OFFSET". Gives NULL if it has expired. */
static struct snapshot *find_snapshot(struct tt_text token, size_t *offset) {
    char *dash;
    unsigned long number = strtoul(token.data, &dash, 10);
    if (*dash != '-')
        fail("the model gave out no continue token %.*s", TT_TEXT_ARGS(token));
    *offset = strtoul(dash + 1, NULL, 10);
    struct snapshot *snapshot = &snapshots[number % SNAPSHOT_COUNT];
    return snapshot->number == number && is_in_etcd(snapshot->version) ? snapshot : NULL;
}

/* True if more pages remain. */
static bool send_page(struct connection *connection, enum kube_kind kind,
                      const struct snapshot *snapshot, size_t offset) {
    size_t asked = connection_number(connection, "limit"), room = asked ? asked : SIZE_MAX;
    room = kube_api.page_limit ? TT_MIN(room, (size_t)kube_api.page_limit) : room;
    const struct tt_buf *items = &snapshot->items;
    size_t end = offset;
    for (; end < items->len && room; end++)
        room -= items->data[end] == '\n';

    struct tt_buf *out = &connection->unread;
    connection_reply(connection, 200, "");
    tt_buf_printf(out,
                  "{\"kind\":\"%sList\",\"apiVersion\":\"%s\",\"metadata\":{"
                  "\"resourceVersion\":\"%" PRIu64 "\"",
                  kube_kinds[kind].kind, kube_kinds[kind].api_version, snapshot->version);
    if (end < items->len)
        tt_buf_printf(out, ",\"continue\":\"%lu-%zu\"", snapshot->number, end);
    tt_buf_puts(out, "},\"items\":[");
    for (size_t at = offset; at + 1 < end; at++)
        tt_buf_put(out, (char)(items->data[at] == '\n' ? ',' : items->data[at]));
    tt_buf_puts(out, "]}\n");
    return end < items->len;
}

static void serve_list(struct connection *connection, const struct kube_query *query) {
    struct tt_text token = connection_parameter(connection, "continue");
    /* The daemon asks for one pod only to see that the server is there. */
    bool lists_pods =
        query->kind == KUBE_POD && connection_number(connection, "limit") != 1 && !query->name.len;
    kube_api.event_lists += query->kind == KUBE_EVENT && !query->name.len && !token.len;
    kube_api.pod_counts +=
        query->kind == KUBE_POD && connection_number(connection, "limit") == 1 && !query->name.len;
    size_t offset = 0;
    bool is_exact = tt_text_is(connection_parameter(connection, "resourceVersionMatch"), "Exact");
    uint64_t version =
        is_exact ? connection_number(connection, "resourceVersion") : kube_store.version;
    EXPECT(version && version <= kube_store.version);
    struct snapshot *snapshot =
        token.len ? find_snapshot(token, &offset) : take_snapshot(query, version);
    if (!snapshot) {
        kube_api.expired_tokens += lists_pods && token.len;
        if (lists_pods)
            kube_losses_note_expiry();
        kube_refuse(connection, 410, "Expired",
                    "The resourceVersion for the provided list is too old.");
        return;
    }
    if (lists_pods && !token.len && !is_exact) {
        kube_api.pod_lists++;
        kube_losses_note_list(connection->client);
    }
    bool has_more = send_page(connection, query->kind, snapshot, offset);
    if (kube_api.spoiled_percent && random_percent(FOR_MACHINE, kube_api.spoiled_percent))
        spoil(connection);
    void (*hook)(void) = kube_api.after_next_page;
    if (hook && lists_pods && has_more) {
        kube_api.after_next_page = NULL;
        hook();
    }
}

/* Of the field selectors, only that of one name is heeded. */
static struct kube_query parse_query(const struct connection *connection) {
    static const char by_name[] = "metadata.name%3D";
    struct kube_query query = {0};
    struct tt_text selector = connection_parameter(connection, "fieldSelector");
    if (tt_text_starts(selector, by_name))
        query.name = tt_text_from(selector, strlen(by_name));
    for (query.kind = 0; query.kind < KUBE_KIND_COUNT; query.kind++) {
        const struct kube_kind_names *names = &kube_kinds[query.kind];
        struct tt_text rest = {connection->path, strcspn(connection->path, "?")};
        char prefix[KUBE_MAX_NAME];
        snprintf(prefix, sizeof prefix, "/%s/%s/", strchr(names->api_version, '/') ? "apis" : "api",
                 names->api_version);
        if (!tt_text_starts(rest, prefix))
            continue;
        rest = tt_text_from(rest, strlen(prefix));
        if (tt_text_starts(rest, "namespaces/") && query.kind != KUBE_NODE) {
            rest = tt_text_from(rest, strlen("namespaces/"));
            tt_text_split(&rest, '/', &query.namespace);
        }
        if (tt_text_is(rest, names->resource))
            return query;
        query.namespace.len = 0;
    }
    fail("the model API server has no route for %s", connection->path);
}

static void serve_objects(struct connection *connection) {
    struct kube_query query = parse_query(connection);
    if (query.kind == KUBE_POD ? kube_api.forbids_pods : kube_api.forbids_all_but_pods)
        kube_refuse(connection, 403, "Forbidden", "User tasktally cannot list this resource");
    else if (connection_parameter(connection, "watch").len)
        kube_watch_serve(connection, &query);
    else
        serve_list(connection, &query);
}

static bool names_a_namespace(const char *path) {
    static const char prefix[] = "/api/v1/namespaces/";
    return tt_text_starts(tt_text_of(path), prefix) && !strchr(path + strlen(prefix), '/');
}

/* Each of them exists, and is taken for kube-system. */
static void serve_namespace(struct connection *connection) {
    if (kube_api.forbids_all_but_pods)
        kube_refuse(connection, 403, "Forbidden", "User tasktally cannot get namespaces");
    else
        connection_reply(connection, 200,
                         "{\"kind\":\"Namespace\",\"apiVersion\":\"v1\",\"metadata\":{\"name\":"
                         "\"kube-system\",\"uid\":\"11111111-0000-4000-8000-000000000000\"}}\n");
}

void kube_api_serve(struct connection *connection) {
    kube_store_compact(kube_api.history_is_short ? SHORT_HISTORY_AGE : HISTORY_AGE);
    if (kube_api.is_down)
        connection->failure = "Connection refused";
    else if (kube_api.token_is_refused)
        kube_refuse(connection, 401, "Unauthorized", "Unauthorized");
    else if (kube_api.is_throttled)
        throttle(connection);
    else if (names_a_namespace(connection->path))
        serve_namespace(connection);
    else if (strstr(connection->path, "/leases/"))
        kube_lease_serve(connection);
    else
        serve_objects(connection);
}
