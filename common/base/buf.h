/* A queue of bytes in one piece: appended at the end, consumed from the start. Zeroed, it is empty. */
#ifndef TY_BASE_BUF_H
#define TY_BASE_BUF_H

#include "base/poison.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <tyr/status.h>

typedef struct ty_buf {
    uint8_t *block;
    size_t start, end, capacity;
} ty_buf;

/* Empties it and gives its memory back. It may be used again. */
void ty_buf_release(ty_buf *buf);
void ty_buf_grow(ty_buf *buf, size_t more_bytes);

/* Appends text. A NUL follows it in memory, outside the size. */
void ty_buf_printf(ty_buf *buf, const char *format, ...) TY_PRINTF(2, 3);

static inline size_t ty_buf_size(const ty_buf *buf)
{
    return buf->end - buf->start;
}

/* Valid until the next append. NULL if the buffer holds no memory. */
static inline uint8_t *ty_buf_bytes(const ty_buf *buf)
{
    return buf->block ? buf->block + buf->start : NULL;
}

/* Makes room for `size_bytes`, and returns where the next will go. An extension within that keeps what is put there. */
static inline uint8_t *ty_buf_reserve(ty_buf *buf, size_t size_bytes)
{
    if (buf->capacity - buf->end <= size_bytes)
        ty_buf_grow(buf, size_bytes);
    TY_UNPOISON(buf->block + buf->end, size_bytes);
    return buf->block + buf->end;
}

/* Appends `size_bytes` for the caller to fill, and returns where they are. */
static inline uint8_t *ty_buf_extend(ty_buf *buf, size_t size_bytes)
{
    uint8_t *room = ty_buf_reserve(buf, size_bytes);
    buf->end += size_bytes;
    return room;
}

static inline void ty_buf_append(ty_buf *buf, const void *bytes, size_t size_bytes)
{
    if (size_bytes)
        memcpy(ty_buf_extend(buf, size_bytes), bytes, size_bytes);
}

/* Keeps only the first `size_bytes`, and the memory. */
static inline void ty_buf_truncate(ty_buf *buf, size_t size_bytes)
{
    buf->end = buf->start + size_bytes;
}

/* Removes the first `size_bytes`, and keeps the memory. */
static inline void ty_buf_consume(ty_buf *buf, size_t size_bytes)
{
    buf->start += size_bytes;
    if (buf->start == buf->end)
        buf->start = buf->end = 0;
}

#endif
