/*
 * What every command that does real work starts from: the loop, the outputs, the schedulers'
 * clients, and the server of --listen.
 */
#ifndef TASKTALLY_APP_APP_H
#define TASKTALLY_APP_APP_H

#include "app/outputs.h"
#include "tasktally/core/judgement/judge.h"
#include "tasktally/store/history.h"
#include "tasktally/view/view.h"

/* A scheduler that has a role. */
struct tt_watched {
    const struct tt_scheduler *scheduler;
    void *client;
    enum tt_role role;
    struct tt_tracker *tracker;
    struct tt_judge *judge;
    struct tt_source *source; /* NULL until it starts, and once it has stopped */
    bool surveyed;            /* as its source was when the latest gauge round began */
};

/* Zero it. */
struct tt_app {
    const struct tt_options *options;
    bool is_live; /* not a replay */
    bool is_single_look;
    struct event_base *loop;
    struct tt_http *http;
    struct tt_outputs outputs;
    void *clients[TT_MAX_SCHEDULERS];
    struct tt_failure_log failures; /* leads to the history */
    struct tt_history *history;     /* NULL if nobody could see it */
    int64_t resumed_at;             /* when a state file was read, or 0 */
    bool keeps_messages;
    struct tt_router router;
    struct tt_server *server; /* or NULL */
    struct tt_address listen_address;
    struct tt_watched watched[TT_MAX_SCHEDULERS];
    size_t watched_count;
    struct tt_viewed viewed[TT_MAX_SCHEDULERS]; /* of the latest scene */
};

#define TT_EACH_WATCHED(each, app)                                                                 \
    for (struct tt_watched *each = (app)->watched; each < (app)->watched + (app)->watched_count;   \
         each++)

/* Gives 0, or logs the error and gives its exit status. Close it after a failure too. */
int tt_app_open(struct tt_app *app, const struct tt_options *options, enum tt_output_use use);

/* Adds the output that --listen serves as /metrics. */
void tt_app_add_prometheus(struct tt_app *app);

/* Call it before any source starts. Without a state file, the history is kept in memory. */
void tt_app_open_history(struct tt_app *app, const char *state_path);

/* With --listen: starts the server, with /metrics as its first route. */
bool tt_app_listen(struct tt_app *app, struct tt_error *error);

/* An empty tracker for the nth scheduler. */
struct tt_tracker *tt_app_new_tracker(struct tt_app *app, size_t scheduler);

/* Gives the nth scheduler a tracker and a judge, which the app owns. The caller starts its source.
 */
struct tt_watched *tt_app_add_watched(struct tt_app *app, size_t scheduler);
void tt_app_stop_sources(struct tt_app *app);

/* The clusters that are being watched, as they stand now. Valid until the next call. */
struct tt_scene tt_app_scene(struct tt_app *app);
void tt_app_close(struct tt_app *app);

#endif
