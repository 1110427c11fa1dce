/* Requests to the API server, with credentials that are kept fresh. */
#ifndef TASKTALLY_SOURCE_KUBERNETES_ACCESS_API_H
#define TASKTALLY_SOURCE_KUBERNETES_ACCESS_API_H

#include "source/kubernetes/access/plugin.h"

/* NULL if the options or the kubeconfig are unusable. It connects to nothing and runs nothing. */
struct tt_kube_api *tt_kube_api_new(struct tt_http *http, const struct tt_kube_settings *access,
                                    struct tt_error *error);
void tt_kube_api_free(struct tt_kube_api *api);

/* For messages: the server's address, and where that and the credentials were found. The latter is
 * valid until the next tt_kube_api_prepare. */
const char *tt_kube_api_label(const struct tt_kube_api *api);
const char *tt_kube_api_origin(const struct tt_kube_api *api);

/*
 * Reads the kubeconfig again if it has changed, and runs the exec plugin if there is one and it is
 * due. While that is pending, ask again soon.
 */
enum tt_kube_progress tt_kube_api_prepare(struct tt_kube_api *api, struct tt_error *error);

/* Fills in the server and the credentials, and an idle limit if the call has none. */
void tt_kube_api_start(struct tt_kube_api *api, struct tt_call call, struct tt_request **handle);

/* Starts that call as a request for the namespace itself, to which 404 means that there is none. */
void tt_kube_api_ask_for_namespace(struct tt_kube_api *api, const char *namespace,
                                   struct tt_call call, struct tt_request **handle);

/* Says why a request failed. If the server refused the credentials, the plugin becomes due. */
void tt_kube_api_note_failure(struct tt_kube_api *api, const struct tt_reply *reply,
                              struct tt_error *why);

#endif
