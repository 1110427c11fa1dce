/* Gathers the options from the command line, the environment and the config file. */
#include "app/options/options.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static bool read_flag(struct tt_options *options, char ***arguments, struct tt_error *error) {
    const char *argument = **arguments;
    size_t dashes = argument[1] == '-' ? 2 : 1;
    struct tt_text value = tt_text_of(argument + dashes), name = {0};
    tt_text_split(&value, '=', &name);
    options->help |= tt_text_is(name, "help") || tt_text_is(name, "h");
    options->version |= tt_text_is(name, "version") || tt_text_is(name, "V");
    if (options->help || options->version)
        return true;
    const struct tt_option *option = tt_option_find(name, "--", error);
    if (!option)
        return false;
    if (!value.data && option->type == TT_OPTION_SWITCH)
        value.data = "true";
    else if (!value.data && (*arguments)[1] && !tt_text_starts(tt_text_of((*arguments)[1]), "--"))
        value.data = *++*arguments;
    if (!value.data)
        return tt_fail(error, "--%s needs a value: --%s %s", option->name, option->name,
                       option->placeholder);
    return tt_option_set(options, option, value.data, TT_FROM_FLAG, error) ||
           tt_fail(error, "--%s: %s", option->name, error->text);
}

static bool read_arguments(struct tt_options *options, char **arguments, struct tt_error *error) {
    for (bool flags = true; *arguments; arguments++) {
        if (flags && strcmp(*arguments, "--") == 0) {
            flags = false;
        } else if (flags && **arguments == '-' && (*arguments)[1]) {
            if (!read_flag(options, &arguments, error))
                return false;
        } else if (!options->command) {
            options->command = *arguments;
        } else {
            *TT_PUSH(options->operands.list) = *arguments;
        }
    }
    return true;
}

static const char *variable(const char *name) {
    const char *value = name ? getenv(name) : NULL;
    return value && *value ? value : NULL;
}

static bool read_variable(struct tt_options *options, const struct tt_option *option,
                          const char *name, enum tt_rank rank, struct tt_error *error) {
    const char *value = variable(name);
    return !value || tt_option_set(options, option, value, rank, error) ||
           tt_fail(error, "%s: %s", name, error->text);
}

static bool read_environment(struct tt_options *options, struct tt_error *error) {
    bool read = true;
    for (const struct tt_option *option = tt_option_table;
         read && option < tt_option_table + tt_option_count; option++) {
        if (option->type == TT_OPTION_SECTION)
            continue;
        char *own = tt_option_variable(option);
        read = read_variable(options, option, own, TT_FROM_VARIABLE, error) &&
               read_variable(options, option, option->foreign, TT_FROM_FOREIGN, error) &&
               (!option->fallback ||
                tt_option_set(options, option, option->fallback, TT_DEFAULT, error));
        free(own);
    }
    return read;
}

static int read_config(struct tt_options *options, struct tt_error *error) {
    int descriptor = open(options->config, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        tt_fail(error, "--config: cannot read %s: %s", options->config, strerror(errno));
        return TT_EXIT_USAGE;
    }
    int status = tt_config_read(options, descriptor, options->config, error);
    close(descriptor);
    return status;
}

static void set_made(struct tt_options *options, const char *name, struct tt_buf *value,
                     enum tt_rank rank) {
    struct tt_error ignored; /* these options take any text */
    tt_option_set(options, tt_option_find(tt_text_of(name), "", &ignored), tt_buf_string(value),
                  rank, &ignored);
    value->len = 0;
}

/* As in Datadog's own clients, the host may hold a port or a socket's address. */
static void put_datadog_address(struct tt_buf *address) {
    const char *url = variable("DD_DOGSTATSD_URL"), *host = variable("DD_AGENT_HOST"),
               *port = variable("DD_DOGSTATSD_PORT");
    const char *colon = host ? strchr(host, ':') : NULL;
    bool bare_ipv6 = colon && *host != '[' && strchr(colon + 1, ':') && !strstr(host, "://");
    if (url || (colon && !bare_ipv6 && !tt_text_ends(tt_text_of(host), "]")))
        tt_buf_puts(address, url ? url : host);
    else if (host || port)
        tt_buf_printf(address, "udp://%s%s%s:%s", bare_ipv6 ? "[" : "", host ? host : "127.0.0.1",
                      bare_ipv6 ? "]" : "", port ? port : "8125");
}

static void derive_defaults(struct tt_options *options) {
    struct tt_buf value = {0};
    put_datadog_address(&value);
    if (value.len)
        set_made(options, "statsd", &value, TT_FROM_FOREIGN);
    if (!options->statsd.list.count)
        *TT_PUSH(options->statsd.list) =
            tt_options_keep(options, tt_text_of("udp://127.0.0.1:8125"));
    if (!options->nomad.addresses.list.count && !options->mesos.masters.list.count &&
        !options->mesos.agents.list.count)
        *TT_PUSH(options->nomad.addresses.list) =
            tt_options_keep(options, tt_text_of("http://127.0.0.1:4646"));

    const char *systemd = variable("STATE_DIRECTORY"), *nomad = variable("NOMAD_ALLOC_DIR");
    if ((systemd || nomad) && !options->node) {
        if (systemd)
            tt_buf_printf(&value, "%.*s/tasktally.db", (int)strcspn(systemd, ":"), systemd);
        else
            tt_buf_printf(&value, "%s/data/tasktally.db", nomad);
        set_made(options, "state", &value, TT_DEFAULT);
    }
    if (options->state && strcmp(options->state, "none") == 0)
        options->state = NULL;
    if (options->namespaces.list.count == 1 && strcmp(options->namespaces.list.items[0], "*") == 0)
        options->namespaces.list.count = 0;
    if (!options->usage_interval)
        options->usage_interval = options->gauge_interval;
    if (tt_option_rank(options, "packet-rate") == TT_DEFAULT)
        options->packet_rate = -1;
    tt_buf_free(&value);
}

static bool check_combinations(const struct tt_options *options, struct tt_error *error) {
    bool mesos = options->mesos.masters.list.count || options->mesos.agents.list.count;
    if (options->ha && (mesos || options->node))
        return tt_fail(error,
                       "--ha orders transitions by Nomad's index, so it cannot go with %s; run "
                       "that in a process of its own",
                       mesos ? "Mesos" : "--node");
    if (options->node && !options->nomad.addresses.list.count)
        return tt_fail(error, "--node needs --nomad");
    for (size_t i = 0; i < options->mesos.agents.list.count; i++) {
        struct tt_url url;
        bool automatic = strcmp(options->mesos.agents.list.items[i], "auto") == 0,
             parsed = tt_url_parse(&url, options->mesos.agents.list.items[i], error);
        tt_url_free(&url);
        if (!parsed || (automatic && !options->mesos.masters.list.count))
            return tt_fail(error, "--mesos-agent: %s",
                           parsed ? "auto needs --mesos, to ask for the agents" : error->text);
    }
    const char *path = options->lock.path;
    for (const char *c = path; *c; c++)
        if (!tt_is_alnum(*c) && !strchr("-_~/", *c))
            return tt_fail(error, "--ha-path may hold only letters, digits, '-', '_', '~' and '/'");
    return *path || tt_fail(error, "--ha-path is empty");
}

int tt_options_load(struct tt_options *options, int argc, char **argv, struct tt_error *error) {
    *options = (struct tt_options){0};
    if (argc > 0 && !read_arguments(options, argv + 1, error))
        return TT_EXIT_USAGE;
    if (options->help || options->version)
        return 0;
    int status = !read_environment(options, error) ? TT_EXIT_USAGE
                 : options->config                 ? read_config(options, error)
                                                   : 0;
    if (status)
        return status;
    derive_defaults(options);
    return check_combinations(options, error) ? 0 : TT_EXIT_USAGE;
}
