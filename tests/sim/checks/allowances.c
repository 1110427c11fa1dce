#include "allowances.h"

#include "../machine/disk.h"
#include "../model.h"
#include "../nomad/api.h"
#include "../world.h"
#include "receiver.h"

#define NEVER INT64_MAX

/* A count may wait two seconds for its node's tags, and then crosses the network. */
#define FLUSH_SLACK (3 * TT_SECOND)

/* A removal has no event, so it is noticed by the next whole list at the latest. */
#define REMOVAL_DELAY (75 * TT_SECOND)

/* The time of the last contact is renewed by each ping. */
#define CONTACT_DELAY (5 * TT_SECOND)

#define READY_POLL (100 * TT_MILLISECOND)

struct gap {
    int faults;
    int causes; /* how many faults have struck in it */
    int64_t since, until;
    enum duty duty;     /* for all that happens in it */
    bool had_an_end;    /* the copy's process ended in it */
    int64_t cut_off_at; /* when a fault last came between the copy and the lock that it held */

    /* While a silent baseline is due, the time from which it hides what happens; or NEVER. */
    int64_t baseline_since;
    struct sim_event ready_poll;

    bool baseline_lacked_namespace;
    int64_t clock_gain, clock_stepped_at; /* of the latest steps forward */
    int64_t outage_gain; /* what they add to the outage, as the new process reckons it */
};

enum scope { ALL_FACTS, REMOVALS, ENDS_BY_REMOVAL, HIDDEN_FACTS };

struct period {
    int64_t from, to;
    enum duty duty;
    enum scope scope;
};

static struct gap gaps[MAX_COPIES];
static TT_VECTOR(struct period) periods;
static TT_VECTOR(unsigned) missed_by_baseline; /* serials of allocations */
static int64_t receiver_down_since, receiver_up_since;

static struct gap *gap_of(const struct copy *copy) {
    return &gaps[copy - copies];
}

static struct gap *other_gap(const struct copy *copy) {
    return &gaps[1 - (copy - copies)];
}

static bool is_open(const struct gap *gap) {
    return gap->faults || now() < gap->until;
}

bool any_copy_is_in_gap(void) {
    return is_open(&gaps[0]) || is_open(&gaps[1]);
}

int64_t gaps_end_at(void) {
    return TT_MAX(gaps[0].until, gaps[1].until);
}

static bool shares_a_lease(void) {
    return settings.kubernetes && settings.two_copies;
}

/* Under a Lease, a count waits to be put in order, and goes with the first flush after that. */
static int64_t one_flush_ago(void) {
    int64_t ordering = shares_a_lease() ? TT_MAX(settings.flush_interval, 3 * TT_SECOND) : 0;
    return now() - settings.flush_interval - ordering - FLUSH_SLACK;
}

/* What happened before this time has been sent. After a gap, one flush holds all of the gap. */
static int64_t sent_up_to(const struct gap *gap) {
    return is_open(gap) ? gap->since : one_flush_ago();
}

int64_t sent_by_all_up_to(void) {
    return TT_MIN(sent_up_to(&gaps[0]), sent_up_to(&gaps[1]));
}

void set_duty(int64_t from, int64_t to, enum duty duty) {
    *TT_PUSH(periods) = (struct period){from, to, duty, ALL_FACTS};
}

/* Removals from a little before `from` were not yet noticed by then, so they share its fate. */
static void allow(int64_t from, int64_t to, enum duty duty) {
    set_duty(from, to, duty);
    *TT_PUSH(periods) = (struct period){from - REMOVAL_DELAY, to, duty, REMOVALS};
}

static void raise_duty(struct gap *gap, enum duty duty) {
    gap->duty = TT_MAX(gap->duty, duty);
}

static void settle(struct gap *gap) {
    /* "After an outage longer than --max-catch-up [...], tasktally takes a silent baseline." */
    if (gap->until - gap->since > MAX_CATCH_UP && !settings.two_copies)
        raise_duty(gap, MAY_COUNT);
    if (gap->duty != MUST_COUNT)
        allow(gap->since, gap->until, gap->duty);
    /* "If a running task's allocation is gone after a break in the stream, [...] nobody can tell
     * how the task ended." */
    if (gap->until > gap->since)
        *TT_PUSH(periods) = (struct period){gap->since - REMOVAL_DELAY, gap->until,
                                            MUST_COUNT_OR_ADMIT, ENDS_BY_REMOVAL};
    /* "If the token cannot list a namespace during a silent baseline, what happens there is not
     * counted until a list shows it." */
    if (gap->baseline_lacked_namespace)
        *TT_PUSH(periods) =
            (struct period){gap->since - REMOVAL_DELAY, gap->until, MAY_COUNT, HIDDEN_FACTS};
    gap->baseline_lacked_namespace = false;
    gap->duty = MUST_COUNT;
    gap->since = gap->until;
    gap->had_an_end = false;
    gap->causes = 0;
}

/*
 * While both copies are in a gap, each learns from lists, and a new holder cannot tell what the
 * old one sent. It must then say what it drops, unless a process took what it knew to its grave.
 */
static void allow_for_overlap(void) {
    if (!is_open(&gaps[0]) || !is_open(&gaps[1]))
        return;
    for (int i = 0; i < MAX_COPIES; i++)
        raise_duty(&gaps[i],
                   gaps[0].had_an_end || gaps[1].had_an_end ? MAY_COUNT : MUST_COUNT_OR_ADMIT);
}

void gap_open(struct copy *copy) {
    struct gap *gap = gap_of(copy);
    if (!is_open(gap)) {
        settle(gap);
        gap->since = one_flush_ago();
    }
    gap->faults++;
    gap->causes++;
    allow_for_overlap();
}

void gap_close(struct copy *copy, int64_t recovery_time) {
    struct gap *gap = gap_of(copy);
    gap->faults--;
    gap->until = TT_MAX(gap->until, now() + recovery_time);
}

/* A silent baseline "learns the cluster's state and counts nothing". */
static void poll_readiness(void *context) {
    struct copy *copy = context;
    struct gap *gap = gap_of(copy);
    if (!copy->process)
        return;
    if (now() < copy->process->paused_until || process_get(copy->process, "/readyz", NULL) != 200) {
        schedule(&gap->ready_poll, READY_POLL);
        return;
    }
    /* "If that clock is set forward [...], a short stop can pass for a long one." */
    if (gap->outage_gain && now() - gap->since + gap->outage_gain > MAX_CATCH_UP - TT_MINUTE)
        gap->baseline_since = TT_MIN(gap->baseline_since, gap->since);
    if (gap->baseline_since == NEVER)
        return;
    /* With a second copy in view, one copy's baseline hides nothing. */
    if (!settings.two_copies || gap->baseline_since == 0)
        allow(gap->baseline_since, now(), MAY_COUNT);
    gap->baseline_lacked_namespace |= api.hidden_namespace != NO_NAMESPACE;
    gap->baseline_since = NEVER;
}

void allow_for_clock_step(struct copy *copy, int64_t step) {
    struct gap *gap = gap_of(copy);
    if (gap->clock_stepped_at < sent_up_to(gap) - CONTACT_DELAY)
        gap->clock_gain = 0;
    gap->clock_gain += TT_MAX(step, 0);
    gap->clock_stepped_at = now();
}

void allow_for_start(struct copy *copy) {
    struct gap *gap = gap_of(copy);
    gap->outage_gain = gap->clock_stepped_at >= gap->since - CONTACT_DELAY ? gap->clock_gain : 0;
    gap->ready_poll.fire = poll_readiness;
    gap->ready_poll.context = copy;
    if (gap->baseline_since != NEVER || gap->outage_gain)
        schedule(&gap->ready_poll, READY_POLL);
}

/* Since when counts may be waiting for the receiver, or NEVER. */
static int64_t waiting_since(void) {
    bool reconnecting = receiver_up_since && now() < receiver_up_since + FLUSH_SLACK;
    return receiver_is_down || reconnecting ? receiver_down_since : NEVER;
}

void allow_for_receiver(bool is_down) {
    if (is_down)
        receiver_down_since = TT_MIN(waiting_since(), sent_by_all_up_to());
    else
        receiver_up_since = now();
    /* A holder whose lease ends meanwhile gives up what waits, and says so. */
    if (!is_down && settings.two_copies && gaps_end_at() > receiver_down_since)
        allow(receiver_down_since, now() + FLUSH_SLACK, MUST_COUNT_OR_ADMIT);
}

/*
 * The holder records a flush in the lock before it sends it, and must say so if that is not
 * confirmed in time. It may also win the lock back before it has caught up.
 */
void allow_for_losing_the_lock(struct copy *copy) {
    if (!settings.two_copies)
        return;
    if (lock_holder() == copy) {
        raise_duty(gap_of(copy), MUST_COUNT_OR_ADMIT);
        gap_of(copy)->cut_off_at = now();
    }
    if (waiting_since() != NEVER)
        allow(waiting_since(), now(), MUST_COUNT_OR_ADMIT);
}

/*
 * "The leader's stream misses changes, and it stops leading before a resync finds them." That takes
 * two causes, of which a stop may be one. It spares all that happened after the last write.
 */
void allow_for_release(struct copy *holder, int64_t last_write_at) {
    struct gap *gap = gap_of(holder);
    bool is_stopping = holder->process && holder->process->signalled;
    if (is_open(gap) && gap->causes + is_stopping > 1 && last_write_at > gap->since)
        set_duty(gap->since, last_write_at, MAY_COUNT);
}

void allow_for_end(const struct process *process) {
    struct copy *copy = process->copy;
    struct gap *gap = gap_of(copy);
    int64_t unsent_since = sent_up_to(gap);
    /* A kill -9 "loses at most one flush, plus any counts that were waiting for a receiver that was
     * down". A Lease tells the next leader of that flush. */
    if (process->crashed && (!settings.two_copies || lock_holder() == copy))
        allow(unsent_since, now(),
              shares_a_lease() && !any_copy_is_in_gap() ? MUST_COUNT_OR_ADMIT : MAY_COUNT);
    if (waiting_since() != NEVER)
        allow(waiting_since(), now(), MAY_COUNT);
    if (settings.two_copies && is_open(gap) && !is_open(other_gap(copy)))
        allow(unsent_since, now(), MUST_COUNT_OR_ADMIT);
    /* Of an unconfirmed flush, "a leader that is stopped first can only log it". */
    if (is_open(gap) && gap->cut_off_at > gap->since && lock_holder() == copy)
        allow(gap->since, gap->cut_off_at + FLUSH_SLACK, MAY_COUNT);
    /* "If it finds FILE.behind at a start, it takes a silent baseline", as it does with no file. */
    if (!settings.state || disk_is_marked_behind(copy))
        gap->baseline_since = TT_MIN(gap->baseline_since, unsent_since);
    gap_open(copy);
    gap->had_an_end = true;
    allow_for_overlap();
}

/* When "the index goes back in two checks in a row", it "takes a new silent baseline". */
void allow_for_restore(void) {
    for (int i = 0; i < copy_count(); i++)
        raise_duty(&gaps[i], MAY_COUNT);
}

/* "If new work has hidden both signs by then, the allocations that the restore removed count as
 * destroyed." */
void allow_for_unnoticed_restore(struct allocation *vanished) {
    for (int i = 0; i < task_count(vanished); i++) {
        ledger_record(vanished, i, COUNT_COMPLETE)->duty = MAY_COUNT;
        ledger_record(vanished, i, COUNT_DESTROY)->duty = MAY_COUNT;
    }
    ledger_record(vanished, WHOLE_ALLOCATION, COUNT_ALLOC_DESTROY)->duty = MAY_COUNT;
}

/* Steps back through the allocation's facts that a copy may have missed. Start with NULL. */
static struct fact *unseen_fact_before(struct fact *fact, const struct allocation *allocation) {
    size_t count;
    struct fact *facts = ledger_facts(&count);
    if (!any_copy_is_in_gap())
        return NULL;
    int64_t since = sent_by_all_up_to();
    for (size_t i = fact ? (size_t)(fact - facts) : count; i && facts[i - 1].time >= since; i--)
        if (facts[i - 1].allocation == allocation->serial)
            return &facts[i - 1];
    return NULL;
}

/*
 * "After a break in the stream, it counts everything that the cluster still remembers." The removal
 * itself is still owed, unless the allocation was "created and garbage-collected while tasktally is
 * blind".
 */
void allow_for_removal(const struct allocation *allocation) {
    bool was_known = allocation->created_at < sent_by_all_up_to();
    for (struct fact *fact = NULL; (fact = unseen_fact_before(fact, allocation));)
        if (!fact->is_removal || fact->counter == COUNT_COMPLETE || !was_known)
            fact->duty = TT_MAX(fact->duty, MAY_COUNT);
}

/* "Nor is task.lost counted for an allocation that was lost in that time and is no longer lost at
 * the next resync." */
void allow_for_healed_loss(const struct allocation *allocation) {
    for (struct fact *fact = NULL; (fact = unseen_fact_before(fact, allocation));)
        if (fact->counter == COUNT_LOST)
            fact->duty = TT_MAX(fact->duty, MAY_COUNT);
}

/* "If a record cannot be read during a silent baseline, what its allocation does is not counted
 * until it can." */
void allow_for_damaged_record(const struct copy *reader, const struct allocation *allocation) {
    if (gap_of(reader)->baseline_since != NEVER)
        *TT_PUSH(missed_by_baseline) = allocation->serial;
}

static bool is_in_scope(const struct fact *fact, enum scope scope) {
    switch (scope) {
    case REMOVALS:
        return fact->is_removal;
    case ENDS_BY_REMOVAL:
        return fact->is_removal && fact->counter == COUNT_COMPLETE;
    case HIDDEN_FACTS:
        return fact->namespace == HIDEABLE_NAMESPACE;
    default:
        return true;
    }
}

void apply_allowances(void) {
    for (int i = 0; i < copy_count(); i++)
        settle(&gaps[i]);
    /* A removal has no index of its own, so even long after a handover the holder may be unable to
     * tell whether it was sent. It must then say that it drops it. */
    if (settings.two_copies && !settings.kubernetes)
        *TT_PUSH(periods) = (struct period){0, now(), MUST_COUNT_OR_ADMIT, REMOVALS};
    size_t count;
    struct fact *facts = ledger_facts(&count);
    for (size_t i = 0; i < periods.count; i++) {
        const struct period *period = &periods.items[i];
        for (size_t f = 0; f < count; f++)
            if (facts[f].time >= period->from && facts[f].time <= period->to &&
                is_in_scope(&facts[f], period->scope))
                facts[f].duty = TT_MAX(facts[f].duty, period->duty);
    }
    for (size_t i = 0; i < missed_by_baseline.count; i++)
        for (size_t f = 0; f < count; f++)
            if (facts[f].allocation == missed_by_baseline.items[i])
                facts[f].duty = TT_MAX(facts[f].duty, MAY_COUNT);
    periods.count = missed_by_baseline.count = 0;
}
