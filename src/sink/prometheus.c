#include "sink/prometheus.h"

#include "sink/exposition.h"

#include <stdio.h>
#include <stdlib.h>

static void answer(void *context, struct tt_exchange *exchange) {
    struct tt_prometheus *p = context;
    int64_t now = tt_clock_steady();
    struct tt_scrape scrape =
        tt_scrapers_admit(&p->scrapers, &p->sink.table, exchange->client, now);
    exchange->content_type = "text/plain; version=0.0.4; charset=utf-8";
    tt_exposition_write(&p->sink.table, scrape, now, &exchange->body);
    if (p->save)
        p->save(p->context);
}

void tt_prometheus_resume(struct tt_prometheus *p, bool was_behind) {
    tt_scrapers_resume(&p->scrapers, &p->sink.table);
    /* Prometheus takes any fall for a restart from 0, so a total that is too low must go. */
    size_t restored = tt_table_count(&p->sink.table.series);
    TT_EACH (struct tt_series, series, &p->sink.table.series)
        if (was_behind || !tt_exposition_is_current(p->schema, series))
            tt_series_remove(&p->sink.table, series);
    size_t removed = restored - tt_table_count(&p->sink.table.series);
    if (removed)
        tt_log(TT_INFO, "%zu saved totals are no longer served, since %s", removed,
               was_behind ? "they are out of date" : "the options rename them or leave them out");
}

struct last_scrapes {
    const struct tt_prometheus *prometheus;
    int64_t since; /* a scraper that has not come since then is gone */
};

static bool is_all_read(void *context) {
    const struct last_scrapes *last = context;
    const struct tt_prometheus *p = last->prometheus;
    /* Our own counters are refreshed in each round, whether or not they have moved. */
    TT_EACH (const struct tt_series, series, &p->sink.table.series)
        if (series->metric->family == TT_SELF
                ? series->unread
                : !tt_scrapers_have_read(&p->scrapers, series, last->since))
            return false;
    return true;
}

void tt_prometheus_await_scrapes(struct tt_prometheus *p, struct event_base *loop, int64_t limit) {
    TT_EACH (struct tt_series, series, &p->sink.table.series)
        if (tt_metric_is_gauge(series->metric))
            tt_series_remove(&p->sink.table, series);
    struct last_scrapes last = {p, tt_clock_steady() - limit};
    if (!p->sink.table.has_reader)
        return;
    if (!is_all_read(&last))
        tt_log(TT_INFO, "waiting for the last counts to be scraped");
    if (!tt_loop_until(loop, is_all_read, &last, limit)) {
        tt_log(TT_WARN, "the last counts were not scraped within --scrape-wait");
        return;
    }
    /* If a later process got an earlier one's address, the rise between them would count again. */
    TT_EACH (struct tt_series, series, &p->sink.table.series)
        tt_series_remove(&p->sink.table, series);
    if (p->save)
        p->save(p->context);
}

static void destroy(struct tt_sink *sink) {
    struct tt_prometheus *p = (struct tt_prometheus *)sink;
    tt_shelf_free(&p->scrapers.shelf);
    free(p);
}

struct tt_prometheus *tt_prometheus_new(struct tt_router *router, const struct tt_address *address,
                                        struct tt_schema *schema, size_t max_series) {
    static const struct tt_sink_operations operations = {.free = destroy};
    struct tt_prometheus *p = tt_alloc(sizeof *p);
    p->sink.operations = &operations;
    p->sink.table.settings = (struct tt_series_settings){
        .cap = max_series, .cumulative = true, .name = tt_exposition_name, .context = schema};
    snprintf(p->sink.label, sizeof p->sink.label, "Prometheus at %s port %u", address->place,
             address->port);
    tt_router_add(router, "/metrics", answer, p);
    p->schema = schema;
    tt_scrapers_init(&p->scrapers, &p->sink.table);
    return p;
}
