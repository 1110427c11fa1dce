/* The model API server's routes and lists, and the ways in which it can be made to fail. */
#ifndef TASKTALLY_SIM_KUBERNETES_API_H
#define TASKTALLY_SIM_KUBERNETES_API_H

#include "../machine/connection.h"
#include "../trace.h"
#include "store.h"

struct kube_api {
    bool is_down, is_throttled, token_is_refused;
    bool forbids_pods, forbids_all_but_pods;
    bool history_is_short;
    int64_t idle_limit;  /* after which a balancer cuts a watch; or 0 */
    int page_limit;      /* makes a small cluster need pages; or 0 */
    int spoiled_percent; /* of the pages: cut, cut without a sign, 429 or 500 */

    /* If set, it is called once: when a page of pods that is not the last has been answered. */
    void (*after_next_page)(void);

    int pod_lists, expired_watches, expired_tokens; /* of pods, so far */
    int event_lists;
    int pod_counts; /* lists of one pod, for which etcd counts them all */
};

extern struct kube_api kube_api;

/* What a list or a watch asks for. The texts are borrowed from its connection. */
struct kube_query {
    enum kube_kind kind;
    struct tt_text namespace; /* empty for all */
    struct tt_text name;      /* likewise */
};

bool kube_query_matches(const struct kube_query *query, const char *namespace);

void kube_api_serve(struct connection *connection);
void kube_refuse(struct connection *connection, int code, const char *reason, const char *message);

void kube_lease_serve(struct connection *connection);
struct copy *kube_lease_holder(void);
void kube_lease_delete(void);

#endif
