#include "tasktally/core/metrics/catalogue.h"

#include "tasktally/base/mem.h"

#define TAG(name) TT_TAG_BIT(TT_TAG_##name)

#define CLUSTER (TAG(SCHEDULER) | TAG(REGION) | TAG(CLUSTER))
#define FRAMEWORK (CLUSTER | TAG(NAMESPACE))
#define JOB (FRAMEWORK | TAG(JOB) | TAG(JOB_TYPE) | TT_SCOPE_BIT(TT_SCOPE_JOB))
#define GROUP (JOB | TAG(GROUP))
#define TASK (GROUP | TAG(TASK) | TT_SCOPE_BIT(TT_SCOPE_TASK))
#define PLACE (TAG(DATACENTER) | TAG(NODE_CLASS) | TAG(NODE_POOL) | TT_SCOPE_BIT(TT_SCOPE_NODE))
#define NODE (CLUSTER | TAG(NODE) | TAG(NODE_ID) | PLACE)
#define DOMAIN (CLUSTER | TAG(DOMAIN) | TAG(DOMAIN_VALUE) | PLACE)
#define ENDING (TASK | NODE | TAG(REASON) | TAG(STARTED))
#define USAGE (TASK | TAG(NODE))
#define DAEMON (CLUSTER | TAG(NODE) | TAG(DAEMON))
#define PROCESS (TAG(COPY) | TAG(COPY_ROLE) | TAG(NODE) | TAG(REGION) | TAG(CLUSTER))
#define SOURCE (PROCESS | CLUSTER)

#define METRIC(name_, family_, kind_, tags_, unit_, help_)                                         \
    {                                                                                              \
        .name = (name_), .family = (family_), .kind = (kind_), .tags = (tags_), .unit = (unit_),   \
        .help = (help_)                                                                            \
    }
#define PERF(name_, kind_, help_)                                                                  \
    {                                                                                              \
        .name = (name_), .family = TT_USAGE, .kind = (kind_), .tags = USAGE, .help = (help_),      \
        .occasional = true                                                                         \
    }
#define FRAMEWORK_SHARE(share, help)                                                               \
    METRIC("mesos.framework.cpus_" share, TT_NATIVE, TT_AMOUNT, FRAMEWORK, "cores", "CPUs " help), \
        METRIC("mesos.framework.mem_" share, TT_NATIVE, TT_AMOUNT, FRAMEWORK, "MiB",               \
               "Memory " help),                                                                    \
        METRIC("mesos.framework.disk_" share, TT_NATIVE, TT_AMOUNT, FRAMEWORK, "MiB",              \
               "Disk " help),                                                                      \
        METRIC("mesos.framework.gpus_" share, TT_NATIVE, TT_AMOUNT, FRAMEWORK, NULL, "GPUs " help)

// clang-format off
const struct tt_metric tt_metrics[TT_METRIC_COUNT] = {
    [TT_TASK_START] = METRIC("task.start", TT_LIFECYCLE, TT_COUNTER, TASK | NODE, NULL,
        "A task's process was launched, restarts included."),
    [TT_TASK_RESTART] = METRIC("task.restart", TT_LIFECYCLE, TT_COUNTER, TASK | NODE | TAG(REASON), NULL,
        "The scheduler decided to restart a task."),
    [TT_TASK_COMPLETE] = METRIC("task.complete", TT_LIFECYCLE, TT_COUNTER, ENDING, NULL,
        "A task ended without failing, started or not."),
    [TT_TASK_FAILED] = METRIC("task.failed", TT_LIFECYCLE, TT_COUNTER, ENDING, NULL,
        "A task ended failed, started or not."),
    [TT_TASK_DESTROY] = METRIC("task.destroy", TT_LIFECYCLE, TT_COUNTER, TASK | NODE, NULL,
        "Nomad forgot a task, by garbage collection or a purge."),
    [TT_TASK_LOST] = METRIC("task.lost", TT_LIFECYCLE, TT_COUNTER, TASK | NODE, NULL,
        "A task's node went away before the task ended."),
    [TT_TASK_OOM] = METRIC("task.oom", TT_LIFECYCLE, TT_COUNTER, TASK | NODE, NULL,
        "A task exited for lack of memory, restarted or not."),
    [TT_ALLOC_START] = METRIC("alloc.start", TT_LIFECYCLE, TT_COUNTER, GROUP | NODE, NULL,
        "The first task of an allocation started."),
    [TT_ALLOC_DESTROY] = METRIC("alloc.destroy", TT_LIFECYCLE, TT_COUNTER, GROUP | NODE, NULL,
        "Nomad forgot an allocation."),
    [TT_ALLOC_RESCHEDULE] = METRIC("alloc.reschedule", TT_LIFECYCLE, TT_COUNTER, GROUP | NODE, NULL,
        "An allocation was placed in place of a failed one."),

    [TT_NODE_ATTEMPTS] = METRIC("node.attempts", TT_NODES, TT_COUNTER, NODE, NULL,
        "Tries at running a task, those that never started included."),
    [TT_NODE_FAILURES] = METRIC("node.failures", TT_NODES, TT_COUNTER, NODE, NULL,
        "Tries that ended badly, restarted or not."),
    [TT_NODE_OUTLIER] = METRIC("node.outlier", TT_NODES, TT_AMOUNT, NODE, NULL,
        "1 while the node fails more than its mix of jobs explains."),
    [TT_NODE_OUTLIER_SCORE] = METRIC("node.outlier_score", TT_NODES, TT_SCORE, NODE, NULL,
        "Strength of the evidence against the node; 3 raises the flag."),
    [TT_NODE_STATE] = METRIC("node.state", TT_NODES, TT_AMOUNT, NODE | TAG(STATE), NULL,
        "1 for the node's present state: ready, draining, ineligible or down."),
    [TT_DOMAIN_OUTLIER] = METRIC("domain.outlier", TT_NODES, TT_AMOUNT, DOMAIN, NULL,
        "1 while a domain, such as a rack or a kernel, is to blame as a whole."),
    [TT_DOMAIN_OUTLIER_SCORE] = METRIC("domain.outlier_score", TT_NODES, TT_SCORE, DOMAIN, NULL,
        "Strength of the evidence against the domain; 3 raises the flag."),
    [TT_NODE_PROBLEM_AGE] = METRIC("node.problem_age", TT_NODES, TT_WAIT, NODE | TAG(KIND), "seconds",
        "How long a node has been bad or down, where no domain explains that."),
    [TT_DOMAIN_PROBLEM_AGE] = METRIC("domain.problem_age", TT_NODES, TT_WAIT, DOMAIN | TAG(KIND), "seconds",
        "How long a domain has been bad, or all its nodes down."),

    [TT_TASK_RUNNING] = METRIC("task.running", TT_STATE, TT_AMOUNT, TASK, NULL,
        "Tasks running on nodes that are in touch."),
    [TT_TASK_PENDING] = METRIC("task.pending", TT_STATE, TT_AMOUNT, TASK, NULL,
        "Tasks placed and waiting to start or restart."),
    [TT_TASK_CRASH_LOOPING] = METRIC("task.crash_looping", TT_STATE, TT_AMOUNT, TASK, NULL,
        "Tasks that keep failing, in one allocation or across its replacements."),
    [TT_TASK_BLOCKED] = METRIC("task.blocked", TT_STATE, TT_AMOUNT, TASK | TAG(REASON), NULL,
        "Tasks that are placed and wait for a known cause."),
    [TT_GROUP_DESIRED] = METRIC("group.desired", TT_STATE, TT_AMOUNT, GROUP, NULL,
        "The count that a service asks for, or the nodes that a system job should be on."),
    [TT_GROUP_RUNNING] = METRIC("group.running", TT_STATE, TT_AMOUNT, GROUP, NULL,
        "Allocations whose main tasks run, on nodes that are in touch; canaries are left out."),
    [TT_GROUP_HEALTHY] = METRIC("group.healthy", TT_STATE, TT_AMOUNT, GROUP, NULL,
        "Those that also pass their checks, or are Ready; only for groups whose checks can be seen."),
    [TT_GROUP_UNPLACED] = METRIC("group.unplaced", TT_STATE, TT_AMOUNT, GROUP, NULL,
        "Allocations for which Nomad finds no node."),
    [TT_GROUP_PENDING_AGE] = METRIC("group.pending_age", TT_STATE, TT_WAIT, GROUP, "seconds",
        "The longest that an allocation has waited for its main tasks to run."),

    [TT_JOB_LAST_SUCCESS_AGE] = METRIC("job.last_success_age", TT_JOBS, TT_AGE, JOB, "seconds",
        "Time since a periodic or parameterized job last succeeded."),
    [TT_JOB_MISSED_RUNS] = METRIC("job.missed_runs", TT_JOBS, TT_AMOUNT, JOB, NULL,
        "Launches since the last success that failed, never happened or overran."),
    [TT_JOB_FAILED_RUNS] = METRIC("job.failed_runs", TT_JOBS, TT_AMOUNT, JOB, NULL,
        "Runs in a row that have failed, of a periodic or parameterized job."),
    [TT_JOB_PROBLEM_AGE] = METRIC("job.problem_age", TT_JOBS, TT_WAIT,
        JOB | TAG(KIND) | TAG(REASON) | TAG(SHARED), "seconds",
        "How long a job has had a problem that no node explains."),
    [TT_CLUSTER_PROBLEM_AGE] = METRIC("cluster.problem_age", TT_JOBS, TT_WAIT,
        CLUSTER | TAG(KIND) | TAG(CAUSE) | TAG(CAUSE_VALUE), "seconds",
        "How long several jobs have had one trouble that no node explains."),
    [TT_PLACEMENT_FAILED] = METRIC("placement.failed", TT_JOBS, TT_COUNTER, GROUP | TAG(REASON), NULL,
        "An evaluation could not place a group."),
    [TT_DEPLOYMENT_FINISHED] = METRIC("deployment.finished", TT_JOBS, TT_COUNTER,
        JOB | TAG(STATUS) | TAG(ROLLBACK), NULL, "A deployment ended."),

    [TT_TASK_START_LATENCY] = METRIC("task.start_latency", TT_TIMINGS, TT_TIMING, TASK, "ms",
        "From placement to a task's first start."),
    [TT_TASK_DURATION] = METRIC("task.duration", TT_TIMINGS, TT_TIMING, TASK, "ms",
        "From a task's last start to its end."),

    [TT_USAGE_CPU] = METRIC("usage.cpu", TT_USAGE, TT_AMOUNT, USAGE, "cores", "CPU in use."),
    [TT_USAGE_CPU_LIMIT] = METRIC("usage.cpu_limit", TT_USAGE, TT_AMOUNT, USAGE, "cores", "CPU reserved."),
    [TT_USAGE_CPU_SLACK] = METRIC("usage.cpu_slack", TT_USAGE, TT_AMOUNT, USAGE, "cores",
        "CPU reserved less CPU in use; can be negative."),
    [TT_USAGE_MEMORY] = METRIC("usage.memory", TT_USAGE, TT_AMOUNT, USAGE, "bytes", "Memory in use."),
    [TT_USAGE_MEMORY_LIMIT] = METRIC("usage.memory_limit", TT_USAGE, TT_AMOUNT, USAGE, "bytes",
        "Memory reserved."),
    [TT_USAGE_MEMORY_SLACK] = METRIC("usage.memory_slack", TT_USAGE, TT_AMOUNT, USAGE, "bytes",
        "Memory reserved less memory in use; can be negative."),
    [TT_USAGE_CPU_THROTTLED] = METRIC("usage.cpu_throttled", TT_USAGE, TT_AMOUNT, USAGE, NULL,
        "Seconds spent throttled in each second."),
    [TT_USAGE_IPC] = PERF("usage.ipc", TT_RATIO, "Instructions per cycle in the latest perf window."),
    [TT_USAGE_CPI] = PERF("usage.cpi", TT_RATIO, "Cycles per instruction in the latest perf window."),
    [TT_USAGE_IPS] = PERF("usage.ips", TT_AMOUNT, "Instructions a second in the latest perf window."),
    [TT_USAGE_RAW] = METRIC("usage.raw.*", TT_USAGE, TT_AMOUNT, USAGE, NULL,
        "A field of a Mesos executor's statistics, as reported."),

    [TT_MESOS_TASK_CPUS] = METRIC("mesos.task.cpus", TT_NATIVE, TT_AMOUNT, JOB, "cores",
        "CPUs reserved by a job's live tasks."),
    [TT_MESOS_TASK_MEM] = METRIC("mesos.task.mem", TT_NATIVE, TT_AMOUNT, JOB, "MiB",
        "Memory reserved by a job's live tasks."),
    [TT_MESOS_TASK_DISK] = METRIC("mesos.task.disk", TT_NATIVE, TT_AMOUNT, JOB, "MiB",
        "Disk reserved by a job's live tasks."),
    [TT_MESOS_FRAMEWORK_ACTIVE] = METRIC("mesos.framework.active", TT_NATIVE, TT_AMOUNT, FRAMEWORK, NULL,
        "Active frameworks of this name."),
    [TT_MESOS_FRAMEWORK_USED] = FRAMEWORK_SHARE("used", "held by a framework's tasks and executors."),
    [TT_MESOS_FRAMEWORK_OFFERED] = FRAMEWORK_SHARE("offered", "on offer to a framework."),
    [TT_MESOS_FRAMEWORK_TOTAL] = FRAMEWORK_SHARE("total", "used by or on offer to a framework."),
    [TT_MESOS_MASTER] = METRIC("mesos.master.*", TT_NATIVE, TT_AMOUNT, DAEMON, NULL,
        "A Mesos master's own metric."),
    [TT_MESOS_AGENT] = METRIC("mesos.agent.*", TT_NATIVE, TT_AMOUNT, DAEMON, NULL,
        "A Mesos agent's own metric."),
    [TT_MESOS_REGISTRAR] = METRIC("mesos.registrar.*", TT_NATIVE, TT_AMOUNT, DAEMON, NULL,
        "A metric of the Mesos registrar."),
    [TT_MESOS_SYSTEM] = METRIC("mesos.system.*", TT_NATIVE, TT_AMOUNT, DAEMON, NULL,
        "A metric of a Mesos daemon's machine."),

    [TT_SELF_UP] = METRIC("self.up", TT_SELF, TT_AMOUNT, PROCESS, NULL, "1 while tasktally runs."),
    [TT_SELF_BUILD] = METRIC("self.build", TT_SELF, TT_AMOUNT, PROCESS | TAG(RELEASE), NULL,
        "1, with tasktally's version as a tag."),
    [TT_SELF_LEADER] = METRIC("self.leader", TT_SELF, TT_AMOUNT, PROCESS, NULL,
        "1 for the copy that sends, 0 for a standby."),
    [TT_SELF_SERIES] = METRIC("self.series", TT_SELF, TT_AMOUNT, PROCESS, NULL,
        "Series that count towards the cap, in the fullest sink."),
    [TT_SELF_CHECKPOINT_BEHIND] = METRIC("self.checkpoint_behind", TT_SELF, TT_AMOUNT, PROCESS, NULL,
        "1 while the state file cannot be written."),
    [TT_SELF_CONNECTED] = METRIC("self.connected", TT_SELF, TT_AMOUNT, SOURCE, NULL,
        "1 while the scheduler can be read, 0 while blind."),
    [TT_SELF_STREAMING] = METRIC("self.streaming", TT_SELF, TT_AMOUNT, SOURCE, NULL,
        "1 while events stream in, 0 while polling or blind."),
    [TT_SELF_HIDDEN_NAMESPACES] = METRIC("self.hidden_namespaces", TT_SELF, TT_AMOUNT, SOURCE, NULL,
        "Namespaces with known tasks that the token may not list."),
    [TT_SELF_SYNC_AGE] = METRIC("self.sync_age", TT_SELF, TT_AGE, SOURCE, "seconds",
        "Time since what is known was last confirmed whole."),
    [TT_SELF_TRACKED_TASKS] = METRIC("self.tracked_tasks", TT_SELF, TT_AMOUNT, SOURCE, NULL,
        "Tasks in memory, ended ones included."),
    [TT_SELF_RECONNECTS] = METRIC("self.reconnects", TT_SELF, TT_COUNTER, SOURCE, NULL,
        "The event stream was opened again."),
    [TT_SELF_RESYNCS] = METRIC("self.resyncs", TT_SELF, TT_COUNTER, SOURCE, NULL,
        "A whole list or snapshot was compared with what is known, or Nomad's index showed no change."),
    [TT_SELF_DRIFT] = METRIC("self.drift", TT_SELF, TT_COUNTER, SOURCE, NULL,
        "A list showed a change that an open stream had not."),
    [TT_SELF_GAPS] = METRIC("self.gaps", TT_SELF, TT_COUNTER, SOURCE, NULL,
        "A stretch of the scheduler's history could not be read."),
    [TT_SELF_BAD_RECORDS] = METRIC("self.bad_records", TT_SELF, TT_COUNTER, SOURCE, NULL,
        "A record from the scheduler could not be read."),
    [TT_SELF_SEND_ERRORS] = METRIC("self.send_errors", TT_SELF, TT_COUNTER, PROCESS, NULL,
        "A write to a receiver failed."),
    [TT_SELF_DROPPED] = METRIC("self.dropped", TT_SELF, TT_COUNTER, PROCESS, NULL,
        "A line, sample or transition was given up, or a task's end was not seen."),
    [TT_SELF_SERIES_OVERFLOW] = METRIC("self.series_overflow", TT_SELF, TT_COUNTER, PROCESS, NULL,
        "A value found no free series under the cap."),
};
// clang-format on

const char *tt_tag_name(enum tt_tag tag) {
    static const char *const names[TT_TAG_NAMED_COUNT] = {
        "scheduler",  "namespace",   "job",       "group",   "task",         "node",   "node_id",
        "datacenter", "node_class",  "node_pool", "reason",  "started",      "status", "rollback",
        "daemon",     "copy",        "copy_role", "domain",  "domain_value", "state",  "kind",
        "cause",      "cause_value", "shared",    "release", "job_type",     "region", "cluster"};
    return names[tag];
}

int tt_tag_find(struct tt_text name) {
    for (int tag = 0; tag < TT_TAG_NAMED_COUNT; tag++)
        if (tt_text_is(name, tt_tag_name(tag)))
            return tag;
    return -1;
}

enum { MAX_DERIVED = 4000 };

struct derived {
    struct tt_entry entry;
    struct tt_metric metric;
};

static struct tt_table derived_metrics;

const struct tt_metric *tt_metric_derive(enum tt_metric_id pattern, struct tt_text name,
                                         enum tt_metric_kind kind) {
    struct derived *derived = tt_table_find(&derived_metrics, name);
    if (derived)
        return &derived->metric;
    if (tt_table_count(&derived_metrics) >= MAX_DERIVED)
        return NULL;
    derived = tt_table_add(&derived_metrics, name, sizeof *derived);
    derived->metric = tt_metrics[pattern];
    derived->metric.name = tt_table_key(derived).data;
    derived->metric.kind = kind;
    return &derived->metric;
}

const struct tt_metric *tt_metric_recall(struct tt_text name) {
    for (int id = 0; id < TT_METRIC_COUNT; id++) {
        const struct tt_metric *metric = &tt_metrics[id];
        if (tt_text_is(name, metric->name))
            return metric;
        size_t stem = strlen(metric->name) - 1;
        if (tt_metric_is_pattern(metric) && name.len > stem &&
            memcmp(name.data, metric->name, stem) == 0)
            return tt_metric_derive(id, name, TT_COUNTER);
    }
    return NULL;
}
