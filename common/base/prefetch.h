/* Asking for memory that will soon be needed, so that waiting for it overlaps with other work. */
#ifndef TY_BASE_PREFETCH_H
#define TY_BASE_PREFETCH_H

#include <stddef.h>
#include <stdint.h>

enum {
    TY_CACHE_LINE_BYTES = 64,
};

/* __builtin_prefetch for a range. Any address will do, NULL too. */
static inline void ty_prefetch(const void *start, size_t size_bytes)
{
    uintptr_t end = (uintptr_t)start + size_bytes;
    for (uintptr_t at = (uintptr_t)start & -(uintptr_t)TY_CACHE_LINE_BYTES; at < end; at += TY_CACHE_LINE_BYTES)
        __builtin_prefetch((const void *)at); /* NOLINT(performance-no-int-to-ptr) */
}

#endif
