/* Serves /metrics, /healthz and /readyz. */
#ifndef TASKTALLY_SINK_PROMETHEUS_H
#define TASKTALLY_SINK_PROMETHEUS_H

#include "net/address.h"
#include "net/loop.h"
#include "sink/sink.h"

struct tt_prometheus_settings {
    struct tt_address address;
    size_t max_series;
    /* NULL when ready, or else why not. */
    const char *(*trouble)(void *context);
    void *context;
};

/* Totals that the store restores count as shown before any scrape of this process. */
enum { TT_SCRAPED_BEFORE_START = 1 };

struct tt_sink *tt_prometheus_new(struct event_base *loop, struct tt_schema *schema,
                                  const struct tt_prometheus_settings *settings,
                                  struct tt_error *error);

#endif
