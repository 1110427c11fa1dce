#include "ledger.h"

#include "../trace.h"
#include "../world.h"
#include "tasktally/base/table.h"

#include <stdio.h>

/* One counter of one task of one job, on one node. Its key says which. */
struct account {
    struct tt_entry entry;
    int happened, received;
    int least, most;
    int least_unless_admitted; /* what it lacks of this must be in self.dropped */
};

const char *const counter_names[COUNTER_COUNT] = {
    "task.start",   "task.restart", "task.complete", "task.failed",      "task.lost",
    "task.destroy", "alloc.start",  "alloc.destroy", "alloc.reschedule", "task.oom"};

struct ledger_totals totals;

static struct tt_table accounts;
static TT_VECTOR(struct fact) facts;

struct account *ledger_account(enum counter counter, const struct account_tags *tags) {
    char key[256];
    snprintf(key, sizeof key, "%s of %.*s/%.*s/%.*s/%.*s on %.*s", counter_names[counter],
             TT_TEXT_ARGS(tags->namespace), TT_TEXT_ARGS(tags->job), TT_TEXT_ARGS(tags->group),
             TT_TEXT_ARGS(tags->task), TT_TEXT_ARGS(tags->node));
    return tt_table_ensure(&accounts, tt_text_of(key), sizeof(struct account));
}

static const char *name_of(const struct account *account) {
    return tt_table_key(account).data;
}

struct fact *ledger_facts(size_t *count) {
    *count = facts.count;
    return facts.items;
}

struct fact *ledger_add(enum counter counter, const struct account_tags *tags, unsigned serial) {
    struct account *account = ledger_account(counter, tags);
    account->happened++;
    totals.happened[counter]++;
    trace(TRACE_STORY, "happens: %s (allocation %u)", name_of(account), serial);
    struct fact *fact = TT_PUSH(facts);
    *fact =
        (struct fact){.account = account, .counter = counter, .allocation = serial, .time = now()};
    return fact;
}

struct fact *ledger_record(const struct allocation *allocation, int task, enum counter counter) {
    const struct job_spec *job = &allocation->job->spec;
    char node[MAX_NAME];
    snprintf(node, sizeof node, "node%d", allocation->node);
    struct account_tags tags = {tt_text_of(cluster.namespaces[job->namespace]),
                                tt_text_of(job->name), tt_text_of(job->group),
                                tt_text_of(task == WHOLE_ALLOCATION ? "" : task_name(task)),
                                tt_text_of(node)};
    struct fact *fact = ledger_add(counter, &tags, allocation->serial);
    fact->namespace = job->namespace;
    fact->is_removal = counter == COUNT_DESTROY || counter == COUNT_ALLOC_DESTROY;
    return fact;
}

void ledger_receive(enum counter counter, const struct account_tags *tags, int amount) {
    struct account *account = ledger_account(counter, tags);
    account->received += amount;
    totals.received[counter] += amount;
    if (account->received > account->happened)
        fail("doubled or invented: %s was counted %d times since the last audit, but happened %d",
             name_of(account), account->received, account->happened);
}

/* A count that one copy lacked may still come from the other, once, whenever that takes over. */
static void carry_over(struct account *account) {
    int unsent = account->most - account->received;
    if (!settings.two_copies || !unsent) {
        tt_table_remove(&accounts, account);
        return;
    }
    account->happened = account->most = unsent;
    account->received = account->least = account->least_unless_admitted = 0;
}

void ledger_audit(int admitted) {
    for (size_t i = 0; i < facts.count; i++) {
        const struct fact *fact = &facts.items[i];
        bool owed = fact->duty == MUST_COUNT || (fact->duty == MUST_COUNT_OR_ADMIT && !admitted);
        fact->account->least += owed;
        fact->account->least_unless_admitted += fact->duty <= MUST_COUNT_OR_ADMIT;
        fact->account->most += fact->duty != MUST_NOT_COUNT;
        totals.facts++;
        totals.excused += !owed && fact->duty != MUST_NOT_COUNT;
    }
    int lost = 0;
    TT_EACH (struct account, account, &accounts) {
        int lacks = TT_MAX(0, account->least_unless_admitted - account->received);
        if (lacks)
            trace(TRACE_STORY, "lost: %d of %s", lacks, name_of(account));
        lost += lacks;
        if (account->received < account->least)
            fail("lost: %s was counted %d times since the last audit, but at least %d were owed",
                 name_of(account), account->received, account->least);
        if (account->received > account->most)
            fail("counted from the past: %s was counted %d times, but only %d were recent enough",
                 name_of(account), account->received, account->most);
        carry_over(account);
    }
    if (lost > admitted)
        fail("lost: %d counts since the last audit, but self.dropped admits only %d", lost,
             admitted);
    facts.count = 0;
}
