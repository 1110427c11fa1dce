/*
 * What is wrong with a cluster: one problem for each incident, put down to its cause. Each round
 * makes its findings anew (node_problems.c, job_problems.c, causes.c), and problems.c gives them
 * their life.
 */
#ifndef TASKTALLY_CORE_JUDGEMENT_PROBLEMS_H
#define TASKTALLY_CORE_JUDGEMENT_PROBLEMS_H

#include "tasktally/core/blame/domains.h"
#include "tasktally/core/cluster/tracker.h"

/* The worst come first. */
enum tt_problem_kind {
    TT_PROBLEM_BAD_DOMAIN,
    TT_PROBLEM_NODE_DOWN,
    TT_PROBLEM_BAD_NODE,
    TT_PROBLEM_SHARED_CAUSE,
    TT_PROBLEM_FAILED_DEPLOYMENT,
    TT_PROBLEM_CRASH_LOOP,
    TT_PROBLEM_BLOCKED,
    TT_PROBLEM_UNPLACED,
    TT_PROBLEM_FAILED,
    TT_PROBLEM_UNHEALTHY,
    TT_PROBLEM_BELOW_STRENGTH,
    TT_PROBLEM_MISSED_RUNS,
    TT_PROBLEM_KINDS
};

/* What the problems of several jobs can have in common. The most specific come first. */
enum tt_cause_kind {
    TT_CAUSE_NONE,
    TT_CAUSE_IMAGE,
    TT_CAUSE_REGISTRY,
    TT_CAUSE_ARTIFACT,
    TT_CAUSE_SECRET,
    TT_CAUSE_CAPACITY,
    TT_CAUSE_ONSET,
    TT_CAUSE_KINDS
};

struct tt_cause {
    enum tt_cause_kind kind;
    const char *value; /* the host, the image, the resource or an onset's number; else "none" */
};

/* The job that failed or was stopped just before others began to fail. Its names are owned. */
struct tt_forerunner {
    char *namespace, *job; /* NULL if there is none */
    bool was_stopped;
};

/* What one census sees of a problem. */
struct tt_finding {
    enum tt_problem_kind kind; /* with `reason`, the tags of its series */
    enum tt_reason reason;
    enum tt_problem_kind symptom; /* how it shows just now, which may have changed since it paged */
    enum tt_reason symptom_reason;
    struct tt_subject subject;      /* a job with perhaps its group and task, or else a node */
    const struct tt_domain *domain; /* in place of a subject */
    struct tt_cause cause;          /* likewise */
    const struct tt_unit *unit;     /* one to look at, or NULL; good only during the census */
    const char *outcome_id;         /* in place of a unit; good for as long */
    uint32_t count;                 /* of the tasks, units, nodes or runs that have it */
    uint32_t streak;                /* failures in a row */
    int64_t since;                  /* as far as the evidence tells, or 0 */
    int64_t patience;     /* were it gone in the next round, it could well be back within this */
    bool starts_afresh;   /* `since` holds even if an earlier census saw the problem */
    bool recurs;          /* it comes and goes */
    bool rests_on_checks; /* of a cause: too few of its jobs show it in any other way */
    bool is_explained; /* a wider cause answers for it, so it only keeps up a problem that has paged
                        */
};

enum tt_problem_end { TT_NOT_ENDED, TT_MENDED, TT_REMOVED, TT_EXPLAINED };

struct tt_problem {
    struct tt_saved saved; /* keyed by its kind and subject */
    int64_t began_at, reason;
    int64_t has_paged; /* it has been older than its alert waits, so its tags no longer change */
    int64_t ended_at;  /* the first round that did not find it, or 0. It may yet come back. */
    int64_t patience;  /* how long it stays open after that, since it has come back before */
    int64_t is_news;   /* its beginning is known, so it may be part of an onset */
    int64_t cause_id;  /* the fingerprint of the key of the cause that answers for it, or 0 */
    int64_t unexplained_at;      /* since when that cause has no longer explained it, or 0 */
    int64_t onset_at, most_jobs; /* of a shared cause: its first job's beginning, and its peak */
    int64_t
        id; /* of the incident, from its first opening; it passes to a problem that renames it */
    int64_t change_id;
    int64_t first_sign_at; /* of a job: the earliest that its copies have shown, or 0 */
    bool had_paged;        /* before the latest round */
    const struct tt_problem *shared_cause; /* the open problem that `cause_id` names, or NULL */
    struct tt_forerunner forerunner;       /* of an onset */
    /* The change that best explains it, or NULL. Unless its `job` is the finding's, it is of a
     * node or a dependency. Its time may be a little after `began_at`, since clocks differ. */
    const struct tt_cluster_change *change;
    uint32_t round;      /* the latest that found it; 0 if only the state file has told of it */
    int64_t found_at;    /* the time of that round */
    bool is_unconfirmed; /* what would show it cannot be seen */
    struct tt_finding finding;
    char *unit_id;
    const struct tt_node *unit_node;
    int64_t reason_seen_at, wait_began_at;
    int64_t opens_at;              /* until then it is known, but not among the open ones */
    struct tt_problem *next_paged; /* of the same job, node or domain */
    enum tt_problem_end ending;    /* as of `ended_at` */
    bool is_closed;                /* some round has listed it among the closed ones */
};

/* A problem that is no longer open. If it comes back soon, it has the same `id`. */
struct tt_closed_problem {
    int64_t id, found_at, ended_at;
    enum tt_problem_end ending;
    bool was_answered; /* its job was stopped or submitted anew while it lasted */
};

/* What a round could not see. */
struct tt_coverage {
    bool is_blind;      /* the scheduler is out of view, so all that is known may be stale */
    bool doubts_checks; /* their results are old, and are being read again */
    bool doubts_counts; /* a job may have been scaled down unseen */
    bool lacks_jobs;    /* some have yet to be read */
    bool lacks_nodes;   /* they cannot be listed */
    bool awaits_jobs, awaits_nodes; /* their list has failed, and will be tried again */
};

struct tt_problems {
    TT_VECTOR(const struct tt_problem *) open;
    TT_VECTOR(struct tt_closed_problem) closed; /* by the latest round */
    struct tt_rows *rows;
    uint32_t round;
    int64_t now; /* of the latest round */
    struct tt_coverage coverage;
    bool has_seen_all;        /* some round since the start has known every job */
    bool has_watched;         /* the round before the latest saw the whole cluster */
    int64_t viewed_at;        /* the latest round that did, or 0 */
    int64_t started_at;       /* the first round */
    bool has_lost_domain;     /* some domain has a problem, and its nodes are not known */
    struct tt_table paged;    /* for this round: by the address of their job, node or domain */
    struct tt_table reported; /* likewise: what was found of each */
    struct tt_buf key;
};

/* Its age for the alerts. One that cannot be confirmed does not grow old enough to page. */
int64_t tt_problem_age(const struct tt_problem *problem, int64_t now);

struct tt_problem_id {
    char text[17];
};

struct tt_problem_id tt_problem_id_format(int64_t id);

static inline struct tt_problem_id tt_problem_id(const struct tt_problem *problem) {
    return tt_problem_id_format(problem->id);
}

/* False while it may be no more than the wait of an ordinary start or deployment. */
bool tt_problem_is_notable(const struct tt_problem *problem, int64_t now);

/*
 * Before the first round: the history has a problem of that key open, which the state file may have
 * missed. It goes on under its `id`, or is closed like any other.
 */
void tt_problems_recall(struct tt_problems *problems, struct tt_text key, int64_t id,
                        int64_t since);

const char *tt_problem_end_name(enum tt_problem_end ending);
const char *tt_problem_kind_name(enum tt_problem_kind kind);
const char *tt_cause_name(enum tt_cause_kind kind);

#endif
