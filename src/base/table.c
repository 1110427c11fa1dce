#include "tasktally/base/table.h"

#include "tasktally/base/mem.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/random.h>

enum { FIRST_SLOTS = 16 };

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

void *tt_table_find(const struct tt_table *table, struct tt_text key) {
    if (!table->head)
        return NULL;
    uint32_t code = hash(key);
    size_t slot = home(table, code);
    __builtin_prefetch(&table->slots[slot]);
    for (; table->hashes[slot]; slot = after(table, slot))
        if (table->hashes[slot] == code && tt_text_equal(tt_table_key(table->slots[slot]), key))
            return table->slots[slot];
    return NULL;
}

void *tt_table_add(struct tt_table *table, struct tt_text key, size_t size) {
    assert(size >= sizeof(struct tt_entry) && key.len <= UINT32_MAX);
    if (table->count == table->slot_count / 8 * 7)
        add_slots(table);
    struct tt_entry *entry = tt_alloc(size + key.len + 1);
    char *copy = (char *)entry + size;
    if (key.len)
        memcpy(copy, key.data, key.len);
    *entry = (struct tt_entry){
        .hash = hash(key), .key_len = (uint32_t)key.len, .key = copy, .previous = table->tail};
    place(table, entry->hash, entry);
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
    size_t slot = home(table, entry->hash);
    for (; table->slots[slot] != entry; slot = after(table, slot))
        assert(table->hashes[slot]); /* a free slot means that the item is not in this table */
    vacate(table, slot);
    *(entry->previous ? &entry->previous->next : &table->head) = entry->next;
    *(entry->next ? &entry->next->previous : &table->tail) = entry->previous;
    free(entry);
    if (--table->count == 0) /* an empty table owns nothing */
        tt_table_clear(table);
}

void tt_table_clear(struct tt_table *table) {
    TT_EACH (struct tt_entry, entry, table)
        free(entry);
    free(table->hashes);
    free(table->slots);
    *table = (struct tt_table){0};
}

size_t tt_table_count(const struct tt_table *table) {
    return table->count;
}
