/*
 * One window's trials, added up by job and by node. Only failures are kept one by one, since a
 * trial that went well speaks for its node equally, whatever its job.
 *
 * Failures to start are weighed only against other starts. So a job that has any gets a second
 * tally, of the class TT_STARTS, which is scored like any other job's.
 */
#ifndef TASKTALLY_CORE_BLAME_TALLY_H
#define TASKTALLY_CORE_BLAME_TALLY_H

#include "tasktally/core/blame/domains.h"
#include "tasktally/core/cluster/trial.h"

/* Services and batch jobs fail at such different rates that neither says much of the other. */
enum tt_job_class { TT_SERVICES, TT_OTHER_JOBS, TT_STARTS, TT_JOB_CLASSES };

enum { TT_LEAST_FAILURES = 3, TT_STARTS_KEPT = 4 };

/* The window is cut into this many slices, to see which failures came together. */
enum { TT_SLICES = 30 };

/*
 * What a start waits for is its *need*: the host from which it cannot fetch, or else just its
 * reason. Needs are numbered after the reasons. Hosts beyond the limit go by their reason.
 */
enum { TT_HOSTS = 32, TT_NEEDS = TT_REASON_COUNT + TT_HOSTS };

/* Starts that went well. */
struct tt_starts {
    uint32_t recent;                 /* how many, in the last third of the window */
    uint32_t newest[TT_STARTS_KEPT]; /* their `tried_at`, in falling order, however long ago */
};

struct tt_record {
    uint32_t failures, successes;
};

/* The bit of a job's `spans` that follows those of the kinds of domain. */
enum { TT_SPANS_NODES = 1 << TT_DOMAIN_KINDS };

struct tt_job_tally {
    /* Each trial touches these, so they stand together. */
    uint32_t successes, failures;
    uint32_t new_successes;  /* those that began or ended in the window */
    uint32_t oldest_success; /* since when it has run; 0 if one has run to its end */
    uint32_t first_node;
    uint32_t spans; /* a bit for each kind of domain that its trials are not all in one of */
    struct tt_starts starts;

    const struct tt_job *job;
    enum tt_job_class kind;
    uint32_t cell;         /* while cells are made: 1 + the place of its newest */
    uint32_t shortest_run; /* of those that failed */
    uint32_t of_starts;    /* the place of its second tally, or 0 */
    uint8_t host;          /* the need that stands for the host that it cannot reach, or 0 */
    bool is_untried;       /* it has no copy that shows whether it can do well elsewhere */
    bool is_at_fault; /* it does well nowhere, and keeps failing on a node that is not blamed */

    /* Only a second tally has these. */
    bool waits_widely;   /* its failures are on several nodes */
    uint32_t first_wait; /* their earliest `tried_at` */
};

/* One job's failures on one node. */
struct tt_cell {
    uint32_t job, failures, old_failures;
    uint8_t reason; /* of one of them */
    uint8_t need;   /* likewise, if they are failures to start */
    uint8_t slice;  /* of the latest, counting back from now */
};

struct tt_failed_trial {
    uint32_t job, at, tried_at;
    uint8_t reason;
    bool
        has_recovered; /* it runs again, or did so for a sixth of the window until it was stopped */
    bool is_mishap;    /* it failed once, and then ran again */
    bool was_old, is_repeat;
};

/* What went well on a node. Nearly every trial touches this, so all nodes' are packed together. */
struct tt_successes {
    uint32_t count;
    uint32_t proven_at[2];    /* when the two newest of those that have lasted began or ended */
    uint32_t ended, ended_at; /* those that are over, and the time of the last */
    struct tt_starts starts;
};

struct tt_node_tally {
    struct tt_successes *well;
    TT_VECTOR(struct tt_failed_trial) failed_trials;

    const struct tt_node *node;
    struct tt_verdict verdict;
    bool was_flagged; /* by the last evaluation, or by one that was missed */
    struct tt_domain *domains[TT_DOMAIN_KINDS]; /* NULL where it has no value */
    bool is_recovering; /* its flag has just cleared, and copies still wait there */
    bool spares_runs;   /* it keeps copies from starting or serving, but does not crash them */
    uint32_t mishaps;
    uint32_t failures;       /* those that are not forgiven */
    uint32_t lone_successes; /* of jobs other than services that ran nowhere else */
    uint32_t first_cell, cell_count;
    uint32_t failed_at, forgiven_up_to;
    uint32_t running_again;   /* of those that failed */
    uint32_t first_failed_at; /* of those that did start */
    uint32_t good_starts;     /* since copies began to wait here; if none do, the recent ones */
    struct tt_record lone_services; /* those of them that run here */
    uint32_t other_starts; /* good ones on all other nodes, while copies have waited here */
    bool others_start;     /* one of those was tried after the waits began, and not just before */
};

struct tt_need {
    uint32_t failed_starts;
    uint32_t served_at;              /* the newest `tried_at` of a good start that had it */
    uint32_t newest_wait, newest_on; /* when a job last began to wait for it, and on which node */
    uint32_t spans; /* as a job's, of the waits that began at most a third of the window earlier */
};

struct tt_tally {
    TT_VECTOR(struct tt_job_tally) jobs;   /* by the job's number, and then the second tallies */
    TT_VECTOR(struct tt_node_tally) nodes; /* by the node's number */
    struct tt_successes *well;             /* the same */
    TT_VECTOR(struct tt_cell) cells;       /* those of one node stand together */
    uint32_t failed_trials;                /* forgiven ones too */
    uint32_t possible_spans;
    uint32_t now, window;
    uint32_t cells_in_slice[TT_SLICES], unhealthy_cells;
    uint32_t failed_starts;
    struct tt_need needs[TT_NEEDS];
    uint64_t hosts[TT_HOSTS]; /* their fingerprints */
    size_t host_count;
    struct tt_starts starts;
    struct tt_record lone_services; /* the trials of services that ran on only one node */
};

/* Makes an empty tally of the directory's jobs and nodes, and puts the nodes in their domains. */
void tt_tally_begin(struct tt_tally *tally, const struct tt_directory *directory,
                    struct tt_domains *domains, uint32_t now, uint32_t window);
void tt_tally_add(struct tt_tally *tally, const struct tt_trial *trials, size_t count);

/* Gives the host's need; or 0 for one that is not known and is not to be added, or has no room. */
uint8_t tt_tally_need(struct tt_tally *tally, struct tt_text host, bool adds);

/* The job is known to have this need, so its good starts show that the need can be met. */
void tt_tally_note_need(struct tt_tally *tally, const struct tt_job *job, uint8_t need);

/* Adds up the failures until some time that are not forgiven. It can be called again. */
void tt_tally_sum(struct tt_tally *tally, uint32_t until);
void tt_tally_free(struct tt_tally *tally);

static inline bool tt_reason_is_fetch(enum tt_reason reason) {
    return reason == TT_REASON_DRIVER || reason == TT_REASON_ARTIFACT;
}

static inline const struct tt_cell *tt_tally_cell(const struct tt_tally *tally,
                                                  const struct tt_node_tally *node, size_t nth) {
    return &tally->cells.items[node->first_cell + nth];
}

#endif
