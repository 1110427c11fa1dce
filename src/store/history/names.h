/* Jobs and nodes are stored once, and all else refers to them by number. 0 is for none. */
#ifndef TASKTALLY_STORE_HISTORY_NAMES_H
#define TASKTALLY_STORE_HISTORY_NAMES_H

#include "store/history/database.h"

/* Each takes a point's tags, and stores what is new of them. */
int64_t tt_names_job_id(struct tt_database *db, const char *const *tags);
int64_t tt_names_node_id(struct tt_database *db, const char *const *tags);

/* A job or a node, as one query knows it. */
struct tt_name {
    struct tt_entry entry; /* its key holds the texts */
    bool is_admitted;
    uint64_t failures;
    struct tt_history_job job;
    const char *job_type, *region;
    struct tt_history_node node;
    uint32_t *cells; /* of a job: its failures by the node's number */
};

/* The names that a query has met, each read and put to the filter only once. */
struct tt_names_met {
    struct tt_database *db;
    const struct tt_history_filter *filter;
    struct tt_table all;
    struct tt_numbered {
        struct tt_name **items;
        size_t count;
    } jobs, nodes;
};

struct tt_names_met tt_names_begin(struct tt_database *db, const struct tt_history_filter *filter);
void tt_names_end(struct tt_names_met *met);

/* Each gives NULL unless there is such a one, and the filter admits it. */
struct tt_name *tt_names_job(struct tt_names_met *met, int64_t id);
struct tt_name *tt_names_node(struct tt_names_met *met, int64_t id);

/* Fills `ids` with the jobs or nodes that the filter admits, and 0s. False if there are more. */
bool tt_names_admits_few(struct tt_names_met *met, bool of_jobs, int64_t *ids, size_t few);

#endif
