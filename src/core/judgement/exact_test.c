#include "core/judgement/exact_test.h"

#include "base/mem.h"

#include <math.h>
#include <string.h>

enum { MAX_EXACT = 200 };

static const double least_chance = 1e-300;

/* The failures that the node cannot avoid, since the other nodes have too few attempts. */
static unsigned forced(const struct tt_stratum *s) {
    unsigned elsewhere = s->all_attempts - s->attempts;
    return s->all_failures > elsewhere ? s->all_failures - elsewhere : 0;
}

static double log_choose(double n, double k) {
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);
}

/* Adds a hypergeometric count to the distribution `chances`, whose last place means "or more". */
static void convolve(double *chances, unsigned last, const struct tt_stratum *s) {
    unsigned low = forced(s), high = TT_MIN(s->attempts, s->all_failures);
    if (low == high)
        return;
    double sum[MAX_EXACT + 1] = {0};
    double successes = s->all_attempts - s->all_failures;
    double log_chance = log_choose(s->all_failures, low) +
                        log_choose(successes, s->attempts - low) -
                        log_choose(s->all_attempts, s->attempts);
    for (unsigned k = low; k <= high; k++) {
        double chance = exp(log_chance);
        for (unsigned before = 0; before <= last; before++)
            sum[TT_MIN(before + k - low, last)] += chances[before] * chance;
        if (k < high)
            log_chance += log((double)(s->all_failures - k) * (s->attempts - k) /
                              ((k + 1.0) * (successes - s->attempts + k + 1)));
    }
    memcpy(chances, sum, (last + 1) * sizeof *sum);
}

double tt_exact_test(const struct tt_stratum *strata, size_t count) {
    unsigned free_failures = 0;
    double excess = 0, variance = 0;
    for (const struct tt_stratum *s = strata; s < strata + count; s++) {
        if (s->attempts == s->all_attempts)
            continue;
        double rate = (double)s->all_failures / s->all_attempts;
        free_failures += s->failures - forced(s);
        excess += s->failures - s->attempts * rate;
        variance += s->attempts * rate * (1 - rate) * (s->all_attempts - s->attempts) /
                    (s->all_attempts - 1.0);
    }
    if (excess <= 0 || variance <= 0)
        return 0;
    double chance;
    if (free_failures > MAX_EXACT) { /* with that many, the normal curve is close */
        chance = erfc((excess - 0.5) / sqrt(2 * variance)) / 2;
    } else {
        double chances[MAX_EXACT + 1] = {1};
        for (size_t i = 0; i < count; i++)
            convolve(chances, free_failures, &strata[i]);
        chance = chances[free_failures];
    }
    return -log10(fmax(chance, least_chance));
}
