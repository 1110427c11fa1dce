/*
 * Whether each running allocation serves. There are three witnesses: Nomad's own checks, those in
 * Consul, and the verdict of a deployment. The first two tell of the present, so the verdict speaks
 * only where neither can be seen.
 */
#ifndef TASKTALLY_SOURCE_NOMAD_MODEL_CHECKS_H
#define TASKTALLY_SOURCE_NOMAD_MODEL_CHECKS_H

#include "source/nomad/decode/records.h"
#include "source/nomad/model/check_queues.h"

struct tt_nomad_cluster;
struct tt_nomad_job;

struct tt_nomad_checked_group {
    struct tt_entry entry; /* keyed by name, within its job */
    struct tt_nomad_check_plan plan;
    uint32_t listed_in; /* the latest of Consul's lists that had any of its copies */
};

/* A running allocation whose checks are read, or that a deployment has not found healthy. */
struct tt_nomad_copy {
    struct tt_entry entry; /* keyed by ID */
    enum tt_nomad_verdict verdict;
    int64_t updated_at; /* if it was updated in place, and is on trial again; or 0 */
    enum tt_checks in_nomad, in_consul; /* the latest answers */
    uint32_t listed_in, failed_in;      /* the latest of Consul's lists that had it, and failing */
    bool is_in_consul;                  /* its job says so */

    enum tt_check_queue queue;
    struct tt_nomad_copy *prev, *next;
    struct tt_check_peer peers[TT_PEER_KINDS];
    int64_t queued_at, due_at; /* steady time */
    unsigned unanswered;       /* requests in a row */
};

struct tt_nomad_checks {
    /* Whoever reads the checks sets these three. */
    bool reads_nomad, reads_consul;
    bool is_single_look;

    struct tt_table copies;
    struct tt_check_queues queues;
    bool has_plans;         /* some job has had checks */
    bool plans_changed;     /* since the last review */
    bool has_new_in_consul; /* a copy has come that Consul's last list was not searched for */
};

void tt_nomad_checks_see_job(struct tt_nomad_cluster *cluster, struct tt_nomad_job *known,
                             const struct tt_nomad_record *record);

/* After the tracker has had the record. */
void tt_nomad_checks_see_allocation(struct tt_nomad_cluster *cluster,
                                    const struct tt_nomad_record *record);

/* Catches up with the jobs that have been read, the allocations that have gone, and the time. */
void tt_nomad_checks_review(struct tt_nomad_cluster *cluster);

/* Reports a copy whose answers have changed. It may free the copy. */
void tt_nomad_checks_report(struct tt_nomad_cluster *cluster, struct tt_nomad_copy *copy);

/* NULL unless its group has checks. */
struct tt_nomad_checked_group *tt_nomad_checked_group(const struct tt_nomad_cluster *cluster,
                                                      const struct tt_unit *unit);

/* How long it is since the last of its tasks started. */
int64_t tt_nomad_time_running(const struct tt_unit *unit, int64_t now);

#endif
