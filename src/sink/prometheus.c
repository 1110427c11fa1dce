#include "sink/prometheus.h"

#include "net/server.h"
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
    struct tt_prometheus_settings settings;
    struct tt_server *server;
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
    struct prometheus *p = context;
    if (strcmp(exchange->path, "/metrics") == 0) {
        exchange->content_type = "text/plain; version=0.0.4; charset=utf-8";
        scrape(p, exchange->client, &exchange->body);
    } else if (strcmp(exchange->path, "/healthz") == 0) {
        tt_buf_puts(&exchange->body, "ok\n");
    } else if (strcmp(exchange->path, "/readyz") == 0) {
        const char *trouble = p->settings.trouble(p->settings.context);
        exchange->status = trouble ? 503 : 200;
        tt_buf_printf(&exchange->body, "%s\n", trouble ? trouble : "ok");
    } else {
        exchange->status = 404;
        tt_buf_puts(&exchange->body, "not found; there are /metrics, /healthz and /readyz\n");
    }
}

static void destroy(struct tt_sink *sink) {
    struct prometheus *p = (struct prometheus *)sink;
    tt_server_free(p->server);
    tt_table_clear(&p->scrapers);
    free(p);
}

struct tt_sink *tt_prometheus_new(struct event_base *loop, struct tt_schema *schema,
                                  const struct tt_prometheus_settings *settings,
                                  struct tt_error *error) {
    static const struct tt_sink_operations operations = {.free = destroy};
    struct prometheus *p = tt_alloc(sizeof *p);
    p->server = tt_server_new(loop, &settings->address, answer, p, error);
    if (!p->server) {
        free(p);
        return NULL;
    }
    p->sink.operations = &operations;
    p->sink.table.settings = (struct tt_series_settings){.cap = settings->max_series,
                                                         .cumulative = true,
                                                         .name = tt_exposition_name,
                                                         .context = schema};
    snprintf(p->sink.label, sizeof p->sink.label, "Prometheus at %s port %u",
             settings->address.place, settings->address.port);
    p->settings = *settings;
    p->scrapes = TT_SCRAPED_BEFORE_START;
    return &p->sink;
}
