/* One Nomad variable and its lock, after state_store_variables.go and locks.go. */
#include "../checks/allowances.h"
#include "../trace.h"
#include "api.h"
#include "cluster.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

struct variable {
    uint64_t modify_index; /* 0 while it does not exist */
    char items[512];       /* as JSON */
    char lock_id[40];      /* empty while it is not locked */
    struct copy *holder;
    int64_t ttl, lock_delay, renewed_at, written_at;
};

static struct variable variable, in_snapshot;

/* Nomad waits twice the TTL. For the lock delay after that, the lock can be neither renewed nor
 * taken. */
static int64_t expires_at(void) {
    return variable.renewed_at + 2 * variable.ttl;
}

static void release(void) {
    trace(TRACE_STORY, "the lock of %s is released", variable.holder->name);
    allow_for_release(variable.holder, variable.written_at);
    variable.lock_id[0] = '\0';
    variable.holder = NULL;
    variable.modify_index = ++cluster.raft_index;
}

struct copy *nomad_lock_holder(void) {
    if (variable.holder && now() > expires_at() + variable.lock_delay)
        release();
    return variable.holder;
}

static void reply_with_variable(struct connection *connection, bool with_lock) {
    connection_reply(connection, 200, "{");
    if (with_lock)
        tt_buf_printf(&connection->unread, "\"Lock\":{\"ID\":\"%s\"},", variable.lock_id);
    tt_buf_printf(&connection->unread, "\"Items\":%s,\"ModifyIndex\":%" PRIu64 "}", variable.items,
                  variable.modify_index);
}

static const char *lock_member(const json_t *request, const char *key) {
    const char *value = json_string_value(json_object_get(json_object_get(request, "Lock"), key));
    return value ? value : "";
}

static void store_items(const json_t *request) {
    size_t len = json_dumpb(json_object_get(request, "Items"), variable.items,
                            sizeof variable.items, JSON_COMPACT);
    EXPECT(len > 0 && len < sizeof variable.items);
    variable.items[len] = '\0';
    variable.written_at = now();
    variable.modify_index = ++cluster.raft_index;
}

/* Acquiring overwrites the items. A try that fails is a Raft entry all the same. */
static void acquire(struct connection *connection, const json_t *request) {
    static unsigned locks_ever;
    if (variable.holder) {
        cluster.raft_index++;
        connection_reply(connection, 409, "{}");
        return;
    }
    EXPECT(tt_duration_parse(lock_member(request, "TTL"), &variable.ttl));
    EXPECT(tt_duration_parse(lock_member(request, "LockDelay"), &variable.lock_delay));
    snprintf(variable.lock_id, sizeof variable.lock_id, "lock-%u", ++locks_ever);
    variable.holder = connection->client;
    variable.renewed_at = now();
    store_items(request);
    trace(TRACE_STORY, "%s acquires the lock", variable.holder->name);
    reply_with_variable(connection, true);
}

/* Once the lock has lapsed, any ID may write. Only the index can stop that. */
static void write_items(struct connection *connection, const json_t *request, bool is_holder) {
    bool index_differs = connection_parameter(connection, "cas").data &&
                         connection_number(connection, "cas") != variable.modify_index;
    if (index_differs || (variable.holder && !is_holder)) {
        cluster.raft_index++;
        connection_reply(connection, 409, "{}");
        return;
    }
    store_items(request);
    reply_with_variable(connection, is_holder);
}

static void serve_write(struct connection *connection, const json_t *request) {
    bool is_holder = variable.holder && strcmp(lock_member(request, "ID"), variable.lock_id) == 0;
    bool renews = connection_parameter(connection, "lock-renew").data,
         releases = connection_parameter(connection, "lock-release").data;
    if (connection_parameter(connection, "lock-acquire").data) {
        acquire(connection, request);
    } else if (!renews && !releases) {
        write_items(connection, request, is_holder);
    } else if (!variable.modify_index) {
        connection_reply(connection, 404, "variable doesn't exist");
    } else if (!is_holder || (renews && now() > expires_at())) {
        connection_reply(connection, 409, "attempting to use a lock that is not held");
    } else {
        if (renews)
            variable.renewed_at = now();
        else
            release();
        reply_with_variable(connection, renews);
    }
}

void lock_serve(struct connection *connection) {
    nomad_lock_holder(); /* lets a lock lapse whose time is up */
    if (connection->is_write) {
        json_t *request = json_loads(connection->body, 0, NULL);
        EXPECT(request);
        serve_write(connection, request);
        json_decref(request);
    } else if (variable.modify_index) {
        reply_with_variable(connection, false);
    } else {
        connection_reply(connection, 404, "variable not found");
    }
}

void lock_set_foreign_watermarks(void) {
    snprintf(variable.items, sizeof variable.items, "%s",
             "{\"state\":\"released\",\"holder\":\"x\",\"changes\":\"9000000\",\"absences\":"
             "\"9000000\"}");
    variable.modify_index = ++cluster.raft_index;
}

void lock_take_snapshot(void) {
    in_snapshot = variable;
}

void lock_restore_snapshot(void) {
    variable = in_snapshot;
    variable.renewed_at = now();
}
