/* The text of StatsD lines, in each dialect. Nothing here knows of sockets. */
#ifndef TASKTALLY_SINK_DIALECT_H
#define TASKTALLY_SINK_DIALECT_H

#include "sink/template.h"
#include "tasktally/sink/sink.h"

enum tt_dialect_id { TT_DOGSTATSD, TT_PLAIN_STATSD, TT_GRAPHITE, TT_TELEGRAF };

/* In the order of the enum, with NULL last. */
extern const char *const tt_dialect_names[];

/*
 * Asks Datadog's Agent not to add the tags of tasktally's own container. Older Agents skip a field
 * that they do not know, but refuse a metric with more than four.
 */
#define TT_HIDE_ORIGIN "|card:none"

struct tt_dialect {
    enum tt_dialect_id id;
    const struct tt_schema *schema;
    struct tt_templates *templates;
    const char *origin_field; /* TT_HIDE_ORIGIN, or NULL */
};

/* The `name` of a series table, given the dialect. The key is what precedes the value, a NUL, and
 * what follows the type. */
void tt_dialect_name(void *context, const struct tt_point *point, struct tt_buf *key);

/* One value of a series. It can be two lines, which must share a packet. */
void tt_dialect_line(const struct tt_dialect *dialect, const struct tt_series *series, double value,
                     struct tt_buf *out);

/* These two are DogStatsD's own. */
void tt_dialect_event(struct tt_dialect *dialect, const struct tt_announcement *announcement,
                      const struct tt_point *point, bool with_message, struct tt_buf *out);
void tt_dialect_check(struct tt_dialect *dialect, const struct tt_point *self, const char *trouble,
                      struct tt_buf *out);

#endif
