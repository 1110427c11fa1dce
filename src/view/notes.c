/* What is merely so: no problem, but often the answer to "why is it not running?". */
#include "tasktally/view/view.h"

#include <stdlib.h>

static const struct {
    const char *name, *heading;
} kinds[TT_NOTE_KINDS] = {
    [TT_NOTE_DISCONNECTED] = {"disconnected", "Disconnected, and expected back"},
    [TT_NOTE_CANARY] = {"canary", "With a canary that awaits promotion"},
    [TT_NOTE_REVERTED] = {"reverted", "Reverted after a failed deployment"},
    [TT_NOTE_PREEMPTED] = {"preempted", "Preempted in the last hour"},
    [TT_NOTE_SCALED_TO_ZERO] = {"scaled_to_zero", "Scaled to 0"},
    [TT_NOTE_STOPPED] = {"stopped", "Stopped"}};

const char *tt_note_kind_name(enum tt_note_kind kind) {
    return kinds[kind].name;
}

static bool precedes(const struct tt_subject *a, const struct tt_subject *b) {
    if (a->node)
        return strverscmp(tt_node_name(a->node), tt_node_name(b->node)) < 0;
    int order = strcmp(a->job->namespace, b->job->namespace);
    return (order ? order : strverscmp(a->job->id, b->job->id)) < 0;
}

/* Counts it, and keeps it if it is among the first few by name. */
static void add(struct tt_view_note *note, const struct tt_viewed *cluster,
                struct tt_subject subject) {
    size_t place = TT_MIN(note->count, TT_NOTE_NAMES);
    note->count++;
    for (; place && precedes(&subject, &note->first[place - 1].subject); place--)
        if (place < TT_NOTE_NAMES)
            note->first[place] = note->first[place - 1];
    if (place < TT_NOTE_NAMES)
        note->first[place] = (struct tt_view_noted){cluster, subject};
}

static void note_job(struct tt_view *view, const struct tt_viewed *cluster,
                     const struct tt_job *job) {
    struct tt_subject subject = {.job = job};
    if (job->stopped) {
        if (job->described)
            add(&view->notes[TT_NOTE_STOPPED], cluster, subject);
        return;
    }
    size_t canaries = 0, preempted = 0;
    for (const struct tt_group *group = job->groups; group; group = group->next_of_job) {
        const struct tt_group_count *count = tt_census_group(&cluster->judge->census, group);
        canaries += count->sound_canaries;
        preempted += count->preempted;
        /* Nobody scales a system job: it wants none where no node fits it. */
        if (job->kind == TT_JOB_SERVICE && group->has_desired && group->desired == 0)
            add(&view->notes[TT_NOTE_SCALED_TO_ZERO], cluster,
                (struct tt_subject){.job = job, .group = group});
    }
    /* A canary that crashes is up for a moment at each try, and nobody should promote it. */
    const char *scheduler = tt_tracker_directory(cluster->source->tracker)->scheduler;
    if (canaries && job->rollout.state == TT_ROLLOUT_RUNNING &&
        !tt_view_job_row(view, scheduler, job->namespace, job->id)->problem)
        add(&view->notes[TT_NOTE_CANARY], cluster, subject);
    if (tt_job_is_reverted(job))
        add(&view->notes[TT_NOTE_REVERTED], cluster, subject);
    if (preempted)
        add(&view->notes[TT_NOTE_PREEMPTED], cluster, subject);
}

static void summarize(struct tt_view_note *note, const char *heading) {
    tt_buf_printf(&note->summary, "%s: ", heading);
    for (size_t i = 0; i < TT_MIN(note->count, TT_NOTE_NAMES); i++) {
        tt_buf_puts(&note->summary, i ? ", " : "");
        tt_view_put_subject(&note->summary, note->first[i].cluster->scheduler->words,
                            &note->first[i].subject);
    }
    if (note->count > TT_NOTE_NAMES)
        tt_buf_printf(&note->summary, " and %zu more", note->count - TT_NOTE_NAMES);
    tt_buf_put(&note->summary, '.');
}

void tt_view_find_notes(struct tt_view *view) {
    TT_EACH_VIEWED (cluster, view->scene) {
        const struct tt_directory *directory = tt_tracker_directory(cluster->source->tracker);
        TT_EACH (const struct tt_job, job, &directory->jobs)
            if (!tt_view_picks_nodes(view->scope) && tt_view_admits_job(view, job))
                note_job(view, cluster, job);
        TT_EACH (const struct tt_node, node, &directory->nodes)
            if (node->described && node->is_disconnected &&
                tt_view_admits_node(view->scope, tt_table_key(node).data))
                add(&view->notes[TT_NOTE_DISCONNECTED], cluster, (struct tt_subject){.node = node});
    }
    for (size_t kind = 0; kind < TT_NOTE_KINDS; kind++)
        if (view->notes[kind].count)
            summarize(&view->notes[kind], kinds[kind].heading);
}
