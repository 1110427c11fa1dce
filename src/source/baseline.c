#include "source/baseline.h"

#include "tasktally/base/log.h"

struct continuity {
    struct tt_saved saved;
    int64_t has_baseline, contact_at;
    int64_t renewed_at; /* not saved */
};

static struct continuity *continuity_of(struct tt_tracker *tracker) {
    static const struct tt_row_type type = TT_ROW_TYPE("continuity", struct continuity, contact_at);
    return tt_shelf_single(tt_tracker_shelf(tracker), &type);
}

bool tt_baseline_is_due(struct tt_tracker *tracker) {
    return !continuity_of(tracker)->has_baseline;
}

void tt_baseline_require(struct tt_tracker *tracker) {
    TT_SAVE(continuity_of(tracker), has_baseline, false);
    tt_tracker_forget_skipped(tracker);
}

void tt_baseline_complete(struct tt_tracker *tracker) {
    TT_SAVE(continuity_of(tracker), has_baseline, true);
}

int64_t tt_contact_saved_time(struct tt_tracker *tracker) {
    return continuity_of(tracker)->contact_at;
}

int64_t tt_contact_last_time(struct tt_tracker *tracker) {
    return continuity_of(tracker)->renewed_at;
}

/* The wall clock can step, so it is asked only about the time that no process was there to see. */
static int64_t time_out_of_view(const struct tt_contact *contact) {
    if (contact->last_at)
        return tt_clock_steady() - contact->last_at;
    int64_t saved = tt_contact_saved_time(contact->tracker);
    return saved ? tt_clock_wall() - saved : 0;
}

bool tt_contact_has_lapsed(const struct tt_contact *contact) {
    int64_t outage = time_out_of_view(contact);
    if (outage <= contact->max_catch_up)
        return false;
    tt_log(TT_WARN,
           "%s was out of view for %s, longer than --max-catch-up: taking a silent baseline",
           tt_tracker_directory(contact->tracker)->scheduler, tt_duration_format(outage).text);
    return true;
}

void tt_contact_renew(struct tt_contact *contact) {
    contact->last_at = tt_clock_steady();
    /* Saving every contact would make an idle daemon write to its disk all the time. */
    int64_t now = tt_clock_wall(), unsaved = now - contact->saved_at;
    continuity_of(contact->tracker)->renewed_at = now;
    if (unsaved >= 0 && unsaved < TT_MIN(contact->max_catch_up / 4, TT_MINUTE))
        return;
    contact->saved_at = now;
    TT_SAVE(continuity_of(contact->tracker), contact_at, now);
}

void tt_contact_date_back(struct tt_contact *contact, int64_t heard_at) {
    continuity_of(contact->tracker)->renewed_at = tt_clock_wall() - (tt_clock_steady() - heard_at);
}

void tt_contact_end(struct tt_contact *contact, bool still_in_view) {
    if (contact->last_at)
        TT_SAVE(continuity_of(contact->tracker), contact_at,
                tt_clock_wall() - (still_in_view ? 0 : time_out_of_view(contact)));
}
