/* Prometheus's text format. */
#ifndef TASKTALLY_SINK_EXPOSITION_H
#define TASKTALLY_SINK_EXPOSITION_H

#include "core/metrics/schema.h"
#include "core/metrics/series.h"

/* The `name` of a series table, given the schema. The key is the sample's name and labels. */
void tt_exposition_name(void *context, const struct tt_point *point, struct tt_buf *key);

/*
 * Writes all series for scrape number `scrape`. Counters first shown after scrape `known_up_to`
 * read 0 this once, since increase() cannot see what a series is born with.
 */
void tt_exposition_write(struct tt_series_table *table, uint64_t scrape, uint64_t known_up_to,
                         struct tt_buf *out);

#endif
