#include "base/memory.h"

#include "base/error.h"
#include "base/poison.h"

#include <stdio.h>
#include <string.h>

enum {
    SMALLEST_SHIFT = 7,
    LARGEST_CACHED_SHIFT = 22,
    CACHED_BYTES_PER_SIZE = 4 << 20,
};

typedef struct spare {
    struct spare *next;
} spare;

static _Thread_local struct {
    bool on;
    spare *first[LARGEST_CACHED_SHIFT + 1];
    size_t bytes[LARGEST_CACHED_SHIFT + 1];
} cache;

static void *present(void *memory)
{
    if (!memory) {
        fputs("out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *ty_heap_zeroed(size_t count, size_t size_bytes)
{
    return present(calloc(TY_MAX(count, 1), TY_MAX(size_bytes, 1)));
}

void *ty_heap_resize(void *memory, size_t count, size_t size_bytes)
{
    size_t total;
    TY_ASSERT(!__builtin_mul_overflow(count, size_bytes, &total));
    return present(realloc(memory, TY_MAX(total, 1)));
}

void *ty_heap_copy(const void *bytes, size_t size_bytes)
{
    void *copy = ty_heap_resize(NULL, 1, size_bytes);
    return size_bytes ? memcpy(copy, bytes, size_bytes) : copy;
}

char *ty_heap_text(const char *text)
{
    return ty_heap_copy(text, strlen(text) + 1);
}

char *ty_heap_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return present(size < 0 ? NULL : text);
}

static unsigned shift_for(size_t size_bytes)
{
    return size_bytes <= 1U << SMALLEST_SHIFT ? SMALLEST_SHIFT : 64U - (unsigned)__builtin_clzll(size_bytes - 1);
}

void *ty_block_acquire(size_t *size_bytes)
{
    unsigned shift = shift_for(*size_bytes);
    TY_ASSERT(shift < 8 * sizeof(size_t));
    *size_bytes = (size_t)1 << shift;
    if (shift > LARGEST_CACHED_SHIFT || !cache.first[shift])
        return present(malloc(*size_bytes));
    spare *block = cache.first[shift];
    cache.first[shift] = block->next;
    cache.bytes[shift] -= *size_bytes;
    return block;
}

void ty_block_release(void *block, size_t size_bytes)
{
    unsigned shift = shift_for(size_bytes);
    if (!block || !cache.on || shift > LARGEST_CACHED_SHIFT || cache.bytes[shift] >= CACHED_BYTES_PER_SIZE) {
        free(block);
        return;
    }
    ((spare *)block)->next = cache.first[shift];
    cache.first[shift] = block;
    cache.bytes[shift] += size_bytes;
}

void ty_block_cache(bool on)
{
    if (TY_POISONS)
        on = false; /* reuse would hide a use after release */
    cache.on = on;
    for (unsigned shift = SMALLEST_SHIFT; !on && shift <= LARGEST_CACHED_SHIFT; shift++)
        while (cache.first[shift])
            free(ty_block_acquire(&(size_t){(size_t)1 << shift}));
}
