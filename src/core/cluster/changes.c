/* The recent changes of jobs and nodes. job_changes.c and node_changes.c find them. */
#include "core/cluster/internal.h"

/* Slow trouble can take an hour to show. Older changes are only in the history. */
#define MEMORY (2 * TT_HOUR)

enum { MAX_CHANGES = 10000 };

/* The key of a change is these texts, with a NUL between each two. */
enum { SERIAL, NAMESPACE, JOB, GROUP, NODE_ID, NODE, SUMMARY, PHRASE, FIELDS };

struct logged {
    struct tt_saved saved;
    int64_t id, time, kind, effect;
    struct tt_cluster_change change;
    struct tt_changed *subject;
    struct logged *later;        /* the next of the same subject */
    uint32_t found_in, cited_in; /* rounds */
};

struct indexed {
    struct tt_entry entry; /* keyed by the bytes of its ID */
    struct logged *logged;
};

static const struct tt_row_type change_type = TT_ROW_TYPE("change", struct logged, effect),
                                note_type = {"note", sizeof(struct tt_saved), 0};

const char *tt_cluster_change_kind_name(enum tt_cluster_change_kind kind) {
    static const char *const names[TT_CHANGE_KINDS] = {[TT_CHANGE_DEPLOYED] = "deployed",
                                                       [TT_CHANGE_REVERTED] = "reverted",
                                                       [TT_CHANGE_SCALED] = "scaled",
                                                       [TT_CHANGE_STOPPED] = "stopped",
                                                       [TT_CHANGE_NODE_JOINED] = "node_joined",
                                                       [TT_CHANGE_NODE_REBOOTED] = "node_rebooted",
                                                       [TT_CHANGE_NODE_CHANGED] = "node_changed",
                                                       [TT_CHANGE_DRAINED] = "drained",
                                                       [TT_CHANGE_NODE_REMOVED] = "node_removed"};
    return names[kind];
}

static struct tt_text key_of_id(const int64_t *id) {
    return (struct tt_text){(const char *)id, sizeof *id};
}

static struct logged *logged_of(const struct tt_cluster_change *change) {
    return TT_CONTAINER_OF(tt_own(change), struct logged, change);
}

/* Fills in a row from its key, and files it. False if the state file held nonsense. */
static bool file_change(struct tt_change_log *log, struct logged *logged, bool is_past) {
    struct tt_text rest = tt_table_key(logged), fields[FIELDS] = {0};
    const char *texts[FIELDS] = {0};
    for (size_t i = 0; i < FIELDS && tt_text_split(&rest, '\0', &fields[i]); i++)
        texts[i] = fields[i].len ? fields[i].data : NULL;
    bool of_job = logged->kind < TT_CHANGE_NODE_JOINED;
    if ((uint64_t)logged->kind >= TT_CHANGE_KINDS || (uint64_t)logged->effect >= TT_EFFECTS ||
        logged->id <= 0 || !texts[SUMMARY] || !texts[of_job ? JOB : NODE_ID] ||
        tt_table_find(&log->by_id, key_of_id(&logged->id)))
        return false;
    const struct tt_text *last = &fields[texts[GROUP] ? GROUP : JOB];
    struct tt_text job_key = {fields[NAMESPACE].data,
                              (size_t)(last->data - fields[NAMESPACE].data) + last->len};
    logged->subject =
        tt_table_ensure(&log->changed, of_job ? job_key : fields[NODE_ID], sizeof *logged->subject);
    logged->change =
        (struct tt_cluster_change){.id = logged->id,
                                   .time = tt_time_bounded(logged->time),
                                   .kind = (enum tt_cluster_change_kind)logged->kind,
                                   .namespace = of_job ? fields[NAMESPACE].data : NULL,
                                   .job = texts[JOB],
                                   .group = texts[GROUP],
                                   .node = texts[NODE],
                                   .node_id = texts[NODE_ID],
                                   .summary = texts[SUMMARY],
                                   .phrase = texts[PHRASE] ? texts[PHRASE] : texts[SUMMARY],
                                   .is_past = is_past,
                                   .effect = (enum tt_change_effect)logged->effect,
                                   .earlier = logged->subject->latest};
    if (logged->change.earlier)
        logged_of(logged->change.earlier)->later = logged;
    logged->subject->latest = &logged->change;
    struct indexed *indexed = tt_table_add(&log->by_id, key_of_id(&logged->id), sizeof *indexed);
    indexed->logged = logged;
    log->untaken = log->untaken ? log->untaken : &logged->saved;
    return true;
}

static void forget(struct tt_change_log *log, struct logged *logged) {
    const struct tt_cluster_change *earlier = logged->change.earlier;
    if (earlier)
        logged_of(earlier)->later = logged->later;
    if (logged->later)
        logged->later->change.earlier = earlier;
    else if (earlier)
        logged->subject->latest = earlier;
    else
        tt_table_remove(&log->changed, logged->subject);
    if (log->untaken == &logged->saved)
        log->untaken = tt_table_next(logged);
    tt_table_remove(&log->by_id, tt_table_find(&log->by_id, key_of_id(&logged->id)));
    tt_saved_remove(logged);
}

/* A loaded change counts as cited until the first round has had its say. */
static bool is_cited(const struct tt_change_log *log, const struct logged *logged) {
    return logged->cited_in == log->round;
}

static void make_room(struct tt_change_log *log) {
    TT_EACH (struct logged, logged, &log->rows->table) {
        if (log->rows->table.count <= MAX_CHANGES)
            return;
        if (!is_cited(log, logged))
            forget(log, logged);
    }
}

void tt_change_log_add(struct tt_tracker *tracker, const struct tt_found_change *found) {
    struct tt_change_log *log = &tracker->change_log;
    /* What a first look takes for a deployment may have been seen as a revert. */
    uint64_t kind = found->kind == TT_CHANGE_REVERTED ? TT_CHANGE_DEPLOYED : found->kind;
    uint64_t sum = tt_mix(tt_text_fingerprint(found->subject), tt_mix(kind, found->token));
    int64_t id = (int64_t)(sum >> 1) | 1;
    if (tt_table_find(&log->by_id, key_of_id(&id)) ||
        (found->is_first_sight &&
         (!found->time || tt_tracker_present(tracker) - found->time > MEMORY)))
        return;
    struct tt_text fields[FIELDS] =
        {[NODE] = tt_text_of(found->node_name), [PHRASE] = tt_text_of(found->phrase)},
                   rest = found->subject;
    if (found->node_name)
        fields[NODE_ID] = found->subject;
    for (size_t i = NAMESPACE; i <= GROUP && !found->node_name; i++)
        if (!tt_text_split(&rest, '\0', &fields[i]))
            fields[i] = tt_text_of("");
    struct tt_buf serial = {0}, summary = {0}, key = {0};
    tt_buf_printf(&serial, "%llx", (unsigned long long)id);
    tt_buf_printf(&summary, "%.*s %s", TT_TEXT_ARGS(fields[found->node_name ? NODE : JOB]),
                  found->deed);
    fields[SERIAL] = tt_buf_text(&serial);
    fields[SUMMARY] = tt_buf_text(&summary);
    struct logged *logged = tt_rows_ensure(log->rows, tt_buf_join(&key, fields, FIELDS));
    logged->found_in = log->round;
    logged->id = id;
    logged->time = found->time;
    logged->kind = found->kind;
    logged->effect = found->effect;
    if (file_change(log, logged, found->is_first_sight && found->time < log->started_at))
        tt_saved_update(logged);
    else
        tt_saved_remove(logged);
    make_room(log);
    tt_buf_free(&serial);
    tt_buf_free(&summary);
    tt_buf_free(&key);
}

void tt_change_log_expire(struct tt_tracker *tracker, int64_t now) {
    struct tt_change_log *log = &tracker->change_log;
    /* A change from a long outage is old when it is found, and gets a round to be taken in. */
    TT_EACH (struct logged, logged, &log->rows->table)
        if (now - logged->change.time > MEMORY && logged->found_in != log->round &&
            !is_cited(log, logged))
            forget(log, logged);
    log->round++;
}

const struct tt_cluster_change *tt_tracker_take_change(struct tt_tracker *tracker) {
    const struct logged *logged = (const struct logged *)tracker->change_log.untaken;
    tracker->change_log.untaken = tt_table_next(logged);
    return logged ? &logged->change : NULL;
}

const struct tt_cluster_change *tt_tracker_cite_change(struct tt_tracker *tracker, int64_t id) {
    const struct indexed *indexed = tt_table_find(&tracker->change_log.by_id, key_of_id(&id));
    if (!indexed)
        return NULL;
    indexed->logged->cited_in = tracker->change_log.round;
    return &indexed->logged->change;
}

const struct tt_table *tt_tracker_changed(const struct tt_tracker *tracker) {
    return &tracker->change_log.changed;
}

void tt_note_set(struct tt_tracker *tracker, const void *row, struct tt_saved **note,
                 struct tt_text text) {
    if (tt_text_is(text, tt_note_text(row, *note)))
        return;
    tt_saved_remove(*note);
    *note = NULL;
    if (!text.len)
        return;
    struct tt_text parts[] = {tt_table_key(row), text};
    *note = tt_rows_ensure(tracker->change_log.notes, tt_buf_join(&tracker->key, parts, 2));
    tt_saved_update(*note);
}

const char *tt_note_text(const void *row, const struct tt_saved *note) {
    return note ? tt_table_key(note).data + tt_table_key(row).len + 1 : "";
}

void tt_change_log_open(struct tt_tracker *tracker) {
    struct tt_change_log *log = &tracker->change_log;
    log->rows = tt_shelf_open(&tracker->shelf, &change_type);
    log->notes = tt_shelf_open(&tracker->shelf, &note_type);
    log->round = 1;
    log->started_at = tt_tracker_present(tracker);
    tt_specs_open(tracker);
    tt_known_nodes_open(tracker);
}

void tt_change_log_resume(struct tt_tracker *tracker) {
    struct tt_change_log *log = &tracker->change_log;
    TT_EACH (struct logged, logged, &log->rows->table) {
        logged->cited_in = log->round;
        if (!logged->subject && !file_change(log, logged, true))
            tt_saved_remove(logged);
    }
    log->knows_nodes = log->nodes->table.head != NULL;
    TT_EACH (struct tt_saved, note, &log->notes->table) {
        struct tt_text key = tt_table_key(note);
        while (key.len && key.data[--key.len]) {
        }
        struct tt_saved **place = tt_specs_note_of(tracker, key);
        place = place ? place : tt_known_nodes_note_of(tracker, key);
        if (place && (!*place || *place == note))
            *place = note;
        else
            tt_saved_remove(note);
    }
}

void tt_change_log_free(struct tt_change_log *log) {
    tt_table_clear(&log->by_id);
    tt_table_clear(&log->changed);
}
