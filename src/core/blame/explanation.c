#include "core/blame/explanation.h"

#include <inttypes.h>
#include <stdlib.h>

enum { JOBS_NAMED = 4 };

/* One job's failures on the culprit. */
struct finding {
    const struct tt_job_tally *job;
    uint32_t failures;
    uint8_t reason;
};

struct findings {
    TT_VECTOR(struct finding) list;
    uint32_t *place_of_job; /* 1 + its place in the list, or 0 */
    uint32_t failures, successes, failing_nodes;
};

static void add_node(struct findings *findings, const struct tt_tally *tally,
                     const struct tt_node_tally *node) {
    findings->failures += node->failures;
    findings->successes += node->well->count;
    findings->failing_nodes += node->failures > 0;
    for (size_t nth = 0; nth < node->cell_count; nth++) {
        const struct tt_cell *cell = tt_tally_cell(tally, node, nth);
        uint32_t *place = &findings->place_of_job[cell->job];
        if (!*place) {
            *TT_PUSH(findings->list) = (struct finding){.job = &tally->jobs.items[cell->job]};
            *place = (uint32_t)findings->list.count;
        }
        struct finding *finding = &findings->list.items[*place - 1];
        finding->failures += cell->failures;
        finding->reason = TT_MAX(finding->reason, cell->reason);
    }
}

static uint32_t other_failures(const struct finding *finding) {
    return finding->job->failures - finding->failures;
}

static uint32_t other_copies(const struct finding *finding) {
    return other_failures(finding) + finding->job->successes;
}

/* The failures that the job's other copies do not account for. */
static double excess(const struct finding *finding) {
    return finding->failures * (finding->job->successes + 0.5) / (other_copies(finding) + 1);
}

static bool is_stronger(const struct finding *a, const struct finding *b) {
    return excess(a) == excess(b) ? strcmp(a->job->job->id, b->job->job->id) < 0
                                  : excess(a) > excess(b);
}

static void put_finding(struct tt_buf *text, const struct finding *finding) {
    const struct tt_job *job = finding->job->job;
    if (strcmp(job->namespace, "default") != 0)
        tt_buf_printf(text, "%s/", job->namespace);
    tt_buf_printf(text, "%s: %" PRIu32 " failed here (%s), and ", job->id, finding->failures,
                  tt_reason_name(finding->reason));
    if (other_copies(finding))
        tt_buf_printf(text, "%" PRIu32 " of its %" PRIu32 " other %s", other_failures(finding),
                      other_copies(finding), other_copies(finding) == 1 ? "copy" : "copies");
    else
        tt_buf_puts(text, finding->job->kind == TT_STARTS ? "no other copy has started since"
                                                          : "it has no other copy");
}

/* Finishes the sentence that `text` begins, gives it to the verdict, and empties both. */
static void conclude(struct tt_verdict *verdict, struct tt_buf *text, struct findings *findings,
                     const struct tt_tally *tally) {
    struct finding *list = findings->list.items;
    size_t count = findings->list.count;
    for (size_t i = 0; i < count; i++)
        findings->place_of_job[list[i].job - tally->jobs.items] = 0;
    for (size_t named = 0; named < TT_MIN(count, JOBS_NAMED); named++) {
        size_t best = named;
        for (size_t i = named + 1; i < count; i++)
            best = is_stronger(&list[i], &list[best]) ? i : best;
        tt_buf_puts(text, named ? "; " : ". ");
        put_finding(text, &list[best]);
        list[best] = list[named];
    }
    if (count > JOBS_NAMED)
        tt_buf_printf(text, "; and %zu more job%s", count - JOBS_NAMED,
                      count - JOBS_NAMED == 1 ? "" : "s");
    tt_text_store(&verdict->explanation, tt_buf_text(text));
    text->len = findings->list.count = 0;
    findings->failures = findings->successes = findings->failing_nodes = 0;
}

static void put_totals(struct tt_buf *text, const struct findings *findings, const char *noun) {
    tt_buf_printf(text, " is an outlier: %" PRIu32 " of %" PRIu32 " %ss failed", findings->failures,
                  findings->failures + findings->successes, noun ? noun : "allocation");
}

void tt_explain_verdicts(const struct tt_tally *tally, struct tt_domains *domains,
                         const char *unit_noun) {
    struct findings findings = {.place_of_job = tt_alloc(tally->jobs.count * sizeof(uint32_t))};
    struct tt_buf text = {0};
    for (size_t i = 0; i < tally->nodes.count; i++) {
        struct tt_node_tally *node = &tally->nodes.items[i];
        if (!node->verdict.flagged)
            continue;
        add_node(&findings, tally, node);
        tt_buf_printf(&text, "node %s", tt_node_name(node->node));
        put_totals(&text, &findings, unit_noun);
        for (unsigned kind = 0; kind < TT_DOMAIN_KINDS; kind++)
            if (node->domains[kind] && node->domains[kind]->verdict.flagged)
                tt_buf_printf(&text, ", as in the rest of %s",
                              tt_table_key(node->domains[kind]).data);
        conclude(&node->verdict, &text, &findings, tally);
    }
    TT_EACH (struct tt_domain, domain, &domains->table) {
        tt_text_store(&domain->verdict.explanation, tt_text_of(NULL));
        if (!domain->verdict.flagged)
            continue;
        for (size_t i = 0; i < tally->nodes.count; i++)
            if (tally->nodes.items[i].domains[domain->kind] == domain)
                add_node(&findings, tally, &tally->nodes.items[i]);
        tt_buf_add(&text, tt_table_key(domain));
        put_totals(&text, &findings, unit_noun);
        tt_buf_printf(&text, ", on %" PRIu32 " of its %" PRIu32 " nodes", findings.failing_nodes,
                      domain->node_count);
        conclude(&domain->verdict, &text, &findings, tally);
    }
    tt_buf_free(&text);
    free(findings.list.items);
    free(findings.place_of_job);
}
