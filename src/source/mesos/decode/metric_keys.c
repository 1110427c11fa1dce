#include "source/mesos/decode/metric_keys.h"

#include <fnmatch.h>

enum { MAX_NAME = 150 };

static void skip_level(struct tt_text *key) {
    struct tt_text level;
    tt_text_split(key, '/', &level);
    *key = key->data ? *key : tt_text_of("");
}

void tt_mesos_fold_key(struct tt_text key, struct tt_buf *out) {
    bool by_id = tt_text_starts(key, "master/frameworks/");
    if (by_id || tt_text_starts(key, "frameworks/")) {
        tt_buf_puts(out, "master/frameworks/");
        for (int levels = by_id ? 4 : 2; levels; levels--)
            skip_level(&key);
    }
    const char *roles = memmem(key.data, key.len, "roles/", strlen("roles/"));
    if (roles) {
        /* A role's name may have slashes in it, so it runs up to a level that is known. */
        size_t head = (size_t)(roles - key.data) + strlen("roles/");
        tt_buf_add(out, (struct tt_text){key.data, head});
        key = tt_text_from(key, head);
        do
            skip_level(&key);
        while (tt_text_has(key, "/") && !tt_text_starts(key, "resources/") &&
               !tt_text_starts(key, "shares/"));
    }
    tt_buf_add(out, key);
}

static bool matches(const char *key, const char *const *patterns) {
    while (*patterns && fnmatch(*patterns, key, 0) != 0)
        patterns++;
    return *patterns;
}

/*
 * Mesos does not say what kind a metric is, so that is known by its name. Levels, such as a
 * percentage, cannot be added up; counters only rise; all the rest are amounts.
 */
static enum tt_metric_kind kind_of(struct tt_text key) {
    static const char *const levels[] = {"*_percent", "*_secs",     "*_ms",          "*_ms/m??",
                                         "*_ms/p*",   "*/shares/*", "system/load_*", NULL};
    static const char *const amounts[] = {"*/tasks/active/*", "*/operations/*pending",
                                          "*/operations/*recovering", "*/operations/*unreachable",
                                          NULL};
    static const char *const counters[] = {"*/tasks_finished",
                                           "*/tasks_failed",
                                           "*/tasks_killed",
                                           "*/tasks_lost",
                                           "*/tasks_error",
                                           "*/tasks_dropped",
                                           "*/tasks_gone*",
                                           "*/task_*/source_*",
                                           "*/messages_*",
                                           "*/valid_*",
                                           "*/invalid_*",
                                           "*/dropped_messages",
                                           "*_errors",
                                           "*_succeeded",
                                           "*_failed",
                                           "*/slave_*registrations",
                                           "*slave_removals*",
                                           "*/slave_shutdowns_*",
                                           "*/slave_unreachable_*",
                                           "*/executors_terminated",
                                           "*/executors_preempted",
                                           "*/allocation_runs",
                                           "*/http_cache_hits",
                                           "*/events",
                                           "*/events/*",
                                           "*/calls",
                                           "*/calls/*",
                                           "*/offers/*",
                                           "*/operations",
                                           "*/operations/*",
                                           "*/tasks/terminal/*",
                                           NULL};
    char name[MAX_NAME + 1] = "";
    memcpy(name, key.data, TT_MIN(key.len, MAX_NAME));
    return matches(name, levels)                                ? TT_SCORE
           : !matches(name, amounts) && matches(name, counters) ? TT_COUNTER
                                                                : TT_AMOUNT;
}

const struct tt_metric *tt_mesos_key_metric(struct tt_text key, bool of_master, bool is_parent) {
    static const char *const roots[] = {"master/", "slave/", "registrar/", "system/"};
    enum tt_metric_id pattern = of_master ? TT_MESOS_MASTER : TT_MESOS_AGENT;
    struct tt_text rest = key;
    for (size_t i = 0; i < TT_COUNT_OF(roots); i++) {
        if (tt_text_starts(key, roots[i])) {
            pattern = TT_MESOS_MASTER + i;
            rest = tt_text_from(key, strlen(roots[i]));
        }
    }
    struct tt_buf name = {0};
    tt_buf_puts(&name, tt_metrics[pattern].name);
    name.len--; /* drops the pattern's '*' */
    for (size_t i = 0; i < rest.len; i++) {
        char c = (char)(tt_is_alnum(rest.data[i]) ? tt_lower(rest.data[i])
                        : rest.data[i] == '/'     ? '.'
                                                  : '_');
        if (c != '.' || name.data[name.len - 1] != '.')
            tt_buf_put(&name, c);
    }
    tt_buf_puts(&name, is_parent ? ".all" : "");
    bool usable = name.len <= MAX_NAME && name.data[name.len - 1] != '.';
    const struct tt_metric *metric =
        usable ? tt_metric_derive(pattern, tt_buf_text(&name), kind_of(key)) : NULL;
    tt_buf_free(&name);
    return metric;
}
