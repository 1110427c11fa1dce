#include "receiver.h"

#include "../trace.h"
#include "../world.h"
#include "ledger.h"
#include "tasktally/base/table.h"

#include <stdlib.h>

/* Its key is its tags, with a comma before and after each. */
struct series {
    struct tt_entry entry;
    double value; /* a gauge's last, or a counter's sum */
    int64_t sent_at;
};

struct metric {
    struct tt_entry entry;
    struct tt_table series;
};

struct line {
    struct tt_text metric, tags;
    double value;
    bool is_counter;
};

bool receiver_is_down;
void (*receiver_listener)(const struct copy *sender, struct tt_text metric, struct tt_text tags,
                          double value);

static struct tt_table *series_of(struct tt_text name) {
    static struct tt_table metrics;
    return &((struct metric *)tt_table_ensure(&metrics, name, sizeof(struct metric)))->series;
}

/* "tasktally.NAME:VALUE|TYPE|#TAGS", and perhaps further fields. */
static struct line parse(struct tt_text text) {
    struct tt_text rest = text, name = {0}, value = {0}, type = {0}, tags = {0};
    if (!tt_text_split(&rest, ':', &name) || !tt_text_split(&rest, '|', &value) ||
        !tt_text_split(&rest, '|', &type) || !tt_text_starts(name, "tasktally."))
        fail("this is no StatsD line: %.*s", TT_TEXT_ARGS(text));
    tt_text_split(&rest, '|', &tags);
    return (struct line){.metric = tt_text_from(name, strlen("tasktally.")),
                         .tags = tags.len ? tt_text_from(tags, 1) : tt_text_of(""),
                         .value = tt_text_is(value, "0") ? 0 : strtod(value.data, NULL),
                         .is_counter = tt_text_is(type, "c")};
}

static struct tt_text tag_value(struct tt_text tags, const char *key_and_colon) {
    for (struct tt_text tag; tt_text_split(&tags, ',', &tag);)
        if (tt_text_starts(tag, key_and_colon))
            return tt_text_from(tag, strlen(key_and_colon));
    return tt_text_of("");
}

/* Gives COUNTER_COUNT if the line does not move a counter of the ledger. */
static enum counter counter_of(const struct line *line) {
    for (int i = 0; i < COUNTER_COUNT && line->is_counter && line->value != 0; i++)
        if (tt_text_is(line->metric, counter_names[i]))
            return i;
    return COUNTER_COUNT;
}

static void remember(const struct line *line) {
    static struct tt_buf key;
    key.len = 0;
    tt_buf_put(&key, ',');
    tt_buf_add(&key, line->tags);
    tt_buf_put(&key, ',');
    struct series *series =
        tt_table_ensure(series_of(line->metric), tt_buf_text(&key), sizeof *series);
    series->value = line->value + (line->is_counter ? series->value : 0);
    series->sent_at = now();
}

/* "_e{LENGTHS}:TITLE|TEXT", and further fields. Each title is counted as a metric of its own. */
static void take_event(const struct copy *sender, struct tt_text text) {
    trace(TRACE_STORY, "%s sends: %.*s", sender->name, TT_TEXT_ARGS(text));
    struct line line = {.tags = tt_text_of(""), .value = 1, .is_counter = true};
    tt_text_split(&text, ':', &line.metric);
    tt_text_split(&text, '|', &line.metric);
    remember(&line);
}

int events_titled(const char *title) {
    return (int)counted(title, NULL);
}

void receiver_take(const struct copy *sender, struct tt_text packet) {
    for (struct tt_text text; tt_text_split(&packet, '\n', &text) && text.len;) {
        if (tt_text_starts(text, "_e{")) {
            take_event(sender, text);
            continue;
        }
        struct line line = parse(text);
        if (receiver_listener) {
            receiver_listener(sender, line.metric, line.tags, line.value);
            continue;
        }
        remember(&line);
        enum counter counter = counter_of(&line);
        if (counter != COUNTER_COUNT ||
            (tt_text_is(line.metric, "self.dropped") && line.value != 0))
            trace(TRACE_STORY, "%s sends: %.*s", sender->name, TT_TEXT_ARGS(text));
        if (counter == COUNTER_COUNT)
            continue;
        struct account_tags tags = {tag_value(line.tags, "namespace:"),
                                    tag_value(line.tags, "job:"), tag_value(line.tags, "group:"),
                                    tag_value(line.tags, "task:"), tag_value(line.tags, "node:")};
        ledger_receive(counter, &tags, (int)line.value);
    }
}

bool receiver_finds_counts(struct tt_text packet) {
    for (struct tt_text text; tt_text_split(&packet, '\n', &text) && text.len;) {
        if (tt_text_starts(text, "_e{"))
            return true;
        struct line line = parse(text);
        if (counter_of(&line) != COUNTER_COUNT)
            return true;
    }
    return false;
}

static double add_up(const char *metric, const char *tag, int64_t since, double if_none) {
    struct tt_buf wanted = {0};
    tt_buf_printf(&wanted, ",%s%s", tag ? tag : "", tag ? "," : "");
    double sum = 0;
    bool any = false;
    TT_EACH (struct series, series, series_of(tt_text_of(metric))) {
        if (series->sent_at < since || !tt_text_has(tt_table_key(series), tt_buf_string(&wanted)))
            continue;
        sum += series->value;
        any = true;
    }
    tt_buf_free(&wanted);
    return any ? sum : if_none;
}

double gauge(const char *metric, const char *tag) {
    return add_up(metric, tag, now() - settings.gauge_interval - TT_SECOND, NOT_SENT);
}

double counted(const char *metric, const char *tag) {
    return add_up(metric, tag, 0, 0);
}
