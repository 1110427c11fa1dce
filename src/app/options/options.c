/* Gathers the options from the command line, the environment and the config file. */
#include "app/options/options.h"

#include "base/file.h"

#include <ctype.h>
#include <stdlib.h>

enum { MAX_CONFIG_MIB = 1 };

/* A flag may also be spelt as kubectl has it. */
static void respell(const struct tt_options *options, struct tt_text *name, struct tt_text *value) {
    static const struct {
        const char *typed, *name, *value;
    } forms[] = {{"A", "namespace", "*"},
                 {"all-namespaces", "namespace", "*"},
                 {"ojson", "format", "json"},
                 {"output", "format", NULL}};
    for (size_t i = 0; i < TT_COUNT_OF(forms); i++) {
        if (!tt_text_is(*name, forms[i].typed) || (forms[i].value && value->data))
            continue;
        *name = tt_text_of(forms[i].name);
        *value = forms[i].value ? tt_text_of(forms[i].value) : *value;
    }
    for (size_t i = 0; i < options->all.count; i++) {
        const struct tt_option *option = options->all.items[i].option;
        if (option->alias && tt_text_is(*name, option->alias))
            *name = tt_text_of(option->name);
    }
}

static bool read_flag(struct tt_options *options, char ***arguments, struct tt_error *error) {
    const char *argument = **arguments;
    size_t dashes = argument[1] == '-' ? 2 : 1;
    struct tt_text value = tt_text_of(argument + dashes), name = {0};
    tt_text_split(&value, '=', &name);
    options->help |= tt_text_is(name, "help") || tt_text_is(name, "h");
    options->version |= tt_text_is(name, "version") || tt_text_is(name, "V");
    if (options->help || options->version)
        return true;
    respell(options, &name, &value);
    struct tt_setting *setting = tt_option_find(options, name, "--", error);
    if (!setting)
        return false;
    const struct tt_option *option = setting->option;
    if (!value.data && option->type == TT_OPTION_SWITCH)
        value.data = "true";
    else if (!value.data && (*arguments)[1] && !tt_text_starts(tt_text_of((*arguments)[1]), "--"))
        value.data = *++*arguments;
    if (!value.data)
        return tt_fail(error, "--%s needs a value: --%s %s", option->name, option->name,
                       option->placeholder);
    return tt_option_set(options, setting, value.data, TT_FROM_FLAG, error) ||
           tt_fail(error, "--%s: %s", option->name, error->text);
}

static bool read_arguments(struct tt_options *options, char **arguments, struct tt_error *error) {
    bool read = true;
    struct tt_error later;
    for (bool flags = true; *arguments; arguments++) {
        if (flags && strcmp(*arguments, "--") == 0) {
            flags = false;
        } else if (flags && **arguments == '-' && (*arguments)[1]) {
            read &= read_flag(options, &arguments, read ? error : &later);
        } else if (!options->command) {
            options->command = *arguments;
        } else {
            *TT_PUSH(options->operands.list) = *arguments;
        }
    }
    return read;
}

static const char *variable(const char *name) {
    const char *value = name ? getenv(name) : NULL;
    return value && *value ? value : NULL;
}

static bool read_variable(struct tt_options *options, struct tt_setting *setting, const char *name,
                          enum tt_rank rank, struct tt_error *error) {
    const char *value = variable(name);
    return !value || tt_option_set(options, setting, value, rank, error) ||
           tt_fail(error, "%s: %s", name, error->text);
}

/* The plugin of one scheduler's tool must not watch another because its own tool is set up too. */
static const char *foreign_variable(const struct tt_options *options,
                                    const struct tt_option *option) {
    for (size_t i = 0; options->implied && i < tt_scheduler_count; i++)
        if (strcmp(option->name, tt_schedulers[i]->name) == 0)
            return NULL;
    return option->foreign;
}

static bool read_variables_of(struct tt_options *options, struct tt_setting *setting,
                              struct tt_error *error) {
    const struct tt_option *option = setting->option;
    char *own = tt_format("TASKTALLY_%s", option->name);
    for (char *c = own; *c; c++)
        *c = (char)(*c == '-' ? '_' : toupper(*c));
    bool read =
        read_variable(options, setting, own, TT_FROM_VARIABLE, error) &&
        read_variable(options, setting, foreign_variable(options, option), TT_FROM_FOREIGN,
                      error) &&
        (!option->fallback || tt_option_set(options, setting, option->fallback, TT_DEFAULT, error));
    free(own);
    return read;
}

static bool read_environment(struct tt_options *options, struct tt_error *error) {
    bool read = true;
    struct tt_error later;
    for (size_t i = 0; i < options->all.count; i++)
        if (options->all.items[i].option->type != TT_OPTION_SECTION)
            read &= read_variables_of(options, &options->all.items[i], read ? error : &later);
    return read;
}

static int read_config(struct tt_options *options, struct tt_error *error) {
    struct tt_buf text = {0};
    int status = TT_EXIT_FAILURE;
    if (!tt_file_read(options->config, MAX_CONFIG_MIB, &text, error)) {
        tt_fail(error, "--config: %s", error->text);
        status = text.len ? TT_EXIT_FAILURE : TT_EXIT_USAGE;
    } else if (strlen(tt_buf_string(&text)) < text.len) {
        tt_fail(error, "%s is not plain text; save it as UTF-8, uncompressed", options->config);
    } else {
        status = tt_config_apply(options, text.data, options->config, error);
    }
    tt_buf_free(&text);
    return status;
}

/* As in Datadog's own clients, the host may hold a port or a socket's address. */
static const char *datadog_address(struct tt_options *options) {
    const char *url = variable("DD_DOGSTATSD_URL"), *host = variable("DD_AGENT_HOST"),
               *port = variable("DD_DOGSTATSD_PORT");
    const char *colon = host ? strchr(host, ':') : NULL;
    bool bare_ipv6 = colon && *host != '[' && strchr(colon + 1, ':') && !strstr(host, "://");
    if (url || (colon && !bare_ipv6 && !tt_text_ends(tt_text_of(host), "]")))
        return url ? url : host;
    if (!host && !port)
        return NULL;
    return tt_options_keep(options, tt_format("udp://%s%s%s:%s", bare_ipv6 ? "[" : "",
                                              host ? host : "127.0.0.1", bare_ipv6 ? "]" : "",
                                              port ? port : "8125"));
}

bool tt_options_give_role(const struct tt_options *options, enum tt_role role) {
    for (size_t i = 0; i < tt_scheduler_count; i++)
        if (tt_options_role(options, i) == role)
            return true;
    return false;
}

/* Lists that are empty get their default, even if that is how a flag left them. */
static void default_list(struct tt_options *options, const char *name, const char *value) {
    struct tt_names *names = tt_option_named(options, name)->value;
    if (!names->list.count)
        *TT_PUSH(names->list) = tt_options_keep(options, tt_strdup(value));
}

static void default_scheduler(struct tt_options *options) {
    struct tt_error ignored; /* the option takes any text */
    if (options->implied)
        tt_option_set(options, tt_option_named(options, options->implied->name),
                      options->implied->default_address, TT_DEFAULT, &ignored);
    for (size_t i = 0; i < tt_scheduler_count; i++)
        if (tt_options_role(options, i) != TT_ROLE_NONE)
            return;
    default_list(options, tt_schedulers[0]->name, tt_schedulers[0]->default_address);
    for (size_t i = 0; i < tt_scheduler_count && !options->offer; i++)
        options->offer = tt_schedulers[i]->offer ? tt_schedulers[i]->offer() : NULL;
}

/* Whatever runs tasktally, systemd or a scheduler, may give it a folder that outlasts restarts. */
static const char *find_state_file(struct tt_options *options) {
    const char *folder = variable("STATE_DIRECTORY");
    if (folder)
        return tt_options_keep(options,
                               tt_format("%.*s/tasktally.db", (int)strcspn(folder, ":"), folder));
    for (size_t i = 0; i < tt_scheduler_count && !folder; i++)
        folder = variable(tt_schedulers[i]->task_folder_variable);
    return folder ? tt_options_keep(options, tt_format("%s/data/tasktally.db", folder)) : NULL;
}

/* The XDG specification has a relative path ignored. */
static const char *find_state_folder(struct tt_options *options) {
    const char *base = variable("XDG_STATE_HOME"), *home = variable("HOME");
    if (base && *base == '/')
        return tt_options_keep(options, tt_format("%s/tasktally", base));
    return home && *home == '/'
               ? tt_options_keep(options, tt_format("%s/.local/state/tasktally", home))
               : NULL;
}

/* To the commands that only tell, the flag --node is a filter, and no role for this process. */
static void take_node_as_filter(struct tt_options *options) {
    struct tt_text command = tt_text_of(options->command);
    struct tt_setting *setting = tt_option_named(options, "node");
    if (setting->rank != TT_FROM_FLAG ||
        !(tt_text_is(command, "status") || tt_text_is(command, "history")))
        return;
    const char **node = setting->value;
    options->node = *node;
    *node = NULL;
}

static void derive_defaults(struct tt_options *options) {
    struct tt_error ignored; /* the option takes any text */
    const char *agent = datadog_address(options);
    if (agent)
        tt_option_set(options, tt_option_named(options, "statsd"), agent, TT_FROM_FOREIGN,
                      &ignored);
    default_list(options, "statsd", "udp://127.0.0.1:8125");
    default_scheduler(options);

    bool is_unset = tt_option_named(options, "state")->rank == TT_DEFAULT;
    if (is_unset && !tt_options_give_role(options, TT_ROLE_ONE_NODE))
        options->state = find_state_file(options);
    options->keeps_state_at_home =
        is_unset && !options->state && tt_options_give_role(options, TT_ROLE_CLUSTER);
    if (options->keeps_state_at_home)
        options->state_folder = find_state_folder(options);
    if (options->state && strcmp(options->state, "none") == 0)
        options->state = NULL;
    struct tt_names *namespaces = &options->watch.namespaces;
    for (size_t i = 0; i < namespaces->list.count; i++)
        if (strcmp(namespaces->list.items[i], "*") == 0)
            namespaces->list.count = 0;
    if (!options->watch.usage_interval)
        options->watch.usage_interval = options->watch.gauge_interval;
    if (tt_option_named(options, "packet-rate")->rank == TT_DEFAULT)
        options->packet_rate = -1;
}

static bool check_usage(struct tt_options *options, struct tt_error *error) {
    const char *title = NULL;
    for (size_t i = 0; i < tt_scheduler_count; i++) {
        if (tt_options_role(options, i) == TT_ROLE_NONE)
            continue;
        if (!tt_schedulers[i]->lacks_usage)
            return true;
        title = tt_schedulers[i]->title;
    }
    const bool *wanted = tt_option_named(options, "usage")->value;
    return !*wanted || tt_fail(error, "--usage: tasktally cannot read usage from %s", title);
}

/* The two switches are opposites, so the one that was given at the higher rank decides. */
static bool settle_whole(struct tt_options *options, struct tt_error *error) {
    enum tt_rank whole = tt_option_named(options, "whole")->rank,
                 partial = tt_option_named(options, "partial")->rank;
    if (partial > whole)
        options->whole = !options->partial;
    return partial != whole || !options->whole || !options->partial ||
           tt_fail(error, "--whole and --partial are opposites; give one of them");
}

static bool check_combinations(const struct tt_options *options, struct tt_error *error) {
    size_t sharing = 0;
    for (size_t i = 0; i < tt_scheduler_count; i++) {
        const struct tt_scheduler *scheduler = tt_schedulers[i];
        bool shares = options->watch.ha && tt_options_role(options, i) != TT_ROLE_NONE;
        if (shares && !scheduler->lock)
            return tt_fail(
                error,
                "--ha needs the scheduler's locks and its order of changes, so it cannot "
                "go with %s; run that in a process of its own",
                scheduler->title);
        if (shares && ++sharing > 1)
            return tt_fail(error,
                           "--ha shares out the counting of one cluster; run %s in a process of "
                           "its own",
                           scheduler->title);
        if (!scheduler->validate(options->of_scheduler[i], &options->watch, error))
            return false;
    }
    return true;
}

static const struct tt_scheduler *implied_by(const char *program) {
    const char *slash = strrchr(program, '/');
    for (size_t i = 0; i < tt_scheduler_count; i++) {
        const char *name = tt_schedulers[i]->plugin_name;
        if (name && strcmp(slash ? slash + 1 : program, name) == 0)
            return tt_schedulers[i];
    }
    return NULL;
}

/* Only the first error is told, but reading goes on, since --log-format may come after it. */
int tt_options_load(struct tt_options *options, int argc, char **argv, struct tt_error *error) {
    tt_options_init(options);
    options->implied = argc ? implied_by(argv[0]) : NULL;
    /* Whoever types a plugin's bare name is finding out what it does, and wants no daemon. */
    options->help = options->implied && argc == 1;
    bool read = argc == 0 || read_arguments(options, argv + 1, error);
    if (read && (options->help || options->version))
        return 0;
    struct tt_error later;
    read &= read_environment(options, read ? error : &later);
    int status = options->config ? read_config(options, read ? error : &later) : 0;
    if (!read)
        return TT_EXIT_USAGE;
    if (status)
        return status;
    take_node_as_filter(options);
    derive_defaults(options);
    bool usable = settle_whole(options, error) && check_combinations(options, error) &&
                  check_usage(options, error);
    return usable ? 0 : TT_EXIT_USAGE;
}
