#include "wire/json.h"

#include "wire/base64.h"
#include "wire/field.h"
#include "wire/secrets.h"
#include "wire/text.h"

#include <float.h>
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct writing {
    ty_buf text; /* of the one name or base64 string in hand */
    int digits;  /* jansson prints all real numbers with one precision: the least that keeps every one exact */
    const char *bad_field;
} writing;

static json_t *write_message(writing *run, const ProtobufCMessage *message);

static const void *member(const void *message, unsigned offset)
{
    return (const char *)message + offset;
}

static double rounded(double real, int digits)
{
    char text[32];
    (void)snprintf(text, sizeof text, "%.*g", digits, real);
    return strtod(text, NULL);
}

/* The shortest decimal that reads back as this float: 0.1, not 0.100000001490116. */
static double shortest(float real)
{
    for (int digits = FLT_DIG; digits <= FLT_DECIMAL_DIG; digits++) {
        double decimal = rounded(real, digits);
        if ((float)decimal == real)
            return decimal;
    }
    return real;
}

static json_t *write_real(writing *run, double real)
{
    if (isnan(real))
        return json_string("NaN");
    if (isinf(real))
        return json_string(real < 0 ? "-Infinity" : "Infinity");
    if (run->digits == DBL_DIG && rounded(real, DBL_DIG) != real)
        run->digits = DBL_DECIMAL_DIG;
    return json_real(real);
}

static json_t *write_string(writing *run, const ProtobufCFieldDescriptor *field, const char *text)
{
    if (text && ty_text_is_valid(text, strlen(text)))
        return json_string_nocheck(text);
    if (text)
        run->bad_field = field->name;
    return json_string("");
}

static json_t *write_bytes(writing *run, const ProtobufCBinaryData *bytes)
{
    if (!bytes->len)
        return json_string("");
    ty_buf_truncate(&run->text, 0);
    ty_base64_encode(&run->text, bytes->data, bytes->len);
    return json_stringn_nocheck((const char *)ty_buf_bytes(&run->text), ty_buf_size(&run->text));
}

static json_t *write_enum(const ProtobufCEnumDescriptor *type, int number)
{
    const ProtobufCEnumValue *known = protobuf_c_enum_descriptor_get_value(type, number);
    return known ? json_string(known->name) : json_integer(number);
}

static json_t *write_one(writing *run, const ProtobufCFieldDescriptor *field, const void *slot)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_SINT32:
    case PROTOBUF_C_TYPE_SFIXED32:
        return json_integer(*(const int32_t *)slot);
    case PROTOBUF_C_TYPE_UINT32:
    case PROTOBUF_C_TYPE_FIXED32:
        return json_integer(*(const uint32_t *)slot);
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_SFIXED64:
        return json_sprintf("%" PRId64, *(const int64_t *)slot);
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
        return json_sprintf("%" PRIu64, *(const uint64_t *)slot);
    case PROTOBUF_C_TYPE_FLOAT:
        return write_real(run, shortest(*(const float *)slot));
    case PROTOBUF_C_TYPE_DOUBLE:
        return write_real(run, *(const double *)slot);
    case PROTOBUF_C_TYPE_BOOL:
        return json_boolean(*(const protobuf_c_boolean *)slot);
    case PROTOBUF_C_TYPE_ENUM:
        return write_enum(field->descriptor, *(const int *)slot);
    case PROTOBUF_C_TYPE_STRING:
        return write_string(run, field, *(char *const *)slot);
    case PROTOBUF_C_TYPE_BYTES:
        return write_bytes(run, slot);
    default:
        return write_message(run, *(ProtobufCMessage *const *)slot);
    }
}

/* jansson fails only for want of memory, which is not recovered from. */
static void put(json_t *object, const char *key, size_t key_bytes, json_t *value)
{
    TY_ASSERT(json_object_setn_new_nocheck(object, key, key_bytes, value) == 0);
}

static json_t *write_list(writing *run, const ProtobufCFieldDescriptor *field, const char *items, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        TY_ASSERT(json_array_append_new(array, write_one(run, field, items + i * ty_field_size(field))) == 0);
    return array;
}

/* Of entries with the same key the last one counts, as in every other protobuf library. */
static json_t *write_map(writing *run, const ProtobufCMessageDescriptor *type, const void *const *entries, size_t count)
{
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++) {
        if (!entries[i])
            continue;
        json_t *key = write_one(run, &type->fields[0], member(entries[i], type->fields[0].offset));
        json_t *value = write_one(run, &type->fields[1], member(entries[i], type->fields[1].offset));
        char spelled[16];
        if (json_is_string(key))
            put(object, json_string_value(key), json_string_length(key), value);
        else
            put(object, spelled, json_dumpb(key, spelled, sizeof spelled, JSON_ENCODE_ANY), value);
        json_decref(key);
    }
    return object;
}

static bool is_present(const ProtobufCFieldDescriptor *field, const ProtobufCMessage *message)
{
    static const uint64_t zero;
    const void *slot = member(message, field->offset), *quantifier = member(message, field->quantifier_offset);
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return *(const size_t *)quantifier;
    if (field->label == PROTOBUF_C_LABEL_REQUIRED)
        return true;
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        return *(const uint32_t *)quantifier == field->id;
    if (field->quantifier_offset)
        return *(const protobuf_c_boolean *)quantifier;
    if (field->type == PROTOBUF_C_TYPE_BYTES)
        return ((const ProtobufCBinaryData *)slot)->len;
    if (field->type != PROTOBUF_C_TYPE_STRING)
        return memcmp(slot, &zero, ty_field_size(field)) != 0;
    const char *text = *(char *const *)slot;
    return text && (field->label == PROTOBUF_C_LABEL_NONE ? *text != '\0' : text != field->default_value);
}

static json_t *write_field(writing *run, const ProtobufCFieldDescriptor *field, const ProtobufCMessage *message)
{
    const void *slot = member(message, field->offset);
    if (field->flags & TY_FIELD_FLAG_SECRET)
        return json_string(TY_MASK);
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return write_one(run, field, slot);
    const void *items = *(void *const *)slot;
    size_t count = *(const size_t *)member(message, field->quantifier_offset);
    return ty_field_is_map(field) ? write_map(run, field->descriptor, items, count)
                                  : write_list(run, field, items, count);
}

static json_t *write_message(writing *run, const ProtobufCMessage *message)
{
    json_t *object = json_object();
    for (unsigned i = 0; message && i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        if (!is_present(field, message))
            continue;
        json_t *value = write_field(run, field, message);
        ty_buf_truncate(&run->text, 0);
        ty_field_json_name(&run->text, field);
        put(object, (const char *)ty_buf_bytes(&run->text), ty_buf_size(&run->text), value);
    }
    return object;
}

static int append(const char *bytes, size_t size_bytes, void *out)
{
    ty_buf_append(out, bytes, size_bytes);
    return 0;
}

ty_status ty_json_write(ty_buf *out, const ProtobufCMessage *message, ty_error *error)
{
    writing run = {.digits = DBL_DIG};
    json_t *json = write_message(&run, message);
    if (!run.bad_field)
        TY_ASSERT(json_dump_callback(json, append, out, (size_t)(JSON_COMPACT | JSON_REAL_PRECISION(run.digits))) == 0);
    json_decref(json);
    ty_buf_release(&run.text);
    if (run.bad_field)
        return ty_fail(error, TY_INTERNAL, "%s: the string \"%s\" is not UTF-8", message->descriptor->name,
                       run.bad_field);
    return TY_OK;
}
