#include "sink/scrapers.h"

#include "tasktally/base/clock.h"

enum { MAX_SCRAPERS = 32 };

/* A scraper that was running all along finds a new process within this time. */
#define FIRST_SCRAPE_WITHIN (5 * TT_MINUTE)

struct scraper {
    struct tt_saved saved; /* keyed by client */
    int64_t shown;         /* the serial of the newest counter that it was shown */
    /* Of its latest scrape of this process, if any. These are not saved. */
    int64_t scraped_at;
    uint64_t known_up_to;
};

static const struct tt_row_type scraper_type = TT_ROW_TYPE("scraper", struct scraper, shown);

static const char *const people[] = {"curl/", "wget", "httpie", "mozilla/", "powershell", NULL};
static const char *const collectors[] = {"prom",      "agent",    "alloy", "otel",
                                         "telemetry", "telegraf", NULL};

static bool names_any(const char *client, const char *const *words) {
    for (; *words; words++)
        if (strcasestr(client, *words))
            return true;
    return false;
}

static bool is_collector(const struct scraper *scraper) {
    return names_any(tt_table_key(scraper).data, collectors);
}

static uint64_t newest_shown(const struct tt_scrapers *scrapers, bool only_to_collectors) {
    uint64_t newest = 0;
    TT_EACH (const struct scraper, scraper, &scrapers->known->table)
        if (!only_to_collectors || is_collector(scraper))
            newest = TT_MAX(newest, (uint64_t)scraper->shown);
    return newest;
}

void tt_scrapers_init(struct tt_scrapers *scrapers, struct tt_series_table *totals) {
    *scrapers =
        (struct tt_scrapers){.shelf.journal = &totals->journal, .started_at = tt_clock_steady()};
    scrapers->known = tt_shelf_open(&scrapers->shelf, &scraper_type);
}

void tt_scrapers_resume(struct tt_scrapers *scrapers, struct tt_series_table *totals) {
    totals->last_serial = TT_MAX(totals->last_serial, newest_shown(scrapers, false));
    totals->has_reader = scrapers->known->table.head != NULL;
    scrapers->restored_up_to = totals->last_serial;
}

/* The one that is furthest behind goes, but no collector for the sake of a passing script. */
static void make_room(struct tt_scrapers *scrapers) {
    if (tt_table_count(&scrapers->known->table) < MAX_SCRAPERS)
        return;
    struct scraper *least = (struct scraper *)scrapers->known->table.head;
    TT_EACH (struct scraper, scraper, &scrapers->known->table)
        if (is_collector(scraper) == is_collector(least) ? scraper->shown < least->shown
                                                         : is_collector(least))
            least = scraper;
    tt_saved_remove(least);
}

/*
 * A collector that is new to us may be an old one at a new address, so it gets no 0 for what any
 * collector has seen. Just after a start, though, it cannot have seen this process's counters.
 */
static struct tt_scrape first_scrape(struct tt_scrapers *scrapers, int64_t now) {
    uint64_t known = newest_shown(scrapers, true);
    if (now - scrapers->started_at < FIRST_SCRAPE_WITHIN)
        known = TT_MIN(known, scrapers->restored_up_to);
    /* To a new Prometheus, what happened long ago must not look like news. */
    return (struct tt_scrape){.known_up_to = known, .news_since = now - TT_HOUR};
}

struct tt_scrape tt_scrapers_admit(struct tt_scrapers *scrapers, struct tt_series_table *totals,
                                   const char *client, int64_t now) {
    struct tt_scrape scrape = {.known_up_to = UINT64_MAX, .news_since = INT64_MIN};
    scrape.by_person = names_any(client, people);
    if (scrape.by_person)
        return scrape;
    struct scraper *scraper = tt_table_find(&scrapers->known->table, tt_text_of(client));
    if (scraper)
        scrape.known_up_to = (uint64_t)scraper->shown;
    else if (names_any(client, collectors))
        scrape = first_scrape(scrapers, now);
    if (!scraper)
        make_room(scrapers);
    scraper = tt_rows_ensure(scrapers->known, tt_text_of(client));
    scraper->shown = (int64_t)totals->last_serial;
    scraper->scraped_at = now;
    scraper->known_up_to = scrape.known_up_to;
    tt_saved_update(scraper);
    totals->has_reader = true;
    return scrape;
}

bool tt_scrapers_have_read(const struct tt_scrapers *scrapers, const struct tt_series *series,
                           int64_t since) {
    TT_EACH (const struct scraper, scraper, &scrapers->known->table)
        if (scraper->scraped_at > TT_MAX(since, 0) &&
            (scraper->scraped_at < series->active_at || scraper->known_up_to < series->serial))
            return false;
    return !series->unread;
}
