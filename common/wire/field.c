#include "wire/field.h"

size_t ty_field_size(const ProtobufCFieldDescriptor *field)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_SFIXED64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE:
        return sizeof(uint64_t);
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE:
        return sizeof(void *);
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    default:
        return sizeof(uint32_t);
    }
}

/* Takes the next letter of a name's camel-case form; NUL at its end. */
static char next_camel(const char **name, bool capital)
{
    for (; **name == '_'; ++*name)
        capital = true;
    char letter = **name;
    if (letter)
        ++*name;
    if (capital && letter >= 'a' && letter <= 'z')
        return (char)(letter - 'a' + 'A');
    return letter;
}

/* Whether `given` is the camel-case form of `name`, and then `suffix`. */
static bool is_camel(const char *given, const char *name, bool capital, const char *suffix)
{
    for (char letter = next_camel(&name, capital); letter; letter = next_camel(&name, false))
        if (*given++ != letter)
            return false;
    return strcmp(given, suffix) == 0;
}

/* The generated code does not mark a map. It is known by the entry type that protoc makes for it. */
bool ty_field_is_map(const ProtobufCFieldDescriptor *field)
{
    if (field->label != PROTOBUF_C_LABEL_REPEATED || field->type != PROTOBUF_C_TYPE_MESSAGE)
        return false;
    const ProtobufCMessageDescriptor *entry = field->descriptor;
    if (entry->n_fields != 2 || !is_camel(entry->short_name, field->name, true, "Entry"))
        return false;
    const ProtobufCFieldDescriptor *key = &entry->fields[0], *value = &entry->fields[1];
    return strcmp(key->name, "key") == 0 && strcmp(value->name, "value") == 0 &&
           key->label != PROTOBUF_C_LABEL_REPEATED && value->label != PROTOBUF_C_LABEL_REPEATED &&
           key->type != PROTOBUF_C_TYPE_MESSAGE && key->type != PROTOBUF_C_TYPE_BYTES &&
           key->type != PROTOBUF_C_TYPE_FLOAT && key->type != PROTOBUF_C_TYPE_DOUBLE;
}

void ty_field_json_name(ty_buf *out, const ProtobufCFieldDescriptor *field)
{
    const char *name = field->name;
    for (char letter = next_camel(&name, false); letter; letter = next_camel(&name, false))
        ty_buf_append(out, &letter, 1);
}

bool ty_field_name_matches(const char *declared, const char *given)
{
    return strcmp(declared, given) == 0 || is_camel(given, declared, false, "");
}

const ProtobufCFieldDescriptor *ty_field_find(const ProtobufCMessageDescriptor *type, const char *name)
{
    const ProtobufCFieldDescriptor *field = protobuf_c_message_descriptor_get_field_by_name(type, name);
    for (unsigned i = 0; !field && i < type->n_fields; i++)
        if (is_camel(name, type->fields[i].name, false, ""))
            field = &type->fields[i];
    return field;
}
