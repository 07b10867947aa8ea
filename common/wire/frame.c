/*  0     2        4        6        10      12
 *  +-----+--------+--------+--------+-------+------------------+------+------------------+
 *  | T Y | length | opcode | sender | flags | number: NUMBERED | body | CRC32C: CHECKSUM |
 *  +-----+--------+--------+--------+-------+------------------+------+------------------+
 *                                           |<----------------- length ----------------->|
 */
#include "wire/frame.h"

#include "base/memory.h"
#include "wire/compression.h"
#include "wire/endian.h"

#include <isa-l/crc.h>

enum {
    LENGTH_AT = 2,
    OPCODE_AT = 4,
    SENDER_AT = 6,
    FLAGS_AT = 10,
    HEADER_BYTES = 12,
    NUMBER_BYTES = 4,
    CHECKSUM_BYTES = 4,
    LONGEST_LENGTH = UINT16_MAX,
    FRAMING_FLAGS = TY_FLAG_COMPRESSION | TY_FLAG_CHECKSUM | TY_FLAG_MORE,
    REPEATED_FLAGS = TY_FLAGS_KNOWN & ~(TY_FLAG_MORE | TY_FLAG_ENCRYPTION),
};

static size_t body_offset(unsigned flags)
{
    return HEADER_BYTES + (flags & TY_FLAG_NUMBERED ? NUMBER_BYTES : 0);
}

/* What the length counts besides the body. */
static size_t extra_bytes(unsigned flags)
{
    return body_offset(flags) - HEADER_BYTES + (flags & TY_FLAG_CHECKSUM ? CHECKSUM_BYTES : 0);
}

static uint32_t crc32c(const uint8_t *bytes, size_t size_bytes)
{
    return ~crc32_iscsi((unsigned char *)bytes, (int)size_bytes, ~0U);
}

/* All that the header alone can show, so that nobody waits for the rest of a frame that will be refused. */
static ty_status check_header(const ty_frame_reader *reader, const uint8_t *header, size_t limit_bytes, ty_error *error)
{
    size_t length = ty_be16_read(header + LENGTH_AT);
    unsigned flags = ty_be16_read(header + FLAGS_AT), compression = flags & TY_FLAG_COMPRESSION;
    if (flags > TY_FLAGS_KNOWN || compression == TY_FLAG_COMPRESSION)
        return ty_fail(error, TY_INVALID_ARGUMENT, "a frame has unknown flags: 0x%04x", flags);
    if (length < extra_bytes(flags))
        return ty_fail(error, TY_INVALID_ARGUMENT, "a frame's length of %zu has no room for its number or checksum",
                       length);
    size_t size = length - extra_bytes(flags);
    if (reader->joining) {
        if (ty_be16_read(header + OPCODE_AT) != reader->opcode || (flags ^ reader->flags) & REPEATED_FLAGS)
            return ty_fail(error, TY_INVALID_ARGUMENT, "the frame after MORE does not repeat the opcode and flags");
        size += ty_buf_size(&reader->body);
    }
    if (size > limit_bytes && size > ty_compression_bound(limit_bytes, compression))
        return ty_fail(error, TY_RESOURCE_EXHAUSTED, "a message of at least %zu bytes is past the limit of %zu", size,
                       limit_bytes);
    return TY_OK;
}

static ty_status join(ty_frame_reader *reader, ty_message *part, ty_error *error)
{
    if (!reader->joining)
        ty_buf_truncate(&reader->body, 0);
    else if (part->number != reader->number)
        return ty_fail(error, TY_INVALID_ARGUMENT, "the frame after MORE does not repeat the request number");
    reader->opcode = part->opcode;
    reader->flags = part->flags;
    reader->number = part->number;
    reader->joining = part->flags & TY_FLAG_MORE;
    ty_buf_append(&reader->body, part->body, part->size_bytes);
    part->body = ty_buf_bytes(&reader->body);
    part->size_bytes = (uint32_t)ty_buf_size(&reader->body);
    return TY_OK;
}

static ty_status decompress(ty_frame_reader *reader, ty_message *message, size_t limit_bytes, ty_error *error)
{
    ty_buf decoded = {0};
    reader->compressed_bytes = message->size_bytes;
    ty_status status = ty_compression_decode(&decoded, message->body, message->size_bytes,
                                             message->flags & TY_FLAG_COMPRESSION, limit_bytes, error);
    ty_buf_release(&reader->body);
    reader->body = decoded;
    message->body = ty_buf_bytes(&decoded);
    message->size_bytes = (uint32_t)ty_buf_size(&decoded);
    return status;
}

/* Undoes the checksum, the splitting and the compression of the frame that `message` was read from. */
static ty_status unwrap(ty_frame_reader *reader, const uint8_t *frame, ty_message *message, size_t limit_bytes,
                        ty_error *error)
{
    size_t summed = body_offset(message->flags) + message->size_bytes;
    if (message->flags & TY_FLAG_CHECKSUM && crc32c(frame, summed) != ty_be32_read(frame + summed))
        return ty_fail(error, TY_INVALID_ARGUMENT, "a frame's checksum is wrong");
    if (reader->joining || message->flags & TY_FLAG_MORE)
        TY_TRY(join(reader, message, error));
    if (!reader->joining && message->flags & TY_FLAG_COMPRESSION)
        TY_TRY(decompress(reader, message, limit_bytes, error));
    message->flags &= (uint16_t)~FRAMING_FLAGS;
    return TY_OK;
}

ty_frame_result ty_frame_read(ty_frame_reader *reader, ty_frame_input *input, ty_message *message, ty_error *error)
{
    const uint8_t *frame = input->bytes;
    if ((input->size_bytes > 0 && frame[0] != 'T') || (input->size_bytes > 1 && frame[1] != 'Y')) {
        ty_fail(error, TY_INVALID_ARGUMENT, "wrong magic: a frame starts with \"TY\"");
        return TY_FRAME_BROKEN;
    }
    if (input->size_bytes < HEADER_BYTES)
        return TY_FRAME_INCOMPLETE;
    size_t limit = TY_MIN(input->limit_bytes, INT32_MAX); /* twice this still fits a message's size */
    if (check_header(reader, frame, limit, error) != TY_OK)
        return TY_FRAME_BROKEN;
    size_t length = ty_be16_read(frame + LENGTH_AT);
    if (input->size_bytes < HEADER_BYTES + length)
        return TY_FRAME_INCOMPLETE;

    uint16_t flags = ty_be16_read(frame + FLAGS_AT);
    *message = (ty_message){
        .opcode = ty_be16_read(frame + OPCODE_AT),
        .flags = flags,
        .sender = ty_be32_read(frame + SENDER_AT),
        .number = flags & TY_FLAG_NUMBERED ? ty_be32_read(frame + HEADER_BYTES) : 0,
        .size_bytes = (uint32_t)(length - extra_bytes(flags)),
        .body = frame + body_offset(flags),
    };
    if ((flags & FRAMING_FLAGS || reader->joining) && unwrap(reader, frame, message, limit, error) != TY_OK)
        return TY_FRAME_BROKEN;
    input->bytes += HEADER_BYTES + length;
    input->size_bytes -= HEADER_BYTES + length;
    return reader->joining ? TY_FRAME_PART : TY_FRAME_MESSAGE;
}

void ty_frame_reader_settle(ty_frame_reader *reader)
{
    if (!reader->joining && reader->body.block)
        ty_buf_release(&reader->body);
}

void ty_frame_reader_release(ty_frame_reader *reader)
{
    ty_buf_release(&reader->body);
    *reader = (ty_frame_reader){0};
}

static inline void write_frame(ty_buf *out, const ty_message *message, unsigned flags, const uint8_t *body,
                               size_t size_bytes)
{
    size_t length = extra_bytes(flags) + size_bytes, summed = body_offset(flags) + size_bytes;
    uint8_t *frame = ty_buf_extend(out, HEADER_BYTES + length);
    frame[0] = 'T';
    frame[1] = 'Y';
    ty_be16_write(frame + LENGTH_AT, (uint16_t)length);
    ty_be16_write(frame + OPCODE_AT, message->opcode);
    ty_be32_write(frame + SENDER_AT, message->sender);
    ty_be16_write(frame + FLAGS_AT, (uint16_t)flags);
    if (flags & TY_FLAG_NUMBERED)
        ty_be32_write(frame + HEADER_BYTES, message->number);
    if (size_bytes)
        memcpy(frame + body_offset(flags), body, size_bytes);
    if (flags & TY_FLAG_CHECKSUM)
        ty_be32_write(frame + summed, crc32c(frame, summed));
}

static void write_frames(ty_buf *out, const ty_message *message, unsigned flags, const uint8_t *body, size_t size_bytes)
{
    for (size_t room = LONGEST_LENGTH - extra_bytes(flags); size_bytes > room; body += room, size_bytes -= room)
        write_frame(out, message, flags | TY_FLAG_MORE, body, room);
    write_frame(out, message, flags, body, size_bytes);
}

void ty_frame_write(ty_buf *out, const ty_message *message, unsigned compressions)
{
    unsigned flags = message->flags & ~(unsigned)(TY_FLAG_COMPRESSION | TY_FLAG_MORE), compression = 0;
    if (!compressions && message->size_bytes <= LONGEST_LENGTH - extra_bytes(flags)) {
        write_frame(out, message, flags, message->body, message->size_bytes);
        return;
    }
    ty_buf encoded = {0};
    if (compressions)
        compression = ty_compression_encode(&encoded, message->body, message->size_bytes, compressions);
    if (compression)
        write_frames(out, message, flags | compression, ty_buf_bytes(&encoded), ty_buf_size(&encoded));
    else
        write_frames(out, message, flags, message->body, message->size_bytes);
    if (encoded.block)
        ty_buf_release(&encoded);
}

ty_frame_shape ty_frame_shape_read(const ty_frame_reader *reader, const ty_message *message, const uint8_t *frame)
{
    unsigned flags = ty_be16_read(frame + FLAGS_AT);
    size_t size = flags & TY_FLAG_COMPRESSION ? reader->compressed_bytes : message->size_bytes;
    bool was_split = size > ty_be16_read(frame + LENGTH_AT) - extra_bytes(flags);
    return (ty_frame_shape){flags | (was_split ? TY_FLAG_MORE : 0), size};
}

ty_frame_shape ty_frame_shape_written(const ty_message *message, unsigned compressions)
{
    ty_buf frames = {0};
    ty_frame_write(&frames, message, compressions);
    ty_frame_shape shape = {ty_be16_read(ty_buf_bytes(&frames) + FLAGS_AT), 0};
    for (size_t at = 0, length; at < ty_buf_size(&frames); at += HEADER_BYTES + length) {
        length = ty_be16_read(ty_buf_bytes(&frames) + at + LENGTH_AT);
        shape.body_bytes += length - extra_bytes(shape.flags);
    }
    ty_buf_release(&frames);
    return shape;
}
