/* Nomad, as the rest of tasktally sees it. */
#include "source/nomad/advice.h"
#include "source/nomad/check.h"
#include "source/nomad/replay/bundle.h"
#include "source/nomad/replay/replayer.h"
#include "source/nomad/usage/node_watcher.h"
#include "source/nomad/watch/lock.h"
#include "source/nomad/watch/watcher.h"

#include <stdlib.h>

#define OPTION(...) TT_OPTION(struct tt_nomad_settings, __VA_ARGS__)

// clang-format off
static const struct tt_option options[] = {
    TT_SECTION("Nomad"),
    OPTION("nomad", LIST, access.addresses, "URL[,URL]", "Agents to try in turn; unix:// too. "
        "By default http://127.0.0.1:4646, unless another scheduler is named.", .foreign = "NOMAD_ADDR"),
    OPTION("region", TEXT, access.region, "NAME", "The region to ask for.", .foreign = "NOMAD_REGION"),
    OPTION("token", SECRET, access.token, "TOKEN", "The ACL token. As a flag, other users can see it.",
        .foreign = "NOMAD_TOKEN"),
    OPTION("token-file", TEXT, access.token_file, "FILE", "A file with the ACL token, read again when it changes."),
    OPTION("http-auth", SECRET, access.http_auth, "USER:PASSWORD", "Basic authentication, for a proxy.",
        .foreign = "NOMAD_HTTP_AUTH"),
    OPTION("ca-cert", TEXT, access.tls.ca_file, "FILE", "The authority to trust.", .foreign = "NOMAD_CACERT"),
    OPTION("ca-path", TEXT, access.tls.ca_path, "DIR", "A directory of PEM files of authorities to trust; --ca-cert comes first.",
        .foreign = "NOMAD_CAPATH"),
    OPTION("client-cert", TEXT, access.tls.certificate, "FILE", "The certificate for mutual TLS.",
        .foreign = "NOMAD_CLIENT_CERT"),
    OPTION("client-key", TEXT, access.tls.key, "FILE", "Its private key.", .foreign = "NOMAD_CLIENT_KEY"),
    OPTION("tls-server-name", TEXT, access.tls.server_name, "NAME", "The name to expect in Nomad's certificate.",
        .foreign = "NOMAD_TLS_SERVER_NAME"),
    OPTION("tls-skip-verify", SWITCH, access.tls.skip_verify, NULL, "Accept any certificate.",
        .foreign = "NOMAD_SKIP_VERIFY"),
    OPTION("nomad-ui", TEXT, ui, "URL", "Where a browser reaches Nomad, for the page's links. By default the agent's address."),
    OPTION("check-rate", NUMBER, check_rate, "N", "At most this many requests a second for Nomad's own health checks.",
        .fallback = "25", .least = 1, .most = 1000),
    OPTION("usage", SWITCH, usage, NULL, "Collect the resource usage of Nomad tasks."),
    OPTION("usage-rate", NUMBER, usage_rate, "N", "At most this many requests a second for Nomad's usage.",
        .fallback = "1000", .least = 1, .most = 100000),
    OPTION("node", TEXT, node, "ID", "Send only the usage of this Nomad node; local is the agent's own. "
        "With status and history, the flag names a node of any scheduler to tell about."),

    TT_SECTION("Consul"),
    OPTION("consul", TEXT, consul.address, "URL", "The agent to ask for the checks of Nomad's services.",
        .foreign = "CONSUL_HTTP_ADDR"),
    OPTION("consul-token", SECRET, consul.token, "TOKEN", "Its ACL token.", .foreign = "CONSUL_HTTP_TOKEN"),
    OPTION("consul-token-file", TEXT, consul.token_file, "FILE", "The same, from a file.",
        .foreign = "CONSUL_HTTP_TOKEN_FILE"),
    OPTION("consul-http-auth", SECRET, consul.http_auth, "USER:PASSWORD", "Basic authentication.",
        .foreign = "CONSUL_HTTP_AUTH"),
    OPTION("consul-tls", SWITCH, consul.uses_tls, NULL, "Use HTTPS.", .foreign = "CONSUL_HTTP_SSL"),
    OPTION("consul-tls-verify", SWITCH, consul.verifies, NULL, "Verify its certificate.", .fallback = "true",
        .foreign = "CONSUL_HTTP_SSL_VERIFY"),
    OPTION("consul-ca-cert", TEXT, consul.tls.ca_file, "FILE", "The authority to trust.", .foreign = "CONSUL_CACERT"),
    OPTION("consul-ca-path", TEXT, consul.tls.ca_path, "DIR", "Authorities, as openssl rehash names them.",
        .foreign = "CONSUL_CAPATH"),
    OPTION("consul-client-cert", TEXT, consul.tls.certificate, "FILE", "For mutual TLS.",
        .foreign = "CONSUL_CLIENT_CERT"),
    OPTION("consul-client-key", TEXT, consul.tls.key, "FILE", "Its private key.", .foreign = "CONSUL_CLIENT_KEY"),
    OPTION("consul-tls-server-name", TEXT, consul.tls.server_name, "NAME", "The name in its certificate.",
        .foreign = "CONSUL_TLS_SERVER_NAME"),
};
// clang-format on

static enum tt_role role(const void *given) {
    const struct tt_nomad_settings *settings = given;
    if (!settings->access.addresses.list.count)
        return TT_ROLE_NONE;
    return settings->node ? TT_ROLE_ONE_NODE : TT_ROLE_CLUSTER;
}

static bool validate(const void *given, const struct tt_watch_settings *watch,
                     struct tt_error *error) {
    const struct tt_nomad_settings *settings = given;
    if (settings->node && watch->ha)
        return tt_fail(error, "--ha shares out the counting of a cluster, so it cannot go with "
                              "--node; run that in a process of its own");
    if (settings->node && !settings->access.addresses.list.count)
        return tt_fail(error, "--node needs --nomad");
    if (watch->ha && role(given) == TT_ROLE_NONE)
        return true;
    const char *path = watch->lock.path;
    for (const char *c = path; *c; c++)
        if (!tt_is_alnum(*c) && !strchr("-_~/", *c))
            return tt_fail(error, "--ha-path may hold only letters, digits, '-', '_', '~' and '/'");
    return *path || tt_fail(error, "--ha-path is empty");
}

static void close_client(void *client) {
    tt_nomad_api_free(&((struct tt_nomad_client *)client)->api);
    tt_consul_api_free(&((struct tt_nomad_client *)client)->consul);
    tt_chosen_keys_free(&((struct tt_nomad_client *)client)->keys);
    tt_url_free(&((struct tt_nomad_client *)client)->ui);
    free(client);
}

static void *open_client(const void *given, const struct tt_context *context,
                         struct tt_error *error) {
    const struct tt_nomad_settings *settings = given;
    struct tt_nomad_client *client = tt_alloc(sizeof *client);
    *client = (struct tt_nomad_client){
        .settings = settings,
        .watch = context->settings,
        .scope = {.namespaces = &context->settings->namespaces,
                  .keys = &client->keys,
                  .max_catch_up = context->settings->max_catch_up},
        .sends_region = tt_schema_column_of(context->schema, TT_TAG_REGION) ||
                        tt_schema_column_of(context->schema, TT_TAG_CLUSTER),
    };
    tt_chosen_keys_init(&client->keys, context->schema->settings);
    if (settings->ui && !tt_url_parse(&client->ui, settings->ui, error))
        tt_fail(error, "--nomad-ui: %s", error->text);
    else if (!context->http ||
             (tt_nomad_api_init(&client->api, context->http, &settings->access, error) &&
              (settings->node ||
               tt_consul_api_init(&client->consul, context->http, &settings->consul, error))))
        return client;
    close_client(client);
    return NULL;
}

static void log_what_is_watched(const struct tt_nomad_client *client) {
    const struct tt_names *namespaces = client->scope.namespaces;
    struct tt_buf names = {0};
    tt_buf_puts(&names, namespaces->list.count ? "namespaces: " : "all namespaces");
    for (size_t i = 0; i < namespaces->list.count; i++)
        tt_buf_printf(&names, "%s%s", i ? ", " : "", namespaces->list.items[i]);
    tt_log(TT_INFO, "watching %sNomad at %s, %s",
           client->settings->node ? "one node's usage in " : "", client->api.servers.labels,
           tt_buf_string(&names));
    tt_buf_free(&names);
}

static void name_cluster(const void *opened, struct tt_names *names) {
    const struct tt_nomad_api *api = &((const struct tt_nomad_client *)opened)->api;
    for (size_t i = 0; i < api->servers.urls.count; i++) {
        struct tt_buf name = {0};
        tt_buf_puts(&name, api->servers.urls.items[i].label);
        if (api->access->region)
            tt_buf_printf(&name, " (region %s)", api->access->region);
        *TT_PUSH(names->list) = tt_buf_string(&name);
    }
}

static struct tt_source *watch(void *opened, struct tt_tracker *tracker, struct tt_error *error) {
    struct tt_nomad_client *client = opened;
    if (!tt_secret_refresh(&client->api.token, error)) {
        tt_fail(error, "--token-file: %s", error->text);
        return NULL;
    }
    log_what_is_watched(client);
    return client->settings->node ? tt_nomad_node_watcher_new(client, tracker)
                                  : tt_nomad_watcher_new(client, tracker);
}

static struct tt_lock *lock(void *opened, const char *holder, struct tt_lock_listener listener) {
    struct tt_nomad_client *client = opened;
    return tt_nomad_lock_new(&client->api, tt_nomad_lock_place(client->watch), holder, listener);
}

static struct tt_replayer *replay(void *opened, struct tt_tracker *tracker) {
    const struct tt_nomad_client *client = opened;
    tt_tracker_see_region(tracker, tt_text_of(client->settings->access.region));
    return tt_nomad_replayer_new(tracker, client->scope);
}

/* Our own words are Nomad's. */
static const struct tt_words words;

const struct tt_scheduler tt_nomad = {
    .name = "nomad",
    .title = "Nomad",
    .words = &words,
    .store_id = 1,
    .options = options,
    .option_count = TT_COUNT_OF(options),
    .settings_size = sizeof(struct tt_nomad_settings),
    .default_address = "http://127.0.0.1:4646",
    .role = role,
    .validate = validate,
    .task_folder_variable = "NOMAD_ALLOC_DIR",
    .task_index_variable = "NOMAD_ALLOC_INDEX",
    .open = open_client,
    .close = close_client,
    .watch = watch,
    .name_cluster = name_cluster,
    .lock = lock,
    .check = tt_nomad_check,
    .advise = tt_nomad_advise,
    .put_unit_url = tt_nomad_put_unit_url,
    .recognises = tt_nomad_recognises,
    .replay = replay,
    .visit_folder = tt_nomad_bundle_visit,
};
