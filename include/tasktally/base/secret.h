/* A token or password, given outright or in a file that may be replaced while we run. */
#ifndef TASKTALLY_BASE_SECRET_H
#define TASKTALLY_BASE_SECRET_H

#include "tasktally/base/log.h"

struct tt_secret {
    const char *given, *file; /* either may be NULL; the file wins */
    char *from_file;
    unsigned changes;
};

/* Reads the file again. On failure the last good value stays. */
bool tt_secret_refresh(struct tt_secret *secret, struct tt_error *error);

/* NULL if there is none. */
const char *tt_secret_value(const struct tt_secret *secret);

/* Blanks the value where a server's reply has echoed it into an error. */
void tt_secret_hide(const char *value, struct tt_error *error);
void tt_secret_hide_password(const char *user_and_password, struct tt_error *error);
void tt_secret_free(struct tt_secret *secret);

#endif
