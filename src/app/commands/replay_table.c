#include "app/commands/replay_table.h"

#include "core/lifecycle/reason.h"

#include <stdlib.h>

enum { NAMES = 4, NEVER_STARTED = TT_TASK_OOM + 1, COUNTS };

static const char *const name_headings[NAMES] = {"NAMESPACE", "JOB", "GROUP", "TASK"};
static const char *const count_headings[COUNTS] = {
    "START", "RESTART", "COMPLETE", "FAILED", "DESTROY", "LOST", "OOM", "NEVER_STARTED"};

struct row {
    struct tt_entry entry; /* keyed by its printable names, a NUL between each two */
    double counts[COUNTS];
    double reasons[TT_REASON_COUNT]; /* of its restarts and failures */
};

static void count_reason(struct row *row, const struct tt_transition *transition) {
    for (int reason = TT_REASON_UNKNOWN; reason < TT_REASON_COUNT; reason++)
        if (tt_text_is(tt_text_of(transition->outcome), tt_reason_name(reason)))
            row->reasons[reason] += transition->amount;
}

void tt_replay_table_add(struct tt_table *totals, const struct tt_schema *schema,
                         const struct tt_directory *directory,
                         const struct tt_transitions *transitions) {
    struct tt_buf key = {0};
    for (size_t i = 0; i < transitions->list.count; i++) {
        const struct tt_transition *transition = &transitions->list.items[i];
        if (transition->metric > TT_TASK_OOM)
            continue;
        struct tt_point point;
        tt_transition_describe(transition, directory, &point);
        if (!tt_schema_sends(schema, &point))
            continue;
        key.len = 0;
        for (int tag = TT_TAG_NAMESPACE; tag <= TT_TAG_TASK; tag++) {
            tt_buf_printable(&key, tt_text_of(point.tags[tag]));
            tt_buf_put(&key, '\0');
        }
        struct row *row = tt_table_ensure(totals, tt_buf_text(&key), sizeof *row);
        row->counts[transition->metric] += transition->amount;
        if ((transition->metric == TT_TASK_COMPLETE || transition->metric == TT_TASK_FAILED) &&
            !transition->flag)
            row->counts[NEVER_STARTED] += transition->amount;
        if (transition->metric == TT_TASK_RESTART || transition->metric == TT_TASK_FAILED)
            count_reason(row, transition);
    }
    tt_buf_free(&key);
}

static int compare_rows(const void *left, const void *right) {
    struct tt_text a = tt_table_key(*(const struct row *const *)left),
                   b = tt_table_key(*(const struct row *const *)right);
    return memcmp(a.data, b.data, TT_MIN(a.len, b.len));
}

static int width_of(const char *text) {
    int width = 0;
    for (; *text; text++)
        width += ((unsigned char)*text & 0xC0) != 0x80;
    return width;
}

static void split_names(const struct row *row, const char **names) {
    names[0] = tt_table_key(row).data;
    for (size_t i = 1; i < NAMES; i++)
        names[i] = names[i - 1] + strlen(names[i - 1]) + 1;
}

/* The most frequent come first. They are one word, so that scripts can split a line at spaces. */
static void print_reasons(FILE *out, const struct row *row) {
    double left[TT_REASON_COUNT];
    memcpy(left, row->reasons, sizeof left);
    for (const char *before = "  ";; before = ",") {
        int most = TT_REASON_NONE;
        for (int reason = TT_REASON_UNKNOWN; reason < TT_REASON_COUNT; reason++)
            most = left[reason] > left[most] ? reason : most;
        if (most == TT_REASON_NONE)
            return;
        fprintf(out, "%s%s:%.0f", before, tt_reason_name(most), left[most]);
        left[most] = 0;
    }
}

/* With no row, it prints the headings. */
static void print_line(FILE *out, const char *const *names, const struct row *row,
                       const int *widths) {
    for (size_t i = 0; i < NAMES; i++)
        fprintf(out, "%s%*s", names[i], widths[i] - width_of(names[i]) + (i + 1 < NAMES ? 2 : 0),
                "");
    for (size_t i = 0; i < COUNTS; i++) {
        if (row)
            fprintf(out, "  %*.0f", widths[NAMES + i], row->counts[i]);
        else
            fprintf(out, "  %*s", widths[NAMES + i], count_headings[i]);
    }
    if (row)
        print_reasons(out, row);
    else
        fputs("  REASONS", out);
    fputc('\n', out);
}

void tt_replay_table_print(struct tt_table *totals, FILE *out) {
    struct row **rows = tt_alloc(tt_table_count(totals) * sizeof(struct row *));
    size_t count = 0;
    struct row total = {0};
    int widths[NAMES + COUNTS];
    const char *names[NAMES];
    for (size_t i = 0; i < NAMES; i++)
        widths[i] = width_of(name_headings[i]);
    TT_EACH (struct row, row, totals) {
        rows[count++] = row;
        split_names(row, names);
        for (size_t i = 0; i < NAMES; i++)
            widths[i] = TT_MAX(widths[i], width_of(names[i]));
        for (size_t i = 0; i < COUNTS; i++)
            total.counts[i] += row->counts[i];
        for (size_t i = 0; i < TT_REASON_COUNT; i++)
            total.reasons[i] += row->reasons[i];
    }
    for (size_t i = 0; i < COUNTS; i++)
        widths[NAMES + i] =
            TT_MAX(width_of(count_headings[i]), snprintf(NULL, 0, "%.0f", total.counts[i]));
    qsort(rows, count, sizeof(struct row *), compare_rows);
    print_line(out, name_headings, NULL, widths);
    for (size_t i = 0; i < count; i++) {
        split_names(rows[i], names);
        print_line(out, names, rows[i], widths);
    }
    print_line(out, (const char *[NAMES]){"TOTAL", "", "", ""}, &total, widths);
    free(rows);
    tt_table_clear(totals);
}
