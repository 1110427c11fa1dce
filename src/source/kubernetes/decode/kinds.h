/* The kinds of object that are read, and where the API serves each. */
#ifndef TASKTALLY_SOURCE_KUBERNETES_DECODE_KINDS_H
#define TASKTALLY_SOURCE_KUBERNETES_DECODE_KINDS_H

#include "tasktally/base/text.h"

/* In the order in which to list them: what explains a pod comes before the pods. */
enum tt_kube_kind {
    TT_KUBE_NODE,
    TT_KUBE_DEPLOYMENT,
    TT_KUBE_STATEFUL_SET,
    TT_KUBE_DAEMON_SET,
    TT_KUBE_CRON_JOB,
    TT_KUBE_JOB,
    TT_KUBE_EVENT,
    TT_KUBE_POD,
    TT_KUBE_KINDS,
    TT_KUBE_UNKNOWN_KIND = TT_KUBE_KINDS,
};

struct tt_kube_kind_names {
    const char *kind;     /* "CronJob" */
    const char *group;    /* "cronjob", the value of the `group` tag */
    const char *api;      /* "/apis/batch/v1" */
    const char *resource; /* "cronjobs" */
    const char *selector; /* the fieldSelector to ask with, not yet percent-encoded; or NULL */
};

/* All but nodes are in namespaces. */
extern const struct tt_kube_kind_names tt_kube_kinds[TT_KUBE_KINDS];

/*
 * The path of the cheapest list that tells the kind's present version, for the caller to free. The
 * namespace is one where the kind may be listed, or NULL if it may be in all.
 */
char *tt_kube_version_path(enum tt_kube_kind kind, const char *namespace);

/* Takes "Pod" or "PodList". */
enum tt_kube_kind tt_kube_kind_named(struct tt_text name);

#endif
