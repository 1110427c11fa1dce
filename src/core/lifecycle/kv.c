#include "core/lifecycle/kv.h"

struct tt_kv_pair *tt_kv_find(struct tt_kv *kv, const char *topic, struct tt_text name) {
    kv->key.len = 0;
    tt_buf_add(&kv->key, (struct tt_text){topic, strlen(topic) + 1});
    tt_buf_add(&kv->key, name);
    return tt_table_find(&kv->table, tt_buf_text(&kv->key));
}

int64_t tt_kv_get(struct tt_kv *kv, const char *topic, struct tt_text name) {
    const struct tt_kv_pair *pair = tt_kv_find(kv, topic, name);
    return pair ? pair->value : 0;
}

struct tt_kv_pair *tt_kv_set(struct tt_kv *kv, const char *topic, struct tt_text name,
                             int64_t value) {
    struct tt_kv_pair *pair = tt_kv_find(kv, topic, name);
    if (pair && pair->value == value)
        return pair;
    if (!pair)
        pair = tt_table_add(&kv->table, tt_buf_text(&kv->key), sizeof *pair);
    pair->value = value;
    tt_journal_change(kv->journal, &pair->row, TT_ROW_PAIR);
    return pair;
}

void tt_kv_remove(struct tt_kv *kv, struct tt_kv_pair *pair) {
    if (!pair)
        return;
    tt_journal_remove(kv->journal, &pair->row);
    tt_table_remove(&kv->table, pair);
}

void tt_kv_free(struct tt_kv *kv) {
    tt_table_clear(&kv->table);
    tt_buf_free(&kv->key);
}
