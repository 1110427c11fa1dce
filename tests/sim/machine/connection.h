/* One HTTP request and its reply, as the model scheduler sees them. */
#ifndef TASKTALLY_SIM_MACHINE_CONNECTION_H
#define TASKTALLY_SIM_MACHINE_CONNECTION_H

#include "process.h"

struct connection {
    struct copy *client;
    int server;
    bool is_write;
    char *path, *body;

    /* The server fills these in, and then calls connection_send. */
    long status;
    struct tt_buf headers, unread;
    bool complete;
    const char *failure; /* why it breaks after the bytes so far, or NULL */

    struct subscription *subscription; /* if it is Nomad's event stream */
    struct kube_watch *watch;          /* if it is a watch of Kubernetes */
};

/* Sends what the server has added, as soon as the client's route allows. */
void connection_send(struct connection *connection);

/* A parameter of the query that is absent has no `data`. */
struct tt_text connection_parameter(const struct connection *connection, const char *name);
uint64_t connection_number(const struct connection *connection, const char *name);

/* Makes this the whole reply. */
void connection_reply(struct connection *connection, long status, const char *body);

#endif
