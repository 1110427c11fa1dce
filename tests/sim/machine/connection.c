#include "connection.h"

#include <stdlib.h>

struct tt_text connection_parameter(const struct connection *connection, const char *name) {
    size_t len = strlen(name);
    for (const char *at = strchr(connection->path, '?'); at; at = strchr(at, '&')) {
        at++;
        if (strncmp(at, name, len) != 0 || !strchr("=&", at[len]))
            continue;
        at += len + (at[len] == '=');
        return (struct tt_text){at, strcspn(at, "&")};
    }
    return (struct tt_text){0};
}

uint64_t connection_number(const struct connection *connection, const char *name) {
    struct tt_text value = connection_parameter(connection, name);
    return value.len ? strtoull(value.data, NULL, 10) : 0;
}

void connection_reply(struct connection *connection, long status, const char *body) {
    connection->status = status;
    connection->unread.len = 0;
    tt_buf_puts(&connection->unread, body);
    connection->complete = true;
}
