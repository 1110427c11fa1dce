#include "base/random.h"

#include <stdint.h>
#include <sys/random.h>

double tt_random_fraction(void) {
    uint32_t bits;
    /* Early in a boot there may be none yet, and waiting without jitter does no harm. */
    if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) < 0)
        return 0.5;
    return bits / ((double)UINT32_MAX + 1);
}
