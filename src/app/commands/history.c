/* The `history` command: what happened and what changed, from a daemon or from its file alone. */
#include "app/commands/commands.h"

#include "app/commands/asking.h"
#include "app/daemon/copies.h"
#include "tasktally/store/history.h"
#include "view/text.h"

#include <stdlib.h>
#include <time.h>

enum { ENTRIES_IN_TEXT = 100, ENTRIES_IN_JSON = 1000 };

/* The time of day, so many days from today. Not every day has 24 hours. */
static int64_t on_day(struct tm clock, int days) {
    clock.tm_mday += days;
    clock.tm_isdst = -1;
    return (int64_t)mktime(&clock) * TT_SECOND;
}

/* A time of day is the latest such, or the next if that is before `not_before`. */
static bool parse_time_of_day(const char *text, int64_t now, int64_t not_before, int64_t *time) {
    time_t seconds = (time_t)(now / TT_SECOND);
    struct tm clock;
    localtime_r(&seconds, &clock);
    clock.tm_sec = 0;
    const char *rest = strptime(text, "%H:%M", &clock);
    if (rest && *rest)
        rest = strptime(rest, ":%S", &clock);
    if (!rest || *rest)
        return false;
    int day = on_day(clock, 0) > now ? -1 : 0;
    *time = on_day(clock, day + (on_day(clock, day) < not_before));
    return true;
}

static bool parse_time(const char *option, const char *text, int64_t now, int64_t not_before,
                       int64_t *time) {
    if (!text)
        return true;
    char *length = tt_strdup(text);
    if (tt_text_ends(tt_text_of(length), " ago"))
        length[strlen(length) - strlen(" ago")] = '\0';
    int64_t ago;
    bool is_length = tt_duration_parse(length, &ago);
    free(length);
    if (is_length) {
        *time = now - ago;
    } else if (!tt_time_parse(tt_text_of(text), time) &&
               !parse_time_of_day(text, now, not_before, time)) {
        tt_log(TT_ERROR,
               "--%s: \"%s\" should be a time such as 2030-01-31T03:00:00Z, 03:00, or 8h for so "
               "long ago",
               option, text);
        return false;
    }
    *time = TT_MAX(*time, TT_SECOND); /* 0 would be no bound at all */
    return true;
}

static bool parse_range(const struct tt_options *options, int64_t now,
                        struct tt_view_filter *filter) {
    if (!parse_time("since", options->since, now, 0, &filter->since) ||
        !parse_time("until", options->until, now, filter->since, &filter->until))
        return false;
    if (filter->since < (filter->until ? filter->until : now))
        return true;
    tt_log(TT_ERROR, "--since is %s, which is not before %s", tt_time_format(filter->since).text,
           filter->until ? "--until" : "now");
    return false;
}

static struct tt_history *open_file(const struct tt_options *options) {
    struct tt_copy copy = {0};
    struct tt_history *history = NULL;
    struct tt_error error;
    const char *state = tt_copy_find_state(&copy, options);
    if (state) {
        char *path = tt_history_path(state);
        history = tt_history_open_to_read(path, true, &error);
        free(path);
    } else if (options->state_folder) {
        tt_fail(&error, "no daemon with these options has kept a history in %s",
                options->state_folder);
    } else {
        tt_fail(&error, "these options give no state file, so there is no history beside it");
    }
    if (!history)
        tt_log(TT_ERROR, "%s; give the daemon's options, its --state FILE, or --from URL",
               error.text);
    tt_copy_release(&copy);
    return history;
}

/* The status has the failures in sum. Its span would be an hour, where the history's is all. */
static struct tt_view_filter span_of(const json_t *history, struct tt_view_filter filter,
                                     int64_t now) {
    int64_t kept_since = 0, end = filter.until ? filter.until : now;
    tt_time_parse(tt_text_of(json_string_value(json_object_get(history, "kept_since"))),
                  &kept_since);
    if (!filter.since)
        filter.since = TT_MIN(kept_since, end - TT_SECOND);
    filter.limit = 0;
    return filter;
}

/* Each of these two gives the exit status, and sets what the routes of those names give. */
static int read_file(const struct tt_options *options, const struct tt_view_filter *filter,
                     int64_t now, json_t **history, json_t **status) {
    struct tt_schema schema = {0};
    struct tt_error error;
    struct tt_scene scene = {.schema = &schema, .shows_messages = true, .now = now};
    int result = TT_EXIT_USAGE;
    if (options->watch.namespaces.list.count > 1)
        tt_log(TT_ERROR, "history takes one --namespace at most");
    else if (!tt_schema_init(&schema, &options->schema, &error))
        tt_log(TT_ERROR, "%s", error.text);
    else
        result = (scene.history = open_file(options)) ? 0 : TT_EXIT_FAILURE;
    if (result == 0) {
        *history = tt_view_entries_json(&scene, filter);
        struct tt_view_filter span = span_of(*history, *filter, now);
        *status = tt_view_status_json(&scene, &span);
    }
    tt_history_close(scene.history);
    tt_schema_free(&schema);
    return result;
}

static int ask_daemon(const struct tt_options *options, const struct tt_view_filter *filter,
                      int64_t now, json_t **history, json_t **status) {
    int result = tt_ask_daemon(options, "history", "entries", filter, history);
    if (result || options->format == TT_FORMAT_JSON)
        return result;
    struct tt_view_filter span = span_of(*history, *filter, now);
    return tt_ask_daemon(options, "status", "problems", &span, status);
}

/* As in the status. No scheduler is asked, so the words of all of them are given. */
static json_t *health_at(int64_t now) {
    json_t *schedulers = tt_need(json_array());
    for (size_t i = 0; i < tt_scheduler_count; i++) {
        json_t *words = tt_need(json_object());
        for (const struct tt_word *word = tt_schedulers[i]->words->list; word && word->ours; word++)
            json_object_set_new(words, word->ours, json_string(word->theirs));
        json_array_append_new(
            schedulers, json_pack("{ss so}", "scheduler", tt_schedulers[i]->name, "words", words));
    }
    return json_pack("{ss so}", "now", tt_time_format(now).text, "schedulers", schedulers);
}

/* A file that is read alone has no cluster to name its units, as a pod without its UID. */
static void name_units(json_t *failures) {
    json_t *failure;
    size_t i;
    json_array_foreach(failures, i, failure) {
        const char *id = json_string_value(json_object_get(failure, "alloc_id")),
                   *of = json_string_value(json_object_get(failure, "scheduler"));
        for (size_t n = 0; id && n < tt_scheduler_count; n++) {
            const struct tt_scheduler *scheduler = tt_schedulers[n];
            if (!scheduler->words->name_unit || !tt_text_is(tt_text_of(of), scheduler->name))
                continue;
            struct tt_text name = scheduler->words->name_unit(id);
            json_object_set_new(failure, "alloc_name", json_stringn(name.data, name.len));
        }
    }
}

static void print_text(json_t *history, json_t *status, const struct tt_view_filter *filter,
                       int64_t now) {
    name_units(json_object_get(status, "failures"));
    json_object_update_missing(history, status);
    json_object_set_new(history, "health", health_at(now));
    json_object_set_new(history, "since", json_string(tt_time_format(filter->since).text));
    json_object_set_new(history, "until", json_string(tt_time_format(filter->until).text));
    tt_view_print_history(history, filter->job, filter->node);
}

int tt_command_history(struct tt_options *options) {
    struct tt_view_filter filter;
    int64_t now = tt_clock_wall();
    if (tt_ask_prepare(options, &filter) || !parse_range(options, now, &filter))
        return TT_EXIT_USAGE;
    bool wants_json = options->format == TT_FORMAT_JSON;
    filter.limit = wants_json ? ENTRIES_IN_JSON : ENTRIES_IN_TEXT;
    json_t *history = NULL, *status = NULL;
    int result = options->from ? ask_daemon(options, &filter, now, &history, &status)
                               : read_file(options, &filter, now, &history, &status);
    if (result == 0 && wants_json)
        tt_ask_print_json(history);
    else if (result == 0)
        print_text(history, status, &filter, now);
    json_decref(history);
    json_decref(status);
    return result;
}
