/* What the scheduler says of the few tasks that wait. It is kept beside the units, and not saved.
 */
#include "core/cluster/internal.h"
#include "tasktally/core/cluster/hosts.h"

#include <stdlib.h>

enum { LONGEST_TEXT = 500 };

/* It is kept by the task's name, since a replacement inherits the trouble but not the events. */
struct fetch {
    struct tt_entry entry; /* keyed like its workload */
    int64_t failed_at;
    char *unfetched; /* NULL once the task has failed in another way */
};

static struct tt_text key_of(struct tt_buf *key, const struct tt_unit *unit, struct tt_text task) {
    return tt_buf_join(key, (struct tt_text[]){tt_table_key(unit), task}, 2);
}

static void remove_wait(struct tt_tracker *tracker, struct tt_wait *wait) {
    free(wait->state);
    free(wait->image);
    free(wait->message);
    tt_table_remove(&tracker->waits, wait);
}

void tt_tracker_describe_wait(struct tt_tracker *tracker, const struct tt_unit *unit,
                              const struct tt_wait_report *report) {
    if (!report->state.len && !tt_table_count(&tracker->waits))
        return;
    struct tt_text key = key_of(&tracker->key, unit, report->task);
    struct tt_wait *wait = report->state.len ? tt_table_ensure(&tracker->waits, key, sizeof *wait)
                                             : tt_table_find(&tracker->waits, key);
    if (report->state.len) {
        tt_text_store(&wait->state, tt_text_cut(report->state, LONGEST_TEXT));
        tt_text_store(&wait->image, tt_text_cut(report->image, LONGEST_TEXT));
        tt_text_store(&wait->message, tt_text_cut(report->message, LONGEST_TEXT));
        wait->is_unfetched = report->is_unfetched;
    } else if (wait) {
        remove_wait(tracker, wait);
    }
}

const struct tt_wait *tt_tracker_wait(const struct tt_tracker *tracker, const struct tt_unit *unit,
                                      const char *task) {
    struct tt_buf key = {0};
    const struct tt_wait *wait =
        tt_table_find(&tracker->waits, key_of(&key, unit, tt_text_of(task)));
    tt_buf_free(&key);
    return wait;
}

static void note_fetch(struct tt_tracker *tracker, const struct tt_workload *workload,
                       const struct tt_event *event) {
    struct tt_text key = tt_table_key(workload);
    struct fetch *fetch = event->unfetched.len
                              ? tt_table_ensure(&tracker->fetches, key, sizeof *fetch)
                              : tt_table_find(&tracker->fetches, key);
    if (!fetch || event->time <= fetch->failed_at)
        return;
    fetch->failed_at = event->time;
    tt_text_store(&fetch->unfetched, event->unfetched);
}

void tt_fetches_note(struct tt_tracker *tracker, const struct tt_unit *unit,
                     const struct tt_observation *seen) {
    for (const struct tt_task *task = unit->tasks; task < unit->tasks + unit->task_count; task++) {
        for (size_t i = 0; task->failure_streak && i < seen->task_count; i++) {
            const struct tt_task_report *report = &seen->tasks[i];
            size_t end = tt_text_is(report->name, task->workload->name) ? report->event_count : 0;
            while (end && !tt_reason_fails(report->events[end - 1].reason))
                end--;
            if (end)
                note_fetch(tracker, task->workload, &report->events[end - 1]);
        }
    }
}

const char *tt_tracker_unfetched(const struct tt_tracker *tracker, const struct tt_unit *unit,
                                 const struct tt_workload *workload) {
    const struct tt_wait *wait = unit ? tt_tracker_wait(tracker, unit, workload->name) : NULL;
    if (wait)
        return wait->is_unfetched ? wait->image : NULL;
    const struct fetch *fetch = tt_table_find(&tracker->fetches, tt_table_key(workload));
    return fetch ? fetch->unfetched : NULL;
}

struct tt_text tt_tracker_awaited_host(const struct tt_tracker *tracker, const struct tt_unit *unit,
                                       enum tt_reason reason) {
    const char *unfetched = NULL;
    for (size_t i = 0; i < unit->task_count && !unfetched; i++)
        unfetched = tt_tracker_unfetched(tracker, unit, unit->tasks[i].workload);
    return reason == TT_REASON_ARTIFACT
               ? tt_url_host(tt_text_of(unfetched))
               : tt_repository_registry(tt_image_repository(tt_text_of(unfetched)));
}

void tt_waits_prune(struct tt_tracker *tracker, bool all) {
    TT_EACH (struct fetch, fetch, &tracker->fetches) {
        if (all || !tt_table_find(&tracker->directory.workloads, tt_table_key(fetch))) {
            free(fetch->unfetched);
            tt_table_remove(&tracker->fetches, fetch);
        }
    }
    TT_EACH (struct tt_wait, wait, &tracker->waits)
        if (all || !tt_tracker_find(tracker, tt_text_of(tt_table_key(wait).data)))
            remove_wait(tracker, wait);
    if (all) {
        tt_table_clear(&tracker->waits);
        tt_table_clear(&tracker->fetches);
    }
}
