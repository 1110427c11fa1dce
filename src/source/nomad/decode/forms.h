/* Tells what a saved object is. Unlike the daemon, `replay` does not know what was asked for. */
#ifndef TASKTALLY_SOURCE_NOMAD_DECODE_FORMS_H
#define TASKTALLY_SOURCE_NOMAD_DECODE_FORMS_H

#include "source/nomad/decode/records.h"

struct tt_nomad_form {
    enum {
        TT_FORM_UNKNOWN,
        TT_FORM_EMPTY,   /* {}, which is the stream's heartbeat */
        TT_FORM_WRAPPER, /* records lie inside it, as in a frame or a job's status */
        TT_FORM_EVENT,   /* one event, out of its frame */
        TT_FORM_RECORD,
    } shape;
    enum tt_nomad_kind kind; /* of a record */
    size_t job_offset;       /* from the object's start to its member "Job", or 0 */
};

/* Goes by the members' names, in any order. Stops early at a wrapper, which has no size limit. */
struct tt_nomad_form tt_nomad_form_of(struct tt_json *json);

/*
 * An empty list has only its file's name to tell what it is of. True for the names that Nomad's
 * routes, commands and debug bundles give to lists of jobs, nodes, evaluations and deployments.
 */
bool tt_nomad_names_other_list(const char *path);

#endif
