#include "base/secret.h"

#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_SECRET = 16384 };

bool tt_secret_refresh(struct tt_secret *secret, struct tt_error *error) {
    if (!secret->file)
        return true;
    FILE *file = fopen(secret->file, "re");
    if (!file)
        return tt_fail(error, "cannot read %s: %s", secret->file, strerror(errno));
    char bytes[MAX_SECRET];
    struct tt_text text = {bytes, fread(bytes, 1, sizeof bytes, file)};
    bool cut = text.len == sizeof bytes;
    fclose(file);
    if (tt_text_starts(text, "\xEF\xBB\xBF"))
        text = tt_text_from(text, 3);
    text = tt_text_trim(text);
    if (text.len == 0)
        return tt_fail(error, "%s is empty", secret->file);
    for (size_t i = 0; i < text.len; i++)
        if (cut || (unsigned char)text.data[i] < ' ')
            return tt_fail(error, "%s must hold the secret alone, on one line of UTF-8",
                           secret->file);
    if (!tt_text_is(text, secret->from_file))
        secret->changes++;
    tt_text_store(&secret->from_file, text);
    return true;
}

const char *tt_secret_value(const struct tt_secret *secret) {
    return secret->file ? secret->from_file : secret->given;
}

void tt_secret_hide(const char *value, char *text) {
    if (!value || !*value)
        return;
    size_t len = strlen(value);
    for (char *found = strstr(text, value); found; found = strstr(found + len, value))
        memset(found, '*', len);
}

void tt_secret_free(struct tt_secret *secret) {
    free(secret->from_file);
    secret->from_file = NULL;
}
