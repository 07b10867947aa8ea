#include "base/arena.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/poison.h"

#include <stdalign.h>
#include <stdio.h>
#include <string.h>

enum {
    FIRST_BLOCK_BYTES = 2048,
    LARGEST_STEP_BYTES = 256 << 10,
    GAP_BYTES = TY_POISONS ? alignof(max_align_t) : 0, /* behind each piece, and not counted as used */
};

typedef struct ty_arena_block {
    struct ty_arena_block *older;
    size_t size_bytes;
    alignas(max_align_t) uint8_t bytes[];
} ty_arena_block;

ty_arena ty_arena_over(void *bytes, size_t size_bytes)
{
    TY_POISON(bytes, size_bytes);
    return (ty_arena){.next = bytes, .free_bytes = size_bytes};
}

void ty_arena_release(ty_arena *arena)
{
    for (ty_arena_block *block = arena->blocks, *older; block; block = older) {
        older = block->older;
        ty_block_release(block, block->size_bytes);
    }
    *arena = (ty_arena){0};
}

static void add_block(ty_arena *arena, size_t needed_bytes)
{
    size_t step = TY_MAX(FIRST_BLOCK_BYTES, TY_MIN(arena->used_bytes, LARGEST_STEP_BYTES));
    size_t size = TY_MAX(step, sizeof(ty_arena_block) + needed_bytes);
    ty_arena_block *block = ty_block_acquire(&size);
    block->older = arena->blocks;
    block->size_bytes = size;
    arena->blocks = block;
    arena->next = block->bytes;
    arena->free_bytes = size - sizeof *block;
    TY_POISON(arena->next, arena->free_bytes);
}

void *ty_arena_alloc(ty_arena *arena, size_t size_bytes)
{
    TY_ASSERT(size_bytes < SIZE_MAX / 4);
    size_t size = (TY_MAX(size_bytes, 1) + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (size + GAP_BYTES > arena->free_bytes)
        add_block(arena, size + GAP_BYTES);
    uint8_t *piece = arena->next;
    arena->next += size + GAP_BYTES;
    arena->free_bytes -= size + GAP_BYTES;
    arena->used_bytes += size;
    TY_UNPOISON(piece, size_bytes);
    return piece;
}

void *ty_arena_zeroed(ty_arena *arena, size_t count, size_t size_bytes)
{
    size_t total;
    TY_ASSERT(!__builtin_mul_overflow(count, size_bytes, &total));
    return memset(ty_arena_alloc(arena, total), 0, total);
}

void *ty_arena_copy(ty_arena *arena, const void *bytes, size_t size_bytes)
{
    char *copy = ty_arena_alloc(arena, size_bytes + 1);
    if (size_bytes)
        memcpy(copy, bytes, size_bytes);
    copy[size_bytes] = '\0';
    return copy;
}

char *ty_arena_format_va(ty_arena *arena, const char *format, va_list arguments)
{
    va_list measured;
    va_copy(measured, arguments);
    int size = vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    TY_ASSERT(size >= 0);
    char *text = ty_arena_alloc(arena, (size_t)size + 1);
    vsnprintf(text, (size_t)size + 1, format, arguments);
    return text;
}

char *ty_arena_format(ty_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = ty_arena_format_va(arena, format, arguments);
    va_end(arguments);
    return text;
}
