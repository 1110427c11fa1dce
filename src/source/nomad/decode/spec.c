/* What a job asks for. Few records of a job bring a new spec, so it is read apart from the rest. */
#include "source/digest.h"
#include "source/nomad/decode/records.h"

/* Nomad fills these in by itself, or they say who submitted the job. */
static bool is_bookkeeping(struct tt_text key) {
    static const char *const keys[] = {"CreateIndex",       "ModifyIndex", "JobModifyIndex",
                                       "SubmitTime",        "Status",      "Stable",
                                       "StatusDescription", "Stop",        "VersionTag",
                                       "NomadTokenID",      "VaultToken",  "ConsulToken"};
    for (size_t i = 0; i < TT_COUNT_OF(keys); i++)
        if (tt_text_is(key, keys[i]))
            return true;
    return false;
}

static uint64_t read_config(struct tt_json *json, struct tt_buf *images) {
    uint64_t digest = 0;
    TT_JSON_MEMBERS (json) {
        if (tt_json_at(json, "image") && tt_json_peek(json) == '"') {
            struct tt_text image = tt_json_string(json);
            tt_images_add(images, image);
            digest += tt_text_fingerprint(image);
        } else {
            digest += tt_digest_read_member(json);
        }
    }
    return digest;
}

static uint64_t read_tasks(struct tt_json *json, struct tt_buf *images) {
    uint64_t all = 0;
    TT_JSON_ELEMENTS (json) {
        uint64_t task = 0;
        TT_JSON_MEMBERS (json)
            task += tt_json_at(json, "Config") ? read_config(json, images)
                                               : tt_digest_read_member(json);
        all += tt_digest_member(tt_text_of("task"), task);
    }
    return all;
}

/* A stop turns a group's scaling policy off, and no copy runs any differently for it. */
static uint64_t read_group(struct tt_json *json, struct tt_spec_report *report,
                           struct tt_buf *images) {
    uint64_t digest = 0;
    TT_JSON_MEMBERS (json) {
        if (tt_json_at(json, "Count"))
            report->copies += tt_nomad_count(json);
        else if (tt_json_at(json, "Tasks"))
            digest += read_tasks(json, images);
        else if (!tt_json_at(json, "Scaling"))
            digest += tt_digest_read_member(json);
    }
    return tt_digest_member(tt_text_of("group"), digest);
}

void tt_nomad_decode_spec(struct tt_text job, struct tt_spec_report *report,
                          struct tt_buf *images) {
    struct tt_json json = {0};
    tt_json_start(&json, job);
    TT_JSON_MEMBERS (&json) {
        if (tt_json_at(&json, "Version")) {
            report->version_noun = "version";
            report->version = tt_nomad_index(&json);
        } else if (tt_json_at(&json, "TaskGroups")) {
            TT_JSON_ELEMENTS (&json)
                report->digest += read_group(&json, report, images);
        } else if (!is_bookkeeping(json.key)) {
            report->digest += tt_digest_read_member(&json);
        }
    }
    report->has_copies = tt_json_ok(&json);
    report->digest = tt_json_ok(&json) ? report->digest | 1 : 0;
    report->images = tt_buf_text(images);
    tt_json_free(&json);
}
