/* Whether what the view shows can be trusted now. */
#include "tasktally/view/view.h"

/* The worse comes later. */
enum state { OK, PARTIAL, STARTING, BLIND };

const struct tt_view_unseen tt_view_unseen[TT_UNSEEN_KINDS] = {
    {TT_UNSEEN_NODES, "nodes", "a node that is down may not show"},
    {TT_UNSEEN_JOBS, "jobs", "a job that runs too little may not show"},
    {TT_UNSEEN_EVENTS, "events", "some failures may not show, or lack their reason"},
    {TT_UNSEEN_CHECKS, "checks", "a copy that fails its checks may not show"},
    {TT_UNSEEN_CONSUL, "consul", "a copy that fails its checks there may not show"},
};

static enum state state_of(const struct tt_viewed *cluster) {
    const struct tt_health *health = &cluster->source->health;
    if (!health->connected && health->failed_tries)
        return BLIND;
    if (!health->surveyed || !cluster->judge->problems.has_seen_all)
        return STARTING;
    return health->hidden_namespaces || health->unseen ? PARTIAL : OK;
}

static struct tt_buf *next_sentence(struct tt_buf *summary) {
    tt_buf_puts(summary, summary->len ? " " : "");
    return summary;
}

static struct tt_time_text to_the_second(int64_t time) {
    struct tt_time_text text = tt_time_format(time);
    memcpy(text.text + strlen("2000-01-01T00:00:00"), "Z", sizeof "Z");
    return text;
}

static void say_that_it_is_unseen(struct tt_buf *out, const struct tt_view_unseen *part,
                                  const struct tt_viewed *cluster) {
    const char *title = cluster->scheduler->title;
    if (part->bit == TT_UNSEEN_CHECKS)
        tt_buf_printf(out, "Not all of %s's health checks have been read", title);
    else if (part->bit != TT_UNSEEN_CONSUL)
        tt_buf_printf(out, "The %s of %s cannot be listed", part->name, title);
    else if (cluster->source->health.refused & part->bit)
        tt_buf_puts(out,
                    "Checks in Consul cannot be seen without --consul and the right to read them");
    else
        tt_buf_puts(out, "Consul cannot be read");
    tt_buf_printf(out, ", so %s.", part->consequence);
}

static void say_what_is_unseen(struct tt_buf *summary, const struct tt_viewed *cluster) {
    const char *title = cluster->scheduler->title;
    const struct tt_health *health = &cluster->source->health;
    for (size_t i = 0; i < TT_UNSEEN_KINDS; i++)
        if (health->unseen & tt_view_unseen[i].bit)
            say_that_it_is_unseen(next_sentence(summary), &tt_view_unseen[i], cluster);
    if (health->hidden_namespaces)
        tt_buf_printf(
            next_sentence(summary),
            "The token may not list %u of %s's namespaces, so their jobs may be out of date.",
            health->hidden_namespaces, title);
}

static void summarise(struct tt_buf *summary, const struct tt_viewed *cluster) {
    const char *title = cluster->scheduler->title;
    const struct tt_health *health = &cluster->source->health;
    enum state state = state_of(cluster);
    if (state == BLIND) {
        tt_buf_printf(next_sentence(summary),
                      "%s cannot be read, so %s. That has been so since %s; the log says why.",
                      title,
                      health->surveyed ? "this is only what was last known" : "nothing is known",
                      to_the_second(health->blind_since).text);
        return;
    }
    if (state == STARTING)
        tt_buf_printf(next_sentence(summary), "%s is still being read, so problems may be missing.",
                      title);
    say_what_is_unseen(summary, cluster);
}

/* The census goes on while blind, so that ages grow, but it learns nothing. */
static int64_t as_of(const struct tt_viewed *cluster) {
    int64_t census_at = cluster->judge->problems.now;
    return census_at && state_of(cluster) == BLIND ? cluster->source->health.blind_since
                                                   : census_at;
}

bool tt_view_shows_gap(const struct tt_scene *scene, const struct tt_viewed *cluster) {
    return cluster->source->health.gap_until > scene->now - TT_HOUR;
}

void tt_view_find_health(struct tt_view *view) {
    static const char *const names[] = {"ok", "partial", "starting", "blind"};
    const struct tt_scene *scene = view->scene;
    struct tt_view_health *health = &view->health;
    health->history = tt_history_health(scene->history);
    /* A first look counts what the scheduler remembers. A start from a state file does not, and
     * then only a history from before it has those failures. */
    int64_t kept_since = health->history.kept_since;
    if (scene->resumed_at && kept_since >= scene->resumed_at && kept_since > view->totals->since)
        health->failures_since = kept_since;
    if (scene->cluster_count == 0) {
        health->state = names[PARTIAL];
        tt_buf_puts(&health->summary, "This copy only measures usage, and watches no cluster.");
        return;
    }
    enum state worst = OK;
    for (size_t i = 0; i < scene->cluster_count; i++) {
        const struct tt_viewed *cluster = &scene->clusters[i];
        tt_time_keep_earlier(&health->as_of, as_of(cluster));
        if (state_of(cluster) == BLIND)
            tt_time_keep_earlier(&health->blind_since, cluster->source->health.blind_since);
        worst = TT_MAX(worst, state_of(cluster));
        summarise(&health->summary, &scene->clusters[i]);
    }
    health->state = names[worst];
    if (worst == OK)
        tt_buf_puts(&health->summary, "The whole cluster is in view.");
    for (size_t i = 0; i < scene->cluster_count; i++) {
        const struct tt_health *each = &scene->clusters[i].source->health;
        if (tt_view_shows_gap(scene, &scene->clusters[i]))
            tt_buf_printf(next_sentence(&health->summary),
                          "A gap of %s in the history of %s, up to %s, could not be read, so "
                          "failures may be missing.",
                          tt_duration_format(each->gap_until - each->gap_since).text,
                          scene->clusters[i].scheduler->title, to_the_second(each->gap_until).text);
    }
}

/* Adds the time from `since` to `until` to what each step has lacked. */
static void add_blindness(const struct tt_history_totals *totals, int64_t *lacked, int64_t since,
                          int64_t until) {
    for (size_t i = 0; i < totals->step_count; i++) {
        int64_t start = totals->start + (int64_t)i * totals->step;
        lacked[i] += TT_MAX(0, TT_MIN(until, start + totals->step) - TT_MAX(since, start));
    }
}

static int64_t time_of(const json_t *gap, const char *key, int64_t otherwise) {
    int64_t time = 0;
    return tt_time_parse(tt_text_of(json_string_value(json_object_get(gap, key))), &time)
               ? time
               : otherwise;
}

/* A step is blind if no moment of it was watched. The history learns of a gap only when it ends. */
void tt_view_find_blind_steps(struct tt_view *view) {
    enum { MOST_GAPS = 1000 };
    const struct tt_history_totals *totals = view->totals;
    int64_t lacked[TT_HISTORY_MOST_STEPS] = {0};
    int64_t first = view->health.history.kept_since, last = view->scene->now;
    tt_time_keep_earlier(&last, view->health.blind_since);
    if (!view->health.as_of)
        last = view->health.history.watched_until;
    add_blindness(totals, lacked, 0, first);
    add_blindness(totals, lacked, TT_MAX(first, last), INT64_MAX);
    struct tt_history_filter span = {.since = totals->start, .until = view->scope->asked.until};
    json_t *gaps = tt_history_entries(view->scene->history, &span, "gap", MOST_GAPS, NULL);
    /* They come newest first, and those of two schedulers may overlap. */
    for (size_t i = 0; i < json_array_size(gaps); i++) {
        const json_t *gap = json_array_get(gaps, i);
        int64_t since = TT_MAX(first, time_of(gap, "since", 0));
        add_blindness(totals, lacked, since, TT_MIN(last, time_of(gap, "until", last)));
        last = TT_MIN(last, since);
    }
    json_decref(gaps);
    for (size_t i = 0; i < totals->step_count; i++)
        view->is_blind[i] = lacked[i] >= totals->step;
}
