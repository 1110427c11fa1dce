#include "core/judgement/outliers.h"

#include "base/clock.h"
#include "core/judgement/exact_test.h"

#include <math.h>
#include <stdlib.h>

enum {
    MAX_TRIALS = 1 << 17, /* in a busier window, the oldest go early */
    /* One unit's attempts tend to share a cause, so together they weigh no more than this. */
    MAX_UNIT_WEIGHT = 3,
    LEAST_FAILING_UNITS = 3,
    LEAST_FAILURES = 5,
    JOBS_NAMED = 3,
};

/* Scores are -log10 of the chance that any node would look this bad by luck. */
static const double raise_score = 3, clear_score = 1.5;
static const double least_ratio =
    1.5; /* with enough volume, a trifling excess is significant too */

struct trial {
    struct tt_node *node;
    struct tt_job *job;
    uint32_t unit, second;
    uint32_t attempts, failures;
};

/* One job on one node. */
struct cell {
    struct tt_node *node;
    struct tt_job *job;
    unsigned attempts, failures; /* weighted */
    unsigned failing_units, failures_squared;
    double raw_attempts, raw_failures;
};

struct tt_outliers {
    int64_t window;
    TT_VECTOR(struct trial) trials;
    TT_VECTOR(struct cell) cells;
    TT_VECTOR(struct tt_stratum) strata;
};

struct tt_outliers *tt_outliers_new(int64_t window) {
    struct tt_outliers *outliers = tt_alloc(sizeof *outliers);
    outliers->window = window;
    return outliers;
}

void tt_outliers_free(struct tt_outliers *outliers) {
    free(outliers->trials.items);
    free(outliers->cells.items);
    free(outliers->strata.items);
    free(outliers);
}

static void hold(const struct trial *trial, int change) {
    tt_subject_hold(&(struct tt_subject){.job = trial->job, .node = trial->node}, change);
}

/* Drops the trials before `first`, and those older than `second`. */
static void expire(struct tt_outliers *outliers, size_t first, int64_t second) {
    size_t kept = 0;
    for (size_t i = 0; i < outliers->trials.count; i++) {
        const struct trial *trial = &outliers->trials.items[i];
        if (i < first || trial->second < second)
            hold(trial, -1);
        else
            outliers->trials.items[kept++] = *trial;
    }
    outliers->trials.count = kept;
}

void tt_outliers_record(struct tt_outliers *outliers, const struct tt_unit *unit, int64_t time,
                        double count, bool failed) {
    if (outliers->trials.count == MAX_TRIALS)
        expire(outliers, MAX_TRIALS / 4, 0);
    struct trial *trial = TT_PUSH(outliers->trials);
    *trial = (struct trial){
        .node = unit->node,
        .job = unit->group->job,
        .unit = unit->entry.hash,
        .second = (uint32_t)TT_MIN(time / TT_SECOND, UINT32_MAX),
    };
    *(failed ? &trial->failures : &trial->attempts) = (uint32_t)count;
    hold(trial, 1);
}

static int compare_trials(const void *left, const void *right) {
    const struct trial *a = left, *b = right;
    if (a->node != b->node)
        return (uintptr_t)a->node < (uintptr_t)b->node ? -1 : 1;
    if (a->job != b->job)
        return (uintptr_t)a->job < (uintptr_t)b->job ? -1 : 1;
    return (a->unit > b->unit) - (a->unit < b->unit);
}

static void add_unit(struct tt_outliers *outliers, const struct trial *unit, double attempts,
                     double failures) {
    struct cell *cell =
        outliers->cells.count ? &outliers->cells.items[outliers->cells.count - 1] : NULL;
    if (!cell || cell->node != unit->node || cell->job != unit->job) {
        cell = TT_PUSH(outliers->cells);
        *cell = (struct cell){.node = unit->node, .job = unit->job};
    }
    attempts = fmax(attempts, failures); /* a failed attempt may have begun before the window */
    unsigned weight = (unsigned)fmin(attempts, MAX_UNIT_WEIGHT);
    unsigned failed = (unsigned)ceil(failures * weight / fmax(attempts, 1));
    cell->attempts += weight;
    cell->failures += failed;
    cell->failing_units += failed > 0;
    cell->failures_squared += failed * failed;
    cell->raw_attempts += attempts;
    cell->raw_failures += failures;
    unit->job->window.attempts += weight;
    unit->job->window.failures += failed;
    unit->job->window.raw_attempts += attempts;
    unit->job->window.raw_failures += failures;
    unit->job->window.failures_squared += failed * failed;
}

/* Leaves the cells in order of node. */
static void gather_cells(struct tt_outliers *outliers) {
    size_t count = outliers->trials.count;
    struct trial *sorted =
        memcpy(tt_alloc(count * sizeof *sorted), outliers->trials.items, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_trials);
    for (size_t first = 0, next = 0; first < count; first = next) {
        double attempts = 0, failures = 0;
        for (; next < count && compare_trials(&sorted[first], &sorted[next]) == 0; next++) {
            attempts += sorted[next].attempts;
            failures += sorted[next].failures;
        }
        add_unit(outliers, &sorted[first], attempts, failures);
    }
    free(sorted);
}

static bool runs_elsewhere(const struct cell *cell) {
    return cell->job->window.attempts > cell->attempts;
}

static double expected_failures(const struct cell *cell) {
    const struct tt_job *job = cell->job;
    return cell->raw_attempts * (job->window.raw_failures - cell->raw_failures) /
           (job->window.raw_attempts - cell->raw_attempts);
}

static double excess(const struct cell *cell) {
    return runs_elsewhere(cell) ? cell->raw_failures - expected_failures(cell) : 0;
}

static int compare_excess(const void *left, const void *right) {
    const struct cell *a = left, *b = right;
    return excess(a) == excess(b) ? strcmp(a->job->id, b->job->id) : excess(a) < excess(b) ? 1 : -1;
}

static void explain(struct cell *cells, size_t count, const struct cell *sum, double expected) {
    struct tt_node *node = cells->node;
    struct tt_buf text = {0};
    tt_buf_printf(&text,
                  "node %s is an outlier: %.0f of %.0f attempts failed, where the same jobs on "
                  "other nodes would give %.1f (jobs: ",
                  node->name ? node->name : tt_table_key(node).data, sum->raw_failures,
                  sum->raw_attempts, expected);
    qsort(cells, count, sizeof *cells, compare_excess);
    size_t named = 0;
    for (; named < count && excess(&cells[named]) > 0; named++)
        if (named < JOBS_NAMED)
            tt_buf_printf(&text, "%s%s", named ? ", " : "", cells[named].job->id);
    if (named > JOBS_NAMED)
        tt_buf_printf(&text, " and %zu more", named - JOBS_NAMED);
    tt_buf_put(&text, ')');
    tt_text_store(&node->explanation, tt_buf_text(&text));
    tt_buf_free(&text);
}

/* By successes too, since a job that fails everywhere swells the expected failures. */
static bool is_far_worse(const struct cell *sum, double expected) {
    return sum->raw_failures >= least_ratio * expected ||
           least_ratio * (sum->raw_attempts - sum->raw_failures) <= sum->raw_attempts - expected;
}

/* Where a job's failures come in bunches on the other nodes too, each is worth less. */
static double bunching(const struct cell *cells, size_t count) {
    double sum = 0, weights = 0;
    for (const struct cell *cell = cells; cell < cells + count; cell++) {
        double failures = cell->job->window.failures - cell->failures;
        double squared = cell->job->window.failures_squared - cell->failures_squared;
        double weight = fmax(0, excess(cell)) * cell->attempts / cell->raw_attempts;
        sum += weight * (failures > 0 ? squared / failures : 1);
        weights += weight;
    }
    return weights > 0 ? sum / weights : 1;
}

static void judge_node(struct tt_outliers *outliers, struct cell *cells, size_t count,
                       size_t nodes) {
    struct cell sum = {0};
    double expected = 0;
    outliers->strata.count = 0;
    for (const struct cell *cell = cells; cell < cells + count; cell++) {
        if (!runs_elsewhere(cell))
            continue;
        *TT_PUSH(outliers->strata) = (struct tt_stratum){
            cell->attempts, cell->failures, cell->job->window.attempts, cell->job->window.failures};
        sum.failing_units += cell->failing_units;
        sum.raw_attempts += cell->raw_attempts;
        sum.raw_failures += cell->raw_failures;
        expected += expected_failures(cell);
    }
    if (sum.failing_units < LEAST_FAILING_UNITS || sum.raw_failures < LEAST_FAILURES ||
        !is_far_worse(&sum, expected))
        return;
    double score =
        tt_exact_test(outliers->strata.items, outliers->strata.count) / bunching(cells, count) -
        log10((double)nodes);
    struct tt_node *node = cells->node;
    node->outlier_score = fmax(0, round(score * 100) / 100);
    if (score >= (node->outlier ? clear_score : raise_score))
        explain(cells, count, &sum, expected);
}

static void judge_nodes(struct tt_outliers *outliers) {
    struct cell *cells = outliers->cells.items;
    size_t count = outliers->cells.count, nodes = 0;
    for (size_t i = 0; i < count; i++)
        nodes += i == 0 || cells[i].node != cells[i - 1].node;
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count && cells[next].node == cells[first].node)
            next++;
        judge_node(outliers, cells + first, next - first, nodes);
    }
}

void tt_outliers_evaluate(struct tt_outliers *outliers, struct tt_directory *directory,
                          int64_t now) {
    expire(outliers, 0, (now - outliers->window) / TT_SECOND);
    TT_EACH (struct tt_job, job, &directory->jobs)
        memset(&job->window, 0, sizeof job->window);
    TT_EACH (struct tt_node, node, &directory->nodes) {
        node->outlier_score = 0;
        tt_text_store(&node->explanation, tt_text_of(NULL));
    }
    bool any_failure = false;
    for (size_t i = 0; i < outliers->trials.count; i++) {
        outliers->trials.items[i].node->busy = true;
        any_failure |= outliers->trials.items[i].failures > 0;
    }
    outliers->cells.count = 0;
    if (any_failure) {
        gather_cells(outliers);
        judge_nodes(outliers);
    }
    TT_EACH (struct tt_node, node, &directory->nodes)
        node->outlier = node->explanation != NULL;
}
