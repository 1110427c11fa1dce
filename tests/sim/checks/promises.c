#include "promises.h"

#include "../faults.h"
#include "../machine/disk.h"
#include "../model.h"
#include "../nomad/api.h"
#include "../trace.h"
#include "../world.h"
#include "allowances.h"
#include "history.h"
#include "receiver.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/*
 * An old process may keep buffers at their largest, the series of its own rarer counters, and the
 * SQL statements that it has needed. A day has several hundred tasks, so a leak for each would
 * show.
 */
enum { SPARE_BLOCKS = 90, SPARE_BYTES = 512 << 10 };

/* Series and the allocations of a former history last an hour, by a clock that may be set back. */
#define TIME_TO_FORGET (TT_HOUR + MOST_CLOCK_LAG + 10 * TT_MINUTE)

int logged(struct copy *copy, const char *text) {
    int count = 0;
    struct tt_text rest = tt_buf_text(&copy->log);
    for (struct tt_text line; tt_text_split(&rest, '\n', &line);)
        count += tt_text_has(line, text);
    return count;
}

double scraped(struct copy *copy, const char *start) {
    struct tt_buf page = {0};
    /* A scraper is shown each new series as 0 first. */
    EXPECT_EQUAL(process_get(copy->process, "/metrics", NULL), 200);
    EXPECT_EQUAL(process_get(copy->process, "/metrics", &page), 200);
    double sum = 0;
    struct tt_text rest = tt_text_of(tt_buf_string(&page));
    for (struct tt_text line; tt_text_split(&rest, '\n', &line);)
        if (tt_text_starts(line, start))
            sum += strtod(tt_need(memrchr(line.data, ' ', line.len)), NULL);
    tt_buf_free(&page);
    return sum;
}

static double own_gauge(const struct copy *copy, const char *metric) {
    char tag[32];
    snprintf(tag, sizeof tag, "copy:%s", copy->name);
    return gauge(metric, tag);
}

/* On a silent route, a resync waits 30 s each for the nodes, the jobs and the allocations. */
int64_t time_to_notice_blindness(void) {
    return 100 * TT_SECOND + settings.gauge_interval;
}

void expect_to_say_blind(struct copy *copy) {
    if (process_get(copy->process, "/readyz", NULL) != 503)
        fail("quiet while blind: /readyz of %s does not say 503", copy->name);
    if (!logged(copy, "blind"))
        fail("quiet while blind: the log of %s does not say so", copy->name);
    if (own_gauge(copy, "self.connected") > 0)
        fail("quiet while blind: self.connected of %s is not 0", copy->name);
}

static void expect_health(struct copy *copy) {
    EXPECT_EQUAL(process_get(copy->process, "/readyz", NULL), 200);
    EXPECT_EQUAL(own_gauge(copy, "self.connected"), 1);
    EXPECT_EQUAL(own_gauge(copy, "self.streaming"), 1);
    if (model == &nomad_model)
        EXPECT_EQUAL(own_gauge(copy, "self.hidden_namespaces"), 0);
    if (settings.state)
        EXPECT_EQUAL(own_gauge(copy, "self.checkpoint_behind"), 0);
}

void audit(void) {
    static double dropped_before;
    while (any_fault_is_under_way())
        run_for(TT_SECOND);
    int64_t rest = TT_MAX(gaps_end_at() - now(), 90 * TT_SECOND) + settings.gauge_interval;
    model->hold_until(now() + rest + 1);
    run_for(rest);

    trace(TRACE_STORY, "audit");
    double dropped = counted("self.dropped", NULL);
    apply_allowances();
    history_audit();
    ledger_audit((int)(dropped - dropped_before));
    dropped_before = dropped;
    for (int i = 0; i < copy_count(); i++) {
        expect_health(&copies[i]);
        copies[i].log.len = 0;
    }
    EXPECT_EQUAL(gauge("self.leader", NULL), 1);
    EXPECT_EQUAL(TT_MAX(gauge("task.running", NULL), 0), model->running_task_count());
    run_for(1);
}

static void restart_and_count_records(struct copy *copy) {
    EXPECT_EQUAL(own_gauge(copy, "self.tracked_tasks"), 0);
    stop_copy(copy);
    if (settings.state && disk_count_records(copy) > model->most_records_when_empty)
        fail("the state file of %s has %d records for an empty cluster", copy->name,
             disk_count_records(copy));
    run_for(5 * TT_SECOND); /* so that the other copy, if any, takes over */
    start_copy(copy);
    audit();
}

static void expect_level_heap(const struct copy *copy, struct heap_use old) {
    struct heap_use new = copy->process->heap;
    trace(TRACE_STORY,
          "heap: %" PRId64 " blocks and %" PRId64 " bytes, against %" PRId64 " and %" PRId64,
          old.blocks, old.bytes, new.blocks, new.bytes);
    if (old.blocks > new.blocks + SPARE_BLOCKS || old.bytes > new.bytes + SPARE_BYTES)
        fail("memory has grown: %s held %" PRId64 " bytes in %" PRId64
             " blocks, where a new process holds %" PRId64 " in %" PRId64,
             copy->name, old.bytes, old.blocks, new.bytes, new.blocks);
}

void expect_level_memory_and_state(void) {
    model->empty();
    audit();
    /* A total that nobody has read is kept for a day. */
    for (int i = 0; i < copy_count(); i++)
        scraped(&copies[i], "tasktally_");
    run_for(TIME_TO_FORGET);
    struct heap_use old[MAX_COPIES] = {0};
    for (int i = 0; i < copy_count(); i++)
        old[i] = copies[i].process->heap;
    /* A holder has more series than a standby. It goes first, and so ends as the holder again. */
    int first = lock_holder() == &copies[1];
    for (int i = 0; i < copy_count(); i++)
        restart_and_count_records(&copies[(first + i) % MAX_COPIES]);
    for (int i = 0; i < copy_count(); i++)
        expect_level_heap(&copies[i], old[i]);
}
