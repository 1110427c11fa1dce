#include "core/blame/tally.h"

#include <stdlib.h>

/*
 * A start vouches for those that failed only if it was tried no earlier than they were, since a
 * registry may have gone away in between. Starts that are this many seconds apart count as
 * together. Where the failures are all on one node, a somewhat earlier start will do.
 */
enum { TOGETHER = 30, SHORTLY_BEFORE = 180 };

static enum tt_job_class kind_of(const struct tt_job *job) {
    bool service = job->kind == TT_JOB_SERVICE || job->kind == TT_JOB_SYSTEM;
    return service ? TT_SERVICES : TT_OTHER_JOBS;
}

void tt_tally_begin(struct tt_tally *tally, const struct tt_directory *directory,
                    struct tt_domains *domains, uint32_t now, uint32_t window) {
    *tally = (struct tt_tally){.possible_spans = TT_SPANS_NODES, .now = now, .window = window};
    TT_EACH (const struct tt_job, job, &directory->jobs)
        *TT_PUSH(tally->jobs) = (struct tt_job_tally){.job = job,
                                                      .kind = kind_of(job),
                                                      .oldest_success = UINT32_MAX,
                                                      .shortest_run = UINT32_MAX};
    tally->well = tt_alloc(tt_table_count(&directory->nodes) * sizeof *tally->well);
    tt_domains_begin(domains);
    TT_EACH (const struct tt_node, node, &directory->nodes) {
        struct tt_node_tally *added = TT_PUSH(tally->nodes);
        *added = (struct tt_node_tally){.node = node, .well = &tally->well[tally->nodes.count - 1]};
        for (unsigned kind = 0; kind < TT_DOMAIN_KINDS; kind++) {
            added->domains[kind] = tt_domains_join(domains, kind, node);
            if (added->domains[kind] != tally->nodes.items->domains[kind])
                tally->possible_spans |= 1U << kind;
        }
    }
    tt_domains_end(domains);
}

static uint32_t spans_between(const struct tt_tally *tally, uint32_t node, uint32_t other) {
    if (node == other)
        return 0;
    uint32_t spans = TT_SPANS_NODES;
    for (unsigned kind = 0; kind < TT_DOMAIN_KINDS; kind++)
        if (tally->nodes.items[node].domains[kind] != tally->nodes.items[other].domains[kind])
            spans |= 1U << kind;
    return spans;
}

static void widen_span(struct tt_tally *tally, struct tt_job_tally *job, uint32_t node) {
    if (job->successes + job->failures == 0 && !job->of_starts)
        job->first_node = node;
    if (job->spans != tally->possible_spans)
        job->spans |= spans_between(tally, node, job->first_node);
}

static bool is_within(const struct tt_tally *tally, uint32_t time, uint32_t span) {
    return (uint64_t)time + span >= tally->now;
}

static void add_start(struct tt_starts *starts, uint32_t tried_at, uint32_t recent) {
    starts->recent += recent;
    if (tried_at <= starts->newest[TT_STARTS_KEPT - 1])
        return;
    /* Those before its place stay, and the rest move down. This needs no branch. */
    for (size_t i = TT_STARTS_KEPT - 1; i > 0; i--)
        starts->newest[i] = TT_MAX(starts->newest[i], TT_MIN(starts->newest[i - 1], tried_at));
    starts->newest[0] = TT_MAX(starts->newest[0], tried_at);
}

/* It is exact while they are few, which is when one more or less matters. */
static uint32_t starts_since(const struct tt_starts *starts, uint32_t time, uint32_t slack) {
    uint32_t count = 0;
    while (count < TT_STARTS_KEPT && starts->newest[count] > time - TT_MIN(time, slack))
        count++;
    return count < TT_STARTS_KEPT ? count : TT_MAX(count, starts->recent);
}

/* Gives the place of the job's second tally. Pointers to jobs' tallies do not outlast it. */
static uint32_t add_failed_start(struct tt_tally *tally, const struct tt_trial *trial) {
    if (!tally->jobs.items[trial->job->number].of_starts) {
        tally->jobs.items[trial->job->number].of_starts = (uint32_t)tally->jobs.count;
        *TT_PUSH(tally->jobs) = (struct tt_job_tally){.job = trial->job,
                                                      .kind = TT_STARTS,
                                                      .first_node = trial->node->number,
                                                      .first_wait = trial->tried_at};
    }
    uint32_t place = tally->jobs.items[trial->job->number].of_starts;
    struct tt_job_tally *starts = &tally->jobs.items[place];
    starts->first_wait = TT_MIN(starts->first_wait, trial->tried_at);
    starts->waits_widely |= starts->first_node != trial->node->number;
    return place;
}

static void add_success(const struct tt_tally *tally, struct tt_job_tally *job,
                        struct tt_successes *well, const struct tt_trial *trial) {
    job->successes++;
    job->new_successes += is_within(tally, trial->at, tally->window);
    job->oldest_success = TT_MIN(job->oldest_success, trial->running ? trial->at : 0);
    well->count++;
    if (!trial->running) {
        well->ended++;
        well->ended_at = TT_MAX(well->ended_at, trial->at);
    }
    bool has_lasted = !trial->running || (uint64_t)trial->at + tally->window / 6 <= tally->now;
    if (trial->at > well->proven_at[1] && has_lasted) {
        well->proven_at[1] = TT_MIN(trial->at, well->proven_at[0]);
        well->proven_at[0] = TT_MAX(trial->at, well->proven_at[0]);
    }
}

static void add_trial(struct tt_tally *tally, const struct tt_trial *trial) {
    struct tt_job_tally *job = &tally->jobs.items[trial->job->number];
    struct tt_node_tally *node = &tally->nodes.items[trial->node->number];
    struct tt_successes *well = &tally->well[trial->node->number];
    widen_span(tally, job, trial->node->number);
    if (!trial->cannot_start && trial->tried_at && !trial->was_old) {
        bool is_recent = is_within(tally, trial->at, tally->window / 3);
        add_start(&job->starts, trial->tried_at, is_recent);
        add_start(&well->starts, trial->tried_at, is_recent);
    }
    if (!trial->failure) {
        add_success(tally, job, well, trial);
        return;
    }
    if (!trial->cannot_start) {
        job->failures++;
        job->shortest_run = TT_MIN(job->shortest_run, trial->ran_for);
    }
    tally->failed_trials++;
    *TT_PUSH(node->failed_trials) = (struct tt_failed_trial){
        .job = trial->cannot_start ? add_failed_start(tally, trial) : trial->job->number,
        .at = trial->at,
        .tried_at = trial->tried_at,
        .reason = trial->failure,
        .has_recovered = trial->running || trial->reran_for > tally->window / 6 / TT_RERUN_STEP,
        .is_mishap = !trial->is_repeat && (trial->running || trial->reran_for),
        .is_repeat = trial->is_repeat,
        .was_old = trial->was_old && !trial->cannot_start};
}

void tt_tally_add(struct tt_tally *tally, const struct tt_trial *trials, size_t count) {
    /* Thousands of nodes do not stay in the cache. Fetched together, they cost far less. */
    for (size_t i = 0; i < count; i++) {
        const struct tt_successes *well = &tally->well[trials[i].node->number];
        const struct tt_job_tally *job = &tally->jobs.items[trials[i].job->number];
        if (trials[i].failure)
            __builtin_prefetch(&tally->nodes.items[trials[i].node->number].failed_trials);
        __builtin_prefetch(well);
        __builtin_prefetch(&well->starts.newest[TT_STARTS_KEPT - 1]);
        __builtin_prefetch(job);
        __builtin_prefetch(&job->starts.newest[TT_STARTS_KEPT - 1]);
    }
    for (size_t i = 0; i < count; i++)
        add_trial(tally, &trials[i]);
}

uint8_t tt_tally_need(struct tt_tally *tally, struct tt_text host, bool adds) {
    uint64_t fingerprint = tt_text_fingerprint(host);
    size_t place = 0;
    while (place < tally->host_count && tally->hosts[place] != fingerprint)
        place++;
    if (place == tally->host_count && adds && host.len && place < TT_HOSTS)
        tally->hosts[tally->host_count++] = fingerprint;
    return place < tally->host_count ? (uint8_t)(TT_REASON_COUNT + place) : 0;
}

void tt_tally_note_need(struct tt_tally *tally, const struct tt_job *job, uint8_t need) {
    const struct tt_job_tally *user = &tally->jobs.items[job->number];
    /* A job that waited and then started, all on one node, shows only that the trouble is over. */
    if (!user->of_starts || (user->spans & TT_SPANS_NODES))
        tally->needs[need].served_at = TT_MAX(tally->needs[need].served_at, user->starts.newest[0]);
}

static bool counts(const struct tt_node_tally *node, const struct tt_failed_trial *failure,
                   uint32_t until) {
    return failure->at > node->forgiven_up_to && failure->at <= until;
}

/* Sets the node's failures to start against the starts that went well meanwhile. */
static void sum_waits(struct tt_tally *tally, struct tt_node_tally *node, uint32_t until) {
    const struct tt_starts *own = &node->well->starts;
    uint32_t waits = 0, first = UINT32_MAX, last = 0, in_a_row = 0, first_in_row = UINT32_MAX;
    for (size_t i = 0; i < node->failed_trials.count; i++) {
        const struct tt_failed_trial *failure = &node->failed_trials.items[i];
        if (!counts(node, failure, until) || tally->jobs.items[failure->job].kind != TT_STARTS)
            continue;
        waits++;
        first = TT_MIN(first, failure->tried_at);
        last = TT_MAX(last, failure->tried_at);
        if (failure->tried_at > own->newest[0]) {
            in_a_row++;
            first_in_row = TT_MIN(first_in_row, failure->tried_at);
        }
    }
    tally->failed_starts += waits;
    node->good_starts = own->recent;
    if (!last)
        return;
    /* If nearly all came after its last good start, the node may have broken since. */
    bool is_sudden = in_a_row >= TT_LEAST_FAILURES && in_a_row >= 3 * (waits - in_a_row);
    /* One copy that has waited for days must not bring in all the starts since then. */
    first = TT_MAX(is_sudden ? first_in_row : first, last - TT_MIN(last, tally->window));
    node->good_starts = is_sudden ? 0 : starts_since(own, first, TOGETHER);
    uint32_t all = starts_since(&tally->starts, first, SHORTLY_BEFORE);
    node->other_starts = all - TT_MIN(all, starts_since(own, first, SHORTLY_BEFORE));
    node->others_start = starts_since(&tally->starts, first, 0) > starts_since(own, first, 0);
}

static void sum_node(struct tt_tally *tally, struct tt_node_tally *node, uint32_t until) {
    node->first_cell = (uint32_t)tally->cells.count;
    node->failures = node->mishaps = node->running_again = node->failed_at = node->lone_successes =
        0;
    node->lone_services = (struct tt_record){0};
    node->first_failed_at = UINT32_MAX;
    bool has_let_off = false;
    for (size_t i = node->failed_trials.count; i--;) {
        const struct tt_failed_trial *failure = &node->failed_trials.items[i];
        if (!counts(node, failure, until))
            continue;
        struct tt_job_tally *job = &tally->jobs.items[failure->job];
        if (job->cell <= node->first_cell) {
            *TT_PUSH(tally->cells) = (struct tt_cell){.job = failure->job, .slice = TT_SLICES - 1};
            job->cell = (uint32_t)tally->cells.count;
        }
        struct tt_cell *cell = &tally->cells.items[job->cell - 1];
        cell->reason = TT_MAX(cell->reason, failure->reason); /* any is better than `unknown` */
        uint64_t age = tally->now - TT_MIN(tally->now, failure->at);
        cell->slice = (uint8_t)TT_MIN(cell->slice, age * TT_SLICES / tally->window);
        cell->failures++;
        cell->old_failures += failure->was_old;
        job->failures++;
        node->failures++;
        /* A batch run is not run again, so one that fails by chance is let off too. */
        bool is_let_off = job->kind == TT_OTHER_JOBS && !failure->is_repeat && !has_let_off;
        has_let_off |= is_let_off;
        node->mishaps += failure->is_mishap || is_let_off;
        node->running_again += failure->has_recovered;
        node->failed_at = TT_MAX(node->failed_at, failure->at);
        if (job->kind != TT_STARTS)
            node->first_failed_at = TT_MIN(node->first_failed_at, failure->at);
    }
    node->cell_count = (uint32_t)tally->cells.count - node->first_cell;
    sum_waits(tally, node, until);
}

static void sum_cell(struct tt_tally *tally, struct tt_cell *cell, uint32_t node) {
    const struct tt_job_tally *job = &tally->jobs.items[cell->job];
    tally->cells_in_slice[cell->slice]++;
    tally->unhealthy_cells += cell->reason == TT_REASON_HEALTH;
    if (job->kind != TT_STARTS)
        return;
    uint8_t host = tally->jobs.items[job->job->number].host;
    cell->need = host && tt_reason_is_fetch(cell->reason) ? host : cell->reason;
    tt_tally_note_need(tally, job->job, cell->need);
    struct tt_need *need = &tally->needs[cell->need];
    need->failed_starts += cell->failures;
    if (job->first_wait > need->newest_wait) {
        need->newest_wait = job->first_wait;
        need->newest_on = node;
    }
}

static void span_needs(struct tt_tally *tally, uint32_t number) {
    const struct tt_node_tally *node = &tally->nodes.items[number];
    for (size_t nth = 0; nth < node->cell_count; nth++) {
        const struct tt_cell *cell = tt_tally_cell(tally, node, nth);
        struct tt_need *need = &tally->needs[cell->need];
        if (cell->need &&
            need->newest_wait - tally->jobs.items[cell->job].first_wait < tally->window / 3)
            need->spans |= spans_between(tally, number, need->newest_on);
    }
}

static void sum_starts(const struct tt_tally *tally, struct tt_job_tally *starts) {
    const struct tt_job_tally *job = &tally->jobs.items[starts->job->number];
    starts->spans = job->spans;
    starts->successes = starts->new_successes = starts_since(
        &job->starts, starts->first_wait, starts->waits_widely ? TOGETHER : SHORTLY_BEFORE);
    starts->is_untried = !starts->successes || !(job->spans & TT_SPANS_NODES);
}

static void sum_runs(struct tt_tally *tally, struct tt_job_tally *job) {
    if (job->spans & TT_SPANS_NODES) {
        /* A job that dies after ten minutes seems to do well wherever it has just been moved. */
        job->is_untried = job->kind == TT_SERVICES && job->successes && job->failures &&
                          (uint64_t)job->oldest_success + job->shortest_run > tally->now;
        return;
    }
    job->is_untried = true;
    if (job->successes + job->failures == 0)
        return;
    struct tt_node_tally *node = &tally->nodes.items[job->first_node];
    if (job->kind != TT_SERVICES) {
        node->lone_successes += job->successes;
        return;
    }
    node->lone_services.successes += job->successes;
    node->lone_services.failures += job->failures;
    tally->lone_services.successes += job->successes;
    tally->lone_services.failures += job->failures;
}

void tt_tally_sum(struct tt_tally *tally, uint32_t until) {
    tally->cells.count = tally->failed_starts = tally->unhealthy_cells = 0;
    tally->lone_services = (struct tt_record){0};
    tally->starts = (struct tt_starts){0};
    for (size_t i = 0; i < tally->nodes.count; i++) {
        const struct tt_starts *starts = &tally->nodes.items[i].well->starts;
        for (size_t nth = 0; nth < TT_STARTS_KEPT; nth++)
            add_start(&tally->starts, starts->newest[nth], nth ? 0 : starts->recent);
    }
    for (size_t i = 0; i < tally->jobs.count; i++)
        tally->jobs.items[i].failures = tally->jobs.items[i].cell = 0;
    memset(tally->cells_in_slice, 0, sizeof tally->cells_in_slice);
    for (size_t i = 0; i < TT_NEEDS; i++)
        tally->needs[i] = (struct tt_need){.served_at = tally->needs[i].served_at};
    for (uint32_t i = 0; i < tally->nodes.count; i++) {
        sum_node(tally, &tally->nodes.items[i], until);
        for (size_t cell = tally->nodes.items[i].first_cell; cell < tally->cells.count; cell++)
            sum_cell(tally, &tally->cells.items[cell], i);
    }
    for (uint32_t i = 0; i < tally->nodes.count && tally->failed_starts; i++)
        span_needs(tally, i);
    for (size_t i = 0; i < tally->jobs.count; i++) {
        if (tally->jobs.items[i].kind == TT_STARTS)
            sum_starts(tally, &tally->jobs.items[i]);
        else
            sum_runs(tally, &tally->jobs.items[i]);
    }
}

void tt_tally_free(struct tt_tally *tally) {
    for (size_t i = 0; i < tally->nodes.count; i++) {
        free(tally->nodes.items[i].failed_trials.items);
        free(tally->nodes.items[i].verdict.explanation);
    }
    free(tally->jobs.items);
    free(tally->nodes.items);
    free(tally->well);
    free(tally->cells.items);
    *tally = (struct tt_tally){0};
}
