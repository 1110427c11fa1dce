/* Finding an option by name, and storing one value for it. */
#include "app/options/options.h"

#include "base/secret.h"
#include "base/suggestion.h"
#include "tasktally/net/url.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

static bool is_named(const struct tt_option *option, struct tt_text name) {
    for (size_t i = 0; i < name.len; i++)
        if (!option->name[i] || option->name[i] != (name.data[i] == '_' ? '-' : name.data[i]))
            return false;
    return option->name[name.len] == '\0';
}

struct tt_setting *tt_option_find(const struct tt_options *options, struct tt_text name,
                                  const char *dashes, struct tt_error *error) {
    struct tt_suggestion suggestion = {.given = tt_text_cut(name, 100)};
    for (size_t i = 0; i < options->all.count; i++) {
        const struct tt_option *option = options->all.items[i].option;
        if (option->type == TT_OPTION_SECTION)
            continue;
        if (is_named(option, name))
            return &options->all.items[i];
        tt_suggestion_consider(&suggestion, option->name);
    }
    tt_fail(error, "unknown option \"%s%.*s\"%s", dashes, TT_TEXT_ARGS(suggestion.given),
            tt_suggestion_words(&suggestion, dashes));
    return NULL;
}

struct tt_setting *tt_option_named(const struct tt_options *options, const char *name) {
    struct tt_error ignored;
    struct tt_setting *setting = tt_option_find(options, tt_text_of(name), "", &ignored);
    assert(setting);
    return setting;
}

char *tt_options_keep(struct tt_options *options, char *string) {
    return *TT_PUSH(options->strings.list) = string;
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

static bool parse_duration(const struct tt_option *option, const char *value, int64_t *duration,
                           struct tt_error *error) {
    if (tt_duration_parse(option->may_be_zero && strcmp(value, "0") == 0 ? "0s" : value, duration))
        return *duration >= TT_MILLISECOND || (option->may_be_zero && *duration == 0) ||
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
    struct tt_suggestion suggestion = {.given = tt_text_of(value)};
    for (int i = 0; option->choices[i]; i++) {
        if (strcasecmp(value, option->choices[i]) == 0) {
            *choice = i;
            return true;
        }
        tt_suggestion_consider(&suggestion, option->choices[i]);
    }
    tt_fail(error, "\"%s\" is not one of %s", value, option->choices[0]);
    for (size_t i = 1; option->choices[i]; i++)
        tt_fail(error, "%s, %s", error->text, option->choices[i]);
    return tt_fail(error, "%s%s", error->text, tt_suggestion_words(&suggestion, ""));
}

static void add_to_list(struct tt_options *options, struct tt_names *names, const char *value,
                        const struct tt_option *option) {
    /* A comma in a URL's password separates nothing. */
    bool has_urls = tt_text_starts(tt_text_of(option->placeholder), "URL");
    char separator = option->type == TT_OPTION_LIST ? ',' : '\n';
    struct tt_text rest = tt_text_of(value), item;
    while (has_urls ? tt_url_split(&rest, &item) : tt_text_split(&rest, separator, &item))
        if (tt_text_trim(item).len)
            *TT_PUSH(names->list) = tt_options_keep(options, tt_text_copy(tt_text_trim(item)));
}

bool tt_option_set(struct tt_options *options, struct tt_setting *setting, const char *value,
                   enum tt_rank rank, struct tt_error *error) {
    const struct tt_option *option = setting->option;
    union {
        bool on;
        int choice;
        int64_t number;
        const char *text;
    } outranked; /* such a value is still checked */
    bool wins = rank >= setting->rank, replaces = rank > setting->rank;
    void *member = wins ? setting->value : &outranked;
    setting->rank = TT_MAX(setting->rank, rank);
    switch (option->type) {
    case TT_OPTION_SWITCH:
        return parse_switch(value, member, error);
    case TT_OPTION_DURATION:
        return parse_duration(option, value, member, error);
    case TT_OPTION_NUMBER:
        return parse_number(option, value, member, error);
    case TT_OPTION_CHOICE:
        return parse_choice(option, value, member, error);
    case TT_OPTION_LIST:
    case TT_OPTION_REPEATED:
        if (replaces)
            ((struct tt_names *)member)->list.count = 0;
        if (wins)
            add_to_list(options, member, value, option);
        return true;
    default: {
        struct tt_text text =
            option->type == TT_OPTION_SECRET ? tt_text_trim(tt_text_of(value)) : tt_text_of(value);
        *(const char **)member =
            text.len || option->fallback ? tt_options_keep(options, tt_text_copy(text)) : NULL;
        return option->type != TT_OPTION_SECRET || tt_secret_is_one_line(text) ||
               tt_fail(error, "it must be one line, with no control characters");
    }
    }
}

void tt_options_free(struct tt_options *options) {
    for (size_t i = 0; i < options->all.count; i++) {
        const struct tt_option *option = options->all.items[i].option;
        if (option->type == TT_OPTION_LIST || option->type == TT_OPTION_REPEATED)
            free(((struct tt_names *)options->all.items[i].value)->list.items);
    }
    for (size_t i = 0; i < tt_scheduler_count; i++)
        free(options->of_scheduler[i]);
    free(options->all.items);
    free(options->operands.list.items);
    tt_names_free(&options->strings);
}
