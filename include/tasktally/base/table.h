/* A hash table of entries embedded in their items, which it walks in the order of adding. */
#ifndef TASKTALLY_BASE_TABLE_H
#define TASKTALLY_BASE_TABLE_H

#include "tasktally/base/text.h"

/*
 * The first member of its item, so that the two pointers convert. Just before it in memory stand
 * the key, a NUL, and the key's length in three bytes. That saves each item a pointer, and each
 * search a wait for memory.
 */
struct tt_entry {
    struct tt_entry *previous, *next;
};

enum {
    TT_KEY_TRAILER = 4,         /* the NUL and the length */
    TT_MAX_KEY = (1 << 24) - 1, /* a longer key is cut to this */
};

/* All zero is empty. */
struct tt_table {
    struct tt_entry *head, *tail;
    /* Open addressing. With the hashes apart, a search touches only the entry that it finds. */
    uint32_t *hashes; /* 0 in a free slot */
    struct tt_entry **slots;
    size_t count, slot_count;
};

/* The body may remove the entry that it is at. */
#define TT_EACH(type, name, table)                                                                 \
    for (type *name = (type *)(table)->head, *name##_after = tt_table_next(name); name;            \
         name = name##_after, name##_after = tt_table_next(name))

static inline void *tt_table_next(const void *item) {
    return item ? ((const struct tt_entry *)item)->next : NULL;
}

/* A NUL follows it. Only an item that is in a table has a key; a copy of the item has none. */
static inline struct tt_text tt_table_key(const void *item) {
    const uint8_t *start = item;
    size_t len = start[-1] | start[-2] << 8 | start[-3] << 16;
    return (struct tt_text){(const char *)item - TT_KEY_TRAILER - len, len};
}

void *tt_table_find(const struct tt_table *table, struct tt_text key);

/* Adds a zeroed item of `size` bytes, with a copy of a key that is not yet in the table. */
void *tt_table_add(struct tt_table *table, struct tt_text key, size_t size);

/* Finds the item, or else adds it. */
void *tt_table_ensure(struct tt_table *table, struct tt_text key, size_t size);

/* Frees the item too. */
void tt_table_remove(struct tt_table *table, void *item);
void tt_table_clear(struct tt_table *table);
size_t tt_table_count(const struct tt_table *table);

#endif
