/* A token or password, given outright or in a file that may be replaced while we run. */
#ifndef TASKTALLY_BASE_SECRET_H
#define TASKTALLY_BASE_SECRET_H

#include "base/log.h"

struct tt_secret {
    const char *given, *file; /* either may be NULL; the file wins */
    char *from_file;
    unsigned changes;
};

/* Reads the file again. On failure the last good value stays. */
bool tt_secret_refresh(struct tt_secret *secret, struct tt_error *error);

/* NULL if there is none. */
const char *tt_secret_value(const struct tt_secret *secret);

/* Blanks the value, if there is one, where a server has echoed it. */
void tt_secret_hide(const char *value, char *text);
void tt_secret_free(struct tt_secret *secret);

#endif
