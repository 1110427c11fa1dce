#include "faults.h"

#include "checks/allowances.h"
#include "checks/history.h"
#include "checks/promises.h"
#include "checks/receiver.h"
#include "model.h"
#include "nomad/api.h"
#include "nomad/workload.h"
#include "random.h"
#include "trace.h"
#include "world.h"

/* The servers come back first, and the clients find them a little later. */
#define CLIENTS_RECONNECT_TIME (30 * TT_SECOND)

/* Lists may take a twentieth of the time, so slow ones come seldom for a while. */
#define RECOVERY_FROM_SLOW_LISTS (10 * TT_MINUTE)

/* Two faults cannot have the same part at the same time. */
enum part { PROCESS, ROUTE, DISK, RECEIVER, STREAMS, SERVER, TOKEN, PAGES, HISTORY, PART_COUNT };

enum effect {
    SEES_ALL,
    MAY_MISS_NEWS,
    IS_BLIND,
};

static const struct {
    const char *name;
    enum part part;
    enum effect effect;
} kinds[FAULT_COUNT] = {
    /* The end of a process opens its own gap. */
    [CLEAN_STOP] = {"clean stop", PROCESS, SEES_ALL},
    [KILL] = {"kill", PROCESS, SEES_ALL},
    [CRASH_AT_A_STEP] = {"crash at a step", PROCESS, SEES_ALL},
    [POWER_CUT] = {"power cut", PROCESS, SEES_ALL},
    [PAUSE] = {"pause", PROCESS, MAY_MISS_NEWS},
    [REFUSED_ROUTE] = {"refused route", ROUTE, IS_BLIND},
    [SILENT_ROUTE] = {"silent route", ROUTE, IS_BLIND},
    [ONE_WAY_ROUTE] = {"one-way route", ROUTE, IS_BLIND},
    [SLOW_ROUTE] = {"slow route", ROUTE, MAY_MISS_NEWS},
    [FULL_DISK] = {"full disk", DISK, SEES_ALL},
    [RECEIVER_DOWN] = {"receiver down", RECEIVER, SEES_ALL},
    [CUT_STREAMS] = {"cut streams", STREAMS, MAY_MISS_NEWS},
    [SILENT_STREAMS] = {"silent streams", STREAMS, MAY_MISS_NEWS},
    [CLOSED_SUBSCRIPTIONS] = {"closed subscriptions", STREAMS, MAY_MISS_NEWS},
    [BROKER_OFF] = {"broker off", STREAMS, MAY_MISS_NEWS},
    [SERVER_DOWN] = {"server down", SERVER, IS_BLIND},
    [SERVER_LEADERLESS] = {"server leaderless", SERVER, IS_BLIND},
    [TOKEN_REFUSED] = {"token refused", TOKEN, IS_BLIND},
    [HIDDEN_NAMESPACE] = {"hidden namespace", TOKEN, MAY_MISS_NEWS},
    [BAD_PAGES] = {"bad pages", PAGES, MAY_MISS_NEWS},
    [SHORT_PAGES] = {"short pages", PAGES, MAY_MISS_NEWS},
    [NEW_NAMESPACE] = {"new namespace", STREAMS, MAY_MISS_NEWS},
    [RESTORE] = {"restore", HISTORY, SEES_ALL},
    [REBUILD] = {"rebuild", HISTORY, SEES_ALL},
    [THROTTLED] = {"throttled", SERVER, IS_BLIND},
    [PODS_FORBIDDEN] = {"pods forbidden", TOKEN, IS_BLIND},
    [ONLY_PODS_ALLOWED] = {"only pods allowed", TOKEN, MAY_MISS_NEWS},
    [SHORT_HISTORY] = {"short history", HISTORY, MAY_MISS_NEWS},
};

struct incident {
    enum fault fault;
    struct copy *copy; /* NULL if it strikes all */
    int64_t began_at;
    struct sim_event end;
};

static struct incident incidents[PART_COUNT][MAX_COPIES];
static struct sim_event clients_reconnect;
static bool pages_are_short;

static bool strikes(const struct incident *incident, const struct copy *copy) {
    return !incident->copy || incident->copy == copy;
}

static void reconnect_clients(void *context) {
    (void)context;
    clients_report_again();
}

static void restore(bool rebuilt) {
    bool may_go_unnoticed = any_copy_is_in_gap();
    for (int i = 0; i < copy_count(); i++) {
        gap_open(&copies[i]);
        gap_close(&copies[i], CLIENTS_RECONNECT_TIME + RECOVERY_TIME);
    }
    allow_for_restore();
    /* If the restore must be noticed, any count of what it removes is invented. */
    cluster_restore_snapshot(rebuilt, may_go_unnoticed ? allow_for_unnoticed_restore : NULL);
    workload.held_until = now() + CLIENTS_RECONNECT_TIME + 1;
    clients_reconnect.fire = reconnect_clients;
    schedule(&clients_reconnect, CLIENTS_RECONNECT_TIME);
}

static void strike_process(enum fault fault, struct copy *copy, int64_t duration) {
    copy->crash_cuts_power = fault == POWER_CUT;
    if (fault == CLEAN_STOP)
        process_terminate(copy->process);
    else if (fault == KILL)
        process_kill(copy->process);
    else if (fault == PAUSE)
        copy->process->paused_until = now() + duration;
    else if (!copy->steps_to_crash) /* a scenario may have chosen the step */
        copy->steps_to_crash = 1 + random_below(FOR_PLAN, 20);
}

static void set_machine_fault(enum fault fault, struct copy *copy, bool on) {
    static const enum route routes[] = {ROUTE_REFUSED, ROUTE_SILENT, ROUTE_ONE_WAY, ROUTE_SLOW};
    if (fault >= REFUSED_ROUTE && fault <= SLOW_ROUTE)
        copy->route = on ? routes[fault - REFUSED_ROUTE] : ROUTE_OPEN;
    else if (fault == FULL_DISK)
        copy->disk_full = on;
}

/* Turns on or off a fault that is a lasting condition. */
static void set_fault(const struct incident *incident, bool on) {
    if (incident->copy)
        set_machine_fault(incident->fault, incident->copy, on);
    if (incident->fault == RECEIVER_DOWN) {
        allow_for_receiver(on);
        receiver_is_down = on;
    }
    if (incident->fault == HIDDEN_NAMESPACE)
        history_note_hidden_namespace();
    if (incident->fault == SHORT_PAGES)
        pages_are_short = on;
    model->set_fault(incident->fault, on);
}

static bool must_say_blind(const struct incident *incident, const struct copy *copy) {
    const struct process *process = copy->process;
    if (kinds[incident->fault].effect != IS_BLIND || !process || process->signalled ||
        (kinds[incident->fault].part == SERVER && settings.two_servers))
        return false;
    int64_t since = TT_MAX(incident->began_at, TT_MAX(process->started_at, process->paused_until));
    return now() - since >= time_to_notice_blindness();
}

/* False if the copy cannot be started yet. */
static bool revive(struct copy *copy) {
    if (copy->process && copy->process->signalled)
        return false;
    if (copy->process) /* it never took the step at which it was to crash */
        process_kill(copy->process);
    copy->crash_cuts_power = false;
    /* The daemon refuses to start on a full disk, so whoever starts it makes room first. */
    bool was_full = copy->disk_full;
    copy->disk_full = false;
    start_copy(copy);
    copy->disk_full = was_full;
    return true;
}

static void heal(void *context) {
    struct incident *incident = context;
    enum fault fault = incident->fault;
    if (fault < PAUSE && !revive(incident->copy)) {
        schedule(&incident->end, 100 * TT_MILLISECOND);
        return;
    }
    trace(TRACE_STORY, "fault ends: %s", kinds[fault].name);
    for (struct copy *copy = copies; copy < copies + copy_count(); copy++) {
        if (!strikes(incident, copy) || kinds[fault].effect == SEES_ALL)
            continue;
        if (must_say_blind(incident, copy))
            expect_to_say_blind(copy);
        bool slow = fault == SLOW_ROUTE || fault == SHORT_PAGES;
        gap_close(copy, slow ? RECOVERY_FROM_SLOW_LISTS : RECOVERY_TIME);
    }
    set_fault(incident, false);
    if (fault == SERVER_LEADERLESS)
        stream_replay(0);
    else if (fault == RESTORE || fault == REBUILD)
        restore(fault == REBUILD);
}

/* A list in 256 parts over a slow route would keep the next one away for hours, as it should. */
static bool would_make_lists_crawl(enum fault fault) {
    bool any_slow = copies[0].route == ROUTE_SLOW || copies[1].route == ROUTE_SLOW;
    return (fault == SLOW_ROUTE && pages_are_short) || (fault == SHORT_PAGES && any_slow);
}

bool begin_fault(enum fault fault, struct copy *copy, int64_t duration) {
    enum part part = kinds[fault].part;
    bool strikes_all = part > DISK;
    struct incident *incident = &incidents[part][strikes_all ? 0 : copy - copies];
    if (is_scheduled(&incident->end) || would_make_lists_crawl(fault))
        return false;
    trace(TRACE_STORY, "fault begins: %s of %s, for %s", kinds[fault].name,
          strikes_all ? "all" : copy->name, tt_duration_format(duration).text);
    *incident = (struct incident){
        fault, strikes_all ? NULL : copy, now(), {.fire = heal, .context = incident}};
    schedule(&incident->end, duration);
    for (struct copy *each = copies; each < copies + copy_count(); each++) {
        if (!strikes(incident, each) || kinds[fault].effect == SEES_ALL)
            continue;
        gap_open(each);
        if (fault == PAUSE || part == ROUTE || part == SERVER)
            allow_for_losing_the_lock(each);
    }
    if (part == PROCESS)
        strike_process(fault, copy, duration);
    set_fault(incident, true);
    model->strike(fault);
    return true;
}

void suffer(enum fault fault, struct copy *copy, int64_t duration) {
    EXPECT(begin_fault(fault, copy, duration));
    run_for(duration);
}

bool any_fault_is_under_way(void) {
    for (int part = 0; part < PART_COUNT; part++)
        for (int i = 0; i < MAX_COPIES; i++)
            if (is_scheduled(&incidents[part][i].end))
                return true;
    return is_scheduled(&clients_reconnect);
}

void step_clock(struct copy *copy, int64_t step) {
    trace(TRACE_STORY, "the clock of %s steps by %.0f s", copy->name, tt_seconds(step));
    copy->clock_error += step;
    history_note_clock(copy);
    allow_for_clock_step(copy, step);
}
