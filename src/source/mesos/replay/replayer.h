/* Runs saved Mesos output through the daemon's own decisions, for `replay`. */
#ifndef TASKTALLY_SOURCE_MESOS_REPLAY_REPLAYER_H
#define TASKTALLY_SOURCE_MESOS_REPLAY_REPLAYER_H

#include "source/mesos/model/reader.h"
#include "source/replay.h"

/* True if the start of a file is surely Mesos's. */
bool tt_mesos_recognises(struct tt_text start);

/* One file. `start` is the text that was recognised; it must still be fed. */
struct tt_mesos_replayer *tt_mesos_replayer_begin(struct tt_mesos_cluster *cluster,
                                                  const struct tt_replay_file *file,
                                                  struct tt_text start);
void tt_mesos_replayer_feed(struct tt_mesos_replayer *replayer, struct tt_text bytes);

/* Frees it. Without `read_whole`, the caller has a fault to report, so no remark is made. */
void tt_mesos_replayer_end(struct tt_mesos_replayer *replayer, bool read_whole);

#endif
