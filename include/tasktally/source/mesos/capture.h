/* Runs saved Mesos output through the daemon's own decisions, for `replay`. */
#ifndef TASKTALLY_SOURCE_MESOS_CAPTURE_H
#define TASKTALLY_SOURCE_MESOS_CAPTURE_H

#include "tasktally/source/mesos/reader.h"
#include "tasktally/source/replay.h"

/* True if the start of a file is surely Mesos's. */
bool tt_mesos_recognises(struct tt_text start);

/* One file. `start` is the text that was recognised; it must still be fed. */
struct tt_mesos_capture *tt_mesos_capture_begin(struct tt_mesos_cluster *cluster,
                                                const struct tt_replay_file *file,
                                                struct tt_text start);
void tt_mesos_capture_feed(struct tt_mesos_capture *capture, struct tt_text bytes);

/* Frees it. Without `read_whole`, the caller has a fault to report, so no remark is made. */
void tt_mesos_capture_end(struct tt_mesos_capture *capture, bool read_whole);

#endif
