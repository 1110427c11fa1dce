/* The option table: the one source for flags, variables, config keys, --help and the manual. */
#ifndef TASKTALLY_APP_OPTIONS_OPTIONS_H
#define TASKTALLY_APP_OPTIONS_OPTIONS_H

#include "app/schedulers.h"

#include <stdio.h>

enum { TT_EXIT_FAILURE = 1, TT_EXIT_USAGE = 2, TT_EXIT_PROBLEMS = 3 };

/* Where a value came from, lowest rank first. */
enum tt_rank { TT_DEFAULT, TT_FROM_CONFIG, TT_FROM_FOREIGN, TT_FROM_VARIABLE, TT_FROM_FLAG };

/* An option, and the place of its value. */
struct tt_setting {
    const struct tt_option *option;
    void *value;
    enum tt_rank rank;
};

/* It points into itself, so it must not be moved. */
struct tt_options {
    const char *config, *state;
    bool keeps_state_at_home;  /* `state` is NULL, and the daemon picks a file in this folder: */
    const char *state_folder;  /* NULL if there is no home */
    int log_level, log_format; /* an enum tt_level, and text or JSON of enum tt_format */
    struct tt_watch_settings watch;
    void *of_scheduler[TT_MAX_SCHEDULERS]; /* each one's own settings */
    const char *offer; /* of another scheduler, if the first was only assumed; or NULL */

    struct tt_names statsd, templates;
    int dialect;
    int64_t flush_interval, scrape_wait, packet_size, packet_rate;
    const char *listen, *influx, *influx_token, *influx_token_file, *transitions;
    bool events, service_check, serve_messages;
    int64_t event_rate, keep_failures, history, history_size;

    struct tt_schema_settings schema;
    int64_t max_series, outlier_window;
    bool timings;

    const char *copy;

    const char *from, *since, *until;
    const char *node; /* the one that `status` or `history` is asked about, or NULL */
    bool exit_code;
    struct tt_names baselines;
    bool whole, partial; /* go by `whole`, which `partial` has been folded into */
    int format;

    const struct tt_scheduler *implied; /* by the program's name; or NULL */
    const char *command;
    struct tt_names operands;
    bool help, version;
    TT_VECTOR(struct tt_setting) all; /* in the order of the manual, with its sections */
    struct tt_names strings;          /* owns all the text above */
};

enum tt_format {
    TT_FORMAT_TEXT,
    TT_FORMAT_JSON,
    TT_FORMAT_MARKDOWN,
    TT_FORMAT_MAN,
    TT_FORMAT_BASH
};

/* With no values yet, not even the defaults. */
void tt_options_init(struct tt_options *options);

static inline enum tt_role tt_options_role(const struct tt_options *options, size_t scheduler) {
    return tt_schedulers[scheduler]->role(options->of_scheduler[scheduler]);
}
bool tt_options_give_role(const struct tt_options *options, enum tt_role role);

/* '_' matches '-'. On failure the error names any option that is near, with `dashes` before it. */
struct tt_setting *tt_option_find(const struct tt_options *options, struct tt_text name,
                                  const char *dashes, struct tt_error *error);

/* A value of a higher rank replaces one of a lower; lists of one rank add up. */
bool tt_option_set(struct tt_options *options, struct tt_setting *setting, const char *value,
                   enum tt_rank rank, struct tt_error *error);
struct tt_setting *tt_option_named(const struct tt_options *options, const char *name);

/* Makes the options own the string. */
char *tt_options_keep(struct tt_options *options, char *string);

/* Reads the flags, the variables and the config file. Gives 0, or the exit status for the error. */
int tt_options_load(struct tt_options *options, int argc, char **argv, struct tt_error *error);

void tt_options_free(struct tt_options *options);

/* Takes the text of a config file. Gives 0, or the exit status for the error. */
int tt_config_apply(struct tt_options *options, const char *text, const char *name,
                    struct tt_error *error);

/* The text format is --help. */
void tt_options_print(const struct tt_options *options, enum tt_format format);

#endif
