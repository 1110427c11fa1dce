#include "sink/dialect.h"

#include "sink/clean.h"
#include "tasktally/base/clock.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_EVENT_TITLE = 100, MAX_EVENT_SENTENCE = 500, MAX_EVENT_MESSAGE = 300 };

/* Datadog refuses an event that is dated over 18 hours ago. Without a date, it is of now. */
#define OLDEST_EVENT_DATE (12 * TT_HOUR)

const char *const tt_dialect_names[] = {"dogstatsd", "statsd", "graphite", "telegraf", NULL};

static void put_datadog_tags(const struct tt_dialect *dialect, const struct tt_point *point,
                             struct tt_buf *out) {
    const char *separator = "|#";
    for (size_t i = 0; i < dialect->schema->columns.count; i++) {
        const struct tt_column *column = &dialect->schema->columns.items[i];
        const char *value = tt_column_value(column, point);
        if (!value && (!column->datadog_only || column->tag == TT_TAG_CLUSTER))
            continue;
        struct tt_text key = tt_text_of(column->key);
        tt_buf_puts(out, separator);
        tt_buf_add(out, key);
        tt_buf_put(out, ':');
        if (value && *value) /* a bare "host:" tells Datadog to attach no host */
            tt_clean_datadog(out, value, TT_MAX_TAG - key.len - 1);
        separator = ",";
    }
}

static void put_inline_tags(const struct tt_dialect *dialect, const struct tt_point *point,
                            struct tt_buf *out) {
    for (size_t i = 0; i < dialect->schema->columns.count; i++) {
        const struct tt_column *column = &dialect->schema->columns.items[i];
        const char *value = tt_column_value(column, point);
        if (!value || column->datadog_only)
            continue;
        tt_buf_put(out, dialect->id == TT_GRAPHITE ? ';' : ',');
        tt_buf_puts(out, column->key);
        tt_buf_put(out, '=');
        tt_clean_ascii(out, value, dialect->id == TT_GRAPHITE ? "." : "./", TT_MAX_TAG);
    }
}

static void put_name(const struct tt_dialect *dialect, const char *name, struct tt_buf *out) {
    const char *prefix = dialect->schema->settings->prefix;
    tt_buf_puts(out, prefix);
    if (*prefix)
        tt_buf_put(out, '.');
    tt_buf_puts(out, name);
}

void tt_dialect_name(void *context, const struct tt_point *point, struct tt_buf *key) {
    const struct tt_dialect *dialect = context;
    if (dialect->id == TT_PLAIN_STATSD)
        tt_templates_name(dialect->templates, point, key);
    else
        put_name(dialect, point->metric->name, key);
    if (dialect->id == TT_GRAPHITE || dialect->id == TT_TELEGRAF)
        put_inline_tags(dialect, point, key);
    tt_buf_put(key, '\0');
    if (dialect->id == TT_DOGSTATSD)
        put_datadog_tags(dialect, point, key);
}

static const char *type_suffix(const struct tt_metric *metric, bool datadog) {
    if (metric->kind == TT_TIMING)
        return datadog ? "|d" : "|ms";
    return metric->kind == TT_COUNTER ? "|c" : "|g";
}

void tt_dialect_line(const struct tt_dialect *dialect, const struct tt_series *series, double value,
                     struct tt_buf *out) {
    struct tt_text key = tt_table_key(series), name = {key.data, strlen(key.data)};
    bool gauge = tt_metric_is_gauge(series->metric), datadog = dialect->id == TT_DOGSTATSD;
    /* Other receivers read "-3" as "subtract 3", so the gauge is set to zero first. */
    if (gauge && value < 0 && !datadog) {
        tt_buf_add(out, name);
        tt_buf_puts(out, ":0|g\n");
    }
    tt_buf_add(out, name);
    tt_buf_put(out, ':');
    tt_buf_number(out, value);
    tt_buf_puts(out, type_suffix(series->metric, datadog));
    tt_buf_add(out, tt_text_from(key, name.len + 1));
    tt_buf_puts(out, dialect->origin_field);
    tt_buf_put(out, '\n');
}

/*
 * Keeps free text from ending its field or line, and from writing a line break as "\n". Datadog
 * would also notify whoever follows an '@', and read what follows "%%%" as Markdown.
 */
static void put_free_text(struct tt_buf *out, const char *text, size_t limit) {
    struct tt_buf safe = {0};
    for (const char *c = text ? text : ""; *c && safe.len <= limit; c++) {
        if (*c == '@')
            tt_buf_puts(&safe, "(at)");
        else if (*c == '%' && c[1] == '%')
            tt_buf_puts(&safe, "% ");
        else
            tt_buf_put(&safe, (char)((unsigned char)*c < ' ' ? ' ' : strchr("|\\", *c) ? '/' : *c));
    }
    tt_buf_add(out, tt_text_cut(tt_buf_text(&safe), limit));
    tt_buf_free(&safe);
}

static void put_event_line(struct tt_buf *text, const char *line, size_t limit) {
    tt_buf_puts(text, text->len && line && *line ? "\\n" : "");
    put_free_text(text, line, limit);
}

void tt_dialect_event(struct tt_dialect *dialect, const struct tt_announcement *announcement,
                      const struct tt_point *point, bool with_message, struct tt_buf *out) {
    static const struct {
        const char *alert_type, *tag;
    } kinds[] = {[TT_ANNOUNCE_FAILURE] = {"error", NULL},
                 [TT_ANNOUNCE_OPENED] = {"error", "tasktally_event:problem"},
                 [TT_ANNOUNCE_ENDED] = {"success", "tasktally_event:problem"},
                 [TT_ANNOUNCE_CHANGE] = {"info", "tasktally_event:change"}};
    struct tt_buf title = {0}, text = {0};
    put_free_text(&title, announcement->title, MAX_EVENT_TITLE);
    put_event_line(&text, announcement->lines[0], MAX_EVENT_SENTENCE);
    put_event_line(&text, announcement->lines[1], MAX_EVENT_MESSAGE);
    put_event_line(&text, with_message ? announcement->message : NULL, MAX_EVENT_MESSAGE);
    tt_buf_printf(out, "_e{%zu,%zu}:%s|%s", title.len, text.len, tt_buf_string(&title),
                  tt_buf_string(&text));
    if (announcement->time && llabs(tt_clock_wall() - announcement->time) < OLDEST_EVENT_DATE)
        tt_buf_printf(out, "|d:%" PRId64, announcement->time / TT_SECOND);
    tt_buf_puts(out, "|k:");
    tt_clean_datadog(out, announcement->subject, MAX_EVENT_TITLE);
    tt_buf_printf(out, "|t:%s", kinds[announcement->kind].alert_type);
    size_t before_tags = out->len;
    put_datadog_tags(dialect, point, out);
    if (kinds[announcement->kind].tag)
        tt_buf_printf(out, "%s%s", out->len > before_tags ? "," : "|#",
                      kinds[announcement->kind].tag);
    tt_buf_puts(out, dialect->origin_field);
    tt_buf_put(out, '\n');
    tt_buf_free(&title);
    tt_buf_free(&text);
}

void tt_dialect_check(struct tt_dialect *dialect, const struct tt_point *self, const char *trouble,
                      struct tt_buf *out) {
    tt_buf_puts(out, "_sc|");
    put_name(dialect, trouble ? "can_connect|2" : "can_connect|0", out);
    put_datadog_tags(dialect, self, out);
    tt_buf_puts(out, dialect->origin_field);
    tt_buf_puts(out, trouble ? "|m:" : "");
    put_free_text(out, trouble, MAX_EVENT_MESSAGE);
    tt_buf_put(out, '\n');
}
