/* The option table: the one source for flags, variables, config keys, --help and the manual. */
#ifndef TASKTALLY_APP_OPTIONS_OPTIONS_H
#define TASKTALLY_APP_OPTIONS_OPTIONS_H

#include "source/mesos/watch/masters.h"
#include "source/nomad/watch/api.h"
#include "source/nomad/watch/lock.h"

#include <stdio.h>

enum { TT_EXIT_FAILURE = 1, TT_EXIT_USAGE = 2, TT_MAX_OPTIONS = 96 };

/* Where a value came from, lowest rank first. */
enum tt_rank { TT_DEFAULT, TT_FROM_CONFIG, TT_FROM_FOREIGN, TT_FROM_VARIABLE, TT_FROM_FLAG };

struct tt_options {
    const char *config;

    struct tt_nomad_access nomad;
    struct tt_names namespaces;
    int64_t resync_interval, stream_timeout, max_catch_up;
    const char *state;

    struct tt_mesos_access mesos;
    struct tt_names mesos_rewrites;
    const char *mesos_job_label;

    struct tt_names statsd, templates;
    int dialect;
    int64_t flush_interval, gauge_interval, packet_size, packet_rate;
    const char *listen, *influx, *influx_token, *influx_token_file, *transitions;
    bool events, service_check;
    int64_t event_rate;

    struct tt_schema_settings schema;
    int64_t max_series, outlier_window;
    bool timings;

    bool usage, usage_raw;
    int64_t usage_interval, usage_rate;
    const char *node;

    bool ha;
    struct tt_lock_place lock;
    const char *copy;

    struct tt_names baselines;
    bool partial;
    int format;

    const char *command;
    struct tt_names operands;
    bool help, version;
    enum tt_rank ranks[TT_MAX_OPTIONS];
    struct tt_names strings; /* owns all the text above */
};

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

enum tt_format {
    TT_FORMAT_TEXT,
    TT_FORMAT_JSON,
    TT_FORMAT_MARKDOWN,
    TT_FORMAT_MAN,
    TT_FORMAT_BASH
};

struct tt_option {
    const char *name;
    enum tt_option_type type;
    size_t offset;
    const char *placeholder, *help;
    const char *fallback;       /* the default, as a user would write it */
    const char *foreign;        /* another program's variable that is read too */
    const char *const *choices; /* with NULL last */
    int64_t least, most;
};

extern const struct tt_option tt_option_table[];
extern const size_t tt_option_count;

/* TASKTALLY_NAME_OF_IT. The caller frees it. */
char *tt_option_variable(const struct tt_option *option);

/* '_' matches '-'. On failure the error names the nearest option, with `dashes` before it. */
const struct tt_option *tt_option_find(struct tt_text name, const char *dashes,
                                       struct tt_error *error);

/* A value of a higher rank replaces one of a lower; lists of one rank add up. */
bool tt_option_set(struct tt_options *options, const struct tt_option *option, const char *value,
                   enum tt_rank rank, struct tt_error *error);
enum tt_rank tt_option_rank(const struct tt_options *options, const char *name);
char *tt_options_keep(struct tt_options *options, struct tt_text text);

/* Reads the flags, the variables and the config file. Gives 0, or the exit status for the error. */
int tt_options_load(struct tt_options *options, int argc, char **argv, struct tt_error *error);
void tt_options_free(struct tt_options *options);

/* Reads a config file from a descriptor. Gives 0, or the exit status for the error. */
int tt_config_read(struct tt_options *options, int descriptor, const char *name,
                   struct tt_error *error);

/* The text format is --help. */
void tt_options_print(FILE *out, enum tt_format format);

#endif
