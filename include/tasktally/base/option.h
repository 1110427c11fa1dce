/* One row of a table of options. The application has such a table, and so has each scheduler. */
#ifndef TASKTALLY_BASE_OPTION_H
#define TASKTALLY_BASE_OPTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum tt_option_type {
    TT_OPTION_SECTION, /* a heading, not an option */
    TT_OPTION_SWITCH,
    TT_OPTION_TEXT,
    TT_OPTION_SECRET,
    TT_OPTION_LIST,     /* commas separate, and it can repeat */
    TT_OPTION_REPEATED, /* commas are text */
    TT_OPTION_DURATION,
    TT_OPTION_NUMBER,
    TT_OPTION_CHOICE,
};

struct tt_option {
    const char *name;
    enum tt_option_type type;
    size_t offset; /* of its value, in the settings that the table describes */
    const char *placeholder, *help;
    const char *alias;          /* another name for its flag */
    const char *fallback;       /* the default, as a user would write it */
    const char *foreign;        /* another program's variable that is read too */
    const char *const *choices; /* with NULL last */
    int64_t least, most;
    bool may_be_zero; /* of a duration */
};

#define TT_SECTION(title)                                                                          \
    { .name = (title), .type = TT_OPTION_SECTION }

/* The help text comes last, and may be followed by further members. */
#define TT_OPTION(settings, name_, type_, member, placeholder_, ...)                               \
    {                                                                                              \
        .name = (name_), .type = TT_OPTION_##type_, .offset = offsetof(settings, member),          \
        .placeholder = (placeholder_), .help = __VA_ARGS__                                         \
    }

#endif
