#include "tasktally/view/view.h"

#include <stdlib.h>

bool tt_view_admits_job(const struct tt_view *view, const struct tt_job *job) {
    return tt_view_admits(view->scope, job->namespace, job->id, tt_view_kind_of(job));
}

struct tt_view *tt_view_new(const struct tt_view_scope *scope) {
    struct tt_view *view = tt_alloc(sizeof *view);
    view->scene = scope->scene;
    view->scope = scope;
    struct tt_history_filter span = scope->history;
    /* Sixty whole steps, of which the last is under way. */
    int64_t end = span.until ? span.until - 1 : view->scene->now;
    if (!span.since)
        span.since = TT_MAX(1, end - end % TT_MINUTE + TT_MINUTE - TT_HOUR);
    view->totals = tt_history_count(view->scene->history, &span);
    tt_view_find_health(view);
    tt_view_find_blind_steps(view);
    tt_view_find_rows(view);
    tt_view_find_problems(view);
    tt_view_find_notes(view);
    tt_view_sort_rows(view);
    tt_view_draw_map(view);
    tt_view_cut_rows(view);
    return view;
}

static void free_rows(struct tt_view_rows *rows) {
    TT_EACH (struct tt_view_row, row, &rows->all)
        free(row->cells);
    tt_table_clear(&rows->all);
    free(rows->sorted.items);
}

void tt_view_free(struct tt_view *view) {
    for (size_t i = 0; i < view->problems.count; i++)
        tt_view_problem_free(&view->problems.items[i]);
    free(view->problems.items);
    for (size_t kind = 0; kind < TT_NOTE_KINDS; kind++)
        tt_buf_free(&view->notes[kind].summary);
    tt_buf_free(&view->health.summary);
    free_rows(&view->jobs);
    free_rows(&view->nodes);
    for (size_t i = 0; i < view->scene->cluster_count; i++) {
        free(view->job_rows[i]);
        free(view->node_rows[i]);
    }
    free(view->job_rows);
    free(view->node_rows);
    tt_history_totals_free(view->totals);
    tt_buf_free(&view->key);
    free(view);
}
