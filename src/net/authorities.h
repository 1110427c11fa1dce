/*
 * A plain folder of PEM certificates, as Go programs take it. libcurl finds a certificate in a
 * folder only under its hash, so it gets all of them as one file.
 */
#ifndef TASKTALLY_NET_AUTHORITIES_H
#define TASKTALLY_NET_AUTHORITIES_H

#include "base/log.h"

/* Borrows the folder's name. NULL if it gives no certificate. */
struct tt_authorities *tt_authorities_new(const char *folder, struct tt_error *error);

/* The path of that file, after reading the folder again if that is due. NULL without /proc. */
const char *tt_authorities_file(struct tt_authorities *authorities);
void tt_authorities_free(struct tt_authorities *authorities);

#endif
