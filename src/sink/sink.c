#include "tasktally/sink/sink.h"

#include "tasktally/base/clock.h"

bool tt_sink_lease_ended(const struct tt_sink *sink) {
    return sink->lease_ends && tt_clock_steady() >= sink->lease_ends;
}

uint64_t tt_sink_counts_in(const struct tt_series *series) {
    if (series->metric->kind == TT_COUNTER && series->metric->family < TT_USAGE)
        return (uint64_t)series->value;
    return !tt_metric_is_gauge(series->metric) && series->value != 0;
}

struct tt_series *tt_sink_next(struct tt_sink *sink) {
    struct tt_series *series;
    while ((series = tt_series_due(&sink->table)) && series->metric->family != TT_SELF &&
           tt_sink_lease_ended(sink)) {
        sink->dropped += tt_sink_counts_in(series);
        tt_series_sent(&sink->table, series);
    }
    return series;
}

bool tt_sink_is_settled(struct tt_sink *sink, struct tt_error *error) {
    return !sink->operations->settled || sink->operations->settled(sink, error);
}

void tt_sink_free(struct tt_sink *sink) {
    tt_series_table_free(&sink->table);
    sink->operations->free(sink);
}
