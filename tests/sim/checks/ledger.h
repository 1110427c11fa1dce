/* The truth: all that happened in the cluster, set against the counts that arrived. */
#ifndef TASKTALLY_SIM_CHECKS_LEDGER_H
#define TASKTALLY_SIM_CHECKS_LEDGER_H

#include "../nomad/cluster.h"

enum counter {
    COUNT_START,
    COUNT_RESTART,
    COUNT_COMPLETE,
    COUNT_FAILED,
    COUNT_LOST,
    COUNT_DESTROY,
    COUNT_ALLOC_START,
    COUNT_ALLOC_DESTROY,
    COUNT_RESCHEDULE,
    COUNT_OOM,
    COUNTER_COUNT
};

/* The metrics' names, without the prefix. */
extern const char *const counter_names[COUNTER_COUNT];

enum { WHOLE_ALLOCATION = -1 };

/* What the daemon owes for a fact. Where several apply, the latest in this list holds. */
enum duty {
    MUST_COUNT,
    MUST_COUNT_OR_ADMIT, /* it may be lost if self.dropped rises by one for it */
    MAY_COUNT,
    MUST_NOT_COUNT,
};

/* One thing that happened, and that moves one counter by one. */
struct fact {
    struct account *account;
    enum counter counter;
    unsigned allocation; /* its serial */
    int namespace;
    int64_t time;
    enum duty duty;
    bool is_removal;    /* it has no event, so only a list shows it */
    bool was_asked_for; /* a restart that is no failure */
    bool is_repeat;     /* a loss that a restored server declares again */
};

/* The facts since the last audit, the oldest first. */
struct fact *ledger_facts(size_t *count);

/* The tags that tell one account from another. */
struct account_tags {
    struct tt_text namespace, job, group, task, node;
};

/* It is a table's entry, whose key names it. It lasts until the next audit. */
struct account *ledger_account(enum counter counter, const struct account_tags *tags);

/* Notes what happens now, to the allocation or pod of that serial. The result is valid until the
 * next call. */
struct fact *ledger_add(enum counter counter, const struct account_tags *tags, unsigned serial);

/* The same, with the tags of a Nomad allocation. */
struct fact *ledger_record(const struct allocation *allocation, int task, enum counter counter);

/* Fails at once if the count is more than has happened. */
void ledger_receive(enum counter counter, const struct account_tags *tags, int amount);

/*
 * Checks each account against its facts' duties, and then starts afresh. `admitted` is how far
 * self.dropped has risen since the last audit.
 */
void ledger_audit(int admitted);

/* Totals over the whole run. */
struct ledger_totals {
    long happened[COUNTER_COUNT], received[COUNTER_COUNT];
    long facts, excused;          /* of those audited, and how many of them could be lost */
    long failures, failures_owed; /* set against a history, and how many were outside its gaps */
};

extern struct ledger_totals totals;

#endif
