/* Memory that is released all at once, such as all that one request needs. Zeroed, it is empty. */
#ifndef TY_BASE_ARENA_H
#define TY_BASE_ARENA_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <tyr/status.h>

typedef struct ty_arena {
    struct ty_arena_block *blocks;
    uint8_t *next;
    size_t free_bytes; /* at `next` */
    size_t used_bytes; /* handed out so far */
} ty_arena;

/* One that uses up `bytes` first, which stay the caller's and are aligned for any type. */
ty_arena ty_arena_over(void *bytes, size_t size_bytes);

/* Releases everything. The arena may be used again. */
void ty_arena_release(ty_arena *arena);

/* Aligned for any type, not cleared, never NULL. */
void *ty_arena_alloc(ty_arena *arena, size_t size_bytes) __attribute__((returns_nonnull));
void *ty_arena_zeroed(ty_arena *arena, size_t count, size_t size_bytes) __attribute__((returns_nonnull));

/* A copy with a NUL behind it. */
void *ty_arena_copy(ty_arena *arena, const void *bytes, size_t size_bytes) __attribute__((returns_nonnull));
char *ty_arena_format(ty_arena *arena, const char *format, ...) TY_PRINTF(2, 3) __attribute__((returns_nonnull));
char *ty_arena_format_va(ty_arena *arena, const char *format, va_list arguments) TY_PRINTF(2, 0);

#endif
