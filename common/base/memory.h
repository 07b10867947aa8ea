/* Heap memory. Every queue has a bound, so running out is not recovered from: these calls abort, and never give NULL.
 */
#ifndef TY_BASE_MEMORY_H
#define TY_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <tyr/status.h>

#define TY_COUNT(array) (sizeof(array) / sizeof *(array))
#define TY_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TY_MAX(a, b) ((a) > (b) ? (a) : (b))

/* The struct of `type` whose `member` is at `pointer`. */
#define TY_OWNER(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* These five are released with free(). Only ty_heap_zeroed clears what it returns. */
void *ty_heap_zeroed(size_t count, size_t size_bytes) __attribute__((returns_nonnull));
void *ty_heap_resize(void *memory, size_t count, size_t size_bytes) __attribute__((returns_nonnull));
void *ty_heap_copy(const void *bytes, size_t size_bytes) __attribute__((returns_nonnull));
char *ty_heap_text(const char *text) __attribute__((returns_nonnull));
char *ty_heap_format(const char *format, ...) TY_PRINTF(1, 2) __attribute__((returns_nonnull));

#define TY_NEW(type) ((type *)ty_heap_zeroed(1, sizeof(type)))

/* A block is memory that comes and goes with traffic. Its size is rounded up to a power of two, and written back to
 * `*size_bytes`. Any thread may release it, under that size. */
void *ty_block_acquire(size_t *size_bytes) __attribute__((returns_nonnull));
void ty_block_release(void *block, size_t size_bytes);

/* While on, the calling thread keeps released blocks for reuse, so that steady traffic allocates nothing. A thread
 * turns it off before it ends. */
void ty_block_cache(bool on);

#endif
