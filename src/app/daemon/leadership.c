#include "app/daemon/leadership.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_HELD = 400000 };

/* By then a living leader has listed whatever a standby is unsure of. */
#define UNSURE_LIFE (10 * TT_MINUTE)

struct tt_leadership {
    struct tt_leadership_settings settings;
    struct tt_lock *lock;
    int64_t trimmed_at;
    int64_t led_at; /* when some copy was last known to lead */
    struct tt_buf holder;
    struct tt_transitions held, recording;
    struct tt_watermarks inherited, watermarks;
    bool leading;
    uint64_t dropped;
};

static void advance(struct tt_leadership *leadership) {
    if (!leadership->leading || leadership->recording.list.count)
        return;
    leadership->dropped += tt_handover_sift(&leadership->held, leadership->inherited, false);
    if (!leadership->held.list.count)
        return;
    tt_transitions_move(&leadership->recording, &leadership->held);
    tt_handover_cover(&leadership->watermarks, &leadership->recording);
    leadership->lock->record(leadership->lock, leadership->watermarks);
}

static void drop_oldest(struct tt_leadership *leadership, size_t count) {
    struct tt_transitions *held = &leadership->held;
    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++)
        tt_transition_release(&held->list.items[i]);
    held->list.count -= count;
    memmove(held->list.items, held->list.items + count,
            held->list.count * sizeof *held->list.items);
    leadership->dropped += count;
}

static void trim(struct tt_leadership *leadership, struct tt_watermarks watermarks) {
    bool keep_unsure = tt_clock_steady() - leadership->trimmed_at < UNSURE_LIFE;
    if (!keep_unsure)
        leadership->trimmed_at = tt_clock_steady();
    tt_handover_sift(&leadership->held, watermarks, keep_unsure);
}

/* If nobody has led for long, what was held is too old to page anyone. */
static void take_over(struct tt_leadership *leadership, struct tt_watermarks watermarks) {
    const struct tt_transitions *held = &leadership->held;
    leadership->leading = true;
    leadership->inherited = leadership->watermarks = watermarks;
    leadership->dropped += tt_handover_sift(&leadership->held, watermarks, false);
    size_t stale = 0;
    for (int64_t oldest = tt_clock_wall() - leadership->settings.max_catch_up;
         stale < held->list.count && held->list.items[stale].time < oldest;)
        stale++;
    drop_oldest(leadership,
                tt_clock_steady() - leadership->led_at > leadership->settings.max_catch_up ? stale
                                                                                           : 0);
}

static void on_news(void *context, enum tt_lock_news news, struct tt_watermarks watermarks) {
    struct tt_leadership *leadership = context;
    if (news == TT_LOCK_HELD_ELSEWHERE) {
        trim(leadership, watermarks);
    } else if (news == TT_LOCK_RECORDED) {
        leadership->settings.deliver(leadership->settings.context, &leadership->recording);
        advance(leadership);
    } else {
        if (news == TT_LOCK_ACQUIRED)
            take_over(leadership, watermarks);
        if (news == TT_LOCK_LOST) {
            leadership->leading = false;
            tt_transitions_move(&leadership->held, &leadership->recording);
        }
        leadership->settings.on_lease(
            leadership->settings.context,
            news == TT_LOCK_UNUSABLE ? 0 : leadership->lock->lease(leadership->lock));
        advance(leadership);
    }
    leadership->led_at = tt_clock_steady();
}

struct tt_leadership *tt_leadership_new(const struct tt_leadership_settings *settings) {
    struct tt_leadership *leadership = tt_alloc(sizeof *leadership);
    leadership->settings = *settings;
    leadership->trimmed_at = leadership->led_at = tt_clock_steady();
    tt_buf_printable(&leadership->holder, tt_text_of(settings->copy));
    tt_buf_printf(&leadership->holder, " %d %" PRId64, (int)getpid(), tt_clock_wall());
    leadership->lock =
        settings->scheduler->lock(settings->client, tt_buf_string(&leadership->holder),
                                  (struct tt_lock_listener){on_news, leadership});
    tt_log(TT_INFO, "standing by as copy %s, until it holds the lock %s", settings->copy,
           leadership->lock->name);
    return leadership;
}

void tt_leadership_submit(struct tt_leadership *leadership, struct tt_transitions *transitions) {
    tt_transitions_move(&leadership->held, transitions);
    if (leadership->held.list.count > MAX_HELD)
        drop_oldest(leadership, leadership->held.list.count - MAX_HELD);
    advance(leadership);
}

bool tt_leadership_leads(const struct tt_leadership *leadership) {
    return leadership->leading && tt_clock_steady() < leadership->lock->lease(leadership->lock);
}

uint64_t tt_leadership_take_dropped(struct tt_leadership *leadership) {
    uint64_t dropped = leadership->dropped;
    leadership->dropped = 0;
    return dropped;
}

static bool is_idle(void *leadership) {
    return ((struct tt_leadership *)leadership)->recording.list.count == 0;
}

void tt_leadership_finish(struct tt_leadership *leadership) {
    tt_loop_until(leadership->settings.loop, is_idle, leadership, 2 * TT_SECOND);
}

void tt_leadership_free(struct tt_leadership *leadership) {
    if (!leadership)
        return;
    leadership->lock->close(leadership->lock);
    tt_transitions_free(&leadership->held);
    tt_transitions_free(&leadership->recording);
    tt_buf_free(&leadership->holder);
    free(leadership);
}
