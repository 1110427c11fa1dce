/* The course of an episode: its cluster, what goes on there anyway, and its bystanders. */
#include "../incidents/audit.h"
#include "../seed.h"
#include "causes.h"

#include <limits.h>
#include <stdio.h>

/* This outlasts the longest wait of a job's alert, so a job that is wrongly left to page does. */
#define CAUSES_LAST (17 * TT_MINUTE)
#define AFTERMATH (7 * TT_MINUTE)

struct episode episode;

static int64_t seconds_between(int least, int most) {
    return random_between(FOR_PLAN, least * TT_SECOND, most * TT_SECOND);
}

static struct app *add_service(struct app app) {
    app.download = seconds_between(0, 15);
    app.warm_up = app.has_checks ? seconds_between(0, 20) : 0;
    return app_add(app);
}

struct app *add_plain_service(struct app app) {
    strcpy(app.name, "api");
    app.kind = SERVICE;
    app.has_checks = true;
    return add_service(app);
}

struct app *any_settled_service(void) {
    size_t first = (size_t)random_below(FOR_PLAN, (int)fleet.apps.count);
    for (size_t i = 0; i < fleet.apps.count; i++) {
        struct app *app = fleet.apps.items[(first + i) % fleet.apps.count];
        if (app->kind == SERVICE && app->count > 1 && !app->incident && app->is_whole &&
            app->rollout.state == ROLLED_OUT)
            return app;
    }
    return NULL;
}

/* Sound kernels and runtimes differ too, so that there are innocent domains to blame. */
static const struct model *build_fleet(bool is_kubernetes) {
    static const int counts[] = {1, 2, 2, 3, 3, 4, 6, 10};
    int hosts = wanted_host_count ? wanted_host_count : current_seed / 2 % 2 ? 40 : 5;
    const struct model *served =
        fleet_start(is_kubernetes, hosts, TT_MAX(hosts / (hosts > 100 ? 20 : 5), 1));
    for (struct host *host = fleet.hosts; host < fleet.hosts + hosts; host++) {
        host->kernel = chance(30) ? "6.1.0-21" : host->kernel;
        host->runtime = chance(30) ? "1.7.22" : host->runtime;
        fleet.rendering->show_host(host);
    }
    for (int left = hosts * (int)random_between(FOR_PLAN, 5, 7); left > 0;) {
        struct app app = {.name = "web", .kind = SERVICE, .has_checks = chance(85)};
        app.count = counts[random_below(FOR_PLAN, TT_COUNT_OF(counts))];
        left -= add_service(app)->count;
    }
    if (chance(50))
        app_add((struct app){.name = "agent", .kind = SYSTEM, .has_checks = chance(50)});
    return served;
}

/* Deploys and single crashes are harmless, and a larger cluster has more of them. */
static void do_chore(void *event) {
    schedule(event, seconds_between(0, 6000) / (fleet.host_count + 15));
    struct app *app = any_settled_service();
    if (!app)
        return;
    if (app->crashed_at || !app->slots[0]->is_ready || chance(80)) {
        app_deploy(app);
    } else {
        app->crashed_at = now();
        unit_end_attempt(app->slots[0], CRASHED);
    }
}

static void break_bystander(struct app *app, enum harm harm, int64_t pace) {
    struct incident wanted = {.target = A_SERVICE,
                              .harm = harm,
                              .app = app,
                              .last_version = INT_MAX,
                              .percent = 100,
                              .pace = pace};
    snprintf(wanted.subject, sizeof wanted.subject, "%s", app->name);
    episode.bystanders[episode.bystander_count++] = incident_begin(wanted);
}

/* Each fails wherever it runs, on a timer of its own. They begin too far apart to share a cause. */
static void add_flaky_services(void) {
    for (int i = 0; i < 4; i++) {
        break_bystander(add_plain_service((struct app){.count = 1}), CRASHES,
                        seconds_between(60, 300));
        /* It is broken from the moment at which it is submitted. */
        struct incident *flaky = episode.bystanders[episode.bystander_count - 1];
        flaky->changed_at = now();
        flaky->changed_app = flaky->app;
        run_for(seconds_between(180, 360));
    }
}

void run_episode(void) {
    static const enum harm old_harms[] = {CRASHES, FAILS_CHECKS, LACKS_IMAGE};
    static struct sim_event next_chore = {.fire = do_chore, .context = &next_chore};
    struct settings chosen = {.kubernetes = current_seed % 2,
                              .version = NOMAD_1_11,
                              .flush_interval = 10 * TT_SECOND,
                              .flags = "--allow-metric *.problem_age --allow-metric self.leader "
                                       "--allow-metric self.connected"};
    chosen.gauge_interval = (chance(25) ? 10 : 30) * TT_SECOND;
    cluster.version = chosen.version;
    run_for(TT_MINUTE);
    model = build_fleet(chosen.kubernetes);
    draw_causes();
    struct app *broken_before = add_plain_service((struct app){.count = 2}),
               *broken_meanwhile = add_plain_service((struct app){.count = 2});
    run_for(seconds_between(600, 2400));
    if (!episode.cause_count || chance(25))
        add_flaky_services();

    causes_audit_start();
    start_copies(chosen);
    schedule(&next_chore, 0);
    run_for(TT_MINUTE);
    if (chance(40))
        break_bystander(broken_before, old_harms[random_below(FOR_PLAN, TT_COUNT_OF(old_harms))],
                        3 * TT_SECOND);
    run_for(seconds_between(240, 480));

    begin_causes();
    run_for(TT_MINUTE);
    if (chance(20))
        break_bystander(broken_meanwhile, RUNS_OUT_OF_MEMORY, 20 * TT_SECOND);
    run_for(CAUSES_LAST - TT_MINUTE);
    for (int i = 0; i < episode.cause_count; i++)
        incident_mend(episode.causes[i].incident);
    run_for(AFTERMATH);
    causes_audit_end();
    tally_add_episode();
}
