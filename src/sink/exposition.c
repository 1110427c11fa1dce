#include "sink/exposition.h"

#include "sink/clean.h"

#include <stdlib.h>

static bool in_milliseconds(const struct tt_metric *metric) {
    return metric->kind == TT_TIMING ||
           (metric->family == TT_NATIVE &&
            (tt_text_ends(tt_text_of(metric->name), "_ms") || strstr(metric->name, "_ms.")) &&
            !tt_text_ends(tt_text_of(metric->name), ".count"));
}

/* Prometheus reserves some last words for its own types, and wants base units spelt out. */
static struct tt_text spell(struct tt_text word, bool last, const struct tt_metric *metric) {
    if (tt_text_is(word, "ms") || tt_text_is(word, "secs"))
        return tt_text_of("seconds");
    if (last && tt_metric_is_gauge(metric) && tt_text_is(word, "total"))
        return tt_text_of("capacity");
    if (last && tt_metric_is_gauge(metric) && tt_text_is(word, "count"))
        return tt_text_of("samples");
    return word;
}

static void put_name(const char *prefix, const struct tt_metric *metric, struct tt_buf *out) {
    for (const char *c = prefix; *c; c++)
        tt_buf_put(out, (char)(tt_is_alnum(*c) ? *c : '_'));
    struct tt_text word;
    for (const char *rest = metric->name; *rest; rest += word.len + (rest[word.len] != '\0')) {
        word = (struct tt_text){rest, strcspn(rest, "._")};
        if (out->len)
            tt_buf_put(out, '_');
        tt_buf_add(out, spell(word, rest[word.len] == '\0', metric));
    }
    if (metric->kind == TT_COUNTER && !tt_text_ends(tt_buf_text(out), "_total"))
        tt_buf_puts(out, "_total");
    else if (metric->kind == TT_TIMING)
        tt_buf_puts(out, "_seconds");
}

void tt_exposition_name(void *context, const struct tt_point *point, struct tt_buf *key) {
    const struct tt_schema *schema = context;
    put_name(schema->settings->prefix, point->metric, key);
    char separator = '{';
    for (size_t i = 0; i < schema->columns.count; i++) {
        const struct tt_column *column = &schema->columns.items[i];
        const char *value = tt_column_value(column, point);
        if (!value || column->datadog_only)
            continue;
        tt_buf_put(key, separator);
        tt_buf_puts(key, strcmp(column->key, "job") == 0
                             ? "job_name"
                             : column->key); /* `job` is Prometheus's own */
        tt_buf_puts(key, "=\"");
        tt_clean_prometheus(key, value);
        tt_buf_put(key, '"');
        separator = ',';
    }
    if (separator == ',')
        tt_buf_put(key, '}');
}

/* The samples of one name must stand together. */
struct family {
    struct tt_entry entry;
    struct tt_buf text;
};

static void put_sample(struct tt_buf *out, struct tt_text name, const char *suffix,
                       struct tt_text labels, double value) {
    tt_buf_add(out, name);
    tt_buf_puts(out, suffix);
    tt_buf_add(out, labels);
    tt_buf_put(out, ' ');
    tt_buf_number(out, value);
    tt_buf_put(out, '\n');
}

static void put_series(struct tt_table *families, const struct tt_series *series, bool as_zero) {
    const struct tt_metric *metric = series->metric;
    struct tt_text key = tt_table_key(series), name = {key.data, strcspn(key.data, "{")},
                   labels = tt_text_from(key, name.len);
    struct tt_buf *out =
        &((struct family *)tt_table_ensure(families, name, sizeof(struct family)))->text;
    if (out->len == 0)
        tt_buf_printf(out, "# HELP %.*s %s\n# TYPE %.*s %s\n", TT_TEXT_ARGS(name), metric->help,
                      TT_TEXT_ARGS(name),
                      metric->kind == TT_COUNTER  ? "counter"
                      : metric->kind == TT_TIMING ? "summary"
                                                  : "gauge");
    double value = as_zero ? 0 : tt_series_value(series) / (in_milliseconds(metric) ? 1000 : 1);
    put_sample(out, name, metric->kind == TT_TIMING ? "_sum" : "", labels, value);
    if (metric->kind == TT_TIMING)
        put_sample(out, name, "_count", labels, as_zero ? 0 : series->weight);
}

void tt_exposition_write(struct tt_series_table *table, uint64_t scrape, uint64_t known_up_to,
                         struct tt_buf *out) {
    struct tt_table families = {0};
    TT_EACH (struct tt_series, series, &table->series) {
        if (!series->first_scrape)
            series->first_scrape = scrape;
        put_series(&families, series,
                   !tt_metric_is_gauge(series->metric) && series->first_scrape > known_up_to);
    }
    TT_EACH (struct family, family, &families) {
        tt_buf_add(out, tt_buf_text(&family->text));
        tt_buf_free(&family->text);
    }
    tt_table_clear(&families);
}
