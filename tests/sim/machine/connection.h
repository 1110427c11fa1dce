/* One HTTP request and its reply, as the model Nomad sees them. */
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

    struct subscription *subscription; /* if it is an event stream */
};

/* Sends what the server has added, as soon as the client's route allows. */
void connection_send(struct connection *connection);

#endif
