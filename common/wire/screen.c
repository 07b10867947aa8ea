#include "wire/screen.h"

#include "wire/text.h"
#include "wire/varint.h"

#include <stdbool.h>

enum {
    LONGEST_VARINT_BYTES = 10,
    LONGEST_PREFIX_BYTES = 5, /* protobuf-c reads no more of a key or a length */
    WORD_BITS = 64,
};

typedef struct span {
    const uint8_t *at, *end;
} span;

typedef struct screening {
    unsigned max_nesting;
    ty_arena *arena;
    ty_error *error;
} screening;

static bool take_varint(span *rest, unsigned longest_bytes, uint64_t *value)
{
    rest->at = ty_varint_read(rest->at, rest->end, longest_bytes, value);
    return rest->at;
}

/* Moves past one value. `content` is what stands behind a length. */
static bool take_value(span *rest, unsigned wire_type, span *content)
{
    uint64_t size;
    *content = (span){rest->at, rest->at};
    if (wire_type == PROTOBUF_C_WIRE_TYPE_VARINT)
        return take_varint(rest, LONGEST_VARINT_BYTES, &size);
    if (wire_type == PROTOBUF_C_WIRE_TYPE_32BIT)
        size = sizeof(uint32_t);
    else if (wire_type == PROTOBUF_C_WIRE_TYPE_64BIT)
        size = sizeof(uint64_t);
    else if (wire_type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED || !take_varint(rest, LONGEST_PREFIX_BYTES, &size))
        return false;
    if (size > (size_t)(rest->end - rest->at))
        return false;
    *content = (span){rest->at, rest->at + size};
    rest->at += size;
    return true;
}

static bool wire_type_fits(const ProtobufCFieldDescriptor *field, unsigned wire_type)
{
    return wire_type == ty_wire_type(field->type) ||
           (field->label == PROTOBUF_C_LABEL_REPEATED && wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
}

/* Most types number their fields from 1 with no gaps, and need no search. */
static const ProtobufCFieldDescriptor *find_field(const ProtobufCMessageDescriptor *type, uint32_t id)
{
    if (id <= type->n_fields && type->fields[id - 1].id == id)
        return &type->fields[id - 1];
    return protobuf_c_message_descriptor_get_field(type, id);
}

/* Sets a bit, and returns whether it was set before. */
static bool mark(uint64_t *seen, size_t index)
{
    uint64_t bit = (uint64_t)1 << index % WORD_BITS, before = seen[index / WORD_BITS];
    seen[index / WORD_BITS] |= bit;
    return before & bit;
}

static ty_status refuse(const screening *run, const ProtobufCFieldDescriptor *field, const char *problem)
{
    return ty_fail(run->error, TY_INVALID_ARGUMENT, "%s: %s", field->name, problem);
}

static ty_status screen(const screening *run, const ProtobufCMessageDescriptor *type, span rest, unsigned level)
{
    if (level > run->max_nesting)
        return ty_fail(run->error, TY_INVALID_ARGUMENT, "nests deeper than %u levels", run->max_nesting);
    uint64_t few = 0, *seen = &few;
    while (rest.at < rest.end) {
        uint64_t key;
        span content;
        if (!take_varint(&rest, LONGEST_PREFIX_BYTES, &key) || key > UINT32_MAX || key >> 3 == 0)
            return ty_fail(run->error, TY_INVALID_ARGUMENT, "not protobuf: a field has no valid number");
        uint32_t id = (uint32_t)key >> 3, wire_type = key & 7;
        if (!take_value(&rest, wire_type, &content))
            return ty_fail(run->error, TY_INVALID_ARGUMENT, "not protobuf: field %u is cut short or malformed", id);
        const ProtobufCFieldDescriptor *field = find_field(type, id);
        if (!field)
            continue;
        if (!wire_type_fits(field, wire_type))
            return refuse(run, field, "has the wire type of another kind of field");
        if (field->type == PROTOBUF_C_TYPE_STRING && !ty_text_is_valid(content.at, (size_t)(content.end - content.at)))
            return refuse(run, field, "is not UTF-8, or holds a NUL");
        if (field->type != PROTOBUF_C_TYPE_MESSAGE)
            continue;
        if (seen == &few && type->n_fields > WORD_BITS)
            seen = ty_arena_zeroed(run->arena, type->n_fields / WORD_BITS + 1, sizeof *seen);
        if (field->label != PROTOBUF_C_LABEL_REPEATED && mark(seen, (size_t)(field - type->fields)))
            return refuse(run, field, "is given twice");
        TY_TRY(screen(run, field->descriptor, content, level + 1));
    }
    return TY_OK;
}

ty_status ty_screen_message(const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t size_bytes,
                            unsigned max_nesting, ty_arena *arena, ty_error *error)
{
    if (!size_bytes)
        return TY_OK;
    return screen(&(screening){max_nesting, arena, error}, type, (span){bytes, bytes + size_bytes}, 1);
}
