#include "source/nomad/watch/check_poller.h"

#include "source/nomad/decode/check_results.h"

#include <stdlib.h>

/* A single look does not pace itself, but makes only the requests of this long. */
#define SINGLE_LOOK_BUDGET TT_MINUTE
#define REST_WHEN_BUSY (5 * TT_SECOND)

/* Less than `status` waits, so that a node that hangs does not cost it the other answers. */
#define PATIENCE (4 * TT_SECOND)

static bool decode(struct tt_check_poller *poller, struct tt_nomad_copy *copy,
                   const struct tt_reply *reply) {
    struct tt_json json = {0};
    tt_json_start(&json, tt_buf_text(&reply->body));
    enum tt_checks checks = tt_nomad_decode_checks(&json);
    bool ok = tt_json_ok(&json) || tt_fail(&poller->error, "%s", json.why);
    if (ok)
        copy->in_nomad = checks;
    tt_json_free(&json);
    return ok;
}

static void ask_again(struct tt_check_poller *poller, struct tt_nomad_copy *copy, bool soon) {
    struct tt_nomad_checks *checks = &poller->cluster->checks;
    copy->due_at = tt_clock_steady() + poller->interval;
    tt_check_queues_put(&checks->queues, copy,
                        checks->is_single_look ? TT_QUEUE_NONE
                        : soon                 ? TT_QUEUE_TROUBLED
                                               : TT_QUEUE_SOUND);
}

/* A copy that has only just started is expected to fail, which says nothing of its peers. */
static bool should_pass(const struct tt_check_poller *poller, const struct tt_nomad_copy *copy) {
    if (copy->in_nomad)
        return copy->in_nomad == TT_CHECKS_PASS;
    const struct tt_unit *unit = tt_tracker_find(poller->cluster->tracker, tt_table_key(copy));
    return unit && tt_nomad_time_running(unit, tt_clock_wall()) >= TT_NOMAD_USUAL_START;
}

static void on_answer(void *context, const struct tt_reply *reply) {
    struct tt_check_slot *slot = context;
    struct tt_check_poller *poller = slot->poller;
    if (reply->status == 429)
        poller->rests_until =
            tt_clock_steady() + TT_MAX(REST_WHEN_BUSY, tt_reply_retry_after(reply));
    tt_check_poller_wake(poller);
    struct tt_nomad_copy *copy =
        tt_table_find(&poller->cluster->checks.copies, tt_text_of(slot->allocation));
    if (!copy)
        return;
    bool was_to_pass = should_pass(poller, copy);
    bool ok =
        tt_reply_ok(reply) ? decode(poller, copy, reply) : tt_reply_explain(reply, &poller->error);
    copy->unanswered = ok ? 0 : copy->unanswered + 1;
    poller->was_denied = ok ? poller->was_denied : tt_nomad_is_denial(reply);
    bool is_troubled = copy->in_nomad == TT_CHECKS_FAIL || copy->in_nomad == TT_CHECKS_STARTING;
    ask_again(poller, copy, ok ? is_troubled : copy->unanswered == 1);
    if (was_to_pass && copy->in_nomad == TT_CHECKS_FAIL)
        tt_check_queues_suspect_peers(&poller->cluster->checks.queues, copy);
    tt_nomad_checks_report(poller->cluster, copy);
}

static void ask(struct tt_check_slot *slot, const struct tt_unit *unit) {
    struct tt_buf path = {0};
    tt_buf_puts(&path, "/v1/allocation/");
    tt_buf_url_part(&path, tt_table_key(unit).data);
    tt_buf_puts(&path, "/checks?namespace=");
    tt_buf_url_part(&path, unit->group->job->namespace);
    tt_text_store(&slot->allocation, tt_table_key(unit));
    tt_nomad_api_start(slot->poller->api,
                       (struct tt_call){.path = tt_buf_string(&path),
                                        .idle_limit = PATIENCE,
                                        .on_done = on_answer,
                                        .context = slot},
                       &slot->request);
    tt_buf_free(&path);
}

static size_t budget_left(const struct tt_check_poller *poller) {
    return poller->cluster->checks.is_single_look
               ? (size_t)(SINGLE_LOOK_BUDGET / poller->pace) - poller->asked
               : SIZE_MAX;
}

static void ask_next(void *context) {
    struct tt_check_poller *poller = context;
    struct tt_nomad_cluster *cluster = poller->cluster;
    struct tt_check_slot *slot = poller->slots;
    while (slot < poller->slots + TT_CHECKS_AT_ONCE && slot->request)
        slot++;
    if (slot == poller->slots + TT_CHECKS_AT_ONCE || !cluster->health->connected ||
        !budget_left(poller))
        return;
    struct tt_nomad_copy *copy = tt_check_queues_next(&cluster->checks.queues);
    if (!copy)
        return;
    const struct tt_unit *unit = tt_tracker_find(cluster->tracker, tt_table_key(copy));
    ask_again(poller, copy, false);
    /* The server passes the question on to the node, and a dead one is a problem of its own. */
    if (unit && unit->node->state != TT_NODE_IS_DOWN) {
        tt_check_queues_put(&cluster->checks.queues, copy, TT_QUEUE_NONE);
        slot->poller = poller;
        ask(slot, unit);
        poller->asked++;
        poller->rests_until = cluster->checks.is_single_look ? 0 : tt_clock_steady() + poller->pace;
    } else {
        copy->unanswered = 0;
    }
    tt_check_poller_wake(poller);
}

void tt_check_poller_wake(struct tt_check_poller *poller) {
    if (!poller->timer)
        poller->timer = tt_timer_new(tt_http_loop(poller->api->http), ask_next, poller);
    tt_timer_set(poller->timer, TT_MAX(0, poller->rests_until - tt_clock_steady()));
}

size_t tt_check_poller_left(const struct tt_check_poller *poller) {
    size_t left = 0;
    TT_EACH (const struct tt_nomad_copy, copy, &poller->cluster->checks.copies)
        left += copy->queue != TT_QUEUE_NONE;
    left = TT_MIN(left, budget_left(poller));
    for (size_t i = 0; i < TT_CHECKS_AT_ONCE; i++)
        left += poller->slots[i].request != NULL;
    return left;
}

void tt_check_poller_free(struct tt_check_poller *poller) {
    for (size_t i = 0; i < TT_CHECKS_AT_ONCE; i++) {
        tt_http_cancel(&poller->slots[i].request);
        free(poller->slots[i].allocation);
    }
    tt_timer_free(poller->timer);
}
