#include "source/nomad/watch/sync.h"

#include "source/connection.h"
#include "source/nomad/model/jobs.h"
#include "source/nomad/model/outcomes.h"
#include "source/nomad/watch/bookmarks.h"
#include "source/nomad/watch/job_reader.h"

#include <stdlib.h>

enum { REMOVAL_SLICE = 1000 };

/* Beyond the new allocations that the stream has brought, so that any which it missed show too. */
enum { MORE_OF_THE_NEWEST = 100 };

/* A list can be a moment ahead of a healthy stream. */
#define STREAM_GRACE TT_SECOND

enum step {
    IDLE,
    NAMESPACES,
    NODES,
    JOBS,
    ALLOCATIONS,
    GRACE,
    VERIFY,
    REMOVE,
    EVALUATIONS,
    DEPLOYMENTS
};

struct tt_nomad_sync {
    struct tt_nomad_api *api;
    struct tt_nomad_cluster *cluster;
    struct tt_nomad_nodes *nodes;
    void (*done)(void *context, const struct tt_sync_report *report);
    void *context;

    enum step step;
    struct tt_sync_plan plan;
    struct tt_nomad_pager pager;
    struct tt_nomad_listing listing;
    struct tt_nomad_bookmarks bookmarks;
    bool knew_jobs; /* and their deployments, when the allocations were last listed */
    struct tt_nomad_job_reader job_reader;
    struct tt_listed_namespace *verifying;
    bool verified_has_any;
    bool has_job_list; /* whole or refused, in this sync */
    bool jobs_refused, jobs_after_gap;
    struct tt_sync_report report; /* so far */
    bool resumes_stale_file;      /* a baseline was due from the start, and has not ended */
    bool is_large[TT_NOMAD_DEPLOYMENT + 1]; /* by the kind of list */
    uint32_t generation;
    struct tt_timer *timer;
    struct tt_alarm troubles[TT_NOMAD_DEPLOYMENT + 1];
};

static void on_list_done(void *context);

static void log_result(const struct tt_nomad_sync *sync, enum tt_sync_result result) {
    static const char *const results[] = {[TT_SYNC_DONE] = "is done",
                                          [TT_SYNC_FAILED] = "failed",
                                          [TT_SYNC_DRIFTED] =
                                              "found changes that the stream missed",
                                          [TT_SYNC_REWOUND] = "found another history"};
    tt_log(TT_DEBUG, "a sync of %s %s, after %zu records and %.3f s in requests: %zu tasks known",
           sync->plan.everything    ? "all of Nomad's lists"
           : sync->plan.newest_only ? "Nomad's newest allocations"
                                    : "Nomad's allocations",
           results[result], sync->report.records, tt_seconds(sync->report.took),
           tt_tracker_task_count(sync->cluster->tracker));
}

static void stop(struct tt_nomad_sync *sync) {
    if (sync->step == NODES)
        tt_nomad_nodes_list(sync->nodes, 0, NULL, NULL);
    tt_nomad_pager_stop(&sync->pager);
    tt_nomad_listing_free(&sync->listing);
    tt_timer_stop(sync->timer);
    sync->step = IDLE;
}

static bool any_rollout_runs(struct tt_tracker *tracker) {
    TT_EACH (const struct tt_job, job, &tt_tracker_directory(tracker)->jobs)
        if (job->rollout.state == TT_ROLLOUT_RUNNING)
            return true;
    return false;
}

static void finish(struct tt_nomad_sync *sync, enum tt_sync_result result) {
    /* A list shows which allocations await a deployment's verdict only once that is known. */
    if (!sync->knew_jobs && any_rollout_runs(sync->cluster->tracker))
        sync->bookmarks.of[TT_NOMAD_ALLOCATION] = 0;
    log_result(sync, result);
    struct tt_sync_report report = sync->report;
    report.result = result;
    report.worth_rereading = sync->listing.worth_rereading;
    report.needs_confirming = sync->listing.needs_confirming;
    report.failure = &sync->pager;
    sync->report.missed_history &= result != TT_SYNC_DONE;
    stop(sync);
    sync->done(sync->context, &report);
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

static void on_record(void *context, const struct tt_nomad_record *record) {
    struct tt_nomad_sync *sync = context;
    if (overtaken(sync))
        return;
    if (sync->step == ALLOCATIONS)
        tt_nomad_listing_add(sync->cluster, &sync->listing, record);
    else if (sync->step == VERIFY)
        sync->verified_has_any |=
            tt_text_equal(record->allocation.namespace, tt_table_key(sync->verifying));
    else
        tt_nomad_apply(sync->cluster, record);
}

static void on_unreadable(void *context, struct tt_text id) {
    struct tt_nomad_sync *sync = context;
    if (sync->step == ALLOCATIONS && !overtaken(sync))
        tt_nomad_listing_add_unreadable(sync->cluster, &sync->listing, id);
}

static void start_pager(struct tt_nomad_sync *sync, enum step step, struct tt_nomad_list list) {
    sync->step = step;
    tt_nomad_pager_start(&sync->pager, sync->api,
                         &(struct tt_nomad_query){
                             .list = list,
                             .least_index = step == ALLOCATIONS ? sync->cluster->high
                                            : step == VERIFY    ? sync->listing.first_index
                                                                : 0,
                             .unless_index = step == VERIFY ? 0 : sync->bookmarks.of[list.kind],
                             .keys = sync->cluster->scope.keys,
                             .wants_messages = tt_tracker_wants_details(sync->cluster->tracker),
                             .on_page = on_page,
                             .on_record = on_record,
                             .on_unreadable = on_unreadable,
                             .on_done = on_list_done,
                             .context = sync,
                         });
}

static void list(struct tt_nomad_sync *sync, enum step step, enum tt_nomad_kind kind, bool slim) {
    struct tt_nomad_list whole = tt_nomad_list_of(kind, sync->cluster->scope.namespaces, slim);
    whole.is_large = sync->is_large[kind];
    start_pager(sync, step, whole);
}

/* The counters of tasks go on without the lists of jobs, evaluations and deployments. */
static void report_side_list(struct tt_nomad_sync *sync, const char *consequence) {
    const struct tt_nomad_pager *pager = &sync->pager;
    enum tt_nomad_kind kind = pager->query.list.kind;
    if (pager->ok)
        tt_alarm_clear(&sync->troubles[kind], "%s can be listed again", tt_nomad_list_name(kind));
    else
        tt_alarm_raise(&sync->troubles[kind], "cannot list %s, so %s: %s", tt_nomad_list_name(kind),
                       consequence, pager->error.text);
    sync->report.incomplete |= !pager->ok && !tt_nomad_pager_is_barred(pager);
}

/* It brings their jobs' versions, which the stream lacks, and shows a namespace that it misses. */
static void list_newest_allocations(struct tt_nomad_sync *sync) {
    struct tt_nomad_list newest =
        tt_nomad_list_of(TT_NOMAD_ALLOCATION, sync->cluster->scope.namespaces, true);
    newest.extent = TT_NEWEST_RECORDS;
    newest.newest = MORE_OF_THE_NEWEST + sync->cluster->unlisted_count;
    start_pager(sync, ALLOCATIONS, newest);
}

static void list_allocations(struct tt_nomad_sync *sync) {
    bool slim = sync->plan.slim && !sync->cluster->baseline;
    sync->plan.newest_only &= slim;
    /* A baseline may have begun since the bookmarks were reviewed. */
    if (sync->cluster->baseline)
        tt_nomad_bookmarks_drop(&sync->bookmarks);
    tt_nomad_listing_begin(sync->cluster, &sync->listing, slim);
    sync->generation = sync->cluster->generation;
    if (sync->plan.newest_only)
        list_newest_allocations(sync);
    else
        list(sync, ALLOCATIONS, TT_NOMAD_ALLOCATION, slim);
    sync->cluster->unlisted_count = 0;
}

/*
 * A state file that was behind lacks changes that have been sent. What the baseline could not bring
 * up to date must go, or its next change would count those again.
 */
static void forget_stale_allocations(struct tt_nomad_cluster *cluster) {
    TT_EACH (const struct tt_unit, unit, tt_tracker_units(cluster->tracker)) {
        bool was_read = unit->seen_in == cluster->generation &&
                        !tt_table_find(&cluster->unreadable, tt_table_key(unit));
        if (!was_read && unit->version <= cluster->floor && !(unit->flags & TT_UNIT_ORPHAN))
            tt_tracker_remove(cluster->tracker, unit, (struct tt_sighting){.silent = true});
    }
    TT_EACH (struct tt_hidden_namespace, hidden, &cluster->hidden->table)
        TT_SAVE(hidden, floor, cluster->floor);
}

static void go_on_after_allocations(struct tt_nomad_sync *sync) {
    if (!sync->plan.everything) {
        finish(sync, TT_SYNC_DONE);
        return;
    }
    /* A job that is missing from a broken list is not in doubt: the next list will tell. */
    if (sync->has_job_list) {
        tt_nomad_jobs_end(sync->cluster, sync->jobs_refused, sync->jobs_after_gap);
        sync->jobs_after_gap = false;
    }
    tt_nomad_job_reader_start(&sync->job_reader);
    list(sync, EVALUATIONS, TT_NOMAD_EVALUATION, true);
}

static void remove_slice(struct tt_nomad_sync *sync) {
    sync->step = REMOVE;
    if (!tt_nomad_listing_remove(sync->cluster, &sync->listing, REMOVAL_SLICE)) {
        tt_timer_set(sync->timer, 0);
        return;
    }
    tt_health_note_unseen_ends(sync->cluster->health, sync->listing.unseen_ends, "tasks");
    /* A forced collection also takes whatever came and went in the gap. Polls leave none to speak
     * of. */
    sync->report.missed_history |= sync->cluster->baseline || sync->listing.unseen_ends ||
                                   (sync->listing.purged_unseen && !sync->plan.polls);
    if (sync->cluster->baseline && sync->resumes_stale_file)
        forget_stale_allocations(sync->cluster);
    sync->resumes_stale_file = false;
    if (sync->cluster->baseline)
        tt_nomad_end_baseline(sync->cluster);
    if (tt_nomad_listing_is_final(sync->cluster, &sync->listing))
        sync->bookmarks.of[TT_NOMAD_ALLOCATION] = sync->listing.first_index;
    go_on_after_allocations(sync);
}

/* A list of all namespaces leaves out, without a word, those that the token may not see. */
static void verify_next_namespace(struct tt_nomad_sync *sync) {
    struct tt_listed_namespace *next =
        sync->verifying ? tt_table_next(sync->verifying) : sync->listing.namespaces.head;
    for (; next && !(next->in_doubt && sync->cluster->scope.namespaces->list.count != 1);
         next = tt_table_next(next))
        next->sight = TT_VISIBLE;
    sync->verifying = next;
    if (!next) {
        tt_nomad_listing_close(sync->cluster, &sync->listing);
        remove_slice(sync);
        return;
    }
    sync->verified_has_any = false;
    struct tt_nomad_list one =
        tt_nomad_list_of(TT_NOMAD_ALLOCATION, sync->cluster->scope.namespaces, true);
    one.namespace = tt_table_key(next).data;
    one.extent = TT_FIRST_RECORD;
    start_pager(sync, VERIFY, one);
}

static void after_verifying(struct tt_nomad_sync *sync) {
    if (!sync->pager.ok && !sync->pager.denied) {
        finish(sync, TT_SYNC_FAILED);
        return;
    }
    /* If it has allocations that the list did not show, the token changed in between. */
    bool agrees = sync->verifying->listed || !sync->verified_has_any;
    sync->verifying->sight = sync->pager.denied ? TT_HIDDEN : agrees ? TT_VISIBLE : TT_UNVERIFIED;
    /* The list may then lack new allocations too, so the floor must not pass them. */
    sync->listing.whole &= sync->verifying->sight != TT_UNVERIFIED;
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
    } else if (sync->plan.newest_only) {
        go_on_after_allocations(sync);
    } else {
        if (sync->listing.whole)
            tt_nomad_listing_find_missing(sync->cluster, &sync->listing);
        sync->verifying = NULL;
        verify_next_namespace(sync);
    }
}

static enum tt_list_shape shape_of_list(const struct tt_nomad_sync *sync) {
    if (!sync->pager.parts_read || sync->cluster->scope.namespaces->list.count == 1)
        return TT_ALL_OR_NOTHING;
    return sync->pager.pages_turned ? TT_PAGED_PARTS : TT_REPLY_PER_PART;
}

static void after_allocations(struct tt_nomad_sync *sync) {
    if (sync->pager.unchanged) {
        go_on_after_allocations(sync);
        return;
    }
    sync->bookmarks.of[TT_NOMAD_ALLOCATION] = 0;
    sync->report.listed = sync->plan.newest_only ? TT_LISTED_NEWEST : TT_LISTED_ALL;
    sync->knew_jobs = sync->listing.slim && !sync->cluster->unread_jobs.count;
    if (sync->listing.latecomers)
        tt_log(TT_WARN,
               "%zu allocations were missing from earlier lists, as when a namespace comes into "
               "view, so what they have done until now is not counted",
               sync->listing.latecomers);
    sync->listing.shape = shape_of_list(sync);
    sync->listing.whole = tt_nomad_pager_is_whole(&sync->pager);
    if (sync->listing.rewound)
        finish(sync, TT_SYNC_REWOUND);
    else if (!sync->pager.ok)
        finish(sync, TT_SYNC_FAILED);
    else
        sweep(sync);
}

static void after_jobs(struct tt_nomad_sync *sync) {
    const struct tt_nomad_pager *pager = &sync->pager;
    tt_health_set_seen(sync->cluster->health, TT_UNSEEN_JOBS, pager->ok);
    sync->jobs_refused = tt_nomad_pager_is_barred(pager);
    tt_health_set_refused(sync->cluster->health, TT_UNSEEN_JOBS, !pager->ok && sync->jobs_refused);
    sync->has_job_list = pager->ok ? !pager->unchanged : sync->jobs_refused;
    /* A token without list-jobs is allowed, and a server that is down gets one line, not five. */
    if (pager->ok || (!pager->denied && sync->cluster->health->connected))
        report_side_list(sync, "some may lack their gauges");
    sync->report.incomplete |= !pager->ok && !sync->jobs_refused;
    if (pager->ok && pager->records)
        tt_chosen_keys_log_misses(sync->cluster->scope.keys, TT_SCOPE_JOB, tt_nomad_lacks_job_key);
}

static void after_outcomes(struct tt_nomad_sync *sync) {
    const struct tt_nomad_pager *pager = &sync->pager;
    enum tt_nomad_kind kind = pager->query.list.kind;
    if (pager->unchanged)
        return;
    report_side_list(sync, "those that the stream misses are not counted");
    if (tt_nomad_pager_is_whole(pager) && pager->first_index) {
        tt_nomad_outcomes_listed(sync->cluster, kind, pager->first_index);
        return;
    }
    /* What a passing fault hid is the past, and must wait for a list. */
    if (pager->ok || tt_nomad_pager_is_barred(pager))
        tt_nomad_outcomes_count_from(sync->cluster, kind, sync->cluster->high);
    tt_nomad_outcomes_trim(sync->cluster, kind);
}

static void on_list_done(void *context) {
    struct tt_nomad_sync *sync = context;
    sync->report.took += sync->pager.ok ? sync->pager.took : sync->pager.answered_for;
    sync->report.records += sync->pager.records;
    const struct tt_nomad_list *read = &sync->pager.query.list;
    if (sync->pager.ok && !sync->pager.unchanged && read->extent == TT_WHOLE_LIST)
        sync->is_large[read->kind] = sync->pager.is_large;
    if (read->kind != TT_NOMAD_ALLOCATION)
        sync->bookmarks.of[read->kind] = tt_nomad_pager_bookmark(&sync->pager);
    if (sync->pager.bad_records && sync->pager.ok) {
        sync->cluster->health->bad_records += sync->pager.bad_records - 1;
        tt_nomad_note_fault(sync->cluster, "list", sync->pager.error.text);
    }
    if (overtaken(sync)) {
        tt_nomad_sync_start(sync, sync->plan);
    } else if (sync->step == JOBS) {
        after_jobs(sync);
        list_allocations(sync);
    } else if (sync->step == ALLOCATIONS) {
        after_allocations(sync);
    } else if (sync->step == VERIFY) {
        after_verifying(sync);
    } else if (sync->step == EVALUATIONS) {
        after_outcomes(sync);
        list(sync, DEPLOYMENTS, TT_NOMAD_DEPLOYMENT, true);
    } else {
        after_outcomes(sync);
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

static void on_nodes(void *context, const struct tt_nomad_pager *nodes, size_t familiar) {
    (void)familiar;
    struct tt_nomad_sync *sync = context;
    sync->report.took += nodes->took;
    sync->report.records += nodes->records;
    sync->bookmarks.of[TT_NOMAD_NODE] = tt_nomad_pager_bookmark(nodes);
    sync->report.incomplete |= !nodes->ok && !tt_nomad_pager_is_barred(nodes);
    tt_nomad_jobs_begin(sync->cluster);
    list(sync, JOBS, TT_NOMAD_JOB, !tt_chosen_keys_count(sync->cluster->scope.keys, TT_SCOPE_JOB));
}

static void on_bookmarks_reviewed(void *context) {
    struct tt_nomad_sync *sync = context;
    sync->plan.everything |= sync->cluster->baseline != TT_NO_BASELINE;
    if (sync->cluster->baseline || (sync->plan.after_gap && !sync->plan.polls))
        tt_nomad_bookmarks_drop(&sync->bookmarks);
    if (sync->plan.everything) {
        sync->step = NODES;
        tt_nomad_nodes_list(sync->nodes, sync->bookmarks.of[TT_NOMAD_NODE], on_nodes, sync);
    } else {
        list_allocations(sync);
    }
}

void tt_nomad_sync_start(struct tt_nomad_sync *sync, struct tt_sync_plan plan) {
    stop(sync);
    sync->plan = plan;
    sync->report = (struct tt_sync_report){.missed_history = sync->report.missed_history};
    sync->jobs_after_gap |= plan.after_gap;
    sync->step = NAMESPACES;
    tt_nomad_bookmarks_review(&sync->bookmarks);
}

struct tt_nomad_sync *
tt_nomad_sync_new(struct tt_nomad_client *client, struct tt_nomad_cluster *cluster,
                  struct tt_nomad_nodes *nodes,
                  void (*done)(void *context, const struct tt_sync_report *report), void *context) {
    struct tt_nomad_sync *sync = tt_alloc(sizeof *sync);
    *sync = (struct tt_nomad_sync){
        .api = &client->api, .cluster = cluster, .nodes = nodes, .done = done, .context = context};
    sync->job_reader = (struct tt_nomad_job_reader){
        .api = sync->api, .cluster = cluster, .hurries = client->watch->once};
    sync->bookmarks = (struct tt_nomad_bookmarks){.api = sync->api,
                                                  .watched = cluster->scope.namespaces,
                                                  .resync_interval = client->watch->resync_interval,
                                                  .on_reviewed = on_bookmarks_reviewed,
                                                  .context = sync};
    sync->resumes_stale_file = cluster->baseline != TT_NO_BASELINE;
    sync->timer = tt_timer_new(tt_http_loop(sync->api->http), on_timer, sync);
    return sync;
}

void tt_nomad_sync_free(struct tt_nomad_sync *sync) {
    stop(sync);
    tt_nomad_bookmarks_free(&sync->bookmarks);
    tt_nomad_job_reader_free(&sync->job_reader);
    tt_timer_free(sync->timer);
    free(sync);
}
