#include "tasktally/app/sniff.h"

#include "tasktally/wire/splitter.h"

enum { MAX_LOOK = 8 << 20 };

enum role { ROOT = 1, NOMAD, MESOS };

static void enter(void *context, int role) {
    enum tt_content *content = context;
    if (*content == TT_CONTENT_UNDECIDED && role != ROOT)
        *content = role == NOMAD ? TT_CONTENT_NOMAD : TT_CONTENT_MESOS_STATE;
}

static void ignore(void *context, uint64_t line, const char *why, bool outside) {
    (void)context, (void)line, (void)why, (void)outside;
}

enum tt_content tt_sniff(struct tt_text start, bool is_all) {
    static const struct tt_split_rule rules[] = {
        {TT_SPLIT_TOP, NULL, TT_SPLIT_ARRAY, NOMAD},
        {TT_SPLIT_TOP, NULL, TT_SPLIT_OBJECT, ROOT},
        {ROOT, "Events", TT_SPLIT_ARRAY, NOMAD},
        {ROOT, "get_state", TT_SPLIT_OBJECT, MESOS},
        {ROOT, "subscribed", TT_SPLIT_OBJECT, MESOS},
        {ROOT, "task_added", TT_SPLIT_OBJECT, MESOS},
        {ROOT, "frameworks", TT_SPLIT_ARRAY, MESOS},
        {ROOT, "completed_frameworks", TT_SPLIT_ARRAY, MESOS},
        {ROOT, "slaves", TT_SPLIT_ARRAY, MESOS},
    };
    static const struct tt_split_handler handler = {rules, TT_COUNT_OF(rules), "", enter, NULL,
                                                    NULL};
    struct tt_text text = tt_text_trim(start);
    size_t digits = 0;
    while (digits < text.len && tt_is_digit(text.data[digits]))
        digits++;
    if (digits && digits < text.len && (text.data[digits] == '\n' || text.data[digits] == '\r'))
        return TT_CONTENT_MESOS_STREAM;
    enum tt_content content = TT_CONTENT_UNDECIDED;
    struct tt_splitter *splitter = tt_splitter_new(&handler, &content, ignore, NULL);
    tt_splitter_feed(splitter, start);
    tt_splitter_free(splitter);
    return content == TT_CONTENT_UNDECIDED && (is_all || start.len > MAX_LOOK) ? TT_CONTENT_NOMAD
                                                                               : content;
}
