/*
 * Taking the Lease, renewing it, recording watermarks and giving it up are all one kind of write:
 * a PUT that fails if the Lease has changed since this copy last saw it. No clock is compared with
 * another machine's. A Lease is free once this copy has seen it unchanged for its whole duration.
 */
#include "source/kubernetes/watch/lease.h"

#include "source/kubernetes/model/pods.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#define DURATION (10 * TT_SECOND)
#define RENEW_INTERVAL (3 * TT_SECOND)
#define READ_INTERVAL TT_SECOND
#define RETRY_WAIT (300 * TT_MILLISECOND)
/* If someone deletes the Lease, its holder's next write makes it again, with the watermarks. */
#define WAIT_WHILE_MISSING (RENEW_INTERVAL + TT_SECOND)

enum { NOT_FOUND = 404, CONFLICT = 409 };

static const char pods_key[] = "tasktally/pods-sent", rollouts_key[] = "tasktally/rollouts-sent",
                  flush_key[] = "tasktally/counts-in-flight";

struct lease {
    struct tt_lock interface;
    struct tt_kube_api *api;
    struct event_base *loop;
    char *namespace, *name, *label;
    const char *holder;
    struct tt_lock_listener listener;

    enum { READ, WRITE, OVER } step;
    enum { NO_RECORD, RECORD_WAITS, RECORD_WRITTEN } record;
    bool is_held, is_closing;
    bool was_seen;    /* with watermarks, so some copy has led */
    bool saw_a_write; /* since this process first read it */
    struct tt_request *request;
    struct tt_timer *timer;
    struct tt_alarm trouble;

    json_t *object; /* as last read or written; NULL if it is missing */
    struct tt_watermarks watermarks;
    size_t flush_size;
    /* These times are steady ones. */
    int64_t asked_at, ends_at;
    int64_t changed_at; /* when a read first showed it as it is; 0 before any */
};

/* Nomad's default is a path, and one setting should serve both. */
static char *name_of(struct tt_lock_place place) {
    char *name = tt_strdup(place.path);
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '-';
    return name;
}

bool tt_kube_lease_validate(struct tt_lock_place place, struct tt_error *error) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyz0123456789-./";
    size_t len = strlen(place.path);
    if (len && len <= 253 && strspn(place.path, allowed) == len && tt_is_alnum(place.path[0]) &&
        tt_is_alnum(place.path[len - 1]))
        return true;
    return tt_fail(error, "--ha-path names a Lease, so it may hold only small letters and digits, "
                          "with '-', '.' or '/' between them");
}

static void init(struct lease *lease, const struct tt_kube_client *client, const char *holder) {
    struct tt_lock_place place = client->watch->lock;
    *lease = (struct lease){.api = client->api,
                            .loop = tt_http_loop(client->http),
                            .namespace = place.namespace ? tt_strdup(place.namespace)
                                                         : tt_kube_login_own_namespace(),
                            .name = name_of(place),
                            .holder = holder};
    lease->label = tt_format("%s/%s", lease->namespace, lease->name);
}

static void release(struct lease *lease) {
    json_decref(lease->object);
    free(lease->namespace);
    free(lease->name);
    free(lease->label);
}

static struct tt_text member(const json_t *object, const char *part, const char *key) {
    return tt_text_of(json_string_value(json_object_get(json_object_get(object, part), key)));
}

static struct tt_text annotation(const json_t *object, const char *key) {
    return member(json_object_get(object, "metadata"), "annotations", key);
}

static struct tt_text holder_of(const json_t *object) {
    return member(object, "spec", "holderIdentity");
}

static uint64_t version_of(const json_t *object) {
    return tt_kube_version_number(member(object, "metadata", "resourceVersion"));
}

static json_t *number_text(uint64_t number) {
    return json_sprintf("%" PRIu64, number);
}

/* Labels and annotations that others have added stay. The caller frees it. */
static char *render(const struct lease *lease) {
    bool releases = lease->is_closing && lease->record == NO_RECORD;
    const json_t *old = json_object_get(lease->object, "metadata");
    /* The API server takes no other number of decimals than six. */
    struct tt_time_text now = tt_time_format(tt_clock_wall());
    json_t *metadata = tt_need(
        json_pack("{ss sO* sO* s{so so so}}", "name", lease->name, "resourceVersion",
                  json_object_get(old, "resourceVersion"), "labels", json_object_get(old, "labels"),
                  "annotations", pods_key, number_text(lease->watermarks.of[TT_LANE_CHANGES]),
                  rollouts_key, number_text(lease->watermarks.of[TT_LANE_ROLLOUTS]), flush_key,
                  number_text(lease->record == NO_RECORD ? 0 : lease->flush_size)));
    json_object_update_missing(json_object_get(metadata, "annotations"),
                               json_object_get(old, "annotations"));
    json_t *object = tt_need(
        json_pack("{ss ss so s{ss si so}}", "apiVersion", "coordination.k8s.io/v1", "kind", "Lease",
                  "metadata", metadata, "spec", "holderIdentity", releases ? "" : lease->holder,
                  "leaseDurationSeconds", (int)(DURATION / TT_SECOND), "renewTime",
                  json_sprintf("%.*s000Z", (int)strlen(now.text) - 1, now.text)));
    char *text = tt_need(json_dumps(object, JSON_COMPACT));
    json_decref(object);
    return text;
}

/* A PUT also makes a Lease that is missing. Unlike a POST, RBAC can limit it to one name. */
static void start_request(const struct lease *lease, const char *query, struct tt_call call,
                          struct tt_request **handle) {
    struct tt_buf path = {0};
    tt_buf_puts(&path, "/apis/coordination.k8s.io/v1/namespaces/");
    tt_buf_url_part(&path, lease->namespace);
    tt_buf_printf(&path, "/leases/%s%s", lease->name, query);
    char *body = lease->step == WRITE ? render(lease) : NULL;
    if (body) {
        call.method = "PUT";
        call.headers[1] = "Content-Type: application/json";
        call.body = tt_text_of(body);
    }
    call.path = tt_buf_string(&path);
    call.idle_limit = RENEW_INTERVAL;
    tt_kube_api_start(lease->api, call, handle);
    free(body);
    tt_buf_free(&path);
}

static void tell(const struct lease *lease, enum tt_lock_news news) {
    lease->listener.tell(lease->listener.context, news, lease->watermarks);
}

static void step_down(struct lease *lease, const char *why) {
    tt_log(why ? TT_WARN : TT_INFO, "no longer the leader%s%s", why ? ": " : "", why ? why : "");
    lease->is_held = false;
    lease->record = NO_RECORD;
    lease->step = lease->is_closing ? OVER : READ;
    tell(lease, TT_LOCK_LOST);
}

static void next(struct lease *lease, int step, int64_t wait) {
    lease->step = step;
    tt_timer_set(lease->timer, wait);
}

static void keep(struct lease *lease, json_t *object) {
    bool has_changed = version_of(object) != version_of(lease->object);
    lease->saw_a_write |= lease->changed_at && has_changed;
    if (!lease->changed_at || has_changed)
        lease->changed_at = tt_clock_steady();
    json_decref(lease->object);
    lease->object = json_incref(object);
    lease->was_seen |= annotation(object, pods_key).len > 0;
    tt_alarm_clear(&lease->trouble, "the lock can be reached again");
}

static void after_reading(struct lease *lease) {
    const json_t *object = lease->object;
    struct tt_text holder = holder_of(object), pods = annotation(object, pods_key);
    bool is_other = holder.len && !tt_text_is(holder, lease->holder);
    if (lease->is_held && (!object || tt_text_is(holder, lease->holder))) {
        next(lease, WRITE, 0);
        return;
    }
    if (lease->is_held)
        step_down(lease, "the Lease no longer names this copy");
    if (lease->step == OVER)
        return;
    /* What was sent under a Lease that has since been deleted or wiped is not known. */
    uint64_t missing = lease->was_seen ? TT_WATERMARK_UNKNOWN : 0;
    lease->watermarks.of[TT_LANE_CHANGES] = pods.len ? tt_kube_version_number(pods) : missing;
    lease->watermarks.of[TT_LANE_ROLLOUTS] =
        pods.len ? tt_kube_version_number(annotation(object, rollouts_key)) : missing;
    lease->interface.guessed = lease->watermarks.of[TT_LANE_CHANGES] == TT_WATERMARK_UNKNOWN;
    /* A holder that vanished before this process began may have had more counts than it wrote. */
    lease->interface.unconfirmed =
        is_other ? tt_kube_version_number(annotation(object, flush_key)) + !lease->saw_a_write : 0;
    int64_t wait = is_other ? DURATION : object ? 0 : WAIT_WHILE_MISSING;
    bool is_free = tt_clock_steady() - lease->changed_at >= wait;
    if (is_other && !is_free && !lease->interface.guessed)
        tell(lease, TT_LOCK_HELD_ELSEWHERE);
    if (is_free && lease->listener.wants_lock(lease->listener.context, !object, holder))
        next(lease, WRITE, 0);
    else
        next(lease, READ, READ_INTERVAL);
}

static void after_writing(struct lease *lease) {
    if (!holder_of(lease->object).len) {
        step_down(lease, NULL);
        return;
    }
    /* No other copy can have seen this version before it was asked for. */
    lease->ends_at = lease->asked_at + DURATION;
    lease->interface.version = version_of(lease->object);
    bool was_held = lease->is_held, has_recorded = lease->record == RECORD_WRITTEN;
    if (tt_clock_steady() >= lease->ends_at) {
        next(lease, READ, 0);
        return;
    }
    lease->is_held = true;
    if (has_recorded)
        lease->record = NO_RECORD;
    next(lease, WRITE, lease->record || lease->is_closing ? 0 : RENEW_INTERVAL);
    if (!was_held)
        tt_log(TT_INFO, "now the leader: this copy sends");
    tell(lease, was_held ? TT_LOCK_RENEWED : TT_LOCK_ACQUIRED);
    if (has_recorded)
        tell(lease, TT_LOCK_RECORDED);
}

/* Whether the options or the rights are wrong. If so, it adds what is needed to `why`. */
static bool is_unusable(const struct lease *lease, const struct tt_reply *reply,
                        struct tt_error *why) {
    if (reply->status == 403)
        tt_fail(why, "%s; it needs get, create and update on that Lease", why->text);
    else if (reply->status == NOT_FOUND)
        tt_fail(why, "%s; give another in --ha-namespace", why->text);
    else
        return false;
    return !tt_fail(why, "--ha cannot use the Lease %s: %s", lease->label, why->text);
}

static bool is_foreign(const struct lease *lease, const json_t *object, struct tt_error *why) {
    return holder_of(object).len && !annotation(object, pods_key).len &&
           !tt_fail(why, "the Lease %s is another program's; give another name in --ha-path",
                    lease->label);
}

static void give_up(struct lease *lease, const struct tt_error *why) {
    tt_log(TT_ERROR, "%s", why->text);
    lease->step = OVER;
    tell(lease, TT_LOCK_UNUSABLE);
}

/* A write may have got through all the same, so a read comes next. */
static void retry(struct lease *lease, const char *why) {
    if (why)
        tt_alarm_raise(&lease->trouble, "cannot reach the lock, so this copy sends nothing: %s",
                       why);
    next(lease, READ, lease->is_held ? RETRY_WAIT : READ_INTERVAL);
}

static void on_reply(void *context, const struct tt_reply *reply) {
    struct lease *lease = context;
    struct tt_error why;
    json_t *object = tt_reply_json(reply);
    bool reads = lease->step == READ;
    if (!lease->was_seen && is_foreign(lease, object, &why)) {
        give_up(lease, &why);
    } else if (version_of(object) || (reads && reply->status == NOT_FOUND)) {
        keep(lease, object);
        (reads ? after_reading : after_writing)(lease);
    } else {
        tt_kube_api_note_failure(lease->api, reply, &why);
        if (is_unusable(lease, reply, &why) && !lease->was_seen)
            give_up(lease, &why);
        else
            retry(lease, reply->status == CONFLICT ? NULL : why.text);
    }
    json_decref(object);
}

static void perform(void *context) {
    struct lease *lease = context;
    struct tt_error why;
    lease->asked_at = tt_clock_steady();
    if (lease->is_held && lease->asked_at >= lease->ends_at)
        step_down(lease, "the lease ran out");
    if (lease->step == OVER)
        return;
    enum tt_kube_progress credentials = tt_kube_api_prepare(lease->api, &why);
    if (credentials != TT_KUBE_READY) {
        retry(lease, credentials == TT_KUBE_FAILED ? why.text : NULL);
        return;
    }
    if (lease->step == WRITE && lease->record)
        lease->record = RECORD_WRITTEN;
    start_request(lease, "", (struct tt_call){.on_done = on_reply, .context = lease},
                  &lease->request);
}

static int64_t ends_at(const struct tt_lock *interface) {
    const struct lease *lease = (const struct lease *)interface;
    return lease->is_held ? lease->ends_at : 1;
}

static void write_soon(struct lease *lease) {
    if (lease->step == WRITE && !lease->request)
        tt_timer_set(lease->timer, 0);
}

static void record(struct tt_lock *interface, struct tt_watermarks watermarks, size_t counts) {
    struct lease *lease = (struct lease *)interface;
    lease->watermarks = watermarks;
    lease->flush_size = counts;
    lease->record = RECORD_WAITS;
    write_soon(lease);
}

static bool is_over(void *lease) {
    return ((struct lease *)lease)->step == OVER;
}

static void resign_and_free(struct tt_lock *interface) {
    struct lease *lease = (struct lease *)interface;
    lease->is_closing = true;
    write_soon(lease);
    if (lease->is_held)
        tt_loop_until(lease->loop, is_over, lease, 2 * TT_SECOND);
    tt_http_cancel(&lease->request);
    tt_timer_free(lease->timer);
    release(lease);
    free(lease);
}

struct tt_lock *tt_kube_lease_new(const struct tt_kube_client *client, const char *holder,
                                  struct tt_lock_listener listener) {
    struct lease *lease = tt_alloc(sizeof *lease);
    init(lease, client, holder);
    lease->interface = (struct tt_lock){.name = lease->label,
                                        .disorder = TT_KUBE_PATIENCE + 2 * TT_KUBE_TICK,
                                        .lease = ends_at,
                                        .record = record,
                                        .close = resign_and_free};
    lease->listener = listener;
    lease->timer = tt_timer_new(lease->loop, perform, lease);
    next(lease, READ, 0);
    return &lease->interface;
}

static void ask(const struct lease *lease, const char *query, struct tt_answer *answer) {
    start_request(lease, query, (struct tt_call){.on_done = tt_answer_keep, .context = answer},
                  &answer->request);
    tt_answer_await(answer, lease->loop);
}

void tt_kube_lease_check(const struct tt_kube_client *client, struct tt_check *check) {
    struct lease lease;
    struct tt_answer read = {0}, written = {0};
    struct tt_error why;
    init(&lease, client, "check");
    ask(&lease, "", &read);
    lease.object = tt_reply_json(&read.reply);
    if (lease.object || read.reply.status == NOT_FOUND) {
        lease.step = WRITE;
        ask(&lease, "?dryRun=All", &written);
    }
    const struct tt_reply *last = lease.step == WRITE ? &written.reply : &read.reply;
    /* A conflict with the holder's renewal comes only after the rights have been checked. */
    bool works = !last->failure && (last->status / 100 == 2 || last->status == CONFLICT);
    if (!works) {
        tt_kube_api_note_failure(lease.api, last, &why);
        is_unusable(&lease, last, &why);
    }
    if (!works || is_foreign(&lease, lease.object, &why))
        tt_check_report(check, TT_CHECK_FAIL, "lock", "%s", why.text);
    else
        tt_check_report(check, TT_CHECK_OK, "lock", "the Lease %s", lease.label);
    tt_answer_free(&read);
    tt_answer_free(&written);
    release(&lease);
}
