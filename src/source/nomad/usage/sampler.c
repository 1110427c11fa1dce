#include "source/nomad/usage/sampler.h"

#include "source/nomad/decode/stats.h"
#include "tasktally/core/metrics/usage.h"

#include <math.h>
#include <stdlib.h>

enum {
    MAX_REQUESTS = 24,
    MAX_PER_NODE = 4,
    MAX_TO_SUSPECTS = 4, /* nodes that did not answer last time can hold no more than this */
    EMPTY_REPLIES_TOLERATED = 4, /* a task that has just started has no figures yet */
    MIB = 1 << 20,
};

#define TICK (25 * TT_MILLISECOND)
#define PATIENCE (3 * TT_SECOND)

struct task_sample {
    bool taken;
    double cpu, memory, throttled, throttled_time;
    int64_t time;
};

/* One running allocation. */
struct probe {
    struct tt_entry entry;
    struct station *station;
    struct probe *next_waiting;
    bool busy; /* waiting, or being asked */
    uint32_t round;
    unsigned empty_replies;
    size_t task_count;
    struct task_sample tasks[];
};

/* One node's queue, so that a dead node holds up only its own allocations. */
struct station {
    struct tt_entry entry;
    struct probe *first, *last;
    struct station *next_with_work;
    bool has_work, suspect;
    unsigned asking;
    uint32_t round;
};

struct slot {
    struct tt_nomad_usage *usage;
    struct tt_request *request;
    struct probe *probe;
    const struct tt_unit *unit; /* only while the reply is read */
    bool to_suspect;
};

struct tt_nomad_usage {
    struct tt_nomad_api *api;
    struct tt_tracker *tracker;
    int64_t interval, most_a_second;
    struct tt_table probes, stations;
    struct station *first_with_work, *last_with_work;
    size_t stations_with_work;
    struct slot slots[MAX_REQUESTS];
    unsigned asking, asking_suspects;
    double credit, rate;
    int64_t credited_at;
    uint32_t round;
    struct tt_timer *round_timer, *tick_timer;
    struct tt_json json;
    struct tt_alarm trouble, no_statistics;
    bool round_had_failure;
};

static void dispatch(struct tt_nomad_usage *usage);

static bool is_running(const struct tt_unit *unit) {
    return unit && unit->status <= TT_STATUS_RUNNING && tt_unit_is_live(unit);
}

static void forget_samples(struct probe *probe) {
    memset(probe->tasks, 0, probe->task_count * sizeof *probe->tasks);
}

static void on_task(void *context, const struct tt_nomad_stats *stats) {
    struct slot *slot = context;
    slot->probe->empty_replies = 0;
    for (size_t i = 0; i < slot->probe->task_count; i++) {
        struct task_sample *sample = &slot->probe->tasks[i];
        if (!tt_text_is(stats->task, slot->unit->tasks[i].workload->name) ||
            (stats->time && stats->time == sample->time))
            continue;
        double throttled = sample->taken && sample->time
                               ? tt_usage_rate(sample->throttled_time, stats->throttled_time,
                                               (double)(stats->time - sample->time))
                               : NAN;
        *sample = (struct task_sample){true,      stats->percent / 100,  stats->memory,
                                       throttled, stats->throttled_time, stats->time};
        /* Ticks are MHz, so this tells a core's worth even to a token that may not read nodes. */
        if (slot->unit->node->cpu_per_core == 0 && stats->percent > 0 && stats->ticks > 0)
            tt_tracker_see_node_details(
                slot->usage->tracker, slot->unit->node,
                &(struct tt_node_report){.is_partial = true,
                                         .cpu_per_core = stats->ticks / sample->cpu});
    }
}

static struct probe *take_waiting(struct station *station) {
    struct probe *probe = station->first;
    station->first = probe->next_waiting;
    probe->next_waiting = NULL;
    return probe;
}

static void give_up_on_node(struct station *station) {
    station->suspect = true;
    while (station->first) {
        struct probe *probe = take_waiting(station);
        probe->busy = false;
        forget_samples(probe);
    }
}

static void on_reply(void *context, const struct tt_reply *reply) {
    struct slot *slot = context;
    struct tt_nomad_usage *usage = slot->usage;
    struct probe *probe = slot->probe;
    slot->unit = tt_tracker_find(usage->tracker, tt_table_key(probe));
    if (tt_reply_ok(reply) && slot->unit && slot->unit->task_count >= probe->task_count) {
        tt_json_start(&usage->json, tt_buf_text(&reply->body));
        probe->empty_replies++;
        tt_nomad_decode_stats(&usage->json, on_task, slot);
        if (probe->empty_replies >= EMPTY_REPLIES_TOLERATED)
            tt_alarm_raise(&usage->no_statistics, "%s", tt_nomad_no_stats_advice);
        probe->station->suspect = false;
    }
    if (!tt_reply_ok(reply) || !tt_json_ok(&usage->json))
        forget_samples(probe);
    if (reply->status == 0 || reply->status == 429)
        give_up_on_node(probe->station);
    if (!tt_reply_ok(reply) && reply->status != 404) {
        struct tt_error error;
        tt_reply_explain(reply, &error);
        if (!usage->trouble.raised_for)
            tt_alarm_raise(&usage->trouble, "cannot read the usage of some allocations: %s",
                           error.text);
        usage->round_had_failure = true;
    }
    probe->busy = false;
    probe->station->asking--;
    usage->asking--;
    usage->asking_suspects -= slot->to_suspect;
    dispatch(usage);
}

static void ask(struct tt_nomad_usage *usage, struct station *station) {
    struct slot *slot = usage->slots;
    while (slot->request)
        slot++;
    *slot = (struct slot){
        .usage = usage, .probe = take_waiting(station), .to_suspect = station->suspect};
    station->asking++;
    usage->asking++;
    usage->asking_suspects += station->suspect;
    usage->credit--;
    struct tt_buf path = {0};
    tt_buf_puts(&path, "/v1/client/allocation/");
    tt_buf_url_part(&path, tt_table_key(slot->probe).data);
    tt_buf_puts(&path, "/stats");
    tt_nomad_api_start(usage->api,
                       (struct tt_call){.path = tt_buf_string(&path),
                                        .idle_limit = PATIENCE,
                                        .on_done = on_reply,
                                        .context = slot},
                       &slot->request);
    tt_buf_free(&path);
}

static void add_station_with_work(struct tt_nomad_usage *usage, struct station *station) {
    *(usage->stations_with_work++ ? &usage->last_with_work->next_with_work
                                  : &usage->first_with_work) = station;
    usage->last_with_work = station;
    station->has_work = true;
}

/* Takes the nodes in turn, while there is credit and a free slot. */
static void dispatch(struct tt_nomad_usage *usage) {
    for (size_t passed = 0; passed < usage->stations_with_work && usage->credit >= 1 &&
                            usage->asking < MAX_REQUESTS;) {
        struct station *station = usage->first_with_work;
        usage->first_with_work = station->next_with_work;
        usage->stations_with_work--;
        station->has_work = false;
        bool may_ask = station->suspect
                           ? !station->asking && usage->asking_suspects < MAX_TO_SUSPECTS
                           : station->asking < MAX_PER_NODE;
        if (station->first && may_ask) {
            ask(usage, station);
            passed = 0;
        } else {
            passed += station->first != NULL;
        }
        if (station->first)
            add_station_with_work(usage, station);
    }
}

static void on_tick(void *context) {
    struct tt_nomad_usage *usage = context;
    int64_t now = tt_clock_steady();
    usage->credit = fmin(usage->credit + usage->rate * tt_seconds(now - usage->credited_at),
                         1 + usage->rate / 2);
    usage->credited_at = now;
    dispatch(usage);
    if (usage->stations_with_work)
        tt_timer_set(usage->tick_timer, TT_MAX(TICK, (int64_t)((double)TT_SECOND / usage->rate)));
}

static void enqueue(struct tt_nomad_usage *usage, const struct tt_unit *unit) {
    struct probe *probe = tt_table_find(&usage->probes, tt_table_key(unit));
    if (!probe) {
        probe = tt_table_add(&usage->probes, tt_table_key(unit),
                             sizeof *probe + unit->task_count * sizeof *probe->tasks);
        probe->task_count = unit->task_count;
        probe->station =
            tt_table_ensure(&usage->stations, tt_table_key(unit->node), sizeof *probe->station);
    }
    struct station *station = probe->station;
    probe->round = usage->round;
    if (probe->busy)
        return;
    probe->busy = true;
    *(station->first ? &station->last->next_waiting : &station->first) = probe;
    station->last = probe;
    if (!station->has_work)
        add_station_with_work(usage, station);
}

static void on_round(void *context) {
    struct tt_nomad_usage *usage = context;
    if (!usage->round_had_failure)
        tt_alarm_clear(&usage->trouble, "usage can be read again");
    usage->round_had_failure = false;
    usage->round++;
    TT_EACH (const struct tt_unit, unit, tt_tracker_units(usage->tracker))
        if (unit->status == TT_STATUS_RUNNING && is_running(unit) &&
            (tt_node_is_up(unit->node) || !unit->node->described))
            enqueue(usage, unit);
    TT_EACH (struct probe, probe, &usage->probes)
        if (probe->round != usage->round && !probe->busy)
            tt_table_remove(&usage->probes, probe);
        else
            probe->station->round = usage->round;
    TT_EACH (struct station, station, &usage->stations)
        if (station->round != usage->round && !station->has_work)
            tt_table_remove(&usage->stations, station);
    size_t count = tt_table_count(&usage->probes);
    /* A little faster than the interval needs, so that a round ends before the next begins. */
    usage->rate = fmin(1.2 * (double)TT_MAX(count, 1) / tt_seconds(usage->interval),
                       (double)usage->most_a_second);
    usage->credit = 1;
    usage->credited_at = tt_clock_steady();
    on_tick(usage);
    tt_timer_set(usage->round_timer, count ? usage->interval : TT_MIN(usage->interval, TT_SECOND));
}

void tt_nomad_usage_emit(struct tt_nomad_usage *usage, const struct tt_outlet *outlet) {
    TT_EACH (struct probe, probe, &usage->probes) {
        const struct tt_unit *unit = tt_tracker_find(usage->tracker, tt_table_key(probe));
        for (size_t i = 0; is_running(unit) && i < TT_MIN(probe->task_count, unit->task_count);
             i++) {
            const struct tt_task *task = &unit->tasks[i];
            const struct task_sample *sample = &probe->tasks[i];
            if (!sample->taken || task->phase != TT_PHASE_RUNNING)
                continue;
            struct tt_usage figures = {sample->cpu, NAN, sample->memory, NAN, sample->throttled};
            if (unit->node->cpu_per_core > 0 && task->reserved[TT_CPU] > 0)
                figures.cpu_limit = task->reserved[TT_CPU] / unit->node->cpu_per_core;
            if (task->reserved[TT_MEMORY] > 0)
                figures.memory_limit = (double)task->reserved[TT_MEMORY] * MIB;
            struct tt_point point;
            tt_directory_describe(
                tt_tracker_directory(usage->tracker),
                (struct tt_subject){.workload = task->workload, .node = unit->node}, &point);
            tt_usage_emit(&figures, &point, outlet);
        }
    }
}

struct tt_nomad_usage *tt_nomad_usage_new(struct tt_nomad_client *client,
                                          struct tt_tracker *tracker) {
    struct tt_nomad_api *api = &client->api;
    struct tt_nomad_usage *usage = tt_alloc(sizeof *usage);
    usage->api = api;
    usage->tracker = tracker;
    usage->interval = client->watch->usage_interval;
    usage->most_a_second = client->settings->usage_rate;
    usage->round_timer = tt_timer_new(tt_http_loop(api->http), on_round, usage);
    usage->tick_timer = tt_timer_new(tt_http_loop(api->http), on_tick, usage);
    tt_timer_set(usage->round_timer, TT_MIN(usage->interval, TT_SECOND));
    return usage;
}

void tt_nomad_usage_free(struct tt_nomad_usage *usage) {
    if (!usage)
        return;
    for (size_t i = 0; i < MAX_REQUESTS; i++)
        tt_http_cancel(&usage->slots[i].request);
    tt_timer_free(usage->round_timer);
    tt_timer_free(usage->tick_timer);
    tt_table_clear(&usage->probes);
    tt_table_clear(&usage->stations);
    tt_json_free(&usage->json);
    free(usage);
}
