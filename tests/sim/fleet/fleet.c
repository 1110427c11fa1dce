/* The fleet's clock and its hosts. */
#include "fleet.h"

#include "../random.h"
#include "../trace.h"

#include <stdio.h>

#define DRAIN_DEADLINE (5 * TT_MINUTE)

struct fleet fleet;

int64_t heartbeat_grace(void) {
    return (fleet.is_kubernetes ? 45 : 20) * TT_SECOND;
}

static void set_down(struct host *host, bool is_down) {
    trace(TRACE_STORY, "%s is %s", host->name, is_down ? "down" : "up");
    host->is_down = is_down;
    host->down_changed_at = now();
    fleet.rendering->show_host(host);
}

void host_switch(struct host *host, bool off) {
    if (host->is_off == off)
        return;
    host->is_off = off;
    host->switched_at = now();
    host->boots += !off;
    if (!off && host->is_down)
        set_down(host, false);
}

void host_upgrade(struct host *host, const char *kernel, const char *runtime) {
    trace(TRACE_STORY, "%s is upgraded to %s", host->name, kernel ? kernel : runtime);
    host->kernel = kernel ? kernel : host->kernel;
    host->runtime = runtime ? runtime : host->runtime;
    host->registered_at = now();
    if (kernel) {
        host_switch(host, true);
        host_switch(host, false);
    }
    fleet.rendering->show_host(host);
}

void host_set_fault(struct host *host, bool has_fault) {
    if (host->has_fault == has_fault)
        return;
    host->has_fault = has_fault;
    host->fault_changed_at = now();
    fleet.rendering->show_host(host);
}

void host_drain(struct host *host) {
    trace(TRACE_STORY, "%s is drained", host->name);
    host->is_cordoned = true;
    host->drain_deadline = now() + DRAIN_DEADLINE;
    fleet.rendering->show_host(host);
}

void host_uncordon(struct host *host) {
    host->is_cordoned = false;
    host->drain_deadline = 0;
    fleet.rendering->show_host(host);
}

static bool has_work_to_move(const struct host *host) {
    for (size_t i = 0; i < fleet.apps.count; i++)
        for (const struct unit *unit = fleet.apps.items[i]->units; unit; unit = unit->next)
            if (unit->host == host && !is_over(unit) && unit->app->kind != SYSTEM)
                return true;
    return false;
}

static void step_host(struct host *host) {
    if (host->is_off && !host->is_down && now() - host->switched_at >= heartbeat_grace())
        set_down(host, true);
    if (host->drain_deadline && !has_work_to_move(host)) {
        host->drain_deadline = 0;
        fleet.rendering->show_host(host);
    }
}

/* The steps are uneven, so that they keep no time with the daemon's rounds. */
static void step(void *event) {
    schedule(event, random_between(FOR_WORKLOAD, 2 * TT_SECOND, 6 * TT_SECOND));
    for (int i = 0; i < fleet.host_count; i++)
        step_host(&fleet.hosts[i]);
    size_t kept = 0;
    for (size_t i = 0; i < fleet.apps.count; i++)
        if (app_step(fleet.apps.items[i]))
            fleet.apps.items[kept++] = fleet.apps.items[i];
    fleet.apps.count = kept;
}

const struct model *fleet_start(bool is_kubernetes, int host_count, int rack_count) {
    static struct sim_event next_step = {.fire = step, .context = &next_step};
    static struct model served;
    fleet = (struct fleet){.is_kubernetes = is_kubernetes,
                           .rendering = is_kubernetes ? &as_kubernetes : &as_nomad,
                           .hosts = tt_alloc((size_t)host_count * sizeof *fleet.hosts),
                           .host_count = host_count,
                           .rack_count = rack_count};
    for (int i = 0; i < host_count; i++) {
        struct host *host = &fleet.hosts[i];
        *host = (struct host){
            .number = i, .rack = i % rack_count, .kernel = "6.1.0-18", .runtime = "1.7.20"};
        snprintf(host->name, sizeof host->name, "node%d", i);
        fleet.rendering->show_host(host);
    }
    schedule(&next_step, TT_SECOND);
    served = *fleet.rendering->base;
    served.serve = fleet.rendering->serve;
    return &served;
}
