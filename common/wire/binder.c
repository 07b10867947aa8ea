#include "wire/binder.h"

#include "base/memory.h"
#include "wire/field.h"
#include "wire/scalar.h"
#include "wire/text.h"

typedef struct binding {
    const ty_binder *binder;
    size_t used_before_bytes;
    ty_arena scratch;
    ty_error *error;
} binding;

/* A map's key, once bound, and the value that gave it. */
typedef struct bound_key {
    const void *bytes;
    size_t size_bytes, index;
    const ty_value *item;
} bound_key;

static ty_status bind_message(binding *run, const ProtobufCMessageDescriptor *type, const ty_value *value, void **slot);

static void *member(void *message, unsigned offset)
{
    return (char *)message + offset;
}

static ty_status create_message(binding *run, const ProtobufCMessageDescriptor *type, const ty_value *value,
                                void **slot)
{
    *slot = ty_arena_alloc(run->binder->arena, type->sizeof_message);
    if (type->message_init) {
        type->message_init(*slot);
    } else { /* a type of schema.c */
        memset(*slot, 0, type->sizeof_message);
        ((ProtobufCMessage *)*slot)->descriptor = type;
    }
    size_t limit = run->binder->limit_bytes;
    if (limit && run->binder->arena->used_bytes - run->used_before_bytes > limit)
        return ty_value_refuse(value, run->error, "takes more than %zu bytes of memory once decoded", limit);
    return TY_OK;
}

static ty_status bind_one(binding *run, const ProtobufCFieldDescriptor *field, const ty_value *value, void *slot)
{
    if (field->type != PROTOBUF_C_TYPE_MESSAGE)
        return ty_scalar_bind(field, value, slot, run->binder->arena, run->error);
    if (value->kind == TY_VALUE_NULL)
        return ty_value_expect(value, "keys and values", run->error);
    return bind_message(run, field->descriptor, value, slot);
}

static ty_status bind_singular(binding *run, const ProtobufCFieldDescriptor *field, const ty_value *value,
                               void *message)
{
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) {
        uint32_t *chosen = member(message, field->quantifier_offset);
        const ProtobufCMessageDescriptor *type = ((ProtobufCMessage *)message)->descriptor;
        if (*chosen)
            return ty_value_refuse(value, run->error, "cannot be given together with \"%s\"",
                                   protobuf_c_message_descriptor_get_field(type, *chosen)->name);
        *chosen = field->id;
    } else if (field->quantifier_offset) {
        *(protobuf_c_boolean *)member(message, field->quantifier_offset) = true;
    }
    return bind_one(run, field, value, member(message, field->offset));
}

/* Gives a repeated field room for each item of `value`. */
static void *create_array(binding *run, const ProtobufCFieldDescriptor *field, const ty_value *value, void *message)
{
    size_t *count = member(message, field->quantifier_offset);
    for (const ty_value *item = value->first; item; item = item->next)
        ++*count;
    return *(void **)member(message, field->offset) = ty_arena_zeroed(run->binder->arena, *count, ty_field_size(field));
}

static ty_status bind_list(binding *run, const ProtobufCFieldDescriptor *field, const ty_value *value, void *message)
{
    if (value->kind != TY_VALUE_LIST)
        return ty_value_expect(value, "a list such as [a, b]", run->error);
    char *slot = create_array(run, field, value, message);
    for (const ty_value *item = value->first; item; item = item->next, slot += ty_field_size(field))
        TY_TRY(bind_one(run, field, item, slot));
    return TY_OK;
}

static int compare_keys(const bound_key *a, const bound_key *b)
{
    if (a->size_bytes != b->size_bytes)
        return a->size_bytes < b->size_bytes ? -1 : 1;
    return memcmp(a->bytes, b->bytes, a->size_bytes);
}

static int compare_keys_then_order(const void *left, const void *right)
{
    const bound_key *a = left, *b = right;
    int order = compare_keys(a, b);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

/* Compares keys as bound, because 1 and 01 are the same. */
static ty_status refuse_repeated_key(binding *run, const ProtobufCFieldDescriptor *key, const ty_value *map,
                                     void *const *entries, size_t count)
{
    bound_key *keys = ty_arena_zeroed(&run->scratch, count, sizeof *keys);
    size_t index = 0;
    for (const ty_value *item = map->first; item; item = item->next, index++) {
        void *slot = member(entries[index], key->offset);
        keys[index] = key->type == PROTOBUF_C_TYPE_STRING ? (bound_key){item->name, strlen(item->name), index, item}
                                                          : (bound_key){slot, ty_field_size(key), index, item};
    }
    qsort(keys, count, sizeof *keys, compare_keys_then_order);
    for (size_t i = 1; i < count; i++)
        if (compare_keys(&keys[i - 1], &keys[i]) == 0)
            return ty_value_refuse(keys[i].item, run->error, "is given twice");
    return TY_OK;
}

static ty_status bind_map(binding *run, const ProtobufCFieldDescriptor *field, const ty_value *value, void *message)
{
    if (value->kind != TY_VALUE_MAP)
        return ty_value_expect(value, "keys and values", run->error);
    const ProtobufCMessageDescriptor *type = field->descriptor;
    void **entries = create_array(run, field, value, message);
    size_t count = 0;
    for (const ty_value *item = value->first; item; item = item->next, count++) {
        ty_value key = *item;
        key.kind = TY_VALUE_TEXT;
        key.text = item->name;
        TY_TRY(create_message(run, type, item, &entries[count]));
        TY_TRY(bind_singular(run, &type->fields[0], &key, entries[count]));
        TY_TRY(bind_singular(run, &type->fields[1], item, entries[count]));
    }
    return refuse_repeated_key(run, &type->fields[0], value, entries, count);
}

static ty_status bind_field(binding *run, const ProtobufCFieldDescriptor *field, const ty_value *value, void *message)
{
    if (value->kind == TY_VALUE_NULL)
        return TY_OK;
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return bind_singular(run, field, value, message);
    return ty_field_is_map(field) ? bind_map(run, field, value, message) : bind_list(run, field, value, message);
}

static ty_status refuse_unknown(const ProtobufCMessageDescriptor *type, const ty_value *item, ty_error *error)
{
    ty_nearest nearest = {.word = item->name};
    for (unsigned i = 0; i < type->n_fields; i++)
        ty_nearest_offer(&nearest, type->fields[i].name);
    if (!nearest.best)
        return ty_value_refuse(item, error, "unknown key; there are none here");
    return ty_value_refuse(item, error, "unknown key; the nearest valid one is \"%s\"", nearest.best);
}

static ty_status bind_message(binding *run, const ProtobufCMessageDescriptor *type, const ty_value *value, void **slot)
{
    if (value->kind != TY_VALUE_MAP && value->kind != TY_VALUE_NULL)
        return ty_value_expect(value, "keys and values", run->error);
    TY_TRY(create_message(run, type, value, slot));
    bool *seen = ty_arena_zeroed(&run->scratch, type->n_fields, sizeof *seen);
    for (const ty_value *item = value->kind == TY_VALUE_MAP ? value->first : NULL; item; item = item->next) {
        const ProtobufCFieldDescriptor *field = ty_field_find(type, item->name);
        if (!field && run->binder->skip_unknown)
            continue;
        if (!field)
            return refuse_unknown(type, item, run->error);
        if (seen[field - type->fields])
            return ty_value_refuse(item, run->error, "is given twice");
        seen[field - type->fields] = item->kind != TY_VALUE_NULL || field->label != PROTOBUF_C_LABEL_REQUIRED;
        TY_TRY(bind_field(run, field, item, *slot));
    }
    for (unsigned i = 0; i < type->n_fields; i++)
        if (type->fields[i].label == PROTOBUF_C_LABEL_REQUIRED && !seen[i])
            return ty_value_refuse(value, run->error, "the key \"%s\" is missing", type->fields[i].name);
    return TY_OK;
}

void *ty_binder_bind(const ty_binder *binder, const ProtobufCMessageDescriptor *type, const ty_value *value,
                     ty_error *error)
{
    binding run = {.binder = binder, .used_before_bytes = binder->arena->used_bytes, .error = error};
    void *message = NULL;
    ty_status status = bind_message(&run, type, value, &message);
    ty_arena_release(&run.scratch);
    return status == TY_OK ? message : NULL;
}
