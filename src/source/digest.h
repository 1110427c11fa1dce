/* Tells whether two JSON values say the same, without keeping either. */
#ifndef TASKTALLY_SOURCE_DIGEST_H
#define TASKTALLY_SOURCE_DIGEST_H

#include "tasktally/wire/json.h"

/*
 * Reads a value. The order of members does not matter, and one that is null, false, 0 or empty
 * counts as missing and gives 0, since one server may write the same object in several ways.
 */
uint64_t tt_digest_value(struct tt_json *json);

/* An object's digest is the sum of these. */
uint64_t tt_digest_member(struct tt_text key, uint64_t value);

/* Reads the current member's value, and gives its part of that sum. */
uint64_t tt_digest_read_member(struct tt_json *json);

#endif
