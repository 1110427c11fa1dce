#include "sink/prometheus.h"

#include "sink/exposition.h"

#include <stdio.h>
#include <stdlib.h>

enum { MAX_SCRAPERS = 32 };

/* Each scraper must get its own first zero: a look with curl must not use up Prometheus's. */
struct scraper {
    struct tt_entry entry;
    uint64_t last_scrape;
};

struct prometheus {
    struct tt_sink sink;
    struct tt_table scrapers; /* the least recent first */
    uint64_t scrapes;
};

static void scrape(struct prometheus *p, const char *client, struct tt_buf *body) {
    struct scraper *scraper = tt_table_find(&p->scrapers, tt_text_of(client));
    uint64_t known_up_to = scraper ? scraper->last_scrape : p->scrapes;
    if (scraper || tt_table_count(&p->scrapers) == MAX_SCRAPERS)
        tt_table_remove(&p->scrapers, scraper ? (void *)scraper : p->scrapers.head);
    scraper = tt_table_add(&p->scrapers, tt_text_of(client), sizeof *scraper);
    scraper->last_scrape = ++p->scrapes;
    tt_exposition_write(&p->sink.table, p->scrapes, known_up_to, body);
}

static void answer(void *context, struct tt_exchange *exchange) {
    exchange->content_type = "text/plain; version=0.0.4; charset=utf-8";
    scrape(context, exchange->client, &exchange->body);
}

static void destroy(struct tt_sink *sink) {
    struct prometheus *p = (struct prometheus *)sink;
    tt_table_clear(&p->scrapers);
    free(p);
}

struct tt_sink *tt_prometheus_new(struct tt_router *router, const struct tt_address *address,
                                  struct tt_schema *schema, size_t max_series) {
    static const struct tt_sink_operations operations = {.free = destroy};
    struct prometheus *p = tt_alloc(sizeof *p);
    p->sink.operations = &operations;
    p->sink.table.settings = (struct tt_series_settings){
        .cap = max_series, .cumulative = true, .name = tt_exposition_name, .context = schema};
    snprintf(p->sink.label, sizeof p->sink.label, "Prometheus at %s port %u", address->place,
             address->port);
    tt_router_add(router, "/metrics", answer, p);
    p->scrapes = TT_SCRAPED_BEFORE_START;
    return &p->sink;
}
