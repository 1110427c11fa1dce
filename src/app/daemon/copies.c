/*
 * A claim is a name among the abstract unix sockets. Those need no writable folder, are common to
 * all users, vanish with their process, and reach exactly as far as "127.0.0.1" means one thing.
 *
 * A copy that sends all of a route claims WHOLE. Copies can also share a route, by --ha or by
 * choosing namespaces or jobs. Each of those claims a seat, by which a whole copy finds it, and
 * without --ha also its choice, so that no other makes the same one. Each claims before it looks,
 * so of two that start together at least one sees the other.
 */
#include "app/daemon/copies.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { WHOLE = 0, FIRST_SEAT = 1, LAST_SEAT = 32 };

/* False only if another copy has the name. With a NULL `copy`, it only looks. */
static bool claim(struct tt_copy *copy, uint64_t route, uint64_t part) {
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    int len = snprintf(name.sun_path + 1, sizeof name.sun_path - 1,
                       "tasktally/%016" PRIx64 "/%" PRIx64, route, part);
    int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        return true;
    size_t size = offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)len;
    bool bound = bind(descriptor, (struct sockaddr *)&name, (socklen_t)size) == 0;
    bool taken = !bound && errno == EADDRINUSE;
    if (bound && copy)
        *TT_PUSH(copy->held) = descriptor;
    else
        close(descriptor);
    return !taken;
}

static bool claim_route(struct tt_copy *copy, uint64_t route, uint64_t choice, bool ha) {
    if (copy->owner.sends_all) {
        bool is_free = claim(copy, route, WHOLE);
        for (uint64_t seat = FIRST_SEAT; is_free && seat <= LAST_SEAT; seat++)
            is_free = claim(NULL, route, seat);
        return is_free;
    }
    for (uint64_t seat = FIRST_SEAT; seat <= LAST_SEAT && !claim(copy, route, seat); seat++) {
    }
    return ha || (claim(copy, route, choice) && claim(NULL, route, WHOLE));
}

/* Of the options that leave counts out, in whatever order they were given. 0 if there are none. */
static uint64_t fingerprint_choice(const struct tt_options *options) {
    const struct tt_schema_settings *schema = &options->schema;
    const struct tt_names *lists[] = {&options->watch.namespaces, &schema->namespaces.allow,
                                      &schema->namespaces.deny,   &schema->jobs.allow,
                                      &schema->jobs.deny,         &schema->metrics.allow,
                                      &schema->metrics.deny};
    uint64_t sum = 0;
    for (size_t i = 0; i < TT_COUNT_OF(lists); i++)
        for (size_t n = 0; n < lists[i]->list.count; n++)
            sum += (2 * i + 1) * tt_text_fingerprint(tt_text_of(lists[i]->list.items[n]));
    return sum;
}

/* The loopback address has two usual spellings. */
static void put_address(struct tt_buf *key, const char *address) {
    const char *name = strstr(address, "//localhost");
    if (name)
        tt_buf_printf(key, "%.*s//127.0.0.1%s\n", (int)(name - address), address,
                      name + strlen("//localhost"));
    else
        tt_buf_printf(key, "%s\n", address);
}

static uint64_t add_route(struct tt_copy *copy, const struct tt_options *options,
                          const char *cluster, const char *receiver) {
    struct tt_buf key = {0};
    put_address(&key, cluster);
    put_address(&key, receiver);
    tt_buf_puts(&key, options->schema.prefix);
    uint64_t route = tt_text_fingerprint(tt_buf_text(&key));
    tt_buf_free(&key);
    for (size_t i = 0; i < copy->owner.routes.count; i++)
        if (copy->owner.routes.items[i] == route)
            return 0;
    copy->owner.identity += route;
    return *TT_PUSH(copy->owner.routes) = route;
}

static bool sends_counts(const struct tt_schema *schema) {
    for (int id = 0; id < TT_METRIC_COUNT; id++)
        if (tt_metrics[id].kind == TT_COUNTER && tt_metrics[id].family != TT_SELF &&
            schema->sends[id])
            return true;
    return false;
}

static bool claim_cluster(struct tt_copy *copy, const struct tt_app *app, const char *cluster,
                          struct tt_error *error) {
    const struct tt_options *options = app->options;
    const struct tt_outputs *outputs = &app->outputs;
    for (size_t i = 0; i < outputs->sinks.count; i++) {
        const char *label = outputs->sinks.items[i]->label;
        /* InfluxDB's label lacks the database. Standard output and a port are one copy's own. */
        bool is_influx = tt_text_starts(tt_text_of(label), "InfluxDB"),
             is_shared = is_influx || (i < outputs->statsd_count && strstr(label, "://"));
        uint64_t route = add_route(copy, options, cluster, is_influx ? options->influx : label);
        if (route && is_shared && !copy->only_looks && sends_counts(&outputs->schema) &&
            !claim_route(copy, route, fingerprint_choice(options), options->watch.ha))
            return tt_fail(error,
                           "another tasktally on this machine already sends the counts of %s to "
                           "%s, so this one would double them; stop it, or choose another "
                           "receiver or --prefix",
                           cluster, label);
    }
    if (outputs->sinks.count == 0)
        add_route(copy, options, cluster, "");
    return true;
}

bool tt_copy_claim_routes(struct tt_copy *copy, const struct tt_app *app, struct tt_error *error) {
    const struct tt_options *options = app->options;
    uint64_t choice = fingerprint_choice(options);
    copy->owner.identity = choice + tt_text_fingerprint(tt_text_of(options->copy));
    copy->owner.sends_all = !choice && !options->watch.ha;
    struct tt_names clusters = {0};
    for (size_t i = 0; i < tt_scheduler_count; i++)
        if (tt_options_role(options, i) == TT_ROLE_CLUSTER)
            tt_schedulers[i]->name_cluster(app->clients[i], &clusters);
    bool claimed = true;
    for (size_t i = 0; claimed && i < clusters.list.count; i++)
        claimed = claim_cluster(copy, app, clusters.list.items[i], error);
    tt_names_free(&clusters);
    return claimed;
}

const char *tt_copy_state_path(struct tt_copy *copy, const struct tt_options *options) {
    if (!options->keeps_state_at_home)
        return options->state;
    struct tt_error why = {"neither XDG_STATE_HOME nor HOME names a folder"};
    int reservation =
        options->state_folder
            ? tt_state_folder_reserve(options->state_folder, &copy->owner, &copy->state_path, &why)
            : -1;
    if (reservation < 0) {
        tt_log(TT_WARN, "no state file, so a restart will lose counts: %s; give --state", why.text);
        return NULL;
    }
    *TT_PUSH(copy->held) = reservation;
    return tt_buf_string(&copy->state_path);
}

const char *tt_copy_find_state(struct tt_copy *copy, const struct tt_options *options) {
    if (!options->keeps_state_at_home || !options->state_folder)
        return options->state;
    /* The loop never runs, so the outputs are only named, and nothing is connected. */
    struct tt_app app = {0};
    struct tt_error ignored;
    bool found = false;
    copy->only_looks = true;
    if (tt_app_open(&app, options, TT_OUTPUTS_FOR_CHECK) == 0) {
        if (options->listen)
            tt_app_add_prometheus(&app);
        found = tt_copy_claim_routes(copy, &app, &ignored) &&
                tt_state_folder_find(options->state_folder, &copy->owner, &copy->state_path);
    }
    tt_app_close(&app);
    return found ? tt_buf_string(&copy->state_path) : NULL;
}

void tt_copy_release(struct tt_copy *copy) {
    for (size_t i = 0; i < copy->held.count; i++)
        close(copy->held.items[i]);
    free(copy->held.items);
    free(copy->owner.routes.items);
    tt_buf_free(&copy->state_path);
}
