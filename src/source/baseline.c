#include "source/baseline.h"

#include "base/log.h"

/* The state file holds these words. */
static const char topic[] = "continuity", baseline_done[] = "holds", last_contact[] = "contact";

static int64_t load(struct tt_tracker *tracker, const char *name) {
    return tt_kv_get(tt_tracker_kv(tracker), topic, tt_text_of(name));
}

static void save(struct tt_tracker *tracker, const char *name, int64_t value) {
    tt_kv_set(tt_tracker_kv(tracker), topic, tt_text_of(name), value);
}

bool tt_baseline_is_due(struct tt_tracker *tracker) {
    return !load(tracker, baseline_done);
}

void tt_baseline_require(struct tt_tracker *tracker) {
    save(tracker, baseline_done, false);
    tt_tracker_forget_skipped(tracker);
}

void tt_baseline_complete(struct tt_tracker *tracker) {
    save(tracker, baseline_done, true);
}

bool tt_contact_has_lapsed(const struct tt_contact *contact) {
    int64_t last = contact->last_at ? contact->last_at : load(contact->tracker, last_contact);
    int64_t outage = tt_clock_wall() - last;
    if (!last || outage <= contact->max_catch_up)
        return false;
    tt_log(TT_WARN,
           "%s was out of view for %s, longer than --max-catch-up: taking a silent baseline",
           tt_tracker_directory(contact->tracker)->scheduler, tt_duration_format(outage).text);
    return true;
}

void tt_contact_renew(struct tt_contact *contact) {
    contact->last_at = tt_clock_wall();
    /* Saving every contact would make an idle daemon write to its disk all the time. */
    int64_t unsaved = contact->last_at - contact->saved_at;
    if (unsaved >= 0 && unsaved < TT_MIN(contact->max_catch_up / 4, TT_MINUTE))
        return;
    contact->saved_at = contact->last_at;
    save(contact->tracker, last_contact, contact->last_at);
}

void tt_contact_end(struct tt_contact *contact, bool still_in_view) {
    if (contact->last_at)
        save(contact->tracker, last_contact, still_in_view ? tt_clock_wall() : contact->last_at);
}
