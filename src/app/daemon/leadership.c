/* Which of two copies sends, with --ha. Then only one scheduler is watched. */
#include "app/daemon/daemon.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_HELD = 400000 };

/* By then a living leader has listed whatever a standby is unsure of. */
#define UNSURE_LIFE (10 * TT_MINUTE)

/* A standby that has no news of the lock for this long may have missed a time without a leader. */
#define NEWS_LIFE (10 * TT_SECOND)

/*
 * A copy that has just started knows nothing of what happened just before. It leaves a free lock
 * for this long to any standby that has been watching, which looks at the lock every second.
 */
#define WARM_UP (3 * TT_SECOND)

/* After a crash, the lock comes free only when the scheduler expires it, which takes up to 35 s. */
#define WARM_UP_AFTER_CRASH (45 * TT_SECOND)

/*
 * A record that is confirmed only after the lease has ended is sent by neither copy. So none is
 * begun this near the end; its counts wait for a renewal, or are left to the next leader.
 */
#define LEAST_LEASE_TO_RECORD (3 * TT_SECOND)

/* While a source is not in sync, what it finds can be from any time since it last was. */
#define DISORDER_OUT_OF_SYNC TT_MINUTE

/* Beyond the disorder, a copy that stops waits for a flush, a record and a read of the lock. */
#define LINGER_SLACK (4 * TT_SECOND)

struct tt_leadership {
    struct tt_daemon *daemon;
    struct tt_lock *lock;
    struct tt_buf holder; /* the name of this copy, and then what tells its processes apart */
    size_t name_len;
    int64_t started_at;
    bool leading;
    int64_t led_at;                    /* when some copy was last known to lead */
    int64_t unled_since;               /* as tt_leadership_unled_since gives it */
    int64_t followed_since;            /* since when another copy has surely led without a break */
    int64_t submitted_at, unsynced_at; /* the latest submission, and the latest out of sync */
    int64_t stopped_at;

    struct tt_transitions held;      /* waiting for this copy to lead, or for the next record */
    struct tt_transitions recording; /* covered by the record that is under way */
    bool is_recording, must_record;

    struct tt_watermarks inherited;  /* what earlier leaders sent; for a standby, the last read */
    struct tt_watermarks watermarks; /* those, and what this copy has sent */
    struct tt_watermarks seen;       /* all that this copy has counted in the present history */
    /* The versions over which this copy has surely moved the watermark of changes. */
    struct term {
        uint64_t from, to;
    } term, last_term;
    uint32_t history;
    bool doubts_watermarks; /* the lock may still have those of an earlier history */
};

/*
 * A watermark says that all below it has been sent. Where counts come out of order, it may pass one
 * only when those with lower versions have had time to come too.
 */
static int64_t in_order_until(const struct tt_leadership *leadership) {
    int64_t disorder = leadership->lock->disorder;
    if (disorder && leadership->submitted_at - leadership->unsynced_at < disorder)
        disorder = DISORDER_OUT_OF_SYNC;
    return leadership->submitted_at - disorder;
}

static void advance(struct tt_leadership *leadership) {
    if (!leadership->leading || leadership->is_recording ||
        leadership->lock->lease(leadership->lock) - tt_clock_steady() < LEAST_LEASE_TO_RECORD)
        return;
    leadership->daemon->dropped +=
        tt_handover_sift(&leadership->held, leadership->inherited, TT_KEEP_NO_UNSURE);
    tt_handover_cover(&leadership->watermarks, &leadership->held, in_order_until(leadership));
    tt_handover_take_covered(&leadership->recording, &leadership->held, leadership->watermarks);
    if (!leadership->recording.list.count && !leadership->must_record)
        return;
    leadership->is_recording = true;
    leadership->must_record = false;
    leadership->lock->record(leadership->lock, leadership->watermarks,
                             leadership->recording.list.count);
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
    leadership->daemon->dropped += count;
}

static bool is_past(struct tt_watermarks a, struct tt_watermarks b) {
    return a.of[TT_LANE_CHANGES] > b.of[TT_LANE_CHANGES] ||
           a.of[TT_LANE_ABSENCES] > b.of[TT_LANE_ABSENCES];
}

/* Watermarks only rise, unless a snapshot is restored. They then say nothing of what is held. */
static void read_watermarks(struct tt_leadership *leadership, struct tt_watermarks watermarks) {
    if (is_past(leadership->inherited, watermarks))
        drop_oldest(leadership, leadership->held.list.count);
    if (watermarks.of[TT_LANE_CHANGES] < leadership->last_term.to)
        leadership->last_term = (struct term){0};
    leadership->inherited = watermarks;
    leadership->doubts_watermarks &= is_past(watermarks, leadership->seen);
}

static bool is_former_self(const struct tt_leadership *leadership, struct tt_text holder) {
    size_t name_and_space = leadership->name_len + 1;
    return holder.len > name_and_space &&
           memcmp(holder.data, leadership->holder.data, name_and_space) == 0 &&
           !tt_text_equal(holder, tt_buf_text(&leadership->holder));
}

static bool is_warm(const struct tt_leadership *leadership, int64_t warm_up) {
    const struct tt_source *source = leadership->daemon->app.watched->source;
    return source && source->health.surveyed && source->health.connected &&
           tt_clock_steady() - source->health.surveyed_at >= warm_up;
}

static bool wants_lock(void *context, bool is_new, struct tt_text holder) {
    const struct tt_leadership *leadership = context;
    if (is_former_self(leadership, holder) &&
        tt_clock_steady() - leadership->started_at < WARM_UP_AFTER_CRASH)
        return false;
    return is_warm(leadership, is_new ? 0 : WARM_UP);
}

/*
 * What is unsure goes only once a living leader has had time to send it. Until then it stays, so
 * that it counts as dropped if this copy takes over. The lock of a dead leader still reads as held,
 * so only a copy that keeps trying for it knows that the leader lives.
 */
static void trim(struct tt_leadership *leadership) {
    int64_t now = tt_clock_steady(), oldest = now - UNSURE_LIFE;
    if (now - leadership->led_at > NEWS_LIFE || !is_warm(leadership, WARM_UP))
        leadership->followed_since = now;
    tt_handover_sift(&leadership->held, leadership->inherited,
                     leadership->followed_since < oldest ? oldest : INT64_MIN);
}

/* Left as they are, an earlier history's watermarks would hide all until the index caught up. */
static void discard_watermarks(struct tt_leadership *leadership) {
    leadership->inherited = leadership->watermarks = (struct tt_watermarks){0};
    leadership->term = leadership->last_term = (struct term){0};
    leadership->doubts_watermarks = false;
    leadership->must_record = true;
}

static void take_over(struct tt_leadership *leadership, struct tt_watermarks watermarks) {
    const struct tt_transitions *held = &leadership->held;
    const struct tt_lock *lock = leadership->lock;
    for (int lane = 0; lane < TT_LANES; lane++)
        if (watermarks.of[lane] == TT_WATERMARK_UNKNOWN) {
            watermarks.of[lane] = TT_MAX(leadership->seen.of[lane], leadership->inherited.of[lane]);
            leadership->must_record = true;
        }
    read_watermarks(leadership, watermarks);
    leadership->leading = true;
    leadership->watermarks = watermarks;
    leadership->term =
        (struct term){watermarks.of[TT_LANE_CHANGES], watermarks.of[TT_LANE_CHANGES]};
    bool impossible = watermarks.of[TT_LANE_CHANGES] >
                      TT_MAX(lock->version, leadership->seen.of[TT_LANE_CHANGES]);
    if (!lock->guessed && (impossible || leadership->doubts_watermarks))
        discard_watermarks(leadership);
    size_t before = held->list.count;
    uint64_t unsure = tt_handover_sift(&leadership->held, leadership->inherited, TT_KEEP_NO_UNSURE);
    leadership->daemon->dropped += lock->guessed ? before - held->list.count : unsure;
    if (lock->unconfirmed)
        tt_log(TT_WARN, "the last leader vanished, so the counts of its last seconds may be lost");
    leadership->daemon->dropped += lock->unconfirmed;
    /* A living leader would have recorded the counts that are still held. */
    leadership->unled_since =
        held->list.count ? held->list.items[0].held_since + lock->disorder : 0;
    /* If nobody has led for long, what was held is too old to page anyone. */
    int64_t oldest = tt_clock_steady() - leadership->daemon->options->watch.max_catch_up;
    size_t stale = 0;
    while (leadership->led_at < oldest && stale < held->list.count &&
           held->list.items[stale].held_since < oldest)
        stale++;
    drop_oldest(leadership, stale);
}

/*
 * If the write has arrived, the next leader takes its counts as sent, and only this copy knows
 * better. It may never learn whether the write did arrive, so it assumes the worst.
 */
static void admit_unconfirmed(struct tt_leadership *leadership) {
    size_t count = leadership->recording.list.count;
    if (count)
        tt_log(TT_WARN,
               "the lock did not confirm a flush in time, so neither copy may send its %zu count%s",
               count, count == 1 ? "" : "s");
    leadership->daemon->dropped += count;
}

/*
 * A leader's watermark passes the changes that its stream misses. If it finds them only after its
 * term, every copy takes them as sent, and again only this one knows better.
 */
static void admit_missed(struct tt_leadership *leadership, struct tt_transitions *found) {
    struct term term = leadership->last_term;
    uint64_t count = tt_handover_remove_between(found, term.from, term.to);
    if (count)
        tt_log(TT_WARN,
               "%" PRIu64 " count%s that the stream had missed %s found only after this copy "
               "stopped leading, and cannot be sent",
               count, count == 1 ? "" : "s", count == 1 ? "was" : "were");
    leadership->daemon->dropped += count;
}

static void step_down(struct tt_leadership *leadership) {
    admit_unconfirmed(leadership);
    leadership->last_term = leadership->term;
    admit_missed(leadership, &leadership->held);
    leadership->leading = leadership->is_recording = false;
    leadership->followed_since = tt_clock_steady();
    /* They are older than those held, and can still be sent if the write never arrived. */
    tt_transitions_move(&leadership->recording, &leadership->held);
    tt_transitions_move(&leadership->held, &leadership->recording);
}

static void set_lease(struct tt_daemon *daemon, int64_t lease_ends) {
    for (size_t i = 0; i < daemon->app.outputs.sinks.count; i++)
        daemon->app.outputs.sinks.items[i]->lease_ends = lease_ends;
    if (daemon->leadership && !daemon->stopping && tt_daemon_leads(daemon) != daemon->was_leading)
        tt_timer_set(daemon->gauge_timer, 0);
}

static void on_news(void *context, enum tt_lock_news news, struct tt_watermarks watermarks) {
    struct tt_leadership *leadership = context;
    struct tt_daemon *daemon = leadership->daemon;
    if (news == TT_LOCK_HELD_ELSEWHERE) {
        read_watermarks(leadership, watermarks);
        trim(leadership);
    } else if (news == TT_LOCK_RECORDED) {
        leadership->is_recording = false;
        if (!leadership->must_record) /* else they were discarded meanwhile */
            leadership->term.to = watermarks.of[TT_LANE_CHANGES];
        tt_outputs_count(&daemon->app.outputs, tt_tracker_directory(daemon->app.watched->tracker),
                         &leadership->recording);
        tt_daemon_commit_and_send(daemon, true);
    } else if (news == TT_LOCK_UNUSABLE) {
        daemon->status = TT_EXIT_FAILURE;
        tt_loop_stop(daemon->app.loop);
    } else {
        if (news == TT_LOCK_ACQUIRED)
            take_over(leadership, watermarks);
        if (news == TT_LOCK_LOST)
            step_down(leadership);
        set_lease(daemon, leadership->lock->lease(leadership->lock));
    }
    advance(leadership);
    leadership->led_at = tt_clock_steady();
}

/* Where a scheduler runs the copies, its index for each outlasts restarts, as the series should. */
static const char *name_this_copy(struct tt_daemon *daemon) {
    const char *variable = daemon->app.watched->scheduler->task_index_variable;
    const char *index = variable ? getenv(variable) : NULL;
    return tt_options_keep(
        daemon->options,
        tt_format("%s-%ld", daemon->host, index ? strtol(index, NULL, 10) : (long)getpid()));
}

struct tt_leadership *tt_leadership_new(struct tt_daemon *daemon) {
    const struct tt_watched *watched = daemon->app.watched;
    struct tt_options *options = daemon->options;
    if (!options->copy)
        options->copy = name_this_copy(daemon);
    set_lease(daemon, 1); /* long past, so nothing is sent yet */
    struct tt_leadership *leadership = tt_alloc(sizeof *leadership);
    leadership->daemon = daemon;
    leadership->started_at = leadership->followed_since = leadership->led_at = tt_clock_steady();
    tt_buf_printable(&leadership->holder, tt_text_of(options->copy));
    leadership->name_len = leadership->holder.len;
    tt_buf_printf(&leadership->holder, " %d %" PRId64, (int)getpid(), tt_clock_wall());
    leadership->lock =
        watched->scheduler->lock(watched->client, tt_buf_string(&leadership->holder),
                                 (struct tt_lock_listener){on_news, wants_lock, leadership});
    tt_log(TT_INFO, "standing by as copy %s, until it holds the lock %s", options->copy,
           leadership->lock->name);
    return leadership;
}

/* Positions from two histories cannot be compared, so nobody can tell whether these were sent. */
static void begin_history(struct tt_leadership *leadership, uint32_t history) {
    const struct tt_transitions *held = &leadership->held;
    size_t old = 0;
    while (old < held->list.count && held->list.items[old].position.history != history)
        old++;
    drop_oldest(leadership, old);
    leadership->history = history;
    leadership->seen = leadership->inherited = (struct tt_watermarks){0};
    leadership->term = leadership->last_term = (struct term){0};
    leadership->doubts_watermarks = true;
    if (leadership->leading)
        discard_watermarks(leadership);
    tt_handover_cover(&leadership->seen, held, INT64_MAX);
}

void tt_leadership_submit(struct tt_leadership *leadership, struct tt_tracker *tracker) {
    struct tt_transitions *transitions = tt_tracker_pending(tracker);
    uint32_t history = tt_tracker_history(tracker);
    const struct tt_source *source = leadership->daemon->app.watched->source;
    int64_t now = leadership->submitted_at = tt_clock_steady();
    if (!source || !source->health.synced)
        leadership->unsynced_at = now;
    for (size_t i = 0; i < transitions->list.count; i++)
        transitions->list.items[i].held_since = now;
    tt_handover_cover(&leadership->seen, transitions, now);
    if (history == leadership->history)
        admit_missed(leadership, transitions);
    tt_transitions_move(&leadership->held, transitions);
    if (history != leadership->history)
        begin_history(leadership, history);
    if (leadership->held.list.count > MAX_HELD)
        drop_oldest(leadership, leadership->held.list.count - MAX_HELD);
    advance(leadership);
}

int64_t tt_leadership_unled_since(const struct tt_leadership *leadership) {
    return leadership ? leadership->unled_since : 0;
}

bool tt_daemon_leads(const struct tt_daemon *daemon) {
    const struct tt_leadership *leadership = daemon->leadership;
    return !leadership ||
           (leadership->leading && tt_clock_steady() < leadership->lock->lease(leadership->lock));
}

static bool has_passed_stop(void *context) {
    struct tt_leadership *leadership = context;
    const struct tt_transitions *held = &leadership->held;
    return !held->list.count || held->list.items[0].held_since > leadership->stopped_at;
}

/*
 * The state file takes what is held as counted, so someone must send that before this copy goes.
 * The source reads on meanwhile, to put it in order. What it finds stays out of the state file,
 * and is left to the other copy, or to this one's next process.
 */
void tt_leadership_linger(struct tt_leadership *leadership) {
    struct tt_daemon *daemon = leadership->daemon;
    if (!leadership->lock->disorder)
        return;
    tt_daemon_flush(daemon);
    daemon->has_saved_last = true;
    leadership->stopped_at = tt_clock_steady();
    int64_t deadline = leadership->stopped_at + leadership->lock->disorder + LINGER_SLACK;
    while (tt_clock_steady() < deadline &&
           !tt_loop_until(daemon->app.loop, has_passed_stop, leadership, TT_SECOND))
        tt_daemon_flush(daemon);
}

static bool is_idle(void *leadership) {
    return !((struct tt_leadership *)leadership)->is_recording;
}

void tt_leadership_finish(struct tt_leadership *leadership) {
    tt_loop_until(leadership->daemon->app.loop, is_idle, leadership, 2 * TT_SECOND);
}

void tt_leadership_free(struct tt_leadership *leadership) {
    if (!leadership)
        return;
    leadership->leading = false; /* a record under way may still end, but no other begins */
    leadership->lock->close(leadership->lock);
    admit_unconfirmed(leadership);
    tt_transitions_free(&leadership->held);
    tt_transitions_free(&leadership->recording);
    tt_buf_free(&leadership->holder);
    free(leadership);
}
