#include "app/options/options.h"

#include "sink/dialect.h"

static const char *const host_tags[] = {"sender", "node", "none", NULL};
static const char *const formats[] = {"text", "json", "markdown", "man", "bash", NULL};

#define SECTION(title)                                                                             \
    { .name = (title), .type = TT_OPTION_SECTION }
#define OPTION(name_, type_, member, placeholder_, ...)                                            \
    {                                                                                              \
        .name = (name_), .type = TT_OPTION_##type_, .offset = offsetof(struct tt_options, member), \
        .placeholder = (placeholder_), .help = __VA_ARGS__                                         \
    }

// clang-format off
const struct tt_option tt_option_table[] = {
    SECTION("General"),
    OPTION("config", TEXT, config, "FILE", "A JSON object of options, keyed by their names."),
    OPTION("state", TEXT, state, "FILE", "The checkpoint. By default it is in $STATE_DIRECTORY or "
        "$NOMAD_ALLOC_DIR/data where one is set; none keeps all in memory."),
    OPTION("max-catch-up", DURATION, max_catch_up, "D",
        "After a longer outage, what happened meanwhile is not counted.", .fallback = "1h"),
    OPTION("resync-interval", DURATION, resync_interval, "D",
        "How often the allocation list is compared with what is known.", .fallback = "60s"),
    OPTION("stream-timeout", DURATION, stream_timeout, "D",
        "A stream silent for this long is dead. Heartbeats can be 30s apart.", .fallback = "75s"),

    SECTION("Nomad"),
    OPTION("nomad", LIST, nomad.addresses, "URL[,URL]", "Agents to try in turn; unix:// too. "
        "By default http://127.0.0.1:4646, unless a Mesos address is given.", .foreign = "NOMAD_ADDR"),
    OPTION("namespace", LIST, namespaces, "A[,B]", "Namespaces to watch; all by default."),
    OPTION("region", TEXT, nomad.region, "NAME", "The region to ask for.", .foreign = "NOMAD_REGION"),
    OPTION("token", SECRET, nomad.token, "TOKEN", "The ACL token. As a flag, other users can see it.",
        .foreign = "NOMAD_TOKEN"),
    OPTION("token-file", TEXT, nomad.token_file, "FILE", "A file with the ACL token, read again when it changes."),
    OPTION("http-auth", SECRET, nomad.http_auth, "USER:PASSWORD", "Basic authentication, for a proxy.",
        .foreign = "NOMAD_HTTP_AUTH"),
    OPTION("ca-cert", TEXT, nomad.tls.ca_file, "FILE", "The authority to trust.", .foreign = "NOMAD_CACERT"),
    OPTION("ca-path", TEXT, nomad.tls.ca_path, "DIR", "A directory of PEM files of authorities to trust; --ca-cert comes first.",
        .foreign = "NOMAD_CAPATH"),
    OPTION("client-cert", TEXT, nomad.tls.certificate, "FILE", "The certificate for mutual TLS.",
        .foreign = "NOMAD_CLIENT_CERT"),
    OPTION("client-key", TEXT, nomad.tls.key, "FILE", "Its private key.", .foreign = "NOMAD_CLIENT_KEY"),
    OPTION("tls-server-name", TEXT, nomad.tls.server_name, "NAME", "The name to expect in Nomad's certificate.",
        .foreign = "NOMAD_TLS_SERVER_NAME"),
    OPTION("tls-skip-verify", SWITCH, nomad.tls.skip_verify, NULL, "Accept any certificate.",
        .foreign = "NOMAD_SKIP_VERIFY"),

    SECTION("Mesos"),
    OPTION("mesos", LIST, mesos.masters, "URL[,URL]", "The masters."),
    OPTION("mesos-agent", LIST, mesos.agents, "URL[,URL]",
        "Agents to read usage and metrics from; auto finds them through the master."),
    OPTION("mesos-auth", SECRET, mesos.auth, "USER:PASSWORD", "Basic authentication, for the masters in --mesos only."),
    OPTION("mesos-auth-file", TEXT, mesos.auth_file, "FILE", "The same, from a file."),
    OPTION("mesos-agent-auth", SECRET, mesos.agent_auth, "USER:PASSWORD", "Basic authentication for agents."),
    OPTION("mesos-ca-cert", TEXT, mesos.tls.ca_file, "FILE", "The authority to trust."),
    OPTION("mesos-client-cert", TEXT, mesos.tls.certificate, "FILE", "The certificate for mutual TLS."),
    OPTION("mesos-client-key", TEXT, mesos.tls.key, "FILE", "Its private key."),
    OPTION("mesos-tls-skip-verify", SWITCH, mesos.tls.skip_verify, NULL, "Accept any certificate."),
    OPTION("mesos-rewrite", REPEATED, mesos_rewrites, "REGEX=TEXT",
        "Rewrite the names that match, in place of the built-in cleaning."),
    OPTION("mesos-job-label", TEXT, mesos_job_label, "KEY", "The task label that names the job."),

    SECTION("Outputs"),
    OPTION("statsd", LIST, statsd, "DEST", "udp://, tcp://, unix://, unixgram://, unixstream://, HOST:PORT, "
        "- for standard output, or none; ?dialect=NAME may follow. By default DD_DOGSTATSD_URL, "
        "DD_AGENT_HOST and DD_DOGSTATSD_PORT, or udp://127.0.0.1:8125."),
    OPTION("dialect", CHOICE, dialect, "NAME", "dogstatsd, statsd (no tags), graphite or telegraf.",
        .fallback = "dogstatsd", .choices = tt_dialect_names),
    OPTION("template", REPEATED, templates, "[GLOB=]PATTERN", "Names in the statsd dialect, such as "
        "<job>.<task>.<node>; for the task counters unless a glob names the metrics."),
    OPTION("flush-interval", DURATION, flush_interval, "D", "How often counters go out.", .fallback = "1s"),
    OPTION("gauge-interval", DURATION, gauge_interval, "D", "How often gauges go out.", .fallback = "10s"),
    OPTION("packet-size", NUMBER, packet_size, "BYTES", "By default 1432 for UDP and 8192 otherwise.",
        .least = 64, .most = 65000),
    OPTION("packet-rate", NUMBER, packet_rate, "N", "Packets a second; 0 for no pacing. "
        "By default 1000 for UDP and 0 otherwise.", .most = 10000000),
    OPTION("listen", TEXT, listen, "HOST:PORT", "Serve /metrics, /healthz and /readyz. A bare port binds loopback."),
    OPTION("influx", TEXT, influx, "URL", "InfluxDB's write address, with db=, or org= and bucket=."),
    OPTION("influx-token", SECRET, influx_token, "TOKEN", "A token, or USER:PASSWORD.", .foreign = "INFLUX_TOKEN"),
    OPTION("influx-token-file", TEXT, influx_token_file, "FILE", "The same, from a file."),
    OPTION("transitions", TEXT, transitions, "FILE",
        "Append a JSON line for each transition; - for standard output."),
    OPTION("events", SWITCH, events, NULL, "Send a Datadog event for each failure."),
    OPTION("event-rate", NUMBER, event_rate, "N", "At most this many events a minute.", .fallback = "30",
        .least = 1, .most = 100000),
    OPTION("service-check", SWITCH, service_check, NULL, "Send a Datadog service check."),

    SECTION("Names and cardinality"),
    OPTION("prefix", TEXT, schema.prefix, "P", "What each metric's name starts with.", .fallback = "tasktally"),
    OPTION("tag", LIST, schema.constants, "K:V", "A constant tag."),
    OPTION("env", TEXT, schema.datadog_env, "NAME", "The env tag, for DogStatsD only.", .foreign = "DD_ENV"),
    OPTION("max-series", NUMBER, max_series, "N", "Past it, new series fold into _other; totals stay right.",
        .fallback = "50000", .least = 1, .most = 100000000),
    OPTION("drop-tag", LIST, schema.dropped, "TAG", "Leave a tag out, and add up what it told apart."),
    OPTION("rename-tag", LIST, schema.renamed, "OLD=NEW", "Send a tag under another key."),
    OPTION("add-tag", LIST, schema.added, "TAG", "Also send job_type or region."),
    OPTION("meta-tag", LIST, schema.meta_keys, "KEY", "Send this key of a Nomad job's meta as a tag."),
    OPTION("label-tag", LIST, schema.label_keys, "KEY",
        "Send this label of a Mesos task as a tag; image is its container's image."),
    OPTION("host-tag", CHOICE, schema.host_tag, "WHO", "Datadog's host: sender, node or none.",
        .fallback = "sender", .choices = host_tags),
    OPTION("allow-metric", LIST, schema.metrics.allow, "GLOB", "Send only these metrics."),
    OPTION("deny-metric", LIST, schema.metrics.deny, "GLOB", "Do not send these metrics."),
    OPTION("allow-namespace", LIST, schema.namespaces.allow, "GLOB", "Send only these namespaces."),
    OPTION("deny-namespace", LIST, schema.namespaces.deny, "GLOB", "Do not send these namespaces."),
    OPTION("allow-job", LIST, schema.jobs.allow, "GLOB", "Send only these jobs."),
    OPTION("deny-job", LIST, schema.jobs.deny, "GLOB", "Do not send these jobs."),

    SECTION("More metrics"),
    OPTION("outlier-window", DURATION, outlier_window, "D", "How far back nodes are compared.", .fallback = "30m"),
    OPTION("timings", SWITCH, timings, NULL, "Send task.start_latency and task.duration."),
    OPTION("usage", SWITCH, usage, NULL, "Collect the resource usage of Nomad tasks."),
    OPTION("usage-interval", DURATION, usage_interval, "D", "How often usage is sampled; by default --gauge-interval."),
    OPTION("usage-rate", NUMBER, usage_rate, "N", "At most this many requests a second for Nomad's usage.",
        .fallback = "1000", .least = 1, .most = 100000),
    OPTION("usage-raw", SWITCH, usage_raw, NULL, "Send the other fields of Mesos's statistics as usage.raw.*."),
    OPTION("node", TEXT, node, "ID", "Send only the usage of this Nomad node; local is the agent's own."),

    SECTION("Two copies"),
    OPTION("ha", SWITCH, ha, NULL, "Send only while holding a Nomad variable lock."),
    OPTION("ha-path", TEXT, lock.path, "PATH", "The lock's variable.", .fallback = "tasktally/leader"),
    OPTION("ha-namespace", TEXT, lock.namespace, "NAME", "Its namespace.", .fallback = "default"),
    OPTION("copy", TEXT, copy, "NAME", "This copy's tag on self.*; with --ha, made from the host's name by default."),

    SECTION("Other commands"),
    OPTION("baseline", REPEATED, baselines, "FILE", "replay: load this first, without counting."),
    OPTION("partial", SWITCH, partial, NULL, "replay: lists are not the whole cluster, so nothing is removed."),
    OPTION("format", CHOICE, format, "NAME", "metrics: text, json or markdown. options: text, markdown, man or bash.",
        .fallback = "text", .choices = formats),
};
// clang-format on

const size_t tt_option_count = TT_COUNT_OF(tt_option_table);

_Static_assert(TT_COUNT_OF(tt_option_table) <= TT_MAX_OPTIONS, "each option needs a rank");
