/* Keeps running totals, and serves them at /metrics. */
#ifndef TASKTALLY_SINK_PROMETHEUS_H
#define TASKTALLY_SINK_PROMETHEUS_H

#include "net/router.h"
#include "sink/sink.h"

/* Totals that the store restores count as shown before any scrape of this process. */
enum { TT_SCRAPED_BEFORE_START = 1 };

/* `address` is where the router is served, for the log. */
struct tt_sink *tt_prometheus_new(struct tt_router *router, const struct tt_address *address,
                                  struct tt_schema *schema, size_t max_series);

#endif
