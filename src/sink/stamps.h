/*
 * Timestamps in milliseconds that follow the wall clock and never repeat, even if it steps back.
 *
 * The milliseconds are dealt out to a few lanes by their remainder, and each lane only moves
 * forward. One lane serves while the clock does too. After a step back that lane is in the future,
 * so the next one serves, whose milliseconds are still unused.
 */
#ifndef TASKTALLY_SINK_STAMPS_H
#define TASKTALLY_SINK_STAMPS_H

#include <stdint.h>

enum { TT_STAMP_LANES = 8 };

struct tt_stamps {
    unsigned first_remainder; /* best chosen at random, so that two processes seldom meet */
    int64_t latest[TT_STAMP_LANES];
};

int64_t tt_stamps_next(struct tt_stamps *stamps, int64_t now_ms);

#endif
