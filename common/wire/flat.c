#include "wire/flat.h"

#include "wire/text.h"
#include "wire/varint.h"

#include <stdbool.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "numbers are copied between members and the wire as they are");

enum {
    FIELD_BYTES = 15, /* a key, and a number or a length */
    VARINT = PROTOBUF_C_WIRE_TYPE_VARINT,
    FIXED_32 = PROTOBUF_C_WIRE_TYPE_32BIT,
    FIXED_64 = PROTOBUF_C_WIRE_TYPE_64BIT,
    PREFIXED = PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED,
};

static bool is_wide(ProtobufCType type)
{
    return type == PROTOBUF_C_TYPE_INT64 || type == PROTOBUF_C_TYPE_SINT64 || type == PROTOBUF_C_TYPE_UINT64 ||
           ty_wire_type(type) == FIXED_64;
}

static bool is_zigzag(ProtobufCType type)
{
    return type == PROTOBUF_C_TYPE_SINT32 || type == PROTOBUF_C_TYPE_SINT64;
}

static bool is_single(const ProtobufCFieldDescriptor *field)
{
    return field->label == PROTOBUF_C_LABEL_NONE && !(field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) &&
           field->type != PROTOBUF_C_TYPE_MESSAGE;
}

/* Packing. */

static bool is_absent(const ProtobufCFieldDescriptor *field, const char *message)
{
    const void *quantifier = message + field->quantifier_offset;
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return !*(const size_t *)quantifier;
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        return *(const uint32_t *)quantifier != field->id;
    return field->label == PROTOBUF_C_LABEL_NONE && !*(void *const *)(const void *)(message + field->offset);
}

/* What stands for a number on the wire. 0 for one that is left out. */
static uint64_t number_of(ProtobufCType type, const void *member)
{
    int64_t value;
    int32_t narrow;
    if (is_wide(type)) {
        memcpy(&value, member, sizeof value);
    } else {
        memcpy(&narrow, member, sizeof narrow);
        value = type == PROTOBUF_C_TYPE_UINT32 ? (int64_t)(uint32_t)narrow : narrow;
    }
    if (is_zigzag(type))
        return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
    if (type == PROTOBUF_C_TYPE_FLOAT)
        return value == INT32_MIN ? 0 : (uint64_t)value; /* minus zero */
    if (type == PROTOBUF_C_TYPE_DOUBLE)
        return value == INT64_MIN ? 0 : (uint64_t)value;
    return type == PROTOBUF_C_TYPE_BOOL ? value != 0 : (uint64_t)value;
}

static ProtobufCBinaryData content_of(ProtobufCType type, const void *member)
{
    if (type == PROTOBUF_C_TYPE_BYTES)
        return *(const ProtobufCBinaryData *)member;
    char *text = *(char *const *)member;
    return (ProtobufCBinaryData){text && *text ? strlen(text) : 0, (uint8_t *)text};
}

size_t ty_flat_pack(const ProtobufCMessage *message, uint8_t *out, size_t room_bytes)
{
    if (message->n_unknown_fields)
        return SIZE_MAX;
    uint8_t *at = out, *end = out + room_bytes;
    const ProtobufCFieldDescriptor *field = message->descriptor->fields;
    for (unsigned left = message->descriptor->n_fields; left; left--, field++) {
        bool is_in_oneof = field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF;
        if (!is_single(field) && is_absent(field, (const char *)message))
            continue;
        if (field->label != PROTOBUF_C_LABEL_NONE || field->type == PROTOBUF_C_TYPE_MESSAGE)
            return SIZE_MAX;
        const void *member = (const char *)message + field->offset;
        unsigned wire_type = ty_wire_type(field->type);
        ProtobufCBinaryData content =
            wire_type == PREFIXED ? content_of(field->type, member) : (ProtobufCBinaryData){0};
        uint64_t number = wire_type == PREFIXED ? content.len : number_of(field->type, member);
        if (!number && !is_in_oneof)
            continue;
        if (!number || (size_t)(end - at) < FIELD_BYTES + content.len)
            return SIZE_MAX;
        at = ty_varint_write(at, (uint64_t)field->id << 3 | wire_type);
        if (wire_type == FIXED_32 || wire_type == FIXED_64) {
            memcpy(at, &number, sizeof number);
            at += wire_type == FIXED_32 ? sizeof(uint32_t) : sizeof(uint64_t);
        } else {
            at = ty_varint_write(at, number);
        }
        if (content.len)
            at = (uint8_t *)memcpy(at, content.data, content.len) + content.len;
    }
    return (size_t)(at - out);
}

/* Unpacking. Each of these returns the end of what it read, or NULL. */

/* Of up to four bytes for a length and nine for a number: longer ones have rules of their own. */
static const uint8_t *read_number(const uint8_t *at, const uint8_t *end, unsigned wire_type, uint64_t *number)
{
    if (wire_type == FIXED_32 && end - at >= 4) {
        uint32_t narrow;
        memcpy(&narrow, at, sizeof narrow);
        *number = narrow;
        return at + sizeof narrow;
    }
    if (wire_type == FIXED_64 && end - at >= 8) {
        memcpy(number, at, sizeof *number);
        return at + sizeof *number;
    }
    return ty_varint_read(at, end, wire_type == VARINT ? 9 : wire_type == PREFIXED ? 4 : 0, number);
}

static void set_number(ProtobufCType type, void *member, uint64_t number)
{
    if (type == PROTOBUF_C_TYPE_BOOL)
        number = number != 0;
    if (!is_wide(type))
        number = (uint32_t)number;
    if (is_zigzag(type))
        number = number >> 1 ^ (0 - (number & 1));
    if (is_wide(type))
        memcpy(member, &number, sizeof number);
    else
        memcpy(member, &(uint32_t){(uint32_t)number}, sizeof(uint32_t));
}

static const uint8_t *read_field(const uint8_t *at, const uint8_t *end, ProtobufCType type, void *member,
                                 ty_arena *arena)
{
    uint64_t number;
    at = read_number(at, end, ty_wire_type(type), &number);
    if (!at)
        return NULL;
    if (ty_wire_type(type) != PREFIXED) {
        set_number(type, member, number);
        return at;
    }
    if (number > (size_t)(end - at) || (type == PROTOBUF_C_TYPE_STRING && !ty_text_is_valid(at, number)))
        return NULL;
    void *copy = ty_arena_copy(arena, at, number);
    if (type == PROTOBUF_C_TYPE_STRING)
        *(char **)member = copy;
    else
        *(ProtobufCBinaryData *)member = (ProtobufCBinaryData){number, number ? copy : NULL};
    return at + number;
}

/* Only with keys of one byte, in a type that numbers its fields from 1 with no gaps. */
void *ty_flat_unpack(const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t size_bytes, ty_arena *arena)
{
    if (type->n_fields && !is_single(type->fields)) /* which also keeps out proto2, and so required fields */
        return NULL;
    if (!type->message_init) /* a type of schema.c */
        return NULL;
    char *message = ty_arena_alloc(arena, type->sizeof_message);
    type->message_init((ProtobufCMessage *)(void *)message);
    for (const uint8_t *at = bytes, *end = size_bytes ? bytes + size_bytes : bytes; at < end;) {
        unsigned key = *at, id = key >> 3;
        const ProtobufCFieldDescriptor *field = key < 0x80 && id && id <= type->n_fields ? &type->fields[id - 1] : NULL;
        if (!field || field->id != id || !is_single(field) || ty_wire_type(field->type) != (key & 7))
            return NULL;
        at = read_field(at + 1, end, field->type, message + field->offset, arena);
        if (!at)
            return NULL;
    }
    return message;
}
