/* The problems, changes and gaps that a filter lets through. */
#include "tasktally/view/json.h"

#include "view/members.h"

json_t *tt_view_entries_json(const struct tt_scene *scene, const struct tt_view_filter *filter) {
    struct tt_view_scope *scope = tt_view_scope_new(scene, filter);
    json_t *answer = tt_need(json_object());
    bool more;
    json_object_set_new(
        answer, "entries",
        tt_history_entries(scene->history, &scope->history, NULL, filter->limit, &more));
    json_object_set_new(answer, "more", json_boolean(more));
    set_time(answer, "kept_since", tt_history_health(scene->history).kept_since);
    tt_view_add_filter(answer, scope);
    tt_view_scope_free(scope);
    return answer;
}
