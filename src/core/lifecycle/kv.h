/* Small facts that must outlive a restart: a number under a topic and a name. */
#ifndef TASKTALLY_CORE_LIFECYCLE_KV_H
#define TASKTALLY_CORE_LIFECYCLE_KV_H

#include "base/buf.h"
#include "base/table.h"
#include "core/lifecycle/journal.h"

struct tt_kv_pair {
    struct tt_entry entry; /* keyed by topic, NUL, name */
    struct tt_row row;
    int64_t value;
    uint32_t seen_in; /* the latest list that showed it; not saved */
};

struct tt_kv {
    struct tt_table table;
    struct tt_journal *journal;
    struct tt_buf key;
};

struct tt_kv_pair *tt_kv_find(struct tt_kv *kv, const char *topic, struct tt_text name);

/* 0 if there is no such pair. */
int64_t tt_kv_get(struct tt_kv *kv, const char *topic, struct tt_text name);
struct tt_kv_pair *tt_kv_set(struct tt_kv *kv, const char *topic, struct tt_text name,
                             int64_t value);

/* NULL is ignored. */
void tt_kv_remove(struct tt_kv *kv, struct tt_kv_pair *pair);
void tt_kv_free(struct tt_kv *kv);

static inline bool tt_kv_is_about(const struct tt_kv_pair *pair, const char *topic) {
    return strcmp(tt_table_key(pair).data, topic) == 0;
}

static inline struct tt_text tt_kv_name(const struct tt_kv_pair *pair) {
    return tt_text_from(tt_table_key(pair), strlen(tt_table_key(pair).data) + 1);
}

#endif
