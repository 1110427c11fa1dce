/* Samples what running allocations use: a few requests at a time, spread over the interval. */
#ifndef TASKTALLY_SOURCE_NOMAD_USAGE_SAMPLER_H
#define TASKTALLY_SOURCE_NOMAD_USAGE_SAMPLER_H

#include "source/nomad/client.h"

/* Borrows both. */
struct tt_nomad_usage *tt_nomad_usage_new(struct tt_nomad_client *client,
                                          struct tt_tracker *tracker);
void tt_nomad_usage_emit(struct tt_nomad_usage *usage, const struct tt_outlet *outlet);
void tt_nomad_usage_free(struct tt_nomad_usage *usage);

#endif
