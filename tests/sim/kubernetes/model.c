/* The model Kubernetes, as the rest of the simulator drives it. */
#include "../model.h"

#include "controllers.h"
#include "watch.h"

static void add_flags(struct tt_buf *flags) {
    tt_buf_puts(flags, "--kubernetes http://apiserver:8001");
}

static int server_named(const char *host) {
    if (strcmp(host, "apiserver") != 0)
        fail("a request went to %s, which is no server of the model", host);
    return 0;
}

static void set_fault(enum fault fault, bool on) {
    switch (fault) {
    case SERVER_DOWN:
        kube_api.is_down = on;
        kube_store_restart();
        break;
    case TOKEN_REFUSED:
        kube_api.token_is_refused = on;
        break;
    case BAD_PAGES:
        kube_api.spoiled_percent = on ? 50 : 0;
        break;
    case SHORT_PAGES:
        kube_api.page_limit = on ? 1 : 0;
        break;
    case THROTTLED:
        kube_api.is_throttled = on;
        break;
    case PODS_FORBIDDEN:
        kube_api.forbids_pods = on;
        break;
    case ONLY_PODS_ALLOWED:
        kube_api.forbids_all_but_pods = on;
        break;
    case SHORT_HISTORY:
        kube_api.history_is_short = on;
        break;
    default:
        break;
    }
}

/* An open watch outlives a refusal. These cut it, so that it is known when the refusal bites. */
static void strike(enum fault fault) {
    if (fault == SILENT_STREAMS)
        kube_watch_silence_all();
    else if (fault == CUT_STREAMS || fault == SERVER_DOWN || fault == TOKEN_REFUSED ||
             fault >= THROTTLED)
        kube_watch_cut_all();
}

static void hold_until(int64_t time) {
    kubelets.held_until = time;
}

const struct model kubernetes_model = {
    .add_flags = add_flags,
    .start = kube_controllers_start,
    .server_named = server_named,
    .serve = kube_api_serve,
    .forget = kube_watch_forget,
    .set_fault = set_fault,
    .strike = strike,
    .hold_until = hold_until,
    .running_task_count = kube_running_container_count,
    .lock_holder = kube_lease_holder,
    .empty = kube_empty_cluster,
    /* With two namespaces, fifteen of them are the versions of the lists. A node has two. */
    .most_records_when_empty = 24 + 15 + 2 * KUBE_NODE_COUNT,
};
