/* What the scenarios of Kubernetes share. */
#ifndef TASKTALLY_SIM_SCENARIOS_KUBERNETES_H
#define TASKTALLY_SIM_SCENARIOS_KUBERNETES_H

#include "../kubernetes/api.h"
#include "../kubernetes/controllers.h"
#include "scenario.h"

static inline struct copy *start(void) {
    return start_world((struct settings){.kubernetes = true, .state = true});
}

static inline struct kube_workload *run_deployment(const char *name, int count) {
    struct kube_workload *deployment =
        kube_apply((struct kube_spec){.kind = KUBE_DEPLOYMENT, .name = name, .count = count});
    run_for(10 * TT_SECOND);
    return deployment;
}

/* Its pods fail for good after a second. */
static inline void run_failing_job(const char *name, int count, int64_t kept_for) {
    kube_apply((struct kube_spec){.kind = KUBE_JOB,
                                  .name = name,
                                  .count = count,
                                  .run_time = TT_SECOND,
                                  .failure_percent = 100,
                                  .kept_for = kept_for});
    run_for(15 * TT_SECOND);
}

#endif
