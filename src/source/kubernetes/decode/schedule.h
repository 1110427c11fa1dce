/* A CronJob's schedule, put into the cron dialect of core/judgement/cron.h. */
#ifndef TASKTALLY_SOURCE_KUBERNETES_DECODE_SCHEDULE_H
#define TASKTALLY_SOURCE_KUBERNETES_DECODE_SCHEDULE_H

#include "base/buf.h"

/*
 * Appends the expression, and sets `zone` if the schedule begins with one. What cannot be put so,
 * such as "@every 1h", is appended as it is, for the schedule's reader to name in its warning.
 */
void tt_kube_translate_schedule(struct tt_text schedule, struct tt_buf *cron, struct tt_text *zone);

#endif
