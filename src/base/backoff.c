#include "base/backoff.h"

#include "base/mem.h"
#include "base/random.h"

int64_t tt_backoff_next(struct tt_backoff *backoff) {
    int64_t ceiling = TT_MIN(backoff->least << TT_MIN(backoff->failures, 16U), backoff->most);
    backoff->failures++;
    return (int64_t)((double)ceiling * (1 + tt_random_fraction()) / 2);
}
