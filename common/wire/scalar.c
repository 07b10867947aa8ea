#include "wire/scalar.h"

#include "base/buf.h"
#include "base/memory.h"
#include "wire/base64.h"
#include "wire/field.h"
#include "wire/text.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

#define DIGITS "0123456789"
#define FIRST_INEXACT_REAL 0x1p53 /* from here on, a double may be a neighbour of the number that was written */

/* Behind more zeros, a number could hide from an audit entry or a log line, which are cut. */
enum {
    LONGEST_WHOLE_BYTES = 40,
};

/* Holds every value of both int64 and uint64. */
typedef struct whole {
    uint64_t magnitude;
    bool negative;
} whole;

static bool has_text(const ty_value *value)
{
    return value->kind == TY_VALUE_TEXT || value->kind == TY_VALUE_STRING;
}

static bool is_one_of(const char *text, const char *const *words)
{
    while (*words && strcasecmp(text, *words) != 0)
        words++;
    return *words;
}

/* Decimal only, and finite. */
static bool parse_real(const char *text, double *real)
{
    if (!*text || text[strspn(text, DIGITS "+-.eE")])
        return false;
    /* A game that links the client library may have set a locale with a decimal comma. */
    const char *point = strchr(text, '.');
    ty_buf local = {0};
    if (point)
        ty_buf_printf(&local, "%.*s%s%s", (int)(point - text), text, localeconv()->decimal_point, point + 1);
    char *end;
    *real = strtod(point ? (const char *)ty_buf_bytes(&local) : text, &end);
    bool is_whole_text = !*end;
    ty_buf_release(&local);
    return is_whole_text && isfinite(*real);
}

static bool whole_from_real(double real, whole *number)
{
    if (!(fabs(real) < FIRST_INEXACT_REAL) || real != trunc(real))
        return false;
    *number = (whole){(uint64_t)fabs(real), real < 0};
    return true;
}

static bool read_whole(const ty_value *value, whole *number)
{
    if (value->kind == TY_VALUE_INTEGER) {
        uint64_t bits = (uint64_t)value->integer;
        *number = (whole){value->integer < 0 ? -bits : bits, value->integer < 0};
        return true;
    }
    if (!has_text(value))
        return value->kind == TY_VALUE_REAL && whole_from_real(value->real, number);
    const char *digits = value->text + (*value->text == '-' || *value->text == '+');
    if (strlen(digits) > LONGEST_WHOLE_BYTES)
        return false;
    if (*digits && !digits[strspn(digits, DIGITS)]) {
        errno = 0;
        *number = (whole){strtoull(digits, NULL, 10), *value->text == '-'};
        return !errno;
    }
    /* proto3 JSON allows "1e3" and "1.0". From a person, 1.000 may as well mean a thousand. */
    double real;
    return value->kind == TY_VALUE_STRING && parse_real(value->text, &real) && whole_from_real(real, number);
}

static ty_status bind_integer(const ty_value *value, bool is_signed, size_t size_bytes, void *slot, ty_error *error)
{
    uint64_t most = (size_bytes == sizeof(uint64_t) ? UINT64_MAX : UINT32_MAX) >> is_signed;
    uint64_t most_negative = is_signed ? most + 1 : 0;
    whole number = {0};
    if (!read_whole(value, &number) || number.magnitude > (number.negative ? most_negative : most)) {
        char what[96];
        (void)snprintf(what, sizeof what, "a whole number from %s%" PRIu64 " to %" PRIu64, is_signed ? "-" : "",
                       most_negative, most);
        return ty_value_expect(value, what, error);
    }
    uint64_t bits = number.negative ? -number.magnitude : number.magnitude;
    if (size_bytes == sizeof(uint64_t))
        *(uint64_t *)slot = bits;
    else
        *(uint32_t *)slot = (uint32_t)bits;
    return TY_OK;
}

static bool read_real(const ty_value *value, double *real)
{
    if (value->kind == TY_VALUE_INTEGER)
        *real = (double)value->integer;
    else if (value->kind == TY_VALUE_REAL)
        *real = value->real;
    else if (!has_text(value))
        return false;
    else if (is_one_of(value->text, (const char *const[]){"NaN", ".nan", NULL}))
        *real = NAN;
    else if (is_one_of(value->text, (const char *const[]){"Infinity", ".inf", NULL}))
        *real = INFINITY;
    else if (is_one_of(value->text, (const char *const[]){"-Infinity", "-.inf", NULL}))
        *real = -INFINITY;
    else
        return parse_real(value->text, real);
    return true;
}

static ty_status bind_real(const ty_value *value, size_t size_bytes, void *slot, ty_error *error)
{
    double real;
    if (!read_real(value, &real))
        return ty_value_expect(value, "a number such as 1.5", error);
    if (size_bytes == sizeof(double))
        *(double *)slot = real;
    else if (isinf((float)real) && !isinf(real))
        return ty_value_expect(value, "a number from -3.4e38 to 3.4e38", error);
    else
        *(float *)slot = (float)real;
    return TY_OK;
}

static ty_status bind_boolean(const ty_value *value, protobuf_c_boolean *slot, ty_error *error)
{
    bool text = value->kind == TY_VALUE_TEXT;
    if (value->kind == TY_VALUE_BOOLEAN)
        *slot = value->boolean;
    else if (text && is_one_of(value->text, (const char *const[]){"true", "yes", "on", "1", NULL}))
        *slot = true;
    else if (text && is_one_of(value->text, (const char *const[]){"false", "no", "off", "0", NULL}))
        *slot = false;
    else
        return ty_value_expect(value, "true or false", error);
    return TY_OK;
}

static const ProtobufCEnumValue *find_enum_name(const ProtobufCEnumDescriptor *type, const ty_value *value)
{
    const ProtobufCEnumValue *found = protobuf_c_enum_descriptor_get_value_by_name(type, value->text);
    for (unsigned i = 0; !found && value->kind == TY_VALUE_TEXT && i < type->n_value_names; i++)
        if (strcasecmp(type->values_by_name[i].name, value->text) == 0)
            found = &type->values[type->values_by_name[i].index];
    return found;
}

static ty_status bind_enum(const ProtobufCEnumDescriptor *type, const ty_value *value, int *slot, ty_error *error)
{
    const ProtobufCEnumValue *named = has_text(value) ? find_enum_name(type, value) : NULL;
    if (named) {
        *slot = named->value;
        return TY_OK;
    }
    /* A program may know values that this build does not; a person has made a mistake. */
    if (bind_integer(value, true, sizeof *slot, slot, error) == TY_OK &&
        (value->kind != TY_VALUE_TEXT || protobuf_c_enum_descriptor_get_value(type, *slot)))
        return TY_OK;
    ty_nearest nearest = {.word = has_text(value) ? value->text : ""};
    for (unsigned i = 0; i < type->n_values; i++)
        ty_nearest_offer(&nearest, type->values[i].name);
    char what[128];
    (void)snprintf(what, sizeof what, "a value of %s", type->name);
    ty_status status = ty_value_expect(value, what, error);
    return ty_fail(error, status, "%s; the nearest valid one is %s", error->message, nearest.best);
}

static ty_status bind_bytes(const ty_value *value, ProtobufCBinaryData *slot, ty_arena *arena, ty_error *error)
{
    if (has_text(value)) {
        slot->data = ty_arena_alloc(arena, strlen(value->text));
        if (ty_base64_decode(value->text, slot->data, &slot->len))
            return TY_OK;
    }
    return ty_value_expect(value, "bytes in base64", error);
}

ty_status ty_scalar_bind(const ProtobufCFieldDescriptor *field, const ty_value *value, void *slot, ty_arena *arena,
                         ty_error *error)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_STRING:
        if (!has_text(value))
            return ty_value_expect(value, "a string", error);
        *(char **)slot = ty_arena_copy(arena, value->text, strlen(value->text));
        return TY_OK;
    case PROTOBUF_C_TYPE_BYTES:
        return bind_bytes(value, slot, arena, error);
    case PROTOBUF_C_TYPE_BOOL:
        return bind_boolean(value, slot, error);
    case PROTOBUF_C_TYPE_ENUM:
        return bind_enum(field->descriptor, value, slot, error);
    case PROTOBUF_C_TYPE_FLOAT:
    case PROTOBUF_C_TYPE_DOUBLE:
        return bind_real(value, ty_field_size(field), slot, error);
    case PROTOBUF_C_TYPE_UINT32:
    case PROTOBUF_C_TYPE_FIXED32:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
        return bind_integer(value, false, ty_field_size(field), slot, error);
    default:
        TY_ASSERT(field->type != PROTOBUF_C_TYPE_MESSAGE);
        return bind_integer(value, true, ty_field_size(field), slot, error);
    }
}
