/* Holds an episode's pages against its causes. What is owed follows from the model alone. */
#include "../incidents/pager.h"
#include "../incidents/truth.h"
#include "../random.h"
#include "../trace.h"
#include "../world.h"
#include "causes.h"

#include <inttypes.h>

#define LOOK_INTERVAL (5 * TT_SECOND)
#define TIME_TO_PAGE (5 * TT_MINUTE)
#define LONG_WAIT TT_MINUTE

/* As in the audit of incidents: a minute for delivery, a round to see and a round to send. */
#define SLACK (TT_MINUTE + 2 * settings.gauge_interval)

enum { ENOUGH_JOBS = 3, ENOUGH_NODES = 2 };

#define EACH_CAUSE(cause)                                                                          \
    for (struct cause *cause = episode.causes; cause < episode.causes + episode.cause_count;       \
         cause++)

/* A node shows in one failure of a job that does well elsewhere. A dependency takes a loop. */
static bool unit_shows(const struct incident *incident, const struct unit *unit) {
    if (incident->harm == FAILS_CHECKS)
        return unit->state == RUNNING && !unit->is_ready &&
               now() - TT_MAX(unit->started_at, incident->began_at) >= LONG_WAIT;
    if (unit->state == BLOCKED || unit->state == UNPLACED)
        return now() - unit->since >= LONG_WAIT;
    if (incident->target == A_DEPENDENCY)
        return unit->own_failed_at[LOOP_FAILURES - 1] >= incident->began_at;
    return unit->last.ended_at >= incident->began_at;
}

static bool does_well_elsewhere(const struct app *app) {
    for (const struct unit *unit = app->units; unit && !app->incident; unit = unit->next)
        if (unit->is_ready && !unit->host->incident)
            return true;
    return false;
}

/* For a NULL host, it looks at the copies that no bad host has. */
static bool enough_jobs_show(const struct incident *incident, const struct host *host) {
    int jobs = 0;
    for (size_t i = 0; i < fleet.apps.count; i++) {
        const struct app *app = fleet.apps.items[i];
        bool shows = false;
        for (const struct unit *unit = app->units; unit && !shows; unit = unit->next)
            shows = (host ? unit->host == host : !unit->host || !unit->host->incident) &&
                    incident_strikes(incident, unit) && unit_shows(incident, unit);
        jobs += shows && (!host || does_well_elsewhere(app));
    }
    return jobs >= ENOUGH_JOBS;
}

static bool is_evident(const struct cause *cause) {
    size_t nodes = 0;
    for (size_t i = 0; i < cause->hosts.count; i++)
        nodes += enough_jobs_show(cause->incident, cause->hosts.items[i]);
    return cause->hosts.count ? nodes >= TT_MIN(cause->hosts.count, ENOUGH_NODES)
                              : enough_jobs_show(cause->incident, NULL);
}

static void note_harm(struct app *app) {
    if (!app->is_whole || app->rollout.state != ROLLED_OUT)
        app->unwell_at = now();
    for (const struct unit *unit = app->units; unit; unit = unit->next)
        if (!unit->is_ready && !is_over(unit) && unit->host && unit->host->incident &&
            unit->host->incident->is_acting)
            app->harmed_by = unit->host->incident;
}

/* Whatever breaks in the middle of a rollout is right to page as a failed deployment. */
static int64_t own_wait(const struct incident *bystander) {
    int64_t wait = alert_wait(bystander);
    return bystander->app->rollout.state == ROLLED_OUT
               ? wait
               : TT_MAX(wait, pager_wait("job", tt_text_of("kind:failed_deployment")));
}

static void await_own_page(struct incident *bystander) {
    bystander->is_evident =
        !is_masked(bystander) && (bystander->is_evident || shows_enough(bystander));
    bystander->watched_for = bystander->is_evident ? bystander->watched_for + LOOK_INTERVAL : 0;
    if (bystander->pages || bystander->outcome ||
        bystander->watched_for <= own_wait(bystander) + SLACK)
        return;
    bystander->outcome = NEVER_PAGED;
    episode.hides_problem = true;
    trace(TRACE_NOTHING, "seed %" PRIu64 ": hidden: %s: %s", current_seed, bystander->subject,
          class_name(bystander->target, bystander->harm, false).text);
}

static void note_one_more_page(struct cause *cause, const char *subject, const char *why) {
    if (!cause->has_paged_more)
        trace(TRACE_NOTHING, "seed %" PRIu64 ": one more page: %s: %s", current_seed, subject, why);
    cause->has_paged_more = true;
}

/* A job that stays broken after its cause has gone is right to page. One that is soon well is not.
 */
static void check_stragglers(struct cause *cause) {
    for (size_t i = 0; i < cause->stragglers.count; i++) {
        const struct app *app = cause->stragglers.items[i];
        if (app->unwell_at < now() && app->unwell_at < cause->incident->mended_at + LONG_WAIT)
            note_one_more_page(cause, app->name, "it was recovering");
    }
}

static void look(void *event) {
    schedule(event, LOOK_INTERVAL);
    for (size_t i = 0; i < fleet.apps.count; i++)
        note_harm(fleet.apps.items[i]);
    for (int i = 0; i < episode.bystander_count; i++)
        await_own_page(episode.bystanders[i]);
    EACH_CAUSE(cause) {
        check_stragglers(cause);
        if (!cause->incident || cause->incident->mended_at || cause->evident_at ||
            !is_evident(cause))
            continue;
        trace(TRACE_STORY, "the cause %s is evident", cause->incident->subject);
        cause->evident_at = now();
    }
}

/* Nothing can tell a kernel from a runtime that has the very same nodes, so either is right. */
static bool names(const struct page *page, const struct incident *incident) {
    struct tt_text subject = tt_text_of(page->subject);
    if (incident->target != A_KERNEL && incident->target != A_RUNTIME)
        return tt_text_is(subject, incident->subject);
    for (const struct host *host = fleet.hosts; host < fleet.hosts + fleet.host_count; host++)
        if ((tt_text_ends(subject, host->kernel) || tt_text_ends(subject, host->runtime)) !=
            (host->incident == incident))
            return false;
    return true;
}

static const struct app *find_app(const char *name) {
    for (size_t i = 0; i < fleet.apps.count; i++)
        if (strcmp(fleet.apps.items[i]->name, name) == 0)
            return fleet.apps.items[i];
    return NULL;
}

static bool is_for_victim(const struct page *page, const struct app *app,
                          const struct cause *cause) {
    for (size_t i = 0; i < cause->hosts.count; i++)
        if (tt_text_is(tt_text_of(cause->hosts.items[i]->name), page->subject))
            return true;
    return app && (app->incident ? app->incident : app->harmed_by) == cause->incident;
}

static void on_page(struct page *page) {
    const struct app *app = find_app(page->subject);
    if (app && app->incident && app->incident->app) {
        app->incident->pages++;
        return;
    }
    EACH_CAUSE(cause) {
        if (!cause->incident)
            continue;
        bool is_named = names(page, cause->incident);
        if (!is_named && !is_for_victim(page, app, cause))
            continue;
        if (app && cause->incident->mended_at && now() - app->unwell_at <= SLACK)
            *TT_PUSH(cause->stragglers) = app;
        else if (is_named && !cause->paged_at)
            cause->paged_at = now();
        else
            note_one_more_page(cause, page->subject, page->kind);
        return;
    }
    episode.blames_innocent = true;
    trace(TRACE_NOTHING, "seed %" PRIu64 ": innocent: %s: %s", current_seed, page->subject,
          page->kind);
}

static void on_resolve(struct page *page) {
    (void)page;
}

void causes_audit_start(void) {
    static struct sim_event next_look = {.fire = look, .context = &next_look};
    pager_start(on_page, on_resolve);
    schedule(&next_look, LOOK_INTERVAL);
}

static enum finding judge(const struct cause *cause) {
    int64_t due_at = cause->evident_at + TIME_TO_PAGE;
    /* Evidence that came less than five minutes before the mending is owed nothing. */
    bool is_owed = cause->evident_at && due_at <= cause->incident->mended_at;
    if (!cause->paged_at)
        return is_owed ? MISSED : NOT_EVIDENT;
    if (is_owed && cause->paged_at > due_at)
        return LATE;
    return cause->has_paged_more ? PAGED_MORE : RIGHT;
}

void causes_audit_end(void) {
    EACH_CAUSE(cause) {
        cause->finding = judge(cause);
    }
}
