/*
 * The seam between tasktally and a scheduler. A scheduler is a folder under source/ that fills in
 * one struct tt_scheduler, and a line in app/schedulers.c.
 */
#ifndef TASKTALLY_SOURCE_SCHEDULER_H
#define TASKTALLY_SOURCE_SCHEDULER_H

#include "tasktally/base/option.h"
#include "tasktally/core/metrics/schema.h"
#include "tasktally/net/http.h"
#include "tasktally/source/advice.h"
#include "tasktally/source/check.h"
#include "tasktally/source/lock.h"
#include "tasktally/source/replay.h"
#include "tasktally/source/source.h"
#include "tasktally/source/words.h"

/* The options that mean the same for every scheduler. */
struct tt_watch_settings {
    struct tt_names namespaces; /* none for all */
    int64_t resync_interval, stream_timeout, max_catch_up;
    int64_t gauge_interval, usage_interval;
    bool ha;
    struct tt_lock_place lock;
    bool once; /* `status` takes one look, and someone is waiting for it */
};

/* What a scheduler's client may use. All of it outlives the client. */
struct tt_context {
    const struct tt_watch_settings *settings;
    const struct tt_schema *schema;
    struct tt_http *http; /* NULL in `replay`, which connects to nothing */
};

/* What the options ask of a scheduler. */
enum tt_role {
    TT_ROLE_NONE,
    TT_ROLE_CLUSTER,  /* count the tasks of a whole cluster */
    TT_ROLE_USAGE,    /* read only the usage of some nodes */
    TT_ROLE_ONE_NODE, /* the same, as one of the copies that run on each node and keep no state */
};

struct tt_scheduler {
    const char *name;  /* the value of the `scheduler` tag, and the option that takes its address */
    const char *title; /* for messages */
    int store_id;      /* its section of the state file, from 1; never to be changed or reused */
    const struct tt_words *words;
    struct tt_traits traits;

    /* Its own options, which are read into a zeroed struct of this size. */
    const struct tt_option *options;
    size_t option_count, settings_size;
    const char *default_address; /* used if no scheduler has been given a role; or NULL */
    const char *plugin_name;     /* a name of the program that implies that address; or NULL */
    enum tt_role (*role)(const void *settings);
    bool (*validate)(const void *settings, const struct tt_watch_settings *, struct tt_error *);
    /* What to tell a user who named no scheduler, if this one seems to be at hand. Both may be
     * NULL. */
    const char *(*offer)(void);
    bool lacks_usage; /* it cannot read what its tasks use */

    /* The variables that it sets for tasktally, when it runs that as a task. They may be NULL. */
    const char *task_folder_variable; /* a folder, whose "data" outlasts the task's restarts */
    const char *task_index_variable;  /* which of the job's copies this is */

    /* Whether it can ever move this counter. NULL for all of them. */
    bool (*counts)(enum tt_metric_id counter);

    /* Makes the client that the functions below take, or NULL if the settings are unusable. */
    void *(*open)(const void *settings, const struct tt_context *, struct tt_error *);
    void (*close)(void *client);

    /* For `run`. NULL if it cannot start. */
    struct tt_source *(*watch)(void *client, struct tt_tracker *, struct tt_error *);
    /* For `run`. Appends a name, which the list owns, for each address of the cluster. */
    void (*name_cluster)(const void *client, struct tt_names *names);
    /* For --ha; the member is NULL if it has no locks. `holder` is borrowed. */
    struct tt_lock *(*lock)(void *client, const char *holder, struct tt_lock_listener);

    /* For `check`. It loads the cluster into the tracker, from which the series are estimated. */
    void (*check)(void *client, struct tt_tracker *, struct tt_check *);

    /* For `status`, after its look: false if the options name what does not exist. Or NULL. */
    bool (*finds_scope)(void *client, struct tt_error *);

    /* For `status` and the page; either may be NULL. The second appends the address that a unit's
     * ID completes, if it knows one. */
    void (*advise)(const struct tt_advice *, struct tt_buf *command);
    void (*put_unit_url)(const void *client, struct tt_buf *url);

    /* For `replay`. `recognises` is true if the start of a file is surely this scheduler's. */
    bool (*recognises)(struct tt_text start);
    struct tt_replayer *(*replay)(void *client, struct tt_tracker *);
    /* Visits the files of a folder that its tools made, in order, and gives their number. Or NULL.
     */
    size_t (*visit_folder)(const char *folder, void (*visit)(void *context, const char *path),
                           void *context);
};

#endif
