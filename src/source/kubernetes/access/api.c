#include "source/kubernetes/access/api.h"

#include "base/file.h"
#include "base/secret.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <unistd.h>

/* The API server itself gives up on a request after a minute. */
#define IDLE_LIMIT (65 * TT_SECOND)
#define RENEWAL_MARGIN (10 * TT_SECOND)
/* A plugin may hand out a cached credential until its very end, so it is not asked more often. */
#define SHORTEST_USE TT_SECOND
#define WITHHELD "like kubectl, tasktally sends no credentials to an http:// server"

struct tt_kube_api {
    struct tt_http *http;
    struct tt_kube_login login;
    struct tt_url server;
    struct tt_tls tls;
    struct tt_secret token;
    struct tt_alarm kubeconfig_trouble;
    struct tt_memory_file authority, certificate, key;
    struct tt_kube_plugin *plugin; /* while it runs */
    int64_t plugin_due_at;         /* steady time */
};

static bool has_plugin(const struct tt_kube_login *login) {
    return login->exec.arguments.list.count > 0;
}

/* Sets `*path` to a file with the PEM, if there is any. */
static bool provide(struct tt_kube_pem pem, struct tt_memory_file *file, const char **path,
                    struct tt_error *error) {
    *path = pem.text ? file->path : pem.file;
    return !pem.text || tt_memory_file_write(file, tt_text_of(pem.text), error);
}

static bool use_login(struct tt_kube_api *api, struct tt_error *error) {
    const struct tt_kube_login *login = &api->login;
    api->token.given = login->token;
    api->token.file = login->token_file;
    api->tls =
        (struct tt_tls){.server_name = login->server_name, .skip_verify = login->skip_verify};
    return provide(login->authority, &api->authority, &api->tls.ca_file, error) &&
           provide(login->certificate, &api->certificate, &api->tls.certificate, error) &&
           provide(login->key, &api->key, &api->tls.key, error) &&
           tt_secret_refresh(&api->token, error);
}

static bool can_read_files(const struct tt_kube_login *login, struct tt_error *error) {
    const char *files[] = {login->authority.file, login->certificate.file, login->key.file,
                           login->token_file};
    for (size_t i = 0; i < TT_COUNT_OF(files); i++)
        if (files[i] && access(files[i], R_OK) != 0)
            return tt_fail(error, "cannot read %s: %s", files[i], strerror(errno));
    return true;
}

struct tt_kube_api *tt_kube_api_new(struct tt_http *http, const struct tt_kube_settings *access,
                                    struct tt_error *error) {
    struct tt_kube_api *api = tt_alloc(sizeof *api);
    api->http = http;
    bool usable = tt_kube_login_find(&api->login, access, error) &&
                  ((tt_url_parse(&api->server, api->login.server, error) &&
                    can_read_files(&api->login, error) && use_login(api, error)) ||
                   tt_fail(error, "%s: %s", api->login.origin, error->text));
    if (!usable) {
        tt_kube_api_free(api);
        return NULL;
    }
    if (api->login.withholds_user)
        tt_log(TT_WARN, "the user of %s is ignored: " WITHHELD, api->login.origin);
    return api;
}

void tt_kube_api_free(struct tt_kube_api *api) {
    if (!api)
        return;
    tt_memory_file_close(&api->authority);
    tt_memory_file_close(&api->certificate);
    tt_memory_file_close(&api->key);
    tt_kube_plugin_free(api->plugin);
    tt_secret_free(&api->token);
    tt_url_free(&api->server);
    tt_kube_login_free(&api->login);
    free(api);
}

const char *tt_kube_api_label(const struct tt_kube_api *api) {
    return api->server.label;
}

const char *tt_kube_api_origin(const struct tt_kube_api *api) {
    return api->login.origin;
}

/* Moves the credential's strings into a login that has a plugin, and so none of its own. */
static void keep_credential(struct tt_kube_login *login, struct tt_kube_credential credential) {
    free(login->token);
    free(login->certificate.text);
    free(login->key.text);
    login->token = credential.token;
    login->certificate.text = credential.certificate;
    login->key.text = credential.key;
}

static bool use_credential(struct tt_kube_api *api, struct tt_kube_credential credential,
                           struct tt_error *error) {
    keep_credential(&api->login, credential);
    if (!use_login(api, error))
        return false;
    int64_t life = credential.expires_at - tt_clock_wall() - RENEWAL_MARGIN;
    api->plugin_due_at =
        credential.expires_at ? tt_clock_steady() + TT_MAX(life, SHORTEST_USE) : INT64_MAX;
    return true;
}

/* Leaves the former login in `fresh`. */
static bool replace_login(struct tt_kube_api *api, struct tt_kube_login *fresh,
                          struct tt_error *error) {
    struct tt_kube_login former = api->login;
    tt_kube_plugin_free(api->plugin);
    api->plugin = NULL;
    api->plugin_due_at = 0;
    /* Until the plugin has answered, a list that is under way goes on with the old credential. */
    if (has_plugin(fresh)) {
        keep_credential(fresh, (struct tt_kube_credential){.token = former.token,
                                                           .certificate = former.certificate.text,
                                                           .key = former.key.text});
        former.token = former.certificate.text = former.key.text = NULL;
    }
    api->login = *fresh;
    *fresh = former;
    return use_login(api, error);
}

/*
 * Takes renewed credentials from a kubeconfig that has changed. The context and its server stay, so
 * that `kubectl config use-context` cannot mix another cluster into the counts.
 */
static void reread_kubeconfig(struct tt_kube_api *api) {
    const struct tt_kube_login *login = &api->login;
    uint64_t version = tt_kube_kubeconfig_version(&login->kubeconfigs);
    if (version == login->version)
        return;
    struct tt_kube_login fresh = {0};
    struct tt_error error;
    bool is_read = tt_kube_kubeconfig_read(&fresh, &login->kubeconfigs, login->context, &error) &&
                   (strcmp(fresh.server, login->server) == 0 ||
                    tt_fail(&error, "%s names another server now; restart tasktally to follow it",
                            login->origin));
    if (!is_read)
        api->login.version = version;
    /* A file that it names may yet appear, so such a kubeconfig is tried again. */
    if (is_read && can_read_files(&fresh, &error) && replace_login(api, &fresh, &error))
        tt_alarm_clear(&api->kubeconfig_trouble, "the kubeconfig can be used again");
    else
        tt_alarm_raise(&api->kubeconfig_trouble, "going on with the last credentials: %s",
                       error.text);
    tt_kube_login_free(&fresh);
}

enum tt_kube_progress tt_kube_api_prepare(struct tt_kube_api *api, struct tt_error *error) {
    reread_kubeconfig(api);
    const struct tt_kube_exec *exec = &api->login.exec;
    if (!has_plugin(&api->login) || tt_clock_steady() < api->plugin_due_at)
        return TT_KUBE_READY;
    if (!api->plugin)
        api->plugin = tt_kube_plugin_start(exec, error);
    struct tt_kube_credential credential;
    enum tt_kube_progress progress =
        api->plugin ? tt_kube_plugin_poll(api->plugin, &credential, error) : TT_KUBE_FAILED;
    if (progress == TT_KUBE_PENDING)
        return progress;
    tt_kube_plugin_free(api->plugin);
    api->plugin = NULL;
    if (progress == TT_KUBE_READY && use_credential(api, credential, error))
        return TT_KUBE_READY;
    tt_fail(error, "the exec plugin %s %s", exec->arguments.list.items[0], error->text);
    return TT_KUBE_FAILED;
}

void tt_kube_api_start(struct tt_kube_api *api, struct tt_call call, struct tt_request **handle) {
    call.secret = tt_secret_current(&api->token);
    call.secret_header = "Authorization: Bearer";
    call.headers[0] = "Accept: application/json";
    call.server = &api->server;
    call.tls = &api->tls;
    call.idle_limit = call.idle_limit ? call.idle_limit : IDLE_LIMIT;
    tt_http_start(api->http, &call, handle);
}

void tt_kube_api_ask_for_namespace(struct tt_kube_api *api, const char *namespace,
                                   struct tt_call call, struct tt_request **handle) {
    struct tt_buf path = {0};
    tt_buf_puts(&path, "/api/v1/namespaces/");
    tt_buf_url_part(&path, namespace);
    call.path = tt_buf_string(&path);
    tt_kube_api_start(api, call, handle);
    tt_buf_free(&path);
}

void tt_kube_api_note_failure(struct tt_kube_api *api, const struct tt_reply *reply,
                              struct tt_error *why) {
    struct tt_text body = tt_buf_text(&reply->body);
    json_t *status = reply->status >= 400 ? json_loadb(body.data, body.len, 0, NULL) : NULL;
    const char *message = json_string_value(json_object_get(status, "message"));
    if (message)
        tt_fail(why, "HTTP %ld: %.400s", reply->status, message);
    else
        tt_reply_explain(reply, why);
    json_decref(status);
    if (api->login.withholds_user && (reply->status == 401 || reply->status == 403)) {
        tt_fail(why, "%s; " WITHHELD, why->text);
    } else if (reply->status == 401 || reply->tls_failure) {
        api->plugin_due_at = 0;
        tt_fail(why, "%s; see the %s of %s", why->text,
                reply->tls_failure ? "certificates" : "credentials", api->login.origin);
    }
}
