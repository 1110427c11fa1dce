#include "source/kubernetes/access/login.h"

#include "base/file.h"

#include <stdlib.h>
#include <unistd.h>

#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount"

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static void use_options(struct tt_kube_login *login, const struct tt_kube_settings *access) {
    /* A bare HOST:PORT would otherwise be plain HTTP, and show the token to the network. */
    bool secure = (access->token_file || access->ca_file) && !strstr(access->address, "://");
    login->origin = tt_strdup("--kubernetes");
    login->server = tt_format("%s%s", secure ? "https://" : "", access->address);
    login->token_file = tt_strdup(access->token_file);
    login->authority.file = tt_strdup(access->ca_file);
}

static void use_service_account(struct tt_kube_login *login, const char *host) {
    const char *port = variable("KUBERNETES_SERVICE_PORT");
    login->origin = tt_strdup("the pod's service account");
    login->server = tt_format(strchr(host, ':') ? "https://[%s]:%s" : "https://%s:%s", host,
                              port ? port : "443");
    login->token_file = tt_strdup(SERVICE_ACCOUNT "/token");
    login->authority.file = tt_strdup(SERVICE_ACCOUNT "/ca.crt");
}

/* As for kubectl, a file of the list that does not exist is passed over. */
static void add_existing_files(struct tt_names *files, const char *list) {
    struct tt_text rest = tt_text_of(list), name;
    while (tt_text_split(&rest, ':', &name)) {
        char *path = tt_text_copy(name);
        if (access(path, F_OK) == 0)
            *TT_PUSH(files->list) = path;
        else
            free(path);
    }
}

static bool find_kubeconfigs(struct tt_names *files, const char *given, bool in_pod,
                             struct tt_error *error) {
    const char *list = variable("KUBECONFIG"), *home = variable("HOME");
    if (given) {
        *TT_PUSH(files->list) = tt_strdup(given);
        return true;
    }
    if (list) {
        add_existing_files(files, list);
        return files->list.count ||
               tt_fail(error, "KUBECONFIG names no file that exists: %s", list);
    }
    const char *path = *TT_PUSH(files->list) = tt_format("%s/.kube/config", home ? home : "~");
    return (home && access(path, F_OK) == 0) ||
           tt_fail(error, "found no way to Kubernetes: %sKUBECONFIG is not set, and there is no %s",
                   in_pod ? "this pod has no token (see automountServiceAccountToken), " : "",
                   path);
}

char *tt_kube_login_own_namespace(void) {
    struct tt_buf bytes = {0};
    struct tt_error ignored;
    char *name = tt_file_read(SERVICE_ACCOUNT "/namespace", 1, &bytes, &ignored)
                     ? tt_text_copy(tt_text_trim(tt_buf_text(&bytes)))
                     : tt_strdup("default");
    tt_buf_free(&bytes);
    return name;
}

bool tt_kube_login_is_at_hand(void) {
    struct tt_names files = {0};
    struct tt_error ignored;
    bool found =
        variable("KUBERNETES_SERVICE_HOST") || find_kubeconfigs(&files, NULL, false, &ignored);
    tt_names_free(&files);
    return found;
}

bool tt_kube_login_find(struct tt_kube_login *login, const struct tt_kube_settings *given,
                        struct tt_error *error) {
    *login = (struct tt_kube_login){0};
    if (given->address && strcmp(given->address, "auto") != 0) {
        use_options(login, given);
        return true;
    }
    const char *host =
        given->kubeconfig || given->context ? NULL : variable("KUBERNETES_SERVICE_HOST");
    if (host && access(SERVICE_ACCOUNT "/token", F_OK) == 0) {
        use_service_account(login, host);
        return true;
    }
    struct tt_names files = {0};
    bool found = find_kubeconfigs(&files, given->kubeconfig, host != NULL, error) &&
                 tt_kube_kubeconfig_read(login, &files, given->context, error);
    tt_names_free(&files);
    return found;
}

void tt_kube_login_free(struct tt_kube_login *login) {
    char *strings[] = {login->origin,
                       login->server,
                       login->server_name,
                       login->authority.file,
                       login->authority.text,
                       login->certificate.file,
                       login->certificate.text,
                       login->key.file,
                       login->key.text,
                       login->token,
                       login->token_file,
                       login->exec.api_version,
                       login->exec.install_hint,
                       login->context};
    for (size_t i = 0; i < TT_COUNT_OF(strings); i++)
        free(strings[i]);
    tt_names_free(&login->kubeconfigs);
    tt_names_free(&login->exec.arguments);
    tt_names_free(&login->exec.variables);
    *login = (struct tt_kube_login){0};
}
