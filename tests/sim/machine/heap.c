/* Counts what each process has allocated. The linker sends the calls here; see sim.am. */
#include "process.h"

void *real_malloc(size_t size) __asm__("__real_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *real_realloc(void *memory, size_t size) __asm__("__real_realloc");
char *real_strdup(const char *string) __asm__("__real_strdup");
void real_free(void *memory) __asm__("__real_free");

void *counted_malloc(size_t size) __asm__("__wrap_malloc");
void *counted_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *counted_realloc(void *memory, size_t size) __asm__("__wrap_realloc");
char *counted_strdup(const char *string) __asm__("__wrap_strdup");
void counted_free(void *memory) __asm__("__wrap_free");

enum { BUCKET_BITS = 16 };

struct block {
    struct block *next;
    void *memory;
    size_t size;
    struct process *owner;
};

/* The blocks by address. The product's own table is of no use here, since it allocates. */
static struct block *buckets[1 << BUCKET_BITS];

static struct block **bucket_of(const void *memory) {
    return &buckets[(uint64_t)(uintptr_t)memory * 0x9E3779B97F4A7C15U >> (64 - BUCKET_BITS)];
}

static void *remember(void *memory, size_t size) {
    if (!running || !memory)
        return memory;
    struct block *block = tt_need(real_malloc(sizeof *block)), **bucket = bucket_of(memory);
    *block = (struct block){*bucket, memory, size, running};
    *bucket = block;
    running->heap.blocks++;
    running->heap.bytes += (int64_t)size;
    return memory;
}

static void forget(const void *memory) {
    for (struct block **link = bucket_of(memory); *link; link = &(*link)->next) {
        struct block *block = *link;
        if (block->memory != memory)
            continue;
        block->owner->heap.blocks--;
        block->owner->heap.bytes -= (int64_t)block->size;
        *link = block->next;
        real_free(block);
        return;
    }
}

void *counted_malloc(size_t size) {
    return remember(real_malloc(size), size);
}

void *counted_calloc(size_t count, size_t size) {
    return remember(real_calloc(count, size), count * size);
}

void *counted_realloc(void *memory, size_t size) {
    forget(memory);
    return remember(real_realloc(memory, size), size);
}

char *counted_strdup(const char *string) {
    return remember(real_strdup(string), strlen(string) + 1);
}

void counted_free(void *memory) {
    forget(memory);
    real_free(memory);
}
