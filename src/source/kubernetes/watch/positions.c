#include "source/kubernetes/watch/positions.h"

/* The state file holds this word. */
static const char topic[] = "positions";

static struct tt_kv_pair *find(struct tt_tracker *tracker, const char *path) {
    return tt_kv_find(tt_tracker_kv(tracker), topic, tt_text_of(path));
}

bool tt_kube_position_is_covered(struct tt_tracker *tracker, const char *path) {
    return find(tracker, path) != NULL;
}

void tt_kube_position_cover(struct tt_tracker *tracker, const char *path) {
    if (!find(tracker, path))
        tt_kv_set(tt_tracker_kv(tracker), topic, tt_text_of(path), 0);
}

void tt_kube_position_forget(struct tt_tracker *tracker, const char *path) {
    tt_kv_remove(tt_tracker_kv(tracker), find(tracker, path));
}

uint64_t tt_kube_position_version(struct tt_tracker *tracker, const char *path) {
    return (uint64_t)tt_kv_get(tt_tracker_kv(tracker), topic, tt_text_of(path));
}

void tt_kube_position_save(struct tt_tracker *tracker, const char *path, uint64_t version) {
    if (find(tracker, path))
        tt_kv_set(tt_tracker_kv(tracker), topic, tt_text_of(path), (int64_t)version);
}

static void inherit(struct tt_tracker *tracker, const struct tt_kube_feed *feed) {
    struct tt_buf of_all = {0};
    tt_buf_printf(&of_all, "%s/%s", tt_kube_kinds[feed->kind].api,
                  tt_kube_kinds[feed->kind].resource);
    if (find(tracker, tt_buf_string(&of_all)))
        tt_kube_position_cover(tracker, feed->path);
    tt_buf_free(&of_all);
}

static void forget_unwatched_pods(struct tt_kube_cluster *cluster) {
    struct tt_tracker *tracker = cluster->tracker;
    struct tt_table namespaces = {0};
    TT_EACH (struct tt_unit, unit, tt_tracker_units(tracker)) {
        struct tt_text namespace = tt_text_of(unit->group->job->namespace);
        if (!tt_kube_cluster_covers(cluster, namespace))
            tt_table_ensure(&namespaces, namespace, sizeof(struct tt_entry));
    }
    bool was_muted = tt_tracker_is_muted(tracker);
    tt_tracker_mute(tracker, true);
    TT_EACH (struct tt_entry, namespace, &namespaces)
        tt_kube_list_end(cluster, TT_KUBE_POD, tt_table_key(namespace),
                         tt_kube_list_begin(cluster));
    tt_tracker_mute(tracker, was_muted);
    tt_table_clear(&namespaces);
}

void tt_kube_positions_adopt(struct tt_kube_cluster *cluster, struct tt_kube_feed *feeds,
                             size_t count) {
    struct tt_kv *kv = tt_tracker_kv(cluster->tracker);
    for (size_t i = 0; i < count; i++)
        inherit(cluster->tracker, &feeds[i]);
    TT_EACH (struct tt_kv_pair, pair, &kv->table) {
        bool kept = !tt_kv_is_about(pair, topic);
        for (size_t i = 0; i < count && !kept; i++)
            kept = tt_text_is(tt_kv_name(pair), feeds[i].path);
        if (!kept)
            tt_kv_remove(kv, pair);
    }
    forget_unwatched_pods(cluster);
}
