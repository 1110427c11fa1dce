/* What the scheduler and the hosts do with one unit, by their default policies. */
#include "../incidents/incident.h"
#include "../random.h"
#include "../trace.h"

#include <stdlib.h>
#include <utlist.h>

#define NOMAD_RESTART_DELAY (15 * TT_SECOND)
#define NOMAD_RESTART_INTERVAL (30 * TT_MINUTE)
#define NOMAD_MIN_HEALTHY_TIME (10 * TT_SECOND)
#define NOMAD_HEALTHY_DEADLINE (5 * TT_MINUTE)
#define NOMAD_KEEPS_UNITS TT_HOUR
#define KUBE_BACK_OFF (10 * TT_SECOND)
#define KUBE_LONGEST_BACK_OFF (5 * TT_MINUTE)
#define KUBE_BACK_OFF_RESET (10 * TT_MINUTE)
#define KUBE_TOLERATION (5 * TT_MINUTE)

static void show(struct unit *unit) {
    static const char *const states[] = {"refused",   "unplaced", "starting",
                                         "blocked",   "running",  "restarting",
                                         "succeeded", "failed",   "stopped"};
    if (!unit->run || unit->app->incident || unit->last.ending != FINISHED)
        trace(TRACE_STORY, "%s[%d] v%d (unit %u on %s): %s%s%s%s", unit->app->name, unit->slot,
              unit->version, unit->serial, unit->host ? unit->host->name : "no node",
              states[unit->state], unit->is_ready ? ", ready" : "",
              unit->is_stopping ? ", to stop" : "", unit->is_lost ? ", lost" : "");
    fleet.rendering->show_unit(unit);
}

static void enter(struct unit *unit, enum unit_state state) {
    unit->state = state;
    unit->since = now();
    unit->is_ready = state == RUNNING && !unit->app->has_checks;
    show(unit);
}

static bool takes_work(const struct host *host) {
    return !host->is_down && !host->is_cordoned && !host->has_fault;
}

/* Both schedulers spread an app's copies, and Nomad avoids the host on which one has failed. */
static bool is_shunned(const struct unit *unit, const struct host *host) {
    for (const struct unit *other = unit->app->units; other; other = other->next)
        if (other->host == host &&
            (other->serial == unit->predecessor ? !fleet.is_kubernetes : other->is_held))
            return true;
    return false;
}

static struct host *choose_host(const struct unit *unit) {
    enum { CHOOSY_TRIES = 10, TRIES = 1000 };
    if (unit->app->kind == SYSTEM)
        return &fleet.hosts[unit->slot];
    if (unit->app->only_host)
        return unit->app->only_host;
    if (unit->app->next_host)
        return unit->app->next_host;
    for (int tries = 0; tries < TRIES; tries++) {
        struct host *host = &fleet.hosts[random_below(FOR_WORKLOAD, fleet.host_count)];
        if (takes_work(host) && (tries >= CHOOSY_TRIES || !is_shunned(unit, host)))
            return host;
    }
    fail("the grammar has left no host to take work");
}

static void place(struct unit *unit) {
    unit->host = choose_host(unit);
    unit->app->next_host = NULL;
    unit->placed_at = now();
    unit->due_at = now() + unit->app->download;
    enter(unit, STARTING);
    for (struct unit *old = unit->app->units; old; old = old->next) {
        if (old->serial != unit->predecessor)
            continue;
        old->successor = unit->serial;
        if (!fleet.is_kubernetes)
            fleet.rendering->show_unit(old);
    }
}

static void admit(struct unit *unit) {
    unit->created_at = now();
    if (cause_of(unit, HAS_NO_ROOM))
        enter(unit, UNPLACED);
    else
        place(unit);
}

void unit_replace(struct unit **place, struct unit wanted) {
    static unsigned last_serial;
    struct unit *old = *place, *unit = *place = tt_alloc(sizeof *unit);
    *unit = wanted;
    unit->serial = ++last_serial;
    unit->revision = unit->app->revision;
    unit->is_held = true;
    unit->streak_began_at = unit->since = now();
    if (old) {
        old->is_held = false;
        unit->predecessor = old->serial;
        if (!is_over(old))
            unit_stop(old);
    }
    if (old && old->state == FAILED && old->version == unit->version) {
        unit->reschedules = old->reschedules + 1;
        memcpy(unit->failed_at, old->failed_at, sizeof unit->failed_at);
        memcpy(unit->own_failed_at, old->own_failed_at, sizeof unit->own_failed_at);
    }
    DL_APPEND(unit->app->units, unit);
    if (cause_of(unit, IS_REFUSED))
        enter(unit, REFUSED);
    else
        admit(unit);
}

void unit_stop(struct unit *unit) {
    if (unit->is_stopping)
        return;
    unit->is_stopping = true;
    unit->due_at = now() + random_between(FOR_WORKLOAD, 0, 10 * TT_SECOND);
    if (unit->host)
        show(unit);
    else
        enter(unit, STOPPED);
}

void unit_release(struct unit **place) {
    if (!*place)
        return;
    (*place)->is_held = false;
    unit_stop(*place);
    *place = NULL;
}

void unit_remove(struct unit *unit) {
    fleet.rendering->remove_unit(unit);
    DL_DELETE(unit->app->units, unit);
    free(unit);
}

static int64_t doubled(int64_t first, int times, int64_t most) {
    return TT_MIN(first << TT_MIN(times, 10), most);
}

static int64_t replacement_time(const struct unit *unit) {
    enum app_kind kind = unit->app->kind;
    if (kind == SERVICE)
        return now() + doubled(30 * TT_SECOND, unit->reschedules, TT_HOUR);
    if (kind == SYSTEM || kind == FREQUENT || unit->reschedules == (fleet.is_kubernetes ? 2 : 1))
        return NEVER;
    return now() + (fleet.is_kubernetes ? KUBE_BACK_OFF << unit->reschedules : 5 * TT_SECOND);
}

/* Counts a failure in the unit's streak, and gives the time of its restart, or NEVER. */
static int64_t restart_time(struct unit *unit) {
    if (fleet.is_kubernetes) {
        if (now() - unit->started_at >= KUBE_BACK_OFF_RESET)
            unit->streak = 0;
        int before = unit->streak++;
        if (unit->run)
            return NEVER;
        return now() + (before ? doubled(KUBE_BACK_OFF, before - 1, KUBE_LONGEST_BACK_OFF) : 0);
    }
    if (unit->obstacle == NO_ADDRESS || unit->obstacle == NO_SECRET)
        return NEVER;
    if (!unit->run && now() - unit->streak_began_at > NOMAD_RESTART_INTERVAL) {
        unit->streak = 0;
        unit->streak_began_at = now();
    }
    int attempts = unit->app->kind == FREQUENT ? 0 : unit->run ? 3 : 2;
    return unit->streak++ < attempts ? now() + NOMAD_RESTART_DELAY : NEVER;
}

static const enum harm harm_behind[OBSTACLE_COUNT] = {
    [NO_ADDRESS] = LACKS_ADDRESS, [NO_REGISTRY] = LACKS_REGISTRY,
    [NO_IMAGE] = LACKS_IMAGE,     [ENDLESS_DOWNLOAD] = HANGS_IN_DOWNLOAD,
    [NO_SECRET] = LACKS_SECRET,   [NO_ARTIFACT] = LACKS_ARTIFACT,
    [NO_CONFIG] = LACKS_CONFIG};

/* Whatever runs there would have failed so, which tells no observer anything of this unit's job. */
static bool is_hosts_doing(const struct unit *unit, enum ending ending) {
    if (ending != CRASHED && ending != COULD_NOT_START)
        return false;
    const struct incident *cause =
        cause_of(unit, ending == CRASHED ? CRASHES : harm_behind[unit->obstacle]);
    return cause && cause == unit->host->incident;
}

static void note_failure(int64_t times[LOOP_FAILURES]) {
    memmove(times + 1, times, (LOOP_FAILURES - 1) * sizeof *times);
    times[0] = now();
}

void unit_end_attempt(struct unit *unit, enum ending ending) {
    unit->last = (struct attempt){unit->started_at, now(), ending};
    unit->ended_attempts++;
    if (ending == FINISHED) {
        enter(unit, SUCCEEDED);
        return;
    }
    note_failure(unit->failed_at);
    if (!is_hosts_doing(unit, ending))
        note_failure(unit->own_failed_at);
    struct incident *incident = unit->app->incident;
    if (incident && unit->failed_at[1] >= incident->began_at)
        incident->longest_pause = TT_MAX(incident->longest_pause, now() - unit->failed_at[1]);
    if (unit->host->incident)
        unit->app->harmed_by = unit->host->incident;
    unit->due_at = restart_time(unit);
    if (unit->due_at != NEVER) {
        enter(unit, RESTARTING);
        return;
    }
    unit->due_at = replacement_time(unit);
    if (unit->rollout && !unit->verdict) {
        unit->verdict = UNHEALTHY;
        unit->judged_at = now();
    }
    enter(unit, FAILED);
}

/* A unit that has once started has all that it needs. */
static enum obstacle find_obstacle(const struct unit *unit) {
    /* A pod that waits for its image has its address, and keeps it. */
    bool has_address =
        fleet.is_kubernetes && (unit->obstacle == NO_REGISTRY || unit->obstacle == NO_IMAGE);
    for (enum obstacle each = has_address ? NO_REGISTRY : NO_ADDRESS;
         each < OBSTACLE_COUNT && !unit->started_at; each++)
        if (cause_of(unit, harm_behind[each]))
            return each;
    return NO_OBSTACLE;
}

/* Kubernetes waits out any obstacle. Nomad fails the start, unless it hangs. */
static void try_to_start(struct unit *unit) {
    enum obstacle before = unit->obstacle, obstacle = unit->obstacle = find_obstacle(unit);
    if (obstacle && !fleet.is_kubernetes && obstacle != NO_CONFIG && obstacle != ENDLESS_DOWNLOAD) {
        unit_end_attempt(unit, COULD_NOT_START);
    } else if (obstacle) {
        unit->due_at = now() + 30 * TT_SECOND;
        if (unit->state != BLOCKED || obstacle != before)
            enter(unit, BLOCKED);
        else if (obstacle == NO_ADDRESS || obstacle == NO_SECRET) /* each try makes an Event */
            fleet.rendering->show_unit(unit);
    } else {
        unit->started_at = now();
        unit->luck = (int)random_between(FOR_WORKLOAD, 75, 125);
        enter(unit, RUNNING);
    }
}

static bool succumbs_to(const struct unit *unit, enum harm harm) {
    const struct incident *cause = cause_of(unit, harm);
    return cause &&
           now() - TT_MAX(unit->started_at, cause->began_at) >= cause->pace / 100 * unit->luck;
}

/* One frequent run in a hundred fails for good, and a few others need a second try. */
static bool fails_by_chance(const struct unit *unit) {
    if (unit->app->kind == FREQUENT)
        return unit->run->luck == 99;
    return unit->run->luck >= 95 && !unit->failed_at[0];
}

static void step_running(struct unit *unit) {
    const struct app *app = unit->app;
    int64_t age = now() - unit->started_at;
    bool is_ready = !app->has_checks || (age >= app->warm_up && !cause_of(unit, FAILS_CHECKS));
    if (unit->started_at < unit->host->switched_at) {
        unit_end_attempt(unit, REBOOTED);
    } else if (succumbs_to(unit, CRASHES)) {
        unit_end_attempt(unit, CRASHED);
    } else if (succumbs_to(unit, RUNS_OUT_OF_MEMORY)) {
        unit_end_attempt(unit, KILLED_FOR_MEMORY);
    } else if (unit->run && age >= app->run_time) {
        unit_end_attempt(unit, fails_by_chance(unit) ? CRASHED : FINISHED);
    } else if (is_ready != unit->is_ready) {
        unit->is_ready = is_ready;
        show(unit);
    }
}

static void judge_for_deployment(struct unit *unit) {
    if (fleet.is_kubernetes || !unit->rollout || unit->verdict)
        return;
    if (unit->is_ready && now() - unit->started_at >= unit->app->warm_up + NOMAD_MIN_HEALTHY_TIME)
        unit->verdict = HEALTHY;
    else if (now() - unit->placed_at >= NOMAD_HEALTHY_DEADLINE)
        unit->verdict = UNHEALTHY;
    else
        return;
    unit->judged_at = now();
    show(unit);
}

static void follow_dead_host(struct unit *unit) {
    const struct host *host = unit->host;
    if (!host->is_down || unit->is_lost)
        return;
    unit->is_lost = !fleet.is_kubernetes ||
                    (unit->app->kind != SYSTEM && now() - host->down_changed_at >= KUBE_TOLERATION);
    if (!unit->is_lost && !unit->is_ready)
        return;
    unit->is_stopping |= unit->is_lost;
    unit->is_ready = false;
    if (host->incident)
        unit->app->harmed_by = host->incident;
    show(unit);
}

/* A drain moves one copy of a service at a time, and lets a run finish, until its deadline. */
static bool must_make_way(const struct unit *unit) {
    int64_t deadline = unit->host->drain_deadline;
    return deadline && unit->app->kind != SYSTEM && (unit->app->is_whole || now() >= deadline);
}

static bool is_garbage(const struct unit *unit) {
    if (fleet.is_kubernetes)
        return !unit->is_held && unit->state == STOPPED;
    return !unit->is_held && now() - unit->since >= NOMAD_KEEPS_UNITS;
}

void unit_step(struct unit *unit) {
    if (is_over(unit)) {
        if (is_garbage(unit))
            unit_remove(unit);
    } else if (unit->state == REFUSED) {
        if (!cause_of(unit, IS_REFUSED))
            admit(unit);
    } else if (unit->state == UNPLACED) {
        if (!cause_of(unit, HAS_NO_ROOM))
            place(unit);
    } else if (unit->host->is_off) {
        follow_dead_host(unit);
    } else if (unit->is_stopping) {
        if (now() >= unit->due_at)
            enter(unit, STOPPED);
    } else if (must_make_way(unit)) {
        unit->app->is_whole = false;
        unit_stop(unit);
    } else {
        if (unit->state == RUNNING)
            step_running(unit);
        else if (now() >= unit->due_at)
            try_to_start(unit);
        judge_for_deployment(unit);
    }
}
