/*
 * What `status`, the page and the routes under /api show. It is read off the last census, as the
 * gauges are, and off the history. It borrows from the census, so it is good only until the loop
 * turns.
 */
#ifndef TASKTALLY_VIEW_VIEW_H
#define TASKTALLY_VIEW_VIEW_H

#include "tasktally/core/judgement/judge.h"
#include "tasktally/sink/sink.h"
#include "tasktally/source/scheduler.h"
#include "tasktally/view/filter.h"

/* To walk more units than this would hold up the loop for too long. */
enum { TT_MAX_UNITS_WALKED = 250000 };

/* A scheduler whose cluster is watched. */
struct tt_viewed {
    const struct tt_scheduler *scheduler;
    const void *client;
    const struct tt_source *source;
    const struct tt_judge *judge;
};

/* All that a view is made from. */
struct tt_scene {
    const struct tt_viewed *clusters;
    size_t cluster_count;
    struct tt_sink *const *sinks;
    size_t sink_count;
    const struct tt_schema *schema;
    struct tt_history *history;
    int64_t resumed_at; /* when a state file was read, which tells of no earlier failure; or 0 */
    const char *copy;   /* or NULL */
    bool standby, shows_messages;
    int64_t now, gauge_interval;
};

#define TT_EACH_VIEWED(name, scene)                                                                \
    for (const struct tt_viewed *name = (scene)->clusters;                                         \
         name != (scene)->clusters + (scene)->cluster_count; name++)

static inline const struct tt_directory *tt_view_directory(const struct tt_viewed *cluster) {
    return tt_tracker_directory(cluster->source->tracker);
}

/* What is not sent is not shown. */
static inline bool tt_view_may_show(const struct tt_scene *scene, const char *namespace,
                                    const char *job) {
    return tt_schema_admits(scene->schema, namespace, job);
}

struct tt_view_health {
    const char *state;
    struct tt_buf summary;
    int64_t as_of;          /* of the oldest census, or of going blind; or 0 */
    int64_t blind_since;    /* or 0 */
    int64_t failures_since; /* if earlier ones in the span are known to be missing; or 0 */
    struct tt_history_health history;
};

enum { TT_UNSEEN_KINDS = 5 };

/* The words for each bit of enum tt_unseen. */
extern const struct tt_view_unseen {
    enum tt_unseen bit;
    const char *name, *consequence;
} tt_view_unseen[TT_UNSEEN_KINDS];

enum { TT_JOBS_OF_A_CAUSE = 50 };

struct tt_view_problem {
    const struct tt_viewed *cluster;
    const struct tt_finding *finding;
    const char *domain_key;
    const char *unit_id;                    /* the one to look at, or NULL */
    const char *node, *node_id;             /* the problem's own, or else that unit's */
    struct tt_logged_failure *failure;      /* the latest that shows it, or NULL; owned */
    const struct tt_wait *wait;             /* of the unit's task, or NULL */
    const struct tt_cluster_change *change; /* the one that explains it, or NULL */
    uint32_t record_times;                  /* how many problems its node has had, with this one */
    int64_t record_since;
    int64_t now;
    /* These are of a shared cause: the first of its jobs' problems, and a job that led them. */
    TT_VECTOR(const struct tt_finding *) members;
    const struct tt_forerunner *forerunner;
    const struct tt_contrast *contrast; /* what a job's failing copies share, or NULL */
    /* Of a bad domain: the others that have the same busy nodes, and so fit as well. */
    struct tt_view_twin {
        const char *key, *value;
    } twins[TT_MAX_TRAITS];
    size_t twin_count;
    struct tt_buf summary, next, remedy;
};

static inline const struct tt_problem *tt_view_problem_of(const struct tt_view_problem *shown) {
    return TT_CONTAINER_OF(shown->finding, const struct tt_problem, finding);
}

enum tt_note_kind {
    TT_NOTE_DISCONNECTED,
    TT_NOTE_CANARY,
    TT_NOTE_REVERTED,
    TT_NOTE_PREEMPTED,
    TT_NOTE_SCALED_TO_ZERO,
    TT_NOTE_STOPPED,
    TT_NOTE_KINDS
};

enum { TT_NOTE_NAMES = 5 };

const char *tt_note_kind_name(enum tt_note_kind kind);

/* Something that is so of some jobs or nodes, and is no problem. */
struct tt_view_note {
    size_t count;
    struct tt_view_noted {
        const struct tt_viewed *cluster;
        struct tt_subject subject;
    } first[TT_NOTE_NAMES]; /* by name */
    struct tt_buf summary;
};

enum { TT_MAP_ROWS = 30, TT_MAP_COLUMNS = 30 };

struct tt_view_cell {
    uint64_t failures;
    uint32_t running, waiting;
};

/* A job or a node. */
struct tt_view_row {
    struct tt_entry entry;
    const char *scheduler;
    const char *scope, *name;         /* a job's namespace and ID, or a node's ID and name */
    bool is_present;                  /* the scheduler still has it */
    bool has_units, has_waiting;      /* of the live units that a filter lets through */
    const struct tt_finding *problem; /* the worst */
    uint64_t failures;                /* in the span */
    enum tt_reason reason;            /* of the latest, if that is known */
    size_t place;                     /* 1 + its row or column in the map, or 0 */

    const struct tt_job *job; /* the first of that name; NULL if only its failures are left */
    uint64_t running, desired;
    uint64_t unhealthy; /* of those that run */
    bool has_desired, has_checks;

    const struct tt_node *node; /* with its cluster; NULL if only its past is left */
    const struct tt_viewed *cluster;
    double score;
    const char *domain_key, *domain_value; /* what to group it by */
    struct tt_history_record record;
    struct tt_view_cell *cells; /* one for each row of the map, or NULL if all are empty */
};

struct tt_view_rows {
    struct tt_table all;
    TT_VECTOR(struct tt_view_row *) sorted; /* those to show, the worst first */
    size_t present;
};

/* A node, a domain, or with neither all the nodes that have no other column. */
struct tt_view_column {
    const struct tt_view_row *node;
    const char *domain_key, *domain_value;
    const struct tt_finding *problem;
    uint64_t node_count, failures;
    struct tt_view_cell cells[TT_MAP_ROWS];
};

/* Its rows are the first of the sorted jobs. */
struct tt_view_map {
    size_t row_count, column_count;
    struct tt_view_column columns[TT_MAP_COLUMNS];
    bool has_units;
};

struct tt_view {
    const struct tt_scene *scene;
    const struct tt_view_scope *scope;
    struct tt_history_totals *totals;
    bool is_blind[TT_HISTORY_MOST_STEPS];
    struct tt_view_health health;
    TT_VECTOR(struct tt_view_problem) problems; /* the worst first */
    size_t problem_count;                       /* with those that are not shown */
    size_t shared_count;                        /* those of them that a shared cause answers for */
    struct tt_view_note notes[TT_NOTE_KINDS];
    struct tt_view_rows jobs, nodes;
    /* By the cluster's place and the directory's number; NULL for one that does not match. */
    struct tt_view_row ***job_rows, ***node_rows;
    struct tt_view_map map;
    size_t live_units;
    bool knows_live_units;
    struct tt_buf key;
};

/* Without `since`, the span is an hour. */
struct tt_view *tt_view_new(const struct tt_view_scope *scope);
void tt_view_free(struct tt_view *view);

/* For the files of this folder. */
bool tt_view_admits_job(const struct tt_view *view, const struct tt_job *job);
/* Its group if that stands alone, as "deployment"; else NULL. */
const char *tt_view_kind_of(const struct tt_job *job);
const struct tt_viewed *tt_view_cluster_named(const struct tt_scene *scene, const char *scheduler);
/* A cluster's latest gap is shown for as long as the failures that it may hide would be. */
bool tt_view_shows_gap(const struct tt_scene *scene, const struct tt_viewed *cluster);

/* The steps of tt_view_new, in their order. */
void tt_view_find_health(struct tt_view *view);
void tt_view_find_blind_steps(struct tt_view *view);
void tt_view_find_rows(struct tt_view *view);
void tt_view_find_problems(struct tt_view *view);
void tt_view_find_notes(struct tt_view *view);
void tt_view_sort_rows(struct tt_view *view);
void tt_view_draw_map(struct tt_view *view);
void tt_view_cut_rows(struct tt_view *view);

/* Gives each live unit that matches, with its rows. False if there are too many to walk. */
typedef void tt_view_take_unit(struct tt_view *view, const struct tt_unit *unit,
                               struct tt_view_row *job, struct tt_view_row *node);
bool tt_view_each_unit(struct tt_view *view, tt_view_take_unit *take);

/* Set the cluster and the finding first, and give a shared cause at least one member. */
void tt_view_describe(const struct tt_scene *scene, struct tt_view_problem *problem);
void tt_view_add_member(struct tt_view_problem *cause, const struct tt_problem *member);
void tt_view_problem_free(struct tt_view_problem *problem);

/* Each gives NULL, or a failure for the caller to free. This is the latest; of one unit, if given.
 */
struct tt_logged_failure *tt_view_example_of_job(const struct tt_scene *scene,
                                                 const struct tt_viewed *cluster,
                                                 struct tt_subject subject, const char *unit_id);
/* One of the commonest reason, in a job that does well elsewhere if there is any. */
struct tt_logged_failure *tt_view_example_of_place(const struct tt_scene *scene,
                                                   const struct tt_view_problem *problem);

void tt_view_explain(struct tt_view_problem *problem);
/* `example` is the problem of one of its jobs, which has been explained. */
void tt_view_explain_cause(struct tt_view_problem *cause, const struct tt_view_problem *example);
/* A node, or a job and as much of its group and task as tells them from the job's others. */
void tt_view_put_subject(struct tt_buf *out, const struct tt_words *words,
                         const struct tt_subject *subject);

/* Each makes the row if there is none. */
struct tt_view_row *tt_view_job_row(struct tt_view *view, const char *scheduler,
                                    const char *namespace, const char *job);
struct tt_view_row *tt_view_node_row(struct tt_view *view, const char *scheduler, const char *id,
                                     const char *name);

/* A loss has no reason of its own, and is shown with this one. */
static inline enum tt_reason tt_view_reason(const struct tt_logged_failure *failure) {
    return failure->reason ? failure->reason : TT_REASON_LOST;
}

#endif
