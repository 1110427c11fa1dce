/* A plain fleet, and what the judge has made of it. */
#ifndef TASKTALLY_TESTS_VERDICTS_H
#define TASKTALLY_TESTS_VERDICTS_H

#include "fleet.h"

#include "core/judgement/internal.h"

static uint64_t seed = 1;

/* Each node has one copy of each of `jobs` services. */
static inline struct fleet *even_fleet(unsigned nodes, unsigned racks, unsigned jobs) {
    struct fleet *fleet = new_fleet((struct shape){.nodes = nodes, .racks = racks}, &seed);
    fleet->restarts_in_place = true;
    for (unsigned node = 0; node < nodes; node++)
        for (unsigned job = 0; job < jobs; job++)
            place_on(fleet, job, node);
    fleet_time += 72 * TT_HOUR;
    return fleet;
}

static inline void pass_minutes(struct fleet *fleet, int minutes) {
    while (minutes--)
        pass_minute(fleet, 0);
}

static inline void expect_flagged(struct fleet *fleet, const char *expected) {
    struct tt_buf names = {0};
    TT_EACH (struct tt_domain, domain, &tt_outliers_domains(fleet->judge->outliers)->table)
        if (domain->verdict.flagged)
            tt_buf_printf(&names, "%s ", domain->value);
    for (unsigned node = 0; node < fleet->shape.nodes; node++)
        if (node_verdict(fleet, node)->flagged)
            tt_buf_printf(&names, "n%u ", node);
    assert_string_equal(tt_buf_string(&names), expected);
    tt_buf_free(&names);
}

static inline bool has_problem(struct fleet *fleet, enum tt_problem_kind kind) {
    for (size_t i = 0; i < fleet->judge->problems.open.count; i++)
        if (fleet->judge->problems.open.items[i]->finding.kind == kind)
            return true;
    return false;
}

#endif
