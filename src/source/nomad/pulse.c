#include "tasktally/source/nomad/pulse.h"

static void finish(struct tt_nomad_pulse *pulse, enum tt_pulse_result result) {
    pulse->busy = false;
    pulse->done(pulse->context, result);
}

static void on_record(void *context, const struct tt_nomad_record *record, bool from_list) {
    (void)from_list;
    struct tt_nomad_pulse *pulse = context;
    const struct tt_tracker *tracker = pulse->cluster->tracker;
    const struct tt_observation *seen = &record->allocation;
    if (tt_tracker_find(tracker, seen->id) ||
        tt_table_find(&tracker->directory.nodes, seen->node_id))
        pulse->any_known = true;
    else if (tt_nomad_watches(pulse->cluster->scope.namespaces, seen->namespace))
        pulse->any_stranger = true;
}

static void on_nodes(void *context, const struct tt_node_census *census) {
    struct tt_nomad_pulse *pulse = context;
    bool stranger = census->ok && census->listed ? census->familiar == 0 : pulse->any_stranger;
    finish(pulse, stranger ? TT_PULSE_STRANGER : TT_PULSE_GOOD);
}

static void on_done(void *context) {
    struct tt_nomad_pulse *pulse = context;
    /* Once may be a cache, or a leader a moment behind the follower that we stream from. */
    pulse->times_back = pulse->pager.went_back ? pulse->times_back + 1 : 0;
    if (pulse->times_back >= 2)
        finish(pulse, TT_PULSE_REWOUND);
    else if (!pulse->pager.ok)
        finish(pulse, TT_PULSE_FAILED);
    else if (pulse->identify && !pulse->any_known && pulse->cluster->tracker->directory.nodes.head)
        tt_nomad_lookups_list_nodes(pulse->lookups, on_nodes, pulse);
    else
        finish(pulse, TT_PULSE_GOOD);
}

void tt_nomad_pulse_take(struct tt_nomad_pulse *pulse, bool identify) {
    struct tt_nomad_list list =
        tt_nomad_list_of(TT_NOMAD_ALLOCATION, pulse->cluster->scope.namespaces, true);
    list.extent = TT_FIRST_RECORD;
    pulse->busy = true;
    pulse->identify = identify;
    pulse->any_known = pulse->any_stranger = false;
    tt_nomad_pager_start(&pulse->pager, pulse->api,
                         &(struct tt_nomad_query){
                             .list = list,
                             .least_index = pulse->cluster->high,
                             .idle_limit = 10 * TT_SECOND,
                             .on_record = on_record,
                             .on_done = on_done,
                             .context = pulse,
                         });
}

void tt_nomad_pulse_stop(struct tt_nomad_pulse *pulse) {
    if (pulse->busy && !tt_nomad_pager_busy(&pulse->pager))
        tt_nomad_lookups_list_nodes(pulse->lookups, NULL, NULL);
    tt_nomad_pager_stop(&pulse->pager);
    pulse->busy = false;
}
