#include "tasktally/core/continuity.h"

#include "tasktally/base/log.h"

static const char topic[] = "continuity";

bool tt_continuity_holds(struct tt_tracker *tracker) {
    return tt_notes_get(&tracker->notes, topic, tt_text_of("holds"));
}

void tt_continuity_set(struct tt_tracker *tracker, bool holds) {
    tt_notes_set(&tracker->notes, topic, tt_text_of("holds"), holds);
}

bool tt_continuity_expired(struct tt_tracker *tracker, int64_t now, int64_t limit) {
    int64_t last = tracker->contact_at
                       ? tracker->contact_at
                       : tt_notes_get(&tracker->notes, topic, tt_text_of("contact"));
    if (!last || now - last <= limit)
        return false;
    tt_log(TT_WARN,
           "%s was out of view for %s, longer than --max-catch-up: taking a silent baseline",
           tracker->directory.scheduler, tt_duration_format(now - last).text);
    return true;
}

void tt_continuity_contact(struct tt_tracker *tracker, int64_t now, int64_t step) {
    tracker->contact_at = now;
    if (now - tracker->contact_saved_at < step && now >= tracker->contact_saved_at)
        return;
    tracker->contact_saved_at = now;
    tt_notes_set(&tracker->notes, topic, tt_text_of("contact"), now);
}

void tt_continuity_leave(struct tt_tracker *tracker, bool still_in_view) {
    if (tracker->contact_at)
        tt_continuity_contact(tracker, still_in_view ? tt_clock_wall() : tracker->contact_at, 0);
}
