#include "tasktally/core/blame/outliers.h"

#include "core/blame/culprits.h"
#include "core/blame/explanation.h"
#include "tasktally/base/log.h"
#include "tasktally/core/cluster/hosts.h"

#include <stdlib.h>

enum { BATCH = 128 };

/* A node or a domain that is flagged, or whose failures up to some time are forgiven. */
struct record {
    struct tt_saved saved; /* keyed like it */
    int64_t flagged, forgiven_up_to;
    uint32_t round, flagged_at;
    bool is_logged;
};

static const struct tt_row_type node_type =
                                    TT_ROW_TYPE("node verdict", struct record, forgiven_up_to),
                                domain_type = TT_ROW_TYPE("domain verdict", struct record, flagged);

struct tt_outliers {
    struct tt_rows *of_nodes, *of_domains;
    struct tt_domains domains;
    bool has_seen_failures;

    /* The latest evaluation. */
    const struct tt_tracker *tracker;
    uint32_t round, now, since, window;
    size_t job_count;
    struct tt_tally tally;
    struct tt_trial batch[BATCH];
    size_t batched;
};

struct tt_outliers *tt_outliers_new(const char *const domain_keys[TT_DOMAIN_KINDS],
                                    struct tt_shelf *shelf) {
    struct tt_outliers *outliers = tt_alloc(sizeof *outliers);
    outliers->of_nodes = tt_shelf_open(shelf, &node_type);
    outliers->of_domains = tt_shelf_open(shelf, &domain_type);
    if (domain_keys)
        memcpy(outliers->domains.keys, domain_keys, sizeof outliers->domains.keys);
    return outliers;
}

void tt_outliers_free(struct tt_outliers *outliers) {
    tt_tally_free(&outliers->tally);
    tt_domains_free(&outliers->domains);
    free(outliers);
}

struct tt_domains *tt_outliers_domains(struct tt_outliers *outliers) {
    return &outliers->domains;
}

static const struct tt_node_tally *tally_of(const struct tt_outliers *outliers,
                                            const struct tt_node *node) {
    static struct tt_successes nothing;
    static const struct tt_node_tally newcomer = {.well = &nothing};
    return node->number < outliers->tally.nodes.count ? &outliers->tally.nodes.items[node->number]
                                                      : &newcomer;
}

const struct tt_verdict *tt_outliers_verdict(const struct tt_outliers *outliers,
                                             const struct tt_node *node) {
    return &tally_of(outliers, node)->verdict;
}

bool tt_outliers_has_tried(const struct tt_outliers *outliers, const struct tt_node *node) {
    return tally_of(outliers, node)->well->count || tally_of(outliers, node)->failed_trials.count;
}

bool tt_outliers_has_served(struct tt_outliers *outliers, struct tt_text host, int64_t since) {
    uint8_t need = tt_tally_need(&outliers->tally, host, false);
    return need && outliers->tally.needs[need].served_at > tt_trial_second(since);
}

bool tt_outliers_has_only_mishaps(const struct tt_outliers *outliers, const struct tt_node *node) {
    const struct tt_node_tally *tally = tally_of(outliers, node);
    return tally->mishaps && tally->mishaps == tally->failures &&
           tally->failures < tally->well->count;
}

bool tt_outliers_is_recovering(const struct tt_outliers *outliers, const struct tt_node *node) {
    return tally_of(outliers, node)->is_recovering;
}

bool tt_outliers_blames_job(const struct tt_outliers *outliers, const struct tt_unit *unit) {
    struct tt_trial trial;
    tt_trial_of(unit, outliers->since, &trial);
    if (!trial.failure || trial.cannot_start || trial.job->number >= outliers->job_count)
        return false;
    return outliers->tally.jobs.items[trial.job->number].is_at_fault ||
           (trial.failure != TT_REASON_HEALTH && tally_of(outliers, unit->node)->spares_runs);
}

static uint32_t before(uint32_t second, uint32_t span) {
    return second - TT_MIN(second, span);
}

void tt_outliers_begin(struct tt_outliers *outliers, const struct tt_tracker *tracker) {
    outliers->round++;
    outliers->now = tt_trial_second(tt_tracker_trial_time(tracker));
    outliers->tracker = tracker;
    outliers->window = tt_trial_second(tt_tracker_settings(tracker)->outlier_window);
    outliers->since = before(outliers->now, outliers->window);
    tt_tally_free(&outliers->tally);
    tt_tally_begin(&outliers->tally, tt_tracker_directory(tracker), &outliers->domains,
                   outliers->now, outliers->window);
    outliers->job_count = outliers->tally.jobs.count;
    size_t count;
    const struct tt_trial *past = tt_tracker_past_trials(tracker, &count);
    tt_tally_add(&outliers->tally, past, count);
}

static void add_batch(struct tt_outliers *outliers) {
    tt_tally_add(&outliers->tally, outliers->batch, outliers->batched);
    outliers->batched = 0;
}

static void note_host(struct tt_outliers *outliers, const struct tt_unit *unit,
                      const struct tt_trial *trial) {
    if (!trial->cannot_start || !tt_reason_is_fetch(trial->failure))
        return;
    struct tt_job_tally *job = &outliers->tally.jobs.items[trial->job->number];
    if (!job->host)
        job->host =
            tt_tally_need(&outliers->tally,
                          tt_tracker_awaited_host(outliers->tracker, unit, trial->failure), true);
}

static void note_image(void *tally, const struct tt_job *job, struct tt_text image) {
    struct tt_text registry = tt_repository_registry(tt_image_repository(image));
    tt_tally_note_need(tally, job, tt_tally_need(tally, registry, false));
}

void tt_outliers_consider(struct tt_outliers *outliers, const struct tt_unit *unit) {
    struct tt_trial *trial = &outliers->batch[outliers->batched];
    outliers->batched += tt_trial_of(unit, outliers->since, trial);
    note_host(outliers, unit, trial);
    if (outliers->batched == BATCH)
        add_batch(outliers);
}

void tt_outliers_consider_waiting(struct tt_outliers *outliers, const struct tt_unit *unit,
                                  enum tt_reason reason, int64_t since, bool cannot_start) {
    struct tt_trial trial;
    bool has_crashed =
        tt_trial_of(unit, outliers->since, &trial) && trial.failure && !trial.cannot_start;
    if (!has_crashed) {
        trial.failure = (uint8_t)reason;
        trial.cannot_start = cannot_start;
        trial.was_old = since - unit->created_at > TT_STREAK_GAP;
        trial.tried_at = cannot_start ? tt_trial_second(since) : trial.tried_at;
    }
    trial.at = outliers->now;
    trial.running = false;
    trial.reran_for = 0;
    note_host(outliers, unit, &trial);
    tt_tally_add(&outliers->tally, &trial, 1);
}

static const struct record *record_of(const struct tt_rows *rows, const void *subject) {
    static const struct record none;
    const struct record *record = tt_table_find(&rows->table, tt_table_key(subject));
    return record ? record : &none;
}

static void recall_flags(struct tt_outliers *outliers) {
    for (size_t i = 0; i < outliers->tally.nodes.count; i++) {
        struct tt_node_tally *node = &outliers->tally.nodes.items[i];
        node->verdict.flagged = node->was_flagged;
    }
    TT_EACH (struct tt_domain, domain, &outliers->domains.table)
        domain->verdict.flagged = record_of(outliers->of_domains, domain)->flagged;
}

static void log_change(const struct tt_rows *rows, const void *subject,
                       const struct tt_verdict *verdict, const char *kind, const char *name) {
    bool was_logged = record_of(rows, subject)->is_logged;
    if (verdict->flagged && !was_logged)
        tt_log(TT_WARN, "%s", verdict->explanation);
    else if (!verdict->flagged && was_logged)
        tt_log(TT_INFO, "%s %s is no longer an outlier", kind, name);
}

static void log_changes(const struct tt_outliers *outliers) {
    TT_EACH (const struct tt_domain, domain, &outliers->domains.table)
        log_change(outliers->of_domains, domain, &domain->verdict,
                   outliers->domains.keys[domain->kind], domain->value);
    for (size_t i = 0; i < outliers->tally.nodes.count; i++) {
        const struct tt_node_tally *node = &outliers->tally.nodes.items[i];
        log_change(outliers->of_nodes, node->node, &node->verdict, "node",
                   tt_node_name(node->node));
    }
}

static void save(const struct tt_outliers *outliers, struct tt_rows *rows, const void *subject,
                 bool flagged, bool is_recovering, uint32_t forgiven_up_to) {
    if (!flagged && !is_recovering && !forgiven_up_to)
        return;
    struct record *record = tt_rows_ensure(rows, tt_table_key(subject));
    record->flagged = record->is_logged = flagged;
    record->forgiven_up_to = forgiven_up_to;
    record->flagged_at = flagged ? outliers->now : record->flagged_at;
    record->round = outliers->round;
    tt_saved_update(record);
}

static void save_verdicts(struct tt_outliers *outliers) {
    for (size_t i = 0; i < outliers->tally.nodes.count; i++) {
        struct tt_node_tally *node = &outliers->tally.nodes.items[i];
        /* A wait is dated now, and leaves no trace once it is over. So the last few prove little.
         */
        node->is_recovering = !node->verdict.flagged && node->failed_at == outliers->now &&
                              record_of(outliers->of_nodes, node->node)->flagged_at >
                                  before(outliers->now, outliers->window / 6);
        save(outliers, outliers->of_nodes, node->node, node->verdict.flagged, node->is_recovering,
             node->forgiven_up_to >= outliers->since ? node->forgiven_up_to : 0);
    }
    TT_EACH (struct tt_domain, domain, &outliers->domains.table)
        save(outliers, outliers->of_domains, domain, domain->verdict.flagged, false, 0);
    struct tt_rows *const both[] = {outliers->of_nodes, outliers->of_domains};
    for (size_t i = 0; i < TT_COUNT_OF(both); i++)
        TT_EACH (struct record, record, &both[i]->table)
            if (record->round != outliers->round)
                tt_saved_remove(record);
}

static bool is_blamed(const struct tt_node_tally *node) {
    bool blamed = node->verdict.flagged || node->was_flagged;
    for (unsigned kind = 0; kind < TT_DOMAIN_KINDS; kind++)
        blamed |= node->domains[kind] && node->domains[kind]->verdict.flagged;
    return blamed;
}

/* Crashes are a node's doing if they are most of its failures, or last in a job that is sound. */
static bool spares_runs(const struct tt_tally *tally, const struct tt_node_tally *node) {
    size_t crashes = 0;
    for (size_t i = 0; i < node->failed_trials.count; i++) {
        const struct tt_failed_trial *failure = &node->failed_trials.items[i];
        const struct tt_job_tally *job = &tally->jobs.items[failure->job];
        if (job->kind == TT_STARTS || failure->reason == TT_REASON_HEALTH)
            continue;
        bool lasts = job->kind == TT_SERVICES ? !failure->is_mishap : failure->is_repeat;
        if (lasts && job->successes && !job->is_untried)
            return false;
        crashes++;
    }
    return 2 * crashes < node->failed_trials.count;
}

/* A bad node does not answer for all that goes wrong on it, or it would hide a broken job. */
static void limit_blame(struct tt_tally *tally) {
    for (size_t i = 0; i < tally->nodes.count; i++) {
        struct tt_node_tally *node = &tally->nodes.items[i];
        if (is_blamed(node)) {
            node->spares_runs = spares_runs(tally, node);
            continue;
        }
        if (node->node->fault || node->node->state == TT_NODE_IS_DOWN)
            continue;
        for (size_t nth = 0; nth < node->failed_trials.count; nth++) {
            const struct tt_failed_trial *failure = &node->failed_trials.items[nth];
            struct tt_job_tally *job = &tally->jobs.items[failure->job];
            job->is_at_fault |= job->kind == TT_SERVICES && !job->successes && failure->is_repeat &&
                                failure->at > node->forgiven_up_to;
        }
    }
}

/* Silence alone proves nothing, since a bad node soon has nothing left to fail. */
static bool is_well_again(const struct tt_outliers *outliers, const struct tt_node_tally *node) {
    return node->failures && node->failed_at < before(outliers->now, outliers->window / 3) &&
           (2 * node->running_again >= node->failures ||
            node->well->proven_at[1] > node->failed_at);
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

static void judge(struct tt_outliers *outliers, uint32_t until) {
    tt_tally_sum(&outliers->tally, until);
    recall_flags(outliers);
    tt_culprits_find(&outliers->tally, &outliers->domains);
}

/*
 * A daemon meets culprits one by one. A first look meets them all at once, when they can hide each
 * other. So it first judges the failures that have stopped, as a daemon would have done then.
 */
static void look_back(struct tt_outliers *outliers) {
    judge(outliers, before(outliers->now, outliers->window / 15));
    for (size_t i = 0; i < outliers->tally.nodes.count; i++) {
        struct tt_node_tally *node = &outliers->tally.nodes.items[i];
        node->was_flagged |= node->verdict.flagged;
    }
}

void tt_outliers_conclude(struct tt_outliers *outliers, bool logs_changes) {
    add_batch(outliers);
    if (outliers->tally.host_count)
        tt_tracker_each_image(outliers->tracker, note_image, &outliers->tally);
    for (size_t i = 0; i < outliers->tally.nodes.count; i++) {
        struct tt_node_tally *node = &outliers->tally.nodes.items[i];
        /* The last evaluation may have been an earlier process's, so this goes by what is saved. */
        node->was_flagged = record_of(outliers->of_nodes, node->node)->flagged;
        /* A time that lies ahead was saved before the clock was set back. */
        int64_t up_to = record_of(outliers->of_nodes, node->node)->forgiven_up_to;
        node->forgiven_up_to = up_to > 0 && up_to < outliers->now ? (uint32_t)up_to : 0;
    }
    if (!outliers->has_seen_failures)
        look_back(outliers);
    outliers->has_seen_failures |= outliers->tally.failed_trials > 0;
    judge(outliers, UINT32_MAX);
    if (forgive(outliers))
        judge(outliers, UINT32_MAX);
    limit_blame(&outliers->tally);
    tt_explain_verdicts(&outliers->tally, &outliers->domains,
                        tt_tracker_settings(outliers->tracker)->unit_noun);
    if (logs_changes)
        log_changes(outliers);
    save_verdicts(outliers);
}
