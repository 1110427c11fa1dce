/* Runs saved Nomad output through the daemon's own decisions, for `replay`. */
#ifndef TASKTALLY_SOURCE_NOMAD_REPLAY_REPLAYER_H
#define TASKTALLY_SOURCE_NOMAD_REPLAY_REPLAYER_H

#include "source/nomad/model/cluster.h"
#include "source/replay.h"

/* True if the start of a file is surely Nomad's. */
bool tt_nomad_recognises(struct tt_text start);

struct tt_nomad_replayer *tt_nomad_replayer_new(struct tt_tracker *tracker,
                                                struct tt_nomad_scope scope);

/* One file: begin, feed, end. The description is copied, and its name borrowed until the end. */
void tt_nomad_replayer_begin(struct tt_nomad_replayer *replayer, const struct tt_replay_file *file);
void tt_nomad_replayer_feed(struct tt_nomad_replayer *replayer, struct tt_text bytes);

/* Without `read_whole`, the caller has a fault of its own to report, so no remark is made. */
void tt_nomad_replayer_end(struct tt_nomad_replayer *replayer, bool read_whole);
void tt_nomad_replayer_free(struct tt_nomad_replayer *replayer);

#endif
