#include "base/zone.h"

#include "base/buf.h"
#include "base/table.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define YEAR_2000 INT64_C(946684800)
#define YEAR_2100 INT64_C(4102444800)

/* No zone changes its clocks and changes them back in less than this. */
enum { STRIDE = 6 * 24 * 3600 };

struct tt_zone {
    struct tt_entry entry; /* keyed by name */
    TT_VECTOR(struct tt_zone_span) spans;
};

static struct tt_table zones;

static int64_t offset_at(int64_t time) {
    struct tm local = {0};
    localtime_r(&(time_t){(time_t)time}, &local);
    return local.tm_gmtoff;
}

/* libc does not list a zone's changes, so each is found by bisection. */
static void find_changes(struct tt_zone *zone) {
    int64_t offset = offset_at(YEAR_2000);
    for (int64_t before = YEAR_2000; before < YEAR_2100;) {
        int64_t after = before + STRIDE;
        if (offset_at(after) != offset) {
            while (after - before > 1) {
                int64_t middle = before + (after - before) / 2;
                *(offset_at(middle) == offset ? &before : &after) = middle;
            }
            *TT_PUSH(zone->spans) = (struct tt_zone_span){offset, after};
            offset = offset_at(after);
        }
        before = after;
    }
    *TT_PUSH(zone->spans) = (struct tt_zone_span){offset, INT64_MAX};
}

/* TZ is the only way to name a zone to libc. It is put back at once. */
static void read_zone(struct tt_zone *zone, const char *path) {
    const char *present = getenv("TZ");
    char *former = present ? tt_strdup(present) : NULL;
    setenv("TZ", path, 1);
    tzset();
    find_changes(zone);
    if (former)
        setenv("TZ", former, 1);
    else
        unsetenv("TZ");
    tzset();
    free(former);
}

/* Without dots and doubled slashes, a name stays in the folder, and a zone has few names. */
static bool is_zone_name(struct tt_text name) {
    for (size_t i = 0; i < name.len; i++) {
        char c = name.data[i];
        bool separates = c == '/' && i > 0 && name.data[i - 1] != '/';
        if (!tt_is_alnum(c) && c != '_' && c != '-' && c != '+' && !separates)
            return false;
    }
    /* That is a link to this machine's zone, which need not be the scheduler's. */
    return !tt_text_is(name, "localtime");
}

/* libc takes whatever it cannot read for UTC, without a word. */
static bool is_zone_file(const char *path) {
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char magic[4];
    bool is_zone = fread(magic, sizeof magic, 1, file) && memcmp(magic, "TZif", sizeof magic) == 0;
    fclose(file);
    return is_zone;
}

const struct tt_zone *tt_zone_named(struct tt_text name) {
    static struct tt_zone_span always = {0, INT64_MAX};
    static const struct tt_zone utc = {.spans = {&always, 1, 1}};
    if (name.len == 0 || tt_text_is(name, "UTC"))
        return &utc;
    struct tt_zone *zone = tt_table_find(&zones, name);
    if (zone || !is_zone_name(name))
        return zone;
    struct tt_buf path = {0};
    tt_buf_printf(&path, "/usr/share/zoneinfo/%.*s", TT_TEXT_ARGS(name));
    if (is_zone_file(tt_buf_string(&path))) {
        zone = tt_table_add(&zones, name, sizeof *zone);
        read_zone(zone, tt_buf_string(&path));
    }
    tt_buf_free(&path);
    return zone;
}

struct tt_zone_span tt_zone_span_at(const struct tt_zone *zone, int64_t time) {
    const struct tt_zone_span *span = zone->spans.items;
    while (span->until <= time)
        span++;
    return *span;
}
