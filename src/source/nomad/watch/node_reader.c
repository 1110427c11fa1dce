#include "source/nomad/watch/node_reader.h"

#include "source/nomad/model/cluster.h"

#include <stdlib.h>

enum { AT_ONCE = 8, TRIES = 2, FAILURES_TO_GIVE_UP = 8 };

struct known_node {
    struct tt_entry entry; /* keyed by ID */
    uint64_t version;      /* the ModifyIndex up to which its values are current */
    bool is_read;
    bool is_awaited;     /* its first read is pressing, and has yet to end, well or not */
    unsigned tries_left; /* above 0 while it is queued or being read */
};

struct slot {
    struct tt_nomad_node_reader *reader;
    struct tt_request *request;
    struct known_node *known;
    bool is_pressing;
};

struct queue {
    TT_VECTOR(struct known_node *) list;
};

struct tt_nomad_node_reader {
    struct tt_nomad_api *api;
    struct tt_tracker *tracker;
    struct tt_chosen_keys *keys;
    void (*on_idle)(void *context, const struct tt_node_reads *reads);
    void *context;

    bool wants_events, wants_properties;
    struct tt_table known;
    struct queue pressing, idle; /* the newest goes first, since counts may wait for it */
    bool was_pressed;
    struct slot slots[AT_ONCE];
    struct tt_timer *timer;
    size_t awaited, failures_in_a_row;
    struct tt_node_reads reads;
};

static const struct tt_node *described_node(const struct tt_nomad_node_reader *reader,
                                            const struct known_node *known) {
    const struct tt_node *node =
        tt_table_find(&tt_tracker_directory(reader->tracker)->nodes, tt_table_key(known));
    return node && node->described ? node : NULL;
}

static void settle(struct tt_nomad_node_reader *reader, struct known_node *known) {
    const struct tt_node *node = described_node(reader, known);
    if (node && known->is_awaited)
        tt_tracker_await_node(node, false);
    if (!node)
        known->is_read = false; /* it has gone, and would come back without its values */
    reader->awaited -= known->is_awaited;
    known->is_awaited = false;
    known->tries_left = 0;
}

static bool take_answer(struct tt_nomad_node_reader *reader, struct known_node *known,
                        const struct tt_reply *reply) {
    struct tt_nomad_record record = {.keys = reader->keys};
    struct tt_json json = {0};
    tt_json_start(&json, tt_buf_text(&reply->body));
    tt_nomad_decode(&json, TT_NOMAD_NODE, &record);
    if (tt_json_ok(&json) && !tt_text_equal(record.node.id, tt_table_key(known)))
        tt_json_reject(&json, "the answer is about another node");
    bool ok = tt_json_ok(&json) || tt_fail(&reader->reads.error, "%s", json.why);
    const struct tt_node *node = described_node(reader, known);
    if (ok && node) {
        if (reader->wants_events)
            tt_nomad_see_node(reader->tracker, &record, record.node);
        tt_tracker_see_node_details(reader->tracker, node, &record.node);
        known->version = TT_MAX(known->version, record.node_version);
    }
    tt_json_free(&json);
    tt_nomad_record_free(&record);
    return ok;
}

static void give_up(struct tt_nomad_node_reader *reader, struct queue *queue) {
    for (; queue->list.count; reader->reads.failed++)
        settle(reader, queue->list.items[--queue->list.count]);
}

static void after_failure(struct tt_nomad_node_reader *reader, struct queue *queue,
                          struct known_node *known, const struct tt_reply *reply) {
    bool hopeless = ++reader->failures_in_a_row >= FAILURES_TO_GIVE_UP || reply->status == 429 ||
                    tt_nomad_is_denial(reply);
    if (!hopeless && --known->tries_left) {
        *TT_PUSH(queue->list) = known;
        return;
    }
    reader->reads.failed++;
    settle(reader, known);
    /* Thousands of requests would not help a server in trouble. The next list starts them again. */
    if (hopeless) {
        give_up(reader, &reader->pressing);
        give_up(reader, &reader->idle);
    }
}

static void read_more(void *context);

static void on_answer(void *context, const struct tt_reply *reply) {
    struct slot *slot = context;
    struct tt_nomad_node_reader *reader = slot->reader;
    struct known_node *known = slot->known;
    slot->known = NULL;
    known->is_read = tt_reply_ok(reply) ? take_answer(reader, known, reply)
                                        : tt_reply_explain(reply, &reader->reads.error);
    if (known->is_read) {
        reader->reads.read++;
        reader->failures_in_a_row = 0;
        settle(reader, known);
    } else {
        after_failure(reader, slot->is_pressing ? &reader->pressing : &reader->idle, known, reply);
    }
    read_more(reader);
}

static void start_read(struct tt_nomad_node_reader *reader, struct slot *slot,
                       struct queue *queue) {
    slot->reader = reader;
    slot->known = queue->list.items[--queue->list.count];
    slot->is_pressing = queue == &reader->pressing;
    struct tt_buf path = {0};
    tt_buf_puts(&path, "/v1/node/");
    tt_buf_url_part(&path, tt_table_key(slot->known).data);
    /* Not compressed: for so small an answer, that costs Nomad more than it saves. */
    struct tt_call call = {.path = tt_buf_string(&path), .on_done = on_answer, .context = slot};
    tt_nomad_api_start(reader->api, call, &slot->request);
    tt_buf_free(&path);
}

static void read_more(void *context) {
    struct tt_nomad_node_reader *reader = context;
    bool busy = false, pressed = false;
    for (struct slot *slot = reader->slots; slot < reader->slots + AT_ONCE; slot++) {
        if (!slot->known && reader->pressing.list.count)
            start_read(reader, slot, &reader->pressing);
        busy |= slot->known != NULL;
        pressed |= slot->known && slot->is_pressing;
    }
    if (!busy && reader->idle.list.count) {
        start_read(reader, reader->slots, &reader->idle);
        busy = true;
    }
    /* A sync may wait for the pressing reads, so their end is told without waiting for the rest. */
    bool is_relieved = reader->was_pressed && !pressed;
    reader->was_pressed = pressed;
    if (busy && !is_relieved)
        return;
    struct tt_node_reads reads = reader->reads;
    reader->reads = (struct tt_node_reads){0};
    reader->failures_in_a_row = 0;
    reader->on_idle(reader->context, &reads);
}

void tt_nomad_node_reader_want_properties(struct tt_nomad_node_reader *reader) {
    reader->wants_properties = true;
}

void tt_nomad_node_reader_want_events(struct tt_nomad_node_reader *reader) {
    reader->wants_events = true;
}

void tt_nomad_node_reader_consider(struct tt_nomad_node_reader *reader, const struct tt_node *node,
                                   uint64_t version) {
    /* The list has neither a node's meta nor the time of its death. */
    bool is_undated = node->state == TT_NODE_IS_DOWN && !node->retired && !node->down_since;
    bool is_pressing =
        reader->wants_events || is_undated || tt_chosen_keys_count(reader->keys, TT_SCOPE_NODE);
    /* A node that has died has kept its properties, and many may die at once. */
    if (!is_pressing && (!reader->wants_properties || node->state == TT_NODE_IS_DOWN))
        return;
    struct known_node *known = tt_table_find(&reader->known, tt_table_key(node));
    if (!known) {
        known = tt_table_add(&reader->known, tt_table_key(node), sizeof *known);
        known->is_awaited = is_pressing;
        reader->awaited += is_pressing;
    }
    tt_tracker_await_node(node, known->is_awaited);
    /* An index that has gone back counts as a change too: a snapshot may have been restored. */
    if (known->tries_left || (known->is_read && known->version == version))
        return;
    known->version = version;
    known->is_read = false;
    known->tries_left = TRIES;
    struct queue *queue = is_pressing ? &reader->pressing : &reader->idle;
    *TT_PUSH(queue->list) = known;
    tt_timer_hasten(reader->timer, 0);
}

bool tt_nomad_node_reader_awaits(const struct tt_nomad_node_reader *reader,
                                 const struct tt_node *node) {
    const struct known_node *known = tt_table_find(&reader->known, tt_table_key(node));
    return known && known->is_awaited;
}

bool tt_nomad_node_reader_awaits_any(const struct tt_nomad_node_reader *reader) {
    return reader->awaited > 0;
}

void tt_nomad_node_reader_prune(struct tt_nomad_node_reader *reader) {
    TT_EACH (struct known_node, known, &reader->known)
        if (!known->tries_left && !described_node(reader, known))
            tt_table_remove(&reader->known, known);
}

struct tt_nomad_node_reader *tt_nomad_node_reader_new(
    struct tt_nomad_api *api, struct tt_tracker *tracker, struct tt_chosen_keys *keys,
    void (*on_idle)(void *context, const struct tt_node_reads *reads), void *context) {
    struct tt_nomad_node_reader *reader = tt_alloc(sizeof *reader);
    *reader = (struct tt_nomad_node_reader){
        .api = api, .tracker = tracker, .keys = keys, .on_idle = on_idle, .context = context};
    reader->timer = tt_timer_new(tt_http_loop(api->http), read_more, reader);
    return reader;
}

void tt_nomad_node_reader_free(struct tt_nomad_node_reader *reader) {
    for (size_t i = 0; i < AT_ONCE; i++)
        tt_http_cancel(&reader->slots[i].request);
    tt_timer_free(reader->timer);
    tt_table_clear(&reader->known);
    free(reader->pressing.list.items);
    free(reader->idle.list.items);
    free(reader);
}
