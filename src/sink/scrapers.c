#include "sink/scrapers.h"

#include "base/clock.h"

enum { MAX_SCRAPERS = 32 };

/* A scraper that was running all along finds a new process within this time. */
#define FIRST_SCRAPE_WITHIN (5 * TT_MINUTE)

/* The state file holds these words. */
static const char collector[] = "collector", other_client[] = "client";

static const char *const people[] = {"curl/", "wget", "httpie", "mozilla/", "powershell", NULL};
static const char *const collectors[] = {"prom",      "agent",    "alloy", "otel",
                                         "telemetry", "telegraf", NULL};

static bool names_any(const char *client, const char *const *words) {
    for (; *words; words++)
        if (strcasestr(client, *words))
            return true;
    return false;
}

static uint64_t newest_shown(struct tt_scrapers *scrapers, const char *topic) {
    uint64_t newest = 0;
    TT_EACH (struct tt_kv_pair, pair, &scrapers->shown.table)
        if (tt_kv_is_about(pair, topic))
            newest = TT_MAX(newest, (uint64_t)pair->value);
    return newest;
}

void tt_scrapers_resume(struct tt_scrapers *scrapers, struct tt_series_table *totals) {
    uint64_t shown =
        TT_MAX(newest_shown(scrapers, collector), newest_shown(scrapers, other_client));
    totals->last_serial = TT_MAX(totals->last_serial, shown);
    totals->has_reader = scrapers->shown.table.head != NULL;
    scrapers->restored_up_to = totals->last_serial;
}

/* The one that is furthest behind goes, but no collector for the sake of a passing script. */
static void make_room(struct tt_scrapers *scrapers) {
    if (tt_table_count(&scrapers->shown.table) < MAX_SCRAPERS)
        return;
    struct tt_kv_pair *least = (struct tt_kv_pair *)scrapers->shown.table.head;
    TT_EACH (struct tt_kv_pair, pair, &scrapers->shown.table) {
        bool is_collector = tt_kv_is_about(pair, collector);
        if (is_collector == tt_kv_is_about(least, collector) ? pair->value < least->value
                                                             : !is_collector)
            least = pair;
    }
    tt_kv_remove(&scrapers->shown, least);
}

/*
 * A collector that is new to us may be an old one at a new address, so it gets no 0 for what any
 * collector has seen. Just after a start, though, it cannot have seen this process's counters.
 */
static struct tt_scrape first_scrape(struct tt_scrapers *scrapers, int64_t now) {
    uint64_t known = newest_shown(scrapers, collector);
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
    const char *topic = names_any(client, collectors) ? collector : other_client;
    const struct tt_kv_pair *known = tt_kv_find(&scrapers->shown, topic, tt_text_of(client));
    if (known)
        scrape.known_up_to = (uint64_t)known->value;
    else if (topic == collector)
        scrape = first_scrape(scrapers, now);
    if (!known)
        make_room(scrapers);
    tt_kv_set(&scrapers->shown, topic, tt_text_of(client), (int64_t)totals->last_serial);
    totals->has_reader = true;
    return scrape;
}
