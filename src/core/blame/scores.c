#include "core/blame/scores.h"

#include "core/blame/job_rates.h"
#include "core/blame/like_work.h"
#include "core/blame/timing.h"

#include <math.h>
#include <stdlib.h>

enum { HARM_COUNT = 8, BROKEN_JOBS_HEARD = 2, FAILURES_BESIDE_OLD_COPIES = 3 };

/* A bad node makes some share of its trials fail, beside those that would fail anyway. */
static const struct {
    double harm, likelihood;
} harms[HARM_COUNT] = {{0.05, 0.03}, {0.1, 0.04}, {0.2, 0.06}, {0.35, 0.07},
                       {0.5, 0.08},  {0.7, 0.06}, {0.9, 0.06}, {0.995, 0.6}};

/*
 * No two nodes are quite alike, and with enough trials a trifle would be proof. So a mild harm has
 * to beat a node that fails this much more than the others. A node's first few failures are exempt.
 */
static const double mild_harm = 0.35, tolerated_ratio = 1.5, exempt_failures = 10;

/*
 * One job can be at odds with one node, so its further failures there must beat these odds before
 * they count. Each other job that fails there too takes the square root of the odds.
 */
static const double odds_against_one_job = 1e6;

/* The share of bad nodes in a bad domain, and in any other. */
static const double bad_inside = 0.95, bad_by_chance = 0.01;

static const double silent_node = 0.01; /* a log ratio, just enough to break a tie */

/* This sets the scale, so that a score of 3 gives the rates in docs/internals/outliers.md. */
static const double scale = 3;

/* For each harm, the log of how much likelier some trials are with it than without it. */
struct evidence {
    double at[HARM_COUNT];
};

/* What one job's failures on one node say. */
struct cell_evidence {
    struct evidence all, first; /* of all those failures, and of one */
    double tolerance;           /* what a tolerably worse node would explain of them */
};

/* The evidence of several cells. */
struct sum {
    struct evidence all;
    struct evidence repeats; /* the most that one job's further failures have added */
    double tolerance;
    uint32_t failures, jobs;
};

/* A bad node harms all that it runs, or else only what it starts. The better fit is taken. */
enum fault { OF_ALL, OF_STARTS, FAULTS };

struct charge {
    struct evidence of[FAULTS];
    double unevenly[FAULTS]; /* for a domain: the log ratio if each node has a harm of its own */
    uint32_t failures, failed_starts;
};

/* All that a cell's evidence depends on. */
struct cell_key {
    uint32_t kind, here, elsewhere, successes;
    uint32_t least_percent; /* for an untried job, how often work like it fails; otherwise 0 */
};

struct remembered {
    struct tt_entry entry; /* keyed by a cell_key */
    struct cell_evidence evidence;
};

struct scoring {
    const struct tt_tally *tally;
    struct tt_scores scores;
    struct tt_job_rates rates[TT_JOB_CLASSES];
    uint32_t *failures;     /* of each job, without those on the nodes that are left out */
    double successes_share; /* what the nodes that are not left out have of all successes */
    struct tt_like_work like;
    struct charge *domains;
    struct tt_table remembered; /* most cells are alike, so each kind is worked out once */
};

static void leave_out_failures(struct scoring *s, const struct tt_node_tally *node) {
    for (size_t nth = 0; nth < node->cell_count; nth++) {
        const struct tt_cell *cell = tt_tally_cell(s->tally, node, nth);
        s->failures[cell->job] -= cell->failures;
    }
}

/* Leaves out the trials on nodes of this standing or worse. */
static void leave_out(struct scoring *s, enum tt_standing worst) {
    const struct tt_tally *tally = s->tally;
    double all = 0, kept = 0;
    for (size_t i = 0; i < tally->jobs.count; i++)
        s->failures[i] = tally->jobs.items[i].failures;
    for (size_t i = 0; i < tally->nodes.count; i++) {
        const struct tt_node_tally *node = &tally->nodes.items[i];
        all += node->well->count;
        if (s->scores.standings[i] < worst)
            kept += node->well->count;
        else
            leave_out_failures(s, node);
    }
    /* Whose successes those nodes had is not known, so every job gives up the same share. */
    s->successes_share = all > 0 ? kept / all : 1;
}

static uint32_t kept_successes(const struct scoring *s, const struct tt_job_tally *job) {
    if (job->kind == TT_STARTS)
        return job->successes;
    bool are_too_young = job->is_untried && (job->spans & TT_SPANS_NODES);
    return are_too_young ? 0 : (uint32_t)lround(job->successes * s->successes_share);
}

static void learn_rates(struct scoring *s) {
    leave_out(s, TT_SUSPECT);
    for (size_t i = 0; i < s->tally->jobs.count; i++) {
        const struct tt_job_tally *job = &s->tally->jobs.items[i];
        if (s->failures[i] || kept_successes(s, job))
            tt_job_rates_add(&s->rates[job->kind], s->failures[i], kept_successes(s, job));
        if (s->tally->failed_starts && job->starts.recent && !job->of_starts)
            tt_job_rates_add(&s->rates[TT_STARTS], 0, job->starts.recent);
    }
    for (size_t kind = 0; kind < TT_JOB_CLASSES; kind++)
        tt_job_rates_learn(&s->rates[kind]);
}

static struct cell_evidence weigh_cell(const struct tt_job_rates *rates, struct cell_key key) {
    double before = tt_job_rates_log_chance(rates, key.elsewhere, key.successes);
    /* The chance that one more trial of this job fails, going by its other trials. */
    double rate = exp(tt_job_rates_log_chance(rates, key.elsewhere + 1.0, key.successes) - before);
    /* Each failure here also makes the job itself look worse, and so the next one likelier. */
    double by_the_job =
        tt_job_rates_log_chance(rates, (double)key.elsewhere + key.here, key.successes) - before;
    if (key.least_percent) {
        /* The rates of starts are learned from all reasons, so like work is the better guide. */
        bool has_no_guide = key.kind == TT_STARTS && !key.elsewhere;
        rate = fmax(has_no_guide ? 0 : rate, key.least_percent / 100.0);
        by_the_job = log(rate);
        key.here = 1;
    }
    struct cell_evidence evidence = {.tolerance = key.here * log(fmin(tolerated_ratio, 1 / rate))};
    for (size_t i = 0; i < HARM_COUNT; i++) {
        double by_either = log(rate + harms[i].harm * (1 - rate));
        evidence.first.at[i] = by_either - log(rate);
        evidence.all.at[i] = fmax(key.here * by_either - by_the_job, evidence.first.at[i]);
    }
    return evidence;
}

static const struct cell_evidence *evidence_of(struct scoring *s, const struct tt_cell *cell,
                                               bool is_left_out) {
    const struct tt_job_tally *job = &s->tally->jobs.items[cell->job];
    /* Old copies may be of another version, so they vouch for only a few new ones that fail. */
    uint32_t vouched_for = FAILURES_BESIDE_OLD_COPIES + cell->old_failures + job->new_successes;
    struct cell_key key = {.kind = job->kind,
                           .least_percent =
                               job->is_untried ? tt_like_work_percent(&s->like, cell) : 0,
                           .here = TT_MIN(cell->failures, vouched_for),
                           .elsewhere = s->failures[cell->job] - (is_left_out ? 0 : cell->failures),
                           .successes = kept_successes(s, job)};
    struct tt_text text = {(const char *)&key, sizeof key};
    struct remembered *remembered = tt_table_find(&s->remembered, text);
    if (!remembered) {
        remembered = tt_table_add(&s->remembered, text, sizeof *remembered);
        remembered->evidence = weigh_cell(&s->rates[job->kind], key);
    }
    return &remembered->evidence;
}

static void add_cell(struct sum *sum, const struct cell_evidence *cell, uint32_t failures) {
    for (size_t i = 0; i < HARM_COUNT; i++) {
        sum->all.at[i] += cell->all.at[i];
        sum->repeats.at[i] = TT_MAX(sum->repeats.at[i], cell->all.at[i] - cell->first.at[i]);
    }
    sum->tolerance += cell->tolerance;
    sum->failures += failures;
    sum->jobs++;
}

static struct evidence conclude(const struct sum *sum, uint32_t successes, double exempt) {
    struct evidence evidence = sum->all;
    double one_job = ldexp(log(odds_against_one_job), 1 - (int)sum->jobs);
    for (size_t i = 0; i < HARM_COUNT; i++) {
        evidence.at[i] += successes * log1p(-harms[i].harm);
        evidence.at[i] -= fmin(sum->repeats.at[i], one_job);
        if (harms[i].harm <= mild_harm)
            evidence.at[i] -= fmax(0, sum->tolerance - exempt * log(tolerated_ratio));
    }
    return evidence;
}

/* The log of the ratio, averaged over the harms. */
static double average(const struct evidence *evidence) {
    double most = -INFINITY, sum = 0;
    for (size_t i = 0; i < HARM_COUNT; i++)
        most = fmax(most, evidence->at[i]);
    for (size_t i = 0; i < HARM_COUNT; i++)
        sum += harms[i].likelihood * exp(evidence->at[i] - most);
    return most + log(sum);
}

/* Turns a log ratio for "it is bad" into that for "it is bad with this chance". */
static double mix(double log_ratio, double chance) {
    return log_ratio > 0 ? log_ratio + log(chance + (1 - chance) * exp(-log_ratio))
                         : log(chance * exp(log_ratio) + 1 - chance);
}

/* The sums are of the failures of what did start, and of the failures to start. */
static struct charge charge_of(const struct tt_node_tally *node, const struct sum sums[FAULTS],
                               double exempt) {
    uint32_t successes = node->well->count - node->lone_successes;
    struct charge charge = {.of = {conclude(&sums[OF_ALL], successes, exempt),
                                   conclude(&sums[OF_STARTS], node->good_starts, exempt)},
                            .failures = sums[OF_ALL].failures + sums[OF_STARTS].failures,
                            .failed_starts = sums[OF_STARTS].failures};
    /* The node may have broken after its last good run. That costs a guess among as many places. */
    bool may_be_sudden = sums[OF_ALL].failures && node->well->ended_at < node->first_failed_at;
    double earlier =
        may_be_sudden ? node->well->ended - TT_MIN(node->well->ended, node->lone_successes) : 0;
    for (size_t i = 0; i < HARM_COUNT; i++) {
        charge.of[OF_ALL].at[i] += fmax(0, charge.of[OF_STARTS].at[i]);
        if (earlier > 0)
            charge.of[OF_ALL].at[i] += fmax(0, -earlier * log1p(-harms[i].harm) - log1p(earlier));
    }
    return charge;
}

/*
 * A node that is bad might be so by chance. However bad it is, it therefore adds only a hundred to
 * one against its domain, and each node that is clearly well takes twenty to one away.
 */
static struct charge charge_on_domain(const struct scoring *s, const struct tt_node_tally *node,
                                      const struct sum sums[FAULTS]) {
    struct charge charge = charge_of(node, sums, 0);
    /* Waits show on few nodes at first. Of two domains that hold them all, the smaller is meant. */
    double silence = sums[OF_STARTS].failures ? 0 : silent_node;
    for (size_t fault = 0; fault < (s->tally->failed_starts ? FAULTS : OF_STARTS); fault++) {
        double own = average(&charge.of[fault]), by_chance = mix(own, bad_by_chance);
        by_chance += fault == OF_STARTS ? silence : 0;
        charge.unevenly[fault] = mix(own, bad_inside) - by_chance;
        for (size_t i = 0; i < HARM_COUNT; i++)
            charge.of[fault].at[i] = mix(charge.of[fault].at[i], bad_inside) - by_chance;
    }
    return charge;
}

static void add_charge(struct charge *sum, const struct charge *charge) {
    for (size_t fault = 0; fault < FAULTS; fault++) {
        sum->unevenly[fault] += charge->unevenly[fault];
        for (size_t i = 0; i < HARM_COUNT; i++)
            sum->of[fault].at[i] += charge->of[fault].at[i];
    }
    sum->failures += charge->failures;
    sum->failed_starts += charge->failed_starts;
}

static double ratio_of(const struct charge *charge, enum fault fault) {
    double evenly = average(&charge->of[fault]);
    return charge->unevenly[fault] > 0 ? fmax(evenly, charge->unevenly[fault] - log(2)) : evenly;
}

static double score_of(const struct charge *charge, size_t suspects) {
    if (charge->failures < TT_LEAST_FAILURES)
        return -INFINITY;
    double ratio = ratio_of(charge, OF_ALL);
    if (charge->failed_starts >= TT_LEAST_FAILURES)
        ratio = fmax(ratio, ratio_of(charge, OF_STARTS));
    return ratio / log(10) + log10(scale / (double)suspects);
}

/* Adds up the node's failures: those that bear on one of its domains, or for NULL on itself. */
static void sum_cells(struct scoring *s, size_t number, const struct tt_domain *domain,
                      struct sum sums[FAULTS]) {
    const struct tt_node_tally *node = &s->tally->nodes.items[number];
    sums[OF_ALL] = sums[OF_STARTS] = (struct sum){0};
    tt_like_work_turn_to(&s->like, number, domain);
    uint32_t span = domain ? 1U << domain->kind : 0;
    bool is_left_out = s->scores.standings[number] >= TT_CULPRIT;
    unsigned broken_jobs = 0;
    for (size_t nth = 0; nth < node->cell_count; nth++) {
        const struct tt_cell *cell = tt_tally_cell(s->tally, node, nth);
        const struct tt_job_tally *job = &s->tally->jobs.items[cell->job];
        if ((job->spans & span) != span || (job->kind == TT_OTHER_JOBS && job->is_untried) ||
            tt_like_work_has_rival(&s->like, cell))
            continue;
        /* Jobs that fail wherever they run may have one cause, so they must not add up to proof. */
        bool is_broken =
            !job->successes && s->failures[cell->job] > (is_left_out ? 0 : cell->failures);
        if (is_broken && (job->kind == TT_STARTS || ++broken_jobs > BROKEN_JOBS_HEARD))
            continue;
        add_cell(&sums[job->kind == TT_STARTS ? OF_STARTS : OF_ALL],
                 evidence_of(s, cell, is_left_out), cell->failures);
    }
}

/* Only the failures of jobs that do well elsewhere are asked when they came. */
static double timing_of(struct scoring *s, size_t number) {
    const struct tt_node_tally *node = &s->tally->nodes.items[number];
    struct tt_timing timing = {0};
    for (size_t nth = 0; nth < node->cell_count; nth++) {
        const struct tt_cell *cell = tt_tally_cell(s->tally, node, nth);
        const struct tt_job_tally *job = &s->tally->jobs.items[cell->job];
        timing.all[cell->slice]++;
        if (cell->reason == TT_REASON_HEALTH) {
            timing.unhealthy++;
            timing.telling_unhealthy +=
                job->kind == TT_STARTS ? !job->waits_widely : job->successes && !job->is_untried;
        }
        if (job->is_untried || job->kind == TT_STARTS)
            continue;
        const struct cell_evidence *evidence =
            evidence_of(s, cell, s->scores.standings[number] >= TT_CULPRIT);
        timing.telling[cell->slice] += evidence->first.at[HARM_COUNT - 1] > -log(TT_UNTRIED_RATE);
    }
    return tt_timing_gain(&timing, s->tally);
}

static void score_node(struct scoring *s, size_t number, size_t suspects) {
    const struct tt_node_tally *node = &s->tally->nodes.items[number];
    struct sum sums[FAULTS];
    sum_cells(s, number, NULL, sums);
    struct charge own = charge_of(node, sums, exempt_failures);
    s->scores.nodes[number] = score_of(&own, suspects);
    if (node->cell_count >= TT_LEAST_FAILURES)
        s->scores.nodes[number] += timing_of(s, number);
    if (s->scores.standings[number] == TT_IN_BAD_DOMAIN ||
        s->tally->possible_spans == TT_SPANS_NODES)
        return;
    uint32_t spanned_by_all = UINT32_MAX;
    for (size_t nth = 0; nth < node->cell_count; nth++) {
        const struct tt_cell *cell = tt_tally_cell(s->tally, node, nth);
        uint32_t of_need = s->tally->needs[cell->need].spans;
        spanned_by_all &= s->tally->jobs.items[cell->job].spans & (of_need ? of_need : UINT32_MAX);
    }
    struct charge usual = charge_on_domain(s, node, sums);
    for (unsigned kind = 0; kind < TT_DOMAIN_KINDS; kind++) {
        if (!node->domains[kind] || !(s->tally->possible_spans & 1U << kind))
            continue;
        struct charge charge = usual;
        /* A job that runs only here says nothing about a domain. A need felt only here does. */
        if (!(spanned_by_all & 1U << kind)) {
            sum_cells(s, number, node->domains[kind], sums);
            charge = charge_on_domain(s, node, sums);
        }
        add_charge(&s->domains[node->domains[kind]->number], &charge);
    }
}

void tt_scores_compute(const struct tt_tally *tally, const struct tt_domains *domains,
                       struct tt_scores scores) {
    size_t domain_count = tt_table_count(&domains->table), busy_nodes = 0;
    struct scoring *s = tt_alloc(sizeof *s);
    s->tally = tally;
    s->scores = scores;
    s->failures = tt_alloc(tally->jobs.count * sizeof *s->failures);
    s->domains = tt_alloc(domain_count * sizeof *s->domains);
    learn_rates(s);
    leave_out(s, TT_CULPRIT);
    tt_like_work_begin(&s->like, tally, &s->scores);
    for (size_t i = 0; i < tally->nodes.count; i++)
        busy_nodes += tally->nodes.items[i].well->count || tally->nodes.items[i].failures;
    for (size_t i = 0; i < tally->nodes.count; i++) {
        const struct tt_node_tally *node = &tally->nodes.items[i];
        score_node(s, i, busy_nodes);
        /* By the chain rule, the ratio for all its nodes is that of each against the later ones. */
        if (tt_scores_accuse(&scores, node) && scores.standings[i] < TT_CULPRIT)
            leave_out_failures(s, node);
    }
    TT_EACH (const struct tt_domain, domain, &domains->table)
        scores.domains[domain->number] =
            score_of(&s->domains[domain->number], tt_domains_suspects(domains, domain));
    free(s->failures);
    tt_like_work_end(&s->like);
    free(s->domains);
    tt_table_clear(&s->remembered);
    free(s);
}
