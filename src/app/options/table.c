/* The options that belong to no scheduler, and how all options come together in one list. */
#include "app/options/options.h"

#include "sink/dialect.h"

static const char *const host_tags[] = {"sender", "node", "none", NULL};
static const char *const formats[] = {"text", "json", "markdown", "man", "bash", NULL};
static const char *const log_levels[] = {"debug", "info", "warn", "error", NULL};
static const char *const log_formats[] = {"text", "json", NULL};

#define OPTION(...) TT_OPTION(struct tt_options, __VA_ARGS__)

// clang-format off
static const struct tt_option general[] = {
    TT_SECTION("General"),
    OPTION("config", TEXT, config, "FILE", "A JSON object of options, keyed by their names."),
    OPTION("state", TEXT, state, "FILE", "The state file. By default it is in $STATE_DIRECTORY, "
        "$NOMAD_ALLOC_DIR/data, $XDG_STATE_HOME/tasktally or ~/.local/state/tasktally; none keeps all in memory."),
    OPTION("history", DURATION, history, "D", "How long the history of failures, problems and changes is kept, "
        "in FILE.history beside the state file; 0 for no such file.", .fallback = "14d", .may_be_zero = true),
    OPTION("history-size", NUMBER, history_size, "MIB", "The most that the history takes on disk, in MiB.",
        .fallback = "256", .least = 4, .most = 1000000),
    OPTION("namespace", LIST, watch.namespaces, "A[,B]", "Nomad or Kubernetes namespaces to watch; all by default, or with -A. Also -n.",
        .alias = "n"),
    OPTION("max-catch-up", DURATION, watch.max_catch_up, "D",
        "After a longer outage, what happened meanwhile is not counted.", .fallback = "1h"),
    OPTION("resync-interval", DURATION, watch.resync_interval, "D",
        "How often the allocation list is compared with what is known.", .fallback = "60s"),
    OPTION("stream-timeout", DURATION, watch.stream_timeout, "D",
        "A stream silent for this long is dead. Heartbeats can be 30s apart.", .fallback = "75s"),
    OPTION("log-level", CHOICE, log_level, "LEVEL", "The least that is logged: debug, info, warn or error.",
        .fallback = "info", .choices = log_levels),
    OPTION("log-format", CHOICE, log_format, "NAME", "text, or json for one object to a line.",
        .fallback = "text", .choices = log_formats),
};

static const struct tt_option others[] = {
    TT_SECTION("Outputs"),
    OPTION("statsd", LIST, statsd, "DEST", "udp://, tcp://, unix://, unixgram://, unixstream://, HOST:PORT, "
        "- for standard output, or none; ?dialect=NAME may follow. By default DD_DOGSTATSD_URL, "
        "DD_AGENT_HOST and DD_DOGSTATSD_PORT, or udp://127.0.0.1:8125."),
    OPTION("dialect", CHOICE, dialect, "NAME", "dogstatsd, statsd (no tags), graphite or telegraf.",
        .fallback = "dogstatsd", .choices = tt_dialect_names),
    OPTION("template", REPEATED, templates, "[GLOB=]PATTERN", "Names in the statsd dialect, such as "
        "<job>.<task>.<node>; for the task counters unless a glob names the metrics."),
    OPTION("flush-interval", DURATION, flush_interval, "D", "How often counters go out.", .fallback = "1s"),
    OPTION("gauge-interval", DURATION, watch.gauge_interval, "D", "How often gauges go out.", .fallback = "10s"),
    OPTION("packet-size", NUMBER, packet_size, "BYTES", "By default 1432 for UDP and 8192 otherwise.",
        .least = 64, .most = 65000),
    OPTION("packet-rate", NUMBER, packet_rate, "N", "Packets a second; 0 for no pacing. "
        "By default 1000 for UDP and 0 otherwise.", .most = 10000000),
    OPTION("listen", TEXT, listen, "HOST:PORT", "Serve the status page at /, with /api/v1, /metrics, /healthz "
        "and /readyz. A bare port binds loopback."),
    OPTION("scrape-wait", DURATION, scrape_wait, "D",
        "When stopping, wait up to this long for the last counts to be scraped.", .may_be_zero = true),
    OPTION("serve-messages", SWITCH, serve_messages, NULL,
        "The page, /api/v1 and --events also give the scheduler's own messages, which can hold secrets."),
    OPTION("keep-failures", NUMBER, keep_failures, "N", "How many of the newest failures are always kept one by one.",
        .fallback = "10000", .most = 1000000),
    OPTION("influx", TEXT, influx, "URL", "InfluxDB's write address, with db=, or org= and bucket=."),
    OPTION("influx-token", SECRET, influx_token, "TOKEN", "A token, or USER:PASSWORD.", .foreign = "INFLUX_TOKEN"),
    OPTION("influx-token-file", TEXT, influx_token_file, "FILE", "The same, from a file."),
    OPTION("transitions", TEXT, transitions, "FILE",
        "Append a JSON line for each transition; - for standard output."),
    OPTION("events", SWITCH, events, NULL, "Send a Datadog event for each problem, change and failure."),
    OPTION("event-rate", NUMBER, event_rate, "N", "At most this many events a minute.", .fallback = "30",
        .least = 1, .most = 100000),
    OPTION("service-check", SWITCH, service_check, NULL, "Send a Datadog service check."),

    TT_SECTION("Names and cardinality"),
    OPTION("prefix", TEXT, schema.prefix, "P", "What each metric's name starts with.", .fallback = "tasktally"),
    OPTION("tag", LIST, schema.constants, "K:V", "A constant tag."),
    OPTION("env", TEXT, schema.datadog_env, "NAME", "The env tag, for DogStatsD only.", .foreign = "DD_ENV"),
    OPTION("max-series", NUMBER, max_series, "N", "Past it, gauges that are 0 are left out, "
        "and counters lose their node and then their job; problems keep their names.",
        .fallback = "50000", .least = 1, .most = 100000000),
    OPTION("drop-tag", LIST, schema.dropped, "TAG", "Leave a tag out, and add up what it told apart."),
    OPTION("rename-tag", LIST, schema.renamed, "OLD=NEW", "Send a tag under another key."),
    OPTION("add-tag", LIST, schema.added, "TAG", "Also send job_type or region."),
    OPTION("meta-tag", LIST, schema.chosen[TT_SCOPE_JOB], "KEY", "Send this key of a Nomad job's meta as a tag."),
    OPTION("label-tag", LIST, schema.chosen[TT_SCOPE_TASK], "KEY",
        "Send this label of a Kubernetes pod or Mesos task as a tag; on Mesos, image is its container's image."),
    OPTION("node-tag", LIST, schema.chosen[TT_SCOPE_NODE], "[TAG=]KEY",
        "Send this meta key or attribute of a Nomad node, attribute of a Mesos agent, or label of a Kubernetes node, as a tag."),
    OPTION("host-tag", CHOICE, schema.host_tag, "WHO", "Datadog's host: sender, node or none.",
        .fallback = "sender", .choices = host_tags),
    OPTION("allow-metric", LIST, schema.metrics.allow, "GLOB", "Send only these metrics."),
    OPTION("deny-metric", LIST, schema.metrics.deny, "GLOB", "Do not send these metrics."),
    OPTION("allow-namespace", LIST, schema.namespaces.allow, "GLOB", "Send only these namespaces."),
    OPTION("deny-namespace", LIST, schema.namespaces.deny, "GLOB", "Do not send these namespaces."),
    OPTION("allow-job", LIST, schema.jobs.allow, "GLOB", "Send only these jobs."),
    OPTION("deny-job", LIST, schema.jobs.deny, "GLOB", "Do not send these jobs."),

    TT_SECTION("More metrics"),
    OPTION("outlier-window", DURATION, outlier_window, "D", "How far back nodes are compared.", .fallback = "30m"),
    OPTION("timings", SWITCH, timings, NULL, "Send task.start_latency and task.duration."),
    OPTION("usage-interval", DURATION, watch.usage_interval, "D", "How often usage is sampled; by default --gauge-interval."),

    TT_SECTION("Two copies"),
    OPTION("ha", SWITCH, watch.ha, NULL, "Send only while holding a lock: a Nomad variable, or a Kubernetes Lease."),
    OPTION("ha-path", TEXT, watch.lock.path, "PATH", "The variable's path, or the Lease's name, in which - stands for /.",
        .fallback = "tasktally/leader"),
    OPTION("ha-namespace", TEXT, watch.lock.namespace, "NAME", "Its namespace, if not default; for a Lease, if not the pod's own."),
    OPTION("copy", TEXT, copy, "NAME", "This copy's tag on self.*; with --ha, made from the host's name by default."),

    TT_SECTION("Other commands"),
    OPTION("from", TEXT, from, "URL", "status and history: ask the daemon at this --listen address."),
    OPTION("since", TEXT, since, "T", "history: from this time on: RFC 3339, 03:00 in local time, or 8h for so long ago."),
    OPTION("until", TEXT, until, "T", "history: up to this time."),
    OPTION("exit-code", SWITCH, exit_code, NULL, "status: exit with 3 if there is a problem."),
    OPTION("baseline", REPEATED, baselines, "FILE", "replay: load this first, without counting."),
    OPTION("whole", SWITCH, whole, NULL,
        "replay: each list of allocations or pods is the whole cluster's, so what it lacks was destroyed."),
    OPTION("partial", SWITCH, partial, NULL, "replay: lists remove nothing. This is the default."),
    OPTION("format", CHOICE, format, "NAME", "status and history: text or json. metrics: text, json or markdown. "
        "options: text, markdown, man or bash. Also -o.", .alias = "o", .fallback = "text", .choices = formats),
};
// clang-format on

static void add_table(struct tt_options *options, const struct tt_option *table, size_t count,
                      void *settings) {
    for (size_t i = 0; i < count; i++)
        *TT_PUSH(options->all) =
            (struct tt_setting){.option = &table[i], .value = (char *)settings + table[i].offset};
}

void tt_options_init(struct tt_options *options) {
    *options = (struct tt_options){0};
    add_table(options, general, TT_COUNT_OF(general), options);
    for (size_t i = 0; i < tt_scheduler_count; i++) {
        const struct tt_scheduler *scheduler = tt_schedulers[i];
        options->of_scheduler[i] = tt_alloc(scheduler->settings_size);
        add_table(options, scheduler->options, scheduler->option_count, options->of_scheduler[i]);
    }
    add_table(options, others, TT_COUNT_OF(others), options);
}
