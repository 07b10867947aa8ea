/* {"opcodes":  {"16": [MESSAGE, REPLY or null]},
 *  "messages": {NAME: [[name, id, type, label, flags, quantifier, the NAME of its type or ""], …]},
 *  "enums":    {NAME: [[name, number], …]},
 *  "secrets":  {NAME: {field: true}}}
 *
 * From that come descriptors like protobuf-c's own, so the one decoder and the one JSON writer do the rest. */
#include "wire/schema.h"

#include "base/memory.h"
#include "session.pb-c.h"
#include "wire/field.h"
#include "wire/secrets.h"

#include <stdio.h>

enum {
    OPCODES = UINT16_MAX + 1,
    QUANTIFIER_BYTES = sizeof(size_t),
    SLOT_BYTES = QUANTIFIER_BYTES + sizeof(ProtobufCBinaryData),
};

/* Describing. */

static json_t *section(json_t *object, const char *name)
{
    if (!json_object_get(object, name))
        json_object_set_new(object, name, json_object());
    return json_object_get(object, name);
}

void ty_schema_mark_secret(json_t *description, const char *message_name, const char *field_name)
{
    json_object_set_new(section(section(description, "secrets"), message_name), field_name, json_true());
}

/* A module names a field as C does: in lower case, and with "_" behind a keyword. */
static bool is_marked(json_t *marks, const char *name)
{
    for (void *pair = json_object_iter(marks); pair; pair = json_object_iter_next(marks, pair)) {
        const char *marked = json_object_iter_key(pair), *rest = marked + strnlen(marked, strlen(name));
        if (strncasecmp(marked, name, strlen(name)) == 0 && (!*rest || strcmp(rest, "_") == 0))
            return true;
    }
    return false;
}

static const char *describe_enum(json_t *description, const ProtobufCEnumDescriptor *type)
{
    json_t *values = json_array();
    for (unsigned i = 0; i < type->n_values; i++)
        json_array_append_new(values, json_pack("[s, i]", type->values[i].name, type->values[i].value));
    json_object_set_new(section(description, "enums"), type->name, values);
    return type->name;
}

/* The "key" of a map's entry is no secret. */
static const char *describe_message(json_t *description, const ProtobufCMessageDescriptor *type, bool is_entry)
{
    if (json_object_get(section(description, "messages"), type->name))
        return type->name;
    json_t *fields = json_array();
    json_object_set_new(section(description, "messages"), type->name, fields);
    for (const ProtobufCFieldDescriptor *field = type->fields; field && field < type->fields + type->n_fields;
         field++) {
        const char *of = "";
        if (field->type == PROTOBUF_C_TYPE_MESSAGE)
            of = describe_message(description, field->descriptor, ty_field_is_map(field));
        else if (field->type == PROTOBUF_C_TYPE_ENUM)
            of = describe_enum(description, field->descriptor);
        json_array_append_new(fields, json_pack("[s, i, i, i, i, i, s]", field->name, field->id, field->type,
                                                field->label, field->flags, field->quantifier_offset, of));
        if (!is_entry && ty_secrets_include(field->name))
            ty_schema_mark_secret(description, type->name, field->name);
    }
    return type->name;
}

void ty_schema_describe(json_t *description, uint16_t opcode, const ProtobufCMessageDescriptor *message,
                        const ProtobufCMessageDescriptor *reply)
{
    char key[8];
    snprintf(key, sizeof key, "%u", opcode);
    json_t *types = json_pack("[s, s?]", describe_message(description, message, false),
                              reply ? describe_message(description, reply, false) : NULL);
    json_object_set_new(section(description, "opcodes"), key, types);
}

/* Building. */

typedef struct built {
    ProtobufCMessageDescriptor type;
    bool has_secret; /* at any depth, or perhaps: it leads back to a type that was not complete */
    bool complete;
} built;

typedef struct opcode_types {
    const built *message, *reply;
} opcode_types;

struct ty_schema {
    ty_arena arena;
    opcode_types *by_opcode;
};

typedef struct building {
    ty_arena *arena;
    json_t *description;
    json_t *made; /* the address of each type, by name */
} building;

static json_t *described(const building *run, const char *kind, const char *name)
{
    return json_object_get(json_object_get(run->description, kind), name);
}

static void *made_before(const building *run, const char *name)
{
    return (void *)(intptr_t)json_integer_value(json_object_get(run->made, name));
}

static void *make(building *run, const char *name, size_t size_bytes)
{
    void *type = ty_arena_zeroed(run->arena, 1, size_bytes);
    json_object_set_new(run->made, name, json_integer((intptr_t)type));
    return type;
}

static char *copy_text(building *run, const char *text)
{
    return ty_arena_copy(run->arena, text, strlen(text));
}

static int compare_values(const void *a, const void *b)
{
    return strcmp(((const ProtobufCEnumValueIndex *)a)->name, ((const ProtobufCEnumValueIndex *)b)->name);
}

/* Here and for fields, each number is a range of its own. */
static const ProtobufCEnumDescriptor *build_enum(building *run, const char *name)
{
    if (made_before(run, name))
        return made_before(run, name);
    ProtobufCEnumDescriptor *type = make(run, name, sizeof *type);
    json_t *list = described(run, "enums", name);
    unsigned count = (unsigned)json_array_size(list);
    ProtobufCEnumValue *values = ty_arena_zeroed(run->arena, count, sizeof *values);
    ProtobufCEnumValueIndex *by_name = ty_arena_zeroed(run->arena, count, sizeof *by_name);
    ProtobufCIntRange *ranges = ty_arena_zeroed(run->arena, count + 1, sizeof *ranges);
    for (unsigned i = 0; i < count; i++) {
        const char *value_name = "";
        json_unpack(json_array_get(list, i), "[s, i]", &value_name, &values[i].value);
        values[i].name = copy_text(run, value_name);
        by_name[i] = (ProtobufCEnumValueIndex){values[i].name, i};
        ranges[i] = (ProtobufCIntRange){values[i].value, i};
    }
    ranges[count].orig_index = count;
    qsort(by_name, count, sizeof *by_name, compare_values);
    *type = (ProtobufCEnumDescriptor){.magic = PROTOBUF_C__ENUM_DESCRIPTOR_MAGIC,
                                      .name = copy_text(run, name),
                                      .n_values = count,
                                      .values = values,
                                      .n_value_names = count,
                                      .values_by_name = by_name,
                                      .n_value_ranges = count,
                                      .value_ranges = ranges};
    return type;
}

static built *build_message(building *run, const char *name);

/* Each field has a slot, but those of one `oneof`, known by their quantifier, share that of the first. */
static void build_field(building *run, built *owner, json_t *list, unsigned index, ProtobufCFieldDescriptor *field)
{
    const char *name = "", *of = "";
    int id = 0, type = 0, label = 0, flags = 0, quantifier = 0;
    json_unpack(json_array_get(list, index), "[s, i, i, i, i, i, s]", &name, &id, &type, &label, &flags, &quantifier,
                &of);
    unsigned slot = flags & PROTOBUF_C_FIELD_FLAG_ONEOF ? 0 : index;
    while (slot < index && json_integer_value(json_array_get(json_array_get(list, slot), 5)) != quantifier)
        slot++;
    unsigned offset = (unsigned)sizeof(ProtobufCMessage) + slot * SLOT_BYTES;
    bool is_secret = is_marked(described(run, "secrets", owner->type.name), name);
    *field = (ProtobufCFieldDescriptor){.name = copy_text(run, name),
                                        .id = (uint32_t)id,
                                        .label = (ProtobufCLabel)label,
                                        .type = (ProtobufCType)type,
                                        .quantifier_offset = quantifier ? offset : 0,
                                        .offset = offset + QUANTIFIER_BYTES,
                                        .flags = (uint32_t)flags | (is_secret ? TY_FIELD_FLAG_SECRET : 0)};
    owner->has_secret |= is_secret;
    if (type == PROTOBUF_C_TYPE_ENUM)
        field->descriptor = build_enum(run, of);
    if (type == PROTOBUF_C_TYPE_MESSAGE) {
        const built *inner = build_message(run, of);
        field->descriptor = &inner->type;
        owner->has_secret |= inner->has_secret || (!inner->complete && inner != owner);
    }
}

static int compare_fields(const void *a, const void *b, void *fields)
{
    const ProtobufCFieldDescriptor *all = fields;
    return strcmp(all[*(const unsigned *)a].name, all[*(const unsigned *)b].name);
}

static built *build_message(building *run, const char *name)
{
    if (made_before(run, name))
        return made_before(run, name);
    built *message = make(run, name, sizeof *message);
    json_t *list = described(run, "messages", name);
    unsigned count = (unsigned)json_array_size(list);
    ProtobufCFieldDescriptor *fields = ty_arena_zeroed(run->arena, count, sizeof *fields);
    unsigned *by_name = ty_arena_zeroed(run->arena, count, sizeof *by_name);
    ProtobufCIntRange *ranges = ty_arena_zeroed(run->arena, count + 1, sizeof *ranges);
    const char *full_name = copy_text(run, name), *dot = strrchr(full_name, '.');
    message->type = (ProtobufCMessageDescriptor){.magic = PROTOBUF_C__MESSAGE_DESCRIPTOR_MAGIC,
                                                 .name = full_name,
                                                 .short_name = dot ? dot + 1 : full_name,
                                                 .sizeof_message = sizeof(ProtobufCMessage) + count * SLOT_BYTES,
                                                 .n_fields = count,
                                                 .fields = fields,
                                                 .fields_sorted_by_name = by_name,
                                                 .n_field_ranges = count,
                                                 .field_ranges = ranges};
    for (unsigned i = 0; i < count; i++) {
        build_field(run, message, list, i, &fields[i]);
        by_name[i] = i;
        ranges[i] = (ProtobufCIntRange){(int)fields[i].id, i};
    }
    ranges[count].orig_index = count;
    qsort_r(by_name, count, sizeof *by_name, compare_fields, fields);
    message->complete = true;
    return message;
}

ty_schema *ty_schema_create(json_t *description)
{
    ty_schema *schema = TY_NEW(ty_schema);
    schema->by_opcode = ty_heap_zeroed(OPCODES, sizeof *schema->by_opcode);
    building run = {&schema->arena, description, json_object()};
    json_t *opcodes = json_object_get(description, "opcodes");
    for (void *pair = json_object_iter(opcodes); pair; pair = json_object_iter_next(opcodes, pair)) {
        const char *message = json_string_value(json_array_get(json_object_iter_value(pair), 0));
        const char *reply = json_string_value(json_array_get(json_object_iter_value(pair), 1));
        schema->by_opcode[(uint16_t)strtoul(json_object_iter_key(pair), NULL, 10)] =
            (opcode_types){message ? build_message(&run, message) : NULL, reply ? build_message(&run, reply) : NULL};
    }
    json_decref(run.made);
    return schema;
}

void ty_schema_destroy(ty_schema *schema)
{
    if (!schema)
        return;
    ty_arena_release(&schema->arena);
    free(schema->by_opcode);
    free(schema);
}

/* Showing. */

const char *ty_schema_show(const ty_schema *schema, const char *name, const ty_message *message, bool from_client,
                           unsigned max_nesting, ty_buf *out)
{
    opcode_types types = schema->by_opcode[message->opcode];
    bool is_known = name && types.message && strcmp(types.message->type.name, name) == 0;
    bool is_error = !from_client && message->flags & TY_FLAG_ERROR;
    if (!is_known && !is_error)
        return "its type is not known";
    const ProtobufCMessageDescriptor *type = is_error                      ? &session__error__descriptor
                                             : from_client || !types.reply ? &types.message->type
                                                                           : &types.reply->type;
    ty_arena arena = {0};
    ty_error error;
    void *body = ty_body_decode(type, message, max_nesting, &arena, &error);
    if (body && is_error && name && (!is_known || types.message->has_secret))
        ((Session__Error *)body)->message = TY_MASK;
    bool shown = body && ty_body_encode(out, body, true, &error) == TY_OK;
    ty_arena_release(&arena);
    return shown ? NULL : "it does not decode";
}
