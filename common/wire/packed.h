/* A whole message as Tyr keeps it and passes it between its own processes. Integers are little-endian.
 *
 *   0      4        8        12       14      16
 *   | size | number | sender | opcode | flags | body …
 */
#ifndef TY_WIRE_PACKED_H
#define TY_WIRE_PACKED_H

#include "wire/message.h"

#include <endian.h>
#include <stdbool.h>
#include <string.h>

enum {
    TY_PACKED_HEADER_BYTES = 16,
};

static inline size_t ty_packed_size(const ty_message *message)
{
    return TY_PACKED_HEADER_BYTES + (size_t)message->size_bytes;
}

static inline void ty_le32_pair_write(uint8_t *at, uint32_t first, uint32_t second)
{
    memcpy(at, &(uint64_t){htole64((uint64_t)second << 32 | first)}, sizeof(uint64_t));
}

static inline void ty_packed_write_header(uint8_t *at, const ty_message *message)
{
    ty_le32_pair_write(at, message->size_bytes, message->number);
    ty_le32_pair_write(at + 8, message->sender, message->opcode | (uint32_t)message->flags << 16);
}

static inline void ty_packed_write(uint8_t *at, const ty_message *message)
{
    ty_packed_write_header(at, message);
    if (message->size_bytes)
        memcpy(at + TY_PACKED_HEADER_BYTES, message->body, message->size_bytes);
}

/* Reads the message at the start of `bytes`. False unless all of it is there. */
static inline bool ty_packed_read(const uint8_t *bytes, size_t size_bytes, ty_message *message)
{
    uint32_t header[4];
    if (size_bytes < sizeof header)
        return false;
    memcpy(header, bytes, sizeof header);
    *message = (ty_message){
        .size_bytes = le32toh(header[0]),
        .number = le32toh(header[1]),
        .sender = le32toh(header[2]),
        .opcode = (uint16_t)le32toh(header[3]),
        .flags = (uint16_t)(le32toh(header[3]) >> 16),
        .body = bytes + sizeof header,
    };
    return ty_packed_size(message) <= size_bytes;
}

/* Reads the message at `*offset` of a run of them, and moves past it. False at the end. */
static inline bool ty_packed_next(const uint8_t *bytes, size_t size_bytes, size_t *offset, ty_message *message)
{
    if (*offset >= size_bytes || !ty_packed_read(bytes + *offset, size_bytes - *offset, message))
        return false;
    *offset += ty_packed_size(message);
    return true;
}

#endif
