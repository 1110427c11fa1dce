/*
 * Datadog's events of problems and changes. As with counts, one may be lost, but none is sent
 * twice: it goes out only once it is stored, and only if no other process can have sent it.
 */
#include "app/daemon/recorder.h"

#include <stdlib.h>

enum { MAX_HELD = 1000 };

#define LONGEST_HOLD (2 * TT_MINUTE) /* on a standby; a dead leader's lock is free by then */

/* Each copy has rounds of its own, so two can see one thing this far apart. */
static int64_t lag_between_copies(const struct tt_daemon *daemon) {
    return 2 * daemon->options->watch.gauge_interval;
}

/* Whether the copy that led before this one may have seen it too. */
static bool is_doubtful(const struct tt_recorded *cluster, int64_t time) {
    const struct tt_daemon *daemon = cluster->recorder->daemon;
    return daemon->leadership && (!cluster->led_at || !tt_daemon_leads(daemon) ||
                                  (time <= cluster->led_at &&
                                   tt_clock_wall() - cluster->led_at < lag_between_copies(daemon)));
}

void tt_events_add(struct tt_recorded *cluster, json_t *entry, int64_t time) {
    struct tt_recorder *recorder = cluster->recorder;
    /* A process that remembers nothing takes what it first sees as announced. */
    bool is_past =
        !recorder->inherits && (!cluster->first_round_at || time <= cluster->first_round_at);
    if (!recorder->daemon->options->events || is_past)
        return;
    if (recorder->events.count < MAX_HELD)
        *TT_PUSH(recorder->events) = (struct tt_held_event){
            tt_need(json_copy(entry)), cluster, tt_clock_steady(), is_doubtful(cluster, time)};
    else
        recorder->daemon->dropped += tt_daemon_leads(recorder->daemon);
}

/* The job or node, for the tags that the user chose. It may well be gone. */
static struct tt_subject find_subject(const struct tt_directory *directory, const json_t *entry) {
    const char *job = tt_entry_text(entry, "job");
    if (!job)
        return (struct tt_subject){
            .node = tt_table_find(&directory->nodes, tt_text_of(tt_entry_text(entry, "node_id")))};
    struct tt_text parts[] = {tt_text_of(tt_entry_text(entry, "namespace")), tt_text_of(job),
                              tt_text_of(tt_entry_text(entry, "group"))};
    struct tt_buf key = {0};
    struct tt_subject subject = {0};
    for (size_t count = 2; count <= TT_COUNT_OF(parts) && !subject.job; count++)
        subject.job = tt_table_find(&directory->jobs, tt_buf_join(&key, parts, count));
    tt_buf_free(&key);
    return subject;
}

/* An event has the tags of its subject's problem_age, so that the same filters find both. */
static const char *describe(const struct tt_held_event *held, struct tt_point *point) {
    static const struct {
        enum tt_tag name;
        enum tt_metric_id metric;
    } subjects[] = {{TT_TAG_JOB, TT_JOB_PROBLEM_AGE},
                    {TT_TAG_DOMAIN_VALUE, TT_DOMAIN_PROBLEM_AGE},
                    {TT_TAG_CAUSE, TT_CLUSTER_PROBLEM_AGE},
                    {TT_TAG_NODE, TT_NODE_PROBLEM_AGE}};
    const struct tt_directory *directory = tt_tracker_directory(held->cluster->watched->tracker);
    tt_directory_describe(directory, find_subject(directory, held->entry), point);
    for (int tag = 0; tag < TT_TAG_NAMED_COUNT; tag++)
        if (!point->tags[tag])
            point->tags[tag] = tt_entry_text(held->entry, tt_tag_name(tag));
    point->tags[TT_TAG_SHARED] =
        json_is_true(json_object_get(held->entry, "shared")) ? "true" : "false";
    size_t nth = 0;
    while (nth + 1 < TT_COUNT_OF(subjects) && !point->tags[subjects[nth].name])
        nth++;
    point->metric = &tt_metrics[subjects[nth].metric];
    const char *name = point->tags[subjects[nth].name];
    return name ? name : "unknown";
}

static void send_event(struct tt_outputs *outputs, const struct tt_held_event *held) {
    const json_t *entry = held->entry, *exit_code = json_object_get(entry, "exit_code");
    const char *ended = tt_entry_text(entry, "ended"), *unit = tt_entry_text(entry, "alloc_name");
    bool is_change = json_object_get(entry, "time") != NULL;
    struct tt_point point;
    const char *subject = describe(held, &point);
    struct tt_buf title = {0}, evidence = {0};
    tt_buf_printf(&title, "%s (%s): %s",
                  is_change ? "Change"
                  : ended   ? "Problem ended"
                            : "Problem opened",
                  ended ? ended : point.tags[TT_TAG_KIND], subject);
    unit = unit ? unit : tt_entry_text(entry, "alloc_id");
    if (unit)
        tt_buf_printf(&evidence, "Allocation %s", unit);
    if (unit && exit_code)
        tt_buf_printf(&evidence, ", exit code %d", (int)json_integer_value(exit_code));
    struct tt_announcement announcement = {
        .kind = is_change ? TT_ANNOUNCE_CHANGE
                : ended   ? TT_ANNOUNCE_ENDED
                          : TT_ANNOUNCE_OPENED,
        .time = tt_entry_time(entry, is_change ? "time"
                                     : ended   ? "until"
                                               : "since"),
        .subject = subject,
        .title = tt_buf_string(&title),
        .lines = {tt_entry_text(entry, "summary"), tt_buf_string(&evidence)},
        .message = tt_entry_text(entry, "message")};
    for (size_t i = 0; i < outputs->sinks.count; i++)
        if (outputs->sinks.items[i]->operations->announce)
            outputs->sinks.items[i]->operations->announce(outputs->sinks.items[i], &announcement,
                                                          &point);
    tt_buf_free(&title);
    tt_buf_free(&evidence);
}

void tt_recorder_send_events(struct tt_recorder *recorder) {
    if (!recorder || !recorder->events.count)
        return;
    struct tt_daemon *daemon = recorder->daemon;
    bool leads = tt_daemon_leads(daemon);
    int64_t now = tt_clock_steady(), unled_since = tt_leadership_unled_since(daemon->leadership);
    size_t kept = 0;
    for (size_t i = 0; i < recorder->events.count; i++) {
        const struct tt_held_event *held = &recorder->events.items[i];
        if (!leads && now - held->made_at < LONGEST_HOLD) {
            recorder->events.items[kept++] = *held;
            continue;
        }
        bool had_no_leader =
            unled_since && held->made_at > unled_since + lag_between_copies(daemon);
        if (leads && (!held->is_doubtful || had_no_leader))
            send_event(&daemon->app.outputs, held);
        json_decref(held->entry);
    }
    recorder->events.count = kept;
}

void tt_events_free(struct tt_recorder *recorder) {
    for (size_t i = 0; i < recorder->events.count; i++)
        json_decref(recorder->events.items[i].entry);
    free(recorder->events.items);
}
