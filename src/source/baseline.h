/*
 * A baseline is a first look at a cluster that counts nothing, because what it shows is the past.
 * One is due at the very first start, and after an outage so long that its failures must not page
 * anyone. Both facts are saved.
 */
#ifndef TASKTALLY_SOURCE_BASELINE_H
#define TASKTALLY_SOURCE_BASELINE_H

#include "tasktally/core/cluster/reports.h"

bool tt_baseline_is_due(struct tt_tracker *tracker);
void tt_baseline_require(struct tt_tracker *tracker);
void tt_baseline_complete(struct tt_tracker *tracker);

/* When the cluster was last in view. Set the first two members, and zero the rest. */
struct tt_contact {
    struct tt_tracker *tracker;
    int64_t max_catch_up;
    int64_t last_at;  /* steady time, or 0 before this process has had any */
    int64_t saved_at; /* wall time, since no other outlasts the process */
};

/* The wall time of the last contact that was saved, or 0. */
int64_t tt_contact_saved_time(struct tt_tracker *tracker);

/* The wall time of this process's last contact, or 0. */
int64_t tt_contact_last_time(struct tt_tracker *tracker);

/* Logs and returns true if the last contact is longer ago than `max_catch_up`. */
bool tt_contact_has_lapsed(const struct tt_contact *contact);

/* The cluster is in view now. */
void tt_contact_renew(struct tt_contact *contact);

/* After tt_contact_renew, for a source that only trusts so: when it last heard, in steady time. */
void tt_contact_date_back(struct tt_contact *contact, int64_t heard_at);

/* When reading stops: saves the last contact exactly. */
void tt_contact_end(struct tt_contact *contact, bool still_in_view);

#endif
