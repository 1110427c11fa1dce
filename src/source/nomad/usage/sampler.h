/* Samples what running allocations use: a few requests at a time, spread over the interval. */
#ifndef TASKTALLY_SOURCE_NOMAD_USAGE_SAMPLER_H
#define TASKTALLY_SOURCE_NOMAD_USAGE_SAMPLER_H

#include "core/lifecycle/tracker.h"
#include "source/nomad/watch/api.h"

struct tt_usage_pace {
    int64_t interval;
    int64_t most_a_second;
};

struct tt_nomad_usage *tt_nomad_usage_new(struct tt_nomad_api *api, struct tt_tracker *tracker,
                                          struct tt_usage_pace pace);
void tt_nomad_usage_emit(struct tt_nomad_usage *usage, const struct tt_outlet *outlet);
void tt_nomad_usage_free(struct tt_nomad_usage *usage);

#endif
