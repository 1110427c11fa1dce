/* Applies a master's bytes to the cluster: RecordIO events, or a state in either shape. */
#ifndef TASKTALLY_SOURCE_MESOS_READER_H
#define TASKTALLY_SOURCE_MESOS_READER_H

#include "tasktally/source/mesos/cluster.h"
#include "tasktally/wire/splitter.h"

struct tt_mesos_reading {
    bool framed;
    /* The line is the record's number where the input is framed. */
    tt_split_fault *on_fault;
    /* Both may be NULL. */
    void (*before_snapshot)(void *context);
    void (*after_snapshot)(void *context);
    void *context;
};

struct tt_mesos_reader *tt_mesos_reader_new(struct tt_mesos_cluster *cluster,
                                            const struct tt_mesos_reading *reading);

/* False once the framing is lost, which has been reported. */
bool tt_mesos_reader_feed(struct tt_mesos_reader *reader, struct tt_text bytes);
void tt_mesos_reader_finish(struct tt_mesos_reader *reader);
void tt_mesos_reader_free(struct tt_mesos_reader *reader);

#endif
