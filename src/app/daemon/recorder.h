/*
 * Joins the daemon to the history. recorder.c takes the turns and records changes and gaps,
 * incidents.c records the problems, and events.c tells Datadog of both problems and changes.
 */
#ifndef TASKTALLY_APP_DAEMON_RECORDER_H
#define TASKTALLY_APP_DAEMON_RECORDER_H

#include "app/daemon/daemon.h"
#include "tasktally/store/history.h"

/* What the recorder knows of one cluster. Its times are wall times. */
struct tt_recorded {
    struct tt_recorder *recorder;
    struct tt_watched *watched;
    struct tt_table incidents;
    uint32_t round;                /* of the judge, which is being recorded or has been */
    size_t next_closed, next_open; /* how far that has come */
    int64_t seen_until;            /* when it was last known to be in full view */
    struct tt_gap {
        int64_t since, until; /* `until` is 0 while it lasts */
        bool was_down;        /* rather than blind */
    } gap;                    /* the latest */
    int64_t unreadable_until; /* of the latest gap that its source has reported */
    int64_t first_round_at;   /* of the first recorded round that saw all of it, or 0 */
    int64_t led_at;           /* of the first such round since this copy has led, or 0 */
};

struct tt_recorder {
    struct tt_daemon *daemon;
    struct tt_history *history;
    struct tt_timer *timer;
    struct tt_recorded clusters[TT_MAX_SCHEDULERS];
    size_t cluster_count;
    bool is_in_round; /* the latest round has problems that are yet to be recorded */
    bool is_behind;   /* the history has more to write */
    bool is_in_file;
    bool inherits;      /* the history holds whatever has been announced before this start */
    int64_t flushed_at; /* steady time */
    TT_VECTOR(struct tt_held_event {
        json_t *entry;
        const struct tt_recorded *cluster;
        int64_t made_at;  /* steady time */
        bool is_doubtful; /* another process may have sent it */
    }) events;
};

/* Takes up the problems that an earlier process left open. */
void tt_incidents_recall(struct tt_recorder *recorder);

/* Records the latest round's problems until that steady time. True once all are recorded. */
bool tt_incidents_record(struct tt_recorded *cluster, const struct tt_scene *scene,
                         int64_t deadline);

/* Puts the open ones into a history that has lost them. */
void tt_incidents_repeat(struct tt_recorded *cluster);
void tt_incidents_free(struct tt_recorded *cluster);

/* Holds a copy of an entry for tt_recorder_send_events. `time` is when it began, or ended. */
void tt_events_add(struct tt_recorded *cluster, json_t *entry, int64_t time);
void tt_events_free(struct tt_recorder *recorder);

/* NULL if the entry has no such member. */
static inline const char *tt_entry_text(const json_t *entry, const char *member) {
    return json_string_value(json_object_get(entry, member));
}

/* 0 if it has none. */
static inline int64_t tt_entry_time(const json_t *entry, const char *member) {
    int64_t time = 0;
    tt_time_parse(tt_text_of(tt_entry_text(entry, member)), &time);
    return time;
}

static inline void tt_entry_set_time(json_t *entry, const char *member, int64_t time) {
    json_object_set_new(entry, member, json_string(tt_time_format(time).text));
}

/* The cluster that an entry is of, or NULL if that is no longer watched. */
struct tt_recorded *tt_recorder_cluster_of(struct tt_recorder *recorder, const json_t *entry);

#endif
