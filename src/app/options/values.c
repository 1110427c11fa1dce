/* Finding an option by name, and storing one value for it. */
#include "app/options/options.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

char *tt_option_variable(const struct tt_option *option) {
    struct tt_buf name = {0};
    tt_buf_puts(&name, "TASKTALLY_");
    for (const char *c = option->name; *c; c++)
        tt_buf_put(&name, (char)(*c == '-' ? '_' : *c - ('a' - 'A')));
    return tt_buf_string(&name);
}

static bool is_named(const struct tt_option *option, struct tt_text name) {
    for (size_t i = 0; i < name.len; i++)
        if (!option->name[i] || option->name[i] != (name.data[i] == '_' ? '-' : name.data[i]))
            return false;
    return option->name[name.len] == '\0';
}

const struct tt_option *tt_option_find(struct tt_text name, const char *dashes,
                                       struct tt_error *error) {
    const char *nearest = "";
    size_t least = SIZE_MAX;
    name = tt_text_cut(name, 100);
    for (const struct tt_option *option = tt_option_table;
         option < tt_option_table + tt_option_count; option++) {
        if (option->type == TT_OPTION_SECTION)
            continue;
        if (is_named(option, name))
            return option;
        struct tt_text known = tt_text_of(option->name);
        bool abbreviated = name.len >= 3 && tt_text_equal(name, tt_text_cut(known, name.len));
        size_t distance = abbreviated ? 1 : tt_text_distance(name, known);
        if (distance < least) {
            least = distance;
            nearest = option->name;
        }
    }
    tt_fail(error, "unknown option \"%s%.*s\"; did you mean \"%s%s\"?", dashes, TT_TEXT_ARGS(name),
            dashes, nearest);
    return NULL;
}

enum tt_rank tt_option_rank(const struct tt_options *options, const char *name) {
    struct tt_error ignored;
    return options->ranks[tt_option_find(tt_text_of(name), "", &ignored) - tt_option_table];
}

char *tt_options_keep(struct tt_options *options, struct tt_text text) {
    return *TT_PUSH(options->strings.list) = tt_text_copy(text);
}

static bool parse_switch(const char *value, bool *on, struct tt_error *error) {
    static const char *const words[] = {"false", "true", "0",  "1", "no",
                                        "yes",   "off",  "on", "f", "t"};
    for (size_t i = 0; i < TT_COUNT_OF(words); i++) {
        if (strcasecmp(value, words[i]) == 0) {
            *on = i % 2;
            return true;
        }
    }
    return tt_fail(error, "\"%s\" should be true or false", value);
}

static bool parse_duration(const char *value, int64_t *duration, struct tt_error *error) {
    if (tt_duration_parse(value, duration))
        return *duration >= TT_MILLISECOND ||
               tt_fail(error, "\"%s\" is too short; the least is 1ms", value);
    if (*value && value[strspn(value, "0123456789.")] == '\0')
        return tt_fail(error, "\"%s\" needs a unit; did you mean \"%ss\"?", value, value);
    return tt_fail(error, "\"%s\" should be a duration such as 250ms, 10s, 5m or 1h30m", value);
}

static bool parse_number(const struct tt_option *option, const char *value, int64_t *number,
                         struct tt_error *error) {
    char *end;
    *number = strtoll(value, &end, 10);
    return (tt_is_digit(*value) && !*end && *number >= option->least && *number <= option->most) ||
           tt_fail(error, "\"%s\" should be a whole number from %" PRId64 " to %" PRId64, value,
                   option->least, option->most);
}

static bool parse_choice(const struct tt_option *option, const char *value, int *choice,
                         struct tt_error *error) {
    struct tt_text given = tt_text_cut(tt_text_of(value), 100);
    *choice = 0;
    for (int i = 1; option->choices[i]; i++)
        if (tt_text_distance(given, tt_text_of(option->choices[i])) <
            tt_text_distance(given, tt_text_of(option->choices[*choice])))
            *choice = i;
    return strcasecmp(value, option->choices[*choice]) == 0 ||
           tt_fail(error, "\"%s\" is not known; did you mean \"%s\"?", value,
                   option->choices[*choice]);
}

static void add_to_list(struct tt_options *options, struct tt_names *names, const char *value,
                        char separator) {
    struct tt_text rest = tt_text_of(value), item;
    while (tt_text_split(&rest, separator, &item))
        if (tt_text_trim(item).len)
            *TT_PUSH(names->list) = tt_options_keep(options, tt_text_trim(item));
}

static bool parse_secret(const char *value, struct tt_error *error) {
    struct tt_text secret = tt_text_trim(tt_text_of(value));
    for (size_t i = 0; i < secret.len; i++)
        if ((unsigned char)secret.data[i] < ' ')
            return tt_fail(error, "it must be one line, with no control characters");
    return true;
}

bool tt_option_set(struct tt_options *options, const struct tt_option *option, const char *value,
                   enum tt_rank rank, struct tt_error *error) {
    enum tt_rank *current = &options->ranks[option - tt_option_table];
    union {
        bool on;
        int choice;
        int64_t number;
        const char *text;
    } outranked; /* such a value is still checked */
    bool wins = rank >= *current, replaces = rank > *current;
    void *member = wins ? (void *)((char *)options + option->offset) : &outranked;
    *current = TT_MAX(*current, rank);
    switch (option->type) {
    case TT_OPTION_SWITCH:
        return parse_switch(value, member, error);
    case TT_OPTION_DURATION:
        return parse_duration(value, member, error);
    case TT_OPTION_NUMBER:
        return parse_number(option, value, member, error);
    case TT_OPTION_CHOICE:
        return parse_choice(option, value, member, error);
    case TT_OPTION_LIST:
    case TT_OPTION_REPEATED:
        if (replaces)
            ((struct tt_names *)member)->list.count = 0;
        if (wins)
            add_to_list(options, member, value, option->type == TT_OPTION_LIST ? ',' : '\n');
        return true;
    default: {
        struct tt_text text =
            option->type == TT_OPTION_SECRET ? tt_text_trim(tt_text_of(value)) : tt_text_of(value);
        *(const char **)member =
            text.len || option->fallback ? tt_options_keep(options, text) : NULL;
        return option->type != TT_OPTION_SECRET || parse_secret(value, error);
    }
    }
}

void tt_options_free(struct tt_options *options) {
    for (const struct tt_option *option = tt_option_table;
         option < tt_option_table + tt_option_count; option++)
        if (option->type == TT_OPTION_LIST || option->type == TT_OPTION_REPEATED)
            free(((struct tt_names *)(void *)((char *)options + option->offset))->list.items);
    for (size_t i = 0; i < options->strings.list.count; i++)
        free(options->strings.list.items[i]);
    free(options->strings.list.items);
    free(options->operands.list.items);
}
