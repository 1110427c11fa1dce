#include "tasktally/core/reason.h"

#include <stddef.h>

const char *tt_reason_name(enum tt_reason reason) {
    static const char *const names[TT_REASON_COUNT] = {
        NULL,       "unknown",  "finished", "stopped", "preempted", "sibling", "purged",
        "exit",     "signal",   "oom",      "disk",    "timeout",   "health",  "driver",
        "artifact", "template", "config",   "setup",   "user",      "lost",    "secret"};
    return names[reason];
}
