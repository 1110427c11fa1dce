#include "sink/stamps.h"

#include "base/mem.h"

/* A burst of batches may run this far ahead of the clock, and so stay in order. */
enum { MAX_LEAD_MS = 100 };

static int64_t next_in_lane(const struct tt_stamps *stamps, unsigned lane, int64_t now_ms) {
    int64_t present = now_ms - (now_ms + stamps->first_remainder + lane) % TT_STAMP_LANES;
    return TT_MAX(present, stamps->latest[lane] + TT_STAMP_LANES);
}

int64_t tt_stamps_next(struct tt_stamps *stamps, int64_t now_ms) {
    /* If every lane is in the future, the nearest serves: a late point beats an overwritten one. */
    unsigned chosen = 0;
    int64_t stamp = next_in_lane(stamps, 0, now_ms);
    for (unsigned lane = 1; lane < TT_STAMP_LANES && stamp > now_ms + MAX_LEAD_MS; lane++) {
        int64_t other = next_in_lane(stamps, lane, now_ms);
        if (other < stamp) {
            chosen = lane;
            stamp = other;
        }
    }
    stamps->latest[chosen] = stamp;
    return stamp;
}
