/* Kubernetes, as the rest of tasktally sees it. */
#include "source/kubernetes/client.h"
#include "source/kubernetes/replay/bundle.h"
#include "source/kubernetes/replay/replayer.h"
#include "source/kubernetes/watch/lease.h"
#include "source/kubernetes/watch/watcher.h"

#include <stdlib.h>

#define OPTION(...) TT_OPTION(struct tt_kube_settings, __VA_ARGS__)

// clang-format off
static const struct tt_option options[] = {
    TT_SECTION("Kubernetes"),
    OPTION("kubernetes", TEXT, address, "auto|URL",
        "The API server. auto is the pod's service account, else KUBECONFIG, else ~/.kube/config."),
    OPTION("kubeconfig", TEXT, kubeconfig, "FILE", "The kubeconfig to use. It implies --kubernetes auto."),
    OPTION("kube-context", TEXT, context, "NAME",
        "The kubeconfig's context, if not its current one. It implies --kubernetes auto. Also --context.",
        .alias = "context"),
    OPTION("kubernetes-token-file", TEXT, token_file, "FILE",
        "With a URL: a file with the bearer token, read again when it changes."),
    OPTION("kubernetes-ca-cert", TEXT, ca_file, "FILE", "With a URL: the authority to trust."),
    OPTION("kubernetes-job-label", LIST, job_labels, "KEY",
        "A pod label that names the job. The first of these that a pod has wins."),
};
// clang-format on

static enum tt_role role(const void *given) {
    const struct tt_kube_settings *access = given;
    return access->address || access->kubeconfig || access->context ? TT_ROLE_CLUSTER
                                                                    : TT_ROLE_NONE;
}

static bool validate(const void *given, const struct tt_watch_settings *watch,
                     struct tt_error *error) {
    const struct tt_kube_settings *access = given;
    if (watch->ha && role(given) != TT_ROLE_NONE && !tt_kube_lease_validate(watch->lock, error))
        return false;
    bool has_url = access->address && strcmp(access->address, "auto") != 0;
    if (has_url && (access->kubeconfig || access->context))
        return tt_fail(error, "--%s cannot go with a URL in --kubernetes; give one or the other",
                       access->kubeconfig ? "kubeconfig" : "kube-context");
    if (!has_url && (access->token_file || access->ca_file))
        return tt_fail(error, "--kubernetes-%s needs a URL in --kubernetes",
                       access->token_file ? "token-file" : "ca-cert");
    return true;
}

static const char *offer(void) {
    return tt_kube_login_is_at_hand() ? "no scheduler was named, so Nomad was assumed; for "
                                        "Kubernetes, give --kubernetes auto"
                                      : NULL;
}

static void close_client(void *opened) {
    struct tt_kube_client *client = opened;
    tt_kube_api_free(client->api);
    tt_chosen_keys_free(&client->keys);
    free(client);
}

static void *open_client(const void *given, const struct tt_context *context,
                         struct tt_error *error) {
    struct tt_kube_client *client = tt_alloc(sizeof *client);
    *client = (struct tt_kube_client){
        .settings = given, .watch = context->settings, .http = context->http};
    tt_chosen_keys_init(&client->keys, context->schema->settings);
    if (!context->http || role(given) == TT_ROLE_NONE)
        return client;
    if (tt_kube_reserve_descriptors(&client->watch->namespaces, error))
        client->api = tt_kube_api_new(context->http, client->settings, error);
    if (client->api)
        return client;
    close_client(client);
    return NULL;
}

static struct tt_replayer *replay(void *opened, struct tt_tracker *tracker) {
    struct tt_kube_client *client = opened;
    return tt_kube_replayer_new(tracker, (struct tt_kube_scope){&client->watch->namespaces,
                                                                &client->settings->job_labels,
                                                                &client->keys});
}

/* No pod says which one it replaces. */
static bool counts(enum tt_metric_id counter) {
    return counter != TT_ALLOC_RESCHEDULE;
}

static void name_cluster(const void *opened, struct tt_names *names) {
    const struct tt_kube_client *client = opened;
    *TT_PUSH(names->list) = tt_strdup(tt_kube_api_label(client->api));
}

static struct tt_source *watch(void *opened, struct tt_tracker *tracker, struct tt_error *error) {
    (void)error;
    struct tt_kube_client *client = opened;
    tt_log(TT_INFO, "watching Kubernetes at %s, as given by %s", tt_kube_api_label(client->api),
           tt_kube_api_origin(client->api));
    return tt_kube_watcher_new(client, tracker);
}

static struct tt_lock *lock(void *opened, const char *holder, struct tt_lock_listener listener) {
    return tt_kube_lease_new(opened, holder, listener);
}

const struct tt_scheduler tt_kubernetes = {
    .name = "kubernetes",
    .title = "Kubernetes",
    .words = &tt_kube_words,
    .store_id = 3,
    .traits = {.groups_stand_alone = true, .successors_are_unnamed = true},
    .options = options,
    .option_count = TT_COUNT_OF(options),
    .settings_size = sizeof(struct tt_kube_settings),
    .default_address = "auto",
    .plugin_name = "kubectl-tasktally",
    .role = role,
    .validate = validate,
    .offer = offer,
    .lacks_usage = true,
    .counts = counts,
    .open = open_client,
    .close = close_client,
    .watch = watch,
    .name_cluster = name_cluster,
    .lock = lock,
    .check = tt_kube_check,
    .finds_scope = tt_kube_finds_namespaces,
    .advise = tt_kube_advise,
    .recognises = tt_kube_recognises,
    .replay = replay,
    .visit_folder = tt_kube_bundle_visit,
};
