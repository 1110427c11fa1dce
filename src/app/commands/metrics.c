/* The `metrics` command. */
#include "app/commands/commands.h"

#include "sink/exposition.h"

#include <jansson.h>

static const char *type_of(const struct tt_metric *metric) {
    return metric->kind == TT_COUNTER ? "counter" : metric->kind == TT_TIMING ? "timing" : "gauge";
}

/* The tags that are sent by default. */
static json_t *tags_of(const struct tt_metric *metric) {
    json_t *tags = json_array();
    for (int tag = 0; tag < TT_TAG_JOB_TYPE; tag++)
        if (metric->tags & TT_TAG_BIT(tag))
            json_array_append_new(tags, json_string(tt_tag_name(tag)));
    return tags;
}

static void print_tags(const struct tt_metric *metric) {
    json_t *tags = tags_of(metric);
    for (size_t i = 0; i < json_array_size(tags); i++)
        printf("%s%s", i ? ", " : "", json_string_value(json_array_get(tags, i)));
    json_decref(tags);
}

static void print_json(struct tt_options *options) {
    struct tt_schema untagged = {.settings = &options->schema};
    struct tt_buf name = {0};
    json_t *all = json_array();
    for (const struct tt_metric *metric = tt_metrics; metric < tt_metrics + TT_METRIC_COUNT;
         metric++) {
        name.len = 0;
        tt_exposition_name(&untagged, &(struct tt_point){.metric = metric}, &name);
        json_array_append_new(all, json_pack("{s:s, s:s, s:s?, s:o, s:s, s:s}", "name",
                                             metric->name, "type", type_of(metric), "unit",
                                             metric->unit, "tags", tags_of(metric), "prometheus",
                                             tt_buf_string(&name), "help", metric->help));
    }
    json_dumpf(all, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(all);
    tt_buf_free(&name);
}

int tt_command_metrics(struct tt_options *options) {
    if (options->format == TT_FORMAT_JSON) {
        print_json(options);
        return 0;
    }
    bool markdown = options->format == TT_FORMAT_MARKDOWN;
    const char *prefix = options->schema.prefix;
    if (markdown)
        puts("| Metric | Type | Meaning | Tags |\n|---|---|---|---|");
    for (const struct tt_metric *metric = tt_metrics; metric < tt_metrics + TT_METRIC_COUNT;
         metric++) {
        const char *comma = metric->unit ? ", " : "", *unit = metric->unit ? metric->unit : "";
        if (markdown)
            printf("| `%s` | %s%s%s | %s | ", metric->name, type_of(metric), comma, unit,
                   metric->help);
        else
            printf("%s%s%s (%s%s%s)\n    %s\n    tags: ", prefix, *prefix ? "." : "", metric->name,
                   type_of(metric), comma, unit, metric->help);
        print_tags(metric);
        puts(markdown ? " |" : "");
    }
    return 0;
}
