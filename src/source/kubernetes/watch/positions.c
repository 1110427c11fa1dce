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

void tt_kube_positions_adopt(struct tt_tracker *tracker, const struct tt_kube_feed *feeds,
                             size_t count) {
    struct tt_kv *kv = tt_tracker_kv(tracker);
    for (size_t i = 0; i < count; i++)
        inherit(tracker, &feeds[i]);
    TT_EACH (struct tt_kv_pair, pair, &kv->table) {
        bool kept = !tt_kv_is_about(pair, topic);
        for (size_t i = 0; i < count && !kept; i++)
            kept = tt_text_is(tt_kv_name(pair), feeds[i].path);
        if (!kept)
            tt_kv_remove(kv, pair);
    }
}
