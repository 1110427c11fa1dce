#include "source/mesos/model/reader.h"

#include "source/mesos/model/launches.h"
#include "wire/recordio.h"

#include <stdlib.h>

enum { MAX_MESSAGE = 1000 };

// clang-format off
enum role {
    ROOT = 1, TYPE, SUBSCRIBED, STATE, GET_TASKS, GET_FRAMEWORKS, GET_AGENTS,
    TASKS, TASK, FRAMEWORKS, FRAMEWORK, PAST_FRAMEWORKS, PAST_FRAMEWORK,
    AGENTS, AGENT, RECOVERING_AGENTS, RECOVERING_AGENT, REMOVED_AGENT,
    TASK_ADDED, ADDED_TASK, UPDATED_TASK,
    OLD_FRAMEWORKS, OLD_PAST_FRAMEWORKS, OLD_FRAMEWORK, OLD_ID, OLD_NAME, OLD_ACTIVE, OLD_USED, OLD_OFFERED,
    HEARTBEAT_INTERVAL, GET_EXECUTORS, TASKS_PAGE, LIST, BARE_TASK,
    AGENT_TASKS, EXECUTORS, PAST_EXECUTORS, EXECUTOR, OWN_ID, OWN_HOSTNAME, MASTER_HOSTNAME,
};
// clang-format on

static const struct tt_split_rule rules[] = {
    {TASKS, NULL, TT_SPLIT_TAKE, TASK},
    {TT_SPLIT_TOP, NULL, TT_SPLIT_TAKE_IF_CHOSEN, BARE_TASK},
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
    {SUBSCRIBED, "heartbeat_interval_seconds", TT_SPLIT_TAKE, HEARTBEAT_INTERVAL},
    {STATE, "get_executors", TT_SPLIT_OBJECT, GET_EXECUTORS},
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

    /* The rest is only ever saved: the daemon asks for none of it. First, parts of a state. */
    {ROOT, "tasks", TT_SPLIT_ARRAY, TASKS_PAGE},
    {ROOT, "get_tasks", TT_SPLIT_OBJECT, GET_TASKS},
    {ROOT, "get_agents", TT_SPLIT_OBJECT, GET_AGENTS},
    {TASKS_PAGE, NULL, TT_SPLIT_TAKE, TASK},

    /* An agent's GET_STATE and GET_TASKS. */
    {GET_TASKS, "queued_tasks", TT_SPLIT_ARRAY, AGENT_TASKS},
    {GET_TASKS, "launched_tasks", TT_SPLIT_ARRAY, AGENT_TASKS},
    {GET_TASKS, "terminated_tasks", TT_SPLIT_ARRAY, AGENT_TASKS},
    {AGENT_TASKS, NULL, TT_SPLIT_TAKE, TASK},

    /* An agent's /state. A master's frameworks have executors too, but with no tasks in them. */
    {ROOT, "id", TT_SPLIT_TAKE, OWN_ID},
    {ROOT, "hostname", TT_SPLIT_TAKE, OWN_HOSTNAME},
    {ROOT, "master_hostname", TT_SPLIT_TAKE, MASTER_HOSTNAME},
    {OLD_FRAMEWORK, "executors", TT_SPLIT_ARRAY, EXECUTORS},
    {OLD_FRAMEWORK, "completed_executors", TT_SPLIT_ARRAY, PAST_EXECUTORS},
    {EXECUTORS, NULL, TT_SPLIT_OBJECT, EXECUTOR},
    {PAST_EXECUTORS, NULL, TT_SPLIT_OBJECT, EXECUTOR},
    {EXECUTOR, "tasks", TT_SPLIT_ARRAY, AGENT_TASKS},
    {EXECUTOR, "queued_tasks", TT_SPLIT_ARRAY, AGENT_TASKS},
    {EXECUTOR, "completed_tasks", TT_SPLIT_ARRAY, AGENT_TASKS},

    /* A list of tasks or events, as jq makes it. These come last, so that they can be left off. */
    {TT_SPLIT_TOP, NULL, TT_SPLIT_ARRAY, LIST},
    {LIST, NULL, TT_SPLIT_TAKE_IF_CHOSEN, BARE_TASK},
    {LIST, NULL, TT_SPLIT_OBJECT, ROOT},
};

enum { LIST_RULES = 3 };

/* A snapshot's tasks come before the frameworks that name them, and in no order, so they wait. */
struct waiting {
    struct tt_launch launch;
    bool lacks_framework;
    char text[]; /* its ID and its message */
};

/* Frameworks wait too, since only the snapshot's end shows whether a master described them. */
struct waiting_framework {
    struct tt_known_framework *known;
    struct tt_mesos_framework figures; /* without its text */
    bool present;
};

/* The parts that a document has had. They tell who made it, and whether it is the whole cluster. */
struct parts {
    bool state, old_frameworks, old_framework, task_list, agents, executors;
    bool only_agents_have; /* any part that a master's answers never have */
};

struct tt_mesos_reader {
    struct tt_mesos_cluster *cluster;
    struct tt_mesos_reading reading;
    struct tt_split_handler handler;
    struct tt_splitter *splitter;
    struct tt_recordio framing;
    bool framing_lost, in_snapshot, in_past_frameworks;
    TT_VECTOR(struct waiting *) waiting;
    TT_VECTOR(struct waiting_framework) waiting_frameworks;
    struct tt_table names; /* of the waiting tasks, each once */
    struct tt_buf scratch;
    struct tt_mesos_framework old_framework;
    char *old_id, *old_name;
    size_t old_framework_start;  /* the index of its first waiting task */
    char *own_id, *own_hostname; /* of the master or agent that made the document */
    struct parts parts;
    struct tt_mesos_seen seen;
};

static void begin_snapshot(struct tt_mesos_reader *reader) {
    if (reader->in_snapshot)
        return;
    reader->in_snapshot = reader->cluster->reading_snapshot = true;
    reader->cluster->generation++;
    reader->seen.snapshots++;
    if (reader->reading.before_snapshot)
        reader->reading.before_snapshot(reader->reading.context);
}

static void keep_for_later(struct tt_mesos_reader *reader, struct tt_launch launch,
                           bool lacks_framework) {
    struct waiting *waiting = tt_alloc(sizeof *waiting + launch.id.len + launch.message.len);
    launch.id.data = memcpy(waiting->text, launch.id.data, launch.id.len);
    launch.message.data =
        memcpy(waiting->text + launch.id.len, launch.message.data, launch.message.len);
    launch.names =
        tt_table_key(tt_table_ensure(&reader->names, launch.names, sizeof(struct tt_entry)));
    launch.node->holds++;
    waiting->launch = launch;
    waiting->lacks_framework = lacks_framework;
    *TT_PUSH(reader->waiting) = waiting;
}

static bool apply_launch(struct tt_mesos_reader *reader, const struct tt_launch *launch,
                         enum tt_launch_origin origin) {
    reader->seen.unnamed_framework |= origin != TT_FROM_UPDATED && !launch->framework->name;
    bool applied = tt_mesos_apply_launch(reader->cluster, launch, origin);
    reader->seen.tasks += applied;
    return applied;
}

/*
 * After a whole snapshot, an update of an unknown task is about one that has been forgotten. But a
 * saved event may be all that there is, and then it has to stand in for the task's record.
 */
static void make_task_of_update(struct tt_mesos_task *task) {
    task->name = tt_mesos_name_in_id(task->id);
    task->progress.started |=
        task->progress.reason == TT_REASON_EXIT || task->progress.reason == TT_REASON_SIGNAL ||
        task->progress.reason == TT_REASON_OOM || task->progress.reason == TT_REASON_HEALTH;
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
    if (tt_tracker_wants_details(cluster->tracker) && task.message.len)
        launch.message = tt_text_cut(tt_json_unescape(json, task.message), MAX_MESSAGE);
    if (role == UPDATED_TASK) {
        if (apply_launch(reader, &launch, TT_FROM_UPDATED))
            return;
        if (cluster->live || cluster->knows_all_tasks) {
            reader->seen.unknown_updates++;
            return;
        }
        reader->seen.named_by_id = true;
        make_task_of_update(&task);
        launch.progress = task.progress;
    }
    reader->scratch.len = 0;
    tt_mesos_task_names(cluster->namer, &task, &reader->scratch);
    launch.names = tt_buf_text(&reader->scratch);
    launch.node = tt_directory_node(tt_tracker_directory(cluster->tracker), task.agent_id);
    if (role == TASK || role == BARE_TASK) {
        begin_snapshot(reader);
        keep_for_later(reader, launch, task.framework_id.len == 0);
        return;
    }
    launch.node->awaited |= cluster->live && !launch.node->name && !launch.node->asked_about;
    launch.node->asked_about = true;
    apply_launch(reader, &launch, TT_FROM_ADDED);
}

static struct tt_known_framework *take_framework(struct tt_mesos_reader *reader,
                                                 const struct tt_mesos_framework *seen,
                                                 bool present) {
    struct tt_known_framework *known = tt_mesos_learn_framework(reader->cluster, seen);
    reader->seen.members++;
    if (reader->in_snapshot)
        *TT_PUSH(reader->waiting_frameworks) = (struct waiting_framework){known, *seen, present};
    else
        tt_mesos_describe_framework(reader->cluster, known, seen, present);
    return known;
}

static void take_root_member(struct tt_mesos_reader *reader, int role, struct tt_json *json) {
    if (role == TYPE) {
        reader->seen.heartbeats |= tt_text_is(tt_json_string(json), "HEARTBEAT");
    } else if (role == MASTER_HOSTNAME || tt_json_peek(json) != '"') {
        reader->parts.only_agents_have |= role == MASTER_HOSTNAME;
        tt_json_skip(json);
    } else {
        tt_text_store(role == OWN_ID ? &reader->own_id : &reader->own_hostname,
                      tt_json_short_string(json, TT_MAX_NAME));
    }
}

/* A task on its own is the only document that has a "framework_id" and a "state". */
static bool is_bare_task(void *context, int role, struct tt_json *json) {
    (void)context, (void)role;
    bool has_framework = false, has_state = false;
    if (tt_json_peek(json) != '{')
        return false;
    TT_JSON_MEMBERS (json) {
        /* These settle it, and what comes with them can be very long. */
        if (tt_json_at(json, "type") || tt_json_at(json, "get_state") ||
            tt_json_at(json, "subscribed") || tt_json_at(json, "slaves") ||
            tt_json_at(json, "frameworks") || tt_json_at(json, "completed_frameworks") ||
            tt_json_at(json, "tasks"))
            return false;
        has_framework |= tt_json_at(json, "framework_id");
        has_state |= tt_json_at(json, "state");
        tt_json_skip(json);
    }
    return has_framework && has_state;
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
    if (role == TASK || role == BARE_TASK || role == ADDED_TASK || role == UPDATED_TASK) {
        take_task(reader, role, json);
    } else if (role == FRAMEWORK || role == PAST_FRAMEWORK) {
        struct tt_mesos_framework framework;
        tt_mesos_decode_framework(json, &framework);
        if (tt_json_ok(json))
            take_framework(reader, &framework, role == FRAMEWORK);
    } else if (role == AGENT || role == RECOVERING_AGENT || role == REMOVED_AGENT) {
        struct tt_mesos_agent agent;
        tt_mesos_decode_agent(json, &agent);
        reader->seen.members++;
        if (tt_json_ok(json))
            tt_mesos_apply_agent(reader->cluster, &agent,
                                 role == AGENT              ? TT_AGENT_REGISTERED
                                 : role == RECOVERING_AGENT ? TT_AGENT_RECOVERING
                                                            : TT_AGENT_REMOVED);
    } else if (role == TYPE || role == OWN_ID || role == OWN_HOSTNAME || role == MASTER_HOSTNAME) {
        take_root_member(reader, role, json);
    } else if (role == HEARTBEAT_INTERVAL) {
        reader->seen.heartbeats |= tt_json_number(json) > 0;
    } else {
        take_old_framework_member(reader, role, json);
    }
}

static void note_part(struct parts *parts, int role) {
    parts->state |= role == STATE;
    parts->old_frameworks |= role == OLD_FRAMEWORKS || role == OLD_PAST_FRAMEWORKS;
    parts->old_framework |= role == OLD_FRAMEWORK;
    parts->task_list |= role == TASKS;
    parts->agents |= role == GET_AGENTS;
    parts->executors |= role == GET_EXECUTORS;
    parts->only_agents_have |= role == AGENT_TASKS || role == PAST_EXECUTORS;
}

/* Mesos may leave out an empty list, but a master's state always has a place for its agents. */
static bool is_from_agent(const struct parts *parts) {
    return parts->only_agents_have || (parts->executors && !parts->agents);
}

/* Not so /tasks, GET_TASKS or /slaves; nor /state-summary, whose frameworks have no task lists. */
static bool is_masters_state(const struct parts *parts) {
    return !is_from_agent(parts) &&
           (parts->state || (parts->old_frameworks && (parts->task_list || !parts->old_framework)));
}

static void enter(void *context, int role) {
    struct tt_mesos_reader *reader = context;
    note_part(&reader->parts, role);
    if (role == STATE || role == GET_TASKS || role == TASKS || role == TASKS_PAGE ||
        role == AGENTS || role == RECOVERING_AGENTS || role == OLD_FRAMEWORKS ||
        role == OLD_PAST_FRAMEWORKS)
        begin_snapshot(reader);
    if (role == OLD_FRAMEWORKS || role == OLD_PAST_FRAMEWORKS)
        reader->in_past_frameworks = role == OLD_PAST_FRAMEWORKS;
    if (role == OLD_FRAMEWORK)
        reader->old_framework_start = reader->waiting.count;
    reader->seen.tasks_page |= role == TASKS_PAGE;
}

static void end_old_framework(struct tt_mesos_reader *reader) {
    reader->old_framework.id = tt_text_of(reader->old_id);
    reader->old_framework.name = tt_text_of(reader->old_name);
    struct tt_known_framework *known =
        take_framework(reader, &reader->old_framework, !reader->in_past_frameworks);
    /* A task in an agent's queue does not say whose it is. */
    for (size_t i = reader->old_framework_start; i < reader->waiting.count; i++)
        if (reader->waiting.items[i]->lacks_framework)
            reader->waiting.items[i]->launch.framework = known;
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
            apply_launch(reader, &waiting->launch, TT_FROM_SNAPSHOT);
        waiting->launch.node->holds--;
        free(waiting);
    }
    reader->waiting.count = reader->waiting_frameworks.count = 0;
    tt_table_clear(&reader->names);
    reader->cluster->reading_snapshot &= !reader->in_snapshot;
    reader->in_snapshot = false;
}

/* An agent knows of no agent but itself, and of its frameworks only the names. */
static void describe_members(struct tt_mesos_reader *reader) {
    if (!is_from_agent(&reader->parts)) {
        for (size_t i = 0; i < reader->waiting_frameworks.count; i++) {
            const struct waiting_framework *waiting = &reader->waiting_frameworks.items[i];
            tt_mesos_describe_framework(reader->cluster, waiting->known, &waiting->figures,
                                        waiting->present);
        }
    } else if (reader->own_id) {
        struct tt_mesos_agent agent = {.id = tt_text_of(reader->own_id),
                                       .hostname = tt_text_of(reader->own_hostname)};
        tt_mesos_apply_agent(reader->cluster, &agent, TT_AGENT_REGISTERED);
    }
}

static void end_snapshot(struct tt_mesos_reader *reader, const struct tt_split_span *span) {
    /* The daemon will get another; a replay makes the most of what there is. */
    bool apply = span->closed || !reader->cluster->live;
    bool whole = span->closed && !span->damaged && !reader->reading.partial &&
                 is_masters_state(&reader->parts);
    if (apply)
        describe_members(reader);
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
        tt_splitter_complain(reader->splitter, "an object is no event, state or task of Mesos");
    reader->parts = (struct parts){0};
    tt_text_store(&reader->own_id, tt_text_of(NULL));
    tt_text_store(&reader->own_hostname, tt_text_of(NULL));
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
    struct tt_mesos_reader *reader = tt_alloc(sizeof *reader);
    reader->cluster = cluster;
    reader->reading = *reading;
    /* Only people make lists of tasks, or take tasks out of their lists. */
    bool edited = !cluster->live && !reading->framed;
    reader->handler = (struct tt_split_handler){
        rules, TT_COUNT_OF(rules) - (edited ? 0 : LIST_RULES), "JSON from Mesos", enter, take,
        leave};
    reader->splitter = tt_splitter_new(&reader->handler, reader, on_fault, reader);
    if (edited)
        tt_splitter_set_chooser(reader->splitter, is_bare_task);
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
    /* Tasks on their own have waited for each other, as those of one list do. */
    if (reader->in_snapshot && !reader->reading.framed)
        end_snapshot(reader, &(struct tt_split_span){.closed = true});
}

const struct tt_mesos_seen *tt_mesos_reader_seen(const struct tt_mesos_reader *reader) {
    return &reader->seen;
}

void tt_mesos_reader_free(struct tt_mesos_reader *reader) {
    if (!reader)
        return;
    release_waiting(reader, false);
    tt_splitter_free(reader->splitter);
    tt_buf_free(&reader->scratch);
    free(reader->waiting.items);
    free(reader->waiting_frameworks.items);
    free(reader->own_id);
    free(reader->own_hostname);
    free(reader->old_id);
    free(reader->old_name);
    free(reader);
}
