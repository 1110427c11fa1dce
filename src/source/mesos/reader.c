#include "tasktally/source/mesos/reader.h"

#include "tasktally/source/mesos/launches.h"
#include "tasktally/wire/recordio.h"

#include <stdlib.h>

enum { MAX_MESSAGE = 1000 };

// clang-format off
enum role {
    ROOT = 1, TYPE, SUBSCRIBED, STATE, GET_TASKS, GET_FRAMEWORKS, GET_AGENTS,
    TASKS, TASK, FRAMEWORKS, FRAMEWORK, PAST_FRAMEWORKS, PAST_FRAMEWORK,
    AGENTS, AGENT, RECOVERING_AGENTS, RECOVERING_AGENT, REMOVED_AGENT,
    TASK_ADDED, ADDED_TASK, UPDATED_TASK,
    OLD_FRAMEWORKS, OLD_PAST_FRAMEWORKS, OLD_FRAMEWORK, OLD_ID, OLD_NAME, OLD_ACTIVE, OLD_USED, OLD_OFFERED,
};
// clang-format on

static const struct tt_split_rule rules[] = {
    {TASKS, NULL, TT_SPLIT_TAKE, TASK},
    {TT_SPLIT_TOP, NULL, TT_SPLIT_OBJECT, ROOT},
    {ROOT, "type", TT_SPLIT_TAKE, TYPE},
    {ROOT, "task_updated", TT_SPLIT_TAKE, UPDATED_TASK},
    {ROOT, "task_added", TT_SPLIT_OBJECT, TASK_ADDED},
    {TASK_ADDED, "task", TT_SPLIT_TAKE, ADDED_TASK},
    {ROOT, "agent_added", TT_SPLIT_TAKE, AGENT},
    {ROOT, "agent_removed", TT_SPLIT_TAKE, REMOVED_AGENT},
    {ROOT, "framework_added", TT_SPLIT_TAKE, FRAMEWORK},
    {ROOT, "framework_updated", TT_SPLIT_TAKE, FRAMEWORK},
    {ROOT, "framework_removed", TT_SPLIT_TAKE, PAST_FRAMEWORK},
    {ROOT, "subscribed", TT_SPLIT_OBJECT, SUBSCRIBED},
    {ROOT, "get_state", TT_SPLIT_OBJECT, STATE},
    {ROOT, "get_frameworks", TT_SPLIT_OBJECT, GET_FRAMEWORKS},
    {SUBSCRIBED, "get_state", TT_SPLIT_OBJECT, STATE},
    {STATE, "get_tasks", TT_SPLIT_OBJECT, GET_TASKS},
    {STATE, "get_frameworks", TT_SPLIT_OBJECT, GET_FRAMEWORKS},
    {STATE, "get_agents", TT_SPLIT_OBJECT, GET_AGENTS},
    {GET_TASKS, "tasks", TT_SPLIT_ARRAY, TASKS},
    {GET_TASKS, "pending_tasks", TT_SPLIT_ARRAY, TASKS},
    {GET_TASKS, "unreachable_tasks", TT_SPLIT_ARRAY, TASKS},
    {GET_TASKS, "completed_tasks", TT_SPLIT_ARRAY, TASKS},
    {GET_TASKS, "orphan_tasks", TT_SPLIT_ARRAY, TASKS},
    {GET_FRAMEWORKS, "frameworks", TT_SPLIT_ARRAY, FRAMEWORKS},
    {GET_FRAMEWORKS, "completed_frameworks", TT_SPLIT_ARRAY, PAST_FRAMEWORKS},
    {FRAMEWORKS, NULL, TT_SPLIT_TAKE, FRAMEWORK},
    {PAST_FRAMEWORKS, NULL, TT_SPLIT_TAKE, PAST_FRAMEWORK},
    {GET_AGENTS, "agents", TT_SPLIT_ARRAY, AGENTS},
    {GET_AGENTS, "recovered_agents", TT_SPLIT_ARRAY, RECOVERING_AGENTS},
    {AGENTS, NULL, TT_SPLIT_TAKE, AGENT},
    {RECOVERING_AGENTS, NULL, TT_SPLIT_TAKE, RECOVERING_AGENT},

    {ROOT, "slaves", TT_SPLIT_ARRAY, AGENTS},
    {ROOT, "recovered_slaves", TT_SPLIT_ARRAY, RECOVERING_AGENTS},
    {ROOT, "orphan_tasks", TT_SPLIT_ARRAY, TASKS},
    {ROOT, "frameworks", TT_SPLIT_ARRAY, OLD_FRAMEWORKS},
    {ROOT, "completed_frameworks", TT_SPLIT_ARRAY, OLD_PAST_FRAMEWORKS},
    {OLD_FRAMEWORKS, NULL, TT_SPLIT_OBJECT, OLD_FRAMEWORK},
    {OLD_PAST_FRAMEWORKS, NULL, TT_SPLIT_OBJECT, OLD_FRAMEWORK},
    {OLD_FRAMEWORK, "id", TT_SPLIT_TAKE, OLD_ID},
    {OLD_FRAMEWORK, "name", TT_SPLIT_TAKE, OLD_NAME},
    {OLD_FRAMEWORK, "active", TT_SPLIT_TAKE, OLD_ACTIVE},
    {OLD_FRAMEWORK, "used_resources", TT_SPLIT_TAKE, OLD_USED},
    {OLD_FRAMEWORK, "offered_resources", TT_SPLIT_TAKE, OLD_OFFERED},
    {OLD_FRAMEWORK, "tasks", TT_SPLIT_ARRAY, TASKS},
    {OLD_FRAMEWORK, "unreachable_tasks", TT_SPLIT_ARRAY, TASKS},
    {OLD_FRAMEWORK, "completed_tasks", TT_SPLIT_ARRAY, TASKS},
};

/* A snapshot's tasks come before the frameworks that name them, and in no order, so they wait. */
struct waiting {
    struct tt_launch launch;
    char text[]; /* its ID and its message */
};

struct tt_mesos_reader {
    struct tt_mesos_cluster *cluster;
    struct tt_mesos_reading reading;
    struct tt_splitter *splitter;
    struct tt_recordio framing;
    bool framing_lost, in_snapshot, in_past_frameworks;
    TT_VECTOR(struct waiting *) waiting;
    struct tt_table names; /* of the waiting tasks, each once */
    struct tt_buf scratch;
    struct tt_mesos_framework old_framework;
    char *old_id, *old_name;
};

static void keep_for_later(struct tt_mesos_reader *reader, struct tt_launch launch) {
    struct waiting *waiting = tt_alloc(sizeof *waiting + launch.id.len + launch.message.len);
    launch.id.data = memcpy(waiting->text, launch.id.data, launch.id.len);
    launch.message.data =
        memcpy(waiting->text + launch.id.len, launch.message.data, launch.message.len);
    launch.names =
        tt_table_key(tt_table_ensure(&reader->names, launch.names, sizeof(struct tt_entry)));
    launch.node->holds++;
    waiting->launch = launch;
    *TT_PUSH(reader->waiting) = waiting;
}

static void take_task(struct tt_mesos_reader *reader, int role, struct tt_json *json) {
    struct tt_mesos_cluster *cluster = reader->cluster;
    struct tt_mesos_task task;
    tt_mesos_decode_task(json, tt_mesos_namer_settings(cluster->namer), &task);
    if (!tt_json_ok(json))
        return;
    struct tt_launch launch = {.framework = tt_mesos_framework(cluster, task.framework_id),
                               .id = task.id,
                               .message = tt_text_of(""),
                               .progress = task.progress};
    memcpy(launch.reserved, task.reserved, sizeof launch.reserved);
    if (cluster->tracker->settings.details && task.message.len)
        launch.message = tt_text_cut(tt_json_unescape(json, task.message), MAX_MESSAGE);
    if (role == UPDATED_TASK) {
        tt_mesos_apply_launch(cluster, &launch, TT_FROM_UPDATED);
        return;
    }
    reader->scratch.len = 0;
    tt_mesos_task_names(cluster->namer, &task, &reader->scratch);
    launch.names = tt_buf_text(&reader->scratch);
    launch.node = tt_directory_node(&cluster->tracker->directory, task.agent_id);
    if (role == TASK) {
        keep_for_later(reader, launch);
        return;
    }
    launch.node->awaited |= cluster->live && !launch.node->name && !launch.node->asked_about;
    launch.node->asked_about = true;
    tt_mesos_apply_launch(cluster, &launch, TT_FROM_ADDED);
}

static void take_old_framework_member(struct tt_mesos_reader *reader, int role,
                                      struct tt_json *json) {
    float amounts[TT_RESOURCE_COUNT] = {0};
    if (role == OLD_ID || role == OLD_NAME) {
        tt_text_store(role == OLD_ID ? &reader->old_id : &reader->old_name,
                      tt_json_short_string(json, TT_MAX_NAME));
    } else if (role == OLD_ACTIVE) { /* the oldest versions write 1 and 0 */
        reader->old_framework.active =
            tt_is_digit(tt_json_peek(json)) ? tt_json_number(json) != 0 : tt_json_bool(json);
    } else {
        tt_mesos_decode_resources(json, amounts);
        memcpy(role == OLD_USED ? reader->old_framework.used : reader->old_framework.offered,
               amounts, sizeof amounts);
    }
}

static void take(void *context, int role, struct tt_json *json) {
    struct tt_mesos_reader *reader = context;
    if (role == TASK || role == ADDED_TASK || role == UPDATED_TASK) {
        take_task(reader, role, json);
    } else if (role == FRAMEWORK || role == PAST_FRAMEWORK) {
        struct tt_mesos_framework framework;
        tt_mesos_decode_framework(json, &framework);
        if (tt_json_ok(json))
            tt_mesos_apply_framework(reader->cluster, &framework, role == FRAMEWORK);
    } else if (role == AGENT || role == RECOVERING_AGENT || role == REMOVED_AGENT) {
        struct tt_mesos_agent agent;
        tt_mesos_decode_agent(json, &agent);
        if (tt_json_ok(json))
            tt_mesos_apply_agent(reader->cluster, &agent,
                                 role == AGENT              ? TT_AGENT_REGISTERED
                                 : role == RECOVERING_AGENT ? TT_AGENT_RECOVERING
                                                            : TT_AGENT_REMOVED);
    } else if (role == TYPE) {
        tt_json_string(json);
    } else {
        take_old_framework_member(reader, role, json);
    }
}

static void enter(void *context, int role) {
    struct tt_mesos_reader *reader = context;
    bool of_snapshot = role == STATE || role == TASKS || role == AGENTS ||
                       role == RECOVERING_AGENTS || role == OLD_FRAMEWORKS ||
                       role == OLD_PAST_FRAMEWORKS;
    if (of_snapshot && !reader->in_snapshot) {
        reader->in_snapshot = reader->cluster->reading_snapshot = true;
        reader->cluster->generation++;
        if (reader->reading.before_snapshot)
            reader->reading.before_snapshot(reader->reading.context);
    }
    if (role == OLD_FRAMEWORKS || role == OLD_PAST_FRAMEWORKS)
        reader->in_past_frameworks = role == OLD_PAST_FRAMEWORKS;
}

static void end_old_framework(struct tt_mesos_reader *reader) {
    reader->old_framework.id = tt_text_of(reader->old_id);
    reader->old_framework.name = tt_text_of(reader->old_name);
    tt_mesos_apply_framework(reader->cluster, &reader->old_framework, !reader->in_past_frameworks);
    reader->old_framework = (struct tt_mesos_framework){0};
    tt_text_store(&reader->old_id, tt_text_of(NULL));
    tt_text_store(&reader->old_name, tt_text_of(NULL));
}

static int compare_launches(const void *left, const void *right) {
    uint64_t a = (uint64_t)(*(struct waiting *const *)left)->launch.progress.first_at -
                 1; /* so that 0 is last */
    uint64_t b = (uint64_t)(*(struct waiting *const *)right)->launch.progress.first_at - 1;
    return (a > b) - (a < b);
}

static void release_waiting(struct tt_mesos_reader *reader, bool apply) {
    if (apply && reader->waiting.count)
        qsort(reader->waiting.items, reader->waiting.count, sizeof(struct waiting *),
              compare_launches);
    for (size_t i = 0; i < reader->waiting.count; i++) {
        struct waiting *waiting = reader->waiting.items[i];
        if (apply)
            tt_mesos_apply_launch(reader->cluster, &waiting->launch, TT_FROM_SNAPSHOT);
        waiting->launch.node->holds--;
        free(waiting);
    }
    reader->waiting.count = 0;
    tt_table_clear(&reader->names);
    reader->cluster->reading_snapshot &= !reader->in_snapshot;
    reader->in_snapshot = false;
}

static void end_snapshot(struct tt_mesos_reader *reader, const struct tt_split_span *span) {
    /* The daemon will get another; a replay makes the most of what there is. */
    bool apply = span->closed || !reader->cluster->live, whole = span->closed && !span->damaged;
    release_waiting(reader, apply);
    if (!apply)
        return;
    tt_mesos_end_snapshot(reader->cluster, whole);
    if (whole)
        tt_mesos_sweep_members(reader->cluster);
    if (reader->reading.after_snapshot)
        reader->reading.after_snapshot(reader->reading.context);
}

static void leave(void *context, const struct tt_split_span *span) {
    struct tt_mesos_reader *reader = context;
    if (span->role == OLD_FRAMEWORK)
        end_old_framework(reader);
    if (span->role != ROOT)
        return;
    if (reader->in_snapshot)
        end_snapshot(reader, span);
    else if (span->foreign && !span->damaged)
        tt_splitter_complain(reader->splitter,
                             "an object is neither an event nor the state of a Mesos master");
    tt_mesos_settle_frameworks(reader->cluster);
}

static void on_fault(void *context, uint64_t line, const char *why, bool outside) {
    struct tt_mesos_reader *reader = context;
    reader->reading.on_fault(reader->reading.context,
                             reader->reading.framed ? reader->framing.records + 1 : line, why,
                             outside);
}

static void feed_record(void *splitter, struct tt_text bytes) {
    tt_splitter_feed(splitter, bytes);
}

static void end_record(void *splitter) {
    tt_splitter_finish(splitter);
}

struct tt_mesos_reader *tt_mesos_reader_new(struct tt_mesos_cluster *cluster,
                                            const struct tt_mesos_reading *reading) {
    static const struct tt_split_handler handler = {
        rules, TT_COUNT_OF(rules), "JSON from a Mesos master", enter, take, leave};
    struct tt_mesos_reader *reader = tt_alloc(sizeof *reader);
    reader->cluster = cluster;
    reader->reading = *reading;
    reader->splitter = tt_splitter_new(&handler, reader, on_fault, reader);
    reader->framing =
        (struct tt_recordio){.piece = feed_record, .end = end_record, .context = reader->splitter};
    return reader;
}

bool tt_mesos_reader_feed(struct tt_mesos_reader *reader, struct tt_text bytes) {
    struct tt_error error;
    if (!reader->reading.framed) {
        tt_splitter_feed(reader->splitter, bytes);
    } else if (!reader->framing_lost && !tt_recordio_feed(&reader->framing, bytes, &error)) {
        reader->framing_lost = true;
        on_fault(reader, 0, error.text, true);
    }
    return !reader->framing_lost;
}

void tt_mesos_reader_finish(struct tt_mesos_reader *reader) {
    struct tt_error error;
    if (!reader->reading.framed)
        tt_splitter_finish(reader->splitter);
    else if (!reader->framing_lost && !tt_recordio_finish(&reader->framing, &error))
        on_fault(reader, 0, error.text, false);
}

void tt_mesos_reader_free(struct tt_mesos_reader *reader) {
    if (!reader)
        return;
    release_waiting(reader, false);
    tt_splitter_free(reader->splitter);
    tt_buf_free(&reader->scratch);
    free(reader->waiting.items);
    free(reader->old_id);
    free(reader->old_name);
    free(reader);
}
