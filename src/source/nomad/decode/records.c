/* Jobs, evaluations, deployments, and the stream event around each. */
#include "source/nomad/decode/records.h"

#include "tasktally/base/clock.h"

#include <stdlib.h>

const char tt_nomad_lacks_job_key[] = "no Nomad job has that meta key";

enum tt_job_kind tt_nomad_job_kind(struct tt_json *json) {
    struct tt_text type = tt_json_string(json);
    enum tt_job_kind kind = TT_JOB_SYSBATCH;
    while (kind && !tt_text_is(type, tt_job_kind_name(kind)))
        kind--;
    return kind;
}

static struct tt_nomad_group *group_named(struct tt_json *json, struct tt_nomad_record *record,
                                          struct tt_text name) {
    for (size_t i = 0; i < record->groups.count; i++)
        if (tt_text_equal(record->groups.items[i].name, name))
            return &record->groups.items[i];
    if (name.len > TT_MAX_NAME || record->groups.count == TT_MAX_TASKS)
        tt_json_reject(json, "a job is past the limit of %d groups, or of %d bytes for a name",
                       TT_MAX_TASKS, TT_MAX_NAME);
    struct tt_nomad_group *group = TT_PUSH(record->groups);
    *group = (struct tt_nomad_group){.name = name};
    return group;
}

static void read_job_groups(struct tt_json *json, struct tt_nomad_record *record) {
    record->object.has_groups = true;
    TT_JSON_ELEMENTS (json) {
        struct tt_nomad_group group = {0};
        TT_JSON_MEMBERS (json) {
            if (tt_json_at(json, "Name"))
                group.name = tt_json_string(json);
            else if (tt_json_at(json, "Count"))
                group.count = tt_nomad_count(json);
            else if (tt_json_at(json, "ReschedulePolicy"))
                TT_JSON_MEMBER (json, "Unlimited")
                    group.always_replaces = tt_json_bool(json);
            else
                tt_nomad_decode_check_plan(json, record, &group.checks);
        }
        *group_named(json, record, group.name) = group;
    }
}

static void read_meta(struct tt_json *json, struct tt_nomad_record *record) {
    TT_JSON_MEMBERS (json) {
        unsigned matches = tt_chosen_keys_match(record->keys, TT_SCOPE_JOB, "", json->key);
        if (matches)
            tt_chosen_values_set(record->object.meta, matches, tt_json_string(json));
    }
}

static void read_cron(struct tt_json *json, struct tt_nomad_record *record) {
    struct tt_text cron = tt_json_string(json);
    if (cron.len)
        *TT_PUSH(record->crons) = cron;
}

static void read_periodic(struct tt_json *json, struct tt_nomad_record *record) {
    struct tt_nomad_schedule *schedule = &record->object.schedule;
    if (tt_json_peek(json) != '{') {
        record->object.periodic = tt_json_present(json);
        return;
    }
    record->object.periodic = schedule->is_given = true;
    TT_JSON_MEMBERS (json) {
        if (tt_json_at(json, "Enabled")) {
            schedule->enabled = tt_json_bool(json);
        } else if (tt_json_at(json, "ProhibitOverlap")) {
            schedule->prohibits_overlap = tt_json_bool(json);
        } else if (tt_json_at(json, "TimeZone")) {
            schedule->zone = tt_json_string(json);
        } else if (tt_json_at(json, "Spec")) {
            read_cron(json, record);
        } else if (tt_json_at(json, "Specs")) {
            TT_JSON_ELEMENTS (json)
                read_cron(json, record);
        }
    }
}

static void read_job_member(struct tt_json *json, struct tt_nomad_record *record) {
    struct tt_nomad_object *job = &record->object;
    if (tt_json_at(json, "Type"))
        job->job_kind = tt_nomad_job_kind(json);
    else if (tt_json_at(json, "Region"))
        job->region = tt_nomad_name(json);
    else if (tt_json_at(json, "JobModifyIndex"))
        job->spec_version = tt_nomad_index(json);
    else if (tt_json_at(json, "Stop"))
        job->stop = tt_json_bool(json);
    else if (tt_json_at(json, "Status"))
        job->status = tt_json_string(json);
    else if (tt_json_at(json, "Periodic"))
        read_periodic(json, record);
    else if (tt_json_at(json, "ParameterizedJob"))
        job->parameterized = tt_json_present(json);
    else if (tt_json_at(json, "TaskGroups"))
        read_job_groups(json, record);
    else if (tt_json_at(json, "Meta"))
        read_meta(json, record);
}

static void read_outcome_member(struct tt_json *json, struct tt_nomad_record *record) {
    struct tt_nomad_object *object = &record->object;
    if (tt_json_at(json, "JobID")) {
        object->job_id = tt_nomad_name(json);
    } else if (tt_json_at(json, "Type")) {
        object->job_kind = tt_nomad_job_kind(json);
    } else if (tt_json_at(json, "Status")) {
        object->status = tt_json_string(json);
    } else if (tt_json_at(json, "JobVersion")) {
        object->is_update = tt_nomad_index(json) > 0;
    } else if (tt_json_at(json, "StatusDescription")) {
        object->description = tt_json_string(json);
    } else if (tt_json_at(json, "FailedTGAllocs")) {
        TT_JSON_MEMBERS (json)
            tt_nomad_decode_shortage(json, group_named(json, record, json->key));
    } else if (tt_json_at(json, "QueuedAllocations")) {
        TT_JSON_MEMBERS (json) {
            struct tt_nomad_group *group = group_named(json, record, json->key);
            group->queued = tt_nomad_count(json);
            object->has_groups = true;
        }
    }
}

static void decode_object(struct tt_json *json, struct tt_nomad_record *record) {
    struct tt_nomad_object *object = &record->object;
    *object = (struct tt_nomad_object){.namespace = tt_text_of("default"),
                                       .json = {json->at, (size_t)(json->end - json->at)}};
    record->groups.count = record->crons.count = record->ignored_checks.count = 0;
    TT_JSON_MEMBERS (json) {
        if (tt_json_at(json, "ID"))
            object->id = tt_nomad_name(json);
        else if (tt_json_at(json, "Namespace"))
            object->namespace = tt_nomad_name(json);
        else if (tt_json_at(json, "ModifyIndex"))
            object->version = tt_nomad_index(json);
        else if (tt_json_at(json, "CreateIndex"))
            object->created_version = tt_nomad_index(json);
        else if (tt_json_at(json, "SubmitTime") || tt_json_at(json, "ModifyTime"))
            object->time = tt_json_natural(json, TT_LATEST_TIME);
        else if (record->kind == TT_NOMAD_JOB)
            read_job_member(json, record);
        else
            read_outcome_member(json, record);
    }
    if (object->id.len == 0)
        tt_json_reject(json, "a job, evaluation or deployment has no \"ID\"");
}

void tt_nomad_decode(struct tt_json *json, enum tt_nomad_kind kind,
                     struct tt_nomad_record *record) {
    record->kind = kind;
    record->registered = false;
    if (kind == TT_NOMAD_ALLOCATION)
        tt_nomad_decode_allocation(json, record);
    else if (kind == TT_NOMAD_NODE)
        tt_nomad_decode_node(json, record);
    else
        decode_object(json, record);
}

static void read_payload(struct tt_json *json, struct tt_nomad_record *record) {
    static const char *const kinds[] = {"Allocation", "Node", "Job", "Evaluation", "Deployment"};
    TT_JSON_MEMBERS (json) {
        size_t i = 0;
        while (i < TT_COUNT_OF(kinds) && !tt_json_at(json, kinds[i]))
            i++;
        if (i < TT_COUNT_OF(kinds))
            tt_nomad_decode(json, TT_NOMAD_ALLOCATION + i, record);
        else if (tt_json_at(json, "Deleted"))
            record->deleted = tt_json_bool(json);
    }
}

void tt_nomad_decode_stream_event(struct tt_json *json, struct tt_nomad_record *record) {
    struct tt_text type = {0}, topic = {0};
    record->kind = TT_NOMAD_NOTHING;
    record->deleted = false;
    TT_JSON_MEMBERS (json) {
        if (tt_json_at(json, "Payload"))
            read_payload(json, record);
        else if (tt_json_at(json, "Type"))
            type = tt_json_string(json);
        else if (tt_json_at(json, "Topic"))
            topic = tt_json_string(json);
    }
    if (record->kind == TT_NOMAD_NOTHING && (topic.len == 0 || tt_text_is(topic, "Allocation")))
        tt_json_reject(json, "an event has no allocation in its \"Payload\"");
    record->registered = tt_text_is(type, "JobRegistered");
    /* Older versions show a purge only as the deregistration of a job that was not stopped. */
    if (record->kind == TT_NOMAD_JOB && tt_text_is(type, "JobDeregistered") && !record->object.stop)
        record->deleted = true;
    record->deleted |= record->kind == TT_NOMAD_NODE && tt_text_is(type, "NodeDeregistration");
}

void tt_nomad_record_free(struct tt_nomad_record *record) {
    free(record->groups.items);
    free(record->crons.items);
    free(record->ignored_checks.items);
    free(record->drivers.items);
    free(record->tasks.items);
    free(record->events.items);
}
