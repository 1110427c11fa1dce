/* The one filter of every route and command, and what its names turn out to mean. */
#ifndef TASKTALLY_VIEW_FILTER_H
#define TASKTALLY_VIEW_FILTER_H

#include "tasktally/core/blame/domains.h"
#include "tasktally/store/history.h"

struct tt_scene;

/* As a user gives it. NULL and 0 let everything pass. */
struct tt_view_filter {
    const char *namespace, *job, *node, *reason, *domain_value;
    int64_t since, until;
    size_t limit;
    struct tt_view_cursor {
        int64_t time;
        uint64_t serial;
    } cursor; /* the last failure of the page before */
};

enum { TT_SIMILAR_NAMES = 5 };

/* A filter whose names have been looked up, in the clusters and in the history. */
struct tt_view_scope {
    const struct tt_scene *scene;
    struct tt_view_filter asked;
    char *namespace, *job; /* as asked, or the parts of a name such as shop/deployment/web */
    char *kind;            /* where groups stand alone: the group that is meant */
    struct tt_table nodes; /* the IDs that pass, if the filter picks nodes */
    /* Each is NULL if nothing has that name. A namespace or an ID is empty if several do. */
    struct {
        char *namespace, *job, *node, *node_id, *domain_value;
    } found;
    char *similar[TT_SIMILAR_NAMES]; /* to a job or a node that was not found */
    struct tt_history_filter history;
};

/* Borrows the scene, and the filter's strings. */
struct tt_view_scope *tt_view_scope_new(const struct tt_scene *scene,
                                        const struct tt_view_filter *filter);
void tt_view_scope_free(struct tt_view_scope *scope);

static inline bool tt_view_picks_jobs(const struct tt_view_scope *scope) {
    return scope->job || scope->namespace;
}

static inline bool tt_view_picks_nodes(const struct tt_view_scope *scope) {
    return scope->asked.node || scope->asked.domain_value;
}

/* A job that is not sent, by --deny-job and the like, never passes. `kind` may be NULL. */
bool tt_view_admits(const struct tt_view_scope *scope, const char *namespace, const char *job,
                    const char *kind);
bool tt_view_admits_node(const struct tt_view_scope *scope, const char *id);

/* A job or a node that a cluster has, or that the history remembers. */
struct tt_view_name {
    const char *scheduler;
    const char *scope, *name; /* a job's namespace and ID, or a node's ID and name */
    const char *kind;         /* of a job, or NULL */
    const char *places[TT_DOMAIN_KINDS];
    bool is_present;
};

/* Each lends those that are present first. A name can come more than once. */
typedef void tt_view_take_name(void *context, const struct tt_view_name *name);
void tt_view_each_job(const struct tt_scene *scene, tt_view_take_name *take, void *context);
void tt_view_each_node(const struct tt_scene *scene, tt_view_take_name *take, void *context);

/* Also if `wanted` is NULL, or is the name as Datadog stores it. */
bool tt_view_name_matches(const char *wanted, const char *name);

#endif
