/* Stores each failure once, and gives the examples back. */
#include "store/history/names.h"
#include "store/history/queue.h"
#include "store/history/tallies.h"

#include <stdlib.h>

/* In the order in which they can befall one attempt, which begins with a restart. */
static const enum tt_metric_id outcomes[] = {TT_TASK_RESTART, TT_TASK_LOST, TT_TASK_FAILED};

enum { OUTCOMES = TT_COUNT_OF(outcomes), EXAMPLE_OVERHEAD = 110 };

/* The columns of `examples`. */
enum { TIME, SERIAL, JOB, NODE, REASON, COUNT, UNDATED, OUTCOME, STARTED, TASK, UNIT, EXIT_CODE };
enum { SIGNAL = EXIT_CODE + 1, MESSAGE };

static int64_t fingerprint(const char *text) {
    return (int64_t)tt_text_fingerprint(tt_text_of(text ? text : ""));
}

/*
 * A task's failures are numbered by its restarts, and its mark holds the highest that is stored.
 * Times would not do: a later look may show as one lump what was first seen one by one. This gives
 * how many of the failure's count are new, and moves the mark.
 */
static int64_t count_new(struct tt_database *db, const struct tt_logged_failure *failure,
                         const char *task_name, int64_t outcome) {
    int64_t unit = fingerprint(failure->detail->unit_id), task = (int32_t)fingerprint(task_name);
    int64_t ordinal = (int64_t)failure->restarts * OUTCOMES + outcome;
    int64_t mark = tt_sql_number(
        db, tt_sql(db, "SELECT ordinal FROM marks WHERE unit = ? AND task = ?", "ii", unit, task),
        -1);
    bool may_have_lost_mark = db->is_file && failure->time < db->progress.marked_since;
    if (ordinal <= mark || (mark < 0 && may_have_lost_mark))
        return 0;
    db->progress.marks += mark < 0;
    tt_sql_change(db, tt_sql(db, "REPLACE INTO marks VALUES (?, ?, ?, ?)", "iiii", unit, task,
                             ordinal, failure->time));
    if (mark < 0 || failure->metric != TT_TASK_RESTART)
        return failure->count;
    return TT_MIN(failure->count, failure->restarts - mark / OUTCOMES);
}

void tt_history_write_failure(struct tt_database *db, const struct tt_logged_failure *failure) {
    struct tt_history_progress *progress = &db->progress;
    struct tt_transition transition;
    struct tt_point point;
    tt_logged_failure_describe(failure, &transition, &point);
    int64_t outcome = 0;
    while (outcome < OUTCOMES - 1 && outcomes[outcome] != failure->metric)
        outcome++;
    const struct tt_schema *schema = db->settings->schema;
    if (failure->time < progress->kept_since[TT_QUARTER_DAYS] ||
        (schema && !tt_schema_admits(schema, point.tags[TT_TAG_NAMESPACE], point.tags[TT_TAG_JOB])))
        return;
    const char *task = point.tags[TT_TAG_TASK];
    struct tt_tally tally = {.time = failure->time,
                             .reason = failure->reason ? failure->reason : TT_REASON_LOST,
                             .undated = failure->undated,
                             .count = count_new(db, failure, task, outcome)};
    if (!tally.count)
        return;
    tally.job = tt_names_job_id(db, point.tags);
    tally.node = tt_names_node_id(db, point.tags);
    tt_tallies_add(db, &tally);

    const struct tt_detail *detail = failure->detail;
    const char *message = db->settings->messages && *detail->message ? detail->message : NULL;
    tt_sql_change(
        db, tt_sql(db,
                   "INSERT INTO examples VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11,"
                   " CASE WHEN ?15 THEN ?12 END, CASE WHEN ?15 THEN ?13 END, ?14)",
                   "iiiiiiiiissiisi", tally.time, ++progress->last_serial, tally.job, tally.node,
                   tally.reason, tally.count, tally.undated, outcome, (int64_t)failure->started,
                   task, detail->unit_id, (int64_t)detail->exit_code, (int64_t)detail->signal,
                   message, (int64_t)detail->has_exit_code));
    /* The mean size, in 1024ths of a byte, is weighted towards the latest. */
    size_t size = EXAMPLE_OVERHEAD + strlen(detail->unit_id) + (message ? strlen(message) : 0);
    progress->examples++;
    progress->example_size +=
        ((int64_t)size * 1024 - progress->example_size) / TT_MIN(progress->examples, 1024);
}

/* NULL if the filter does not admit its names. */
static struct tt_logged_failure *read_failure(struct tt_names_met *met, sqlite3_stmt *row) {
    const struct tt_name *job = tt_names_job(met, sqlite3_column_int64(row, JOB));
    const struct tt_name *node = job ? tt_names_node(met, sqlite3_column_int64(row, NODE)) : NULL;
    int64_t reason = node ? sqlite3_column_int64(row, REASON) : 0;
    if (reason <= 0 || reason >= TT_REASON_COUNT)
        return NULL;
    const char *const *places = node->node.places;
    struct tt_point point = {.tags = {[TT_TAG_SCHEDULER] = job->job.scheduler,
                                      [TT_TAG_NAMESPACE] = job->job.namespace,
                                      [TT_TAG_JOB] = job->job.job,
                                      [TT_TAG_GROUP] = job->job.group,
                                      [TT_TAG_JOB_TYPE] = job->job_type,
                                      [TT_TAG_REGION] = job->region,
                                      [TT_TAG_TASK] = tt_sql_text(row, TASK),
                                      [TT_TAG_NODE] = node->node.name,
                                      [TT_TAG_NODE_ID] = node->node.id,
                                      [TT_TAG_DATACENTER] = places[0],
                                      [TT_TAG_NODE_CLASS] = places[1],
                                      [TT_TAG_NODE_POOL] = places[2]}};
    for (size_t i = 0; i < TT_MAX_CHOSEN; i++)
        point.tags[tt_chosen_tag(TT_SCOPE_NODE, i)] = places[3 + i];
    const char *unit = tt_sql_text(row, UNIT),
               *message = met->db->settings->messages ? tt_sql_text(row, MESSAGE) : NULL;
    struct tt_detail *detail =
        tt_detail_new(tt_text_of(unit ? unit : ""), tt_text_of(message ? message : ""));
    detail->has_exit_code = sqlite3_column_type(row, EXIT_CODE) != SQLITE_NULL;
    detail->exit_code = sqlite3_column_int(row, EXIT_CODE);
    detail->signal = sqlite3_column_int(row, SIGNAL);
    struct tt_logged_failure *failure = tt_logged_failure_new(&point, detail);
    failure->time = tt_time_bounded(sqlite3_column_int64(row, TIME));
    failure->serial = (uint64_t)sqlite3_column_int64(row, SERIAL);
    failure->count = (uint32_t)sqlite3_column_int64(row, COUNT);
    failure->metric = outcomes[(unsigned)sqlite3_column_int(row, OUTCOME) % OUTCOMES];
    failure->reason = failure->metric == TT_TASK_LOST ? TT_REASON_NONE : (enum tt_reason)reason;
    failure->started = sqlite3_column_int(row, STARTED);
    failure->undated = sqlite3_column_int(row, UNDATED);
    return failure;
}

/* Ends `met` too. */
static void lend(struct tt_names_met *met, sqlite3_stmt *row, size_t limit,
                 bool (*take)(void *context, const struct tt_logged_failure *failure),
                 void *context) {
    while (limit && tt_sql_row(met->db, row)) {
        struct tt_logged_failure *failure = read_failure(met, row);
        if (failure)
            limit = take(context, failure) ? limit - 1 : 0;
        tt_logged_failure_free(failure);
    }
    sqlite3_reset(row);
    tt_names_end(met);
}

/* A filter that admits no more jobs or nodes than this goes by their index. */
enum { FEW = 6 };

#define IN_RANGE " time >= ?1 AND (time, serial) < (?2, ?3) AND ?4 IN (0, reason)"
#define NEWEST_FIRST " ORDER BY time DESC, serial DESC"
#define OF_ONE(column, nth)                                                                        \
    "SELECT * FROM examples INDEXED BY examples_of_" column "s WHERE " column " = ?" #nth          \
    " AND" IN_RANGE
/* SQLite merges the parts as it goes, where IN would make it sort them all first. */
#define OF_FEW(column)                                                                             \
    OF_ONE(column, 5)                                                                              \
    " UNION ALL " OF_ONE(column, 6) " UNION ALL " OF_ONE(column, 7) " UNION ALL " OF_ONE(          \
        column, 8) " UNION ALL " OF_ONE(column, 9) " UNION ALL " OF_ONE(column, 10) NEWEST_FIRST

void tt_history_each_failure(struct tt_history *history, const struct tt_history_filter *filter,
                             size_t limit,
                             bool (*take)(void *context, const struct tt_logged_failure *failure),
                             void *context) {
    struct tt_database *db = history->db;
    struct tt_names_met met = tt_names_begin(db, filter);
    int64_t ids[FEW] = {0};
    const char *sql = "SELECT * FROM examples WHERE" IN_RANGE NEWEST_FIRST;
    if (tt_names_admits_few(&met, false, ids, FEW))
        sql = OF_FEW("node");
    else if (tt_names_admits_few(&met, true, ids, FEW))
        sql = OF_FEW("job");
    sqlite3_stmt *row =
        tt_sql(db, sql, "iiiiiiiiii", TT_MAX(filter->since, db->progress.kept_since[TT_SPANS - 1]),
               filter->until ? filter->until : INT64_MAX, (int64_t)filter->before,
               (int64_t)filter->reason, ids[0], ids[1], ids[2], ids[3], ids[4], ids[5]);
    lend(&met, row, limit, take, context);
}

#define OF_JOB "(SELECT id FROM jobs WHERE (scheduler, namespace, job) = (?1, ?2, ?3))"
#define OF_NODE "(SELECT id FROM nodes WHERE (scheduler, node_id) = (?1, ?4))"
#define LATEST " AND time < ?6 ORDER BY time DESC, serial DESC LIMIT ?8"

static const char *query_for(struct tt_history_subject subject) {
    if (subject.unit_id)
        return "SELECT * FROM examples WHERE time IN (SELECT time FROM marks WHERE unit = ?7)"
               " AND alloc_id = ?5" LATEST;
    if (subject.node_id)
        return "SELECT * FROM examples INDEXED BY examples_of_nodes WHERE node = " OF_NODE
               " AND (?3 IS NULL OR +job IN " OF_JOB ")" LATEST;
    return "SELECT * FROM examples INDEXED BY examples_of_jobs WHERE job IN " OF_JOB LATEST;
}

void tt_history_each_latest(struct tt_history *history, struct tt_history_subject subject,
                            size_t limit,
                            bool (*take)(void *context, const struct tt_logged_failure *failure),
                            void *context) {
    const struct tt_history_filter all = {0};
    struct tt_names_met met = tt_names_begin(history->db, &all);
    sqlite3_stmt *row = tt_sql(history->db, query_for(subject), "sssssiii", subject.scheduler,
                               subject.namespace, subject.job, subject.node_id, subject.unit_id,
                               subject.until ? subject.until : INT64_MAX,
                               fingerprint(subject.unit_id), (int64_t)limit);
    lend(&met, row, limit, take, context);
}
