#include "history.h"

#include "../nomad/api.h"
#include "../trace.h"
#include "../world.h"
#include "ledger.h"
#include "tasktally/base/table.h"

#include <jansson.h>
#include <stdlib.h>

/* The failures of one of the ledger's accounts, in one copy's history. */
struct tally {
    struct tt_entry entry;
    int unstored; /* of all that have ever happened */
    int owed;     /* of those since the last audit */
};

static struct audited {
    struct tt_table tallies;
    int64_t least_error, most_error; /* of its clock, since the last audit */
} audited[MAX_COPIES];

/* The first minute of the present audit. Nothing failed around it, as the cluster was held still.
 */
static int64_t window_start;

static bool any_namespace_was_hidden; /* since the last audit */

void history_note_hidden_namespace(void) {
    any_namespace_was_hidden = true;
}

void history_note_clock(const struct copy *copy) {
    struct audited *own = &audited[copy - copies];
    own->least_error = TT_MIN(own->least_error, copy->clock_error);
    own->most_error = TT_MAX(own->most_error, copy->clock_error);
}

static json_t *ask(struct copy *copy, const char *route, int64_t since) {
    char *path = tt_format(
        "/api/v1/%s?limit=10000&since=%s&until=%s", route, tt_time_format(EPOCH + since).text,
        tt_time_format(EPOCH + now() + TT_MAX(0, audited[copy - copies].most_error) + TT_MINUTE)
            .text);
    struct tt_buf body = {0};
    EXPECT_EQUAL(process_get(copy->process, path, &body), 200);
    json_t *answer = tt_need(json_loadb(body.data, body.len, 0, NULL));
    tt_buf_free(&body);
    free(path);
    return answer;
}

static struct tt_text text_of(const json_t *object, const char *member) {
    const char *text = json_string_value(json_object_get(object, member));
    return tt_text_of(text ? text : "");
}

static int64_t time_of(const json_t *object, const char *member) {
    int64_t time = 0;
    if (!tt_time_parse(text_of(object, member), &time))
        fail("the history lacks a time `%s`", member);
    return time - EPOCH;
}

/* The copy dates its gaps by its own clock, which may have had any of its errors at the time. */
static bool admits_to_lack(const struct audited *own, const json_t *history, int64_t time) {
    if (time + TT_MIN(own->least_error, 0) <= time_of(history, "kept_since"))
        return true;
    const json_t *entries = json_object_get(history, "entries");
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        if (tt_text_is(text_of(entry, "type"), "gap") &&
            time + own->most_error >= time_of(entry, "since") &&
            time + own->least_error <= time_of(entry, "until"))
            return true;
    }
    return false;
}

static struct tally *tally_of(struct audited *own, const struct account *account) {
    return tt_table_ensure(&own->tallies, tt_table_key(account), sizeof(struct tally));
}

static bool is_failure(const struct fact *fact) {
    return fact->counter == COUNT_FAILED || fact->counter == COUNT_LOST ||
           (fact->counter == COUNT_RESTART && !fact->was_asked_for);
}

/* "A namespace that the token may not read is no gap", and what is collected meanwhile is lost. */
static bool may_have_been_hidden(const struct fact *fact) {
    return fact->namespace == HIDEABLE_NAMESPACE && fact->duty != MUST_COUNT &&
           any_namespace_was_hidden;
}

static void take_example(struct copy *copy, const json_t *failure) {
    enum counter counter = 0;
    while (!tt_text_is(text_of(failure, "metric"), counter_names[counter]))
        EXPECT(++counter < COUNTER_COUNT);
    struct account_tags tags = {text_of(failure, "namespace"), text_of(failure, "job"),
                                text_of(failure, "group"), text_of(failure, "task"),
                                text_of(failure, "node")};
    struct tally *tally = tally_of(&audited[copy - copies], ledger_account(counter, &tags));
    int count = (int)json_integer_value(json_object_get(failure, "count"));
    trace(TRACE_STORY, "%s has stored %d of %s, at %s", copy->name, count, tt_table_key(tally).data,
          text_of(failure, "time").data);
    tally->owed -= count;
    tally->unstored -= count;
    /* Without a file, a new process finds old restarts again, and has no time for them. */
    if (tally->unstored < 0 && (settings.state || copy->process->started_at < window_start))
        fail("stored twice or invented: the history of %s has %d too many of %s", copy->name,
             -tally->unstored, tt_table_key(tally).data);
    tally->unstored = TT_MAX(tally->unstored, 0);
}

static void audit_copy(struct copy *copy) {
    struct audited *own = &audited[copy - copies];
    json_t *history = ask(copy, "history", window_start + TT_MIN(own->least_error, 0)),
           *failures = ask(copy, "failures", window_start);
    size_t count;
    const struct fact *facts = ledger_facts(&count);
    int owed = 0;
    for (const struct fact *fact = facts; fact < facts + count; fact++) {
        /* Once its events have left the ring, a restart that was asked for looks like any other. */
        if (fact->was_asked_for && admits_to_lack(own, history, fact->time))
            tally_of(own, fact->account)->unstored++;
        if (!is_failure(fact))
            continue;
        struct tally *tally = tally_of(own, fact->account);
        bool is_owed = !fact->is_repeat && !may_have_been_hidden(fact) &&
                       !admits_to_lack(own, history, fact->time);
        tally->unstored++;
        tally->owed += is_owed;
        owed += is_owed;
        totals.failures++;
    }
    totals.failures_owed += owed;
    const json_t *examples = json_object_get(failures, "failures");
    for (size_t i = 0; i < json_array_size(examples); i++)
        take_example(copy, json_array_get(examples, i));
    /* Where examples are thinned, as in memory, only the total is exact. */
    bool is_thinned = json_is_true(json_object_get(failures, "thinned"));
    TT_EACH (struct tally, tally, &own->tallies) {
        if (tally->owed > 0 && !is_thinned)
            fail("forgotten: the history of %s lacks %d of %s, and admits no gap then", copy->name,
                 tally->owed, tt_table_key(tally).data);
        tally->owed = 0;
        if (!tally->unstored)
            tt_table_remove(&own->tallies, tally);
    }
    int total = (int)json_integer_value(json_object_get(failures, "total"));
    if (total < owed)
        fail("forgotten: the history of %s totals %d failures, but %d were outside its gaps",
             copy->name, total, owed);
    own->least_error = own->most_error = copy->clock_error;
    json_decref(history);
    json_decref(failures);
}

void history_audit(void) {
    for (int i = 0; i < copy_count(); i++)
        audit_copy(&copies[i]);
    any_namespace_was_hidden = false;
    window_start = now() - now() % TT_MINUTE;
}
