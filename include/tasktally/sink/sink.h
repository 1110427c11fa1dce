/* What the daemon needs of an output. It adds points to the sink's series, then flushes. */
#ifndef TASKTALLY_SINK_SINK_H
#define TASKTALLY_SINK_SINK_H

#include "tasktally/core/cluster/transition.h"
#include "tasktally/core/metrics/schema.h"
#include "tasktally/core/metrics/series.h"
#include "tasktally/net/outage.h"

/* The first member of each sink. Operations that a sink has no use for are NULL. */
struct tt_sink {
    const struct tt_sink_operations *operations;
    struct tt_series_table table; /* unused if it has no `name` */
    char label[400];
    int64_t lease_ends; /* steady time; from then on only self.* goes out. 0 for never */
    uint64_t send_errors, dropped;
    const struct tt_outage *outage; /* NULL if it has no receiver to send to */
};

enum tt_announcement_kind {
    TT_ANNOUNCE_FAILURE,
    TT_ANNOUNCE_OPENED,
    TT_ANNOUNCE_ENDED,
    TT_ANNOUNCE_CHANGE
};

/* Something for people to read. Its texts are as users wrote them. */
struct tt_announcement {
    enum tt_announcement_kind kind;
    int64_t time;        /* or 0 for now */
    const char *subject; /* those of one subject are shown together */
    const char *title;
    const char *lines[2]; /* either may be NULL or empty */
    const char *message;  /* the scheduler's, which can hold secrets; or NULL */
};

struct tt_sink_operations {
    /* Starts sending what is due, without waiting. With `last`, one that is down retries now. */
    void (*flush)(struct tt_sink *sink, bool last);
    /* Nothing is left to send, or there is no point in waiting: then `error` says why. */
    bool (*settled)(struct tt_sink *sink, struct tt_error *error);
    /* A lifecycle transition with its detail. */
    void (*detail)(struct tt_sink *sink, const struct tt_transition *transition,
                   const struct tt_point *point);
    /* A problem that has opened or ended, or a change. The point gives its tags. */
    void (*announce)(struct tt_sink *sink, const struct tt_announcement *announcement,
                     const struct tt_point *point);
    /* Once each gauge round: NULL if all is well, or else what is not. */
    void (*report_health)(struct tt_sink *sink, const struct tt_point *self, const char *trouble);
    /* For `check`: tries the receiver with something that counts nothing. */
    void (*probe)(struct tt_sink *sink);
    void (*free)(struct tt_sink *sink);
};

/* What self.dropped gains if the series is given up. An amount such as CPU time is one count. */
uint64_t tt_sink_counts_in(const struct tt_series *series);

/* The next series to send. Those that this copy may no longer send are dropped on the way. */
struct tt_series *tt_sink_next(struct tt_sink *sink);
bool tt_sink_lease_ended(const struct tt_sink *sink);
bool tt_sink_is_settled(struct tt_sink *sink, struct tt_error *error);
void tt_sink_free(struct tt_sink *sink);

#endif
