/* Runs saved Nomad output through the daemon's own decisions, for `replay`. */
#ifndef TASKTALLY_SOURCE_NOMAD_CAPTURE_H
#define TASKTALLY_SOURCE_NOMAD_CAPTURE_H

#include "tasktally/source/nomad/cluster.h"
#include "tasktally/source/replay.h"

/* True if the start of a file is surely Nomad's. */
bool tt_nomad_recognises(struct tt_text start);

struct tt_nomad_capture *tt_nomad_capture_new(struct tt_tracker *tracker,
                                              struct tt_nomad_scope scope);

/* One file: begin, feed, end. The description is copied, and its name borrowed until the end. */
void tt_nomad_capture_begin(struct tt_nomad_capture *capture, const struct tt_replay_file *file);
void tt_nomad_capture_feed(struct tt_nomad_capture *capture, struct tt_text bytes);

/* Without `read_whole`, the caller has a fault of its own to report, so no remark is made. */
void tt_nomad_capture_end(struct tt_nomad_capture *capture, bool read_whole);
void tt_nomad_capture_free(struct tt_nomad_capture *capture);

#endif
