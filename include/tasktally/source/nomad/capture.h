/* Runs saved Nomad output through the daemon's own decisions, for `replay`. */
#ifndef TASKTALLY_SOURCE_NOMAD_CAPTURE_H
#define TASKTALLY_SOURCE_NOMAD_CAPTURE_H

#include "tasktally/source/nomad/cluster.h"

struct tt_nomad_capture *tt_nomad_capture_new(struct tt_tracker *tracker,
                                              struct tt_nomad_scope scope, tt_split_fault *report,
                                              void *context);

/* A `silent` file is a baseline. The lists of a `partial` one destroy nothing. */
void tt_nomad_capture_begin(struct tt_nomad_capture *capture, bool silent, bool partial);
void tt_nomad_capture_feed(struct tt_nomad_capture *capture, struct tt_text bytes);
void tt_nomad_capture_end(struct tt_nomad_capture *capture);
void tt_nomad_capture_free(struct tt_nomad_capture *capture);

#endif
