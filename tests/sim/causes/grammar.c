/* Draws an episode's causes, and brings them about. */
#include "../changes/changes.h"
#include "../seed.h"
#include "causes.h"

#include <stdio.h>

#define BAD_KERNEL "6.8.0-41"
#define BAD_RUNTIME "2.0.1"
#define BAD_REGISTRY "images.test"

const struct shape shapes[SHAPE_COUNT] = {
    {"node has no addresses", A_NODE, LACKS_ADDRESS, NULL},
    {"node lacks images", A_NODE, LACKS_IMAGE, NULL},
    {"node hangs in downloads", A_NODE, HANGS_IN_DOWNLOAD, NULL},
    {"node's copies are unready", A_NODE, FAILS_CHECKS, NULL},
    {"kernel crashes copies", A_KERNEL, CRASHES, BAD_KERNEL},
    {"kernel makes copies unready", A_KERNEL, FAILS_CHECKS, BAD_KERNEL},
    {"runtime crashes copies", A_RUNTIME, CRASHES, BAD_RUNTIME},
    {"runtime starts nothing", A_RUNTIME, LACKS_ADDRESS, BAD_RUNTIME},
    {"registry is gone", A_DEPENDENCY, LACKS_REGISTRY, BAD_REGISTRY},
    {"artifact host is gone", A_DEPENDENCY, LACKS_ARTIFACT, "files.test"},
    {"secret store is gone", A_DEPENDENCY, LACKS_SECRET, "secret"},
    {"database is gone, users crash", A_DEPENDENCY, CRASHES, "onset"},
    {"database is gone, users are unready", A_DEPENDENCY, FAILS_CHECKS, "onset"},
    {"memory runs out", A_DEPENDENCY, HAS_NO_ROOM, "memory"},
};

static int between(int least, int most) {
    return (int)random_between(FOR_PLAN, least, most);
}

/* Two causes must have different culprits, and leave most of a small cluster sound. */
static bool may_draw(const struct shape *shape) {
    const struct shape *other = episode.causes[0].shape;
    if (shape->harm == LACKS_ARTIFACT && fleet.is_kubernetes)
        return false;
    if (other && other->culprit && shape->culprit && strcmp(other->culprit, shape->culprit) == 0)
        return false;
    return !other || fleet.host_count >= 10 || other->target == A_DEPENDENCY ||
           shape->target == A_DEPENDENCY;
}

static bool is_taken(const struct host *host) {
    bool is = false;
    for (const struct cause *cause = episode.causes; cause < episode.causes + MAX_CAUSES; cause++) {
        is |= cause->only_host == host;
        for (size_t i = 0; i < cause->hosts.count; i++)
            is |= cause->hosts.items[i] == host;
    }
    return is;
}

static struct host *any_host(void) {
    return &fleet.hosts[random_below(FOR_PLAN, fleet.host_count)];
}

static void choose_hosts(struct cause *cause) {
    enum target target = cause->shape->target;
    int most = TT_MAX(TT_MIN(fleet.host_count / 5, 30), 2);
    for (int left = target == A_NODE ? 1 : between(2, most); left;) {
        struct host *host = any_host();
        if (is_taken(host))
            continue;
        if (!cause->is_by_change) {
            host->kernel = target == A_KERNEL ? BAD_KERNEL : host->kernel;
            host->runtime = target == A_RUNTIME ? BAD_RUNTIME : host->runtime;
        }
        fleet.rendering->show_host(host);
        *TT_PUSH(cause->hosts) = host;
        left--;
    }
}

/* A run outlasts the pace of any crash, so that each run meets the cause. */
static struct app *add_recurring_user(struct app app) {
    strcpy(app.name, "cron");
    app.kind = chance(50) ? CRON : FREQUENT;
    app.count = 1;
    app.period = between(1, 5) * TT_MINUTE;
    app.run_time = 30 * TT_SECOND;
    return app_add(app);
}

static void add_users(struct cause *cause) {
    enum harm harm = cause->shape->harm;
    struct app user = {.registry = harm == LACKS_REGISTRY ? BAD_REGISTRY : NULL};
    /* Jobs that need one machine's hardware may well fetch from a host of their own too. */
    bool may_pin = harm == LACKS_REGISTRY || harm == LACKS_ARTIFACT || harm == LACKS_SECRET;
    struct host *host = may_pin && chance(20) ? any_host() : NULL;
    if (host && !is_taken(host))
        user.only_host = cause->only_host = host;
    cause->has_recurring_users = harm != FAILS_CHECKS && chance(25);
    for (int left = between(3, 8 + fleet.host_count / 50); left; left--) {
        user.count = between(1, 4);
        *TT_PUSH(cause->users) = cause->has_recurring_users && chance(70) ? add_recurring_user(user)
                                                                          : add_plain_service(user);
    }
    if (cause->is_by_change)
        cause->database = app_add((struct app){.name = "db", .kind = SERVICE, .count = 1});
}

void draw_causes(void) {
    int draw = random_below(FOR_PLAN, 100), wanted = draw < 5 ? 0 : draw < 65 ? 1 : 2;
    while (episode.cause_count < wanted) {
        const struct shape *shape = &shapes[random_below(FOR_PLAN, SHAPE_COUNT)];
        if (!may_draw(shape))
            continue;
        struct cause *cause = &episode.causes[episode.cause_count++];
        cause->shape = shape;
        bool is_database = shape->culprit && strcmp(shape->culprit, "onset") == 0;
        cause->is_by_change =
            audits_changes && (shape->target != A_DEPENDENCY || is_database) && chance(50);
        (shape->target == A_DEPENDENCY ? add_users : choose_hosts)(cause);
    }
}

/* What only harms a start shows as jobs are deployed or grow, while their old copies run on. */
static void start_new_copy(void *context) {
    struct cause *cause = context;
    size_t turn = (size_t)--cause->starts_left;
    struct app *app = cause->users.count ? cause->users.items[turn] : any_settled_service();
    if (cause->starts_left)
        schedule(&cause->next_start,
                 random_between(FOR_PLAN, 0, 40 * TT_SECOND / (int)TT_MAX(cause->hosts.count, 1)));
    if (!app || is_batch(app))
        return;
    if (cause->hosts.count)
        app->next_host = cause->hosts.items[turn % cause->hosts.count];
    if (app->count < MAX_REPLICAS && chance(50))
        app_scale(app, app->count + 1);
    else
        app_deploy(app);
}

static void make_change(struct cause *cause) {
    cause->incident->changed_at = now();
    cause->incident->changed_app = cause->database;
    if (cause->database)
        app_scale(cause->database, 0);
    /* A single node gets a kernel that nothing else is wrong with. */
    enum target target = cause->shape->target;
    for (size_t i = 0; i < cause->hosts.count; i++)
        host_upgrade(cause->hosts.items[i],
                     target == A_KERNEL ? BAD_KERNEL
                     : target == A_NODE ? "6.1.0-25"
                                        : NULL,
                     target == A_RUNTIME ? BAD_RUNTIME : NULL);
}

static void begin(void *context) {
    struct cause *cause = context;
    const struct shape *shape = cause->shape;
    struct incident wanted = {.target = shape->target, .harm = shape->harm, .percent = 100};
    wanted.pace = shape->harm == CRASHES ? between(2, 20) * TT_SECOND : 0;
    /* A database's users may each wait out a long timeout before they give up. */
    if (wanted.pace && shape->target == A_DEPENDENCY && !cause->has_recurring_users && chance(30))
        wanted.pace = between(20, 180) * TT_SECOND;
    snprintf(wanted.subject, sizeof wanted.subject, "%s",
             shape->culprit ? shape->culprit : cause->hosts.items[0]->name);
    cause->incident = incident_begin(wanted);
    for (size_t i = 0; i < cause->hosts.count; i++)
        cause->hosts.items[i]->incident = cause->incident;
    for (size_t i = 0; i < cause->users.count; i++)
        cause->users.items[i]->incident = cause->incident;
    if (cause->is_by_change)
        make_change(cause);
    if (shape->harm == CRASHES || shape->harm == FAILS_CHECKS)
        return;
    cause->starts_left = (int)cause->users.count + (int)cause->hosts.count * between(3, 6);
    cause->next_start = (struct sim_event){.fire = start_new_copy, .context = cause};
    schedule(&cause->next_start, 0);
}

void begin_causes(void) {
    for (int i = 0; i < episode.cause_count; i++) {
        struct cause *cause = &episode.causes[i];
        cause->beginning = (struct sim_event){.fire = begin, .context = cause};
        schedule(&cause->beginning, random_between(FOR_PLAN, 0, 2 * TT_MINUTE));
    }
}
