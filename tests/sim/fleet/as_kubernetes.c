/* The fleet as Kubernetes shows it. */
#include "../kubernetes/api.h"
#include "../kubernetes/render.h"
#include "fleet.h"

#include <inttypes.h>
#include <stdlib.h>

/* A ReplicaSet's hash, by the app's version. The model leaves the ReplicaSets themselves out. */
#define HASH "65d7b%05d"

#define IMAGE "%s/%s:%d"
#define IMAGE_OF(unit) (unit)->app->registry, (unit)->app->name, (unit)->version

struct shown {
    struct kube_object object;
    bool is_refused;
    int version; /* of a Deployment */
    /* The rest is for a pod. */
    struct kube_object owner;          /* a copy, for its names */
    bool is_ready, container_is_ready; /* they differ when its kubelet is silent */
    int64_t readiness_changed_at, deleted_at;
    int restarts, failed_tries;
    struct kube_object *event; /* that counts those tries */
    enum unit_state last_live_state;
};

static const enum kube_kind app_kinds[] = {[SERVICE] = KUBE_DEPLOYMENT,
                                           [SYSTEM] = KUBE_DAEMON_SET,
                                           [CRON] = KUBE_CRON_JOB,
                                           [FREQUENT] = KUBE_CRON_JOB};

static struct kube_object *object_of(void *record) {
    return &((struct shown *)record)->object;
}

/* If it gives true, the caller names the object. */
static bool add_if_new(void **record) {
    if (*record)
        return false;
    *record = tt_alloc(sizeof(struct shown));
    return true;
}

static void store(struct kube_object *object) {
    if (object->before.version)
        kube_store_modify(object);
    else
        kube_store_add(object);
}

static void render_condition(const char *type, const char *status, int64_t since,
                             const char *reason, const char *message, struct tt_buf *out) {
    tt_buf_printf(out,
                  "%s{\"type\":\"%s\",\"status\":\"%s\",\"lastTransitionTime\":\"%s\","
                  "\"reason\":\"%s\",\"message\":\"%s\"}",
                  out->data[out->len - 1] == '[' ? "" : ",", type, status, kube_time(since).text,
                  reason, message);
}

static void render_owner(const struct kube_object *owner, struct tt_buf *out) {
    tt_buf_printf(out,
                  ",\"ownerReferences\":[{\"kind\":\"%s\",\"name\":\"%s\",\"uid\":\"" KUBE_UID
                  "\",\"controller\":true}]",
                  kube_kinds[owner->kind].kind, owner->name, owner->serial);
}

static void show_host(struct host *host) {
    if (add_if_new(&host->record))
        kube_object_init(object_of(host->record), KUBE_NODE, NULL, "%s", host->name);
    struct tt_buf *out = kube_store_begin(object_of(host->record));
    tt_buf_printf(out,
                  ",\"labels\":{\"rack\":\"rack%d\"}},\"spec\":{\"unschedulable\":%s},"
                  "\"status\":{\"nodeInfo\":{\"kernelVersion\":\"%s\",\"containerRuntimeVersion\":"
                  "\"containerd://%s\",\"bootID\":\"%d\"},\"conditions\":[",
                  host->rack, host->is_cordoned ? "true" : "false", host->kernel, host->runtime,
                  host->boots);
    render_condition(host->number % 2 ? "DiskPressure" : "KernelDeadlock",
                     host->has_fault ? "True" : "False", host->fault_changed_at, "", "", out);
    render_condition("Ready", host->is_down ? "Unknown" : "True", host->down_changed_at,
                     host->is_down ? "NodeStatusUnknown" : "KubeletReady", "", out);
    tt_buf_puts(out, "]}}");
    store(object_of(host->record));
}

static bool is_refused(const struct app *app) {
    const struct unit *unit = app->units;
    while (unit && unit->state != REFUSED)
        unit = unit->next;
    return unit;
}

static void render_deployment(const struct app *app, struct tt_buf *out) {
    static const char *const reasons[] = {"ReplicaSetUpdated", "NewReplicaSetAvailable",
                                          "ProgressDeadlineExceeded"};
    static const char *const messages[] = {"is progressing", "has successfully progressed",
                                           "has timed out progressing"};
    enum rollout_state state = app->rollout.state;
    tt_buf_printf(
        out,
        ",\"annotations\":{\"deployment.kubernetes.io/revision\":\"%d\"}},"
        "\"spec\":{\"replicas\":%d,\"template\":{\"spec\":{\"containers\":[{\"image\":\"" IMAGE
        "\"}]}}},"
        "\"status\":{\"conditions\":[{\"type\":\"Progressing\","
        "\"status\":\"%s\",\"reason\":\"%s\",\"lastUpdateTime\":\"%s\","
        "\"message\":\"ReplicaSet \\\"%s-" HASH "\\\" %s.\"}",
        app->version + 1, app->count, app->registry, app->name, app->version,
        state == ROLLOUT_FAILED ? "False" : "True", reasons[state],
        kube_time(state == ROLLOUT_FAILED ? now() : app->rollout.progressed_at).text, app->name,
        app->version, messages[state]);
    if (is_refused(app))
        render_condition("ReplicaFailure", "True", now(), "FailedCreate", "exceeded quota", out);
    tt_buf_puts(out, "]}}");
}

static void render_cron_job(const struct app *app, struct tt_buf *out) {
    tt_buf_printf(out,
                  "},\"spec\":{\"schedule\":\"*/%" PRId64 " * * * *\",\"timeZone\":\"UTC\","
                  "\"concurrencyPolicy\":\"%s\"},\"status\":{",
                  app->period / TT_MINUTE, app->kind == CRON ? "Forbid" : "Allow");
    if (app->runs)
        tt_buf_printf(out, "\"lastScheduleTime\":\"%s\",", kube_time(app->launched_at).text);
    if (app->succeeded_at)
        tt_buf_printf(out, "\"lastSuccessfulTime\":\"%s\",", kube_time(app->succeeded_at).text);
    tt_buf_puts(out, "\"active\":[");
    for (const struct run *run = app->runs; run; run = run->next)
        if (!run->ended_at)
            tt_buf_printf(out, "%s{\"kind\":\"Job\",\"name\":\"%s\"}",
                          out->data[out->len - 1] == '[' ? "" : ",", object_of(run->record)->name);
    tt_buf_puts(out, "]}}");
}

static void show_workload(struct app *app) {
    if (add_if_new(&app->record))
        kube_object_init(object_of(app->record), app_kinds[app->kind], "default", "%s", app->name);
    ((struct shown *)app->record)->version = app->version;
    ((struct shown *)app->record)->is_refused = is_refused(app);
    struct tt_buf *out = kube_store_begin(object_of(app->record));
    tt_buf_printf(out, ",\"generation\":%d,\"managedFields\":[{\"time\":\"%s\"}]", app->revision,
                  kube_time(app->submitted_at).text);
    if (app->kind == SERVICE)
        render_deployment(app, out);
    else if (app->kind == SYSTEM)
        tt_buf_printf(out, "},\"spec\":{},\"status\":{\"desiredNumberScheduled\":%d}}", app->count);
    else
        render_cron_job(app, out);
    store(object_of(app->record));
}

/* A one-off is only its Job, and a Deployment's new version is shown with its rollout. */
static void show_app(struct app *app) {
    const struct shown *was = app->record;
    if (app->kind == SERVICE ? was && was->version == app->version : app->kind != ONE_OFF)
        show_workload(app);
}

static void remove_app(struct app *app) {
    (void)app;
}

static void render_job(struct run *run) {
    struct tt_buf *out = kube_store_begin(object_of(run->record));
    const struct unit *unit = run->unit;
    bool has_pod = unit && unit->state != REFUSED;
    if (run->app->record)
        render_owner(object_of(run->app->record), out);
    tt_buf_printf(
        out,
        "},\"spec\":{\"parallelism\":1,\"completions\":1,\"template\":{\"spec\":{"
        "\"containers\":[{\"name\":\"main\"}],\"restartPolicy\":\"Never\"}}},\"status\":{"
        "\"startTime\":\"%s\",\"active\":%d,\"succeeded\":%d,\"failed\":%d,\"conditions\":[",
        kube_time(object_of(run->record)->created_at).text, has_pod && !is_over(unit),
        has_pod && unit->state == SUCCEEDED,
        has_pod ? unit->reschedules + (unit->state == FAILED) : 0);
    if (run->has_failed)
        render_condition("Failed", "True", run->ended_at, "BackoffLimitExceeded", "", out);
    else if (has_pod && unit->state == SUCCEEDED && run->ended_at)
        render_condition("Complete", "True", run->ended_at, "CompletionsReached", "", out);
    tt_buf_puts(out, "]}}");
}

static void show_run(struct run *run) {
    struct app *app = run->app;
    bool is_new = add_if_new(&run->record);
    struct kube_object *job = object_of(run->record);
    if (is_new && app->kind == ONE_OFF)
        kube_object_init(job, KUBE_JOB, "default", "%s", app->name);
    else if (is_new)
        kube_object_init(job, KUBE_JOB, "default", "%s-%" PRId64, app->name,
                         (EPOCH + run->due_at) / TT_MINUTE);
    render_job(run);
    store(object_of(run->record));
    if (app->record)
        show_workload(app);
}

static void remove_run(struct run *run) {
    render_job(run);
    kube_store_delete(object_of(run->record));
    free(run->record);
    run->record = NULL;
}

static void render_end(const struct unit *unit, struct attempt attempt, int exit_code,
                       const char *reason, struct tt_buf *out) {
    tt_buf_printf(out,
                  "{\"terminated\":{\"exitCode\":%d,\"reason\":\"%s\",\"startedAt\":\"%s\","
                  "\"finishedAt\":\"%s\",\"containerID\":\"containerd://%x%" PRIx64 "\"}}",
                  exit_code, reason, kube_time(attempt.started_at).text,
                  kube_time(attempt.ended_at).text, unit->serial, attempt.started_at);
}

static void render_last_attempt(const struct unit *unit, struct tt_buf *out) {
    static const struct {
        int exit_code;
        const char *reason;
    } endings[] = {[FINISHED] = {0, "Completed"},
                   [CRASHED] = {1, "Error"},
                   [KILLED_FOR_MEMORY] = {137, "OOMKilled"},
                   [REBOOTED] = {255, "Unknown"}};
    render_end(unit, unit->last, endings[unit->last.ending].exit_code,
               endings[unit->last.ending].reason, out);
}

static void render_wait(const struct unit *unit, struct tt_buf *out) {
    bool cannot_pull = unit->obstacle == NO_IMAGE || unit->obstacle == NO_REGISTRY;
    tt_buf_printf(out, "{\"waiting\":{\"reason\":\"%s\"",
                  cannot_pull                   ? "ImagePullBackOff"
                  : unit->obstacle == NO_CONFIG ? "CreateContainerConfigError"
                  : unit->state == RESTARTING   ? "CrashLoopBackOff"
                                                : "ContainerCreating");
    if (cannot_pull)
        tt_buf_printf(
            out,
            ",\"message\":\"Back-off pulling image \\\"" IMAGE
            "\\\": ErrImagePull: failed to pull and unpack image \\\"" IMAGE "\\\": %s\"",
            IMAGE_OF(unit), IMAGE_OF(unit),
            unit->obstacle == NO_IMAGE
                ? "not found"
                : "failed to do request: dial tcp 192.0.2.7:443: connect: connection refused");
    tt_buf_puts(out, "}}");
}

static bool lacks_sandbox(const struct unit *unit) {
    return unit->state == BLOCKED && (unit->obstacle == NO_ADDRESS || unit->obstacle == NO_SECRET);
}

/* Only an Event tells why a pod has no sandbox. It outlives the pod. */
static void show_failed_try(const struct unit *unit) {
    struct shown *pod = unit->record;
    if (!pod->failed_tries++) {
        pod->event = tt_alloc(sizeof *pod->event);
        kube_object_init(pod->event, KUBE_EVENT, "default", "try.%u", unit->serial);
    }
    bool of_network = unit->obstacle == NO_ADDRESS;
    tt_buf_printf(
        kube_store_begin(pod->event),
        "},\"involvedObject\":{\"kind\":\"Pod\",\"namespace\":\"default\",\"name\":\"%s\","
        "\"uid\":\"" KUBE_UID "\"},\"reason\":\"%s\",\"message\":\"%s\","
        "\"firstTimestamp\":\"%s\",\"lastTimestamp\":\"%s\",\"count\":%d,\"type\":\"Warning\"}",
        pod->object.name, pod->object.serial, of_network ? "FailedCreatePodSandBox" : "FailedMount",
        of_network ? "Failed to create pod sandbox: failed to setup network for sandbox: no IP "
                     "addresses available in range set"
                   : "MountVolume.SetUp failed for volume \\\"keys\\\" : rpc error: code = Unknown "
                     "desc = failed to mount secrets store objects for pod: Vault is sealed",
        kube_time(pod->event->created_at).text, kube_time(now()).text, pod->failed_tries);
    store(pod->event);
}

static void render_container(const struct unit *unit, const struct shown *pod, struct tt_buf *out) {
    tt_buf_puts(out, ",\"containerStatuses\":[{\"name\":\"main\",\"state\":");
    if (unit->state == RUNNING)
        tt_buf_printf(out, "{\"running\":{\"startedAt\":\"%s\"}}",
                      kube_time(unit->started_at).text);
    else if (!is_over(unit))
        render_wait(unit, out);
    else if (unit->state == STOPPED && pod->last_live_state == RUNNING)
        render_end(unit, (struct attempt){.started_at = unit->started_at, .ended_at = unit->since},
                   143, "Error", out);
    else if (unit->ended_attempts)
        render_last_attempt(unit, out);
    else
        tt_buf_puts(out,
                    "{\"terminated\":{\"exitCode\":137,\"reason\":\"ContainerStatusUnknown\"}}");
    if (unit->ended_attempts && !is_over(unit)) {
        tt_buf_puts(out, ",\"lastState\":");
        render_last_attempt(unit, out);
    }
    tt_buf_printf(out, ",\"ready\":%s,\"started\":%s,\"restartCount\":%d}]",
                  pod->container_is_ready ? "true" : "false",
                  unit->state == RUNNING ? "true" : "false", pod->restarts);
}

static void render_pod_status(const struct unit *unit, const struct shown *pod,
                              struct tt_buf *out) {
    const char *ready = unit->is_ready ? "True" : "False";
    tt_buf_printf(out, "\"status\":{\"phase\":\"%s\",\"conditions\":[",
                  !unit->host                ? "Pending"
                  : unit->state == SUCCEEDED ? "Succeeded"
                  : is_over(unit)            ? "Failed"
                  : unit->started_at         ? "Running"
                                             : "Pending");
    if (!unit->host) {
        render_condition("PodScheduled", "False", unit->created_at, "Unschedulable",
                         "0/5 nodes are available: 5 Insufficient memory.", out);
        tt_buf_puts(out, "]}");
        return;
    }
    render_condition("PodScheduled", "True", unit->placed_at, "", "", out);
    if (unit->state == BLOCKED)
        render_condition("PodReadyToStartContainers", lacks_sandbox(unit) ? "False" : "True",
                         unit->placed_at, "", "", out);
    render_condition("Ready", ready, pod->readiness_changed_at, "", "", out);
    if (unit->is_lost)
        render_condition("DisruptionTarget", "True", pod->deleted_at, "DeletionByTaintManager", "",
                         out);
    tt_buf_put(out, ']');
    render_container(unit, pod, out);
    tt_buf_put(out, '}');
}

static void render_pod(const struct unit *unit) {
    const struct app *app = unit->app;
    struct shown *pod = unit->record;
    struct tt_buf *out = kube_store_begin(&pod->object);
    if (pod->deleted_at)
        tt_buf_printf(out, ",\"deletionTimestamp\":\"%s\",\"deletionGracePeriodSeconds\":%d",
                      kube_time(pod->deleted_at + KUBE_GRACE_SECONDS * TT_SECOND).text,
                      KUBE_GRACE_SECONDS);
    if (app->kind == SERVICE)
        tt_buf_printf(out,
                      ",\"labels\":{\"pod-template-hash\":\"" HASH "\"},\"ownerReferences\":[{"
                      "\"kind\":\"ReplicaSet\",\"name\":\"%s-" HASH "\",\"uid\":\"%s-%d\","
                      "\"controller\":true}]",
                      unit->version, app->name, unit->version, app->name, unit->version);
    else
        render_owner(&pod->owner, out);
    tt_buf_printf(out,
                  "},\"spec\":{\"containers\":[{\"name\":\"main\",\"image\":\"" IMAGE
                  "\"%s}],\"restartPolicy\":\"%s\"",
                  IMAGE_OF(unit),
                  app->has_checks ? ",\"readinessProbe\":{\"httpGet\":{\"port\":80}}" : "",
                  unit->run ? "Never" : "Always");
    if (unit->host)
        tt_buf_printf(out, ",\"nodeName\":\"%s\"", unit->host->name);
    tt_buf_puts(out, "},");
    render_pod_status(unit, pod, out);
    tt_buf_put(out, '}');
}

/* A unit that is refused has no pod. */
static void show_unit(struct unit *unit) {
    const struct shown *workload = unit->app->record;
    if (unit->app->kind == SERVICE && workload->is_refused != is_refused(unit->app))
        show_workload(unit->app);
    if (!unit->created_at)
        return;
    bool is_new = add_if_new(&unit->record);
    struct shown *pod = unit->record;
    if (is_new) {
        pod->owner = *object_of(unit->run ? unit->run->record : unit->app->record);
        kube_object_init(&pod->object, KUBE_POD, "default", "%s-%05u", pod->owner.name,
                         unit->serial);
    }
    if (!unit->host || !pod->readiness_changed_at || pod->is_ready != unit->is_ready)
        pod->readiness_changed_at = now();
    pod->is_ready = unit->is_ready;
    if (!unit->host || !unit->host->is_down)
        pod->container_is_ready = unit->is_ready;
    if (unit->is_stopping && !pod->deleted_at)
        pod->deleted_at = now();
    if (unit->state == RUNNING)
        pod->restarts = unit->ended_attempts;
    if (!is_over(unit))
        pod->last_live_state = unit->state;
    render_pod(unit);
    store(&pod->object);
    if (lacks_sandbox(unit) && !unit->is_stopping)
        show_failed_try(unit);
    if (is_new && unit->run) {
        render_job(unit->run);
        store(object_of(unit->run->record));
    }
}

static void remove_unit(struct unit *unit) {
    struct shown *pod = unit->record;
    if (!pod)
        return;
    pod->deleted_at = pod->deleted_at ? pod->deleted_at : now();
    render_pod(unit);
    kube_store_delete(&pod->object);
    free(pod);
}

const struct rendering as_kubernetes = {&kubernetes_model, kube_api_serve, show_host, show_app,
                                        show_workload,     show_run,       show_unit, remove_app,
                                        remove_run,        remove_unit};
