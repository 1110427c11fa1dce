#include "tasktally/base/table.h"

#include "tasktally/base/mem.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/random.h>

enum { FIRST_SLOTS = 16, CACHE_LINE = 64 };

/* Never 0. Seeded per process, since job names come from users and must not be able to collide at
 * will. */
static uint32_t hash(struct tt_text key) {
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
    return (uint32_t)((mixed * 0xD6E8FEB86659FD93U) >> 32) | 1;
}

/* Where the search for a hash begins. Higher hashes have later slots. */
static size_t home(const struct tt_table *table, uint32_t code) {
    return (size_t)((uint64_t)code * table->slot_count >> 32);
}

static size_t after(const struct tt_table *table, size_t slot) {
    return slot + 1 < table->slot_count ? slot + 1 : 0;
}

static size_t distance(const struct tt_table *table, size_t from, size_t to) {
    return to >= from ? to - from : to + table->slot_count - from;
}

static void place(struct tt_table *table, uint32_t code, struct tt_entry *entry) {
    assert(code != 0 && table->count < table->slot_count);
    size_t slot = home(table, code);
    while (table->hashes[slot])
        slot = after(table, slot);
    table->hashes[slot] = code;
    table->slots[slot] = entry;
}

/*
 * It reads and writes in order and visits no entry, so it is brief even for millions. Doubling
 * would leave most slots free, and they are a part of what each allocation costs.
 */
static void add_slots(struct tt_table *table) {
    struct tt_table old = *table;
    table->slot_count = TT_MAX(old.slot_count + old.slot_count / 2, FIRST_SLOTS);
    table->hashes = tt_alloc(table->slot_count * sizeof(uint32_t));
    table->slots = tt_alloc(table->slot_count * sizeof(struct tt_entry *));
    for (size_t slot = 0; slot < old.slot_count; slot++)
        if (old.hashes[slot])
            place(table, old.hashes[slot], old.slots[slot]);
    free(old.hashes);
    free(old.slots);
}

/* Later entries of the run move up where they may, since a search stops at a free slot. */
static void vacate(struct tt_table *table, size_t gap) {
    for (size_t slot = after(table, gap); table->hashes[slot]; slot = after(table, slot)) {
        if (distance(table, home(table, table->hashes[slot]), slot) < distance(table, gap, slot))
            continue;
        table->hashes[gap] = table->hashes[slot];
        table->slots[gap] = table->slots[slot];
        gap = slot;
    }
    table->hashes[gap] = 0;
}

/* What an item's allocation holds before the item, which must be aligned. */
static size_t key_room(size_t len) {
    enum { ALIGNMENT = 8 };
    return (len + TT_KEY_TRAILER + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static void free_item(struct tt_entry *entry) {
    free((char *)entry - key_room(tt_table_key(entry).len));
}

void *tt_table_find(const struct tt_table *table, struct tt_text key) {
    if (!table->head)
        return NULL;
    key.len = TT_MIN(key.len, TT_MAX_KEY);
    uint32_t code = hash(key);
    size_t slot = home(table, code);
    __builtin_prefetch(&table->slots[slot]);
    for (; table->hashes[slot]; slot = after(table, slot)) {
        if (table->hashes[slot] != code)
            continue;
        /* The key, and the item that the caller will read, can be waited for at the same time. */
        const char *item = (const char *)table->slots[slot];
        __builtin_prefetch(item - TT_KEY_TRAILER - key.len);
        __builtin_prefetch(item + CACHE_LINE);
        __builtin_prefetch(item + 2 * CACHE_LINE);
        if (tt_text_equal(tt_table_key(item), key))
            return table->slots[slot];
    }
    return NULL;
}

void *tt_table_add(struct tt_table *table, struct tt_text key, size_t size) {
    assert(size >= sizeof(struct tt_entry));
    key.len = TT_MIN(key.len, TT_MAX_KEY);
    if (table->count == table->slot_count / 8 * 7)
        add_slots(table);
    uint8_t *start = (uint8_t *)tt_alloc(key_room(key.len) + size) + key_room(key.len);
    if (key.len)
        memcpy(start - TT_KEY_TRAILER - key.len, key.data, key.len);
    start[-1] = (uint8_t)key.len;
    start[-2] = (uint8_t)(key.len >> 8);
    start[-3] = (uint8_t)(key.len >> 16);
    struct tt_entry *entry = (void *)start;
    entry->previous = table->tail;
    place(table, hash(key), entry);
    *(table->tail ? &table->tail->next : &table->head) = entry;
    table->tail = entry;
    table->count++;
    return entry;
}

void *tt_table_ensure(struct tt_table *table, struct tt_text key, size_t size) {
    void *found = tt_table_find(table, key);
    return found ? found : tt_table_add(table, key, size);
}

void tt_table_remove(struct tt_table *table, void *item) {
    struct tt_entry *entry = item;
    assert(table->count > 0);
    size_t slot = home(table, hash(tt_table_key(entry)));
    for (; table->slots[slot] != entry; slot = after(table, slot))
        assert(table->hashes[slot]); /* a free slot means that the item is not in this table */
    vacate(table, slot);
    *(entry->previous ? &entry->previous->next : &table->head) = entry->next;
    *(entry->next ? &entry->next->previous : &table->tail) = entry->previous;
    free_item(entry);
    if (--table->count == 0) /* an empty table owns nothing */
        tt_table_clear(table);
}

void tt_table_clear(struct tt_table *table) {
    TT_EACH (struct tt_entry, entry, table)
        free_item(entry);
    free(table->hashes);
    free(table->slots);
    *table = (struct tt_table){0};
}

size_t tt_table_count(const struct tt_table *table) {
    return table->count;
}
