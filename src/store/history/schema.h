/* The history's format. docs/internals/formats.md explains it. */
#ifndef TASKTALLY_STORE_HISTORY_SCHEMA_H
#define TASKTALLY_STORE_HISTORY_SCHEMA_H

/* The statements that make an empty history, with NULL last. */
extern const char *const tt_history_schema[];

/* The index of nodes' records serves only a query that repeats this. */
#define TT_IS_OF_A_NODE "type = 'problem' AND kind IN ('node_down', 'bad_node')"

#endif
