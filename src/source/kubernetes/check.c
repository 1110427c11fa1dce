/* It runs the daemon's own watcher until that is in sync, and reports what each feed has met. */

#include "source/kubernetes/watch/lease.h"
#include "source/kubernetes/watch/permissions.h"
#include "source/kubernetes/watch/watcher.h"

#define PATIENCE (10 * TT_MINUTE)
#define WATCH_PATIENCE (5 * TT_SECOND)

static bool has_listed(void *context) {
    const struct tt_health *health = &((struct tt_kube_watcher *)context)->source.health;
    return health->surveyed || health->failed_tries;
}

static bool has_tried_watches(void *context) {
    const struct tt_kube_watcher *w = context;
    for (size_t i = 0; i < w->feed_count; i++)
        if (w->feeds[i].view != TT_KUBE_UNLISTED && w->feeds[i].watch != TT_KUBE_WATCH_WORKS &&
            !*w->feeds[i].failure.text)
            return false;
    return true;
}

static void report_feed(struct tt_check *check, const struct tt_kube_feed *feed) {
    const char *part = tt_kube_kinds[feed->kind].resource, *cost = tt_kube_costs[feed->kind];
    struct tt_error where;
    tt_fail(&where, "%s%s", feed->namespace ? "the namespace " : "the cluster",
            feed->namespace ? feed->namespace : "");
    if (feed->view == TT_KUBE_UNLISTED)
        tt_check_report(check, feed->kind == TT_KUBE_POD ? TT_CHECK_FAIL : TT_CHECK_WARN, part,
                        "cannot be listed in %s, so %s (%s)", where.text, cost,
                        *feed->failure.text ? feed->failure.text : "no answer");
    else if (feed->watch != TT_KUBE_WATCH_WORKS)
        tt_check_report(check, TT_CHECK_WARN, part,
                        "cannot be watched in %s, so they will be polled, and short-lived ones "
                        "missed (%s)",
                        where.text, *feed->failure.text ? feed->failure.text : "no answer");
    else if (feed->list.is_damaged)
        tt_check_report(check, TT_CHECK_WARN, part, "%u in %s, and some that cannot be read",
                        feed->list.objects, where.text);
    else
        tt_check_report(check, TT_CHECK_OK, part, "%u in %s, listed and watched",
                        feed->list.objects, where.text);
}

static void report_cluster(struct tt_check *check, struct tt_kube_watcher *w) {
    for (size_t i = 0; i < w->feed_count; i++)
        report_feed(check, &w->feeds[i]);
    if (!w->probe.identity)
        tt_check_report(check, TT_CHECK_WARN, "identity",
                        "the namespace kube-system cannot be read, so another cluster at this "
                        "address may go unnoticed");
    struct tt_kube_refusals refusals = tt_kube_refusals_of(w->feeds, w->feed_count);
    if (refusals.lists || refusals.watches || !w->probe.identity) {
        tt_buf_puts(&check->appendix,
                    "# The RBAC that is missing. Apply it, and bind it to tasktally's user.\n");
        tt_kube_put_role(&check->appendix, refusals.lists | refusals.watches, !w->probe.identity);
    }
    if (!w->source.health.surveyed)
        return;
    tt_check_chosen_keys(check, w->cluster.scope.keys, TT_SCOPE_NODE, tt_kube_lacks_node_key);
    tt_check_chosen_keys(check, w->cluster.scope.keys, TT_SCOPE_TASK, "no pod has that label");
}

/* A list of a namespace that does not exist is merely empty. A refusal tells nothing. */
bool tt_kube_finds_namespaces(void *opened, struct tt_error *error) {
    struct tt_kube_client *client = opened;
    const struct tt_names *names = &client->watch->namespaces;
    bool exists = true;
    for (size_t i = 0; i < names->list.count && exists; i++) {
        struct tt_answer answer = {0};
        struct tt_call call = {
            .idle_limit = WATCH_PATIENCE, .on_done = tt_answer_keep, .context = &answer};
        tt_kube_api_ask_for_namespace(client->api, names->list.items[i], call, &answer.request);
        tt_answer_await(&answer, tt_http_loop(client->http));
        exists = answer.reply.status != 404 ||
                 tt_fail(error,
                         "Kubernetes has no namespace \"%s\"; `kubectl get namespaces` lists them",
                         names->list.items[i]);
        tt_answer_free(&answer);
    }
    return exists;
}

void tt_kube_check(void *opened, struct tt_tracker *tracker, struct tt_check *check) {
    struct tt_kube_client *client = opened;
    struct tt_kube_watcher *w = (struct tt_kube_watcher *)tt_kube_watcher_new(client, tracker);
    struct event_base *loop = tt_http_loop(client->http);
    const char *label = tt_kube_api_label(client->api);
    w->quiet = true;
    tt_loop_until(loop, has_listed, w, PATIENCE);
    if (w->probed_at && !w->probe.result.failed) {
        tt_check_report(check, TT_CHECK_OK, "kubernetes", "%s answers, as given by %s", label,
                        tt_kube_api_origin(client->api));
        tt_loop_until(loop, has_tried_watches, w, WATCH_PATIENCE);
        struct tt_error error;
        if (!tt_kube_finds_namespaces(client, &error))
            tt_check_report(check, TT_CHECK_FAIL, "namespace", "%s", error.text);
        report_cluster(check, w);
        if (client->watch->ha)
            tt_kube_lease_check(client, check);
    } else {
        tt_check_report(check, TT_CHECK_FAIL, "kubernetes", "%s: %s", label, w->why.text);
    }
    w->source.free(&w->source);
}
