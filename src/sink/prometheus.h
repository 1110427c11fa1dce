/* Keeps running totals, and serves them at /metrics. */
#ifndef TASKTALLY_SINK_PROMETHEUS_H
#define TASKTALLY_SINK_PROMETHEUS_H

#include "net/router.h"
#include "sink/scrapers.h"
#include "tasktally/sink/sink.h"

struct tt_prometheus {
    struct tt_sink sink;
    struct tt_schema *schema;
    struct tt_scrapers scrapers; /* the store keeps their shelf beside the totals */
    void (*save)(void *context); /* if set, it commits both before each reply */
    void *context;
};

/* `address` is where the router is served, for the log. */
struct tt_prometheus *tt_prometheus_new(struct tt_router *router, const struct tt_address *address,
                                        struct tt_schema *schema, size_t max_series);

/* Call once the store is loaded. If it `was_behind`, its totals are lower than some served. */
void tt_prometheus_resume(struct tt_prometheus *p, bool was_behind);

/*
 * For a process that has stopped counting. It serves its totals, and no longer its gauges, until
 * every scraper has them, or for `limit` at most. It does not wait if nothing ever scraped.
 * Totals that they all have are not left to the next process.
 */
void tt_prometheus_await_scrapes(struct tt_prometheus *p, struct event_base *loop, int64_t limit);

#endif
