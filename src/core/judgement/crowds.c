/* The one test of a shared cause: whether enough jobs with one sign began close enough together. */
#include "core/judgement/signs.h"

#include <math.h>
#include <stdlib.h>

#define SELDOM 0.05

/* Where the copies are that show a crowd's sign. Both arrays go by numbers. */
struct spread {
    bool *has_job, *has_node;
    double nodes, copies;
};

static void add_node(struct spread *spread, uint32_t number) {
    spread->nodes += !spread->has_node[number];
    spread->has_node[number] = true;
}

static struct spread spread_of(const struct tt_judge *judge, struct tt_sign *const *crowd,
                               size_t jobs) {
    const struct tt_directory *directory = tt_tracker_directory(judge->tracker);
    struct spread spread = {.has_job = tt_alloc(directory->numbered.jobs),
                            .has_node = tt_alloc(directory->numbered.nodes)};
    for (size_t i = 0; i < jobs; i++) {
        const struct tt_sign *sign = crowd[i];
        spread.has_job[sign->job->number] = true;
        /* One that is hidden, or only inherited, stands for a copy where it last showed. */
        if ((sign->shown_at != judge->problems.now || sign->is_inherited) && sign->node &&
            sign->node <= directory->numbered.nodes) {
            spread.copies++;
            add_node(&spread, sign->node - 1);
        }
    }
    for (size_t i = 0; i < judge->census.troubles.count; i++) {
        const struct tt_trouble *trouble = &judge->census.troubles.items[i];
        const struct tt_unit *unit = trouble->unit;
        if (trouble->reason != crowd[0]->reason || !spread.has_job[unit->group->job->number] ||
            !tt_unit_is_placed(unit) || tt_failures_are_inherited(unit))
            continue;
        add_node(&spread, unit->node->number);
    }
    /* Other jobs that fail so on the same nodes speak against those nodes too. */
    for (size_t i = 0; i < judge->census.troubles.count; i++) {
        const struct tt_trouble *trouble = &judge->census.troubles.items[i];
        spread.copies +=
            trouble->reason == crowd[0]->reason && spread.has_node[trouble->unit->node->number];
    }
    return spread;
}

static size_t count_well_elsewhere(const struct tt_judge *judge, const struct spread *spread) {
    size_t jobs = 0;
    TT_EACH (const struct tt_job, job, &tt_tracker_directory(judge->tracker)->jobs)
        jobs += spread->has_job[job->number] &&
                tt_census_is_sound_elsewhere(&judge->census, job, spread->has_node);
    return jobs;
}

/*
 * Whether the jobs fail on few nodes, and some of them run on others. Those nodes are then the
 * better suspects, though they may not have been flagged yet. A thing that the jobs all wait for is
 * a good suspect too, so it gives way only to one node, to which chance would seldom bring them.
 */
static bool points_to_nodes(const struct tt_judge *judge, struct tt_sign *const *crowd,
                            size_t jobs) {
    struct spread spread = spread_of(judge, crowd, jobs);
    double all = tt_tracker_directory(judge->tracker)->numbered.nodes;
    bool is_few =
        crowd[0]->names.kind == TT_CAUSE_ONSET
            ? spread.nodes > 0 && spread.nodes <= all / 2 && spread.copies >= 2 * spread.nodes
            : spread.nodes == 1 && pow(all, 1 - spread.copies) <= SELDOM;
    bool does = is_few && count_well_elsewhere(judge, &spread) >= 2;
    free(spread.has_job);
    free(spread.has_node);
    return does;
}

/* One that was long alone in waiting has a fault of its own, if anything bears that out. */
static bool is_apart(const struct tt_judge *judge, struct tt_sign *const *crowd, size_t jobs) {
    if (crowd[1]->began_at - crowd[0]->began_at <= TT_STRAGGLING)
        return false;
    return jobs > TT_LEAST_JOBS ||
           tt_outliers_has_served(judge->outliers, tt_text_of(crowd[0]->names.value),
                                  crowd[0]->began_at + TT_ROUGHNESS);
}

/*
 * The first of the crowd, or the number of signs if there is none. What jobs wait for needs three,
 * before the first of them would have paged by itself. An onset needs more than chance would give,
 * which two can be, and only its densest stretch is tried.
 */
static size_t find_first(const struct tt_judge *judge, const tt_sign_list *signs) {
    struct tt_sign *const *each = signs->items;
    size_t best_first = 0, most = 0;
    for (size_t first = 0, last = 0; first < signs->count; first++) {
        bool is_onset = each[first]->names.kind == TT_CAUSE_ONSET;
        int64_t end = each[first]->began_at + (is_onset ? TT_TOGETHER : each[first]->wait);
        while (last + 1 < signs->count && each[last + 1]->began_at <= end)
            last++;
        size_t jobs = last - first + 1;
        if (!is_onset && jobs >= TT_LEAST_JOBS && !is_apart(judge, each + first, jobs))
            return first;
        if (is_onset && jobs > most) {
            most = jobs;
            best_first = first;
        }
    }
    return most > 1 && tt_usual_is_exceeded(judge, signs, best_first, best_first + most - 1)
               ? best_first
               : signs->count;
}

int64_t tt_crowd_find(const struct tt_judge *judge, const tt_sign_list *signs) {
    tt_sign_list evidence = {0};
    for (size_t i = 0; i < signs->count; i++)
        if (signs->items[i]->is_evidence)
            *TT_PUSH(evidence) = signs->items[i];
    size_t first = find_first(judge, &evidence);
    int64_t from = first < evidence.count ? evidence.items[first]->began_at : 0;
    free(evidence.items);
    if (!from)
        return 0;
    for (first = 0; !tt_sign_is_from(signs->items[first], from);)
        first++;
    /* The rest of an onset's least number may be jobs that are no evidence of it. */
    size_t third = first + TT_LEAST_JOBS - 1;
    if (third >= signs->count || (signs->items[third]->names.kind == TT_CAUSE_ONSET &&
                                  signs->items[third]->began_at - from > TT_TOGETHER))
        return 0;
    return points_to_nodes(judge, signs->items + first, signs->count - first) ? 0 : from;
}
