#include "wire/compression.h"

#include "base/memory.h"
#include "wire/endian.h"
#include "wire/message.h"

#include <lz4.h>

enum {
    LEAST_BYTES = 16, /* a shorter body is not worth a look */
    LONGEST_RUN = 255,
    LZ4_PREFIX_BYTES = 4,
    LZ4_LEAST_BYTES = 128, /* LZ4 clears a 16 KiB table at each call, which a short body does not repay */
    LZ4_BEST_RATIO = 255,
};

static size_t zero_run(const uint8_t *at, const uint8_t *end)
{
    size_t run = 0;
    while (run < LONGEST_RUN && at + run < end && !at[run])
        run++;
    return run;
}

static size_t zero_coded_size(const uint8_t *at, const uint8_t *end)
{
    size_t size = (size_t)(end - at);
    while ((at = memchr(at, 0, (size_t)(end - at)))) {
        size_t run = zero_run(at, end);
        size = size + 2 - run;
        at += run;
    }
    return size;
}

static void zero_encode(uint8_t *to, const uint8_t *at, const uint8_t *end)
{
    while (at < end) {
        size_t run = zero_run(at, end);
        *to++ = *at;
        if (run)
            *to++ = (uint8_t)run;
        at += run ? run : 1;
    }
}

/* Succeeds only if the result is shorter than `beat_bytes`. */
static bool lz4_encode(ty_buf *out, const uint8_t *body, size_t size_bytes, size_t beat_bytes)
{
    if (size_bytes < LZ4_LEAST_BYTES || size_bytes > LZ4_MAX_INPUT_SIZE || beat_bytes <= LZ4_PREFIX_BYTES + 1)
        return false;
    uint8_t *to = ty_buf_extend(out, beat_bytes - 1);
    int size = LZ4_compress_default((const char *)body, (char *)to + LZ4_PREFIX_BYTES, (int)size_bytes,
                                    (int)(beat_bytes - 1 - LZ4_PREFIX_BYTES));
    ty_be32_write(to, (uint32_t)size_bytes);
    ty_buf_truncate(out, size > 0 ? LZ4_PREFIX_BYTES + (size_t)size : 0);
    return size > 0;
}

unsigned ty_compression_encode(ty_buf *out, const uint8_t *body, size_t size_bytes, unsigned compressions)
{
    if (size_bytes < LEAST_BYTES)
        return 0;
    size_t zero_coded = compressions & TY_FLAG_ZERO_CODED ? zero_coded_size(body, body + size_bytes) : size_bytes;
    if (compressions & TY_FLAG_LZ4 && lz4_encode(out, body, size_bytes, TY_MIN(zero_coded, size_bytes)))
        return TY_FLAG_LZ4;
    if (zero_coded >= size_bytes)
        return 0;
    zero_encode(ty_buf_extend(out, zero_coded), body, body + size_bytes);
    return TY_FLAG_ZERO_CODED;
}

static ty_status too_large(size_t size_bytes, size_t limit_bytes, ty_error *error)
{
    return ty_fail(error, TY_RESOURCE_EXHAUSTED, "a message decompresses to %zu bytes, past the limit of %zu",
                   size_bytes, limit_bytes);
}

static ty_status zero_decode(ty_buf *out, const uint8_t *bytes, size_t size_bytes, size_t limit_bytes, ty_error *error)
{
    size_t decoded = 0;
    for (size_t i = 0; i < size_bytes; i++) {
        if (bytes[i])
            decoded++;
        else if (++i < size_bytes && bytes[i])
            decoded += bytes[i];
        else
            return ty_fail(error, TY_INVALID_ARGUMENT, "a zero-coded body has a zero without a length of 1 to 255");
    }
    if (decoded > limit_bytes)
        return too_large(decoded, limit_bytes, error);
    uint8_t *to = memset(ty_buf_extend(out, decoded), 0, decoded);
    for (size_t i = 0; i < size_bytes; i++) {
        if (bytes[i])
            *to++ = bytes[i];
        else
            to += bytes[++i];
    }
    return TY_OK;
}

static ty_status lz4_decode(ty_buf *out, const uint8_t *bytes, size_t size_bytes, size_t limit_bytes, ty_error *error)
{
    if (size_bytes <= LZ4_PREFIX_BYTES)
        return ty_fail(error, TY_INVALID_ARGUMENT, "an LZ4 body is too short for its size and a block");
    size_t decoded = ty_be32_read(bytes), block = size_bytes - LZ4_PREFIX_BYTES;
    size_t limit = TY_MIN(limit_bytes, LZ4_MAX_INPUT_SIZE);
    if (decoded > limit)
        return too_large(decoded, limit, error);
    /* The stated size is only a promise, so it gets no memory that this block could not fill. */
    if (block > INT32_MAX || decoded > block * LZ4_BEST_RATIO ||
        LZ4_decompress_safe((const char *)bytes + LZ4_PREFIX_BYTES, (char *)ty_buf_extend(out, decoded), (int)block,
                            (int)decoded) != (int)decoded)
        return ty_fail(error, TY_INVALID_ARGUMENT, "an LZ4 body does not decode to the %zu bytes that it states",
                       decoded);
    return TY_OK;
}

ty_status ty_compression_decode(ty_buf *out, const uint8_t *bytes, size_t size_bytes, unsigned compression,
                                size_t limit_bytes, ty_error *error)
{
    return compression == TY_FLAG_LZ4 ? lz4_decode(out, bytes, size_bytes, limit_bytes, error)
                                      : zero_decode(out, bytes, size_bytes, limit_bytes, error);
}

size_t ty_compression_bound(size_t size_bytes, unsigned compression)
{
    if (compression == TY_FLAG_ZERO_CODED)
        return 2 * size_bytes;
    if (compression == TY_FLAG_LZ4)
        return LZ4_PREFIX_BYTES + (size_t)LZ4_compressBound((int)TY_MIN(size_bytes, LZ4_MAX_INPUT_SIZE));
    return size_bytes;
}
