/* Finds the changes of nodes, by comparing each report with what was known. */
#include "core/cluster/internal.h"

struct known_node {
    struct tt_saved saved; /* keyed by ID */
    int64_t created_at, boot, up_since, is_down, is_draining;
    /* Few of a node's changes have a number or a date, so each one's token is made from the last.
     */
    int64_t token;
    int64_t properties[TT_PROPERTIES]; /* their fingerprints; 0 where none has been told */
    struct tt_saved *name;             /* a note */
    uint32_t seen_in;
};

static const struct tt_row_type known_type =
    TT_ROW_TYPE("known node", struct known_node, properties[TT_PROPERTIES - 1]);

void tt_known_nodes_open(struct tt_tracker *tracker) {
    tracker->change_log.nodes = tt_shelf_open(&tracker->shelf, &known_type);
}

struct tt_saved **tt_known_nodes_note_of(struct tt_tracker *tracker, struct tt_text key) {
    struct known_node *known = tt_table_find(&tracker->change_log.nodes->table, key);
    return known ? &known->name : NULL;
}

static void add(struct tt_tracker *tracker, struct known_node *known,
                struct tt_found_change change) {
    known->token = (int64_t)(tt_mix((uint64_t)known->token, change.kind) | 1);
    change.token = (uint64_t)known->token;
    change.subject = tt_table_key(known);
    change.node_name = known->name ? tt_note_text(known, known->name) : change.subject.data;
    change.time = change.time ? change.time : tt_tracker_present(tracker);
    tt_change_log_add(tracker, &change);
}

/* Takes in the node's software, and writes what is new, as "kernel 6.8". True if the kernel is. */
static bool see_software(struct known_node *known, const struct tt_node *node,
                         struct tt_buf *news) {
    static const char *const nouns[TT_PROPERTIES] = {[TT_PROPERTY_KERNEL] = "kernel",
                                                     [TT_PROPERTY_RUNTIME] = "runtime",
                                                     [TT_PROPERTY_OS] = "system",
                                                     [TT_PROPERTY_AGENT] = "agent"};
    bool has_new_kernel = false;
    for (size_t i = 0; i < TT_PROPERTIES; i++) {
        if (!nouns[i] || !node->properties[i])
            continue;
        int64_t seen = (int64_t)(tt_text_fingerprint(tt_text_of(node->properties[i])) | 1);
        if (known->properties[i] && known->properties[i] != seen) {
            tt_buf_printf(news, "%s%s %s", news->len ? " and " : "", nouns[i], node->properties[i]);
            has_new_kernel |= i == TT_PROPERTY_KERNEL;
        }
        known->properties[i] = seen;
    }
    return has_new_kernel;
}

/* A node that is down may be off or only out of reach, so its return alone is no reboot. */
static void see_start(struct tt_tracker *tracker, struct known_node *known,
                      const struct tt_node *node, const struct tt_node_report *report) {
    struct tt_buf news = {0}, deed = {0};
    int64_t boot = report->boot_id.len ? (int64_t)(tt_text_fingerprint(report->boot_id) | 1) : 0;
    bool is_down = node->state == TT_NODE_IS_DOWN;
    bool has_rebooted =
        see_software(known, node, &news) || (boot && known->boot && boot != known->boot);
    int64_t up_since = is_down || report->is_partial ? 0 : report->down_since;
    struct tt_found_change change = {.effect = news.len ? TT_EFFECT_SOFTWARE : TT_EFFECT_START,
                                     .time = up_since > known->up_since ? up_since : 0};
    if (has_rebooted) {
        change.kind = TT_CHANGE_NODE_REBOOTED;
        tt_buf_printf(&deed, "rebooted%s%s", news.len ? " into " : "", tt_buf_string(&news));
    } else if (news.len) {
        change.kind = TT_CHANGE_NODE_CHANGED;
        tt_buf_printf(&deed, "changed to %s", tt_buf_string(&news));
    } else if (known->is_down && !is_down && !boot) {
        change.kind = TT_CHANGE_NODE_JOINED;
        tt_buf_puts(&deed, "came back");
    }
    change.deed = tt_buf_string(&deed);
    if (deed.len)
        add(tracker, known, change);
    known->boot = boot ? boot : known->boot;
    known->up_since = TT_MAX(known->up_since, up_since);
    known->is_down = is_down;
    tt_buf_free(&news);
    tt_buf_free(&deed);
}

static void remove_known(struct tt_tracker *tracker, struct known_node *known) {
    add(tracker, known,
        (struct tt_found_change){.kind = TT_CHANGE_NODE_REMOVED, .deed = "was removed"});
    tt_saved_remove(known->name);
    tt_saved_remove(known);
}

void tt_known_nodes_see(struct tt_tracker *tracker, const struct tt_node *node,
                        const struct tt_node_report *report) {
    struct tt_change_log *log = &tracker->change_log;
    if (!tt_table_key(node).len)
        return;
    struct known_node *known = tt_table_find(&log->nodes->table, tt_table_key(node));
    if (known && report->created_at && known->created_at != report->created_at)
        remove_known(tracker, known);
    known = tt_rows_ensure(log->nodes, tt_table_key(node));
    known->seen_in = node->seen_in;
    tt_note_set(tracker, known, &known->name, tt_text_of(node->name));
    /* A quick drain shows only in the cordon that it leaves, as does any on Kubernetes. */
    bool is_draining = node->state == TT_NODE_IS_DRAINING ||
                       (node->state == TT_NODE_IS_INELIGIBLE && node->retired);
    if (!known->token) {
        known->created_at = report->created_at;
        known->token = (report->created_at ? report->created_at : tt_tracker_present(tracker)) | 1;
        known->is_draining = is_draining;
        if (report->created_at || log->knows_nodes)
            add(tracker, known,
                (struct tt_found_change){.kind = TT_CHANGE_NODE_JOINED,
                                         .effect = TT_EFFECT_START,
                                         .time = report->created_at,
                                         .is_first_sight = true,
                                         .deed = "joined"});
    }
    see_start(tracker, known, node, report);
    if (is_draining && !known->is_draining)
        add(tracker, known,
            (struct tt_found_change){.kind = TT_CHANGE_DRAINED,
                                     .deed = node->state == TT_NODE_IS_DRAINING ? "began to drain"
                                                                                : "was cordoned"});
    /* One drain lasts through the reboot that it was for. */
    known->is_draining = is_draining || (known->is_draining && !tt_node_takes_work(node));
    tt_saved_update(known);
}

void tt_known_nodes_sweep(struct tt_tracker *tracker, uint32_t listing) {
    struct tt_change_log *log = &tracker->change_log;
    /* Once all nodes have been known, one that is not known is new. */
    log->knows_nodes |= log->nodes->table.head && listing;
    TT_EACH (struct known_node, known, &log->nodes->table) {
        const struct tt_node *node = tt_table_find(&tracker->directory.nodes, tt_table_key(known));
        if (known->seen_in < listing || (known->seen_in && (!node || !node->described)))
            remove_known(tracker, known);
    }
}
