#include "tasktally/base/mem.h"

#include <stdlib.h>

#define uthash_malloc(size) tt_alloc(size)
#include "tasktally/base/table.h"

#include <sys/random.h>

/* Seeded per process, since job names come from users and must not be able to collide at will. */
static unsigned hash(struct tt_text key) {
    static uint64_t seed;
    if (!seed && getrandom(&seed, sizeof seed, GRND_NONBLOCK) < 0)
        seed = 1;
    uint64_t mixed = seed ^ key.len;
    for (size_t at = 0; at < key.len; at += sizeof mixed) {
        uint64_t word = 0;
        if (key.len >= sizeof word)
            memcpy(&word, key.data + TT_MIN(at, key.len - sizeof word), sizeof word);
        else
            memcpy(&word, key.data, key.len);
        mixed = (mixed ^ word) * 0x9E3779B97F4A7C15U;
        mixed ^= mixed >> 32;
    }
    return (unsigned)((mixed * 0xD6E8FEB86659FD93U) >> 32);
}

void *tt_table_find(const struct tt_table *table, struct tt_text key) {
    struct tt_entry *found = NULL;
    unsigned code = hash(key);
    HASH_FIND_BYHASHVALUE(hh, table->head, key.data ? key.data : "", key.len, code, found);
    return found;
}

void *tt_table_add(struct tt_table *table, struct tt_text key, size_t size) {
    struct tt_entry *entry = tt_alloc(size + key.len + 1);
    char *copy = (char *)entry + size;
    if (key.len)
        memcpy(copy, key.data, key.len);
    unsigned code = hash(key);
    HASH_ADD_KEYPTR_BYHASHVALUE(hh, table->head, copy, key.len, code, entry);
    return entry;
}

void *tt_table_ensure(struct tt_table *table, struct tt_text key, size_t size) {
    void *found = tt_table_find(table, key);
    return found ? found : tt_table_add(table, key, size);
}

void tt_table_remove(struct tt_table *table, void *owner) {
    struct tt_entry *entry = owner;
    HASH_DELETE(hh, table->head, entry);
    free(entry);
}

void tt_table_clear(struct tt_table *table) {
    struct tt_entry *entry = table->head;
    HASH_CLEAR(hh, table->head);
    while (entry) {
        struct tt_entry *next = entry->hh.next;
        free(entry);
        entry = next;
    }
}

size_t tt_table_count(const struct tt_table *table) {
    return HASH_COUNT(table->head);
}
