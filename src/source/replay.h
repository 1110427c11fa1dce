/* What `replay` tells a scheduler's reader about a saved file, and how the reader answers. */
#ifndef TASKTALLY_SOURCE_REPLAY_H
#define TASKTALLY_SOURCE_REPLAY_H

#include "wire/splitter.h"

enum tt_remark {
    /* The file is sound, but the totals may not be what the user expects. */
    TT_REMARK_WARNING,
    /*
     * Why the file may have added nothing. That is usual beside other files, as for a list of
     * nodes, so it is shown only if the whole replay has counted nothing.
     */
    TT_REMARK_IF_NOTHING_COUNTS,
};

struct tt_replay_file {
    const char *name;
    struct tt_text headers;   /* if it was saved with those of its HTTP reply, one a line */
    bool silent;              /* it is a baseline */
    bool partial;             /* its lists are not the whole cluster, so they remove nothing */
    tt_split_fault *on_fault; /* a line of 0 is the file as a whole */
    void (*on_remark)(void *context, enum tt_remark kind, const char *text);
    void *context;
};

#endif
