#include "core/blame/outliers.h"

#include "core/blame/culprits.h"
#include "core/blame/explanation.h"

#include <stdlib.h>

/* If more units than this are removed in one window, the oldest of their trials go early. */
enum { MAX_KEPT = 1 << 17 };
enum { BATCH = 128 };

/* The state file holds these topics. */
static const char bad_node[] = "bad node", bad_domain[] = "bad domain", forgiven[] = "forgiven";

struct tt_outliers {
    uint32_t window;
    struct tt_kv *kv;
    struct tt_domains domains;
    TT_VECTOR(struct tt_trial) kept; /* of removed units; each holds its node and job */

    /* The evaluation in hand. */
    uint32_t round, now, since;
    struct tt_tally tally;
    struct tt_trial batch[BATCH];
    size_t batched;
};

struct tt_outliers *tt_outliers_new(int64_t window, const char *const domain_keys[TT_DOMAIN_KINDS],
                                    struct tt_kv *kv) {
    struct tt_outliers *outliers = tt_alloc(sizeof *outliers);
    outliers->window = tt_trial_second(window);
    outliers->kv = kv;
    memcpy(outliers->domains.keys, domain_keys, sizeof outliers->domains.keys);
    return outliers;
}

void tt_outliers_free(struct tt_outliers *outliers) {
    tt_domains_free(&outliers->domains);
    free(outliers->kept.items);
    free(outliers);
}

struct tt_domains *tt_outliers_domains(struct tt_outliers *outliers) {
    return &outliers->domains;
}

static uint32_t before(uint32_t second, uint32_t span) {
    return second - TT_MIN(second, span);
}

static void hold(const struct tt_trial *trial, int change) {
    tt_subject_hold(&(struct tt_subject){.job = trial->job, .node = trial->node}, change);
}

/* Drops the kept trials before the place `first`, and those older than `since`. */
static void expire(struct tt_outliers *outliers, size_t first, uint32_t since) {
    size_t count = 0;
    for (size_t i = 0; i < outliers->kept.count; i++) {
        const struct tt_trial *trial = &outliers->kept.items[i];
        if (i < first || trial->at < since)
            hold(trial, -1);
        else
            outliers->kept.items[count++] = *trial;
    }
    outliers->kept.count = count;
}

void tt_outliers_keep(struct tt_outliers *outliers, const struct tt_unit *unit, int64_t now) {
    struct tt_trial trial;
    uint32_t since = before(tt_trial_second(now), outliers->window);
    if (!tt_trial_of(unit, since, &trial))
        return;
    trial.running = false;
    if (outliers->kept.count == MAX_KEPT)
        expire(outliers, MAX_KEPT / 4, since);
    *TT_PUSH(outliers->kept) = trial;
    hold(&trial, 1);
}

void tt_outliers_begin(struct tt_outliers *outliers, struct tt_directory *directory, int64_t now) {
    outliers->round++;
    outliers->now = tt_trial_second(now);
    outliers->since = before(outliers->now, outliers->window);
    tt_tally_begin(&outliers->tally, directory, &outliers->domains, outliers->since,
                   before(outliers->now, outliers->window / 6));
    expire(outliers, 0, outliers->since);
    tt_tally_add(&outliers->tally, outliers->kept.items, outliers->kept.count);
}

static void add_batch(struct tt_outliers *outliers) {
    tt_tally_add(&outliers->tally, outliers->batch, outliers->batched);
    outliers->batched = 0;
}

void tt_outliers_consider(struct tt_outliers *outliers, const struct tt_unit *unit) {
    outliers->batched += tt_trial_of(unit, outliers->since, &outliers->batch[outliers->batched]);
    if (outliers->batched == BATCH)
        add_batch(outliers);
}

/* The last evaluation may have been an earlier process's, so its flags come from what is saved. */
static void recall_flags(struct tt_outliers *outliers) {
    for (size_t i = 0; i < outliers->tally.nodes.count; i++) {
        struct tt_node *node = outliers->tally.nodes.items[i].node;
        node->verdict.flagged = tt_kv_find(outliers->kv, bad_node, tt_table_key(node));
    }
    TT_EACH (struct tt_domain, domain, &outliers->domains.table)
        domain->verdict.flagged = tt_kv_find(outliers->kv, bad_domain, tt_table_key(domain));
}

static void save(struct tt_outliers *outliers, const char *topic, const void *subject,
                 uint32_t value) {
    if (value)
        tt_kv_set(outliers->kv, topic, tt_table_key(subject), value)->seen_in = outliers->round;
}

static void save_verdicts(struct tt_outliers *outliers) {
    for (size_t i = 0; i < outliers->tally.nodes.count; i++) {
        const struct tt_node_tally *node = &outliers->tally.nodes.items[i];
        save(outliers, bad_node, node->node, node->node->verdict.flagged);
        if (node->forgiven_up_to >= outliers->since)
            save(outliers, forgiven, node->node, node->forgiven_up_to);
    }
    TT_EACH (struct tt_domain, domain, &outliers->domains.table)
        save(outliers, bad_domain, domain, domain->verdict.flagged);
    TT_EACH (struct tt_kv_pair, pair, &outliers->kv->table)
        if ((tt_kv_is_about(pair, bad_node) || tt_kv_is_about(pair, bad_domain) ||
             tt_kv_is_about(pair, forgiven)) &&
            pair->seen_in != outliers->round)
            tt_kv_remove(outliers->kv, pair);
}

static bool is_blamed(const struct tt_node_tally *node) {
    bool blamed = node->node->verdict.flagged;
    for (unsigned kind = 0; kind < TT_DOMAIN_KINDS; kind++)
        blamed |= node->domains[kind] && node->domains[kind]->verdict.flagged;
    return blamed;
}

/* Silence alone proves nothing, since a bad node soon has nothing left to fail. */
static bool is_well_again(const struct tt_outliers *outliers, const struct tt_node_tally *node) {
    return node->failures && node->failed_at < before(outliers->now, outliers->window / 3) &&
           (2 * node->running_again >= node->failures || node->proven_at[1] > node->failed_at);
}

/* Its old failures stay forgiven, or else one more by chance would raise the flag again. */
static bool forgive(struct tt_outliers *outliers) {
    bool any = false;
    for (size_t i = 0; i < outliers->tally.nodes.count; i++) {
        struct tt_node_tally *node = &outliers->tally.nodes.items[i];
        if (is_well_again(outliers, node) && is_blamed(node)) {
            node->forgiven_up_to = node->failed_at;
            any = true;
        }
    }
    return any;
}

static void judge(struct tt_outliers *outliers) {
    tt_tally_sum(&outliers->tally);
    recall_flags(outliers);
    tt_culprits_find(&outliers->tally, &outliers->domains);
}

void tt_outliers_conclude(struct tt_outliers *outliers) {
    add_batch(outliers);
    for (size_t i = 0; i < outliers->tally.nodes.count; i++) {
        struct tt_node_tally *node = &outliers->tally.nodes.items[i];
        node->node->busy |= node->successes || node->failed_trials.count;
        /* A time that lies ahead was saved before the clock was set back. */
        int64_t up_to = tt_kv_get(outliers->kv, forgiven, tt_table_key(node->node));
        node->forgiven_up_to = up_to > 0 && up_to < outliers->now ? (uint32_t)up_to : 0;
    }
    judge(outliers);
    if (forgive(outliers))
        judge(outliers);
    tt_explain_verdicts(&outliers->tally, &outliers->domains);
    save_verdicts(outliers);
    tt_tally_free(&outliers->tally);
}
