#include "losses.h"

#include "../checks/allowances.h"

struct removal {
    unsigned serial;
    int64_t created_at, removed_at;
    bool was_lost;
};

static TT_VECTOR(struct removal) removals; /* the oldest first */

/* When a version was last refused as too old. */
static int64_t expired_at = -1;
static int64_t cut_at = -1;

void kube_losses_note_removal(const struct kube_pod *pod) {
    *TT_PUSH(removals) =
        (struct removal){pod->object.serial, pod->object.created_at, now(), pod->is_lost};
}

void kube_losses_note_cut(void) {
    cut_at = now();
}

bool kube_may_be_known_as_unplaced(const struct kube_pod *pod) {
    return pod->object.created_at >= sent_by_all_up_to() && pod->object.created_at <= cut_at;
}

void kube_losses_note_expiry(void) {
    expired_at = now();
}

static const struct removal *removal_since(unsigned serial, int64_t since) {
    for (size_t i = removals.count; i && removals.items[i - 1].removed_at >= since; i--)
        if (removals.items[i - 1].serial == serial)
            return &removals.items[i - 1];
    return NULL;
}

/* What is owed for a fact that only a list can have told, if that is what happened since then. */
static enum duty duty_after_list(const struct fact *fact, int64_t since) {
    const struct removal *removal = removal_since(fact->allocation, since);
    /* A pod shows its last two runs at most, so the cause of an earlier one is gone. */
    if (!removal)
        return fact->counter == COUNT_OOM ? MAY_COUNT : MUST_COUNT;
    /* A pod that was made and removed in the gap leaves nothing. */
    if (removal->created_at >= since)
        return MAY_COUNT;
    /* One that was only removed in it leaves no outcome, and the daemon knows that. */
    if (fact->counter == COUNT_DESTROY || fact->counter == COUNT_ALLOC_DESTROY)
        return MUST_COUNT;
    bool is_outcome = fact->counter == COUNT_COMPLETE || fact->counter == COUNT_FAILED;
    return is_outcome && !removal->was_lost ? MUST_COUNT_OR_ADMIT : MAY_COUNT;
}

void kube_losses_note_list(const struct copy *client) {
    int64_t since = sent_by_all_up_to();
    bool is_new = client->process && client->process->started_at >= since;
    if (!any_copy_is_in_gap() || (!is_new && expired_at < since))
        return;
    size_t count;
    struct fact *facts = ledger_facts(&count);
    for (size_t i = count; i && facts[i - 1].time >= since; i--)
        facts[i - 1].duty = TT_MAX(facts[i - 1].duty, duty_after_list(&facts[i - 1], since));
}
