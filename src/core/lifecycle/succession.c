#include "core/lifecycle/succession.h"

#include "core/lifecycle/diff.h"

#include <stdlib.h>

struct tt_succession {
    char *heir, *forerunner;
    int64_t time;
};

void tt_successions_note(struct tt_successions *successions, const struct tt_unit *heir,
                         struct tt_text forerunner) {
    *TT_PUSH(successions->links) = (struct tt_succession){
        tt_text_copy(tt_table_key(heir)), tt_text_copy(forerunner), heir->created_at};
}

/* A task that was stopped passes nothing on, since an update may well have mended it. */
static bool ended_in_streak(const struct tt_task *task) {
    bool was_running_well = (task->flags & TT_TASK_ATTEMPT_STARTED) &&
                            task->troubled_at - task->started_at > TT_STREAK_GAP;
    return (task->flags & TT_TASK_IS_FAILED) ||
           ((task->flags & TT_TASK_IS_LOST) && !was_running_well);
}

static void inherit(struct tt_task *heir, const struct tt_task *old) {
    if (heir->ran_well || !ended_in_streak(old))
        return;
    if (heir->failure_streak == 0)
        heir->last_run_log = old->last_run_log;
    if (!heir->end_reason)
        heir->end_reason = old->end_reason;
    heir->failure_streak = (uint8_t)TT_MIN(heir->failure_streak + old->failure_streak, UINT8_MAX);
}

static void succeed(struct tt_unit *heir, struct tt_unit *old) {
    old->flags |= TT_UNIT_REPLACED;
    /* A version that was submitted after the failure starts with a clean record, as does a copy
     * that has left a bad node. */
    int64_t submitted_at = heir->group->job->submitted_at;
    if ((old->since < submitted_at && submitted_at <= heir->created_at) ||
        (old->failed_by_node && old->node != heir->node))
        return;
    for (size_t i = 0; i < heir->task_count; i++)
        for (size_t j = 0; j < old->task_count; j++)
            if (strcmp(heir->tasks[i].workload->name, old->tasks[j].workload->name) == 0)
                inherit(&heir->tasks[i], &old->tasks[j]);
}

static int compare_times(const void *left, const void *right) {
    const struct tt_succession *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

void tt_successions_follow(struct tt_successions *successions, const struct tt_table *units,
                           struct tt_journal *journal) {
    struct tt_succession *links = successions->links.items;
    if (!links)
        return;
    qsort(links, successions->links.count, sizeof *links, compare_times);
    for (struct tt_succession *link = links; link < links + successions->links.count; link++) {
        struct tt_unit *heir = tt_table_find(units, tt_text_of(link->heir)),
                       *old = tt_table_find(units, tt_text_of(link->forerunner));
        if (heir && old && heir != old) {
            succeed(heir, old);
            tt_journal_change(journal, &heir->row, TT_ROW_UNIT);
            tt_journal_change(journal, &old->row, TT_ROW_UNIT);
        }
        free(link->heir);
        free(link->forerunner);
    }
    free(links);
    *successions = (struct tt_successions){0};
}
