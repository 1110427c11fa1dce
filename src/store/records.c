#include "store/records.h"

#include "tasktally/core/cluster/reports.h"

#include <stdlib.h>
#include <zlib.h>

enum { CHECKSUM_SIZE = 4, TRIAL_SIZE = 5, CONDITION_SIZE = 2 };

/*
 * After its fixed part, a body may have optional fields: each is its number, then its bytes as a
 * text. Unknown ones are skipped, so a new field needs no new format. Format 1 has none.
 */
enum field { FIELD_LABEL_KEYS = 1, FIELD_SERIAL, FIELD_TRIALS, FIELD_CONDITIONS, FIELD_STANDING };

static void put_number(struct tt_buf *out, uint64_t value) {
    char *start = tt_buf_reserve(out, 10), *to = start;
    for (; value >= 0x80; value >>= 7)
        *to++ = (char)(value | 0x80);
    *to++ = (char)value;
    out->len += (size_t)(to - start);
}

static void put_text(struct tt_buf *out, struct tt_text text) {
    put_number(out, text.len);
    tt_buf_add(out, text);
}

/* With its bytes reversed, a round number takes few of them. */
static void put_real(struct tt_buf *out, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    put_number(out, __builtin_bswap64(bits));
}

struct reader {
    struct tt_text rest;
    bool broken;
};

static uint64_t get_number(struct reader *in, uint64_t limit) {
    uint64_t value = 0;
    for (unsigned shift = 0; in->rest.len && shift < 64; shift += 7) {
        unsigned char byte = (unsigned char)*in->rest.data;
        in->rest = tt_text_from(in->rest, 1);
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80 && value <= limit)
            return value;
        if (byte < 0x80)
            break;
    }
    in->broken = true;
    return 0;
}

static struct tt_text get_text(struct reader *in) {
    size_t len = get_number(in, in->rest.len ? in->rest.len - 1 : 0);
    struct tt_text text = {in->rest.data, TT_MIN(len, in->rest.len)};
    in->rest = tt_text_from(in->rest, text.len);
    return text;
}

static double get_real(struct reader *in) {
    uint64_t bits = __builtin_bswap64(get_number(in, UINT64_MAX));
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static int64_t get_time(struct reader *in) {
    return (int64_t)get_number(in, TT_LATEST_TIME);
}

static uint8_t get_byte(struct reader *in, uint8_t limit) {
    return (uint8_t)get_number(in, limit);
}

static void put_field(struct tt_buf *out, enum field field, struct tt_buf *bytes) {
    put_number(out, field);
    put_text(out, tt_buf_text(bytes));
    tt_buf_free(bytes);
}

/* It leaves `in` at the first field. Its data is NULL if the field is not there. */
static struct tt_text get_field(struct reader *in, enum field wanted) {
    struct tt_text found = {0}, fields = in->rest;
    while (in->rest.len && !in->broken) {
        uint64_t field = get_number(in, UINT64_MAX);
        struct tt_text bytes = get_text(in);
        if (field == wanted)
            found = bytes;
    }
    in->rest = fields;
    return found;
}

static struct reader open_body(struct tt_text body) {
    return (struct reader){{body.data, body.len - CHECKSUM_SIZE}, false};
}

static void write_task(const struct tt_task *task, struct tt_buf *out) {
    const uint64_t numbers[] = {task->last_event_at,   task->started_at,    task->troubled_at,
                                task->restarts,        task->flags,         task->phase,
                                task->last_event_kind, task->cause,         task->evidence,
                                task->end_reason,      task->failure_streak};
    for (size_t i = 0; i < TT_COUNT_OF(numbers); i++)
        put_number(out, numbers[i]);
    for (size_t i = 0; i < TT_RESOURCE_COUNT; i++)
        put_real(out, task->reserved[i]);
}

static void read_task(struct reader *in, struct tt_tracker *tracker, struct tt_task *task) {
    task->last_event_at = get_time(in);
    task->started_at = get_time(in);
    task->troubled_at = get_time(in);
    task->restarts = (uint32_t)get_number(in, UINT32_MAX);
    task->flags = get_byte(in, UINT8_MAX);
    task->phase = get_byte(in, TT_PHASE_DEAD);
    task->last_event_kind = get_byte(in, TT_EVENT_KILLING);
    task->cause = get_byte(in, TT_REASON_COUNT - 1);
    task->evidence = get_byte(in, TT_BY_FATAL_EVENT);
    task->end_reason = get_byte(in, TT_REASON_COUNT - 1);
    task->failure_streak = get_byte(in, UINT8_MAX);
    float reserved[TT_RESOURCE_COUNT];
    for (size_t i = 0; i < TT_RESOURCE_COUNT; i++)
        reserved[i] = (float)get_real(in);
    tt_tracker_reserve(tracker, task, reserved);
}

static void write_trials(const struct tt_unit *unit, struct tt_buf *out) {
    /* Every unit has this field, so it is written in place: each task takes exactly five bytes. */
    put_number(out, FIELD_TRIALS);
    put_number(out, (uint64_t)unit->task_count * TRIAL_SIZE);
    for (size_t i = 0; i < unit->task_count; i++) {
        tt_buf_put(out, (char)unit->tasks[i].trial_failure);
        for (int byte = 0; byte < TRIAL_SIZE - 1; byte++)
            tt_buf_put(out, (char)(unit->tasks[i].trial_at >> (8 * byte)));
    }
}

static void read_trials(struct tt_text field, struct tt_unit *unit, uint32_t now) {
    const uint8_t *bytes = (const uint8_t *)field.data;
    for (size_t i = 0; i < TT_MIN(unit->task_count, field.len / TRIAL_SIZE); i++) {
        const uint8_t *trial = bytes + i * TRIAL_SIZE;
        uint32_t at = 0;
        for (int byte = 0; byte < TRIAL_SIZE - 1; byte++)
            at |= (uint32_t)trial[1 + byte] << (8 * byte);
        unit->tasks[i].trial_failure = trial[0] < TT_REASON_COUNT ? trial[0] : TT_REASON_UNKNOWN;
        unit->tasks[i].trial_at = TT_MIN(at, now); /* the clock may have been set back since */
    }
}

static void write_conditions(const struct tt_unit *unit, struct tt_buf *out) {
    put_number(out, FIELD_CONDITIONS);
    put_number(out, (uint64_t)unit->task_count * CONDITION_SIZE);
    for (const struct tt_task *task = unit->tasks; task < unit->tasks + unit->task_count; task++) {
        tt_buf_put(out, (char)task->waits_for);
        tt_buf_put(out, (char)(task->stage | task->ran_well << 3 | task->last_run_log << 4));
    }
}

static void read_conditions(struct tt_text field, struct tt_unit *unit) {
    for (size_t i = 0; i < TT_MIN(unit->task_count, field.len / CONDITION_SIZE); i++) {
        const uint8_t *bytes = (const uint8_t *)field.data + i * CONDITION_SIZE;
        unit->tasks[i].waits_for = bytes[0] < TT_REASON_COUNT ? bytes[0] : TT_REASON_NONE;
        unit->tasks[i].stage = bytes[1] & 7;
        unit->tasks[i].ran_well = bytes[1] >> 3 & 1;
        unit->tasks[i].last_run_log = bytes[1] >> 4;
    }
}

static void write_unit(const struct tt_unit *unit, const struct tt_names *label_keys,
                       struct tt_buf *out) {
    const struct tt_job *job = unit->group->job;
    const struct tt_text names[] = {tt_table_key(unit),       tt_text_of(job->namespace),
                                    tt_text_of(job->id),      tt_text_of(unit->group->name),
                                    tt_table_key(unit->node), tt_text_of(unit->node->name)};
    for (size_t i = 0; i < TT_COUNT_OF(names); i++)
        put_text(out, names[i]);
    put_number(out, unit->task_count);
    for (size_t i = 0; i < unit->task_count; i++) {
        put_text(out, tt_text_of(unit->tasks[i].workload->name));
        put_text(out, unit->tasks[i].workload->labels);
    }
    const uint64_t numbers[] = {unit->version, unit->created_at, unit->since,      unit->run,
                                unit->flags,   unit->status,     unit->stop_reason};
    for (size_t i = 0; i < TT_COUNT_OF(numbers); i++)
        put_number(out, numbers[i]);
    for (size_t i = 0; i < unit->task_count; i++)
        write_task(&unit->tasks[i], out);
    write_trials(unit, out);
    write_conditions(unit, out);
    put_number(out, FIELD_STANDING);
    put_text(out, (struct tt_text){(const char[]){(char)unit->shortage, (char)unit->checks}, 2});
    if (unit->task_count && unit->tasks->workload->labels.len) {
        struct tt_buf keys = {0};
        for (size_t i = 0; i < label_keys->list.count; i++)
            tt_buf_add(&keys, (struct tt_text){label_keys->list.items[i],
                                               strlen(label_keys->list.items[i]) + 1});
        put_field(out, FIELD_LABEL_KEYS, &keys);
    }
}

static struct tt_text label_value(struct tt_text keys, struct tt_text values, const char *wanted) {
    struct tt_text key, value;
    while (tt_text_split(&keys, '\0', &key) && tt_text_split(&values, '\0', &value))
        if (tt_text_is(key, wanted))
            return value;
    return tt_text_of(NULL);
}

/* Puts each task's labels in the order of the keys that are chosen now. */
static void match_labels(struct tt_tracker *tracker, struct tt_unit *unit,
                         struct tt_text saved_keys) {
    const struct tt_names *keys = tt_tracker_settings(tracker)->label_keys;
    struct tt_buf labels = {0};
    for (struct tt_task *task = unit->tasks; task < unit->tasks + unit->task_count; task++) {
        struct tt_text saved = task->workload->labels;
        if (!saved.len || (!saved_keys.data && tt_migrate_keeps_labels(saved, keys)))
            continue;
        labels.len = 0;
        for (size_t i = 0; saved_keys.data && i < keys->list.count; i++) {
            if (i)
                tt_buf_put(&labels, '\0');
            tt_buf_add(&labels, label_value(saved_keys, saved, keys->list.items[i]));
        }
        tt_tracker_relabel(tracker, task, tt_buf_text(&labels));
    }
    tt_buf_free(&labels);
}

struct tt_row *tt_record_read_unit(struct tt_text body, struct tt_tracker *tracker, int section) {
    static struct tt_task_report reports[TT_MAX_TASKS];
    struct reader in = open_body(body);
    struct tt_observation names = {.tasks = reports};
    struct tt_text *fields[] = {&names.id,    &names.namespace, &names.job,
                                &names.group, &names.node_id,   &names.node_name};
    for (size_t i = 0; i < TT_COUNT_OF(fields); i++)
        *fields[i] = get_text(&in);
    names.task_count = get_number(&in, TT_MAX_TASKS);
    for (size_t i = 0; i < names.task_count; i++) {
        reports[i].name = get_text(&in);
        reports[i].labels = get_text(&in);
    }
    if (in.broken || tt_tracker_find(tracker, names.id))
        return NULL;
    struct tt_unit *unit = tt_tracker_restore(tracker, &names);
    unit->version = get_number(&in, UINT64_MAX);
    unit->created_at = get_time(&in);
    unit->since = get_time(&in);
    unit->run = (uint32_t)get_number(&in, UINT32_MAX);
    unit->flags = (uint16_t)get_number(&in, UINT16_MAX);
    unit->status = get_byte(&in, TT_STATUS_OUT_OF_TOUCH);
    unit->stop_reason = get_byte(&in, TT_REASON_COUNT - 1);
    for (size_t i = 0; i < unit->task_count; i++)
        read_task(&in, tracker, &unit->tasks[i]);
    tt_tracker_see_time(tracker, unit->since);
    read_trials(get_field(&in, FIELD_TRIALS), unit,
                tt_trial_second(tt_tracker_trial_time(tracker)));
    read_conditions(get_field(&in, FIELD_CONDITIONS), unit);
    struct reader standing = {.rest = get_field(&in, FIELD_STANDING)};
    unit->shortage = get_byte(&standing, TT_REASON_COUNT - 1);
    unit->checks = get_byte(&standing, TT_CHECKS_FAIL);
    if (!standing.rest.data)
        tt_migrate_unit(unit, section);
    match_labels(tracker, unit, get_field(&in, FIELD_LABEL_KEYS));
    return in.broken ? NULL : &unit->row;
}

static void write_typed(struct tt_saved *saved, struct tt_buf *out) {
    const int64_t *members = tt_saved_members(saved);
    size_t count = saved->rows->type->members;
    while (count && !members[count - 1])
        count--;
    put_text(out, tt_table_key(saved->rows));
    put_text(out, tt_table_key(saved));
    put_number(out, count);
    for (size_t i = 0; i < count; i++)
        put_number(out, (uint64_t)members[i]);
}

struct tt_row *tt_record_read_typed(struct tt_text body, struct tt_shelf *shelf) {
    struct reader in = open_body(body);
    struct tt_rows *rows = tt_shelf_named(shelf, get_text(&in));
    struct tt_text key = get_text(&in);
    size_t count = get_number(&in, TT_MAX_SAVED_MEMBERS);
    if (in.broken || tt_table_find(&rows->table, key))
        return NULL;
    struct tt_saved *saved = tt_rows_ensure(rows, key);
    for (size_t i = 0; i < TT_MIN(count, rows->type->members); i++)
        tt_saved_members(saved)[i] = (int64_t)get_number(&in, UINT64_MAX);
    return in.broken ? NULL : &saved->row;
}

bool tt_record_read_old_pair(struct tt_text body, struct tt_old_pair *pair) {
    struct reader in = open_body(body);
    struct tt_text key = get_text(&in);
    tt_buf_add(&pair->key, key);
    pair->value = (int64_t)get_number(&in, UINT64_MAX);
    return !in.broken && memchr(key.data, '\0', key.len);
}

static void write_total(const struct tt_series *series, struct tt_buf *out) {
    put_text(out, tt_text_of(series->metric->name));
    put_text(out, tt_table_key(series));
    put_text(out, tt_text_of(series->job));
    put_real(out, series->value);
    put_real(out, series->weight);
    struct tt_buf serial = {0};
    put_number(&serial, series->serial);
    put_field(out, FIELD_SERIAL, &serial);
}

struct tt_row *tt_record_read_total(struct tt_text body, struct tt_series_table *totals) {
    struct reader in = open_body(body);
    const struct tt_metric *metric = tt_metric_recall(get_text(&in));
    struct tt_text key = get_text(&in), job = get_text(&in);
    struct tt_series *series =
        metric && !in.broken ? tt_series_restore(totals, metric, key, tt_clock_steady()) : NULL;
    if (!series)
        return NULL;
    tt_text_store(&series->job, job);
    series->value = get_real(&in);
    series->weight = get_real(&in);
    /* Without one it is 0, which every scraper counts as having seen. */
    series->serial = get_number(&(struct reader){.rest = get_field(&in, FIELD_SERIAL)}, INT64_MAX);
    totals->last_serial = TT_MAX(totals->last_serial, series->serial);
    return in.broken ? NULL : &series->row;
}

static void put_checksum(char *to, struct tt_text covered) {
    uLong checksum = crc32(0, (const Bytef *)covered.data, (uInt)covered.len);
    for (size_t i = 0; i < CHECKSUM_SIZE; i++)
        to[i] = (char)(checksum >> (8 * i));
}

void tt_record_write(const struct tt_changed_row *changed, const struct tt_tracker *tracker,
                     struct tt_buf *body) {
    const struct tt_row *row = changed->row;
    if (changed->kind == TT_ROW_UNIT) {
        write_unit(TT_CONTAINER_OF(row, struct tt_unit, row),
                   tt_tracker_settings(tracker)->label_keys, body);
    } else if (changed->kind == TT_ROW_TYPED) {
        write_typed(TT_CONTAINER_OF(row, struct tt_saved, row), body);
    } else {
        write_total(TT_CONTAINER_OF(row, struct tt_series, row), body);
    }
    char *end = tt_buf_reserve(body, CHECKSUM_SIZE);
    put_checksum(end, tt_buf_text(body));
    body->len += CHECKSUM_SIZE;
}

bool tt_record_is_sound(struct tt_text body) {
    if (body.len < CHECKSUM_SIZE)
        return false;
    char expected[CHECKSUM_SIZE];
    put_checksum(expected, open_body(body).rest);
    return memcmp(expected, body.data + body.len - CHECKSUM_SIZE, CHECKSUM_SIZE) == 0;
}
