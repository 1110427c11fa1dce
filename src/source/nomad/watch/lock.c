#include "source/nomad/watch/lock.h"

#include <assert.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#define LEASE (10 * TT_SECOND) /* the least TTL that Nomad allows */
#define RENEW_INTERVAL (3 * TT_SECOND)
#define RETRY_WAIT (300 * TT_MILLISECOND)
/*
 * Acquiring overwrites the items and takes no condition, so it could wipe out watermarks newer than
 * those that were read. A copy therefore first writes a claim, which succeeds only if the variable
 * is unlocked and unchanged since the read. Nobody claims again for this long, and whoever acquires
 * later than that gives the lock back. So nothing can be sent between the read and the acquiring.
 */
#define CLAIM_LIFE (7 * TT_SECOND)

/* Only a management token can see whether a variable is locked, and each try is a Raft write. */
enum { READS_BETWEEN_TRIES = 4 };

enum step {
    /* Without the lock: */
    PROBE,   /* find out whether this Nomad and this token allow locks */
    READ,    /* read the holder's watermarks */
    CLAIM,   /* try to reserve the lock */
    ACQUIRE, /* take it */
    /* With it: */
    HOLD,   /* nothing is under way but the renewals */
    WRITE,  /* record the watermarks: at first those that were read, and then new ones */
    REREAD, /* a write had no clear answer, so see who holds the variable */
    /* Giving it up: */
    RELEASE,
    OVER,
};

static const char probe_body[] = "{\"Lock\":{\"ID\":\"00000000-0000-0000-0000-000000000000\"}}";

struct tt_nomad_lock {
    struct tt_lock interface;
    struct tt_nomad_api *api;
    struct tt_lock_place place;
    const char *holder;
    struct tt_lock_listener listener;
    enum step step;
    struct tt_request *request, *renewal;
    struct tt_timer *timer, *renew_timer;
    char *id;
    struct tt_watermarks watermarks;
    int64_t asked_at, claimed_at, renewal_asked_at, lease_ends;
    json_t *last_read;  /* the variable, or NULL if there was none */
    int64_t changed_at; /* when a read first showed it as it is */
    unsigned reads;
    bool ever_read, announced, recording, resigning;
    struct tt_alarm trouble;
};

static void on_reply(void *context, const struct tt_reply *reply);

static void tell(const struct tt_nomad_lock *lock, enum tt_lock_news news) {
    lock->listener.tell(lock->listener.context, news, lock->watermarks);
}

static const char *variable_path(struct tt_buf *path, struct tt_lock_place place,
                                 const char *query) {
    tt_buf_printf(path, "/v1/var/%s?namespace=", place.path);
    tt_buf_url_part(path, place.namespace);
    tt_buf_puts(path, query);
    return tt_buf_string(path);
}

/* Renewing a lock that nobody has fails in a telling way, and writes nothing. */
static bool is_unusable(struct tt_lock_place place, const struct tt_reply *reply,
                        struct tt_error *error) {
    struct tt_text body = tt_buf_text(&reply->body);
    if (tt_nomad_is_denial(reply))
        return !tt_fail(
            error,
            "--ha: the token may not read and write the variable %s; it needs namespace \"%s\" { "
            "variables { path \"%s\" { capabilities = [\"read\", \"write\"] } } }",
            place.path, place.namespace, place.path);
    if ((reply->status == 400 && tt_text_has(body, "Items")) ||
        (reply->status == 404 && !tt_text_has(body, "variable")) || reply->status == 405)
        return !tt_fail(
            error, "--ha needs variable locks, which came with Nomad 1.7; this Nomad is older");
    return false;
}

bool tt_nomad_lock_test(struct tt_nomad_api *api, struct tt_lock_place place,
                        struct tt_error *error) {
    struct tt_buf path = {0};
    struct tt_answer answer = {0};
    tt_nomad_api_ask(api, variable_path(&path, place, "&lock-renew"), probe_body, &answer);
    bool usable = answer.reply.status ? !is_unusable(place, &answer.reply, error)
                                      : tt_reply_explain(&answer.reply, error);
    if (usable) {
        path.len = 0;
        tt_nomad_api_ask(api, variable_path(&path, place, ""), NULL, &answer);
        usable = !tt_nomad_is_denial(&answer.reply) || !is_unusable(place, &answer.reply, error);
    }
    tt_answer_free(&answer);
    tt_buf_free(&path);
    return usable;
}

/* Takes over the body; without one it is a read. */
static void send_request(struct tt_nomad_lock *lock, const char *query, json_t *body,
                         void (*done)(void *, const struct tt_reply *),
                         struct tt_request **handle) {
    struct tt_buf path = {0};
    char *text = body ? tt_need(json_dumps(body, JSON_COMPACT)) : NULL;
    struct tt_call call = {.path = variable_path(&path, lock->place, query),
                           .method = body ? "PUT" : NULL,
                           .idle_limit = RENEW_INTERVAL,
                           .on_done = done,
                           .context = lock};
    call.body = text ? tt_text_of(text) : call.body;
    tt_nomad_api_start(lock->api, call, handle);
    free(text);
    json_decref(body);
    tt_buf_free(&path);
}

static json_t *items(const struct tt_nomad_lock *lock, const char *state) {
    char changes[24], absences[24];
    snprintf(changes, sizeof changes, "%" PRIu64, lock->watermarks.of[TT_LANE_CHANGES]);
    snprintf(absences, sizeof absences, "%" PRIu64, lock->watermarks.of[TT_LANE_ABSENCES]);
    return json_pack("{s:s, s:s, s:s, s:s}", "state", state, "holder", lock->holder, "changes",
                     changes, "absences", absences);
}

static json_t *own_lock(const struct tt_nomad_lock *lock) {
    return json_pack("{s:{s:s}}", "Lock", "ID", lock->id);
}

static uint64_t modify_index(const json_t *variable) {
    return (uint64_t)json_integer_value(json_object_get(variable, "ModifyIndex"));
}

static json_t *with_claim(const struct tt_nomad_lock *lock, json_t *items) {
    json_object_set_new(items, "claimant", json_string(lock->holder));
    return items;
}

static void perform(void *context) {
    struct tt_nomad_lock *lock = context;
    char query[48] = "";
    json_t *body = NULL;
    lock->asked_at = tt_clock_steady();
    if (lock->step == PROBE) {
        snprintf(query, sizeof query, "&lock-renew");
        body = json_loads(probe_body, 0, NULL);
    } else if (lock->step == CLAIM) {
        lock->claimed_at = lock->asked_at;
        snprintf(query, sizeof query, "&cas=%" PRIu64, modify_index(lock->last_read));
        json_t *unchanged = json_object();
        json_object_update(unchanged, json_object_get(lock->last_read, "Items"));
        body = json_pack("{s:o}", "Items", with_claim(lock, unchanged));
    } else if (lock->step == ACQUIRE) {
        /* If this arrives late, it overwrites another copy's claim, so it must be one itself. */
        snprintf(query, sizeof query, "&lock-acquire");
        body = json_pack("{s:o, s:{s:s, s:s}}", "Items", with_claim(lock, items(lock, "taking")),
                         "Lock", "TTL", "10s", "LockDelay", "1s");
    } else if (lock->step == WRITE) {
        /* The ID alone would be accepted once the lock has lapsed; the index would not. */
        snprintf(query, sizeof query, "&cas=%" PRIu64, lock->interface.version);
        body = own_lock(lock);
        json_object_set_new(body, "Items", items(lock, lock->resigning ? "released" : "held"));
    } else if (lock->step == RELEASE) {
        snprintf(query, sizeof query, "&lock-release");
        body = own_lock(lock);
    }
    send_request(lock, query, body, on_reply, &lock->request);
}

static void next(struct tt_nomad_lock *lock, enum step step, int64_t wait) {
    lock->step = step;
    tt_http_cancel(&lock->request);
    if (step == HOLD || step == OVER)
        tt_timer_stop(lock->timer);
    else
        tt_timer_set(lock->timer, wait);
}

static void step_down(struct tt_nomad_lock *lock, const char *why) {
    bool announced = lock->announced;
    if (announced)
        tt_log(why ? TT_WARN : TT_INFO, "no longer the leader%s%s", why ? ": " : "",
               why ? why : "");
    lock->lease_ends = 0;
    lock->announced = lock->recording = false;
    tt_http_cancel(&lock->renewal);
    tt_timer_stop(lock->renew_timer);
    next(lock, RELEASE, 0);
    if (announced)
        tell(lock, TT_LOCK_LOST);
}

static void on_renewal(void *context, const struct tt_reply *reply) {
    struct tt_nomad_lock *lock = context;
    if (reply->status == 409 || tt_clock_steady() >= lock->lease_ends) {
        step_down(lock, "the lock could not be renewed in time");
    } else if (tt_reply_ok(reply)) {
        lock->lease_ends = lock->renewal_asked_at + LEASE;
        tell(lock, TT_LOCK_RENEWED);
        tt_timer_set(lock->renew_timer, RENEW_INTERVAL);
    } else {
        tt_timer_set(lock->renew_timer, RETRY_WAIT);
    }
}

static void renew(void *context) {
    struct tt_nomad_lock *lock = context;
    lock->renewal_asked_at = tt_clock_steady();
    if (lock->renewal_asked_at >= lock->lease_ends)
        step_down(lock, "the lease ran out");
    else
        send_request(lock, "&lock-renew", own_lock(lock), on_renewal, &lock->renewal);
}

static struct tt_text item(const json_t *variable, const char *key) {
    return tt_text_of(json_string_value(json_object_get(json_object_get(variable, "Items"), key)));
}

static bool is_claimed(const json_t *variable) {
    return item(variable, "claimant").len > 0;
}

static void after_read(struct tt_nomad_lock *lock, json_t *variable) {
    struct tt_text state = item(variable, "state");
    if (!json_equal(variable, lock->last_read))
        lock->changed_at = tt_clock_steady();
    json_decref(lock->last_read);
    lock->last_read = json_incref(variable);
    lock->watermarks =
        (struct tt_watermarks){{strtoull(item(variable, "changes").data, NULL, 10),
                                strtoull(item(variable, "absences").data, NULL, 10)}};
    bool held = tt_text_is(state, "held"), released = tt_text_is(state, "released");
    if (held)
        tell(lock, TT_LOCK_HELD_ELSEWHERE);
    /* Nobody has vouched for these watermarks, but nothing sent is newer than the variable. */
    lock->interface.guessed = !held && !released;
    if (lock->interface.guessed)
        lock->watermarks = (struct tt_watermarks){{modify_index(variable), modify_index(variable)}};
    struct tt_text holder = released ? tt_text_of("") : item(variable, "holder");
    bool wanted = lock->listener.wants_lock(lock->listener.context, variable == NULL, holder);
    bool reserved = is_claimed(variable) && tt_clock_steady() - lock->changed_at <= CLAIM_LIFE;
    if (wanted && !reserved && (!held || lock->reads++ % READS_BETWEEN_TRIES == 0))
        next(lock, CLAIM, 0);
    else
        next(lock, READ, held ? TT_SECOND : RETRY_WAIT);
}

static void after_acquiring(struct tt_nomad_lock *lock, const json_t *variable) {
    tt_text_store(&lock->id, tt_text_of(json_string_value(
                                 json_object_get(json_object_get(variable, "Lock"), "ID"))));
    if (!lock->id) {
        next(lock, PROBE, TT_SECOND);
        return;
    }
    lock->interface.version = modify_index(variable);
    if (tt_clock_steady() - lock->claimed_at > CLAIM_LIFE) {
        tt_log(TT_WARN, "taking the lock took so long that another copy may have sent meanwhile, "
                        "so the counts that wait are dropped");
        next(lock, RELEASE, 0); /* the variable says "taking", so the next holder will guess */
        return;
    }
    lock->lease_ends = lock->asked_at + LEASE;
    tt_timer_set(lock->renew_timer, TT_MAX(lock->asked_at + RENEW_INTERVAL - tt_clock_steady(), 0));
    next(lock, WRITE, 0);
}

static void after_writing(struct tt_nomad_lock *lock, const json_t *variable) {
    if (modify_index(variable))
        lock->interface.version = modify_index(variable);
    if (lock->resigning && !lock->recording) {
        step_down(lock, NULL);
        return;
    }
    bool first = !lock->announced;
    lock->announced = true;
    lock->recording = false;
    next(lock, lock->resigning ? WRITE : HOLD, 0);
    if (first)
        tt_log(TT_INFO, "now the leader: this copy sends");
    tell(lock, first ? TT_LOCK_ACQUIRED : TT_LOCK_RECORDED);
}

static void on_reply_while_holding(struct tt_nomad_lock *lock, const struct tt_reply *reply,
                                   const json_t *variable) {
    if (tt_clock_steady() >= lock->lease_ends) {
        step_down(lock, "the lease ran out");
    } else if (lock->step != REREAD && tt_reply_ok(reply) && variable) {
        after_writing(lock, variable);
    } else if (lock->step != REREAD || (!variable && reply->status != 404)) {
        next(lock, REREAD, RETRY_WAIT); /* the write may have got through */
    } else if (tt_text_is(item(variable, "holder"), lock->holder) && !is_claimed(variable)) {
        lock->interface.version = modify_index(variable);
        next(lock, WRITE, 0);
    } else {
        step_down(lock, "the variable was changed by someone else");
    }
}

static void on_reply_while_waiting(struct tt_nomad_lock *lock, const struct tt_reply *reply,
                                   json_t *variable) {
    struct tt_error error;
    bool answered =
        reply->status && reply->status < 500 && reply->status != 429 && !tt_nomad_is_denial(reply);
    bool unusable = (lock->step == PROBE || !answered) && is_unusable(lock->place, reply, &error);
    if (unusable && !lock->ever_read) {
        tt_log(TT_ERROR, "%s", error.text);
        next(lock, OVER, 0);
        tell(lock, TT_LOCK_UNUSABLE);
        return;
    }
    if (unusable || !answered || (lock->step == READ && !variable && reply->status != 404)) {
        if (!unusable)
            tt_reply_explain(reply, &error);
        tt_alarm_raise(&lock->trouble, "cannot reach the lock, so this copy sends nothing: %s",
                       error.text);
        next(lock, lock->step == PROBE ? PROBE : READ, TT_SECOND);
        return;
    }
    tt_alarm_clear(&lock->trouble, "the lock can be reached again");
    lock->ever_read |= lock->step == READ;
    if (lock->step == READ)
        after_read(lock, variable);
    else if (lock->step == CLAIM && variable)
        next(lock, ACQUIRE, 0);
    else if (lock->step == ACQUIRE && variable)
        after_acquiring(lock, variable);
    else
        next(lock, READ, lock->step == PROBE ? 0 : TT_SECOND);
}

static void on_reply(void *context, const struct tt_reply *reply) {
    struct tt_nomad_lock *lock = context;
    json_t *variable = tt_reply_json(reply);
    if (lock->step == RELEASE)
        next(lock, lock->resigning ? OVER : READ, TT_SECOND);
    else if (lock->step >= HOLD)
        on_reply_while_holding(lock, reply, variable);
    else
        on_reply_while_waiting(lock, reply, variable);
    json_decref(variable);
}

static int64_t lease(const struct tt_lock *interface) {
    const struct tt_nomad_lock *lock = (const struct tt_nomad_lock *)interface;
    return lock->announced ? lock->lease_ends : 1;
}

static void record(struct tt_lock *interface, struct tt_watermarks watermarks, size_t counts) {
    (void)counts;
    struct tt_nomad_lock *lock = (struct tt_nomad_lock *)interface;
    assert(lock->announced);
    lock->recording = true;
    lock->watermarks = watermarks;
    next(lock, WRITE, 0);
}

static bool is_over(void *lock) {
    return ((struct tt_nomad_lock *)lock)->step == OVER;
}

static void resign_and_free(struct tt_lock *interface) {
    struct tt_nomad_lock *lock = (struct tt_nomad_lock *)interface;
    lock->resigning = true;
    if (lock->step < HOLD)
        next(lock, OVER, 0);
    else if (lock->step == HOLD)
        next(lock, WRITE, 0);
    tt_loop_until(tt_http_loop(lock->api->http), is_over, lock, 2 * TT_SECOND);
    tt_http_cancel(&lock->request);
    tt_http_cancel(&lock->renewal);
    tt_timer_free(lock->timer);
    tt_timer_free(lock->renew_timer);
    json_decref(lock->last_read);
    free(lock->id);
    free(lock);
}

struct tt_lock *tt_nomad_lock_new(struct tt_nomad_api *api, struct tt_lock_place place,
                                  const char *holder, struct tt_lock_listener listener) {
    struct tt_nomad_lock *lock = tt_alloc(sizeof *lock);
    *lock = (struct tt_nomad_lock){.interface = {.name = place.path,
                                                 .lease = lease,
                                                 .record = record,
                                                 .close = resign_and_free},
                                   .api = api,
                                   .place = place,
                                   .holder = holder,
                                   .listener = listener};
    lock->timer = tt_timer_new(tt_http_loop(api->http), perform, lock);
    lock->renew_timer = tt_timer_new(tt_http_loop(api->http), renew, lock);
    next(lock, PROBE, 0);
    return &lock->interface;
}
