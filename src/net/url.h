/* The address of an HTTP server, with any password kept apart so that the rest can be logged. */
#ifndef TASKTALLY_NET_URL_H
#define TASKTALLY_NET_URL_H

#include "base/log.h"

struct tt_url {
    char *origin;      /* scheme://host[:port] */
    char *path;        /* with no final slash */
    char *query;       /* or NULL */
    char *host, *port; /* the port is the scheme's if none was given */
    char *credentials; /* user:password, or NULL */
    char *unix_socket; /* or NULL */
    char *label;       /* for logs */
};

/* Takes http://, https://, unix:// and a bare HOST:PORT. Free the result after a failure too. */
bool tt_url_parse(struct tt_url *url, const char *text, struct tt_error *error);
void tt_url_free(struct tt_url *url);

#endif
