#include "table/references.h"

#include "base/memory.h"
#include "wire/field.h"

enum {
    MAX_PATH_FIELDS = 8,
};

typedef struct reference {
    const ty_rows *from, *to;
    const char *column;
    const ProtobufCFieldDescriptor *path[MAX_PATH_FIELDS];
    size_t path_count;
    size_t row;
    ty_error *error;
} reference;

static bool resolve_path(reference *own)
{
    const ProtobufCMessageDescriptor *type = own->from->table->row;
    const ProtobufCFieldDescriptor *field = NULL;
    char *names = ty_heap_text(own->column), *rest = names;
    while (rest && type) {
        field = own->path[own->path_count++] = ty_field_find(type, strsep(&rest, "."));
        type = field && field->type == PROTOBUF_C_TYPE_MESSAGE ? field->descriptor : NULL;
    }
    bool is_whole = !rest && field;
    free(names);
    return is_whole && ty_table_key_fits(field) &&
           (field->type == PROTOBUF_C_TYPE_STRING) == (own->to->key->type == PROTOBUF_C_TYPE_STRING);
}

static ty_status check_value(const reference *own, const ProtobufCFieldDescriptor *field, const void *slot)
{
    ty_table_key key = ty_table_key_read(field, slot);
    if (!(key.text ? *key.text != '\0' : key.number != 0) || ty_rows_find(own->to, key))
        return TY_OK;
    ty_arena arena = {0};
    ty_rows_refuse(own->from, own->row, own->column, own->error, "the table %s has no row with the %s %s",
                   own->to->table->name, own->to->key->name, ty_table_key_show(field, key, &arena));
    ty_arena_release(&arena);
    return own->error->status;
}

static ty_status check_message(const reference *own, const char *message, size_t step)
{
    const ProtobufCFieldDescriptor *field = own->path[step];
    const void *quantifier = message + field->quantifier_offset;
    const char *slot = message + field->offset;
    size_t count = !(field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) || *(const uint32_t *)quantifier == field->id;
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        count = *(const size_t *)quantifier;
        slot = *(char *const *)slot;
    }
    for (; count; count--, slot += ty_field_size(field)) {
        if (step + 1 == own->path_count)
            TY_TRY(check_value(own, field, slot));
        else if (*(char *const *)slot)
            TY_TRY(check_message(own, *(char *const *)slot, step + 1));
    }
    return TY_OK;
}

ty_status ty_table_check_references(const ty_rows *from, const char *column, const ty_rows *to, ty_error *error)
{
    reference own = {.from = from, .to = to, .column = column, .error = error};
    size_t fields = 1;
    for (const char *at = column; *at; at++)
        fields += *at == '.';
    if (fields > MAX_PATH_FIELDS)
        return ty_fail(error, TY_INVALID_ARGUMENT, "a reference of %s has more than %d fields in its path",
                       from->table->name, MAX_PATH_FIELDS);
    if (!resolve_path(&own))
        return ty_fail(error, TY_INVALID_ARGUMENT, "%s has no field \"%s\" that could hold the %s of a row of %s",
                       from->table->row->name, column, to->key->name, to->table->name);
    for (size_t i = 0; i < from->count; i++) {
        own.row = from->numbers[i];
        TY_TRY(check_message(&own, from->messages[i], 0));
    }
    return TY_OK;
}
