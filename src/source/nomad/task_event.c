/* What each of Nomad's task events means for the lifecycle. */
#include "tasktally/base/clock.h"
#include "tasktally/source/nomad/records.h"

/* Texts are raw: only their first words matter here. */
struct fields {
    struct tt_text type, display, message, restart_reason;
    bool oom;
};

static int small_integer(struct tt_text digits) {
    int value = 0;
    for (size_t i = 0; i < digits.len && i < 9 && tt_is_digit(digits.data[i]); i++)
        value = value * 10 + (digits.data[i] - '0');
    return tt_text_starts(digits, "-") ? -1 : value;
}

/* Details repeats the top-level members, which Nomad calls deprecated; either may be missing. */
static void read_details(struct tt_json *json, struct fields *fields, struct tt_event *event) {
    TT_JSON_MEMBERS (json) {
        if (tt_json_at(json, "oom_killed"))
            fields->oom = tt_text_is(tt_json_raw_string(json), "true");
        else if (tt_json_at(json, "exit_code") && !event->exit_code)
            event->exit_code = small_integer(tt_json_raw_string(json));
        else if (tt_json_at(json, "signal") && !event->signal)
            event->signal = small_integer(tt_json_raw_string(json));
        else if (tt_json_at(json, "restart_reason"))
            fields->restart_reason = tt_json_raw_string(json);
        else
            tt_json_skip(json);
    }
}

static void read_code(struct tt_json *json, int *code) {
    int64_t value = tt_json_integer(json);
    if (value)
        *code = (int)value;
}

static inline void read_text(struct tt_json *json, struct tt_text *text) {
    struct tt_text value = tt_json_raw_string(json);
    if (value.len)
        *text = value;
}

static bool either_starts(const struct fields *fields, const char *prefix) {
    return tt_text_starts(fields->display, prefix) || tt_text_starts(fields->message, prefix) ||
           tt_text_starts(fields->restart_reason, prefix);
}

static enum tt_reason restart_reason(const struct fields *fields) {
    if (either_starts(fields, "healthcheck"))
        return TT_REASON_HEALTH;
    if (either_starts(fields, "Template"))
        return TT_REASON_TEMPLATE;
    if (either_starts(fields, "Vault") || either_starts(fields, "Identity") ||
        either_starts(fields, "Consul"))
        return TT_REASON_SECRET;
    return either_starts(fields, "User") ? TT_REASON_USER : TT_REASON_UNKNOWN;
}

/* A failed hook's message starts with the hook's name. */
static enum tt_reason hook_reason(const struct fields *fields) {
    if (either_starts(fields, "template") || either_starts(fields, "Template"))
        return TT_REASON_TEMPLATE;
    if (either_starts(fields, "artifact"))
        return TT_REASON_ARTIFACT;
    return either_starts(fields, "validate") ? TT_REASON_CONFIG : TT_REASON_SETUP;
}

static enum tt_reason exit_reason(const struct fields *fields, const struct tt_event *event) {
    if (fields->oom)
        return TT_REASON_OOM;
    return event->signal      ? TT_REASON_SIGNAL
           : event->exit_code ? TT_REASON_EXIT
                              : TT_REASON_FINISHED;
}

static void mean(struct tt_event *event, enum tt_event_kind kind, enum tt_reason reason) {
    event->kind = kind;
    event->reason = reason;
}

static void classify(const struct fields *fields, struct tt_event *event) {
    struct tt_text type = fields->type;
    if (tt_text_is(type, "Started"))
        mean(event, TT_EVENT_STARTED, TT_REASON_NONE);
    else if (tt_text_is(type, "Terminated"))
        mean(event, TT_EVENT_EXITED, exit_reason(fields, event));
    else if (tt_text_is(type, "Restarting"))
        mean(event, TT_EVENT_RESTARTING, TT_REASON_NONE);
    else if (tt_text_is(type, "Restart Signaled"))
        mean(event, TT_EVENT_RESTART_ASKED, restart_reason(fields));
    else if (tt_text_is(type, "Task hook failed") ||
             (tt_text_is(type, "Killing") && event->fails_task))
        mean(event, TT_EVENT_FAULT, hook_reason(fields));
    else if (tt_text_is(type, "Killing"))
        mean(event, TT_EVENT_KILLING, TT_REASON_STOPPED);
    else if (tt_text_is(type, "Sibling Task Failed") || tt_text_is(type, "Leader Task Dead") ||
             tt_text_is(type, "Main Tasks Dead"))
        mean(event, TT_EVENT_KILLING, TT_REASON_SIBLING);
    else if (tt_text_is(type, "Driver Failure"))
        mean(event, TT_EVENT_FAULT, TT_REASON_DRIVER);
    else if (tt_text_is(type, "Failed Validation"))
        mean(event, TT_EVENT_FAULT, TT_REASON_CONFIG);
    else if (tt_text_is(type, "Failed Artifact Download"))
        mean(event, TT_EVENT_FAULT, TT_REASON_ARTIFACT);
    else if (tt_text_is(type, "Setup Failure"))
        mean(event, TT_EVENT_FAULT, TT_REASON_SETUP);
    else if (tt_text_is(type, "Disk Resources Exceeded"))
        mean(event, TT_EVENT_FAULT, TT_REASON_DISK);
    event->has_exit_code = event->kind == TT_EVENT_EXITED;
}

/*
 * Most of an event is members that are nearly always blank, and Nomad writes them in one order.
 * Where such a run follows, one comparison both checks it and passes over it. A run must end in a
 * string, since a number could go on.
 */
#define BLANK(name) ",\"" name "\":\"\""
#define ZERO(name) ",\"" name "\":0"

TT_SCAN_INLINE void pass_over(struct tt_json *json, const char *run) {
    enum { PIECE = 16 }; /* compilers call the library for longer comparisons */
    size_t len = strlen(run);
#pragma GCC unroll 8
    for (size_t done = 0; done < len; done += PIECE)
        if (memcmp(json->at + done, run + done, TT_MIN(len - done, PIECE)) != 0)
            return;
    json->at += len;
}

TT_SCAN_INLINE void pass_over_restart(struct tt_json *json) {
    pass_over(json, BLANK("RestartReason") BLANK("SetupError") ZERO("Signal") ZERO("StartDelay")
                        BLANK("TaskSignal") BLANK("TaskSignalReason"));
}

static void read_member(struct tt_json *json, struct fields *fields, struct tt_event *event) {
    if (tt_json_at(json, "Details")) {
        read_details(json, fields, event);
    } else if (tt_json_at(json, "DisplayMessage")) {
        read_text(json, &fields->display);
        pass_over(json, BLANK("DownloadError") BLANK("DriverError") BLANK("DriverMessage"));
        pass_over(json, ZERO("ExitCode") BLANK("FailedSibling"));
    } else if (tt_json_at(json, "FailsTask")) {
        event->fails_task = tt_json_bool(json);
        pass_over(json, BLANK("GenericSource") BLANK("KillError") BLANK("KillReason"));
        pass_over(json, ZERO("KillTimeout") BLANK("Message"));
        pass_over_restart(json);
    } else if (tt_json_at(json, "Time")) {
        event->time = tt_json_natural(json, TT_LATEST_TIME);
    } else if (tt_json_at(json, "Type")) {
        fields->type = tt_json_string(json);
        pass_over(json, BLANK("ValidationError") BLANK("VaultError"));
    } else if (tt_json_at(json, "Message")) {
        read_text(json, &fields->message);
        pass_over_restart(json);
    } else if (tt_json_at(json, "RestartReason")) {
        read_text(json, &fields->restart_reason);
    } else if (tt_json_at(json, "ExitCode")) {
        read_code(json, &event->exit_code);
    } else if (tt_json_at(json, "Signal")) {
        read_code(json, &event->signal);
    } else {
        tt_json_skip(json);
    }
}

void tt_nomad_decode_task_event(struct tt_json *json, bool wants_message, struct tt_event *event,
                                bool *is_first_ever) {
    struct fields fields = {0};
    *event = (struct tt_event){0};
    TT_JSON_MEMBERS (json)
        read_member(json, &fields, event);
    classify(&fields, event);
    *is_first_ever = tt_text_is(fields.type, "Received");
    if (wants_message && event->reason)
        event->message =
            tt_json_unescape(json, fields.display.len ? fields.display : fields.message);
}
