/* The `check` command's parts. None sends a counter or changes any state. */
#ifndef TASKTALLY_APP_COMMANDS_CHECK_H
#define TASKTALLY_APP_COMMANDS_CHECK_H

#include "app/app.h"
#include "core/lifecycle/tracker.h"

enum tt_check_result { TT_CHECK_OK, TT_CHECK_WARN, TT_CHECK_FAIL };

struct tt_check {
    const struct tt_options *options;
    struct tt_app app;
    bool failed, needs_policy;
    size_t counters, gauges; /* series, estimated */
};

/* Prints one line. */
void tt_check_report(struct tt_check *check, enum tt_check_result result, const char *part,
                     const char *format, ...) TT_PRINTF(4);

/* Adds the series that the tracker's cluster would make. */
void tt_check_estimate(struct tt_check *check, struct tt_tracker *tracker);
void tt_check_nomad(struct tt_check *check);
void tt_check_print_nomad_policy(const struct tt_options *options);
void tt_check_mesos(struct tt_check *check);

#endif
