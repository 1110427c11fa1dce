/*
 * What has happened: failures, problems, changes and gaps, in an SQLite file of its own. Where
 * there is no file, or it cannot be written, the same database is kept in memory, so no caller
 * deals with faults. Whatever is added waits in a queue until tt_history_work writes it.
 */
#ifndef TASKTALLY_STORE_HISTORY_H
#define TASKTALLY_STORE_HISTORY_H

#include "tasktally/base/log.h"
#include "tasktally/core/cluster/failure_log.h"
#include "tasktally/core/metrics/schema.h"

#include <jansson.h>

struct tt_history_settings {
    const char *path;     /* NULL keeps it in memory */
    int64_t age, size;    /* the bounds of the file; its size is in bytes, with its log */
    size_t keep_failures; /* so many of the newest are never thinned; memory has no more */
    bool messages;        /* they are stored, and given back */
    const char *node_keys[TT_MAX_CHOSEN]; /* the names of the chosen node tags; borrowed */
    const struct tt_schema *schema;  /* failures of jobs that it hides are not stored; or NULL */
    struct tt_failure_log *failures; /* whose failures it takes, or NULL */
};

/* Never fails: see tt_history_health. */
struct tt_history *tt_history_open(const struct tt_history_settings *settings);

/* Only to read, also while a daemon writes. Gives NULL if it cannot. */
struct tt_history *tt_history_open_to_read(const char *path, bool messages, struct tt_error *error);

/* The history's path for a state file. The caller frees it. */
char *tt_history_path(const char *state_path);

/* Writes all that waits. Takes NULL. */
void tt_history_close(struct tt_history *history);

/*
 * Writes what waits and prunes, for some tens of milliseconds at most. True if there is more to
 * do. Call it before the state is committed: what is then seen again is still stored only once.
 */
bool tt_history_work(struct tt_history *history);

struct tt_history_health {
    bool is_in_file;
    const char *fault;     /* why the file that was asked for is not in use; or NULL */
    int64_t kept_since;    /* when it began to watch, or as far back as its bounds let it keep */
    int64_t whole_since;   /* earlier failures may have no example; or 0 */
    int64_t watched_until; /* the latest that was noted, by this process or an earlier one; or 0 */
};

struct tt_history_health tt_history_health(const struct tt_history *history);
void tt_history_note_watched(struct tt_history *history, const char *scheduler, int64_t until);
int64_t tt_history_watched_until(const struct tt_history *history, const char *scheduler);

/* ---- Filters ---- */

/* No name is NULL; one that is not known is empty. */
struct tt_history_job {
    const char *scheduler, *namespace, *job, *group;
};

struct tt_history_node {
    const char *scheduler, *id, *name;
    const char
        *places[3 + TT_MAX_CHOSEN]; /* its datacenter, class, pool and chosen tags, or NULL */
};

/* NULL and 0 let everything pass. A query asks about each remembered name at most once. */
struct tt_history_filter {
    bool (*admits_job)(const void *context, const struct tt_history_job *job);
    bool (*admits_node)(const void *context, const struct tt_history_node *node);
    const void *context;
    bool needs_job;        /* an entry that is of no job does not pass; gaps always do */
    enum tt_reason reason; /* a loss has TT_REASON_LOST */
    int64_t since, until;  /* `until` is not in the range */
    uint64_t before;       /* to page: failures at `until` itself pass if their serial is lower */
};

/* Gives every remembered name to the filter's two functions, which is how to search them. */
void tt_history_visit_names(struct tt_history *history, const struct tt_history_filter *filter);

/* ---- Problems, changes and gaps ---- */

/*
 * Takes over an entry as /api/v1/history gives it, with its `type`, and `since` or `time`. One of
 * the same type and key is replaced: that is how a problem is updated, and ended with `until`. But
 * of changes with one key, the first stays.
 *
 * Filters find it by its `scheduler`, `namespace`, `job`, `group` and `node_id`, and by all that
 * have ever been in its arrays `jobs` and `nodes`, or in `all_jobs` and `all_nodes`, which are not
 * given back. A member `message` is kept only if messages are, and `private` is given back only by
 * tt_history_each_open.
 */
void tt_history_put(struct tt_history *history, struct tt_text key, json_t *entry);

/* An array of the entries that overlap the range, newest first. `type` and `more` may be NULL. */
json_t *tt_history_entries(struct tt_history *history, const struct tt_history_filter *filter,
                           const char *type, size_t limit, bool *more);

/* Lends each problem that has no `until`. `take` may call tt_history_put. */
void tt_history_each_open(struct tt_history *history,
                          void (*take)(void *context, struct tt_text key, json_t *entry),
                          void *context);

/* The problems that were a node's own (they have no job), the open one included. */
struct tt_history_record {
    uint32_t times;
    int64_t since, latest; /* when the first and the last of them began */
};

struct tt_history_record tt_history_record_of(struct tt_history *history, const char *scheduler,
                                              const char *node_id);
void tt_history_each_record(struct tt_history *history,
                            void (*take)(void *context, const struct tt_history_node *node,
                                         struct tt_history_record record),
                            void *context);

/* ---- Failures ---- */

/* Lends up to `limit` examples, newest first, until `take` gives false. */
void tt_history_each_failure(struct tt_history *history, const struct tt_history_filter *filter,
                             size_t limit,
                             bool (*take)(void *context, const struct tt_logged_failure *failure),
                             void *context);

/* Name a unit, or else a job, a node or both. The rest is NULL. A unit's may have been thinned. */
struct tt_history_subject {
    const char *scheduler, *namespace, *job, *node_id, *unit_id;
    int64_t until; /* or 0 */
};

/* The same for one subject. It goes by an index, so it is cheap. */
void tt_history_each_latest(struct tt_history *history, struct tt_history_subject subject,
                            size_t limit,
                            bool (*take)(void *context, const struct tt_logged_failure *failure),
                            void *context);

enum { TT_HISTORY_MOST_STEPS = 120 };

/* Exact, however few examples are kept. The names last until the totals are freed. */
struct tt_history_totals {
    int64_t since, until; /* the filter's, or wider where only coarse totals are left */
    uint64_t failures;    /* the sum of all steps, and `undated` */
    uint64_t undated;     /* restarts that were found in the range, and may be older */
    bool thinned;         /* some in the range may have no example */
    int64_t start, step;  /* a minute for up to two hours, an hour for a day, six for two weeks */
    size_t step_count;
    uint32_t steps[TT_REASON_COUNT][TT_HISTORY_MOST_STEPS];
    TT_VECTOR(struct tt_job_total {
        struct tt_history_job job; /* a job comes once for each of its groups */
        uint64_t failures;
    }) jobs;
    TT_VECTOR(struct tt_node_total {
        struct tt_history_node node;
        uint64_t failures;
    }) nodes;
    struct tt_table names;
};

/* Without `until`, the steps end now, and the last has whatever is dated later. */
struct tt_history_totals *tt_history_count(struct tt_history *history,
                                           const struct tt_history_filter *filter);
void tt_history_totals_free(struct tt_history_totals *totals);

/* Totals by job and node. There can be millions, so let the filter admit only the jobs shown. */
void tt_history_each_cell(struct tt_history *history, const struct tt_history_filter *filter,
                          void (*take)(void *context, const struct tt_history_job *job,
                                       const struct tt_history_node *node, uint64_t failures),
                          void *context);

#endif
