/* Nomad's objects, as far as they matter here. Their text is borrowed from the cursor. */
#ifndef TASKTALLY_SOURCE_NOMAD_DECODE_RECORDS_H
#define TASKTALLY_SOURCE_NOMAD_DECODE_RECORDS_H

#include "tasktally/base/clock.h"
#include "tasktally/core/cluster/reports.h"
#include "tasktally/core/metrics/chosen_keys.h"
#include "tasktally/wire/json.h"

enum tt_nomad_kind {
    TT_NOMAD_NOTHING,
    TT_NOMAD_ALLOCATION,
    TT_NOMAD_NODE,
    TT_NOMAD_JOB,
    TT_NOMAD_EVALUATION,
    TT_NOMAD_DEPLOYMENT
};

/* What a deployment has found of an allocation. Nomad decides it once, and never looks again. */
enum tt_nomad_verdict {
    TT_NO_VERDICT,
    TT_VERDICT_AWAITED,
    TT_VERDICT_HEALTHY,
    TT_VERDICT_UNHEALTHY
};

/* What a job says of one group's health checks. */
struct tt_nomad_check_plan {
    bool in_nomad, in_consul; /* who runs them; neither if there are none */
    bool verdict_ignores_checks;
    bool verdict_is_slow;    /* by design, even when all is well */
    int64_t start_allowance; /* if its owner has said that it is slow to pass them; or 0 */
};

/* How long Nomad gives a new allocation to pass its checks, unless the job says otherwise. */
#define TT_NOMAD_USUAL_START (5 * TT_MINUTE)

/* A job's count for a group, or how many of a group an evaluation could not place. */
struct tt_nomad_group {
    struct tt_text name;
    uint32_t count, queued;
    bool always_replaces;
    struct tt_nomad_check_plan checks;
    enum tt_reason shortage; /* why it could not be placed */
    bool only_filtered;      /* no node was too full: constraints ruled them all out */
};

/* A job's periodic block, of which a list only says that there is one. See also `crons`. */
struct tt_nomad_schedule {
    bool is_given, enabled, prohibits_overlap;
    struct tt_text zone;
};

/* A job, an evaluation or a deployment. */
struct tt_nomad_object {
    struct tt_text id, namespace, job_id, status, description, region;
    enum tt_job_kind job_kind;
    struct tt_text meta[TT_MAX_CHOSEN];
    uint64_t version, created_version, spec_version;
    int64_t time;   /* when it was submitted, or last changed */
    bool is_update; /* a deployment is not of the job's first version */
    bool stop, periodic, parameterized, has_groups;
    struct tt_nomad_schedule schedule;
    struct tt_text json; /* from its beginning to the end of the input */
};

struct tt_nomad_driver {
    struct tt_text name, description;
    bool is_detected, is_healthy;
    int64_t changed_at;
};

/* Zero it, set the first two members, and reuse it. */
struct tt_nomad_record {
    struct tt_chosen_keys *keys; /* or NULL */
    bool wants_messages;

    enum tt_nomad_kind kind;
    bool from_list; /* it is an element of a list that is a document of its own */
    bool deleted;
    bool registered;       /* it is the event of a job's submission */
    struct tt_text source; /* its JSON */
    struct tt_observation allocation;
    enum tt_nomad_verdict verdict;
    struct tt_text
        job_version; /* of an allocation. The stream leaves it out, and a list brings it. */
    struct tt_node_report node; /* a list leaves out the meta, most attributes, and `down_since` */
    uint64_t node_version;
    TT_VECTOR(struct tt_nomad_driver) drivers;
    struct tt_nomad_object object;
    TT_VECTOR(struct tt_nomad_group) groups;
    TT_VECTOR(struct tt_text) crons;
    TT_VECTOR(struct tt_text) ignored_checks; /* the names of a job's that say nothing of health */
    TT_VECTOR(struct tt_task_report) tasks;
    TT_VECTOR(struct tt_event) events;
};

/* Each reads one value. Whether the record is usable, tt_json_ok says. */
void tt_nomad_decode(struct tt_json *json, enum tt_nomad_kind kind, struct tt_nomad_record *record);
void tt_nomad_decode_stream_event(struct tt_json *json, struct tt_nomad_record *record);
void tt_nomad_decode_allocation(struct tt_json *json, struct tt_nomad_record *record);
void tt_nomad_decode_node(struct tt_json *json, struct tt_nomad_record *record);
void tt_nomad_decode_task_event(struct tt_json *json, bool wants_message, struct tt_event *event,
                                bool *is_first_ever);
/* Fills in the report from a whole job's `json`. Its images are borrowed from `images`. */
void tt_nomad_decode_spec(struct tt_text job, struct tt_spec_report *report, struct tt_buf *images);
/* One group's entry in an evaluation's FailedTGAllocs. */
void tt_nomad_decode_shortage(struct tt_json *json, struct tt_nomad_group *group);
/* Reads the current member of a job's group, if it bears on checks. */
void tt_nomad_decode_check_plan(struct tt_json *json, struct tt_nomad_record *record,
                                struct tt_nomad_check_plan *plan);
int64_t tt_nomad_time(struct tt_json *json);
enum tt_job_kind tt_nomad_job_kind(struct tt_json *json);
bool tt_nomad_parse_cron(struct tt_text text, struct tt_cron *cron);
void tt_nomad_record_free(struct tt_nomad_record *record);

/* What to say of a chosen key that matches nothing. */
extern const char tt_nomad_lacks_job_key[], tt_nomad_lacks_node_key[];

/* The job that a periodic or dispatched child belongs to; any other ID is its own. */
struct tt_text tt_nomad_parent(struct tt_text job_id);

static inline struct tt_text tt_nomad_name(struct tt_json *json) {
    return tt_json_short_string(json, TT_MAX_NAME);
}
static inline uint64_t tt_nomad_index(struct tt_json *json) {
    return (uint64_t)tt_json_natural(json, INT64_MAX - 1);
}
static inline uint32_t tt_nomad_count(struct tt_json *json) {
    int64_t count = tt_json_integer(json);
    return (uint32_t)TT_MAX(0, TT_MIN(count, INT32_MAX));
}

#endif
