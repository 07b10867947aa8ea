/* What protobuf's binary form is made of, for the code that reads or writes it without protobuf-c. */
#ifndef TY_WIRE_VARINT_H
#define TY_WIRE_VARINT_H

#include <protobuf-c/protobuf-c.h>

/* Returns the end of what it wrote: at most ten bytes. */
static inline uint8_t *ty_varint_write(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at = (uint8_t)value;
    return at + 1;
}

/* Returns the end of what it read, or NULL if that is not before `end` and within `longest_bytes`, at most ten. */
static inline const uint8_t *ty_varint_read(const uint8_t *at, const uint8_t *end, unsigned longest_bytes,
                                            uint64_t *value)
{
    *value = 0;
    for (unsigned i = 0; i < longest_bytes && at < end; i++) {
        *value |= (uint64_t)(*at & 0x7F) << (7 * i);
        if (*at++ < 0x80)
            return at;
    }
    return NULL;
}

/* Of a single value; a packed list has a length instead. */
static inline unsigned ty_wire_type(ProtobufCType type)
{
    static const uint8_t unless_varint[] = {
        [PROTOBUF_C_TYPE_SFIXED32] = PROTOBUF_C_WIRE_TYPE_32BIT,
        [PROTOBUF_C_TYPE_FIXED32] = PROTOBUF_C_WIRE_TYPE_32BIT,
        [PROTOBUF_C_TYPE_FLOAT] = PROTOBUF_C_WIRE_TYPE_32BIT,
        [PROTOBUF_C_TYPE_SFIXED64] = PROTOBUF_C_WIRE_TYPE_64BIT,
        [PROTOBUF_C_TYPE_FIXED64] = PROTOBUF_C_WIRE_TYPE_64BIT,
        [PROTOBUF_C_TYPE_DOUBLE] = PROTOBUF_C_WIRE_TYPE_64BIT,
        [PROTOBUF_C_TYPE_STRING] = PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED,
        [PROTOBUF_C_TYPE_BYTES] = PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED,
        [PROTOBUF_C_TYPE_MESSAGE] = PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED,
    };
    return unless_varint[type];
}

#endif
