/* How likely a node's failures are if nodes do not matter: an exact test, stratified by job. */
#ifndef TASKTALLY_CORE_JUDGEMENT_EXACT_TEST_H
#define TASKTALLY_CORE_JUDGEMENT_EXACT_TEST_H

#include <stddef.h>

/* One job's attempts and failures, on one node and in the whole cluster. */
struct tt_stratum {
    unsigned attempts, failures, all_attempts, all_failures;
};

/*
 * With each job's failures dealt out among its attempts at random, the chance that the node gets
 * at least as many as it has. Given as -log10, since it can be tiny.
 */
double tt_exact_test(const struct tt_stratum *strata, size_t count);

#endif
