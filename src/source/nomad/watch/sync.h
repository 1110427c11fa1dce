/*
 * One round of lists, which repairs whatever the stream has missed and finds what is gone. It
 * passes over each table that has not changed since it was read.
 */
#ifndef TASKTALLY_SOURCE_NOMAD_WATCH_SYNC_H
#define TASKTALLY_SOURCE_NOMAD_WATCH_SYNC_H

#include "source/nomad/watch/nodes.h"

struct tt_sync_plan {
    bool slim;        /* the stream is trusted, so the allocations are only checked */
    bool newest_only; /* of a slim one: a whole list would cost too much just now */
    bool everything;  /* nodes, jobs, evaluations and deployments too */
    bool after_gap;
    bool polls; /* it is only the next of the polls that stand in for a stream */
};

enum tt_sync_result {
    TT_SYNC_DONE,
    TT_SYNC_FAILED,
    TT_SYNC_DRIFTED, /* the stream has missed something: a full list is needed */
    TT_SYNC_REWOUND, /* the cluster's history is not the one we know */
};

struct tt_sync_report {
    enum tt_sync_result result;
    /* A list other than the allocations failed, and may work the next time. */
    bool incomplete;
    bool worth_rereading;  /* an allocation could not be read, which may pass */
    bool needs_confirming; /* a removal waits for the next list */
    bool missed_history;   /* since the last sync that was done, something happened that it cannot
                              show */
    enum { TT_LISTED_NONE, TT_LISTED_NEWEST, TT_LISTED_ALL } listed; /* of the allocations */
    size_t records;                                                  /* that Nomad sent */
    int64_t took;                         /* in requests that were answered */
    const struct tt_nomad_pager *failure; /* for TT_SYNC_FAILED */
};

struct tt_nomad_sync *
tt_nomad_sync_new(struct tt_nomad_client *client, struct tt_nomad_cluster *cluster,
                  struct tt_nomad_nodes *nodes,
                  void (*done)(void *context, const struct tt_sync_report *report), void *context);
void tt_nomad_sync_start(struct tt_nomad_sync *sync, struct tt_sync_plan plan);
void tt_nomad_sync_free(struct tt_nomad_sync *sync);

#endif
