/*
 * Who has scraped, and which counters each has been shown.
 *
 * Prometheus's increase() cannot see the value that a series is born with. So each scraper is shown
 * a new counter as 0 once, and its true value from the next scrape on. Showing 0 to a scraper that
 * has already seen the value would count it twice, so what each has seen outlasts a restart.
 */
#ifndef TASKTALLY_SINK_SCRAPERS_H
#define TASKTALLY_SINK_SCRAPERS_H

#include "tasktally/core/metrics/series.h"
#include "tasktally/core/saved/shelf.h"

struct tt_scrapers {
    struct tt_shelf shelf;
    struct tt_rows *known;
    int64_t started_at;
    uint64_t restored_up_to; /* the counters up to this serial are from an earlier process */
};

/* What one scrape is to be shown. */
struct tt_scrape {
    bool by_person;
    /* A counter reads 0 if its serial is past this, and it has moved since that steady time. */
    uint64_t known_up_to;
    int64_t news_since;
};

/* Free their shelf when done. */
void tt_scrapers_init(struct tt_scrapers *scrapers, struct tt_series_table *totals);

/* After the state file has been loaded. */
void tt_scrapers_resume(struct tt_scrapers *scrapers, struct tt_series_table *totals);

/* Records that the client, given as "ADDRESS USER-AGENT", is being shown all the totals. */
struct tt_scrape tt_scrapers_admit(struct tt_scrapers *scrapers, struct tt_series_table *totals,
                                   const char *client, int64_t now);

/* Whether some scraper has the counter's true value, and so has each that scraped after `since`. */
bool tt_scrapers_have_read(const struct tt_scrapers *scrapers, const struct tt_series *series,
                           int64_t since);

#endif
