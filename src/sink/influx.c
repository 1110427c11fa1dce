#include "sink/influx.h"

#include "base/secret.h"
#include "sink/clean.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

enum { BATCH_LINES = 5000, MAX_TRIES = 10 };

struct influx {
    struct tt_sink sink;
    const struct tt_schema *schema;
    struct tt_http *http;
    struct tt_url url;
    struct tt_buf path;
    struct tt_secret token;
    struct tt_request *request;
    struct tt_timer *retry;
    struct tt_backoff backoff;
    /* A retry sends the same bytes, and InfluxDB overwrites a point that has the same time. */
    struct tt_buf batch;
    size_t batch_lines;
    unsigned tries;
    int64_t batch_count;
    bool quiet;
    struct tt_error failure; /* empty unless the latest try failed */
    struct tt_outage outage; /* it lasts until a batch with lines is taken */
    struct tt_alarm alarm;
};

static void name_series(void *context, const struct tt_point *point, struct tt_buf *key) {
    const struct tt_schema *schema = ((struct influx *)context)->schema;
    tt_buf_puts(key, schema->settings->prefix);
    tt_buf_puts(key, key->len ? "." : "");
    tt_buf_puts(key, point->metric->name);
    for (size_t i = 0; i < schema->columns.count; i++) {
        const struct tt_column *column = &schema->columns.items[i];
        const char *value = tt_column_value(column, point);
        if (!value || column->datadog_only)
            continue;
        tt_buf_put(key, ',');
        tt_buf_puts(key, column->key);
        tt_buf_put(key, '=');
        tt_clean_influx(key, value);
    }
}

static void compress_into(struct tt_buf *out, struct tt_text plain) {
    z_stream z = {.next_in = (Bytef *)plain.data, .avail_in = (uInt)plain.len};
    enum { WITH_GZIP_HEADER = MAX_WBITS + 16, MEMORY_LEVEL = 8 };
    int result = deflateInit2(&z, Z_BEST_SPEED, Z_DEFLATED, WITH_GZIP_HEADER, MEMORY_LEVEL,
                              Z_DEFAULT_STRATEGY);
    tt_need(result == Z_OK ? &z : NULL); /* it fails only for lack of memory */
    z.avail_out = (uInt)deflateBound(&z, plain.len);
    z.next_out = (Bytef *)tt_buf_reserve(out, z.avail_out);
    deflate(&z, Z_FINISH);
    out->len += z.total_out;
    deflateEnd(&z);
}

static void make_batch(struct influx *influx) {
    /* Each batch needs a time of its own, or its counts would overwrite another's. Nanoseconds do
     * not repeat when the clock is set back, and the count keeps them apart on a coarse clock. */
    char ending[32];
    snprintf(ending, sizeof ending, " %" PRId64 "\n", tt_clock_wall() + influx->batch_count++);
    struct tt_buf lines = {0};
    struct tt_series *series;
    for (influx->batch_lines = 0;
         influx->batch_lines < BATCH_LINES && (series = tt_sink_next(&influx->sink));
         influx->batch_lines++) {
        tt_buf_add(&lines, tt_table_key(series));
        tt_buf_puts(&lines, series->metric->kind == TT_TIMING ? " sum=" : " value=");
        tt_buf_number(&lines, tt_series_value(series));
        if (series->metric->kind == TT_TIMING) {
            tt_buf_puts(&lines, ",count=");
            tt_buf_number(&lines, series->weight);
        }
        tt_buf_puts(&lines, ending);
        tt_series_sent(&influx->sink.table, series);
    }
    compress_into(&influx->batch, tt_buf_text(&lines));
    influx->tries = 0;
    tt_buf_free(&lines);
}

static void on_reply(void *context, const struct tt_reply *reply);

static void post(struct influx *influx) {
    const char *token = tt_secret_current(&influx->token);
    /* A token of the form USER:PASSWORD is sent as basic authentication. */
    bool basic = token && strchr(token, ':');
    struct tt_call call = {
        .server = &influx->url,
        .path = tt_buf_string(&influx->path),
        .headers = {"Content-Type: text/plain; charset=utf-8", "Content-Encoding: gzip"},
        .credentials = basic ? token : NULL,
        .secret = basic ? NULL : token,
        .secret_header = "Authorization: Token",
        .body = tt_buf_text(&influx->batch),
        .use_proxy = true,
        .idle_limit = 15 * TT_SECOND,
        .on_done = on_reply,
        .context = influx,
    };
    influx->tries++;
    tt_http_start(influx->http, &call, &influx->request);
}

static void send_next(void *context) {
    struct influx *influx = context;
    if (influx->request || tt_timer_is_set(influx->retry))
        return;
    /* While the server is down, only empty batches are sent, and the counts add up in the table. */
    if (!influx->batch.len && influx->backoff.failures)
        compress_into(&influx->batch, tt_text_of(""));
    else if (!influx->batch.len && tt_sink_next(&influx->sink))
        make_batch(influx);
    if (influx->batch.len)
        post(influx);
}

static void report_failure(struct influx *influx, const struct tt_reply *reply) {
    tt_reply_explain(reply, &influx->failure);
    influx->sink.send_errors++;
    /* What a server or a proxy says may hold secrets, so only the log has it. */
    struct tt_error shown = influx->failure;
    if (reply->status >= 400)
        tt_fail(&shown, "HTTP %ld", reply->status);
    tt_outage_note(&influx->outage, shown.text);
    if (!influx->quiet)
        tt_alarm_raise(&influx->alarm, "cannot write to %s: %s", influx->sink.label,
                       influx->failure.text);
}

static void on_reply(void *context, const struct tt_reply *reply) {
    struct influx *influx = context;
    /* These statuses mean that the lines are bad, so sending them again is no use. Version 2 also
     * answers an empty batch with one, which shows that the server is up. */
    bool refused = reply->status == 400 || reply->status == 413 || reply->status == 422;
    bool done = tt_reply_ok(reply) || (refused && !influx->batch_lines);
    if (done) {
        *influx->failure.text = '\0';
        if (influx->batch_lines) {
            influx->outage.since = 0;
            tt_alarm_clear(&influx->alarm, "writing to %s again", influx->sink.label);
        }
    } else {
        report_failure(influx, reply);
    }
    /* A try that never reached the server does not count against the batch. */
    if (reply->status == 0 && !reply->timed_out)
        influx->tries--;
    if (done || refused || influx->tries >= MAX_TRIES) {
        influx->sink.dropped += done ? 0 : influx->batch_lines;
        influx->batch.len = influx->batch_lines = influx->tries = 0;
    }
    if (done || refused) {
        influx->backoff.failures = 0;
        send_next(influx);
    } else {
        int64_t wait = tt_backoff_next(&influx->backoff);
        tt_timer_set(influx->retry, TT_MAX(wait, tt_reply_retry_after(reply)));
    }
}

static void flush(struct tt_sink *sink, bool last) {
    struct influx *influx = (struct influx *)sink;
    if (last) {
        *influx->failure.text = '\0';
        tt_timer_stop(influx->retry);
    }
    send_next(influx);
}

static bool settled(struct tt_sink *sink, struct tt_error *error) {
    struct influx *influx = (struct influx *)sink;
    *error = influx->failure;
    return *error->text || (!influx->batch.len && !tt_series_due(&sink->table));
}

/* An empty batch tests the address, the credentials and the database. */
static void probe(struct tt_sink *sink) {
    struct influx *influx = (struct influx *)sink;
    make_batch(influx);
    post(influx);
}

static void destroy(struct tt_sink *sink) {
    struct influx *influx = (struct influx *)sink;
    tt_http_cancel(&influx->request);
    tt_timer_free(influx->retry);
    tt_url_free(&influx->url);
    tt_secret_free(&influx->token);
    tt_buf_free(&influx->path);
    tt_buf_free(&influx->batch);
    free(influx);
}

/* Keeps the user's query but for its precision, and adds the route if the address has none. */
static bool make_path(struct influx *influx, struct tt_error *error) {
    struct tt_buf query = {0};
    bool version_1 = false, version_2 = false;
    struct tt_text rest = tt_text_of(influx->url.query), pair;
    while (tt_text_split(&rest, '&', &pair)) {
        version_1 |= tt_text_starts(pair, "db=");
        version_2 |= tt_text_starts(pair, "bucket=");
        if (pair.len && !tt_text_starts(pair, "precision="))
            tt_buf_printf(&query, "%.*s&", TT_TEXT_ARGS(pair));
    }
    const char *route = *influx->url.path ? "" : version_2 ? "/api/v2/write" : "/write";
    tt_buf_printf(&influx->path, "%s?%sprecision=ns", route, tt_buf_string(&query));
    tt_buf_free(&query);
    return version_1 || version_2 ||
           tt_fail(error,
                   "the address needs ?db=NAME (version 1) or ?org=ORG&bucket=NAME (version 2)");
}

struct tt_sink *tt_influx_new(struct tt_http *http, const struct tt_schema *schema,
                              const struct tt_influx_settings *settings, struct tt_error *error) {
    static const struct tt_sink_operations operations = {
        .flush = flush, .settled = settled, .probe = probe, .free = destroy};
    struct influx *influx = tt_alloc(sizeof *influx);
    influx->sink.operations = &operations;
    influx->sink.table.settings = (struct tt_series_settings){
        .cap = settings->max_series, .name = name_series, .context = influx};
    influx->sink.outage = &influx->outage;
    influx->schema = schema;
    influx->http = http;
    influx->quiet = settings->quiet;
    influx->token = (struct tt_secret){.given = settings->token, .file = settings->token_file};
    influx->backoff = (struct tt_backoff){.least = 500 * TT_MILLISECOND, .most = 15 * TT_SECOND};
    influx->retry = tt_timer_new(tt_http_loop(http), send_next, influx);
    if (!tt_url_parse(&influx->url, settings->url, error) || !make_path(influx, error) ||
        !tt_secret_refresh(&influx->token, error)) {
        tt_fail(error, "--influx: %s", error->text);
        destroy(&influx->sink);
        return NULL;
    }
    snprintf(influx->sink.label, sizeof influx->sink.label, "InfluxDB at %s", influx->url.label);
    return &influx->sink;
}
