#include "tests/compat/within.h"

#include "wire/varint.h"

#include <string.h>

bool ty_json_is_within(json_t *then, json_t *now)
{
    if (!then || !now || json_typeof(then) != json_typeof(now) || json_array_size(then) != json_array_size(now))
        return false;
    for (size_t i = 0; i < json_array_size(then); i++)
        if (!ty_json_is_within(json_array_get(then, i), json_array_get(now, i)))
            return false;
    for (void *at = json_object_iter(then); at; at = json_object_iter_next(then, at))
        if (!ty_json_is_within(json_object_iter_value(at), json_object_get(now, json_object_iter_key(at))))
            return false;
    return json_is_array(then) || json_is_object(then) || json_equal(then, now);
}

typedef struct field {
    uint64_t tag;
    ty_span value; /* all that follows the tag */
    ty_span inner; /* less the length, if it has one */
} field;

/* False at the end, and at bytes that are no field, which stay in `rest`. */
static bool take_field(ty_span *rest, field *taken)
{
    const uint8_t *end = rest->bytes + rest->size_bytes, *value = ty_varint_read(rest->bytes, end, 5, &taken->tag);
    if (!value)
        return false;
    unsigned type = taken->tag & 7;
    uint64_t size = type == PROTOBUF_C_WIRE_TYPE_64BIT ? 8 : 4;
    bool is_fixed = type == PROTOBUF_C_WIRE_TYPE_64BIT || type == PROTOBUF_C_WIRE_TYPE_32BIT;
    const uint8_t *inner = is_fixed ? value : ty_varint_read(value, end, 10, &size);
    size = type == PROTOBUF_C_WIRE_TYPE_VARINT ? 0 : size;
    if (!inner || size > (size_t)(end - inner))
        return false;
    taken->value = (ty_span){value, inner + size - value};
    taken->inner = (ty_span){inner, type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED ? size : 0};
    *rest = (ty_span){inner + size, end - inner - size};
    return true;
}

static bool has_field(ty_span message, const field *then)
{
    for (field now; take_field(&message, &now);) {
        if (now.tag != then->tag)
            continue;
        if (now.value.size_bytes == then->value.size_bytes &&
            memcmp(now.value.bytes, then->value.bytes, now.value.size_bytes) == 0)
            return true;
        if (then->inner.size_bytes && ty_binary_is_within(then->inner, now.inner, 0))
            return true;
    }
    return false;
}

bool ty_binary_is_within(ty_span then, ty_span now, uint64_t ignored)
{
    for (field each; take_field(&then, &each);) {
        bool is_ignored = each.tag >> 3 < 64 && ignored >> (each.tag >> 3) & 1;
        if (!is_ignored && !has_field(now, &each))
            return false;
    }
    return then.size_bytes == 0;
}

ty_span ty_binary_field(ty_span message, unsigned number)
{
    for (field each; take_field(&message, &each);)
        if (each.tag >> 3 == number)
            return each.value;
    return (ty_span){0};
}
