/* What to look at next, for a scheduler to put as a command of its own tool. */
#ifndef TASKTALLY_SOURCE_ADVICE_H
#define TASKTALLY_SOURCE_ADVICE_H

#include "tasktally/base/buf.h"

enum tt_next_step {
    TT_READ_LOGS,   /* of the unit's task */
    TT_READ_EVENTS, /* of the unit */
    TT_READ_JOB,
    TT_READ_NODE,
    TT_LIST_NODES,
    TT_DRAIN_NODE, /* the only one that changes anything */
};

/* The names that the step needs are set; a group or a task may be NULL. */
struct tt_advice {
    enum tt_next_step step;
    const char *namespace, *job, *group, *task, *unit_id, *node_id;
};

/* Appends a space and the word, quoted so that a shell that it is pasted into takes it as text. */
void tt_advice_add_word(struct tt_buf *command, const char *word);

#endif
