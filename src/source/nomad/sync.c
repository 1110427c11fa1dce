#include "tasktally/source/nomad/sync.h"

#include "tasktally/source/nomad/jobs.h"
#include "tasktally/source/nomad/outcomes.h"

#include <stdlib.h>

enum { PAGE = 2000, REMOVAL_SLICE = 1000 };

/* A list can be a moment ahead of a healthy stream. */
#define STREAM_GRACE TT_SECOND

enum step { IDLE, NODES, JOBS, ALLOCATIONS, GRACE, VERIFY, REMOVE, EVALUATIONS, DEPLOYMENTS };

struct tt_nomad_sync {
    struct tt_nomad_api *api;
    struct tt_nomad_cluster *cluster;
    struct tt_nomad_lookups *lookups;
    void (*done)(void *context, const struct tt_sync_report *report);
    void *context;

    enum step step;
    struct tt_sync_plan plan;
    struct tt_nomad_pager pager;
    struct tt_nomad_listing listing;
    struct tt_listed_namespace *verifying;
    bool verified_has_any, list_whole, jobs_refused;
    uint32_t generation;
    struct tt_timer *timer;
    struct tt_buf path;
    int64_t took;
    struct tt_alarm troubles[DEPLOYMENTS + 1];
};

static void on_list_done(void *context);

static void finish(struct tt_nomad_sync *sync, enum tt_sync_result result) {
    tt_nomad_sync_stop(sync);
    sync->done(sync->context, &(struct tt_sync_report){result, sync->took, &sync->pager});
}

/* A baseline that begins in the middle makes all that came before it void. */
static bool overtaken(const struct tt_nomad_sync *sync) {
    return sync->step >= ALLOCATIONS && sync->generation != sync->cluster->generation;
}

static void on_page(void *context, uint64_t index) {
    struct tt_nomad_sync *sync = context;
    if (sync->step != ALLOCATIONS)
        return;
    tt_nomad_contact(sync->cluster);
    if (!overtaken(sync))
        tt_nomad_listing_page(sync->cluster, &sync->listing, index);
}

static void on_record(void *context, const struct tt_nomad_record *record, bool from_list) {
    struct tt_nomad_sync *sync = context;
    if (overtaken(sync))
        return;
    if (sync->step == ALLOCATIONS)
        tt_nomad_listing_add(sync->cluster, &sync->listing, &record->allocation);
    else if (sync->step == VERIFY)
        sync->verified_has_any |=
            tt_text_equal(record->allocation.namespace, tt_table_key(sync->verifying));
    else
        tt_nomad_apply(sync->cluster, record, from_list);
}

static void start_pager(struct tt_nomad_sync *sync, enum step step, enum tt_nomad_kind kind) {
    sync->step = step;
    tt_nomad_pager_start(&sync->pager, sync->api,
                         &(struct tt_nomad_query){
                             .path = tt_buf_string(&sync->path),
                             .kind = kind,
                             .page_size = step == VERIFY ? 1 : PAGE,
                             .first_page_only = step == VERIFY,
                             .least_index = step == ALLOCATIONS ? sync->cluster->high
                                            : step == VERIFY    ? sync->listing.first_index
                                                                : 0,
                             .meta_keys = sync->cluster->scope.meta_keys,
                             .wants_messages = sync->cluster->tracker->settings.details,
                             .on_page = on_page,
                             .on_record = on_record,
                             .on_done = on_list_done,
                             .context = sync,
                         });
}

static void list(struct tt_nomad_sync *sync, enum step step, enum tt_nomad_kind kind,
                 const char *route, const char *query) {
    tt_nomad_list_path(&sync->path, route, sync->cluster->scope.namespaces);
    tt_buf_puts(&sync->path, query);
    start_pager(sync, step, kind);
}

static void list_allocations(struct tt_nomad_sync *sync) {
    bool slim = sync->plan.slim && !sync->cluster->baseline;
    tt_nomad_listing_begin(sync->cluster, &sync->listing, slim);
    sync->generation = sync->cluster->generation;
    list(sync, ALLOCATIONS, TT_NOMAD_ALLOCATION, "/v1/allocations",
         slim ? "&task_states=false" : "&resources=true");
}

static void remove_slice(struct tt_nomad_sync *sync) {
    sync->step = REMOVE;
    if (!tt_nomad_listing_remove(sync->cluster, &sync->listing, REMOVAL_SLICE)) {
        tt_timer_set(sync->timer, 0);
        return;
    }
    if (sync->cluster->baseline)
        tt_nomad_end_baseline(sync->cluster);
    if (!sync->plan.everything) {
        finish(sync, TT_SYNC_DONE);
        return;
    }
    tt_nomad_jobs_end(sync->cluster, sync->jobs_refused, sync->plan.after_gap);
    tt_nomad_lookups_read_jobs(sync->lookups);
    /* Status == "blocked" or FailedTGAllocs is not empty */
    list(sync, EVALUATIONS, TT_NOMAD_EVALUATION, "/v1/evaluations",
         "&filter=Status+%3D%3D+%22blocked%22+or+FailedTGAllocs+is+not+empty");
}

/* A list of all namespaces leaves out, without a word, those that the token may not see. */
static void verify_next_namespace(struct tt_nomad_sync *sync) {
    struct tt_listed_namespace *next =
        sync->verifying ? tt_table_next(sync->verifying) : sync->listing.namespaces.head;
    for (; next && !(next->has_missing && sync->cluster->scope.namespaces->list.count != 1);
         next = tt_table_next(next))
        next->sight = TT_VISIBLE;
    sync->verifying = next;
    if (!next) {
        tt_nomad_listing_close(sync->cluster, &sync->listing);
        remove_slice(sync);
        return;
    }
    sync->verified_has_any = false;
    sync->path.len = 0;
    tt_buf_puts(&sync->path, "/v1/allocations?task_states=false&namespace=");
    tt_buf_url_part(&sync->path, tt_table_key(next).data);
    start_pager(sync, VERIFY, TT_NOMAD_ALLOCATION);
}

static void after_verifying(struct tt_nomad_sync *sync) {
    if (!sync->pager.ok && !sync->pager.denied) {
        finish(sync, TT_SYNC_FAILED);
        return;
    }
    /* If it has allocations that the list did not show, the token changed in between. */
    bool agrees = sync->verifying->listed || !sync->verified_has_any;
    sync->verifying->sight = sync->pager.denied ? TT_HIDDEN : agrees ? TT_VISIBLE : TT_UNVERIFIED;
    verify_next_namespace(sync);
}

static void sweep(struct tt_nomad_sync *sync) {
    size_t drift = tt_nomad_listing_drift(sync->cluster, &sync->listing);
    if (drift && sync->step != GRACE) {
        sync->step = GRACE;
        tt_timer_set(sync->timer, STREAM_GRACE);
    } else if (drift) {
        sync->cluster->health->drift += drift;
        finish(sync, TT_SYNC_DRIFTED);
    } else {
        if (sync->list_whole)
            tt_nomad_listing_find_missing(sync->cluster, &sync->listing);
        sync->verifying = NULL;
        verify_next_namespace(sync);
    }
}

static void after_allocations(struct tt_nomad_sync *sync) {
    sync->list_whole = sync->pager.bad_records == 0;
    if (sync->listing.rewound)
        finish(sync, TT_SYNC_REWOUND);
    else if (!sync->pager.ok)
        finish(sync, TT_SYNC_FAILED);
    else
        sweep(sync);
}

static void after_outcomes(struct tt_nomad_sync *sync, const char *name) {
    const struct tt_nomad_pager *pager = &sync->pager;
    if (pager->ok && !pager->bad_records && pager->first_index) {
        tt_nomad_outcomes_listed(sync->cluster, pager->query.kind, pager->first_index);
        tt_alarm_clear(&sync->troubles[sync->step], "%s can be listed again", name);
        return;
    }
    if (!pager->ok)
        tt_alarm_raise(&sync->troubles[sync->step],
                       "cannot list %s, so those that the stream misses are not counted: %s", name,
                       pager->error.text);
    /* What a passing fault hid is the past, and must wait for a list. */
    if (pager->ok || pager->status == 404 || pager->status == 400 || pager->denied)
        tt_nomad_outcomes_count_from(sync->cluster, pager->query.kind, sync->cluster->high);
}

static void on_list_done(void *context) {
    struct tt_nomad_sync *sync = context;
    sync->took += sync->pager.took;
    if (sync->pager.bad_records && sync->pager.ok) {
        sync->cluster->health->bad_records += sync->pager.bad_records - 1;
        tt_nomad_note_fault(sync->cluster, "list", sync->pager.error.text);
    }
    if (overtaken(sync)) {
        tt_nomad_sync_start(sync, sync->plan);
    } else if (sync->step == JOBS) {
        sync->jobs_refused = sync->pager.denied;
        list_allocations(sync);
    } else if (sync->step == ALLOCATIONS) {
        after_allocations(sync);
    } else if (sync->step == VERIFY) {
        after_verifying(sync);
    } else if (sync->step == EVALUATIONS) {
        after_outcomes(sync, "evaluations");
        list(sync, DEPLOYMENTS, TT_NOMAD_DEPLOYMENT, "/v1/deployments", "");
    } else {
        after_outcomes(sync, "deployments");
        finish(sync, TT_SYNC_DONE);
    }
}

static void on_timer(void *context) {
    struct tt_nomad_sync *sync = context;
    if (overtaken(sync))
        tt_nomad_sync_start(sync, sync->plan);
    else if (sync->step == GRACE)
        sweep(sync);
    else
        remove_slice(sync);
}

static void on_nodes(void *context, const struct tt_node_census *census) {
    struct tt_nomad_sync *sync = context;
    sync->took += census->took;
    tt_nomad_jobs_begin(sync->cluster);
    list(sync, JOBS, TT_NOMAD_JOB, "/v1/jobs",
         sync->cluster->scope.meta_keys->list.count ? "&meta=true" : "");
}

void tt_nomad_sync_start(struct tt_nomad_sync *sync, struct tt_sync_plan plan) {
    tt_nomad_sync_stop(sync);
    sync->plan = plan;
    sync->plan.everything |= sync->cluster->baseline != TT_NO_BASELINE;
    sync->took = 0;
    if (sync->plan.everything) {
        sync->step = NODES;
        tt_nomad_lookups_list_nodes(sync->lookups, on_nodes, sync);
    } else {
        list_allocations(sync);
    }
}

bool tt_nomad_sync_busy(const struct tt_nomad_sync *sync) {
    return sync->step != IDLE;
}

void tt_nomad_sync_stop(struct tt_nomad_sync *sync) {
    if (sync->step == NODES)
        tt_nomad_lookups_list_nodes(sync->lookups, NULL, NULL);
    tt_nomad_pager_stop(&sync->pager);
    tt_nomad_listing_free(&sync->listing);
    tt_timer_stop(sync->timer);
    sync->step = IDLE;
}

struct tt_nomad_sync *
tt_nomad_sync_new(struct tt_nomad_api *api, struct tt_nomad_cluster *cluster,
                  struct tt_nomad_lookups *lookups,
                  void (*done)(void *context, const struct tt_sync_report *report), void *context) {
    struct tt_nomad_sync *sync = tt_alloc(sizeof *sync);
    *sync = (struct tt_nomad_sync){
        .api = api, .cluster = cluster, .lookups = lookups, .done = done, .context = context};
    sync->timer = tt_timer_new(tt_http_loop(api->http), on_timer, sync);
    return sync;
}

void tt_nomad_sync_free(struct tt_nomad_sync *sync) {
    tt_nomad_sync_stop(sync);
    tt_timer_free(sync->timer);
    tt_buf_free(&sync->path);
    free(sync);
}
