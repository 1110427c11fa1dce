/* The view as JSON: what the routes under /api answer, and what `status` prints or draws. */
#ifndef TASKTALLY_VIEW_JSON_H
#define TASKTALLY_VIEW_JSON_H

#include "tasktally/view/view.h"

#include <jansson.h>

enum { TT_MAX_FAILURES_LISTED = 10000 };

/* A flag for jansson, without which a score of 3.1 is written 3.1000000000000001. */
#define TT_VIEW_PRECISION JSON_REAL_PRECISION(10)

/* With a job or a node in the filter, it also has the latest failures. */
json_t *tt_view_status_json(const struct tt_scene *scene, const struct tt_view_filter *filter);

/* An open problem as the status gives it, or NULL if it must not be shown. It needs no view, and
 * only a few look-ups in the history. */
json_t *tt_view_problem_json(const struct tt_scene *scene, const struct tt_viewed *cluster,
                             const struct tt_problem *problem);
json_t *tt_view_described_json(const struct tt_scene *scene, struct tt_view_problem *problem);
json_t *tt_view_change_json(const char *scheduler, const struct tt_cluster_change *change);

/* What /api/v1/history answers. The scene need have no cluster. */
json_t *tt_view_entries_json(const struct tt_scene *scene, const struct tt_view_filter *filter);

/* The jobs and the nodes, present or remembered, whose names hold the text. */
json_t *tt_view_search_json(const struct tt_scene *scene, const char *text);

/* Adds `filter`, which says how its names were understood, if it has any. */
void tt_view_add_filter(json_t *answer, const struct tt_view_scope *scope);

/* Lends each example that matches to `take`, the newest first, until it returns false or the limit
 * is reached. Gives the cursor for the next page, which is all zero if there is none. */
struct tt_view_cursor tt_view_each_failure(const struct tt_view_scope *scope, size_t limit,
                                           bool (*take)(void *context, json_t *failure),
                                           void *context);

/* Adds `alloc_name` to a problem or a failure, if its unit has a name beside its ID. */
void tt_view_name_unit(const struct tt_scene *scene, json_t *object);

#endif
