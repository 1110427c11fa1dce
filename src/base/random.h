/* Randomness for jitter, and for nothing secret. The simulator replaces it. */
#ifndef TASKTALLY_BASE_RANDOM_H
#define TASKTALLY_BASE_RANDOM_H

/* From 0 up to 1. */
double tt_random_fraction(void);

#endif
