#include "store/migrations.h"

#include "core/cluster/runs.h"

enum { ANY = -1, NOMAD = 1, MESOS, KUBERNETES };

/* The keys are taken to be the same if they are as many. */
bool tt_migrate_keeps_labels(struct tt_text values, const struct tt_names *keys) {
    size_t count = 0;
    for (struct tt_text value; tt_text_split(&values, '\0', &value);)
        count++;
    return count == keys->list.count;
}

void tt_migrate_unit(struct tt_unit *unit, int section) {
    tt_unit_set_flag(unit, TT_UNIT_RECURS, unit->run);
    if (section == MESOS && (unit->flags & TT_UNIT_RESCHEDULED))
        unit->flags ^= TT_UNIT_RESCHEDULED | TT_UNIT_MAY_BE_REPEAT;
}

/* Where each pair goes. If a name is given, the type has a single row; else the name is its key. */
static const struct destination {
    int section;
    const char *topic, *name, *type;
    size_t member;
} destinations[] = {
    {TT_SECTION_TOTALS, "collector", NULL, "scraper", 0},
    {TT_SECTION_TOTALS, "client", NULL, "scraper", 0},
    {ANY, "continuity", "holds", "continuity", 0},
    {ANY, "continuity", "contact", "continuity", 1},
    {ANY, "cluster name", NULL, "cluster name", 0},
    {ANY, "problem began", NULL, "problem", 0},
    {ANY, "bad node", NULL, "node verdict", 0},
    {ANY, "forgiven", NULL, "node verdict", 1},
    {ANY, "bad domain", NULL, "domain verdict", 0},
    {ANY, "run failed", NULL, "failed run", 0},
    {ANY, "job born", NULL, "runs", 0},
    {ANY, "job succeeded", NULL, "runs", 1},
    {ANY, "job failures", NULL, "runs", 2},
    {ANY, "job timetable", NULL, "runs", 3},
    {ANY, "job bad at", NULL, "runs", 4},
    {ANY, "job bad reason", NULL, "runs", 5},
    {ANY, "job scheduled", NULL, "runs", 8},
    {ANY, "job settled until", NULL, "runs", 9},
    {ANY, "job settled misses", NULL, "runs", 10},
    {ANY, "job launched", NULL, "runs", 11},
    {ANY, "job written off", NULL, "runs", 12},
    {NOMAD, "marks", "allocations", "marks", 0},
    {NOMAD, "marks", "evaluations", "marks", 1},
    {NOMAD, "marks", "deployments", "marks", 2},
    {NOMAD, "marks", "former index", "marks", 3},
    {NOMAD, "marks", "former time", "marks", 4},
    {NOMAD, "marks", "orphaned at", "marks", 5},
    {NOMAD, "marks", "clock steps", "marks", 6},
    {NOMAD, "hidden floor", NULL, "hidden namespace", 0},
    {NOMAD, "hidden since", NULL, "hidden namespace", 1},
    {NOMAD, "evaluations", NULL, "evaluation", 0},
    {NOMAD, "deployments", NULL, "deployment", 0},
    {NOMAD, "node", NULL, "familiar node", 0},
    {MESOS, "marks", "horizon", "marks", 0},
    {MESOS, "marks", "agents listed", "marks", 1},
    {MESOS, "skews", NULL, "clock", 0},
    {MESOS, "registrations", NULL, "clock", 1},
    {MESOS, "horizons", NULL, "clock", 2},
    {KUBERNETES, "cluster", "identity", "marks", 0},
    {KUBERNETES, "cluster", "version", "marks", 1},
    {KUBERNETES, "positions", NULL, "position", 0},
    {KUBERNETES, "rollout", NULL, "controller", 0},
    {KUBERNETES, "pod removed", NULL, "removed pod", 0},
    {KUBERNETES, "pods unread", NULL, "unread pods", 0},
    {KUBERNETES, "pod restored", NULL, "restored pod", 0},
};

/* A Kubernetes job's key now ends with its kind. Only two kinds had facts of their own. */
static void add_kind(struct tt_buf *key, const char *type) {
    struct tt_text text = tt_buf_text(key);
    bool names_job = strcmp(type, "runs") == 0 || strcmp(type, "failed run") == 0 ||
                     (strcmp(type, "problem") == 0 && memchr(text.data, '\0', text.len) &&
                      memchr(text.data, '\0', text.len) == memrchr(text.data, '\0', text.len));
    if (!names_job)
        return;
    bool is_rollout = strcmp(type, "problem") == 0 && tt_text_starts(text, "failed_deployment ");
    tt_buf_put(key, '\0');
    tt_buf_puts(key, is_rollout ? "deployment" : "cronjob");
}

static void move_pair(const struct tt_old_pair *pair, const struct destination *to,
                      struct tt_text name, struct tt_shelf *shelf) {
    struct tt_buf key = {0};
    tt_buf_add(&key, to->name ? tt_text_of("") : name);
    if (pair->section == KUBERNETES)
        add_kind(&key, to->type);
    struct tt_rows *rows = tt_shelf_named(shelf, tt_text_of(to->type));
    struct tt_saved *saved = tt_rows_ensure(rows, tt_buf_text(&key));
    int64_t *members = tt_saved_members(saved);
    if (to->member < rows->type->members)
        members[to->member] = pair->value;
    if (strcmp(to->topic, "horizons") == 0)
        members[3] = true; /* it has one */
    /* The fingerprint was of another spelling of the schedule. */
    if (pair->section == KUBERNETES && strcmp(to->topic, "job timetable") == 0)
        members[to->member] = TT_MIN(pair->value, TT_SOME_SCHEDULE);
    tt_saved_update(saved);
    tt_buf_free(&key);
}

void tt_migrate_pair(const struct tt_old_pair *pair, struct tt_tracker *tracker,
                     struct tt_shelf *shelf) {
    struct tt_text name = tt_buf_text(&pair->key), topic;
    tt_text_split(&name, '\0', &topic);
    tt_journal_remove(shelf->journal, &(struct tt_row){.number = pair->id});
    for (const struct destination *to = destinations; to < destinations + TT_COUNT_OF(destinations);
         to++)
        if ((to->section == ANY || to->section == pair->section) && tt_text_is(topic, to->topic) &&
            (!to->name || tt_text_is(name, to->name)))
            move_pair(pair, to, name, shelf);
    struct tt_unit *unit = tracker && tt_text_is(topic, "pod unplaced")
                               ? tt_table_find(tt_tracker_units(tracker), name)
                               : NULL;
    if (unit) {
        unit->shortage = TT_REASON_UNKNOWN; /* until the pod is read again */
        unit->since = tt_time_bounded(pair->value);
        tt_journal_change(shelf->journal, &unit->row, TT_ROW_UNIT);
    }
}

/* A failed Job whose pods had gone was saved as a unit with no version. */
void tt_migrate_failed_jobs(struct tt_tracker *tracker, int section) {
    if (section != KUBERNETES)
        return;
    TT_EACH (const struct tt_unit, unit, tt_tracker_units(tracker)) {
        if (unit->version || !unit->task_count || !tt_text_has(tt_table_key(unit), "/Job/"))
            continue;
        tt_tracker_see_outcome(tracker, &(struct tt_outcome_report){
                                            .id = tt_table_key(unit),
                                            .namespace = tt_text_of(unit->group->job->namespace),
                                            .job = tt_text_of(unit->group->job->id),
                                            .group = tt_text_of(unit->group->name),
                                            .task = tt_text_of(unit->tasks->workload->name),
                                            .run = unit->run,
                                            .recurs = unit->run,
                                            .created_at = unit->created_at,
                                            .failed_at = unit->since,
                                            .reason = unit->tasks->end_reason});
        tt_tracker_discard(tracker, unit);
    }
}
