/* One Lease, as the API server's registry keeps it: a PUT makes it, or needs its present version.
 */
#include "../checks/allowances.h"
#include "../trace.h"
#include "api.h"
#include "render.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

static struct {
    uint64_t version; /* 0 while it does not exist */
    char text[1024];
    struct copy *holder;
    int64_t written_at;
} lease;

struct copy *kube_lease_holder(void) {
    return lease.holder;
}

void kube_lease_delete(void) {
    lease.version = 0;
}

static void store(json_t *object, struct copy *writer) {
    lease.version = ++kube_store.version;
    json_object_set_new(json_object_get(object, "metadata"), "resourceVersion",
                        json_sprintf("%" PRIu64, lease.version));
    size_t len = json_dumpb(object, lease.text, sizeof lease.text, JSON_COMPACT);
    EXPECT(len > 0 && len < sizeof lease.text);
    lease.text[len] = '\0';
    const json_t *name = json_object_get(json_object_get(object, "spec"), "holderIdentity");
    struct copy *holder = json_string_length(name) ? writer : NULL;
    if (holder != lease.holder)
        trace(TRACE_STORY, "the Lease goes to %s", holder ? holder->name : "nobody");
    if (lease.holder && holder != lease.holder)
        allow_for_release(lease.holder, lease.written_at);
    lease.holder = holder;
    lease.written_at = now();
}

static void serve_write(struct connection *connection) {
    json_t *object = json_loads(connection->body, 0, NULL);
    EXPECT(object);
    struct tt_text given = tt_text_of(
        json_string_value(json_object_get(json_object_get(object, "metadata"), "resourceVersion")));
    if (lease.version && !given.len) {
        kube_refuse(connection, 422, "Invalid", "resourceVersion must be specified for an update");
    } else if (lease.version && strtoull(given.data, NULL, 10) != lease.version) {
        kube_refuse(connection, 409, "Conflict", "the object has been modified");
    } else {
        int status = lease.version ? 200 : 201;
        store(object, connection->client);
        connection_reply(connection, status, lease.text);
    }
    json_decref(object);
}

void kube_lease_serve(struct connection *connection) {
    if (connection->is_write)
        serve_write(connection);
    else if (lease.version)
        connection_reply(connection, 200, lease.text);
    else
        kube_refuse(connection, 404, "NotFound", "leases.coordination.k8s.io not found");
}
