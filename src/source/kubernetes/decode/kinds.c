#include "source/kubernetes/decode/kinds.h"

#include "tasktally/base/buf.h"

/* A selector has no "or", so the common Events that explain nothing are left out one by one. */
static const char useful_events[] =
    "involvedObject.kind=Pod,reason!=Scheduled,reason!=Pulling,reason!=Pulled,reason!=Created,"
    "reason!=Started,reason!=BackOff,reason!=Unhealthy,reason!=Failed,reason!=FailedScheduling";

const struct tt_kube_kind_names tt_kube_kinds[TT_KUBE_KINDS] = {
    [TT_KUBE_NODE] = {"Node", "node", "/api/v1", "nodes", NULL},
    [TT_KUBE_DEPLOYMENT] = {"Deployment", "deployment", "/apis/apps/v1", "deployments", NULL},
    [TT_KUBE_STATEFUL_SET] = {"StatefulSet", "statefulset", "/apis/apps/v1", "statefulsets", NULL},
    [TT_KUBE_DAEMON_SET] = {"DaemonSet", "daemonset", "/apis/apps/v1", "daemonsets", NULL},
    [TT_KUBE_CRON_JOB] = {"CronJob", "cronjob", "/apis/batch/v1", "cronjobs", NULL},
    [TT_KUBE_JOB] = {"Job", "job", "/apis/batch/v1", "jobs", NULL},
    [TT_KUBE_EVENT] = {"Event", "event", "/api/v1", "events", useful_events},
    [TT_KUBE_POD] = {"Pod", "pod", "/api/v1", "pods", NULL},
};

/* For one name in one namespace, etcd reads one key. For `limit=1` alone, it counts them all. */
char *tt_kube_version_path(enum tt_kube_kind kind, const char *namespace) {
    struct tt_buf path = {0};
    tt_buf_printf(&path, "%s/namespaces/", tt_kube_kinds[kind].api);
    tt_buf_url_part(&path, namespace ? namespace : "default");
    tt_buf_printf(&path, "/%s?fieldSelector=metadata.name%%3Dtasktally",
                  tt_kube_kinds[kind].resource);
    return tt_buf_string(&path);
}

enum tt_kube_kind tt_kube_kind_named(struct tt_text name) {
    if (tt_text_ends(name, "List"))
        name.len -= strlen("List");
    for (int kind = TT_KUBE_KINDS; kind--;)
        if (tt_text_is(name, tt_kube_kinds[kind].kind))
            return (enum tt_kube_kind)kind;
    return TT_KUBE_UNKNOWN_KIND;
}
