/* Tells from its content which scheduler's output a file is. */
#ifndef TASKTALLY_APP_SNIFF_H
#define TASKTALLY_APP_SNIFF_H

#include "tasktally/base/buf.h"

enum tt_content {
    TT_CONTENT_UNDECIDED,
    TT_CONTENT_NOMAD,
    TT_CONTENT_MESOS_STATE,
    TT_CONTENT_MESOS_STREAM
};

/* Looks at the start of a file. What is neither goes to Nomad's reader, which says why. */
enum tt_content tt_sniff(struct tt_text start, bool is_all);

#endif
