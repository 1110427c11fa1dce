#include "core/blame/timing.h"

#include <math.h>

/* When a node breaks at a stroke, this share of its failures come within a burst of these slices.
 */
enum { BURST = 3 };
static const double share_in_burst = 0.8;

/* The other half of bad nodes fail now and then. */
static const double share_of_sudden_faults = 0.5;

/* Jobs can be linked in ways that are not known, so timing alone must not make the case. */
static const double greatest_gain = 1.5;

/* Failed checks are taken to be this share of bad nodes' faults, and of failures by chance. */
static const double share_of_ill_health = 0.2;

static double sum(const uint32_t *counts, size_t length) {
    double total = 0;
    for (size_t i = 0; i < length; i++)
        total += counts[i];
    return total;
}

/* Checks that fail are dated now, so they all coincide. That is telling if it is rare elsewhere. */
static double gain_of_ill_health(const struct tt_timing *timing, const struct tt_tally *tally,
                                 double others) {
    if (timing->telling_unhealthy < TT_LEAST_FAILURES)
        return 0;
    double by_chance =
        (tally->unhealthy_cells - timing->unhealthy + share_of_ill_health) / (others + 1);
    return log10(share_of_ill_health) - timing->telling_unhealthy * log10(by_chance);
}

double tt_timing_gain(const struct tt_timing *timing, const struct tt_tally *tally) {
    const double even_share = (double)BURST / TT_SLICES;
    double telling = sum(timing->telling, TT_SLICES), best = 0,
           others = (double)tally->cells.count - sum(timing->all, TT_SLICES);
    for (size_t first = 0; first + BURST <= TT_SLICES; first++) {
        double inside = sum(timing->telling + first, BURST);
        if (inside < TT_LEAST_FAILURES)
            continue;
        /* If the rest of the cluster failed at that time too, it is no coincidence. */
        double others_inside =
            sum(tally->cells_in_slice + first, BURST) - sum(timing->all + first, BURST);
        double by_chance = fmax(even_share, (others_inside + even_share) / (others + 1));
        if (by_chance >= share_in_burst)
            continue;
        best = fmax(best, log10(share_of_sudden_faults / TT_SLICES) +
                              inside * log10(share_in_burst / by_chance) +
                              (telling - inside) * log10((1 - share_in_burst) / (1 - by_chance)));
    }
    return fmin(fmax(best, gain_of_ill_health(timing, tally, others)), greatest_gain);
}
