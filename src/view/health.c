/* Whether what the view shows can be trusted now. */
#include "view/view.h"

/* The worse comes later. */
enum state { OK, PARTIAL, STARTING, BLIND };

static enum state state_of(const struct tt_source *source) {
    const struct tt_health *health = &source->health;
    if (!health->connected && health->failed_tries)
        return BLIND;
    if (!health->surveyed || !tt_tracker_problems(source->tracker)->has_seen_all)
        return STARTING;
    return health->hidden_namespaces ? PARTIAL : OK;
}

static void summarise(struct tt_buf *summary, enum state state, const struct tt_viewed *cluster) {
    const char *title = cluster->scheduler->title;
    const struct tt_health *health = &cluster->source->health;
    if (state == BLIND)
        tt_buf_printf(summary, "%s cannot be read, so %s; the log says why.", title,
                      health->surveyed ? "this is only what was last known" : "nothing is known");
    else if (state == STARTING)
        tt_buf_printf(summary, "%s is still being read, so problems may be missing.", title);
    else if (state == PARTIAL)
        tt_buf_printf(
            summary,
            "The token may not list %u of %s's namespaces, so their jobs may be out of date.",
            health->hidden_namespaces, title);
}

void tt_view_find_health(struct tt_view *view) {
    static const char *const names[] = {"ok", "partial", "starting", "blind"};
    const struct tt_scene *scene = view->scene;
    struct tt_view_health *health = &view->health;
    const struct tt_viewed *worst = scene->clusters;
    if (scene->cluster_count == 0) {
        health->state = names[PARTIAL];
        tt_buf_puts(&health->summary, "This copy only measures usage, and watches no cluster.");
        return;
    }
    for (size_t i = 0; i < scene->cluster_count; i++) {
        const struct tt_viewed *cluster = &scene->clusters[i];
        int64_t census_at = tt_tracker_problems(cluster->source->tracker)->now;
        if (census_at && (!health->as_of || census_at < health->as_of))
            health->as_of = census_at;
        if (state_of(cluster->source) > state_of(worst->source))
            worst = cluster;
    }
    enum state state = state_of(worst->source);
    health->state = names[state];
    if (state == OK)
        tt_buf_puts(&health->summary, "The whole cluster is in view.");
    else
        summarise(&health->summary, state, worst);
}
