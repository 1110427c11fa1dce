#include "truth.h"

#include "../world.h"
#include "pager.h"

#include <limits.h>
#include <stdio.h>

#define UNHEALTHY_AFTER TT_MINUTE
#define TIME_TO_FIND_OUTLIER (5 * TT_MINUTE)
#define OUTLIER_WINDOW (30 * TT_MINUTE)
#define FLAPPING_WINDOW (30 * TT_MINUTE)
#define LOOP_WINDOW TT_HOUR
#define OOM_WINDOW (10 * TT_MINUTE)

/* "A real share" of a frequent job's runs is taken as five of the last twenty. */
enum { RECENT_RUNS = 0xfffff, REAL_SHARE = 5, THREE_IN_A_ROW = 7 };

/* Nomad fails a start for want of an image, where Kubernetes waits. */
static enum harm visible_harm(const struct incident *incident) {
    return incident->harm == LACKS_IMAGE && !fleet.is_kubernetes ? CRASHES : incident->harm;
}

static const char *kinds_of_hosts(const struct incident *incident) {
    if (incident->harm == GOES_DOWN)
        return "node_down";
    if (incident->harm == REPORTS_FAULT)
        return incident->pace ? "unhealthy bad_node" : "unhealthy";
    return incident->target == A_RACK ? "bad_domain" : "bad_node";
}

static const char *kinds_of_symptom(const struct incident *incident) {
    enum app_kind kind = incident->app->kind;
    switch (incident->harm) {
    case CRASHES:
        return kind == SERVICE ? "crash_loop" : "crash_loop failed";
    case RUNS_OUT_OF_MEMORY:
        return "crash_loop failed";
    case LACKS_IMAGE:
        return fleet.is_kubernetes ? "blocked" : "blocked crash_loop failed";
    case LACKS_CONFIG:
        return "blocked";
    case FAILS_CHECKS:
        return "unhealthy";
    case HAS_NO_ROOM:
        return "unplaced";
    default:
        return kind == SERVICE ? "below_strength" : "below_strength unplaced";
    }
}

const char *right_kinds(const struct incident *incident) {
    static char kinds[96];
    const struct app *app = incident->app;
    if (!app)
        return kinds_of_hosts(incident);
    bool is_new = incident->target == A_NEW_VERSION;
    /* A version that dies only after minutes, or has no checks, can pass its rollout. */
    if (is_new && app->rollout.state != ROLLED_OUT && !incident->is_unsteady &&
        (incident->harm == FAILS_CHECKS || (incident->harm == CRASHES && app->has_checks)))
        return "failed_deployment";
    snprintf(kinds, sizeof kinds, "%s%s", kinds_of_symptom(incident),
             is_new        ? " failed_deployment"
             : app->period ? " missed_runs"
                           : "");
    return kinds;
}

int64_t alert_wait(const struct incident *incident) {
    const char *scope = incident->app ? "job" : incident->target == A_RACK ? "domain" : "node";
    int64_t longest = 0;
    for (struct tt_text kinds = tt_text_of(right_kinds(incident)), kind;
         tt_text_split(&kinds, ' ', &kind);) {
        bool has_reason = tt_text_is(kind, "crash_loop") || tt_text_is(kind, "failed");
        char tags[64];
        snprintf(tags, sizeof tags, "kind:%.*s%s", TT_TEXT_ARGS(kind),
                 has_reason && incident->harm == RUNS_OUT_OF_MEMORY ? ",reason:oom" : "");
        longest = TT_MAX(longest, pager_wait(scope, tt_text_of(tags)));
    }
    return longest;
}

static bool is_on_sound_host(const struct unit *unit) {
    return !unit->host || (!unit->host->incident && !unit->host->is_off);
}

static bool unit_shows(const struct incident *incident, const struct unit *unit) {
    int64_t third_last = unit->own_failed_at[LOOP_FAILURES - 1];
    switch (visible_harm(incident)) {
    case CRASHES:
        return third_last >= incident->began_at && now() - third_last < LOOP_WINDOW;
    case RUNS_OUT_OF_MEMORY:
        return unit->failed_at[0] >= incident->began_at && unit->last.ending == KILLED_FOR_MEMORY;
    case FAILS_CHECKS:
        return unit->state == RUNNING && !unit->is_ready &&
               now() - TT_MAX(unit->started_at, incident->began_at) >= UNHEALTHY_AFTER;
    case HAS_NO_ROOM:
        return unit->state == UNPLACED;
    case IS_REFUSED:
        return unit->state == REFUSED;
    default:
        return unit->state == BLOCKED;
    }
}

static bool runs_show(const struct incident *incident) {
    uint32_t failed = incident->app->failed_runs;
    if (incident->app->kind != FREQUENT)
        return failed & 1;
    return incident->is_unsteady ? __builtin_popcount(failed & RECENT_RUNS) >= REAL_SHARE
                                 : (failed & THREE_IN_A_ROW) == THREE_IN_A_ROW;
}

static bool hosts_show(const struct incident *incident) {
    if (incident->harm == REPORTS_FAULT)
        return true;
    if (incident->harm != GOES_DOWN)
        return now() - incident->began_at >= TIME_TO_FIND_OUTLIER;
    for (const struct host *host = fleet.hosts; host < fleet.hosts + fleet.host_count; host++)
        if (host->incident == incident && !host->is_down)
            return false;
    return !incident->is_unsteady || incident->turns >= LOOP_FAILURES;
}

static bool is_struck(const struct incident *incident, const struct unit *unit) {
    return unit->is_held && !unit->is_stopping && incident_strikes(incident, unit) &&
           (!unit->run || !unit->run->ended_at || (unit->run->has_failed && !unit->run->next));
}

bool shows_enough(const struct incident *incident) {
    if (!incident->app)
        return hosts_show(incident);
    if (is_batch(incident->app) && visible_harm(incident) <= RUNS_OUT_OF_MEMORY)
        return runs_show(incident);
    for (const struct unit *unit = incident->app->units; unit; unit = unit->next)
        if (is_struck(incident, unit) && is_on_sound_host(unit) && unit_shows(incident, unit))
            return true;
    return false;
}

bool is_masked(const struct incident *incident) {
    bool any = false;
    for (const struct unit *unit = incident->app ? incident->app->units : NULL; unit;
         unit = unit->next) {
        if (is_struck(incident, unit) && is_on_sound_host(unit))
            return false;
        any |= is_struck(incident, unit);
    }
    return any;
}

bool has_recovered(const struct incident *incident) {
    const struct app *app = incident->app;
    if (!app || app->is_stopped)
        return true;
    if (is_batch(app))
        return app->success_was_due_at > incident->mended_at;
    return app->is_whole && app->rollout.state == ROLLED_OUT;
}

int64_t time_to_settle(const struct incident *incident) {
    if (!incident->app && incident->harm == GOES_DOWN)
        return incident->is_unsteady ? FLAPPING_WINDOW : 0;
    /* What comes and goes is over when it has stayed away three times as long as it used to. */
    if (incident->is_unsteady && incident->harm > RUNS_OUT_OF_MEMORY)
        return 3 * (LONGEST_LULL + settings.gauge_interval);
    if (!incident->app)
        return incident->pace ? OUTLIER_WINDOW : 0;
    if (incident->last_version != INT_MAX || incident->app->is_stopped)
        return 0;
    if (incident->app->kind == FREQUENT)
        return LOOP_WINDOW;
    if (is_batch(incident->app) || visible_harm(incident) > RUNS_OUT_OF_MEMORY)
        return 0;
    int64_t least = incident->harm == RUNS_OUT_OF_MEMORY ? OOM_WINDOW : TT_MINUTE;
    if (!incident->is_unsteady)
        return least;
    /* A slow loop is over after three of its pauses, and a slow leak after half an hour. */
    least = incident->harm == RUNS_OUT_OF_MEMORY ? LOOP_WINDOW / 2 : OOM_WINDOW;
    return TT_MIN(TT_MAX(3 * incident->longest_pause, least), LOOP_WINDOW);
}
