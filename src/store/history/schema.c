#include "store/history/schema.h"

#include <stddef.h>

#define UTC(column) "datetime(" column " / 1000000000, 'unixepoch')"
#define ENTRY_NAMES "LEFT JOIN jobs j ON j.id = e.job LEFT JOIN nodes n ON n.id = e.node"

/* clang-format off */
const char *const tt_history_schema[] = {
    "CREATE TABLE progress (created_at INT, minutes_since INT, hours_since INT, kept_since INT,\n"
    "  whole_since INT, marked_since INT, last_serial INT, examples INT, example_size INT,\n"
    "  marks INT, thinned_time INT, thinned_serial INT, rethinned_time INT, rethinned_serial INT)",

    "CREATE TABLE watches (scheduler TEXT PRIMARY KEY, until INT) WITHOUT ROWID",

    "CREATE TABLE reasons (id INTEGER PRIMARY KEY, reason TEXT)",

    "CREATE TABLE jobs (id INTEGER PRIMARY KEY, scheduler TEXT, namespace TEXT, job TEXT,\n"
    "  task_group TEXT, job_type TEXT, region TEXT, used_at INT,\n"
    "  UNIQUE (scheduler, namespace, job, task_group))",

    "CREATE TABLE nodes (id INTEGER PRIMARY KEY, scheduler TEXT, node_id TEXT, node TEXT,\n"
    "  datacenter TEXT, node_class TEXT, node_pool TEXT, tags TEXT, used_at INT,\n"
    "  UNIQUE (scheduler, node_id))",

    "CREATE TABLE examples (time INT, serial INT, job INT, node INT, reason INT, count INT,\n"
    "  undated INT, outcome INT, started INT, task TEXT, alloc_id TEXT, exit_code INT,\n"
    "  signal INT, message TEXT, PRIMARY KEY (time, serial)) WITHOUT ROWID",
    "CREATE INDEX examples_of_jobs ON examples (job, time, serial, reason)",
    "CREATE INDEX examples_of_nodes ON examples (node, time, serial, reason)",

    "CREATE TABLE tallies (minutes INT, start INT, job INT, reason INT, undated INT, count INT,\n"
    "  nodes TEXT, PRIMARY KEY (minutes, start, job, reason, undated)) WITHOUT ROWID",

    "CREATE TABLE marks (unit INT, task INT, ordinal INT, time INT,\n"
    "  PRIMARY KEY (unit, task)) WITHOUT ROWID",

    "CREATE TABLE entries (id INTEGER PRIMARY KEY, since INT, until INT, type TEXT, key BLOB,\n"
    "  job INT, node INT, kind TEXT, reason TEXT, summary TEXT, ended TEXT, alloc_id TEXT,\n"
    "  message TEXT, members TEXT, UNIQUE (type, key))",
    "CREATE INDEX entries_in_time ON entries (since, id, until, type, job, node, reason)",
    "CREATE INDEX open_problems ON entries (since) WHERE type = 'problem' AND until IS NULL",
    "CREATE INDEX records ON entries (node, since) WHERE " TT_IS_OF_A_NODE,

    "CREATE TABLE links (entry INT, job INT, node INT, PRIMARY KEY (entry, job, node)) WITHOUT ROWID",

    /* The views are for people. The product reads none of them. */
    "CREATE VIEW failures AS SELECT " UTC("e.time") " AS time, j.scheduler, namespace, j.job,\n"
    "  task_group, task, n.node, node_id, r.reason, count, undated,\n"
    "  CASE outcome WHEN 0 THEN 'restart' WHEN 1 THEN 'lost' ELSE 'failed' END AS outcome,\n"
    "  alloc_id, exit_code, signal, message\n"
    "  FROM examples e JOIN reasons r ON r.id = e.reason " ENTRY_NAMES,

    "CREATE VIEW totals AS SELECT datetime(start * 60, 'unixepoch') AS time, minutes, j.scheduler,\n"
    "  namespace, j.job, task_group, n.node, node_id, r.reason, undated, each.value AS count\n"
    "  FROM tallies t JOIN json_each(t.nodes) each JOIN jobs j ON j.id = t.job\n"
    "  JOIN nodes n ON n.id = each.key JOIN reasons r ON r.id = t.reason, progress\n"
    "  WHERE minutes = CASE WHEN start * 60000000000 >= minutes_since THEN 1\n"
    "    WHEN start * 60000000000 >= hours_since THEN 60 ELSE 360 END",

    "CREATE VIEW problems AS SELECT " UTC("since") " AS since, " UTC("until") " AS until, ended,\n"
    "  kind, namespace, j.job, task_group, n.node, node_id, reason, alloc_id,\n"
    "  json_extract(members, '$.exit_code') AS exit_code, summary\n"
    "  FROM entries e " ENTRY_NAMES " WHERE type = 'problem'",

    "CREATE VIEW changes AS SELECT " UTC("since") " AS time, kind, namespace, j.job, n.node,\n"
    "  node_id, summary FROM entries e " ENTRY_NAMES " WHERE type = 'change'",

    "CREATE VIEW gaps AS SELECT " UTC("since") " AS since, " UTC("until") " AS until, summary\n"
    "  FROM entries WHERE type = 'gap'",
    NULL};
/* clang-format on */
