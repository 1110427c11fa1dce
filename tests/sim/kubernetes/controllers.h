/* The model's controllers. They keep Deployments, Jobs and CronJobs going, and watch the nodes. */
#ifndef TASKTALLY_SIM_KUBERNETES_CONTROLLERS_H
#define TASKTALLY_SIM_KUBERNETES_CONTROLLERS_H

#include "kubelet.h"

struct kube_workload {
    struct kube_object object;
    const struct kube_spec *spec;
    const struct kube_workload *cron_job; /* that made this Job, or NULL */
    bool is_being_deleted;
    int64_t launched_at; /* for a CronJob: the time for which it last made a Job, or 0 */
    int64_t finished_at; /* for a Job; or 0 */
    int64_t deadline;    /* for a Job, once it has passed; or 0 */
    bool has_failed;
};

/* Adds the nodes and starts the controllers. Later calls do nothing. */
void kube_controllers_start(void);

/* The result stays valid for the whole run. */
struct kube_workload *kube_apply(struct kube_spec wanted);
void kube_delete(struct kube_workload *workload);

/* Deletes a Deployment's pods, with or without their grace. They are then replaced. */
void kube_roll(struct kube_workload *deployment);
void kube_force_roll(struct kube_workload *deployment);

/* Each running main container exits with an error: now, or soon after an Event has said why. */
void kube_crash(struct kube_workload *workload);
void kube_fail_liveness(struct kube_workload *workload);

/* Only the Job says that its pods are deleted because it has failed. */
void kube_pass_deadline(struct kube_workload *job);

/* Its pods are evicted after a minute. Only the first node may be lost. */
void kube_lose_node(void);
void kube_return_node(void);

/* Deletes the lost node with its pods, and adds a new one of the same name. */
void kube_replace_node(void);

/* Returns when only the nodes are left. */
void kube_empty_cluster(void);

#endif
