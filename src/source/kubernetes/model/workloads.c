#include "source/kubernetes/model/workloads.h"

#include "core/judgement/runs.h"
#include "source/kubernetes/model/controllers.h"
#include "source/kubernetes/model/nodes.h"
#include "source/kubernetes/model/placement.h"

#include <stdlib.h>

/* A healthy watch needs no new list for days, so what runs leave behind cannot wait for one. */
enum { RUNS_BETWEEN_PRUNINGS = 256 };

struct tt_kube_workloads {
    struct tt_kube_cluster *cluster;
    struct tt_kube_controllers controllers;
    struct tt_kube_placements placements;
    uint32_t runs_removed;
    /* The object that was read last. */
    struct tt_kube_node node;
    struct tt_kube_workload workload;
};

struct tt_kube_workloads *tt_kube_workloads_new(struct tt_kube_cluster *cluster) {
    struct tt_kube_workloads *workloads = tt_alloc(sizeof *workloads);
    workloads->cluster = workloads->controllers.cluster = cluster;
    tt_kube_placements_init(&workloads->placements, cluster);
    tt_runs_restore(cluster->tracker);
    return workloads;
}

void tt_kube_workloads_free(struct tt_kube_workloads *workloads) {
    tt_kube_controllers_free(&workloads->controllers);
    tt_kube_placements_free(&workloads->placements);
    free(workloads);
}

void tt_kube_workloads_read(struct tt_kube_workloads *workloads, enum tt_kube_kind kind,
                            struct tt_json *json, struct tt_kube_meta *meta) {
    if (kind == TT_KUBE_NODE)
        workloads->node = tt_kube_read_node(json, meta);
    else
        workloads->workload =
            tt_kube_read_workload(json, kind, workloads->cluster->scope.job_label, meta);
}

void tt_kube_workloads_apply(struct tt_kube_workloads *workloads, enum tt_kube_kind kind,
                             const struct tt_kube_meta *meta, bool deleted) {
    if (kind == TT_KUBE_NODE)
        tt_kube_nodes_apply(workloads->cluster, meta, &workloads->node, deleted);
    else
        tt_kube_controllers_apply(&workloads->controllers, kind, meta, &workloads->workload,
                                  deleted);
}

void tt_kube_workloads_sweep(struct tt_kube_workloads *workloads, enum tt_kube_kind kind,
                             struct tt_text namespace, uint32_t mark) {
    if (kind == TT_KUBE_NODE)
        tt_kube_nodes_sweep(workloads->cluster, mark);
    else
        tt_kube_controllers_sweep(&workloads->controllers, kind, namespace, mark);
    if (kind == TT_KUBE_CRON_JOB)
        tt_runs_prune(workloads->cluster->tracker);
}

void tt_kube_workloads_see_pod(struct tt_kube_workloads *workloads, struct tt_unit *unit,
                               const struct tt_kube_pod *pod, bool silent) {
    tt_kube_placements_see(&workloads->placements, unit, pod, silent);
}

void tt_kube_workloads_forget_pod(struct tt_kube_workloads *workloads, struct tt_unit *unit) {
    tt_kube_placements_forget(&workloads->placements, unit);
    if (unit->run && ++workloads->runs_removed % RUNS_BETWEEN_PRUNINGS == 0)
        tt_runs_prune(workloads->cluster->tracker);
}
