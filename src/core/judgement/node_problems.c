/* The problems of nodes and domains. */
#include "core/judgement/internal.h"

#include <stdlib.h>

/* A node that has gone down three times within this is not to be trusted while it is up. */
#define FLAPPING_SPAN (30 * TT_MINUTE)

struct search {
    const struct tt_tracker *tracker;
    const struct tt_census *census;
    const struct tt_outliers *outliers;
    struct tt_problems *problems;
    const struct tt_directory *directory;
    struct tt_domains *domains;
    bool *at_fault; /* by the node's number */
};

/* A domain's nodes, less those that are gone, awaited or taken out of service. */
struct members {
    struct tt_domain *domain;
    uint32_t count, down;
    bool has_node_up; /* even one that is out of service shows that its power and network work */
    bool has_paged;
};

static bool counts_as_member(const struct tt_node *node) {
    return !node->retired && !node->due_at &&
           (node->described || node->state == TT_NODE_IS_UNKNOWN);
}

static bool has_died(const struct tt_node *node) {
    return node->state == TT_NODE_IS_DOWN && counts_as_member(node);
}

/* When it went down, if the scheduler or a unit that it took with it tells; or else 0. */
static int64_t lost_at(const struct tt_node *node, const struct tt_node_count *count) {
    if (node->down_since || !count->last_hit || count->last_hit->status < TT_STATUS_LOST)
        return node->down_since;
    return count->last_hit_at;
}

/* The user's own tag says the most, then a rack, a pool or a class, then a kernel or the like. */
static int rank_of(unsigned kind) {
    if (!tt_domain_is_place(kind))
        return -(int)kind;
    return kind == TT_RACK_KIND ? TT_FIRST_CHOSEN_KIND
                                : (int)(kind + (kind >= TT_FIRST_CHOSEN_KIND));
}

/* Of two domains with the same nodes, one that has paged goes on answering for them. */
static int widest_first(const void *left, const void *right) {
    const struct members *a = left, *b = right;
    if (a->count != b->count)
        return a->count < b->count ? 1 : -1;
    if (a->has_paged != b->has_paged)
        return a->has_paged ? -1 : 1;
    return rank_of(b->domain->kind) - rank_of(a->domain->kind);
}

/* A mended node's last copies may wait out a back-off, which is no new incident. */
static bool is_bad(const struct search *s, const struct tt_node *node, const void *answerer) {
    bool flagged = tt_outliers_verdict(s->outliers, node)->flagged;
    if (!flagged && !tt_outliers_is_recovering(s->outliers, node))
        return false;
    /* Only trouble that lasts is worth a page. */
    return tt_problems_paged(s->problems, answerer) ||
           (flagged && !tt_outliers_has_only_mishaps(s->outliers, node));
}

/* The nodes of a mended domain are cleared one by one. Those that are last are no new incident. */
static bool lags_behind(const struct search *s, const struct tt_domain *domain,
                        const struct tt_node *node) {
    return is_bad(s, node, domain) &&
           tt_census_node(s->census, node)->last_hit_at < domain->flagged_at + TT_MINUTE;
}

/* Its nodes come back one by one too. It goes on answering for them, if it has paged. */
static bool is_still_down(const struct search *s, const struct members *members) {
    const struct tt_problem *paged = tt_problems_paged(s->problems, members->domain);
    return members->down && paged && paged->finding.kind == TT_PROBLEM_NODE_DOWN;
}

static bool is_covered(const struct search *s, const struct tt_domain *domain,
                       const struct tt_node *node, bool is_down) {
    if (s->at_fault[node->number] || !counts_as_member(node) || has_died(node) != is_down ||
        !tt_domain_has(domain, node))
        return false;
    if (is_down)
        return !domain->all_down_at ||
               lost_at(node, tt_census_node(s->census, node)) <= domain->all_down_at + TT_MINUTE;
    return domain->verdict.flagged || lags_behind(s, domain, node);
}

/* The domain's problem is raised only if it covers some node that no wider one has. */
static void blame_domain(struct search *s, const struct members *members) {
    struct tt_domain *domain = members->domain;
    bool all_down = tt_domain_is_place(domain->kind) && members->count > 1 &&
                    members->down == members->count && !members->has_node_up;
    domain->flagged_at = domain->verdict.flagged ? s->problems->now : domain->flagged_at;
    domain->all_down_at = all_down ? s->problems->now : domain->all_down_at;
    bool is_down = all_down || is_still_down(s, members);
    if (!is_down && !domain->flagged_at)
        return;
    struct tt_finding finding = {.kind = is_down ? TT_PROBLEM_NODE_DOWN : TT_PROBLEM_BAD_DOMAIN,
                                 .domain = domain};
    bool overlaps = false, adds_evidence = is_down;
    TT_EACH (const struct tt_node, node, &s->directory->nodes) {
        overlaps |= s->at_fault[node->number] && tt_domain_has(domain, node);
        if (!is_covered(s, domain, node, is_down))
            continue;
        s->at_fault[node->number] = true;
        finding.count++;
        adds_evidence |= tt_outliers_has_tried(s->outliers, node);
        const struct tt_node_count *count = tt_census_node(s->census, node);
        finding.since =
            TT_MAX(finding.since, is_down ? lost_at(node, count) : count->troubled_since);
        finding.unit = finding.unit ? finding.unit : count->last_hit;
    }
    finding.symptom = finding.kind;
    /*
     * A wider one that is found later must not resolve its alert. Nor is an idle node a reason to
     * page again for a domain that fits just as well as another.
     */
    finding.is_explained = !finding.count || (overlaps && !adds_evidence);
    if (!finding.count && !all_down && !domain->verdict.flagged) {
        domain->flagged_at = 0;
        return;
    }
    finding.count = finding.count ? finding.count : members->count;
    tt_problems_report(s->problems, finding);
}

static void blame_domains(struct search *s) {
    size_t count = tt_table_count(&s->domains->table);
    struct members *all = tt_alloc(count * sizeof *all);
    TT_EACH (struct tt_domain, domain, &s->domains->table)
        all[domain->number] = (struct members){
            .domain = domain, .has_paged = tt_problems_paged(s->problems, domain) != NULL};
    TT_EACH (const struct tt_node, node, &s->directory->nodes) {
        for (unsigned kind = 0; kind < TT_DOMAIN_KINDS; kind++) {
            const struct tt_domain *domain = tt_domains_find(s->domains, kind, node);
            if (!domain)
                continue;
            all[domain->number].count += counts_as_member(node);
            all[domain->number].down += has_died(node);
            all[domain->number].has_node_up |= tt_node_is_up(node) && !node->due_at;
        }
    }
    qsort(all, count, sizeof *all, widest_first);
    for (size_t i = 0; i < count; i++)
        blame_domain(s, &all[i]);
    free(all);
}

static void blame_node(struct search *s, const struct tt_node *node) {
    const struct tt_node_count *count = tt_census_node(s->census, node);
    bool flagged = tt_outliers_verdict(s->outliers, node)->flagged,
         *at_fault = &s->at_fault[node->number];
    int64_t flaps_since = counts_as_member(node)
                              ? tt_recurrence_since(tt_tracker_downs(s->tracker, node),
                                                    FLAPPING_SPAN, s->problems->now)
                              : 0;
    struct tt_finding finding = {
        .subject.node = node, .count = 1, .unit = count->last_hit, .is_explained = *at_fault};
    if (has_died(node) || flaps_since) {
        finding.kind = TT_PROBLEM_NODE_DOWN;
        finding.since = flaps_since ? flaps_since : lost_at(node, count);
        finding.recurs = !has_died(node);
    } else if (node->fault && tt_node_takes_work(node)) {
        finding.kind = TT_PROBLEM_UNHEALTHY;
        finding.since = node->fault_since;
    } else if (is_bad(s, node, node) && tt_node_takes_work(node)) {
        finding.kind = TT_PROBLEM_BAD_NODE;
        finding.since = count->troubled_since;
    } else {
        /* The drain that the alert asked for ends the alert. It must not begin one for each job. */
        *at_fault |= (flagged || node->fault) && node->state == TT_NODE_IS_DRAINING;
        *at_fault |= s->problems->coverage.lacks_nodes && tt_problems_paged(s->problems, node);
        return;
    }
    *at_fault = true;
    finding.symptom = finding.kind;
    tt_problems_report(s->problems, finding);
}

bool *tt_node_problems_find(struct tt_judge *judge) {
    const struct tt_directory *directory = tt_tracker_directory(judge->tracker);
    struct search s = {.tracker = judge->tracker,
                       .census = &judge->census,
                       .outliers = judge->outliers,
                       .problems = &judge->problems,
                       .directory = directory,
                       .domains = tt_outliers_domains(judge->outliers),
                       .at_fault = tt_alloc(directory->numbered.nodes * sizeof(bool))};
    blame_domains(&s);
    TT_EACH (const struct tt_node, node, &directory->nodes)
        blame_node(&s, node);
    return s.at_fault;
}
