#include "source/nomad/watch/job_reader.h"

#include "source/nomad/model/jobs.h"

/* After reading a job, wait this many times as long as that took. */
enum { JOB_REST = 4 };

#define LEAST_JOB_REST (5 * TT_MILLISECOND)

/*
 * Nomad takes the end of an ID such as "shop/services" for a route of the job "shop". Naming a
 * route ourselves removes the doubt, and the newest of a job's versions says all that we need.
 */
static bool needs_versions_route(const struct tt_job *job) {
    return strchr(job->id, '/') != NULL;
}

static void decode_newest_version(struct tt_json *json, struct tt_nomad_record *record) {
    TT_JSON_MEMBER (json, "Versions") {
        TT_JSON_ELEMENTS (json) {
            if (record->kind == TT_NOMAD_NOTHING)
                tt_nomad_decode(json, TT_NOMAD_JOB, record);
            else
                tt_json_skip(json);
        }
    }
    if (record->kind == TT_NOMAD_NOTHING)
        tt_json_reject(json, "a job has no \"Versions\"");
}

static void decode_job(struct tt_nomad_job_reader *reader, const struct tt_job *job,
                       const struct tt_reply *reply) {
    struct tt_nomad_record record = {.keys = reader->cluster->scope.keys};
    struct tt_json json = {0};
    tt_json_start(&json, tt_buf_text(&reply->body));
    if (needs_versions_route(job))
        decode_newest_version(&json, &record);
    else
        tt_nomad_decode(&json, TT_NOMAD_JOB, &record);
    /* A version keeps the index that it was stored at, yet it is as new as our question. */
    record.object.version = TT_MAX(record.object.version, reader->version);
    if (tt_json_ok(&json))
        tt_nomad_apply_job(reader->cluster, &record);
    else
        tt_nomad_note_fault(reader->cluster, "answer for a job", json.why);
    tt_json_free(&json);
    tt_nomad_record_free(&record);
}

/* The fault may be this job's alone, so the others go first. */
static void try_later(struct tt_nomad_job_reader *reader, struct tt_nomad_job *known,
                      const struct tt_reply *reply) {
    if (known && known == tt_nomad_next_unread_job(reader->cluster)) {
        struct tt_error why;
        tt_reply_explain(reply, &why);
        if (reader->cluster->health->connected)
            tt_alarm_raise(&reader->trouble,
                           "cannot read the job %s, so its problems may not show: %s",
                           known->job->id, why.text);
        tt_nomad_job_needs_read(reader->cluster, known, false);
        tt_nomad_job_needs_read(reader->cluster, known, true);
    }
    int64_t wait = tt_backoff_next(&reader->backoff);
    tt_timer_set(reader->timer, TT_MAX(wait, tt_reply_retry_after(reply)));
}

static void on_job(void *context, const struct tt_reply *reply) {
    struct tt_nomad_job_reader *reader = context;
    struct tt_nomad_job *known = tt_table_find(&reader->cluster->jobs, tt_buf_text(&reader->key));
    if (reply->status == 0 || reply->status == 429 || reply->status >= 500) {
        try_later(reader, known, reply);
        return;
    }
    reader->backoff.failures = 0;
    if (known && tt_reply_ok(reply))
        decode_job(reader, known->job, reply);
    else if (known && reply->status == 404 && known->version == reader->version)
        tt_nomad_job_is_gone(reader->cluster, known);
    if (known) {
        tt_nomad_job_needs_read(reader->cluster, known, false);
        known->is_checked = true;
    }
    int64_t took = TT_MIN(tt_clock_steady() - reader->asked_at, TT_SECOND);
    tt_timer_set(reader->timer, reader->hurries ? 0 : TT_MAX(LEAST_JOB_REST, JOB_REST * took));
}

static void read_next_job(void *context) {
    struct tt_nomad_job_reader *reader = context;
    const struct tt_nomad_job *known = tt_nomad_next_unread_job(reader->cluster);
    if (!known) {
        tt_alarm_clear(&reader->trouble, "each job can be read again");
        return;
    }
    const struct tt_job *job = known->job;
    struct tt_buf path = {0};
    tt_buf_puts(&path, "/v1/job/");
    tt_buf_url_part(&path, job->id);
    tt_buf_puts(&path, needs_versions_route(job) ? "/versions?namespace=" : "?namespace=");
    tt_buf_url_part(&path, job->namespace);
    reader->key.len = 0;
    tt_buf_add(&reader->key, tt_table_key(known));
    reader->version = known->version;
    reader->asked_at = tt_clock_steady();

    tt_nomad_api_start(
        reader->api,
        (struct tt_call){.path = tt_buf_string(&path), .on_done = on_job, .context = reader},
        &reader->request);
    tt_buf_free(&path);
}

void tt_nomad_job_reader_start(struct tt_nomad_job_reader *reader) {
    reader->backoff.least = 100 * TT_MILLISECOND;
    reader->backoff.most = 30 * TT_SECOND;
    if (!reader->timer)
        reader->timer = tt_timer_new(tt_http_loop(reader->api->http), read_next_job, reader);
    if (!reader->request && !tt_timer_is_set(reader->timer))
        tt_timer_set(reader->timer, 0);
}

void tt_nomad_job_reader_free(struct tt_nomad_job_reader *reader) {
    tt_http_cancel(&reader->request);
    tt_timer_free(reader->timer);
    tt_buf_free(&reader->key);
}
