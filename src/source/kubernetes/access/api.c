#include "source/kubernetes/access/api.h"

#include "base/secret.h"

#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* The API server itself gives up on a request after a minute. */
#define IDLE_LIMIT (65 * TT_SECOND)
#define RENEWAL_MARGIN (10 * TT_SECOND)
/* A plugin may hand out a cached credential until its very end, so it is not asked more often. */
#define SHORTEST_USE TT_SECOND

/* PEM text as a file in memory, since libcurl takes paths and a key must not reach a disk. */
struct memory_file {
    int descriptor; /* valid if there is a path */
    char path[32];
};

struct identity {
    struct memory_file certificate, key;
};

struct tt_kube_api {
    struct tt_http *http;
    struct tt_kube_login login;
    struct tt_url server;
    struct tt_tls tls;
    struct tt_secret token;
    struct tt_alarm token_trouble;
    struct memory_file authority;
    /*
     * The last one is kept for requests that have yet to connect. The new one thus has other paths,
     * so libcurl does not reuse a connection that was made with the old certificate.
     */
    struct identity identity, last_identity;
    struct tt_kube_plugin *plugin; /* while it runs */
    int64_t plugin_due_at;         /* steady time */
};

static void close_memory_file(struct memory_file *file) {
    if (*file->path)
        close(file->descriptor);
    *file = (struct memory_file){0};
}

/* Sets `*path` to a file with the PEM, if there is any. */
static bool provide(struct tt_kube_pem pem, struct memory_file *file, const char **path,
                    struct tt_error *error) {
    *path = pem.file;
    if (!pem.text)
        return !pem.file || access(pem.file, R_OK) == 0 ||
               tt_fail(error, "cannot read %s: %s", pem.file, strerror(errno));
    file->descriptor = memfd_create("pem", MFD_CLOEXEC);
    if (file->descriptor >= 0)
        snprintf(file->path, sizeof file->path, "/proc/self/fd/%d", file->descriptor);
    *path = file->path;
    return (file->descriptor >= 0 && dprintf(file->descriptor, "%s", pem.text) >= 0) ||
           tt_fail(error, "cannot keep a certificate in memory: %s", strerror(errno));
}

static bool use_identity(struct tt_kube_api *api, struct tt_kube_pem certificate,
                         struct tt_kube_pem key, struct tt_error *error) {
    close_memory_file(&api->last_identity.certificate);
    close_memory_file(&api->last_identity.key);
    api->last_identity = api->identity;
    api->identity = (struct identity){0};
    return provide(certificate, &api->identity.certificate, &api->tls.certificate, error) &&
           provide(key, &api->identity.key, &api->tls.key, error);
}

static bool use_login(struct tt_kube_api *api, struct tt_error *error) {
    const struct tt_kube_login *login = &api->login;
    api->tls =
        (struct tt_tls){.server_name = login->server_name, .skip_verify = login->skip_verify};
    api->token = (struct tt_secret){.given = login->token, .file = login->token_file};
    return tt_url_parse(&api->server, login->server, error) &&
           provide(login->authority, &api->authority, &api->tls.ca_file, error) &&
           use_identity(api, login->certificate, login->key, error) &&
           tt_secret_refresh(&api->token, error);
}

struct tt_kube_api *tt_kube_api_new(struct tt_http *http, const struct tt_kube_access *access,
                                    struct tt_error *error) {
    struct tt_kube_api *api = tt_alloc(sizeof *api);
    api->http = http;
    if (tt_kube_login_find(&api->login, access, error) &&
        (use_login(api, error) || tt_fail(error, "%s: %s", api->login.origin, error->text)))
        return api;
    tt_kube_api_free(api);
    return NULL;
}

void tt_kube_api_free(struct tt_kube_api *api) {
    if (!api)
        return;
    struct memory_file *files[] = {&api->authority, &api->identity.certificate, &api->identity.key,
                                   &api->last_identity.certificate, &api->last_identity.key};
    for (size_t i = 0; i < TT_COUNT_OF(files); i++)
        close_memory_file(files[i]);
    tt_kube_plugin_free(api->plugin);
    tt_secret_free(&api->token);
    tt_url_free(&api->server);
    tt_kube_login_free(&api->login);
    free(api);
}

struct event_base *tt_kube_api_loop(const struct tt_kube_api *api) {
    return tt_http_loop(api->http);
}

const char *tt_kube_api_label(const struct tt_kube_api *api) {
    return api->server.label;
}

const char *tt_kube_api_origin(const struct tt_kube_api *api) {
    return api->login.origin;
}

static bool use_credential(struct tt_kube_api *api, struct tt_kube_credential credential,
                           struct tt_error *error) {
    free(api->login.token);
    api->token.given = api->login.token = credential.token;
    bool usable = use_identity(api, (struct tt_kube_pem){.text = credential.certificate},
                               (struct tt_kube_pem){.text = credential.key}, error);
    free(credential.certificate);
    free(credential.key);
    int64_t life = credential.expires_at - tt_clock_wall() - RENEWAL_MARGIN;
    if (usable)
        api->plugin_due_at =
            credential.expires_at ? tt_clock_steady() + TT_MAX(life, SHORTEST_USE) : INT64_MAX;
    return usable;
}

enum tt_kube_progress tt_kube_api_prepare(struct tt_kube_api *api, struct tt_error *error) {
    const struct tt_kube_exec *exec = &api->login.exec;
    if (!exec->arguments.list.count || tt_clock_steady() < api->plugin_due_at)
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
    struct tt_error error;
    if (tt_secret_refresh(&api->token, &error))
        tt_alarm_clear(&api->token_trouble, "Kubernetes's token file can be read again");
    else
        tt_alarm_raise(&api->token_trouble, "going on with the last token: %s", error.text);
    struct tt_buf header = {0};
    call.secret = tt_secret_value(&api->token);
    if (call.secret) {
        tt_buf_printf(&header, "Authorization: Bearer %s", call.secret);
        call.headers[0] = tt_buf_string(&header);
    }
    call.headers[1] = "Accept: application/json";
    call.server = &api->server;
    call.tls = &api->tls;
    call.idle_limit = call.idle_limit ? call.idle_limit : IDLE_LIMIT;
    tt_http_start(api->http, &call, handle);
    tt_buf_free(&header);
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
    if (reply->status == 401 || reply->tls_failure) {
        api->plugin_due_at = 0;
        tt_fail(why, "%s; see the %s of %s", why->text,
                reply->tls_failure ? "certificates" : "credentials", api->login.origin);
    }
}
