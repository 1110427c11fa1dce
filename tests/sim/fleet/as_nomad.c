/* The fleet as Nomad 1.11 shows it. */
#include "nomad_records.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* The first number is scrambled, since a large list is read in parts by its first byte. */
#define ID "%08x-0000-4000-8000-%012u"
#define ID_OF(serial) (unsigned)(serial)*2654435761U, (unsigned)(serial)

enum { RING = 10 };

/* The last events of a node or a task, as JSON. */
struct ring {
    char *events[RING];
    int count;
};

struct shown_host {
    struct ring ring;
    bool is_down, has_fault;
};

struct shown_app {
    struct record *job, *deployment;
    int unplaced;
};

struct shown_unit {
    struct record *record;
    struct ring ring;
    struct unit as; /* it was last shown */
    int64_t last_event_at;
};

static void *shown(void **record, size_t size) {
    if (!*record)
        *record = tt_alloc(size);
    return *record;
}

static const char *boolean(bool value) {
    return value ? "true" : "false";
}

static void ring_add(struct ring *ring, char *event) {
    if (ring->count == RING) {
        free(ring->events[0]);
        memmove(ring->events, ring->events + 1, (size_t)--ring->count * sizeof *ring->events);
    }
    ring->events[ring->count++] = event;
}

static void render_ring(const struct ring *ring, struct tt_buf *out) {
    tt_buf_puts(out, "\"Events\":[");
    for (int i = 0; i < ring->count; i++) {
        tt_buf_puts(out, i ? "," : "");
        tt_buf_puts(out, ring->events[i]);
    }
    tt_buf_put(out, ']');
}

static void render_time(const char *key, int64_t time, struct tt_buf *out) {
    if (time)
        tt_buf_printf(out, "\"%s\":\"%s\",", key, tt_time_format(EPOCH + time).text);
}

static void add_node_event(struct ring *ring, const char *subsystem, const char *message) {
    bool of_driver = strcmp(subsystem, "Driver") == 0;
    ring_add(ring, tt_format("{%s\"Message\":\"%s\",\"Subsystem\":\"%s\",\"Timestamp\":\"%s\"}",
                             of_driver ? "\"Details\":{\"driver\":\"docker\"}," : "", message,
                             subsystem, tt_time_format(EPOCH + now()).text));
}

static void show_host(struct host *host) {
    struct shown_host *was = shown(&host->record, sizeof *was);
    const char *health = host->has_fault ? "Failed to connect to docker daemon" : "Healthy";
    if (!was->ring.count)
        add_node_event(&was->ring, "Cluster", "Node registered");
    if (was->is_down != host->is_down)
        add_node_event(&was->ring, "Cluster",
                       host->is_down ? "Node heartbeat missed" : "Node reregistered by heartbeat");
    if (was->has_fault != host->has_fault)
        add_node_event(&was->ring, "Driver", health);
    was->is_down = host->is_down;
    was->has_fault = host->has_fault;

    struct record *record = record_begin(NODES, ID, ID_OF(host->number));
    /* No host has ever had Java. */
    tt_buf_printf(
        &record->common,
        "\"Name\":\"%s\",\"Datacenter\":\"dc1\",\"NodePool\":\"default\",\"Status\":\"%s\","
        "\"Drain\":%s,\"SchedulingEligibility\":\"%s\",\"Drivers\":{\"java\":{"
        "\"Detected\":false,\"Healthy\":false,\"HealthDescription\":\"\"},\"docker\":{"
        "\"Detected\":true,\"Healthy\":%s,\"HealthDescription\":\"%s\","
        "\"UpdateTime\":\"%s\"}},",
        host->name, host->is_down ? "down" : "ready", boolean(host->drain_deadline),
        host->is_cordoned ? "ineligible" : "eligible", boolean(!host->has_fault), health,
        tt_time_format(EPOCH + host->fault_changed_at).text);
    tt_buf_printf(&record->whole, "\"Meta\":{\"rack\":\"rack%d\"},\"StatusUpdatedAt\":%" PRId64 ",",
                  host->rack,
                  (EPOCH + TT_MAX(host->down_changed_at, host->registered_at)) / TT_SECOND);
    tt_buf_printf(&record->whole,
                  "\"Attributes\":{\"kernel.version\":\"%s\",\"driver.docker.version\":\"%s\"},",
                  host->kernel, host->runtime);
    render_ring(&was->ring, &record->whole);
    tt_buf_put(&record->whole, ',');
    record_publish(record);
}

static const char *type_of(const struct app *app) {
    return app->kind == SERVICE ? "service" : app->kind == SYSTEM ? "system" : "batch";
}

static void show_app(struct app *app) {
    struct shown_app *was = shown(&app->record, sizeof *was);
    struct record *record = was->job = record_begin(JOBS, "%s", app->name);
    tt_buf_printf(&record->common,
                  "\"Type\":\"%s\",\"Stop\":%s,\"Datacenters\":[\"*\"],\"NodePool\":\"default\","
                  "\"SubmitTime\":%" PRId64 ",\"JobModifyIndex\":%" PRIu64 ",",
                  type_of(app), boolean(app->is_stopped), EPOCH + now(), record->modify_index);
    tt_buf_printf(&record->stub, "\"Periodic\":%s,\"ParameterizedJob\":%s,",
                  boolean(app->kind == CRON), boolean(app->kind == FREQUENT));
    if (app->kind == CRON)
        tt_buf_printf(&record->whole,
                      "\"Periodic\":{\"Enabled\":true,\"ProhibitOverlap\":true,"
                      "\"Spec\":\"*/%" PRId64 " * * * *\"},",
                      app->period / TT_MINUTE);
    if (app->kind == FREQUENT)
        tt_buf_puts(&record->whole, "\"ParameterizedJob\":{\"Payload\":\"optional\"},");
    tt_buf_printf(&record->whole,
                  "\"Version\":%d,\"TaskGroups\":[{\"Name\":\"app\",\"Count\":%d,"
                  "\"ReschedulePolicy\":{\"Unlimited\":%s},%s"
                  "\"Tasks\":[{\"Name\":\"main\",\"Driver\":\"docker\","
                  "\"Config\":{\"image\":\"%s/%s:%d\"}}]}],",
                  app->revision - 1, app->kind == SERVICE ? app->count : 1,
                  boolean(app->kind == SERVICE),
                  app->has_checks ? "\"Services\":[{\"Provider\":\"nomad\",\"Checks\":[{\"Name\":"
                                    "\"up\",\"Interval\":10000000000,\"OnUpdate\":"
                                    "\"require_healthy\",\"Type\":\"http\"}]}],"
                                  : "",
                  app->registry, app->name, app->version);
    record_publish(record);
}

static void remove_app(struct app *app) {
    record_remove(((struct shown_app *)app->record)->job);
}

/* Only an app's latest deployment is kept. */
static void show_rollout(struct app *app) {
    static const char *const statuses[] = {"running", "successful", "failed"};
    static const char *const descriptions[] = {"Deployment is running",
                                               "Deployment completed successfully",
                                               "Failed due to progress deadline"};
    struct shown_app *was = app->record;
    const struct rollout *rollout = &app->rollout;
    struct record *record = record_begin(DEPLOYMENTS, "%s-%d", app->name, rollout->revision);
    bool tries_canary = app->has_canaries && app->version && rollout->state == ROLLING &&
                        !rollout->is_promoted && (rollout->promote_at || app->spare);
    tt_buf_printf(&record->common,
                  "\"JobID\":\"%s\",\"JobVersion\":%d,\"Status\":\"%s\",\"StatusDescription\":"
                  "\"%s%s\",\"ModifyTime\":%" PRId64 ",\"TaskGroups\":{\"app\":{"
                  "\"DesiredCanaries\":%d,\"DesiredTotal\":%d,\"Promoted\":%s}},",
                  app->name, rollout->revision - 1, statuses[rollout->state],
                  descriptions[rollout->state],
                  tries_canary ? " but requires manual promotion" : "", EPOCH + now(),
                  tries_canary || rollout->is_promoted, app->count, boolean(rollout->is_promoted));
    record_publish(record);
    if (was->deployment && was->deployment != record)
        record_remove(was->deployment);
    was->deployment = record;
}

static struct tt_time_text job_id(const struct app *app, const struct run *run) {
    struct tt_time_text id;
    int64_t second = run ? (EPOCH + run->due_at) / TT_SECOND : 0;
    if (run && app->kind == CRON)
        snprintf(id.text, sizeof id.text, "%s/periodic-%u", app->name, (unsigned)second);
    else if (run && app->kind == FREQUENT)
        snprintf(id.text, sizeof id.text, "%s/dispatch-%u-%08x", app->name, (unsigned)second,
                 run->serial);
    else
        snprintf(id.text, sizeof id.text, "%s", app->name);
    return id;
}

/* A child job is only on the stream, since the daemon's list of jobs leaves them out. */
static void show_run(struct run *run) {
    if (run->app->kind == ONE_OFF || run->ended_at)
        return;
    struct record *record = record_begin(JOBS, "%s", job_id(run->app, run).text);
    tt_buf_printf(&record->common,
                  "\"ParentID\":\"%s\",\"Type\":\"batch\",\"Status\":\"pending\","
                  "\"SubmitTime\":%" PRId64 ",",
                  run->app->name, EPOCH + now());
    record_publish(record);
    record_remove(record);
}

static void remove_run(struct run *run) {
    (void)run;
}

/* A unit with no host has no allocation. An evaluation is blocked for as long as there are any. */
static void show_shortage(const struct unit *changed) {
    struct app *app = changed->app;
    struct shown_app *was = app->record;
    int unplaced = 0;
    for (const struct unit *unit = app->units; unit; unit = unit->next)
        unplaced += unit->state == UNPLACED;
    if (unplaced == was->unplaced)
        return;
    was->unplaced = unplaced;
    struct record *record = record_begin(EVALUATIONS, "%s", app->name);
    tt_buf_printf(&record->common,
                  "\"JobID\":\"%s\",\"Type\":\"%s\",\"Status\":\"%s\",\"ModifyTime\":%" PRId64 ",",
                  job_id(app, changed->run).text, type_of(app), unplaced ? "blocked" : "complete",
                  EPOCH + now());
    if (unplaced)
        tt_buf_printf(&record->common,
                      "\"FailedTGAllocs\":{\"app\":{\"CoalescedFailures\":%d,\"NodesEvaluated\":%d,"
                      "\"DimensionExhausted\":{\"memory\":%d}}},",
                      unplaced - 1, fleet.host_count, fleet.host_count);
    record_publish(record);
    if (!unplaced)
        record_remove(record);
}

static void add_event(struct shown_unit *was, const char *type, const char *members) {
    was->last_event_at = TT_MAX(now(), was->last_event_at + 1);
    ring_add(&was->ring, tt_format("{\"Type\":\"%s\",\"Time\":%" PRId64 "%s}", type,
                                   EPOCH + was->last_event_at, members));
}

static void add_failed_start(struct shown_unit *was, const struct unit *unit) {
    static const struct {
        const char *type, *message;
    } events[OBSTACLE_COUNT] = {
        [NO_ADDRESS] = {"Setup Failure",
                        "failed to setup alloc: pre-run hook \\\"network\\\" failed: failed to "
                        "configure networking for alloc: no IP addresses available in range set"},
        [NO_REGISTRY] =
            {"Driver Failure",
             "Error response from daemon: dial tcp 192.0.2.7:443: connect: connection refused"},
        [NO_IMAGE] = {"Driver Failure", "Error response from daemon: manifest unknown"},
        [NO_SECRET] = {"Killing",
                       "Vault: failed to derive vault token: Code: 503. Errors: * Vault is sealed"},
        [NO_ARTIFACT] = {"Failed Artifact Download",
                         "getter subprocess failed: exit status 1: failed to download artifact: "
                         "bad response code: 503"}};
    const struct app *app = unit->app;
    struct tt_buf members = {0};
    if (unit->obstacle == NO_ADDRESS || unit->obstacle == NO_SECRET)
        tt_buf_puts(&members, ",\"FailsTask\":true");
    tt_buf_puts(&members, ",\"DisplayMessage\":\"");
    if (unit->obstacle == NO_ARTIFACT)
        tt_buf_printf(&members,
                      "failed to download artifact \\\"https://files.test/%s.tgz\\\": ", app->name);
    else if (unit->obstacle == NO_REGISTRY || unit->obstacle == NO_IMAGE)
        tt_buf_printf(&members, "Failed to pull `%s/%s:%d`: ", app->registry, app->name,
                      unit->version);
    tt_buf_printf(&members, "%s\"", events[unit->obstacle].message);
    add_event(was, events[unit->obstacle].type, tt_buf_string(&members));
    tt_buf_free(&members);
}

static void add_end_of_attempt(struct shown_unit *was, const struct unit *unit) {
    static const char *const members[] = {
        [FINISHED] = "",
        [CRASHED] = ",\"ExitCode\":1",
        [KILLED_FOR_MEMORY] = ",\"ExitCode\":137,\"Details\":{\"oom_killed\":\"true\"}",
        [REBOOTED] = ",\"ExitCode\":255"};
    if (unit->last.ending == COULD_NOT_START)
        add_failed_start(was, unit);
    else
        add_event(was, "Terminated", members[unit->last.ending]);
    if (unit->state == RESTARTING)
        add_event(was, "Restarting", "");
    else if (unit->state == FAILED && unit->obstacle != NO_ADDRESS && unit->obstacle != NO_SECRET)
        add_event(was, "Not Restarting", ",\"FailsTask\":true");
}

static void add_events(struct shown_unit *was, const struct unit *unit) {
    bool has_moved = unit->state != was->as.state;
    if (unit->ended_attempts != was->as.ended_attempts) {
        add_end_of_attempt(was, unit);
    } else if (has_moved && unit->state == STARTING) {
        add_event(was, "Received", "");
        add_event(was, "Task Setup", "");
        add_event(was, "Driver", ",\"DisplayMessage\":\"Downloading image\"");
    } else if (has_moved && unit->state == BLOCKED && unit->obstacle == ENDLESS_DOWNLOAD) {
        add_event(was, "Downloading Artifacts",
                  ",\"DisplayMessage\":\"Client is downloading artifacts\"");
    } else if (has_moved && unit->state == BLOCKED) {
        char members[80];
        snprintf(members, sizeof members, ",\"DisplayMessage\":\"Missing: kv.block(%s/settings)\"",
                 unit->app->name);
        add_event(was, "Template", members);
    } else if (has_moved && unit->state == RUNNING) {
        add_event(was, "Started", "");
    } else if (has_moved && unit->state == STOPPED) {
        add_event(was, "Killing", "");
        if (was->as.state == RUNNING)
            add_event(was, "Terminated", ",\"ExitCode\":130,\"Signal\":2");
        add_event(was, "Killed", "");
    }
    if (unit->verdict == UNHEALTHY && was->as.verdict != UNHEALTHY)
        add_event(was, "Alloc Unhealthy", "");
}

static void render_task(const struct shown_unit *was, const struct unit *unit, struct tt_buf *out) {
    bool is_final = unit->state == FAILED || unit->state == SUCCEEDED;
    tt_buf_printf(out,
                  "\"AllocatedResources\":{\"Tasks\":{\"main\":{}}},\"TaskStates\":{\"main\":{"
                  "\"State\":\"%s\",\"Failed\":%s,\"Restarts\":%d,",
                  is_over(unit)            ? "dead"
                  : unit->state == RUNNING ? "running"
                                           : "pending",
                  boolean(unit->state == FAILED), unit->ended_attempts - is_final);
    render_time("StartedAt", unit->started_at, out);
    render_time("FinishedAt", is_over(unit) ? unit->since : 0, out);
    render_time("LastRestart",
                unit->ended_attempts > is_final ? unit->failed_at[unit->state == FAILED] : 0, out);
    render_ring(&was->ring, out);
    tt_buf_puts(out, "}},");
}

static const char *client_status(const struct unit *unit) {
    if (is_over(unit))
        return unit->state == FAILED ? "failed" : "complete";
    return unit->is_lost ? "lost" : unit->state == RUNNING ? "running" : "pending";
}

static void render_links(const struct unit *unit, struct record *record) {
    struct tt_buf *out = &record->common;
    if (unit->predecessor)
        tt_buf_printf(&record->whole, "\"PreviousAllocation\":\"" ID "\",",
                      ID_OF(unit->predecessor));
    if (unit->reschedules && unit->app->kind != SYSTEM)
        tt_buf_printf(out, "\"RescheduleTracker\":{\"Events\":[{\"PrevAllocID\":\"" ID "\"}]},",
                      ID_OF(unit->predecessor));
    if (unit->successor)
        tt_buf_printf(out, "\"NextAllocation\":\"" ID "\",", ID_OF(unit->successor));
    if (unit->state == FAILED && unit->due_at != NEVER)
        tt_buf_printf(out, "\"FollowupEvalID\":\"" ID "\",", ID_OF(unit->serial));
    if (unit->rollout)
        tt_buf_printf(&record->whole, "\"DeploymentID\":\"%s-%d\",", unit->app->name,
                      unit->rollout);
    if (!unit->verdict && !unit->is_canary)
        return;
    tt_buf_puts(out, "\"DeploymentStatus\":{");
    render_time("Timestamp", unit->judged_at, out);
    tt_buf_printf(out, "\"Canary\":%s,\"Healthy\":%s},", boolean(unit->is_canary),
                  unit->verdict ? boolean(unit->verdict == HEALTHY) : "null");
}

/* Nomad says nothing when only the result of a check changes. */
static bool looks_the_same(const struct unit *a, const struct unit *b) {
    return a->state == b->state && a->ended_attempts == b->ended_attempts &&
           a->verdict == b->verdict && a->is_canary == b->is_canary &&
           a->is_stopping == b->is_stopping && a->is_lost == b->is_lost &&
           a->successor == b->successor;
}

static void show_unit(struct unit *unit) {
    struct shown_unit *was = shown(&unit->record, sizeof *was);
    if (unit->host && !looks_the_same(unit, &was->as)) {
        add_events(was, unit);
        was->as = *unit;
        struct record *record = was->record = record_begin(ALLOCATIONS, ID, ID_OF(unit->serial));
        record->unit = unit;
        tt_buf_printf(&record->common,
                      "\"JobID\":\"%s\",\"TaskGroup\":\"app\",\"NodeID\":\"" ID "\","
                      "\"NodeName\":\"%s\",\"ClientStatus\":\"%s\",\"DesiredStatus\":\"%s\","
                      "\"CreateTime\":%" PRId64 ",\"ModifyTime\":%" PRId64 ",",
                      job_id(unit->app, unit->run).text, ID_OF(unit->host->number),
                      unit->host->name, client_status(unit),
                      unit->is_stopping || unit->successor ? "stop" : "run",
                      EPOCH + unit->placed_at, EPOCH + now());
        tt_buf_printf(&record->stub, "\"JobType\":\"%s\",\"JobVersion\":%d,", type_of(unit->app),
                      unit->revision - 1);
        render_links(unit, record);
        render_task(was, unit, &record->tasks);
        record_publish(record);
    }
    show_shortage(unit);
}

static void remove_unit(struct unit *unit) {
    struct shown_unit *was = unit->record;
    if (was->record)
        record_remove(was->record);
    while (was->ring.count)
        free(was->ring.events[--was->ring.count]);
    free(was);
}

const struct rendering as_nomad = {&nomad_model, records_serve, show_host, show_app,
                                   show_rollout, show_run,      show_unit, remove_app,
                                   remove_run,   remove_unit};
