#include "base/buf.h"

#include "base/error.h"
#include "base/memory.h"

#include <stdio.h>

void ty_buf_release(ty_buf *buf)
{
    ty_block_release(buf->block, buf->capacity);
    *buf = (ty_buf){0};
}

void ty_buf_grow(ty_buf *buf, size_t more_bytes)
{
    size_t size = ty_buf_size(buf);
    TY_ASSERT(more_bytes < SIZE_MAX / 4);
    /* Sliding is paid for by the bytes consumed before it, which keeps appends linear. */
    if (buf->start >= size && size + more_bytes < buf->capacity) {
        memmove(buf->block, buf->block + buf->start, size);
    } else {
        size_t capacity = TY_MAX(size + more_bytes + 1, size + size / 2);
        uint8_t *block = ty_block_acquire(&capacity);
        if (size)
            memcpy(block, buf->block + buf->start, size);
        ty_block_release(buf->block, buf->capacity);
        buf->block = block;
        buf->capacity = capacity;
    }
    buf->start = 0;
    buf->end = size;
    TY_POISON(buf->block + size, buf->capacity - size);
}

void ty_buf_printf(ty_buf *buf, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    TY_ASSERT(size >= 0);
    char *text = (char *)ty_buf_extend(buf, (size_t)size);
    TY_UNPOISON(text + size, 1);
    va_start(arguments, format);
    vsnprintf(text, (size_t)size + 1, format, arguments);
    va_end(arguments);
}
