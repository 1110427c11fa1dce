/*
 * A row counts the failures of one job and reason in one span of time. Its nodes are in the row, as
 * the JSON {"NUMBER":COUNT,...}. With a row for each, two weeks of a large cluster would be
 * millions of rows, and SQLite takes ten times as long over a row as this takes over a member.
 */
#include "store/history/tallies.h"

#include "store/history/names.h"
#include "store/history/queue.h"

#include <stdlib.h>

/* Reads the next number, whatever stands before it. It gives 0 at the end. */
static inline int64_t next_number(const char **text) {
    const char *at = *text;
    while (*at && (*at < '0' || *at > '9'))
        at++;
    uint64_t number = 0;
    for (; *at >= '0' && *at <= '9'; at++)
        number = number * 10 + (uint64_t)(*at - '0');
    *text = at;
    return (int64_t)number;
}

/* add_to(nodes, node, count) */
static void add_to(sqlite3_context *call, int count, sqlite3_value **values) {
    (void)count;
    const char *old = (const char *)sqlite3_value_text(values[0]);
    size_t len = (size_t)sqlite3_value_bytes(values[0]);
    if (!len) {
        sqlite3_result_error_code(call, SQLITE_CORRUPT);
        return;
    }
    char key[32], member[64];
    sqlite3_snprintf(sizeof key, key, "\"%lld\":", sqlite3_value_int64(values[1]));
    const char *found = strstr(old, key), *rest = found ? found + strlen(key) : old + len - 1;
    size_t before = (size_t)((found ? found : rest) - old);
    sqlite3_snprintf(sizeof member, member, "%s%s%lld", found ? "" : ",", key,
                     sqlite3_value_int64(values[2]) + (found ? next_number(&rest) : 0));
    struct tt_buf sum = {0};
    tt_buf_reserve(&sum, len + sizeof member);
    tt_buf_add(&sum, (struct tt_text){old, before});
    tt_buf_puts(&sum, member);
    tt_buf_puts(&sum, rest);
    sqlite3_result_text(call, sum.data, (int)sum.len, free);
}

void tt_tallies_add(struct tt_database *db, const struct tt_tally *tally) {
    for (int level = 0; level < TT_SPANS; level++) {
        int64_t span = tt_history_spans[level];
        if (tally->time < db->progress.kept_since[level])
            continue;
        tt_sql_change(
            db, tt_sql(db,
                       "INSERT INTO tallies"
                       " VALUES (?1, ?2, ?3, ?4, ?5, ?6, '{\"' || ?7 || '\":' || ?6 || '}')"
                       " ON CONFLICT (minutes, start, job, reason, undated)"
                       " DO UPDATE SET count = count + ?6, nodes = add_to(nodes, ?7, ?6)",
                       "iiiiiii", span / TT_MINUTE, tt_round_down(tally->time, span) / TT_MINUTE,
                       tally->job, tally->reason, tally->undated, tally->count, tally->node));
    }
}

enum { FEW_JOBS = 200 };

struct tt_count {
    struct tt_names_met met;
    struct tt_history_totals *totals;
    bool wants_cells, has_few_jobs;
    int64_t few_jobs[FEW_JOBS];
};

/*
 * add_row(time, job, reason, undated, nodes) adds to the count that is under way. As an aggregate
 * it spares SQLite the handing out of each row, which is an eighth of the time that two weeks take.
 */
static void add_row(sqlite3_context *call, int value_count, sqlite3_value **values) {
    (void)value_count;
    struct tt_count *count = ((struct tt_database *)sqlite3_user_data(call))->count;
    struct tt_names_met *met = &count->met;
    struct tt_history_totals *totals = count->totals;
    struct tt_name *job = tt_names_job(met, sqlite3_value_int64(values[1]));
    if (!job)
        return;
    if (count->wants_cells && !job->cells)
        job->cells = tt_alloc(met->nodes.count * sizeof *job->cells);
    uint64_t sum = 0;
    for (const char *nodes = (const char *)sqlite3_value_text(values[4]); nodes && *nodes;) {
        int64_t id = next_number(&nodes), failures = next_number(&nodes);
        /* This runs millions of times, and nearly always for a node that has been met. */
        struct tt_name *node = (uint64_t)id < met->nodes.count ? met->nodes.items[id] : NULL;
        node = node ? node : tt_names_node(met, id);
        if (!node || !node->is_admitted)
            continue;
        node->failures += (uint64_t)failures;
        sum += (uint64_t)failures;
        if (job->cells)
            job->cells[id] += (uint32_t)failures;
    }
    if (!sum)
        return;
    job->failures += sum;
    totals->failures += sum;
    int64_t time = TT_MAX(tt_time_bounded(sqlite3_value_int64(values[0])), totals->start);
    size_t step = (size_t)((time - totals->start) / totals->step);
    if (sqlite3_value_int(values[3]))
        totals->undated += sum;
    else
        totals->steps[(unsigned)sqlite3_value_int(values[2]) % TT_REASON_COUNT]
                     [TT_MIN(step, totals->step_count - 1)] += (uint32_t)sum;
}

int tt_tallies_define_functions(struct tt_database *db) {
    int code =
        sqlite3_create_function(db->handle, "add_to", 3, SQLITE_UTF8, NULL, add_to, NULL, NULL);
    return code ? code
                : sqlite3_create_function(db->handle, "add_row", 5, SQLITE_UTF8, db, NULL, add_row,
                                          sqlite3_result_null);
}

#define TALLIES "SELECT add_row(start * 60000000000, job, reason, undated, nodes) FROM tallies"

/* Looks each job up in each span that has any rows. All times are in minutes. */
static void add_few_jobs(struct tt_count *count, int64_t span, int64_t start, int64_t until) {
    struct tt_database *db = count->met.db;
    for (;; start++) {
        sqlite3_stmt *next =
            tt_sql(db, "SELECT min(start) FROM tallies WHERE minutes = ? AND start >= ?", "ii",
                   span, start);
        start = tt_sql_number(db, next, until);
        if (start >= until)
            return;
        for (size_t i = 0; i < FEW_JOBS && count->few_jobs[i]; i++)
            tt_sql_change(
                db,
                tt_sql(db, TALLIES " WHERE (minutes, start, job) = (?, ?, ?) AND ? IN (0, reason)",
                       "iiii", span, start, count->few_jobs[i],
                       (int64_t)count->met.filter->reason));
    }
}

/* Level -1 is the examples, which serve for what is less than a minute. */
static void add_level(struct tt_count *count, int level, int64_t since, int64_t until) {
    struct tt_database *db = count->met.db;
    int64_t reason = count->met.filter->reason;
    if (since >= until)
        return;
    if (level >= 0 && count->has_few_jobs) {
        add_few_jobs(count, tt_history_spans[level] / TT_MINUTE, since / TT_MINUTE,
                     until / TT_MINUTE);
        return;
    }
    tt_sql_change(
        db,
        level < 0
            ? tt_sql(
                  db,
                  "SELECT add_row(time, job, reason, undated, node || ':' || count) FROM examples"
                  " WHERE time >= ? AND time < ? AND ? IN (0, reason)",
                  "iii", since, until, reason)
            : tt_sql(db,
                     TALLIES " WHERE minutes = ? AND start >= ? AND start < ? AND ? IN (0, reason)",
                     "iiii", tt_history_spans[level] / TT_MINUTE, since / TT_MINUTE,
                     until / TT_MINUTE, reason));
}

/* Takes the ragged ends in fine spans, and the middle in the longest that fits within a step. */
static void cover(struct tt_count *count, int64_t since, int64_t until) {
    int level = -1;
    for (; level + 1 < TT_SPANS && tt_history_spans[level + 1] <= count->totals->step; level++) {
        int64_t span = tt_history_spans[level + 1];
        int64_t inner_since = tt_round_up(since, span), inner_until = tt_round_down(until, span);
        if (inner_since >= inner_until)
            break;
        add_level(count, level, since, inner_since);
        add_level(count, level, inner_until, until);
        since = inner_since;
        until = inner_until;
    }
    add_level(count, level, since, until);
}

/* The finest span in which that moment is still counted. */
static int64_t grain_at(const struct tt_history_progress *progress, int64_t time) {
    for (int level = TT_HOURS; level >= TT_MINUTES; level--)
        if (time < progress->kept_since[level])
            return tt_history_spans[level + 1];
    return time < tt_round_up(progress->whole_since, TT_MINUTE) ? TT_MINUTE : 1;
}

static int64_t step_for(int64_t length) {
    int64_t longest = tt_history_spans[TT_SPANS - 1];
    if (length < (TT_HISTORY_MOST_STEPS - 1) * TT_MINUTE)
        return TT_MINUTE;
    if (length <= longest + TT_MINUTE)
        return 5 * TT_MINUTE;
    if (length <= 73 * TT_HOUR)
        return TT_HOUR;
    return tt_round_up(length / (TT_HISTORY_MOST_STEPS - 2), longest);
}

static struct tt_history_totals *add_up(struct tt_count *count) {
    struct tt_database *db = count->met.db;
    db->count = count;
    const struct tt_history_progress *progress = &db->progress;
    const struct tt_history_filter *filter = count->met.filter;
    struct tt_history_totals *totals = count->totals = tt_alloc(sizeof *totals);
    int64_t now = tt_clock_wall(), since = tt_time_bounded(filter->since);
    int64_t until = tt_time_bounded(filter->until);
    count->has_few_jobs =
        filter->admits_job && tt_names_admits_few(&count->met, true, count->few_jobs, FEW_JOBS);
    if (!since) {
        sqlite3_stmt *first =
            tt_sql(db, "SELECT min(start) * 60000000000 FROM tallies WHERE minutes = 360", "");
        since = tt_time_bounded(tt_sql_number(db, first, now));
    }
    /* Where nothing at all is kept, there is nothing to be coarse. */
    int64_t kept = TT_MAX(since, progress->kept_since[TT_SPANS - 1]);
    int64_t grain = grain_at(progress, kept), from = tt_round_down(kept, grain);
    totals->since = TT_MIN(since, from);
    totals->until = until > kept ? tt_round_up(until, grain_at(progress, until - 1)) : until;
    int64_t last = TT_MAX(totals->since, until ? totals->until - 1 : now);
    totals->step = TT_MAX(step_for(last - totals->since), grain);
    totals->start = tt_round_down(totals->since, totals->step);
    totals->step_count = (size_t)((last - totals->start) / totals->step) + 1;
    if (!until || until > kept)
        cover(count, from,
              until ? totals->until
                    : tt_round_down(TT_LATEST_TIME, tt_history_spans[TT_SPANS - 1]));
    db->count = NULL;
    totals->thinned = totals->failures && from < progress->whole_since;
    return totals;
}

struct tt_history_totals *tt_history_count(struct tt_history *history,
                                           const struct tt_history_filter *filter) {
    struct tt_count count = {.met = tt_names_begin(history->db, filter)};
    struct tt_history_totals *totals = add_up(&count);
    TT_EACH (const struct tt_name, name, &count.met.all) {
        if (name->failures && name->job.job)
            *TT_PUSH(totals->jobs) = (struct tt_job_total){name->job, name->failures};
        else if (name->failures)
            *TT_PUSH(totals->nodes) = (struct tt_node_total){name->node, name->failures};
    }
    totals->names = count.met.all;
    count.met.all = (struct tt_table){0};
    tt_names_end(&count.met);
    return totals;
}

void tt_history_totals_free(struct tt_history_totals *totals) {
    if (!totals)
        return;
    tt_table_clear(&totals->names);
    free(totals->jobs.items);
    free(totals->nodes.items);
    free(totals);
}

void tt_history_each_cell(struct tt_history *history, const struct tt_history_filter *filter,
                          void (*take)(void *context, const struct tt_history_job *job,
                                       const struct tt_history_node *node, uint64_t failures),
                          void *context) {
    struct tt_count count = {.met = tt_names_begin(history->db, filter), .wants_cells = true};
    tt_history_totals_free(add_up(&count));
    TT_EACH (struct tt_name, name, &count.met.all) {
        for (size_t id = 0; name->cells && id < count.met.nodes.count; id++)
            if (name->cells[id])
                take(context, &name->job, &count.met.nodes.items[id]->node, name->cells[id]);
        free(name->cells);
    }
    tt_names_end(&count.met);
}
