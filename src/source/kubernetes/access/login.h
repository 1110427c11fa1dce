/* Where the API server is and who we are to it, as the options, the pod or a kubeconfig say. */
#ifndef TASKTALLY_SOURCE_KUBERNETES_ACCESS_LOGIN_H
#define TASKTALLY_SOURCE_KUBERNETES_ACCESS_LOGIN_H

#include "source/kubernetes/client.h"
#include "tasktally/base/names.h"

/* A certificate or key. At most one member is set. */
struct tt_kube_pem {
    char *file, *text;
};

/* A program that gives credentials. There is none if it has no arguments. */
struct tt_kube_exec {
    struct tt_names arguments; /* the first is the program */
    struct tt_names variables; /* each NAME=VALUE, beside those of our own environment */
    char *api_version, *install_hint;
};

/* It owns its strings, and any but the first two may be NULL. */
struct tt_kube_login {
    char *origin; /* where all this was found, for messages */
    char *server, *server_name;
    bool skip_verify;
    struct tt_kube_pem authority, certificate, key;
    char *token, *token_file;
    struct tt_kube_exec exec;
    bool withholds_user; /* the kubeconfig has credentials, but for a server without TLS */

    /* What is needed to read a kubeconfig again. The list is empty if there is none. */
    struct tt_names kubeconfigs;
    char *context;
    uint64_t version;
};

/* Free the login after a failure too. */
bool tt_kube_login_find(struct tt_kube_login *login, const struct tt_kube_settings *access,
                        struct tt_error *error);
void tt_kube_login_free(struct tt_kube_login *login);

/* That of our pod, or "default" outside of one. The caller frees it. */
char *tt_kube_login_own_namespace(void);

/* Whether there is a kubeconfig, or a pod's service account, to try. */
bool tt_kube_login_is_at_hand(void);

/*
 * Fills in a zeroed login from kubectl's files: from the named context, or with NULL from the
 * current one. The first file that has a name, or a current context, wins.
 */
bool tt_kube_kubeconfig_read(struct tt_kube_login *login, const struct tt_names *paths,
                             const char *context, struct tt_error *error);

/* It changes when one of the files does. */
uint64_t tt_kube_kubeconfig_version(const struct tt_names *paths);

#endif
