/* The model Nomad's HTTP API, and the ways in which it can be made to mislead. */
#ifndef TASKTALLY_SIM_NOMAD_API_H
#define TASKTALLY_SIM_NOMAD_API_H

#include "../machine/connection.h"

enum { SERVER_COUNT = 2, ANY_SERVER = -1, ALL_NAMESPACES = -1, NO_NAMESPACE = -2 };

enum spoilage {
    SPOIL_CUT,       /* the connection breaks in the body */
    SPOIL_TRUNCATE,  /* the body ends early, and a proxy hides that */
    SPOIL_STALE,     /* 200 and an empty list, from a server with no leader */
    SPOIL_BUSY,      /* 429 */
    SPOIL_ERROR,     /* 500 */
    SPOIL_ONE_RECORD /* one allocation cannot be decoded */
};

/* The one that a fault can hide from the token: "shop". */
enum { HIDEABLE_NAMESPACE = 1 };

struct api {
    bool is_down[SERVER_COUNT], is_leaderless[SERVER_COUNT];
    bool broker_is_off;
    bool token_is_refused;
    int hidden_namespace; /* the token may not read it; or NO_NAMESPACE */
    bool lists_hidden;    /* the token has some other right there, so its name still shows */
    int page_limit;       /* makes a small cluster need pages; or 0 */
    int spoiled_percent;  /* of the lists */
    enum spoilage spoilage;

    /* If set, it is called once: when the next whole allocation list has been answered. */
    void (*after_next_list)(struct copy *client);

    int requests; /* of any kind, so far */
    int records;  /* in lists that were not asked for only one */
};

extern struct api api;

int api_server_named(const char *host);
void api_serve(struct connection *connection);

/* Serves all that reads no record: the stream, the lock and an outage. False for the rest. */
bool api_serve_common(struct connection *connection);

void api_begin_list(struct connection *connection, uint64_t index);
struct tt_buf *api_next_element(struct connection *connection);

/* True if it has spoiled the list. */
bool api_end_list(struct connection *connection);

/* Serves those in which the token may do anything. */
void api_list_namespaces(struct connection *connection);

/* The namespace that the request asks for. */
int api_namespace(const struct connection *connection);

enum stream_end {
    BY_CUTTING,
    BY_SILENCE,
    BY_CLOSING_SUBSCRIPTION, /* bare text on 1.6, and silence on 1.11 */
};

void stream_serve(struct connection *connection);
void stream_publish(const char *topic, int namespace, struct tt_text payload);
void stream_end_all(int server, enum stream_end how);

/* Sends the whole buffer again on that server's streams, as when it finds its leader again. */
void stream_replay(int server);
void stream_empty_buffer(void);

/* Does nothing if the connection is no stream. */
void stream_forget(struct connection *connection);

void lock_serve(struct connection *connection);

/* The copy that holds the lock, or NULL. */
struct copy *nomad_lock_holder(void);
/* As if the variable had been copied from a cluster whose index is far ahead. */
void lock_set_foreign_watermarks(void);
void lock_take_snapshot(void);
void lock_restore_snapshot(void);

#endif
