#include "core/judgement/internal.h"

#include <math.h>
#include <stdlib.h>

/* Of the jobs whose copies fail at random, at most this share are said to have a pattern. */
static const double significance = 0.01;

/* The ways in which copies differ, in the order in which they are named. */
enum { BY_VERSION, BY_IMAGE, BY_NODE, BY_DOMAIN, WAYS = BY_DOMAIN + TT_DOMAIN_KINDS };

/* A group whose copies are compared. The census has its sound ones. */
struct subject {
    const struct tt_group *group;
    TT_VECTOR(struct tt_census_copy) failing;
};

/* The copies that have one value, such as one kernel. */
struct value {
    struct tt_copy_count count;
    uint64_t fingerprint; /* of which copies they are */
    const char *text;
    unsigned way;
};

struct search {
    struct tt_judge *judge;
    const bool *node_at_fault;
    struct tt_domains *domains;
    struct subject **subjects; /* by the group's number; NULL for one that is not looked at */

    /* Values are numbered from 1: the versions, the images, the nodes, then the domains. */
    struct value *values;
    uint32_t (*of_node)[WAYS]; /* by the node's number; 0 where it has none */
    uint32_t of_release[1 + TT_MAX_RELEASES][BY_NODE]; /* the same, for the group at hand */
    TT_VECTOR(uint32_t) met;
    struct tt_copy_count totals[WAYS];
};

enum {
    FIRST_VERSION = 1,
    FIRST_IMAGE = FIRST_VERSION + TT_MAX_RELEASES,
    FIRST_NODE = FIRST_IMAGE + TT_MAX_RELEASES
};

/* Gathering the copies. */

static bool is_failure(enum tt_problem_kind kind) {
    return kind == TT_PROBLEM_CRASH_LOOP || kind == TT_PROBLEM_BLOCKED ||
           kind == TT_PROBLEM_FAILED || kind == TT_PROBLEM_UNHEALTHY;
}

/* Says whether any problem can gain from a comparison. */
static bool choose_subjects(struct search *s, size_t job_count) {
    struct tt_judge *judge = s->judge;
    bool any = false;
    for (size_t i = 0; i < judge->problems.open.count; i++) {
        const struct tt_problem *problem = judge->problems.open.items[i];
        const struct tt_finding *finding = &problem->finding;
        if (finding->kind == TT_PROBLEM_BAD_NODE || finding->kind == TT_PROBLEM_BAD_DOMAIN)
            judge->contrasts.elsewhere.count = job_count;
        const struct tt_group *group = tt_problem_group(judge->tracker, problem);
        if (!group || finding->count < 2 || s->subjects[group->number] ||
            !(tt_census_group(&judge->census, group)->live || tt_job_is_batch(group->job)))
            continue;
        s->subjects[group->number] = tt_alloc(sizeof(struct subject));
        s->subjects[group->number]->group = group;
        any = true;
    }
    judge->contrasts.elsewhere.items =
        tt_alloc(judge->contrasts.elsewhere.count * sizeof(struct tt_copy_count));
    return any || judge->contrasts.elsewhere.count;
}

static void count_in(struct tt_copy_count *count, bool fails) {
    count->failing += fails;
    count->all++;
}

static void gather_failing(struct search *s) {
    struct tt_contrasts *contrasts = &s->judge->contrasts;
    for (size_t i = 0; i < s->judge->census.troubles.count; i++) {
        const struct tt_trouble *trouble = &s->judge->census.troubles.items[i];
        const struct tt_unit *unit = trouble->unit;
        /* A copy that has had a mere mishap, or that its node answers for, is on neither side. */
        if (!is_failure(trouble->kind) || !tt_unit_is_placed(unit) ||
            tt_unit_is_excused(s->judge, s->node_at_fault, unit))
            continue;
        struct subject *subject = s->subjects[unit->group->number];
        if (subject)
            *TT_PUSH(subject->failing) = tt_census_copy_of(unit, false);
        /* One that has failed for good is among the census's copies. */
        if (contrasts->elsewhere.count && unit->status != TT_STATUS_FAILED)
            count_in(&contrasts->elsewhere.items[unit->group->job->number], true);
    }
}

static void count_elsewhere(struct search *s, const struct tt_directory *directory) {
    TT_EACH (const struct tt_group, group, &directory->groups) {
        const struct tt_group_count *count = tt_census_group(&s->judge->census, group);
        for (size_t i = 0; i < count->copies.count; i++)
            if (!s->node_at_fault[count->copies.items[i].node])
                count_in(&s->judge->contrasts.elsewhere.items[group->job->number],
                         !count->copies.items[i].is_sound);
    }
}

/* Counting them by each of their values. */

static void number_values(struct search *s, const struct tt_directory *directory) {
    uint32_t first_domain = FIRST_NODE + directory->numbered.nodes;
    s->values = tt_alloc((first_domain + tt_table_count(&s->domains->table)) * sizeof *s->values);
    s->of_node = tt_alloc(directory->numbered.nodes * sizeof *s->of_node);
    TT_EACH (const struct tt_node, node, &directory->nodes) {
        s->of_node[node->number][BY_NODE] = FIRST_NODE + node->number;
        s->values[FIRST_NODE + node->number].text = tt_node_name(node);
        for (unsigned kind = 0; kind < TT_DOMAIN_KINDS; kind++) {
            const struct tt_domain *domain = tt_domains_find(s->domains, kind, node);
            if (!domain)
                continue;
            s->of_node[node->number][BY_DOMAIN + kind] = first_domain + domain->number;
            s->values[first_domain + domain->number].text = domain->value;
        }
    }
}

/* Several releases may have one image, or one version. The first of them gives it its number. */
static uint32_t number_text(struct search *s, uint32_t first, size_t nth, const char *text) {
    s->values[first + nth].text = text;
    for (uint32_t number = first; text; number++)
        if (s->values[number].text && strcmp(s->values[number].text, text) == 0)
            return number;
    return 0;
}

static void count_copy(struct search *s, struct tt_census_copy copy) {
    uint64_t mark = (((uint64_t)copy.node << 8 | copy.release) + 1) * UINT64_C(0x9E3779B97F4A7C15);
    for (unsigned way = 0; way < WAYS; way++) {
        uint32_t number =
            way < BY_NODE ? s->of_release[copy.release][way] : s->of_node[copy.node][way];
        /* A copy whose value is not known may well have the same, so it is no other. */
        if (!number)
            continue;
        struct value *value = &s->values[number];
        if (!value->count.all)
            *TT_PUSH(s->met) = number;
        value->way = way;
        value->fingerprint += mark ^ mark >> 32;
        count_in(&value->count, !copy.is_sound);
        count_in(&s->totals[way], !copy.is_sound);
    }
}

static void count_copies(struct search *s, const struct subject *subject) {
    memset(s->of_release, 0, sizeof s->of_release);
    for (size_t i = 0; i < subject->group->releases.count; i++) {
        const struct tt_release *release = &subject->group->releases.items[i];
        s->of_release[1 + i][BY_VERSION] = number_text(s, FIRST_VERSION, i, release->version);
        s->of_release[1 + i][BY_IMAGE] = number_text(s, FIRST_IMAGE, i, release->image);
    }
    const struct tt_group_count *count = tt_census_group(&s->judge->census, subject->group);
    for (size_t i = 0; i < count->copies.count; i++)
        if (count->copies.items[i].is_sound)
            count_copy(s, count->copies.items[i]);
    for (size_t i = 0; i < subject->failing.count; i++)
        count_copy(s, subject->failing.items[i]);
}

/* The test. */

static double log_choose(double n, double k) {
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);
}

/* Fisher's exact test: the log of the chance that `with` would get so many failures or more. */
static double log_chance(struct tt_copy_count with, struct tt_copy_count total) {
    if ((uint64_t)with.failing * total.all <= (uint64_t)total.failing * with.all)
        return 0;
    double bad = total.failing, good = total.all - total.failing, n = with.all, term = 1, sum = 1;
    for (uint32_t k = with.failing; term > sum * 1e-6; k++) {
        term *= (bad - k) * (n - k) / ((k + 1.0) * (good - n + k + 1));
        sum += term;
    }
    return log_choose(bad, with.failing) + log_choose(good, n - with.failing) -
           log_choose(total.all, n) + log(sum);
}

/*
 * The best chance is multiplied by the number of comparisons. As Tarone showed, those can be left
 * out that could not have stood out however the failures fell, such as a node with one copy.
 */
static const struct value *standing_out(const struct search *s) {
    const struct value *best = NULL;
    double least = 0, comparisons = 0;
    for (size_t i = 0; i < s->met.count; i++) {
        const struct value *value = &s->values[s->met.items[i]];
        struct tt_copy_count total = s->totals[value->way],
                             extreme = {TT_MIN(value->count.all, total.failing), value->count.all};
        comparisons += log_chance(extreme, total) <= log(significance);
        double chance = value->count.failing > 1 ? log_chance(value->count, total) : 0;
        if (chance < least) {
            least = chance;
            best = value;
        }
    }
    return best && least + log(fmax(comparisons, 1)) <= log(significance) ? best : NULL;
}

static void conclude(struct search *s, const struct tt_group *group, const struct value *best) {
    static const char *const keys[BY_DOMAIN] = {"version", "image", "node"};
    struct tt_contrast *contrast =
        tt_table_add(&s->judge->contrasts.of_groups, tt_table_key(group), sizeof *contrast);
    struct tt_copy_count total = s->totals[best->way];
    contrast->with = best->count;
    contrast->without =
        (struct tt_copy_count){total.failing - best->count.failing, total.all - best->count.all};
    for (unsigned way = 0; way < WAYS; way++) {
        for (size_t i = 0; i < s->met.count && contrast->trait_count < TT_MAX_TRAITS; i++) {
            const struct value *value = &s->values[s->met.items[i]];
            if (value->way == way && value->fingerprint == best->fingerprint &&
                value->count.failing == best->count.failing && s->totals[way].all == total.all)
                contrast->traits[contrast->trait_count++] = (struct tt_trait){
                    way < BY_DOMAIN ? keys[way] : s->domains->keys[way - BY_DOMAIN],
                    tt_strdup(value->text)};
        }
    }
}

static void compare(struct search *s, const struct subject *subject) {
    count_copies(s, subject);
    const struct value *best = standing_out(s);
    if (best)
        conclude(s, subject->group, best);
    while (s->met.count) {
        struct value *value = &s->values[s->met.items[--s->met.count]];
        *value = (struct value){.text = value->text};
    }
    memset(s->totals, 0, sizeof s->totals);
}

const struct tt_group *tt_problem_group(const struct tt_tracker *tracker,
                                        const struct tt_problem *problem) {
    const struct tt_finding *finding = &problem->finding;
    if (!finding->subject.job ||
        !(is_failure(finding->symptom) || finding->symptom == TT_PROBLEM_FAILED_DEPLOYMENT))
        return NULL;
    if (finding->subject.group)
        return finding->subject.group;
    const struct tt_unit *unit = tt_tracker_find(tracker, tt_text_of(problem->unit_id));
    return unit ? unit->group : NULL;
}

void tt_contrasts_find(struct tt_judge *judge, const bool *node_at_fault) {
    const struct tt_directory *directory = tt_tracker_directory(judge->tracker);
    struct search s = {.judge = judge,
                       .node_at_fault = node_at_fault,
                       .domains = tt_outliers_domains(judge->outliers),
                       .subjects = tt_alloc(directory->numbered.groups * sizeof(struct subject *))};
    tt_contrasts_clear(&judge->contrasts);
    if (!choose_subjects(&s, directory->numbered.jobs)) {
        free(s.subjects);
        return;
    }
    gather_failing(&s);
    if (judge->contrasts.elsewhere.count)
        count_elsewhere(&s, directory);
    number_values(&s, directory);
    for (size_t i = 0; i < directory->numbered.groups; i++) {
        if (!s.subjects[i])
            continue;
        compare(&s, s.subjects[i]);
        free(s.subjects[i]->failing.items);
        free(s.subjects[i]);
    }
    free(s.subjects);
    free(s.values);
    free(s.of_node);
    free(s.met.items);
}

void tt_contrasts_clear(struct tt_contrasts *contrasts) {
    TT_EACH (struct tt_contrast, contrast, &contrasts->of_groups)
        for (size_t i = 0; i < contrast->trait_count; i++)
            free(contrast->traits[i].value);
    tt_table_clear(&contrasts->of_groups);
    free(contrasts->elsewhere.items);
    *contrasts = (struct tt_contrasts){0};
}
