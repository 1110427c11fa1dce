/* What an incident does to the fleet, from its beginning to its mending. */
#include "incident.h"

#include "../random.h"
#include "../trace.h"

#include <stdio.h>
#include <utlist.h>

struct incident *open_incidents;

const char *target_name(enum target target) {
    static const char *const targets[TARGET_COUNT] = {
        "copy",        "service", "system job", "new version", "cron",    "frequent job",
        "one-off job", "node",    "rack",       "kernel",      "runtime", "dependency"};
    return targets[target];
}

struct tt_time_text class_name(enum target target, enum harm harm, bool is_unsteady) {
    static const char *const harms[HARM_COUNT] = {"crashes",
                                                  "runs out of memory",
                                                  "lacks its image",
                                                  "lacks its config",
                                                  "fails its checks",
                                                  "has no room",
                                                  "is refused",
                                                  "goes down",
                                                  "reports a fault",
                                                  "has no addresses",
                                                  "hangs in downloads",
                                                  "lacks its registry",
                                                  "lacks its artifact",
                                                  "lacks its secret"};
    struct tt_time_text name;
    snprintf(name.text, sizeof name.text, "%s %s%s", target_name(target), harms[harm],
             is_unsteady ? ", at times" : "");
    return name;
}

bool incident_strikes(const struct incident *incident, const struct unit *unit) {
    if (incident->target == A_DEPENDENCY)
        return unit->app->incident == incident;
    if (!incident->app)
        return unit->host && unit->host->incident == incident;
    if (unit->app != incident->app || unit->version < incident->first_version ||
        unit->version > incident->last_version)
        return false;
    if (unit->run)
        return unit->run->luck < incident->percent;
    return unit->slot * 100 < incident->percent * unit->app->count;
}

const struct incident *cause_of(const struct unit *unit, enum harm harm) {
    const struct incident *causes[] = {unit->host ? unit->host->incident : NULL,
                                       unit->app->incident};
    for (size_t i = 0; i < TT_COUNT_OF(causes); i++) {
        const struct incident *cause = causes[i];
        if (!cause || !cause->is_acting || !incident_strikes(cause, unit))
            continue;
        /* A fault that has a pace also kills what runs there, as a dead dockerd does. */
        if (cause->harm == harm || (harm == CRASHES && cause->harm == REPORTS_FAULT && cause->pace))
            return cause;
    }
    return NULL;
}

static void set_acting(struct incident *incident, bool is_acting) {
    incident->is_acting = is_acting;
    incident->turns += is_acting;
    for (struct host *host = fleet.hosts; host < fleet.hosts + fleet.host_count; host++) {
        if (host->incident == incident && incident->harm == GOES_DOWN)
            host_switch(host, is_acting);
        else if (host->incident == incident && incident->harm == REPORTS_FAULT)
            host_set_fault(host, is_acting);
    }
}

static int64_t seconds_between(int least, int most) {
    return random_between(FOR_WORKLOAD, least * TT_SECOND, most * TT_SECOND);
}

/* A flapping host is never down for long enough to page for that alone. */
static void take_turn(void *context) {
    struct incident *incident = context;
    set_acting(incident, !incident->is_acting);
    int64_t wait = incident->is_acting
                       ? seconds_between(120, 300)
                       : random_between(FOR_WORKLOAD, LONGEST_LULL / 3, LONGEST_LULL);
    if (incident->harm == GOES_DOWN)
        wait = incident->is_acting ? heartbeat_grace() + seconds_between(40, 80)
                                   : seconds_between(60, 480);
    schedule(&incident->next_turn, wait);
}

/* What only harms a start shows when copies are moved, as by a drain. */
static void evict_struck_copies(const struct incident *incident) {
    for (struct unit *unit = incident->app->units; unit; unit = unit->next)
        if (unit->is_held && !is_over(unit) && incident_strikes(incident, unit))
            unit_stop(unit);
}

struct incident *incident_begin(struct incident wanted) {
    struct incident *incident = tt_alloc(sizeof *incident);
    struct app *app = wanted.app;
    *incident = wanted;
    incident->began_at = now();
    if (wanted.target == A_NEW_VERSION || wanted.target == A_ONE_OFF) {
        incident->changed_at = now();
        incident->changed_app = app;
    }
    incident->next_turn = (struct sim_event){.fire = take_turn, .context = incident};
    DL_APPEND(open_incidents, incident);
    trace(TRACE_STORY, "%s begins: %s: %s (%d%%, pace %.0f s)",
          wanted.is_harmless ? "brief trouble" : "INCIDENT", incident->subject,
          class_name(wanted.target, wanted.harm, wanted.is_unsteady).text, wanted.percent,
          tt_seconds(wanted.pace));
    for (struct host *host = fleet.hosts; host < fleet.hosts + fleet.host_count; host++)
        if (!app && (strcmp(host->name, wanted.subject) == 0 ||
                     (wanted.target == A_RACK && host->rack == wanted.rack)))
            host->incident = incident;
    if (app)
        app->incident = incident;
    if (incident->is_unsteady && incident->harm > RUNS_OUT_OF_MEMORY)
        take_turn(incident);
    else
        set_acting(incident, true);
    if (app && incident->target == A_NEW_VERSION)
        app_deploy(app);
    else if (app && !is_batch(app) && incident->harm > RUNS_OUT_OF_MEMORY &&
             incident->harm != FAILS_CHECKS)
        evict_struck_copies(incident);
    return incident;
}

/* Nomad tries a failed system job again when its node or the job is updated. */
static void retry_system_jobs(const struct incident *incident) {
    for (size_t i = 0; i < fleet.apps.count; i++)
        for (struct unit *unit = fleet.apps.items[i]->units; unit; unit = unit->next)
            if (unit->app->kind == SYSTEM && unit->state == FAILED &&
                incident_strikes(incident, unit))
                unit->due_at = now();
}

/* A bad version is followed by a good one, and so are some other causes. The rest go away. */
void incident_mend(struct incident *incident) {
    struct app *app = incident->app;
    bool takes_release = incident->target == A_NEW_VERSION ||
                         (incident->target == A_SERVICE && !incident->is_harmless &&
                          random_percent(FOR_WORKLOAD, 30));
    trace(TRACE_STORY, "%s is mended%s", incident->subject,
          takes_release ? " by a new version" : "");
    incident->mended_at = now();
    if (takes_release) {
        incident->last_version = app->version;
        app_deploy(app);
        return;
    }
    unschedule(&incident->next_turn);
    set_acting(incident, false);
    retry_system_jobs(incident);
    if (incident->target == A_ONE_OFF)
        app_stop(app);
}

/* It is not freed, since a page may still point to it. */
void incident_close(struct incident *incident) {
    unschedule(&incident->next_turn);
    DL_DELETE(open_incidents, incident);
    if (incident->app)
        incident->app->incident = NULL;
    for (struct host *host = fleet.hosts; host < fleet.hosts + fleet.host_count; host++)
        if (host->incident == incident)
            host->incident = NULL;
    for (size_t i = 0; i < fleet.apps.count; i++)
        if (fleet.apps.items[i]->harmed_by == incident)
            fleet.apps.items[i]->harmed_by = NULL;
}
