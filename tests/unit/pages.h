/* A few jobs, each on a node of its own, and what the shipped rules would page for them. */
#ifndef TASKTALLY_TESTS_PAGES_H
#define TASKTALLY_TESTS_PAGES_H

#include "cluster.h"

#include "core/judgement/internal.h"

#include <stdio.h>
#include <stdlib.h>

static struct unit jobs[12];
static struct tt_buf paged, sent;

static inline void add_word(struct tt_buf *words, const char *first, const char *second) {
    char word[100];
    snprintf(word, sizeof word, "%s%s%s ", first, second ? ":" : "", second ? second : "");
    if (!strstr(tt_buf_string(words), word))
        tt_buf_puts(words, word);
}

/* It stands in for the shipped rules. */
static inline void take(void *context, const struct tt_point *point) {
    (void)context;
    const char *const *tags = point->tags;
    if (point->metric == &tt_metrics[TT_CLUSTER_PROBLEM_AGE]) {
        add_word(&sent, tags[TT_TAG_CAUSE], tags[TT_TAG_CAUSE_VALUE]);
        if (point->value > 120)
            add_word(&paged, tags[TT_TAG_CAUSE], tags[TT_TAG_CAUSE_VALUE]);
    } else if (point->metric == &tt_metrics[TT_JOB_PROBLEM_AGE] &&
               strcmp(tags[TT_TAG_SHARED], "false") == 0) {
        bool is_wait =
            strcmp(tags[TT_TAG_KIND], "blocked") == 0 || strcmp(tags[TT_TAG_KIND], "unplaced") == 0;
        bool is_oom = tt_text_is(tt_text_of(tags[TT_TAG_REASON]), "oom");
        add_word(&sent, tags[TT_TAG_JOB], NULL);
        if (point->value > (is_oom ? 150 : is_wait ? 600 : 300))
            add_word(&paged, tags[TT_TAG_JOB], NULL);
    }
}

static inline void pass(int seconds) {
    for (int passed = 0; passed < seconds; passed += 10) {
        cluster.now += 10 * TT_SECOND;
        sent.len = 0;
        judge(&(struct tt_outlet){take, NULL});
    }
}

/* All that has paged so far, and all that is open now and that no cause answers for. */
#define expect_paged(expected) assert_string_equal(tt_buf_string(&paged), expected)
#define expect_open(expected) assert_string_equal(tt_buf_string(&sent), expected)

static inline struct unit *deploy(size_t number) {
    static const char *const names[] = {"j0", "j1", "j2", "j3", "j4",  "j5",
                                        "j6", "j7", "j8", "j9", "j10", "j11"};
    struct unit *unit = &jobs[number];
    *unit = place(&cluster, names[number]);
    unit->seen.job = unit->seen.node_id = unit->seen.node_name = tt_text_of(names[number]);
    unit->seen.job_kind = TT_JOB_SERVICE;
    unit->task.stage = TT_STAGE_MAIN;
    return unit;
}

static inline void cannot_start(struct unit *unit, enum tt_reason reason, const char *unfetched) {
    happen(unit, TT_EVENT_FAULT, reason);
    unit->events[unit->task.event_count - 1].waits_for = reason;
    unit->events[unit->task.event_count - 1].unfetched = tt_text_of(unfetched);
    restart(unit);
    observe(unit);
}

static inline void cannot_pull(size_t number, const char *image) {
    cannot_start(deploy(number), TT_REASON_DRIVER, image);
}

static inline void fail_again(size_t number, enum tt_reason reason) {
    start(&jobs[number]);
    happen(&jobs[number], TT_EVENT_EXITED, reason);
    restart(&jobs[number]);
    observe(&jobs[number]);
}

/* It is left in its back-off. Its nine events take no time, so that a crowd's can be at once. */
static inline void loop(size_t number, enum tt_reason reason) {
    cluster.now -= 9 * TT_SECOND;
    deploy(number);
    for (int i = 0; i < 3; i++)
        fail_again(number, reason);
}

static inline void loop_all(size_t from, size_t to) {
    for (size_t i = from; i <= to; i++)
        loop(i, TT_REASON_EXIT);
}

static inline void mend(size_t from, size_t to) {
    for (size_t i = from; i <= to; i++) {
        start(&jobs[i]);
        observe(&jobs[i]);
    }
}

static inline void add_ready_nodes(size_t count) {
    for (size_t i = 0; i < count; i++)
        tt_tracker_see_node(cluster.tracker, &(struct tt_node_report){.id = deploy(i)->seen.node_id,
                                                                      .state = TT_NODE_IS_READY});
}

/* It has run well on the job's own node for days. */
static inline void run_old_copy(size_t number) {
    static const char *const ids[] = {"old0", "old1", "old2", "old3", "old4", "old5"};
    deploy(number)->seen.id = tt_text_of(ids[number]);
    jobs[number].seen.created_at -= 100 * TT_HOUR;
    mend(number, number);
}

static inline int begin(void **state) {
    set_up(state);
    tt_buf_free(&paged);
    tt_buf_free(&sent);
    pass(20);
    return 0;
}

static inline void submit(const struct unit *unit, int seconds_ago) {
    tt_tracker_see_job(
        cluster.tracker,
        tt_tracker_job(cluster.tracker, unit->seen.namespace, unit->seen.job, unit->seen.group),
        &(struct tt_job_report){.kind = unit->seen.job_kind,
                                .submitted_at = cluster.now - seconds_ago * TT_SECOND});
}

static inline void break_node(const char *name) {
    tt_tracker_see_node(cluster.tracker, &(struct tt_node_report){.id = tt_text_of(name),
                                                                  .state = TT_NODE_IS_READY,
                                                                  .fault = tt_text_of("Disk")});
}

#define INCIDENT(name) cmocka_unit_test_setup_teardown(name, begin, tear_down)

#endif
